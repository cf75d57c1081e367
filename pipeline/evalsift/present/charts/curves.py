"""Curves of success against attempts and against a budget.

A few systems share a plot, more get one each, and many become the rows of a heatmap.
"""

from typing import Any

import altair as alt
import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.grid import heatmap, whole_percent
from evalsift.present.charts.theme import FITTED, SPLIT_LINES, layer, tooltips
from evalsift.present.palette import MUTED, SCORE, SERIES_COLOURS

_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
_PANEL_EM = 15
_MARKED_POINTS = 8
_ENOUGH_TASKS = 0.7
_MAX_PANEL_ROWS = 4
_ROUND_BUDGETS = (1, 2, 5, 10, 20, 30, 50, 100, 200, 500, 1000)


def pass_at_k(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("pass-at-k", **canvas.options)
    points = (
        canvas.placed(report, "k", "n_tasks", "pass_at_k", "pass_all_k").drop_nulls("pass_at_k").filter("has_score")
    )
    covered = pl.col("n_tasks") / pl.col("n_tasks").max().over("group")
    is_thinned = points.select((covered < 1).any()).item()
    points = points.filter(covered >= _ENOUGH_TASKS).filter(pl.col("k").max().over("group") > 1)
    require(points, "too few tasks have more than one scored attempt")
    measures = {"pass_at_k": "pass@k", "pass_all_k": "pass^k"}
    lines = pl.concat(points.with_columns(rate=name, measure=pl.lit(label)) for name, label in measures.items())
    note = "Systems with no score or too few repeated attempts are left off. " if _is_partial(canvas, points) else ""
    if is_thinned:
        note += f"A point is drawn only if {_ENOUGH_TASKS:.0%} of the tasks have k scored attempts, and is over those."
    if _is_crowded(canvas, points):
        ks = _spread(points["k"].filter(points["k"] > 1).unique().sort().to_list(), 4 if canvas.size.inner > 300 else 2)
        sign = pl.when(pl.col("measure") == measures["pass_all_k"]).then(pl.lit("^")).otherwise(pl.lit("@"))
        columns = [*(f"pass^{k}" for k in ks[::-1]), *(f"pass@{k}" for k in (1, *ks))]
        chart = _rows(canvas, lines.with_columns(column=pl.format("pass{}{}", sign, "k")), columns)
    else:
        chart = _curves(canvas, lines.rename({"k": "x"}), "Attempts, k", "linear")
    return Drawing(
        chart, report, f"pass@k is the chance that any of k attempts passes, and pass^k that all do. {note}".strip()
    )


def budget_curve(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("budget-curve", **canvas.options)
    points = canvas.placed(report, "max_tool_calls", "success_within_budget", "n_unmeasured")
    points = (
        points.rename({"max_tool_calls": "x", "success_within_budget": "rate"}).drop_nulls("rate").filter("has_score")
    )
    require(points.filter(pl.col("rate") > 0), "no pass records its tool calls")
    last_rise = points.filter(pl.col("rate").diff().over("group").fill_null(1) > 1e-9).select(pl.col("x").max()).item()
    points = points.filter(pl.col("x") <= last_rise * 1.2 + 2)
    note = "The share of trials that passed with no more tool calls than the budget. This is not pass@k."
    if points["n_unmeasured"].sum():
        note += " A pass whose calls were not recorded is within no budget."
    if _is_partial(canvas, points):
        note += " Systems with no score or no record of calls are left off."
    if _is_crowded(canvas, points):
        budgets = points["x"].unique().sort().to_list()
        budgets = [n for n in budgets if n in _ROUND_BUDGETS or n == budgets[-1]]
        columns = [f"≤{n}" for n in _spread(budgets, 8 if canvas.size.inner > 300 else 5)]
        return Drawing(_rows(canvas, points.with_columns(column=pl.format("≤{}", "x")), columns), report, note)
    lines = points.with_columns(measure=pl.lit("success within the budget"))
    return Drawing(_curves(canvas, lines, "Budget of tool calls", "step-after"), report, note)


def _is_partial(canvas: Canvas, points: pl.DataFrame) -> bool:
    return points["group"].n_unique() < canvas.groups.height


def _is_crowded(canvas: Canvas, points: pl.DataFrame) -> bool:
    return points["group"].n_unique() > _MAX_PANEL_ROWS * _n_columns(canvas)


def _n_columns(canvas: Canvas) -> int:
    return max(int(canvas.size.inner / canvas.size.font / _PANEL_EM), 1)


def _spread(values: list[int], n: int) -> list[int]:
    """At most `n` of the values, evenly spaced, the last among them."""
    return values[:: -max(-(-len(values) // n), 1)][::-1]


def _rows(canvas: Canvas, points: pl.DataFrame, columns: list[str]) -> Any:
    cells = points.filter(pl.col("column").is_in(columns)).sort("group", maintain_order=True)
    name = pl.coalesce(pl.format("{} ({})", "name", "aside"), "name")
    cells = cells.with_columns(name=name, share="rate", text=whole_percent("rate"), short=whole_percent("rate"))
    return heatmap(canvas.size, cells, columns, "Success rate")


def _curves(canvas: Canvas, points: pl.DataFrame, x_title: str, interpolate: Any) -> Any:
    """`points` has `x`, `rate` and `measure` for each group."""
    size, font = canvas.size, canvas.size.font
    is_shared = points["group"].n_unique() <= (4 if points["measure"].n_unique() > 1 else len(SERIES_COLOURS))
    n_columns = _n_columns(canvas)
    panel = (size.inner - font * 5.4) / n_columns - font * 1.2
    side: Any = "right" if is_shared and size.inner > 50 * font else "bottom"
    room, n_lines = (font * 18 if side == "right" else size.inner - font * 7, 4) if is_shared else (panel, 5)
    names = canvas.full_names(points)
    labels = {name: "\n".join(size.wrap(name, room, n_lines)) for name in names.unique(maintain_order=True)}
    # The number keeps the leaderboard's order, and keeps apart names that were shortened alike.
    series = pl.format("{}\n{}", pl.col("group").cast(pl.String).str.zfill(6), names.replace_strict(labels))
    points = points.select("x", "rate", "measure", series=series, name=names)
    unnumbered = f"slice({SPLIT_LINES}, 1)"

    largest = int(points.select(pl.col("x").max()).item())
    is_log = largest > 40
    ticks = [n for n in (1, 3, 10, 30, 100, 300, 1000, 3000) if n <= largest] if is_log else alt.Undefined
    x_axis = alt.Axis(
        title=x_title, format="d", tickMinStep=1, tickCount=min(largest - 1, 8 if is_shared else 4) or 1, values=ticks
    )
    measures = points["measure"].unique(maintain_order=True).to_list()
    dashes = alt.Scale(domain=measures, range=[[1, 0], [font / 3, font / 4]])
    dash_key = alt.Legend(title=None, symbolSize=font**2 * 2.5, symbolStrokeColor=MUTED, orient="top")
    placing = {
        "x": alt.X(
            "x:Q",
            scale=alt.Scale(type="log" if is_log else "linear", domain=[1, max(largest, 2)], nice=False),
            axis=x_axis,
        ),
        "y": alt.Y(
            "rate:Q",
            scale=alt.Scale(domain=[0, 1]),
            axis=alt.Axis(title="Success rate", format=".0%", tickCount=5 if is_shared else 2),
        ),
        "tooltip": tooltips(
            "name:N", "measure:N", alt.Tooltip("x:Q", title=x_title), alt.Tooltip("rate:Q", format=".1%")
        ),
    }
    dash = alt.StrokeDash("measure:N", scale=dashes, legend=dash_key if len(measures) > 1 else None)
    lines = layer(points).mark_line(interpolate=interpolate, strokeWidth=font / 7, color=SCORE)
    lines = lines.encode(strokeDash=dash, **placing)
    if not is_shared:
        header = alt.Header(
            title=None,
            labelExpr=unnumbered.replace("datum.label", "datum.value"),
            labelAnchor="start",
            labelPadding=font / 2,
            labelBaseline="bottom",
        )
        panels = lines.properties(width=panel, height=panel * 0.55)
        return panels.facet(
            alt.Facet("series:N", header=header), columns=n_columns, spacing={"column": font * 1.2, "row": font * 2}
        )

    key = alt.Legend(title=None, labelExpr=unnumbered, direction="vertical", orient=side, symbolOpacity=1)
    order = points["series"].unique(maintain_order=True).to_list()
    colours = alt.Scale(domain=order, range=list(SERIES_COLOURS))
    colour = alt.Color("series:N", scale=colours, legend=key)
    shape = alt.Shape("series:N", scale=alt.Scale(domain=order, range=list(_SHAPES)), legend=key)
    lines = lines.encode(color=alt.Color("series:N", scale=colours, legend=None))
    steps = points["x"].unique().sort()
    marked = points.filter(pl.col("x").is_in(steps.reverse().gather_every(-(-steps.len() // _MARKED_POINTS)).implode()))
    marks = (
        layer(marked)
        .mark_point(filled=True, opacity=1, size=font**2 * 0.4)
        .encode(color=colour, shape=shape, **placing)
    )
    height = min(size.inner * 0.55, font * 20)
    chart = alt.LayerChart(layer=[lines, marks], width=size.inner, height=height, autosize=FITTED)
    return chart.resolve_scale(color="independent", shape="independent")
