"""The `classifier` detector, and the part of it that `safety` shares."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, NonNegativeInt

from wildflare.plugin import Context, Detector, Device, Match, ModelName, PluginOptions, by_sentence

if TYPE_CHECKING:
    from wildflare.models.reading import Reader, Reading

Output = str | NonNegativeInt
"""One of a model's labels, by name or by index."""


class Classifier(Detector):
    """Flags text with any sequence classifier that has an ONNX file."""

    name = "classifier"
    inert = ("labels", "activation", "sentences")

    class Options(PluginOptions):
        model: ModelName
        """A hub name or a folder."""
        labels: (
            Annotated[list[Output], Field(min_length=1)] | Annotated[dict[str, Output], Field(min_length=1)]
        )
        """The model's labels that flag, by name or index. A map gives them names of your own."""
        activation: Literal["softmax", "sigmoid"] | None = None
        """Whether the labels exclude each other, or are independent. By default, as its config says."""
        sentences: bool = True
        """Read each sentence too. Off suits a model that needs context, and holds back a whole stream."""
        device: Device = "auto"
        """Where the model runs."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        chosen = options.labels
        self._outputs = chosen if isinstance(chosen, dict) else {str(label): label for label in chosen}
        self.labels = list(self._outputs)
        self.holdback = by_sentence if options.sentences else None

    def load(self) -> None:
        from wildflare.models import classifier, folder, reading

        options = self.options
        model = classifier.Classifier(folder.ModelFolder(options.model), options.activation, options.device)
        self._reader = reading.Reader(model)
        self._columns = {label: model.index(output) for label, output in self._outputs.items()}
        self._reasons = {label: f"{label}, according to the model" for label in self.labels}

    def detect(self, text: str, context: Context) -> Iterable[Match]:
        if self.options.sentences:
            return matches(read(self._reader, text, context), self._columns, self._reasons)
        return matches(self._reader.in_windows(text), self._columns, self._reasons)


def read(reader: Reader, text: str, context: Context) -> Iterator[Reading]:
    """A reply is read by sentence, so that it can be streamed. Other text is read in context."""
    return reader.by_sentence(text) if context.stage == "output" else reader.in_context(text)


def matches(
    readings: Iterable[Reading], columns: Mapping[str, int], reasons: Mapping[str, str]
) -> Iterator[Match]:
    """A match for each label in each span that was read."""
    for window, odds in readings:
        values: Sequence[float] = odds.tolist()
        for label, column in columns.items():
            if values[column] > -math.inf:
                score = 0.5 + math.tanh(values[column] / 2) / 2  # the sigmoid, safe from overflow
                yield Match(label, score, window.start, window.end, reasons[label])
