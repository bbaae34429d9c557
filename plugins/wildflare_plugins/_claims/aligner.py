"""The shipped model: a small network that reads how each word of a claim lines up with the evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file

from wildflare.errors import ModelError
from wildflare.models.folder import ModelFolder
from wildflare.models.session import open_model
from wildflare.models.tokenizer import open_tokenizer
from wildflare.plugin import Device
from wildflare_plugins._claims.alignment import measures
from wildflare_plugins._claims.doubts import Doubt, Kind
from wildflare_plugins._claims.judging import Opinion, Thresholds
from wildflare_plugins._claims.statements import tokens_in
from wildflare_plugins._claims.words import CONTENT, Floats, Vocabulary

KIND = "hallucination"
VECTORS = "vectors.safetensors"
EXCERPT_CHARACTERS = 2400


class Weighing(BaseModel, frozen=True):
    """How the network's two opinions become one, in log-odds. The defaults were chosen on the dev sets."""

    adds: float = -2.55
    """Added to the opinion that the claim brings in something new."""
    new_words: float = 4.6
    """That opinion also gains this, times the exact checks' score for words that the evidence lacks."""
    errs: float = -3.0
    """Added to the opinion that it is wrong in any way."""


class Settings(Thresholds):
    """The `thresholds.json` of a model like the shipped one."""

    kind: str = KIND
    weighing: Weighing = Weighing()


def open_vocabulary(folder: ModelFolder) -> Vocabulary:
    try:
        stored = load_file(folder.file(VECTORS))
    except SafetensorError as error:
        raise ModelError(f"cannot open {folder.path / VECTORS}: {error}") from error
    return Vocabulary(open_tokenizer(folder).ids, stored["table"], stored["scales"])


class Aligner:
    """Safe to share between threads."""

    excerpt_characters = EXCERPT_CHARACTERS
    reads_meaning = False

    def __init__(self, folder: ModelFolder, device: Device = "auto") -> None:
        self.settings = Settings.of(folder)
        self.vocabulary = open_vocabulary(folder)
        # The network is too small to gain from a GPU, or from a second thread.
        self._session = open_model(folder, "cpu" if device == "auto" else device, threads_per_run=1)

    def logits(self, rows: Floats) -> Floats:
        """The two opinions of a claim, and then what each of its words adds to them."""
        logits: Floats = self._session.run({"measures": rows[None]})[0]
        return logits

    def judge(self, premise: str, claim: str, question: str, doubts: Sequence[Doubt]) -> Opinion:
        rows = measures(self.vocabulary, premise, claim, question)
        logits, weighing = self.logits(rows), self.settings.weighing
        novelty = max((doubt.score for doubt in doubts if doubt.kind == Kind.NEW_WORDS), default=0)
        odds = logits[0] + [weighing.adds + weighing.new_words * novelty, weighing.errs]
        worst = int(np.where(rows[:, CONTENT], logits[1:, odds.argmax()], -np.inf).argmax())
        words = [token.text for token in tokens_in(claim)][worst : worst + 1]
        return Opinion(float(odds.max()), False, words[0] if words and rows[worst, CONTENT] else "")
