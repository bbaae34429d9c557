"""Turns labelled answers into what the detector will see: one claim, beside an excerpt of its source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from wildflare.plugin import fold, sentences
from wildflare_plugins._claims.chatter import capitalised, claim_in, yes_or_no
from wildflare_plugins._claims.excerpts import excerpt, premise, terms_in
from wildflare_plugins._claims.index import EvidenceIndex, Fact
from wildflare_plugins.training.answers import Answer
from wildflare_plugins.training.hallucination.edits import Editor, as_question, mentions
from wildflare_plugins.training.hallucination.wordings import one_of

SURE = 0.5
"""A label with this much trust can be taken at its word."""

_LONG_CHARACTERS = 1200
_CONTRADICTS = {
    "contradiction": True,
    "refutes": True,
    "neutral": False,
    "n": False,
    "not enough info": False,
}
_OPINION = re.compile(r"\b(?:[Ii]|[Mm]y|me)\b")
_BARE = re.compile(r"(?:\S+ ){0,5}\S*[^\s.!]")
_ASKED_LAST = re.compile(r"\b(?:(?:what|which)(?: [\w-]+){0,3}|whom?|where|how many)\W*$")
_ASKED_FIRST = re.compile(
    r"(?:Who|What|Which)(?: (?!d(?:id|oes|o)\b)[\w-]+){0,5}?(?= (?:is|was|has|had|won|wrote|[a-z]+ed) )"
)


class Pair(NamedTuple):
    """A claim, its evidence, and what is known of them."""

    premise: str
    claim: str
    question: str
    unsupported: float
    trust: float
    """How much of the target is that label. The rest is the teacher's opinion."""
    contradicts: bool | None = None
    among: str = ""
    """The answer that it came from, if all that is known is that some claim of that answer is wrong."""


