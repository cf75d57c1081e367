"""The grid of models against agents."""

import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.grid import figures, heatmap, shaded
from evalsift.present.charts.layers import stacked
from evalsift.present.charts.rows import Rows
from evalsift.present.naming import mark

_FIGURES = ("n_tasks", "n_trials", "n_excluded", "success_rate", "as_run_rate", "mean_reward")


def scaffolds(canvas: Canvas) -> Drawing:
    by = [name for name in canvas.scope.by if name not in ("system", "model", "agent")]
    report = canvas.scope.grouped(*by).report("scaffolds", **canvas.report_options)
    require(report, "no two pairings of an agent and a model share their tasks")
    place = pl.concat_str(by, separator=" · ", ignore_nulls=True) if by else pl.lit("")
    cells, shades, left_off = shaded(
        report.select(
            *_FIGURES,
            group=pl.lit(0),
            benchmark_name=place,
            heading=pl.when(place.n_unique() > 1).then(place).otherwise(pl.lit("")),
            name="model",
            column="agent",
            mark=mark("invalid", "unfinished").str.strip_chars(),
            is_invalid=pl.col("status") == "invalid",
            is_unfinished=pl.col("status") == "unfinished",
            is_by_mean=pl.col("ranked_by") == "mean_reward",
            score_title=pl.lit("Mean reward"),
        )
    )
    is_rate = cells["success_rate"].count() > 0
    short = pl.lit(figures(cells["share"], shades)) + pl.col("mark")
    as_run = pl.format("{} ({} as run)", short, pl.lit(figures(cells["as_run_rate"], shades)))
    cells = cells.with_columns(
        short=short, text=pl.when(is_rate & (pl.col("n_excluded") > 0)).then(as_run).otherwise(short)
    )
    parts = cells.partition_by("benchmark_name", maintain_order=True)
    left = Rows(canvas.size, cells.unique("name")).left
    grids = [
        heatmap(
            canvas.size, part, part["column"].unique(maintain_order=True).to_list(), shades, left, ("model", "agent")
        )
        for part in parts
    ]
    shared = f"the {parts[0]['n_tasks'][0]:,} tasks" if len(parts) == 1 else "the tasks"
    n_excluded, n_trials = cells["n_excluded"].sum(), cells["n_trials"].sum()
    note = sentences(
        f"Every cell is scored on {shared} that all share. A blank has no score on them.",
        f"The policy leaves out {n_excluded:,} of their {n_trials:,} trials." * bool(n_excluded),
        left_off,
    )
    return Drawing(stacked(grids, canvas.size), report, cells, note)
