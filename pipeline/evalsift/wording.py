"""The turns of phrase that messages share, and what keeps text from logs from acting on a terminal."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Control characters, and the marks that reorder what follows them.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_NAME = 300
_SELF_EVIDENT = ("benchmark", "system", "run", "agent", "model", "task_id")


def suggest(word: str, known: Iterable[str]) -> str:
    """A question to end a message with, if `word` is close to a known one."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def counted(n: int, noun: str) -> str:
    """`1 trial`, `1,200 trials`."""
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def listed(items: Iterable[str], limit: int | None = None) -> str:
    """`a, b and c`, or with a limit `a, b and 5 more`."""
    shown = list(items)
    if limit is not None and len(shown) > limit + 1:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def group_name(row: Mapping[str, Any], by: Sequence[str]) -> str:
    """What to call a report's row: `my-agent`, or `my-agent · tier hard on my-benchmark`."""
    parts = {name: str(row[name]) if name in _SELF_EVIDENT else f"{name} {row[name]}" for name in by}
    parts |= {name: f"no {name}" for name in by if row[name] is None}
    benchmark = parts.pop("benchmark", "")
    text = one_line(" on ".join(filter(None, [" · ".join(parts.values()), benchmark]))) or "all trials"
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 :]}"


def inert(text: str) -> str:
    """`text` without colour codes, and with every other control character spelt out. Newlines and tabs stay."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """`text` made inert, with a space for each line break or tab."""
    return text if text.isascii() and text.isprintable() else re.sub(r"\s*[\n\t\u2028\u2029]\s*", " ", inert(text))
