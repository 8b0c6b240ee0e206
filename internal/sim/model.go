package sim

// A Model is one that the simulator serves.
type Model struct {
	// ID is sent on the wire, and Family is what it must be counted as.
	ID, Family string
	// price is zero for a model with no list price.
	price price
}

// price is in USD per million tokens.
type price struct{ input, output, cacheRead, cacheWrite5m, cacheWrite1h float64 }

// The models.
var (
	Fable  = Model{"claude-fable-5-2", "claude-fable-5-2", price{8, 40, 0.20, 10, 16}}
	Opus   = Model{"claude-opus-4-8", "claude-opus-4-8", price{5, 25, 0.50, 6.25, 10}}
	Sonnet = Model{"claude-sonnet-5-5", "claude-sonnet-5-5", price{2, 10, 0.10, 2.50, 4}}
	Haiku  = Model{"claude-haiku-4-5-20251001", "claude-haiku-4-5", price{1, 5, 0.10, 1.25, 2}}
	// Preview has no list price, so an observer knows its name only once a call to it has succeeded.
	Preview = Model{ID: "claude-mythos-preview", Family: "claude-mythos-preview"}
)

const (
	searchPrice     = 0.01
	batchDiscount   = 0.5
	regionalPremium = 1.1
)

// billedBeforeOutput says whether a refusal with no output is charged. Nobody knows for other categories.
var billedBeforeOutput = map[string]string{
	"bio": "true", "frontier_llm": "true", "reasoning_extraction": "true",
	"cyber": "false", "cryptanalysis": "false", "general_harms": "false", "none": "false",
}
