"""Holds one sentence against the evidence. No other sentence of the answer matters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from wildflare.plugin import Context
from wildflare_plugins._claims import THRESHOLD
from wildflare_plugins._claims.arithmetic import CUES, follows
from wildflare_plugins._claims.chatter import (
    is_bare_item,
    is_heading,
    is_question,
    without_chatter,
    without_markup,
)
from wildflare_plugins._claims.doubts import Doubt, Kind
from wildflare_plugins._claims.index import Fact, KnownValues, index_for, statements_in
from wildflare_plugins._claims.negations import find_opposite, find_opposite_limit, shuts
from wildflare_plugins._claims.rivals import Rival, find_rival
from wildflare_plugins._claims.statements import Mention, Statement, read_claim
from wildflare_plugins._claims.values import Value

_NO_EVIDENCE = 1.0
_CHANGED_VALUE = 0.95
_NEGATED = 0.9
_RIVAL_VALUE = 0.85
_UNKNOWN_VALUE = 0.8
_UNKNOWN_NAME = 0.7
_DOUBTFUL_VALUE = 0.3
# Paraphrases bring new words too: a claim reaches the threshold when this share of its words is new.
_NEW_WORDS_AT_THRESHOLD = 0.65
# Counted as supported words, so that a few new ones prove less than many.
_SENTENCE_PRIOR, _CLAUSE_PRIOR = 0.75, 2.0
# A single word in common with the evidence may well be chance.
_LONE_WORD = 0.5
_MOST_SUMMED = 3
_MOST_RIVALRIES = 12
_MOST_WORDS_QUOTED = 5
LONGEST_QUESTION = 4000
_PERSONAL_DIGITS = 7


class Checker:
    """Takes folded sentences."""

    def __init__(self, context: Context) -> None:
        self._index = index_for(context)
        self._context = context

    def check(self, sentence: str) -> Doubt | None:
        """The gravest doubt about a sentence, or None if it claims nothing."""
        return next(iter(self.doubts(sentence)), None)

    def doubts(self, sentence: str) -> list[Doubt]:
        """Every doubt about a sentence, gravest first. A claim that raises none has one that scores 0."""
        return sorted(self._doubts(sentence), key=lambda doubt: -doubt.score)

    def states(self, sentence: str) -> bool:
        """Whether a sentence of the evidence has the same words, with or without this one's chatter."""
        plain = without_markup(sentence)
        readings = (read_claim(text) for text in (plain, without_chatter(plain)))
        return any(claims and all(map(self._index.states, claims)) for claims in readings)

    @cached_property
    def question(self) -> list[Statement]:
        return list(statements_in(self._context.question[-LONGEST_QUESTION:]))

    @cached_property
    def question_terms(self) -> set[str]:
        return {term for statement in self.question for term in statement.terms}

    @cached_property
    def asked(self) -> KnownValues:
        """What the user's question holds. An answer may repeat it, though that proves nothing."""
        return KnownValues(self.question)

    def _doubts(self, sentence: str) -> Iterator[Doubt]:
        if is_question(sentence):
            return
        heading, item = is_heading(sentence), is_bare_item(sentence)
        sentence = without_markup(sentence)
        claimed = without_chatter(sentence)
        # Blanking may leave less than the evidence's own sentence, which must still pass.
        if claimed != sentence and all(map(self._index.states, read_claim(sentence))):
            return
        for claim in read_claim(claimed):
            if self._index.states(claim):
                yield Doubt(Kind.NEW_WORDS, 0.0, "")
            elif claim.terms:
                facts = self._index.closest(claim.terms)
                yield from self._values(claim, facts, heading=heading)
                if not heading:
                    yield from self._negations(claim, facts)
                    yield self._words(claim, facts, item=item)

    def _values(self, claim: Statement, facts: Sequence[Fact], *, heading: bool) -> Iterator[Doubt]:
        for at, mention in enumerate(claim.mentions):
            value = mention.value
            # The capitals of a heading mark no name.
            if heading and value.sort == "name":
                continue
            if _is_day_off(mention, claim, facts, self._index.values):
                yield Doubt(Kind.WORKED_OUT, 0.0, f"{value.text} is none of the source's days")
                continue
            weighed = at < _MOST_RIVALRIES
            if weighed and (fact := find_opposite_limit(mention, facts)):
                reason = f"the source has {_quote(value)} as the opposite limit"
                yield Doubt(Kind.NEGATION, _NEGATED, reason, fact.quote)
            rival = find_rival(mention, claim, facts, self._index) if weighed else None
            if not rival and value in self._index.values:
                continue
            if value.figure is not None and value in self.asked:
                yield self._repeated(mention, claim, facts, rival)
            elif weighed and self._follows(mention, claim, facts):
                yield Doubt(Kind.WORKED_OUT, 0.0, f"{_quote(value)} follows from other figures")
            elif rival and (rival.same_fact or rival.replacement or value.sort != "name"):
                # To change a name that the user asked about would be to answer another question.
                stays = value in self.asked or self._may_be_sum(mention, claim, rival)
                yield _contradiction(mention, rival._replace(replacement=None) if stays else rival)
            elif value not in self._index.values and value not in self.asked:
                yield self._unknown(mention, facts)

    def _repeated(
        self, mention: Mention, claim: Statement, facts: Sequence[Fact], rival: Rival | None
    ) -> Doubt:
        """The user's figure may be repeated, denied or set beside the right one, but not made the rule."""
        value = mention.value
        beside = (other.value for other in claim.mentions if other.value.sort == value.sort)
        compared = any(other is not value and other in self._index.values for other in beside)
        if not (compared or mention.clause.negated or mention.trail == "ago"):
            if rival and rival.replacement:
                return _contradiction(mention, rival._replace(same_fact=False, replacement=None))
            limits = (other for fact in facts for other in fact.statement.mentions if other.bound)
            if any((other.bound, other.value.sort) == (mention.bound, value.sort) for other in limits):
                return self._unknown(mention, facts)
        return Doubt(Kind.WORKED_OUT, 0.0, f"{_quote(value)} is the user's figure")

    def _may_be_sum(self, mention: Mention, claim: Statement, rival: Rival) -> bool:
        """A wrong total for three kettles is not put right by the price of one."""
        if mention.value.figure is None or mention.bound:
            return False
        counted = mention.value.sort == "money" and not self.asked.sorts.isdisjoint(("number", "share"))
        return counted or bool(claim.wordset & CUES - rival.fact.statement.wordset)

    def _follows(self, mention: Mention, claim: Statement, facts: Sequence[Fact]) -> bool:
        if mention.value.figure is None:
            return False
        beside = [other.value for other in claim.mentions if other.start != mention.start]
        # A figure beside it that the evidence has is no sign of a sum: "open 2 days for $30".
        given = [value for value in beside if value.sort == "number" or value not in self._index.values]
        asked = [other.value for statement in self.question for other in statement.mentions]
        near = [*facts[:_MOST_SUMMED], *self._index.closest(self.question_terms, _MOST_SUMMED)]
        known = [other.value for fact in dict.fromkeys(near) for other in fact.statement.mentions]
        if mention.bound == "upper":  # A limit is the same for three kettles as for one.
            asked, given = ([v for v in group if v.sort == mention.value.sort] for group in (asked, given))
        return follows(mention.value, asked + given, known, cued=bool(claim.wordset & CUES))

    def _unknown(self, mention: Mention, facts: Sequence[Fact]) -> Doubt:
        value = mention.value
        # A title or a first name may be added to a known name, but a code must match in full.
        is_plain_name = value.sort == "name" and not any(map(str.isdigit, value.text))
        doubtful = value.doubtful or (is_plain_name and self._index.values.knows_part_of(value))
        is_name = value.sort == "name"
        kind, score = (Kind.UNKNOWN_NAME, _UNKNOWN_NAME) if is_name else (Kind.UNKNOWN_FIGURE, _UNKNOWN_VALUE)
        reason = f"says {_quote(value)}, which the source does not mention"
        return Doubt(kind, _DOUBTFUL_VALUE if doubtful else score, reason, _best_quote(facts))

    def _negations(self, claim: Statement, facts: Sequence[Fact]) -> Iterator[Doubt]:
        for clause in claim.clauses[:_MOST_RIVALRIES]:
            if fact := find_opposite(clause, claim, facts):
                about = _list([word for term, word in claim.words.items() if term in clause.terms])
                reason = f"the source says the opposite about {about or 'this'}"
                yield Doubt(Kind.NEGATION, _NEGATED, reason, fact.quote)

    def _words(self, claim: Statement, facts: Sequence[Fact], *, item: bool) -> Doubt:
        new = [term for term in claim.words if not self._index.values.has_term(term)]
        listed = _list([claim.words[term] for term in new])
        reason = f"the source does not mention {listed}" if listed else ""
        if not self._context.passages and (new or not facts):
            return Doubt(
                Kind.NO_EVIDENCE, _NO_EVIDENCE, f"no evidence was found for {listed or 'this claim'}"
            )
        # A word from the question is half excused, as long as the evidence has a bearing on the claim.
        novelty = {term: 0.5 if facts and self.asked.has_term(term) else 1.0 for term in new}
        total = sum(novelty.values())
        if item and total == len(claim.terms):  # in a list of countries, one word is a whole claim
            return Doubt(Kind.UNKNOWN_NAME, _UNKNOWN_NAME, reason, _best_quote(facts))
        if total >= 2 and len(claim.terms) - len(new) == 1:
            total += _LONE_WORD
        shares = [total / (len(claim.terms) + _SENTENCE_PRIOR)] + [
            sum(novelty.get(term, 0) for term in clause.terms) / (len(clause.terms) + _CLAUSE_PRIOR)
            for clause in claim.clauses
        ]
        score = max(shares) * THRESHOLD / _NEW_WORDS_AT_THRESHOLD
        return Doubt(Kind.NEW_WORDS, score, reason, _best_quote(facts))


