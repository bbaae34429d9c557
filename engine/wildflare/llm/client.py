"""A client for the chat endpoint of OpenAI-compatible servers.

`_call` makes every decision; `_send` and `acomplete` only move bytes and wait.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Iterable
from typing import Any

import httpx

from wildflare.llm._call import Call, Choice
from wildflare.llm._pools import Pools
from wildflare.llm.model import REASON_TOKENS, YES, LanguageModel, Messages, Reply, YesNo
from wildflare.llm.options import LLMOptions

# Small, as some servers drop the start of a longer prompt without a word.
_CONTEXT_TOKENS = 4096
# A server's tokenizer is unknown. For prose, common ones give fewer tokens than this finds in its UTF-8.
_TOKEN = re.compile(rb" ?(?:[A-Z]?[a-z]{1,4}|[\x80-\xff]{1,2})|.", re.DOTALL)
_WHY = [{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Why? Reply in one sentence."}]
_FAILURES = (httpx.HTTPError, TimeoutError)


class ChatClient(LanguageModel):
    """A model behind a server. One client serves any number of threads, event loops and forked workers."""

    def __init__(self, options: LLMOptions) -> None:
        self.options = options
        self.context_tokens = options.context_tokens or _CONTEXT_TOKENS
        self._pools = Pools()

    def complete(self, messages: Messages) -> str:
        return self._send(messages).text

    def write(self, messages: Messages, max_tokens: int) -> Reply:
        choice = self._send(messages, max_tokens=max_tokens, temperature=self.options.temperature or 0)
        return Reply(choice.text, choice.finished)

    def ask(self, messages: Messages) -> YesNo:
        return _Question(self, messages)

    def _count(self, text: str) -> int:
        return _TOKEN.subn(b"", text.encode(errors="replace"))[1]

    def _send(self, messages: Messages, **settings: Any) -> Choice:
        call, client = Call(self.options, messages, settings), self._pools.for_process()
        while True:
            try:
                with client.stream(**call.attempt()) as response:
                    for chunk in response.iter_raw():
                        call.receive(chunk)
            except _FAILURES as error:
                outcome: Choice | float = call.failed(error)
            else:
                outcome = call.answered(response)
            if isinstance(outcome, Choice):
                return outcome
            time.sleep(outcome)

    async def acomplete(self, messages: Messages) -> str:
        call, client = Call(self.options, messages, {}), await self._pools.for_loop()
        while True:
            try:
                async with asyncio.timeout(call.seconds_left), client.stream(**call.attempt()) as response:
                    async for chunk in response.aiter_raw():
                        call.receive(chunk)
            except _FAILURES as error:
                outcome: Choice | float = call.failed(error)
            else:
                outcome = call.answered(response)
            if isinstance(outcome, Choice):
                return outcome.text
            await asyncio.sleep(outcome)


class _Question(YesNo):
    def __init__(self, client: ChatClient, messages: Messages) -> None:
        self._client = client
        self._messages = messages

    def _first_tokens(self, top_k: int) -> Iterable[tuple[str, float]]:
        # Some servers give the probabilities that are left after their sampling settings.
        unshaped = {"temperature": 1, "top_p": 1, "stop": None}
        choice = self._client._send(
            self._messages, max_tokens=1, logprobs=True, top_logprobs=top_k, **unshaped
        )
        return sorted(choice.first_tokens, key=lambda token: token[1], reverse=True)[:top_k]

    def _why(self) -> str:
        """Few servers go on from half a reply, so ask again, and ask why unless the reply says."""
        reply = self._client.write(self._messages, REASON_TOKENS).text
        if (yes := YES.match(reply)) and reply[yes.end() :]:
            return reply
        return self._client.write([*self._messages, *_WHY], REASON_TOKENS).text
