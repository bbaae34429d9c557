"""The `http` wrapper."""

from __future__ import annotations

import json
from typing import Any, Literal

from pydantic import Field, JsonValue

from wildflare.errors import RuleError
from wildflare.keys import key_in
from wildflare.plugin import Context, PluginOptions, Wrapper
from wildflare_plugins._service import Service, ServiceUrl, Variable


class Http(Wrapper):
    """Posts the text to your own service as JSON, and passes on the `text` of its reply."""

    name = "http"
    remote = True

    class Options(PluginOptions):
        url: ServiceUrl
        """The service's address."""
        api_key_env: Variable | None = None
        """The environment variable that holds a bearer token."""
        send: tuple[Literal["question", "passages"], ...] = ()
        """What to send beside `text` and `stage`."""
        params: dict[str, JsonValue] = Field(default_factory=dict)
        """Your own settings, sent with each request as `params`."""

    options: Options

    def load(self) -> None:
        headers = {"Content-Type": "application/json"}
        if variable := self.options.api_key_env:
            headers["Authorization"] = f"Bearer {key_in(variable, RuleError)}"
        self._service = Service(self.options.url, headers)

    async def wrap(self, text: str, context: Context) -> str:
        body: dict[str, Any] = {"text": text, "stage": context.stage}
        if "question" in self.options.send:
            body["question"] = context.question
        if "passages" in self.options.send:
            # A passage's fields stay home, since the caller's own are not masked.
            body["passages"] = [
                {"id": p.id, "title": p.title, "text": p.text} for p in context.passages or ()
            ]
        if self.options.params:
            body["params"] = self.options.params
        reply = await self._service.call("POST", content=json.dumps(body))
        if reply.status == 204:
            return text
        try:
            data = json.loads(reply.body)
        except (ValueError, RecursionError):
            data = None
        if not (isinstance(data, dict) and isinstance(wrapped := data.get("text"), str)):
            raise RuleError('the service must reply {"text": "..."}, or 204 to leave the text as it is')
        return wrapped
