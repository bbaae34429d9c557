"""Exports an NLI network, and compares the result with it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from wildflare.models.folder import ModelFolder
from wildflare.progress import track
from wildflare_plugins._claims.entailment import Entailment, Settings
from wildflare_plugins.training.entailment.network import open_network
from wildflare_plugins.training.graph import from_network
from wildflare_plugins.training.hallucination.support_desk import samples


def export(
    model: str, folder: Path, int8: bool, check: Path | None, thresholds: Mapping[Any, float]
) -> list[float]:
    answers = samples(check)
    network = open_network(model).eval().requires_grad_(False)
    settings = Settings.of(ModelFolder(model))
    settings.thresholds |= thresholds
    settings.save(folder)
    network.describe(folder)
    # Pairs are never padded, and a mask would be added to every layer's scores.
    from_network(network, {"input_ids": torch.ones(1, 9, dtype=torch.long)}, folder, int8)
    exported, differences = Entailment(ModelFolder(folder)), []
    for answer in track(answers, "Checking"):
        for ids, segments in exported.encodings(answer.context, answer.text):
            both = exported.logits(ids, segments), network(torch.tensor([ids]))[0].numpy()
            got, expected = torch.tensor([exported.opinion(logits).odds for logits in both]).sigmoid()
            differences.append(float(abs(got - expected)))
    return differences
