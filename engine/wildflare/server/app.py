"""Puts the server together."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from wildflare.plugin.registry import Registry
from wildflare.server.access import Access
from wildflare.server.call import OpenRoute
from wildflare.server.gate import Gate
from wildflare.server.policies import LivePolicy, watch
from wildflare.server.replies import ApiError
from wildflare.server.settings import Settings


def create_app(settings: Settings) -> ASGIApp:
    """Load the policies and their models, and give an app for any ASGI server that runs lifespans."""
    access = Access(settings)
    plugins = Registry(settings.plugins)
    names = {key.policy or settings.policy for key in access.keys} or {settings.policy}
    policies = {name: LivePolicy(name, plugins) for name in sorted(names)}

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if settings.reload_interval:
                stack.callback(asyncio.create_task(watch(policies.values(), settings.reload_interval)).cancel)
            yield

    routes: list[BaseRoute] = [
        # One line for each module of routes.
    ]
    router = Router(routes, redirect_slashes=False, default=_refuse, lifespan=lifespan)
    open_paths = {route.path for route in routes if isinstance(route, OpenRoute)}
    return Gate(router, settings, access, policies, open_paths, [])


async def _refuse(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close"})
    message = "Wildflare passes on only what it can guard: /v1/chat/completions, /v1/responses and /v1/models"
    raise ApiError(404, "unguarded_route", message)
