package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A rewriter turns a refused request into its retry. It copies text, and never
// decodes and encodes a value, so numbers, escapes and the order of keys stay as written.
type rewriter struct {
	// model is a JSON string.
	model        []byte
	scratch, out []byte
}

// rewrite takes valid JSON. Its result is valid until the next call.
func (w *rewriter) rewrite(request []byte) ([]byte, error) {
	if !utf8.Valid(request) {
		return nil, errors.New("the request is not UTF-8; save the file as UTF-8")
	}
	w.scratch, w.out = compact(w.scratch[:0], request), w.out[:0]
	parsed := gjson.ParseBytes(w.scratch)
	if !parsed.Get("params").IsObject() {
		return nil, errors.New("the request has no params object")
	}
	w.edit(parsed, func(key string, value gjson.Result) bool {
		if key != "params" || !value.IsObject() {
			return w.keep(value)
		}
		w.params(value)
		return true
	})
	return w.out, nil
}

func (w *rewriter) params(params gjson.Result) {
	hasModel := false
	members := w.edit(params, func(key string, value gjson.Result) bool {
		switch {
		case key == "model":
			w.out, hasModel = append(w.out, w.model...), true
		case key == "fallbacks":
			return false
		case key == "messages" && value.IsArray():
			w.edit(value, w.turn)
		default:
			w.keep(value)
		}
		return true
	})
	if !hasModel {
		w.out = w.out[:len(w.out)-1]
		if members > 0 {
			w.out = append(w.out, ',')
		}
		w.out = append(append(append(w.out, `"model":`...), w.model...), '}')
	}
}

// turn drops a turn that held nothing but thinking.
func (w *rewriter) turn(_ string, turn gjson.Result) bool {
	if !turn.IsObject() {
		return w.keep(turn)
	}
	emptied := false
	w.edit(turn, func(key string, value gjson.Result) bool {
		if key != "content" || !value.IsArray() || value.Raw == "[]" {
			return w.keep(value)
		}
		emptied = w.edit(value, w.block) == 0
		return true
	})
	return !emptied
}

func (w *rewriter) block(_ string, block gjson.Result) bool {
	blockType := block.Get("type").Str
	return blockType != "thinking" && blockType != "redacted_thinking" && w.keep(block)
}

func (w *rewriter) keep(value gjson.Result) bool {
	w.out = append(w.out, value.Raw...)
	return true
}

// edit copies an object or array, and returns how many members it kept.
// write appends a member's value, or returns false to drop the member.
func (w *rewriter) edit(container gjson.Result, write func(key string, value gjson.Result) bool) (kept int) {
	w.out = append(w.out, container.Raw[0])
	isObject := container.IsObject()
	container.ForEach(func(key, value gjson.Result) bool {
		start := len(w.out)
		if kept > 0 {
			w.out = append(w.out, ',')
		}
		if isObject {
			w.out = append(append(w.out, key.Raw...), ':')
		}
		if write(key.Str, value) {
			kept++
		} else {
			w.out = w.out[:start]
		}
		return true
	})
	w.out = append(w.out, container.Raw[len(container.Raw)-1])
	return kept
}

// compact appends valid JSON without its white space.
func compact(to, valid []byte) []byte {
	out := bytes.NewBuffer(to)
	_ = json.Compact(out, valid)
	return out.Bytes()
}

func quoted(text string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return bytes.TrimSpace(out.Bytes())
}
