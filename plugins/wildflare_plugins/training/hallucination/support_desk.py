"""Invents the small documents of a support desk, and answers about them. The public data has none.

A line of `facts.txt` is one fact: a key and value, a question, true wordings, and false ones after a `!`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from wildflare_plugins.training.answers import Answer, read_answers
from wildflare_plugins.training.hallucination.wordings import lines, one_of

SOURCE = "support_desk"

_SAMPLE_DOCUMENTS = 15
_SLOT = re.compile(r"\{(\w+?)\d?\}")


class _Fact(NamedTuple):
    key: str
    value: str
    question: str
    true: list[str]
    false: list[str]


def support_desk(documents: int, random: Random) -> Iterator[Answer]:
    for _ in range(documents):
        # Neighbouring lines are on one subject, which is what makes them easy to confuse.
        start = random.randrange(len(lines("facts")))
        near = (lines("facts") * 2)[start : start + 7] + random.sample(lines("facts"), 2)
        absent, *present = (
            _filled(line, random) for line in random.sample(sorted(set(near)), random.randint(2, 7))
        )
        context = _document(present, random)
        fact = random.choice(present)
        answers = [(fact, random.choice(fact.true), ""), (absent, random.choice(absent.true), "neutral")]
        answers += [(other, random.choice(other.true), "") for other in random.sample(present, 1)]
        answers += [
            (fact, wording, "contradiction") for wording in random.sample(fact.false, min(1, len(fact.false)))
        ]
        for about, text, detail in answers:
            question = about.question if random.random() < 0.7 else ""
            if random.random() < 0.12:
                told, repeated = _slots_filled(one_of("circumstances", random), random).split(" > ")
                question, text = f"{told} {about.question}", f"{repeated}, and {text[0].lower()}{text[1:]}"
            yield Answer(question, context, text, bool(detail), SOURCE, detail=detail)


def _filled(line: str, random: Random) -> _Fact:
    record, question, *wordings = _slots_filled(line, random).split(" | ")
    key, value = record.split("=")
    true = [wording for wording in wordings if wording[0] != "!"]
    return _Fact(key, value, question, true, [wording[1:] for wording in wordings if wording[0] == "!"])


def _slots_filled(line: str, random: Random) -> str:
    values: dict[str, str] = {}
    return _SLOT.sub(lambda slot: values.setdefault(slot[0], one_of(slot[1], random)), line)


def _document(facts: list[_Fact], random: Random) -> str:
    match random.choice(["prose", "prose", "prose", "questions", "list", "table", "json"]):
        case "questions":
            return "\n".join(f"{fact.question} {random.choice(fact.true)}" for fact in facts)
        case "list":
            return "\n".join(f"- {fact.key.capitalize()}: {fact.value}" for fact in facts)
        case "table":
            return "\n".join(
                ["| Item | Details |\n|---|---|", *(f"| {fact.key} | {fact.value} |" for fact in facts)]
            )
        case "json":
            joint, truths = random.choice(["_", " "]), {"yes": True, "no": False}
            return json.dumps(
                {fact.key.replace(" ", joint): truths.get(fact.value, fact.value) for fact in facts}
            )
    return " ".join(random.choice(fact.true) for fact in facts)


def samples(check: Path | None) -> list[Answer]:
    """The answers on which an export is checked: the user's, or else some of these."""
    return read_answers([check]) if check else list(support_desk(_SAMPLE_DOCUMENTS, Random(0)))
