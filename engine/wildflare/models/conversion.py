"""Gives an ONNX graph to a BERT model that comes as safetensors, and keeps it for next time."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wildflare.cache import cache_folder, digest
from wildflare.errors import ModelError
from wildflare.files import replacing

_VERSION = 2
"""Raise it whenever `bert` writes another graph."""


def is_convertible(config: Mapping[str, Any]) -> bool:
    """Whether a model's config.json describes a plain BERT."""
    plain = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    return "model_type" in config and all(config.get(key, value) == value for key, value in plain.items())


def converted(config: Mapping[str, Any], weights: Path, int8: bool = True) -> Path:
    """The graph of these weights: int8 for a CPU, or else float."""
    status = weights.stat()
    name = digest([_VERSION, int8, config, str(weights.resolve()), status.st_size, status.st_mtime_ns])
    path = cache_folder() / "graphs" / f"{name}.onnx"
    if path.is_file():
        return path

    from safetensors import SafetensorError

    from wildflare.models.bert import write_graph

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            write_graph(config, weights, draft, int8)
        return path
    except OSError as error:
        raise ModelError(
            f"cannot keep a model in {cache_folder()} ({error.strerror or error}): "
            "set WILDFLARE_CACHE to a folder that can be written"
        ) from error
    except (KeyError, TypeError, SafetensorError) as error:
        raise ModelError(f"cannot read {weights} as a BERT ({error}): name an ONNX export of it") from error
