"""The `web-search` retriever."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any, Literal

from pydantic import Field, field_validator

from wildflare.errors import InputError, RuleError
from wildflare.keys import key_in
from wildflare.plugin import Passage, PluginOptions, Query, Retriever, fold
from wildflare_plugins._service import Service, ServiceError, ServiceUrl, Variable
from wildflare_plugins.retrievers import _follow_ups as follow_ups

_LONGEST_QUERY, _LONGEST_TEXT = 500, 4000
# A good passage from the team's own files goes ahead of any from the web.
_TOP_SCORE, _FALL_PER_RANK = 0.5, 0.9
# SearXNG obeys words such as !images, !!g, :fr and <3, which choose engines, redirects, language and time.
_ORDERS = re.compile(r"(?<!\S)[!:<]+")
_ADVICE = {
    401: "check the key that `api_key_env` names",
    403: "add json to search.formats in its settings.yml",
    429: "let this machine through its limiter",
    **dict.fromkeys((None, 301, 302, 303, 307, 308, 404), "check `base_url`"),
}


class WebSearch(Retriever):
    """Searches the web through your SearXNG server. A passage is a result's title and snippet."""

    name = "web-search"
    remote = True
    inert = ("top_k",)

    class Options(PluginOptions):
        base_url: ServiceUrl
        """The server, such as http://localhost:8888. Its settings must allow the json format."""
        top_k: int = Field(default=3, ge=1, le=20)
        """The most passages to return."""
        categories: tuple[str, ...] = ()
        """The server's categories to search, such as `news`. By default, its own choice."""
        language: str | None = None
        """A code such as `en` or `de-CH`. By default, the server's."""
        time_range: Literal["day", "month", "year"] | None = None
        """How recent results must be, where an engine can tell."""
        api_key_env: Variable | None = None
        """The environment variable with a bearer token, for a proxy in front of the server."""

        @field_validator("base_url")
        @classmethod
        def _has_no_query(cls, base_url: str) -> str:
            if "?" in base_url or "#" in base_url:
                raise ValueError("write the server's address alone, such as http://localhost:8888")
            return base_url

    options: Options

    def load(self) -> None:
        variable = self.options.api_key_env
        self._url = self.options.base_url.rstrip("/").removesuffix("/search") + "/search"
        self._service = Service(
            self._url, {"Authorization": f"Bearer {key_in(variable, RuleError)}"} if variable else {}
        )

    async def retrieve(self, query: Query) -> list[Passage]:  # type: ignore[override]
        if query.where:
            raise InputError("`web-search` cannot apply `where`: the web has no such fields")
        question = fold(query.text)[:_LONGEST_QUERY]
        if query.earlier and (follow_ups.is_fragment(question) or follow_ups.refers_back(question)):
            question = follow_ups.with_earlier(question, query.earlier)[-_LONGEST_QUERY:]
        if not (words := _ORDERS.sub("", question).split()):
            return []
        reply = await self._search(" ".join(words))
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise RuleError("the search server found nothing, and some of its engines did not answer")
        return list(islice(_passages(reply["results"]), self.options.top_k))

    async def _search(self, words: str) -> Any:
        """The words go in the body, which servers do not log. No error quotes them, or the reply."""
        options = self.options
        form = {"q": words, "format": "json", "categories": ",".join(options.categories)}
        form |= {"language": options.language or "", "time_range": options.time_range or ""}
        try:
            sent = await self._service.call(
                "POST", data={name: value for name, value in form.items() if value}
            )
            reply = json.loads(sent.body)
        except ServiceError as error:
            raise RuleError(f"{error}: {_ADVICE.get(error.status, 'see its log')}") from None
        except (ValueError, RecursionError):
            reply = None
        if not (isinstance(reply, dict) and isinstance(reply.get("results"), list)):
            raise RuleError(f"the reply from {self._url} is not SearXNG's JSON: check `base_url`")
        return reply


def _passages(results: list[Any]) -> Iterator[Passage]:
    seen: set[str] = set()
    for result in results:
        url, title, text = (_text_of(result, name) for name in ("url", "title", "content"))
        if text and url.lower().startswith(("http://", "https://")) and url not in seen:
            # Detectors read fields and not ids, so the address is a field.
            name = sha256(url.encode(errors="surrogatepass")).hexdigest()[:8]
            yield Passage(f"web-{name}", text, _TOP_SCORE * _FALL_PER_RANK ** len(seen), {"url": url}, title)
            seen.add(url)


def _text_of(result: object, name: str) -> str:
    value = result.get(name) if isinstance(result, dict) else None
    return value.strip()[:_LONGEST_TEXT] if isinstance(value, str) else ""
