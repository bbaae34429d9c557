"""Measures the CPU time of a check over HTTP, with and without Ray Serve, and of a row in `scan --ray`.

CPU time is summed over every process of the server or the cluster, so that Ray's own work counts.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import math
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from race.texts import Texts

TARGET = 10_000
LOAD = 0.7
CLIENTS = 8
# For each preset: the tokens in a text, and the texts to time.
CASES = {"patterns": [(100, 1500)], "default": [(15, 600), (100, 300)]}
texts = Texts()


def cpu_seconds(session: int) -> Counter[str]:
    """By kind of process: Ray's proxy, and all the others."""
    spent = Counter[str]()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            if int(fields[3]) == session:
                kind = "proxy" if b"ProxyActor" in (process / "cmdline").read_bytes() else "other"
                spent[kind] += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return spent


@contextmanager
def started(*words: str) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", "wildflare", *words]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        process.communicate()


async def check(port: int, tokens: int, count: int) -> None:
    bodies = iter([{"text": texts.of_tokens(tokens)} for _ in range(count)])

    async def client() -> None:
        for body in bodies:
            async with session.post(f"http://127.0.0.1:{port}/v1/check", json=body) as reply:
                assert (await reply.json())["rules"][0]["status"] == "pass"

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))


def serving(preset: str, scale: float, *options: str) -> Iterator[Counter[str]]:
    """The CPU milliseconds of a check, for each of the preset's cases."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with started("serve", "-p", preset, "--port", str(port), *options) as server:
        deadline = time.monotonic() + 300
        while True:
            with suppress(aiohttp.ClientError):
                asyncio.run(check(port, 15, 50))
                break
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("the server did not start")
            time.sleep(1)
        for tokens, usual in CASES[preset]:
            count = math.ceil(usual * scale)
            before = cpu_seconds(server.pid)
            asyncio.run(check(port, tokens, count))
            yield Counter({kind: s * 1000 / count for kind, s in (cpu_seconds(server.pid) - before).items()})


def cores(milliseconds: float) -> int:
    return math.ceil(TARGET * milliseconds / 1000 / LOAD)


def measure_serving(scale: float) -> None:
    print("| policy and text | `serve` | cores | `serve --ray` | of which Ray's proxy | cores |")
    print("|---|---|---|---|---|---|")
    for preset, cases in CASES.items():
        for (tokens, _), alone, on_ray in zip(
            cases, [*serving(preset, scale)], [*serving(preset, scale, "--ray")], strict=True
        ):
            plain = f"{alone.total():.2f} ms | {cores(alone.total())}"
            ray = f"{on_ray.total():.2f} ms | {on_ray['proxy']:.2f} ms | {cores(on_ray.total())}"
            print(f"| `{preset}`, {tokens} tokens | {plain} | {ray} |", flush=True)


def measure_scan(rows: int) -> None:
    print("\n| `default`, 15 tokens | first row after | rows a second from then on |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        file = Path(folder, "log.jsonl")
        file.write_text("".join(json.dumps({"text": texts.of_tokens(15)}) + "\n" for _ in range(rows)))
        for command in (["scan"], ["scan", "--ray"]):
            began = time.perf_counter()
            with started(*command, str(file), "-p", "default", "--json") as scan:
                times = [time.perf_counter() for _ in scan.stdout or ()]
            assert len(times) == rows
            rate = (rows - rows // 10) / (times[-1] - times[rows // 10])  # Ray's first rows come in a lump.
            print(f"| `{' '.join(command)}` | {times[0] - began:.1f} s | {rate:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["serve", "scan"])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of texts")
    args = parser.parse_args()
    for name in ("RAY_ADDRESS", "WILDFLARE_API_KEY", "WILDFLARE_THREADS"):
        os.environ.pop(name, None)
    if args.only != "serve":
        measure_scan(round(6000 * args.scale))
    if args.only != "scan":
        os.environ["WILDFLARE_THREADS"] = "1"
        measure_serving(args.scale)


if __name__ == "__main__":
    main()
