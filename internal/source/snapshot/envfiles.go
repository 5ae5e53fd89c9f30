package snapshot

import (
	"archive/tar"
	"io"
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
)

var envVariable = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*[=:]`)

// EnvLeftBehind lists the ignored env files that are neither sent nor excluded.
func (t *Tree) EnvLeftBehind() []string { return t.envLeft }

// VariablesLeftBehind maps each variable that only an env file which stays behind defines to that file.
func (t *Tree) VariablesLeftBehind() map[string]string {
	left := map[string]string{}
	for _, name := range t.envLeft {
		for _, variable := range t.variablesIn(name) {
			left[variable] = name
		}
	}
	for _, f := range t.files {
		if !f.Private || len(left) == 0 {
			continue
		}
		for _, variable := range t.variablesIn(f.Path) {
			delete(left, variable)
		}
	}
	return left
}

// Mentions returns, for each wanted source file, those of the variables that it names.
func (s *Snapshot) Mentions(variables map[string]string, wanted func(name string) bool) (map[string][]string, error) {
	if len(variables) == 0 {
		return nil, nil
	}
	isWanted := func(name string) bool { return wanted(name) && sourceFile().MatchString(name) }
	return readEach(s, isWanted, func(_ *tar.Header, content io.Reader) (named []string, err error) {
		data, err := io.ReadAll(io.LimitReader(content, streamSize))
		for word := range strings.FieldsFuncSeq(string(data), endsWord) {
			if variables[word] != "" && !slices.Contains(named, word) {
				named = append(named, strings.Clone(word))
			}
		}
		return named, err
	})
}

func endsWord(c rune) bool {
	return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
}

func (t *Tree) variablesIn(envFile string) (names []string) {
	for _, match := range envVariable().FindAllStringSubmatch(plain.Decode(t.readStart(envFile, streamSize)), -1) {
		names = append(names, match[1])
	}
	return names
}
