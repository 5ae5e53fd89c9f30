package evidence

import (
	"path"
	"strings"
	"unicode"

	"gsd/spec"
)

// hookedTests remembers the tests that hooks have reported, so that a report does not count them again.
// Reporters join a test's name to its suites' in their own ways, so only letters and digits are compared.
type hookedTests struct {
	tests  []hookedTest
	byName map[string][]int // by the whole name, and by its last part
}

type hookedTest struct {
	file   string
	failed bool
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func (h *hookedTests) add(t spec.Test) {
	if h.byName == nil {
		h.byName = map[string][]int{}
	}
	parts := strings.Split(t.Name, " > ")
	for _, name := range []string{letters(t.Name), letters(parts[len(parts)-1])} {
		h.byName[name] = append(h.byName[name], len(h.tests))
	}
	h.tests = append(h.tests, hookedTest{file: t.File, failed: t.Status == spec.StatusFailed})
}

// take reports whether a hook has already reported a case, so that it must not be counted again. taken holds the hooked
// tests that earlier cases of this report have matched. A failure that no hook saw matches nothing.
func (h *hookedTests) take(c reportCase, file string, taken map[int]bool) bool {
	stem := func(file string) string { return withoutExtension(path.Base(file)) }
	for _, name := range []string{strings.Join(c.suites, "") + c.Name, c.class + c.Name, c.Name} {
		for _, i := range h.byName[letters(name)] {
			t := h.tests[i]
			sameFile := c.File == "" || t.file == "" || stem(file) == stem(t.file)
			if !taken[i] && sameFile && t.failed == c.failed() {
				taken[i] = true
				return true
			}
		}
	}
	return false
}
