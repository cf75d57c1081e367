"""Charts of what was spent: success against cost, and tokens by kind."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from evalsift.present import standings
from evalsift.present.cells import percent
from evalsift.present.charts import point_names
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.failures import stacked_bars
from evalsift.present.charts.layers import (
    Channel,
    category,
    end,
    layer,
    layered,
    legend,
    number,
    stacked,
    word,
)
from evalsift.present.charts.rows import Rows
from evalsift.wording import counted, listed

TOKEN_KINDS = ("cache read", "cache write", "other input", "other output", "reasoning")
_BEST, _BEATEN, _INVALID = "on the frontier", "beaten", "invalid"
_KINDS = {_BEST: ("score", "circle"), _BEATEN: ("background", "circle"), _INVALID: ("faint", "diamond")}
_DOLLARS = "format(datum.value, abs(datum.value * 100 - round(datum.value * 100)) < 1e-9 ? '$,.2f' : '$,.3~r')"
_MAX_LONE_PANELS = 3
_MAX_NAMED = 12


def tokens(canvas: Canvas) -> Drawing:
    report = canvas.scope.view("token_shares")
    parts = canvas.placed(report, "kind", "share_of_tokens", "tokens_per_trial", "usage_known_share")
    require(parts, "no trial records its tokens")
    parts = parts.with_columns(group=pl.col("group").rank("dense") - 1, value="share_of_tokens")
    groups = parts.unique("group", maintain_order=True)
    figures = {"Per\ntrial": list(map(_rounded_count, groups["tokens_per_trial"]))}
    if (groups["usage_known_share"] < 1).any():
        figures["Trials\nknown"] = list(map(percent, groups["usage_known_share"]))
    rows = Rows(canvas.size, groups, figures)
    roles = {kind: f"part {index}" for index, kind in enumerate(TOKEN_KINDS) if kind in parts["kind"]}
    # "Other" means nothing where the kinds that it leaves out are absent.
    plain = {"other input": {"cache read", "cache write"}, "other output": {"reasoning"}}
    names = {kind: kind.removeprefix("other ") for kind, parted in plain.items() if not parted & roles.keys()}
    parts = parts.with_columns(pl.col("kind").replace(names))
    kinds = [names.get(kind, kind) for kind in roles]
    colour = category("kind", kinds, legend(canvas.size, kinds, rows.right, symbolType="square"))
    tooltip = [word("name"), word("kind"), number("value", format=".1%", title="share")]
    note = "The agent's tokens, over all trials that record them."
    note += " Where a log does not tell them apart, cache counts as input and reasoning as output."
    if n_unknown := canvas.groups.height - groups.height:
        note += f" Left off, with no known usage: {n_unknown:,}."
    chart = rows.chart(stacked_bars(rows, parts, "Share of tokens", colour, tooltip))
    return Drawing(chart, report, groups, note, list(map(canvas.colour, kinds, roles.values())), terms="")


def _rounded_count(n: float) -> str:
    for limit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if n >= limit * 0.9995:
            return f"{n / limit:.3g}{suffix}"
    return f"{n:.0f}"


def frontier(canvas: Canvas) -> Drawing:
    report = canvas.report("frontier")
    columns = (
        "is_pareto",
        "ranked_by",
        "score",
        "low",
        "high",
        "cost_per_trial_usd",
        "scored_cost_known_share",
        "left_out",
    )
    placed = canvas.placed(standings.scored(report), *columns)
    is_point = pl.col("is_pareto").is_not_null() | pl.col("is_invalid")
    points = placed.filter(is_point).drop_nulls(["score", "cost_per_trial_usd"])
    require(points, "no ranked system has a known cost")
    kind = pl.when("is_invalid").then(pl.lit(_INVALID)).when("is_pareto").then(pl.lit(_BEST)).otherwise(pl.lit(_BEATEN))
    points = points.with_columns(kind=kind)
    parts = points.partition_by("benchmark_name", maintain_order=True)
    drawn = [part for part in parts if part.height > 1] or parts[:_MAX_LONE_PANELS]
    points, absent = pl.concat(drawn), placed.join(points, on="group", how="anti", maintain_order="left")
    is_costless = pl.col("is_invalid") & pl.col("score").is_not_null() & pl.col("cost_per_trial_usd").is_null()
    absent = absent.with_columns(
        left_out=pl.when(is_costless).then(pl.lit("cost mostly unknown")).otherwise("left_out")
    )
    own = canvas.own_colours(points)
    looks = {kind: look for kind, look in _KINDS.items() if kind in points["kind"]}
    key = legend(canvas.size, list(looks), symbolOpacity=1) if len(looks) > 1 else None
    looks |= {name: (colour, "circle") for name, colour in own.items()}
    fill = category("shade", list(looks), key)
    shape = word("shade", scale={"domain": list(looks), "range": [shape for _, shape in looks.values()]}, legend=key)
    panels = [_panel(canvas, part, {"fill": fill, "shape": shape}, list(own)) for part in drawn]

    least_known = points.select(pl.col("scored_cost_known_share").min()).item()
    note = sentences(
        "The line joins the systems that no other beats on both cost and score."
        * any(each.has_line for each in panels),
        "Whiskers are 95% intervals." * any(each.has_whiskers for each in panels),
        "Not every point is named." * any(each.has_unnamed for each in panels),
        "The axis cuts off what lies beyond it." * any(each.is_cut for each in panels),
        "An invalid score, with too many trials lost, is never on the frontier." * (_INVALID in looks),
        f"Costs are over the scored trials that have one, at least {percent(least_known)} of each system's."
        * (least_known < 1),
        f"Left off, with a single system: {counted(len(parts) - len(drawn), 'benchmark')}." * (len(parts) > len(drawn)),
        *(
            f"Left off ({reason}): {_few(part['plain_name'].unique(maintain_order=True).to_list())}."
            for (reason,), part in absent.drop_nulls("left_out").group_by("left_out", maintain_order=True)
        ),
        canvas.exclusions_note(points),
    )
    metrics = points["ranked_by"].unique()
    title = f"{standings.METRICS[metrics[0]] if len(metrics) == 1 else 'Score'} against cost"
    chart = stacked([each.chart for each in panels], canvas.size)
    drawn_points = points.with_columns(pl.col("is_invalid") & any(each.has_dagger for each in panels))
    return Drawing(chart, report, drawn_points, note, [colour for colour, _ in looks.values()], title=title)


def _few(names: list[str]) -> str:
    return listed(names) if len(names) <= 2 else counted(len(names), "system")


@dataclass(frozen=True)
class _Panel:
    """One benchmark's plot, and what the caption must say of it."""

    chart: Any
    has_line: bool
    has_whiskers: bool
    has_unnamed: bool
    is_cut: bool
    has_dagger: bool


