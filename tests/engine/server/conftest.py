import socket
import textwrap
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn

from wildflare.server import Settings, create_app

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
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan=lifespan))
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


@pytest.fixture(name="until")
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
