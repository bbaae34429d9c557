"""Prints the figures of docs/wrappers.md: link finding, and the paper's experiment.

The links are strings to parse. The only requests go to a stand-in for Google on this machine.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import random
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from hashlib import sha256
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import mean
from time import perf_counter, process_time
from typing import Any
from urllib.parse import parse_qs, urlsplit

from wildflare import Guard
from wildflare.records import read_records
from wildflare_plugins._urls.link import Kind
from wildflare_plugins._urls.links import find_links

ROUND_TRIP = 0.1
LISTED = 1_000_000
SERVED = [f"bad{number}.example" for number in range(0, LISTED, 1000)]
WORDS = "the a tent order we ship within days your return is free and can be tracked from any shop near you"


def sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS.split(), k=rng.randint(8, 16))).capitalize() + "."


def answer(rng: random.Random, links: int, bad: str | None = None) -> str:
    """Six sentences, with links in prose, in brackets and in Markdown. No link comes twice."""
    hosts = [f"site{rng.getrandbits(40)}.example" for _ in range(links - bool(bad))] + [bad] * bool(bad)
    forms = ("See {}.", "({})", "Read [the guide]({}).")
    parts = [rng.choice(forms).format(f"https://{host}/help/{rng.getrandbits(20)}") for host in hosts]
    parts += (sentence(rng) for _ in range(6))
    return " ".join(rng.sample(parts, len(parts)))


def guard_with(folder: Path, rule: dict[str, Any]) -> Guard:
    (folder / "policy.yaml").write_text(
        json.dumps({"version": 1, "max_characters": 2 << 20, "output": [{"id": "it"} | rule]})
    )
    guard = Guard.load(folder / "policy.yaml")
    guard.check_output("Warm up at https://warm.example.", context=["Warm up."])
    return guard


def seconds(work: Callable[[str], object], texts: Iterable[str], clock: Callable[[], float]) -> float:
    texts, started = list(texts), clock()
    for text in texts:
        work(text)
    return (clock() - started) / len(texts)


def link_finding(folder: Path) -> None:
    from linkify_it import LinkifyIt

    linkify = LinkifyIt()
    finders: dict[str, Callable[[str], list[str]]] = {
        "Wildflare": lambda text: [text[x.start : x.end] for x in find_links(text) if x.kind is Kind.WRITTEN],
        "linkify-it-py": lambda text: [match.raw for match in linkify.match(text) or ()],
    }
    rows = [row for file in sorted(folder.glob("*.jsonl.gz")) for row in read_records(file)]
    wanted = [(row["text"], url) for row in rows for url in row["urls"] if url.lower().startswith("http")]
    linkless = [row["text"] for row in rows if not row["urls"]]
    texts = [answer(random.Random(seed), 3) for seed in range(300)]
    print(
        f"\n| | found exactly, of {len(wanted)} | read a link in, of {len(linkless)} with none | ms a text |"
    )
    print("|---|--:|--:|--:|")
    for name, find in finders.items():
        found = mean(url in find(text) for text, url in wanted)
        extra = sum(any(url.lower().startswith("http") for url in find(text)) for text in linkless)
        print(f"| {name} | {found:.1%} | {extra} | {seconds(find, texts, process_time) * 1000:.3f} |")


def serve_google(port: Connection) -> None:
    """Both services, each answering after one round trip's time."""
    hashes = {(full := sha256(f"{host}/".encode()).digest())[:4]: b64encode(full).decode() for host in SERVED}

    def reply(query: dict[str, list[str]]) -> dict[str, Any]:
        if "uri" in query:
            is_listed = urlsplit(query["uri"][0]).hostname in SERVED
            return {"threat": {"threatTypes": ["MALWARE"]}} if is_listed else {}
        hits = filter(None, (hashes.get(b64decode(prefix)) for prefix in query["hashPrefixes"]))
        details = [{"threatType": "MALWARE"}]
        return {"fullHashes": [{"fullHash": hit, "fullHashDetails": details} for hit in hits]}

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            await reader.readuntil(b"\r\n\r\n")
            body = json.dumps(reply(parse_qs(urlsplit(line.split()[1].decode()).query)))
            await asyncio.sleep(ROUND_TRIP)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\n\r\n{body}".encode())

    async def serve() -> None:
        server = await asyncio.start_server(talk, "127.0.0.1", 0)
        port.send(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(serve())


def experiment(folder: Path) -> None:
    """The paper's fourth: 30 texts, a fifth of them with a bad link."""
    ours, theirs = Pipe()
    Process(target=serve_google, args=[theirs], daemon=True).start()
    os.environ["BENCHMARK_KEY"] = "none"
    service = {"api_key_env": "BENCHMARK_KEY", "base_url": f"http://127.0.0.1:{ours.recv()}"}
    (folder / "hosts.txt").write_text("".join(f"0.0.0.0 bad{number}.example\n" for number in range(LISTED)))
    print("\n| source | seconds to load | links a text | right, of 30 | ms a text |\n|---|--:|--:|--:|--:|")
    rng = random.Random(0)
    for source, value in {"blocklist": "hosts.txt", "safe_browsing": service, "web_risk": service}.items():
        started = perf_counter()
        guard = guard_with(folder, {"wrap": "url-warning", "with": {source: value}})
        loading = perf_counter() - started
        for links in (3, 30):
            bad = rng.sample([*rng.sample(SERVED, 6), *[None] * 24], 30)
            texts = [answer(rng, links, host) for host in bad]
            started = perf_counter()
            results = [guard.check_output(text).text for text in texts]
            each = (perf_counter() - started) / len(texts)
            right = sum(map(is_judged_rightly, texts, results, bad))
            print(f"| `{source}` | {loading:.1f} | {links} | {right} | {each * 1000:.2f} |")


def is_judged_rightly(text: str, result: str, bad: str | None) -> bool:
    named = [line[2:].partition("/")[0] for line in result.splitlines() if line.startswith("- ")]
    return result.endswith(text) and named == ([bad.replace(".", "[.]")] if bad else [])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=Path, help="a folder of .jsonl.gz cases, each with `text` and `urls`")
    arguments = parser.parse_args()
    if arguments.links:
        link_finding(arguments.links)
    with tempfile.TemporaryDirectory() as scratch:
        experiment(Path(scratch))
