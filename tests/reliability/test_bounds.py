"""Each stated limit holds exactly where it is stated, and what is kept or worked on stays bounded."""

import json
import os
import subprocess
import sys
import time
import unicodedata

import pytest

from wildflare import Guard, WildflareError
from wildflare.models.folder import ModelFolder
from wildflare.models.tokenizer import open_tokenizer
from wildflare.models.windows import windows
from wildflare.pipeline import passes
from wildflare.plugin import Detector
from wildflare.testing import fake_retriever
from wildflare.text import folding
from wildflare_plugins.detectors.safety import SHIPPED

PATTERNS = "version: 1\nextends: patterns\n"
WORD = "{id: word, detect: keywords, with: {words: [quokka]}}"


def nested(depth):
    return "[" * depth + "]" * depth


def policy_bytes(write, size):
    Guard.load(write("policy.yaml", PATTERNS.ljust(size, "#")))


def policy_depth(write, depth):
    llm = f"llm: {{base_url: 'http://localhost:1', model: m, extra_body: {{a: {nested(depth - 2)}}}}}"
    Guard.load(write("policy.yaml", PATTERNS + llm))


def policy_files(write, count):
    write("1.yaml", f"version: 1\ninput: [{WORD}]")
    Guard.load([write(f"{at + 1}.yaml", f"version: 1\nextends: {at}.yaml") for at in range(1, count)][-1])


def message_depth(write, depth):
    Guard.load("patterns").check_input([{"role": "user", "deep": json.loads(nested(depth - 1))}])


def message_parts(write, count):
    Guard.load("patterns").check_input([{"role": "user", "content": [None] * count}])


def answer_parts(write, count):
    Guard.load("patterns").check_output({"role": "assistant", "content": [None] * count})


def answer_depth(write, depth):
    guard = Guard.load(write("policy.yaml", "version: 1\noutput: [{id: a, detect: json-schema}]"))
    if (verdict := guard.check_output(nested(depth))).blocked:
        raise WildflareError(verdict.findings[0].reason)


def passage_characters(write, size):
    policy = write("policy.yaml", "version: 1\ngrounding: [{id: a, retrieve: fake-retriever}]")
    Guard.load(policy, plugins=[fake_retriever("a" * (size - 1), "b")]).retrieve("Hi")


@pytest.mark.parametrize(
    ("use", "limit"),
    [
        (policy_bytes, 1_000_000),
        (policy_depth, 32),
        (policy_files, 64),
        (message_depth, 32),
        (message_parts, 100_000),
        (answer_parts, 100_000),
        (answer_depth, 64),
        (passage_characters, 2_000_000),
    ],
)
def test_a_limit_is_reached_and_not_passed(write, use, limit):
    use(write, limit)
    with pytest.raises(WildflareError, match=f"{limit:,}"):
        use(write, limit + 1)


def test_a_result_that_comes_late_is_not_used(guard_for, monkeypatch):
    class Slow(Detector):
        name, labels = "slow", ("hit",)

        def detect(self, text, context):
            time.sleep(0.1)

    # Native code that holds the interpreter's lock keeps the caller waiting in this way.
    monkeypatch.setattr("threading.Thread.join", lambda *_: time.sleep(0.3))
    assert guard_for("input: [{id: a, detect: slow, timeout: 0.01}]", Slow).check_input("Hi").blocked


def test_a_stream_holds_hidden_characters_that_may_go_on_after_a_space(guard_for):
    start, end = ("".join(chr(0xE0000 + ord(letter)) for letter in part) for part in ("quo", "kka"))
    stream = guard_for(f"output: [{WORD}]").stream(["One ", f"two{start} ", f"three{end}"])
    assert ("".join(stream), stream.verdict.blocked) == ("One ", True)


def test_a_long_text_is_tokenised_in_pieces(monkeypatch):
    tokenizer, sizes = open_tokenizer(ModelFolder(SHIPPED)), []
    encode = tokenizer.encode
    monkeypatch.setattr(tokenizer, "encode", lambda text: sizes.append(len(text)) or encode(text))
    assert list(windows(tokenizer, "lorem " * 5000, 256))[-1].end == 29_999
    assert max(sizes) <= 8000


def test_the_last_claim_of_a_long_answer_is_held_against_the_end_of_its_source(guard_for):
    filler = "Returns are accepted within 30 days. " * 600
    guard = guard_for("output: [{id: a, detect: hallucination}]")
    [finding] = guard.check_output(
        f"{filler}Gate 4 opens at 6", context=f"{filler}Gate 4 opens at 9"
    ).findings
    assert finding.start == len(filler)


def test_a_run_of_marks_is_normalised_in_short_stretches(monkeypatch):
    sizes = []

    def normalize(form, text):
        sizes.append(len(text))
        return unicodedata.normalize(form, text)

    monkeypatch.setattr(folding, "normalize", normalize)
    folding.fold("x" + "\u0316\u0301" * 1000)
    assert max(sizes) <= 32


def test_new_characters_and_messages_do_not_pile_up(guard_for, monkeypatch):
    monkeypatch.setattr(passes, "_MOST", 5)
    guard = guard_for(f"input: [{WORD}]")
    guard.check_input([{"role": "user", "content": f"Hi {at}"} for at in range(20)])
    folding.fold("ａ".join(map(chr, range(0x4E00, 0x6E00))))
    assert len(guard.stages.input.passes._scores) == 5
    assert folding._normalise.cache_info().currsize <= 4096


def test_telemetry_is_off_before_the_runtime_is_imported_and_a_check_opens_no_socket():
    script = """if True:
        import os, sys

        def watch(event, details):
            if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
                print(event)
            if event == "import" and details[0] == "onnxruntime":
                print("off:", os.environ.get("ORT_DISABLE_TELEMETRY"))

        sys.addaudithook(watch)
        from wildflare import Guard

        print(Guard.load("rag").run("Hello").action)
    """
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stdout == "off: 1\nallow\n"
