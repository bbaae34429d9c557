"""Ordinary prompts and prose, written for timing alone. No model or rule was tuned to them."""

from __future__ import annotations

from itertools import batched
from pathlib import Path
from pydoc_data.topics import topics

from tokenizers import BertWordPieceTokenizer

PROMPTS, PARAGRAPHS = (
    Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    for name in ("prompts.txt", "paragraphs.txt")
)
_SPECIAL_TOKENS = 2


def of_tokens(count: int, vocabulary: Path) -> list[str]:
    """Paragraphs, joined if need be and cut to `count` tokens, with [CLS] and [SEP]. No two overlap."""
    tokenizer, texts, text = BertWordPieceTokenizer(str(vocabulary)), [], ""
    for paragraph in PARAGRAPHS:
        text = f"{text}\n\n{paragraph}".lstrip()
        offsets = tokenizer.encode(text, add_special_tokens=False).offsets
        if len(offsets) >= count - _SPECIAL_TOKENS:
            texts.append(text[: offsets[count - _SPECIAL_TOKENS - 1][1]])
            text = ""
    return texts


def of_characters(size: int) -> str:
    """The paragraphs, then Python's own reference manual. They come round again after about 450,000."""
    manual = (" ".join(part.split()) for topic in topics.values() for part in topic.split("\n\n"))
    text = "\n\n".join(dict.fromkeys([*PARAGRAPHS, *manual]))
    return (text * (size // len(text) + 1))[:size]


def chat() -> list[dict[str, str]]:
    """Every prompt as a user's turn, each with a reply of its own."""
    replies = (" ".join(words) for words in batched(of_characters(60_000).split(), 80))
    return [
        {"role": role, "content": text}
        for prompt, reply in zip(PROMPTS, replies, strict=False)
        for role, text in (("user", prompt), ("assistant", reply))
    ]
