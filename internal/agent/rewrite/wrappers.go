package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"gsd/internal/lang/shell"

	"mvdan.cc/sh/v3/syntax"
)

// variable is one that a command is given.
type variable struct {
	name      string
	value     word
	inherited bool // gsd run is given it too
	exported  bool // an earlier command of the line has set it
}

// gsdSettings are the variables that gsd run must not be given, besides workstationOnly.
const gsdSettings = "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY " +
	"XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR GIT_CONFIG_GLOBAL"

// command is a simple command, split into what wraps it and what it runs.
type command struct {
	words    []word
	first    int    // index in words of the program itself
	starts   []int  // index in words of each wrapper
	replaced []word // the words that flags of gsd run replace
	env      []variable
	timeout  string
	obstacle string // a form that flags of gsd run cannot express
}

// unwrap reads a command's assignments and wrappers. It fails if they leave no program.
func (sh *shellState) unwrap(call *syntax.CallExpr, words []word) (*command, bool) {
	c := &command{words: words}
	for _, name := range sh.exported {
		c.env = append(c.env, variable{name: name, value: sh.values[name], inherited: true, exported: true})
	}
	var own []variable
	var places []word
	for _, a := range call.Assigns {
		if a.Append || a.Index != nil || a.Array != nil {
			c.obstacle = loadsVariables
		}
		own = append(own, variable{name: a.Name.Value, value: sh.value(a)})
		places = append(places, word{start: int(a.Pos().Offset()), end: int(a.End().Offset())})
	}
	c.addVariables(own, places)
	for c.first < len(words) {
		from, ok := c.first, true
		switch words[from].name() {
		case "env":
			ok = c.readEnv()
		case "timeout", "gtimeout":
			ok = c.readTimeout()
			c.replaced = append(c.replaced, words[from:min(c.first, len(words))]...)
		case "command", "exec", "nohup":
			c.first++
		case "nice", "stdbuf", "time":
			c.skipOptions("-n -o -e -i -f")
		case "xargs", "sudo":
			c.skipOptions("-n -I -P -L -u")
			ok = false
		default:
			return c, true
		}
		if !ok {
			c.obstacle = "it runs behind " + words[from].name()
		}
		c.starts = append(c.starts, from)
	}
	return nil, false
}

// addVariables adds the variables that are assigned at places, and reports whether any assignment stays in the line.
// Plain values move into --env flags. If any value is computed, as in TOKEN=$T, the assignments stay and are passed by
// name. Such a value may depend on another, or be a secret that the list of processes must not show.
func (c *command) addVariables(own []variable, places []word) (stays bool) {
	computed := slices.ContainsFunc(own, func(v variable) bool { return v.value.computed() })
	for i, v := range own {
		v.inherited = computed && !isOneOf(v.name, workstationOnly+" "+gsdSettings)
		if v.inherited {
			stays = true
		} else {
			c.replaced = append(c.replaced, places[i])
		}
		c.env = append(c.env, v)
	}
	return stays
}

// skipOptions moves past the wrapper at c.first and its options, of which
// those in valued take a value. It returns the options.
func (c *command) skipOptions(valued string) (options []string) {
	for c.first++; c.first < len(c.words) && strings.HasPrefix(c.words[c.first].text, "-"); c.first++ {
		name, _, _ := strings.Cut(c.words[c.first].text, "=")
		options = append(options, name)
		if isOneOf(c.words[c.first].text, valued) {
			c.first++
		}
	}
	return options
}

func (c *command) readEnv() bool {
	from := c.first
	for _, option := range c.skipOptions("-u --unset -C") {
		// The container starts with none of the workstation's variables.
		if !isOneOf(option, "-u --unset -i --") || len(c.env) > 0 {
			return false
		}
	}
	assigns := min(c.first, len(c.words))
	var own []variable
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
		own = append(own, variable{name: name, value: w})
	}
	if c.addVariables(own, c.words[assigns:]) {
		from++ // env stays too, without its options
	}
	c.replaced = append(c.replaced, c.words[from:assigns]...)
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
	if n != 0 { // Zero is no limit.
		c.timeout = shell.Quote(limit.text)
	}
	return err == nil
}

// disabled reports whether the command is marked to run natively.
func (c *command) disabled() bool {
	for _, v := range slices.Backward(c.env) {
		if v.name == "GSD_DISABLE" {
			return v.value.text == "1"
		}
	}
	return false
}
