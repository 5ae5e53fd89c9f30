package services

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/spec"
)

// This file finds what a project's compose files hold for its tests in particular.

// testFile returns the nearest compose file that is named for tests, such as docker-compose.test.yml, or "".
func testFile(files toolchain.Source) string {
	var names []string
	for _, usual := range composeNames {
		for _, mark := range []string{".test.", "-test.", ".tests.", ".ci.", "-ci."} {
			names = append(names, strings.Replace(usual, ".", mark, 1))
		}
		names = append(names, "test/"+usual, "tests/"+usual)
	}
	name, _ := files.Nearest(names...)
	return name
}

// addTestServices adds the services of a file for tests, if it publishes a port that the usual files do not.
// The port that the tests connect to then decides between the two. A file that cannot be read adds nothing.
func (r *reader) addTestServices(usual []spec.Service, usualFiles []string, name string) []spec.Service {
	added, err := r.readServices([]string{name}, nil)
	if err != nil { // it may be meant to be laid over the others
		added, _ = r.readServices(append(usualFiles, name), nil)
	}
	isTaken, hasNewPort := map[int]bool{0: true}, false
	for _, s := range usual {
		for _, port := range s.Ports {
			isTaken[port.Published] = true
		}
	}
	rename := func(name *string) {
		if slices.ContainsFunc(usual, func(s spec.Service) bool { return s.Name == *name }) {
			*name += "-for-tests"
		}
	}
	for i := range added {
		s := &added[i]
		rename(&s.Name)
		for _, names := range [][]string{s.Needs, s.NeedsStarted} {
			for j := range names {
				rename(&names[j])
			}
		}
		for j, port := range s.Ports {
			if isTaken[port.Published] {
				s.Ports[j].Published = 0
			} else {
				hasNewPort = true
			}
		}
	}
	if !hasNewPort {
		return usual
	}
	return append(usual, added...)
}

// modeVariable matches the variables that describe a deployment, such as NODE_ENV. The tests do not get them.
const modeVariable = `^(HOME|HOSTNAME|CI|ENV|ENVIRONMENT|DEBUG|.*PATH|` +
	`.*_(ENV|SETTINGS_MODULE|PROFILES_ACTIVE|OPTIONS))$`

// TestVariables returns the variables of the project's own service, such as a DATABASE_URL that names the service db.
// It leaves out those that the suite's env files define, since a loader such as dotenv would not replace them.
func TestVariables(files toolchain.Source, all []spec.Service) map[string]string {
	own := ownService(files.Dir, all)
	if own == nil {
		return nil
	}
	vars := maps.Clone(own.Env)
	isMode := regexp.MustCompile(modeVariable)
	maps.DeleteFunc(vars, func(name, _ string) bool { return isMode.MatchString(name) })
	r := &reader{files: files}
	for dir := range toolchain.Ancestors(files.Dir) {
		for _, name := range []string{".env", ".env.local", ".env.test", ".env.test.local", ".env.testing"} {
			defined, _ := r.envFile(path.Join(dir, name)) // one that cannot be read defines nothing
			maps.DeleteFunc(vars, func(name, _ string) bool { _, ok := defined[name]; return ok })
		}
	}
	return vars
}

// ownService returns the service that is built from a suite's folder and names another in its
// variables. Of several, it takes one that is named for tests, or else the first that is no job.
func ownService(dir string, all []spec.Service) (own *spec.Service) {
	for i, s := range all {
		if s.Build == nil || !isBuiltFrom(*s.Build, dir) || !namesAnother(s, all) {
			continue
		}
		if toolchain.IsNamedLikeTest(s.Name) {
			return &all[i]
		}
		if own == nil && !s.Completes {
			own = &all[i]
		}
	}
	return own
}

func isBuiltFrom(build spec.ServiceBuild, dir string) bool {
	return build.Context == dir || path.Dir(path.Join(build.Context, build.Dockerfile)) == dir
}

// namesAnother reports whether one of a service's variables has another service as a host.
func namesAnother(s spec.Service, all []spec.Service) bool {
	for _, value := range s.Env {
		for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune("/:@,;=() ", c) }) {
			isIt := func(other spec.Service) bool { return other.Name == word || slices.Contains(other.Aliases, word) }
			if word != s.Name && slices.ContainsFunc(all, isIt) {
				return true
			}
		}
	}
	return false
}
