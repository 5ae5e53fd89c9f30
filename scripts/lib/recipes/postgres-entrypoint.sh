#!/usr/bin/env bash
# Starts PostgreSQL as the official image's manual says. An empty data folder is
# set up first, by a server that does not listen on TCP.
set -eo pipefail

[[ $1 != -* ]] || set -- postgres "$@"
[[ $1 == postgres ]] || exec "$@"
if [[ $EUID == 0 ]]; then
	mkdir -p "$PGDATA"
	find "$PGDATA" ! -user postgres -exec chown postgres {} +
	exec setpriv --reuid postgres --regid postgres --init-groups env HOME=/var/lib/postgresql "$0" "$@"
fi
mkdir -p "$PGDATA"
chmod 700 "$PGDATA" || true
if [[ -s $PGDATA/PG_VERSION ]]; then
	echo "PostgreSQL Database directory appears to contain a database; Skipping initialization"
	exec "$@"
fi

for name in POSTGRES_{USER,PASSWORD,DB,INITDB_ARGS}; do
	file=${name}_FILE
	[[ -z ${!file} ]] || export "$name=$(<"${!file}")"
done
export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
if [[ -z $POSTGRES_PASSWORD && $POSTGRES_HOST_AUTH_METHOD != trust ]]; then
	echo "Error: Database is uninitialized and superuser password is not specified." >&2
	echo "Set POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust." >&2
	exit 1
fi

# shellcheck disable=SC2016 # The extra arguments are shell words, so eval expands the whole line.
eval 'initdb --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD")' "$POSTGRES_INITDB_ARGS"
echo "host all all all ${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}" >>"$PGDATA/pg_hba.conf"
PGUSER=$POSTGRES_USER pg_ctl --wait start --options "$(printf '%q ' "${@:2}" -c listen_addresses=)"

sql() { psql --no-psqlrc --set ON_ERROR_STOP=1 --username "$POSTGRES_USER" --dbname "$POSTGRES_DB" "$@"; }
[[ $POSTGRES_DB == postgres ]] || createdb --username "$POSTGRES_USER" "$POSTGRES_DB"
for file in /docker-entrypoint-initdb.d/*; do
	# shellcheck disable=SC1090 # The scripts are the user's.
	case $file in
	*.sh) if [[ -x $file ]]; then "$file"; else source "$file"; fi ;;
	*.sql) sql --file "$file" ;;
	*.sql.gz) gunzip --stdout "$file" | sql ;;
	esac
done

pg_ctl --wait stop --mode fast
echo "PostgreSQL init process complete; ready for start up."
exec "$@"
