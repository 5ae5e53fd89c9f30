# shellcheck shell=bash
# conda-forge's PostgreSQL, with the official image's user, folders and defaults.
major=$1

/tmp/micromamba create -y -c conda-forge -p /opt/postgres "postgresql=$major"
ln -s /opt/postgres/bin/{postgres,initdb,psql,createdb,createuser,dropdb,pg_*} /usr/local/bin/
sed -i "s/^#listen_addresses = .*/listen_addresses = '*'/" /opt/postgres/share/postgresql.conf.sample
apt-get update
apt-get install -y --no-install-recommends locales
rm -rf /var/lib/apt/lists/*
localedef -i en_US -f UTF-8 en_US.UTF-8

groupadd --gid 999 postgres
useradd --uid 999 --gid 999 --home-dir /var/lib/postgresql --shell /bin/bash postgres
install -d -m 1777 -o postgres -g postgres /var/lib/postgresql /var/lib/postgresql/data /var/run/postgresql
mkdir /docker-entrypoint-initdb.d
install /tmp/recipes/postgres-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
