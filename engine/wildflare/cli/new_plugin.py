"""Make a folder that holds a working plugin, its tests and its packaging."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from wildflare.cli._arguments import add_json, print_json
from wildflare.cli._display import say
from wildflare.errors import PluginError

_STARTERS = Path(__file__).with_name("starters")
_KINDS = ("detector", "retriever", "wrapper", "repairer")
# Their modules would be Wildflare's own.
_TAKEN = ("plugins", "presets")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "name",
        type=_name,
        metavar="NAME",
        help="the folder, the entry point and the plugin, such as my-check",
    )
    add("--kind", choices=_KINDS, default="detector", help="what it does (default: detector)")
    add_json(parser)


def run(args: Namespace) -> int:
    folder, module = Path(args.name), f"wildflare_{args.name.replace('-', '_')}"
    if folder.exists():
        raise PluginError(f"{folder} already exists; choose another name, or move it away")
    title = "".join(part.capitalize() for part in (*args.name.split("-"), args.kind))
    starters = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "wildflare.yaml": f"{args.kind}.yaml",
        f"{module}.py": f"{args.kind}.py",
        f"test_{module}.py": f"{args.kind}_test.py",
    }
    trial = 'wildflare run "When do you open?"' if args.kind == "retriever" else "wildflare test"
    values = {"name": args.name, "module": module, "title": title, "kind": args.kind, "trial": trial}
    with TemporaryDirectory(prefix=".", suffix=".draft", dir=".") as scratch:
        (draft := scratch / folder).mkdir()
        for file, starter in starters.items():
            template = Template((_STARTERS / f"{starter}.in").read_text(encoding="utf-8"))
            (draft / file).write_text(template.substitute(values), encoding="utf-8")
        draft.rename(folder)
    if args.json:
        print_json({"path": folder, "files": list(starters)})
    else:
        say(("made", "green"), f"  {folder / module}.py, with its tests and a policy that uses it")
        say(f"Next: cd {folder} && pip install --editable . pytest && pytest")
    return 0


def _name(argument: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", argument):
        raise ArgumentTypeError("use lower-case letters, digits and hyphens, starting with a letter")
    if argument in _TAKEN:
        raise ArgumentTypeError(f"wildflare_{argument} is a part of Wildflare; choose another name")
    return argument
