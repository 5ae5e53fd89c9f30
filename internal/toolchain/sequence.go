package toolchain

import (
	"strconv"
	"strings"
)

// Sequence returns one command that runs all of these, and fails if any does.
// Their words are arguments of the shell, so none is ever read as its code.
func Sequence(commands [][]string) []string {
	if len(commands) == 1 {
		return commands[0]
	}
	var script strings.Builder
	var words []string
	for _, command := range commands {
		for _, word := range command {
			words = append(words, word)
			script.WriteString(`"${` + strconv.Itoa(len(words)) + `}" `)
		}
		script.WriteString("|| status=$?; ")
	}
	return append([]string{"sh", "-c", "status=0; " + script.String() + "exit $status", "sh"}, words...)
}
