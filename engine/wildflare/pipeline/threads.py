"""Runs work off the caller's thread: to limit its time, or to keep it off an event loop."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Generator
from contextvars import copy_context
from functools import cache
from threading import Thread
from time import perf_counter
from types import coroutine
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import ThreadPoolExecutor

MAX_WORKERS = 64
MAX_OVERDUE_CALLS = 32


class OverdueError(Exception):
    """A call ran past its time limit."""


def within[T](seconds: float, overdue: list[Thread], work: Callable[[], T]) -> T:
    """The result of `work`, unless it is late. Python cannot stop a thread, so a late one joins `overdue`."""
    overdue[:] = filter(Thread.is_alive, overdue)
    if len(overdue) >= MAX_OVERDUE_CALLS:
        raise OverdueError(f"{MAX_OVERDUE_CALLS} of its calls that timed out are still running")
    if seconds <= 0:
        raise OverdueError
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(_ordinary(error))

    deadline = perf_counter() + seconds
    thread = Thread(target=copy_context().run, args=(attempt,), name="wildflare-rule", daemon=True)
    thread.start()
    thread.join(seconds)
    if perf_counter() > deadline or thread.is_alive():
        overdue.append(thread)
        raise OverdueError
    if errors:
        raise errors[0]
    return results[0]


def awaited(value: Any, seconds: float | None) -> Any:
    """What a plugin's method returned, once it has finished if it was `async`. A late one is cancelled."""
    if hasattr(value, "__aiter__"):
        value = _listed(value)
    if not hasattr(value, "__await__"):
        return value
    from asyncio import run_coroutine_threadsafe

    return run_coroutine_threadsafe(_finished(value, seconds), _plugin_loop(os.getpid())).result()


def offload[T](work: Callable[..., T], *args: Any) -> Awaitable[T]:
    """Run rules without stalling the host's event loop or filling its default executor."""
    return _submit("wildflare", work, args)


async def run[T](is_quick: bool, work: Callable[..., T], *args: Any) -> T:
    """`offload`, unless the work is quick. Other tasks get their turn either way."""
    if not is_quick:
        return await offload(work, *args)
    await _pause()
    return work(*args)


@coroutine
def _pause() -> Generator[None]:
    """`asyncio.sleep(0)`, without the import."""
    yield


def wait_on[T](work: Callable[..., T], *args: Any) -> Awaitable[T]:
    """Run the caller's own blocking code, such as an LLM call, where it cannot starve the rules."""
    return _submit("wildflare-caller", work, args)


def _submit[T](pool: str, work: Callable[..., T], args: tuple[Any, ...]) -> Awaitable[T]:
    from asyncio import get_running_loop

    return get_running_loop().run_in_executor(_workers(pool, os.getpid()), copy_context().run, work, *args)


async def _finished(work: Awaitable[Any], seconds: float | None) -> Any:
    from asyncio import timeout

    try:
        async with timeout(seconds):
            return await work
    except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop that all plugins share.
        raise _ordinary(error) from error


def _ordinary(error: BaseException) -> Exception:
    """On a thread of ours, even `sys.exit` is only a plugin's failure."""
    return error if isinstance(error, Exception) else RuntimeError(f"it raised {type(error).__name__}")


async def _listed(items: Any) -> list[Any]:
    return [item async for item in items]


# Threads do not survive a fork, so these two are kept for each process.
@cache
def _workers(name: str, _pid: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_WORKERS, name)


@cache
def _plugin_loop(_pid: int) -> AbstractEventLoop:
    from asyncio import SelectorEventLoop

    loop = SelectorEventLoop()
    Thread(target=loop.run_forever, name="wildflare-plugins", daemon=True).start()
    return loop
