package agent

import (
	"os"
	"path/filepath"
	"slices"

	"go.starlark.net/syntax"

	"gsd/internal/agent/settings"
)

func allCodexRules(dir, home string) ([]rule, error) {
	const system = "/etc/codex"
	rules, err := codexRequirements(filepath.Join(system, "requirements.toml"))
	if err != nil {
		return nil, err
	}
	folders := []string{system, codexFolder(Scope{Home: home})}
	for _, d := range ruleFolders(dir) {
		folders = append(folders, filepath.Join(d, ".codex"))
	}
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(folder, "rules"))
		if err != nil && !settings.Missing(err) {
			return nil, err
		}
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".rules" {
				continue
			}
			more, err := codexRules(filepath.Join(folder, "rules", entry.Name()))
			if err != nil {
				return nil, err
			}
			rules = append(rules, more...)
		}
	}
	// A rewritten line starts with "command gsd run", which a rule on "gsd run" does not match. So if the user has only
	// that rule, no command may be rewritten.
	guards := func(argv ...string) bool { return slices.ContainsFunc(rules, func(r rule) bool { return r(argv) }) }
	if guards("gsd", "run") && !guards("command", "gsd", "run") {
		rules = append(rules, prefixRule(nil))
	}
	return rules, nil
}

// prefixRule matches a command by its first words. pattern lists the choices for each word, as in [["npm", "pnpm"],
// ["test"]]. An empty list of choices matches any word.
func prefixRule(pattern [][]string) rule {
	return func(argv []string) bool {
		for i, choices := range pattern {
			if i >= len(argv) || len(choices) > 0 && !slices.Contains(choices, argv[i]) {
				return false
			}
		}
		return true
	}
}

// codexRules reads the "prompt" and "forbidden" rules of a Starlark file. It does not run the file, so it assumes that
// any computed value matches.
func codexRules(path string) ([]rule, error) {
	content, err := settings.Read(path)
	if err != nil {
		return nil, err
	}
	file, err := new(syntax.FileOptions).Parse(path, string(settings.Text(content)), 0)
	if err != nil {
		return nil, err
	}
	var rules []rule
	syntax.Walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && identifier(call.Fn) == "prefix_rule" {
			if pattern, guards := readPrefixRule(call); guards {
				rules = append(rules, prefixRule(pattern))
			}
		}
		return true
	})
	return rules, nil
}

func readPrefixRule(call *syntax.CallExpr) (pattern [][]string, guards bool) {
	for i, arg := range call.Args {
		name := map[int]string{0: "pattern", 1: "decision"}[i]
		switch a := arg.(type) {
		case *syntax.UnaryExpr: // *args or **kwargs
			return nil, true
		case *syntax.BinaryExpr:
			if a.Op == syntax.EQ {
				name, arg = identifier(a.X), a.Y
			}
		}
		if list, ok := arg.(*syntax.ListExpr); ok && name == "pattern" {
			for _, place := range list.List {
				pattern = append(pattern, literals(place))
			}
		} else if name == "decision" {
			guards = !slices.Equal(literals(arg), []string{"allow"})
		}
	}
	return pattern, guards
}

func identifier(e syntax.Expr) string {
	if id, ok := e.(*syntax.Ident); ok {
		return id.Name
	}
	return ""
}

// literals returns a string, or a list of strings, or nil if any is computed.
func literals(e syntax.Expr) []string {
	var all []string
	switch e := e.(type) {
	case *syntax.Literal:
		if s, ok := e.Value.(string); ok {
			all = append(all, s)
		}
	case *syntax.ListExpr:
		for _, item := range e.List {
			more := literals(item)
			if more == nil {
				return nil
			}
			all = append(all, more...)
		}
	}
	return all
}

// codexRequirements reads an administrator's rules, none of which can allow.
func codexRequirements(path string) ([]rule, error) {
	var file struct {
		Rules struct {
			PrefixRules []struct {
				Pattern []struct {
					Token string
					AnyOf []string `toml:"any_of"`
				}
			} `toml:"prefix_rules"`
		}
	}
	if err := readTOML(path, &file); err != nil {
		return nil, err
	}
	var rules []rule
	for _, r := range file.Rules.PrefixRules {
		var pattern [][]string
		for _, place := range r.Pattern {
			pattern = append(pattern, append(place.AnyOf, place.Token))
		}
		rules = append(rules, prefixRule(pattern))
	}
	return rules, nil
}
