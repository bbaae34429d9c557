"""The presets on long text, and in each way of calling."""

from __future__ import annotations

from race import corpus, page
from race.worker import Entry, Worker, in_turns, running

_LEAK = "The key is " + "AKIA" + "Q7" * 8
# A megabyte would take a model minutes.
_SIZES = {"patterns": (1000, 10_000, 100_000, 1_000_000), "default": (1000, 10_000, 100_000)}
_WAYS = {"output": "`check_output`", "async": "`acheck_output`", "stream": "`stream`"}


def growth() -> str:
    rows = [
        [f"`{preset}`", *(_long_check(preset, size) for size in sizes)] for preset, sizes in _SIZES.items()
    ]
    return page.table(["preset", "1 KB", "10 KB", "100 KB", "1 MB"], [[*row, "not run"][:5] for row in rows])


def ways() -> str:
    rows = []
    for preset in _SIZES:
        with running(Entry("Wildflare", ["wildflare", preset, way], _LEAK) for way in _WAYS) as workers:
            rows.append([f"`{preset}`", *map(page.duration, in_turns(workers, corpus.PARAGRAPHS))])
    return page.table(["preset", *_WAYS.values()], rows)


def _long_check(preset: str, size: int) -> str:
    with Worker(Entry("Wildflare", ["wildflare", preset], _LEAK)) as worker:
        _, seconds = worker.time([corpus.PROMPTS[0], corpus.of_characters(size)], harmless=False)
        return f"{page.duration(seconds)}, {page.megabytes(worker.peak_megabytes)}"
