"""Reads the files that users name, as people save them.

text     turns bytes into text
tables   reads CSV, TSV and spreadsheets, and finds their header
objects  reads JSON, JSON Lines and Parquet
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from wildflare.errors import DataError
from wildflare.records import objects, tables
from wildflare.records.record import Record
from wildflare.records.text import KEEPING_BAD_BYTES, known_encoding, read_text

__all__ = [
    "RECORD_FORMATS",
    "Record",
    "each_record",
    "format_of",
    "known_encoding",
    "read_records",
    "read_text",
    "salvaged_records",
]

RECORD_FORMATS: dict[str, Callable[[Path, str | None], Iterator[Record]]] = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt"), tables.delimited),
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), tables.workbook),
    **dict.fromkeys(("jsonl", "ndjson"), objects.json_lines),
    "json": objects.json_file,
    "parquet": objects.parquet,
}


def format_of(path: Path) -> str:
    """A file's extension in lower case, with no dot and no .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def each_record(path: str | Path, encoding: str | None = None) -> Iterator[Record]:
    """The rows of a table or the objects of a JSON file, one at a time. Blank rows are left out."""
    for record in _records(Path(path), encoding):
        if record.problem:
            where = f":{record.line}" if record.unit == "line" else f", {record.place}"
            raise DataError(f"{path}{where}: {record.problem}")
        yield record


def salvaged_records(path: Path, encoding: str | None = None) -> Iterator[Record]:
    """As `each_record`, but a bad row comes with its `problem`, and a bad byte as a lone surrogate."""
    return _records(path, encoding or KEEPING_BAD_BYTES)


def _records(path: Path, encoding: str | None) -> Iterator[Record]:
    if (read := RECORD_FORMATS.get(format_of(path))) is None:
        raise DataError(
            f"cannot read rows from {path}: save it as .csv, .tsv, .xlsx, .json, .jsonl or .parquet"
        )
    return read(path, encoding)


def read_records(path: str | Path, encoding: str | None = None) -> list[Record]:
    """All that `each_record` gives."""
    return list(each_record(path, encoding))
