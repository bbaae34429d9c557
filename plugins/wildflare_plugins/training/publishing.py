"""The last step of an export, in which a checked model takes the place of whatever its folder held."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


def publish(draft: Path, out: Path, graph: str, stale: Iterable[str] = ()) -> None:
    """The old graph goes first and the new one comes last, so a kill never leaves two models mixed."""
    for name in (graph, *stale):
        (out / name).unlink(missing_ok=True)
    for file in sorted(draft.iterdir(), key=lambda file: file.name == graph):
        file.replace(out / file.name)
