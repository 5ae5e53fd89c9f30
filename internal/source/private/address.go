package private

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
)

var (
	sshPassword = lazy.Regexp(`(ssh://[^/:@\s]*):[^/\s]*@`)
	// A password may hold a slash, so all up to the last @ goes. But "/@" starts an npm scope, and , or | the next URL.
	webLogin = lazy.Regexp(`(?i)((?:https?|ftps?|socks\w*)://)(?:[^\s,|]*[^/\s,|]|[^/\s]*)@`)
	webQuery = lazy.Regexp(`(?i)(https?://[^?\s]*)\?[^\s"',|]*`)

	// addressPath also matches npm's spelling of a registry, which has no scheme.
	addressPath = lazy.Regexp(`//[^/\s"']+(/[^\s"',|]*)`)
	pathSegment = lazy.Regexp(`[\w.~%+-]{8,}`)
	number      = lazy.Regexp(`^\d+$`)
	// word matches a piece of an ordinary name: a short one, or words in lower or camel case and then perhaps a version.
	word = lazy.Regexp(`^(.{0,5}|([A-Z][a-z])?([A-Z]?[a-z]{2,})+[A-Z]{0,4}\d{0,2})$`)
)

// WithoutLogin takes the credentials out of the URLs in a text. On the web, a user's name or a query may be a token.
func WithoutLogin(text string) string {
	text = sshPassword().ReplaceAllString(text, "$1@")
	text = webLogin().ReplaceAllString(text, "$1")
	return webQuery().ReplaceAllString(text, "$1")
}

// Tokens returns, in order, the segments of the paths of a text's URLs that are not ordinary names.
// Some registries put the user's token there.
func Tokens(text string) (tokens []string) {
	for _, address := range addressPath().FindAllStringSubmatch(text, -1) {
		for _, segment := range pathSegment().FindAllString(address[1], -1) {
			pieces := strings.FieldsFunc(segment, func(c rune) bool { return strings.ContainsRune("-_.", c) })
			if !number().MatchString(segment) && len(slices.DeleteFunc(pieces, word().MatchString)) > 0 {
				tokens = append(tokens, segment)
			}
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// Mask returns what stands in for a token. It is as long as the token, so a binary file that holds it stays valid.
func Mask(token string) string {
	sum := fmt.Sprintf("x%.3x", sha256.Sum256([]byte(token))) // enough to tell a user's tokens apart
	return (sum + strings.Repeat("x", len(token)))[:len(token)]
}

// Masked returns a text with the [Mask] of each of its [Tokens] in the token's place.
func Masked(text string) string {
	for _, token := range Tokens(text) {
		text = strings.ReplaceAll(text, token, Mask(token))
	}
	return text
}
