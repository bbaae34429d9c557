"""`wildflare train safety-exit`."""

from __future__ import annotations

from argparse import Namespace

from wildflare.cli._arguments import print_json
from wildflare.cli._display import say
from wildflare.cli._training import prepare_torch
from wildflare.cli.train._arguments import Recipes, add_recipe


def add_recipes(recipes: Recipes) -> None:
    summary = "An early exit for a trained `safety` model, which makes it quicker on plainly harmless text."
    add_recipe(recipes, "safety-exit", summary, _train, base="safety", epochs=0.4)


def _train(args: Namespace) -> int:
    from wildflare_plugins.training.files import without_sources
    from wildflare_plugins.training.job import BaseJob
    from wildflare_plugins.training.rows import read_rows

    rows = without_sources(read_rows(args.data), args.leave_out)  # first, as torch takes seconds to import
    prepare_torch()
    from wildflare_plugins.training.safety.exit_recipe import train

    outcome = train(rows, BaseJob(args.out, args.base, args.epochs, args.rate, args.seed))
    if args.json:
        print_json({"path": args.out, **outcome._asdict()})
    else:
        say(
            ("trained", "green"),
            f"  Of {outcome.rows:,} held-back rows, the exit lets go {outcome.harmless_let_go:.1%} of the "
            f"harmless ones, and {outcome.flagged_let_go:.1%} of those that the whole model flags.",
        )
        say(f"Next: wildflare export {args.out} --out FOLDER")
    return 0
