"""How a value reads to a person: the same in the terminal, in Markdown, in LaTeX and on the report page."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import msgspec
import polars as pl

UNKNOWN = "unknown"
"""A number that is null. Null text is `ABSENT`, since `unknown` is also a blame."""
ABSENT = "-"
NO_SCORE = "no score"

_RATE = re.compile(
    r"(^|_)(agreement|coverage|precision|recall|accuracy|ci|pass_at_k|pass_all_k|within_budget|detectable_effect)(_low|_high)?$"
    r"|(^|_)(rate|share)(_|$)|^(success|as_run)_with|^threshold$"
)
_POINTS = re.compile(r"(^|_)difference(_low|_high)?$")
_OF_DIFFERENCE = ("ci_low", "ci_high", "min_detectable_effect")
_SCORE = re.compile(
    r"^(success|as_run|best_case|unknown_excluded|unknown_passed|infra_hit_dropped|doubtful_\w+)_rate$"
    r"|^(as_run_)?ci(_low|_high)?$|(^|_)pass_(at|all)_k(_low|_high)?$|^min_detectable_effect$"
    r"|^(as_run_)?mean_reward(_ci_low|_ci_high)?$|^corrected_(rate|ci_low|ci_high)$"
)
_RANK = re.compile(r"(^|_)rank(_|$)")
_COUNT = re.compile(r"^n_|_tokens$")
_ROUNDING = 1e-9


def kind(column: pl.Series) -> str:
    """`rate`, `points` (a difference of rates), `usd`, `count`, `rank`, `integer`, `number` or `text`."""
    name = column.name
    if not column.dtype.is_numeric():
        return "text"
    if "mean_reward" in name:
        return "number"
    if name.endswith("_usd") or "_usd_" in name:
        return "usd"
    if column.dtype.is_integer():
        return "rank" if _RANK.search(name) else "count" if _COUNT.search(name) else "integer"
    # A user's own query may call anything a rate, so the values must be shares too.
    if (_RATE.search(name) or _POINTS.search(name)) and not (column.abs() > 1 + _ROUNDING).any():
        return "points" if _POINTS.search(name) else "rate"
    return "number"


def shown_columns(frame: pl.DataFrame) -> list[list[str]]:
    """Each column as text. The bounds of an interval take the unit of the column that they follow."""
    kinds: list[str] = []
    for column in frame:
        follows_points = column.name in ("ci_low", "ci_high") and kinds[-1:] == ["points"]
        kinds.append("points" if follows_points and kind(column) == "rate" else kind(column))
    columns = dict(zip(frame.columns, map(shown, frame, kinds), strict=True))
    if rows := mean_reward_rows(frame):
        # A difference of rewards is no share, and a rate that does not apply is not unknown.
        in_rewards = [name for name in columns if _POINTS.search(name) or (name in _OF_DIFFERENCE and "a" in columns)]
        for name in columns:
            for index in rows if name in in_rewards or _RATE.search(name) else ():
                if (value := frame[name][index]) is None and (is_score(name) or "rate" in name):
                    columns[name][index] = ABSENT
                elif name in in_rewards:
                    columns[name][index] = reward(value)
    for index in unscored_rows(frame):
        for place, name in enumerate(name for name in columns if is_score(name)):
            columns[name][index] = ABSENT if place else NO_SCORE
    return list(columns.values())


def mean_reward_rows(frame: pl.DataFrame) -> list[int]:
    """The rows that go by mean reward, since their benchmark has no pass mark."""
    metric = frame.get_column("ranked_by", default=None)
    return [] if metric is None or metric.dtype != pl.String else list((metric == "mean_reward").arg_true())


def unscored_rows(frame: pl.DataFrame) -> list[int]:
    """The rows whose rates a person would take for a result, though most of their trials gave none."""
    has_score = frame.get_column("has_score", default=None)
    if has_score is None or has_score.dtype.to_python() is not bool:
        return []
    return list((~has_score).arg_true())


def is_score(name: str) -> bool:
    """Whether a column holds a success rate, or a figure worked out from one."""
    return bool(_SCORE.search(name))


def shown(column: pl.Series, column_kind: str | None = None) -> list[str]:
    """Each value of a column as text."""
    column_kind = column_kind or kind(column)
    null = ABSENT if column_kind in ("text", "rank") else UNKNOWN
    write = _WRITERS[column_kind]
    if column_kind == "number":
        write = _aligned_number(column)
    return [null if value is None or value != value else write(value) for value in column.to_list()]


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


def interval(low: float | None, high: float | None) -> str:
    return (
        ABSENT if low is None or high is None else f"{_hundredths(low):z} to {_hundredths(high):z}%".replace("-", "−")
    )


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
    "rate": percent,
    "points": points,
    "usd": dollars,
    "count": "{:,}".format,
    "rank": str,
    "integer": str,
    "number": str,
    "text": _text,
}
