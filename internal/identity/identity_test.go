package identity

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire"
)

func read(wanted jsonscan.Schema[Body], text string, pieceSize int) *Body {
	b := new(Body)
	b.Reset(wanted)
	for rest := []byte(text); len(rest) > 0; rest = rest[min(pieceSize, len(rest)):] {
		b.Write(rest[:min(pieceSize, len(rest))])
	}
	return b
}

func TestAPromptHashesAlikeHoweverItIsSent(t *testing.T) {
	// Stored records hold this hash, so it may never change.
	const want = "d21aa302357f"
	const plain, python, golang = `Tu es <l'équipe> \"🙂\"\n`, `Tu es <l'\u00e9quipe> \"\ud83d\ude42\"\n`, `Tu es \u003cl'équipe\u003e \u0022🙂\"\u000A`
	for body, wanted := range map[string]jsonscan.Schema[Body]{
		`{"system":"` + plain + `"}`:                                                                                                              Everything(wire.Messages),
		"\uFEFF" + `{"messages":[{"content":"x"}],"system":"` + python + `"}`:                                                                     Everything(wire.Messages),
		`{"system":[{"type":"text","text":"` + golang + `","cache_control":{"type":"ephemeral"}}]}`:                                               Everything(wire.Messages),
		`{"system":[{"text":"` + plain + `"},{"cachePoint":{"type":"default"}}]}`:                                                                 Everything(wire.Messages),
		`{"system":[{"text":"x-anthropic-billing-header: cch=1f"},{"text":"` + plain + `"}]}`:                                                     Everything(wire.Messages),
		`{"messages":[{"role":"system","content":"` + plain + `"},{"role":"user","content":"x"}]}`:                                                Everything(wire.Chat),
		`{"messages":[{"content":[{"text":"` + python + `"}],"role":"developer"},{"content":"x","role":"user"},{"role":"system","content":"y"}]}`: Everything(wire.Chat),
	} {
		for size := 1; size <= len(body); size++ {
			if got := read(wanted, body, size).Prompt; got != want {
				t.Fatalf("%s in pieces of %d: got %q", body, size, got)
			}
		}
	}
}

func TestPromptsThatDifferOrAreMissing(t *testing.T) {
	long, seen := strings.Repeat("a", 100_000), map[string]bool{"": true}
	for _, system := range []string{`"` + long + `1"`, `"` + long + `2"`, `[{"text":"a"},{"text":"b"}]`, `[{"text":"b"},{"text":"a"}]`} {
		hash := read(Everything(wire.Messages), `{"system":`+system+`}`, 4096).Prompt
		if seen[hash] {
			t.Errorf("%.30s has the hash %q", system, hash)
		}
		seen[hash] = true
	}
	for body, wanted := range map[string]jsonscan.Schema[Body]{
		`{"system":""}`: Everything(wire.Messages), `{"system":null}`: Everything(wire.Messages), `{"system":[{"text":"cut short"},`: Everything(wire.Messages),
		`{"messages":[{"content":"a question","role":"user"}]}`: Everything(wire.Chat),
	} {
		if got := read(wanted, body, 5).Prompt; got != "" {
			t.Errorf("%s has the hash %q", body, got)
		}
	}
}

func TestUserAndSession(t *testing.T) {
	for id, want := range map[string][2]string{
		`u1`: {"u1", ""}, `user_7`: {"user_7", ""}, `{\"id\":1}`: {`{"id":1}`, ""},
		`{\"device_id\":\"d\",\"account_uuid\":\"a\",\"session_id\":\"s\"}`: {"a", "s"},
		`{\"device_id\":\"d\",\"account_uuid\":\"\",\"session_id\":\"s\"}`:  {"d", "s"},
		`user_d_account__session_s`:                                         {"d", "s"},
	} {
		user, session := read(Everything(wire.Messages), `{"tools":[{"metadata":{"user_id":"no"}}],"metadata":{"user_id":"`+id+`"}}`, 3).UserAndSession()
		if got := [2]string{user, session}; got != want {
			t.Errorf("%s: got %q", id, got)
		}
	}
}

func TestKeyAndClient(t *testing.T) {
	const abc = "ba7816bf8f01" // The start of FIPS 180's SHA-256 of "abc".
	for header, want := range map[[2]string]string{
		{"X-Api-Key", "abc"}: abc, {"Api-Key", "abc"}: abc, {"Authorization", "bearer abc"}: abc, {"Authorization", "Basic abc"}: "",
		{"Authorization", "AWS4-HMAC-SHA256 Credential=abc/20261226/us-east-1/bedrock/aws4_request, Signature=1"}: abc,
	} {
		if got := KeyOf(http.Header{header[0]: {header[1]}}); got != want {
			t.Errorf("%s: got %q", header, got)
		}
	}
	for agent, want := range map[string]string{
		"Anthropic/Python 1.4.0": "Anthropic/Python 1.4.0", "claude-cli/2.1.358 (external, cli)": "claude-cli/2.1.358",
		"Boto3/1.43.0 md/Botocore#1.43.0 os/linux": "Boto3/1.43.0", "": "",
	} {
		if got := ClientOf(http.Header{"User-Agent": {agent}}); got != want {
			t.Errorf("%s: got %q", agent, got)
		}
	}
}

func TestALargeRequestTakesNoMoreMemory(t *testing.T) {
	allocations := func(size int) float64 {
		text := strings.Repeat(`some text\n`, size)
		body := []byte(`{"messages":[{"content":"` + text + `"}],"system":"` + text + `","metadata":{"user_id":"u1"}}`)
		return testing.AllocsPerRun(1, func() {
			var b Body
			b.Reset(Everything(wire.Messages))
			for piece := range slices.Chunk(body, 4096) {
				b.Write(piece)
			}
			if user, _ := b.UserAndSession(); user != "u1" || b.Prompt == "" {
				t.Errorf("read %q and %q", user, b.Prompt)
			}
		})
	}
	if small, large := allocations(1000), allocations(500_000); large > small+10 {
		t.Errorf("%v allocations for a small request, and %v for a large one", small, large)
	}
}

func FuzzBodyInPieces(f *testing.F) {
	f.Add(`{"model":"m","system":[{"text":"\ud83d\ude42"}],"messages":[{"role":"system","content":"a"}],"user":"u"}`, uint8(3))
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		for _, wanted := range []jsonscan.Schema[Body]{Everything(wire.Messages), Everything(wire.Chat), Everything(wire.Responses)} {
			whole, pieces := read(wanted, body, len(body)), read(wanted, body, 1+int(size))
			if whole.Model != pieces.Model || whole.Prompt != pieces.Prompt || whole.userID != pieces.userID {
				t.Errorf("whole %+v, in pieces %+v", whole, pieces)
			}
		}
	})
}
