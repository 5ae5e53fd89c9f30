package report

import (
	"fmt"
	"slices"
	"strings"

	"gsd/internal/sys/plain"
	"gsd/internal/ui/describe"
	"gsd/spec"
)

// failure is a failure as the account shows it.
type failure struct {
	spec.Failure
	triage spec.Triaged
	// alike holds the other files that have the same error.
	alike []string
}

// sameError is equal for failures that one fault causes in several files, such as a module that does not load.
type sameError struct {
	message, place string
}

// errorOf returns what f would share with other files, or false if it is the test's own.
func errorOf(f spec.Failure) (sameError, bool) {
	switch {
	case f.Message == "" || f.Class == spec.ClassAssertion || f.Class == spec.ClassTimeout:
		return sameError{}, false
	case f.File != f.TestFile:
		return sameError{message: f.Message, place: describe.Place(f.File, f.Line)}, true
	default:
		return sameError{message: f.Message}, f.Scope == spec.ScopeFile
	}
}

// distinctFailures lists a result's failures, with an error that repeats across files listed once.
func distinctFailures(result spec.Result) []*failure {
	var list []*failure
	first := map[sameError]*failure{}
	for i, f := range result.Failures() {
		next := &failure{Failure: f, triage: result.TriageOf(i)}
		key, shared := errorOf(f)
		earlier := first[key]
		if earlier != nil && earlier.TestFile != f.TestFile && earlier.triage.Status == next.triage.Status {
			earlier.alike = append(earlier.alike, f.TestFile)
			continue
		}
		if shared && earlier == nil {
			first[key] = next
		}
		list = append(list, next)
	}
	return list
}

// failures shows as many distinct failures as fit, each with as much detail as its share allows.
func (r *Reporter) failures(result spec.Result, room int) []row {
	const reserve, minShare = 250, 700
	all := distinctFailures(result)
	shown := all[:min(len(all), r.maxFailures())]
	tones := map[describe.Tone]style{describe.Expected: green, describe.Actual: red, describe.Context: dim}
	var rows []row
	for i, f := range shown {
		left := room - reserve - size(rows)
		share := min(left, max(left/(len(shown)-i), minShare))
		block := f.heading(result)
		if i > 0 && left < size(block)+minShare/3 {
			shown = shown[:i]
			break
		}
		detail := describe.Failure(f.Failure)
		for n, line := range detail {
			next := quoted(tones[line.Tone], line.Text)
			hasEnoughLines := n == failureLines && r.bounded()
			if hasEnoughLines || size(block)+next.size() > share {
				block = append(block, quoted(dim, fmt.Sprintf("… %d more lines", len(detail)-n)))
				break
			}
			block = append(block, next)
		}
		rows = append(rows, block...)
	}
	if more := len(all) - len(shown); more > 0 {
		text := fmt.Sprintf("… and %d more; all are in %s", more, result.Artifacts.FailuresJSON)
		rows = append(rows, nil, row{{dim, text}})
	}
	return rows
}

// heading returns the rows above a failure's detail.
func (f *failure) heading(result spec.Result) []row {
	where := fmt.Sprintf("  at %s · %s", plain.Line(describe.Place(f.File, f.Line), 200), f.Class)
	rows := []row{nil, {{red, "✗ "}, {bold, plain.Line(f.Title(), 200)}}, {{cyan, where}, f.whereSeen(result)}}
	if len(f.alike) > 0 {
		files := slices.Compact(slices.Sorted(slices.Values(f.alike)))
		rows = append(rows, row{{yellow, "  the same error in " + someOf(files)}})
	}
	if label := f.triage; label.Status != "" {
		rows = append(rows, row{{yellow, "  " + string(label.Status) + ": "}, {none, plain.Line(label.Evidence, 300)}})
	}
	return rows
}

// whereSeen says in which cells, or in how many repeated runs, a failure was seen.
func (f *failure) whereSeen(result spec.Result) piece {
	for _, rate := range result.Rates {
		if rate.File == f.TestFile && rate.Name == f.Title() {
			return piece{yellow, fmt.Sprintf(" · failed in %d of %d runs", rate.Failed, rate.Runs)}
		}
	}
	suite := ""
	groupsOf, seenIn := map[string]map[string]bool{}, []string{}
	for _, cell := range result.Cells {
		if groupsOf[cell.Suite] == nil {
			groupsOf[cell.Suite] = map[string]bool{}
		}
		groupsOf[cell.Suite][cell.GroupName()] = true
		if slices.Contains(f.Cells, cell.Name) && !slices.Contains(seenIn, cell.GroupName()) {
			suite = cell.Suite
			seenIn = append(seenIn, cell.GroupName())
		}
	}
	groups := len(groupsOf[suite])
	switch {
	case len(seenIn) < groups:
		return piece{yellow, " · only on " + strings.Join(seenIn, ", ")}
	case groups > 1:
		return piece{dim, " · on every cell"}
	default:
		return piece{}
	}
}

// someOf names the first few of a list, and counts the rest.
func someOf(names []string) string {
	const named = 3
	text := strings.Join(firstN(names, named, func(name string) string { return plain.Line(name, 80) }), ", ")
	if len(names) > named {
		text += fmt.Sprintf(" and %d more", len(names)-named)
	}
	return text
}
