"""A model's server that repeats the question, with the banned word in place of ANIMAL.

The request's `model` says how: at once, at a pace, or with a fault. With `together`, it waits until
that many calls are open. Run it as `mock.py PORT`.
"""

from __future__ import annotations

import asyncio
import json
import sys
from time import monotonic
from typing import Any

import uvloop
from aiohttp import web

TOKEN = 4
_PAUSES = {"brisk": 0.003, "paced": 0.01, "slow": 0.15, "stalls": 0.001}
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "mock"}
_USAGE = {"prompt_tokens": 15, "completion_tokens": 15, "total_tokens": 30}

seen: dict[str, Any] = {"open": 0, "most_open": 0, "unchecked": 0, "paced": []}


async def complete(request: web.Request) -> web.StreamResponse:
    data = await request.read()
    seen["unchecked"] += b"quokka" in data or b"@example.com" in data
    seen["open"] += 1
    seen["most_open"] = max(seen["most_open"], seen["open"])
    try:
        body = json.loads(data)
        text = body["messages"][-1]["content"].replace("ANIMAL", "quokka")
        if body["model"] == "refuses":
            return web.json_response({"error": {"message": "Slow down"}}, status=429)
        while seen["most_open"] < body.get("together", 0):
            await asyncio.sleep(0.1)
        return await (_streamed if body.get("stream") else _whole)(request, body["model"], text)
    finally:
        seen["open"] -= 1


async def _whole(request: web.Request, manner: str, text: str) -> web.StreamResponse:
    if manner in ("stalls", "breaks"):
        await _fail(request, manner)
    if manner == "garbles":
        return web.Response(text=text)
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return web.json_response(_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})


async def _streamed(request: web.Request, manner: str, text: str) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    if manner == "paced":
        seen["paced"] = []
    for at in range(0, len(text), TOKEN):
        if manner in _PAUSES:
            await asyncio.sleep(_PAUSES[manner])
        if manner == "paced":
            seen["paced"].append((monotonic(), at))
        await response.write(_event({"content": text[at : at + TOKEN]}))
    if manner in ("stalls", "breaks"):
        await _fail(request, manner)
    if manner == "garbles":
        await response.write(f"data: {text}\n\n".encode())
    await response.write_eof(_event({}, "stop") + b"data: [DONE]\n\n")
    return response


async def _fail(request: web.Request, manner: str) -> None:
    if manner == "breaks" and request.transport:
        request.transport.abort()
    await asyncio.Event().wait()


def _event(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return (
        f"data: {json.dumps(_HEAD | {'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()
    )


async def report(_: web.Request) -> web.Response:
    return web.json_response(seen)


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/seen", report)])
    options: dict[str, Any] = {
        "access_log": None,
        "print": None,
        "handler_cancellation": True,
        "backlog": 2048,
    }
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop(), **options)
