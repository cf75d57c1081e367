"""How a value reads to a person: the same in the terminal, in Markdown, in LaTeX and on the report page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from typing import Any

import msgspec
import polars as pl
from rich.cells import cell_len

from evalsift.present.declarations import LOWER_BOUNDS, UNITS

UNKNOWN = "unknown"
"""A number that is null. Null text is `ABSENT`, since `unknown` is also a blame."""
ABSENT = "-"
NO_SCORE = "no score"

OF_MEAN_REWARD = {
    "success_rate": "mean_reward",
    "ci_low": "mean_reward_ci_low",
    "ci_high": "mean_reward_ci_high",
    "as_run_rate": "as_run_mean_reward",
}
"""The column that stands in for each figure of the success rate, in a row that is ranked by its mean."""
_OF_A_SCORE = ("score", "reward", "measure")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Column:
    """A column of any table. `texts` are what a person reads, and on the page `values` sort the figures."""

    header: str
    texts: Sequence[str]
    is_numeric: bool = False
    name: str = ""
    values: Sequence[Any] | None = None

    @cached_property
    def width(self) -> int:
        """In a terminal."""
        return max(map(cell_len, [*self.header.split("\n"), *self.texts]))


def columns(frame: pl.DataFrame, names: Sequence[str] = ()) -> list[Column]:
    """All of a frame's columns, or those in `names`, under their own names."""
    return [Column(name, texts(frame, name), frame[name].dtype.is_numeric()) for name in names or frame.columns]


def rows(table: Sequence[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(column.texts for column in table), strict=True))


def texts(frame: pl.DataFrame, name: str) -> list[str]:
    """Each value of a column as text, in the unit that `columns.toml` gives it."""
    column, unit = frame[name], _unit(frame, name)
    write = _WRITERS.get(unit) or (_text if column.dtype.is_integer() else _aligned_number(column))
    is_floor = [False] * frame.height
    condition = pl.sql_expr(LOWER_BOUNDS[name]) if name in LOWER_BOUNDS else None
    if condition is not None and set(condition.meta.root_names()) <= set(frame.columns):
        is_floor = frame.select(condition).to_series().to_list()

    def text(value: Any, metric: str, has_score: bool, is_lower_bound: bool) -> str:
        if unit in _OF_A_SCORE and (not has_score or (unit == "measure" and value is None)):
            return NO_SCORE if name in (metric, "pass_at_k") or unit == "measure" else ABSENT
        if value is None or value != value:
            return ABSENT if unit in ("text", "rank") or (metric == "mean_reward" and unit == "score") else UNKNOWN
        if metric == "mean_reward" and unit == "points":
            return gap(value, metric)
        return "≥" * bool(is_lower_bound) + (reward if metric == "mean_reward" and unit == "measure" else write)(value)

    return list(map(text, column.to_list(), metrics(frame), _has_score(frame), is_floor))


def _unit(frame: pl.DataFrame, name: str) -> str:
    """A user's own column may have a declared name, so the values must suit the unit too."""
    column, unit = frame[name], UNITS.get(name, "")
    if unit == "bound":
        before = (UNITS.get(each) for each in reversed(frame.columns[: frame.get_column_index(name)]))
        unit = next((each for each in before if each in ("score", "share", "points")), "share")
    if not column.dtype.is_numeric():
        return "text"
    if unit in ("score", "share", "p"):
        is_share = not column.dtype.is_integer() and all(not abs(value or 0) > 1 + _ROUNDING for value in column)
        return unit if is_share else "number"
    return "number" if unit == "text" or (unit in ("count", "rank") and column.dtype.is_float()) else unit


def metrics(frame: pl.DataFrame) -> list[str]:
    """What each row is scored by: `success_rate` or `mean_reward`."""
    if "ranked_by" in frame.columns and frame["ranked_by"].dtype == pl.String:
        return frame["ranked_by"].fill_null("success_rate").to_list()
    if {"success_rate", "mean_reward"} <= set(frame.columns):
        has_only_mean = frame["success_rate"].is_null() & frame["mean_reward"].is_not_null()
        return ["mean_reward" if each else "success_rate" for each in has_only_mean]
    return ["success_rate"] * frame.height


def scored(board: pl.DataFrame) -> pl.DataFrame:
    """Adds `_score`, `_low`, `_high` and `_as_run` in each row's own `ranked_by`; null where there is no score."""
    return board.with_columns(
        pl.when("has_score").then(pl.when(ranked_by="mean_reward").then(mean).otherwise(rate)).alias(name)
        for name, (rate, mean) in zip(("_score", "_low", "_high", "_as_run"), OF_MEAN_REWARD.items(), strict=True)
    )


