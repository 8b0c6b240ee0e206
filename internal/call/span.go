package call

const (
	// SDKSpan is the name of the span that an official SDK makes for a call.
	SDKSpan = "anthropic.messages.create"
	// CountedAttribute is set on that span by the library, which counts the call itself.
	CountedAttribute = "stopscope.counted"
)
