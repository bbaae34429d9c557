"""Puts the server together."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.routing import BaseRoute, Route, Router
from starlette.types import Receive, Scope, Send

from wildflare.plugin.registry import Registry
from wildflare.server import checks, health, playground, proxy
from wildflare.server.access import Access
from wildflare.server.audit import AuditLog
from wildflare.server.capacity import Capacity
from wildflare.server.gate import METRICS_PATH, Gate, Observer
from wildflare.server.metrics import Metrics
from wildflare.server.policies import LivePolicy, watch
from wildflare.server.replies import ApiError
from wildflare.server.settings import Settings
from wildflare.server.upstream import Upstream


def assemble(settings: Settings) -> Gate:
    access = Access(settings)
    upstream = Upstream(settings.upstream, settings, bool(access.keys)) if settings.upstream else None
    plugins = Registry(settings.plugins)
    names = {key.policy or settings.policy for key in access.keys} or {settings.policy}
    policies = {name: LivePolicy(name, plugins) for name in sorted(names)}
    metrics = Metrics()
    capacity = Capacity(settings.max_requests, metrics.open_requests)
    observers: list[Observer] = [metrics.observe]
    closing = AsyncExitStack()
    if settings.audit_log:
        audit = AuditLog(settings.audit_log)
        observers.append(audit.observe)
        closing.callback(audit.close)
    if settings.tracing:
        from wildflare.server.tracing import Tracing

        tracing = Tracing()
        observers.append(tracing.observe)
        closing.callback(tracing.close)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with closing:
            if upstream:
                await closing.enter_async_context(upstream.connected())
            if settings.reload_interval:
                watching = watch(policies.values(), settings.reload_interval, metrics.stale)
                closing.callback(asyncio.create_task(watching).cancel)
            yield

    # It shows a policy and its passages, and runs weaker ones, which a key alone must not allow.
    has_playground = not access.keys if settings.playground is None else settings.playground
    routes: list[BaseRoute] = [
        *(proxy.routes(upstream) if upstream else []),
        *checks.routes,
        *(playground.routes if has_playground else []),
        *health.routes(capacity),
        Route(METRICS_PATH, metrics.page),
    ]
    router = Router(routes, redirect_slashes=False, default=_refuse, lifespan=lifespan)
    return Gate(router, settings, access, policies, capacity, observers)


async def _refuse(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close"})
    if not scope["wildflare"].settings.upstream:
        raise ApiError(
            404, "not_found", "there is no such route; to guard a model, start with --upstream URL"
        )
    message = "Wildflare passes on only what it can guard: /v1/chat/completions, /v1/responses and /v1/models"
    raise ApiError(404, "unguarded_route", message)
