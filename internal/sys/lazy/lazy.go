// Package lazy compiles regular expressions when they are first used. gsd starts before each command that a
// coding agent runs, so it must not spend that time on expressions which the command never needs.
package lazy

import (
	"regexp"
	"strings"
	"sync"
)

// Regexp returns a function that gives the expression which matches any of the alternatives.
func Regexp(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}
