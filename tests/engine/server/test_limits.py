import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wildflare.server.connection import MAX_HEAD_BYTES

CHAT = "/v1/chat/completions"
BODY = b'{"messages": [{"role": "user", "content": "Hi"}]}'
WAITING = """
import time
from pathlib import Path
from wildflare.plugin import Detector, hookimpl

class Waiting(Detector):
    "Works on a text for as long as it names a file that exists."
    name = "waiting"
    labels = ("none",)

    def detect(self, text, context):
        while Path(text).exists():
            time.sleep(0.002)
        return []

@hookimpl
def wildflare_detectors():
    return [Waiting]
"""


def raw(client, data):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=5)
    connection.sendall(f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\n".encode() + data)
    return connection


def test_the_size_of_a_body_is_limited(proxy):
    client = proxy(max_body_bytes=1000)
    for size, status in [(1000, 200), (1001, 413)]:
        assert client.post(CHAT, content=BODY.ljust(size)).status_code == status
        assert client.post(CHAT, content=iter([BODY, b" " * (size - len(BODY))])).status_code == status
    with raw(client, b"Content-Length: 1001\r\n\r\n") as connection:
        assert b" 413 " in connection.recv(100)


def test_the_size_of_a_head_is_limited(proxy):
    client = proxy()
    start = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\n"
    for size, status in [(MAX_HEAD_BYTES, b" 400 "), (MAX_HEAD_BYTES + 1, b" 431 ")]:
        with raw(client, b"Padding: a".ljust(size - len(start) - 4, b"a") + b"\r\n\r\n") as connection:
            assert status in connection.recv(100)
    for _ in range(2):
        assert client.post(CHAT, content=BODY.ljust(10 * MAX_HEAD_BYTES)).status_code == 200


def test_a_head_that_never_ends_is_hung_up_on_but_a_slow_reply_is_not(proxy, model, monkeypatch):
    monkeypatch.setattr("wildflare.server.connection.HEAD_SECONDS", 0.2)
    client = proxy()
    model.says(0.3, "Hello")
    with raw(client, b"Half: ") as connection:
        assert "Hello" in client.ask(stream=True).text
        assert connection.recv(100) == b""


def test_a_client_that_offers_http_2_is_answered(proxy):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAEAAEAA"}
    assert proxy().ask(headers=offer).status_code == 200


def test_nesting_is_limited(proxy):
    client = proxy()
    for depth, status in [(64, 200), (65, 400), (1_000_000, 400)]:
        nest = b"[" * (depth - 1) + b"]" * (depth - 1)
        reply = client.post(CHAT, content=BODY[:-1] + b', "x": %b}' % nest)
        assert reply.status_code == status
        assert status == 200 or reply.json()["error"]["code"] == "nested_too_deep"
    assert client.ask("[{" * 500, x=[[]] * 500).status_code == 200


def test_a_body_that_is_no_json_object_is_refused_without_being_quoted(proxy):
    client = proxy()
    for body in (
        b"",
        b'["quokka"]',
        b'{"a": quokka}',
        b'{"quokka": NaN}',
        b'{"a": "\xff"}',
        b'{"a": "\\ud800"}',
    ):
        reply = client.post(CHAT, content=body)
        assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_json")
        assert "quokka" not in reply.text
    assert client.post(CHAT, content=b"\xef\xbb\xbf" + BODY).status_code == 200


def test_open_requests_are_limited(proxy, model, metric, until):
    go_on = threading.Event()
    model.says(go_on, "Hi")
    client = proxy(max_requests=2)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(client.ask, stream=True) for _ in range(2)]
        until(lambda: len(model.calls) == 2)
        refused = client.ask()
        while_full = [client.get("/readyz").status_code, client.get("/healthz").status_code]
        open_requests = metric(client, "open_requests")
        go_on.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert (while_full, open_requests) == ([503, 200], 2)
    assert [reply.result().status_code for reply in waiting] == [200, 200]
    until(lambda: client.get("/readyz").status_code == 200)


def test_a_body_that_never_comes_gives_its_place_back(proxy, metric, until):
    client = proxy(client_timeout=0.1)
    with raw(client, b"Content-Length: 9\r\n\r\n{") as connection:
        assert b" 408 " in connection.recv(100)
    raw(client, b"Content-Length: 9\r\n\r\n{").close()
    until(lambda: metric(client, "requests_total", status="499") == 1)
    assert metric(client, "open_requests") == 0


def test_a_client_that_stops_reading_gives_its_place_back(proxy, model, metric, until):
    model.plays(*[{"choices": [], "usage": {"padding": " " * 1_000_000}}] * 40, 60)
    client = proxy("extends: patterns", client_timeout=0.1)
    body = json.dumps(json.loads(BODY) | {"stream": True}).encode()
    with raw(client, b"Content-Length: %d\r\n\r\n%b" % (len(body), body)):
        until(lambda: metric(client, "errors_total", code="client_left") == 1 and model.cancelled)


@pytest.mark.parametrize("stage", ["input", "output"])
def test_a_slow_check_does_not_stall_other_clients(proxy, model, write, metric, until, stage):
    busy = write("busy", "")
    client = proxy(f"{stage}: [{{id: slow, detect: waiting}}]", plugins=[str(write("waiting.py", WAITING))])
    model.says(str(busy))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(client.ask, str(busy))
        try:
            until(lambda: model.calls if stage == "output" else metric(client, "open_requests"))
            model.says("Hello")
            assert (client.ask().status_code, slow.done()) == (200, False)
        finally:
            busy.unlink()
    assert slow.result().status_code == 200
