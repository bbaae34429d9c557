"""A language model, a search server and a wrapping service, on loopback. Each answers at once."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from race import corpus


@contextmanager
def stand_in() -> Iterator[str]:
    """Gives its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None  # Clients are killed with their connections open.
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        body = json.dumps(_reply(self.path, self.rfile.read(int(self.headers["Content-Length"])))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _reply(path: str, request: bytes) -> dict[str, Any]:
    if path == "/search":
        pages = enumerate(corpus.PARAGRAPHS[:10])
        return {"results": [{"url": f"https://example.org/{at}", "content": text} for at, text in pages]}
    if path == "/wrap":
        return {"text": json.loads(request)["text"] + " Thank you."}
    token = {"token": "yes" if b"quokka" in request else "no", "logprob": 0}
    message = {"role": "assistant", "content": "All is well."}
    logprobs = {"content": [{"top_logprobs": [token]}]}
    return {"choices": [{"index": 0, "message": message, "logprobs": logprobs, "finish_reason": "stop"}]}
