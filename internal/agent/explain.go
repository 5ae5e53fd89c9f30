package agent

import (
	"fmt"
	"strings"

	"gsd/internal/agent/rewrite"
	"gsd/internal/evidence/diagnose"
	"gsd/internal/lang/catalog"
)

// explainFailure returns a note on why a command failed, or "" if there is nothing sure to say.
func explainFailure(c call) string {
	code := c.exitCode
	if code != nil && *code == 0 {
		return ""
	}
	output, err := diagnose.Relevant(strings.NewReader(c.output))
	if err != nil {
		return ""
	}
	if code == nil && testsFailed(c) {
		code = new(1)
	}
	var note strings.Builder
	for _, d := range diagnose.Explain(diagnose.Input{Output: output, ExitCode: code}) {
		if !strings.Contains(c.output, d.Summary) { // gsd run may have said it already.
			fmt.Fprintf(&note, "gsd diagnosis (%s): %s\nAdvice: %s\n", d.Kind, d.Summary, d.Advice)
		}
	}
	return strings.TrimSpace(note.String())
}

// testsFailed reports whether a test command printed a failed run. It serves agents that give no exit code. The output
// alone is not enough, since cat can print a failed run too.
func testsFailed(c call) bool {
	if line := rewrite.Line(c.command, c.dir, "", rewrite.ByName); len(line.Routed)+len(line.Native) == 0 {
		return false
	}
	run, err := catalog.ParseText(strings.NewReader(c.output), "", 1)
	return err == nil && run.Failed+run.Errored+run.Errors > 0
}

// numberAfter reads the integer that follows the last marker in text.
func numberAfter(text, marker string) *int {
	i := strings.LastIndex(text, marker)
	if i < 0 {
		return nil
	}
	var n int
	if _, err := fmt.Sscanf(text[i+len(marker):], "%d", &n); err != nil {
		return nil
	}
	return &n
}
