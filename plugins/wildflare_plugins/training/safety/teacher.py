"""Larger models learn the rows first. Their opinions temper noisy labels, and label recombined texts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from wildflare_plugins.training.batches import BulkTokenizer, read_all
from wildflare_plugins.training.loop import Plan
from wildflare_plugins.training.pretrained import pretrained
from wildflare_plugins.training.rows import Row
from wildflare_plugins.training.safety import lookalikes, recombining, sources
from wildflare_plugins.training.safety.fit import fit
from wildflare_plugins.training.safety.mixing import Lesson, Mixer, as_labelled
from wildflare_plugins.training.safety.network import TOKENIZER, Network, new_network, save_tokenizer
from wildflare_plugins.training.safety.selection import first_windows

TOXICITY_MODEL = "unitary/toxic-bert"
TEACHERS = (
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "sentence-transformers/all-mpnet-base-v2",
    TOXICITY_MODEL,
)

_EPOCHS, _RATE, _LAYER_DECAY, _STEPS = 1.5, 1e-4, 0.88, 500
# How much of a target is the source's own label.
_TRUST, _TRUST_IF_NOISY = 0.4, 0.2
_COMMENT_SHARE, _VARIANT_SHARE = 0.7, 0.25


def distilled(rows: Sequence[Row], seed: int, folder: Path) -> list[Lesson]:
    """The rows with tempered labels, and recombinations of them with the teachers' labels."""
    lessons = [*as_labelled(rows), *_comments(rows)]
    variants = recombining.variants([lesson.row for lesson in lessons], Random(seed))
    texts = [row.text for row in (*(lesson.row for lesson in lessons), *variants)]
    odds = [
        _opinions(base, lessons, texts, Plan(base, _RATE, _LAYER_DECAY, _STEPS, seed, folder))
        for base in TEACHERS
    ]
    return list(_taught(lessons, variants, torch.stack(odds).mean(dim=0).sigmoid().tolist()))


def _taught(lessons: Sequence[Lesson], variants: Sequence[Row], opinions: list[float]) -> Iterator[Lesson]:
    for lesson, opinion in zip(lessons, opinions, strict=False):
        trust = _TRUST_IF_NOISY if sources.is_noisy(lesson.row) else _TRUST
        trust = 1 if lesson.row.source == lookalikes.SOURCE else trust
        yield lesson._replace(unsafe=trust * lesson.unsafe + (1 - trust) * opinion)
    for row, opinion in zip(variants, opinions[len(lessons) :], strict=True):
        # What was made of harmless rows alone is most likely harmless too.
        yield Lesson(row, opinion if row.unsafe else (1 - _TRUST) * opinion, _VARIANT_SHARE)


def _comments(rows: Sequence[Row]) -> Iterator[Lesson]:
    """The sentences of toxic rows, judged by a model that has seen polite comments in the same style."""
    parts = [
        row._replace(text=text)
        for row in rows
        if row.label == "toxicity"
        for text in recombining.split(row.text)
        if sources.lot(text) < sources.sentence_share(row)
    ]
    if parts:
        model = pretrained(AutoModelForSequenceClassification, TOXICITY_MODEL)
        windows = first_windows([part.text for part in parts], _tokenizer(TOXICITY_MODEL))
        odds = read_all(model, windows, "Reading comments", lambda model, *batch: model(*batch).logits[:, 0])
        for part, chance in zip(parts, odds.sigmoid().tolist(), strict=True):
            yield Lesson(part, chance, _COMMENT_SHARE)


def _opinions(base: str, lessons: Sequence[Lesson], texts: Sequence[str], plan: Plan) -> Tensor:
    """Log-odds for each text, from `base` once it has learnt the lessons."""
    torch.manual_seed(plan.seed)
    network, tokenizer = new_network(base), _tokenizer(base)
    fit(network, Mixer(lessons, tokenizer, Random(plan.name)).examples(_EPOCHS), plan)
    return read_all(network, first_windows(texts, tokenizer), f"Asking {base}", Network.judge)


def _tokenizer(base: str) -> BulkTokenizer:
    with TemporaryDirectory() as folder:
        save_tokenizer(base, Path(folder))
        return BulkTokenizer(Path(folder, TOKENIZER))
