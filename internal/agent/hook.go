package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"gsd/internal/agent/rewrite"
	"gsd/internal/agent/settings"
	"gsd/internal/run/history"
	"gsd/internal/source/snapshot"
	"gsd/internal/sys/home"
	"gsd/internal/sys/plain"
)

// maxPayload is the largest payload that gets an answer.
const maxPayload = 16 << 20

// call is one use of an agent's shell tool.
type call struct {
	event   string
	input   payload // the tool's arguments
	command string
	dir     string
	home    string // the user's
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
	c.home = home
	switch {
	case !ok || c.command == "":
		return nil
	case !c.done:
		return a.route(c)
	}
	note := explainFailure(c)
	if a.warn == nil {
		note = strings.TrimSpace(nativeNote(a.plan(c).Native) + "\n" + note)
	}
	if note != "" {
		return a.annotate(c, note)
	}
	return nil
}

// sender returns the agent that sent a payload to Claude Code's hook. Cursor and Copilot run that hook too.
func sender(p payload) Agent {
	for _, a := range All() {
		if a.recognises != nil && a.recognises(p) {
			return a
		}
	}
	return claude()
}

// plan decides which of the tests in a command go to gsd, and which stay native.
func (a Agent) plan(c call) rewrite.Result {
	result := rewrite.Line(c.command, c.dir, c.home, inspectFrom(c.dir))
	if len(result.Routed) == 0 || a.readRules == nil || c.denyOnly {
		return result
	}
	// The user's rules name the original command, and would not match the rewritten one. So a command that a rule covers
	// stays as it is, and the agent then applies that rule.
	rules, err := a.readRules(c.dir, c.home)
	forms := slices.Concat(result.Routed, [][]string{{c.command}})
	native := rewrite.NativeTest{Command: "the test command"}
	switch {
	case err != nil:
		native.Why = "gsd cannot read the permission rules"
	case slices.ContainsFunc(rules, func(r rule) bool { return slices.ContainsFunc(forms, r) }):
		native.Why = "a permission rule covers it"
	default:
		return result
	}
	return rewrite.Result{Line: c.command, Native: []rewrite.NativeTest{native}}
}

func (a Agent) route(c call) any {
	result := a.plan(c)
	note := nativeNote(result.Native)
	if result.Joined {
		note = "gsd: the database is prepared in the tests' container, so the one on this machine is unchanged."
	}
	mayBeInWrongFolder := result.Anchored && c.dirUncertain
	canReplace := a.replace != nil && !c.denyOnly && !mayBeInWrongFolder
	if len(result.Routed) > 0 && !canReplace {
		where := ""
		if result.Anchored {
			where = ", from " + c.dir
		}
		return a.deny("Tests run in a container here. Run this instead" + where + ":\n" + result.Line)
	}
	countNative(c.dir, result.Native)
	var reply object
	if len(result.Routed) > 0 {
		reply = a.replace(c, result.Line)
	}
	if note != "" && a.warn != nil {
		reply = a.warn(reply, note)
	}
	if reply == nil {
		return nil
	}
	return reply
}

// nativeNote says in one line which tests are not routed, and why. It is "" if all are.
func nativeNote(tests []rewrite.NativeTest) string {
	if len(tests) == 0 {
		return ""
	}
	return fmt.Sprintf("gsd: not in a container: %s runs on this machine, because %s.",
		plain.Line(tests[0].Command, 80), plain.Line(tests[0].Why, 200))
}

// countNative adds the tests that stay native to the history of the project in a folder.
func countNative(dir string, tests []rewrite.NativeTest) {
	if len(tests) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	project := home.Key(snapshot.ProjectID(ctx, dir))
	for _, test := range tests {
		_ = history.RecordNative(ctx, project, test.Command, test.Why) // a count is not worth a failed hook
	}
}
