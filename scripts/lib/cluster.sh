# shellcheck shell=bash disable=SC2154 # common.sh sets the paths.
# Runs the control plane of a Kubernetes cluster, and sets up who may use it.

# Later kubelets refuse a machine with cgroup v1.
readonly kubernetes_version=1.34
readonly kubernetes_bin=$state_dir/kubernetes-$kubernetes_version/bin
readonly cluster_dir=$state_dir/cluster
readonly cluster_cert=$cluster_dir/cert.pem cluster_key=$cluster_dir/key.pem admin_config=$cluster_dir/admin.kubeconfig
readonly etcd_port=22379 etcd_peer_port=22380 api_port=22443

as_admin() { "$kubernetes_bin/kubectl" --kubeconfig "$admin_config" --cache-dir "$cluster_dir/kubectl" "$@"; }

ensure_kubernetes() {
	local prefix=${kubernetes_bin%/bin}
	[[ ! -f $prefix/complete ]] || return 0
	have micromamba || die "Kubernetes comes from conda-forge: install micromamba and put it on PATH"
	say "installing Kubernetes $kubernetes_version"
	rm -rf "$prefix"
	quietly micromamba create -y --override-channels -c conda-forge -p "$prefix" \
		kubernetes-{server,node,client}="$kubernetes_version" etcd
	touch "$prefix/complete"
}

# ensure_credentials makes one certificate, by which the cluster's servers know each other, and a token for each user.
ensure_credentials() {
	local admin_token user_token
	[[ ! -f $cluster_dir/kubeconfig ]] || return 0
	install -d -m 700 "$cluster_dir"
	quietly openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=gsd-dev \
		-addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout "$cluster_key" -out "$cluster_cert"
	admin_token=$(mcookie)
	user_token=$(mcookie)
	printf '%s\n' "$admin_token,admin,admin,system:masters" "$user_token,gsd,gsd" >"$cluster_dir/tokens.csv"
	kubeconfig admin "$admin_token" "$user_token" >"$admin_config"
	kubeconfig gsd "$admin_token" "$user_token" >"$cluster_dir/kubeconfig"
}

# kubeconfig CURRENT-CONTEXT ADMIN-TOKEN USER-TOKEN
kubeconfig() {
	cat <<-CONFIG
		apiVersion: v1
		kind: Config
		current-context: $1
		clusters:
		- {name: gsd-dev, cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: $cluster_cert}}
		users:
		- {name: admin, user: {token: "$2"}}
		- {name: gsd, user: {token: "$3"}}
		contexts:
		- {name: admin, context: {cluster: gsd-dev, user: admin, namespace: gsd}}
		- {name: gsd, context: {cluster: gsd-dev, user: gsd, namespace: gsd}}
	CONFIG
}

# ensure_component PROGRAM FLAG... keeps one of Kubernetes' programs running with these flags.
ensure_component() { ensure_server "$1" "$cluster_dir/$1.flags" "${*:2}" "$kubernetes_bin/$1" "${@:2}"; }

ensure_control_plane() {
	local client=(--kubeconfig "$admin_config" --leader-elect=false --secure-port=0)
	# Only the controllers that bear on Jobs run, since each costs CPU time even when idle.
	local controllers=job,ttl-after-finished,garbagecollector,podgc,resourcequota,namespace,serviceaccount,nodelifecycle
	ensure_etcd
	ensure_api_server
	ensure_component kube-controller-manager "${client[@]}" --controllers "$controllers"
	ensure_component kube-scheduler "${client[@]}"
}

# ensure_etcd asks clients for the certificate, since whoever can write to etcd can run anything as root.
# A single member needs no frequent heartbeat.
ensure_etcd() {
	local clients=https://127.0.0.1:$etcd_port peers=https://127.0.0.1:$etcd_peer_port
	ensure_component etcd --data-dir "$cluster_dir/etcd" --log-level warn \
		--heartbeat-interval 500 --election-timeout 2500 \
		--{listen,advertise}-client-urls="$clients" --{listen,initial-advertise}-peer-urls="$peers" \
		--initial-cluster "default=$peers" --{,peer-}client-cert-auth \
		--{,peer-}{cert,trusted-ca}-file="$cluster_cert" --{,peer-}key-file="$cluster_key"
	await_daemon etcd listens etcd "$etcd_port"
}

# ensure_api_server advertises an address that nothing uses, because it refuses to advertise loopback.
ensure_api_server() {
	ensure_component kube-apiserver --bind-address 127.0.0.1 --secure-port "$api_port" \
		--advertise-address "$pod_net.1" --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 \
		--tls-cert-file "$cluster_cert" --tls-private-key-file "$cluster_key" \
		--token-auth-file "$cluster_dir/tokens.csv" --authorization-mode RBAC \
		--etcd-servers "https://127.0.0.1:$etcd_port" --etcd-{ca,cert}file="$cluster_cert" --etcd-keyfile "$cluster_key" \
		--kubelet-{certificate-authority,client-certificate}="$cluster_cert" --kubelet-client-key "$cluster_key" \
		--kubelet-preferred-address-types Hostname \
		--service-account-issuer https://localhost --service-account-{,signing-}key-file="$cluster_key"
	await_daemon kube-apiserver as_admin get --raw /readyz
}

restart_api_server() {
	/sbin/start-stop-daemon --stop --oknodo --retry KILL/10 \
		--pidfile "$run_dir/kube-apiserver.pid" --exec "$kubernetes_bin/kube-apiserver"
	ensure_api_server
}

# ensure_namespace ROLE-FILE makes the namespace gsd, in which the user gsd has that Role.
ensure_namespace() {
	as_admin apply --server-side --force-conflicts --validate=false --filename - --filename "$1" >/dev/null <<-OBJECTS
		apiVersion: v1
		kind: Namespace
		metadata: {name: gsd, labels: {pod-security.kubernetes.io/enforce: restricted}}
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: RoleBinding
		metadata: {name: gsd}
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gsd}
		subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: gsd}]
	OBJECTS
	# No Pod is admitted until the namespace has its default account.
	await_daemon kube-controller-manager as_admin get serviceaccount default
}
