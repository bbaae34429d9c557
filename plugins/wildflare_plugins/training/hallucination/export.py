"""Exports a hallucination network, and compares the result with it."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model

from wildflare.models.folder import ModelFolder
from wildflare.plugin import fold
from wildflare_plugins._claims.aligner import EXCERPT_CHARACTERS, VECTORS, Aligner, Settings
from wildflare_plugins._claims.alignment import MEASURES, measures
from wildflare_plugins.training.graph import from_network
from wildflare_plugins.training.hallucination.network import WEIGHTS, Network
from wildflare_plugins.training.hallucination.recipe import TOKENIZER
from wildflare_plugins.training.hallucination.support_desk import samples


def export(
    model: str, folder: Path, int8: bool, check: Path | None, thresholds: Mapping[Any, float]
) -> list[float]:
    """The vectors are int8 already, and the network is too small to gain from it."""
    source, network = ModelFolder(model), Network().eval().requires_grad_(False)
    load_model(network, source.file(WEIGHTS))
    settings = Settings.of(source)
    settings.thresholds |= thresholds
    settings.save(folder)
    # The weights go too, so that training can go on from the exported folder.
    for name in ("config.json", TOKENIZER, VECTORS, WEIGHTS):
        shutil.copyfile(source.file(name), folder / name)
    from_network(network, {"measures": torch.ones(1, 9, MEASURES)}, folder, int8=False)
    exported, differences = Aligner(ModelFolder(folder)), []
    for answer in samples(check):
        premise, claim = (fold(text[:EXCERPT_CHARACTERS]) for text in (answer.context, answer.text))
        rows = measures(exported.vocabulary, premise, claim, "")
        got, expected = torch.tensor(exported.logits(rows)), network(torch.tensor(rows[None]))[0]
        differences.append(float((got[0].sigmoid() - expected[0].sigmoid()).abs().max()))
    return differences
