"""The paragraphs that say what was left out and why, and what the scores then show. `methods.jinja` has the words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from evalsift.analyze.leads import MOST_COMPARED
from evalsift.errors import UsageError
from evalsift.policies import LOST, POLICIES
from evalsift.present import cells, measures, naming, standings
from evalsift.present.findings import findings
from evalsift.present.provenance import VERSION
from evalsift.present.scope import Scope
from evalsift.store.settings import rule_set_name
from evalsift.wording import counted, listed, one_line

_MOST_CAUSES = 5
_PARAGRAPH_END = "\0"  # no inert text has it


def paragraphs(scope: Scope, labels: str | None = None) -> list[str]:
    """The trials, what was left out, the statistics and any audit; then the findings about each benchmark's scores."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, extensions=["jinja2.ext.do"], finalize=lambda value: one_line(str(value))
    )
    template = Path(__file__).with_name("methods.jinja").read_text(encoding="utf-8").replace("\n\n", _PARAGRAPH_END)
    environment.filters |= {"counted": counted, "listed": listed, "number": "{:,}".format, "percent": cells.percent}
    environment.filters["passes"] = lambda n: "1 pass" if n == 1 else f"{n:,} passes"
    failures = scope.grouped("rule").report("failures").with_columns(n_kept=pl.col("n_trials") - pl.col("n_excluded"))
    text = environment.from_string(template).render(
        scope=scope,
        n=scope.summary,
        funnel=scope.report("exclusions").select(pl.selectors.integer().sum()).row(0, named=True),
        definitions=measures.definitions(scope, only_unusual=False),
        version=VERSION,
        rules=rule_set_name(scope.session.snapshot.settings.rules),
        policies=POLICIES,
        left_out=list(_causes(scope, failures.filter(pl.col("n_excluded") > 0))),
        largest_effect="".join(standings.effects(scope.board)[:1]),
        n_lost_but_scored=failures.filter(pl.col("blame").is_in(LOST))["n_kept"].sum(),
        n_unknown_but_scored=failures.filter(blame="unknown")["n_kept"].sum(),
        most_compared=MOST_COMPARED,
        correction=standings.correction_text(scope.leads),
        interval=cells.interval,
        audit=labels and _audit(scope, labels),
        findings=findings(scope).to_dicts(),
    )
    return [" ".join(paragraph.split()) for paragraph in text.split(_PARAGRAPH_END) if paragraph.strip()]


def _audit(scope: Scope, labels: str) -> dict[str, Any]:
    """The audit's figures for all the trials, and in `groups` those of each group that has a corrected score."""
    whole = scope.grouped().report("audit", labels=labels).row(0, named=True)
    if not whole["n_labelled"]:
        raise UsageError(f"{labels} labels none of the selected failures.")
    groups = scope.report("audit", labels=labels).filter("has_score", pl.col("n_labelled") > 0)
    groups = groups.drop_nulls("corrected_rate")
    largest_change = (groups["corrected_rate"] - groups["success_rate"]).abs().max()
    return whole | {"groups": groups.to_dicts(), "largest_change": largest_change}


def _causes(scope: Scope, left_out: pl.DataFrame) -> Iterator[tuple[str, int, list[tuple[int, str]]]]:
    """Each blame, its number of trials, and its commonest causes."""
    phrases = naming.cause_phrases(scope.session.snapshot)
    words = [naming.whose_limit(phrases.get(cause, cause), rule) for cause, rule in left_out["cause", "rule"].rows()]
    causes = left_out.group_by("blame", words=pl.Series(words, dtype=pl.String)).agg(n=pl.col("n_excluded").sum())
    causes = causes.sort(-pl.col("n").sum().over("blame"), "blame", -pl.col("n"), "words")
    for (blame,), part in causes.group_by("blame", maintain_order=True):
        rows = part["n", "words"].rows()
        if len(rows) > _MOST_CAUSES + 1:
            rows[_MOST_CAUSES:] = [(sum(n for n, _ in rows[_MOST_CAUSES:]), "other causes")]
        yield blame, int(part["n"].sum()), rows
