"""The grid of tasks against systems."""

import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.grid import Grid, shaded
from evalsift.present.charts.layers import layer, word
from evalsift.present.charts.rows import Rows

_MAX_CELLS = 12_000


def tasks(canvas: Canvas) -> Drawing:
    size, font = canvas.size, canvas.size.font
    limit = max(_MAX_CELLS // canvas.groups.height, 50)
    report = canvas.scope.view("task_grid", max_tasks=limit)
    columns = ("task_id", "task_place", "n_benchmark_tasks", "n_trials", "n_passed", "n_excluded", "success_rate")
    cells, shades, left_off = shaded(require(canvas.placed(report, *columns, "mean_reward"), "no trial names its task"))
    name = pl.when("has_score").then("name").otherwise(pl.col("name") + " (no score)")
    groups = canvas.groups.join(cells, on="group", how="semi", maintain_order="left").with_columns(name=name)
    cells = cells.with_columns(pl.col("group").rank("dense") - 1)
    # Where benchmarks share a row, their tasks stand side by side.
    cells = cells.with_columns(column=pl.col("task_place").rank("dense").over("heading") - 1)
    named = cells.unique("column").sort("column")
    has_names = cells["heading"].n_unique() == 1 and Rows(size, groups).width / named.height >= font * 0.95
    headers = list(map(str, named["task_id"])) if has_names else []
    grid = Grid(size, groups, headers, font * 2, n_columns=named.height)
    # A benchmark with fewer tasks than another has wider cells.
    width = (named.height / (pl.col("column").max().over("heading") + 1)).clip(upper_bound=font * 2 / grid.cell)
    cells = grid.at(cells, "group").with_columns(
        x=(pl.col("column") * width).round(3),
        x_end=((pl.col("column") + 1) * width).round(3),
        result=pl.coalesce(
            pl.format("{} of {} passed, {} left out", "n_passed", "n_trials", "n_excluded"),
            pl.format("mean reward {}, {} of {} left out", pl.col("mean_reward").round(3), "n_excluded", "n_trials"),
        ),
    )

    tooltip = [word("name"), word("task_id"), word("result")]
    marks = [grid.tiles(cells, shades, tooltip, "tile" if grid.cell > font / 3 else None)]
    if (lost := cells.filter(pl.col("n_excluded") > 0)).height:
        diamond = {"type": "point", "shape": "diamond", "size": min(max(grid.cell, font / 3), font * 0.7) ** 2}
        lost = lost.with_columns(x=(pl.col("x") + pl.col("x_end")) / 2)
        marks.append(layer(lost, diamond, "hollow", x=grid.across(), y=grid.y(), tooltip=tooltip))
    if has_names:
        marks.append(grid.headers())
    n_cells = cells.select(
        (pl.col("column").max() + 1).over("heading").filter(pl.col("group").is_first_distinct()).sum()
    )
    note = sentences(
        "Each column is a task, from the easiest to the hardest.",
        "A blank has no scored trial." * (cells["share"].count() < n_cells.item()),
        "A diamond marks trials left out." * bool(lost.height),
        f"A larger benchmark is shown by {limit:,} tasks, evenly spaced in that order."
        * (cells["n_benchmark_tasks"] > limit).any(),
        left_off,
    )
    return Drawing(grid.chart(*marks), report, groups, note, title=f"{shades.title} of each task")
