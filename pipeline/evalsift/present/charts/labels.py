"""Heatmaps for labelled benchmarks: the confusion matrix, and success by tier and label."""

import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.grid import figures, heatmap, shaded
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
    is_right = pl.col("is_expected").fill_null(False) | (pl.col("row_value") == pl.col("column"))
    mark = pl.when(is_right).then(pl.lit("• ")).otherwise(pl.lit(""))
    counts = pl.format("{}/{}", "n_scored", pl.col("n_scored").sum().over("group", "row_value"))
    shades = Axis("Share of the row")
    text = pl.format("{}{} ({})", mark, pl.lit(figures(cells["share"], shades)), counts)
    cells = cells.with_columns(short=mark + counts, text=text, is_right=is_right)
    # Each row's right answer comes in the rows' order, which puts them on the diagonal.
    order = [*cells.filter("is_right")["column"], *cells["column"].sort()]
    note = "A cell gives its share of the row's scored trials."
    note += " A dot marks the right answer." * cells["is_right"].any()
    return _matrices(canvas, cells, shades, report, note, (rows, columns), order)


def tier_labels(canvas: Canvas) -> Drawing:
    report = require(canvas.scope.report("tier-labels"), "no trial has a label or a tier. Attach them with --tasks")
    cells = report.with_columns(row_value=_named("tier"), column=_named("label"))
    cells = canvas.placed(
        cells, "row_value", "column", "success_rate", "mean_reward", "n_trials", "n_excluded", "n_passed"
    )
    cells, shades, left_off = shaded(cells)
    short = pl.lit(figures(cells["share"], shades))
    n_scored = pl.col("n_trials") - pl.col("n_excluded")
    counts = (
        pl.format("{}/{}", "n_passed", n_scored) if cells["success_rate"].count() else pl.format("n = {}", n_scored)
    )
    text = pl.format("{} ({})", short, counts)
    cells = cells.with_columns(short=short, text=pl.when(pl.col("share").is_null()).then(short).otherwise(text))
    note = sentences(f"A cell gives the {shades.title[0].lower() + shades.title[1:]} of its scored trials.", left_off)
    if cells.height and not cells["has_score"].all():
        cells = require(cells.filter("has_score"), "no system with labels has a score")
        note += " Systems with no score are left off."
    return _matrices(canvas, cells, shades, report, note, ("tier", "label"), cells["column"].to_list())


def _named(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).fill_null(f"no {column}")


def _matrices(
    canvas: Canvas,
    cells: pl.DataFrame,
    shades: Axis,
    report: pl.DataFrame,
    note: str,
    titles: tuple[str, str],
    order: list[str],
) -> Drawing:
    """A matrix for each group. Those of one benchmark share their columns, in `order` but for those with no value."""
    require(cells, "the rows kept have no labels")
    exclusions = canvas.exclusions_note(cells)
    cells = cells.with_columns(heading=canvas.full_names(cells), name="row_value")
    limit = int(canvas.size.inner * 0.6 / canvas.size.font)
    order = sorted(dict.fromkeys(order), key=lambda name: name.startswith(("no_ending", "no ")))
    blocks, n_left_off, left = [], 0, Rows(canvas.size, cells.unique("name")).left
    for part in cells.partition_by("benchmark_name", maintain_order=True):
        columns = [name for name in order if name in part["column"]]
        n_left_off += len(columns[limit:])
        kept = part.filter(pl.col("column").is_in(columns[:limit]))
        blocks.append(heatmap(canvas.size, kept, columns[:limit], shades, left, titles))
    if n_left_off:
        note += f" There was no room for {counted(n_left_off, 'further column')}."
    return Drawing(stacked(blocks, canvas.size), report, cells, sentences(note, exclusions))
