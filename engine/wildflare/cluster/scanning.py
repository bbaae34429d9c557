"""Checks a file's rows on Ray Data, and gives their results in order.

One task reads the file, on the caller's machine, so every format reads as it does without Ray. A block holds
one pickled batch, since rows have no fixed schema. Ray runs a lost task again, and gives each block once.
"""

from __future__ import annotations

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

from wildflare.bulk.rows import Row
from wildflare.bulk.workers import Source, Work, Workers, next_batch, reopened, use_one_thread
from wildflare.cluster.connection import connected
from wildflare.errors import DataError, RuleError, WildflareError

type Block = dict[str, Any]

_RETRIES = 3
# A task costs Ray some milliseconds, so a batch should be a good part of a second's work.
_SLOW_ROWS, _QUICK_ROWS = 200, 4000


def map_on_ray[T](workers: Workers, work: Work[T], open_rows: Callable[[], Iterable[Row]]) -> Iterator[T]:
    """What `workers.map(work, open_rows())` gives. `open_rows` is called in another process."""
    with connected():
        import ray.data
        from ray.exceptions import RayError

        _configure(ray.data.DataContext.get_current())
        read = partial(_read, Path.cwd(), open_rows, _QUICK_ROWS if workers.is_quick else _SLOW_ROWS)
        check = partial(_check, workers.source, _as_written(workers), work)
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        blocks = (
            ray.data.range(1)
            .map_batches(read, num_cpus=0, label_selector=here, max_retries=_RETRIES)
            .map_batches(check, compute=ray.data.TaskPoolStrategy(workers.count), max_retries=_RETRIES)
        )
        try:
            for block in blocks.iter_batches(batch_size=None):
                for cell in block["batch"]:
                    yield from _unpacked(cell)
        except RayError as error:
            cause = type(error).__name__
            raise RuleError(f"Ray could not finish a batch ({cause}), perhaps for lack of memory") from error


def _configure(context: Any) -> None:
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # Or the reader's batches would be joined into a few huge tasks.
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Ray has no other way yet to limit retries, and a batch that kills its worker would be tried for ever.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")


def _read(folder: Path, open_rows: Callable[[], Iterable[Row]], size: int, _: Block) -> Iterator[Block]:
    try:
        with chdir(folder):
            rows = iter(open_rows())
            while batch := next_batch(rows, size):
                yield _packed(batch)
    except (WildflareError, OSError) as error:
        yield _packed(error)


def _check(source: Source, written: list[Any], work: Work[Any], block: Block) -> Iterator[Block]:
    use_one_thread()
    for cell in block["batch"]:
        try:
            workers = reopened(*source)
            if _as_written(workers) != written:
                raise DataError(f"{source.policy} differs between the cluster's machines; copy it to each")
            yield _packed(list(workers.map(work, _unpacked(cell))))
        except (WildflareError, OSError) as error:
            yield _packed(error)


def _as_written(workers: Workers) -> list[Any]:
    return [file.plain() for file in workers.guard.policy.written.files]


def _packed(batch: list[Any] | Exception) -> Block:
    """An error travels as a value, so that it arrives in its place and with its own message."""
    return {"batch": [pickle.dumps(batch)]}


def _unpacked(cell: bytes) -> list[Any]:
    batch: list[Any] | Exception = pickle.loads(cell)
    if isinstance(batch, Exception):
        raise batch
    return batch
