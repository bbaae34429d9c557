"""Checks a bare yes or no, by reading its question as the claim."""

from __future__ import annotations

from wildflare.plugin import Context, sentences
from wildflare_plugins._claims import CONTRADICTED
from wildflare_plugins._claims.chatter import is_question, yes_or_no
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins._claims.doubts import Doubt, Kind
from wildflare_plugins._claims.english import LIMITERS, NEGATORS, word_set
from wildflare_plugins._claims.excerpts import ending, terms_in
from wildflare_plugins._claims.index import index_for
from wildflare_plugins._claims.statements import read_claim

_SCORE = 0.85
# A question with one of these may match a fact word for word, and still have either answer.
_TURNS = NEGATORS | LIMITERS | word_set("both same or ago")


def wrong_reply(claim: str, context: Context) -> Doubt | None:
    """Why the evidence gives the other answer, if it plainly does."""
    if (agrees := yes_or_no(claim)) is None or terms_in(claim):
        return None
    asking = ending(context.question)
    questions = [text for start, end in sentences(asking) if is_question(text := asking[start:end])]
    if len(questions) != 1:
        return None
    stated = f"{questions[0].rstrip('?؟! ')}."
    if not (readings := read_claim(stated)) or readings[0].wordset & _TURNS:
        return None
    asked, doubts = readings[0], Checker(context._replace(question="")).doubts(stated)
    denial = next((one for one in doubts if one.kind in (Kind.CHANGED_VALUE, Kind.NEGATION)), None)
    if agrees:
        return denial and Doubt(denial.kind, _SCORE, f"says yes, but {_source_part(denial)}", denial.evidence)
    if len(asked.terms) < 2 or any(doubt.label == CONTRADICTED for doubt in doubts):
        return None
    for fact in index_for(context).closest(asked.terms, 1):
        told = fact.statement
        plain = not (told.wordset & _TURNS or any(clause.negated or clause.undone for clause in told.clauses))
        if fact.asserted and plain and any(asked.terms <= clause.terms for clause in told.clauses):
            return Doubt(Kind.NEGATION, _SCORE, "says no, but the source says that it is so", fact.quote)
    return None


def _source_part(doubt: Doubt) -> str:
    return doubt.reason.rpartition("; ")[2]
