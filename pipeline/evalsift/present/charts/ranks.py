"""The chart of how the ranking changes from policy to policy."""

from typing import Any

import polars as pl

from evalsift.present import standings
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.layers import (
    RIGHT_EDGE,
    Spec,
    category,
    key_of_names,
    layer,
    layered,
    number,
    panel_title,
    points_of,
    stacked,
    word,
)
from evalsift.present.charts.size import Size
from evalsift.wording import counted

# From the policy that leaves out least. The last goes by rewards instead of blames.
_POLICIES = ("as-run", "strict", "exclude-infra", "scored-only")
_RANKS = [standings.policy_columns(policy)[1] for policy in _POLICIES]
_ALL_NAMED = 20
_MOST_MOVERS = 6
_MOST_PANELS = 6
_DASHES = ([1, 0], [5, 2], [1.5, 1.5], [6, 2, 1.5, 2], [9, 3], [3, 3])


def ranks(canvas: Canvas) -> Drawing:
    report = standings.across_policies(canvas.scope)
    field = canvas.placed(report, *_RANKS, "places_moved", "status").drop_nulls("places_moved")
    field = require(field.filter(pl.len().over("benchmark_name") > 1), "no benchmark has two ranked systems")
    # Where no line could slope, the picture would say less than the sentence.
    require(field.filter(pl.col("places_moved") > 0), "every policy gives the same ranks")
    moves = pl.col("places_moved")
    field = field.filter(moves.max().over("benchmark_name") > 0).with_columns(
        is_mover=(moves > 0) & (moves.rank("ordinal", descending=True).over("benchmark_name") <= _MOST_MOVERS)
    )
    parts = field.partition_by("benchmark_name", maintain_order=True)
    field = pl.concat(parts[:_MOST_PANELS])
    looks = canvas.looks(field.filter("is_mover")["system_name"])
    panels = [_panel(canvas.size, part, looks) for part in parts[:_MOST_PANELS]]
    note = sentences(
        "Each line is a system.",
        "Those that move furthest are marked.",
        "A line breaks where a policy gives no rank." * (field.select(_RANKS).null_count().sum_horizontal().item() > 0),
        f"Among those shown, {standings.moves_text(field.with_columns(_name=canvas.full_names(field, 'plain_name')))}",
        f"There was no room for {counted(len(parts) - len(panels), 'further benchmark')}." * (len(panels) < len(parts)),
    )
    return Drawing(stacked(panels, canvas.size), report, field, note, [colour for colour, _ in looks.values()])


def _panel(size: Size, field: pl.DataFrame, looks: dict[str, tuple[str, str]]) -> Spec:
    """A few systems are named beside their last rank. Among many, a legend names those that move."""
    font = size.font
    points = pl.concat(
        field.select("group", "name", "system_name", "is_mover", policy=pl.lit(policy), rank=column)
        for policy, column in zip(_POLICIES, _RANKS, strict=True)
    )
    room = size.inner * (0.5 if size.is_wide else 0.44)
    ends = (
        field.with_columns(text=pl.Series(["\n".join(size.wrap(name, room, 3)) for name in field["name"]]))
        .group_by(rank=pl.coalesce(_RANKS[::-1]), maintain_order=True)
        .agg(pl.col("text").str.join(";\n"))
        .with_columns(n_lines=pl.col("text").str.count_matches("\n") + 1)
    )
    best, worst = points.select(pl.col("rank").min(), worst=pl.col("rank").max()).row(0)
    lines_needed = (worst - best + 1) * (1.1 * max(ends["n_lines"]) + 0.5)
    is_crowded = field.height > _ALL_NAMED or lines_needed > 3 * _ALL_NAMED
    height = font * (26 if is_crowded else lines_needed)
    width = size.inner - font * 5 - (0 if is_crowded else room)

    x_axis = {"title": "Policy", "labelAngle": 0, "domain": False}
    x_axis |= {"labelExpr": "split(replace(datum.label, /(..[^s])-/, '$1- '), ' ')"} if width < font * 26 else {}
    y_axis = {"title": "Rank", "format": "d", "tickMinStep": 1, "tickCount": min(worst, _ALL_NAMED), "grid": False}
    y = number("rank", scale={"domain": [best - 0.5, worst + 0.5], "reverse": True, "nice": False}, axis=y_axis)
    x = word("policy", scale={"domain": _POLICIES, "type": "point", "padding": 0.15}, axis=x_axis)
    placing: dict[str, Any] = {"x": x, "y": y, "tooltip": [word("name"), word("policy"), number("rank")]}
    key = key_of_names(size, dict(field.filter("is_mover")["system_name", "name"].rows())) if is_crowded else None
    dashes = word("group", scale={"range": _DASHES}, legend=None)
    movers, others = points.filter("is_mover"), points.filter(~pl.col("is_mover"))
    layers = [
        layer(others, "line", "backdrop", detail=word("group"), **placing),
        layer(movers, "line", stroke=category("system_name", list(looks)), strokeDash=dashes, **placing),
        layer(movers, "point", **points_of("system_name", looks, key), **placing),
    ]
    if not is_crowded:
        centred = {"expr": f"(1 - length(split(datum.text, '\\n'))) * {font * 0.55}"}
        beside = {"type": "text", "align": "left", "dx": font * 0.3, "dy": centred}
        layers.append(layer(ends, beside, x=RIGHT_EDGE, y=y, text=word("text")))
    return layered(layers, width, height, **panel_title(size, field["heading"][0]))
