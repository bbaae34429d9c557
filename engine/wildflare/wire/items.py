"""The items of the Responses format: which of their fields are structure, and which hold text."""

from __future__ import annotations

from secrets import token_hex
from typing import Any

from wildflare.wire.shapes import Json

OURS = "wildflare"
"""Marks the ids that the model server has never heard of."""
STRUCTURE = frozenset(
    {"id", "type", "role", "status", "phase", "name", "namespace", "caller", "execution", "environment"}
    | {"call_id", "approval_request_id", "container_id", "server_label", "created_by"}
    | {"encrypted_content", "fingerprint"}
)
"""Every other field of an item is read, known or not."""
PART_LISTS = {"message": ("content",), "reasoning": ("summary", "content")}
ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "mcp_call": "arguments",
    "mcp_approval_request": "arguments",
}
"""Calls that name their tool, with the field that holds what it is given."""
_TEXT_PARTS = ("input_text", "output_text", "text", "summary_text", "reasoning_text")
_PICTURES = {"computer_call_output": "output", "image_generation_call": "result"}


def kind_of(item: Json) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def text_key(part: Any) -> str | None:
    """The field that holds a part's text, or None if no rule can read the part."""
    if not isinstance(part, dict):
        return None
    key = "refusal" if part.get("type") == "refusal" else "text" if part.get("type") in _TEXT_PARTS else None
    return key if isinstance(part.get(key), str) else None


def picture_key(item: Json) -> str | None:
    """The field in which an item holds an image."""
    key = _PICTURES.get(kind_of(item))
    return key if key and item.get(key) else None


def is_request_to_client(item: Json) -> bool:
    """Whether it asks the client to act, as a shell command or a patch does."""
    return "call_id" in item and not kind_of(item).endswith("_output")


def text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def own_message(text: str) -> Json:
    item = {"id": f"msg_{OURS}_{token_hex(12)}", "type": "message", "role": "assistant"}
    return item | {"status": "completed", "content": [text_part(text)]}
