"""Shrinks DeBERTa's vocabulary, which is two thirds of a small model: fewer tokens, and four bits a value."""

from __future__ import annotations

import json
from typing import Any

import torch
from torch import Tensor, nn

_COMMON_TOKENS = 32_000
# Latin, Greek and Cyrillic letters stay however rare, so that any such name can be spelt.
_ALPHABETS = range(0x500)
# Sixteen levels this many standard deviations apart lose least of a normal distribution.
_STEP, _MIDDLE = 0.34, 7.5


class PackedEmbedding(nn.Module):  # type: ignore[misc, unused-ignore]
    """Two values to a byte. It is packed before training and never learns, so the rest adapts to it."""

    packed: Tensor
    centre: Tensor
    step: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        vectors = nn.functional.layer_norm(vectors, vectors.shape[1:])  # the next layer does so anyway
        centre, step = vectors.mean(dim=0), _STEP * vectors.std(dim=0)
        high, low = ((vectors - centre) / step + _MIDDLE).round().clamp(0, 15).chunk(2, dim=1)
        self.register_buffer("packed", (16 * high + low).to(torch.uint8))
        self.register_buffer("centre", centre)
        self.register_buffer("step", step)

    def forward(self, ids: Tensor) -> Tensor:
        both = self.packed[ids].to(self.step.dtype)
        high = (both / 16).floor()
        return (torch.cat([high, both - 16 * high], dim=2) - _MIDDLE) * self.step + self.centre


def pruned(tokenizer: str) -> tuple[str, list[int]]:
    """A Unigram `tokenizer.json` with its common tokens alone, and the ids that those had."""
    settings: dict[str, Any] = json.loads(tokenizer)
    pieces = settings["model"]["vocab"]  # the commonest come first
    kept = [
        at
        for at, (piece, _) in enumerate(pieces)
        if at < _COMMON_TOKENS or (len(piece) == 1 and ord(piece) in _ALPHABETS)
    ]
    settings["model"]["vocab"] = [[pieces[at][0], round(pieces[at][1], 3)] for at in kept]
    settings["added_tokens"] = [token for token in settings["added_tokens"] if token["id"] < len(kept)]
    return json.dumps(settings, ensure_ascii=False, separators=(",", ":")), kept
