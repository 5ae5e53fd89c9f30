package catalog

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
)

// IsSystemTool reports whether a program is a basic tool that every Tester Image has, such as grep.
func IsSystemTool(program string) bool {
	return isOneOf(program, `git cc c++ gcc g++ perl awk sed grep egrep find xargs diff cmp tar gzip ps kill which
		[ basename cat cd chmod cp cut date dirname echo env expr false head id ln ls mkdir mktemp mv nproc printenv
		printf pwd readlink realpath rm rmdir seq sleep sort tail tee test touch tr true uname uniq wc
		base64 clear comm du hostname paste sha256sum stat tput whoami yes`)
}

// ImageHas reports whether a Tester Image has a program, or gets it when a command calls it.
func ImageHas(program string) bool {
	const others = "make sh bash dash gofmt pip3 java javac rustc rustdoc gem"
	// These launchers are there only if the project depends on them.
	const fromProject = `tsx c8 nyc turbo nx lerna jest vitest mocha ava tap tape uvu playwright
		tox nox django-admin gotestsum phpunit pest paratest rails rspec`
	isLauncher := slices.ContainsFunc(toolchains(), func(t toolchain.Toolchain) bool {
		return slices.Contains(t.Launchers, program)
	})
	comesWithLanguage := isLauncher && !isOneOf(program, fromProject)
	return IsSystemTool(program) || isOneOf(program, others) || comesWithLanguage
}

// databaseVerbs lists the tools that change a database. A command does so if it has one of the tool's words, as in
// `alembic upgrade`, or always if the tool has none. Django is not listed, since its tests make their own database.
var databaseVerbs = map[string]string{
	"alembic": "upgrade downgrade", "flask": "upgrade downgrade", "aerich": "upgrade",
	"prisma": "deploy reset push seed dev", "drizzle-kit": "push migrate", "knex": "migrate seed",
	"sequelize": "db", "sequelize-cli": "db", "typeorm": "run", "node-pg-migrate": "up", "dbmate": "up",
	"rails": "db", "rake": "db", "artisan": "migrate db", "console": "doctrine",
	"goose": "up reset", "migrate": "up", "atlas": "apply", "sqlx": "run setup reset", "diesel": "run setup reset",
	"flyway": "migrate", "liquibase": "update", "psql": "", "createdb": "", "dropdb": "", "mysql": "", "mongosh": "",
}

// PreparesDatabase reports whether a command migrates or fills a database.
func PreparesDatabase(argv []string) bool {
	argv = Launched(argv)
	verbs, known := databaseVerbs[path.Base(argv[0])]
	return known && (verbs == "" || hasWord(strings.Join(argv[1:], ":"), verbs))
}

// IsNamedForDatabase reports whether the name of a task suggests that it migrates or fills a database.
func IsNamedForDatabase(task string) bool { return hasWord(task, "migrate seed") }
