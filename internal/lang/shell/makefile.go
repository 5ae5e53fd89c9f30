package shell

import (
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
)

// Limits on a variable's value, which may name itself or double the one before.
const (
	maxValueLength = 4096
	maxNesting     = 4
)

var (
	makeAssignment = lazy.Regexp(`^(?:export +)?(\w+) *(?:\?|::?)?= *(.*)`)
	// makeReference matches $(NAME), or a call of a function that has no other reference in it.
	makeReference = lazy.Regexp(`\$[({][^(){}]*[)}]`)
)

// makeVariables holds a makefile's variables, each with its references expanded.
type makeVariables map[string]string

// expand replaces the references in a text, from the innermost out.
// Of make's functions it knows only call, and it takes the value of any other to be empty.
func (v makeVariables) expand(text string) string {
	const shellDollar = "\x00" // stands for $$, which is the shell's
	text = strings.ReplaceAll(text, "$$", shellDollar)
	for range maxNesting {
		text = makeReference().ReplaceAllStringFunc(text, func(reference string) string {
			name, _, _ := strings.Cut(reference[2:len(reference)-1], ",")
			return strings.ReplaceAll(v[strings.TrimPrefix(name, "call ")], "$", shellDollar)
		})
	}
	return strings.ReplaceAll(text, shellDollar, "$")
}

func (v makeVariables) set(name, value string) {
	value = v.expand(value)
	v[name] = value[:min(len(value), maxValueLength)]
}

// Recipes returns the shell lines that make would run for some targets, or for the first if none is given.
// It knows plain rules and variables. That is enough to tell which tools they need, and no more.
func Recipes(makefile string, targets ...string) []string {
	variables := makeVariables{"MAKE": "make"}
	needs, recipes := map[string][]string{}, map[string][]string{}
	var current []string
	defining := "" // the variable whose lines are being read, between define and endef
	for line := range strings.Lines(strings.ReplaceAll(makefile, "\\\n", " ")) {
		assignment := makeAssignment().FindStringSubmatch(line)
		names, prerequisites, isRule := strings.Cut(line, ":")
		switch {
		case strings.HasPrefix(line, "define "):
			defining = strings.Trim(strings.TrimPrefix(line, "define "), " :=\n")
		case strings.HasPrefix(line, "endef"):
			defining = ""
		case defining != "":
			variables.set(defining, "$("+defining+")"+strings.TrimLeft(line, "\t @+-"))
		case strings.HasPrefix(line, "\t"):
			for _, target := range current {
				recipes[target] = append(recipes[target], strings.TrimLeft(line, "\t @+-"))
			}
		case assignment != nil:
			variables.set(assignment[1], assignment[2])
		case isRule && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "."):
			current = strings.Fields(variables.expand(names))
			prerequisites, _, _ = strings.Cut(prerequisites, "#")
			for _, target := range current {
				needs[target] = append(needs[target], strings.Fields(variables.expand(prerequisites))...)
			}
			if len(targets) == 0 {
				targets = current[:min(len(current), 1)]
			}
		}
	}

	var lines []string
	targets = slices.Clone(targets)
	for len(targets) > 0 {
		target := targets[0]
		targets = append(targets[1:], needs[target]...)
		for _, line := range recipes[target] {
			lines = append(lines, variables.expand(line))
		}
		delete(needs, target)
		delete(recipes, target)
	}
	return lines
}
