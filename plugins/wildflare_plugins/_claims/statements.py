"""A sentence as the checker sees it: clauses, content words and values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import batched
from sys import intern

from wildflare_plugins._claims.english import (
    BOUNDS,
    CLAUSE_BREAKS,
    FUNCTION_WORDS,
    LIGHT_STEMS,
    LIMITERS,
    NEGATORS,
    Token,
    stem,
    undone,
)
from wildflare_plugins._claims.names import name_stem, read_names
from wildflare_plugins._claims.quantities import Quantities
from wildflare_plugins._claims.values import Value

# Longer sentences are read in parts, which bounds the work on each.
_MOST_TOKENS = 100
_LONGEST_KEPT = 20_000
_PUNCTUATION = frozenset('-–—,;:!()|"“')
_TOKEN = re.compile(
    r"""
    (?:https?://|www\.)[^\s<>()\[\]"]{0,500}[\w/] | [\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}
    | (?<=[\s(])(?<!\d\s)(?:[-−]\d{0,15}\.|[-−]|\.)\d{1,15}\b
    | (?P<phone> (?:\(\d{3,5}\)|\d{3,5}) [ -]\d{3,4} [ -]\d{3,4}\b )
    | \d{4}-\d\d-\d\d | \d{1,40}(?:[.,:]\d{1,40}){0,6}(?:(?:st|nd|rd|th)\b)?
    | [\u3040-\u9fff] | (?:[A-Za-z]\.){1,5}[A-Za-z]\b
    | [^\W\d_][^\W_\u3040-\u9fff]{0,60}(?:['’][a-z]{1,2}\b)?
    | [-–—,;:!()|"“$€£¥₹%~°]
    """,
    re.VERBOSE,
)


@dataclass(slots=True)
class Clause:
    terms: set[str] = field(default_factory=set)
    """The stems of its content words, and its values."""
    limiters: frozenset[str] = frozenset()
    negated: bool = False
    denied: str = ""
    """The first term after its "not"."""
    undone: frozenset[str] = frozenset()
    """The terms that a prefix reverses, as in "unused". An empty one stands for the whole clause."""


@dataclass(slots=True)
class Mention:
    """A value in its place in a sentence."""

    value: Value
    start: int
    end: int
    terms: frozenset[str]
    """The terms that the value itself adds to its clause."""
    clause: Clause
    neighbours: tuple[str, str]
    """The nearest term on each side."""
    lead: str
    """The word just before it, such as "from" or "to"."""
    trail: str
    """The word just after it."""
    bound: str
    """`upper` after "within", `lower` after "over", and empty if it is no limit."""


@dataclass(slots=True)
class Statement:
    """A sentence, or a part of a very long one."""

    start: int
    end: int
    wording: int
    """A hash of its words."""
    wordset: frozenset[str]
    """All its words, in lower case."""
    words: dict[str, str]
    """Its content words, by stem."""
    terms: set[str]
    clauses: list[Clause]
    mentions: list[Mention]
    is_row: bool
    """Whether it is a row of a table."""


def read_claim(sentence: str) -> Sequence[Statement]:
    """As `read`, for a sentence of an answer, which several steps read in turn. None may change it."""
    return _recent(sentence) if len(sentence) <= _LONGEST_KEPT else tuple(read(sentence))


@lru_cache(maxsize=16)
def _recent(sentence: str) -> Sequence[Statement]:
    return tuple(read(sentence))


def read(sentence: str) -> Iterator[Statement]:
    """Read a folded sentence."""
    for tokens in batched(tokens_in(sentence), _MOST_TOKENS):
        yield _statement(sentence, tokens)


def tokens_in(sentence: str) -> Iterator[Token]:
    return map(_token, _TOKEN.finditer(sentence))


def _token(match: re.Match[str]) -> Token:
    if (text := match[0]).isalpha():
        return Token(text, text.lower(), *match.span())
    word = text.lower().replace("’", "'").replace("−", "-")
    if match["phone"]:
        word = "".join(filter(str.isdigit, word))
    elif word.endswith("n't"):
        word = "not"
    elif word[1:2] == "." and word.replace(".", "").isalpha():
        word = word.replace(".", "")
    elif "'" in word and "/" not in word:
        word = word.partition("'")[0]
        text = text[: len(word)]
    return Token(text, word, match.start(), match.start() + len(text))


def _statement(sentence: str, tokens: Sequence[Token]) -> Statement:
    values = list(Quantities(tokens))
    quantities = {at for value in values for at in range(value.first, value.last + 1)}
    values += read_names(tokens, quantities)
    terms = [""] * len(tokens)
    words: dict[str, str] = {}
    for at, token in enumerate(tokens):
        if at not in quantities and (term := _term(token.word)):
            terms[at], words[term] = term, token.text
    for value in values:
        if value.sort != "name":
            terms[value.first] = min(value.words) if value.words else f"#{value.figure}"
    clauses = _clauses(tokens, terms, {at for v in values for at in range(v.first, v.last + 1)})
    mentions = [_mention(value, sentence, tokens, terms, clauses[value.first]) for value in values]
    return Statement(
        start=tokens[0].start,
        end=tokens[-1].end,
        wording=hash(tuple(token.word for token in tokens if token.word not in _PUNCTUATION)),
        wordset=frozenset(intern(token.word) for token in tokens),
        words=words,
        terms=set(filter(None, terms)),
        clauses=list({id(clause): clause for clause in clauses if clause.terms}.values()),
        mentions=sorted(mentions, key=lambda mention: mention.start),
        is_row=tokens[0].word == "|",
    )


@lru_cache(maxsize=16384)
def _term(word: str) -> str:
    """The stem of a content word, and nothing for any other."""
    word = undone(word) or word
    if word in FUNCTION_WORDS or not word[0].isalnum() or (len(word) == 1 and word.isascii()):
        return ""
    return "" if stem(word) in LIGHT_STEMS else name_stem(word)


def _clauses(tokens: Sequence[Token], terms: Sequence[str], in_value: set[int]) -> list[Clause]:
    """The clause that each token is in."""
    clauses: list[Clause] = []
    clause = Clause()
    for at, (token, term) in enumerate(zip(tokens, terms, strict=True)):
        joins_values = at - 1 in in_value and at + 1 in in_value and token.word in (",", "and")
        if token.word in CLAUSE_BREAKS and at not in in_value and not joins_values:
            # Each cell of a table's row speaks of the first.
            in_row = token.word == tokens[0].word == "|" and 0 < at < len(tokens) - 1
            # "After 30 days," limits the clause that follows it.
            opening = token.word == "," and tokens[0].word in clause.limiters and clause is clauses[0]
            clause = Clause(
                set(clauses[0].terms if in_row else ()), clause.limiters if opening else frozenset()
            )
        elif term:
            clause.terms.add(term)
            if clause.negated:
                clause.denied = clause.denied or term
        elif token.word in NEGATORS:
            clause.negated = True
        elif token.word in LIMITERS:
            clause.limiters |= {token.word}
        if token.word.startswith(("un", "non", "in")) and undone(token.word):
            clause.undone |= {term}
        clauses.append(clause)
    return clauses


def _mention(
    value: Value, sentence: str, tokens: Sequence[Token], terms: Sequence[str], clause: Clause
) -> Mention:
    start, end = tokens[value.first].start, tokens[value.last].end
    value.text = value.text or sentence[start:end]
    before = next(filter(None, reversed(terms[: value.first])), "")
    after = next(filter(None, terms[value.last + 1 :]), "")
    own = frozenset(filter(None, terms[value.first : value.last + 1]))
    further, lead = (tokens[at].word if at >= 0 else "" for at in (value.first - 2, value.first - 1))
    bound = BOUNDS.get(further if lead in ("than", "to") else lead, "") if value.figure is not None else ""
    if lead == "by":  # "founded by Ada" is "Ada founded"
        before, after = after, before
    trail = tokens[value.last + 1].word if value.last + 1 < len(tokens) else ""
    return Mention(value, start, end, own, clause, (before, after), lead, trail, bound)
