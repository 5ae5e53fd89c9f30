package transcript

import (
	"slices"
	"strconv"
	"strings"
)

// Number reads a count: digits only, and few enough that sums cannot overflow.
func Number(s string) (int, bool) {
	if s == "" || len(s) > 9 || s[0] < '0' || s[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(s)
	return n, err == nil
}

// Labelled reads a list such as "2 failed, 3 passed" into counts by label.
// It returns nil unless every item is a number and then a label.
func Labelled(list, separator string) map[string]int {
	var counts map[string]int
	for item := range strings.SplitSeq(list, separator) {
		number, label, _ := strings.Cut(Unindent(item), " ")
		n, ok := Number(number)
		if !ok || label == "" {
			return nil
		}
		if counts == nil {
			counts = map[string]int{}
		}
		counts[label] = n
	}
	return counts
}

// Numbered returns the rest of a line of the form "12) rest".
func Numbered(s string) (rest string, ok bool) {
	if s == "" || s[0] < '1' || s[0] > '9' {
		return "", false
	}
	return strings.CutPrefix(strings.TrimLeft(s, "0123456789"), ") ")
}

// Unindent removes leading spaces.
func Unindent(s string) string { return strings.TrimLeft(s, " ") }

// Dots lists a runner's progress characters by the result that each stands for.
type Dots struct{ Passed, Failed, Errored, Skipped, Todo string }

// Count counts the progress characters at the start of s, and returns the rest of it.
func (d Dots) Count(s string) (counts Totals, rest string) {
	for i, c := range s {
		switch {
		case strings.ContainsRune(d.Passed, c):
			counts.Passed++
		case strings.ContainsRune(d.Failed, c):
			counts.Failed++
		case strings.ContainsRune(d.Errored, c):
			counts.Errored++
		case strings.ContainsRune(d.Skipped, c):
			counts.Skipped++
		case strings.ContainsRune(d.Todo, c):
			counts.Todo++
		default:
			return counts, s[i:]
		}
	}
	return counts, ""
}

// SetMessage keeps the first message that it is given. Like the other methods of
// FailedTest, it does nothing on nil.
func (f *FailedTest) SetMessage(message string) {
	if f != nil && f.Message == "" {
		f.Message = message
	}
}

// SetPlace keeps the first place in the project's own code that it is given, as
// "file:line" and whatever follows a further colon. It reports whether s had that form.
func (f *FailedTest) SetPlace(s string) bool {
	if f == nil {
		return false
	}
	s = strings.TrimPrefix(s, "file://")
	for from := 0; ; {
		colon := strings.IndexByte(s[from:], ':')
		if colon < 0 {
			return false
		}
		file := s[:from+colon]
		from += colon + 1
		digits, _, _ := strings.Cut(s[from:], ":")
		if line, ok := Number(digits); ok && file != "" {
			if f.Line == 0 && !isForeign(file) {
				f.File, f.Line = file, line
			}
			return true
		}
	}
}

// Frame is SetPlace for a frame of a JavaScript stack: "name (file:1:2)" or "file:1:2".
func (f *FailedTest) Frame(s string) {
	if _, place, ok := strings.Cut(s, " ("); ok {
		s, _, _ = strings.Cut(place, ")")
	}
	f.SetPlace(strings.TrimPrefix(s, "async "))
}

// Detail takes a line of a JavaScript error: its message, or a frame of its stack.
func (f *FailedTest) Detail(text string) {
	if f == nil || (f.Line > 0 && f.Message != "") {
		return
	}
	if frame, ok := strings.CutPrefix(text, "at "); ok {
		f.Frame(frame)
	} else {
		f.SetMessage(text)
	}
}

var foreignMarks = []string{
	"node:", "node_modules", "<", "/site-packages/", "/lib/python", "/gems/", "vendor/", "/usr/share/php/",
	"/rustc/", "/src/testing/", "/src/runtime/", "/pkg/mod/",
}

// isForeign reports whether a file belongs to a toolchain or a dependency.
func isForeign(file string) bool {
	return slices.ContainsFunc(foreignMarks, func(mark string) bool { return strings.Contains(file, mark) })
}
