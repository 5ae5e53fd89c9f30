//go:build linux || windows

package logbook

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"gsd/reaper/watchdog/wire"
)

// secrets holds every spelling of the values that must not leave the container.
type secrets [][]byte

// newSecrets returns each value as it is, trimmed, and escaped for JSON and for a URL.
func newSecrets(values []string) secrets {
	var all secrets
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		quoted, _ := json.Marshal(trimmed) // a string always has a JSON form
		spellings := []string{value, trimmed, string(quoted[1 : len(quoted)-1]), url.QueryEscape(trimmed)}
		for _, spelling := range slices.Compact(spellings) {
			if spelling != "" {
				all = append(all, []byte(spelling))
			}
		}
	}
	return all
}

// blanker blanks the secrets in a stream that arrives in pieces. The result
// depends neither on the order of the secrets nor on where the pieces end.
type blanker struct {
	secrets secrets
	found   bool // it has blanked something

	held    []byte // the end of the stream so far, which may be the start of a secret
	hidden  []bool // for each held byte, whether it is known to be part of one
	inBlank bool   // the last byte before the held ones was part of a secret
}

// next takes a piece of the stream, and returns what is now safe to pass on.
func (b *blanker) next(piece []byte, last bool) []byte {
	if len(b.secrets) == 0 {
		return piece
	}
	data := slices.Concat(b.held, piece)
	hidden := make([]bool, len(data))
	copy(hidden, b.hidden)
	safe := len(data)
	for _, secret := range b.secrets {
		mark(hidden, data, secret)
		if !last {
			safe = min(safe, unfinished(data, secret))
		}
	}

	var clean []byte
	for i, char := range data[:safe] {
		if !hidden[i] {
			clean = append(clean, char)
		} else if !b.inBlank {
			clean = append(clean, wire.Blank...)
			b.found = true
		}
		b.inBlank = hidden[i]
	}
	b.held, b.hidden = data[safe:], hidden[safe:]
	return clean
}

// mark sets hidden for every byte of data that is part of the secret.
func mark(hidden []bool, data, secret []byte) {
	marked := 0
	for start := 0; ; start++ {
		offset := bytes.Index(data[start:], secret)
		if offset < 0 {
			return
		}
		start += offset
		for marked = max(marked, start); marked < start+len(secret); marked++ {
			hidden[marked] = true
		}
	}
}

// unfinished returns the offset from which data could be the start of the secret, or len(data) if there is none.
func unfinished(data, secret []byte) int {
	start := max(len(data)-len(secret)+1, 0)
	for !bytes.HasPrefix(secret, data[start:]) {
		start++
	}
	return start
}

func (s secrets) text(text string) string {
	whole := blanker{secrets: s}
	return string(whole.next([]byte(text), true))
}

// record blanks all of a record but its Data, which is a piece of a stream.
func (s secrets) record(rec wire.Record) wire.Record {
	if len(s) == 0 {
		return rec
	}
	data := rec.Data
	rec.Data = nil
	// Going by way of JSON reaches every field, whatever fields a record has.
	var tree any
	encoded, _ := json.Marshal(rec) // its events have been checked to be JSON
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	encoded, _ = json.Marshal(s.value(tree))

	var clean wire.Record
	_ = json.Unmarshal(encoded, &clean) // only the content of strings has changed
	clean.Data = data
	return clean
}

// protocolFields hold gsd's own words. A secret such as "test" or "end" must not change those.
var protocolFields = []string{
	"kind", "leg", "failedLeg", "signals", "type", "status", "scope", "class", "framework",
}

// value blanks the strings in a decoded JSON value.
func (s secrets) value(value any) any {
	switch value := value.(type) {
	case string:
		return s.text(value)
	case []any:
		for i, item := range value {
			value[i] = s.value(item)
		}
	case map[string]any:
		for name, item := range value {
			if !slices.Contains(protocolFields, name) {
				value[name] = s.value(item)
			}
		}
	}
	return value
}

// Search looks for secrets in what is written to it.
type Search struct{ stream blanker }

// NewSearch returns a search for every spelling of some values.
func NewSearch(secretValues []string) *Search {
	return &Search{blanker{secrets: newSecrets(secretValues)}}
}

func (s *Search) Write(p []byte) (int, error) {
	s.stream.next(p, false)
	return len(p), nil
}

// Found reports whether a secret has been written.
func (s *Search) Found() bool {
	s.stream.next(nil, true)
	return s.stream.found
}
