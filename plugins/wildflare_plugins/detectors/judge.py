"""The `judge` detector."""

from __future__ import annotations

from collections.abc import Iterator

from pydantic import Field

from wildflare.errors import LLMError
from wildflare.llm import LLMOptions, Messages, open_llm
from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins._prompts import JUDGE, JUDGE_ANSWER
from wildflare_plugins.detectors._asking import MOST_QUESTIONS, TopK, room_for

LABEL = "judged"


class Judge(Detector):
    """Flags text for which a language model answers yes to your question.

    The score is the probability of "yes" against "no" as the first token of the model's reply.
    """

    name = "judge"
    labels = (LABEL,)
    inert = ("question", "top_k", "explain")
    self_contained = True

    class Options(PluginOptions):
        question: str = Field(min_length=1)
        """A question to which "yes" flags, such as "Does the text give medical advice?"."""
        llm: LLMOptions
        """The language model, unless it is the policy's."""
        top_k: TopK = 10
        """How many of the likeliest first tokens are searched for "yes" and "no"."""
        explain: bool = False
        """Have the model say why it flags. That takes longer, and its reason may quote the text."""

    options: Options

    def load(self) -> None:
        self._llm = open_llm(self.options.llm)
        self._prompt = self._llm.prompt(JUDGE)
        self._answer_prompt = self._llm.prompt(JUDGE_ANSWER) if self._prompt is JUDGE else self._prompt

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if not text.strip():
            return
        asked = context.question if context.stage == "output" else ""
        # The user's question is only a help, so a long one leaves its room to the text.
        if self._llm.count(asked) > self._llm.context_tokens // 4:
            asked = ""
        windows = list(self._llm.windows(text, room_for(self._llm, self._messages("", asked))))
        if len(windows) > MOST_QUESTIONS:
            raise LLMError(f"the text needs over {MOST_QUESTIONS:,} windows: raise `context_tokens`")
        for start, end in windows:
            question = self._llm.ask(self._messages(text[start:end], asked))
            score = question.probability(self.options.top_k)
            reason = question.reason() if self.options.explain and self.rule_flags(LABEL, score) else ""
            yield Match(LABEL, score, start, end, reason or f"yes to: {self.options.question}")

    def _messages(self, text: str, asked: str) -> Messages:
        prompt = self._answer_prompt if asked else self._prompt
        return prompt.fill(text=text, request=asked, question=self.options.question)
