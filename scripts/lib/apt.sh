# shellcheck shell=bash
# Installs Debian packages without starting their system services.

# ensure_packages PACKAGE... installs those that are missing.
ensure_packages() { locked apt install_missing "$@"; }

install_missing() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	say "installing ${missing[*]}"
	# One unreachable source fails the update; the install tells whether that matters.
	apt-get update -qq >/dev/null 2>&1 || true
	local before
	before=$(boot_links)
	forbid_service_starts
	DEBIAN_FRONTEND=noninteractive quietly apt-get install -y --no-install-recommends --no-remove \
		-o DPkg::Lock::Timeout=300 "${missing[@]}"
	# The packages' own services would listen on every address after a reboot.
	comm -13 <(echo "$before") <(boot_links) | xargs --no-run-if-empty rm
}

# boot_links prints the links by which systemd or SysV init starts services.
boot_links() {
	printf '%s\n' /etc/systemd/system/*.wants/* /etc/rc?.d/S* | sort
}

# forbid_service_starts holds until the calling subshell exits.
forbid_service_starts() {
	local policy=/usr/sbin/policy-rc.d
	if grep -qsx 'exit 101' "$policy"; then
		return
	elif [[ -e $policy ]]; then
		mv "$policy" "$policy.gsd-dev"
		trap 'mv /usr/sbin/policy-rc.d.gsd-dev /usr/sbin/policy-rc.d' EXIT
	else
		trap 'rm /usr/sbin/policy-rc.d' EXIT
	fi
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod +x "$policy"
}
