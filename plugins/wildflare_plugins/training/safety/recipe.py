"""The steps of `wildflare train safety`, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch

from wildflare.errors import DataError
from wildflare.models.folder import ModelFolder
from wildflare_plugins.detectors.safety import LABELS, Settings
from wildflare_plugins.training.batches import BulkTokenizer
from wildflare_plugins.training.job import BaseJob
from wildflare_plugins.training.loop import Plan
from wildflare_plugins.training.rows import Row
from wildflare_plugins.training.safety import selection, teacher
from wildflare_plugins.training.safety.calibration import Calibration, calibrate
from wildflare_plugins.training.safety.fit import fit
from wildflare_plugins.training.safety.mixing import Mixer, as_labelled
from wildflare_plugins.training.safety.network import (
    TOKENIZER,
    base_named,
    is_ours,
    load_network,
    new_network,
    save_tokenizer,
)
from wildflare_plugins.training.safety.recombining import reworded

_RATE_FROM_ENCODER, _RATE_ON_TOP = 1.5e-4, 5e-5
_LAYER_DECAY, _STEPS = 0.85, 1600
_ROWS_PER_HARMLESS_TEXT = 7
# Chosen on the dev sets; `Reader` says what they mean.
_READING = {"closer_look": -3.6, "sentence_discount": 0.0, "reply_discount": 1.0}


@dataclass(frozen=True)
class Job(BaseJob):
    """What to train. `wildflare train --help` describes each field."""

    distil: bool
    harmless: Sequence[Row]


class Outcome(NamedTuple):
    rows: int
    examples: int
    tokens: int
    calibration: Calibration | None
    """None if there were too few rows to hold any back."""


def train(data: list[Row], job: Job) -> Outcome:
    """Train a model into `job.out`. The same job, run again, picks up where it stopped."""
    base = base_named(job.base)
    on_top = is_ours(base)
    rows, held_back = selection.split(selection.usable(data, on_top))
    torch.manual_seed(job.seed)
    network = load_network(Path(base), to_tune=True) if on_top else new_network(base)
    network.early_exit = None  # it knows nothing of the new rows, and would let them go
    settings = Settings.of(ModelFolder(base)) if on_top else Settings.model_validate(_READING)
    save_tokenizer(base, job.out)
    tokenizer, random = BulkTokenizer(job.out / TOKENIZER), Random(job.seed)

    rows = selection.with_lookalikes(rows, random)
    rows += random.sample(job.harmless, min(len(job.harmless), len(rows) // _ROWS_PER_HARMLESS_TEXT))
    if job.distil:
        lessons = teacher.distilled(rows + reworded(rows, random), job.seed, job.out)
    else:
        lessons = as_labelled(rows)
    examples = Mixer(lessons, tokenizer, random).examples(job.epochs)
    if not examples:
        raise DataError(f"{job.epochs} epochs of these rows leave nothing to learn from: raise --epochs")
    rate = job.rate or (_RATE_ON_TOP if on_top else _RATE_FROM_ENCODER)
    fit(network, examples, Plan("safety", rate, _LAYER_DECAY, _STEPS, job.seed, job.out), on_top)

    calibration = None
    if held_back:
        windows = selection.first_windows([row.text for row in held_back], tokenizer)
        calibration = calibrate(network, windows, [row.unsafe for row in held_back])
        settings.thresholds = dict.fromkeys(LABELS, calibration.threshold)
    network.save(job.out)
    settings.save(job.out)
    return Outcome(len(rows), len(examples), sum(len(example.ids) for example in examples), calibration)
