# shellcheck shell=bash disable=SC2154 # common.sh and cluster.sh set the paths.
# Runs the cluster's image registry, and fills it from the Docker engine.

readonly cluster_registry=127.0.0.1:22501
# shellcheck disable=SC2034 # scripts/dev-cluster reads cluster_repository.
readonly cluster_repository=$cluster_registry/gsd pause_image=$cluster_registry/pause:1

ensure_cluster_registry() {
	ensure_server cluster-registry "$cluster_dir/registry.yml" "$(cluster_registry_config)" \
		/usr/bin/docker-registry serve "$cluster_dir/registry.yml"
	await_daemon cluster-registry listens cluster-registry "${cluster_registry##*:}"
	ensure_pause_image
}

cluster_registry_config() {
	cat <<-CONFIG
		version: 0.1
		log: {level: warn, accesslog: {disabled: true}}
		http: {addr: "$cluster_registry"}
		storage: {filesystem: {rootdirectory: $cluster_dir/registry}, delete: {enabled: true}}
	CONFIG
}

# ensure_pause_image publishes the program that holds a Pod's namespaces open. It is static, and only waits.
ensure_pause_image() {
	curl --silent --fail --output /dev/null "http://$cluster_registry/v2/pause/tags/list" && return
	tar --create --dereference --directory /usr/bin catatonit |
		docker import --change 'ENTRYPOINT ["/catatonit", "-P"]' --change 'USER 65535' - "$pause_image" >/dev/null
	push_and_untag "$pause_image"
}

# mirror_images IMAGE... copies official images, or their stand-ins, to where a mirror of Docker Hub has them.
mirror_images() {
	local image
	for image; do
		docker tag "$image" "$cluster_registry/library/$image"
		push_and_untag "$cluster_registry/library/$image"
	done
}

push_and_untag() {
	quietly docker push "$1"
	quietly docker rmi "$1"
}

# publish_tester_images TREE CONFIG NAME... builds the gsd of that source tree, and has it publish its images.
publish_tester_images() {
	quietly go build -C "$1" -buildvcs=false -o "$cluster_dir/gsd" ./cmd/gsd
	quietly "$cluster_dir/gsd" --config "$2" images build --push "${@:3}"
}
