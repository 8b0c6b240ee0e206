package jsonscan

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestUnescaperAgreesWithEncodingJSON(t *testing.T) {
	raw := `a\"\\\/\b\f\n\r\t\u00e9\u4E2D\ud83d\ude42é` + strings.Repeat("long ", 9) + `\u0000z`
	raw += raw
	var want string
	if err := json.Unmarshal([]byte(`"`+raw+`"`), &want); err != nil {
		t.Fatal(err)
	}
	for size := 1; size <= len(raw); size++ {
		if got := unescapeInPieces([]byte(raw), size); got != want {
			t.Fatalf("in pieces of %d: got %q", size, got)
		}
	}
}

func TestRawValuesLoseOnlyTheSpaceBetweenTokens(t *testing.T) {
	schema := Compile(&Node[[]byte]{Each: &Node[[]byte]{
		Raw:    func(got *[]byte, raw []byte) { *got = append(*got, raw...) },
		RawEnd: func(got *[]byte) { *got = append(*got, '|') },
	}})
	const text = `[ "a \" b", 12 ,null, { "k" : [1, "} \\"],` + "\n" + `"e":{}}, []]`
	for size := 1; size <= len(text); size++ {
		var s Scanner[[]byte]
		var got []byte
		s.Reset(schema)
		for piece := range slices.Chunk([]byte(text), size) {
			s.Write(&got, piece)
		}
		if want := `a \" b|12|null|{"k":[1,"} \\"],"e":{}}|[]|`; string(got) != want || !s.Done() {
			t.Fatalf("in pieces of %d: got %s", size, got)
		}
	}
}

func FuzzUnescaper(f *testing.F) {
	f.Add("a<\n\"é中🙂\\"+strings.Repeat("long ", 30)+"\t\x01", uint8(70))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		want := strings.ToValidUTF8(text, "")
		quoted, _ := json.Marshal(want)
		if got := unescapeInPieces(quoted[1:len(quoted)-1], 1+int(size)); got != want {
			t.Errorf("%s reads as %q", quoted, got)
		}
	})
}

func unescapeInPieces(raw []byte, size int) string {
	var u Unescaper
	var all, text []byte
	for piece := range slices.Chunk(raw, size) {
		for len(piece) > 0 {
			text, piece = u.Next(make([]byte, 64), piece)
			all = append(all, text...)
		}
	}
	return string(all)
}
