import asyncio
import json
import socket
import textwrap
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from starlette.requests import Request

from wildflare.server import Settings, create_app
from wildflare.server.connection import Connection

QUOKKA = """
input:
  - {id: word-in, detect: keywords, with: {words: [quokka]}, message: Not in.}
  - {id: personal-in, detect: pii, with: {entities: [email, card]}, action: mask}
output:
  - {id: word-out, detect: keywords, with: {words: [quokka]}, message: Not out.}
  - {id: email-out, detect: pii, with: {entities: [email]}, action: redact}
  - {id: card-out, detect: pii, with: {entities: [card]}, action: redact}
"""


def until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.002)
    return value


@contextmanager
def listening(app, lifespan="on"):
    """Serves an ASGI app from a thread, and gives its URL."""
    server = uvicorn.Server(
        uvicorn.Config(app, http=Connection, log_config=None, access_log=False, lifespan=lifespan)
    )
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    until(lambda: server.started)
    try:
        yield url
    finally:
        server.should_exit = True  # It winds down while the next test runs.


@pytest.fixture(autouse=True)
def _no_keys(monkeypatch):
    monkeypatch.delenv("WILDFLARE_API_KEY", raising=False)
    monkeypatch.delenv("WILDFLARE_UPSTREAM_KEY", raising=False)


@pytest.fixture(name="until", scope="session")
def _until():
    """until(condition) waits for it."""
    return until


@pytest.fixture
def serve(write):
    """serve(yaml, **settings) starts a real server on that policy, and returns an httpx client for it."""
    with ExitStack() as stack:

        def serve(policy=QUOKKA, **settings):
            file = write("policy.yaml", "version: 1\n" + textwrap.dedent(policy))
            app = create_app(Settings(**{"policy": str(file), "reload_interval": 0} | settings))
            url = stack.enter_context(listening(app))
            return stack.enter_context(httpx.Client(base_url=url, verify=False, trust_env=False))

        yield serve


class Model:
    """A model's server that plays a script, and notes what it was sent.

    A step is bytes to send, an event, seconds to wait, a `threading.Event` to wait for, or `BREAK`.
    """

    BREAK = object()
    DONE = b"data: [DONE]\n\n"

    def __init__(self):
        self.calls = []
        self.cancelled = 0
        self.says("Hello.")

    def plays(self, *steps, status=200, headers=None, kind="text/event-stream"):
        self._script = lambda body: (status, {"content-type": kind} | (headers or {}), steps)

    def answers(self, body, **options):
        self.plays(json.dumps(body).encode(), kind="application/json", **options)

    def says(self, *pieces, **fields):
        """A chat completion, streamed if the client asks."""

        def script(body):
            if body and body.get("stream"):
                steps = [self.chunk(piece) if isinstance(piece, str) else piece for piece in pieces]
                return (
                    200,
                    {"content-type": "text/event-stream"},
                    [*steps, self.chunk(None, "stop"), self.DONE],
                )
            message = {"role": "assistant", "content": "".join(pieces) or None} | fields
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            reply = self._head("chat.completion") | {"choices": [choice], "usage": {"total_tokens": 7}}
            return 200, {"content-type": "application/json"}, [json.dumps(reply).encode()]

        self._script = script

    def chunk(self, text, finish_reason=None, **delta):
        choice = {
            "index": 0,
            "delta": delta | ({"content": text} if text else {}),
            "finish_reason": finish_reason,
        }
        return self._head("chat.completion.chunk") | {"choices": [choice]}

    def _head(self, kind):
        return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "m"}

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        body = json.loads(await request.body() or "null")
        target = scope["raw_path"].decode() + (
            f"?{query.decode()}" if (query := scope["query_string"]) else ""
        )
        self.calls.append(
            SimpleNamespace(target=target, headers=request.headers, body=body, peer=request.client)
        )
        playing = asyncio.create_task(self._play(*self._script(body), send))
        leaving = asyncio.create_task(receive())
        await asyncio.wait([playing, leaving], return_when=asyncio.FIRST_COMPLETED)
        self.cancelled += playing.cancel()
        leaving.cancel()

    async def _play(self, status, headers, steps, send):
        start = {"status": status, "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
        for step in steps:
            if step is self.BREAK:
                return
            if isinstance(step, float | int):
                await asyncio.sleep(step)
            elif isinstance(step, threading.Event):
                while not step.is_set():
                    await asyncio.sleep(0.002)
            else:
                if start:
                    start = await send({"type": "http.response.start"} | start)
                data = step if isinstance(step, bytes) else f"data: {json.dumps(step)}\n\n".encode()
                await send({"type": "http.response.body", "body": data, "more_body": True})
        await send({"type": "http.response.body"})


@pytest.fixture
def model():
    model = Model()
    with listening(model, lifespan="off") as url:
        model.url = f"{url}/v1"
        yield model


@pytest.fixture
def proxy(serve, model):
    """As `serve`, in front of `model`. The client also has `ask(text)`, and `sdk()` for the real SDK's."""

    def proxy(*policy, **settings):
        client = serve(*policy, **{"upstream": model.url} | settings)

        def ask(text="Hi", headers=None, **fields):
            body = {"model": "m", "messages": [{"role": "user", "content": text}]} | fields
            return client.post("/v1/chat/completions", json=body, headers=headers)

        def sdk(key="sk-own"):
            import openai

            http = openai.DefaultHttpxClient(verify=False, trust_env=False)
            return openai.OpenAI(
                base_url=f"{client.base_url}/v1", api_key=key, max_retries=0, http_client=http
            )

        client.ask, client.sdk = ask, sdk
        return client

    return proxy


@pytest.fixture
def metric():
    """metric(client, name, **labels) reads one figure from /metrics."""

    def metric(client, name, **labels):
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == f"wildflare_{name}" and labels.items() <= s.labels.items()
        )

    return metric
