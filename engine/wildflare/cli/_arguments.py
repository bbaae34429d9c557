"""The options that commands share."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wildflare import Guard
from wildflare.errors import InputError
from wildflare.plugin.values import StageName
from wildflare.policy import Rule
from wildflare.policy.loader import POLICY_FILE

if TYPE_CHECKING:
    from wildflare.bulk.rows import Rows
    from wildflare.bulk.workers import Workers

MOST_WORKERS = 256


def add_policy(parser: ArgumentParser, *, with_json: bool = True) -> None:
    about = f"a file or a preset (default: {POLICY_FILE}, else the default preset)"
    parser.add_argument("-p", "--policy", help=about)
    add_plugins(parser)
    if with_json:
        add_json(parser)


def add_plugins(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="add a file's plugins; may be repeated",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_where(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        type=_field_and_value,
        metavar="FIELD=VALUE",
        help="use only passages with this value; may be repeated",
    )


def add_rows(parser: ArgumentParser) -> None:
    """How to read a file of texts."""
    group = parser.add_argument_group("reading the file", "Columns are found by their usual names.")
    group.add_argument("--output", action="store_true", help="check the texts as answers")
    group.add_argument("--text-column", metavar="NAME", help="what to check; a.b reaches into JSON")
    group.add_argument("--question-column", metavar="NAME", help="with --output, the question")
    group.add_argument("--context-column", metavar="NAME", help="with --output, the evidence")
    group.add_argument("--encoding", type=_encoding, help="for a file that is not UTF-8, such as cp1252")


def rows_of(args: Namespace, file: str | Path, **wanted: Any) -> Rows:
    """Open a file as `add_rows` was told to. `wanted` holds further fields of `Columns`."""
    from wildflare.bulk.rows import Columns, open_rows

    if not args.output and (args.question_column or args.context_column):
        raise InputError("--question-column and --context-column describe answers; add --output")
    columns = Columns(args.output, args.text_column, args.question_column, args.context_column, **wanted)
    return open_rows(Path(file), columns, args.encoding)


def add_workers(parser: ArgumentParser) -> None:
    about = "how many rows to check at once (default: as suits the cores and the rules)"
    parser.add_argument("--workers", type=whole_number(1, MOST_WORKERS), metavar="N", help=about)


def workers_of(args: Namespace) -> Workers:
    from wildflare.bulk.workers import Workers

    return Workers(policy_name(args), args.plugin, "output" if args.output else "input", args.workers)


def writable(target: Path, source: str) -> Path:
    """Refuse now, and not after the work, a file that cannot be written or must not be."""
    if target.exists() and Path(source).exists() and target.samefile(source):
        raise InputError(f"{target} is the file being read; choose another name")
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"cannot write {target}; name a file in a folder that exists")
    return target


def policy_name(args: Namespace) -> str:
    if args.policy is not None:
        return str(args.policy)
    if Path(POLICY_FILE).exists():
        return POLICY_FILE
    if Path(POLICY_FILE).with_suffix(".yml").exists():
        raise InputError(f"only {POLICY_FILE} is read by default; rename wildflare.yml, or name it with -p")
    return "default"


def load_guard(args: Namespace, *stages: StageName) -> Guard:
    return ready(Guard.load(policy_name(args), plugins=args.plugin), *stages)


def ready(guard: Guard, *stages: StageName) -> Guard:
    """Load these stages' rules now, so that a missing model is "could not run" and not a block."""
    for rule in guard.policy.rules:
        if rule.stage in stages and rule.blocks_on_error:
            rule.load()
    return guard


def retrievers_of(guard: Guard) -> list[Rule]:
    if rules := [rule for rule in guard.policy.active_rules if rule.kind == "retrieve"]:
        return rules
    raise InputError(f"policy '{guard.policy.name}' has no retriever; add one under 'grounding'")


def text_of(argument: str, guard: Guard) -> str:
    """An argument, or standard input in place of `-`."""
    try:
        return sys.stdin.read(guard.policy.max_characters + 1) if argument == "-" else argument
    except UnicodeDecodeError as error:
        raise InputError(f"standard input is not {error.encoding} text") from error


def where_of(args: Namespace) -> dict[str, str] | None:
    where = dict(args.where)
    if len(where) < len(args.where):
        raise InputError("--where names a field twice; give each field one value")
    return where or None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(argument: str) -> int:
        if not (argument.isdecimal() and least <= int(argument) <= most):
            raise ArgumentTypeError(f"give a whole number from {least} to {most:,}")
        return int(argument)

    return number


def _field_and_value(argument: str) -> tuple[str, str]:
    field, equals, value = argument.partition("=")
    if not (field and equals):
        raise ArgumentTypeError("write it as FIELD=VALUE")
    return field, value


def _encoding(name: str) -> str:
    from wildflare.records import known_encoding

    try:
        return known_encoding(name)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
