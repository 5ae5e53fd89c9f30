# shellcheck shell=bash disable=SC2154 # common.sh sets the paths.
# Starts servers that outlive the script.

# daemon_running PIDFILE PROGRAM is false for a stale pid file.
daemon_running() {
	[[ -x $2 ]] && /sbin/start-stop-daemon --status --pidfile "$1" --exec "$2"
}

# start_daemon NAME PROGRAM ARG... starts the program in a session of its own,
# with none of the caller's files or environment. Its pid goes to
# $run_dir/NAME.pid and its output to $state_dir/logs/NAME.log.
start_daemon() {
	say "starting $1"
	mkdir -p "$state_dir/logs"
	env -i PATH="$system_path" /sbin/start-stop-daemon --start --background \
		--make-pidfile --pidfile "$run_dir/$1.pid" --output "$state_dir/logs/$1.log" \
		--exec "$2" -- "${@:3}"
}

# await_daemon NAME COMMAND... waits until the command succeeds. It gives up
# when the daemon exits, or after a minute.
await_daemon() {
	local deadline=$((SECONDS + 60))
	until "${@:2}" &>/dev/null; do
		sleep 0.1
		if ((SECONDS > deadline)) || ! kill -0 "$(<"$run_dir/$1.pid")" 2>/dev/null; then
			tail -n 20 "$state_dir/logs/$1.log" >&2
			die "$1 did not start; see $state_dir/logs/$1.log"
		fi
	done
}

# ensure_server NAME CONFIG-FILE CONFIG PROGRAM ARG... keeps the program running
# with the given text in its configuration file.
ensure_server() {
	local pidfile=$run_dir/$1.pid
	if daemon_running "$pidfile" "$4"; then
		[[ $(<"$2") != "$3" ]] || return 0
		/sbin/start-stop-daemon --stop --retry 5 --pidfile "$pidfile" --exec "$4"
	fi
	echo "$3" >"$2"
	start_daemon "$1" "${@:4}"
}

# listens NAME PORT tells whether that very daemon holds the port.
listens() {
	[[ $(ss --no-header --listening --tcp --processes "sport = :$2") == *"pid=$(<"$run_dir/$1.pid"),"* ]]
}
