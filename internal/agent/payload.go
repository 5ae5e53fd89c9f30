package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
)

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
