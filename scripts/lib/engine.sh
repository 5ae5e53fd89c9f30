# shellcheck shell=bash disable=SC2154 # common.sh sets the paths.
# Finds a Docker engine, or runs private ones.

engine_host() { echo "unix://$run_dir/$1/docker.sock"; }

# use_engine exports DOCKER_HOST: the caller's engine if it runs, else a private one.
use_engine() {
	if docker version &>/dev/null; then
		DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
	elif is_debian_root; then
		DOCKER_HOST=$(engine_host engine-1)
		locked engine-1 ensure_engine engine-1
		pin_bridge docker0
	else
		die "no Docker engine answers: install and start Docker Engine or Docker Desktop, with the docker command"
	fi
	export DOCKER_HOST
}

# ensure_engine NAME [DOCKERD-FLAG...] starts the private engine unless it runs.
ensure_engine() {
	local name=$1 run=$run_dir/$1 state=$state_dir/$1 host
	host=$(engine_host "$name")
	if ! daemon_running "$run_dir/$name.pid" /usr/sbin/dockerd; then
		ensure_packages docker.io iptables iproute2
		clear_engine_remains "$run" "$state"
		mkdir -p "$run" "$state"
		engine_config "$state" >"$state/daemon.json"
		start_daemon "$name" /usr/sbin/dockerd --config-file "$state/daemon.json" --host "$host" \
			--data-root "$state/data" --exec-root "$run/exec" --pidfile "$run/dockerd.pid" \
			--mtu "$(uplink_mtu)" "${@:2}"
	fi
	await_daemon "$name" docker --host "$host" version
}

# engine_config STATE gives each engine an id of its own. Docker 20 derives the
# id from a key that is otherwise shared by the whole machine.
engine_config() {
	if [[ $(dockerd --version) == "Docker version 20."* ]]; then
		echo "{\"deprecated-key-path\": \"$1/key.json\"}"
	else
		echo '{}'
	fi
}

# clear_engine_remains RUN STATE removes what a killed engine left behind. If its
# containerd lives on, the next engine adopts that and cleans up through it.
clear_engine_remains() {
	local mount
	rm -f "$1/dockerd.pid"
	daemon_running "$1/exec/containerd/containerd.pid" /usr/bin/containerd && return
	for mount in $(findmnt --raw --noheadings --output TARGET | sort -r); do
		case $mount in "$1"/* | "$2"/*) umount --lazy "$mount" ;; esac
	done
	rm -rf --one-file-system "$1"
}

# pin_bridge NAME gives a bridge a hardware address of its own. Otherwise it is that of one
# of its containers, or all zeros once the last has gone, and connections stall.
pin_bridge() { ip link set "$1" address 02:67:73:64:00:01; }

# uplink_mtu prints the default route's MTU. Containers with a larger one stall on big packets.
uplink_mtu() {
	local device
	device=$(awk '$2 == "00000000" { print $1; exit }' /proc/net/route)
	cat "/sys/class/net/$device/mtu" 2>/dev/null || echo 1500
}

# ensure_side_engine NAME NET starts an engine beside the first, on the range NET.0.0/16.
# An engine that manages iptables flushes every other's rules, so this one's are set here.
# It must have no address pool either: with one, a restart deletes the first engine's docker0.
ensure_side_engine() {
	ensure_packages iptables iproute2
	ensure_bridge "gsd-$1" "$2.0.1/16" "$2.0.0/16"
	ensure_engine "$1" --bridge "gsd-$1" --iptables=false
}

# ensure_bridge NAME ADDRESS RANGE makes a bridge from which the range reaches what the machine reaches.
ensure_bridge() {
	[[ -e /sys/class/net/$1 ]] || ip link add "$1" type bridge
	ip address replace "$2" dev "$1"
	pin_bridge "$1"
	ip link set "$1" up
	ensure_rule nat POSTROUTING -s "$3" ! -d "$3" -j MASQUERADE
	ensure_rule filter FORWARD -s "$3" -j ACCEPT
	ensure_rule filter FORWARD -d "$3" -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
}

# ensure_rule TABLE CHAIN RULE...
ensure_rule() {
	iptables -w -t "$1" -C "${@:2}" 2>/dev/null || iptables -w -t "$1" -A "${@:2}"
}
