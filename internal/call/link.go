package call

// A Turn is a call's place in its conversation, and what that shows. The server fills it in.
type Turn struct {
	// Parent is the id of the call that this one follows. Conversation is that of the first known call
	// of the chain, which may be this one; it is empty if the source could not read the request.
	Parent, Conversation string
	// Link says how it follows its parent, and After how that ended: a stop reason, an error class, or Canceled.
	Link, After string
	// ParentModel is set if the parent asked for another model.
	ParentModel string

	// CacheMiss says why it did not read the cache, and WastedUSD what that cost over reading it.
	CacheMiss string
	WastedUSD float64
	Mistake   string
}

// The stop reasons that ask for the turn to be sent back.
const (
	StopPause         = "pause_turn"
	StopServerTimeout = "server_timeout"
)

// How a call follows its parent.
const (
	// LinkContinues is a call whose messages hold the parent's answer.
	LinkContinues = "continues"
	// LinkRepeats is the same messages again, after the parent failed, was cancelled, refused or cut off.
	LinkRepeats = "repeats"
)

// Why a call did not read the cache. The first that fits applies.
const (
	MissModelChanged    = "model_changed"
	MissToolsChanged    = "tools_changed"
	MissSystemChanged   = "system_changed"
	MissSettingsChanged = "settings_changed"
	MissMessagesChanged = "messages_changed"
	MissExpired         = "expired"
	MissUnknown         = "unknown"
	MissNotCached       = "not_cached"
)

// The ways of calling that are known to fail.
const (
	MistakeRefusalResent       = "refusal_resent"
	MistakeSpendLimitResent    = "spend_limit_resent"
	MistakeTextAfterToolResult = "text_after_tool_result"
	MistakeToolLoop            = "tool_loop"
)
