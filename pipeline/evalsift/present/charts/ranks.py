"""The chart of how the ranking changes from policy to policy."""

from typing import Any

import polars as pl

from evalsift.present import standings
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.layers import Channel, category, end, layer, layered, number, stacked, word
from evalsift.present.charts.size import Size
from evalsift.wording import counted

# From the policy that leaves out least. The last goes by rewards instead of blames.
_POLICIES = ("as-run", "strict", "exclude-infra", "scored-only")
_RANKS = [standings.rank_column(policy) for policy in _POLICIES]
_ALL_NAMED = 20
_MOST_MOVERS = 6
_MOST_PANELS = 6
_POINTER = 0.3  # of the distance between two policies


def ranks(canvas: Canvas) -> Drawing:
    report = standings.across_policies(canvas.scope)
    field = canvas.placed(report, *_RANKS, "places_moved").drop_nulls("places_moved")
    field = require(field.filter(pl.len().over("benchmark_name") > 1), "no benchmark has two ranked systems")
    # Where no line could slope, the picture would say less than the sentence.
    require(field.filter(pl.col("places_moved") > 0), "every policy gives the same ranks")
    moves = pl.col("places_moved")
    field = field.filter(moves.max().over("benchmark_name") > 0).with_columns(
        is_mover=(moves > 0) & (moves.rank("ordinal", descending=True).over("benchmark_name") <= _MOST_MOVERS)
    )
    parts = field.partition_by("benchmark_name", maintain_order=True)
    field = pl.concat(parts[:_MOST_PANELS])
    looks = {name: canvas.look(name) for name in field.filter("is_mover")["system_name"]}
    panels = [_panel(canvas.size, part, looks) for part in parts[:_MOST_PANELS]]
    is_crowded = any(part.height > _ALL_NAMED for part in parts)
    note = sentences(
        "Each line is a system.",
        f"Those that move furthest are marked{' and named' * is_crowded}.",
        "A line breaks where a policy gives no rank." * (field.select(_RANKS).null_count().sum_horizontal().item() > 0),
        standings.moves_text(
            field, canvas.full_names(field, "plain_name").to_list(), canvas.groups.height == report.height
        ),
        f"There was no room for {counted(len(parts) - len(panels), 'further benchmark')}." * (len(panels) < len(parts)),
    )
    return Drawing(stacked(panels, canvas.size), report, field, note, [colour for colour, _ in looks.values()])


def _panel(size: Size, field: pl.DataFrame, looks: dict[str, tuple[str, str]]) -> Any:
    font, last = size.font, len(_POLICIES) - 1
    points = pl.concat(
        field.select("group", "name", "system_name", "is_mover", x=index, policy=pl.lit(policy), rank=column)
        for index, (policy, column) in enumerate(zip(_POLICIES, _RANKS, strict=True))
    )
    named = field if field.height <= _ALL_NAMED else field.filter("is_mover")
    named = named.with_columns(rank=pl.coalesce(_RANKS[::-1])).sort("rank", "group")
    names = [size.wrap(name, size.inner * (0.5 if size.is_wide else 0.44), 3) for name in named["name"]]
    width = size.inner - max(size.measure(line) for lines in names for line in lines) - font * 4.2
    best, worst = points.select(pl.col("rank").min(), worst=pl.col("rank").max()).row(0)
    heights = [font * (1.1 * len(lines) + 0.3) for lines in names]
    span = worst - best + 1
    height = max(sum(heights) * 1.1, min(span * font * 1.6, font * 30))
    per_point = span / height  # in ranks
    centres = _spread(named["rank"].to_list(), [each * per_point for each in heights], best - 0.5, worst + 0.5)
    named = named.with_columns(
        x=last + 0.06,
        x_end=last + _POINTER,
        centre=pl.Series(centres, dtype=pl.Float64),
        text=pl.Series(["\n".join(lines) for lines in names]),
        rise=pl.Series([font * 0.55 * (len(lines) - 1) * per_point for lines in names]),
    ).with_columns(first_line=pl.col("centre") - pl.col("rise"))

    labels = [policy.split("-") if width < font * 26 and policy != "as-run" else [policy] for policy in _POLICIES]
    labels = [[f"{lines[0]}-", lines[1]] if lines[1:] else lines for lines in labels]
    x_axis = {"title": "Policy", "values": list(range(last + 1)), "labelExpr": f"{labels}[datum.value]"}
    x = number("x", scale={"domain": [-0.12, last + _POINTER], "nice": False}, axis=x_axis | {"domain": False})
    step = next(n for n in (1, 2, 5, 10, 20, 50, 100, span) if n / per_point >= font * 1.3 or n == span)
    ticks = [best, *(n for n in range(0, worst + 1, step) if (n - best) / per_point >= font)]
    y_axis = {"title": "Rank", "values": ticks, "format": "d", "grid": False}

    def y(field: str) -> Channel:
        scale = {"domain": [best - 0.5, worst + 0.5], "reverse": True, "nice": False, "zero": False}
        return number(field, scale=scale, axis=y_axis)

    colour = category("system_name", list(looks))
    shapes = {"domain": list(looks), "range": [shape for _, shape in looks.values()]}
    placing: dict[str, Any] = {"x": x, "y": y("rank"), "tooltip": [word("name"), word("policy"), number("rank")]}
    movers, others = points.filter("is_mover"), points.filter(~pl.col("is_mover"))
    layers = [
        layer(others, "line", "backdrop", detail=word("group"), **placing),
        layer(named, "rule", "pointer", x=x, x2=end("x_end"), y=y("rank"), y2=end("centre")),
        layer(movers, "line", color=colour, detail=word("group"), **placing),
        layer(movers, "point", color=colour, shape=word("system_name", scale=shapes, legend=None), **placing),
        layer(
            named.with_columns(x="x_end"),
            {"type": "text", "align": "left", "dx": font * 0.3},
            x=x,
            y=y("first_line"),
            text=word("text"),
        ),
    ]
    title = {"title": {"text": size.wrap(field["heading"][0], size.inner, 1)}} if field["heading"][0] else {}
    return layered(layers, width, height, **title)


def _spread(wanted: list[float], heights: list[float], low: float, high: float) -> list[float]:
    """Centres for labels of these heights, in order, near those `wanted`, so that none overlaps the next."""
    centres, edge = [], low
    for centre, height in zip(wanted, heights, strict=True):
        centres.append(max(centre, edge + height / 2))
        edge = centres[-1] + height / 2
    edge = high
    for index in reversed(range(len(centres))):
        centres[index] = min(centres[index], edge - heights[index] / 2)
        edge = centres[index] - heights[index] / 2
    return centres