def _has_score(frame: pl.DataFrame) -> list[bool]:
    """False for the rows whose rates a person would take for a result, though most of their trials gave none."""
    if "has_score" in frame.columns and frame["has_score"].dtype == pl.Boolean:
        return [each is not False for each in frame["has_score"]]
    return [True] * frame.height


def without_false_scores(frame: pl.DataFrame) -> pl.DataFrame:
    """Nulls in place of the scores of those rows."""
    named = (name for name in frame.columns if UNITS.get(name) in (*_OF_A_SCORE, "bound"))
    scores = [name for name in named if _unit(frame, name) in _OF_A_SCORE]
    has_score = pl.lit(pl.Series(_has_score(frame), dtype=pl.Boolean))
    return frame.with_columns(pl.when(has_score).then(name).alias(name) for name in scores)


def score(value: float | None, metric: str, absent: str = UNKNOWN) -> str:
    """A success rate or a mean reward, whichever `metric` names."""
    return absent if value is None else reward(value).replace("-", "−") if metric == "mean_reward" else percent(value)


def gap(value: float, metric: str) -> str:
    """A difference with its sign and no unit: percentage points for rates."""
    if metric == "mean_reward":
        return "+" * (value >= 0) + score(value, metric)
    return points(value).removesuffix(" pp").replace("-", "−")


def percent(rate: float | None) -> str:
    """One decimal place, but only none is 0.0% and only all is 100.0%."""
    if rate is None:
        return UNKNOWN
    if _ROUNDING < rate < 0.0005:
        return "<0.1%"
    if 0.9995 <= rate < 1 - _ROUNDING:
        return ">99.9%"
    return f"{_hundredths(rate):z}%"


def reward(value: float | None) -> str:
    """A mean reward, or a difference of two, to three figures or so."""
    if value is None:
        return UNKNOWN
    if 0 < abs(value) < 0.001 or abs(value) >= 1e12:
        return f"{value:.3g}"
    return f"{value:z,.{1 if abs(value) >= 100 else 2 if abs(value) >= 1 else 3}f}"


def points(difference: float) -> str:
    return f"{_hundredths(difference):+z} pp"


def interval(low: float | None, high: float | None, metric: str = "success_rate") -> str:
    if low is None or high is None:
        return ABSENT
    if metric == "mean_reward":
        return f"{score(low, metric)} to {score(high, metric)}"
    return f"{_hundredths(low):z} to {_hundredths(high):z}%".replace("-", "−")


def p_value(p: float, named: bool = False) -> str:
    """`0.062` and `<0.001`, or when named `p = 0.062` and `p < 0.001`."""
    if p < 0.001:
        return "p < 0.001" if named else "<0.001"
    return f"{'p = ' * named}{p:.3f}"


def dollars(amount: float) -> str:
    if amount == 0 or abs(amount) >= 0.1:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if abs(amount) >= 0.0001 else f"${amount:.1e}"


def as_json(value: Any) -> str:
    return msgspec.json.encode(value, enc_hook=str).decode()


def _hundredths(rate: float) -> Decimal:
    """Halves round up, as they do in published tables, and whatever the last digits of a float sum were."""
    return (Decimal(f"{rate:.10f}") * 100).quantize(Decimal("0.1"), ROUND_HALF_UP)


def _aligned_number(column: pl.Series) -> Callable[[Any], str]:
    """A column's numbers get the same decimal places, and one too small for them keeps its digits."""
    largest = max((abs(value) for value in column.drop_nulls().to_list() if math.isfinite(value)), default=0)
    places = 1 if largest >= 1000 else 2 if largest >= 10 else 4
    values = column.drop_nulls().cast(float)
    places = next((n for n in range(places) if ((values - values.round(n)).abs() < _ROUNDING).all()), places)
    return lambda value: f"{value:.2g}" if 0 < abs(value) < 10**-places else f"{value:z,.{places}f}"


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z" if value.tzinfo else f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value) or ABSENT
    return as_json(value) if isinstance(value, bool | list | dict) else str(value)


_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("score", "share", "measure"), percent),
    "reward": reward,
    "points": points,
    "p": p_value,
    "usd": dollars,
    "count": "{:,}".format,
    "text": _text,
}
