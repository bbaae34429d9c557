"""Wildflare beside the best peer at each task."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from race import corpus, page
from race.peers import TOXIC_BERT, install, install_wildflare, installed_megabytes
from race.personal_data import texts_with_six_values
from race.texts import Texts
from race.worker import INSULT, Entry, Worker, in_turns, running

_BANNED = "A quokka appears."
_SAFETY_TARGETS = {15: 15, 100: 15, 512: 10}
_TURNS = range(41, 61)
_STARTS = 5


class Row(NamedTuple):
    task: str
    ours: float
    peer: str
    theirs: float
    target: float
    show: Callable[[float], str] = page.duration

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def cells(self) -> list[str]:
        target = f"{self.target:g}x" + ", missed" * (self.ratio < self.target)
        return [
            self.task,
            self.show(self.ours),
            self.peer,
            self.show(self.theirs),
            f"{self.ratio:.3g}x",
            target,
        ]


def measure(folder: Path, share: int, page_file: Path | None) -> str:
    """One in `share` of the texts is used."""
    with TemporaryDirectory() as scratch:
        race = _Race(folder, share, Path(scratch))
        rows = [*race.models(), *race.patterns(), race.chat(), *race.start_up(), *race.weight()]
    table = page.table(["", "Wildflare", "peer", "peer's figure", "ratio", "target"], map(Row.cells, rows))
    if not page_file:
        return table
    file, places = page_file.with_name("performance-peers.png"), range(len(rows))
    with page.plot(file, [row.task for row in rows], "the peer's figure over ours") as axes:
        axes.barh(places, [row.ratio - 1 for row in rows], 0.6, left=1, color="#e8702a", label="measured")
        axes.plot([row.target for row in rows], places, "k|", markersize=14, label="target")
        axes.axvline(1, color="0.5", linewidth=1)
    return f"{table}\n\n![Each ratio beside its target]({file.name})"


class _Race:
    def __init__(self, folder: Path, share: int, scratch: Path) -> None:
        self._share, self._scratch = share, scratch
        self._python = install_wildflare(folder)
        python, model = install("llm_guard", folder)
        self._llm_guard = Entry("LLM Guard", ["llm_guard", model], INSULT, python)
        self._texts = {15: corpus.PROMPTS} | {
            tokens: corpus.of_tokens(tokens, Path(model, "vocab.txt")) for tokens in (100, 512)
        }
        python, model = install("detoxify", folder)
        self._detoxify = Entry("Detoxify", ["detoxify", model], INSULT, python)
        self._nemo = Entry("NeMo Guardrails", ["nemo", "quokka"], _BANNED, install("nemo", folder)[0])
        self._presidio = Entry("Presidio", ["presidio"], "I am a@example.com", install("presidio", folder)[0])
        self._safety = self._ours("safety", INSULT)
        self._keywords = self._ours("keywords", _BANNED, words=["quokka"])

    def models(self) -> list[Row]:
        same_model = self._ours("classifier", INSULT, model=TOXIC_BERT, labels=["toxic"], sentences=False)
        safety_rows, classifier_rows = [], []
        with Worker(self._llm_guard) as peer:
            for tokens, texts in self._texts.items():
                # Each size is cut from the same paragraphs, so it gets new processes, with empty caches.
                with running([self._safety, same_model]) as workers:
                    safety, classifier, theirs = in_turns([*workers, peer], texts[:: self._share])
                on = f"on {tokens} tokens"
                safety_rows.append(Row(f"`safety` {on}", safety, peer.title, theirs, _SAFETY_TARGETS[tokens]))
                classifier_rows.append(
                    Row(f"toxic-bert in `classifier` {on}", classifier, peer.title, theirs, 2)
                )
        return safety_rows + classifier_rows

    def patterns(self) -> Iterator[Row]:
        filler = Texts()
        sentences = [filler.of_tokens(15) for _ in range(6000 // self._share)]
        with running([self._keywords, self._nemo]) as workers:
            ours, theirs = in_turns(workers, sentences)
        yield Row("One `keywords` rule on a sentence", ours, self._nemo.title, theirs, 2)
        with running([self._ours("pii", self._presidio.must_stop, "mask"), self._presidio]) as workers:
            warm_up, texts = texts_with_six_values(10), texts_with_six_values(300 // self._share)
            in_turns(workers, warm_up, harmless=False)
            ours, theirs = in_turns(workers, texts, harmless=False)
        yield Row("`pii` masks six values in 1 KB", ours, self._presidio.title, theirs, 2)

    def chat(self) -> Row:
        default = Entry("Wildflare", ["wildflare", "default"], INSULT, self._python)
        chat = corpus.chat()
        with running([default, default]) as (growing, fresh):
            grown = growing.time([chat[: 2 * turn - 1] for turn in range(1, _TURNS.stop)])[-len(_TURNS) :]
            first = fresh.time([[chat[2 * turn - 2]] for turn in range(1, _TURNS.stop)])[-len(_TURNS) :]
        return Row("A 50-turn chat that grows by one turn", mean(grown), "our first turn", mean(first), 0.5)

    def start_up(self) -> Iterator[Row]:
        for kind, pair, target in [
            ("model", [self._safety, self._detoxify], 8),
            ("pattern", [self._keywords, self._nemo], 2),
        ]:
            # The first start only fills the file cache, and writes bytecode.
            _, *starts = ([*map(_start_up, pair)] for _ in range(1 + max(_STARTS // self._share, 1)))
            ours, theirs = map(mean, zip(*starts, strict=True))
            yield Row(f"New process to first {kind} verdict", ours, pair[1].title, theirs, target)

    def weight(self) -> Iterator[Row]:
        texts = [texts[0] for texts in self._texts.values()] + [f"{self._texts[512][1]} {INSULT}"]
        ours, theirs = (_peak(entry, texts) for entry in (self._safety, self._detoxify))
        yield Row("Peak memory with `safety`", ours, self._detoxify.title, theirs, 5, page.megabytes)
        ours, theirs = map(installed_megabytes, (self._python, self._llm_guard.python))
        yield Row("Plain install", ours, self._llm_guard.title, theirs, 1.5, page.megabytes)

    def _ours(self, plugin: str, must_stop: str, action: str = "block", **options: Any) -> Entry:
        rule = {"id": "rule", "detect": plugin, "action": action, "with": options}
        policy = self._scratch / f"{plugin}.yaml"
        policy.write_text(json.dumps({"version": 1, "input": [rule]}))
        return Entry("Wildflare", ["wildflare", str(policy)], must_stop, self._python)


def _start_up(entry: Entry) -> float:
    with Worker(entry) as worker:
        return worker.seconds_to_first_verdict


def _peak(entry: Entry, texts: Sequence[str]) -> float:
    with Worker(entry) as worker:
        worker.time(texts, harmless=False)
        return worker.peak_megabytes
