"""Heatmaps for labelled benchmarks: the confusion matrix, and success by tier and label."""

import polars as pl

from evalsift.present.cells import reward
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.grid import heatmap, shaded, whole_percent
from evalsift.present.charts.layers import Axis, stacked
from evalsift.present.charts.rows import Rows
from evalsift.wording import counted


def confusion(canvas: Canvas) -> Drawing:
    report = canvas.report("confusion")
    first = report.columns.index("is_expected" if "is_expected" in report.columns else "n_trials")
    rows, columns = report.columns[first - 2 : first]
    require(report, f"no trial has a {rows}. Attach task attributes with --tasks, or choose --rows and --columns")
    cells = report.with_columns(row_value=_named(rows), column=_named(columns))
    if "is_expected" not in report.columns:
        cells = cells.with_columns(is_expected=False)
    if columns == "ending":
        has_endings = (pl.col("column") != "no_ending").any()
        cells = cells.filter(has_endings.over("benchmark") if "benchmark" in canvas.scope.by else has_endings)
        require(cells, "no trial records an ending. Choose another column, as in --columns blame")
    cells = canvas.placed(cells, "row_value", "column", "share", "n_scored", "is_expected")
    mark = pl.when(pl.col("is_expected")).then(pl.lit("• ")).otherwise(pl.lit(""))
    short = pl.concat_str(mark, whole_percent("share"))
    cells = cells.with_columns(short=short, text=pl.format("{} ({})", short, "n_scored"))
    note = f"Rows are values of {rows}, and columns of {columns}. A cell gives its share of the row's trials."
    if cells["is_expected"].any():
        note += " A dot marks the expected ending."
    return _matrices(canvas, cells, Axis("Share of the row"), report, note)


def tier_labels(canvas: Canvas) -> Drawing:
    report = require(canvas.scope.report("tier-labels"), "no trial has a label or a tier. Attach them with --tasks")
    cells = report.with_columns(row_value=_named("tier"), column=_named("label"))
    cells = canvas.placed(cells, "row_value", "column", "success_rate", "mean_reward", "n_trials", "n_excluded")
    cells, shades, left_off = shaded(cells)
    rewards = pl.Series(["–" if mean is None else reward(mean) for mean in cells["share"]], dtype=pl.String)
    short = whole_percent("share") if cells["success_rate"].count() else pl.lit(rewards)
    text = pl.format("{} ({})", short, pl.col("n_trials") - pl.col("n_excluded"))
    cells = cells.with_columns(short=short, text=pl.when(pl.col("share").is_null()).then(short).otherwise(text))
    note = sentences(f"Rows are tiers and columns are labels. A cell gives its {shades.title.lower()}.", left_off)
    if cells.height and not cells["has_score"].all():
        cells = require(cells.filter("has_score"), "no system with labels has a score")
        note += " Systems with no score are left off."
    return _matrices(canvas, cells, shades, report, note, is_sorted=False)


def _named(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).fill_null(f"no {column}")


def _matrices(
    canvas: Canvas, cells: pl.DataFrame, shades: Axis, report: pl.DataFrame, note: str, is_sorted: bool = True
) -> Drawing:
    """A matrix for each group. Those of one benchmark share their columns."""
    require(cells, "the rows kept have no labels")
    exclusions = canvas.exclusions_note(cells)
    cells = cells.with_columns(heading=canvas.full_names(cells), name="row_value")
    limit = int(canvas.size.inner * 0.6 / canvas.size.font)
    blocks, n_left_off, left = [], 0, Rows(canvas.size, cells.unique("name")).left
    for part in cells.partition_by("benchmark_name", maintain_order=True):
        columns = part["column"].unique(maintain_order=True).to_list()
        columns.sort(key=lambda name: (name.startswith(("no_ending", "no ")), "" if is_sorted else name))
        n_left_off += len(columns[limit:])
        kept = part.filter(pl.col("column").is_in(columns[:limit]))
        blocks.append(heatmap(canvas.size, kept, columns[:limit], shades, left))
    figures = (row for block in blocks for each in block["layer"][1:3] for row in each["data"]["values"])
    if any(" (" in row.get("text", "") for row in figures):
        note += " The number in brackets counts its scored trials."
    if n_left_off:
        note += f" There was no room for {counted(n_left_off, 'further column')}."
    return Drawing(stacked(blocks, canvas.size), report, cells, sentences(note, exclusions))
