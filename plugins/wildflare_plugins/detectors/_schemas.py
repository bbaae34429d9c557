"""Checks JSON against a policy's schema, and says what is wrong without quoting a value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from wildflare.errors import closest
from wildflare.records import read_text

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

MAX_DEPTH = 64

_SCHEMA_MAPS = {"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"}
_SUBSCHEMAS = {
    *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "else", "if", "items", "not"),
    *("oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
}
_KEYWORDS = {
    *_SCHEMA_MAPS,
    *_SUBSCHEMAS,
    *("$anchor", "$comment", "$dynamicAnchor", "$dynamicRef", "$id", "$recursiveAnchor", "$recursiveRef"),
    *("$ref", "$schema", "$vocabulary", "const", "contentEncoding", "contentMediaType", "contentSchema"),
    *("default", "dependencies", "dependentRequired", "deprecated", "description", "enum", "examples"),
    *("exclusiveMaximum", "exclusiveMinimum", "format", "maxContains", "maxItems", "maxLength"),
    *("maxProperties", "maximum", "minContains", "minItems", "minLength", "minProperties", "minimum"),
    *("multipleOf", "pattern", "readOnly", "required", "title", "type", "uniqueItems", "writeOnly"),
    # Notes that OpenAPI and the model vendors add.
    *("discriminator", "example", "id", "nullable", "propertyOrdering", "strict"),
}


class Schema:
    """A compiled schema. It fetches no reference, and its patterns cannot backtrack for long."""

    def __init__(self, schema: Any) -> None:
        import jsonschema_rs

        if not isinstance(schema, dict | bool):
            raise ValueError("a schema must be a map, such as {type: object}")
        parts = list(_parts(schema))
        for part in parts:
            _check_keywords(part)
        try:
            self._validator = jsonschema_rs.validator_for(
                schema, validate_formats=True, ignore_unknown_formats=True, offline=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"this is no valid JSON Schema: {str(error).splitlines()[0]}") from None
        self._names = {name for part in parts for name in part.get("properties") or ()}

    def fault(self, value: Any) -> str | None:
        """The first way in which a value from `parse` breaks the schema."""
        from jsonschema_rs import ValidationError

        try:
            self._validator.validate(value)
        except ValidationError as error:
            return self._describe(error)
        return None

    def _describe(self, error: ValidationError) -> str:
        # A key that the schema does not name was written by the model, and might be anything.
        steps = (
            step if isinstance(step, int) or step in self._names else "*" for step in error.instance_path
        )
        place = "".join(f"/{step}" for step in steps) or "the top level"
        keyword = error.kind.name
        if keyword == "required":
            return f"{place} lacks '{error.kind.value}'"
        if keyword in ("additionalProperties", "unevaluatedProperties"):
            return f"{place} has a key that the schema does not allow"
        demands = [
            value for key, value in error.kind.as_dict().items() if key in ("limit", "types", "format")
        ]
        demand = "".join(f": {' or '.join(d) if isinstance(d, list) else d}" for d in demands)
        return f"{place} breaks '{keyword}{demand}'"


def parse(text: str) -> Any:
    """Strict JSON. What two parsers could read differently is refused, with a `ValueError`."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
        _check_values(value, MAX_DEPTH)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        ) from None
    except RecursionError:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep") from None
    return value


def read_data(path: Path) -> Any:
    """What a JSON file holds."""
    try:
        return parse(read_text(path))
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"JSON has no {name}")


def _check_values(value: Any, depth_left: int) -> None:
    if isinstance(value, str):
        if not value.isascii() and re.search(r"[\ud800-\udfff]", value):
            raise ValueError("a string holds half a surrogate pair")
    elif isinstance(value, dict | list):
        if not depth_left:
            raise RecursionError
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_values(item, depth_left - 1)
    elif isinstance(value, float) and value in (float("inf"), float("-inf")):
        raise ValueError("a number is too large")


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    """A schema and every schema within it."""
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in _SCHEMA_MAPS and isinstance(value, dict):
                yield from _parts(list(value.values()))
            elif keyword in _SUBSCHEMAS:
                yield from _parts(value)


def _check_keywords(schema: dict[str, Any]) -> None:
    """JSON Schema ignores what it does not know, so a misspelt limit would switch itself off."""
    for keyword in schema.keys() - _KEYWORDS:
        if not keyword.startswith("x-"):
            close = closest(keyword, _KEYWORDS)
            fix = f"did you mean '{close}'?" if close else "a field belongs under 'properties'."
            raise ValueError(f"unknown schema keyword '{keyword}'; {fix} Start a note of your own with 'x-'")
