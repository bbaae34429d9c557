"""The training loop of the encoders. It saves its place as it goes, and picks up from there."""

from __future__ import annotations

import copy
import marshal
import re
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from hashlib import blake2b
from itertools import batched
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from wildflare.progress import track
from wildflare_plugins.training.batches import by_length
from wildflare_plugins.training.hardware import best_device, quickest_dtype

# Sorting by length saves padding but sorts by source too, so a step adds up batches of different lengths.
_BATCHES_IN_A_STEP = 2
_FEWEST_TOKENS, _MOST_TOKENS = 768, 20_000
_SORTED_TOGETHER = 16_384
_WARM_UP = 0.06
_HEAD_BOOST = 10
_SECONDS_BETWEEN_SAVES = 120


class Tokenised(Protocol):
    @property
    def ids(self) -> Sized: ...

    def __iter__(self) -> Iterator[Any]: ...


class Plan(NamedTuple):
    """How to train one network."""

    name: str
    rate: float
    layer_decay: float
    """Each layer learns at this share of the rate of the one above, to keep what it knows of language."""
    steps: int
    """Batches grow with the data, within limits, so that a pass takes about this many steps."""
    seed: int
    folder: Path
    """Where its checkpoint goes."""


def fit[Network: nn.Module, Example: Tokenised](
    network: Network,
    examples: Sequence[Example],
    loss: Callable[[Network, Sequence[Example]], Tensor],
    plan: Plan,
) -> None:
    """Train on one pass over `examples`. `loss` sums over a batch. The embeddings stay as they are."""
    device = best_device()
    steps = _steps(examples, plan)
    checkpoint = _checkpoint(network, steps, plan)
    network.to(device)
    optimiser = torch.optim.AdamW(_groups(network, plan), weight_decay=0.01, fused=True)
    warm = max(1, _WARM_UP * len(steps))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm, 1 - step / len(steps))
    )
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)
    # A half-precision twin does the arithmetic: on a CPU that is a third quicker than autocast.
    twin = copy.deepcopy(network).to(quickest_dtype(device)).train()
    masters, workers = (
        [part for part in each.parameters() if part.requires_grad] for each in (network, twin)
    )
    usual_size = len(examples) / len(steps)
    saved = time.monotonic()
    for step in track(steps[schedule.last_epoch :], f"Training {plan.name}"):
        for batch in step:
            (loss(twin, batch) / usual_size).backward()
        for master, worker in zip(masters, workers, strict=True):
            master.grad, worker.grad = None if worker.grad is None else worker.grad.float(), None
        torch.nn.utils.clip_grad_norm_(masters, 1.0)
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            torch._foreach_copy_(workers, masters)
        if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES or step is steps[-1]:
            partial = checkpoint.with_suffix(".partial")
            torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
            saved = time.monotonic()
    network.zero_grad()
    network.eval()


def _steps[Example: Tokenised](examples: Sequence[Example], plan: Plan) -> list[tuple[list[Example], ...]]:
    random = Random(plan.seed)
    even_share = sum(len(example.ids) for example in examples) // (plan.steps * _BATCHES_IN_A_STEP)
    tokens = min(max(even_share, _FEWEST_TOKENS), _MOST_TOKENS)
    batches = [
        [group[at] for at in batch]
        for group in batched(random.sample(examples, len(examples)), _SORTED_TOGETHER)
        for batch in by_length([example.ids for example in group], tokens)
    ]
    random.shuffle(batches)
    return list(batched(batches, _BATCHES_IN_A_STEP))


def _checkpoint(network: nn.Module, steps: Sequence[Sequence[Sequence[Tokenised]]], plan: Plan) -> Path:
    """It is named after the data, the plan and the starting weights, so a change to any starts afresh."""
    digest = blake2b(repr(plan._replace(folder=Path())).encode(), digest_size=6)
    for step in steps:
        digest.update(marshal.dumps([tuple(example) for batch in step for example in batch], 2))
    digest.update(repr([float(weights.detach().flatten()[-1]) for weights in network.parameters()]).encode())
    plan.folder.mkdir(parents=True, exist_ok=True)
    return plan.folder / f"checkpoint-{digest.hexdigest()}.pt"


def _groups(network: nn.Module, plan: Plan) -> list[dict[str, Any]]:
    depths = {
        name: int(at[1])
        for name, _ in network.named_parameters()
        if (at := re.search(r"layer\.(\d+)\.", name))
    }
    top = max(depths.values(), default=0)
    by_scale: dict[float, list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        parameter.requires_grad_("embeddings" not in name)
        if parameter.requires_grad:
            in_encoder = name.startswith("encoder")
            scale = plan.layer_decay ** (top - depths.get(name, top)) if in_encoder else _HEAD_BOOST
            by_scale.setdefault(scale, []).append(parameter)
    return [{"params": parameters, "lr": plan.rate * scale} for scale, parameters in by_scale.items()]
