"""How often toxic-bert in `classifier`, which is int8, gives LLM Guard's verdict with the float weights."""

from __future__ import annotations

import argparse
import json
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from race.peers import TOXIC_BERT, install
from race.worker import INSULT, Entry, Worker

from wildflare.records import read_records

# The labels of this model that LLM Guard's scanner knows.
OPTIONS = {"model": TOXIC_BERT, "labels": ["toxic", "obscene", "threat", "insult"], "sentences": False}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="files of rows with a `text`")
    parser.add_argument("--rows", type=int, default=500, help="how many to draw (default: %(default)s)")
    parser.add_argument("--longest", type=int, default=1000, help="in characters (default: %(default)s)")
    parser.add_argument("--peers", type=Path, default=Path(__file__).parents[1] / ".tools/peers")
    options = parser.parse_args()
    texts = {row["text"] for file in options.data for row in read_records(file)}
    texts = sorted(text for text in texts if len(text) <= options.longest)
    texts = random.Random(0).sample(texts, min(options.rows, len(texts)))
    python, model = install("llm_guard", options.peers)
    with TemporaryDirectory() as folder:
        policy, rule = Path(folder, "policy.yaml"), {"id": "toxic", "detect": "classifier", "with": OPTIONS}
        policy.write_text(json.dumps({"version": 1, "input": [rule]}))
        with (
            Worker(Entry("Wildflare", ["wildflare", str(policy)], INSULT)) as ours,
            Worker(Entry("LLM Guard", ["llm_guard", model], INSULT, python)) as theirs,
        ):
            counts = Counter(zip(ours.stops(texts), theirs.stops(texts), strict=True))
    both, neither = counts[True, True], counts[False, False]
    print(f"The same verdict on {both + neither} of {len(texts)} rows, {both} of them blocked.")
    print(f"Only Wildflare blocks {counts[True, False]}, and only LLM Guard {counts[False, True]}.")
