package rewrite

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variable is one that a command is given.
type variable struct {
	name      string
	value     word
	inherited bool // exported earlier in the line
}

// command is a simple command, split into what wraps it and what it runs.
type command struct {
	words   []word
	first   int    // index in words of the program itself
	starts  []int  // index in words of each wrapper
	folded  []word // what flags of gsd run stand in for
	env     []variable
	timeout string
}

// unwrap reads a command's assignments and wrappers. It fails on a form that
// flags of gsd run cannot express.
func (sh *shell) unwrap(call *syntax.CallExpr, words []word) (*command, bool) {
	c := &command{words: words}
	for _, name := range sh.exported {
		c.env = append(c.env, variable{name: name, value: sh.values[name], inherited: true})
	}
	for _, a := range call.Assigns {
		if a.Append || a.Index != nil || a.Array != nil {
			return nil, false
		}
		c.env = append(c.env, variable{name: a.Name.Value, value: sh.value(a)})
		c.folded = append(c.folded, word{start: int(a.Pos().Offset()), end: int(a.End().Offset())})
	}
	for c.first < len(words) {
		from, ok := c.first, true
		switch words[from].name() {
		case "env":
			ok = c.readEnv()
			c.folded = append(c.folded, words[from:min(c.first, len(words))]...)
		case "timeout", "gtimeout":
			ok = c.readTimeout()
			c.folded = append(c.folded, words[from:min(c.first, len(words))]...)
		case "command", "exec", "nohup":
			c.first++
		case "nice", "stdbuf", "time":
			c.skipOptions("-n -o -e -i -f")
		default:
			return c, true
		}
		if !ok {
			return nil, false
		}
		c.starts = append(c.starts, from)
	}
	return nil, false
}

// skipOptions moves past the wrapper at c.first and its options, of which
// those in valued take a value. It returns the options.
func (c *command) skipOptions(valued string) options {
	from := c.first + 1
	for c.first++; c.first < len(c.words) && strings.HasPrefix(c.words[c.first].text, "-"); c.first++ {
		if among(c.words[c.first].text, valued) {
			c.first++
		}
	}
	return parseOptions(texts(c.words[from:min(c.first, len(c.words))]))
}

func (c *command) readEnv() bool {
	for _, o := range c.skipOptions("-u --unset") {
		// The container starts with none of the workstation's variables.
		if !among(o.name, "-u --unset -i --") || len(c.env) > 0 {
			return false
		}
	}
	for ; c.first < len(c.words); c.first++ {
		w := c.words[c.first]
		name, value, ok := strings.Cut(w.text, "=")
		if !ok {
			break
		}
		if !syntax.ValidName(name) {
			return false
		}
		w.text = value
		c.env = append(c.env, variable{name: name, value: w})
	}
	return true
}

func (c *command) readTimeout() bool {
	c.skipOptions("-s --signal -k --kill-after")
	if c.first >= len(c.words) {
		return false
	}
	limit := c.words[c.first]
	c.first++
	if !limit.static() {
		c.timeout = limit.source(limit.text)
		return true
	}
	n, err := strconv.ParseFloat(strings.TrimRight(limit.text, "smhd"), 64)
	switch {
	case err != nil:
		return false
	case n == 0: // No limit.
	case strings.HasSuffix(limit.text, "d"):
		c.timeout = strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
	default:
		c.timeout = quote(limit.text)
	}
	return true
}

// disabled reports whether the command is marked to run natively.
func (c *command) disabled() bool {
	off := false
	for _, v := range c.env {
		if v.name == "GSD_DISABLE" {
			off = v.value.text == "1"
		}
	}
	return off
}
