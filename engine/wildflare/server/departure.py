"""Stops work for a client that has left."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable

from starlette.requests import ClientDisconnect
from starlette.types import Receive


async def unless_client_leaves[T](receive: Receive, work: Awaitable[T]) -> T:
    """Cancel `work` and raise `ClientDisconnect` if it does. Only for use once the body has been read."""
    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(_expire_on_leaving(receive, deadline))
            try:
                return await work
            finally:
                watcher.cancel()
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise


async def _expire_on_leaving(receive: Receive, deadline: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    deadline.reschedule(0)
