"""`wildflare serve` as a process."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from wildflare.cli import main

QUESTION = {"messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def start(model, until):
    with ExitStack() as stack:

        def start(*flags):
            command = [sys.executable, "-m", "wildflare", "serve", "-p", "patterns", "--upstream", model.url]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([*command, "--port", "0", *flags], **pipes))
            stack.callback(process.terminate)
            [url] = re.findall(r"http://127.0.0.1:\d+", process.stderr.readline())
            return process, stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

        yield start


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex((url.host, url.port)) != 0


@pytest.mark.parametrize("workers", ["1", pytest.param("2", marks=pytest.mark.full)])
def test_shutdown_finishes_open_streams(start, model, until, workers):
    go_on = threading.Event()
    model.says("Good ", go_on, "night")
    process, client = start("--workers", workers, "--audit-log", "-", "--drain", "20")
    with client.stream("POST", "/v1/chat/completions", json=QUESTION | {"stream": True}) as reply:
        process.terminate()
        until(lambda: refuses_connections(client.base_url))
        go_on.set()
        text = reply.read().decode()
    assert "night" in text
    assert text.endswith("data: [DONE]\n\n")
    assert process.wait(30) == 0
    assert ('"status":200' in process.stdout.read(), process.stderr.read()) == (True, "")


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_share_their_metrics_and_a_killed_one_is_replaced(start, metric, until):
    process, client = start("--workers", "2")
    client.headers["connection"] = "close"

    def workers():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return {int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()}

    for _ in range(20):
        client.post("/v1/chat/completions", json=QUESTION)
    os.kill(killed := min(workers()), signal.SIGKILL)
    until(lambda: len(workers() - {killed}) == 2, 30)
    for _ in range(20):
        assert client.post("/v1/chat/completions", json=QUESTION).status_code == 200
    until(lambda: metric(client, "requests_total", route="/v1/chat/completions") >= 39)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--host", "192.0.2.1"], "needs an API key"),
        (["--host", ""], "needs an API key"),
        (["--key", "NOT_SET"], "NOT_SET is not set"),
        (["--upstream", "localhost:8080"], "must be a base URL"),
        (["-p", "patern"], "did you mean 'patterns'"),
        (["-p", "patterns", "--audit-log", "no/such/folder"], "No such file"),
    ],
)
def test_what_stops_the_start_is_named(capsys, flags, complaint):
    assert main(["serve", *flags]) == 2
    assert complaint in capsys.readouterr().err
