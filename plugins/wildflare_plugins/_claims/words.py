"""A text as the hallucination model sees it: a row of words, each with a key, a meaning and a few traits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildflare_plugins._claims.english import FUNCTION_WORDS, LIGHT_STEMS, LIMITERS, NEGATORS, stem, undone
from wildflare_plugins._claims.statements import Statement, read, tokens_in
from wildflare_plugins._claims.values import Value

type Floats = NDArray[np.float32]

CONTENT, NAME, FIGURE, NEGATOR, LIMITER, MARK, LIGHT, WEIGHT = range(TRAITS := 8)

_REMEMBERED_WORDS, _REMEMBERED_SENTENCES = 8192, 512
# A word whose vector is this long, or longer, counts in full. Those of common words are short.
_TELLING_LENGTH = 100


class Words(NamedTuple):
    """Each array has a row for each word."""

    keys: NDArray[np.int64]
    """Equal for the forms of a word, and for "five" and "5"."""
    vectors: Floats
    """Of unit length."""
    traits: Floats
    values: Sequence[Value | None]
    """The name, figure or date that each word is part of."""
    statements: Sequence[Statement]


class Vocabulary:
    """Reads text into `Words`, with a table of token vectors. Safe to share between threads."""

    def __init__(self, ids: Callable[[str], Iterable[int]], table: NDArray[np.int8], scales: Floats) -> None:
        self._ids, self._table, self._scales = ids, table, scales
        self._word = lru_cache(_REMEMBERED_WORDS)(self._read_word)
        self.words = lru_cache(_REMEMBERED_SENTENCES)(self._read_sentence)

    def _read_sentence(self, text: str) -> Words:
        tokens, statements = list(tokens_in(text)), list(read(text))
        rows = np.zeros((len(tokens), TRAITS + self._table.shape[1]), np.float32)
        keys, values = [], list[Value | None]()
        mentions = [mention for statement in statements for mention in statement.mentions]
        for row, token in zip(rows, tokens, strict=True):
            row[:] = self._word(token.word)
            mention = next((one for one in mentions if one.start <= token.start < one.end), None)
            key, value = stem(token.word), mention.value if mention else None
            if mention and value:
                row[NAME if value.sort == "name" else FIGURE] = 0.5 if value.doubtful else 1
                if value.figure is not None and token.start == mention.start:
                    key, row[CONTENT], row[MARK], row[WEIGHT] = f"#{value.figure}", 1, 0, 1
            keys.append(hash(key))
            values.append(value)
        return Words(np.array(keys, np.int64), rows[:, TRAITS:], rows[:, :TRAITS], values, statements)

    def _read_word(self, word: str) -> Floats:
        ids = list(self._ids(word))
        vector = self._scales[ids] @ self._table[ids]
        length = float(np.linalg.norm(vector)) or 1
        row = np.concatenate([np.zeros(TRAITS), vector / length], dtype=np.float32)
        row[MARK], row[LIGHT] = not word[0].isalnum(), stem(word) in LIGHT_STEMS
        row[NEGATOR], row[LIMITER] = 1 if word in NEGATORS else 0.5 * bool(undone(word)), word in LIMITERS
        row[CONTENT] = not (row[MARK] or row[LIGHT] or word in FUNCTION_WORDS)
        row[WEIGHT] = min(1, length / _TELLING_LENGTH)
        return row
