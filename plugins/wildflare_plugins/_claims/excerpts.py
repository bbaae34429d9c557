"""Chooses what the model reads for a claim: the few sentences of the evidence that bear on it most."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from wildflare.plugin import fold
from wildflare_plugins._claims.index import EvidenceIndex, Fact, statements_in

_CANDIDATES = 20
# What a term is still worth once a chosen fact has it, and what one is worth that only the question has.
_REPEATED, _ASKED = 0.35, 0.4
_QUESTION_CHARACTERS = 300


def terms_in(text: str) -> set[str]:
    return {term for statement in statements_in(text) for term in statement.terms}


def ending(question: str) -> str:
    """The end of a long message, which is where it asks."""
    return " ".join(fold(question[-_QUESTION_CHARACTERS:]).split())


def excerpt(index: EvidenceIndex, terms: Set[str], asked: Set[str], room: int) -> list[Fact]:
    """Facts that cover a claim's terms and its question's, most telling first, up to `room` characters."""
    chosen: dict[Fact, None] = {}
    for fact in _by_worth(index, terms, asked):
        if fact not in chosen and (len(fact.text) < room or not chosen):
            chosen[fact] = None
            room -= len(fact.text) + 1
    return list(chosen)


def premise(facts: Sequence[Fact]) -> str:
    """The facts in the source's order, one to a line. The cells of a table's row share one text."""
    texts = (fact.text for fact in sorted(facts, key=lambda fact: fact.position))
    return fold("\n".join(text for text, _ in groupby(texts)))


def _by_worth(index: EvidenceIndex, terms: Set[str], asked: Set[str]) -> Iterator[Fact]:
    worth = {term: index.weight([term]) * (1 if term in terms else _ASKED) for term in sorted(terms | asked)}
    shared = {
        fact: sorted(worth.keys() & (fact.statement.terms | fact.topic))
        for fact in index.closest(worth.keys(), _CANDIDATES)
    }
    best = []
    while shared:
        best.append(fact := max(shared, key=lambda fact: sum(worth[term] for term in shared[fact])))
        for term in shared.pop(fact):
            worth[term] *= _REPEATED
        yield fact
        # A row needs its header, a value the name of its object, and "She won" the sentence before.
        if not fact.is_sentence:
            yield _opening(fact)
        elif fact.previous and (len(best) == 1 or not fact.topic <= _opening(fact).topic):
            yield fact.previous
    # A paraphrase may share no word with its source, so any room that is left goes to the neighbours.
    for at in [fact.position for fact in best[:3]] + [0]:
        yield from index.facts[max(at - 1, 0) : at + _CANDIDATES // 2]


def _opening(fact: Fact) -> Fact:
    return fact.opening or fact
