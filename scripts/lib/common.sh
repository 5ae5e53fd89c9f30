# shellcheck shell=bash
# Paths, messages and locks that the development scripts share.

# shellcheck disable=SC2034 # Read by the other files.
readonly state_dir=/var/lib/gsd-dev run_dir=/run/gsd-dev

# Debian keeps daemons in sbin, which a caller's PATH may lack.
readonly system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
	say "$@"
	exit 1
}

have() { command -v "$1" >/dev/null; }

is_debian_root() { [[ $EUID == 0 && -f /etc/debian_version ]]; }

# print_exports NAME... prints the variables as lines for eval.
print_exports() {
	local name
	for name; do
		printf 'export %s=%q\n' "$name" "${!name}"
	done
}

# locked NAME COMMAND... runs the command in a subshell, one caller per name at a time.
locked() {
	mkdir -p "$run_dir/locks"
	(
		flock 9
		PATH=$PATH:$system_path "${@:2}"
	) 9>"$run_dir/locks/${1//\//-}"
}

# quietly COMMAND... shows a program's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) && return
	tail -n 40 <<<"$output" >&2
	die "$1 failed"
}
