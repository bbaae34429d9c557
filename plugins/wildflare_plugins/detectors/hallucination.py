"""The `hallucination` detector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from wildflare.llm import LLMOptions
from wildflare.plugin import Context, Detector, Device, Holdback, Match, ModelName, PluginOptions, by_sentence
from wildflare_plugins._claims import LABELS, THRESHOLD
from wildflare_plugins._shipped import MODELS
from wildflare_plugins.detectors._asking import TopK

SHIPPED = MODELS / "hallucination"

_LLM_THRESHOLD = 0.5


class Hallucination(Detector):
    """Flags the sentences of an answer that its evidence does not support.

    A small model lines each claim up with the evidence, in English, and exact checks compare figures, names
    and negation.
    With `llm`, a language model judges the whole answer and writes the reason.
    """

    name = "hallucination"
    stages = ("output",)
    labels = LABELS
    threshold: float | Mapping[str, float] = THRESHOLD
    needs_evidence = True
    holdback: Holdback | None = by_sentence
    inert = ("top_k", "without_evidence")
    self_contained = True

    class Options(PluginOptions):
        model: ModelName | None = None
        """A model that you trained, or an NLI cross-encoder, by folder or hub name, in place of ours."""
        device: Device = "auto"
        """Where `model` runs. An int8 model needs the CPU."""
        llm: LLMOptions | None = None
        """A language model to ask in its place. `{}` is the policy's."""
        top_k: TopK = 10
        """How many of the language model's likeliest first tokens are searched for "yes" and "no"."""
        without_evidence: Literal["skip", "flag"] = "skip"
        """What to do when the caller gave no evidence and no retriever ran. `flag` flags every claim."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if options.llm and options.model:
            raise ValueError("'model' and 'llm' each name the judge; remove one of them")
        if "top_k" in options.model_fields_set and not options.llm:
            raise ValueError("'top_k' is for a language model; add 'llm'")
        if "device" in options.model_fields_set and options.llm:
            raise ValueError("a language model has its own 'device'; move it under 'llm'")
        self.skips_without_evidence = options.without_evidence == "skip"
        if options.llm:
            self.holdback, self.threshold = None, _LLM_THRESHOLD

    def load(self) -> None:
        if self.options.llm:
            from wildflare_plugins.detectors._llm_detection import LLMDetection

            self._matches = LLMDetection(self.options.llm, self.options.top_k, self.rule_flags).matches
        else:
            from wildflare_plugins._claims.detection import Detection

            detection = Detection(self.options.model or SHIPPED, self.options.device)
            self._matches, self.threshold = detection.matches, detection.threshold

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        return self._matches(text, context)