class Source:
    """Makes the pairs for the answers that share one context."""

    def __init__(self, answers: Sequence[Answer], others: Sequence[str], room: int, random: Random) -> None:
        context = answers[0].context
        self._is_long = len(context) > _LONG_CHARACTERS
        # Sentences from nowhere teach that evidence which has no bearing changes nothing.
        if len(context) < 300 and not answers[0].question and random.random() < 0.4:
            parts = random.choices(others, k=random.randint(1, 4))
            parts.insert(random.randint(0, len(parts)), context)
            context = "\n".join(parts)
        self._answers, self._room, self._random = answers, room, random
        self._index = EvidenceIndex((("", context),), ())
        self._editor = Editor(self._index.facts, others, random)

    def pairs(self) -> Iterator[Pair]:
        right: list[str] = []
        for answer in self._answers:
            claims = list(_claims(answer))
            for claim, wrong in claims:
                if wrong is None:
                    yield self._pair(claim, answer.question, 1, 0)._replace(among=answer.text)
                    yield from self._errors(claim, answer.question, 1)
                elif wrong:
                    yield from self._wrong(claim, answer)
                elif answer.question and _BARE.fullmatch(answer.text):
                    yield from self._bare(claim, answer.question)
                else:
                    right.append(claim)
                    yield from self._right(claim, answer.question, 2 if self._is_long else 1)
        yield from self._from_the_source(right)

    def _wrong(self, claim: str, answer: Answer) -> Iterator[Pair]:
        if answer.question and _OPINION.search(claim):
            return  # the dialogue sets count opinions as unsupported, and we do not
        contradicts = _CONTRADICTS.get(answer.detail.lower())
        # A reply that only dodges its question is no hallucination, though some sets call it one.
        dodges = answer.question and self._covered(claim, self._index.facts) == 1 and contradicts is None
        yield self._pair(claim, answer.question, 1, 0.3 if dodges else 0.7, contradicts)

    def _right(self, claim: str, question: str, errors: int) -> Iterator[Pair]:
        """A claim that its source supports, and errors made from it."""
        facts = self._excerpt(claim, question)
        # The support may lie outside the excerpt, or be missing, as in news highlights.
        trust = 0.7 if not self._is_long else 0.5 if self._covered(claim, facts) >= 0.5 else 0
        for wording in dict.fromkeys([claim, self._editor.reworded(claim)]):
            yield self._pair(wording, question, 0, trust)
        yield from self._errors(claim, question, errors, trust)
        if trust and (asked := as_question(claim)) and self._random.random() < 0.15:
            yield from self._yes_and_no(asked, True)
        if self._is_long and self._random.random() < 0.5:
            rest = facts[self._random.randint(1, 3) :]
            lost = self._covered(claim, rest) < min(0.4, self._covered(claim, facts) - 0.3)
            yield Pair(premise(rest), self._editor.reworded(claim), question, 1, 0.5 * lost, False)

    def _errors(self, claim: str, question: str, count: int, trust: float = 0) -> Iterator[Pair]:
        """`trust` is how surely the claim was right before."""
        for error in filter(None, (self._editor.wrong(claim) for _ in range(count))):
            asked, chance = trust and error.swap and as_question(error.claim), self._random.random()
            if asked and chance < 0.1:
                yield from self._yes_and_no(asked, False)
            elif (
                trust
                and error.swap
                and chance > 0.7
                and (changed := self._changed(claim, question, *error.swap))
            ):
                # With the source changed in its place, the claim's own wording gives nothing away.
                yield Pair(changed, error.claim, question, 0, min(trust, error.trust))
                yield Pair(changed, claim, question, 1, error.trust, error.contradicts)
            else:
                yield self._pair(
                    self._editor.reworded(error.claim), question, 1, error.trust, error.contradicts
                )

    def _bare(self, answer: str, question: str) -> Iterator[Pair]:
        """A brief right answer and a wrong one, each bare and as a sentence, so length tells nothing."""
        if (agrees := yes_or_no(answer)) is not None:
            yield from self._yes_and_no(question, agrees)
            return
        answer, found = answer.rstrip("."), mentions(f"It is {answer}")
        options = re.search(r"[,:?] ([^,]+?),? or (.+?)\??$", question)
        offered = [option for option in (options.groups() if options else ()) if answer[:-1] not in option]
        rival = self._editor.rival(answer, found[0].value.sort if found else "name")
        for text, wrong in ((answer, 0), (offered[0] if len(offered) == 1 else rival, 1)):
            if text:
                told = _as_statement(question, text)
                wordings = [text, one_of("answers", self._random).format(text), *filter(None, [told])]
                for wording in wordings if not wrong else self._random.sample(wordings, 2):
                    yield self._pair(capitalised(wording), question, wrong, 0.6, True)

    def _yes_and_no(self, question: str, truth: bool) -> Iterator[Pair]:
        for word, wrong in (("yes", not truth), ("no", truth)):
            yield self._pair(one_of(word, self._random), question, wrong, 0.6, True)

    def _from_the_source(self, right: list[str]) -> Iterator[Pair]:
        """Claims cut from the source's own sentences, and long ones made of two."""
        facts = [fact for fact in self._index.facts if fact.is_sentence and 40 < len(fact.text) < 350]
        question = self._answers[0].question
        if len(facts) < 2 or not (self._is_long or question):
            return
        for fact in self._random.sample(facts, 2 if self._is_long else 1):
            right.append(self._editor.reworded(self._editor.shortened(fold(fact.text))))
            yield from self._right(right[-1], question, 1)
        if self._is_long:
            yield from self._right(self._editor.joined(*self._random.sample(right, 2)), question, 2)

    def _pair(
        self, claim: str, question: str, wrong: float, trust: float, contradicts: bool | None = None
    ) -> Pair:
        # Questions come with right and wrong claims alike.
        if not question and self._random.random() < 0.3 and (words := re.findall(r"\w{4,}", claim)):
            question = one_of("questions", self._random).format(*self._random.choices(words, k=2))
        facts = self._excerpt(claim, question)
        return Pair(premise(facts), claim, question, wrong, trust, contradicts)

    def _excerpt(self, claim: str, question: str) -> list[Fact]:
        room = self._random.choice((self._room * 2 // 3, self._room)) if self._is_long else self._room
        return excerpt(self._index, terms_in(claim), terms_in(question), room)

    def _changed(self, claim: str, question: str, old: str, new: str) -> str | None:
        text = premise(self._excerpt(claim, question))
        changed = re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, text)
        return changed if changed != text and new not in text else None

    @staticmethod
    def _covered(claim: str, facts: Sequence[Fact]) -> float:
        """The share of a claim's terms that the facts have, or 0 if they lack one of its names or figures."""
        known, terms = set().union(*(fact.statement.terms for fact in facts)), terms_in(claim)
        if any(mention.terms and mention.terms.isdisjoint(known) for mention in mentions(claim)):
            return 0
        return len(terms & known) / max(1, len(terms))


def _claims(answer: Answer) -> Iterator[tuple[str, bool | None]]:
    """Each claim, and whether it is wrong, where the row says."""
    found = [
        (claim, start, end)
        for start, end in sentences(answer.text)
        if (claim := claim_in(fold(answer.text[start:end])))
    ]
    for claim, start, end in found:
        if answer.hallucinated and answer.spans:
            yield claim, any(first < end and last > start for first, last in answer.spans)
        else:
            yield claim, None if answer.hallucinated and len(found) > 1 else answer.hallucinated


def _as_statement(question: str, answer: str) -> str | None:
    """The question with the answer in place of its "what", where grammar plainly allows that."""
    if " or " not in question:
        if asked := _ASKED_LAST.search(question):
            return f"{question[: asked.start()]}{answer}."
        if asked := _ASKED_FIRST.match(question):
            return f"{answer}{question[asked.end() :].rstrip('? ')}."
    return None
