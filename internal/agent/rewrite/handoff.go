package rewrite

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// workstationOnly are the variables that say where the workstation keeps its
// tools and caches. The container has its own.
const workstationOnly = "PATH HOME TMPDIR XDG_CACHE_HOME GOROOT GOPATH GOCACHE GOMODCACHE GOTMPDIR " +
	"CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME VIRTUAL_ENV UV_CACHE_DIR NVM_DIR npm_config_cache " +
	"GRADLE_USER_HOME GSD_DISABLE"

// handoff builds the gsd run command that takes the place of one test command.
type handoff struct {
	*command
	inv    *catalog.Invocation
	here   folder // the shell's working folder
	there  folder // the runner's working folder
	serves func(port int) bool

	edits []edit // of the words that name the workstation's paths
	// exportedFlags pass on the variables that the line has exported, and ownFlags those of this command.
	exportedFlags, ownFlags []string
	anchored                bool
	moved                   bool // one of its own variables has another value in the container
}

const namesHostPath = "it names a path outside the project"

// translate respells the command's paths and variables for the container. It returns an obstacle, or "".
func (h *handoff) translate() string {
	h.there = h.runnerFolder()
	if slices.ContainsFunc(h.inv.Outputs(), func(file string) bool { return strings.ContainsAny(file, "$`") }) {
		return "the shell computes a path that it writes to"
	}
	return cmp.Or(h.translateArguments(), h.passEnv())
}

// sharedFlags returns the flags of gsd run that also apply when several commands share one container.
func (h *handoff) sharedFlags(io streams) []string {
	flags := append([]string{"--as-typed"}, h.exportedFlags...)
	if io.isCaptured {
		flags = append(flags, "--raw", "--quiet")
	} else if h.inv.Prints() || h.namesOneFile() {
		flags = append(flags, "--raw")
	}
	if h.inv.MayBeEmpty() {
		flags = append(flags, "--allow-no-tests")
	}
	return flags
}

// editsAlone returns the edits that give the command a gsd run of its own.
func (h *handoff) editsAlone(line string, io streams) []edit {
	prefix := slices.Concat([]string{h.gsdWord(), "run"}, h.sharedFlags(io), h.ownFlags)
	if h.timeout != "" {
		prefix = append(prefix, "--timeout", h.timeout)
	}
	at := h.words[h.first].start
	edits := append(slices.Clone(h.edits), edit{at, at, strings.Join(prefix, " ") + " -- "})
	for _, w := range h.replaced {
		blanks := len(line[w.end:]) - len(strings.TrimLeft(line[w.end:], " \t"))
		edits = append(edits, edit{w.start, w.end + blanks, ""})
	}
	return edits
}

// namesOneFile reports whether the runner is given a single test file. People debug one file by printing, so its own
// output is then shown.
func (h *handoff) namesOneFile() bool {
	files := 0
	for _, arg := range h.inv.Operands() {
		name, _, _ := strings.Cut(arg, "::")
		info, err := os.Stat(filepath.Join(h.there.dir, name))
		if err == nil && h.there.dir != "" && !info.IsDir() && toolchain.IsNamedLikeTest(name) {
			files++
		}
	}
	return files == 1
}

// gsdWord spells gsd so that no alias applies: oh-my-zsh makes it one for `git svn dcommit`.
func (h *handoff) gsdWord() string {
	for _, i := range slices.Backward(h.starts) {
		wrapper := h.words[i]
		switch {
		case slices.ContainsFunc(h.replaced, func(w word) bool { return w.start == wrapper.start }):
		case wrapper.name() == "time":
			return `\gsd` // as a keyword, time takes an alias; as a program, it takes no builtin
		default:
			return "gsd" // a shell looks for no alias among a program's arguments
		}
	}
	return "command gsd"
}

func (h *handoff) runnerFolder() folder {
	inv, there := h.inv, h.here
	if there.dir == "" || inv.Anywhere {
		return folder{}
	}
	if inv.Chdir > 0 {
		dir := h.words[h.first+inv.Chdir].text
		if strings.HasPrefix(dir, "-") {
			_, dir, _ = strings.Cut(dir, "=")
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(there.dir, dir)
		}
		there.dir = filepath.Clean(dir)
	}
	if inv.InPackage {
		there.dir = Nearest(there.dir, "package.json")
	}
	_, inProject := h.here.below(there.dir)
	if !inProject || strings.Contains(there.dir, placeholder) || !strings.HasPrefix(there.dir, there.root) {
		return folder{}
	}
	return there
}

