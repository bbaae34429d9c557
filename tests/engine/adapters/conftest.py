import json
import os

import httpx2
import pytest
from openai import AsyncOpenAI, OpenAI

from wildflare.wire import sse

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "0", "LANGCHAIN_TRACING_V2": "0"}


class Model:
    """A model server within the process. A reply is text, a dict for a call's arguments, or a response."""

    def __init__(self, made):
        self.replies, self.requests, self._made = [], [], made

    @property
    def heard(self):
        return " ".join(request.content.decode() for request in self.requests)

    def client(self, **options):
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer), **options)
        return OpenAI(api_key="key", base_url="http://model.test/v1", http_client=http, max_retries=0)

    def async_client(self):
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(self._answer))
        return AsyncOpenAI(api_key="key", base_url="http://model.test/v1", http_client=http, max_retries=0)

    def _answer(self, request):
        self.requests.append(request)
        if isinstance(reply := self.replies.pop(0), httpx2.Response):
            return reply
        is_responses = request.url.path.endswith("/responses")
        whole, events = self._response(reply) if is_responses else self._completion(reply)
        if not json.loads(request.content).get("stream"):
            return httpx2.Response(200, json=whole, headers={"x-request-id": "req_1"})
        body = sse.encode(events, named=is_responses) + (b"" if is_responses else sse.END)
        return httpx2.Response(200, content=body, headers={"content-type": "text/event-stream"})

    def _response(self, reply):
        item = self._made.message(reply) if isinstance(reply, str) else self._made.call(json.dumps(reply))
        return self._made.response(item) | {"id": f"resp_{len(self.requests)}"}, self._made.events(item)

    def _completion(self, reply):
        if isinstance(reply, str):
            message, deltas = {"content": reply}, [{"content": letter} for letter in reply]
        else:
            function = {"name": "send", "arguments": json.dumps(reply)}
            call = {"index": 0, "id": f"call_{len(self.requests)}", "type": "function", "function": function}
            message, deltas = {"tool_calls": [call]}, [{"tool_calls": [call]}]
        head, role = {"id": f"c{len(self.requests)}", "created": 1, "model": "m"}, {"role": "assistant"}
        steps = [*({"delta": delta} for delta in [role, *deltas]), {"delta": {}, "finish_reason": "stop"}]
        chunks = [head | {"object": "chat.completion.chunk", "choices": [{"index": 0} | s]} for s in steps]
        choice = {"index": 0, "message": role | message, "finish_reason": "stop"}
        return head | {"object": "chat.completion", "choices": [choice]}, chunks


@pytest.fixture
def model(made):
    return Model(made)
