"""Stops work for a client that has left."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable

from starlette.requests import ClientDisconnect
from starlette.types import Receive

_GRACE_SECONDS = 0.05
"""Work that ends sooner than this is spared the cost of being watched."""


async def unless_client_leaves[T](receive: Receive, work: Awaitable[T]) -> T:
    """Cancel `work` and raise `ClientDisconnect` if it does. Only for use once the body has been read."""
    loop, worker = asyncio.get_running_loop(), asyncio.current_task()
    assert worker
    watcher: asyncio.Task[None] | None = None

    def watch() -> None:
        nonlocal watcher
        watcher = loop.create_task(_cancel_on_leaving(receive, worker))

    delay = loop.call_later(_GRACE_SECONDS, watch)
    try:
        return await work
    except asyncio.CancelledError:
        if watcher and watcher.done() and not watcher.cancelled() and worker.uncancel() == 0:
            raise ClientDisconnect from None
        raise
    finally:
        delay.cancel()
        if watcher:
            watcher.cancel()


async def _cancel_on_leaving(receive: Receive, worker: asyncio.Task[object]) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    worker.cancel()
