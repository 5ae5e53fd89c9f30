package agent

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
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
	// dirUnsure says that the command may start in another folder than dir.
	dirUnsure bool
	// denyOnly says that the caller would ignore a replaced command.
	denyOnly bool

	done     bool // the command has run
	output   string
	exitCode *int // nil if the agent does not say
}

// rule reports whether one of the user's deny or ask rules covers a command.
type rule func(argv []string) bool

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
	if note := lens(c); note != "" {
		return a.annotate(c, note)
	}
	return nil
}

// sender finds the agent behind a payload for Claude Code's hook, which others run too.
func sender(p payload) Agent {
	for _, a := range All() {
		if a.sent != nil && a.sent(p) {
			return a
		}
	}
	return claude()
}

func (a Agent) route(c call, home string) any {
	result := rewrite.Line(c.command, c.dir, home)
	if len(result.Routed) == 0 {
		return nil
	}
	if a.guards != nil && !c.denyOnly {
		// A rule is checked against the new command, which it would not match.
		// So the command stays as it is, and the agent applies the rule.
		rules, err := a.guards(c.dir, home)
		forms := slices.Concat(result.Routed, [][]string{{c.command}})
		if err != nil || slices.ContainsFunc(rules, func(r rule) bool { return slices.ContainsFunc(forms, r) }) {
			return nil
		}
		if !result.Anchored || !c.dirUnsure {
			return a.replace(c, result.Line)
		}
	}
	where := ""
	if result.Anchored {
		where = ", from " + c.dir
	}
	return a.deny("Tests run in a container here. Run this instead" + where + ":\n" + result.Line)
}

// payload is a JSON object whose values are read on demand, so that those
// which are echoed come back as they were sent.
type payload map[string]json.RawMessage

func (p payload) has(key string) bool { return p[key] != nil }

// text returns a string, or "" if the value is anything else.
func (p payload) text(key string) string {
	var s string
	if json.Unmarshal(p[key], &s) != nil {
		return ""
	}
	return s
}

// number returns an integer, or nil if the value is anything else.
func (p payload) number(key string) *int {
	var n *int
	if json.Unmarshal(p[key], &n) != nil {
		return nil
	}
	return n
}

// object returns an object, which may come as JSON in a string.
func (p payload) object(key string) payload {
	var inner payload
	if json.Unmarshal([]byte(cmp.Or(p.text(key), string(p[key]))), &inner) != nil {
		return nil
	}
	return inner
}

// shellCall reads the fields that every agent's payload has. The tool's
// arguments are at inputKey, and the one at dirKey may name its folder.
func (p payload) shellCall(inputKey, dirKey string) call {
	input := p.object(inputKey)
	dir := input.text(dirKey)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.text("cwd"), dir)
	}
	return call{event: p.text("hook_event_name"), input: input, command: input.text("command"), dir: dir}
}

// object is a JSON object in a reply.
type object = map[string]any

// eventReply is the envelope that Claude Code defined and others took up.
func eventReply(event string, fields object) object {
	fields["hookEventName"] = event
	return object{"hookSpecificOutput": fields}
}

func denial(reason string) object {
	return object{"permissionDecision": "deny", "permissionDecisionReason": reason}
}

func denyToolUse(reason string) any { return eventReply("PreToolUse", denial(reason)) }

func addContext(c call, note string) any {
	return eventReply(c.event, object{"additionalContext": note})
}

// inputWith returns the tool's arguments with only the command changed.
func (c call) inputWith(command string) object {
	input := object{}
	for key, value := range c.input {
		input[key] = value
	}
	input["command"] = command
	return input
}

// upwards returns dir and each folder above it.
func upwards(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}
