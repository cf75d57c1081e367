"""What `compare --fail-if-worse` prints for a person: in the terminal, or as Markdown for a CI job to post."""

from typing import Any

import polars as pl

from evalsift.present import cells
from evalsift.present.formats import markdown_table, markdown_text
from evalsift.present.terminal import layout, terminal_width
from evalsift.wording import group_name, listed, one_line

_TASKS_NAMED = 10
_HEADERS = ("", "A", "B", "difference", "95% interval", "shared tasks", "left out of A", "left out of B")


def outcomes(judged: pl.DataFrame) -> list[str]:
    """A line for each row of `analyze.gate.judge`."""
    return [
        f"{row['outcome'].replace('_', ' ').capitalize()} on {_name(row)}: {one_line(row['reason'])}"
        for row in judged.iter_rows(named=True)
    ]


def summary(judged: pl.DataFrame, as_markdown: bool) -> str:
    """The outcomes, the figures of the rows that could be judged, and the tasks that fell in a regression."""
    heading = "passed" if judged["is_accepted"].all() else "failed"
    points = [f"A is {one_line(judged['a'][0])}, and B is {one_line(judged['b'][0])}.", *outcomes(judged)]
    for row in judged.filter(outcome="regression").iter_rows(named=True):
        points.append(f"Worse on {_name(row)}: {listed(one_line(row['tasks_down']).split('; '), _TASKS_NAMED)}.")
    rows = [_figures(row) for row in judged.iter_rows(named=True) if row["outcome"] in ("passed", "regression")]
    columns = list(map(cells.Column, _HEADERS, zip(*rows, strict=True), map(bool, _HEADERS)))
    if as_markdown:
        bullets = "\n".join(f"- {markdown_text(text)}" for text in points)
        parts = [f"### evalsift: {heading}", bullets, markdown_table(columns)]
    else:
        parts = ["\n".join(layout(columns, terminal_width())) if rows else "", "\n".join(points)]
    return "\n\n".join(filter(None, parts)).rstrip()


def _figures(row: dict[str, Any]) -> list[str]:
    if row["ranked_by"] == "mean_reward":
        names = ("mean_reward_a", "mean_reward_b", "difference", "ci_low", "ci_high")
        *scores, low, high = (cells.reward(row[name]) for name in names)
        scores.append(f"{low} to {high}")
    else:
        scores = [cells.percent(row["rate_a"]), cells.percent(row["rate_b"]), cells.points(row["difference"])]
        scores.append(cells.interval(row["ci_low"], row["ci_high"]).removesuffix("%"))
    return [_name(row), *scores, *(f"{row[name]:,}" for name in ("n_tasks", "n_excluded_a", "n_excluded_b"))]


def _name(row: dict[str, Any]) -> str:
    names = list(row)
    return group_name(row, names[: names.index("is_accepted")])
