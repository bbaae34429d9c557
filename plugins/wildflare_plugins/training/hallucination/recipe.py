"""The steps of `wildflare train hallucination`, in order."""

from __future__ import annotations

import json
import shutil
from functools import cache, partial
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from safetensors.torch import load_model, save_model
from transformers.utils import cached_file

from wildflare.errors import ModelError
from wildflare.models.folder import ModelFolder
from wildflare_plugins._claims.aligner import EXCERPT_CHARACTERS, KIND, VECTORS, Settings, open_vocabulary
from wildflare_plugins._claims.alignment import MEANING_WIDTH, measures
from wildflare_plugins._claims.excerpts import ending
from wildflare_plugins._claims.words import Vocabulary
from wildflare_plugins._shipped import KIND_KEY, kind_of
from wildflare_plugins.training.answers import Answer
from wildflare_plugins.training.hallucination.drawing import Outcome, draw, repeated
from wildflare_plugins.training.hallucination.network import WEIGHTS, Example, Network
from wildflare_plugins.training.hallucination.pairs import SURE, Pair
from wildflare_plugins.training.job import BaseJob
from wildflare_plugins.training.loop import Plan, fit

TOKENIZER = "tokenizer.json"

_RATE, _STEPS = 4e-3, 5000
# The share of a source's contexts that is used. The network is small, and these would crowd out the rest.
_SHARES = {
    "halueval_qa": 0.3,
    "halueval_summarization": 0.3,
    "mnli_hard": 0.4,
    "paws": 0.2,
    "snli_counterfactual": 0.15,
    "snli_hard": 0.2,
    "support_desk": 0.3,
}
_SMOOTHING = 0.02
# The chance that a claim is wrong, when all that is known is that some claim of its answer is.
_AMONG_WRONG = 0.6


def train(answers: list[Answer], job: BaseJob) -> Outcome:
    """Train a model into `job.out`. The same job, run again, picks up where it stopped."""
    random = Random(job.seed)
    torch.manual_seed(job.seed)
    network = Network()
    job.out.mkdir(parents=True, exist_ok=True)
    if kind_of(job.base) == KIND:
        base = ModelFolder(job.base)
        load_model(network, base.file(WEIGHTS))
        for name in (VECTORS, TOKENIZER):
            (job.out / name).write_bytes(base.file(name).read_bytes())
    else:
        _store_vectors(job.base, job.out)
    lessons = draw(answers, _SHARES, EXCERPT_CHARACTERS, random, partial(_example, job.out))
    examples = repeated(lessons, job.epochs, random)
    fit(network, examples, Network.loss, Plan(KIND, job.rate or _RATE, 1, _STEPS, job.seed, job.out))
    save_model(network, str(job.out / WEIGHTS))
    (job.out / "config.json").write_text(json.dumps({KIND_KEY: KIND}) + "\n")
    Settings().save(job.out)
    return Outcome(len(answers), len(examples), sum(len(example.ids) for example in examples))


def _store_vectors(base: str, folder: Path) -> None:
    """A Model2Vec model's table of token vectors, in int8."""
    try:
        tokenizer, weights = (str(cached_file(base, name)) for name in (TOKENIZER, "model.safetensors"))
        vectors = load_file(weights)["embeddings"].astype(np.float32)
    except (OSError, KeyError) as error:
        raise ModelError(f"model '{base}' is not a Model2Vec table of token vectors: {error}") from error
    if vectors.shape[1] < MEANING_WIDTH:
        raise ModelError(f"model '{base}' has vectors of under {MEANING_WIDTH} numbers")
    scales = np.abs(vectors).max(axis=1) / 127 + 1e-9
    save_file(
        {"table": np.rint(vectors / scales[:, None]).astype(np.int8), "scales": scales}, folder / VECTORS
    )
    shutil.copyfile(tokenizer, folder / TOKENIZER)


def _example(folder: Path, pair: Pair) -> Example | None:
    sure = pair.trust >= SURE
    if not (sure or pair.among):
        return None
    rows = measures(_vocabulary(folder), pair.premise, pair.claim, ending(pair.question)).astype(np.float16)
    unsupported = abs(pair.unsupported - _SMOOTHING) if sure else _AMONG_WRONG
    return Example(rows, unsupported, (not (pair.unsupported and pair.contradicts), sure))


@cache
def _vocabulary(folder: Path) -> Vocabulary:
    return open_vocabulary(ModelFolder(folder))
