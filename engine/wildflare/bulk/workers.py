"""Spreads rows over the cores, and gives their results in order.

A process with one thread for each core is quicker than all the cores on each model call, and lets
rules in plain Python run at once. Only a few batches of rows are under way, so memory stays level.
"""

from __future__ import annotations

import multiprocessing
import os
import shutil
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from os.path import expanduser
from pathlib import Path
from threading import Thread
from time import perf_counter
from typing import NamedTuple

from wildflare.bulk.rows import Row
from wildflare.errors import RuleError
from wildflare.guard import Guard
from wildflare.models.threads import thread_count
from wildflare.pipeline.batches import runs_model, side_by_side, threads_for
from wildflare.plugin import BatchDetector
from wildflare.plugin.values import StageName
from wildflare.policy import Rule
from wildflare.policy.inheritance import PRESETS

type Work[T] = Callable[[Guard, Row], T]
"""Checks a row. It and its result are pickled."""

_FEW_ROWS = 64
_START_UP_SECONDS = 1.0
_BATCH_SECONDS = 0.1
_BATCH_CHARACTERS = 500_000
_BATCH_ROWS = 1000
_BATCHES_AHEAD = 8
_GPU_CALLS = 32


class Source(NamedTuple):
    """What another process needs to make the same `Workers`, whatever its working folder."""

    policy: str
    plugins: tuple[str, ...]
    stage: StageName


class Workers:
    """Checks rows with one stage of a policy."""

    def __init__(
        self, policy: str, plugins: Sequence[str], stage: StageName, count: int | None = None
    ) -> None:
        self.guard = Guard.load(policy, plugins=plugins)
        self.rules = [rule for rule in self.guard.policy.active_rules if rule.stage == stage]
        located = policy if policy in PRESETS else _absolute(expanduser(policy))
        self.source, self.count = Source(located, tuple(map(_absolute, plugins)), stage), count

    @property
    def is_quick(self) -> bool:
        """Whether no rule runs a model or waits on anything."""
        return not any(runs_model(rule) or _is_shared(rule) for rule in self.rules)

    def map[T](self, work: Work[T], rows: Iterable[Row]) -> Iterator[T]:
        if threads := self._threads_in_one_process():
            yield from side_by_side(self.ready(work), rows, self.count or threads)
            return
        rows, processes = iter(rows), self.count or thread_count()
        if processes > 1 and self.is_quick:
            # Quick rules may be done before a worker could have started.
            check, deadline = self.ready(work), perf_counter() + _START_UP_SECONDS
            while perf_counter() < deadline and (row := next(rows, None)):
                yield check(row)
        first = list(islice(rows, _FEW_ROWS))
        if processes == 1 or len(first) < _FEW_ROWS:
            yield from map(self.ready(work), chain(first, rows))
        else:
            yield from self._in_processes(work, chain(first, rows), processes)

    def ready[T](self, work: Work[T]) -> Callable[[Row], T]:
        """Load the rules here, so that a missing model is "could not run" and not a block of each row."""
        for rule in self.rules:
            if rule.blocks_on_error:
                rule.load()
        return partial(work, self.guard)

    def _threads_in_one_process(self) -> int:
        """0 unless rows must share something: a service, a batch, a language model or a GPU."""
        if any(map(_is_on_gpu, self.rules)):
            return max(_GPU_CALLS, threads_for(self.rules))
        return threads_for(self.rules) if any(map(_is_shared, self.rules)) else 0

    def _in_processes[T](self, work: Work[T], rows: Iterator[Row], processes: int) -> Iterator[T]:
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _begin_worker)
        under_way: deque[Future[tuple[list[T], float]]] = deque()
        size = 1
        try:
            while True:
                while len(under_way) < _BATCHES_AHEAD * processes and (batch := next_batch(rows, size)):
                    under_way.append(pool.submit(_check_batch, self.source, work, batch))
                if not under_way:
                    return
                results, seconds = under_way.popleft().result()
                size = min(2 * size, _BATCH_ROWS, 1 + int(len(results) * _BATCH_SECONDS / (seconds or 1e-9)))
                yield from results
        except BrokenExecutor:
            raise RuleError("a worker process died, perhaps for lack of memory; try --workers 1") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _absolute(file: str) -> str:
    return str(Path(file).absolute())


def _is_shared(rule: Rule) -> bool:
    plugin = rule.plugin
    return bool(plugin.remote or isinstance(plugin, BatchDetector) or getattr(plugin.options, "llm", None))


def _is_on_gpu(rule: Rule) -> bool:
    if not (runs_model(rule) and shutil.which("nvidia-smi")):
        return False
    from wildflare.models.session import wants_cuda

    return wants_cuda(rule.plugin.options.device)


def next_batch(rows: Iterator[Row], size: int) -> list[Row]:
    batch, characters = [], 0
    for row in islice(rows, size):
        batch.append(row)
        if (characters := characters + len(str(row.text)) + len(str(row.context))) > _BATCH_CHARACTERS:
            break
    return batch


def use_one_thread() -> None:
    os.environ["WILDFLARE_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"


def _begin_worker() -> None:
    use_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


reopened = cache(Workers)


def _check_batch[T](source: Source, work: Work[T], rows: list[Row]) -> tuple[list[T], float]:
    check, started = reopened(*source).ready(work), perf_counter()
    return [*map(check, rows)], perf_counter() - started
