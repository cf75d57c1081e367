"""Heatmaps: a row layout whose plot is cut into columns. A cell's `x` is the number of its column."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalsift.present.charts.layers import Axis, Channel, end, layer, number, word
from evalsift.present.charts.rows import Rows
from evalsift.present.charts.size import Size

_WIDEST_CELL_EM = 16
_STRONG = 0.62


class Grid(Rows):
    """Rows under the `headers` of `n_columns` columns, each at most `widest` points wide."""

    def __init__(
        self,
        size: Size,
        rows: pl.DataFrame,
        headers: Sequence[str],
        widest: float,
        *,
        n_columns: int | None = None,
        spacing: float | None = None,
        left: float = 0,
    ) -> None:
        self.cell = min(Rows(size, rows, left=left).width / (n_columns or len(headers)), widest)
        words = [word for header in headers for word in header.replace("_", "_ ").split()]
        self._is_upright = self.cell < 8 * size.font and max(map(size.measure, words), default=0) > self.cell - 2
        room, max_lines = (13 * size.font, 1) if self._is_upright else (self.cell - 2, 3)
        self._headers = [size.wrap(name, room, max_lines) for name in headers]
        heights = (
            size.measure(lines[0]) / size.font / 1.15 if self._is_upright else len(lines) for lines in self._headers
        )
        super().__init__(size, rows, spacing=spacing, header_lines=max(heights, default=0), left=left)

    def across(self, field: str = "x") -> Channel:
        return number(field, scale={"domain": [0, round(self.width / self.cell, 3)], "nice": False}, axis=None)

    def tiles(self, cells: pl.DataFrame, shades: Axis, tooltip: list[Channel], style: str | None = "tile") -> Any:
        """Rectangles from `x` to `x_end` and `y_top` to `y_bottom`, coloured by `share`."""
        stops = [shades.low, (shades.low + shades.high) / 2, shades.high]
        key = {"title": shades.title, "format": shades.format, "values": stops, "direction": "horizontal"}
        scale = {"domain": stops[::2], "range": "heatmap", "interpolate": "lab", "clamp": True}
        return layer(
            cells.drop_nulls("share"),
            "rect",
            style,
            x=self.across(),
            x2=end("x_end"),
            y=self.y("y_top"),
            y2=end("y_bottom"),
            fill=number("share", scale=scale, legend=key),
            tooltip=tooltip,
        )

    def headers(self, within_cell: float = 0.5) -> Any:
        frame = pl.DataFrame(
            {
                "text": ["\n".join(lines) for lines in self._headers],
                "x": [index + within_cell for index in range(len(self._headers))],
                "y": [self.top - (0 if self._is_upright else 1.1 * len(lines) - 0.55) for lines in self._headers],
            }
        )
        turned = {"angle": 270, "align": "left"} if self._is_upright else {}
        return layer(frame, {"type": "text", **turned}, x=self.across(), y=self.y(), text=word("text"))


def heatmap(size: Size, cells: pl.DataFrame, columns: Sequence[str], shades: Axis, left: float = 0) -> Any:
    """`cells` has `heading`, `name`, `column`, a `share` that sets the colour, a `text` and a `short` one."""
    keys = ["group", "heading", "name"]
    names = cells.select(keys).unique(maintain_order=True).with_row_index("row")
    spacing = None if names.height > 30 else 1.8
    grid = Grid(size, names, columns, _WIDEST_CELL_EM * size.font, spacing=spacing, left=left)
    x = pl.col("column").replace_strict(columns, range(len(columns)), return_dtype=pl.Int64)
    cells = grid.at(cells.join(names, on=keys, maintain_order="left"), "row").with_columns(x=x, x_end=x + 1)
    tiles = grid.tiles(cells, shades, [word("name"), word("column"), word("text")])
    if max(map(size.measure, cells["text"].unique())) > grid.cell - 2:
        cells = cells.with_columns(text="short")
    fitting = [text for text in cells["text"].unique() if size.measure(text) <= grid.cell]
    texts = cells.filter(pl.col("text").is_in(fitting)).with_columns(pl.col("x") + 0.5)
    is_strong = (pl.col("share") > shades.low + _STRONG * (shades.high - shades.low)).fill_null(False)
    figures = [
        layer(texts.filter(kept), "text", style, x=grid.across(), y=grid.y(), text=word("text"))
        for kept, style in ((is_strong, "inverse"), (~is_strong, None))
    ]
    return grid.chart(tiles, *figures, grid.headers())


def shaded(cells: pl.DataFrame) -> tuple[pl.DataFrame, Axis, str]:
    """Cells with their score as `share`, the scale of those, and what to say of groups that are not on it.

    Where no cell has a success rate, they are shaded by their mean reward.
    """
    if not cells["success_rate"].count():
        rewards = cells["mean_reward"].drop_nulls().to_list()
        return cells.with_columns(share="mean_reward"), Axis.fitting("Mean reward", rewards, ",.10~f"), ""
    has_no_mark = (pl.col("success_rate").is_null().all() & pl.col("mean_reward").is_not_null().any()).over(
        "benchmark_name"
    )
    kept = cells.filter(~has_no_mark).with_columns(share="success_rate")
    return kept, Axis("Success rate"), "Benchmarks with no pass mark are left off." * (kept.height < cells.height)


def whole_percent(column: str) -> pl.Expr:
    share = pl.col(column).round(9)
    whole = pl.format("{}%", (share * 100).round(mode="half_away_from_zero").cast(pl.Int64))
    is_nearly_none, is_nearly_all = share.is_between(0, 0.005, "none"), share.is_between(0.995, 1, "left")
    return (
        pl.when(is_nearly_none)
        .then(pl.lit("<1%"))
        .when(is_nearly_all)
        .then(pl.lit(">99%"))
        .otherwise(whole)
        .fill_null("–")
    )
