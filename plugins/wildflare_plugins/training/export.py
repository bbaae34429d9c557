"""Writes an encoder's folder for the runtime, and checks it against the model that it came from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from transformers import AutoConfig, AutoModelForSequenceClassification

from wildflare.errors import ModelError, did_you_mean
from wildflare_plugins import _claims
from wildflare_plugins._shipped import SETTINGS, kind_of, seal
from wildflare_plugins.detectors import safety
from wildflare_plugins.training.entailment import export as entailment_export
from wildflare_plugins.training.graph import GRAPH, from_transformers
from wildflare_plugins.training.hallucination import export as hallucination_export
from wildflare_plugins.training.pretrained import pretrained
from wildflare_plugins.training.publishing import publish
from wildflare_plugins.training.safety import export as safety_export

# The most that scores may move: on average, and on any one text.
_INT8_TOLERANCE, _FLOAT_TOLERANCE = (0.03, 0.4), (0.001, 0.001)

type Exporter = Callable[[str, Path, bool, Path | None], list[float]]
"""Writes a model into a folder, as int8 or not, and says how far each sample's score moved."""


class Agreement(NamedTuple):
    """How far the exported scores are from the source's."""

    texts: int
    mean_difference: float
    largest_difference: float


def export(
    model: str, out: Path, int8: bool, thresholds: Mapping[str, float], check: Path | None
) -> Agreement:
    """Export a folder that we trained, or any transformers classifier. A failure writes no file."""
    exporter = _exporter(model, thresholds)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.absolute()) as scratch:
        differences = exporter(model, Path(scratch), int8, check)
        agreement = Agreement(len(differences), float(np.mean(differences)), float(np.max(differences)))
        mean, largest = _INT8_TOLERANCE if int8 else _FLOAT_TOLERANCE
        if agreement.mean_difference > mean or agreement.largest_difference > largest:
            raise ModelError(
                f"the export differs from '{model}' by {agreement.mean_difference:.3f} on average "
                f"and up to {agreement.largest_difference:.3f}{': try --no-int8' if int8 else ''}"
            )
        seal(Path(scratch))
        publish(Path(scratch), out, GRAPH, [SETTINGS])
    return agreement


def _exporter(model: str, thresholds: Mapping[str, float]) -> Exporter:
    ours = {
        "safety": (safety.LABELS, safety_export.export),
        "entailment": (_claims.LABELS, entailment_export.export),
        "hallucination": (_claims.LABELS, hallucination_export.export),
    }
    if (kind := kind_of(model)) not in ours:
        if thresholds:
            raise ModelError("only a model from `wildflare train` stores thresholds: set these in the policy")
        return _outside
    labels, exporter = ours[kind]
    if unknown := [label for label in thresholds if label not in labels]:
        raise ModelError(f"a {kind} model has no label '{unknown[0]}': {did_you_mean(unknown[0], labels)}")
    return partial(exporter, thresholds=thresholds)


def _outside(model: str, folder: Path, int8: bool, check: Path | None) -> list[float]:
    kinds = pretrained(AutoConfig, model).architectures or ["model of no stated kind"]
    if not any(kind.endswith("ForSequenceClassification") for kind in kinds):
        raise ModelError(
            f"model '{model}' is a {kinds[0]}, not a sequence classifier: train one from it first"
        )
    texts = safety_export.samples(check)
    source = pretrained(AutoModelForSequenceClassification, model).eval()
    from_transformers(model, folder, "text-classification", int8)
    return safety_export.compare(
        lambda ids, mask: source(input_ids=ids, attention_mask=mask).logits, folder, texts
    )
