"""The evidence for an answer, ready to search."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from math import log

from wildflare.plugin import Context, fold, sentences
from wildflare_plugins._claims.chatter import is_question, without_markup, without_yes_or_no, yes_or_no
from wildflare_plugins._claims.layouts import entries
from wildflare_plugins._claims.names import parts, short_forms
from wildflare_plugins._claims.sources import source_sentences
from wildflare_plugins._claims.statements import Statement, read
from wildflare_plugins._claims.values import Value

_CLOSEST = 6
# A search reads this many entries, rarest terms first, so its time does not depend on the evidence's size.
_SEARCH_BUDGET = 300
_LARGE_EVIDENCE = 30_000
_LONGEST_QUOTE = 1000
_PRONOUN = re.compile(r"(?:He|She|It|They|His|Her|Its|Their) ")


@dataclass(slots=True, eq=False)
class Fact:
    """A statement of the evidence."""

    statement: Statement
    text: str
    """As the source has it."""
    topic: frozenset[str]
    """The terms of its passage's title, of the heading or label above it, and of what its "it" is."""
    quotable: bool
    """Whether a reason or a repair may copy from it."""
    asserted: bool = True
    """False for a question that its passage does not answer with yes or no."""
    is_sentence: bool = False
    """Whether its text is a whole sentence of prose, which an answer could use as it is."""
    is_record: bool = False
    """Whether it is a cell of a table, or a value in JSON."""
    previous: Fact | None = field(default=None, repr=False)
    opening: Fact | None = field(default=None, repr=False)
    """The first fact under the same heading, or in the same object, unless this is it."""
    position: int = 0
    passage: int = 0
    """Which of the passages it is from, if it is quotable."""

    @property
    def quote(self) -> str:
        return self.text if self.quotable else ""


class EvidenceIndex:
    """Never changes once built, so threads share it."""

    def __init__(self, passages: tuple[tuple[str, str], ...], background: tuple[str, ...]) -> None:
        self.facts: list[Fact] = []
        for number, (title, text) in enumerate(passages):
            for fact in _facts(title, text, quotable=True):
                fact.passage = number
                self.facts.append(fact)
        for text in background:
            self.facts += _facts("", text, quotable=False)
        self._wordings = {
            wording
            for fact in self.facts
            if fact.asserted
            for wording in (_wordings(fact) if fact.quotable else [fact.statement.wording])
        }
        self._places: dict[str, list[int]] = {}
        for at, fact in enumerate(self.facts):
            fact.position = at
            for term in fact.statement.terms | fact.topic:
                self._places.setdefault(term, []).append(at)
        self.values = KnownValues((fact.statement for fact in self.facts), self._places)

    def states(self, claim: Statement) -> bool:
        """Whether the evidence holds the claim word for word."""
        return claim.wording in self._wordings

    def weight(self, terms: Iterable[str]) -> float:
        """How much these terms tell: a rare one more than a common one."""
        return sum(sorted(log(2 + len(self.facts) / len(self._places.get(term, [0]))) for term in terms))

    def closest(self, terms: Set[str], most: int = _CLOSEST) -> list[Fact]:
        """The facts that share most of these terms, best first."""
        overlap: defaultdict[int, float] = defaultdict(float)
        budget = _SEARCH_BUDGET
        for _, term in sorted((len(self._places.get(term, ())), term) for term in terms):
            weight, places = self.weight([term]), self._places.get(term, [])[:budget]
            budget -= len(places)
            for at in places:
                overlap[at] += weight
        shortlist = [self.facts[at] for at in nlargest(3 * most, overlap, key=overlap.__getitem__)]
        return nlargest(most, shortlist, key=lambda fact: self.weight(terms & fact.statement.terms))


