package workflow

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
)

// This file knows the commands that workflows have besides their tests.

// has reports whether a word is in a list that has spaces between its words.
func has(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// begins reports whether a command begins with one of some phrases, which have commas between them.
func begins(words []string, phrases string) bool {
	line := path.Base(words[0]) + " " + strings.Join(words[1:], " ") + " "
	for phrase := range strings.SplitSeq(phrases, ",") {
		if strings.HasPrefix(line, strings.TrimSpace(phrase)+" ") {
			return true
		}
	}
	return false
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

const (
	// gates check the code, and make nothing that tests need.
	gates = `eslint, prettier, oxlint, biome, stylelint, standard, xo, knip, commitlint, cspell, markdownlint,
		tsc --noEmit, npm audit, pnpm audit, yarn audit, yarn dedupe, pnpm dedupe,
		ruff, black, flake8, isort, pylint, pycodestyle, mypy, pyright, ty check, bandit, pre-commit, codespell, pip check,
		golangci-lint, gofmt, staticcheck, go vet, go mod verify, go mod tidy, govulncheck,
		cargo fmt, cargo clippy, cargo check, cargo doc, cargo deny, cargo audit,
		rubocop, brakeman, phpstan, psalm, ecs, phpcs, php-cs-fixer, pint, composer validate, shellcheck, git diff`
	// gateTasks are words in the names of the scripts and targets that run gates.
	gateTasks = `lint eslint format formatting fmt prettier typecheck types type tsc mypy style audit spell spellcheck
		vet clippy`
	// preparingTasks are words in the names of those that prepare for tests, such as test:db:setup.
	preparingTasks = "install setup prepare init deps build generate migrate seed up down start stop clean"

	// uploads have an effect outside the machine.
	uploads = `codecov, coveralls, goveralls, gh, twine, npm publish, yarn publish, pnpm publish, cargo publish,
		poetry publish, uv publish, git push, docker push, docker login`

	// managers provide a package manager or a browser, as gsd does itself.
	managers = `corepack, pip install --upgrade pip, pip install -U pip, pip install pip, uv self, uv python, rustup,
		playwright install, playwright install-deps, poetry config virtualenvs.in-project, poetry env use,
		apt-get update, apt update, apt-get upgrade, apt-get clean, docker compose down, docker-compose down`

	// runnerOnly need root, or something else that only GitHub's machine has.
	runnerOnly = "sudo, systemctl, service, brew, snap, choco, conda, mamba, micromamba, nix, mise, apt-key, dpkg"

	// printers only print, unless their output is sent somewhere.
	printers = `echo, printf, env, printenv, ls, pwd, cat, which, whoami, uname, nproc, df, free,
		pip list, pip freeze, pip show, npm ls, npm list, go env, git status, git log`

	// installs install a project's packages. With only plainOptions, plainInstalls do what gsd's own install does.
	plainInstalls = `npm ci, npm install, npm i, npm clean-install, pnpm install, pnpm i, yarn install,
		bun install, bun ci,
		uv sync, poetry install, pdm install, pdm sync, pipenv install, pipenv sync, bundle install, composer install,
		go mod download, go get, cargo fetch`
	installs     = plainInstalls + ", pip install, pip3 install, uv pip install, uv pip sync, poetry sync, composer update"
	plainOptions = `--frozen-lockfile --no-frozen-lockfile --immutable --no-immutable --pure-lockfile
		--check-cache --no-audit
		--no-fund --prefer-offline --no-progress --silent --quiet -q -v --verbose -x -t -d ./... download --locked --frozen
		--dev --no-interaction -n --non-interactive --prefer-dist --no-ansi --ansi --no-suggest --optimize-autoloader`
)

// taskHasWord reports whether a name such as check:types has one of a list's words.
func taskHasWord(task, list string) bool {
	words := strings.FieldsFunc(task, func(r rune) bool { return strings.ContainsRune(":-_", r) })
	return slices.ContainsFunc(words, func(word string) bool { return has(list, word) })
}

// isOwnManager reports whether gsd's own install would use the same package manager as a step does.
// It may not where a project has the lockfiles of two.
func isOwnManager(files toolchain.Source, program string) bool {
	t, _ := suite.ToolchainOf([]suite.Call{{Words: []string{program}}})
	if t.Name != "node" && t.Name != "python" {
		return true
	}
	detected, found, _ := t.Detect(files) // the planner reports a bad manifest
	return !found || detected.PackageManager == program
}

func isGate(words []string) bool {
	inv, _ := catalog.Recognize(words)
	if taskHasWord(inv.Task, gateTasks) {
		return !taskHasWord(inv.Task, "build generate")
	}
	// These two compile what the tests would anyway, unless they are told to make a particular program.
	onlyCompiles := begins(words, "go build, cargo build") &&
		!slices.ContainsFunc(words, func(word string) bool { return has("-o --release --bin --bins -p --examples", word) })
	return onlyCompiles || begins(catalog.Launched(words), gates) || begins(words, gates)
}

// isInstall reports whether a command installs the project's packages, and whether it does so plainly.
func isInstall(words []string) (install, plain bool) {
	if words[0] == "yarn" && len(operands(words)) == 1 {
		words = slices.Insert(slices.Clone(words), 1, "install")
	}
	words = withoutPython(words)
	if !begins(words, installs) || slices.Contains(words, "-g") || slices.Contains(words, "--global") {
		return false, false
	}
	isOption := func(word string) bool { return !has(plainOptions, word) }
	return true, begins(words, plainInstalls) && !slices.ContainsFunc(words[2:], isOption)
}

// withoutPython returns a command such as `python -m pip list` as `pip list`.
func withoutPython(words []string) []string {
	if len(words) > 2 && catalog.IsPython(words[0]) && words[1] == "-m" {
		return words[2:]
	}
	return words
}

// providesManager reports whether a command only provides a tool that gsd provides itself.
func providesManager(words []string) bool {
	words = withoutPython(words)
	if begins(words, "pip install") && len(operands(words)) > 3 { // pip, and more
		return !slices.ContainsFunc(operands(words)[2:], func(name string) bool { return !has("pip setuptools wheel", name) })
	}
	if begins(words, "npm install, npm i, pipx install") && len(operands(words)) == 3 {
		name := strings.FieldsFunc(operands(words)[2]+"@", func(r rune) bool { return strings.ContainsRune("@=<>", r) })
		return len(name) > 0 && has("npm pnpm yarn bun corepack poetry pdm pipenv uv", name[0])
	}
	return begins(words, managers) || begins(catalog.Launched(words), managers)
}

// runnerPackages maps programs that GitHub's machine has, and a Tester Image lacks, to their Debian packages.
var runnerPackages = map[string][]string{
	"curl": {"curl"}, "wget": {"wget"}, "jq": {"jq"}, "zip": {"zip"}, "unzip": {"unzip"}, "cmake": {"cmake"},
	"xvfb-run": {"xvfb", "xauth"}, "sqlite3": {"sqlite3"}, "redis-cli": {"redis-tools"}, "mysql": {"default-mysql-client"},
	"psql": {"postgresql-client"}, "createdb": {"postgresql-client"}, "pg_isready": {"postgresql-client"},
}
