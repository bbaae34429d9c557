"""Faults that are not a plugin's ordinary exception."""

import sys

import pytest

from wildflare.cli import check, main
from wildflare.errors import PolicyError
from wildflare.models.conversion import converted
from wildflare.models.embedder import Embedder
from wildflare.plugin import BatchDetector, Detector


class PanicException(BaseException):
    """What a library in Rust raises."""


class Fragile(Detector):
    name, labels = "fragile", ("hit",)

    def detect(self, text, context):
        if text == "panic":
            raise PanicException
        return sys.exit() if text == "exit" else ()


class AsyncFragile(Fragile):
    async def detect(self, text, context):
        return super().detect(text, context)


class BatchFragile(BatchDetector):
    name, labels = "fragile", ("hit",)

    def detect_batch(self, texts, contexts):
        return [Fragile.detect(self, text, None) for text in texts]


@pytest.mark.parametrize("plugin", [Fragile, AsyncFragile, BatchFragile])
@pytest.mark.parametrize(("fault", "timeout"), [("exit", 5), ("panic", 5), ("panic", "null")])
def test_an_exit_or_a_panic_blocks_its_own_text_alone(guard_for, plugin, fault, timeout):
    guard = guard_for(f"input: [{{id: a, detect: fragile, timeout: {timeout}}}]", plugin)
    verdicts = list(guard.check_inputs(["fine", fault, "fine"]))
    assert [verdict.action for verdict in verdicts] == ["allow", "block", "allow"]
    assert ("SystemExit" if fault == "exit" else "PanicException") in verdicts[1].rules[0].error


def test_a_command_that_crashes_could_not_run(monkeypatch, capsys):
    monkeypatch.setattr(check, "load_guard", lambda *_: 1 / 0)
    assert main(["check", "Hello"]) == 2
    assert "Traceback" in capsys.readouterr().err


def test_a_damaged_graph_in_the_cache_is_made_again():
    folder = Embedder().folder
    graph = converted(folder.settings("config.json"), folder.bert)
    size = graph.stat().st_size
    graph.unlink()
    graph.write_bytes(b"cut short")
    assert Embedder().embed(["Hello"]).any()
    assert graph.stat().st_size == size


@pytest.mark.parametrize("rule", ["tools, with: {deny: [rm]}", "json-schema"])
def test_redacting_cannot_stand_in_for_blocking_a_call_or_a_shape(guard_for, rule):
    with pytest.raises(PolicyError, match="use 'block'"):
        guard_for(f"output: [{{id: a, action: redact, detect: {rule}}}]")
