# shellcheck shell=bash
# Debian's PHP, which is 8.2 whatever the tag says, and a repository with Debian's PHPUnit that takes Packagist's place.
apt-get update
apt-get install -y --no-install-recommends composer php-cli php-curl php-mbstring php-xml phpunit
rm -rf /var/lib/apt/lists/*
ln -s /usr/bin/php /usr/local/bin/php

mkdir -p /usr/local/etc/php
ln -s /etc/php/*/cli/conf.d /usr/local/etc/php/conf.d

# One package holds PHPUnit and its libraries, and loads them by Composer's class map as the real ones do.
mkdir -p /opt/packages/phpunit/src
cd /opt/packages/phpunit || exit
cp -RL /usr/share/php/{PHPUnit,SebastianBergmann,DeepCopy,Doctrine/Instantiator,PharIo,PhpParser,TheSeer} src
cp -R /usr/share/php/data src
find src -iname autoload.php -delete
cat >phpunit <<'PHP'
#!/usr/bin/env php
<?php
define('PHPUNIT_COMPOSER_INSTALL', $GLOBALS['_composer_autoload_path']);
require PHPUNIT_COMPOSER_INSTALL;
PHPUnit\TextUI\Command::main();
PHP
cat >composer.json <<JSON
{
  "name": "phpunit/phpunit", "version": "$(phpunit --version | cut -d ' ' -f 2)", "bin": ["phpunit"],
  "autoload": {"classmap": ["src"], "files": ["src/PHPUnit/Framework/Assert/Functions.php", "src/DeepCopy/deep_copy.php"]}
}
JSON
install -d -m 1777 /opt/composer
cat >/opt/composer/config.json <<'JSON'
{"repositories": [{"packagist.org": false}, {"type": "path", "url": "/opt/packages/*", "options": {"symlink": false}}]}
JSON

# As in the official image, there is no phpunit command, and no composer until one is copied in.
rm /usr/bin/phpunit
mv /usr/bin/composer /usr/libexec/composer
