import asyncio
import json
import multiprocessing
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from wildflare.errors import LLMError
from wildflare.llm._call import MAX_REPLY_BYTES
from wildflare.llm.client import ChatClient
from wildflare.llm.options import LLMOptions


def ask(text="my private question"):
    return [{"role": "user", "content": text}]


def completion(**message):
    return json.dumps({"choices": [{"message": message}]}).encode()


def reply(status=200, body=b"{}", headers=(), drip=0):
    def send(handler):
        handler.send_response(status)
        for header in [*dict(headers).items(), ("Content-Length", len(body))]:
            handler.send_header(*header)
        handler.end_headers()
        for piece in [bytes([byte]) for byte in body] if drip else [body]:
            time.sleep(drip)
            handler.wfile.write(piece)

    return send


def hang_up(handler):
    handler.close_connection = True


class Handler(BaseHTTPRequestHandler):
    """Plays the server's script, and then echoes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        port = self.client_address[1]
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, port=port))
        echo = reply(body=completion(content=body["messages"][-1]["content"]))
        with suppress(ConnectionError):
            (self.server.script.pop(0) if self.server.script else echo)(self)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.script = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["sync", "async"])
def complete(request, server):
    def complete(**options):
        client = ChatClient(LLMOptions(**{"base_url": server.url, **options}))
        return client.complete(ask()) if request.param == "sync" else asyncio.run(client.acomplete(ask()))

    return complete


def test_sends_the_key_and_only_the_options_that_are_set(server, complete, monkeypatch):
    monkeypatch.setenv("KEY", "sk-secret\n")
    assert complete(model="m", api_key_env="KEY", temperature=0, extra_body={"x": 1}) == "my private question"
    [request] = server.seen
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == "Bearer sk-secret"
    assert request.body == {"model": "m", "temperature": 0, "x": 1, "messages": ask()}


@pytest.mark.parametrize("ending", ["/", "/chat/completions"])
def test_forgives_the_end_of_the_address_and_keeps_its_query(server, complete, ending):
    complete(base_url=f"{server.url}{ending}?version=2")
    assert server.seen[0].path == "/v1/chat/completions?version=2"


@pytest.mark.parametrize(
    "message", [{"content": None, "refusal": "No."}, {"content": [{"type": "text", "text": "No."}]}]
)
def test_reads_refusals_and_parts(server, complete, message):
    server.script = [reply(body=completion(**message))]
    assert complete() == "No."


def test_waits_as_long_as_the_server_asks(server, complete):
    past = "Wed, 21 Oct 2015 07:28:00 GMT"
    server.script = [reply(429, headers={"Retry-After": "0.1"}), reply(503, headers={"Retry-After": past})]
    started = time.monotonic()
    assert complete() == "my private question"
    assert time.monotonic() - started >= 0.1
    assert len(server.seen) == 3


def test_tries_again_after_a_dropped_connection(server, complete):
    server.script = [hang_up]
    assert complete() == "my private question"


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [
        (500, {"retry-after-ms": "1"}, 3),
        (500, {"x-should-retry": "false"}, 1),
        (429, {"Retry-After": "86400"}, 1),
        (404, {}, 1),
        (307, {"Location": "/elsewhere"}, 1),
    ],
)
def test_retries_are_bounded(server, complete, status, headers, attempts):
    server.script = [reply(status, headers=headers)] * 5
    with pytest.raises(LLMError, match=f"answered {status}"):
        complete()
    assert len(server.seen) == attempts


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(401, b'{"error": {"message": "sk-secret: my private question"}}'), "api_key_env"),
        (reply(body=b"<html>my private question"), "other than a chat completion"),
        (reply(body=b'{"choices": []}'), "check `base_url`"),
        (reply(body=completion(content=None)), "no text"),
        (reply(body=b" " * (MAX_REPLY_BYTES + 1)), "more than 8 MB"),
    ],
)
def test_errors_name_the_cause_and_nothing_private(server, complete, monkeypatch, answer, cause):
    monkeypatch.setenv("KEY", "sk-secret")
    server.script = [answer]
    with pytest.raises(LLMError, match=cause) as caught:
        complete(api_key_env="KEY")
    report = "".join(traceback.format_exception(caught.value, limit=0))
    assert "sk-secret" not in report
    assert "private" not in report


@pytest.mark.parametrize("drip", [0.02, 1])
def test_a_slow_reply_runs_out_of_time(server, complete, drip):
    server.script = [reply(body=completion(content="late"), drip=drip)]
    with pytest.raises(LLMError, match=r"no reply in 0\.15 s"):
        complete(timeout=0.15)


def test_a_server_that_is_down(complete):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(LLMError, match="cannot be reached") as caught:
            complete(base_url=f"http://me:password@127.0.0.1:{unused.getsockname()[1]}", retries=0)
    assert "password" not in str(caught.value)


@pytest.mark.parametrize(("key", "cause"), [("", "is not set"), ("sk-\nsecret", "holds characters")])
def test_a_bad_key_is_never_sent(server, complete, monkeypatch, key, cause):
    monkeypatch.setenv("KEY", key)
    with pytest.raises(LLMError, match=f"KEY {cause}"):
        complete(api_key_env="KEY")
    assert not server.seen


@pytest.mark.filterwarnings("ignore:.*fork")
def test_connections_are_reused_but_not_across_loops_or_forks(server):
    client = ChatClient(LLMOptions(base_url=server.url))

    async def twice():
        await client.acomplete(ask())
        await client.acomplete(ask())

    client.complete(ask())
    child = multiprocessing.get_context("fork").Process(target=client.complete, args=[ask()])
    child.start()
    child.join(10)
    client.complete(ask())
    asyncio.run(twice())
    asyncio.run(twice())
    ports = [request.port for request in server.seen]
    assert [ports.index(port) for port in ports] == [0, 1, 0, 3, 3, 5, 5]


def test_threads_and_their_loops_get_their_own_replies(server):
    client = ChatClient(LLMOptions(base_url=server.url))

    def both_ways(text):
        return client.complete(ask(text)) + asyncio.run(client.acomplete(ask(text)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both_ways, "abcdefgh")) == [letter * 2 for letter in "abcdefgh"]


@pytest.mark.parametrize("mistake", [{"base_url": "localhost:8080"}, {"api_key_env": "sk-abc123"}])
def test_options_refuse_common_mistakes(mistake):
    with pytest.raises(ValidationError):
        LLMOptions(**{"base_url": "http://localhost/v1", **mistake})


def test_options_do_not_import_httpx():
    code = "import sys, wildflare.llm.options; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
