"""Reports pytest's events to gsd. pytest finds it by the entry point beside it, or through gsd_startup.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Any

import pytest
from gsd_events import HERE, Events, describe, open_events, read_choice, sessions
from gsd_process import report_lingering, watch_process
from gsd_selection import Selection, name_of

if TYPE_CHECKING:
    from collections.abc import Generator

    from gsd_events import Json


def describe_text(text: str, folder: str, kind: str) -> Json:
    """Makes a problem of pytest's account of a failure, whose paths start from a folder."""
    found = re.findall(r'^(?:E +File "(.+)", line (\d+)|(\S.*?):(\d+): )', text, re.MULTILINE)
    stack = "\n".join(f'File "{os.path.join(folder, a or c)}", line {b or d}' for a, b, c, d in reversed(found))
    lines = re.findall(r"^E {1,7}(.*)", text, re.MULTILINE)
    if lines and lines[0].lstrip().startswith('File "'):  # a SyntaxError, whose last line says what is wrong
        lines.insert(0, lines.pop())
    return {"class": kind, "message": "\n".join(lines) or text, "stack": stack}


class Reporter:
    """Follows one session.

    Under xdist, workers report starts, which must be written before a test can
    hang. The controller reports ends, since its counts are the ones pytest prints.
    """

    def __init__(self, config: pytest.Config, events: Events) -> None:
        self.events = events
        self.root, self.folder = str(config.rootdir), os.getcwd()  # type: ignore[attr-defined]
        worker = getattr(config, "workerinput", {})
        self.is_worker = bool(worker)
        self.runner: str = worker.get("gsd_runner", f"pytest-{os.getpid()}")
        self.results: dict[tuple[str, str], Json] = {}
        self.files: dict[str, str] = {}
        self.choice = read_choice()
        self.cut_short = False

    def test(self, nodeid: str, location: tuple[str, int | None, str]) -> Json:
        relative = nodeid.partition("::")[0]
        file = self.files.get(relative)
        if file is None:
            file = self.files[relative] = os.path.normpath(os.path.join(self.root, relative or location[0]))
        line = location[1] + 1 if location[1] is not None and location[0] == relative else 0
        return {"id": nodeid, "file": file, "name": name_of(nodeid), "line": line}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["gsd_runner"] = f"{self.runner}-{node.gateway.id}"

    def pytest_sessionstart(self) -> None:
        if not self.is_worker:
            self.events.emit("runner_start", runner=self.runner, framework="pytest")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # By now xdist has handed the path to its workers.
        sys.path[:] = [folder for folder in sys.path if folder != HERE]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if self.is_worker or report.passed:
            return
        test = self.test(report.nodeid, (report.nodeid, None, ""))
        name = test["name"] or report.nodeid
        if report.failed:
            problem = describe_text(report.longreprtext, self.folder, "setup")
            self.events.broken(self.runner, test["file"], name, problem)
        elif not self.choice or self.choice.touches(test["file"]):  # every shard loads the file, and one counts it
            self.events.end(self.runner, {"file": test["file"], "name": name, "scope": "file", "status": "skipped"})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.events.emit("test_start", runner=self.runner, test=self.test(item.nodeid, item.location))
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo or not call.excinfo or not outcome.get_result().failed:
            return
        error, report = call.excinfo.value, outcome.get_result()
        asserted = isinstance(error, (AssertionError, pytest.fail.Exception))
        kind_in_test = "assertion" if asserted else "throw"
        kind = kind_in_test if call.when == "call" else call.when
        # A missing fixture or a doctest has no traceback worth reading, and pytest's own account is better.
        if hasattr(report.longrepr, "reprcrash"):
            report.gsd_problem = describe(error, kind)  # xdist carries it to the controller

    def problem(self, report: pytest.TestReport) -> Json:
        kind = {"setup": "setup", "teardown": "teardown", "call": "assertion"}.get(report.when or "", "unknown")
        problem = getattr(report, "gsd_problem", None) or describe_text(report.longreprtext, self.folder, kind)
        return {**problem, "output": "".join(text.rstrip("\n") + "\n" for _, text in report.sections)}

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_worker:
            return
        node = getattr(report, "node", None)
        runner = node.workerinput["gsd_runner"] if node else self.runner
        if hasattr(report, "context"):  # a subtest, which pytest counts only if it fails
            if report.failed:
                subtest = {"id": "", "status": "failed", "problem": self.problem(report)}
                self.events.end(runner, {**self.test(report.nodeid, report.location), **subtest})
            return
        key = runner, report.nodeid
        result = self.results.setdefault(key, {"status": "skipped", "duration_ms": 0})
        result["duration_ms"] += report.duration * 1000
        if report.failed and "problem" not in result:
            problem = self.problem(report)
            inherited = re.fullmatch(r"contains \d+ failed subtests?", problem["message"]) is not None
            result.update(status="failed", problem=problem, inherited=inherited)
        elif report.passed and report.when == "call" and not hasattr(report, "wasxfail"):
            result["status"] = "passed"
        elif str(report.outcome) == "rerun":
            result["rerun"] = True
        if report.when not in ("setup", "call"):  # the teardown, or the death of a worker
            del self.results[key]
            if "rerun" not in result:
                self.events.end(runner, {**self.test(report.nodeid, report.location), **result})
        elif report.when == "setup" and str(report.outcome) != "rerun":
            result.pop("rerun", None)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest interrupts itself after errors in collection, and xdist after -x.
        self.cut_short = self.cut_short or excinfo.typename != "Interrupted"

    def pytest_internalerror(self) -> None:
        self.cut_short = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if not self.is_worker and not self.cut_short:
            self.events.emit("runner_end", runner=self.runner)


