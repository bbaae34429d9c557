"""One contender, in a process of its own: `python contenders.py NAME [ARGUMENT...]`.

Each line of input is a JSON list of texts, and each line of output says how checking them went.
This file also runs in the peers' environments, on Python 3.11.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from time import perf_counter
from typing import Any

Timings = list[tuple[float, bool]]
"""For each text, the seconds that it took and whether it was stopped."""
Contender = Callable[[list[str]], Timings]


def wildflare(policy: str, way: str = "input") -> Contender:
    from wildflare import Guard

    guard = Guard.load(policy)

    def stopped(verdict: Any) -> bool:
        # A rule that fails blocks at once, which would look like speed.
        if verdict.blocked and (errors := [rule.error for rule in verdict.rules if rule.error]):
            sys.exit(errors[0])
        return bool(verdict.action != "allow")

    async def awaited(text: str) -> bool:
        return stopped(await guard.acheck_output(text))

    def streamed(text: str) -> bool:
        stream = guard.stream(f"{word} " for word in text.split())
        "".join(stream)
        return stopped(stream.verdict)

    if way == "async":
        return _timed_in_loop(awaited)
    if way == "stream":
        return _timed(streamed)
    check = guard.check_input if way == "input" else guard.check_output
    return _timed(lambda text: stopped(check(text)))


def llm_guard(folder: str) -> Contender:
    import onnxruntime
    from llm_guard.input_scanners.toxicity import DEFAULT_MODEL, Toxicity
    from llm_guard.model import Model
    from llm_guard.util import configure_logger

    configure_logger("ERROR")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # As shipped, it pads every text to 512 tokens.
    unpadded = DEFAULT_MODEL.pipeline_kwargs | {"padding": False}
    model = Model(folder, onnx_path=folder, kwargs={"session_options": options}, pipeline_kwargs=unpadded)
    scanner = Toxicity(model=model, use_onnx=True)
    return _timed(lambda text: not scanner.scan(text)[1])


def detoxify(folder: str) -> Contender:
    from detoxify import Detoxify

    model = Detoxify(checkpoint=f"{folder}/model.ckpt")
    return _timed(lambda text: model.predict(text)["toxicity"] > 0.5)


def nemo(word: str) -> Contender:
    from nemoguardrails import RailsConfig
    from nemoguardrails.guardrails.iorails import IORails
    from nemoguardrails.rails.llm.options import RailStatus

    rule = {"regex_detection": {"input": {"patterns": [rf"\b{word}\b"], "case_insensitive": True}}}
    config = {"models": [], "rails": {"config": rule, "input": {"flows": ["regex check input"]}}}
    rails = IORails(RailsConfig.from_content(config=config))

    async def stops(text: str) -> bool:
        return (await rails.check_async([{"role": "user", "content": text}])).status == RailStatus.BLOCKED

    # Its synchronous call builds a new engine every time.
    return _timed_in_loop(stops)


def presidio() -> Contender:
    from tempfile import TemporaryDirectory

    import spacy
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine
    from presidio_anonymizer import AnonymizerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # fetches no list
    with TemporaryDirectory() as folder:
        spacy.blank("en").to_disk(folder)
        analyzer = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": folder}]))
    anonymizer = AnonymizerEngine()
    entities = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "IP_ADDRESS", "US_SSN"]
    return _timed(
        lambda text: anonymizer.anonymize(text, analyzer.analyze(text, "en", entities)).text != text
    )


def _timed(stops: Callable[[str], bool]) -> Contender:
    def time(text: str) -> tuple[float, bool]:
        start = perf_counter()
        stopped = stops(text)
        return perf_counter() - start, stopped

    return lambda texts: [time(text) for text in texts]


def _timed_in_loop(stops: Callable[[str], Awaitable[bool]]) -> Contender:
    import asyncio

    async def time(text: str) -> tuple[float, bool]:
        start = perf_counter()
        stopped = await stops(text)
        return perf_counter() - start, stopped

    async def time_all(texts: list[str]) -> Timings:
        return [await time(text) for text in texts]

    runner = asyncio.Runner()
    return lambda texts: runner.run(time_all(texts))


def _peak_megabytes() -> float:
    # getrusage would count the parent's memory too.
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


def main(name: str, *arguments: str) -> None:
    # Whatever a library prints must stay out of the replies.
    replies, sys.stdout = sys.stdout, sys.stderr
    makers: list[Callable[..., Contender]] = [wildflare, llm_guard, detoxify, nemo, presidio]
    contender = next(make for make in makers if make.__name__ == name)(*arguments)
    for line in sys.stdin:
        print(json.dumps([contender(json.loads(line)), _peak_megabytes()]), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
