#!/bin/sh
# Installs system packages with the image's own package manager.
set -eu

if command -v apt-get >/dev/null; then
  missing=
  for package; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing=yes
  done
  [ -n "$missing" ] || exit 0
  apt-get update -q
  DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
  rm -rf /var/lib/apt/lists/*
elif command -v apk >/dev/null; then
  apk add --no-cache "$@"
elif command -v dnf >/dev/null; then
  dnf install -y "$@"
else
  echo "this image has no apt-get, apk or dnf to install $* with" >&2
  exit 1
fi
