# shellcheck shell=bash disable=SC2154 # common.sh sets the paths.
# Runs an image registry that asks for a password.

readonly registry_dir=$state_dir/registry

# ensure_registry HOST:PORT leaves user:password in $registry_dir/auth.
ensure_registry() {
	local password
	install -d -m 700 "$registry_dir"
	if [[ ! -f $registry_dir/auth ]]; then
		password=$(mcookie)
		htpasswd -Bin gsd <<<"$password" >"$registry_dir/htpasswd"
		echo "gsd:$password" >"$registry_dir/auth"
	fi
	ensure_server registry "$registry_dir/config.yml" "$(registry_config "$1")" \
		/usr/bin/docker-registry serve "$registry_dir/config.yml"
	await_daemon registry listens registry "${1##*:}"
}

registry_config() {
	cat <<-CONFIG
		version: 0.1
		http: {addr: "$1"}
		auth: {htpasswd: {realm: gsd-dev, path: $registry_dir/htpasswd}}
		storage: {filesystem: {rootdirectory: $registry_dir/data}, delete: {enabled: true}}
	CONFIG
}
