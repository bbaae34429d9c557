"""`wildflare train hallucination`, and `entailment`."""

from __future__ import annotations

from argparse import Namespace

from wildflare.cli._arguments import print_json
from wildflare.cli._display import say
from wildflare.cli._training import prepare_torch
from wildflare.cli.train._arguments import Recipes, add_recipe

_VECTORS = "minishlab/potion-base-8M"
_NLI = "cross-encoder/nli-deberta-v3-xsmall"


def add_recipes(recipes: Recipes) -> None:
    summary = "A model like the `hallucination` detector's own. A CPU trains it in minutes."
    add_recipe(recipes, "hallucination", summary, _train, base=_VECTORS, epochs=5)
    summary = "An NLI cross-encoder for the `hallucination` detector. It wants a GPU."
    add = add_recipe(recipes, "entailment", summary, _train, base=_NLI, epochs=2).add_argument
    add("--distil", action="store_true", help="learn from a larger model (0.4 GB)")


def _train(args: Namespace) -> int:
    from wildflare_plugins.training.answers import read_answers
    from wildflare_plugins.training.files import without_sources
    from wildflare_plugins.training.job import BaseJob

    answers = without_sources(read_answers(args.data), args.leave_out)  # first, as torch is slow to import
    prepare_torch()
    job = BaseJob(args.out, args.base, args.epochs, args.rate, args.seed)
    if args.recipe == "entailment":
        from wildflare_plugins.training.entailment import recipe as entailment

        outcome = entailment.train(answers, job, distil=args.distil)
    else:
        from wildflare_plugins.training.hallucination import recipe

        outcome = recipe.train(answers, job)
    if args.json:
        print_json({"path": args.out, **outcome._asdict()})
    else:
        say(("trained", "green"), f"  {outcome.examples:,} examples from {outcome.rows:,} rows")
        say(f"Next: wildflare export {args.out} --out FOLDER")
    return 0
