"""Write a commented wildflare.yaml with tests, and the schema that gives it completion in an editor."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from os.path import lexists
from pathlib import Path

from wildflare.cli._arguments import add_json, add_plugins, print_json
from wildflare.cli._display import say
from wildflare.cli.schema import installed_schema
from wildflare.errors import InputError
from wildflare.files import replacing
from wildflare.policy.inheritance import PRESETS
from wildflare.policy.loader import POLICY_FILE
from wildflare.policy.starter import SCHEMA_FILE, examples, starter_files


def configure(parser: ArgumentParser) -> None:
    about = f"a preset ({', '.join(PRESETS)}) or an example ({', '.join(examples())}) to start from"
    parser.add_argument("name", nargs="?", default="default", metavar="NAME", help=about)
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write (default: here)")
    add_plugins(parser)
    add_json(parser)


def run(args: Namespace) -> int:
    folder: Path = args.folder
    files = starter_files(args.name)
    if taken := [name for name in (*files, "wildflare.yml") if lexists(folder / name)]:
        raise InputError(f"{folder / taken[0]} exists, so nothing was written; move it, or give a --folder")
    if not lexists(folder / SCHEMA_FILE):
        files[SCHEMA_FILE] = (json.dumps(installed_schema(args.plugin), indent=2) + "\n").encode()
    folder.mkdir(parents=True, exist_ok=True)
    # All are written before any takes its name, and the policy, which is first, takes its name last.
    with ExitStack() as drafts:
        for name, content in files.items():
            drafts.enter_context(replacing(folder / name)).write_bytes(content)
    if args.json:
        print_json({"written": [folder / name for name in files]})
    else:
        for name in files:
            say(("wrote", "green"), f"  {folder / name}")
        say("Next: ", ("wildflare test" + (f" {folder / POLICY_FILE}" if folder.parts else ""), "bold"))
    return 0
