// Package private says what a workstation keeps to itself: which files are private, which of an installer's settings
// may be sent, and which parts of an address may be credentials.
package private

import (
	"bytes"
	"path"
	"strings"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
)

var (
	envFile     = lazy.Regexp(`(?i)^\.env($|[.-])|\.env$`)
	envTemplate = lazy.Regexp(`(?i)\.(example|sample|template|dist)$`)

	// SourceFile matches the names of source code, which is never an env file.
	SourceFile = lazy.Regexp(
		`\.([cm]?[jt]sx?|vue|svelte|go|pyi?|rb|php|rs|java|kts?|scala|cs|swift|exs?|c|cc|cpp|h|hpp|sh|bash|bats)$`)
)

// IsEnvFile reports whether a file's name marks it as a list of variables, which may be real credentials.
// Such a file is private unless git tracks it.
func IsEnvFile(name string) bool {
	base := path.Base(name)
	return envFile().MatchString(base) && !envTemplate().MatchString(base) && !SourceFile().MatchString(base)
}

// IsTestEnvFile reports whether an env file is meant for the tests.
func IsTestEnvFile(name string) bool {
	return strings.HasPrefix(strings.ToLower(path.Base(name)), ".env.test")
}

// minSecret is the length from which a value is unlikely to turn up in another file by chance.
const minSecret = 8

// envWord matches a word of a value, without its quotes.
var envWord = lazy.Regexp("[^\\s\"'`]+")

// EnvSecrets returns the texts by which an env file's content is recognised elsewhere:
// all of it, and each long word of its values. A value that was commented out counts too.
func EnvSecrets(file []byte) []string {
	content := strings.TrimSpace(plain.Decode(file))
	if !strings.ContainsAny(content, "=:") {
		return nil
	}
	secrets := []string{content, string(bytes.TrimSpace(file))} // a copy of the file keeps its encoding
	for line := range strings.Lines(content) {
		name, value, assigns := strings.Cut(strings.TrimSpace(line), "=")
		if !assigns && !strings.HasPrefix(name, "#") {
			value = name // a further line of a long value, such as a key
		}
		for _, word := range envWord().FindAllString(value, -1) {
			if len(word) >= minSecret {
				secrets = append(secrets, word)
			}
		}
	}
	return secrets
}
