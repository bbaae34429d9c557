"""Lays a claim over its evidence, and measures how well each word fits. The model reads those measures.

In the matrices here, a row is a word of the claim and a column is a word of the evidence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildflare_plugins._claims.index import KnownValues
from wildflare_plugins._claims.words import CONTENT, FIGURE, NAME, NEGATOR, WEIGHT, Floats, Vocabulary, Words

type Array = NDArray[Any]

MEASURES = 88
MEANING_WIDTH = 32
"""The last of the measures are the start of the word's own vector."""

# How many words away a neighbour may stand in the evidence, and how quickly one in the claim counts less.
_REACH, _FADING = 5, 0.75
_NEGATION_REACH = 3
_TINY = 1e-3


def measures(vocabulary: Vocabulary, premise: str, claim: str, question: str) -> Floats:
    """A row of numbers for each word of the claim. A stored model depends on their order."""
    sentences = [words for words in map(vocabulary.words, premise.split("\n")) if words.values]
    claimed, blank = vocabulary.words(claim), vocabulary.words("-")
    asked = vocabulary.words(f"{question} -")
    alignment = _Alignment(claimed if claimed.values else blank, sentences or [blank], asked)
    return np.column_stack([*alignment.measures()]).astype(np.float32)


class _Alignment:
    def __init__(self, claim: Words, sentences: Sequence[Words], question: Words) -> None:
        self._claim, self._question = claim, question
        keys, vectors, traits = (
            np.concatenate(parts) for parts in zip(*(s[:3] for s in sentences), strict=True)
        )
        self._evidence = Words(keys, vectors, traits, (), [one for s in sentences for one in s.statements])
        sizes = [len(sentence.keys) for sentence in sentences]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._sentence = np.repeat(np.arange(len(sizes)), sizes)
        self._same, self._alike = _likeness(claim, self._evidence)
        self._weights = _weights(claim)
        # Only a close likeness is a match.
        self._match = self._alike**3
        self._rows = np.arange(len(claim.keys))

        self._in_sentence = np.maximum.reduceat(self._match, self._starts, axis=1)
        self._cover = self._weights @ self._in_sentence / self._weights.sum()
        self._before, self._after = (self._nearby(self._match, way) for way in (1, -1))
        distance = self._rows[:, None] - self._rows
        pull = _FADING ** np.abs(distance) * self._weights
        self._left, self._right = (
            side / (side.sum(axis=1, keepdims=True) + 0.1)
            for side in (pull * (distance > 0), pull * (distance < 0))
        )
        self._company = (self._left + self._right) @ np.maximum(self._before, self._after) / 2
        # The place of each word: one like it, in the best company.
        self._place = (self._match * (0.3 + self._company + self._cover[self._sentence])).argmax(axis=1)

    def measures(self) -> Iterator[Array]:
        yield self._claim.traits
        for group in (
            self._presence,
            self._runs,
            self._sentences,
            self._neighbours,
            self._negation,
            self._asked,
        ):
            yield from group()
        yield self._claim.vectors[:, :MEANING_WIDTH]

    def _presence(self) -> Iterator[Array]:
        """Whether the evidence has the word at all."""
        known = KnownValues(self._evidence.statements)
        yield self._same.max(axis=1)
        yield self._alike.max(axis=1)
        yield np.log1p(self._same.sum(axis=1)) / 2
        yield np.array([0 if value is None else 1 if value in known else -1 for value in self._claim.values])
        # How near its subject is to any of the evidence's, for a word that is not there.
        yield np.sort(self._alike, axis=1)[:, -8:].mean(axis=1)

    def _runs(self) -> Iterator[Array]:
        """Whether it continues a run of copied words, or stands where such a run has another word."""
        padded, (rows, columns) = np.pad(self._same, 2), self._same.shape
        far_left, left, same, right, far_right = (
            padded[at : at + rows, at : at + columns] for at in range(5)
        )
        for run in (left, right, left * right, left * far_left, right * far_right):
            yield (run * same).max(axis=1)
        for run in (
            left * right,
            left * far_left,
            right * far_right,
            left * right * (far_left + far_right) / 2,
        ):
            gaps = run * (1 - same)
            yield gaps.max(axis=1)
            yield (gaps * self._alike).max(axis=1)

    def _sentences(self) -> Iterator[Array]:
        """Whether it is in the sentence that covers the claim best, beside it, or in the next best."""
        missing, best = self._weights, int(self._cover.argmax())
        yield self._in_sentence[:, max(0, best - 1) : best + 2].max(axis=1)
        for _ in range(3):
            gains = missing @ self._in_sentence
            found = self._in_sentence[:, gains.argmax()]
            yield found
            yield np.full(len(found), gains.max() / self._weights.sum())
            missing = missing * (1 - found)
        yield self._cover[self._sentence[self._place]]

    def _neighbours(self) -> Iterator[Array]:
        """Whether it keeps the same company in both texts, or a rival does in its place."""
        here = self._rows, self._place
        yield self._alike[here]
        in_sentence = self._in_sentence[:, self._sentence[self._place]].T
        for side in (self._left, self._right):
            yield (side * in_sentence).sum(axis=1)
            for nearby in (self._before, self._after):
                yield (side * nearby[:, self._place].T).sum(axis=1)
        strangers = self._company * (1 - self._same.max(axis=0))
        yield self._company.max(axis=1)
        yield (strangers * self._alike).max(axis=1)
        for trait in (NAME, FIGURE):
            yield (strangers * self._evidence.traits[:, trait]).max(axis=1) * self._claim.traits[:, trait]
            yield self._evidence.traits[self._place, trait]

    def _negation(self) -> Iterator[Array]:
        """Whether a "not" stands just before its place, or anywhere in that sentence."""
        negators = self._evidence.traits[None, :, NEGATOR]
        yield (
            self._nearby(negators, 1, _NEGATION_REACH)[0, self._place] * self._match[self._rows, self._place]
        )
        yield np.maximum.reduceat(negators[0], self._starts)[self._sentence[self._place]]
        yield negators[0, self._place]

    def _asked(self) -> Iterator[Array]:
        """Whether the question has it, and whether its place in the evidence answers the question."""
        yield from (likeness.max(axis=1) for likeness in _likeness(self._claim, self._question))
        weights, match = _weights(self._question), _likeness(self._question, self._evidence)[1] ** 3
        weights = weights / (weights.sum() + 0.5)
        near = weights @ np.maximum(self._nearby(match, 1), self._nearby(match, -1))
        cover = (weights @ np.maximum.reduceat(match, self._starts, axis=1))[self._sentence]
        for bearing in (near, cover):
            yield (self._same * bearing).max(axis=1)
            yield np.full(len(self._rows), bearing.max())

    def _nearby(self, matrix: Array, way: int, reach: int = _REACH) -> Array:
        """Each row's best value among the few words before each column, or after it, in one sentence."""
        matrix, sentence = matrix[:, ::way], self._sentence[::way]
        best = np.zeros_like(matrix)
        for step in range(1, reach + 1):
            within = sentence[step:] == sentence[:-step]
            np.maximum(best[:, step:], matrix[:, :-step] * within, out=best[:, step:])
        return best[:, ::way]


def _likeness(first: Words, second: Words) -> tuple[Array, Array]:
    """Which words are the same, and how alike they are. A figure is only half as like any other word."""
    same = (first.keys[:, None] == second.keys).astype(np.float32)
    cosines = first.vectors @ second.vectors.T * (1 - first.traits[:, [FIGURE]] / 2)
    return same, np.maximum(same, cosines)


def _weights(words: Words) -> Array:
    weights: Array = words.traits[:, WEIGHT] * (0.15 + 0.85 * words.traits[:, CONTENT]) + _TINY
    return weights
