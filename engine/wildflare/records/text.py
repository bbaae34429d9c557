"""Turns a file's bytes into text. An encoding is never guessed, as a wrong guess garbles text in silence."""

from __future__ import annotations

import gzip
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from wildflare.errors import DataError

KEEPING_BAD_BYTES = "utf-8-sig:surrogateescape"
"""An encoding and its error handler, written as in PYTHONIOENCODING."""


class EncodingError(DataError):
    """A file is not in the encoding that it was read in."""


def known_encoding(name: str) -> str:
    """The name that a user gave. Raises `ValueError` unless text can be read in it."""
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is not an encoding: try cp1252, cp1251 or shift_jis") from None
    return name


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """All that `open_text` gives."""
    with open_text(Path(path), encoding) as file:
        return file.read()


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """A file, gzipped or not, whose lines then end in LF.

    `encoding` is for a file that is neither UTF-8 nor marked as UTF-16, so it can serve a mixed folder.
    """
    try:
        with cast(BinaryIO, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if file.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE):
                encoding = "utf-16"
            elif not (line := _first_line_not_utf8(file)):
                encoding = "utf-8-sig"
            elif not encoding:
                raise EncodingError(f"{path}:{line}: this is not UTF-8 text: save it as UTF-8")
            file.seek(0)
            codec, _, errors = encoding.partition(":")
            yield TextIOWrapper(file, codec, errors or None)
    except UnicodeDecodeError:
        raise EncodingError(f"{path} is not text in {encoding}: save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _first_line_not_utf8(file: BinaryIO) -> int:
    file.seek(0)
    for number, line in enumerate(file, 1):
        if b"\0" in line or line.decode(errors="ignore").encode() != line:
            return number
    return 0
