"""Charts of what was spent: success against cost, and tokens by kind."""

import math
from itertools import pairwise
from typing import Any, Literal

import altair as alt
import polars as pl

from evalsift.present.cells import percent
from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.failures import stacked_bars
from evalsift.present.charts.rows import Rows, pixels_across, pixels_down
from evalsift.present.charts.theme import Size, colour, layer, legend, tooltips
from evalsift.present.palette import INK, MUTED, PART_COLOURS, SCORE
from evalsift.wording import counted, listed

_TOKEN_KINDS = ("cache read", "cache write", "other input", "other output", "reasoning")
_KINDS = {"on the frontier": SCORE, "beaten by another": "white"}
_DOLLARS = "format(datum.value, abs(datum.value * 100 - round(datum.value * 100)) < 1e-9 ? '$,.2f' : '$,.3~r')"
_MAX_LONE_PANELS = 3
_MAX_NAMED = 12
_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")
Box = tuple[float, float, float, float]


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
    colours = {kind: shade for kind, shade in zip(_TOKEN_KINDS, PART_COLOURS, strict=True) if kind in parts["kind"]}
    # "Other" means nothing where the kinds that it leaves out are absent.
    plain = {"other input": {"cache read", "cache write"}, "other output": {"reasoning"}}
    names = {kind: kind.removeprefix("other ") for kind, parted in plain.items() if not parted & colours.keys()}
    parts = parts.with_columns(pl.col("kind").replace(names))
    colours = {names.get(kind, kind): shade for kind, shade in colours.items()}
    bars = stacked_bars(rows, parts, "Share of tokens").encode(
        color=colour("kind", colours, canvas.size, symbolType="square"),
        tooltip=tooltips("name:N", "kind:N", alt.Tooltip("value:Q", format=".1%", title="share")),
    )
    note = "The agent's tokens, over the trials that record them, whatever the policy."
    note += " Where a log does not tell them apart, cache counts as input and reasoning as output."
    if n_unknown := canvas.groups.height - groups.height:
        note += f" Left off, with no known usage: {n_unknown:,}."
    return Drawing(rows.chart(bars), report, note)


def _rounded_count(n: float) -> str:
    for limit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if n >= limit * 0.9995:
            return f"{n / limit:.3g}{suffix}"
    return f"{n:.0f}"


