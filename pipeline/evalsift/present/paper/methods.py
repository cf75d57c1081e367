"""The paragraphs that say, from the data, what was excluded and why, and what the scores then show."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalsift.analyze.leads import MOST_COMPARED
from evalsift.analyze.significance import SIGNIFICANCE
from evalsift.policies import LOST, POLICIES
from evalsift.present import audit, naming, standings
from evalsift.present.cells import p_value, percent
from evalsift.present.provenance import VERSION
from evalsift.present.scope import Scope
from evalsift.present.standings import gap_text, interval_text, score_text
from evalsift.store.settings import Scoring, rule_set_name
from evalsift.wording import counted, listed

Row = dict[str, Any]
_POLICY_WORDS = {
    "as-run": "We scored every trial as it ran, counting one with no reward as a failure.",
    "exclude-infra": "We excluded failures attributed to infrastructure or to the experiment's configuration.",
    "strict": "We excluded failures attributed to infrastructure or to the experiment's configuration, "
    "unless the system under test could have forged the evidence.",
    "scored-only": "We excluded every trial that received no reward.",
}
_BLAME_WORDS = {
    "infra": "Infrastructure",
    "config": "The experiment's configuration",
    "model": "The systems themselves",
    "unknown": "Unknown causes",
}
_UNCOUNTED = {
    "n_unfinished": "never finished",
    "n_unreadable": "could not be read",
    "n_never_attempted": "never started",
    "n_not_scored": "had no grading planned",
    "n_superseded": "a retry replaced",
    "n_duplicate": "repeated another record",
}
_MOST_NAMED = 3
_MOST_CAUSES = 5


def paragraphs(scope: Scope, labels: str | None = None) -> list[str]:
    """The trials, the exclusions, the statistics and any audit; then the results on each ranked benchmark."""
    audited = [" ".join(audit.methods_sentences(scope, labels))] if labels else []
    return [*(" ".join(part(scope)) for part in (_trials, _exclusions, _estimates)), *audited, *_results(scope)]


def _trials(scope: Scope) -> Iterator[str]:
    counts, settings = scope.summary, scope.session.snapshot.settings
    yield (
        f"We analysed {counted(counts['n_trials'], 'trial')} of {counted(counts['n_systems'], 'system')} on "
        f"{counted(counts['n_tasks'], 'task')} of {listed(list(map(str, counts['benchmarks'])), _MOST_CAUSES)}, "
        f"from {counted(counts['n_runs'], 'run')}.{scope.restriction}"
    )
    funnel = scope.report("exclusions")
    uncounted = [(int(n), words) for name, words in _UNCOUNTED.items() if (n := funnel[name].sum())]
    if uncounted:
        (n_first, first), *rest = uncounted
        parts = [f"{counted(n_first, 'further trial')} that {first}", *(f"{n:,} that {words}" for n, words in rest)]
        yield f"We did not count {listed(parts)}."
    if n_missing := funnel["n_not_found"].sum():
        yield f"No record was found of {counted(int(n_missing), 'planned trial')}."
    yield from _pass_marks(scope)
    own, rules = counts["n_decided_by_user"], rule_set_name(settings.rules)
    yield (
        f"We attributed each failure to a cause from its logs, using evalsift {VERSION} with "
        + ("its default rules" if rules == "default" else f"the {rules} rules")
        + (f", and set {own:,} of these verdicts ourselves." if own else ".")
    )
    yield from _doubts(scope)


def _pass_marks(scope: Scope) -> Iterator[str]:
    """One sentence for each way in which benchmarks are scored."""
    settings, ways = scope.session.snapshot.settings, dict[str, list[str]]()
    board = scope.board if "benchmark" in scope.by else scope.grouped("benchmark").board
    for benchmark, metric in board["benchmark", "ranked_by"].unique(maintain_order=True).rows():
        own = settings.benchmarks.get(benchmark, Scoring())
        scorer = own.scorer or settings.scorer
        reward = f"its reward from the {scorer} scorer" if scorer else "its reward"
        mark = settings.pass_threshold if own.pass_threshold is None else own.pass_threshold
        if metric == "mean_reward":
            sign = ", negated since a lower score is better" if own.lower_is_better else ""
            way = f"a trial was measured by {reward}{sign}, with no pass mark"
        elif own.pass_categories:
            way = f"a trial passed if it was graded {' or '.join(own.pass_categories)}"
        else:
            way = f"a trial passed if {reward} was at {'most' if own.lower_is_better else 'least'} {mark:g}"
        ways.setdefault(way, []).append(str(benchmark))
    for way, benchmarks in ways.items():
        yield f"On {listed(benchmarks, _MOST_NAMED)}, {way}." if len(ways) > 1 else f"{way[0].upper()}{way[1:]}."


def _doubts(scope: Scope) -> Iterator[str]:
    def passes(name: str) -> str:
        return "1 pass" if scope.summary[name] == 1 else f"{scope.summary[name]:,} passes"

    if scope.summary["n_voided"]:
        yield f"We voided {passes('n_voided')} on review, and gave each a reward of 0."
    if scope.summary["n_cleared"]:
        yield f"We cleared {passes('n_cleared')} of doubt on review."
    if scope.summary["n_doubtful"]:
        yield f"The scores include {passes('n_doubtful')} that automatic checks flagged as doubtful."


def _exclusions(scope: Scope) -> Iterator[str]:
    counts = scope.summary
    yield _POLICY_WORDS[scope.policy]
    failures = scope.grouped("rule").report("failures")
    if counts["n_excluded"]:
        part = f"{counts['n_excluded']:,} of {counted(counts['n_trials'], 'trial')}"
        yield f"This policy, {scope.policy}, left out {part} ({percent(counts['n_excluded'] / counts['n_trials'])})."
        yield from _causes(failures.filter(pl.col("n_excluded") > 0))
        yield from _largest_effect(scope)
        if n_emptied := int(scope.report("exclusions")["n_tasks_lost"].sum()):
            yield f"In {counted(n_emptied, 'case')} a system had no scored trial of a task, which its score then omits."
    elif scope.policy != "as-run":
        yield "No trial met that condition."
    kept = failures.group_by("blame").agg((pl.col("n_trials") - pl.col("n_excluded")).sum().alias("n"))
    if n_kept := int(kept.filter(pl.col("blame").is_in(LOST))["n"].sum()):
        yield f"The scores include {counted(n_kept, 'failure')} attributed to infrastructure or configuration."
    if n_unknown := int(kept.filter(blame="unknown")["n"].sum()):
        yield f"We counted {counted(n_unknown, 'failure')} of unknown cause against the systems."
    if counts["n_unchecked"]:
        n_failures = counted(counts["n_failures"], "failure")
        yield f"For {counts['n_unchecked']:,} of {n_failures} there were no logs to check for infrastructure trouble."


def _causes(excluded: pl.DataFrame) -> Iterator[str]:
    words = list(map(naming.cause_phrase, excluded["cause"], excluded["rule"]))
    causes = excluded.with_columns(words=pl.Series(words)).group_by("blame", "words").agg(n=pl.col("n_excluded").sum())
    causes = causes.sort(-pl.col("n").sum().over("blame"), "blame", -pl.col("n"), "words")
    for (blame,), part in causes.group_by("blame", maintain_order=True):
        rows = part["words", "n"].rows()
        if len(rows) > _MOST_CAUSES + 1:
            rows[_MOST_CAUSES:] = [("other causes", sum(n for _, n in rows[_MOST_CAUSES:]))]
        detail = f": {listed(f'{n:,} through {words}' for words, n in rows)}"
        if len(rows) == 1:
            detail = f", {'all ' * (rows[0][1] > 1)}through {rows[0][0]}"
        total = "all of them" if part.height == causes.height and part["n"].sum() > 1 else f"{part['n'].sum():,}"
        yield f"{_BLAME_WORDS.get(blame, blame)} accounted for {total}{detail}."


def _largest_effect(scope: Scope) -> Iterator[str]:
    yield "Exclusion removes only failures, so it is unbiased only if the excluded trials resemble the rest."
    lift = (pl.col("score") - pl.col("as_run")).round(9)
    board = standings.scored(scope.board)
    # A gain in success rate cannot be weighed against one in reward.
    board = board.filter(ranked_by="success_rate") if "success_rate" in board["ranked_by"] else board
    for row in board.filter(lift > 0).sort(lift, descending=True, maintain_order=True).head(1).to_dicts():
        as_run, score = (score_text(row[name], row["ranked_by"]) for name in ("as_run", "score"))
        yield f"Its largest effect was on {_name(row, scope)}, from {as_run} as run to {score}."


def _estimates(scope: Scope) -> Iterator[str]:
    metrics, is_by_task = set(scope.board["ranked_by"]), scope.weight == "task"
    if "success_rate" in metrics:
        rate = (
            "the mean over tasks of each task's pass rate" if is_by_task else "the share of scored trials that passed"
        )
        yield f"A success rate is {rate}."
        yield "Its 95% interval is Wilson's, at an effective sample size that treats tasks, not trials, as independent."
    if "mean_reward" in metrics:
        yield f"A mean reward weights {'tasks' if is_by_task else 'trials'} equally."
        yield "Its 95% interval is Student's, with standard errors clustered by task."
    if (leads := standings.leads(scope)).height:
        is_cut = (standings.ranked(scope)["benchmark"].value_counts()["count"] > MOST_COMPARED).any()
        rivals = f"each of the next {MOST_COMPARED - 1} systems" if is_cut else "each other system"
        yield (
            f"We compared the leader with {rivals} on the tasks that both were scored on, by "
            f"{standings.correction_text(leads)}."
        )
    if invalid := [_name(row, scope) for row in scope.board.filter(status="invalid").to_dicts()]:
        whose = f"{len(invalid):,} scores, including those of {listed(invalid[:2])},"
        if len(invalid) <= _MOST_NAMED:
            whose = f"the score{'s' * (len(invalid) > 1)} of {listed(invalid)}"
        yield f"We regard {whose} as invalid, because too many trials were lost or gave no result."


def _results(scope: Scope) -> Iterator[str]:
    ranked, leads = standings.scored(standings.ranked(scope)), standings.leads(scope)
    for field in ranked.partition_by("benchmark", maintain_order=True) if ranked.height else []:
        first = field.row(0, named=True)
        on_benchmark = pl.col("benchmark").eq_missing(first["benchmark"])
        sentences = [*_leader(first, field), *_rivals(leads.filter(on_benchmark).drop_nulls("p_corrected"))]
        if field.height > 1:
            moves = standings.across_policies(scope).filter(on_benchmark)
            sentences.append(standings.moves_text(moves, moves["system"].to_list()))
        yield " ".join([*sentences, *_other_leaders(scope, first)])


def _leader(first: Row, field: pl.DataFrame) -> Iterator[str]:
    verb = "had" if field.height == 1 else "tied for first with" if field["rank"][1] == 1 else "ranked first with"
    metric = first["ranked_by"]
    bounds = "" if first["low"] is None else f" (95% interval {interval_text(first['low'], first['high'], metric)})"
    score = f"a {standings.METRICS[metric].lower()} of {score_text(first['score'], metric)}{bounds}"
    yield f"On {first['benchmark']}, {first['system']} {verb} {score}."
    if first["n_excluded"]:
        as_run = score_text(first["as_run"], metric)
        yield f"With its {counted(first['n_excluded'], 'excluded trial')} counted, it scored {as_run}."
    if first["status"] in naming.MARKS:
        status, _, reason = naming.MARKS[first["status"]][2:].partition(": ")
        yield f"That score is {status.lower()}, since {reason}"


def _rivals(rivals: pl.DataFrame) -> Iterator[str]:
    for rival in rivals.head(1).to_dicts():
        metric = rival["ranked_by"]
        lead = gap_text(rival["lead"], metric).removeprefix("+") + " percentage points" * (metric == "success_rate")
        bounds = interval_text(rival["ci_low"], rival["ci_high"], metric).removesuffix("%")
        evidence = [f"95% interval {bounds}"] * (rival["ci_low"] is not None)
        evidence.append("corrected " * (rivals.height > 1) + p_value(rival["p_corrected"], named=True))
        yield (
            f"Its lead over {rival['other']} was {lead} on {counted(rival['n_tasks'], 'shared task')}, which "
            f"{'is more than' if rival['is_shown'] else 'could be'} chance ({'; '.join(evidence)})."
        )
    if rivals.height > 1:
        close, level = rivals.filter(~pl.col("is_shown"))["other"].to_list(), f"At the {SIGNIFICANCE:.0%} level"
        if not close or len(close) == rivals.height:
            yield f"{level}, it was better than {'none of the' if close else 'all'} {rivals.height:,} other systems."
        else:
            rest = listed(close) if len(close) <= _MOST_NAMED else f"the remaining {len(close):,}"
            yield (
                f"{level}, it was better than {rivals.height - len(close):,} of the {rivals.height:,} other systems, "
                f"and could not be told apart from {rest}."
            )


def _other_leaders(scope: Scope, first: Row) -> Iterator[str]:
    """The policies under which the leader is not first."""
    upsets: dict[str, list[str]] = {}
    for policy in POLICIES:
        field = standings.scored(standings.ranked(scope.under(policy)))
        field = field.filter(pl.col("benchmark").eq_missing(first["benchmark"]))
        for own in field.filter(pl.col("rank") > 1, system=first["system"]).to_dicts():
            rival = field.row(0, named=True)
            ahead, behind = (score_text(row["score"], row["ranked_by"]) for row in (rival, own))
            outcome = f"{rival['system']} was first, with {ahead} against {behind}"
            if rival["n_excluded"] or own["n_excluded"]:
                outcome += f", after {rival['n_excluded']:,} and {own['n_excluded']:,} of their trials were excluded"
            upsets.setdefault(outcome, []).append(policy)
    for outcome, policies in upsets.items():
        terms = "policies" if policies[1:] else f"policy, in which {POLICIES[policies[0]]}"
        yield f"Under the {listed(policies)} {terms}, {outcome}."


def _name(row: Row, scope: Scope) -> str:
    heading, name = naming.heading_and_name({name: row[standings.dimension(name, row)] for name in scope.by}, scope.by)
    return f"{name} on {heading}" if heading and len(scope.summary["benchmarks"]) > 1 else name
