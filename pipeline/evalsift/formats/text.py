"""Make text from logs fit to store: cut to size, and valid Unicode."""

import re
from collections.abc import Callable
from typing import Any

SHORT_TEXT_CHARS = 16_000
LONG_TEXT_CHARS = 100_000

_TRUE = "true t yes y 1 1.0 1,0 pass passed success successful succeeded resolved solved correct ok ✓ ✔ ✅ wahr vrai"
_FALSE = (
    "false f no n 0 0.0 0,0 fail failed failure unsuccessful unresolved unsolved incorrect wrong ✗ ✘ ❌ falsch faux"
)
BOOLEAN_WORDS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
"""The words, in lower case, for a pass and for a fail."""

_TOKEN_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/=."
_LONGEST_TOKEN = 2_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def cut(text: str, max_chars: int) -> str:
    """The head and tail of `text`, about `max_chars` in all, with a line between them saying what is missing."""
    if len(text) <= max_chars:
        return text
    half = max_chars // 2 - 40
    return join_cut(text[:half], text[-half:], len(text) - 2 * half)


def join_cut(head: str, tail: str, n_between: int) -> str:
    """Join the two ends of a text. A word that the cut split is dropped, since half a key would escape redaction."""
    kept_head = head[:-_LONGEST_TOKEN] + head[-_LONGEST_TOKEN:].rstrip(_TOKEN_CHARS)
    kept_tail = tail[:_LONGEST_TOKEN].lstrip(_TOKEN_CHARS) + tail[_LONGEST_TOKEN:]
    n_cut = n_between + len(head) - len(kept_head) + len(tail) - len(kept_tail)
    return f"{kept_head}\n[... {n_cut} characters cut ...]\n{kept_tail}"


def valid_unicode(text: str) -> str:
    """`text` with lone surrogates, which Parquet cannot hold, replaced."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON-like value with `change` applied to each text in it, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): with_texts(item, change) for key, item in value.items()}
    return value
