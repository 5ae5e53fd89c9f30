<?php

declare(strict_types=1);

namespace Gsd;

use PHPUnit\Framework;
use PHPUnit\Framework\Test;
use PHPUnit\Runner;

/**
 * Follows PHPUnit 9. Only a listener is given exceptions, but the command line can add only an extension. So this class
 * is loaded as an extension, and then registers itself as a listener.
 */
final class Listener implements
    Framework\TestListener,
    Runner\BeforeFirstTestHook,
    Runner\BeforeTestHook,
    Runner\AfterLastTestHook
{
    use Framework\TestListenerDefaultImplementation;

    public static Run $run;
    private ?Framework\TestResult $result = null;

    public function __construct()
    {
        $_SERVER['argv'] = array_values(array_diff($_SERVER['argv'], ['--extensions=' . self::class]));
    }

    public function executeBeforeFirstTest(): void
    {
        self::$run->loaded();
        Selection::narrow(self::$run);
    }

    public function executeBeforeTest(string $test): void
    {
        if ($this->result !== null) {
            return;
        }
        foreach (debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT, 5) as $frame) {
            if (($frame['object'] ?? null) instanceof Framework\TestResult) {
                $this->result = $frame['object'];
                $this->result->addListener($this);
                $this->startTest($frame['args'][0]);
                return;
            }
        }
    }

    public function executeAfterLastTest(): void
    {
        if ($this->result === null || !$this->result->shouldStop()) {
            self::$run->end();
        }
    }

    public function startTest(Test $test): void
    {
        if (!$test instanceof Framework\TestCase) {
            $file = method_exists($test, 'getName') ? $test->getName() : get_class($test);
            self::$run->startTest(basename($file), $file, 0);
            return;
        }
        [$file, $line] = Run::placeOf(get_class($test), $test->getName(false));
        self::$run->startTest(get_class($test) . ' > ' . $test->getName(), $file, $line);
    }

    public function addError(Test $test, \Throwable $t, float $time): void
    {
        $class = $t instanceof Framework\ExceptionWrapper ? $t->getClassName() : get_class($t);
        self::$run->failTest(['class' => 'throw', 'message' => "$class: {$t->getMessage()}"] + self::stack($t));
    }

    public function addFailure(Test $test, Framework\AssertionFailedError $e, float $time): void
    {
        $problem = ['class' => 'assertion', 'message' => $e->getMessage()] + self::stack($e);
        if ($e instanceof Framework\ExpectationFailedException && $comparison = $e->getComparisonFailure()) {
            $problem += ['expected' => $comparison->getExpectedAsString()];
            $problem += ['actual' => $comparison->getActualAsString()];
        }
        self::$run->failTest($problem);
    }

    public function addIncompleteTest(Test $test, \Throwable $t, float $time): void
    {
        self::$run->skipTest();
    }

    public function addSkippedTest(Test $test, \Throwable $t, float $time): void
    {
        self::$run->skipTest();
    }

    public function endTest(Test $test, float $time): void
    {
        if ($test instanceof Framework\TestCase) {
            self::$run->addOutput($test->getActualOutput());
        }
        // A WarningTestCase stands in for tests that could not be found.
        self::$run->endTest($test instanceof Framework\WarningTestCase ? 'skipped' : 'passed');
    }

    /** @return array<string, string> */
    private static function stack(\Throwable $error): array
    {
        return ['stack' => \PHPUnit\Util\Filter::getFilteredStacktrace($error)];
    }
}
