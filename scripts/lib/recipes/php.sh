# shellcheck shell=bash
# Debian's PHP, which is 8.2 whatever the tag says. PHPUnit and Composer's
# libraries come along, since Packagist may be out of reach.
apt-get update
apt-get install -y --no-install-recommends composer php-cli php-curl php-mbstring php-xml phpunit
rm -rf /var/lib/apt/lists/*
ln -s /usr/bin/php /usr/local/bin/php

# As in the official image, there is no composer command until one is copied in.
mv /usr/bin/composer /usr/libexec/composer

mkdir -p /usr/local/etc/php
ln -s /etc/php/*/cli/conf.d /usr/local/etc/php/conf.d
