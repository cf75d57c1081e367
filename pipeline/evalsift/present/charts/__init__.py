"""The charts, by name. Each is drawn from a report, which holds all of its statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.present.charts import activity, curves, failures, labels, outages, scores, spend, tasks
from evalsift.present.charts.canvas import Canvas, Drawing, NothingToDrawError
from evalsift.present.charts.theme import SIZES, finished
from evalsift.present.scope import Scope
from evalsift.wording import suggest


@dataclass(frozen=True)
class Kind:
    """`report` is the report whose own options the chart takes."""

    title: str
    draw: Callable[[Canvas], Drawing]
    report: str | None = None


CHARTS = {
    "leaderboard": Kind("Success rate, with intervals", scores.leaderboard, "leaderboard"),
    "exclusions": Kind("Success rate as run and after exclusion, with bounds", scores.exclusions),
    "blame": Kind("Whose fault the failures were", failures.blame),
    "causes": Kind("Causes of failure", failures.causes),
    "confusion": Kind("Confusion matrix", labels.confusion, "confusion"),
    "tier-labels": Kind("Success by tier and label", labels.tier_labels),
    "tasks": Kind("Success on each task", tasks.tasks),
    "frontier": Kind("Success against cost", spend.frontier, "frontier"),
    "tokens": Kind("Tokens by kind", spend.tokens),
    "pass-at-k": Kind("Success over repeated attempts", curves.pass_at_k, "pass-at-k"),
    "budget-curve": Kind("Success within a budget of tool calls", curves.budget_curve, "budget-curve"),
    "outages": Kind("Outages", outages.outages, "outages"),
    "file-activity": Kind("Activity in the watched directories", activity.file_activity, "file-activity"),
}


@dataclass(frozen=True)
class Figure:
    """A themed chart, the rows behind it, and its caption."""

    name: str
    chart: alt.TopLevelMixin
    data: pl.DataFrame
    caption: str


def kind_of(name: str) -> Kind:
    if kind := CHARTS.get(name.replace("_", "-")):
        return kind
    raise UsageError(f"There is no chart {name!r}.{suggest(name, CHARTS)} Use {', '.join(CHARTS)}.")


def chart(
    session: Session,
    name: str,
    *,
    by: str | Sequence[str] | None = None,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
    width: str = "screen",
    top: int | None = None,
    **options: Any,
) -> alt.TopLevelMixin:
    """One chart. `width` is `screen`, `one-column` or `two-column`; `top` keeps the leaderboard's first rows."""
    return figure(Scope.of(session, by, policy, weight, where), name, width, top, **options).chart


def figure(scope: Scope, name: str, width: str = "screen", top: int | None = None, **options: Any) -> Figure:
    """Raises `NothingToDrawError` if the store lacks the chart's data."""
    name, kind = name.replace("_", "-"), kind_of(name)
    if width not in SIZES:
        raise UsageError(f"There is no width {width!r}. Use {', '.join(SIZES)}.")
    if top is not None and top < 1:
        raise UsageError(f"--top takes a number from 1 up, not {top}.")
    if options and not kind.report:
        raise UsageError(f"The {name} chart has no option --{next(iter(options)).replace('_', '-')}.")
    canvas = Canvas(scope, SIZES[width], top, options)
    # Altair would otherwise check every part against its schema as it is made, which takes most of the time.
    with debug_mode(False):
        try:
            drawing = kind.draw(canvas)
        except NothingToDrawError as lack:
            raise NothingToDrawError(f"There is nothing to draw in the {name} chart: {lack}.") from None
        terms = scope.terms + canvas.left_off
        shown = " ".join(filter(None, [drawing.note * canvas.size.has_title, terms, drawing.key]))
        caption = f"{kind.title}. {drawing.note} {terms}"
        themed = finished(drawing.chart, canvas.size, kind.title, shown, caption)
    return Figure(name, themed, drawing.data, caption)
