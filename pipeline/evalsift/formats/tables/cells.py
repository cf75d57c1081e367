"""A cell of typed-in text as a number, a boolean or a time. What cannot be converted is None."""

import calendar
import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from evalsift.formats.text import BOOLEAN_WORDS

MISSING = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "-", "--", "–", "—", "\\n"}
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""`1,234` and `1.234` are each a thousand times more in one country than in another."""

_PADDING = " \t\r\n\x00\x1a\u200b\u200e\u200f\u2009\u3000\ufeff"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][+-]?[0-9]+)?%?"
    )
    for mark, other in _OTHER_MARK.items()
}
_SPACED = re.compile(r"[+-]?[0-9]{1,3}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?")
_QUANTITY = re.compile(
    r"(?![+-]?(?:0[0-9]|[0-9]{16,}$))(?:[+−-]?[0-9.,][0-9., ]*(?:[eE][+-][0-9]{1,3}|-)?|\([0-9., ]+\))"
)
_EXCEL_EPOCH_DAYS = 25_569
_MONTHS = {name.lower(): n for names in (calendar.month_name, calendar.month_abbr) for n, name in enumerate(names)}
_ZONE = r"(?:(?P<half>[AP]M)|(?P<zone>Z|UTC|GMT|[+-][\d:]+))?"
_CLOCK = rf"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>(?::\d\d){{1,2}}(?:\.\d+)?) ?{_ZONE})?"
_TIMES = [
    re.compile(date + _CLOCK, re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        r"(?P<either>\d\d?)[-/](?P<other>\d\d?)(?:[-/](?=\d{4})|/)(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)(?:\.(?=\d)|[ -](?=[a-z]))(?P<month>\w+)[. -](?P<year>\d{4})",
        r"(?P<month>[a-z]+) (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_encode = msgspec.json.Encoder(enc_hook=str).encode


def to_text(value: Any) -> str | None:
    """Trimmed, with accents composed and no-break spaces plain. A list of plain values is joined with `;`."""
    if value is None:
        return None
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        value = ";".join(filter(None, map(to_text, value)))
    text = _encode(value).decode() if isinstance(value, (bool, list, dict)) else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
    return text.strip(_PADDING) or None


def to_texts(texts: Sequence[str]) -> list[str | None]:
    """`to_text` for each, which for plain text is quicker without a call."""
    return [text.strip(_PADDING) or None if text.isascii() else to_text(text) for text in texts]


def unless_missing(text: str | None) -> str | None:
    """None for a mark such as `n/a`."""
    return None if text is None or (len(text) < 6 and text.lower() in MISSING) else text


@functools.lru_cache(maxsize=4096)
def to_boolean(word: str | None) -> bool | None:
    return BOOLEAN_WORDS.get(unicodedata.normalize("NFKC", word or "").lower().rstrip(".\ufe0f"))


def bare_number(text: str, unit: str | None = None) -> str:
    """Text with only a sign, digits, marks and perhaps `%` left, where it spells a number in some known way."""
    if not text.strip("0123456789.,"):
        return text
    text = re.sub(r"^[−–]", "-", unicodedata.normalize("NFKC", text))
    if unit:
        text = re.sub(rf"(?i)^([-(]?)(?:{unit}) ?| ?(?:{unit})$", r"\1", text)
    text = re.sub(r"^(?:\(([0-9][0-9., ]*)\)|([0-9][0-9., ]*)-)$", r"-\1\2", text)
    return re.sub("[ '’]", "", text) if _SPACED.fullmatch(text) else text.replace(" %", "%")


def decimal_marks(numbers: Iterable[str]) -> set[str]:
    """The decimal marks that some of these bare numbers can only be read with."""
    telling = [text for text in numbers if ("." in text or "," in text) and not AMBIGUOUS_NUMBER.fullmatch(text)]
    return {mark for mark, pattern in _NUMBERS.items() if any(map(pattern.fullmatch, telling))}


def to_number(digits: str, mark: str) -> float | None:
    if not _NUMBERS[mark].fullmatch(digits):
        return None
    value = float(digits.replace(_OTHER_MARK[mark], "").replace(",", ".").removesuffix("%"))
    return value / 100 if digits.endswith("%") else value


def is_quantity(text: str) -> bool:
    """False for words, and for ids: those with leading zeros, or too many digits for a float to hold."""
    return _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text)) is not None


def to_instant(text: str, is_day_first: bool = True) -> float | None:
    """Seconds since the epoch, from a date, a spreadsheet's day number, or seconds or milliseconds since the epoch."""
    try:
        moment = datetime.fromisoformat(text if text[4:5] == "-" else "")
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        pass
    if (number := to_number(text.replace(",", "."), ".")) is not None:
        if 36_526 <= number <= 73_050:
            return float(round((number - _EXCEL_EPOCH_DAYS) * 86_400))
        return next((number / scale for scale in (1, 1e3, 1e6, 1e9) if 1e9 <= number / scale <= 5e9), None)
    if not (found := next(filter(None, (pattern.fullmatch(text) for pattern in _TIMES)), None)):
        return None
    parts = found.groupdict("")
    first, second = ("day", "month") if is_day_first else ("month", "day")
    parts |= {first: parts["either"], second: parts["other"]} if "either" in parts else {}
    year = parts["year"] if parts["year"][2:] else f"{19 if parts['year'] > '68' else 20}{parts['year']}"
    month, hour = _MONTHS.get(parts["month"].lower(), parts["month"]), int(parts["hour"] or 0)
    hour = hour % 12 + 12 * (parts["half"].upper() == "PM") if parts["half"] else hour
    zone = parts["zone"] if parts["zone"].startswith(("+", "-")) else "Z"
    with suppress(ValueError):
        return datetime.fromisoformat(
            f"{year}-{month:0>2}-{parts['day']:0>2}T{hour:02}{parts['rest']}{zone}"
        ).timestamp()
    return None
