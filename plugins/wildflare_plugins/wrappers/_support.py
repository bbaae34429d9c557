"""Which passages bear a sentence out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wildflare.plugin import Context, Passage, fold
from wildflare_plugins._claims import THRESHOLD
from wildflare_plugins._claims.chatter import claim_in
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins._claims.index import Fact, index_for
from wildflare_plugins._claims.statements import read_claim

# A single word in common may well be chance.
_FEWEST_TERMS = 2


class Support:
    def __init__(self, passages: Sequence[Passage]) -> None:
        # System messages and tool results cannot be cited, and a question proves nothing.
        context = Context("output", passages=passages)
        self._checker, self._index = Checker(context), index_for(context)

    def sources(self, sentence: str) -> list[tuple[int, str]]:
        """The position of each passage that it rests on, with the words there. Empty if it is in doubt."""
        plain = fold(sentence)
        facts = [
            fact for statement in read_claim(claim_in(plain) or "") for fact in self._cover(statement.terms)
        ]
        if facts and (doubt := self._checker.check(plain)) and doubt.score < THRESHOLD:
            return [(fact.passage, fact.quote) for fact in facts]
        return []

    def _cover(self, terms: set[str]) -> Iterator[Fact]:
        """The fewest facts that hold these terms."""
        facts, left = [fact for fact in self._index.closest(terms) if fact.quotable], set(terms)
        while facts and left:
            best = max(facts, key=lambda fact: self._index.weight(left & (fact.statement.terms | fact.topic)))
            shared = left & (best.statement.terms | best.topic)
            if len(shared) < min(_FEWEST_TERMS, len(terms)):
                return
            left -= shared
            yield best
