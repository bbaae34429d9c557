"""The `rewrite` repairer."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from wildflare.llm import LLMOptions, Messages, open_llm
from wildflare.plugin import Context, Match, PluginOptions, Repairer, fold, sentences
from wildflare_plugins._claims import LABELS
from wildflare_plugins._prompts import REPAIR, as_context

_SPARE_TOKENS = 96
_MOST_REASONS = 12
_MOST_EXCERPTS = 64


class Rewrite(Repairer):
    """Asks a language model to correct an answer, given the question, the passages and why it was flagged."""

    name = "rewrite"
    inert = ("attempts",)
    self_contained = True

    class Options(PluginOptions):
        llm: LLMOptions
        """The model. Unless given here, it is the policy's `llm`."""
        attempts: int = Field(default=2, ge=1, le=5)
        """How often it is asked. Each time it is shown its last answer, and what was wrong with that."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.attempts = options.attempts

    def load(self) -> None:
        self._llm = open_llm(self.options.llm)
        self._prompt = self._llm.prompt(REPAIR)

    def repair(self, text: str, matches: Sequence[Match], context: Context) -> str | None:
        from wildflare_plugins._claims.chatter import claim_in

        of_facts = any(match.label in LABELS for match in matches)
        if of_facts and not context.passages:
            return None
        tokens = self._llm.count(text) * 5 // 4 + _SPARE_TOKENS
        reply = self._llm.write(self._messages(text, matches, context, tokens), max_tokens=tokens)
        answer = reply.text.strip().removeprefix("<answer>").removesuffix("</answer>")
        plain = fold(answer)
        # A refusal would pass every check, and then count as a repair.
        useful = not of_facts or any(claim_in(plain[start:end]) for start, end in sentences(plain))
        return answer if reply.finished and useful else None

    def _messages(self, text: str, matches: Sequence[Match], context: Context, tokens: int) -> Messages:
        """With all the passages if they fit, and else with as many of their closest sentences as do."""
        fields = {"question": context.question, "answer": text, "reason": _reason(text, matches)}
        messages = self._prompt.fill(context=as_context(context.passages or ()), **fields)
        if self._llm.room(messages) >= tokens:
            return messages
        excerpts = _excerpts(text, matches, context)
        while True:
            messages = self._prompt.fill(context="\n".join(excerpts), **fields)
            if len(excerpts) <= 1 or self._llm.room(messages) >= tokens:
                return messages
            excerpts = excerpts[: len(excerpts) * 3 // 4]


def _reason(text: str, matches: Sequence[Match]) -> str:
    """Each reason, after the words that it is about unless they are the whole answer."""
    lines = []
    for match in matches[:_MOST_REASONS]:
        words, reason = text[match.start : match.end].strip(), match.reason or match.label
        lines.append(reason if words == text.strip() else f'"{words}": {reason}')
    return "\n".join(lines)


def _excerpts(text: str, matches: Sequence[Match], context: Context) -> list[str]:
    """What the findings were held against, then the passages' sentences that are closest to the answer."""
    from wildflare_plugins._claims.index import index_for, statements_in

    terms = {
        term for part in (context.question, text) for claim in statements_in(part) for term in claim.terms
    }
    closest = (fact.quote for fact in index_for(context).closest(terms, _MOST_EXCERPTS))
    return list(filter(None, dict.fromkeys([*(match.evidence for match in matches), *closest])))
