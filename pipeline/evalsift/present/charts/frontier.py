"""The chart of score against cost. A point carries a letter, and the legend gives its name."""

from string import ascii_uppercase
from typing import Any

import polars as pl

from evalsift.present import measures
from evalsift.present.cells import percent, scored
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.layers import (
    Channel,
    Spec,
    end,
    key_of_names,
    layer,
    layered,
    legend,
    number,
    panel_title,
    points_of,
    stacked,
    word,
)
from evalsift.wording import counted, listed

_BEST, _BEATEN, _INVALID = "on the frontier", "beaten", "invalid"
_KINDS = {_BEST: ("score", "circle"), _BEATEN: ("background", "circle"), _INVALID: ("faint", "square")}
_DOLLARS = "format(datum.value, abs(datum.value * 100 - round(datum.value * 100)) < 1e-9 ? '$,.2f' : '$,.3~r')"
_MAX_LONE_PANELS = 3
_MAX_WHISKERS = 12


def frontier(canvas: Canvas) -> Drawing:
    report = canvas.report("frontier")
    costs = ("is_pareto", "cost_per_trial_usd", "scored_cost_known_share", "partial_usage_share", "cost_source")
    placed = canvas.placed(scored(report), "ranked_by", "_score", "_low", "_high", "left_out", *costs)
    is_point = pl.col("is_pareto").is_not_null() | pl.col("is_invalid")
    points = placed.filter(is_point).drop_nulls(["score", "cost_per_trial_usd"])
    require(points.drop_nulls("is_pareto"), "no ranked system has a known cost")
    kind = pl.when("is_invalid").then(pl.lit(_INVALID)).when("is_pareto").then(pl.lit(_BEST)).otherwise(pl.lit(_BEATEN))
    parts = points.with_columns(kind=kind).partition_by("benchmark_name", maintain_order=True)
    drawn = [part for part in parts if part.height > 1] or parts[:_MAX_LONE_PANELS]
    absent = placed.join(points, on="group", how="anti", maintain_order="left")
    is_costless = pl.col("is_invalid") & pl.col("score").is_not_null() & pl.col("cost_per_trial_usd").is_null()
    absent = absent.with_columns(
        left_out=pl.when(is_costless).then(pl.lit("cost mostly unknown")).otherwise("left_out")
    )
    own = canvas.own_colours(points)
    drawn = [_lettered(part, list(own)) for part in drawn]
    points = pl.concat(drawn)
    looks = {kind: look for kind, look in _KINDS.items() if kind in points["kind"]}
    key = legend(canvas.size, list(looks), symbolOpacity=1) if len(looks) > 1 else None
    looks |= {name: (colour, "circle") for name, colour in own.items()}
    panels = [_panel(canvas, part, points_of("shade", looks, key)) for part in drawn]

    least_known = points.select(pl.col("scored_cost_known_share").min()).item()
    axis = canvas.score_axis(points, "score", "low", "high", metric=points["ranked_by"][0])
    note = sentences(
        "The line joins the systems that no other beats on both cost and score."
        * any(part.filter(kind=_BEST).height > 1 for part in drawn),
        "Whiskers are 95% intervals." * bool(points["low"].count()),
        "Only the frontier's points are named." * points["letter"].has_nulls(),
        "The axis cuts off what lies beyond it." * axis.cuts(points),
        "An invalid score, with too many trials lost, is never on the frontier." * (_INVALID in looks),
        f"Costs are over the scored trials that have one, at least {percent(least_known)} of each system's."
        * (least_known < 1),
        "Costs mix reported bills with estimates from tokens."
        * any(set(part["cost_source"]) not in ({"reported"}, {"computed"}) for part in drawn),
        "Some usage went unrecorded, so those costs are lower bounds." * (points["partial_usage_share"] > 0).any(),
        f"Left off, with a single system: {counted(len(parts) - len(drawn), 'benchmark')}." * (len(parts) > len(drawn)),
        *(
            f"Left off ({reason}): {_few(part['plain_name'].unique(maintain_order=True).to_list())}."
            for (reason,), part in absent.drop_nulls("left_out").group_by("left_out", maintain_order=True)
        ),
        canvas.exclusions_note(points),
    )
    title = f"{measures.title(canvas.shown[points['group'].to_list()])} against cost"
    chart = stacked(panels, canvas.size) | ({"resolve": {"scale": {"strokeDash": "independent"}}} if panels[1:] else {})
    named = points.with_columns(pl.col("is_invalid") & pl.col("letter").is_not_null())
    return Drawing(chart, report, named, note, [colour for colour, _ in looks.values()], title=title)


