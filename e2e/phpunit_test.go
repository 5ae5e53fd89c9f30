package e2e

import (
	"testing"

	"gsd/spec"
)

// phpTest returns a test class whose body starts on line 3.
func phpTest(class, body string) string {
	return "<?php\nfinal class " + class + " extends PHPUnit\\Framework\\TestCase {\n" + body + "\n}\n"
}

// requiresPHPUnit names the major version that the stand-in image has in place of a registry.
const requiresPHPUnit = `"require-dev": {"phpunit/phpunit": "^9.6"}`

func TestPHPUnit(t *testing.T) {
	const passes = "function testOne(): void { $this->assertTrue(true); }\n"
	frameworkCases{
		name: "phpunit",
		base: files{
			"composer.json": "{" + requiresPHPUnit + "}",
			"phpunit.xml":   `<phpunit cacheResult="false"><testsuite name="all"><directory>tests</directory></testsuite></phpunit>`,
		},
		pass: files{
			"tests/ATest.php": phpTest("ATest", passes+`function testSkips(): void { $this->markTestSkipped(); }
				function testNests(): void { exec('phpunit tests/BTest.php', $output, $code); $this->assertSame(0, $code); }`),
			"tests/BTest.php": phpTest("BTest", "/** @runInSeparateProcess */ function testApart(): void { $this->assertTrue(true); }"),
		},
		path: "tests/BTest.php", pattern: "testOne",
		fail:      files{"tests/ATest.php": phpTest("ATest", passes+"function testOneMore(): void {\n$this->assertSame('a', 'b');\n}")},
		failure:   place{"tests/ATest.php", 5, "ATest > testOneMore"},
		loadError: files{"tests/ATest.php": phpTest("ATest", passes+"function (")},
		broken:    place{file: "tests/ATest.php", line: 4},
		noTests:   files{"tests/helper.php": "<?php\n"},
		earlyExit: files{"tests/ATest.php": phpTest("ATest", passes+"function testExits(): void { exit(0); }")},
		hang:      files{"tests/ATest.php": phpTest("ATest", passes+"function testSpins(): void {\nfor ($n = 0; true; $n++);\n}")},
		stuck:     place{"tests/ATest.php", 5, "ATest > testSpins"},
	}.run(t)
}

func TestPHPUnitIsProvided(t *testing.T) {
	r := newProject(t, files{"ATest.php": phpTest("ATest", "function testOne(): void { $this->assertTrue(true); }")}).gsd("run").wantPass(1)
	r.require(len(r.cell().PerTest) == 1, "the test was not seen live")
}

func TestComposer(t *testing.T) {
	library := func(version string) string {
		return `{"name": "acme/lib", "version": "` + version + `", "autoload": {"psr-4": {"Lib\\": "."}}}`
	}
	p := newProject(t, files{
		"composer.json": `{"description": "` + unique() + `", "repositories": [{"type": "path", "url": "packages/*"}],
			"require": {"acme/lib": "*"}, ` + requiresPHPUnit + `, "autoload": {"classmap": ["src"]},
			"scripts": {"test": ["@php tools/phpstan", "@unit"], "unit": "phpunit --do-not-cache-result --bootstrap vendor/autoload.php tests"}}`,
		"packages/lib/composer.json": library("1.0.0"),
		"packages/lib/Value.php":     "<?php namespace Lib; class Value { const N = 1; }",
		"tools/phpstan":              "<?php exit(is_file('gate') ? 1 : 0);",
		"src/one.php":                "<?php class One { const N = 1; }",
		"tests/ATest.php":            phpTest("ATest", `function testSame(): void { $this->assertSame(One::N, Lib\Value::N); }`),
	})
	p.gsd("run").wantPass(1).wantCached(false)

	// A new class and an edit to a linked package are seen, with no install.
	p.write(files{
		"packages/lib/Value.php": "<?php namespace Lib; class Value { const N = 2; }",
		"src/two.php":            "<?php class Two { const N = 2; }",
		"tests/ATest.php":        phpTest("ATest", `function testSame(): void { $this->assertSame(Two::N, Lib\Value::N); }`),
	})
	p.gsd("run").wantPass(1).wantCached(true)

	// The script's type check fails a whole run, and not a selection.
	p.write(files{"gate": "", "packages/lib/composer.json": library("1.0.1")})
	p.gsd("run").want(spec.Failed, spec.CommandFailed).wantCached(false)
	p.gsd("run", "tests/ATest.php").wantPass(1)
}
