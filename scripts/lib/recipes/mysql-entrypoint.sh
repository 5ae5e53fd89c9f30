#!/usr/bin/env bash
# Starts MySQL as the official image's manual says. An empty data folder is set
# up first, by a server that does not listen on TCP.
set -eo pipefail

[[ $1 != -* ]] || set -- mysqld "$@"
[[ $1 == mysqld ]] || exec "$@"
if [[ $EUID == 0 ]]; then
	find /var/lib/mysql ! -user mysql -exec chown --no-dereference mysql {} +
	exec setpriv --reuid mysql --regid mysql --init-groups "$0" "$@"
fi
[[ ! -d /var/lib/mysql/mysql ]] || exec "$@"

for name in MYSQL_{ROOT_PASSWORD,ROOT_HOST,DATABASE,USER,PASSWORD}; do
	file=${name}_FILE
	[[ -z ${!file} ]] || export "$name=$(<"${!file}")"
done
[[ -z $MYSQL_RANDOM_ROOT_PASSWORD ]] || MYSQL_ROOT_PASSWORD=$(head -c 24 /dev/urandom | base64)
if [[ -z $MYSQL_ROOT_PASSWORD$MYSQL_ALLOW_EMPTY_PASSWORD ]]; then
	echo "[ERROR] [Entrypoint]: Database is uninitialized and password option is not specified" >&2
	echo "Set MYSQL_ROOT_PASSWORD, MYSQL_ALLOW_EMPTY_PASSWORD or MYSQL_RANDOM_ROOT_PASSWORD." >&2
	exit 1
fi

"$@" --initialize-insecure
"$@" --daemonize --skip-networking

root_host=${MYSQL_ROOT_HOST:-%}
{
	echo "CREATE USER IF NOT EXISTS 'root'@'$root_host' IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';"
	echo "GRANT ALL ON *.* TO 'root'@'$root_host' WITH GRANT OPTION;"
	echo "ALTER USER 'root'@'localhost' IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';"
	[[ -z $MYSQL_DATABASE ]] || echo "CREATE DATABASE IF NOT EXISTS \`$MYSQL_DATABASE\`;"
	if [[ $MYSQL_USER && $MYSQL_PASSWORD ]]; then
		echo "CREATE USER '$MYSQL_USER'@'%' IDENTIFIED BY '$MYSQL_PASSWORD';"
		[[ -z $MYSQL_DATABASE ]] || echo "GRANT ALL ON \`$MYSQL_DATABASE\`.* TO '$MYSQL_USER'@'%';"
	fi
} | mysql --user root

sql() { MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql --user root ${MYSQL_DATABASE:+--database "$MYSQL_DATABASE"}; }
for file in /docker-entrypoint-initdb.d/*; do
	# shellcheck disable=SC1090 # The scripts are the user's.
	case $file in
	*.sh) if [[ -x $file ]]; then "$file"; else source "$file"; fi ;;
	*.sql) sql <"$file" ;;
	*.sql.gz) gunzip --stdout "$file" | sql ;;
	esac
done

MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysqladmin --user root shutdown
echo "[Note] [Entrypoint]: MySQL init process done. Ready for start up."
exec "$@"
