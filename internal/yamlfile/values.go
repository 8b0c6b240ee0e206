package yamlfile

import "go.yaml.in/yaml/v3"

// OneOrMore visits the items of a list that is not empty, or else the field itself.
func (f Field) OneOrMore(visit func(Field) error) error {
	if f.node.Kind == yaml.SequenceNode && len(f.node.Content) > 0 {
		return f.Items(visit)
	}
	return visit(f)
}

// IsEmptyText tells "", which was meant, from a value that was left out.
func (f Field) IsEmptyText() bool { return f.node.Tag == "!!str" && f.node.Value == "" }
