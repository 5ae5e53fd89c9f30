package e2e

import (
	"testing"

	"gsd/spec"
)

func TestPytest(t *testing.T) {
	const passes = "import os, pytest, subprocess, time\ndef test_adds(): pass\n"
	frameworkCases{
		name: "pytest",
		pass: files{
			"tests/test_a.py": passes + "@pytest.mark.xfail\ndef test_waits(): assert 0\n" +
				"def test_nests(): subprocess.run([os.sys.executable, '-m', 'pytest', 'tests/test_b.py'], env={}, check=True)\n",
			"tests/test_b.py": "def test_other(): pass\n",
		},
		path: "tests/test_b.py", pattern: "adds",
		fail:      files{"test_a.py": passes + "class TestSum:\n  @pytest.mark.parametrize('s', ['a > b'])\n  def test_of(self, s):\n    assert s == ''\n"},
		failure:   place{"test_a.py", 6, "TestSum > test_of[a > b]"},
		loadError: files{"test_a.py": passes + "def broken(:\n"},
		broken:    place{file: "test_a.py", line: 3},
		noTests:   files{"test_a.py": ""},
		earlyExit: files{"test_a.py": passes + "def test_exits(): pytest.exit('done', 0)\n"},
		hang:      files{"test_a.py": passes + "def test_sleeps():\n  time.sleep(3600)\n"},
		stuck:     place{"test_a.py", 4, "test_sleeps"},
	}.run(t)
}

func TestPip(t *testing.T) {
	requirements := "# " + unique() + "\npytest-cov\npytest-xdist\n-e ./lib\n"
	p := newProject(t, files{
		"requirements-dev.txt": requirements,
		"pytest.ini":           "[pytest]\naddopts = --cov=lib --cov-fail-under=100 tests\n",
		"lib/setup.py":         setupWithLibrary,
		"lib/native.c":         "#include \"native.h\"\nint one(void) { return ONE; }\n",
		"lib/native.h":         "#define ONE 1\n",
		"tests/test_c.py":      "import ctypes, glob\ndef test_c(): assert ctypes.CDLL(glob.glob('lib/*.so')[0]).one() == 1\n",
		"lib/values.py":        "def one():\n  return 1\n",
		"tests/test_a.py":      "import values\ndef test_one(): assert values.one() == 1\n",
		"tests/test_b.py":      "def test_other(): pass\n",
	})
	p.gsd("run", "tests/test_b.py").wantPass(1).wantCached(false)

	// The first run's install is saved, but a header that it read has changed.
	p.write(files{"lib/values.py": "def one():\n  return 2\n", "lib/native.h": "#define ONE 3\n"})
	p.gsd("run", "--network", "none", "--", "sh", "-c", "PYTHONPATH=. pytest -n 2").
		wantCounts(1, 2, 0).wantCached(true).
		wantFailure("tests/test_a.py", 2, "assert 2 == 1").wantFailure("tests/test_c.py", 2, "assert 3 == 1")

	p.write(files{"requirements-dev.txt": requirements + "iniconfig\n", "conftest.py": "\nimport missing\n"})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantFailure("conftest.py", 2, "No module named").wantCached(false)
}

func TestUV(t *testing.T) {
	p := newProject(t, files{
		"pyproject.toml": "# " + unique() + "\n[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n" +
			"[project]\nname = 'app'\nversion = '1'\nscripts.app = 'app:main'\n[dependency-groups]\ntest = ['execnet']\n",
		// uv fills in the rest, from whichever index the image has.
		"uv.lock":             "version = 1\nrequires-python = \">=3.12\"\n[[package]]\nname = \"app\"\nversion = \"1\"\nsource = { editable = \".\" }\n",
		".python-version":     "3.12\n",
		"src/app/__init__.py": "def main(): return 1\n",
		"tests/test_a.py":     "import execnet, subprocess, sys\ndef test_runs(): assert (subprocess.call('app'), sys.version_info[1]) == (0, 12)\n",
	})
	p.gsd("run").wantCounts(0, 1, 0).wantCached(false)
	p.write(files{"src/app/__init__.py": "def main(): return 0\n"})
	p.gsd("run", "--", "uv", "run", "pytest").wantPass(1).wantCached(true)
}

const setupWithLibrary = `from setuptools import Extension, setup

setup(name='numbers', py_modules=['values'], ext_modules=[Extension('native', ['native.c'])])
`
