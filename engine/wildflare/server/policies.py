"""The policies in force, each reloaded when one of its files changes."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from prometheus_client import Gauge
from pydantic import BaseModel

from wildflare import Guard, WildflareError
from wildflare.pipeline.threads import wait_on
from wildflare.plugin.registry import Registry
from wildflare.policy.inheritance import locate

_log = logging.getLogger("wildflare")
_RETRY_EVERY = 10
"""Looks between tries at a broken policy, whose cure may be a file that is not yet watched."""

type Stamps = dict[Path, tuple[int, int, int] | None]


class LivePolicy:
    def __init__(self, name: str, plugins: Registry) -> None:
        self.name = name
        self.problem: str | None = None
        """Why its files are not what is in force."""
        self._plugins = plugins
        self._looks = 0
        self._file = locate(name).absolute()
        self._tried = self._seen = _stamps([self._file])
        self.guard = self._load()

    def refresh(self) -> None:
        """Reload once the files have stood still between two looks: half a file may be a valid policy."""
        previous, self._seen = self._seen, _stamps(self._tried)
        self._looks += 1
        is_due = self._seen != self._tried or (self.problem and self._looks % _RETRY_EVERY == 0)
        if not (is_due and self._seen == previous):
            return
        self._tried = self._seen
        try:
            self.guard = self._load()
        except Exception as error:
            problem = str(error) if isinstance(error, WildflareError | OSError) else repr(error)
            if problem != self.problem:
                _log.error("%s was not reloaded, so the policy in force stays:\n%s", self.name, problem)
            self.problem = problem
        else:
            self.problem = None
            _log.info("%s was reloaded", self.name)

    def _load(self) -> Guard:
        guard = Guard.load(self.name, plugins=self._plugins)
        files = {self._file, *(root.file for root in guard.policy.written.files)}
        files.update(file for rule in guard.policy.rules for file in _files_in(rule.plugin.options))
        # A file that was known keeps its stamp from before it was read, so that no change goes unseen.
        stamps = {file: self._tried.get(file, stamp) for file, stamp in _stamps(files).items()}
        guard.prepare()
        self._tried = self._seen = stamps
        return guard


async def watch(policies: Iterable[LivePolicy], interval: float, stale: Gauge) -> NoReturn:
    while True:
        await asyncio.sleep(interval)
        for policy in policies:
            await wait_on(policy.refresh)
            stale.labels(policy.guard.policy.name).set(policy.problem is not None)


def _files_in(option: object) -> Iterator[Path]:
    if isinstance(option, Path) and option.is_file():
        yield option
    elif isinstance(option, BaseModel | list | tuple):
        for item in vars(option).values() if isinstance(option, BaseModel) else option:
            yield from _files_in(item)


def _stamps(files: Iterable[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> tuple[int, int, int] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size