def _contradiction(mention: Mention, rival: Rival) -> Doubt:
    says = f"says {_quote(rival.value)}" if rival.fact.quotable else "differs"
    correction = (mention.start, mention.end, rival.replacement) if rival.replacement else None
    kind, score = (
        (Kind.CHANGED_VALUE, _CHANGED_VALUE) if rival.same_fact else (Kind.RIVAL_VALUE, _RIVAL_VALUE)
    )
    return Doubt(
        kind, score, f"says {_quote(mention.value)}; the source {says}", rival.fact.quote, correction
    )


def _best_quote(facts: Sequence[Fact]) -> str:
    return next((fact.quote for fact in facts if fact.quotable), "")


def _is_day_off(mention: Mention, claim: Statement, facts: Sequence[Fact], known: KnownValues) -> bool:
    """Whether it is like "closed on Saturday", which follows from "open Monday to Friday"."""
    if mention.value.sort != "weekday" or known.knows_part_of(mention.value) or "weekday" not in known.sorts:
        return False
    days = (other for fact in facts for other in fact.statement.mentions if other.value.sort == "weekday")
    shut = any(shuts(clause) for clause in claim.clauses if mention.terms <= clause.terms)
    return shut and not any(shuts(day.clause) for day in days)


def _quote(value: Value) -> str:
    """A reason may be logged, so it leaves out what could identify a person or an account."""
    if value.sort == "address":
        return "an address"
    if value.sort in ("number", "name") and sum(map(str.isdigit, value.text)) >= _PERSONAL_DIGITS:
        return "a long number"
    return value.text


def _list(words: Sequence[str]) -> str:
    return ", ".join(f"'{word}'" for word in [*filter(str.isalpha, words)][:_MOST_WORDS_QUOTED])
