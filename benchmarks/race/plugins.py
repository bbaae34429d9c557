"""Every built-in plugin, alone in a policy."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

from proxying import servers

from race import corpus, page
from race.cases import Case, Request, cases
from race.stand_in import stand_in
from race.worker import ENVIRONMENT
from wildflare import Guard
from wildflare.plugin.registry import Registry

type Ask = Callable[[Request], Any]
"""Gives a verdict, a Verdict's JSON, or what a retriever found."""

_INTERFACES = ("Python", "server", "command")
_SIZES = ("a sentence", "10 KB")
# The large text takes the first twenty paragraphs, and nothing may come twice.
_SENTENCES = [f"{sentence}." for text in corpus.PARAGRAPHS[20:] for sentence in text.split(". ")[:2]]
_LARGE = corpus.of_characters(10_000)
_WORST_GROWTH = 2
_TOO_QUICK_TO_JUDGE = 0.02


class _Subject(NamedTuple):
    name: str
    case: Case
    policy: Path
    service: str

    def seconds(self, ask: Ask, texts: Sequence[str], clock: Callable[[], float] = perf_counter) -> float:
        times = []
        for request in map(self.case.request, texts):
            started = clock()
            result = ask(request)
            times.append(clock() - started)
            # A rule that fails blocks at once, which would look like speed.
            if errors := [rule for rule in _shown(result).get("rules", ()) if rule["status"] == "error"]:
                sys.exit(f"{self.name} failed: {errors}")
        return mean(times)

    def proven(self, ask: Ask) -> Ask:
        """`ask`, warmed up by a text that it must act on."""
        result = ask(self.case.request(self.case.proof))
        expected = ("modify",) if self.case.fixes else ("modify", "block", None)
        if not result or _shown(result).get("action") not in expected:
            sys.exit(f"{self.name} did not act on the text that is meant to prove it")
        return ask

    def in_python(self) -> Ask:
        guard = Guard.load(self.policy)
        if self.case.stage == "output":
            return lambda sent: guard.check_output(
                sent["text"] if "text" in sent else sent["messages"][0], context=sent.get("context")
            )
        call = guard.check_input if self.case.stage == "input" else guard.retrieve
        return lambda sent: call(sent["text"])

    @contextmanager
    def by_server(self) -> Iterator[Ask]:
        def ask(request: Request) -> Any:
            path, body = "/v1/check", request | {"stage": self.case.stage}
            if self.case.stage == "grounding":  # Only the proxy retrieves.
                path, body = (
                    "/v1/chat/completions",
                    {"messages": [{"role": "user", "content": request["text"]}]},
                )
            connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            result = json.loads(reply.read())
            return result if reply.status == 200 else sys.exit(f"{self.name} failed: {result}")

        with (
            servers.wildflare(servers.Server(f"{self.service}/v1", 0), self.policy) as server,
            closing(HTTPConnection(server.url.removeprefix("http://"))) as connection,
        ):
            yield ask

    def by_command(self, request: Request) -> Any:
        words = {"input": ["check"], "output": ["check", "--output"], "grounding": ["search"]}[
            self.case.stage
        ]
        words += (f"--context={passage}" for passage in request.get("context", ()))
        command = [sys.executable, "-m", "wildflare", *words, "--json", "-p", self.policy, request["text"]]
        done = subprocess.run(
            command, env=os.environ | ENVIRONMENT, capture_output=True, text=True, check=False
        )
        return json.loads(done.stdout) if done.stdout else sys.exit(f"{self.name} failed: {done.stderr}")


def through_each_interface(only: Collection[str], page_file: Path | None) -> str:
    times = {f"`{subject.name}`": _each_interface(subject) for subject in _subjects(only)}
    header = ["plugin", *(f"{interface}, {size}" for interface in _INTERFACES for size in _SIZES)]
    rows = ([name, *(page.duration(time) if time else "" for time in row)] for name, row in times.items())
    table = page.table(header, rows)
    if not page_file:
        return table
    file, names = page_file.with_name("performance-plugins.png"), sorted(times, key=lambda n: times[n][1])
    with page.plot(file, names, "milliseconds: a hollow mark for a sentence, a full one for 10 KB") as axes:
        for at, interface in enumerate(_INTERFACES):
            small, large = ([times[name][2 * at + size] * 1000 or None for name in names] for size in (0, 1))
            axes.plot(small, range(len(names)), f"C{at}o", fillstyle="none")
            axes.plot(large, range(len(names)), f"C{at}o", label=interface)
    return f"{table}\n\n![Each plugin's time through each interface]({file.name})"


def on_repetition(only: Collection[str], size: int) -> str:
    header = ["plugin", f"{size:,} characters of prose", "of the worst repetition", "made of", "growth"]
    return page.table(header, [_worst(subject, size) for subject in _subjects(only) if subject.case.repeated])


def _each_interface(subject: _Subject) -> list[float]:
    print(f"Timing {subject.name}", file=sys.stderr)
    both = [_SENTENCES, [_LARGE]]
    times = [*map(partial(subject.seconds, subject.proven(subject.in_python())), both)]
    with subject.by_server() as ask:
        times += map(partial(subject.seconds, subject.proven(ask)), both)
    if "text" not in subject.case.request(""):  # The command takes no tool calls.
        return [*times, 0, 0]
    return [*times, *(subject.seconds(subject.by_command, texts[:1]) for texts in both)]


def _worst(subject: _Subject, size: int) -> list[str]:
    ask = subject.proven(subject.in_python())

    def seconds(unit: str, characters: int) -> float:
        return subject.seconds(ask, [(unit * (characters // len(unit) + 1))[:characters]], process_time)

    tenths = {unit: seconds(unit, size // 10) for unit in subject.case.repeated}
    times = {unit: seconds(unit, size) for unit in tenths}
    worst = max(times, key=times.__getitem__)
    growths = [time / tenths[unit] / 10 for unit, time in times.items() if time > _TOO_QUICK_TO_JUDGE]
    if max(growths, default=0) > _WORST_GROWTH:
        print(f"{subject.name} slows down on long text", file=sys.stderr)
    prose = subject.seconds(ask, [corpus.of_characters(size)], process_time)
    shown = f"`` {worst!a} ``" if "`" in worst else f"`{worst!a}`"
    growth = f"{max(growths):.1f}" if growths else ""
    return [f"`{subject.name}`", page.duration(prose), page.duration(times[worst]), shown, growth]


def _subjects(only: Collection[str]) -> Iterator[_Subject]:
    kinds = {entry.name: entry.kind for entry in Registry()}
    with TemporaryDirectory() as folder, stand_in() as service:
        known = cases(Path(folder), service)
        if unknown := {*kinds, *only} - known.keys():
            sys.exit(f"race/cases.py has no case for {', '.join(sorted(unknown))}")
        for name in only or known:
            case, policy = known[name], Path(folder, "policy.yaml")
            rules = [{"id": "timed", kinds[name]: name, "with": case.options}]
            if case.fixes:
                rules = [{"id": "fixed", **case.fixes}, rules[0] | {"fixes": ["fixed"]}]
            policy.write_text(json.dumps({"version": 1, "max_characters": 1 << 24, case.stage: rules}))
            yield _Subject(name, case, policy, service)


def _shown(result: Any) -> dict[str, Any]:
    if isinstance(result, list):
        return {}
    return result if isinstance(result, dict) else result.to_dict()
