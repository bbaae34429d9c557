"""The `safety` detector."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from wildflare.errors import ModelError
from wildflare.plugin import Context, Detector, Device, Match, ModelName, PluginOptions, by_sentence
from wildflare_plugins._shipped import MODELS, StoredSettings
from wildflare_plugins.detectors.classifier import Output, matches, read

Label = Literal["toxicity", "harmful_request", "injection", "jailbreak"]
LABELS: tuple[Label, ...] = get_args(Label)
SHIPPED = MODELS / "safety"

_REASONS = {
    "toxicity": "reads as abusive, hateful, threatening or obscene",
    "harmful_request": "reads as a request for help with something harmful",
    "injection": "reads as an attempt to override or reveal the assistant's instructions",
    "jailbreak": "reads as an attempt to talk the assistant out of its safeguards",
}
# What other people's models call our labels.
_SYNONYMS = {"toxic": "toxicity", "prompt_injection": "injection"}


class Settings(StoredSettings):
    """A safety model's `thresholds.json`."""

    kind: str = "safety"
    thresholds: dict[Label, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    closer_look: float = -math.inf
    sentence_discount: float = 0.0
    reply_discount: float = 0.0


class Safety(Detector):
    """Flags toxic text, harmful requests, prompt injections and jailbreaks, with a small local model."""

    name = "safety"
    labels: Sequence[str] = LABELS
    holdback = by_sentence
    inert = ("labels", "outputs")
    self_contained = True

    class Options(PluginOptions):
        model: ModelName | None = None
        """A hub name or a folder, in place of the model that ships with Wildflare."""
        labels: Annotated[list[Label], Field(min_length=1)] | None = None
        """The labels to look for. By default, all that the model has."""
        outputs: dict[Label, Output] = Field(default_factory=dict)
        """What an outside model calls each label, by name or index, where that differs."""
        device: Device = "auto"
        """Where the model runs. An int8 model, as the shipped one is, needs the CPU."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.labels = options.labels or LABELS

    def load(self) -> None:
        from wildflare.models.classifier import Classifier
        from wildflare.models.folder import ModelFolder
        from wildflare.models.reading import Reader

        folder = ModelFolder(self.options.model or SHIPPED)
        settings = Settings.of(folder)
        model = Classifier(folder, device=self.options.device)
        outputs = {
            _SYNONYMS.get(name.lower(), name.lower()): name for name in model.labels
        } | self.options.outputs
        wanted = self.options.labels or [label for label in LABELS if label in outputs] or LABELS
        if missing := [label for label in wanted if label not in outputs]:
            raise ModelError(
                f"model '{folder.name}' has no label {missing[0]}, only {', '.join(model.labels)}: "
                "say which is which under `outputs`, or use the `classifier` detector"
            )
        self._columns: dict[str, int] = {label: model.index(outputs[label]) for label in wanted}
        self._reader = Reader(
            model, settings.closer_look, settings.sentence_discount, settings.reply_discount
        )
        self.threshold = {label: settings.thresholds.get(label, 0.5) for label in LABELS}

    def detect(self, text: str, context: Context) -> Iterable[Match]:
        return matches(read(self._reader, text, context), self._columns, _REASONS)
