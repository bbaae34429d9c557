"""Every decision in a call to a chat endpoint: what is sent, what the reply means, and when to retry."""

from __future__ import annotations

import json
import math
import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from wildflare.errors import LLMError
from wildflare.keys import key_in
from wildflare.llm.model import Messages
from wildflare.llm.options import LLMOptions

MAX_REPLY_BYTES = 8 << 20

_TIMEOUT = 60.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0
_SENT_AS_GIVEN = {"model", "temperature", "top_p", "max_tokens", "seed", "stop"}
_WORTH_RETRYING = {408, 409, 429, *range(500, 600)}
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


class Choice(NamedTuple):
    """What the server wrote."""

    text: str
    finished: bool
    first_tokens: list[tuple[str, float]]


class Call:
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

    def answered(self, response: httpx.Response) -> Choice | float:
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

    def _reply(self) -> Choice:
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
        return Choice(content, choice.get("finish_reason") not in ("length", "content_filter"), first_tokens)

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
