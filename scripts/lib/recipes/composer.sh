# shellcheck shell=bash
# One file to copy into the PHP stand-in, which holds Debian's Composer.
cat >/usr/bin/composer <<'PHP'
#!/usr/bin/env php
<?php
require '/usr/libexec/composer';
PHP
chmod +x /usr/bin/composer
