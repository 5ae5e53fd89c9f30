<?php

declare(strict_types=1);

namespace Gsd;

use PHPUnit\Framework\TestCase;
use PHPUnit\Framework\TestSuite;
use PHPUnit\Runner\Filter;

/** Narrows a run of PHPUnit to the tests that were chosen. */
final class Selection
{
    public const FILE = __DIR__ . '/../../run/selection.json';
    public const FINDER = 'SebastianBergmann\FileIterator\Facade';

    /** @var array<string, string[]|null> */
    private static array $paths = [];
    private static string $pattern = '';
    /** @var array<string, true> the chosen files that PHPUnit found */
    private static array $found = [];
    private static bool $isShard = false;
    /** @var array<string, null> the paths that were chosen for all the shards together */
    private static array $unsplit = [];
    /** @var array<string, null> the files and folders that run elsewhere */
    private static array $except = [];
    /** @var array<string, true> the files of other shards that PHPUnit found */
    private static array $left = [];

    /** Reads the run's selection, if it has one. */
    public static function read(): void
    {
        $selection = is_file(self::FILE) ? json_decode(file_get_contents(self::FILE), true) : [];
        self::$paths = $selection['paths'] ?? [];
        self::$pattern = $selection['pattern'] ?? '';
        self::$isShard = $selection['shard'] ?? false;
        self::$unsplit = array_fill_keys($selection['unsplit'] ?? [], null);
        self::$except = array_fill_keys($selection['except'] ?? [], null);
    }

    /** Returns whether tests are left out, other than those that run elsewhere. */
    public static function isPartial(): bool
    {
        return self::$paths !== [] || self::$pattern !== '';
    }

    /** Puts a filter behind PHPUnit's finder of files, which is final and is made with `new`. */
    public static function wrapFinder(string $source): void
    {
        if (!is_file(self::FILE) || !is_file($source) || class_exists(self::FINDER, false)) {
            return;
        }
        eval(preg_replace(['/^<\?php/', '/\bclass Facade\b/'], ['', 'class NativeFacade'], file_get_contents($source)));
        require __DIR__ . '/Facade.php';
    }

    /** A shard loads all that the unsplit run would, since one file may define what another uses. */
    public static function loads(string $file): bool
    {
        if (self::isWithin($file, self::$except)) {
            return self::isOfAnotherShard($file);
        }
        if (self::$isShard) {
            return self::$unsplit === [] || self::isWithin($file, self::$unsplit);
        }
        return self::hasFile($file);
    }

    /** Drops the tests that were not chosen from the suite that the caller is about to run. */
    public static function narrow(Run $run): void
    {
        if (!self::isPartial() && self::$except === []) {
            return;
        }
        $arguments = array_merge(...array_column(debug_backtrace(), 'args'));
        $suite = current(array_filter($arguments, static fn ($argument): bool => $argument instanceof TestSuite));
        $isEmpty = !self::prune($suite);
        foreach (array_chunk(array_keys(self::$found), 1000) as $files) {
            $run->write('runner_files', ['files' => $files]);
        }
        foreach (array_chunk(array_keys(self::$left), 1000) as $files) {
            $run->write('left_files', ['files' => $files]);
        }
        $foundNoneAtAll = self::$isShard && !self::isPartial() && self::$left === [];
        if ($isEmpty && !$foundNoneAtAll) {
            // PHPUnit may fail for having no tests. It must not, since another call in the script may have them.
            $run->loaded();
            $run->end();
            echo "No tests executed!\n";
            exit(0);
        }
    }

    private static function isOfAnotherShard(string $file): bool
    {
        return self::$isShard && array_key_exists($file, self::$except);
    }

    private static function hasFile(string $file): bool
    {
        return isset(self::$paths[$file]) || self::covers($file);
    }

    private static function covers(string $path): bool
    {
        return self::$paths === [] || self::isWithin($path, self::$paths);
    }

    /**
     * Returns whether a path or a folder above it is among the paths, with no names.
     *
     * @param array<string, string[]|null> $paths
     */
    private static function isWithin(string $path, array $paths): bool
    {
        for (; strlen($path) > 1; $path = dirname($path)) {
            if (array_key_exists($path, $paths) && empty($paths[$path])) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether any test is left. One that a chosen test depends on stays. */
    private static function prune(TestSuite $suite): bool
    {
        $matching = self::matching($suite);
        $kept = [];
        $needed = [];
        foreach (array_reverse($suite->tests()) as $test) {
            $isNeeded = $needed !== [] && array_intersect($test->provides(), $needed) !== [];
            if ($isNeeded || ($test instanceof TestSuite ? self::prune($test) : self::isChosen($test, $matching))) {
                $kept[] = $test;
                array_push($needed, ...$test->requires());
            }
        }
        $suite->setTests(array_reverse($kept));
        return $kept !== [];
    }

    /** @param array<int, object> $matching */
    private static function isChosen(object $test, array $matching): bool
    {
        if (!$test instanceof TestCase) { // a .phpt file
            [$file, $name] = [$test->toString(), basename($test->toString())];
        } elseif (strpos(get_class($test), 'PHPUnit\Framework\\') === 0) {
            return true; // it stands for an error in loading a file
        } else {
            $file = (string) (new \ReflectionClass($test))->getFileName();
            $method = method_exists($test, 'nameWithDataSet') ? $test->nameWithDataSet() : $test->getName();
            $name = get_class($test) . " > $method";
        }
        if (self::isOfAnotherShard($file)) {
            self::$left[$file] = true;
        }
        if (self::isWithin($file, self::$except)) {
            return false;
        }
        if (self::hasFile($file)) {
            self::$found[$file] = true;
        }
        $isNamed = self::covers($file) || in_array($name, self::$paths[$file] ?? [], true);
        return $isNamed && isset($matching[spl_object_id($test)]);
    }

    /** @return array<int, object> those of a suite's own tests that the pattern matches, as a --filter would */
    private static function matching(TestSuite $suite): array
    {
        $tests = new \PHPUnit\Framework\TestSuiteIterator($suite);
        if (self::$pattern !== '') {
            $isNew = class_exists(Filter\IncludeNameFilterIterator::class); // from PHPUnit 11 on
            $filter = $isNew ? Filter\IncludeNameFilterIterator::class : Filter\NameFilterIterator::class;
            $tests = new $filter($tests, self::$pattern);
        }
        $list = iterator_to_array($tests, false);
        return array_combine(array_map('spl_object_id', $list), $list);
    }
}
