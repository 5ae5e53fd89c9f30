package agent

import (
	"encoding/json"
	"io"
	"os"
	"slices"

	"gsd/internal/agent/rewrite"
	"gsd/internal/agent/settings"
)

// maxPayload is the largest payload that gets an answer.
const maxPayload = 16 << 20

// call is one use of an agent's shell tool.
type call struct {
	event   string
	input   payload // the tool's arguments
	command string
	dir     string
	// dirUncertain says that the command may start in another folder than dir.
	dirUncertain bool
	// denyOnly says that the caller would ignore a replaced command.
	denyOnly bool

	done     bool // the command has run
	output   string
	exitCode *int // nil if the agent does not say
}

// Answer reads a hook's payload and returns the reply to print as JSON, or nil
// for no opinion. Whatever it cannot understand gets no opinion.
func (a Agent) Answer(in io.Reader, home string) any {
	data, err := io.ReadAll(io.LimitReader(in, maxPayload))
	var p payload
	if err != nil || json.Unmarshal(settings.Text(data), &p) != nil || os.Getenv("GSD_DISABLE") == "1" {
		return nil
	}
	if a.Name == claude().Name {
		a = sender(p)
	}
	c, ok := a.read(p)
	switch {
	case !ok || c.command == "":
		return nil
	case !c.done:
		return a.route(c, home)
	}
	if note := explainFailure(c); note != "" {
		return a.annotate(c, note)
	}
	return nil
}

// sender finds the agent behind a payload for Claude Code's hook, which others run too.
func sender(p payload) Agent {
	for _, a := range All() {
		if a.recognises != nil && a.recognises(p) {
			return a
		}
	}
	return claude()
}

func (a Agent) route(c call, home string) any {
	check := func(dir string, argv []string) bool { return givesNativeResult(c.dir, dir, argv) }
	result := rewrite.Line(c.command, c.dir, home, check)
	if len(result.Routed) == 0 {
		return nil
	}
	if a.readRules != nil && !c.denyOnly {
		// The agent checks its rules against the new command, which they would not match.
		// So a command that a rule covers stays as it is, and the agent applies the rule.
		rules, err := a.readRules(c.dir, home)
		forms := slices.Concat(result.Routed, [][]string{{c.command}})
		if err != nil || slices.ContainsFunc(rules, func(r rule) bool { return slices.ContainsFunc(forms, r) }) {
			return nil
		}
		if !result.Anchored || !c.dirUncertain {
			return a.replace(c, result.Line)
		}
	}
	where := ""
	if result.Anchored {
		where = ", from " + c.dir
	}
	return a.deny("Tests run in a container here. Run this instead" + where + ":\n" + result.Line)
}