def frontier(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("frontier", **canvas.options)
    columns = ("is_pareto", "success_rate", "ci_low", "ci_high", "cost_per_trial_usd", "cost_known_share", "left_out")
    placed = canvas.placed(report, *columns)
    points = require(placed.drop_nulls("is_pareto"), "no ranked system has a known cost")
    points = points.with_columns(kind=pl.col("is_pareto").replace_strict(dict(zip((True, False), _KINDS, strict=True))))
    points = points.with_row_index("number", 1)
    parts = points.partition_by("heading", maintain_order=True)
    drawn = [part for part in parts if part.height > 1] or parts[:_MAX_LONE_PANELS]
    panels = [_panel(canvas.size, part, has_key=not points["is_pareto"].all()) for part in drawn]
    note = "The line joins the systems that no other beats on both cost and score. Whiskers are 95% intervals."
    if (least_known := points.select(pl.col("cost_known_share").min()).item()) < 1:
        note += f" Costs are over the trials that have one: at least {percent(least_known)} of each system's."
    if n_lone := len(parts) - len(panels):
        note += f" Left off, with a single system: {counted(n_lone, 'benchmark')}."
    if any(part.height > _MAX_NAMED for part in parts):
        note += " Among many points, only the frontier's have names and whiskers."
    numbered = points.filter(pl.col("number").is_in([number for _, numbers in panels for number in numbers]))
    key = "; ".join(f"{n}: {name}" for n, name in zip(numbered["number"], canvas.full_names(numbered), strict=True))
    for (reason,), part in placed.drop_nulls("left_out").group_by("left_out", maintain_order=True):
        note += f" Left off ({reason}): {listed(part['name'].unique(maintain_order=True).to_list(), 3)}."
    chart = alt.VConcatChart(vconcat=[panel for panel, _ in panels], spacing=canvas.size.font * 1.5)
    return Drawing(chart, report, note, key and f"{key}.")


def _panel(size: Size, points: pl.DataFrame, has_key: bool) -> tuple[Any, list[int]]:
    """One benchmark's plot, and the points that have a number in place of a name."""
    font = size.font
    width, height = size.inner - font * 6, min(size.inner * 0.6, font * (26 if points.height > 3 else 14))
    costs = points["cost_per_trial_usd"].to_list()
    is_log = min(costs) > 0 and max(costs) > 10 * min(costs)
    domain = [min(costs) / 1.6, max(costs) * 1.6] if is_log else [0, max(costs) * 1.15 or 1]
    warp = math.log if is_log else float
    across = [(warp(cost) - warp(domain[0])) / (warp(domain[1]) - warp(domain[0])) * width for cost in costs]
    points = points.with_columns(across=pl.Series(across), down=(1 - pl.col("success_rate")) * height)
    featured = points if points.height <= _MAX_NAMED else points.filter("is_pareto")
    names = _placed_names(size, points, featured, width, height)

    decades = [m * 10.0**e for e in range(-7, 6) for m in ((1, 3) if domain[1] > 200 * domain[0] else (1, 2, 5))]
    ticks = [tick for tick in decades if domain[0] <= tick <= domain[1]] if is_log else alt.Undefined
    x_axis = alt.Axis(
        title="Cost per trial" + " (log scale)" * is_log,
        labelExpr=_DOLLARS,
        tickCount=30 if is_log else 5,
        values=ticks,
        labelOverlap=True,
    )
    x = alt.X(
        "cost_per_trial_usd:Q",
        scale=alt.Scale(type="log" if is_log else "linear", domain=domain, nice=False),
        axis=x_axis,
    )
    y_axis, y_scale = alt.Axis(title="Success rate", format=".0%", tickCount=5), alt.Scale(domain=[0, 1])
    y = alt.Y("success_rate:Q", scale=y_scale, axis=y_axis)
    fill = alt.Fill(
        "kind:N",
        scale=alt.Scale(domain=list(_KINDS), range=list(_KINDS.values())),
        legend=legend(size, list(_KINDS), symbolStrokeColor=INK, symbolStrokeWidth=0.6) if has_key else None,
    )
    tooltip = tooltips(
        "name:N",
        "aside:N",
        alt.Tooltip("success_rate:Q", format=".1%"),
        alt.Tooltip("cost_per_trial_usd:Q", format="$.3r"),
    )
    layers = [
        layer(featured)
        .mark_rule(color=MUTED, opacity=0.35, strokeWidth=font / 10)
        .encode(x=x, y=alt.Y("ci_low:Q", scale=y_scale, axis=y_axis), y2=alt.Y2("ci_high:Q")),
        layer(points.filter("is_pareto"))
        .mark_line(color=SCORE, strokeWidth=font / 9, interpolate="step-after")
        .encode(x=x, y=y),
        layer(points)
        .mark_point(size=font**2 * 0.45, stroke=INK, strokeWidth=font / 14, opacity=1)
        .encode(x=x, y=y, fill=fill, tooltip=tooltip),
        *(
            layer(names.filter(side=side))
            .mark_text(align=side, baseline="top")
            .encode(x=pixels_across("x"), y=pixels_down("top"), text=alt.Text("text:N"))
            for side in _SIDES
        ),
    ]
    title = alt.Title(size.wrap(points["heading"][0], width, 1), fontSize=font, frame="group")
    return alt.LayerChart(layer=layers, width=width, height=height, title=title), names["number"].drop_nulls().to_list()


def _placed_names(
    size: Size, points: pl.DataFrame, featured: pl.DataFrame, width: float, height: float
) -> pl.DataFrame:
    """Each featured point's name, where it covers nothing else; failing that, its number. The frontier's go first."""
    gap, room = size.font * 0.5, max(width / 3.5, size.font * 14)
    taken: list[Box] = [(x - gap, y - gap, x + gap, y + gap) for x, y in points.select("across", "down").iter_rows()]
    strokes, names = _strokes(points, featured, height), []
    for point in featured.sort("is_pareto", descending=True, maintain_order=True).iter_rows(named=True):
        whole = [*size.wrap(point["name"], room, 2), *filter(None, [point["aside"]])]
        for lines in (whole, [str(point["number"])]):
            boxes = _boxes_around(
                point["across"], point["down"], max(map(size.measure, lines)), len(lines) * size.font * 1.1, gap
            )
            inside = (box for box in boxes if min(box) >= 0 and box[2] <= width and box[3] <= height)
            if free := [box for box in inside if not any(_overlap(box, other) for other in taken)]:
                box = min(free, key=lambda box: sum(_overlap(box, stroke) for stroke in strokes))
                taken.append(box)
                side, x = ("right", box[2]) if box[2] < point["across"] else ("left", box[0])
                names.append(("\n".join(lines), side, x, box[1], None if lines is whole else point["number"]))
                break
    schema = {"text": pl.String, "side": pl.String, "x": pl.Float64, "top": pl.Float64, "number": pl.Int64}
    return pl.DataFrame(names, schema, orient="row")


def _strokes(points: pl.DataFrame, featured: pl.DataFrame, height: float) -> list[Box]:
    """The whiskers and the frontier's steps, which a name crosses only if it must."""
    whiskers = featured.drop_nulls("ci_low").select("across", "ci_low", "ci_high").rows()
    boxes = [(x - 1, (1 - high) * height, x + 1, (1 - low) * height) for x, low, high in whiskers]
    for (x, y), (next_x, next_y) in pairwise(sorted(points.filter("is_pareto").select("across", "down").rows())):
        boxes += [(x, y - 1, next_x, y + 1), (next_x - 1, next_y, next_x + 1, y)]
    return boxes


def _boxes_around(x: float, y: float, wide: float, tall: float, gap: float) -> list[Box]:
    """Places for a name, best first: a frontier leaves room above left and below right of its points."""
    before, after, above, below = x - gap - wide, x + gap, y - gap / 2 - tall, y + gap / 2
    corners = [(before, above), (after, below), (after, above), (before, below), (after, y - tall / 2)]
    corners += [(before, y - tall / 2), (x - wide / 2, above - gap / 2), (x - wide / 2, y + gap)]
    return [(left, top, left + wide, top + tall) for left, top in corners]


def _overlap(a: Box, b: Box) -> bool:
    return min(a[2], b[2]) - max(a[0], b[0]) > 1e-6 and min(a[3], b[3]) - max(a[1], b[1]) > 1e-6
