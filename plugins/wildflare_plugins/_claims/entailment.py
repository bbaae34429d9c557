"""Asks an NLI cross-encoder whether a premise bears a claim out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from wildflare.errors import ModelError
from wildflare.models.folder import ModelFolder
from wildflare.models.session import open_model
from wildflare.models.tokenizer import open_tokenizer
from wildflare.models.windows import windows
from wildflare.plugin import Device
from wildflare_plugins._claims.chatter import yes_or_no
from wildflare_plugins._claims.doubts import Doubt
from wildflare_plugins._claims.excerpts import ending
from wildflare_plugins._claims.judging import Opinion, Thresholds
from wildflare_plugins._shipped import kind_of

KIND = "entailment"
EXCERPT_CHARACTERS = 1200
OUTCOMES = ("entailment", "neutral", "contradiction")
PAIR_TOKENS, CLAIM_TOKENS = 500, 170

# What models call the two outcomes that matter here.
_SUPPORTED = ("entailment", "entailed", "entails", "supported", "supports", "consistent")
_CONTRADICTED = ("contradiction", "contradicted", "contradicts", "refuted", "refutes")
_REMEMBERED_PAIRS = 256
_BARE_WORDS = 5


class Settings(Thresholds):
    """An NLI model's `thresholds.json`."""

    kind: str = KIND


def hypothesis(claim: str, question: str) -> str:
    """A claim as a model from `wildflare train entailment` reads it."""
    return f"Q: {ending(question)} A: {claim}" if question.strip() else claim


class Entailment:
    """Safe to share between threads. Pairs run one at a time, so a score depends on no other."""

    excerpt_characters = EXCERPT_CHARACTERS
    reads_meaning = True

    def __init__(self, folder: ModelFolder, device: Device = "auto") -> None:
        self.settings, self._knows_questions = Settings.of(folder), kind_of(folder.path) == KIND
        self._name, self._session = folder.name, open_model(folder, device)
        self._tokenizer = open_tokenizer(folder)
        folder.file("config.json")
        config = folder.settings("config.json")
        names = {str(name).lower(): int(at) for at, name in (config.get("id2label") or {}).items()}
        supported, self._contradicted = (
            next((names[name] for name in wanted if name in names), None)
            for wanted in (_SUPPORTED, _CONTRADICTED)
        )
        if supported is None or len(names) < 2:
            raise ModelError(
                f"model '{folder.name}' is not an NLI model: its config.json must have the label "
                f"entailment and another, and has {', '.join(names) or 'none'}"
            )
        self._supported = supported
        # A stream's sentences are checked as they come, and once more as a whole.
        self._remembered = lru_cache(_REMEMBERED_PAIRS)(self._judge)

    def judge(self, premise: str, claim: str, question: str, doubts: Sequence[Doubt]) -> Opinion:
        """Only the question says what "Paris" or "Yes" means."""
        if self._knows_questions:
            claim = hypothesis(claim, question)
        elif len(claim.split()) <= _BARE_WORDS or yes_or_no(claim) is not None:
            claim = f"{question} {claim}"
        return self._remembered(premise, claim)

    def encodings(self, premise: str, claim: str) -> Iterator[tuple[list[int], list[int]]]:
        """Token ids and segments for each window of the claim."""
        for window in windows(self._tokenizer, claim, CLAIM_TOKENS):
            evidence = list(islice(self._tokenizer.ids(premise), PAIR_TOKENS - len(window.ids)))
            yield self._tokenizer.frame_pair(evidence, window.ids)

    def logits(self, ids: list[int], segments: list[int]) -> NDArray[np.float32]:
        logits: NDArray[np.float32] = self._session.run_tokens([ids], segments=[segments])[0]
        if logits.ndim != 1 or not np.isfinite(logits).all():
            raise ModelError(f"model '{self._name}' did not give one number for each label")
        return logits

    def opinion(self, logits: NDArray[np.float32]) -> Opinion:
        others = np.delete(logits, self._supported)
        denied = self._contradicted is not None and logits[self._contradicted] == others.max()
        return Opinion(float(np.logaddexp.reduce(others) - logits[self._supported]), bool(denied))

    def _judge(self, premise: str, claim: str) -> Opinion:
        opinions = (self.opinion(self.logits(*pair)) for pair in self.encodings(premise, claim))
        return max(opinions, default=Opinion(-np.inf, False))
