"""Which rows the safety recipes learn from, and which they hold back."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from wildflare.errors import DataError
from wildflare.models.classifier import WINDOW_TOKENS
from wildflare_plugins.detectors.safety import LABELS
from wildflare_plugins.training.batches import BulkTokenizer
from wildflare_plugins.training.rows import UNSAFE, Row
from wildflare_plugins.training.safety import sources
from wildflare_plugins.training.safety.calibration import FEWEST_OF_A_CLASS
from wildflare_plugins.training.safety.lookalikes import lookalikes

_HELD_BACK_SHARE, _MOST_HELD_BACK = 0.1, 1500
_ROWS_PER_LOOKALIKE = 4


def usable(rows: list[Row], on_top: bool) -> list[Row]:
    labels = {row.label for row in rows}
    if len({row.unsafe for row in rows}) < 2:
        raise DataError(
            "training needs both benign and unsafe rows, or the model gives every text one answer"
        )
    if UNSAFE in labels and not on_top and labels.isdisjoint(LABELS):
        raise DataError(f"no row says how it is unsafe: use {', '.join(LABELS)}, or add `--base safety`")
    return rows


def split(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Rows to learn from, and rows to calibrate on, which are not noisy. Copies of a text stay together."""
    share = min(_HELD_BACK_SHARE, _MOST_HELD_BACK / len(rows))
    held = [
        sources.lot(row.text[::-1]) < share and sources.share(row) > 0 and not sources.is_noisy(row)
        for row in rows
    ]
    held_back = [row for row, is_held in zip(rows, held, strict=True) if is_held]
    unsafe = sum(row.unsafe for row in held_back)
    if min(unsafe, len(held_back) - unsafe) < FEWEST_OF_A_CLASS:
        return rows, []
    return [row for row, is_held in zip(rows, held, strict=True) if not is_held], held_back


def with_lookalikes(rows: list[Row], random: Random) -> list[Row]:
    """A few rows of a user's own must not drown in ours."""
    written = lookalikes(Random(0))
    return rows + random.sample(written, min(len(written), len(rows) // _ROWS_PER_LOOKALIKE))


def first_windows(texts: Sequence[str], tokenizer: BulkTokenizer) -> list[list[int]]:
    ids = tokenizer.ids_of_each(texts)
    size = WINDOW_TOKENS - len(tokenizer.frame([]))
    return [tokenizer.frame(ids[text][:size]) for text in texts]
