"""The routes that an orchestrator probes."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from wildflare.server.call import OpenRoute
from wildflare.server.capacity import Capacity
from wildflare.server.replies import json_response


def routes(capacity: Capacity) -> list[Route]:
    async def health(_: Request) -> Response:
        return json_response({"status": "ok"})

    async def readiness(_: Request) -> Response:
        """Models are loaded before the first request, so all that can be lacking is room."""
        if capacity.taken < capacity.limit:
            return json_response({"status": "ready"})
        return json_response({"status": "full"}, 503)

    return [OpenRoute("/healthz", health), OpenRoute("/readyz", readiness)]
