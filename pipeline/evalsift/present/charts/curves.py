"""Curves of success against attempts and against a budget.

A few systems share a plot, more get one each, and many become the rows of a heatmap.
"""

from typing import Any

import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.grid import heatmap
from evalsift.present.charts.layers import (
    Axis,
    category,
    key_of_names,
    layer,
    layered,
    number,
    points_of,
    relabelled,
    word,
)

_MOST_CURVES = 8
_PANEL_EM = 14
_MARKED_POINTS = 8
_ENOUGH_TASKS = 0.7
_MAX_PANEL_ROWS = 4
_ROUND_BUDGETS = (1, 2, 5, 10, 20, 30, 50, 100, 200, 500, 1000)


def pass_at_k(canvas: Canvas) -> Drawing:
    report = canvas.report("pass-at-k")
    points = canvas.placed(report, "k", "n_tasks", "pass_at_k", "pass_all_k")
    points = points.drop_nulls("pass_at_k").filter("has_score")
    covered = pl.col("n_tasks") / pl.col("n_tasks").max().over("group")
    is_thinned = points.select((covered < 1).any()).item()
    points = points.filter(covered >= _ENOUGH_TASKS).filter(pl.col("k").max().over("group") > 1)
    require(points, "too few tasks have more than one scored attempt")
    measures = {"pass_at_k": "pass@k", "pass_all_k": "pass^k"}
    lines = pl.concat(points.with_columns(rate=name, measure=pl.lit(label)) for name, label in measures.items())
    note = "Systems with no score or too few repeated attempts are left off. " if _is_partial(canvas, points) else ""
    if is_thinned:
        note += f"Each value is over the tasks with k scored attempts, and is given if {_ENOUGH_TASKS:.0%} have them."
    if _is_crowded(canvas, points):
        ks = _spread(points["k"].filter(points["k"] > 1).unique().sort().to_list(), 4 if canvas.size.inner > 300 else 2)
        sign = pl.when(pl.col("measure") == measures["pass_all_k"]).then(pl.lit("^")).otherwise(pl.lit("@"))
        columns = [*(f"pass^{k}" for k in ks[::-1]), *(f"pass@{k}" for k in (1, *ks))]
        chart, colours = _rows(canvas, lines.with_columns(column=pl.format("pass{}{}", sign, "k")), columns)
    else:
        chart, colours = _curves(canvas, lines.rename({"k": "x"}), "Attempts, k", "linear")
    meaning = "pass@k is the chance that any of k attempts passes, and pass^k that all do."
    return Drawing(chart, report, points, sentences(meaning, note, canvas.exclusions_note(points)), colours)


def budget_curve(canvas: Canvas) -> Drawing:
    report = canvas.report("budget-curve")
    points = canvas.placed(report, "max_tool_calls", "success_within_budget", "n_unmeasured")
    points = (
        points.rename({"max_tool_calls": "x", "success_within_budget": "rate"}).drop_nulls("rate").filter("has_score")
    )
    require(points.filter(pl.col("rate") > 0), "no pass records its tool calls")
    last_rise = points.filter(pl.col("rate").diff().over("group").fill_null(1) > 1e-9).select(pl.col("x").max()).item()
    points = points.filter(pl.col("x") <= last_rise * 1.2 + 2)
    note = "The share of trials that passed with no more tool calls than the budget."
    if points["n_unmeasured"].sum():
        note += " A pass whose calls were not recorded is within no budget."
    if _is_partial(canvas, points):
        note += " Systems with no score or no record of calls are left off."
    if _is_crowded(canvas, points):
        budgets = points["x"].unique().sort().to_list()
        budgets = [n for n in budgets if n in _ROUND_BUDGETS or n == budgets[-1]]
        columns = [f"≤{n}" for n in _spread(budgets, 8 if canvas.size.inner > 300 else 5)]
        chart, colours = _rows(canvas, points.with_columns(column=pl.format("≤{}", "x")), columns)
    else:
        lines = points.with_columns(measure=pl.lit("success within the budget"))
        chart, colours = _curves(canvas, lines, "Budget of tool calls", "step-after")
    return Drawing(chart, report, points, sentences(note, canvas.exclusions_note(points)), colours)


def _is_partial(canvas: Canvas, points: pl.DataFrame) -> bool:
    return points["group"].n_unique() < canvas.groups.height


def _is_crowded(canvas: Canvas, points: pl.DataFrame) -> bool:
    return points["group"].n_unique() > _MAX_PANEL_ROWS * _n_columns(canvas)


