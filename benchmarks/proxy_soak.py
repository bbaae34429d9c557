"""The proxy under strain: many slow streams at once, and many requests among faults. It fails on a leak."""

from __future__ import annotations

import argparse
import asyncio
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import aiohttp
import uvloop
from proxying import servers
from proxying.servers import Server
from race.texts import Texts

POLICY = """
version: 1
extends: patterns
input:
  - {id: banned-in, detect: keywords, with: {words: [quokka]}}
  - {id: personal, detect: pii, with: {entities: [email]}, action: mask}
output:
  - {id: banned-out, detect: keywords, with: {words: [quokka]}}
"""
MANNERS = {"instant": 80, "refuses": 5, "breaks": 5, "garbles": 5, "stalls": 5}
CLIENTS = 32
STEPS = 10
texts = Texts()


def connect() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(900))


async def seen_by(mock: Server) -> Any:
    async with connect() as session, session.get(f"{mock.url}/seen") as reply:
        return await reply.json()


async def streams(mock: Server, proxy: Server, count: int) -> bool:
    async def arrives_whole(text: str) -> bool:
        async with proxy.ask(session, text, "slow", stream=True, together=count) as reply:
            return "".join([piece async for piece in servers.pieces(reply)]) == text

    start = monotonic()
    async with connect() as session:
        whole = sum(await asyncio.gather(*(arrives_whole(texts.of_tokens(100)) for _ in range(count))))
    print(
        f"{count} slow streams, {(await seen_by(mock))['most_open']} open at once: {whole} arrived whole "
        f"in {monotonic() - start:.0f} s, with {proxy.cpu_seconds():.0f} s of CPU; "
        f"peak memory {proxy.megabytes('VmHWM'):.0f} MB"
    )
    return whole == count


async def one_request(session: aiohttp.ClientSession, proxy: Server, chance: random.Random) -> str:
    [manner] = chance.choices(list(MANNERS), list(MANNERS.values()))
    extra = chance.choice(["", "", f" Ask u{chance.getrandbits(40)}@example.com", " A quokka", " An ANIMAL"])
    text, stream = f"{texts.of_tokens(15)}{extra} now", chance.random() < 0.5
    shown, status = "", 0
    # Before a stalled upstream, the client leaves.
    with suppress(TimeoutError):
        async with (
            asyncio.timeout(0.1 if manner == "stalls" else 60),
            proxy.ask(session, text, manner, stream=stream) as reply,
        ):
            status = reply.status
            if stream and status == 200:
                async for piece in servers.pieces(reply):
                    shown += piece
            else:
                shown = await reply.text()
    if "quo" in shown:
        return "leaked"
    if "quokka" in text:
        return "blocked" if "Sorry" in shown or manner == "stalls" else "wrong"
    if manner != "instant":
        expected = {"refuses": 429, "stalls": status}.get(manner, 200 if stream else 502)
        return manner if status == expected or manner == "breaks" else "wrong"
    if "ANIMAL" in text:
        return "blocked" if "Sorry" in shown else "wrong"
    return "answered" if text in shown else "wrong"


async def requests(mock: Server, proxy: Server, count: int) -> bool:
    outcomes: Counter[str] = Counter()
    chance, memory = random.Random(0), []

    async def client(turns: Any) -> None:
        for _ in turns:
            outcome = await one_request(session, proxy, chance)
            outcomes[outcome] += 1

    async with connect() as session:
        for _ in range(STEPS):
            turns = iter(range(count // STEPS))
            await asyncio.gather(*(client(turns) for _ in range(CLIENTS)))
            memory.append(f"{proxy.megabytes():.1f}")
            print(f"{outcomes.total():,} requests, {memory[-1]} MB", file=sys.stderr)
    await asyncio.sleep(1)
    seen = await seen_by(mock)
    print(f"{outcomes.total():,} requests: {dict(outcomes.most_common())}")
    print(f"Leaked to a client: {outcomes['leaked']}; to the model: {seen['unchecked']}")
    print(f"Upstream calls left open: {seen['open']}\nMB after each tenth: {', '.join(memory)}")
    return not (outcomes["leaked"] or outcomes["wrong"] or seen["unchecked"] or seen["open"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--requests", type=int, default=100_000)
    args = parser.parse_args()
    passed = []
    if args.streams:
        with servers.mock() as mock, servers.wildflare(mock, "default") as proxy:
            passed.append(uvloop.run(streams(mock, proxy, args.streams)))
    if args.requests:
        with TemporaryDirectory() as folder, servers.mock() as mock:
            (policy := Path(folder, "policy.yaml")).write_text(POLICY)
            with servers.wildflare(mock, policy, "--audit-log", Path(folder, "audit.jsonl")) as proxy:
                passed.append(uvloop.run(requests(mock, proxy, args.requests)))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
