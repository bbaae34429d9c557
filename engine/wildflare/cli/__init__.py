"""The `wildflare` command. Each subcommand is a module: a docstring, `configure(parser)`, `run(args)`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from wildflare.errors import PolicyError, WildflareError

COMMANDS = (
    *("check", "run", "scan", "serve"),
    *("init", "validate", "test", "eval", "tune", "diff", "schema"),
    *("plugins", "new-plugin"),
    *("index", "search"),
    *("pull", "train", "export"),
)
COULD_NOT_RUN = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    args = _parser(words).parse_args(words)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except PolicyError as error:
        print(error, file=sys.stderr)
    except BrokenPipeError:
        # The reader has gone; without this, Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (WildflareError, OSError) as error:
        print(f"wildflare: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:  # Python would exit with 1, which says that the text was checked and blocked.
        sys.excepthook(*sys.exc_info())
    else:
        return status
    return COULD_NOT_RUN


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wildflare",
        description="Guardrails for LLM applications, from a YAML policy.",
        epilog="Exit status: 0 allowed, valid or passed; 1 blocked, invalid or failed; 2 could not run.",
    )
    parser.suggest_on_error = True
    asked = words[:1] if words and words[0] in COMMANDS else []
    if not asked:
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=version("wildflare"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    # Importing only the command that was asked for keeps start-up short.
    for name in asked or COMMANDS:
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser
