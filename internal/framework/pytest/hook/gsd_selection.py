"""Narrows a pytest session to the tests that were chosen."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

import pytest
from gsd_events import SELECTION_FILE

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from gsd_events import Events, Json

NO_TESTS_COLLECTED = 5


def name_of(nodeid: str) -> str:
    """Returns a test's name as events give it."""
    name, bracket, parameters = nodeid.partition("::")[2].partition("[")
    return name.replace("::", " > ") + bracket + parameters


def lineage(path: str) -> Iterator[str]:
    """Yields a path and each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def file_of(node: pytest.Item | pytest.Collector) -> str:
    return str(getattr(node, "path", None) or node.fspath)  # pytest 6 has only the latter


class Selection:
    """A plugin that drops what was not chosen, before it is imported where pytest allows."""

    def __init__(self, chosen: Json, events: Events, runner: str) -> None:
        self.events, self.runner = events, runner
        self.pattern: str = chosen.get("pattern", "")
        paths: dict[str, list[str] | None] = chosen.get("paths", {})
        self.names = {path: set(names) for path, names in paths.items() if names}
        self.conftests = [path for path in paths if path.endswith("/conftest.py")]  # each stands for its folder
        self.whole = {*(paths.keys() - self.names.keys()), *map(os.path.dirname, self.conftests)}
        self.on_the_way = {folder for path in paths for folder in lineage(path)}

    def covers(self, path: str) -> bool:
        """Whether all the tests of a file or folder are chosen, as they are where no path is."""
        return not self.on_the_way or not self.whole.isdisjoint(lineage(path))

    def touches(self, path: str) -> bool:
        """Whether a file or folder may hold a chosen test."""
        return path in self.on_the_way or self.covers(path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config
        paths = {arg: os.path.abspath(arg.partition("::")[0]) for arg in map(str, config.args)}
        config.args[:] = [arg for arg, path in paths.items() if self.touches(path) or not os.path.exists(path)]
        if self.pattern:
            own = config.option.keyword.strip()
            config.option.keyword = f"({own}) and ({self.pattern})" if own else self.pattern

    if hasattr(pytest, "version_tuple"):  # from pytest 7 on

        def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
            if self.touches(str(collection_path)) or collection_path.name == "__init__.py":
                return None  # the project's own rules decide
            return True

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File) and self.touches(file_of(collector)):
            self.events.emit("runner_files", runner=self.runner, files=[file_of(collector), *self.conftests])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def is_chosen(item: pytest.Item) -> bool:
            file = file_of(item)
            return name_of(item.nodeid) in self.names.get(file, ()) or self.covers(file)

        items[:] = filter(is_chosen, items)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        coverage = session.config.pluginmanager.get_plugin("_cov")
        if coverage and coverage.options.cov_fail_under:
            coverage.options.cov_fail_under = 0
            self.events.emit("gate", text="the coverage threshold")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0  # another call in the script may hold the chosen tests


def read_selection(events: Events, runner: str) -> Selection | None:
    """Returns the run's selection, or None for the whole suite."""
    try:
        with open(SELECTION_FILE, encoding="utf-8") as file:
            return Selection(json.load(file), events, runner)
    except FileNotFoundError:
        return None
