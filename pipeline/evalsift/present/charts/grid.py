"""Heatmaps: rows of names, under the columns of a Vega-Lite axis."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from evalsift.present.cells import reward
from evalsift.present.charts.layers import Axis, Channel, Spec, end, layer, number, relabelled, word
from evalsift.present.charts.rows import Rows
from evalsift.present.charts.size import Size

_STRONG = 0.62


def columns_across(rows: Rows, names: Sequence[str], title: str | None = None, is_named: bool = True) -> Channel:
    """The channel that puts a cell in the column whose number is its `place`. Names that do not fit stand upright."""
    size, cell = rows.size, rows.width / len(names)
    scale = {"domain": list(range(len(names))), "type": "band", "padding": 0}
    if not is_named:
        return word("place", scale=scale, axis=None)
    words = [each for name in names for each in name.replace("_", "_ ").split()]
    is_upright = cell < 8 * size.font and max(map(size.measure, words), default=0) > cell - 2
    labels = [size.wrap(name, 13 * size.font, 1) if is_upright else size.wrap(name, cell - 2, 3) for name in names]
    axis: dict[str, Any] = {"orient": "top", "title": title, "domain": False, "ticks": False, "labelLimit": 0}
    axis |= relabelled(dict(enumerate(labels))) | {"labelAngle": 270 * is_upright}
    return word("place", scale=scale, axis=axis | {"labelPadding": (size.font + 2) * (max(map(len, labels)) - 1) + 3})


def tiles(rows: Rows, cells: pl.DataFrame, x: Channel, shades: Axis, tooltip: list[Channel], style: str | None) -> Spec:
    """A rectangle for each cell, coloured by its `share`."""
    key = {"title": shades.title, "format": shades.format, "tickCount": 2, "direction": "horizontal"}
    scale = {"domain": [shades.low, shades.high], "range": "heatmap", "interpolate": "lab", "clamp": True}
    placing = {"x": x, "y": rows.y("y_top"), "y2": end("y_bottom")}
    fill = number("share", scale=scale, legend=key)
    return layer(cells.drop_nulls("share"), "rect", style, fill=fill, tooltip=tooltip, **placing)


def heatmap(
    size: Size,
    cells: pl.DataFrame,
    columns: Sequence[str],
    shades: Axis,
    left: float = 0,
    titles: tuple[str, str] | None = None,
) -> Spec:
    """`cells` has `heading`, `name`, `column`, and a `share` that sets the colour and is written in the cell.

    With a `text`, that is written instead, or if there is no room a `short` one. `titles` names the rows and columns.
    """
    if "text" not in cells.columns:
        cells = cells.with_columns(figures(cells["share"], shades).alias(name) for name in ("text", "short"))
    keys = ["group", "heading", "name"]
    names = cells.select(keys).unique(maintain_order=True).with_row_index("row")
    rows = Rows(size, names, spacing=None if names.height > 30 else 1.8, left=left, title=titles and titles[0])
    x, room = columns_across(rows, columns, titles and titles[1]), rows.width / len(columns)
    place = pl.col("column").replace_strict(columns, range(len(columns)), return_dtype=pl.Int64)
    cells = rows.at(cells.join(names, on=keys, maintain_order="left"), "row").with_columns(place=place)
    shading = tiles(rows, cells, x, shades, [word("name"), word("column"), word("text")], "tile")
    for shorter in (pl.col("short"), pl.col("short").str.strip_suffix("%")):
        if max(map(size.measure, cells["text"].unique())) > room - 1:
            cells = cells.with_columns(text=shorter)
    texts = cells.filter(pl.col("text").is_in([text for text in cells["text"].unique() if size.measure(text) <= room]))
    is_strong = (pl.col("share") > shades.low + _STRONG * (shades.high - shades.low)).fill_null(False)
    written = [
        layer(texts.filter(kept), "text", style, x=x, y=rows.y(), text=word("text"))
        for kept, style in ((is_strong, "inverse"), (~is_strong, None))
    ]
    return rows.chart(shading, *written)


def shaded(cells: pl.DataFrame) -> tuple[pl.DataFrame, Axis, str]:
    """Cells with their score as `share`, the scale of those, and what to say of groups that are not on it.

    Where every group is ranked by its mean, they are shaded by that, and lose their success rate.
    """
    if cells["is_by_mean"].all() or not cells["success_rate"].count():
        title = cells["score_title"][0] if cells["score_title"].n_unique() == 1 else "Mean reward"
        axis = Axis.fitting(title, cells["mean_reward"].drop_nulls().to_list(), ",.10~f")
        return cells.with_columns(share="mean_reward", success_rate=None), axis, ""
    has_no_mark = (pl.col("success_rate").is_null().all() & pl.col("mean_reward").is_not_null().any()).over(
        "benchmark_name"
    )
    kept = cells.filter(~has_no_mark).with_columns(share="success_rate")
    is_as_ranked = kept["score_title"].n_unique() == 1 and kept["score_title"][0].startswith("Success rate")
    title = kept["score_title"][0] if is_as_ranked else "Success rate"
    return kept, Axis(title), "Benchmarks with no pass mark are left off." * (kept.height < cells.height)


def figures(values: pl.Series, shades: Axis) -> pl.Series:
    """Values as a cell shows them: whole percentages, or rewards."""
    write = _whole_percent if "%" in shades.format else reward
    return pl.Series(["–" if value is None else write(value) for value in values], dtype=pl.String)


def _whole_percent(share: float) -> str:
    percent = round(100 * share, 7)
    return "<1%" if 0 < percent < 0.5 else ">99%" if 99.5 <= percent < 100 else f"{math.floor(percent + 0.5)}%"
