import json

import pytest

from wildflare import Guard
from wildflare.cli import main
from wildflare.plugin import Detector, Passage, Repairer, Retriever, Wrapper

HOUSE_RULES = """
version: 1
input:
  - {id: banned, detect: keywords, with: {words: [quokka]}, message: No quokkas.}
  - {id: personal, detect: pii, with: {entities: [email, card]}, action: mask}
output:
  - {id: banned-out, detect: keywords, with: {words: [quokka, red panda]}, message: No quokkas.}
  - {id: emails, detect: pii, with: {entities: [email]}, action: redact}
  - {id: cards, detect: pii, with: {entities: [card]}, action: redact}
"""
BROKEN_PLUGIN = """
    from wildflare.plugin import Detector, hookimpl

    class Broken(Detector):
        '''Never works.'''
        name = "broken"
        labels = ("none",)

        def detect(self, text, context):
            raise RuntimeError("no luck")

    @hookimpl
    def wildflare_detectors():
        return [Broken]
"""


@pytest.fixture(scope="session")
def guard(tmp_path_factory):
    """Blocks `quokka`; masks e-mail addresses and cards on input, and redacts them on output."""
    file = tmp_path_factory.mktemp("policy") / "policy.yaml"
    file.write_text(HOUSE_RULES)
    return Guard.load(file)


@pytest.fixture
def wildflare(capsys, tmp_path, monkeypatch):
    """Runs a command in the test's folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def wildflare(*words):
        status = main(words)
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out + err

    return wildflare


class Made:
    """Builds what a model server sends in the Responses format."""

    @staticmethod
    def message(text):
        part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
        return {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }

    @staticmethod
    def reasoning(text):
        return {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": text}]}

    @staticmethod
    def call(arguments):
        return {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "send", "arguments": arguments}

    @staticmethod
    def response(*output):
        usage = {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7}
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
        settings = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        return head | settings | {"output": list(output), "usage": usage}

    @classmethod
    def events(cls, *output, cut=list):
        """The stream of a response, with each text cut into pieces."""
        events = [("created", {"response": cls.response() | {"status": "in_progress", "usage": None}})]
        for index, item in enumerate(output):
            at = {"item_id": item["id"], "output_index": index}
            key = {"message": "content", "reasoning": "summary", "function_call": "arguments"}[item["type"]]
            blank = item | {key: item[key][:0]} | ({"status": "in_progress"} if "status" in item else {})
            events.append(("output_item.added", {"output_index": index, "item": blank}))
            if key == "arguments":
                events += [("function_call_arguments.delta", at | {"delta": text}) for text in cut(item[key])]
                events.append(("function_call_arguments.done", at | {key: item[key]}))
            else:
                events += cls._text(item[key][0], at | {f"{key}_index": 0}, cut)
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append(("completed", {"response": cls.response(*output)}))
        return [{"type": f"response.{kind}", "sequence_number": n, **e} for n, (kind, e) in enumerate(events)]

    @staticmethod
    def _text(part, at, cut):
        is_said = part["type"] == "output_text"
        parts = "content_part" if is_said else "reasoning_summary_part"
        texts, more = ("output_text", {"logprobs": []}) if is_said else ("reasoning_summary_text", {})
        yield f"{parts}.added", at | {"part": part | {"text": ""}}
        yield from ((f"{texts}.delta", at | more | {"delta": text}) for text in cut(part["text"]))
        yield f"{texts}.done", at | more | {"text": part["text"]}
        yield f"{parts}.done", at | {"part": part}


@pytest.fixture(scope="session")
def made():
    return Made


@pytest.fixture
def plugin():
    """plugin(name, detect=function, **attributes) makes a plugin class out of a function."""
    bases = {"detect": Detector, "retrieve": Retriever, "repair": Repairer, "wrap": Wrapper}

    def plugin(name, **members):
        [method] = members.keys() & bases.keys()
        members[method] = staticmethod(members[method])
        return type(name, (bases[method],), {"name": name, "labels": ("hit",)} | members)

    return plugin


@pytest.fixture
def broken_plugin(write):
    """The path of a file with a detector, `broken`, that always raises."""
    return str(write("broken.py", BROKEN_PLUGIN))


@pytest.fixture
def grounded(guard_for):
    """A guard whose retriever always finds one passage."""

    class Facts(Retriever):
        """Knows one thing."""

        name = "facts"

        def retrieve(self, query):
            return [Passage("1", "Returns take 30 days.")]

    return guard_for("grounding: [{id: facts, retrieve: facts}]", Facts)