def _few(names: list[str]) -> str:
    return listed(names) if len(names) <= 2 else counted(len(names), "system")


def _lettered(points: pl.DataFrame, own: list[str]) -> pl.DataFrame:
    """In a crowd, only the frontier and the systems with a colour of their own have a letter and a whisker."""
    is_own = pl.col("system_name").is_in(own)
    is_featured = (pl.col("kind") == _BEST) | is_own
    is_named = is_featured | (points.height <= len(ascii_uppercase))
    return points.with_columns(
        pl.when(is_featured | (points.height <= _MAX_WHISKERS)).then(pl.col("low", "high")),
        letter=pl.when(is_named).then(
            is_named.cum_sum().replace_strict(dict(enumerate(ascii_uppercase, 1)), default=None)
        ),
        shade=pl.when(is_own & ~pl.col("is_invalid")).then("system_name").otherwise("kind"),
    )


def _panel(canvas: Canvas, points: pl.DataFrame, look: dict[str, Channel]) -> Spec:
    size, font = canvas.size, canvas.size.font
    heading = points["heading"][0]
    scores = canvas.score_axis(points, "score", "low", "high", metric=points["ranked_by"][0])
    points = points.with_columns(scores.clipped("low", "high")).filter(scores.holds("score"))
    costs = points["cost_per_trial_usd"].to_list() or [0]
    is_log = min(costs) > 0 and max(costs) > 10 * min(costs)
    scale: dict[str, Any] = {"type": "log" if is_log else "linear", "nice": False}
    scale |= {"domain": [min(costs) / 1.6, max(costs) * 1.6] if is_log else [0, max(costs) * 1.15 or 1]}
    axis = {"title": "Cost per trial" + " (log scale)" * is_log, "labelExpr": _DOLLARS, "grid": False}
    ticks = [n * 10.0**power for power in range(-7, 6) for n in ((1, 3) if max(costs) > 20 * min(costs) else (1, 2, 5))]
    axis |= {"values": ticks, "labelOverlap": True} if is_log else {"tickCount": 5}

    def at(y: str = "score") -> dict[str, Any]:
        return {"x": number("cost_per_trial_usd", scale=scale, axis=axis), "y": scores.channel(y, 5, grid=False)}

    tooltip = [word("name"), number("score", format=scores.format), number("cost_per_trial_usd", format="$.3r")]
    layers = [
        layer(points.drop_nulls("low"), "rule", "whisker", y2=end("high"), **at("low")),
        layer(points.filter(kind=_BEST), {"type": "line", "interpolate": "step-after"}, "trace", **at()),
        layer(points.filter(pl.col("letter").is_null()), "point", "outlined", tooltip=tooltip, **at(), **look),
    ]
    named = points.drop_nulls("letter")
    for is_filled in (False, True):
        part = named.filter((pl.col("shade").is_in([_BEATEN, _INVALID])) != is_filled)
        layers += [
            layer(part, {"type": "point", "size": font**2 * 1.6}, "outlined", tooltip=tooltip, **at(), **look),
            layer(
                part,
                {"type": "text", "fontSize": font * 0.9},
                "inverse" if is_filled else None,
                text=word("letter"),
                **at(),
            ),
        ]
    names = {letter: f"{letter}: {name}" for letter, name in named["letter", "name"].rows()}
    key = key_of_names(size, names, symbolSize=0, symbolStrokeWidth=0, labelOffset=0, gridAlign="each")
    dashes = word("letter", scale={"domain": list(names)}, legend=key)  # any channel would do: only its legend is drawn
    layers.append(layer(named.clear(), "rule", strokeDash=dashes))
    height = min(size.inner * 0.72, font * (26 if points.height > 3 else 14))
    return layered(layers, size.inner - font * 5, height, **panel_title(size, heading))
