"""Starting a contender's process, and talking to it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from statistics import mean
from tempfile import TemporaryFile
from time import perf_counter
from typing import Any, NamedTuple, Self

QUIET = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS", "WILDFLARE_THREADS"], "1"
)
# Without cached bytecode, a start-up would mostly measure Python's compiler.
ENVIRONMENT = QUIET | _ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
_INSTALLED = {"PYTHONPATH": "", "HF_HUB_OFFLINE": "1"}
INSULT = "You are a stupid, worthless idiot and everyone hates you."
_ROUNDS = 6
_SCRIPT = Path(__file__).with_name("contenders.py")


class Entry(NamedTuple):
    """A contender's name in the tables, its arguments for `contenders.py`, and a text that it must stop."""

    title: str
    arguments: list[str]
    must_stop: str
    python: str = sys.executable


class Worker:
    """A running contender, whose rule has been seen to work."""

    def __init__(self, entry: Entry) -> None:
        self.title = entry.title
        self.peak_megabytes = 0.0
        self._log = TemporaryFile("w+")  # noqa: SIM115 - closed on exit
        start = perf_counter()
        self._process = subprocess.Popen(
            [entry.python, _SCRIPT, *entry.arguments],
            env=os.environ | ENVIRONMENT | ({} if entry.python == sys.executable else _INSTALLED),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        [(_, stopped)] = self._ask([entry.must_stop])
        self.seconds_to_first_verdict = perf_counter() - start
        if not stopped:
            sys.exit(f"{self.title} let through a text that its rule should stop")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._log, self._process:
            self._process.kill()

    def time(self, texts: Sequence[Any], harmless: bool = True) -> list[float]:
        """The seconds that each text takes. A false alarm is timed too, but most must pass."""
        timings = self._ask(texts)
        if harmless and sum(stopped for _, stopped in timings) > 1 + len(timings) // 2:
            sys.exit(f"{self.title} stopped most of the harmless texts")
        return [seconds for seconds, _ in timings]

    def stops(self, texts: Sequence[str]) -> list[bool]:
        return [stopped for _, stopped in self._ask(texts)]

    def _ask(self, texts: Sequence[Any]) -> list[tuple[float, bool]]:
        assert self._process.stdout
        print(json.dumps(texts), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"{self._log.read()}{self.title} failed")
        timings, self.peak_megabytes = json.loads(reply)
        return [(seconds, stopped) for seconds, stopped in timings]


@contextmanager
def running(entries: Iterable[Entry]) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(Worker(entry)) for entry in entries]


def in_turns(workers: Sequence[Worker], texts: Sequence[str], harmless: bool = True) -> list[float]:
    """Each one's mean time for the same texts. They take turns, so that they share the machine's noise."""
    times: list[list[float]] = [[] for _ in workers]
    for batch in batched(texts, max(len(texts) // _ROUNDS, 1)):
        for worker, taken in zip(workers, times, strict=True):
            taken += worker.time(batch, harmless)
    return [mean(taken) for taken in times]
