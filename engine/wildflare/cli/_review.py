"""What `validate` and `test` share: the policies that they take, and the formats that they report in."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from wildflare.cli._arguments import add_plugins, policy_name
from wildflare.cli._display import say
from wildflare.errors import InputError
from wildflare.files import replacing
from wildflare.policy.loader import POLICY_FILE
from wildflare.review.formats import FORMATS
from wildflare.review.remarks import Case, Remark

_STYLES = {"error": "bold", "warning": "yellow", "note": "dim"}


def add_review(parser: ArgumentParser) -> None:
    about = f"policy files, folders of them, or presets (default: {POLICY_FILE})"
    parser.add_argument("files", nargs="*", metavar="FILE", help=about)
    parser.add_argument("-p", "--policy", help="the same as a FILE")
    add_plugins(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--format", choices=["text", "json", *FORMATS], default="text", help="how to report")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="--format json")
    about = "write the report to this file, and show text on the screen"
    parser.add_argument("--report", type=Path, metavar="PATH", help=about)


def policy_names(args: Namespace) -> list[str]:
    if args.report and args.format == "text":
        raise InputError("--report needs a --format: json, junit, sarif or github")
    if args.report and args.report.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"--report would write over {args.report}; give it a name of its own")
    if names := [*args.files, *([] if args.policy is None else [args.policy])]:
        return names
    # Falling back on a preset would pass a CI job that has checked nothing.
    if policy_name(args) != POLICY_FILE:
        raise InputError(f"there is no {POLICY_FILE} here; name a file or a folder, or run `wildflare init`")
    return [POLICY_FILE]


def shows_text(args: Namespace) -> bool:
    return bool(args.format == "text" or args.report)


def show_remarks(remarks: Iterable[Remark]) -> None:
    for remark in remarks:
        say((remark.place, _STYLES[remark.level]), " ", remark.problem.message)


def report(args: Namespace, cases: Sequence[Case], as_json: object, summary: str) -> int:
    """Write the report in the format that was asked for, and give the exit status."""
    failed = any(case.errors for case in cases)
    if args.format != "text":
        text = json.dumps(as_json, indent=2) if args.format == "json" else FORMATS[args.format](cases)
        if args.report:
            args.report.parent.mkdir(parents=True, exist_ok=True)
            with replacing(args.report) as draft:
                draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
        elif text:
            print(text)
    if summary and (shows_text(args) or args.format == "github"):
        say((summary, "bold red" if failed else "bold green"))
    return int(failed)
