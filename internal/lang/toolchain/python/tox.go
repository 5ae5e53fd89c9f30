package python

import (
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// testEnv is what tox or nox installs before it runs the tests.
type testEnv struct {
	deps           []string // lines of a requirements file
	extras, groups []string
}

// toxCondition matches a line that holds only in some of tox's environments, such as "py39: six".
var toxCondition = lazy.Regexp(`^[\w.,!{} -]+:\s`)

// readTox returns what all of tox's environments install.
func readTox(p toolchain.Source, k pkg) (env testEnv) {
	add := func(key, value string) {
		value = strings.NewReplacer("{toxinidir}/", "", "{tox_root}/", "").Replace(value)
		if toxCondition().MatchString(value) || strings.Contains(value, "{") {
			return
		}
		names := strings.Fields(strings.ReplaceAll(value, ",", " "))
		switch key {
		case "deps":
			env.deps = append(env.deps, value)
		case "extras":
			env.extras = append(env.extras, names...)
		case "dependency_groups":
			env.groups = append(env.groups, names...)
		}
	}
	for entry := range iniEntries(toxINI(p, k)) {
		if entry.section == "testenv" {
			add(entry.key, entry.value)
		}
	}

	own := pkg{}
	_ = toml.Unmarshal([]byte(p.Text(path.Join(k.dir, "tox.toml"))), &own.Tool) // tox explains a bad file best
	for _, key := range []string{"deps", "extras", "dependency_groups"} {
		for _, setting := range []any{k.setting("tox", "env_run_base", key), own.setting("env_run_base", key)} {
			values, _ := setting.([]any)
			for _, value := range values {
				if text, ok := value.(string); ok {
					add(key, text)
				}
			}
		}
	}
	return env
}

// toxINI returns tox's settings in the INI format, from any file that may hold them.
func toxINI(p toolchain.Source, k pkg) string {
	embedded, _ := k.setting("tox", "legacy_tox_ini").(string)
	return p.Text(path.Join(k.dir, "tox.ini")) + "\n" + p.Text(path.Join(k.dir, "setup.cfg")) + "\n" + embedded
}

var (
	noxSession = lazy.Regexp(`(?m)^def (?:tests?|unit|pytest)\(.*\n(?:[ \t)].*\n|\n)*`)
	// noxInstall matches a call at the top level of a session, whose arguments are all plain strings.
	noxInstall = lazy.Regexp(`(?m)^    session\.install\(((?:\s*(?:"[^"]*"|'[^']*'),?)+)\s*\)`)
	quoted     = lazy.Regexp(`"[^"]*"|'[^']*'`)
)

// noxDeps returns what the test session of a noxfile always installs, as lines of a requirements file.
func noxDeps(text string) (deps []string) {
	for _, call := range noxInstall().FindAllStringSubmatch(noxSession().FindString(text+"\n"), -1) {
		option := ""
		for _, literal := range quoted().FindAllString(call[1], -1) {
			switch word := literal[1 : len(literal)-1]; {
			case word == "-r" || word == "-e" || word == "-c":
				option = word + " "
			case !strings.HasPrefix(word, "-"):
				deps, option = append(deps, option+word), ""
			}
		}
	}
	return deps
}

// addDep adds one line of what tox or nox installs.
func (in *install) addDep(line string) error {
	flag, value := cutOption(line)
	folder, extras := cutExtras(value)
	switch file := path.Join(in.dir, value); {
	case flag == "-r" && in.Has(file):
		if _, added := in.files[file]; !added {
			in.lists = append(in.lists, file)
		}
		return in.addRequirements(file)
	case strings.HasPrefix(folder, ".") && len(in.Under(path.Join(in.dir, folder))) > 0:
		return in.addPackage(path.Join(in.dir, folder), extras, true)
	case flag == "":
		in.requirements = append(in.requirements, line)
	}
	return nil
}
