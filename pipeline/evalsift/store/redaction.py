"""Replace whatever looks like a credential, before any text is stored."""

from __future__ import annotations

import functools
import hashlib
import operator
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

from evalsift.formats.text import valid_unicode, with_texts
from evalsift.store import secret_patterns as patterns

if TYPE_CHECKING:
    import polars as pl

REDACTED = "[REDACTED]"
REDACTED_NAME_START = "[REDACTED-"
_SHORTEST_SECRET = 6
_SHORT_BYTES = 300
_SMALLEST_PIN = 1000
_HOLDS_NAMES = re.compile(r"(?i)(?:^|[_ .-])(?:id|name|task|trial|path|run|system|agent|model|benchmark|folder)$")
_HOLDS_PINS = re.compile(r"(?i)pass(?:word|wd|code)$")
_MAY_HOLD_PASSWORDS = re.compile(r"(?i)(?:^|[_ .-])(?:pwd?|pass|psk|creds)$")
_REGEX_SYNTAX = re.compile(r"[\\|*+?]")
_OPERATOR = re.compile(r"""(\\+[^\\"']|\[[^\]\s"']*\]|\{[0-9,]+\}|[|*+?()])""")


def redact(text: pl.Expr) -> pl.Expr:
    """`text` with everything that looks like a credential replaced."""
    import polars as pl

    return text.map_batches(redact_series, pl.String, is_elementwise=True)


def redact_series(texts: pl.Series) -> pl.Series:
    """`texts` with everything that looks like a credential replaced; the same object if there is none.

    A text that holds one also loses its colour codes.
    """
    import polars as pl

    distinct = texts.drop_nulls().unique()
    hints = [*patterns.HINTS, patterns.COLOUR]
    if distinct.str.len_bytes().sum() < _SHORT_BYTES * len(distinct):  # to start a search costs more than to read one
        hints = list(compress(hints, distinct.str.join("\n").to_frame().select(_holding(hints)).row(0)))
    suspects = distinct.to_frame().filter(pl.any_horizontal(False, *_holding(hints))).to_series()
    if suspects.is_empty():
        return texts
    plain = suspects.str.replace_all(patterns.COLOUR, "")
    matches = {group: plain.str.contains(_beside(plain, _any_of(group))) for group in patterns.GROUPS}
    if not (found := [pattern for group, is_match in matches.items() if is_match.any() for pattern in group]):
        return texts
    is_match = functools.reduce(operator.or_, matches.values())
    suspects, plain = suspects.filter(is_match), plain.filter(is_match)
    is_changed = (redacted := replaced(plain, found)) != plain
    if not is_changed.any():
        return texts
    old, new = suspects.filter(is_changed), redacted.filter(is_changed)
    rows = texts.str.len_bytes().is_in(old.str.len_bytes().implode()).arg_true()  # so that few need to be compared
    return texts.clone().scatter(rows, texts.gather(rows).replace(old, new))


def _holding(hints: list[str]) -> list[pl.Expr]:
    import polars as pl

    return [pl.first().str.contains(hint).alias(hint) for hint in hints]


def replaced(texts: pl.Series, secrets: Iterable[str]) -> pl.Series:
    """The patterns of `secrets` applied in turn to every text."""
    for pattern in patterns.SPARED:
        texts = texts.str.replace_all(_beside(texts, pattern), "${1}" + patterns.MARK + "${2}")
    for pattern in secrets:
        # The mark keeps a later pattern from taking the replacement for a value. A group that is absent adds nothing.
        replacement = "${1}${quote}" + patterns.MARK + REDACTED + "${quote}${tail}"
        texts = texts.str.replace_all(_beside(texts, pattern), replacement)
    return texts.str.replace_all(patterns.MARK, "", literal=True)


def _beside(texts: pl.Series, pattern: str) -> Any:
    """Given as a column, a pattern keeps the automaton that earlier searches built, which is most of its cost."""
    import polars as pl

    return pl.lit(pl.Series([pattern]).new_from_index(0, len(texts)))


