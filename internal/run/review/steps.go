package review

import (
	"fmt"
	"os"
	"strings"

	"gsd/spec"
)

// failedStep tells of a workflow's step that failed and did not stop the tests, since they may have needed it.
func (r *Reviewer) failedStep(a Attempt) []spec.Diagnosis {
	if len(a.Exit.FailedSteps) == 0 {
		return nil
	}
	const shownLines = 4
	log, _ := os.ReadFile(r.run.LogPath(a.Cell.Name, spec.LegSetup)) // a step may print nothing
	lines := strings.FieldsFunc(string(log), func(c rune) bool { return c == '\n' })
	evidence := []string{}
	for _, line := range lines[max(len(lines)-shownLines, 0):] {
		evidence = append(evidence, fmt.Sprintf("%.250s", line))
	}
	return []spec.Diagnosis{{
		Kind:    spec.StepFailed,
		Summary: fmt.Sprintf("The tests may have needed %s, which failed.", a.Exit.FailedSteps[0].What),
		Advice: "`gsd init` writes CI's steps to " + spec.ProjectFile + ", with those that gsd leaves out as comments. " +
			"Correct its `setup` there.",
		Evidence: evidence,
	}}
}
