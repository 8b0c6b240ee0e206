package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

// KeyNameLabel is the label that carries a key's name on its calls.
const KeyNameLabel = "key_name"

// maxKeyLabels leaves room in a record for the caller's own.
const maxKeyLabels = call.MaxLabels / 2

// A Key says whose an API key is. Every field may be empty.
type Key struct {
	Name, Job string
	Labels    []call.Label
}

var fingerprint = regexp.MustCompile(`^[0-9a-f]{12}$`)

// Jobs lists the jobs that keys and thresholds name, in order.
func (c *File) Jobs() (jobs []string) {
	for _, key := range c.Keys {
		if key.Job != "" {
			jobs = append(jobs, key.Job)
		}
	}
	for _, o := range c.Alerts {
		jobs = append(jobs, o.Match["job"]...)
	}
	slices.Sort(jobs)
	return slices.Compact(jobs)
}

func (c *File) readKeys(section yamlfile.Field) error {
	c.Keys = map[string]Key{}
	return section.Each(func(entry yamlfile.Field) (err error) {
		id := strings.ToLower(entry.Name)
		if !fingerprint.MatchString(id) {
			// It may be the key itself.
			return entry.Unnamed().Fault("want a fingerprint: the first 12 hex digits of the key's SHA-256")
		}
		if _, ok := c.Keys[id]; ok {
			return entry.Fault("the same fingerprint as an earlier one")
		}
		c.Keys[id], err = readKey(entry)
		return err
	})
}

func readKey(entry yamlfile.Field) (key Key, err error) {
	err = entry.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "name":
			return readText(f, &key.Name, call.MaxTextLength)
		case "job":
			return readText(f, &key.Job, catalog.MaxValueLength)
		case "labels":
			return f.Each(key.readLabel)
		default:
			return f.Unknown("name", "job", "labels")
		}
	})
	return key, err
}

func (k *Key) readLabel(f yamlfile.Field) error {
	// A name is read as it is in a header, so that both ways give one label.
	label := call.Label{Name: strings.ReplaceAll(strings.ToLower(f.Name), "-", "_")}
	switch {
	case !call.IsLabelName(label.Name):
		return f.Fault("a label's name has up to 64 letters, digits, dots, hyphens and underscores")
	case label.Name == KeyNameLabel:
		return f.Fault("this label comes from the key's name")
	case slices.ContainsFunc(k.Labels, func(earlier call.Label) bool { return earlier.Name == label.Name }):
		return f.Fault("the same label as an earlier one")
	case len(k.Labels) == maxKeyLabels:
		return f.Fault("a key has at most %d labels", maxKeyLabels)
	}
	err := readText(f, &label.Value, call.MaxTextLength)
	k.Labels = append(k.Labels, label)
	return err
}

// readText reads a value that goes into records as it is.
func readText(f yamlfile.Field, into *string, maxLength int) error {
	if err := f.Text(into); err != nil {
		return err
	}
	if len(*into) > maxLength || call.CleanText(*into) != *into {
		return f.Fault("want one line of at most %d bytes", maxLength)
	}
	return nil
}
