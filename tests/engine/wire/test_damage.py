"""Whatever is wrong with a request, a reply or an event, the outcome is a known error and never a leak."""

import json
import random
from contextlib import suppress
from copy import deepcopy

import pytest

from wildflare.errors import InputError
from wildflare.wire import ChatExchange, ReplyError, ResponsesExchange

ROUNDS = 300
ODD_VALUES = [None, 0, -1, True, 1.5, "", "x", [], {}, [None], ["x"], [{}], [[]], {"type": []}, {"text": 1}]
CALL = {
    "index": 0,
    "id": "1",
    "type": "function",
    "function": {"name": "f", "arguments": '{"a": "<EMAIL_1>"}'},
}


def damaged(value, seed):
    """A copy in which up to three values are missing or of another kind."""
    chance, value = random.Random(seed), deepcopy(value)
    for _ in range(chance.randint(1, 3)):
        containers = [value]
        places = []
        for container in containers:
            for key in container if isinstance(container, dict) else range(len(container)):
                places.append((container, key))
                if isinstance(container[key], dict | list):
                    containers.append(container[key])
        container, key = chance.choice(places or [([0], 0)])
        container[key] = deepcopy(chance.choice(ODD_VALUES))
        if chance.random() < 0.2:
            del container[key]
    return value


@pytest.fixture(params=[ChatExchange, ResponsesExchange])
def sample(request, made):
    """An exchange's class, with a request, a reply and a stream that each hold an address."""
    text = "Mail b@example.com now"
    if request.param is ChatExchange:
        message = {"role": "assistant", "content": text, "reasoning": text, "tool_calls": [CALL]}
        question = {"role": "user", "content": [{"type": "text", "text": text}]}
        deltas = [
            {"role": "assistant"},
            {"reasoning": text},
            {"content": text},
            *[{"tool_calls": [CALL]}] * 2,
        ]
        choices = [
            *({"index": 0, "delta": d, "logprobs": {"content": [{}]}} for d in deltas),
            {"finish_reason": "stop"},
        ]
        body = {"messages": [message, question], "tools": [{"function": {"description": text}}]}
        reply = {"choices": [{"message": message, "logprobs": {}}]}
        return ChatExchange, body, reply, [{"choices": [choice]} for choice in choices]
    output = [made.reasoning(text), made.message(text), made.call(json.dumps({"a": text}))]
    shell = {"type": "shell_call", "call_id": "2", "action": {"commands": [text]}}
    result = {
        "type": "function_call_output",
        "call_id": "1",
        "output": [{"type": "input_text", "text": text}],
    }
    body = {"input": [*output, shell, result], "instructions": text, "prompt": {"variables": {"a": text}}}
    return (
        ResponsesExchange,
        body,
        made.response(*output, shell),
        made.events(*output, cut=lambda text: [text]),
    )


def test_a_damaged_request(guard, sample):
    kind, body, _, _ = sample
    for seed in range(ROUNDS):
        with suppress(InputError):
            exchange = kind(guard, damaged(body, seed))
            sent = exchange.refusal_events() if exchange.blocked else exchange.request
            assert "@" not in json.dumps(sent), seed


def test_a_damaged_reply(guard, sample):
    kind, _, reply, _ = sample
    exchange = kind(guard, {"messages": [{"role": "user", "content": "hi"}]})
    for seed in range(ROUNDS):
        with suppress(ReplyError):
            assert "@" not in json.dumps(exchange.reply(damaged(reply, seed))), seed


def test_a_damaged_stream(guard, sample, played):
    kind, _, _, events = sample
    for seed in range(ROUNDS):
        exchange = kind(guard, {"messages": [{"role": "user", "content": "hi"}]})
        assert "@" not in json.dumps(played(exchange, damaged(events, seed))), seed
