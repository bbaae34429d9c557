"""What the folders of our own models have in common."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from wildflare.cache import digest
from wildflare.errors import ModelError

if TYPE_CHECKING:
    from wildflare.models.folder import ModelFolder

MODELS = Path(__file__).with_name("models")
SETTINGS = "thresholds.json"
KIND_KEY = "wildflare_kind"
"""Marks the config.json of a model that we trained."""
_CHECKSUM = "checksum"


def kind_of(model: str | Path) -> str | None:
    """Which recipe made the model in a folder, if one of ours did."""
    from wildflare.models.folder import ModelFolder

    return ModelFolder(model).settings("config.json").get(KIND_KEY) if Path(model).is_dir() else None


class StoredSettings(BaseModel):
    """A model's `thresholds.json`. Each kind of model has a subclass."""

    model_config = ConfigDict(defer_build=True)
    FORMAT: ClassVar[int] = 1

    kind: str
    format: int = FORMAT

    @classmethod
    def of(cls, folder: ModelFolder) -> Self:
        """A folder's settings. Only an outside model may do without the file."""
        wanted, marked = cls.model_fields["kind"].default, kind_of(folder.path)
        if marked == wanted:
            folder.file(SETTINGS)
        stored = folder.settings(SETTINGS)
        if (kind := stored.get("kind", marked or wanted)) != wanted:
            raise ModelError(f"model '{folder.name}' is a {kind} model, not a {wanted} model")
        if (version := stored.get("format", cls.FORMAT)) != cls.FORMAT:
            raise ModelError(
                f"model '{folder.name}' is in format {version}, and this Wildflare reads format "
                f"{cls.FORMAT}: upgrade Wildflare, or export the model again"
            )
        if _CHECKSUM in stored and stored[_CHECKSUM] != _checksum(folder):
            raise ModelError(
                f"model '{folder.name}' is damaged, as its weights do not have the '{_CHECKSUM}' in its "
                f"{SETTINGS}: install, copy or export it again"
            )
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise ModelError(f"model '{folder.name}' has a bad {SETTINGS}: {where}: {first['msg']}") from None

    def save(self, folder: Path) -> None:
        (folder / SETTINGS).write_text(json.dumps(self.model_dump(), indent=2) + "\n")


def seal(path: Path) -> None:
    """Note an exported model's checksum in its settings. Damaged weights would open, and flag nothing."""
    from wildflare.models.folder import ModelFolder

    folder = ModelFolder(path)
    if stored := folder.settings(SETTINGS):
        (path / SETTINGS).write_text(json.dumps(stored | {_CHECKSUM: _checksum(folder)}, indent=2) + "\n")


def _checksum(folder: ModelFolder) -> str:
    return _read_once(*((file, file.stat().st_mtime_ns) for file in folder.weights))


@lru_cache(maxsize=16)
def _read_once(*stamps: tuple[Path, int]) -> str:
    return digest(None, (file for file, _ in stamps))