// translateArguments edits the words that name the workstation's paths. It returns an obstacle, or "".
func (h *handoff) translateArguments() string {
	for i, w := range h.words[h.first:] {
		from := h.there
		if i <= h.inv.Chdir {
			from = h.here
		}
		if name, ok := from.onPath(w); ok && slices.Contains(h.inv.Starts, i) {
			h.edits = append(h.edits, edit{w.start, w.end, shell.Quote(name)})
			continue
		}
		option, _, _ := strings.Cut(w.text, "=")
		if i > 0 && (catalog.IsPatternOption(option) || catalog.IsPatternOption(h.inv.Argv[i-1])) {
			continue
		}
		text, ok := from.translate(w, from.relative)
		if !ok {
			return namesHostPath
		}
		if obstacle := h.checkServers(text); obstacle != "" {
			return obstacle
		}
		if text != w.text {
			h.anchored = h.anchored || !w.usesPWD
			h.edits = append(h.edits, edit{w.start, w.end, w.source(text)})
		}
	}
	return ""
}

var localAddress = lazy.Regexp(`(?:localhost|127\.0\.0\.1):(\d*)|(?://|@)(?:localhost|127\.0\.0\.1)(?:/|$)`)

// checkServers returns an obstacle if text has the address of a server that only the workstation has.
func (h *handoff) checkServers(text string) string {
	for _, match := range localAddress().FindAllStringSubmatch(text, -1) {
		port, err := strconv.Atoi(match[1])
		if err != nil || h.serves == nil || !h.serves(port) {
			return "it names a server on " + strings.Trim(match[0], "/@:") + ", which gsd does not provide"
		}
	}
	return ""
}

// onPath returns the bare name of a program that the container has on its PATH, although the command names it by a
// path. Examples are .venv/bin/pytest and /usr/local/go/bin/go.
func (f folder) onPath(program word) (string, bool) {
	name, dir := program.name(), path.Dir(program.text)
	_, inProject := f.below(program.text)
	switch {
	case dir == ".":
		return "", false
	case catalog.IsPython(name) || isOneOf(name, "pytest py.test") || strings.HasSuffix(dir, "venv/bin"):
		return name, path.Base(dir) == "bin" && path.Dir(dir) != "."
	}
	isOutside := filepath.IsAbs(program.text) && !inProject
	isComputed := strings.HasPrefix(program.text, placeholder) // as in $GOROOT/bin/go
	isInstalledTool := !strings.Contains(program.text, "vendor/") && path.Ext(name) == ""
	return name, (isOutside || isComputed) && isInstalledTool
}

// passEnv makes the flags for the command's variables. It returns an obstacle, or "".
func (h *handoff) passEnv() string {
	for _, v := range h.env {
		switch {
		case v.name == "PATH" && addsProjectTools(v.value.text, h.here):
			return "it adds a folder of the project to PATH"
		case isOneOf(v.name, "PYENV_VERSION RBENV_VERSION"):
			return picksVersion
		case isOneOf(v.name, workstationOnly):
			h.moved = h.moved || !v.exported
			continue
		}
		// A path in a variable stays absolute, because tests may change their folder. go test does so for each package.
		text, ok := h.here.translate(v.value, h.here.inContainer)
		if !ok {
			return namesHostPath
		}
		if obstacle := h.checkServers(text); obstacle != "" {
			return obstacle
		}
		moved := text != v.value.text
		h.anchored = h.anchored || moved
		flag := v.value.field(v.name + "=" + text)
		if v.inherited && !moved {
			flag = v.name
		}
		if v.exported {
			h.exportedFlags = append(h.exportedFlags, "--env", flag)
		} else {
			h.ownFlags = append(h.ownFlags, "--env", flag)
			h.moved = h.moved || moved
		}
	}
	return ""
}

// addsProjectTools reports whether a PATH names a folder of the project that
// the container's PATH lacks.
func addsProjectTools(list string, here folder) bool {
	return slices.ContainsFunc(strings.Split(list, ":"), func(dir string) bool {
		_, inProject := here.below(dir)
		isRelative := dir != "" && !filepath.IsAbs(dir) && !strings.HasPrefix(dir, placeholder)
		containerHasIt := strings.HasSuffix(dir, "node_modules/.bin") || strings.HasSuffix(dir, "venv/bin")
		return (inProject || isRelative) && !containerHasIt
	})
}
