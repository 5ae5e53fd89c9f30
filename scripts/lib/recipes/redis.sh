# shellcheck shell=bash
# conda-forge's Redis, with the official image's user and folder.
major=$1

/tmp/micromamba create -y -c conda-forge -p /opt/redis "redis-server=$major"
ln -s /opt/redis/bin/redis-{server,cli} /usr/local/bin/
groupadd --gid 999 redis
useradd --uid 999 --gid 999 redis
install -d -o redis -g redis /data

cat >/usr/local/bin/docker-entrypoint.sh <<'SCRIPT'
#!/usr/bin/env bash
set -e
[[ $1 != -* && $1 != *.conf ]] || set -- redis-server "$@"
[[ $1 == redis-server ]] || exec "$@"
if [[ $EUID == 0 ]]; then
	find . ! -user redis -exec chown redis {} +
	exec setpriv --reuid redis --regid redis --init-groups "$0" "$@"
fi
# The official image is compiled with protected mode off.
exec "$@" --protected-mode no
SCRIPT
chmod +x /usr/local/bin/docker-entrypoint.sh
