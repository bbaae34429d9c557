"""The steps of `wildflare train safety-exit`, which gives a trained safety model an early exit."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wildflare.errors import DataError, ModelError
from wildflare.models.folder import ModelFolder
from wildflare.progress import track
from wildflare_plugins.detectors.safety import Settings
from wildflare_plugins.training.batches import BulkTokenizer, by_length, on, padded, read_all
from wildflare_plugins.training.deberta import last_states
from wildflare_plugins.training.hardware import best_device
from wildflare_plugins.training.job import BaseJob
from wildflare_plugins.training.rows import Row
from wildflare_plugins.training.safety import early_exit, selection
from wildflare_plugins.training.safety.fit import Example
from wildflare_plugins.training.safety.mixing import Mixer, as_labelled
from wildflare_plugins.training.safety.network import (
    TOKENIZER,
    Network,
    base_named,
    is_ours,
    load_network,
    save_tokenizer,
)

_RATE, _PASSES, _BATCH_TOKENS, _BATCHES_IN_A_STEP = 2e-3, 3, 1024, 3


class Outcome(NamedTuple):
    """What the held-back rows showed."""

    rows: int
    harmless_let_go: float
    flagged_let_go: float


class _Batch(NamedTuple):
    states: Tensor
    mask: Tensor
    unsafe: Tensor


def train(data: list[Row], job: BaseJob) -> Outcome:
    """Write the model at `job.base`, with an early exit and otherwise as it is, into `job.out`."""
    base = base_named(job.base)
    if not is_ours(base):
        raise ModelError(f"model '{base}' is not a safety model: run `wildflare train safety` first")
    rows, held_back = selection.split(selection.usable(data, on_top=True))
    if not held_back:
        raise DataError("an early exit needs at least 500 unsafe rows and 500 harmless ones")
    torch.manual_seed(job.seed)
    network, random = load_network(Path(base), to_tune=False), Random(job.seed)
    save_tokenizer(base, job.out)
    tokenizer = BulkTokenizer(job.out / TOKENIZER)
    examples = Mixer(as_labelled(selection.with_lookalikes(rows, random)), tokenizer, random).examples(
        job.epochs
    )
    network.early_exit = _fitted(list(_batches(network, examples)), job.rate or _RATE, random)
    windows = selection.first_windows([row.text for row in held_back], tokenizer)
    results = read_all(
        network, windows, "Checking", lambda net, *batch: torch.column_stack(net.with_margin(*batch))
    )
    flagged, let_go = results[:, :-1].amax(dim=1) > 0, results[:, -1] < 0
    network.save(job.out)
    Settings.of(ModelFolder(base)).save(job.out)
    harmless = torch.tensor([not row.unsafe for row in held_back])
    return Outcome(
        len(held_back), *(float(let_go[kind].sum() / kind.sum().clamp(min=1)) for kind in (harmless, flagged))
    )


def _batches(network: Network, examples: Sequence[Example]) -> Iterator[_Batch]:
    """The lower layers do not change, so they read each example once."""
    device = best_device()
    lower = copy.deepcopy(network.encoder).requires_grad_(False).to(device)
    del lower.encoder.layer[early_exit.LAYERS :]
    for batch in track(list(by_length([example.ids for example in examples], _BATCH_TOKENS)), "Reading"):
        ids, mask = padded([examples[at].ids for at in batch], device)
        yield _Batch(
            last_states(lower, ids, mask).half(), mask, on(device, [examples[at].unsafe for at in batch])
        )


def _fitted(batches: list[_Batch], rate: float, random: Random) -> early_exit.EarlyExit:
    head = early_exit.EarlyExit(batches[0].states.shape[2])
    head.to(best_device())
    order = [batch for _ in range(_PASSES) for batch in random.sample(batches, len(batches))]
    optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(order) // _BATCHES_IN_A_STEP)
    for at, (states, mask, unsafe) in enumerate(track(order, "Training the exit"), 1):
        odds = head(states.float(), mask)
        functional.binary_cross_entropy_with_logits(odds, unsafe.float(), reduction="sum").backward()
        if at % _BATCHES_IN_A_STEP == 0:
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    head.cpu()
    return head
