<?php

// PHP runs this before every script of the test leg, so it must parse on any version.

if (PHP_VERSION_ID >= 70400 && isset($_SERVER['argv'][0]) && basename($_SERVER['argv'][0]) === 'phpunit') {
    require_once __DIR__ . '/Injector.php';
    Gsd\Injector::inject($_SERVER['argv']);
}
