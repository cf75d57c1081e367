"""Heatmaps: a row layout whose plot is cut into columns."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from evalsift.present.charts.rows import Rows, pixels_across, pixels_down
from evalsift.present.charts.theme import Size, layer, tooltips
from evalsift.present.palette import INK, SCORE_RAMP

_WIDEST_CELL_EM = 16
_DARK = 0.62


def heatmap(
    size: Size, cells: pl.DataFrame, columns: Sequence[str], title: str, ramp: Sequence[str] = SCORE_RAMP
) -> Any:
    """`cells` has `heading`, `name`, `column`, a `share` that sets the colour, a `text` and a `short` one."""
    keys = [key for key in ("group", "heading", "name") if key in cells.columns]
    names = cells.select(keys).unique(maintain_order=True).with_row_index("row")
    probe = Rows(size, names)
    width = min((size.inner - probe.left) / len(columns), _WIDEST_CELL_EM * size.font)
    is_upright = width < 4.5 * size.font and max(map(size.measure, columns)) > width - 2
    headers = [size.wrap(name, 13 * size.font, 1) if is_upright else size.wrap(name, width - 2, 3) for name in columns]
    n_lines = max(size.measure(lines[0]) / size.font / 1.15 if is_upright else len(lines) for lines in headers)
    rows = Rows(size, names, spacing=None if names.height > 30 else 2, header_lines=n_lines)

    left = {name: rows.left + index * width for index, name in enumerate(columns)}
    cells = rows.at(cells.join(names, on=keys, maintain_order="left"), "row").with_columns(
        x=pl.col("column").replace_strict(left, return_dtype=pl.Float64)
    )
    cells = cells.with_columns(x_end=pl.col("x") + width, x_middle=pl.col("x") + width / 2)
    tiles = tile_layer(size, cells.drop_nulls("share"), title, ramp, tooltips("name:N", "column:N", "text:N"))
    if max(map(size.measure, cells["text"].unique())) > width - 2:
        cells = cells.with_columns(text="short")
    fitting = [text for text in cells["text"].unique() if size.measure(text) <= width]
    texts = cells.filter(pl.col("text").is_in(fitting)).select(
        "x_middle", "y", "text", ink=pl.when(pl.col("share") > _DARK).then(pl.lit("white")).otherwise(pl.lit(INK))
    )
    figures = layer(texts).mark_text(baseline="middle")
    return rows.chart(
        tiles,
        figures.encode(
            x=pixels_across("x_middle"),
            y=pixels_down("y"),
            text=alt.Text("text:N"),
            color=alt.Color("ink:N", scale=None),
        ),
        column_headers(rows, headers, [x + width / 2 for x in left.values()], is_upright),
    ).resolve_scale(color="independent")


def tile_layer(
    size: Size, cells: pl.DataFrame, title: str, ramp: Sequence[str], tooltip: list[Any], gap: float = 1
) -> Any:
    """Rectangles from `x` to `x_end` and `y_top` to `y_bottom`, coloured by `share`."""
    key = alt.Legend(
        title=title,
        format=".0%",
        values=[0, 0.5, 1],
        direction="horizontal",
        gradientLength=size.font * 10,
        gradientThickness=size.font * 0.7,
        titleLimit=0,
    )
    scale = alt.Scale(domain=[0, 0.5, 1], range=list(ramp), interpolate="lab")
    return (
        layer(cells)
        .mark_rect(stroke="white", strokeWidth=gap * size.font / 10)
        .encode(
            x=pixels_across("x"),
            x2=alt.X2("x_end:Q"),
            y=pixels_down("y_top"),
            y2=alt.Y2("y_bottom:Q"),
            fill=alt.Fill("share:Q", scale=scale, legend=key),
            tooltip=tooltip,
        )
    )


def column_headers(rows: Rows, headers: Sequence[list[str]], centres: Sequence[float], is_upright: bool) -> Any:
    font = rows.size.font
    frame = pl.DataFrame(
        {
            "text": ["\n".join(lines) for lines in headers],
            "x": centres,
            "y": [rows.top - (0 if is_upright else font * (1.1 * len(lines) - 0.55)) for lines in headers],
        }
    )
    turned: dict[str, Any] = {"angle": 270, "align": "left"} if is_upright else {}
    text = layer(frame).mark_text(baseline="middle", **turned)
    return text.encode(x=pixels_across("x"), y=pixels_down("y"), text=alt.Text("text:N"))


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
