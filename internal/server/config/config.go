// Package config reads the exporter's configuration file, and reads it again on request.
//
// To add a section, give File a field and sections a line, and put its reader in a file of its own.
package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

const (
	formatVersion = 1
	maxEntries    = 10_000
)

// A File is a configuration that has been checked. Nobody changes one. The zero value configures nothing.
type File struct {
	// Upstreams is by name, and Keys by fingerprint.
	Upstreams map[string]Upstream
	Keys      map[string]Key
	Budgets   []Budget
	Alerts    []alerts.Override
	// Access is nil without that section.
	Access *access.Policy

	// dir is where relative paths start.
	dir string
}

var sections = map[string]func(*File, yamlfile.Field) error{
	"version":   (*File).readVersion,
	"upstreams": (*File).readUpstreams,
	"keys":      (*File).readKeys,
	"budgets":   (*File).readBudgets,
	"access":    (*File).readAccess,
	"alerts":    (*File).readAlerts,
}

// Load reads a file. An error names the file, and the line and field of its first mistake.
func Load(path string) (*File, error) {
	text, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	file := &File{dir: filepath.Dir(path)}
	root, err := yamlfile.Parse(text, maxEntries)
	if err == nil {
		err = root.Each(file.readSection)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (c *File) readSection(f yamlfile.Field) error {
	read, ok := sections[f.Name]
	if !ok {
		return f.Unknown(slices.Sorted(maps.Keys(sections))...)
	}
	return read(c, f)
}

func (*File) readVersion(f yamlfile.Field) error {
	if f.Value() != fmt.Sprint(formatVersion) {
		return f.Fault("this release reads version %d", formatVersion)
	}
	return nil
}
