"""Writes events for gsd's watchdog."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Json = dict[str, Any]

HERE = os.path.dirname(os.path.realpath(__file__))
EVENTS_FILE = os.path.normpath(os.path.join(HERE, "../../run/events"))
SELECTION_FILE = os.path.normpath(os.path.join(HERE, "../../run/selection.json"))
MAX_FIELD = 256 << 10
MAX_LINE = 2 << 20


def stack_file(pid: int) -> str:
    """Where a process dumps its stacks. It also marks the process as one that runs tests."""
    return f"/tmp/gsd-pytest-{pid}"


def under_a_test() -> bool:
    """Whether an ancestor runs tests. Unlike a variable, that holds where a test clears its environment."""
    pid = os.getppid()
    try:
        while pid and not os.path.exists(stack_file(pid)):
            with open(f"/proc/{pid}/stat", "rb") as stat:
                pid = int(stat.read().rpartition(b")")[2].split()[1])
    except OSError:
        return False
    return pid != 0


class Events:
    """The events file, through functions taken before any test could replace them."""

    def __init__(self) -> None:
        self.fd = os.open(EVENTS_FILE, os.O_WRONLY | os.O_APPEND)
        self.write, self.encode = os.write, json.JSONEncoder(separators=(",", ":")).encode

    def emit(self, kind: str, **fields: object) -> None:
        self.write(self.fd, f"{self.encode({'type': kind, **fields})}\n".encode())

    def end(self, runner: str, test: Json) -> None:
        problem, limit = test.get("problem", {}), MAX_FIELD
        while problem and limit:
            problem.update({key: text[:limit] for key, text in problem.items() if isinstance(text, str)})
            # Escapes can make a text twelve times as long.
            limit = limit // 4 if len(self.encode(test)) >= MAX_LINE - 1000 else 0
        self.emit("test_end", runner=runner, test=test)

    def broken(self, runner: str, file: str, name: str, problem: Json) -> None:
        self.end(runner, {"file": file, "name": name, "scope": "suite", "status": "failed", "problem": problem})
