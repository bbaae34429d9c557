"""A client for the chat endpoint of OpenAI-compatible servers.

`_Call` makes every decision; `_send` and `acomplete` only move bytes and wait.
"""

from __future__ import annotations

import asyncio
import json
import math
import random
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from wildflare.errors import LLMError
from wildflare.keys import key_in
from wildflare.llm._pools import Pools
from wildflare.llm.model import REASON_TOKENS, YES, LanguageModel, Messages, Reply, YesNo
from wildflare.llm.options import LLMOptions

MAX_REPLY_BYTES = 8 << 20

_TIMEOUT = 60.0
# Small, as some servers drop the start of a longer prompt without a word.
_CONTEXT_TOKENS = 4096
# A server's tokenizer is unknown. For prose, common ones give fewer tokens than this finds in its UTF-8.
_TOKEN = re.compile(rb" ?(?:[A-Z]?[a-z]{1,4}|[\x80-\xff]{1,2})|.", re.DOTALL)
_WHY = [{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Why? Reply in one sentence."}]
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0
_SENT_AS_GIVEN = {"model", "temperature", "top_p", "max_tokens", "seed", "stop"}
_WORTH_RETRYING = {408, 409, 429, *range(500, 600)}
_FAILURES = (httpx.HTTPError, TimeoutError)
# A server's own message may quote the key or the request, so it is never passed on.
_ADVICE = {
    400: "check `model`, the sampling options and the length of the conversation",
    401: "check the key that `api_key_env` names",
    403: "check that the key may use this model",
    404: "check `model` and `base_url`, which usually ends in /v1",
    429: "a rate limit or a quota is used up",
    **dict.fromkeys((301, 302, 307, 308), "redirects are not followed, so correct `base_url`"),
}
_ADVICE_ON_SCORES = (
    "check that `model` gives log-probabilities, and that `top_k` and `context_tokens` are within its limits"
)


class _Choice(NamedTuple):
    """What the server wrote."""

    text: str
    finished: bool
    first_tokens: list[tuple[str, float]]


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

    def _send(self, messages: Messages, **settings: Any) -> _Choice:
        call, client = _Call(self.options, messages, settings), self._pools.for_process()
        while True:
            try:
                with client.stream(**call.attempt()) as response:
                    for chunk in response.iter_raw():
                        call.receive(chunk)
            except _FAILURES as error:
                outcome: _Choice | float = call.failed(error)
            else:
                outcome = call.answered(response)
            if isinstance(outcome, _Choice):
                return outcome
            time.sleep(outcome)

    async def acomplete(self, messages: Messages) -> str:
        call, client = _Call(self.options, messages, {}), await self._pools.for_loop()
        while True:
            try:
                async with asyncio.timeout(call.seconds_left), client.stream(**call.attempt()) as response:
                    async for chunk in response.aiter_raw():
                        call.receive(chunk)
            except _FAILURES as error:
                outcome: _Choice | float = call.failed(error)
            else:
                outcome = call.answered(response)
            if isinstance(outcome, _Choice):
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


class _Call:
    """One question, through all its attempts. Each ends in the reply, seconds to pause, or an error."""

    def __init__(self, options: LLMOptions, messages: Messages, settings: dict[str, Any]) -> None:
        self._options = options
        self._url = _endpoint(options.base_url or "")
        self._headers = _headers(options.api_key_env)
        self._body = _body(options, messages, settings)
        self._scores = "logprobs" in settings
        self._timeout = options.timeout or _TIMEOUT
        self._deadline = time.monotonic() + self._timeout
        self._attempts = 0
        self._received = bytearray()

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def attempt(self) -> dict[str, Any]:
        self._attempts += 1
        self._received.clear()
        return {
            "method": "POST",
            "url": self._url,
            "headers": self._headers,
            "content": self._body,
            "timeout": self.seconds_left,
        }

    def receive(self, chunk: bytes) -> None:
        self._received += chunk
        if len(self._received) > MAX_REPLY_BYTES:
            raise self._error(f"sent more than {MAX_REPLY_BYTES >> 20} MB")
        if time.monotonic() > self._deadline:
            raise TimeoutError

    def failed(self, error: Exception) -> float:
        if isinstance(error, httpx.TimeoutException | TimeoutError):
            raise self._error(f"gave no reply in {self._timeout:g} s: raise `timeout`") from None
        if isinstance(error, httpx.ConnectError):
            return self._pause(f"cannot be reached ({error}): check `base_url`, and that the server runs")
        return self._pause(f"broke off the exchange ({type(error).__name__})")

    def answered(self, response: httpx.Response) -> _Choice | float:
        if response.is_success:
            return self._reply()
        status = response.status_code
        problem = f"answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status == httpx.codes.BAD_REQUEST and self._scores:
            problem += f": {_ADVICE_ON_SCORES}"
        elif status in _ADVICE:
            problem += f": {_ADVICE[status]}"
        if response.headers.get("x-should-retry", str(status in _WORTH_RETRYING)).lower() != "true":
            raise self._error(problem)
        return self._pause(problem, _retry_after(response.headers))

    def _pause(self, problem: str, asked: float | None = None) -> float:
        backoff = min(_FIRST_PAUSE * 2.0 ** (self._attempts - 1), _LONGEST_PAUSE) * random.uniform(0.75, 1)
        pause = backoff if asked is None else asked
        if self._attempts > self._options.retries or pause >= self.seconds_left:
            raise self._error(problem) from None
        return pause

    def _reply(self) -> _Choice:
        try:
            choice = json.loads(self._received)["choices"][0]
            message = choice["message"]
            content = message.get("content") or message.get("refusal")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            scored = (choice.get("logprobs") or {}).get("content") or [{}]
            first_tokens = [
                (str(token["token"]), math.exp(token["logprob"]))
                for token in scored[0].get("top_logprobs") or ()
                if token["logprob"] is not None  # JSON has no minus infinity
            ]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            raise self._error("sent something other than a chat completion: check `base_url`") from None
        if self._scores and not first_tokens:
            raise self._error("sent no log-probabilities: use a server and a model that have `logprobs`")
        if not (self._scores or (isinstance(content, str) and content.strip())):
            raise self._error("sent a reply with no text: it was filtered, or `max_tokens` is too low")
        return _Choice(content, choice.get("finish_reason") not in ("length", "content_filter"), first_tokens)

    def _error(self, problem: str) -> LLMError:
        return LLMError(f"the LLM at {self._url.netloc.decode()} {problem}")


def _endpoint(base_url: str) -> httpx.URL:
    try:
        url = httpx.URL(base_url)
    except httpx.InvalidURL:
        raise LLMError("the LLM's `base_url` is not a valid URL") from None
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")


def _headers(key_variable: str | None) -> dict[str, str]:
    # With no compression, the limit on a reply's size is a limit on memory too.
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    if key_variable is None:
        return headers
    return headers | {"Authorization": f"Bearer {key_in(key_variable, LLMError)}"}


def _body(options: LLMOptions, messages: Messages, settings: dict[str, Any]) -> bytes:
    chosen = options.model_dump(include=_SENT_AS_GIVEN) | settings
    if "max_completion_tokens" in options.extra_body and "max_tokens" in settings:
        chosen["max_completion_tokens"] = chosen.pop("max_tokens")  # a server that takes one refuses both
    sent = {key: value for key, value in chosen.items() if value is not None}
    try:
        return json.dumps({**options.extra_body, **sent, "messages": list(messages)}).encode()
    except (TypeError, ValueError):
        raise LLMError("the messages for the LLM hold something that JSON cannot carry") from None


def _retry_after(headers: httpx.Headers) -> float | None:
    """The pause that the server asks for, in any of its three spellings."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
