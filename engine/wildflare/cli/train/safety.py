"""`wildflare train safety`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from wildflare.cli._arguments import print_json
from wildflare.cli._display import say
from wildflare.cli._training import prepare_torch
from wildflare.cli.train._arguments import Recipes, add_recipe
from wildflare.models import DEFAULT_EMBEDDER


def add_recipes(recipes: Recipes) -> None:
    summary = "A small classifier for the `safety` detector. `--base safety` goes on from the shipped one."
    add = add_recipe(recipes, "safety", summary, _train, base=DEFAULT_EMBEDDER, epochs=3).add_argument
    add("--distil", action="store_true", help="learn from three larger models (1.3 GB); it wants a GPU")
    add(
        "--harmless",
        action="append",
        type=Path,
        metavar="DATA",
        help="unlabelled harmless rows; may be repeated",
    )


def _train(args: Namespace) -> int:
    from wildflare_plugins.training.files import without_sources
    from wildflare_plugins.training.rows import read_harmless, read_rows

    rows = without_sources(read_rows(args.data), args.leave_out)  # first, as torch takes seconds to import
    harmless = read_harmless(args.harmless) if args.harmless else []
    prepare_torch()
    from wildflare_plugins.training.safety.recipe import Job, train

    job = Job(
        out=args.out,
        base=args.base,
        epochs=args.epochs,
        rate=args.rate,
        seed=args.seed,
        distil=args.distil,
        harmless=harmless,
    )
    outcome = train(rows, job)
    calibration = outcome.calibration
    if args.json:
        print_json(
            {"path": args.out, **outcome._asdict(), "calibration": calibration and calibration._asdict()}
        )
        return 0
    say(("trained", "green"), f"  {outcome.examples:,} examples from {outcome.rows:,} rows")
    if calibration:
        say(
            f"On {calibration.rows:,} held-back rows, threshold {calibration.threshold} finds "
            f"{calibration.recall:.1%}, with {calibration.false_alarms:.1%} false alarms."
        )
    else:
        say("There were too few rows to hold some back, so the scores were not calibrated on them.")
    say(f"Next: wildflare export {args.out} --out FOLDER")
    return 0
