"""Checks a node against the JSON Schema of an options class, and builds that class."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from os.path import expanduser
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from wildflare.errors import Problem
from wildflare.models import models_home
from wildflare.policy.explanations import explain
from wildflare.policy.nodes import Node

type Schema = dict[str, Any]

_PATH_FORMATS = {"path", "file-path", "directory-path", "path-or-url"}
_URL = re.compile(r"\w+://")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@\S+)?")
_BARE_NAME = re.compile(r"\w[\w.-]*")


@lru_cache(maxsize=256)
def schema_of(model: type[BaseModel]) -> Schema:
    """Shared between callers, so not to be changed."""
    return model.model_json_schema()


def build[M: BaseModel](
    model: type[M], node: Node, problems: list[Problem], hints: Mapping[str, str] | None = None
) -> M | None:
    """Note every mistake in `node`, and build `model` from the sound keys if they are enough.

    `hints` holds the fix for keys that are out of place here.
    """
    data = _reader_of(model).read(node)
    with suppress(ValidationError):
        return _strictly(model, data)
    # jsonschema tells better what is wrong, but is slow to import and to run, so it waits for a mistake.
    from jsonschema import Draft202012Validator

    schema = schema_of(model)
    errors = list(Draft202012Validator(schema).iter_errors(data))
    explained = [problem for error in errors for problem in explain(error, node, hints or {})]
    # An unsound key is dropped below, which must never go unsaid.
    problems += explained or [node.at(*error.path).problem(error.message) for error in errors]
    if not isinstance(data, dict):
        return None
    unsound = {error.path[0] for error in errors if error.path} | (data.keys() - schema["properties"].keys())
    try:
        return model.model_validate({key: value for key, value in data.items() if key not in unsound})
    except ValidationError as failure:
        # What a schema cannot say: files that must exist, and the class's own validators.
        for detail in failure.errors():
            if not (errors and (detail["type"] == "missing" or not detail["loc"])):
                message = detail["msg"].removeprefix("Value error, ")
                if detail["type"] in ("path_not_file", "path_not_directory"):
                    message = f"cannot find {detail['input']}; a path is relative to the file that names it"
                problems.append(node.at(*detail["loc"]).problem(message))
        return None


def _strictly[M: BaseModel](model: type[M], data: Any) -> M:
    try:
        return model.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as failure:
        # Once a field's own validator has had the JSON, a list no longer counts as a tuple.
        if all(e["type"] == "tuple_type" and isinstance(e["input"], list) for e in failure.errors()):
            return model.model_validate(data)
        raise


@lru_cache(maxsize=256)
def _reader_of(model: type[BaseModel]) -> _Reader:
    schema = schema_of(model)
    return _Reader([schema], schema.get("$defs", {}))


class _Reader:
    """Reads nodes as plain data. The schemas of their place tell which scalars are text and which paths."""

    def __init__(self, schemas: Iterable[Any], definitions: Schema) -> None:
        own = [schema for schema in schemas if isinstance(schema, dict)]
        self._definitions = definitions
        self._choices = list(_choices(own, definitions))
        self._types = {str(choice.get("type")) for choice in self._choices}
        self._formats = {schema.get("format") for schema in (*own, *self._choices)}
        self._plain_beside = next((s["x-plain-beside"] for s in own if "x-plain-beside" in s), "")
        self._named = {key for choice in self._choices for key in choice.get("properties", ())}
        self._of_key: dict[str | None, _Reader] = {}

    def read(self, node: Node) -> Any:
        if not self._choices:
            return node.plain()
        if isinstance(node.value, dict):
            return {key: self._reader_at(key, node).read(value) for key, value in node.value.items()}
        if isinstance(node.value, list):
            return [self._of_item.read(item) for item in node.value]
        return self._scalar(node)

    @cached_property
    def _of_item(self) -> _Reader:
        return _Reader((choice.get("items") for choice in self._choices), self._definitions)

    def _reader_at(self, key: str, parent: Node) -> _Reader:
        named = key if key in self._named else None
        if named not in self._of_key:
            schemas = (
                c.get("properties", {}).get(named, c.get("additionalProperties")) for c in self._choices
            )
            self._of_key[named] = _Reader(schemas, self._definitions)
        reader = self._of_key[named]
        # Beside `base_url`, a model's name is the server's business.
        if (neighbour := parent.fields.get(reader._plain_beside)) and neighbour.value is not None:
            return _Reader([{"type": "string"}, {"type": "null"}], {})
        return reader

    def _scalar(self, node: Node) -> Any:
        if isinstance(node.value, bool) and self._types == {"integer"}:
            return node.text  # pydantic would take it for a literal 1.
        # A model may be named, or just switched on.
        types = self._types if isinstance(node.value, bool) else self._types - {"boolean"}
        fits_null = node.value is None and (not node.text or "null" in types)
        if fits_null or "string" not in types or not types <= {"string", "null", "array", "object"}:
            return node.value
        formats = self._formats
        if "path-or-url" in formats and _URL.match(node.text):
            return node.text
        if formats & _PATH_FORMATS or "model" in formats:
            path = (node.file.parent / expanduser(node.text)).absolute()
            return _model_name(node.text, path) if "model" in formats else str(path)
        return node.text  # `007` and `true` mean just that where only text fits.


def _model_name(name: str, beside_policy: Path) -> str:
    if beside_policy.exists():
        return str(beside_policy)
    if _BARE_NAME.fullmatch(name):
        return str(models_home() / name)
    return name if _HUB_NAME.fullmatch(name) else str(beside_policy)


def _choices(schemas: Iterable[Any], definitions: Schema) -> Iterator[Schema]:
    for schema in schemas:
        if not isinstance(schema, dict):
            continue
        if "$ref" in schema:
            yield from _choices([definitions[schema["$ref"].rpartition("/")[2]]], definitions)
        elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
            yield from _choices(alternatives, definitions)
        else:
            yield schema
