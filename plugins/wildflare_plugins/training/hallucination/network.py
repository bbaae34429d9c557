"""The hallucination model's network: two convolutions over the measures of a claim's words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from wildflare_plugins._claims.alignment import MEANING_WIDTH, MEASURES
from wildflare_plugins.training.batches import on

WEIGHTS = "hallucination.safetensors"

_WIDTH, _LAYERS = 64, 2
# The network must judge a word by how it fits, and not learn by heart which words are suspect.
_MEANING_DROPOUT = 0.3
_MASKED = -1e4


class Example(NamedTuple):
    """A claim to learn from."""

    ids: NDArray[np.float16]
    """A row of measures for each word."""
    unsupported: float
    teaches: tuple[bool, bool]
    """Which of the two opinions learn from it."""


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    """Gives two opinions: that a claim adds to its evidence, and that it is wrong in any way.

    They are kept apart because most contradictions in the data are made by rule, and so are trusted less.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(MEASURES, _WIDTH)
        self.encoder_mixing = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in range(_LAYERS))
        self.encoder_head = nn.Linear(_WIDTH, 4)

    def forward(self, measures: Tensor, mask: Tensor | None = None) -> Tensor:
        """The log-odds of each opinion, followed by each word's part in them."""
        present = torch.ones_like(measures[..., :1]) if mask is None else mask[..., None]
        states = self.encoder(measures).relu() * present
        for layer in self.encoder_mixing:
            wide = functional.pad(states, (0, 0, 1, 1))
            states = (states + layer(torch.cat([wide[:, :-2], states, wide[:, 2:]], dim=2)).relu()) * present
        # One bad word is enough, and many doubtful ones add up.
        each, overall = self.encoder_head(states).chunk(2, dim=2)
        odds = (each + _MASKED * (1 - present)).logsumexp(dim=1) + (overall * present).sum(1) / present.sum(1)
        return torch.cat([odds[:, None], each], dim=1).float()

    def loss(self, batch: Sequence[Example]) -> Tensor:
        like = self.encoder.weight
        lengths = np.array([len(example.ids) for example in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        measures = np.zeros((*mask.shape, MEASURES), np.float32)
        measures[mask] = np.concatenate([example.ids for example in batch])
        # Drawn from the batch itself, so a resumed run drops what an unbroken one would.
        kept = np.random.default_rng(lengths).random((*mask.shape, MEANING_WIDTH)) >= _MEANING_DROPOUT
        measures[..., -MEANING_WIDTH:] *= kept / (1 - _MEANING_DROPOUT)
        odds = self(torch.as_tensor(measures).to(like), torch.as_tensor(mask).to(like))[:, 0]
        targets = on(like.device, [[example.unsupported] * 2 for example in batch]).float()
        weights = on(like.device, [example.teaches for example in batch]).float()
        return functional.binary_cross_entropy_with_logits(odds, targets, weights, reduction="sum")
