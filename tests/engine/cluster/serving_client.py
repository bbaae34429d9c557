"""Starts `serve --ray` and uses it. This is a script so that it can share the server's network namespace."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from array import array
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import httpx

POLICY = """
version: 1
input: [{id: word, detect: keywords, with: {words: [quokka]}}]
output: [{id: mail, detect: pii, action: redact}]
"""


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for text, reason in ("Write to a@exa", None), ("mple.com now.", "stop"):
            chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": reason}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")


def own_processes():
    """Those in this process's session, which are the ones that it started."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == os.getsid(0):
                yield process, (process / "cmdline").read_bytes()


def replicas():
    return [int(process.name) for process, name in own_processes() if name.startswith(b"ray::ServeReplica")]


def listening_addresses():
    files = set()
    for process, _ in own_processes():
        with suppress(OSError):
            files |= {file.resolve().name for file in (process / "fd").iterdir()}
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()):
            if row[3] == "0A" and f"socket:[{row[9]}]" in files:
                words = array("I", bytes.fromhex(row[1].partition(":")[0]))
                words.byteswap()
                yield ip_address(words.tobytes())


def action_on(client, text):
    """The first answer that the server gives."""
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline and server.poll() is None:
        with suppress(httpx.HTTPError):
            return client.post("/v1/check", json={"text": text}).raise_for_status().json()["action"]
        time.sleep(0.2)
    sys.exit("the server did not answer")


os.setsid()
Path("wildflare.yaml").write_text(POLICY)
model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
Thread(target=model.serve_forever, daemon=True).start()
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
options = ["--port", str(port), "--upstream", f"http://127.0.0.1:{model.server_port}/v1"]
server = subprocess.Popen(
    [sys.executable, "-m", "wildflare", "serve", "--ray", *options],
    env=os.environ | {"WILDFLARE_API_KEY": "key"},
)
try:
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"x-api-key": "key"}, trust_env=False)
    assert (action_on(client, "a quokka"), action_on(client, "a wombat")) == ("block", "allow")
    assert client.post("/v1/check", json={"text": "Hi"}, headers={"x-api-key": "other"}).status_code == 401

    asked = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    events = client.post("/v1/chat/completions", json=asked).text.split("data: ")[1:-1]
    pieces = [json.loads(event)["choices"][0]["delta"].get("content") or "" for event in events]
    assert "".join(pieces) == "Write to [REDACTED] now.", events

    assert {address.is_loopback for address in listening_addresses()} == {True}

    [first] = replicas()
    os.kill(first, signal.SIGKILL)
    assert action_on(client, "a quokka") == "block"
    assert set(replicas()) - {first}
finally:
    server.terminate()
assert server.wait(120) == 0
assert not replicas()