def _panel(canvas: Canvas, points: pl.DataFrame, look: dict[str, Channel], own: list[str]) -> _Panel:
    size, font = canvas.size, canvas.size.font
    width, height = size.inner - font * 5, min(size.inner * 0.72, font * (26 if points.height > 3 else 14))
    is_own = pl.col("system_name").is_in(own)
    is_featured = (pl.col("kind") == _BEST) | is_own | (points.height <= _MAX_NAMED)
    points = points.with_columns(pl.when(is_featured).then(pl.col("low", "high")), is_featured=is_featured)
    scores = canvas.score_axis(points, "score", "low", "high", metric=points["ranked_by"][0])
    is_cut = points.select(pl.any_horizontal(~scores.holds(name) for name in ("score", "low", "high")).any()).item()
    costs = points["cost_per_trial_usd"].to_list()
    is_log = min(costs) > 0 and max(costs) > 10 * min(costs)
    domain = [min(costs) / 1.6, max(costs) * 1.6] if is_log else [0, max(costs) * 1.15 or 1]
    warp, unwarp = (math.log, math.exp) if is_log else (float, float)
    x_zero, x_unit = warp(domain[0]), (warp(domain[1]) - warp(domain[0])) / width
    y_unit = (scores.high - scores.low) / height
    points = points.with_columns(
        scores.clipped("low", "high"),
        across=pl.Series([(warp(cost) - x_zero) / x_unit for cost in costs]),
        down=(scores.high - pl.col("score")) / y_unit,
        shade=pl.when(is_own & ~pl.col("is_invalid")).then("system_name").otherwise("kind"),
    ).filter(scores.holds("score"))
    best, whiskers = points.filter(kind=_BEST).sort("across", "down"), points.drop_nulls("low")

    strokes = [
        (x - 1, (scores.high - high) / y_unit, x + 1, (scores.high - low) / y_unit)
        for x, low, high in whiskers.select("across", "low", "high").rows()
    ]
    for (x, y), (next_x, next_y) in pairwise(best.select("across", "down").rows()):
        strokes += [(x, y - 1, next_x, y + 1), (next_x - 1, next_y, next_x + 1, y)]
    featured = points.filter("is_featured").sort(pl.col("kind") != _BEST, "across")
    names, letters = point_names.placed(
        size,
        featured["name", "across", "down"].rows(),
        points["across", "down"].rows(),
        strokes,
        (width, height),
    )
    # Back from points to dollars and scores, so that the names follow their dots if the chart is resized.
    names = names.with_columns(
        *(
            pl.Series(name, [unwarp(x_zero + x * x_unit) for x in names[name]], pl.Float64)
            for name in ("x", "x_dot", "x_name")
        ),
        pl.col("y", "y_dot", "y_name") * -y_unit + scores.high,
    )

    x_axis: dict[str, Any] = {"title": "Cost per trial" + " (log scale)" * is_log, "labelExpr": _DOLLARS, "grid": False}
    x_axis |= {"tickCount": 30 if is_log else 5, "labelOverlap": True}
    if is_log:
        decades = [m * 10.0**e for e in range(-7, 6) for m in ((1, 3) if domain[1] > 50 * domain[0] else (1, 2, 5))]
        x_axis["values"] = [tick for tick in decades if domain[0] <= tick <= domain[1]]

    def at(x: str = "cost_per_trial_usd", y: str = "score") -> dict[str, Any]:
        scale = {"type": "log" if is_log else "linear", "domain": domain, "nice": False}
        return {"x": number(x, scale=scale, axis=x_axis), "y": scores.channel(y, 7, grid=False)}

    tooltip = [word("name"), number("score", format=scores.format.replace(".0", ".1"))]
    tooltip.append(number("cost_per_trial_usd", format="$.3r"))
    layers = [
        layer(whiskers, "rule", "whisker", y2=end("high"), **at(y="low")),
        layer(best, {"type": "line", "interpolate": "step-after"}, "trace", **at()),
        layer(names.filter("is_far"), "rule", "pointer", x2=end("x_name"), y2=end("y_name"), **at("x_dot", "y_dot")),
        layer(points, "point", "outlined", tooltip=tooltip, **at(), **look),
        *(
            layer(names.filter(side=side), {"type": "text", "align": side}, None, text=word("text"), **at("x", "y"))
            for side in ("left", "right")
        ),
    ]
    if letters:
        key = legend(
            size, letters, size.inner - font * 5, symbolSize=0, symbolStrokeWidth=0, labelOffset=0, gridAlign="each"
        )
        dashes = word("text", scale={"domain": letters}, legend=key)  # any channel would do: only its legend is drawn
        layers.append(layer(names.clear(), "rule", None, strokeDash=dashes))
    heading = points["heading"].first()
    title = {"title": {"text": size.wrap(str(heading), width, 1)}} if heading else {}
    chart = layered(layers, width, height, **title)
    return _Panel(
        chart, best.height > 1, whiskers.height > 0, names.height < points.height, is_cut, featured["is_invalid"].any()
    )
