"""The steps of `wildflare train entailment`, in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

from wildflare_plugins._claims.entailment import (
    CLAIM_TOKENS,
    EXCERPT_CHARACTERS,
    KIND,
    PAIR_TOKENS,
    Settings,
    hypothesis,
)
from wildflare_plugins._shipped import kind_of
from wildflare_plugins.training.answers import Answer
from wildflare_plugins.training.batches import BulkTokenizer, read_all
from wildflare_plugins.training.entailment.network import Example, Network, log_odds, open_network
from wildflare_plugins.training.hallucination.drawing import Outcome, draw, repeated
from wildflare_plugins.training.hallucination.pairs import SURE, Pair
from wildflare_plugins.training.job import BaseJob
from wildflare_plugins.training.loop import Plan, fit

TEACHER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_RATE, _LAYER_DECAY, _STEPS = 1.2e-4, 0.92, 2200
_TEACHER_RATE, _TEACHER_DECAY, _TEACHER_STEPS = 4e-5, 0.9, 600
# A teacher that learns from few pairs keeps more of what it knew.
_TEACHER_PAIRS = 90_000
# The share of a source's contexts that is used. These are plentiful, and far from what LLMs write.
_SHARES = {"paws": 0.6, "snli_counterfactual": 0.4, "snli_hard": 0.5}
_WORST_CLAIM_TRUST = 0.3
_SMOOTHING = 0.02


def train(answers: list[Answer], job: BaseJob, *, distil: bool) -> Outcome:
    """Train a model into `job.out`. The same job, run again, picks up where it stopped."""
    random = Random(job.seed)
    torch.manual_seed(job.seed)
    pairs = draw(answers, _SHARES, EXCERPT_CHARACTERS, random, Pair._make)
    network = open_network(job.base)
    if kind_of(job.base) != KIND:
        network.shrink_vocabulary()
    if distil:
        taught = zip(_taught(pairs, job, random), _tokenised(network, pairs), strict=True)
        lessons = [lesson._replace(ids=ids) for lesson, ids in taught]
    else:
        lessons = _as_labelled(network, pairs, None)
    examples = repeated(lessons, job.epochs, random)
    plan = Plan(KIND, job.rate or _RATE, _LAYER_DECAY, _STEPS, job.seed, job.out)
    fit(network, examples, Network.loss, plan)
    network.save(job.out)
    Settings().save(job.out)
    return Outcome(len(answers), len(examples), sum(len(example.ids) for example in examples))


def _as_labelled(network: Network, pairs: Sequence[Pair], most: int | None) -> list[Example]:
    """The pairs whose labels are sure enough to take at their word."""
    sure = [pair for pair in pairs if pair.trust >= SURE][:most]
    return [
        Example(
            ids,
            abs(pair.unsupported - _SMOOTHING),
            -1.0 if pair.contradicts is None else float(pair.contradicts),
        )
        for pair, ids in zip(sure, _tokenised(network, sure), strict=True)
    ]


def _taught(pairs: Sequence[Pair], job: BaseJob, random: Random) -> list[Example]:
    """Every pair's target: its label, as far as that is trusted, and for the rest a teacher's opinion."""
    teacher = open_network(TEACHER)
    plan = Plan(TEACHER, _TEACHER_RATE, _TEACHER_DECAY, _TEACHER_STEPS, job.seed, job.out)
    fit(teacher, _as_labelled(teacher, random.sample(pairs, len(pairs)), _TEACHER_PAIRS), Network.loss, plan)
    opinions = log_odds(read_all(teacher, _tokenised(teacher, pairs), f"Asking {TEACHER}")).sigmoid().tolist()
    by_answer = defaultdict(list)
    for at, pair in enumerate(pairs):
        by_answer[pair.among].append(at)
    worst = {max(claims, key=opinions.__getitem__) for answer, claims in by_answer.items() if answer}
    lessons = []
    for at, (pair, (unsupported, contradicted)) in enumerate(zip(pairs, opinions, strict=True)):
        trust = _WORST_CLAIM_TRUST if at in worst else pair.trust**2
        lessons.append(Example([], trust * pair.unsupported + (1 - trust) * unsupported, contradicted))
    return lessons


def _tokenised(network: Network, pairs: Sequence[Pair]) -> list[list[int]]:
    with TemporaryDirectory() as folder:
        network.describe(Path(folder))
        tokenizer = BulkTokenizer(Path(folder, "tokenizer.json"))
    texts = [(pair.premise, hypothesis(pair.claim, pair.question)) for pair in pairs]
    ids = tokenizer.ids_of_each(text for both in texts for text in both)
    return [
        tokenizer.frame_pair(ids[premise][: PAIR_TOKENS - CLAIM_TOKENS], ids[claim][:CLAIM_TOKENS])[0]
        for premise, claim in texts
    ]
