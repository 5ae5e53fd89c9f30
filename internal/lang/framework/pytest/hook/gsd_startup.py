"""Runs as each Python of gsd's virtual environment starts, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # without the cost of importing typing
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

LINTERS = ("flake8", "mypy", "pycodestyle", "pyflakes", "pylint", "pyright")
FORMATTERS = ("black", "isort")
COVERAGE_REPORTS = ("report", "xml", "html", "json", "lcov")


class ImportWatcher:
    """Calls a function on a module as soon as that has been imported."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self.name, self.then = name, then

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if name != self.name:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_add_hook(module: ModuleType) -> None:
            # Another import may be going through the list, so it gets a new one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            execute(module)
            self.then(module)

        spec.loader.exec_module = execute_and_add_hook  # type: ignore[method-assign]
        return spec


def hook_pytest(config: ModuleType) -> None:
    """Makes the hook one of pytest's default plugins, which load even with autoloading off."""
    vars(config)["default_plugins"] += ("gsd_pytest",)


def hook_unittest(_unittest: ModuleType) -> None:
    """Imports the hook for unittest. sys.path is cut down meanwhile, so that no project module shadows one."""
    here, path = os.path.dirname(__file__), sys.path
    standard = [folder for folder in path if folder.startswith(os.path.dirname(os.__file__))]
    sys.path = [here, os.path.join(here, "../unittest"), *standard]
    try:
        __import__("gsd_unittest")
    finally:
        sys.path = path


def skip_gate() -> None:
    """Skips this program if it only checks the code, or its threshold if it reports coverage."""
    program, args = os.path.basename(sys.argv[0]), sys.argv[1:]
    if program == "-m" and hasattr(sys, "orig_argv"):
        program = sys.orig_argv[-len(sys.argv)]
    is_check = program in LINTERS or (program in FORMATTERS and ("--check" in args or "--check-only" in args))
    is_report = program == "coverage" and bool(args) and args[0] in COVERAGE_REPORTS
    if not is_check and not is_report:
        return

    from gsd_events import Events, read_choice, under_a_test

    choice = read_choice()
    is_skipped = choice and (choice.is_partial if is_check else choice.skips_thresholds)
    if not is_skipped or under_a_test():
        return
    Events().emit("gate", text=program if is_check else "the coverage threshold")
    if is_check:
        os._exit(0)
    sys.argv.append("--fail-under=0")


sys.meta_path[:0] = [ImportWatcher("_pytest.config", hook_pytest), ImportWatcher("unittest", hook_unittest)]
if getattr(sys, "argv", None):
    skip_gate()
