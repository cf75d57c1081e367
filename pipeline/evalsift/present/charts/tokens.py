"""The chart of tokens by kind."""

import polars as pl

from evalsift.present.cells import percent
from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.failures import stacked_bars
from evalsift.present.charts.layers import category, legend, number, word
from evalsift.present.charts.rows import Rows

_KINDS = ("cache read", "cache write", "other input", "other output", "reasoning")
COLOURED = (*_KINDS, "input", "output")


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
    roles = {kind: f"part {index}" for index, kind in enumerate(_KINDS) if kind in parts["kind"]}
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
