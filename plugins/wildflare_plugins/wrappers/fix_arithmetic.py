"""The `fix-arithmetic` wrapper."""

from __future__ import annotations

from wildflare.plugin import Context, Holdback, PluginOptions, Traced, Wrapper


class FixArithmetic(Wrapper):
    """Corrects the result of a sum that an answer writes out, such as 12 x 7 = 86. Rounding is no error."""

    name = "fix-arithmetic"
    stages = ("output",)
    own_words = True
    self_contained = True

    def __init__(self, options: PluginOptions) -> None:
        from wildflare_plugins.wrappers._figures.equations import cuts, equation_corrections

        super().__init__(options)
        self._corrections = equation_corrections
        self.holdback = Holdback(cuts)

    def wrap(self, text: str, context: Context) -> str:
        return Traced(text).edit(self._corrections(text)).text
