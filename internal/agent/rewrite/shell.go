package rewrite

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellState is what the earlier commands of a line have done to its shell.
type shellState struct {
	inspect  Inspect
	line     string
	dir      string // "" once it cannot be known
	home     string
	pinned   bool            // an absolute cd has set dir
	obstacle string          // what the line has set up that gsd run cannot be told
	values   map[string]word // as last assigned
	exported []string
	folders  map[string]folder // by dir, since finding one may take a call of git; forks share it
}

func (sh *shellState) folder() folder {
	f, ok := sh.folders[sh.dir]
	if !ok {
		f = folderAt(sh.dir)
		sh.folders[sh.dir] = f
	}
	return f
}

func (sh *shellState) fork() *shellState {
	child := *sh
	child.values, child.exported = maps.Clone(sh.values), slices.Clone(sh.exported)
	return &child
}

// value reads the right side of an assignment.
func (sh *shellState) value(a *syntax.Assign) word {
	if a.Value == nil {
		return word{}
	}
	return sh.read(a.Value)
}

func (sh *shellState) set(name string, value word) {
	if sh.values == nil {
		sh.values = map[string]word{}
	}
	sh.values[name] = value
}

func (sh *shellState) export(name string) {
	if !slices.Contains(sh.exported, name) {
		sh.exported = append(sh.exported, name)
	}
}

func (sh *shellState) declare(d *syntax.DeclClause) {
	exports := d.Variant.Value == "export"
	for _, a := range d.Args {
		if a.Name == nil {
			flag := a.Value.Lit()
			exports = exports || flag == "-x"
			if exports && !strings.HasPrefix(flag, "-") { // export $(cat .env)
				sh.obstacle = loadsVariables
			}
			continue
		}
		if !a.Naked {
			sh.set(a.Name.Value, sh.value(a))
		}
		if exports {
			sh.export(a.Name.Value)
		}
	}
}

// builtin notes the effect of a command that changes the shell itself.
func (sh *shellState) builtin(words []word) {
	args := slices.DeleteFunc(slices.Clone(words[1:]), func(w word) bool { return isOneOf(w.text, "-- -L -P -v") })
	switch words[0].text {
	case "cd", "pushd", "popd":
		switch {
		case len(args) != 1 || !args[0].static() || args[0].text == "-":
			sh.dir = ""
		case filepath.IsAbs(args[0].text):
			sh.dir = filepath.Clean(args[0].text)
			sh.pinned = sh.pinned || !args[0].usesPWD
		case sh.dir != "":
			sh.dir = filepath.Join(sh.dir, args[0].text)
		}
	case "unset":
		sh.exported = slices.DeleteFunc(sh.exported, func(name string) bool { return slices.Contains(texts(args), name) })
	case "source", ".":
		if len(args) > 0 && !setsUpToolchain(args[0]) {
			sh.obstacle = loadsVariables
		}
	case "eval": // eval "$(direnv export bash)"
		sh.obstacle = loadsVariables
	case "set":
		exportsAll := func(arg string) bool {
			return arg == "allexport" || (strings.HasPrefix(arg, "-") && strings.Contains(arg, "a"))
		}
		if slices.ContainsFunc(texts(args), exportsAll) {
			sh.obstacle = loadsVariables
		}
	case "nvm", "fnm", "pyenv", "rbenv":
		// With no version they take the project's, as gsd run does.
		if len(args) > 1 && isOneOf(args[0].text, "use shell") {
			sh.obstacle = picksVersion
		}
	}
}

const (
	loadsVariables = "the line loads variables that gsd cannot see"
	picksVersion   = "the line chooses its own version of the language"
)

// setsUpToolchain reports whether a sourced script only puts tools on PATH,
// which the container does for itself.
func setsUpToolchain(script word) bool {
	return isOneOf(script.name(), "activate nvm.sh asdf.sh .bashrc .zshrc .profile .bash_profile") ||
		strings.HasSuffix(script.text, ".cargo/env")
}
