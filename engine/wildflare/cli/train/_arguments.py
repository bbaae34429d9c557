"""The arguments that every recipe takes."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from pathlib import Path

from wildflare.cli._arguments import add_json, whole_number

type Recipes = _SubParsersAction[ArgumentParser]


def add_recipe(
    recipes: Recipes, name: str, summary: str, train: Callable[[Namespace], int], *, base: str, epochs: float
) -> ArgumentParser:
    """A parser for one recipe, to which it may add arguments of its own."""
    parser = recipes.add_parser(name, help=summary, description=summary)
    parser.set_defaults(train=train)
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="CSV or JSON Lines files, or folders of them")
    add("-o", "--out", type=Path, default=f"{name}-run", help="the folder to write (default: %(default)s)")
    add("--base", default=base, metavar="MODEL", help="the model to start from (default: %(default)s)")
    add("--epochs", type=positive, default=epochs, help="passes over the data (default: %(default)g)")
    add("--rate", type=positive, help="the learning rate (default: the recipe's own)")
    add("--seed", type=whole_number(0, 2**32 - 1), default=0, help="for every random choice (default: 0)")
    add("--leave-out", action="append", default=[], metavar="SOURCE", help="skip a file; may be repeated")
    add_json(parser)
    return parser


def positive(argument: str) -> float:
    try:
        if 0 < (number := float(argument)) < math.inf:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError("give a number above 0")
