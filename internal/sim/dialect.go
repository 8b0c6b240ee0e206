package sim

import "strings"

// A Dialect is the API through which a messages call reaches the model.
// Only Native has fallbacks, server tools, compaction and advisors.
type Dialect int

// The dialects.
const (
	Native Dialect = iota
	// Converse is Bedrock's.
	Converse
	// Chat is chat completions through a gateway, in OpenRouter's manner.
	Chat
)

func (c Call) provider() string {
	if c.Dialect == Converse {
		return "aws.bedrock"
	}
	return "anthropic"
}

// modelID spells the model as the dialect does.
func (c Call) modelID() string {
	switch {
	case c.Dialect == Converse && c.OtherVendor:
		return "us.amazon.nova-pro-v1:0"
	case c.Dialect == Converse && c.Regional:
		return "eu.anthropic." + c.Model.ID + "-v1:0"
	case c.Dialect == Converse:
		return "global.anthropic." + c.Model.ID
	case c.Dialect == Chat && c.OtherVendor:
		return "openai/gpt-5"
	case c.Dialect == Chat:
		minor := strings.LastIndexByte(c.Model.Family, '-')
		return "anthropic/" + c.Model.Family[:minor] + "." + c.Model.Family[minor+1:]
	default:
		return c.Model.ID
	}
}

// textPieces is the answer's text as a stream sends it.
func textPieces() []string { return strings.SplitAfter(answerText, ", ") }
