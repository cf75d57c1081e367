"""Turn the loosely typed values in logs into the values that rows hold. What cannot be converted is None."""

import hashlib
import math
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats.documents import decode_json
from evalsift.formats.model_names import split_model as split_model
from evalsift.formats.text import LONG_TEXT_CHARS, cut, with_texts

SCRIPTED_AGENTS = ("oracle", "nop")
"""Agents that call no model: one runs the reference solution, and the other does nothing."""

_encode = msgspec.json.Encoder(enc_hook=str).encode
_encode_sorted = msgspec.json.Encoder(enc_hook=str, order="sorted").encode
_ZONELESS_EPOCH = datetime(1970, 1, 1)
_EPOCH = _ZONELESS_EPOCH.replace(tzinfo=UTC)
_COPY_MARK = re.compile(
    r"^Copy of |(?: ?\(\d+\)| \(copy(?: \d+)?\)|(?: - |[ _.-])(?:copy(?: \d+)?|backup|bak))+$", re.I
)
_LAST_INSTANT = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


def without_copy_mark(name: str) -> str:
    """A name, given with no extension, less what a browser, a file manager or a person adds to a copy."""
    return _COPY_MARK.sub("", name) or name


def make_id(*parts: object) -> str:
    """A stable id for something that the harness gave none, made from its place."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=12).hexdigest()


def content_id(document: Any) -> str:
    """An id for what a decoded document says, whatever the spacing, line ends and key order of its file."""
    return hashlib.blake2b(_encode_sorted(document), digest_size=12).hexdigest()


def instant(value: Any) -> float | None:
    """Seconds since the epoch, from ISO 8601 text or a number of seconds. A time with no zone is read as UTC."""
    seconds: float | None
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            seconds = (moment - (_EPOCH if moment.tzinfo else _ZONELESS_EPOCH)).total_seconds()
        except (ValueError, OverflowError):
            return None
    else:
        seconds = number(value)
    return seconds if seconds is not None and 0 <= seconds < _LAST_INSTANT else None


def elapsed(start: float | None, end: float | None) -> float | None:
    return end - start if start is not None and end is not None and end >= start else None


def number(value: Any) -> float | None:
    """A finite number, from a number, a boolean or numeric text."""
    if value is None:
        return None
    try:
        converted = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return converted if math.isfinite(converted) else None


def count(value: Any) -> int | None:
    """A whole number that is neither negative nor absurdly large."""
    if value is None or (type(value) is int and 0 <= value < 2**48):
        return value
    converted = number(value)
    return int(converted) if converted is not None and 0 <= converted < 2**48 else None


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) else None


def decoded(value: Any) -> Any:
    """A value that some logs store as JSON text. None if it is text, but not JSON."""
    try:
        return decode_json(value.encode(errors="replace"), "") if isinstance(value, str) else value
    except UnreadableError:
        return None


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def content_text(content: Any) -> str | None:
    """The text of a message's content: a string, or a list of parts of which some have `text`."""
    if content is None or isinstance(content, str):
        return content or None
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str)) or None
    return to_json(content)


def to_json(value: Any) -> str | None:
    """`value` as JSON text with its long strings cut; None if it is None or an empty object."""
    if value is None or value == {}:
        return None
    encoded = _encode(value)
    if len(encoded) > LONG_TEXT_CHARS:
        encoded = _encode(with_texts(msgspec.json.decode(encoded), lambda text: cut(text, LONG_TEXT_CHARS)))
    return encoded.decode()


def flat_json(value: dict[str, Any]) -> str | None:
    """`value` as one JSON object with sorted, dotted keys and no empty values, so that equal settings are equal."""
    return to_json(dict(sorted(_flatten(value, "").items())))


def _flatten(value: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, item in value.items():
        if isinstance(item, dict):
            flat |= _flatten(item, f"{prefix}{key}.")
        elif item is not None and item != []:
            flat[f"{prefix}{key}"] = item
    return flat
