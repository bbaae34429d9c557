"""Writes a file so that a kill or a full disk leaves the old one or the new one, and never a part."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A draft to write, which takes the file's place when the block ends well. Links and modes are kept."""
    if file.exists() and not file.is_file():  # A pipe or a device has nothing to lose.
        yield file
        return
    target = file.resolve()
    draft = target.with_name(f".{token_hex(4)}.draft")
    try:
        draft.touch(exist_ok=False)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(file)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)
