"""How fast `hallucination` is beside bart-large-mnli, on one thread, and how its time grows with evidence.

python benchmarks/hallucination_speed.py FILE [--model FOLDER] [--claims N]

FILE holds rows of question, context, answer and hallucinated. It needs the `train` extra and an idle machine.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from time import perf_counter

from hallucination_quality import guard

from wildflare.plugin import Context, Passage, fold, sentences
from wildflare_plugins._claims.chatter import claim_in
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins._claims.entailment import EXCERPT_CHARACTERS
from wildflare_plugins._claims.excerpts import ending, excerpt, premise, terms_in
from wildflare_plugins._claims.index import EvidenceIndex
from wildflare_plugins.training.answers import Answer, read_answers

PEER = "facebook/bart-large-mnli"
SIZES = {"10 KB": 10_000, "100 KB": 100_000, "1 MB": 1_000_000}


def seconds(call: Callable[[], object]) -> float:
    started = perf_counter()
    call()
    return perf_counter() - started


def one_claim_each(answers: Sequence[Answer]) -> list[Answer]:
    """For each context, a claim that the exact checks leave to the model."""
    chosen = {}
    for answer in Random(0).sample(answers, len(answers)):
        checker = Checker(
            Context("output", question=answer.question, passages=[Passage("1", answer.context)])
        )
        for text in (fold(answer.text[start:end]) for start, end in sentences(answer.text)):
            if claim_in(text) and (doubt := checker.check(text)) and 0 < doubt.score < 0.9:
                chosen.setdefault(answer.context, answer._replace(text=text))
    return list(chosen.values())


def beside_the_peer(check: Callable[..., object], answers: Sequence[Answer]) -> None:
    import torch
    from transformers import pipeline

    torch.set_num_threads(1)
    peer, times = pipeline("text-classification", PEER, device="cpu"), []
    for answer in answers:
        index = EvidenceIndex((("", answer.context),), ())
        terms, asked = terms_in(answer.text), terms_in(ending(answer.question))
        shown = premise(excerpt(index, terms, asked, EXCERPT_CHARACTERS))
        # The added space keeps our time from gaining by an index that is already cached.
        ours = partial(check, answer.text, question=answer.question, context=[f"{answer.context} "])
        times.append((seconds(ours), seconds(partial(peer, {"text": shown, "text_pair": answer.text}))))
    ours_ms, theirs_ms = (1000 * sum(each) / len(each) for each in zip(*times[1:], strict=True))
    print(f"| claims | Wildflare | `{PEER}` | ratio |\n|--:|--:|--:|--:|")
    print(f"| {len(times) - 1} | {ours_ms:,.0f} ms | {theirs_ms:,.0f} ms | {theirs_ms / ours_ms:.0f}x |\n")


def growth(check: Callable[..., object]) -> None:
    numbers, times = count(), []
    for size in SIZES.values():
        lines = (
            f"Depot {next(numbers)} opened in Leeds, and holds {next(numbers)} crates. " for _ in count()
        )
        source = "".join(next(lines) for _ in range(size // 50))
        times.append(seconds(partial(check, "Some crates are kept at a depot in Leeds.", context=[source])))
    print(f"| evidence | {' | '.join(SIZES)} |\n|---{'|--:' * len(SIZES)}|")
    print(f"| one claim | {' | '.join(f'{1000 * each:,.0f} ms' for each in times)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", type=Path, help="an exported folder, for the detector's `model`")
    parser.add_argument("--claims", type=int, default=20)
    args = parser.parse_args()
    os.environ["WILDFLARE_THREADS"] = "1"
    check = guard(args.model).check_output
    # The first claim warms both up.
    beside_the_peer(check, one_claim_each(read_answers([args.file]))[: args.claims + 1])
    growth(check)


if __name__ == "__main__":
    main()
