"""Guard among its hosts: threads, event loops, forks and long-running processes."""

import asyncio
import gc
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from wildflare import Guard
from wildflare.plugin import Detector

KEYWORDS = "input: [{id: k, detect: keywords, with: {words: [quokka]}}, {id: p, detect: pii, action: mask}]"


def run_python(code, *args):
    return subprocess.run(
        [sys.executable, "-c", code, *args], capture_output=True, text=True, check=True, timeout=60
    ).stdout


def test_threads_share_a_guard_and_nothing_else(guard_for):
    guard = guard_for("extends: default\n" + KEYWORDS)

    def echo(number):
        return guard.run(
            f"My address is u{number}@example.com", llm=lambda messages: messages[0]["content"]
        ).text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(40))) == [f"My address is u{n}@example.com" for n in range(40)]


@pytest.mark.parametrize("runner", ["asyncio", "uvloop"])
def test_sync_and_async_calls_work_inside_a_running_loop(guard_for, runner):
    guard = guard_for(KEYWORDS)

    async def llm(messages):
        return messages[0]["content"]

    async def host():
        result = await guard.arun("a@example.com", llm)
        return guard.check_input("quokka").action, result.text, await guard.aretrieve("hi")

    assert pytest.importorskip(runner).run(host()) == ("block", "a@example.com", [])


def test_a_slow_rule_leaves_the_loop_free(guard_for):
    loop_ran = threading.Event()

    class Waits(Detector):
        name = "waits"
        labels = ("none",)

        def detect(self, text, context):
            assert loop_ran.wait(10)

    guard = guard_for("input: [{id: w, detect: waits}]", Waits)

    async def host():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        return await guard.acheck_input("x")

    assert asyncio.run(host()).action == "allow"


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_guard_works_after_a_fork():
    code = """if True:
        import asyncio, os, wildflare
        guard = wildflare.Guard.load("default")
        asyncio.run(guard.acheck_input("Hello there"))
        if os.fork() == 0:
            print(asyncio.run(guard.acheck_input("What time is it?")).action, flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code) == "allow\n"


def test_pattern_rules_import_nothing_heavy(write):
    code = "import sys, wildflare; wildflare.Guard.load(sys.argv[1]).check_input('hi'); print(*sys.modules)"
    modules = run_python(code, write("p.yaml", "version: 1\nextends: patterns\n" + KEYWORDS)).split()
    assert not {"numpy", "onnxruntime", "lancedb", "httpx", "huggingface_hub", "rich"} & set(modules)
    assert "wildflare_plugins.wrappers.cite" not in modules


def test_memory_levels_off(guard_for):
    guard = guard_for(KEYWORDS)
    guard.check_input("warm ｕp a@example.com")
    tracemalloc.start()
    try:
        for number in range(2000):
            guard.check_input(f"ｗord{number} u{number}@example.com")
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 50_000


@pytest.mark.parametrize(
    ("preset", "ids"),
    [
        ("patterns", []),
        ("default", ["unsafe-input", "unsafe-output"]),
        ("rag", ["unsafe-input", "unsafe-output", "unsafe-passage", "unsupported", "fix"]),
    ],
)
def test_the_presets_have_their_public_ids(preset, ids):
    assert [rule.id for rule in Guard.load(preset).policy.rules] == ["secrets-input", "secrets-output", *ids]
