# shellcheck shell=bash
# A minimal Debian that trusts this machine's certificates. Runs on the machine itself.
tarball=$1 machine_ca=$2 image_ca=$3

# A mirror that serves old release files needs the machine's own date checks.
date_checks=$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date)

# shellcheck disable=SC2016 # mmdebstrap passes the root to its hooks as $1.
mmdebstrap --variant=minbase \
	--aptopt="Acquire::Languages \"none\"; $date_checks" \
	--aptopt='Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache ""' \
	--dpkgopt=force-unsafe-io \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/info/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt='path-exclude=/usr/share/man/man*/*' \
	--customize-hook="install -D -m 644 '$machine_ca' \"\$1$image_ca\"" \
	--customize-hook='rm "$1/etc/resolv.conf" "$1/etc/hostname"' \
	bookworm "$tarball"
