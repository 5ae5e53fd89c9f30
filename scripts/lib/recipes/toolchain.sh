# shellcheck shell=bash
# The layer that all language images share: what a Tester Image would otherwise install.
apt-get update
apt-get install -y --no-install-recommends ca-certificates g++ git make procps python3 unzip
rm -rf /var/lib/apt/lists/*
