"""The parts that charts are made of. They are plain Vega-Lite, since Altair is slow to import and to build with."""

import json
from collections.abc import Mapping, Sequence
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


def layer(frame: pl.DataFrame, mark: str | dict[str, Any], style: str | None = None, **channels: Any) -> Spec:
    """A mark for each row of `frame`, in a style of the theme. It holds only the columns that it draws."""
    channels = {name: channel for name, channel in channels.items() if channel is not None}
    used = {each.get("field") for channel in channels.values() for each in _listed(channel)} | {"is_invalid"}
    # Sums differ in their last digits from run to run, so those are rounded off.
    rows = tuple(
        {name: round(value, 9) if isinstance(value, float) else value for name, value in row.items()}
        for row in frame[[name for name in frame.columns if name in used]].to_dicts()
    )
    mark = ({"type": mark} if isinstance(mark, str) else mark) | ({"style": style} if style else {})
    # Altair copies a list of rows each time that the chart is built on, but not a tuple.
    return {"data": {"values": rows}, "mark": mark, "encoding": channels}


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


def key_of_names(size: Size, names: Mapping[str, str], max_lines: int = 1, **properties: Any) -> Channel:
    """A legend that gives each value's name."""
    labels = {value: size.wrap(name, size.inner - size.font * 5, max_lines) for value, name in names.items()}
    widest = [max(lines, key=size.measure) for lines in labels.values()]
    return legend(size, widest, size.inner - size.font * 4, values=list(labels), **relabelled(labels), **properties)


def relabelled(labels: Mapping[Any, list[str]]) -> Channel:
    """For an axis, a legend or a header: the lines to write in place of each value."""
    return {"labelExpr": f"{json.dumps(list(labels.values()))}[indexof({json.dumps(list(labels))}, datum.value)]"}


def points_of(field: str, looks: Mapping[str, tuple[str, str]], key: Channel | None) -> dict[str, Any]:
    """The channels that give points the colour and the shape that `looks` has for their `field`."""
    shapes = {"domain": list(looks), "range": [shape for _, shape in looks.values()]}
    return {"fill": category(field, list(looks), key), "shape": word(field, scale=shapes, legend=key)}


def panel_title(size: Size, heading: str) -> dict[str, Any]:
    return {"title": {"text": size.wrap(heading, size.inner * 0.85, 1)}} if heading else {}


@dataclass(frozen=True)
class Axis:
    """A quantity's axis, from `low` to `high`. Unless it `is_exact`, Vega-Lite widens it to round numbers."""

    title: str
    low: float = 0
    high: float = 1
    format: str = ".1~%"
    is_exact: bool = True

    @classmethod
    def fitting(cls, title: str, values: Sequence[float], format: str) -> "Axis":
        low, high = min(values, default=0), max(values, default=1)
        if "%" in format:  # on a shorter axis, a gap of a point would look large
            low, high = max(min(low, high - 0.08), 0), max(high, 0.08)
        return cls(title, round(low, 9), round(high + (low == high), 9), format, is_exact=False)

    def channel(self, field: str, n_ticks: int, **properties: Any) -> Channel:
        scale = {"domain": [self.low, self.high], "nice": not self.is_exact and max(n_ticks, 4), "zero": False}
        axis = {"title": self.title, "format": self.format, "tickCount": n_ticks, **properties}
        return number(field, scale=scale, axis=axis)

    def holds(self, column: str) -> pl.Expr:
        return pl.col(column).round(9).is_between(self.low, self.high)

    def cuts(self, rows: pl.DataFrame) -> bool:
        """Whether a `score`, or an end of its interval, lies off the axis."""
        return bool(rows.select(pl.any_horizontal(~self.holds(name) for name in ("score", "low", "high")).any()).item())

    def clipped(self, *columns: str) -> pl.Expr:
        return pl.col(*columns).clip(self.low, self.high)
