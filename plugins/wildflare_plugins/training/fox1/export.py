"""Writes a decoder's folder for the runtime, and checks it against the model that it came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

from wildflare.errors import ModelError, did_you_mean
from wildflare.llm.chat_format import TEMPLATE_FILE
from wildflare.llm.prompt import FILE as PROMPT_FILE
from wildflare.models.folder import ModelFolder
from wildflare_plugins._shipped import KIND_KEY, SETTINGS
from wildflare_plugins.detectors.safety import LABELS, Settings
from wildflare_plugins.training.answers import Answer, read_answers
from wildflare_plugins.training.fox1.agreement import (
    ANSWERS,
    Agreement,
    ClassifierCheck,
    GeneratorCheck,
    built_in_texts,
)
from wildflare_plugins.training.fox1.balancing import balance
from wildflare_plugins.training.fox1.checkpoints import RECORD, copy_files, load, recipe_of, save_tokenizer
from wildflare_plugins.training.fox1.classifying import OUTPUTS
from wildflare_plugins.training.fox1.llama import is_plain_llama, write_classifier, write_generator
from wildflare_plugins.training.fox1.matrices import Precision
from wildflare_plugins.training.fox1.traced import write_traced
from wildflare_plugins.training.graph import GRAPH
from wildflare_plugins.training.publishing import publish
from wildflare_plugins.training.rows import read_rows

# The most that a chance may move: on average, and anywhere.
_TOLERANCES = {"fp32": (0.001, 0.01), "fp16": (0.01, 0.1), "int8": (0.04, 0.4), "int4": (0.15, 1.0)}
# Left by an earlier export, these would be taken for the new model's.
_OPTIONAL_FILES = (PROMPT_FILE, TEMPLATE_FILE, SETTINGS, RECORD, "special_tokens_map.json")


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def export(
    model: str, out: Path, precision: Precision, thresholds: Mapping[str, float], rows: Path | None
) -> dict[str, Agreement]:
    """Export what a Fox-1 recipe trained, or any causal language model. A failure writes no file."""
    classifies = recipe_of(model) == "fox1-safety"
    if thresholds and not classifies:
        raise ModelError("a language model stores no thresholds: set these in the policy")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.absolute()) as scratch:
        folder = Path(scratch)
        save_tokenizer(model, folder)
        copy_files(model, (PROMPT_FILE, RECORD), folder)
        if classifies:
            texts = [row.text for row in read_rows([rows])] if rows else built_in_texts()
            _save_thresholds(model, folder, thresholds)
            agreements = _classifier(model, folder, precision, texts).run()
        else:
            agreements = _generator(model, folder, precision, read_answers([rows]) if rows else ANSWERS).run()
        mean, largest = _TOLERANCES[precision]
        for name, found in agreements.items():
            if not (found.mean_difference <= mean and found.largest_difference <= largest):
                raise ModelError(
                    f"the export's {name} differ from those of '{model}' by {found.mean_difference:.3f} on "
                    f"average and up to {found.largest_difference:.3f}"
                    + ": try a higher --precision"
                    * (precision != "fp32")
                )
        publish(folder, out, GRAPH, _OPTIONAL_FILES)
    return agreements


def _classifier(model: str, folder: Path, precision: Precision, texts: Sequence[str]) -> ClassifierCheck:
    source = load(AutoModelForSequenceClassification, model, torch.float32, num_labels=OUTPUTS).eval()
    check = ClassifierCheck(source, folder, texts)
    _balance(source, precision, check.samples)
    write_classifier(source.requires_grad_(False), folder / GRAPH, precision)
    source.config.update({KIND_KEY: "safety", "problem_type": "multi_label_classification"})
    source.config.id2label = dict(enumerate(LABELS))
    source.config.label2id = {label: at for at, label in enumerate(LABELS)}
    _save_config(source, folder, precision)
    return check


def _generator(model: str, folder: Path, precision: Precision, answers: Sequence[Answer]) -> GeneratorCheck:
    source = load(AutoModelForCausalLM, model, torch.float32).eval()
    check = GeneratorCheck(source, folder, answers)
    if is_plain_llama(source.config):
        _balance(source, precision, check.samples)
        write_generator(source.requires_grad_(False), folder / GRAPH, precision)
    else:
        write_traced(source, folder / GRAPH, precision)
    _save_config(source, folder, precision)
    return check


def _balance(source: Any, precision: Precision, samples: Sequence[list[int]]) -> None:
    if precision in ("int8", "int4"):
        balance(source.base_model, samples)


def _save_config(source: Any, folder: Path, precision: Precision) -> None:
    source.config.update({"wildflare_precision": precision})
    source.config.save_pretrained(folder)


def _save_thresholds(model: str, folder: Path, thresholds: Mapping[str, float]) -> None:
    if unknown := [label for label in thresholds if label not in LABELS]:
        raise ModelError(f"a safety model has no label '{unknown[0]}': {did_you_mean(unknown[0], LABELS)}")
    settings = Settings.of(ModelFolder(model))
    settings.thresholds |= {label: thresholds[label] for label in LABELS if label in thresholds}
    settings.save(folder)
