package decode

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a typo of. A dotted
// candidate also matches by its last part, which finds a key in the wrong table.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	score := func(candidate string) int {
		candidate = strings.ToLower(candidate)
		whole := levenshtein.ComputeDistance(word, candidate)
		byLastName := levenshtein.ComputeDistance(last(word), last(candidate))
		return min(2*whole, 2*byLastName+1) // of two equal distances, that of the whole key wins
	}
	return slices.MinFunc(candidates, func(a, b string) int { return score(a) - score(b) })
}
