package yamlfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNumber is far above any price, factor or budget, and keeps sums finite.
const maxNumber = 1e9

// A Field is a YAML value that knows its place, since the library's own errors name only the line.
type Field struct {
	// Name is the field's key as it was written, even if that looks like a number.
	Name string

	node       *yaml.Node
	path       string
	line       int
	maxEntries int
}

// Fault returns an error that names the field and its line.
func (f Field) Fault(format string, args ...any) error {
	if f.path == "" {
		return fmt.Errorf("line %d: %s", f.line, fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("line %d: %q: %s", f.line, f.path, fmt.Sprintf(format, args...))
}

// Unknown is the Fault of a field whose name is none of the known ones.
func (f Field) Unknown(known ...string) error {
	return f.Fault("not one of %s", strings.Join(known, ", "))
}

// Has reports whether a mapping itself names a member.
func (f Field) Has(name string) bool {
	return slices.ContainsFunc(f.node.Content, func(n *yaml.Node) bool { return n.Value == name })
}

// Value is a scalar as it was written, and "" for anything else.
func (f Field) Value() string { return f.node.Value }

// Text reads a scalar that is not empty.
func (f Field) Text(into *string) error {
	if f.node.Kind != yaml.ScalarNode || f.node.Tag == "!!null" || f.node.Value == "" {
		return f.Fault("want one value after the colon")
	}
	*into = f.node.Value
	return nil
}

// Number reads a number from 0 up.
func (f Field) Number(into *float64) error {
	number := *f.node
	number.Tag, number.Style = "", 0 // A number in quotes is a number too.
	if number.ShortTag() == "!!null" || number.Decode(into) != nil || math.IsNaN(*into) || *into < 0 || *into > maxNumber {
		return f.Fault("want a number from 0 up, such as 2.50, not %q", f.node.Value)
	}
	return nil
}

// Each visits a mapping's members in the order of the file.
func (f Field) Each(visit func(Field) error) error {
	if f.node.Tag == "!!null" && f.path != "" {
		return nil
	}
	if f.node.Kind != yaml.MappingNode {
		return f.Fault("want lines of the form name: value")
	}
	if len(f.node.Content) > 2*f.maxEntries {
		return f.Fault("more than %d entries", f.maxEntries)
	}
	lineOf := map[string]int{}
	for pair := range slices.Chunk(f.node.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		if earlier, ok := lineOf[key.Value]; ok {
			return f.member(key.Value, pair[1], key.Line).Fault("already defined at line %d", earlier)
		}
		lineOf[key.Value] = key.Line
	}
	var values map[string]yaml.Node // The library resolves merges.
	if err := f.node.Decode(&values); err != nil {
		return f.Fault("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	members := make([]Field, 0, len(values))
	for name, value := range values {
		members = append(members, f.member(name, &value, cmp.Or(lineOf[name], value.Line)))
	}
	slices.SortFunc(members, func(a, b Field) int { return cmp.Or(a.line-b.line, strings.Compare(a.Name, b.Name)) })
	for _, member := range members {
		if err := visit(member); err != nil {
			return err
		}
	}
	return nil
}

func (f Field) member(name string, value *yaml.Node, line int) Field {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	return Field{Name: name, node: value, path: strings.TrimPrefix(f.path+"."+name, "."), line: line, maxEntries: f.maxEntries}
}

// Items visits a list's items, which are named by their place from 1.
func (f Field) Items(visit func(Field) error) error {
	if f.node.Kind != yaml.SequenceNode && f.node.Tag != "!!null" {
		return f.Fault("want a list, with a - before each item")
	}
	if len(f.node.Content) > f.maxEntries {
		return f.Fault("more than %d entries", f.maxEntries)
	}
	for i, item := range f.node.Content {
		if err := visit(f.member(fmt.Sprint(i+1), item, item.Line)); err != nil {
			return err
		}
	}
	return nil
}

// Unnamed returns the field with its name left out of errors.
func (f Field) Unnamed() Field {
	f.path = strings.TrimSuffix(f.path, "."+f.Name)
	return f
}
