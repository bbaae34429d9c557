"""Judges each claim of an answer: the model reads it beside its evidence, and the exact checks weigh in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from textwrap import wrap

from wildflare.models.folder import ModelFolder
from wildflare.plugin import Context, Device, Match, sentences
from wildflare_plugins._claims import CONTRADICTED, LABELS, THRESHOLD, UNSUPPORTED, aligner, entailment
from wildflare_plugins._claims.chatter import claim_in
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins._claims.doubts import Doubt, Kind
from wildflare_plugins._claims.excerpts import ending, excerpt, premise, terms_in
from wildflare_plugins._claims.index import index_for
from wildflare_plugins._claims.judging import Judge, Opinion
from wildflare_plugins._claims.replies import wrong_reply
from wildflare_plugins._shipped import kind_of

_CLAIM_CHARACTERS = 600
# These doubts are almost never wrong, so no model is asked.
_CERTAIN = (Kind.CHANGED_VALUE, Kind.NEGATION, Kind.NO_EVIDENCE)
# No model can do sums, so a figure that follows from others moves its log-odds by this much.
_WORKED_OUT = -3.0


class Detection:
    """What `hallucination` runs when it has no `llm`."""

    def __init__(self, model: str | Path, device: Device = "auto") -> None:
        folder = ModelFolder(model)
        is_nli = kind_of(folder.path) in (None, entailment.KIND)
        self._model: Judge = (entailment.Entailment if is_nli else aligner.Aligner)(folder, device)
        stored = self._model.settings.thresholds
        self.threshold = dict.fromkeys(LABELS, THRESHOLD) | {str(label): stored[label] for label in stored}

    def matches(self, text: str, context: Context) -> Iterator[Match]:
        checker = Checker(context)
        for start, end in sentences(text):
            sentence = text[start:end]
            if claim := claim_in(sentence):
                stated = checker.states(sentence)
                match = (
                    Match(UNSUPPORTED, 0.0)
                    if stated
                    else self._judge(claim, checker.doubts(sentence), context)
                )
                yield match._replace(start=start, end=end)

    def _judge(self, claim: str, doubts: Sequence[Doubt], context: Context) -> Match:
        if settled := next(filter(self._settles, doubts), None) or wrong_reply(claim, context):
            return _as_match(settled)
        if not (index := index_for(context)).facts:
            return Match(UNSUPPORTED, 1.0, reason="no evidence was found for this claim")
        # A sentence written from a table or JSON cannot line up with it, however right it is.
        if (
            doubts
            and not self._model.reads_meaning
            and any(fact.is_record for fact in index.closest(terms_in(claim)))
        ):
            return _as_match(doubts[0])
        parts = wrap(claim, _CLAIM_CHARACTERS) if len(claim) > _CLAIM_CHARACTERS else [claim]
        opinion, quote = max((self._ask(part, doubts, context) for part in parts), key=itemgetter(0))
        odds = opinion.odds + _WORKED_OUT * _is_worked_out(doubts)
        return _explained((1 + math.tanh(odds / 2)) / 2, opinion, doubts, quote)

    def _settles(self, doubt: Doubt) -> bool:
        return doubt.kind in _CERTAIN or (_is_grave(doubt) and not self._model.reads_meaning)

    def _ask(self, claim: str, doubts: Sequence[Doubt], context: Context) -> tuple[Opinion, str]:
        """The model's opinion, and the sentence of a passage that bears most on the claim."""
        question, room = ending(context.question), self._model.excerpt_characters
        facts = excerpt(index_for(context), terms_in(claim), terms_in(question), room)
        return self._model.judge(premise(facts), claim, question, doubts), facts[0].quote


def _as_match(doubt: Doubt) -> Match:
    return Match(doubt.label, doubt.score, reason=doubt.reason, evidence=doubt.evidence)


def _is_grave(doubt: Doubt) -> bool:
    """Whether it is about a figure or a name, and enough to flag."""
    return doubt.score >= THRESHOLD and doubt.kind != Kind.NEW_WORDS


def _is_worked_out(doubts: Sequence[Doubt]) -> bool:
    return any(doubt.kind == Kind.WORKED_OUT for doubt in doubts) and doubts[0].score < THRESHOLD


def _explained(score: float, opinion: Opinion, doubts: Sequence[Doubt], quote: str) -> Match:
    """The exact checks can say what is wrong, where the model mostly says that something is."""
    if grave := next(filter(_is_grave, doubts), None):
        return Match(grave.label, score, reason=grave.reason, evidence=grave.evidence or quote)
    told = next((doubt.reason for doubt in doubts if doubt.score and doubt.reason), "")
    if opinion.contradicted:
        return Match(CONTRADICTED, score, reason="the source says otherwise", evidence=quote)
    # A reason may be logged, so it names no figure or address.
    about = f" about '{opinion.word}'" if opinion.word.isalpha() else ""
    return Match(UNSUPPORTED, score, reason=told or f"the source does not say this{about}", evidence=quote)
