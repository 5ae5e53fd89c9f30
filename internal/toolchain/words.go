package toolchain

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Words returns the arguments of a command. It sees through `sh -c TEXT` where
// the text is one simple command that a shell would do nothing to but unquote.
func Words(command []string) []string {
	if len(command) != 3 || command[0] != "sh" || command[1] != "-c" {
		return command
	}
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command[2])) {
		if err != nil {
			return command
		}
		text, ok := unquote(word.Parts, `\*?[~`)
		if !ok || len(words) == 0 && strings.Contains(text, "=") {
			return command
		}
		words = append(words, text)
	}
	if len(words) == 0 || strings.Contains(strings.TrimSpace(command[2]), "\n") {
		return command
	}
	return words
}

func unquote(parts []syntax.WordPart, special string) (text string, ok bool) {
	for _, part := range parts {
		piece := ""
		switch part := part.(type) {
		case *syntax.Lit:
			piece, ok = part.Value, !strings.ContainsAny(part.Value, special)
		case *syntax.SglQuoted:
			piece, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			piece, ok = unquote(part.Parts, `\`)
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
		text += piece
	}
	return text, true
}
