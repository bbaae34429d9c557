"""Runs many checks side by side, so that waits overlap and a `BatchDetector` gets their texts in one call.

Each check takes the usual path on a thread of its own. Their calls to a plugin meet here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import batched
from threading import Condition, Event
from typing import Any

from wildflare.errors import PluginError
from wildflare.pipeline.threads import awaited
from wildflare.plugin.batch import BatchDetector
from wildflare.plugin.values import Context
from wildflare.policy.rule import Rule

_READ_AHEAD = 256
_REMOTE_CALLS = 8
_LONGEST_WAIT = 0.25
"""Seconds that a batch waits for checks which are busy with other rules."""


@dataclass(slots=True)
class _Batch:
    texts: list[str] = field(default_factory=list)
    contexts: list[Context] = field(default_factory=list)
    results: list[Any] | None = None
    done: Event = field(default_factory=Event)


class _Meeting:
    """Gathers the calls of some checks. The first to join a batch runs it."""

    def __init__(self, checks: int, threads: int) -> None:
        self._unfinished, self._threads = checks, threads
        self._open: dict[Rule, _Batch] = {}
        self._changed = Condition()

    def attend[T, R](self, check: Callable[[T], R], item: T) -> R:
        _meeting.set(self)
        try:
            return check(item)
        finally:
            with self._changed:
                self._unfinished -= 1
                self._changed.notify_all()

    def ask(self, rule: Rule, text: str, context: Context) -> Any:
        with self._changed:
            batch = self._open.setdefault(rule, _Batch())
            place = len(batch.texts)
            batch.texts.append(text)
            batch.contexts.append(context)
            if len(batch.texts) >= rule.plugin.batch_size:
                del self._open[rule]
            self._changed.notify_all()
            if place == 0:
                patience = min(_LONGEST_WAIT, rule.timeout / 10) if rule.timeout else _LONGEST_WAIT
                self._changed.wait_for(lambda: self._is_complete(rule, batch), patience)
                if self._open.get(rule) is batch:
                    del self._open[rule]
        if place == 0:
            if len(batch.texts) > 1:
                with suppress(BaseException):  # It is raised again below, by the text that caused it.
                    batch.results = _scored(rule, batch.texts, batch.contexts)
            batch.done.set()
        batch.done.wait(rule.timeout)
        # After a failure each text is tried alone, so that none fails for its neighbour.
        return _scored(rule, [text], [context])[0] if batch.results is None else batch.results[place]

    def _is_complete(self, rule: Rule, batch: _Batch) -> bool:
        waiting = sum(len(other.texts) for other in self._open.values())
        return self._open.get(rule) is not batch or waiting >= min(self._unfinished, self._threads)


_meeting: ContextVar[_Meeting | None] = ContextVar("wildflare_meeting", default=None)


def matches(rule: Rule, text: str, context: Context) -> Any:
    """What a rule's detector reports, not yet checked against the plugin API."""
    if not hasattr(rule.plugin, "detect_batch"):
        return awaited(rule.plugin.detect(text, context), rule.timeout) or ()
    meeting = _meeting.get()
    return meeting.ask(rule, text, context) if meeting else _scored(rule, [text], [context])[0]


def side_by_side[T, R](check: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, on that many threads."""
    if threads == 1:
        yield from map(check, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, "wildflare-batch") as pool:
        for group in batched(items, _READ_AHEAD):
            yield from pool.map(_Meeting(len(group), threads).attend, [check] * len(group), group)


def threads_for(rules: Sequence[Rule]) -> int:
    """How many checks by these rules gain from running at once. Rules in plain Python would take turns."""
    wanted = [rule.plugin.batch_size for rule in rules if isinstance(rule.plugin, BatchDetector)]
    if any(rule.plugin.remote for rule in rules):
        wanted.append(_REMOTE_CALLS)
    if any(map(runs_model, rules)):
        from wildflare.models.threads import thread_count

        wanted.append(thread_count())
    return min(max([1, *wanted]), _READ_AHEAD)


def runs_model(rule: Rule) -> bool:
    """Whether its plugin is of the sort that does: one with a `device` to choose."""
    return hasattr(rule.plugin.options, "device")


def _scored(rule: Rule, texts: list[str], contexts: list[Context]) -> list[Any]:
    groups = awaited(rule.plugin.detect_batch(tuple(texts), tuple(contexts)), rule.timeout)
    results = [list(group or ()) for group in groups or ()]
    if len(results) != len(texts):
        fault = f"gave {len(results)} lists of matches for a batch of {len(texts)}"
        raise PluginError(f"plugin '{rule.plugin.name}' {fault}")
    return results