class KnownValues:
    """Says whether a value occurs anywhere in some statements."""

    def __init__(self, statements: Iterable[Statement], terms: Iterable[str] = ()) -> None:
        self.sorts: set[str] = set()
        self._words = set(terms)
        self._short_forms: set[str] = set()
        numbers: defaultdict[tuple[object, ...], dict[float, Value]] = defaultdict(dict)
        for statement in statements:
            self._words |= statement.terms
            for value in (mention.value for mention in statement.mentions):
                self.sorts.add(value.sort)
                self._words |= value.words
                if value.figure is not None:
                    numbers[value.scale, value.unit, value.offset, value.counts_things][value.figure] = value
                elif value.sort == "name":
                    self._words |= parts(value.text)
                    self._short_forms |= short_forms(value)
        self._numbers = [sorted(group.values(), key=_figure) for group in numbers.values()]

    def __contains__(self, value: Value) -> bool:
        if value.figure is not None:
            return any(map(value.agrees_with, self._nearest(value)))
        if value.sort == "name" and (value.words <= self._short_forms or short_forms(value) & self._words):
            return True
        return value.words <= self._words

    def has_term(self, term: str) -> bool:
        return term in self._words

    def knows_part_of(self, value: Value) -> bool:
        return not value.words.isdisjoint(self._words)

    def _nearest(self, value: Value) -> Iterator[Value]:
        """In each unit, the numbers that lie on either side of this one."""
        for group in self._numbers:
            converted = (value.amount - group[0].offset) / group[0].unit
            figure = converted if value.scale and value.scale == group[0].scale else _figure(value)
            at = bisect_left(group, figure, key=_figure)
            yield from group[max(at - 1, 0) : at + 1]


def index_for(context: Context) -> EvidenceIndex:
    """The index of a context's evidence. It is kept a while, as a stream asks again for each sentence."""
    passages = tuple((passage.title, passage.text) for passage in context.passages or ())
    size = sum(len(title) + len(text) for title, text in passages) + sum(map(len, context.background))
    return (_few_large if size > _LARGE_EVIDENCE else _many_small)(passages, tuple(context.background))


_many_small = lru_cache(maxsize=32)(EvidenceIndex)
_few_large = lru_cache(maxsize=2)(EvidenceIndex)


def statements_in(text: str) -> Iterator[Statement]:
    for start, end in source_sentences(text):
        yield from read(without_markup(fold(text[start:end])))


def _facts(title: str, text: str, *, quotable: bool) -> Iterator[Fact]:
    topic: frozenset[str] = frozenset()
    reply, asks = yes_or_no(fold(text[:20])), is_question(fold(title).strip())
    for heading in statements_in(title):
        topic = frozenset(heading.terms)
        if asks and reply is False and heading.clauses:
            heading.clauses[-1].negated ^= True
        answered = f"{title} {'Yes' if reply else 'No'}." if asks else title
        asserted = not asks or reply is not None
        yield Fact(heading, answered[:_LONGEST_QUOTE], topic, quotable and asserted, asserted)
    label, about, previous = "", topic, None
    subject: frozenset[str] = frozenset()
    for entry in entries(text):
        if entry.label != label:
            label, previous = entry.label, None
            about = topic.union(*(statement.terms for statement in statements_in(label)))
        plain = fold(entry.meaning)
        statements, asks = list(read(without_markup(plain))), is_question(plain)
        whole = len(statements) == 1 and len(entry.written) <= _LONGEST_QUOTE
        for statement in statements:
            part = plain[statement.start : min(statement.end, statement.start + _LONGEST_QUOTE)]
            fact = Fact(statement, entry.written if whole else part, about, quotable and not asks, not asks)
            if previous and _PRONOUN.match(plain):
                fact.topic = about | subject
            else:
                subject = _subject(statement)
            fact.is_sentence, fact.previous = whole and entry.is_prose, previous
            fact.is_record = entry.meaning != entry.written
            fact.opening = previous and (previous.opening or previous)
            yield (previous := fact)


def _subject(statement: Statement) -> frozenset[str]:
    """What a following "it" most likely is: the name that opens a statement, or else its first word."""
    first = frozenset(islice(statement.words, 1))
    return next((name.terms for name in statement.mentions[:1] if first <= name.terms), first)


def _wordings(fact: Fact) -> Iterator[int]:
    """The forms in which an answer can repeat a fact."""
    yield fact.statement.wording
    text = fold(fact.text)
    # An answer is cut at more places than a source: after "Inc.", say.
    parts = [text[start:end] for start, end in sentences(text)]
    if len(parts) > 1 or text.startswith("|") or yes_or_no(text) is not None:
        for part in (*parts, *map(without_yes_or_no, parts[:1] if fact.is_sentence else ())):
            yield from (statement.wording for statement in read(without_markup(part)))


def _figure(value: Value) -> float:
    return value.figure or 0.0
