"""Starts servers on loopback. A proxy gets one core, and the mock shares another with the clients."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import aiohttp
from race.worker import QUIET

_CORES = sorted(os.sched_getaffinity(0))
_NEMO = """
import sys, uvicorn
from nemoguardrails.server import api
api.app.rails_config_path = sys.argv[1]
api.set_default_config_id("holding")
uvicorn.run(api.app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
"""


class Server(NamedTuple):
    url: str
    pid: int

    def megabytes(self, kind: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{kind}:")[2].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def ask(self, session: aiohttp.ClientSession, text: str, model: str = "instant", **fields: Any) -> Any:
        body = {"model": model, "messages": [{"role": "user", "content": text}]} | fields
        return session.post(f"{self.url}/v1/chat/completions", json=body)


def mock() -> Any:
    os.sched_setaffinity(0, _CORES[:1])
    return _started([sys.executable, Path(__file__).with_name("mock.py")], _CORES[0])


def wildflare(upstream: Server, policy: str | Path, *flags: str | Path) -> Any:
    command = ["-m", "wildflare", "serve", "--upstream", upstream.url, "-p", policy, *flags, "--port"]
    return _started([sys.executable, *command], _CORES[-1], WILDFLARE_THREADS="1")


def nemo(upstream: Server, python: str, folder: Path) -> Any:
    """Its IORails engine, with a regex rail each way. `leaking` is how it streams unless told to hold."""
    rule = {"patterns": [r"\bquokka\b"], "case_insensitive": True}
    model = {"type": "main", "engine": "openai", "model": "instant"}
    for name in ("holding", "leaking"):
        streaming = {"enabled": True, "stream_first": name == "leaking"}
        rails = {
            "config": {"regex_detection": {"input": rule, "output": rule}},
            "input": {"flows": ["regex check input"]},
            "output": {"flows": ["regex check output"], "streaming": streaming},
        }
        config = {"models": [model | {"parameters": {"base_url": f"{upstream.url}/v1"}}], "rails": rails}
        (folder / name).mkdir()
        (folder / name / "config.yml").write_text(json.dumps(config))
    switches = {"NEMO_GUARDRAILS_IORAILS_ENGINE": "1", "NEMO_GUARDRAILS_DISABLE_CHAT_UI": "true"}
    return _started([python, "-c", _NEMO, folder], _CORES[-1], OPENAI_API_KEY="unused", **switches)


async def pieces(reply: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """The text of a streamed chat completion."""
    async for line in reply.content:
        if line.startswith(b"data: {"):
            for choice in json.loads(line[6:]).get("choices", ()):
                yield choice["delta"].get("content") or ""


@contextmanager
def _started(command: list[Any], core: int, **variables: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_KEY")}
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [*command, str(address[1])], env=inherited | QUIET | variables, stdout=log, stderr=log
        ) as process,
    ):
        try:
            os.sched_setaffinity(process.pid, [core])
            while not _listens(address):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{log.read()}a server failed to start")
                time.sleep(0.05)
            yield Server(f"http://127.0.0.1:{address[1]}", process.pid)
        finally:
            process.kill()


def _listens(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
