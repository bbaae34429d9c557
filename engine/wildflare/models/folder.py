"""Finds a model's files, in a folder or on the hub."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wildflare.errors import ModelError
from wildflare.models import models_home as models_home
from wildflare.models.conversion import converted, is_convertible

_GRAPHS = ("model.onnx", "onnx/model.onnx", "model_quantized.onnx", "onnx/model_quantized.onnx")
_WEIGHTS = "model.safetensors"
_TOKENIZERS = ("tokenizer.json", "vocab.txt")  # older BERTs have only their vocabulary
_SETTINGS = (
    *("config.json", "thresholds.json", "sentence_bert_config.json", "1_Pooling/config.json"),
    *("tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "prompt.json"),
    *("config_sentence_transformers.json", "vectors.safetensors"),
)
_FOX1_MODELS = ("fox1-safety", "fox1-hallucination", "fox1-repair")
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*))?")
# The commit that a well-known name stands for. These are read from their weights, as int8 is quicker.
_COMMITS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
}
_PINNED = {name: f"{name}@{commit}" for name, commit in _COMMITS.items()}
# In seconds. A wait of over 24 days, which is how people write "for ever", overflows the client's poll.
_LONGEST_WAIT = 86_400


class ModelFolder:
    """A model's files on this machine. `name` is a folder, `owner/model` or `owner/model@revision`.

    A hub model is downloaded if it is not in the cache. If it is, the hub is not contacted.
    """

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        if Path(name).is_dir() and not _is_unbuilt(Path(name)):
            self.path = Path(name).absolute()
        elif isinstance(name, str) and (hub := _HUB_NAME.fullmatch(_PINNED.get(name, name))):
            self.path = _from_hub(name, hub["repo"], hub["revision"])
        elif Path(name).parent == models_home():
            raise ModelError(_not_built(Path(name)))
        else:
            raise ModelError(f"model '{name}' is neither a folder nor a hub name such as owner/model")

    @property
    def graph(self) -> Path:
        """The ONNX file. A BERT that is read from its safetensors gets one made."""
        if self.bert:
            return converted(self.settings("config.json"), self.bert)
        return self.path / _choose_graph(self.name, _graphs_in(self.path))

    @property
    def bert(self) -> Path | None:
        """Its safetensors, if it is a plain BERT that is to be read from them."""
        wanted = self.name in _PINNED or not _graphs_in(self.path)
        return self.path / _WEIGHTS if wanted and _has_bert(self.path) else None

    @property
    def weights(self) -> list[Path]:
        """The files that hold its weights."""
        return [self.bert] if self.bert else sorted(self.graph.parent.glob(f"{self.graph.name}*"))

    @property
    def tokenizer(self) -> Path:
        """The file that its tokenizer is made from."""
        return self.file(next((name for name in _TOKENIZERS if (self.path / name).is_file()), _TOKENIZERS[0]))

    def file(self, name: str) -> Path:
        """A file that the model must have."""
        if not (path := self.path / name).is_file():
            raise ModelError(f"model '{self.name}' has no {name}")
        return path

    def settings(self, name: str) -> dict[str, Any]:
        """The object in one of the model's JSON files; empty if there is no such file."""
        try:
            settings = json.loads((self.path / name).read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise ModelError(f"model '{self.name}' has an unreadable {name}: {error}") from error
        if not isinstance(settings, dict):
            raise ModelError(f"model '{self.name}' has a {name} that is not a JSON object")
        return settings


def _is_unbuilt(folder: Path) -> bool:
    """Whether one of the Fox-1 models is missing. An export that failed leaves an empty folder."""
    return folder.name in _FOX1_MODELS and folder.parent == models_home() and not any(folder.glob("*"))


def _not_built(folder: Path) -> str:
    if folder.name not in _FOX1_MODELS:
        return (
            f"model '{folder.name}' is neither beside the policy nor in {folder.parent}: "
            "name a folder, a hub model as owner/model, or for an `llm` the `base_url` of its server"
        )
    commands = (
        f"\n  wildflare train {name} DATA\n  wildflare export {name}-run --out {shlex.quote(str(missing))}"
        for name in _FOX1_MODELS
        if _is_unbuilt(missing := folder.with_name(name))
    )
    return f"model '{folder.name}' has not been built. Build the Fox-1 models with:{''.join(commands)}"


def _choose_graph(model: str, files: Collection[str]) -> str:
    graphs = sorted(file for file in files if file.endswith(".onnx"))
    if usual := [graph for graph in _GRAPHS if graph in graphs]:
        return usual[0]
    if not graphs:
        command = f"wildflare export {shlex.quote(model)} --out FOLDER"
        raise ModelError(f"model '{model}' has no ONNX file: run `{command}`, and name that folder")
    if len(graphs) > 1:
        raise ModelError(
            f"model '{model}' has several ONNX files: put the right one in a folder as model.onnx"
        )
    return graphs[0]


def _from_hub(name: str, repo: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    for file in _TOKENIZERS:
        cached = hub.try_to_load_from_cache(repo, file, revision=revision)
        if isinstance(cached, str) and _has_graph(Path(cached).parent):
            return Path(cached).parent
    cure = "run `wildflare pull` where the hub can be reached, or name a folder"
    if hub.constants.HF_HUB_OFFLINE:
        raise ModelError(f"model '{name}' is not downloaded and HF_HUB_OFFLINE is set: {cure}")
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    hub.constants.HF_HUB_ETAG_TIMEOUT = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        files = hub.list_repo_files(repo, revision=revision)
        has_onnx = any(file.endswith(".onnx") for file in files)
        as_bert = (name in _PINNED or not has_onnx) and _WEIGHTS in files
        if as_bert:
            as_bert = _is_bert(Path(hub.hf_hub_download(repo, "config.json", revision=revision)))
        for file in _needed_files(name, files, as_bert):
            path = hub.hf_hub_download(repo, file, revision=revision)
    except ModelError:
        raise
    except Exception as error:  # each release of the hub client has other errors, from another HTTP library
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"cannot fetch model '{name}' ({cause}): check the name, then {cure}") from error
    return Path(path).parent


def _graphs_in(folder: Path) -> list[str]:
    files = (file for pattern in ("*.onnx", "onnx/*.onnx") for file in folder.glob(pattern))
    return [file.relative_to(folder).as_posix() for file in files]


def _has_graph(folder: Path) -> bool:
    return bool(_graphs_in(folder)) or _has_bert(folder)


def _has_bert(folder: Path) -> bool:
    return (folder / _WEIGHTS).is_file() and _is_bert(folder / "config.json")


def _is_bert(config: Path) -> bool:
    return is_convertible(ModelFolder(config.parent).settings(config.name))


def _needed_files(name: str, files: Collection[str], as_bert: bool) -> list[str]:
    """What to download, in order: the graph and the tokenizer go last, as together they mean "complete"."""
    near = [file for file in files if re.fullmatch(r"(onnx/)?[^/]+", file)]
    graph = _WEIGHTS if as_bert else _choose_graph(name, near)
    if not (tokenizer := next((file for file in _TOKENIZERS if file in files), None)):
        raise ModelError(f"model '{name}' has no {_TOKENIZERS[0]}")
    weights = sorted(file for file in files if file.startswith((f"{graph}_data", f"{graph}.data")))
    return [*(file for file in _SETTINGS if file in files), *weights, graph, tokenizer]