def _n_columns(canvas: Canvas) -> int:
    return max(int(canvas.size.inner / canvas.size.font / _PANEL_EM), 1)


def _spread(values: list[int], n: int) -> list[int]:
    """At most `n` of the values, evenly spaced, the last among them."""
    return values[:: -max(-(-len(values) // n), 1)][::-1]


def _rows(canvas: Canvas, points: pl.DataFrame, columns: list[str]) -> tuple[Any, list[str]]:
    cells = points.filter(pl.col("column").is_in(columns)).sort("group", maintain_order=True)
    return heatmap(canvas.size, cells.with_columns(share="rate"), columns, Axis("Success rate")), []


def _curves(canvas: Canvas, points: pl.DataFrame, x_title: str, interpolate: str) -> tuple[Any, list[str]]:
    """The chart and its colours. `points` has `x`, `rate` and `measure` for each group."""
    size, font = canvas.size, canvas.size.font
    measures = points["measure"].unique(maintain_order=True).to_list()
    is_shared = points["group"].n_unique() * len(measures) <= _MOST_CURVES
    is_shared &= points["group"].n_unique() == points["system_name"].n_unique()  # or two would look the same
    # The number keeps the leaderboard's order, and keeps apart groups of one name.
    points = points.with_columns(name=canvas.full_names(points))
    points = points.with_columns(series=pl.format("{}\n{}", pl.col("group").cast(pl.String).str.zfill(6), "name"))
    names, systems = (dict(points["series", column].rows()) for column in ("name", "system_name"))

    largest = int(points.select(pl.col("x").max()).item())
    is_log = largest > 40
    x_axis = {"title": x_title, "format": "d", "tickMinStep": 1, "grid": False}
    x_axis |= {"tickCount": min(largest - 1, 8 if is_shared else 4) or 1}
    x_axis |= {"values": [n for n in (1, 3, 10, 30, 100, 300, 1000, 3000) if n <= largest]} if is_log else {}
    x_scale = {"type": "log" if is_log else "linear", "domain": [1, max(largest, 2)], "nice": False}
    scores = canvas.score_axis(points, "rate")
    placing: dict[str, Any] = {
        "x": number("x", scale=x_scale, axis=x_axis),
        "y": scores.channel("rate", 5 if is_shared else 3),
        "tooltip": [word("name"), word("measure"), number("x", title=x_title), number("rate", format=".1%")],
    }
    dashes = {"domain": measures, "range": [[1, 0], [font / 3, font / 4]]}
    dash_key = {"title": None, "symbolSize": font**2 * 2.5, "orient": "top"} if len(measures) > 1 else None
    dash = word("measure", scale=dashes, legend=dash_key)
    line = {"type": "line", "interpolate": interpolate, "clip": canvas.options.domain is not None}
    lines = layer(points, line, stroke=category("series", list(systems)), strokeDash=dash, **placing)
    if not is_shared:
        n_columns = _n_columns(canvas)
        panel = (size.inner - font * 3) / n_columns - font * 1.6
        header = {"title": None, **relabelled({series: size.wrap(name, panel, 4) for series, name in names.items()})}
        header |= {"labelAnchor": "start", "labelPadding": font / 2, "labelBaseline": "bottom"}
        chart = {"data": lines.pop("data"), "spec": lines | {"width": panel, "height": panel * 0.6}}
        chart |= {"facet": word("series", header=header), "columns": n_columns}
        chart |= {"spacing": {"column": font * 1.6, "row": font * 2}}
        if len(names) % n_columns:  # a shared axis would also be drawn under the empty places
            chart |= {"resolve": {"axis": {"x": "independent"}}}
        return chart, [canvas.colour(system, "score") for system in systems.values()]

    own_looks = canvas.looks(systems.values())
    looks = {series: own_looks[system] for series, system in systems.items()}
    key = key_of_names(size, names, max_lines=4, symbolOpacity=1)
    steps = points["x"].unique().sort()
    marked = points.filter(
        pl.col("x").is_in(steps.reverse().gather_every(-(-steps.len() // _MARKED_POINTS)).implode()),
        scores.holds("rate"),
    )
    marks = layer(marked, "point", **points_of("series", looks, key), **placing)
    return layered([lines, marks], size.inner, min(size.inner * 0.55, font * 20)), [
        colour for colour, _ in looks.values()
    ]
