"""Reports pytest's events to gsd. pytest finds it by the entry point beside it, or through gsd_startup.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import faulthandler
import os
import re
import signal
import sys
import threading
import time
import traceback
from typing import TYPE_CHECKING, Any

import pytest
from gsd_events import HERE, Events, stack_file, under_a_test
from gsd_selection import name_of, read_selection

if TYPE_CHECKING:
    from collections.abc import Generator

    from gsd_events import Json

LINGER_SECONDS = 1
# Tests use the named signals for themselves.
STACK_SIGNAL = signal.SIGRTMIN + 11
# Waits for the dump, then prints the main thread, which comes last, before the others.
PROBE = """
import os, sys, time
os.kill(int(sys.argv[1]), int(sys.argv[2]))
time.sleep(0.2)
print(*reversed(open(sys.argv[3]).read().split("\\n\\n")), sep="\\n")
"""


def describe(error: BaseException, kind: str) -> Json:
    """Makes a problem of an exception."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    if message.startswith("AssertionError: assert "):
        message = message[len("AssertionError: ") :]
    stack = "\n".join(f'File "{file}", line {line}' for file, line in reversed(places) if not is_plumbing(file))
    return {"class": kind, "message": message, "stack": stack}


def is_plumbing(file: str) -> bool:
    return file.startswith("<") or "/_pytest/" in file or "/pluggy/" in file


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
        if report.skipped:
            self.events.end(self.runner, {"file": test["file"], "name": name, "scope": "file", "status": "skipped"})
        else:
            self.events.broken(self.runner, test["file"], name, describe_text(report.longreprtext, self.folder, "setup"))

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
        kind = call.when if call.when != "call" else "assertion" if asserted else "throw"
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


def report_lingering(events: Events, runner: str) -> None:
    """Says what Python is waiting for, if it is still there a moment after it began to exit."""
    wait_for_threads, pid = threading._shutdown, os.getpid()  # type: ignore[attr-defined]
    exiting = threading.Event()

    def watch() -> None:
        exiting.wait()
        time.sleep(LINGER_SECONDS)
        threads = [t for t in threading.enumerate() if not t.daemon and t is not threading.main_thread()]
        multiprocessing = sys.modules.get("multiprocessing")
        children = multiprocessing.active_children() if multiprocessing else []
        handles = [f"Thread {thread.name}" for thread in threads] + [f"Process {child.name}" for child in children]
        events.emit("linger", runner=runner, pid=pid, leak={"file": "", "handles": handles[:20] or ["atexit handler"]})

    def shut_down() -> None:
        exiting.set()
        wait_for_threads()

    threading._shutdown = shut_down  # type: ignore[attr-defined]
    # No thread can be started once Python is exiting. One of this kind is never waited for, nor listed.
    _thread.start_new_thread(watch, ())


def unmark() -> None:
    with contextlib.suppress(OSError):
        os.remove(stack_file(os.getpid()))


def watch_process(events: Events, runner: str) -> None:
    """Lets the watchdog ask for this process's stacks."""
    pid = os.getpid()
    file = stack_file(pid)
    if not os.path.exists(file):
        faulthandler.register(STACK_SIGNAL, os.open(file, os.O_WRONLY | os.O_CREAT, 0o600))
        atexit.register(unmark)
    argv = [sys.executable, "-IS", "-c", PROBE, str(pid), str(int(STACK_SIGNAL)), file]
    events.emit("probe", runner=runner, pid=pid, argv=argv)


# The sessions of this process that are under way. One that a test starts stays silent.
sessions: list[pytest.Config] = []


def open_events(is_worker: bool) -> Events | None:
    try:
        return Events() if not sessions and (is_worker or not under_a_test()) else None
    except OSError:
        return None


def hide_from_tests() -> None:
    """Takes the hook out of PYTHONPATH, where it is in a project that installs for itself."""
    folders = os.environ.get("PYTHONPATH", "").split(":")
    if folders == [HERE]:
        del os.environ["PYTHONPATH"]
    elif HERE in folders:
        os.environ["PYTHONPATH"] = ":".join(folder for folder in folders if folder != HERE)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    """Reports the loading as a runner of its own, so that a conftest.py which exits cannot pass."""
    hide_from_tests()
    events, runner = open_events(is_worker=False), f"pytest-{os.getpid()}-conftest"
    if events is None:
        yield
        return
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
    selection = read_selection(events, reporter.runner)
    if selection:
        config.pluginmanager.register(selection, "gsd-selection")
