// Package plain makes untrusted text safe to show on a terminal.
package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	escape   = 0x1b
	ellipsis = "…"
)

// Text removes escape sequences, control characters and the marks that reorder
// text, and replaces bad UTF-8 with U+FFFD. Newlines and tabs stay.
func Text(s string) string {
	n := safePrefix(s)
	if n == len(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for {
		out.WriteString(s[:n])
		s = s[n:]
		if s == "" {
			return out.String()
		}
		r, size := utf8.DecodeRuneInString(s)
		switch r {
		case escape:
			size = sequenceLen(s)
		case utf8.RuneError:
			out.WriteRune(r)
		}
		s = s[size:]
		n = safePrefix(s)
	}
}

// Line is Text on one line of at most maxBytes bytes. Each run of white space
// becomes one space, and a line that was cut ends in an ellipsis.
func Line(s string, maxBytes int) string {
	s = strings.Join(strings.Fields(Text(s)), " ")
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// safePrefix returns how many leading bytes of s need no change.
func safePrefix(s string) int {
	for i := 0; i < len(s); {
		c := s[i]
		if (' ' <= c && c <= '~') || c == '\n' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		reorders := ('\u202a' <= r && r <= '\u202e') || ('\u2066' <= r && r <= '\u2069')
		if r == utf8.RuneError || unicode.IsControl(r) || reorders {
			return i
		}
		i += size
	}
	return len(s)
}

// sequenceLen returns the length of the escape sequence that starts s. One that
// is never terminated ends with its line, so that it cannot hide what follows.
func sequenceLen(s string) int {
	if len(s) < 2 {
		return 1
	}
	i, lastParameter := 1, byte('/')
	switch s[1] {
	case ']', 'P', 'X', '^', '_':
		end := strings.IndexAny(s[2:], "\a\x1b\n")
		if end < 0 {
			return len(s)
		}
		return 2 + end
	case '[':
		i, lastParameter = 2, '?'
	}
	for i < len(s) && ' ' <= s[i] && s[i] <= lastParameter {
		i++
	}
	if i < len(s) && lastParameter < s[i] && s[i] <= '~' {
		i++
	}
	return i
}
