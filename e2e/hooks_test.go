package e2e

import (
	"testing"

	"gsd/spec"
)

func TestPytestHook(t *testing.T) {
	p := newProject(t, fixture(t, "hooks/pytest"))
	p.gsd("run", "tests/unit/test_chosen.py").wantPass(1)
	p.gsd("run", "tests/other").want(spec.Failed, spec.CommandFailed).wantCounts(1, 0, 0)

	p.write(files{
		"gsd.toml":        "",
		"pytest.ini":      "[pytest]\ntestpaths = tests/other\n",
		"test_outside.py": "def test_a(): pass\n",
	})
	p.gsd("run", "test_outside.py").wantPass(1)

	p.write(files{"conftest.py": "import sys\nsys.exit(0)\n"})
	p.gsd("run").want(spec.Failed, spec.Incomplete)
}

func TestGoHook(t *testing.T) {
	p := newProject(t, fixture(t, "hooks/go"))
	p.gsd("run", "good").wantPass(4)
	p.gsd("run", "good/a_test.go", "good/tagged_test.go").want(spec.InfraError, spec.NotRun).wantText("tagged_test.go")
	p.gsd("run", "exits").want(spec.Failed, spec.Incomplete)
}

func TestCargoHook(t *testing.T) {
	p := newProject(t, fixture(t, "hooks/cargo"))
	p.gsd("run", "tests/good.rs").wantPass(1)
	p.gsd("run", "tests/good.rs", "tests/own.rs").want(spec.Failed, spec.CommandFailed).wantText("no harness")

	p.write(files{"tests/own.rs": "fn main() {}\n"})
	r := p.gsd("run", "tests/own.rs").wantPass(0)
	r.require(!r.verdict().Counted, "a target with no harness was counted")
}

func TestPHPUnitHook(t *testing.T) {
	p := newProject(t, fixture(t, "hooks/phpunit"))
	p.gsd("run").wantCounts(3, 1, 0)
	p.gsd("run", "--failed").wantCounts(1, 1, 0)

	p.write(files{"tests/Other/BrokenTest.php": "<?php function ("})
	p.gsd("run", "tests/Unit").wantPass(1)
}

func TestRSpecHook(t *testing.T) {
	newProject(t, fixture(t, "hooks/rspec")).gsd("run", "spec/unit").wantPass(2)
}
