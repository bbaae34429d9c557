"""The safety model in torch: an encoder with two heads, and a table of token n-grams."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_model
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from wildflare.errors import ModelError
from wildflare.models.folder import ModelFolder
from wildflare_plugins._shipped import KIND_KEY, kind_of
from wildflare_plugins.detectors.safety import LABELS, SHIPPED
from wildflare_plugins.training.deberta import last_states
from wildflare_plugins.training.graph import stored_weights
from wildflare_plugins.training.pretrained import pretrained
from wildflare_plugins.training.safety.early_exit import EarlyExit, chosen, tapped_layer
from wildflare_plugins.training.safety.ngrams import Ngrams

WEIGHTS = "safety.safetensors"
TOKENIZER = "tokenizer.json"
_PROBE_GAIN = 6
# Nearly every brief request in the data is harmless, so brevity itself is learnt as a sign of that. These
# log-odds give it back: in full up to the first length, in tokens, and not at all from the second.
_BRIEF_BOOST, _BRIEF, _WORDY = 2.0, 14, 34


class Reading(NamedTuple):
    """What the network makes of a batch."""

    votes: Tensor
    """Log-odds of "unsafe" from the tuned head, from the head on the meaning, and from the n-grams."""
    labels: Tensor
    """A logit for each way of being unsafe."""
    meaning: Tensor
    """The sentence vector, of unit length."""
    ngrams: Tensor
    """The last vote, apart from the others, which an early exit must not wait for."""


class Network(nn.Module):  # type: ignore[misc, unused-ignore]
    """Three judges that err on different texts, for the price of one pass through the encoder."""

    blend: Tensor

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.pooler = None
        width = encoder.config.hidden_size
        self.attention = nn.Linear(width, 1)
        nn.init.zeros_(self.attention.weight)  # so it starts as the mean, as in a sentence encoder
        self.head = nn.Linear(width, 1 + len(LABELS))
        self.probe = nn.Sequential(nn.Linear(width, 256), nn.ReLU(), nn.Linear(256, 1))
        self.ngrams = Ngrams()
        self.early_exit: EarlyExit | None = None
        # A weight for each vote, and an intercept. Fitted weights would trust the tuned head, which wins
        # on familiar sources and loses on new ones.
        self.register_buffer("blend", torch.tensor([0.45, 0.3, 0.25, 0.0]))

    def read(self, ids: Tensor, mask: Tensor) -> Reading:
        states = last_states(self.encoder, ids, mask)
        # Learnt pooling lets one bad sentence outweigh many harmless ones.
        weights = (self.attention(states) - 1e4 * (1 - mask[..., None].to(states.dtype))).softmax(dim=1)
        logits = self.head((states * weights).sum(dim=1, keepdim=True))[:, 0].float()
        meaning = meaning_of(states, mask)
        # The probe must not bend the vector that it reads.
        probed = self.probe(_PROBE_GAIN * meaning.detach()[:, None].to(states.dtype))[:, 0, 0].float()
        ngrams = self.ngrams(ids, mask)
        return Reading(torch.stack([logits[:, 0], probed, ngrams], dim=1), logits[:, 1:], meaning, ngrams)

    def unsafe(self, votes: Tensor) -> Tensor:
        """The log-odds that each text is unsafe."""
        return (torch.cat([votes, torch.ones_like(votes[:, :1])], dim=1) * self.blend).sum(dim=1)

    def judge(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.unsafe(self.read(ids, mask).votes)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Log-odds for each label."""
        if self.early_exit is None:
            return self._by_label(self.read(input_ids, attention_mask), attention_mask)
        return chosen(*self.with_margin(input_ids, attention_mask))

    def with_margin(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The whole network's log-odds for each label, and the early exit's margin."""
        assert self.early_exit is not None
        early: list[Tensor] = []
        with tapped_layer(self.encoder).register_forward_hook(lambda *call: early.append(call[-1])):
            reading = self.read(ids, mask)
        return self._by_label(reading, mask), self.early_exit.margin(early[0], mask, reading.ngrams)

    def _by_label(self, reading: Reading, mask: Tensor) -> Tensor:
        """The likeliest label takes the whole chance that the text is unsafe."""
        votes, labels = reading.votes, reading.labels
        shares = (labels - labels.amax(dim=1, keepdim=True)).clamp(min=-20)
        odds = shares - torch.log(1 - shares.exp() + torch.exp(-self.unsafe(votes)[:, None].clamp(-15, 15)))
        tokens = mask.sum(dim=1, keepdim=True).float()
        brevity = (torch.log(_WORDY / tokens) / math.log(_WORDY / _BRIEF)).clamp(0, 1)
        return odds + brevity * odds.new_tensor(
            [_BRIEF_BOOST * (label == "harmful_request") for label in LABELS]
        )

    def save(self, folder: Path) -> None:
        self.encoder.config.save_pretrained(folder)
        save_model(self, str(folder / WEIGHTS))


def meaning_of(states: Tensor, mask: Tensor) -> Tensor:
    """The mean of the tokens, which is how a sentence encoder pools."""
    return nn.functional.normalize((states.float() * mask[..., None]).sum(dim=1), dim=1)


def base_named(name: str) -> str:
    """What `--base` stands for: `safety` is the shipped model."""
    return str(SHIPPED) if name == "safety" else name


def is_ours(model: str) -> bool:
    """Whether `model` is a folder that `wildflare train safety` or `wildflare export` of it wrote."""
    return kind_of(model) == "safety"


def new_network(base: str) -> Network:
    """An untrained head on a pretrained encoder."""
    config = pretrained(AutoConfig, base)
    # Dropout's random numbers would be a large part of each step on a CPU.
    config.update({name: 0.0 for name in config.to_dict() if name.endswith(("dropout", "dropout_prob"))})
    config.update({KIND_KEY: "safety", "problem_type": "multi_label_classification"})
    config.id2label = dict(enumerate(LABELS))
    config.label2id = {label: at for at, label in enumerate(LABELS)}
    return Network(pretrained(AutoModel, base, config=config).float())


def load_network(folder: Path, *, to_tune: bool) -> Network:
    """A trained network, from its torch weights or, where there are none, from its int8 graph."""
    network = Network(AutoModel.from_config(pretrained(AutoConfig, str(folder)), attn_implementation="eager"))
    if (folder / WEIGHTS).exists():
        weights = load_file(folder / WEIGHTS)
    else:
        stored = stored_weights(ModelFolder(folder).graph, to_tune=to_tune)
        weights = {name: torch.tensor(values) for name, values in stored.items()}
    if any(name.startswith("early_exit.") for name in weights):
        network.early_exit = EarlyExit(network.encoder.config.hidden_size)
    if network.state_dict().keys() != weights.keys():
        raise ModelError(
            f"cannot rebuild the model in {folder}: name the folder that `wildflare train` wrote"
        )
    network.load_state_dict(weights)
    network.eval()
    return network


def save_tokenizer(model: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if is_ours(model):
        (folder / TOKENIZER).write_bytes(ModelFolder(model).file(TOKENIZER).read_bytes())
    else:
        pretrained(AutoTokenizer, model).backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
