"""The `template` wrapper."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Literal

from wildflare.errors import did_you_mean
from wildflare.plugin import Context, PluginOptions, Wrapper, by_word
from wildflare_plugins.wrappers._marks import as_markdown, outside_marks

_FIELDS = ("text", "question")
_FIELD = r"\{(\{\w+\}|\w+)\}"


def _as_html(text: str) -> str:
    from html import escape

    return outside_marks(text, escape)


_ESCAPES: dict[str, Callable[[str], str]] = {
    "none": str,
    "json": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "html": _as_html,
    "markdown": as_markdown,
}


class Template(Wrapper):
    """Puts the text into a template, such as one with a header or a disclaimer. The text stays text."""

    name = "template"
    inert = ("template", "escape")
    self_contained = True

    class Options(PluginOptions):
        template: str
        """`{text}` stands for the text and, on output, `{question}` for the question."""
        escape: Literal["auto", "none", "json", "html", "markdown"] = "auto"
        """How values are escaped. `auto` is `json` in a JSON template, and `html` inside tags."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # Literal text and fields alternate. Values are joined in, so no brace in one is ever read.
        self._parts: list[str] = re.split(_FIELD, options.template)
        fields = [field for field in self._parts[1::2] if not field.startswith("{")]
        for field in fields:
            if field not in _FIELDS:
                raise ValueError(f"unknown field '{{{field}}}'; {did_you_mean(field, _FIELDS)}")
        if "text" not in fields:
            raise ValueError("the template would drop the text; write {text} where it goes")
        escape = _suited_escape(options.template) if options.escape == "auto" else options.escape
        self._escape = _ESCAPES[escape]
        if escape in ("html", "markdown"):  # the engine knows JSON by itself
            self.escape = self._escape
        self.own_words = "question" not in fields
        is_footer = self._parts[:2] == ["", "text"] and fields.count("text") == 1
        if is_footer and escape == "none":
            self.holdback = by_word

    def wrap(self, text: str, context: Context) -> str:
        if context.partial:  # The footer follows the last part.
            return text
        values = {"text": self._escape(text), "question": self._escape(context.question)}
        return "".join(values.get(part, part) if at % 2 else part for at, part in enumerate(self._parts))


def _suited_escape(template: str) -> str:
    if re.match(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*")', template):
        try:
            json.loads(template, strict=False)
        except ValueError:
            fix = 'put each field within quotes, as in {"answer": "{text}"}'
            raise ValueError(f"this is not valid JSON; {fix}, or set 'escape'") from None
        return "json"
    within_tags = r"(?s)<(\w[\w-]*)[^<>]*>.*\{(?:text|question)\}.*</\1>|<\w[^<>]*\{(?:text|question)\}"
    return "html" if re.search(within_tags, template) else "none"
