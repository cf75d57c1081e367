"""The charts, by name. Each is drawn from a report, which holds all of its statistics."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalsift.errors import UsageError
from evalsift.present import measures, standings
from evalsift.present import options as choices
from evalsift.present.charts import (
    activity,
    curves,
    failures,
    frontier,
    labels,
    outages,
    ranks,
    scaffolds,
    scores,
    tasks,
    theme,
    tokens,
)
from evalsift.present.charts.canvas import Canvas, Drawing, NothingToDrawError, sentences
from evalsift.present.charts.layers import Spec
from evalsift.present.naming import MARKS
from evalsift.present.palette import THEMES
from evalsift.present.scope import Scope
from evalsift.wording import suggest


@dataclass(frozen=True)
class Kind:
    """`report` is the report whose own options the chart takes."""

    title: str
    draw: Callable[[Canvas], Drawing]
    report: str | None = None


CHARTS = {
    "leaderboard": Kind("Scores, with intervals", scores.leaderboard, "leaderboard"),
    "exclusions": Kind("Scores as run and after exclusion, with bounds", scores.exclusions),
    "ranks": Kind("Rank under each policy", ranks.ranks),
    "differences": Kind("The leader's lead over each other system", scores.differences),
    "blame": Kind("Outcomes of trials", failures.blame),
    "causes": Kind("Causes of failure", failures.causes),
    "confusion": Kind("Confusion matrix", labels.confusion, "confusion"),
    "tier-labels": Kind("Scores by tier and label", labels.tier_labels),
    "tasks": Kind("Scores on each task", tasks.tasks),
    "scaffolds": Kind("Each model under each agent", scaffolds.scaffolds, "scaffolds"),
    "frontier": Kind("Success against cost", frontier.frontier, "frontier"),
    "tokens": Kind("Tokens by kind", tokens.tokens),
    "pass-at-k": Kind("Success over repeated attempts", curves.pass_at_k, "pass-at-k"),
    "budget-curve": Kind("Success within a budget of tool calls", curves.budget_curve, "budget-curve"),
    "outages": Kind("Outages", outages.outages, "outages"),
    "file-activity": Kind("Activity in the watched directories", activity.file_activity, "file-activity"),
}
_WITHOUT_SCORES = ("confusion", "tokens", "outages", "file-activity")


@dataclass(frozen=True)
class Figure:
    """A themed chart, the rows behind it, and its `width` in points. `configs` has its `config` in each theme."""

    name: str
    spec: Spec
    data: pl.DataFrame
    width: float
    configs: dict[str, dict[str, Any]]
    heading: str
    note: str

    @property
    def caption(self) -> str:
        return sentences(f"{self.heading}.", self.note)


def kind_of(name: str) -> Kind:
    if kind := CHARTS.get(name.replace("_", "-")):
        return kind
    raise UsageError(f"There is no chart {name!r}.{suggest(name, CHARTS)} Use {', '.join(CHARTS)}.")


def authored(scope: Scope, name: str, given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Figure:
    """A figure with the options `given`, then those under `[charts]`, then `defaults`."""
    configured = choices.configured(scope.session.snapshot.settings.charts, CHARTS, name.replace("_", "-"))
    return figure(scope, name, defaults or {}, configured, given)


def figure(scope: Scope, name: str, *layers: Mapping[str, Any]) -> Figure:
    """Each layer has `Options` or those of the chart's report, and a later one wins. Raises `NothingToDrawError`."""
    name, kind = name.replace("_", "-"), kind_of(name)
    options = choices.chosen(*({key: layer[key] for key in layer if key in choices.NAMES} for layer in layers))
    others = {key: value for layer in layers for key, value in layer.items() if key not in choices.NAMES}
    if others and not kind.report:
        raise UsageError(f"The {name} chart has no option --{next(iter(others)).replace('_', '-')}.")
    _check_colours(scope, options.colors)
    canvas = Canvas(scope, options, others)
    try:
        drawing = kind.draw(canvas)
    except NothingToDrawError as lack:
        raise NothingToDrawError(f"There is nothing to draw in the {name} chart: {lack}.") from None
    title, benchmarks = drawing.title or kind.title, drawing.drawn["benchmark_name"].unique()
    note = sentences(
        drawing.note,
        MARKS["invalid"] * drawing.drawn["is_invalid"].any(),
        MARKS["unfinished"] * drawing.drawn["is_unfinished"].any(),
        "" if name in _WITHOUT_SCORES else measures.definitions(scope, among=benchmarks.to_list()),
        scope.terms_of(drawing.data) if drawing.terms is None else drawing.terms,
        scope.restriction,
        standings.left_off(scope, options),
    )
    place = f" on {benchmarks[0]}" if len(benchmarks) == 1 and benchmarks[0] else ""
    configs = {each: theme.config(canvas, THEMES[each], drawing) for each in THEMES}
    spec = drawing.chart | {"description": sentences(f"{title}{place}.", note), "config": configs[options.theme]}
    _frame(spec, canvas, title, note)
    return Figure(name, spec, drawing.data, options.points, configs, title + place, note)


def _frame(chart: Spec, canvas: Canvas, title: str, note: str) -> None:
    """Give the chart its whole width, and the words above it."""
    size = canvas.size
    has_note = size.has_title if canvas.options.note is None else canvas.options.note
    lines = size.wrap(note, size.inner) if has_note else []
    if "layer" in chart:
        chart |= {"width": size.width, "autosize": {"type": "fit-x", "contains": "padding"}}
        if "title" in chart:  # the heading of a lone panel
            title = f"{title} on {' '.join(chart['title']['text'])}"
    if size.has_title:
        chart["title"] = {"text": size.wrap(title, size.inner / 1.35), "subtitle": lines, "fontSize": size.font * 1.25}
    elif lines:
        chart["title"] = {"text": lines, "fontWeight": "normal"}


def _check_colours(scope: Scope, colors: Mapping[str, str]) -> None:
    for name, colour in colors.items():
        if re.fullmatch("#([0-9a-fA-F]{3}){1,2}", colour):
            continue
        import altair as alt

        if colour not in alt.ColorName.resolve_references()["enum"]:
            raise UsageError(f"{colour!r} is no colour for {name}. Give one as #1f77b4 or steelblue.")
    if colors and "system" in scope.by:
        known = [*scope.whole().board["system"].drop_nulls(), *THEMES["light"], *tokens.COLOURED]
        for name in (name for name in colors if name not in known):
            scope.session.snapshot.warn(
                f"No system or blame is called {name!r}, so its colour is unused.{suggest(name, known)}"
            )
