# shellcheck shell=bash disable=SC2154 # common.sh and the cluster's other files set the paths.
# Runs the cluster's one node: a bridge, a containerd and a kubelet, all apart from those of the Docker engines.

readonly pod_bridge=gsd-cluster pod_net=172.28.0
readonly containerd_run=$run_dir/containerd kubelet_port=22250

ensure_node() {
	ensure_pod_network
	ensure_server containerd "$cluster_dir/containerd.toml" "$(containerd_config)" \
		/usr/bin/containerd --config "$cluster_dir/containerd.toml"
	await_daemon containerd ctr --address "$containerd_run/containerd.sock" version

	if ! daemon_running "$run_dir/kubelet.pid" "$kubernetes_bin/kubelet"; then
		say "the kubelet sets vm.overcommit_memory, vm.panic_on_oom, kernel.panic* and kernel.keys.root_max*" \
			"for the whole machine, until its next boot"
	fi
	ensure_server kubelet "$cluster_dir/kubelet.yaml" "$(kubelet_config)" \
		"$kubernetes_bin/kubelet" --config "$cluster_dir/kubelet.yaml" --kubeconfig "$admin_config" \
		--root-dir "$cluster_dir/kubelet" --hostname-override localhost --node-ip "$pod_net.1"
}

# await_node waits until the node takes Pods. After a reboot its old status may still say so, hence the port.
await_node() {
	await_daemon kubelet listens kubelet "$kubelet_port"
	await_daemon kubelet node_takes_pods
}

node_takes_pods() {
	local template='{.spec.taints}{.status.conditions[?(@.type=="Ready")].status}'
	[[ $(as_admin get node localhost --output "jsonpath=$template") == True ]]
}

ensure_pod_network() {
	ensure_bridge "$pod_bridge" "$pod_net.1/24" "$pod_net.0/24"
	mkdir -p "$cluster_dir/cni"
	# containerd reloads the file at every write.
	cmp --silent <(cni_config) "$cluster_dir/cni/pods.conflist" || cni_config >"$cluster_dir/cni/pods.conflist"
}

# cni_config keeps the record of addresses in $run_dir, so that a reboot frees them.
cni_config() {
	cat <<-CONFIG
		{"cniVersion": "1.0.0", "name": "gsd-dev", "plugins": [{
			"type": "bridge", "bridge": "$pod_bridge", "isDefaultGateway": true, "mtu": $(uplink_mtu),
			"ipam": {"type": "host-local", "subnet": "$pod_net.0/24", "dataDir": "$run_dir/cni"}
		}]}
	CONFIG
}

containerd_config() {
	cat <<-CONFIG
		version = 2
		root = "$cluster_dir/containerd"
		state = "$containerd_run"
		grpc.address = "$containerd_run/containerd.sock"

		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "$pause_image"
		restrict_oom_score_adj = true
		cni = {bin_dir = "/usr/lib/cni", conf_dir = "$cluster_dir/cni"}
	CONFIG
}

# kubelet_config names no cluster DNS, so Pods resolve names as the machine does.
# The disk is shared with much else, so only a nearly full one makes the kubelet evict Pods.
kubelet_config() {
	cat <<-CONFIG
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		address: 127.0.0.1
		port: $kubelet_port
		healthzPort: 0
		tlsCertFile: $cluster_cert
		tlsPrivateKeyFile: $cluster_key
		authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: $cluster_cert}}
		authorization: {mode: AlwaysAllow}
		containerRuntimeEndpoint: unix://$containerd_run/containerd.sock
		podLogsDir: $cluster_dir/pod-logs
		volumePluginDir: $cluster_dir/volume-plugins
		cgroupDriver: cgroupfs
		failSwapOn: false
		makeIPTablesUtilChains: false
		evictionHard: {memory.available: 100Mi, nodefs.available: 500Mi}
		imageGCHighThresholdPercent: 100
		imageMaximumGCAge: 24h
		registryPullQPS: 0
	CONFIG
}