def hide_from_tests() -> None:
    """Takes the hook out of PYTHONPATH, where it is in a project that installs for itself."""
    folders = os.environ.get("PYTHONPATH", "").split(":")
    if folders == [HERE]:
        del os.environ["PYTHONPATH"]
    elif HERE in folders:
        os.environ["PYTHONPATH"] = ":".join(folder for folder in folders if folder != HERE)


def skip_other_suites(plugins: Any) -> None:
    """Keeps pytest from the conftest.py of another suite. It loads those of folders named test* before it collects."""
    choice, is_in_reach = read_choice(), getattr(plugins, "_is_in_confcutdir", None)
    if choice and is_in_reach:
        plugins._is_in_confcutdir = lambda folder: is_in_reach(folder) and not choice.is_excepted(str(folder))


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Reports the loading as a runner of its own, so that a conftest.py which exits cannot pass."""
    hide_from_tests()
    events, runner = open_events(), f"pytest-{os.getpid()}-conftest"
    if events is None:
        yield
        return
    skip_other_suites(early_config.pluginmanager)
    events.emit("runner_start", runner=runner, framework="pytest")
    outcome = yield
    failure = outcome.excinfo[1] if outcome.excinfo else None
    if failure is not None and type(failure).__name__ == "ConftestImportFailure":
        file = str(failure.path)
        events.broken(runner, file, os.path.basename(file), describe(failure.__cause__ or failure, "setup"))
    if not isinstance(failure, SystemExit):
        events.emit("runner_end", runner=runner)


def pytest_configure(config: pytest.Config) -> None:
    listed = getattr(config.pluginmanager, "_plugin_distinfo", [])  # in the header of pytest's output
    listed[:] = [entry for entry in listed if entry[0] is not sys.modules.get(__name__)]

    events = open_events(is_worker="gsd_runner" in getattr(config, "workerinput", {}))
    if events is None:
        return
    sessions.append(config)
    config.add_cleanup(sessions.clear)
    reporter = Reporter(config, events)
    config.pluginmanager.register(reporter, "gsd-reporter")
    watch_process(events, reporter.runner)
    if not reporter.is_worker:
        config.add_cleanup(lambda: report_lingering(events, reporter.runner))
    if reporter.choice:
        config.pluginmanager.register(Selection(reporter.choice, events, reporter.runner), "gsd-selection")
