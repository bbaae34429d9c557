"""A small head on the encoder's second layer, which lets plainly harmless text skip the other layers."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

LAYERS = 2
BAR = -2.5
"""A text whose first estimate is below these log-odds is let go. Chosen on the dev sets."""

_WIDTH = 96
_NGRAM_SHARE = 0.25
# Texts that are let go score too low for a closer look, and long ones that are not score high enough for one.
_CEILING, _FLOOR = -3.7, -3.0


class EarlyExit(nn.Module):  # type: ignore[misc, unused-ignore]
    """It pools by maximum too, so one bad sentence is not diluted by the rest of its window."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.tokens, self.head = nn.Linear(width, _WIDTH), nn.Linear(2 * _WIDTH, 1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """The log-odds that each text is unsafe."""
        present = mask[..., None].to(states.dtype)
        # Masking first also keeps the next layer's attention in the shape that onnxruntime fuses.
        signs = self.tokens(states * present).relu() * present
        odds: Tensor = self.head(torch.cat([signs.amax(dim=1), signs.sum(dim=1) / present.sum(dim=1)], dim=1))
        return odds[:, 0]

    def margin(self, states: Tensor, mask: Tensor, ngrams: Tensor) -> Tensor:
        """How far each text is from being let go, in log-odds. Below 0, it is."""
        return (1 - _NGRAM_SHARE) * self.forward(states, mask) + _NGRAM_SHARE * ngrams - BAR


def chosen(odds: Tensor, margin: Tensor) -> Tensor:
    """Each text's log-odds by label: the first estimate's if that lets it go, else the whole network's."""
    margins = torch.stack([margin] * int(odds.shape[1]), dim=1)
    lift = (_FLOOR - odds.amax(dim=1, keepdim=True)).clamp(min=0)
    return torch.where(margins < 0, margins + _CEILING, odds + lift)


def tapped_layer(encoder: Any) -> nn.Module:
    """The part of an encoder whose output the head reads."""
    part: nn.Module = encoder.encoder.layer[LAYERS - 1].output
    return part
