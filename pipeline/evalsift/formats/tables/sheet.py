"""A table that has been read, and the conversion of its columns. A cell that cannot be converted is reported.

Columns are lists: one call to polars costs as much as reading dozens of records, and most files are small.
"""

from __future__ import annotations

import functools
import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Any

from evalsift.errors import UnreadableError
from evalsift.formats.tables import cells

if TYPE_CHECKING:
    import polars as pl

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_SHOWN_CHARS = 40
_LARGEST_COUNT = 2**48
MAX_COLUMNS = 2_000


@functools.lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Task ID`, `taskId` and `task-id` are all `task_id`. Empty if the header has no letter or digit."""
    spaced = _WORD_BREAK.sub("_", unicodedata.normalize("NFKC", header)).replace("%", " pct ")
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def _once(convert: Callable[[Sheet, str], list[Any]]) -> Callable[[Sheet, str], list[Any]]:
    """Keep a column's conversion until the column changes."""

    @functools.wraps(convert)
    def kept(sheet: Sheet, name: str) -> list[Any]:
        known = sheet._converted[name]
        return known.get(convert.__name__) or known.setdefault(convert.__name__, convert(sheet, name))

    return kept


@dataclass
class Sheet:
    """`columns` hold text, or the values of a file that has types, and `places` holds each row's line or position.

    `decimal` is the decimal mark if the format or the user fixes it, and `is_day_first` the order of dates if the
    user does. `notes` says what was read in a way that the user might not expect.
    """

    path: str
    on_problem: Callable[[UnreadableError], None] | None = None
    columns: dict[str, list[Any]] = field(default_factory=dict)
    places: list[int] = field(default_factory=list)
    place_word: str = "line"
    separator: str | None = None
    decimal: str | None = None
    is_day_first: bool | None = None
    notes: list[str] = field(default_factory=list)
    _converted: dict[str, dict[str, list[Any]]] = field(default_factory=lambda: defaultdict(dict))

    def fill(self, blocks: Iterable[tuple[Collection[int], dict[str, list[Any]]]]) -> None:
        """Take the records of a JSON file, as the places and columns of one block after another."""
        self.place_word, self.decimal = "record", "."
        for places, columns in blocks:
            self.columns |= {name: [None] * len(self.places) for name in columns if name not in self.columns}
            if len(self.columns) > MAX_COLUMNS:
                raise UnreadableError(self.path, f"not a table: its records have over {MAX_COLUMNS:,} different keys")
            for name, values in self.columns.items():
                values += _shared(columns.get(name) or [None] * len(places))
            self.places += places
        if not self.places:
            raise UnreadableError(self.path, "it holds no records")

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def place(self, row: int) -> str:
        return f"{self.place_word} {self.places[row]}"

    def keep(self, is_kept: Sequence[object]) -> None:
        if not all(is_kept):
            self.columns = {name: list(compress(values, is_kept)) for name, values in self.columns.items()}
            self.places = list(compress(self.places, is_kept))
            self._converted.clear()

    def replace(self, name: str, values: list[Any]) -> None:
        self.columns[name] = values
        self._converted.pop(name, None)

    def complain(self, reason: str) -> None:
        error = UnreadableError(self.path, reason)
        if self.on_problem is None:
            raise error
        self.on_problem(error)

    def report(self, name: str, is_bad: Iterable[object], fault: str) -> None:
        """Complain once for all the bad cells of a column."""
        if rows := list(compress(range(len(self.places)), is_bad)):
            value = self.text(name)[rows[0]] or ""
            shown = repr(value) if len(value) <= _SHOWN_CHARS else "the text"
            others = f" ({len(rows) - 1:,} more like it)" if rows[1:] else ""
            self.complain(f"{self.place(rows[0])}, column `{name}`: {shown} {fault}{others}")

    def has_values(self, name: str) -> bool:
        return any(value not in (None, "", []) for value in self.columns[name])

    @_once
    def text(self, name: str) -> list[str | None]:
        """Trimmed, and None if nothing is left."""
        values = self.columns[name]
        is_alike = _kinds(values) in ({str}, {bool})  # most such columns repeat a few values
        return _each(cells.to_text, values) if is_alike else list(map(cells.to_text, values))

    @_once
    def filled(self, name: str) -> list[str | None]:
        """Like `text`, but None for a mark such as `n/a` too."""
        return _each(cells.unless_missing, self.text(name))

    def numbers(self, name: str, *, unit: str | None = None, is_count: bool = False) -> list[Any]:
        """Floats, or with `is_count` integers. `unit` is a pattern for what may stand beside one, such as `$`."""
        values, is_unclear = self.columns[name], [False] * len(self.places)
        if not _kinds(values) <= {int, float, bool}:
            digits = _each(lambda text: cells.bare_number(text, unit), self.text(name))
            mark = self._decimal_mark(set(filter(None, digits)), is_count)
            is_unclear = is_unclear if mark else _each(cells.AMBIGUOUS_NUMBER.fullmatch, digits)
            self.report(name, is_unclear, "could have a decimal mark or a thousands mark: write it without the latter")
            values = _each(lambda text: cells.to_number(text, mark or "."), digits)
        if is_count:
            values = [int(v) if v is not None and 0 <= v < _LARGEST_COUNT and v % 1 == 0 else None for v in values]
        else:
            values = [float(value) if value is not None and abs(value) < 1e300 else None for value in values]
        if values.count(None) > self.columns[name].count(None):
            is_bad = (
                v is None and text and not u for v, text, u in zip(values, self.filled(name), is_unclear, strict=True)
            )
            self.report(name, is_bad, "is not a whole number, 0 or more" if is_count else "is not a number")
        return [None if unclear else value for value, unclear in zip(values, is_unclear, strict=True)]

    def booleans(self, name: str) -> list[bool | None]:
        texts = self.filled(name)
        self.report(name, _each(lambda text: cells.to_boolean(text) is None, texts), "is not true or false")
        return _each(cells.to_boolean, texts)

    def instants(self, name: str) -> list[float | None]:
        """A column of times as seconds since the epoch. A time with no zone is read as UTC."""
        texts = self.filled(name)
        first = last = _each(cells.to_instant, texts)
        if not all(text[:4].isdigit() for text in texts if text):  # after a year, the order is not in doubt
            last = _each(lambda text: cells.to_instant(text, is_day_first=False), texts)
        is_unclear = list(map(operator.ne, first, last))
        is_unknown = (text and a is None and b is None for text, a, b in zip(texts, first, last, strict=True))
        self.report(name, is_unknown, "is not a time like 2026-03-01 14:30")
        fitting = [order for order in (first, last) if None not in compress(order, is_unclear)]
        if self.is_day_first is None and len(fitting) != 1:
            self.report(name, is_unclear, "could have the day or the month first: write it as year-month-day")
            return [None if unclear else at for at, unclear in zip(first, is_unclear, strict=True)]
        times = fitting[0] if self.is_day_first is None else first if self.is_day_first else last
        is_reversed = (unclear and at is None for at, unclear in zip(times, is_unclear, strict=True))
        self.report(name, is_reversed, "has its day and month the other way round")
        return times

    @_once
    def inferred(self, name: str) -> list[Any]:
        """A column as booleans or numbers if all its cells are, else as text. Ids such as `007` stay text."""
        values = self.columns[name]
        if (kinds := _kinds(values)) <= {bool}:
            return values
        if not (kinds <= {int, float} and all(abs(value) < _LARGEST_COUNT for value in values if value)):
            distinct = set(filter(None, texts := self.filled(name)))
            if distinct and all(text.lower() in ("true", "false") for text in distinct):
                return _each(cells.to_boolean, texts)
            if not (numbers := self._quantities(distinct, "." if kinds <= {int, float} else None)):
                return self.text(name)
            values = _each(numbers.get, texts)
        # A temperature of 1.0 in one file is that of 1 in another.
        return [int(v) if type(v) is float and v.is_integer() and abs(v) < 2**53 else v for v in values]

    def to_frame(self, as_text: Container[str]) -> pl.DataFrame:
        """The columns in `as_text` are text, and the others have the types that their cells show."""
        import polars as pl

        columns = {name: self.text(name) if name in as_text else self.inferred(name) for name in self.columns}
        return pl.DataFrame(columns, strict=False).cast({pl.Null: pl.String})

    def _quantities(self, distinct: set[str], mark: str | None) -> dict[str, float | None]:
        """The number that each text is. Empty unless all are numbers and none is a version, as `3.10` beside `3.1`."""
        if not all(map(cells.is_quantity, distinct)):
            return {}
        digits = {text: cells.bare_number(text) for text in distinct}
        mark = mark or self._decimal_mark(set(digits.values()), is_count=False)
        numbers = {text: cells.to_number(bare, mark) for text, bare in digits.items()} if mark else {}
        fractions = [number for text, number in numbers.items() if number and number % 1 and "e" not in text.lower()]
        return {} if None in numbers.values() or len(set(fractions)) < len(fractions) else numbers

    def _decimal_mark(self, digits: set[str], is_count: bool) -> str | None:
        """What the column itself shows, else the rest of the file. None if some cell could be read both ways."""
        shown = cells.decimal_marks(digits)
        if self.decimal and (self.separator or not shown):
            return self.decimal
        if not (unclear := list(filter(cells.AMBIGUOUS_NUMBER.fullmatch, digits))):
            return "," if shown == {","} else "."
        if shown or (shown := self._marks_in_file()):
            return shown.pop() if len(shown) == 1 else None
        has_commas, has_points = (any(mark in text for text in unclear) for mark in ",.")
        if is_count and has_commas != has_points and not all(text.endswith("000") for text in unclear):
            return "." if has_commas else ","
        if self.separator != ";" and (not has_commas or (is_count and self.separator == ",")):
            return "."
        return None

    def _marks_in_file(self) -> set[str]:
        columns = (set(filter(None, self.filled(name))) for name in self.columns)
        numeric = (texts for texts in columns if all(map(cells.is_quantity, texts)))
        return cells.decimal_marks(cells.bare_number(text) for texts in numeric for text in texts)


def _shared(values: list[Any]) -> Iterable[Any]:
    """Equal texts become one object. Most of the cost of a later pass is in fetching them from all over the memory."""
    return map(dict[str, str]().setdefault, values, values) if _kinds(values) == {str} else values


def _kinds(values: list[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _each(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    """Convert each different value once. None stays None, and a column that nothing changes is not copied."""
    distinct = dict.fromkeys(values)  # in order, since the values then lie side by side in memory
    distinct.pop(None, None)
    converted = list(map(convert, distinct))
    if all(map(operator.is_, distinct, converted)):
        return values
    return list(map(dict(zip(distinct, converted, strict=True)).get, values))
