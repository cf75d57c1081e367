"""Charts of whose fault the failures were, and of their causes."""

from typing import Any

import altair as alt
import polars as pl

from evalsift.policies import BLAMES
from evalsift.present.cells import percent
from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.grid import column_headers
from evalsift.present.charts.rows import Rows, fixed, pixels_across, pixels_down
from evalsift.present.charts.theme import blame_colour, layer, tooltips
from evalsift.present.palette import BLAME_COLOURS, GRID, INK


def blame(canvas: Canvas) -> Drawing:
    report = canvas.scope.view("outcome_shares")
    parts = canvas.placed(report, "blame", "n_trials", "share_of_trials", "n_group_trials")
    groups = parts.unique("group", maintain_order=True)
    rows = Rows(canvas.size, groups, {"Trials": [f"{n:,}" for n in groups["n_group_trials"]]})
    bars = stacked_bars(rows, parts.rename({"share_of_trials": "value"}), "Share of trials")
    tooltip = tooltips("name:N", "blame:N", "n_trials:Q", alt.Tooltip("value:Q", format=".1%", title="share"))
    outcomes = [name for name in BLAME_COLOURS if name in parts["blame"]]
    chart = rows.chart(bars.encode(color=blame_colour(canvas.size, outcomes), tooltip=tooltip))
    return Drawing(chart, report, "Every counted trial is shown, whether or not the policy leaves it out.")


def stacked_bars(rows: Rows, parts: pl.DataFrame, title: str, **scale: Any) -> Any:
    """Each `value` laid end to end in the row whose number is `group`."""
    end = pl.col("value").cum_sum().over("group")
    parts = rows.at(parts.with_columns(start=end - pl.col("value"), end=end), "group")
    half = rows.step * 0.4
    parts = parts.with_columns(y_top=pl.col("y") - half, y_bottom=pl.col("y") + half)
    bars = layer(parts).mark_rect()
    return bars.encode(
        x=rows.x("start", title, **scale), x2=alt.X2("end:Q"), y=pixels_down("y_top"), y2=alt.Y2("y_bottom:Q")
    )


def causes(canvas: Canvas) -> Drawing:
    size, report = canvas.size, canvas.scope.report("failures", **canvas.options)
    cells = require(canvas.placed(report, "blame", "cause", "n_trials", "share_of_trials"), "no trial failed")
    order = pl.col("blame").replace_strict({name: index for index, name in enumerate(BLAMES)}, default=len(BLAMES))
    kinds = cells.group_by("blame", "cause").agg(pl.col("n_trials").sum())
    room = size.inner - Rows(size, canvas.groups).left
    common = kinds.sort("n_trials", "blame", "cause", descending=[True, False, False]).head(
        int(room / size.font / 1.15)
    )
    common = common.sort(order, -pl.col("n_trials"), "cause").drop("n_trials").with_row_index("column")
    width = min(room / common.height, size.font * 5)

    headers = [size.wrap(str(cause).replace("_", " "), size.font * 11, 1) for cause in common["cause"]]
    header_lines = max(size.measure(lines[0]) for lines in headers) / size.font / 1.15
    rows = Rows(size, canvas.groups, header_lines=header_lines, spacing=1.3 if canvas.groups.height > 30 else 1.9)
    centres = [rows.left + (index + 0.5) * width for index in range(common.height)]
    cells = rows.at(cells.join(common, on=["blame", "cause"], nulls_equal=True, maintain_order="left"), "group")
    cells = cells.with_columns(x=rows.left + (pl.col("column") + 0.5) * width)

    has_counts = width >= size.font * 2.6 + size.measure(f"{cells['n_trials'].max()!s}") - size.font
    largest = cells.select(pl.col("share_of_trials").max()).item()
    area = alt.Scale(domain=[0, largest], range=[(size.font / 5) ** 2, min(rows.step, width) ** 2 * 0.9])
    shift = -width / 2 + rows.step / 2 if has_counts else 0
    dots = layer(cells.with_columns(pl.col("x") + shift)).mark_circle(opacity=1, stroke=INK, strokeWidth=size.font / 30)
    tooltip = tooltips("name:N", "blame:N", "cause:N", "n_trials:Q", alt.Tooltip("share_of_trials:Q", format=".1%"))
    rows.right = rows.left + width * common.height
    marks = [
        rows.guides(),
        layer(pl.DataFrame({"x": [x + shift for x in centres]}))
        .mark_rule(color=GRID, strokeWidth=size.font / 12)
        .encode(x=pixels_across("x"), **fixed(y=rows.top, y2=rows.height)),
        dots.encode(
            x=pixels_across("x"),
            y=pixels_down("y"),
            size=alt.Size("share_of_trials:Q", scale=area, legend=None),
            color=blame_colour(size, [name for name in BLAMES if name in cells["blame"]]),
            tooltip=tooltip,
        ),
        column_headers(rows, headers, [x + shift for x in centres], is_upright=True),
    ]
    if has_counts:
        counts = layer(cells.select("x", "y", pl.col("n_trials").cast(pl.String))).mark_text(
            align="left", baseline="middle", dx=shift + rows.step * 0.55
        )
        marks.append(counts.encode(x=pixels_across("x"), y=pixels_down("y"), text=alt.Text("n_trials:N")))
    note = "A dot's area is the share of the row's trials that failed for that cause, whatever the policy."
    if common.height < kinds.height:
        note += f" The {kinds.height - common.height} rarest causes are left off."
    key = "Numbers are trials. " * has_counts + f"The largest dot is {percent(largest)} of its row's trials."
    return Drawing(rows.chart(*marks), report, note, key)
