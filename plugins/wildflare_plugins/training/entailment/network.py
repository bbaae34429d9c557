"""An NLI cross-encoder in torch, with its three outcomes in our order."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_model
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from wildflare.errors import ModelError
from wildflare.models.folder import ModelFolder
from wildflare_plugins._claims.entailment import KIND, OUTCOMES
from wildflare_plugins._shipped import KIND_KEY, kind_of
from wildflare_plugins.training.batches import on, padded
from wildflare_plugins.training.deberta import is_deberta, last_states
from wildflare_plugins.training.entailment.vocabulary import PackedEmbedding, pruned
from wildflare_plugins.training.pretrained import pretrained

WEIGHTS = "entailment.safetensors"

_KIND_LOSS = 0.3


class Example(NamedTuple):
    """A premise and a claim to learn from."""

    ids: list[int]
    unsupported: float
    contradicted: float
    """The chance that it is contradicted, given that it is unsupported; negative if unknown."""


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    """Gives logits for entailment, neutral and contradiction."""

    def __init__(self, model: Any, tokenizer: str) -> None:
        super().__init__()
        self.config, self.tokenizer = model.config, tokenizer
        self.encoder, self.encoder_pooler, self.encoder_head = model.deberta, model.pooler, model.classifier

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        states = last_states(self.encoder, input_ids, attention_mask, first_only=True)
        logits: Tensor = self.encoder_head(self.encoder_pooler(states))
        return logits.float()

    def loss(self, batch: Sequence[Example]) -> Tensor:
        device = self.encoder_head.weight.device
        unsupported, contradicted = on(device, [example[1:] for example in batch]).float().unbind(dim=1)
        odds, kind = log_odds(self(*padded([example.ids for example in batch], device))).unbind(dim=1)
        weights = _KIND_LOSS * unsupported * (contradicted >= 0)
        misfit = functional.binary_cross_entropy_with_logits
        return misfit(odds, unsupported, reduction="sum") + misfit(
            kind, contradicted, weights, reduction="sum"
        )

    def shrink_vocabulary(self) -> None:
        self.tokenizer, kept = pruned(self.tokenizer)
        embeddings = self.encoder.embeddings
        embeddings.word_embeddings = PackedEmbedding(embeddings.word_embeddings.weight.detach()[kept])
        self.config.update({"vocab_size": len(kept), KIND_KEY: KIND})

    def describe(self, folder: Path) -> None:
        """Write all but the weights."""
        self.config.save_pretrained(folder)
        (folder / "tokenizer.json").write_text(self.tokenizer, encoding="utf-8")

    def save(self, folder: Path) -> None:
        self.describe(folder)
        save_model(self, str(folder / WEIGHTS))


def log_odds(logits: Tensor) -> Tensor:
    """Of "unsupported", and of "contradicted" given that."""
    return torch.stack([logits[:, 1:].logsumexp(dim=1) - logits[:, 0], logits[:, 2] - logits[:, 1]], dim=1)


def open_network(base: str) -> Network:
    """A DeBERTa-v3 NLI model, or a folder that `wildflare train entailment` wrote."""
    config = pretrained(AutoConfig, base)
    names = [name.lower() for _, name in sorted(config.id2label.items())]
    if not is_deberta(config) or sorted(names) != sorted(OUTCOMES):
        raise ModelError(f"model '{base}' is not a DeBERTa-v3 with the labels {', '.join(OUTCOMES)}")
    config.update({"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0})
    if kind_of(base) == KIND:
        folder = ModelFolder(base)
        tokenizer = folder.file("tokenizer.json").read_text(encoding="utf-8")
        network = Network(AutoModelForSequenceClassification.from_config(config), tokenizer)
        network.encoder.embeddings.word_embeddings = PackedEmbedding(
            torch.randn(config.vocab_size, config.hidden_size)
        )
        network.load_state_dict(load_file(folder.file(WEIGHTS)))
        return network
    model = pretrained(AutoModelForSequenceClassification, base, config=config).float()
    for part in model.classifier.parameters():
        part.data = part.data[[names.index(name) for name in OUTCOMES]]
    model.config.id2label = dict(enumerate(OUTCOMES))
    model.config.label2id = {name: at for at, name in enumerate(OUTCOMES)}
    return Network(model, pretrained(AutoTokenizer, base, use_fast=True).backend_tokenizer.to_str())
