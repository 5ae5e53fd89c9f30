# shellcheck shell=bash
# conda-forge's MySQL, with the official image's user, folders and defaults.
major=$1

/tmp/micromamba create -y -c conda-forge -p /opt/mysql "mysql-server=$major" "mysql-client=$major"
ln -s /opt/mysql/bin/{mysqld,mysql,mysqladmin,mysqldump} /usr/local/bin/
groupadd --gid 999 mysql
useradd --uid 999 --gid 999 --home-dir /var/lib/mysql mysql
install -d -m 1777 -o mysql -g mysql /var/lib/mysql /var/run/mysqld
mkdir -p /docker-entrypoint-initdb.d /etc/mysql/conf.d

cat >/etc/my.cnf <<'CONFIG'
[mysqld]
skip-name-resolve
basedir=/opt/mysql
datadir=/var/lib/mysql
socket=/var/run/mysqld/mysqld.sock
pid-file=/var/run/mysqld/mysqld.pid
user=mysql

[client]
socket=/var/run/mysqld/mysqld.sock

!includedir /etc/mysql/conf.d/
CONFIG
install /tmp/recipes/mysql-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
