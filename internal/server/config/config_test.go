package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/stopscope/stopscope/internal/call"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheExampleIsValid(t *testing.T) {
	file := must(Load("../../../examples/stopscope.yaml"))
	if !file.Upstreams["bedrock-eu"].Sign || !slices.Equal(file.Jobs(), []string{"checkout", "red-team"}) {
		t.Errorf("got %+v", file)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const text = `version: 1
upstreams:
  eu: {url: https://bedrock.test/base, sign: sigv4, region: eu-west-1, provider: eu, token_file: tokens}
keys:
  123456789012: &shared {name: 007, job: true, labels: {team: équipe, tier: 1.10}}
  12e456789012: {<<: *shared, name: no}
  012345670123:
  0B1010101010: {}
`
	shared := Key{"007", "true", []call.Label{{Name: "team", Value: "équipe"}, {Name: "tier", Value: "1.10"}}}
	want := &File{
		Upstreams: map[string]Upstream{"eu": {must(ParseBaseURL("https://bedrock.test/base")), "eu", true, "eu-west-1", []string{"first-0123456789", "second-0123456789"}}},
		Keys:      map[string]Key{"123456789012": shared, "12e456789012": {"no", shared.Job, shared.Labels}, "012345670123": {}, "0b1010101010": {}},
	}
	for name, save := range map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"Windows":          func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"spaces at ends":   func(s string) string { return strings.ReplaceAll(s, "\n", " \n") },
		"no final newline": strings.TrimSpace,
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
	} {
		dir := t.TempDir()
		write(t, dir, "tokens", save("first-0123456789\n\n# search\nsecond-0123456789\n"))
		got, err := Load(write(t, dir, "config.yaml", save(text)))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(File{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAMistakeIsNamedByLineAndField(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "short", "# comment\nSECRET\n")
	write(t, dir, "blank", "\n")
	const upstream, key = "upstreams:\n  a:\n    url: http://a.test\n", "keys:\n  3f9a1c0b7d2e:\n"
	for text, want := range map[string]string{
		"":                             "the file is empty",
		"version: 2":                   `line 1: "version": this release reads version 1`,
		"version: 1\nupstream: {}":     `line 2: "upstream": not one of `,
		"upstreams:\n- a":              `line 1: "upstreams": want lines of the form name: value`,
		"upstreams:\n  a/b: {}":        `line 2: "upstreams.a/b": a name goes in a URL`,
		"upstreams:\n  a: {}":          `line 2: "upstreams.a": url is missing`,
		"upstreams:\n  a: {url: b.io}": `line 2: "upstreams.a.url": want an http or https URL`,

		"upstreams:\n  a: {url: 'http://me:SECRET@a.test'}": `"upstreams.a.url": the URL must not hold a user`,

		upstream + "    sign: true":            `line 4: "upstreams.a.sign": want sigv4`,
		upstream + "    region: Ireland":       `line 4: "upstreams.a.region": want an AWS region`,
		upstream + "    region: eu-west-1":     `line 2: "upstreams.a": region and token_file need sign`,
		upstream + "    token: SECRET":         `line 4: "upstreams.a.token": not one of`,
		upstream + "    token_file: SECRET":    `line 4: "upstreams.a.token_file": want the path of a file`,
		upstream + "    token_file: short":     `line 4: "upstreams.a.token_file": line 2 of`,
		upstream + "    token_file: blank":     `holds no token`,
		upstream + "  a: {url: http://b.test}": `line 4: "upstreams.a": already defined at line 2`,
		"keys:\n  sk-ant-SECRET: {name: a}":    `line 2: "keys": want a fingerprint`,
		key + "  3F9A1C0B7D2E:":                `line 3: "keys.3F9A1C0B7D2E": the same fingerprint`,
		key + "    name: job\n    job: [a]":    `line 4: "keys.3f9a1c0b7d2e.job": want one value`,
		key + "    name: \"a\\nb\"":            `line 3: "keys.3f9a1c0b7d2e.name": want one line`,
		key + "    labels: {my team: a}":       `line 3: "keys.3f9a1c0b7d2e.labels.my team": a label's name`,
		key + "    labels:\n      key_name: a": `line 4: "keys.3f9a1c0b7d2e.labels.key_name": this label comes from`,
		key + "    labels: {a-b: c, a_b: d}":   `line 3: "keys.3f9a1c0b7d2e.labels.a_b": the same label`,
		key + "    name: a\n\tjob: b":          `line 4 is indented with a tab`,
		"keys:\u00a0\n  a: b":                  "line 1 has a no-break space",
		"{\n // ours\n \"keys\": {}\n}":        "line 2 starts with //",
		"keys:\n# Jos\xe9's\n":                 "line 2 is not UTF-8",
		"```yaml\nkeys:\n```":                  "line 1 is a Markdown fence",
		"keys:\n" + strings.Repeat("#", 1<<20): "larger than 1 MiB",
	} {
		_, err := Load(write(t, dir, "config.yaml", text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "config.yaml") || strings.Contains(got, "SECRET") {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAReloadAppliesEverywhereOrNowhere(t *testing.T) {
	dir := t.TempDir()
	withJob := func(job string) string { return write(t, dir, "config.yaml", "keys: {3f9a1c0b7d2e: {job: "+job+"}}") }
	live := must(Open(withJob("first")))
	var applied []string
	err := errors.Join(
		live.Subscribe(func(f *File) (func(), error) { return func() { applied = append(applied, f.Jobs()...) }, nil }),
		live.Subscribe(func(f *File) (func(), error) {
			if f.Jobs()[0] == "refused" {
				return nil, errors.New("not that job")
			}
			return func() {}, nil
		}),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ job, fault string }{{"[]", "line 1"}, {"refused", "not that job"}, {"second", ""}} {
		withJob(step.job)
		err, shown := live.Reload(), strings.Join(live.Faults(), "")
		if bad := step.fault != ""; (err != nil) != bad || (shown != "") != bad || !strings.Contains(shown, step.fault) {
			t.Errorf("with %s: %v, and the UI says %q", step.job, err, shown)
		}
	}
	if !slices.Equal(applied, []string{"first", "second"}) {
		t.Errorf("applied %v", applied)
	}
}
