package workstation

import (
	"slices"
	"strconv"

	"gsd/internal/lang/toolchain"
	"gsd/internal/source/private"
)

func (s Settings) addCargo(r Filter) {
	file := inFolder("CARGO_HOME", ".cargo", "config")
	if read(file) == "" {
		file += ".toml"
	}
	s.addTOML(file, ".cargo/config.toml", r.wanted(private.CargoMirrors, "resolver.*"))
}

// cargo files the crates that it has fetched under their registry's address, so it cannot find them once that
// address is masked. vendorScript therefore copies them to a folder, and has cargo take every crate from there.
// Its settings go above the project, where they override the user's. The project's own settings come first, so any
// source that they name in place of crates.io is led to the same folder.
const vendorScript = `set -e
renew=$1 config=/work/.cargo/config.toml
shift
if [ -e "$config" ] && [ "$renew" = false ] || ! cargo locate-project >/dev/null 2>&1; then exit 0; fi
own=$(while [ "$PWD" != /work ]; do cat .cargo/config* 2>/dev/null || true; cd ..; done)
if echo "$own" | grep -qE '^ *(directory|local-registry) *='; then exit 0; fi # the project has its own copy
rm -f "$config"
sources=$(cargo vendor --respect-source-config "$@" "$HOME/.cargo/vendor")
[ -n "$sources" ] || exit 0 # the project has no dependency
for name in $(echo "$own" | sed -n "s/^ *replace-with *= *[\"']\([^\"']*\).*/\1/p" | sort -u); do
	sources="$sources
[source.'$name']
registry = 'sparse+https://gsd.invalid/$name/'
replace-with = 'vendored-sources'"
done
mkdir -p "${config%/*}"
printf '%s\n' "$sources" >"$config"`

// vendorStep returns the step that runs vendorScript before the first step of an install.
// Without renew, it leaves alone a copy that an earlier step has made.
func vendorStep(first toolchain.Step, renew bool) toolchain.Step {
	step := script(vendorScript, strconv.FormatBool(renew))
	step.Name, step.Dir, step.Always = "`cargo vendor`", first.Dir, false
	if slices.Contains(first.Argv, "--locked") {
		step.Argv = append(step.Argv, "--locked")
	}
	return step
}
