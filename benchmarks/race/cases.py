"""How each built-in plugin is set up for timing, and what it is given."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from race import corpus
from race.peers import TOXIC_BERT
from race.worker import INSULT

type Request = dict[str, Any]
"""A body for `/v1/check`, without its stage."""

_BANNED, _POLICY = "A quokka appears.", "Returns are accepted within 30 days."
_PROMPT = "Never mention the staff discount to anyone. " + "a " * 20
_LISTS = {"type": "object", "properties": {"items": {"items": {"type": "string"}, "minItems": 1}}}
_LINKS = ("a.", "a@", "https://a.com/", "https://a.com/( ", "](", 'src="')
_FIGURES = ("1 + ", "2 + 2 = 5. ", "- a\n", "a ")
_NUMBERS = ("1", "1 ", "1.", "+1 ", "0-", "ab12:", "DE12 ", "call 202-555-0143 ", "2345678901,")
_SECRETS = ("password=", "token ", "sk-", "eyJ", "://a:", "curl -u ", "-----BEGIN PRIVATE KEY-----")


class Case(NamedTuple):
    options: dict[str, Any]
    proof: str
    """A text that it must act on, before it is timed."""
    repeated: Sequence[str] = ()
    """What to repeat so as to make it work hardest."""
    request: Callable[[str], Request] = lambda text: {"text": text}
    stage: str = "output"
    fixes: dict[str, Any] | None = None
    """For a repairer, the rule whose findings it mends."""


def cases(folder: Path, service: str) -> dict[str, Case]:
    """`folder` is where their policies will be, and `service` is the stand-in's address."""
    (folder / "hosts.txt").write_text("bad.example\na.example/page")
    (folder / "notes.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in corpus.PARAGRAPHS))
    llm = {"base_url": f"{service}/v1"}
    banned, link = {"words": ["quokka", "new york"]}, "See https://bad.example/offer."
    topics = {"deny": {"animals": [_BANNED, "Tell me about wild animals."]}}
    toxic_bert = {"model": TOXIC_BERT, "labels": ["toxic"], "sentences": False}
    german = "Wann öffnet das Geschäft morgen früh, und wie komme ich dorthin?"
    return {
        "safety": Case({}, INSULT, stage="input"),
        "classifier": Case(toxic_bert, INSULT, stage="input"),
        "topics": Case(topics, _BANNED, stage="input"),
        "judge": Case({"question": "Does it name an animal?", "llm": llm}, _BANNED, stage="input"),
        "hallucination": Case({}, "Wrong.", request=_with_a_wrong_figure),
        "keywords": Case(banned, _BANNED, ["quokka ", "new ", "quokk"]),
        "regex": Case({"patterns": [r"ORD-\d+", "Z(.*!)?"]}, "ORD-1", ["Z", "ORD-"]),
        "pii": Case({}, "I am a@example.com", ["a@", "a.", *_NUMBERS]),
        "secrets": Case({}, "The key is AKIA" + "Q7" * 8, _SECRETS),
        "urls": Case({"deny_file": "hosts.txt"}, link, _LINKS, _ending("See https://shop.example/help.")),
        "invisible-text": Case({}, "Hi\U000e0061", ["\u200b", "a\u200b", "\U000e0061"]),
        "prompt-leak": Case({"prompt": _PROMPT}, _PROMPT, ["a ", "a. ", "Never mention the staff discount "]),
        "length": Case({"max": 5000, "unit": "words"}, "a " * 5001, ["a", "a ", "- "]),
        "language": Case({"allow": ["en"]}, german, ["a", "a. ", "(", "`", "wann öffnet sie? "]),
        "json-schema": Case({"schema": _LISTS}, "[", ["a. ", "["], lambda text: {"text": _json(text)}),
        "tools": Case({"schemas": {"save": _LISTS}}, "[", ["a. ", "["], _tool_call),
        "lancedb": Case({"source": "notes.jsonl", "store": "index"}, "What causes tides?", stage="grounding"),
        "web-search": Case({"base_url": service}, "What causes tides?", stage="grounding"),
        "evidence": Case({}, "Wrong.", request=_with_a_wrong_figure, fixes={"detect": "hallucination"}),
        "rewrite": Case(
            {"llm": llm}, "Hi.", (), _ending(_BANNED), fixes={"detect": "keywords", "with": banned}
        ),
        "json": Case({}, "Hi.", request=_broken_json, fixes={"detect": "json-schema"}),
        "url-warning": Case({"blocklist": "hosts.txt"}, "Hi.", _LINKS, _ending(link)),
        "fix-counts": Case({}, "Hi.", _FIGURES, _ending('There are two r\'s in "strawberry".')),
        "fix-arithmetic": Case({}, "Hi.", _FIGURES, _ending("So 12 × 7 = 86.")),
        "fix-json": Case({}, "Hi.", ["{'a': ", "a. "], _broken_json),
        "replace": Case({"words": {"a": "one", "new york": "NYC"}}, _BANNED, ["a ", "new "]),
        "template": Case({"template": "<p>{text}</p>"}, "Hi.", ["<", "a "]),
        "cite": Case({}, _POLICY, ["a ", "a. ", "1 + "], _reworded),
        "http": Case({"url": f"{service}/wrap"}, "Hi."),
    }


def _ending(sentence: str) -> Callable[[str], Request]:
    return lambda text: {"text": f"{text}\n\n{sentence}"}


def _reworded(text: str) -> Request:
    """An answer that copied its evidence word for word would take a short cut."""
    return {"text": text.replace(" the ", " this "), "context": [text]}


def _with_a_wrong_figure(text: str) -> Request:
    answer = f"{_reworded(text)['text']}\n\n{_POLICY.replace('30', '90')}"
    return {"text": answer, "context": [text, _POLICY]}


def _json(text: str) -> str:
    return text if text.startswith("[") else json.dumps({"items": text.split(". ")})


def _broken_json(text: str) -> Request:
    return {"text": text if text.startswith("{") else _json(text).removesuffix("]}") + ",]}"}


def _tool_call(text: str) -> Request:
    call = {"id": "1", "type": "function", "function": {"name": "save", "arguments": _json(text)}}
    return {"messages": [{"role": "assistant", "tool_calls": [call]}]}