def _any_of(group: tuple[str, ...]) -> str:
    return "|".join(group).replace("?<tail>", "") if group[1:] else group[0]


def redact_names(names: pl.Series) -> pl.Series:
    """The same for ids, names and paths, but a digest stands for what is removed, so that no two become one.

    Each part between slashes gets its own digest, so that a path still starts with that of its folder.
    """
    import polars as pl

    distinct = names.unique()
    if (redacted := redact_series(distinct)) is distinct:
        return names
    changed = dict(pl.DataFrame({"name": distinct, "plain": redacted}).filter(redacted != distinct).iter_rows())
    parts = sorted({part for name in changed for part in name.split("/")})
    plain_parts = dict(zip(parts, redact_series(pl.Series(parts, dtype=pl.String)), strict=True))
    for name, plain in changed.items():
        pairs = [(part, plain_parts[part]) for part in name.split("/")]
        is_by_part = "/".join(plain_part for _, plain_part in pairs) == plain
        changed[name] = "/".join(_with_digest(*pair) for pair in (pairs if is_by_part else [(name, plain)]))
    return names.replace(changed) if changed else names


def stored_names(names: list[str], stored: Collection[str] = ()) -> list[str]:
    """Paths or names as the store spells them. If they are all among the `stored`, polars need not be started."""
    if all(name in stored for name in names):
        return names
    import polars as pl

    return redact_names(pl.Series([valid_unicode(name) for name in names], dtype=pl.String)).to_list()


def redact_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """A user's table, in which a column's heading may be all that marks its values as secrets."""
    return frame.with_columns(map(redact_column, frame))


def redact_column(column: pl.Series) -> pl.Series:
    """One column of such a table, at any depth. Only names get a digest, since a weak password's can be guessed."""
    import polars as pl

    if isinstance(column.dtype, pl.Struct):
        fields = redact_frame(column.struct.unnest()).to_struct(column.name)
        return pl.select(pl.when(column.is_not_null()).then(fields).alias(column.name)).to_series()
    if isinstance(column.dtype, pl.List):
        inner = column.dtype.inner
        return column.list.eval(
            pl.element().map_batches(lambda items: redact_column(items.alias(column.name)), inner, is_elementwise=True)
        )
    if column.dtype.is_integer() and _HOLDS_PINS.search(column.name) and (column >= _SMALLEST_PIN).any():
        return column.clear(len(column))
    if column.dtype != pl.String:
        return column
    is_secret = pl.Series([column.name]).str.contains(f"{patterns.SECRET_NAME}$").item()
    if _MAY_HOLD_PASSWORDS.search(column.name):
        is_secret |= column.str.contains(f"^{patterns.NO_WORD}").any()
    if is_secret and (column.str.len_chars() >= _SHORTEST_SECRET).any():
        return column.replace(dict.fromkeys(column.drop_nulls().unique(), REDACTED))
    return redact_names(column) if _HOLDS_NAMES.search(column.name) else redact_series(column)


def redact_settings(settings: Any) -> Any:
    """Nested settings, or the lines of a rule file, with each text redacted on its own.

    A regular expression is redacted between its operators, and what replaces a secret matches the stored text.
    """
    pieces = {
        text: _OPERATOR.split(text) if _REGEX_SYNTAX.search(text) and not text.lstrip().startswith("# ") else [text]
        for text in _texts_in(settings)
        if len(text) >= _SHORTEST_SECRET
    }
    if not pieces:
        return settings
    import polars as pl

    distinct = pl.Series(list({piece for each in pieces.values() for piece in each}))
    plain = {
        piece: piece if redacted == piece else redacted.replace(REDACTED, ".REDACTED.")
        for piece, redacted in zip(distinct, redact_series(distinct), strict=True)
    }
    texts = {text: "".join(plain[piece] for piece in each) for text, each in pieces.items()}
    return with_texts(settings, lambda text: texts.get(text, text))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _with_digest(name: str, plain: str) -> str:
    if name == plain:
        return name
    return plain.replace(REDACTED, f"{REDACTED_NAME_START}{hashlib.blake2b(name.encode(), digest_size=6).hexdigest()}]")
