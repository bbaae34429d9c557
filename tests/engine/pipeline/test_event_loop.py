"""Which async checks leave the event loop."""

import asyncio
import threading

import pytest

from wildflare.pipeline.stage import SHORT_TEXT
from wildflare.plugin import Detector, by_word


@pytest.fixture
def on_the_loop(guard_for):
    """Whether each of the async calls ran a rule on the loop's thread."""
    threads = []

    class Witness(Detector):
        """Notes its thread."""

        name, labels, quick, holdback = "witness", ("none",), True, by_word

        def detect(self, text, context):
            threads.append(threading.current_thread())
            return []

    def on_the_loop(text, *, quick=True, loaded=True, timeout=None):
        Witness.quick = quick
        guard = guard_for("input: [{id: a, detect: witness}]\noutput: [{id: b, detect: witness}]", Witness)
        for rule in guard.policy.rules:
            rule.timeout = timeout
        if loaded:
            guard.prepare()

        async def check():
            await guard.acheck_input(text)
            await guard.acheck_output(text if isinstance(text, str) else text[0])
            if loaded and isinstance(text, str):
                assert [piece async for piece in guard.astream([text])]

        asyncio.run(check())
        return {thread is threading.current_thread() for thread in threads}

    return on_the_loop


@pytest.mark.parametrize(
    "text", ["Hi there", "a" * (SHORT_TEXT - 10), [{"role": "user", "content": "Hi"}]], ids=len
)
def test_quick_rules_check_short_text_where_they_are(on_the_loop, text):
    assert on_the_loop(text) == {True}


@pytest.mark.parametrize(
    "text", ["a" * (SHORT_TEXT + 1), [{"role": "user", "content": "a" * SHORT_TEXT}]], ids=len
)
def test_long_text_leaves(on_the_loop, text):
    assert on_the_loop(text) == {False}


@pytest.mark.parametrize("rule", [{"quick": False}, {"loaded": False}, {"timeout": 5}])
def test_a_rule_that_may_take_long_leaves(on_the_loop, rule):
    assert on_the_loop("Hi", **rule) == {False}


def test_other_tasks_get_their_turn_between_quick_checks(guard_for):
    guard = guard_for("extends: patterns")
    guard.prepare()

    async def check():
        other = asyncio.create_task(asyncio.sleep(0))
        for _ in range(3):
            await guard.acheck_input("Hi")
        return other.done()

    assert asyncio.run(check())
