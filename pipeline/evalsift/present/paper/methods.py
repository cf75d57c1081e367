"""The paragraphs that say, from the data, what was excluded and why, and what the scores then show."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalsift.analyze.leads import CORRECTION, MOST_COMPARED
from evalsift.analyze.steps.compare import SIGNIFICANCE
from evalsift.policies import LOST, POLICIES
from evalsift.present import naming, standings
from evalsift.present.cells import interval, p_value, percent, points
from evalsift.present.findings import score
from evalsift.present.provenance import VERSION
from evalsift.present.scope import Scope
from evalsift.store.settings import rule_set_name
from evalsift.wording import counted, listed

_BLAME_WORDS = {
    "infra": "infrastructure",
    "config": "the experiment's configuration",
    "model": "the system under test",
    "unknown": "no known party",
}
_UNCOUNTED = {
    "n_unfinished": "unfinished",
    "n_unreadable": "unreadable",
    "n_never_attempted": "never attempted",
    "n_not_scored": "never meant to be scored",
    "n_superseded": "superseded by a retry",
    "n_duplicate": "copies of another",
}
_MOST_NAMED = 5


def paragraphs(scope: Scope) -> list[str]:
    """The methods, and then a paragraph of results for each benchmark with ranked systems."""
    methods = " ".join([*_trials(scope), *_exclusions(scope), *_estimates(scope)])
    return [methods, *_results(scope)]


def _trials(scope: Scope) -> Iterator[str]:
    counts, settings = scope.summary, scope.session.snapshot.settings
    yield (
        f"We analysed {counted(counts['n_trials'], 'trial')} of {counted(counts['n_systems'], 'system')} on "
        f"{counted(counts['n_tasks'], 'task')} of {listed(list(map(str, counts['benchmarks'])), _MOST_NAMED)}, "
        f"from {counted(counts['n_runs'], 'run')}.{scope.restriction}"
    )
    funnel = scope.report("exclusions")
    if uncounted := [f"{words} ({n:,})" for name, words in _UNCOUNTED.items() if (n := funnel[name].sum())]:
        yield f"We did not count further trial records that were {listed(uncounted)}."
    if n_missing := funnel["n_not_found"].sum():
        yield f"No record was found of {counted(int(n_missing), 'planned trial')}."
    scorer = f" from the scorer {settings.scorer}" if settings.scorer else ""
    yield f"A trial passed if its reward{scorer} was at least {settings.pass_threshold:g}."
    own = counts["n_decided_by_user"]
    yield (
        f"Each failure was given a blame and a cause from its logs by evalsift {VERSION}, with the "
        f"{rule_set_name(settings.rules)} rules" + (f"; we set {own:,} of these verdicts ourselves." if own else ".")
    )


def _exclusions(scope: Scope) -> Iterator[str]:
    counts, board = scope.summary, scope.board
    yield f"Under the {scope.policy} policy, {POLICIES[scope.policy]}."
    failures = scope.grouped().report("failures").sort("n_excluded", descending=True, maintain_order=True)
    if not counts["n_excluded"]:
        yield "No trial was excluded."
    else:
        parts = []
        for (blame,), causes in failures.filter(pl.col("n_excluded") > 0).group_by("blame", maintain_order=True):
            named = ", ".join(f"{cause.replace('_', ' ')} {n:,}" for cause, n in causes["cause", "n_excluded"].rows())
            parts.append(f"{causes['n_excluded'].sum():,} attributed to {_BLAME_WORDS.get(blame, blame)} ({named})")
        part = f"{counts['n_excluded']:,} of {counted(counts['n_trials'], 'trial')}"
        share = percent(counts["n_excluded"] / counts["n_trials"])
        yield f"This excluded {part} ({share}): {listed(parts)}."
        lifts = (
            board.filter("has_score")
            .with_columns(lift=(pl.col("success_rate") - pl.col("as_run_rate")).round(9))
            .drop_nulls("lift")
        )
        for row in (
            lifts.sort("lift", descending=True, maintain_order=True)
            .head(1)
            .filter(pl.col("lift") > 0)
            .iter_rows(named=True)
        ):
            yield (
                "Exclusion removes only failures, so it is unbiased only if the lost trials resemble the rest; "
                f"its largest effect was on {_name(row, scope)}, from {percent(row['as_run_rate'])} as run to "
                f"{percent(row['success_rate'])}."
            )
        if n_emptied := int(scope.report("exclusions")["n_tasks_lost"].sum()):
            yield f"In {counted(n_emptied, 'case')} a system had no scored trial of a task, which its score then omits."
    kept = failures.group_by("blame").agg((pl.col("n_trials") - pl.col("n_excluded")).sum().alias("n"))
    if n_kept := int(kept.filter(pl.col("blame").is_in(LOST))["n"].sum()):
        yield f"The scores include {counted(n_kept, 'failure')} attributed to infrastructure or configuration."
    if n_unknown := int(kept.filter(blame="unknown")["n"].sum()):
        yield f"We counted {counted(n_unknown, 'failure')} of unknown cause against the systems."
    if counts["n_unchecked"]:
        n_failures = counted(counts["n_trials"] - counts["n_passed"], "failure")
        yield f"For {counts['n_unchecked']:,} of {n_failures} there were no logs to check for infrastructure trouble."


def _estimates(scope: Scope) -> Iterator[str]:
    yield {
        "task": "A score is the mean over tasks of each task's pass rate.",
        "trial": "A score is the share of scored trials that passed.",
    }[scope.weight]
    yield (
        "Intervals are 95% Wilson intervals at an effective sample size that treats tasks, not trials, as independent."
    )
    invalid = scope.board.filter(status="invalid")
    if invalid.height:
        named = [f"{_name(row, scope)} ({row['reasons']})" for row in invalid.iter_rows(named=True)]
        yield f"We mark as invalid: {listed(named, _MOST_NAMED)}."
    if standings.leads(scope).height:
        is_cut = (standings.ranked(scope)["benchmark"].value_counts()["count"] > MOST_COMPARED).any()
        yield (
            "Systems were compared on the tasks that both were scored on, by a two-sided paired sign-flip test with "
            + CORRECTION
            + (f" among each benchmark's first {MOST_COMPARED}." if is_cut else ".")
        )


def _results(scope: Scope) -> Iterator[str]:
    ranked, leads = standings.ranked(scope), standings.leads(scope)
    for field in ranked.partition_by("benchmark", maintain_order=True) if ranked.height else []:
        first = field.row(0, named=True)
        verb = "scored" if field.height == 1 else "tied for first at" if field["rank"][1] == 1 else "ranked first with"
        sentences = [
            f"On {first['benchmark']}, {first['system']} {verb} {score(first)}, with a 95% interval of "
            f"{interval(first['ci_low'], first['ci_high'])}."
        ]
        if first["status"] != "valid":
            sentences.append(f"That score is {first['status']}: {first['reasons']}.")
        rivals = leads.filter(pl.col("benchmark").eq_missing(first["benchmark"])).drop_nulls("p_corrected")
        for rival in rivals.head(1).iter_rows(named=True):
            sentences.append(
                f"Its lead over {rival['other']} was {points(rival['lead'])} on "
                f"{counted(rival['n_tasks'], 'shared task')} "
                f"(95% interval {interval(rival['ci_low'], rival['ci_high']).removesuffix('%')}; "
                f"corrected {p_value(rival['p_corrected'], named=True)})."
            )
        if close := rivals.filter(~pl.col("is_shown"))["other"].to_list():
            sentences.append(
                f"At the {SIGNIFICANCE:.0%} level, it could not be told apart from {listed(close, _MOST_NAMED)}."
            )
        if beaten := rivals.filter("is_shown")["other"].to_list():
            sentences.append(f"It was significantly better than {listed(beaten, _MOST_NAMED)}.")
        yield " ".join([*sentences, *_other_leaders(scope, first)])


def _other_leaders(scope: Scope, first: dict[str, Any]) -> Iterator[str]:
    """The policies under which the leader is not first."""
    upsets: dict[str, list[str]] = {}
    for policy in POLICIES:
        field = standings.ranked(scope.under(policy)).filter(pl.col("benchmark").eq_missing(first["benchmark"]))
        for own in field.filter(pl.col("rank") > 1, system=first["system"]).iter_rows(named=True):
            rival = field.row(0, named=True)
            outcome = f"{rival['system']} was first, with {score(rival)} against {score(own)}"
            upsets.setdefault(outcome, []).append(policy)
    for outcome, policies in upsets.items():
        terms = "policies" if policies[1:] else f"policy, in which {POLICIES[policies[0]]}"
        yield f"Under the {listed(policies)} {terms}, {outcome}."


def _name(row: dict[str, object], scope: Scope) -> str:
    heading, name = naming.heading_and_name(row, scope.by)
    return f"{name} on {heading}" if heading and len(scope.summary["benchmarks"]) > 1 else name
