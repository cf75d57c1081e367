"""The parts that charts are made of. They are plain Vega-Lite, since Altair is slow to import and to build with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalsift.present.charts.size import Size

Channel = dict[str, Any]
Spec = dict[str, Any]
"""A chart, or one of its layers."""
LEFT_EDGE: Channel = {"value": 0}
RIGHT_EDGE: Channel = {"value": "width"}
FADED_IF_INVALID: Channel = {"condition": {"test": "datum.is_invalid", "value": 0.4}, "value": 1}
SPLIT_LINES = r"split(datum.label, '\n')"


def layer(frame: pl.DataFrame, mark: str | dict[str, Any], style: str | None = None, **channels: Any) -> Spec:
    """A mark for each row of `frame`, in a style of the theme. It holds only the columns that it draws."""
    channels = {name: channel for name, channel in channels.items() if channel is not None}
    used = {each.get("field") for channel in channels.values() for each in _listed(channel)} | {"is_invalid"}
    columns = {name: _values(frame[name]) for name in frame.columns if name in used}
    rows = tuple(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    mark = ({"type": mark} if isinstance(mark, str) else mark) | ({"style": style} if style else {})
    # Altair copies a list of rows each time that the chart is built on, but not a tuple.
    return {"data": {"values": rows}, "mark": mark, "encoding": channels}


def _values(column: pl.Series) -> list[Any]:
    """Sums differ in their last digits from run to run, so those are rounded off."""
    values = column.to_list()
    return [value and round(value, 9) for value in values] if column.dtype.is_float() else values


def _listed(channel: Channel | list[Channel]) -> list[Channel]:
    return channel if isinstance(channel, list) else [channel]


def layered(layers: Sequence[Spec], width: float, height: float, **properties: Any) -> Spec:
    # Lines have no legend of their own, and on a shared scale that would hide their points' legend too.
    resolve = {"scale": {"stroke": "independent"}}
    return {"layer": list(layers), "width": width, "height": height, "resolve": resolve, **properties}


def stacked(charts: Sequence[Spec], size: Size) -> Spec:
    return charts[0] if len(charts) == 1 else {"vconcat": list(charts), "spacing": size.font * 1.5}


def number(field: str, **properties: Any) -> Channel:
    return {"field": field, "type": "quantitative", **properties}


def word(field: str, **properties: Any) -> Channel:
    return {"field": field, "type": "nominal", **properties}


def end(field: str) -> Channel:
    """For `x2` and `y2`."""
    return {"field": field}


def category(field: str, values: Sequence[str], key: Channel | None = None) -> Channel:
    """Colours `values` by the theme's range, in turn."""
    return word(field, scale={"domain": list(values), "range": "category"}, legend=key)


def legend(size: Size, labels: Sequence[str], room: float | None = None, **properties: Any) -> Channel:
    """A legend under the chart, in as many columns as fit."""
    room = room or size.inner * 0.9
    entry = max(map(size.measure, labels), default=0) + 2.4 * size.font
    fits = sum(size.measure(label) + 2.3 * size.font for label in labels) <= room
    return {"title": None, "values": list(labels), "columns": 0 if fits else max(1, int(room // entry)), **properties}


@dataclass(frozen=True)
class Axis:
    """A quantity's axis, from `low` to `high`."""

    title: str
    low: float = 0
    high: float = 1
    format: str = ".0%"

    @classmethod
    def fitting(cls, title: str, values: Sequence[float], format: str, n_steps: int = 8) -> "Axis":
        """The shortest axis between round numbers that holds `values`."""
        low, high = min(values, default=0), max(values, default=1)
        step = _round_step(max(high - low, 0.08 if "%" in format else abs(high) * 1e-6) or 1, n_steps)
        low, high = math.floor(round(low / step, 6)) * step, math.ceil(round(high / step, 6)) * step
        if low == high:
            low, high = (low - step, high) if low > 0 else (low, high + step)
        return cls(title, round(low, 12), round(high, 12), format)

    def channel(self, field: str, n_ticks: int, **properties: Any) -> Channel:
        step = _round_step(self.high - self.low, n_ticks)
        first, last = math.ceil(round(self.low / step, 6)), math.floor(round(self.high / step, 6))
        ticks = [round(n * step, 12) for n in range(first, last + 1)]
        ticks = ticks if len(ticks) > 1 else [self.low, self.high]
        axis = {"title": self.title, "format": self.format.replace(".0%", ".1~%"), "values": ticks, **properties}
        return number(field, scale={"domain": [self.low, self.high], "nice": False, "zero": False}, axis=axis)

    def holds(self, column: str) -> pl.Expr:
        return pl.col(column).round(9).is_between(self.low, self.high)

    def clipped(self, *columns: str) -> pl.Expr:
        return pl.col(*columns).clip(self.low, self.high)


def _round_step(span: float, most_steps: int) -> float:
    power = 10.0 ** math.floor(math.log10(span / most_steps))
    return next(power * n for n in (1, 2, 5, 10) if span / (power * n) <= most_steps + 1e-9)
