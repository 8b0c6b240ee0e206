package call

// An Attempt is what one model did in a call: its answer or its refusal, a compaction, or advice.
type Attempt struct {
	Model Model
	// PricedAs is the model's spelling, where that is not its family's name. A price file may give it a price of its own.
	PricedAs     string
	Kind, Billed string
	// Category is set when Kind is KindRefused.
	Category string
	// Refusal is zero unless this model refused.
	Refusal Refusal

	Tokens Tokens
	// Steps divides the tokens, if the model ran more than once. Each step is priced by the length of its own prompt.
	Steps []Tokens
	Tools []ToolUse
	// CostUSD is an estimate for the tokens and the tools together.
	CostUSD float64
	// TokenCostUSD is the tokens' part of that, by type.
	TokenCostUSD [TokenTypes]float64
	// UnpricedTokens are left out of the cost, for want of a price.
	UnpricedTokens int64
}

// AddStep adds the tokens of one run of the model.
func (a *Attempt) AddStep(step Tokens) {
	if a.Tokens != (Tokens{}) {
		if a.Steps == nil {
			a.Steps = []Tokens{a.Tokens}
		}
		a.Steps = append(a.Steps, step)
	}
	a.Tokens.Add(step)
}

// Refused reports whether the model refused.
func (a *Attempt) Refused() bool { return a.Refusal.Result != "" }

// A Refusal is one model's refusal.
type Refusal struct {
	Phase string
	// Iteration is how many refusals came before it in the call.
	Iteration int
	// Result says what followed it.
	Result string
}

// A ToolUse counts the calls that the API made to one of its own tools.
type ToolUse struct {
	Name     string
	Requests int64
	CostUSD  float64
}

// The types of token, in the order of catalog.TokenType's values.
const (
	Input = iota
	Output
	CacheRead
	CacheWrite5m
	CacheWrite1h
	TokenTypes
)

// Tokens holds counts by type. They do not overlap.
type Tokens [TokenTypes]int64

// Prompt is the input, cached or not.
func (t Tokens) Prompt() int64 { return t[Input] + t[CacheRead] + t[CacheWrite5m] + t[CacheWrite1h] }

// Add adds more to t.
func (t *Tokens) Add(more Tokens) {
	for i, n := range more {
		t[i] += n
	}
}
