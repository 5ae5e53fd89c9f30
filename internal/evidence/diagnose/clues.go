package diagnose

import "strings"

const (
	// cluesPerWord is how often one word can save lines from the middle of a log.
	cluesPerWord = 4
	// clueContext is how many bytes are saved on each side of a word.
	clueContext = 2048
)

// clueFilter saves the lines from the middle of a long log that a signature may need.
type clueFilter struct {
	out  *strings.Builder
	left map[string]int
	// words is in the table's order, so that the same log gives the same text.
	words []string
}

func newClueFilter(out *strings.Builder) *clueFilter {
	f := &clueFilter{out: out, left: map[string]int{}}
	for _, s := range signatures() {
		for _, word := range s.clues {
			if f.left[word] == 0 {
				f.words = append(f.words, word)
				f.left[word] = cluesPerWord
			}
		}
	}
	return f
}

// keep saves the whole lines around the first use of each word in a block of lines.
func (f *clueFilter) keep(block string) {
	for _, word := range f.words {
		if f.left[word] == 0 {
			continue
		}
		at := strings.Index(block, word)
		if at < 0 {
			continue
		}
		f.left[word]--
		from := strings.LastIndexByte(block[:max(at-clueContext, 0)], '\n') + 1
		to := min(at+clueContext, len(block)-1)
		to += strings.IndexByte(block[to:], '\n') + 1
		f.out.WriteString(block[from:to])
	}
}
