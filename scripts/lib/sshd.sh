# shellcheck shell=bash disable=SC2154 # common.sh sets the paths.
# Runs key-only SSH servers on loopback, and writes the client's side of them.

readonly ssh_dir=$state_dir/ssh

# ensure_sshd ALIAS PORT DOCKER-HOST [SSHD-CONFIG-LINE...]
ensure_sshd() {
	local alias=$1 port=$2 dir=$ssh_dir/hosts/$1
	mkdir -p "$dir" "$ssh_dir/logs" /run/sshd
	ensure_key "$ssh_dir/id"
	ensure_key "$dir/host_key"
	put_file "$dir/known_hosts" "[127.0.0.1]:$port $(<"$dir/host_key.pub")"
	put_file "$dir/ssh_config" "$(client_config "$alias" "$port")"
	put_file "$ssh_dir/config" "$(cat "$ssh_dir"/hosts/*/ssh_config)"
	ensure_server "$alias" "$dir/sshd_config" "$(server_config "$@")" \
		/usr/sbin/sshd -D -f "$dir/sshd_config" -E "$ssh_dir/logs/$alias.log"
	await_daemon "$alias" listens "$alias" "$port"
}

ensure_key() { [[ -f $1 ]] || ssh-keygen -q -t ed25519 -N '' -C gsd-dev -f "$1"; }

# put_file PATH TEXT replaces the file in one step, since a running test may be reading it.
put_file() {
	echo "$2" >"$1.new"
	mv "$1.new" "$1"
}

client_config() {
	cat <<-CONFIG
		Host $1
		  HostName 127.0.0.1
		  Port $2
		  User root
		  IdentityFile $ssh_dir/id
		  IdentitiesOnly yes
		  IdentityAgent none
		  UserKnownHostsFile $ssh_dir/hosts/$1/known_hosts
		  StrictHostKeyChecking yes
	CONFIG
}

# Sessions get a HOME of their own, so that root's start-up files and Docker settings stay out of them.
server_config() {
	cat <<-CONFIG
		ListenAddress 127.0.0.1:$2
		HostKey $ssh_dir/hosts/$1/host_key
		PidFile none
		AllowUsers root
		AuthenticationMethods publickey
		AuthorizedKeysFile $ssh_dir/id.pub
		PermitUserRC no
		SetEnv DOCKER_HOST=$3 HOME=$ssh_dir/hosts/$1
	CONFIG
	printf '%s\n' "${@:4}"
}
