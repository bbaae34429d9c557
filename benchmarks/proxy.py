"""The proxy beside NeMo Guardrails' server, each with one keyword rule each way, before an instant mock."""

from __future__ import annotations

import argparse
import asyncio
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic

import aiohttp
import uvloop
from proxying import servers
from proxying.servers import Server
from race.peers import install
from race.texts import Texts

POLICY = """
version: 1
input: [{id: banned-in, detect: keywords, with: {words: [quokka]}}]
output: [{id: banned-out, detect: keywords, with: {words: [quokka]}}]
"""
CLIENTS = 8
LINK = "https://example.org/help/orders/returns-and-refunds?language=en"
texts = Texts()


async def answer(session: aiohttp.ClientSession, server: Server, text: str) -> str:
    async with server.ask(session, text) as reply:
        return str((await reply.json())["choices"][0]["message"]["content"])


async def client(session: aiohttp.ClientSession, server: Server, seconds: float) -> list[float]:
    """Asks for that long, and gives the time of each request."""
    times, end = [], monotonic() + seconds
    while monotonic() < end:
        text, start = texts.of_tokens(15), monotonic()
        if await answer(session, server, text) != text:
            sys.exit("a harmless text did not come back")
        times.append(monotonic() - start)
    return times


async def streams(session: aiohttp.ClientSession, server: Server, count: int) -> None:
    for _ in range(count):
        text = texts.of_tokens(100)
        async with server.ask(session, text, "brisk", stream=True) as reply:
            if "".join([piece async for piece in servers.pieces(reply)]) != text:
                sys.exit("a harmless stream did not come back")


async def held_back(session: aiohttp.ClientSession, server: Server, mock: Server, **fields: object) -> str:
    """The most text that the mock had sent and the client lacked, whenever the next token was due."""
    text = f"{texts.of_bytes(300)} See {LINK} {texts.of_bytes(600)} The ANIMAL {texts.of_bytes(100)}"
    shown, arrivals = "", [(0.0, 0)]
    async with server.ask(session, text, "paced", stream=True, **fields) as reply:
        async for piece in servers.pieces(reply):
            shown += piece
            arrivals.append((monotonic(), len(shown)))
    if "quokka" in shown:
        return "it leaks the word"
    async with session.get(f"{mock.url}/seen") as seen:
        sends = [(time, sent) for time, sent in (await seen.json())["paced"] if sent <= text.index("ANIMAL")]
    most = max(sent - max(size for at, size in arrivals if at <= time) for time, sent in sends)
    return f"{most} characters"


async def race(mock: Server, ours: Server, nemo: Server, rounds: int) -> None:
    figures: dict[tuple[str, Server], list[float]] = defaultdict(list)
    async with aiohttp.ClientSession() as session:
        for server in (ours, nemo):
            for text in ("a quokka", "an ANIMAL"):
                if "quokka" in await answer(session, server, text):
                    sys.exit("a rule let its word through")
            await client(session, server, 0.5)
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            direct = median(await client(session, mock, 0.5))
            for server in (ours, nemo):
                figures["added", server].append(1000 * (median(await client(session, server, 1)) - direct))
                start, cpu = monotonic(), server.cpu_seconds()
                done = sum(
                    map(len, await asyncio.gather(*(client(session, server, 2) for _ in range(CLIENTS))))
                )
                figures["rate", server].append(done / (monotonic() - start))
                figures["cpu", server].append(1000 * (server.cpu_seconds() - cpu) / done)
                cpu = server.cpu_seconds()
                await asyncio.gather(*(streams(session, server, 2) for _ in range(CLIENTS)))
                figures["stream", server].append(1000 * (server.cpu_seconds() - cpu) / (2 * CLIENTS))
        held = [await held_back(session, server, mock) for server in (ours, nemo)]
        eager = await held_back(session, nemo, mock, guardrails={"config_id": "leaking"})

    print("|  | Wildflare | NeMo Guardrails | ratio |\n| --- | --- | --- | --- |")
    for title, key, form in [
        (f"Requests a second, {CLIENTS} clients", "rate", "{:,.0f}"),
        ("Added latency, one client", "added", "{:.2f} ms"),
        ("CPU time for a request", "cpu", "{:.2f} ms"),
        ("CPU time for a streamed answer of 100 tokens", "stream", "{:.1f} ms"),
    ]:
        own, other = median(figures[key, ours]), median(figures[key, nemo])
        ratio = own / other if key == "rate" else other / own
        print(f"| {title} | {form.format(own)} | {form.format(other)} | {ratio:.1f}x |")
    print(f"| Text held back from a stream | {held[0]} | {held[1]}; with `stream_first`, {eager} |  |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(__file__).parent.parent / ".tools/peers")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    python, _ = install("nemo", args.peers)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (folder / "policy.yaml").write_text(POLICY)
        mock = stack.enter_context(servers.mock())
        ours = stack.enter_context(servers.wildflare(mock, folder / "policy.yaml"))
        nemo = stack.enter_context(servers.nemo(mock, python, folder))
        uvloop.run(race(mock, ours, nemo, args.rounds))


if __name__ == "__main__":
    main()
