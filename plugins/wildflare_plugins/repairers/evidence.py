"""The `evidence` repairer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Literal

from pydantic import Field

from wildflare.plugin import Context, Holdback, Match, PluginOptions, Repairer

type Step = Literal["swap", "quote", "drop"]


def _cuts(text: str) -> Iterable[int]:
    from wildflare_plugins.repairers._evidence.draft import block_cuts

    return block_cuts(text)


class Evidence(Repairer):
    """Mends each flagged sentence from the passages, with no language model.

    It swaps the wrong figure or name, else quotes what the source says, else drops the sentence.
    """

    name = "evidence"
    holdback = Holdback(_cuts)
    attempts = 3  # A swap that is flagged again gives way to a quotation, and that is dropped in its turn.
    inert = ("steps",)
    self_contained = True

    class Options(PluginOptions):
        steps: list[Step] = Field(default=["swap", "quote", "drop"], min_length=1)
        """What it may do. With `[swap]`, any other sentence is left for the next repairer."""

    options: Options

    def load(self) -> None:
        import_module("wildflare_plugins.repairers._evidence.mending")

    def repair(self, text: str, matches: Sequence[Match], context: Context) -> str | None:
        from wildflare_plugins.repairers._evidence.mending import mend

        # A quotation or a gap depends on the rest of the answer, which a stream has yet to bring.
        steps = {step for step in self.options.steps if step == "swap" or not context.partial}
        return mend(text, matches, context, steps)
