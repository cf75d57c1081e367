"""The grid of tasks against systems."""

from typing import Any

import altair as alt
import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.grid import column_headers, tile_layer
from evalsift.present.charts.rows import Rows, pixels_across, pixels_down
from evalsift.present.charts.theme import layer, tooltips
from evalsift.present.palette import INK, SCORE_RAMP

_MAX_CELLS = 12_000


def tasks(canvas: Canvas) -> Drawing:
    size = canvas.size
    limit = max(_MAX_CELLS // canvas.groups.height, 50)
    report = canvas.scope.view("task_grid", max_tasks=limit)
    columns = ("task_id", "task_place", "n_benchmark_tasks", "n_trials", "n_passed", "n_excluded", "success_rate")
    cells = require(canvas.placed(report, *columns), "no trial names its task")
    name = pl.when("has_score").then("name").otherwise(pl.col("name") + " (no score)")
    groups = canvas.groups.with_columns(name=name)
    # Where benchmarks share a row, their tasks stand side by side.
    cells = cells.with_columns(column=pl.col("task_place").rank("dense").over("heading") - 1)
    n_columns = pl.col("column").max().over("heading") + 1
    room = size.inner - Rows(size, groups).left
    cells = cells.with_columns(width=(room / n_columns).clip(upper_bound=size.font * 2))

    named = cells.unique("column").sort("column")
    has_names = cells["heading"].n_unique() == 1 and named["width"][0] >= size.font * 0.95
    headers = [size.wrap(str(task), size.font * 13, 1) for task in named["task_id"]] if has_names else []
    header_lines = max((size.measure(lines[0]) / size.font / 1.15 for lines in headers), default=0)
    rows = Rows(size, groups, header_lines=header_lines)
    x = rows.left + pl.col("column") * pl.col("width")
    cells = rows.at(cells, "group").with_columns(x=x.round(2), x_end=(x + pl.col("width")).round(2))
    cells = cells.with_columns(
        share="success_rate", result=pl.format("{} of {} passed, {} left out", "n_passed", "n_trials", "n_excluded")
    )

    tooltip = tooltips("name:N", "task_id:N", "result:N")
    drawn = cells.select("name", "task_id", "result", "share", "x", "x_end", "y_top", "y_bottom")
    gap = 0.6 if cells.select(pl.col("width").min()).item() > size.font / 3 else 0
    marks: list[Any] = [
        tile_layer(size, drawn.drop_nulls("share"), "Success rate", ("#dfe9e4", *SCORE_RAMP[1:]), tooltip, gap)
    ]
    note = "Each column is a task, from the easiest to the hardest; a blank was not attempted."
    if (lost := cells.filter(pl.col("n_excluded") > 0)).height:
        middle = (pl.col("x") + pl.col("x_end")) / 2
        area = pl.col("width").clip(size.font / 3, size.font * 0.7) ** 2
        crosses = layer(lost.select("name", "task_id", "result", "y", x=middle, area=area)).mark_point(
            shape="diamond", fill="white", stroke=INK, strokeWidth=size.font / 24, opacity=1
        )
        area_size = alt.Size("area:Q", scale=None)
        marks.append(crosses.encode(x=pixels_across("x"), y=pixels_down("y"), size=area_size, tooltip=tooltip))
        note += " A diamond marks trials left out."
    if has_names:
        centres = [rows.left + (index + 0.5) * named["width"][0] for index in range(named.height)]
        marks.append(column_headers(rows, headers, centres, is_upright=True))
    if (cells["n_benchmark_tasks"] > limit).any():
        note += f" A larger benchmark is shown by {limit:,} tasks, evenly spaced in that order."
    return Drawing(rows.chart(*marks), report, note)
