"""The `findings` report: what a reader should know first. The terminal, the page and the paper all print its rows."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import polars as pl

from evalsift.analyze import catalog
from evalsift.analyze.leads import ranked
from evalsift.analyze.reports import Result
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.significance import SIGNIFICANCE
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_BY, DEFAULT_POLICY, LOST, POLICIES
from evalsift.present import cells, measures, naming, standings
from evalsift.present.options import chosen
from evalsift.present.scope import Scope
from evalsift.wording import counted, inert, listed, one_line

Row = dict[str, Any]
KINDS = {
    "lead": "Who leads",
    "invalid": "Invalid scores",
    "policy": "What the policy changes",
    "undecided": "Undecided scores",
    "naming": "Names to check",
    "no_score": "No score",
    "unfinished": "Unfinished jobs",
    "grading": "How answers were graded",
    "unanswered": "Trials with no answer",
    "doubtful": "Doubtful passes",
    "invalid_run": "Invalid runs",
    "outage": "Outages",
    "unknown": "Unknown causes",
    "unchecked": "Missing logs",
    "broken_tasks": "Broken tasks",
    "cost": "Unknown costs",
    "ranks": "Ranks under other policies",
    "rivals": "Whom the leader beats",
}
"""Each kind of finding with its heading, the weightiest first."""
_NOTABLE_SHARE = 0.05
_MOST_NAMED = 3


class Finding(NamedTuple):
    """`level` is `result`, `alarm` or `note`. `fix` is a command that shows more, or lines for `evalsift.toml`."""

    kind: str
    level: str
    benchmark: str | None
    subject: str | None
    sentence: str
    fix: str | None = None


def result(session: Session, *, top: int | None = None, with_notes: bool = True, **arguments: Any) -> Result:
    """The report as `Store.result` gives it."""
    for key in arguments.keys() - {"by", *catalog.FINDINGS.takes}:
        raise UsageError(f"The findings report has no option --{key.replace('_', '-')}.")
    scope, top = Scope.of(session, **arguments), chosen({"top": top}).top
    request = Request(catalog.FINDINGS, scope.by, scope.policy, scope.weight, scope.where, {}, top)
    return Result(findings(scope)[:top], request, [])


def findings(scope: Scope) -> pl.DataFrame:
    """The first finding of each kind, then the second of each, and so on."""
    writers = [_leads, _policy_effects, _statuses, _caveats, _names, _counts, _outages, _broken_tasks, _costs]
    found = [each for write in (writers if scope.summary["has_trials"] else [_statuses]) for each in write(scope)]
    turns = zip_longest(*([each for each in found if each.kind == kind] for kind in KINDS))
    rows = [each for turn in turns for each in turn if each]
    return pl.DataFrame(rows, schema=dict.fromkeys(Finding._fields, pl.String), orient="row")


def _about(kind: str, level: str, row: Row, subject: str | None, text: str, fix: str | None = None) -> Finding:
    """A finding whose sentence starts with the benchmark of a report's row."""
    benchmark = row.get("benchmark")
    alone = text if subject and text.startswith(subject) else text[0].upper() + text[1:]
    sentence = f"On {benchmark}, {text}" if benchmark else alone
    return Finding(kind, level, benchmark, subject, one_line(sentence), fix)


def _fields(scope: Scope) -> list[pl.DataFrame]:
    """The ranked systems of each benchmark, the benchmark with the most trials first."""
    systems = ranked(scope.board, scope.by)
    return systems.partition_by("benchmark", maintain_order=True) if systems.height else []


def _leads(scope: Scope) -> Iterator[Finding]:
    tested = defaultdict(list)
    for pair in scope.leads.drop_nulls("p_value").iter_rows(named=True):
        tested[pair["benchmark"]].append(pair)
    for field in _fields(scope):
        first, *others = systems = field.to_dicts()
        rivals = tested[first["benchmark"]]
        score = f"a {measures.name(first)} of {_score(first, is_whole=True)}"
        if not others:
            text = f"{_marked(first)} has {score}."
        elif others[0]["rank"] == first["rank"]:
            tied = listed((_marked(row) for row in systems if row["rank"] == first["rank"]), _MOST_NAMED)
            text = f"{tied} tie for first. {_marked(first)} has {score}."
        else:
            text = f"{_marked(first)} leads with {score}, ahead of {_marked(others[0])} with {_score(others[0])}."
            text += "".join(_lead(pair) for pair in rivals if pair["other"] == others[0]["system"])
        yield _about("lead", "result", first, first["system"], text)
        if len(rivals) > 1:
            close = [pair["other"] for pair in rivals if not pair["is_significant"]]
            ahead = [pair["other"] for pair in rivals if pair["is_significant"] and pair["lead"] < 0]
            text = f"{first['system']} is better than {len(rivals) - len(close) - len(ahead) or 'none'} of the "
            text += f"{len(rivals):,} other ranked systems at the {SIGNIFICANCE:.0%} level"
            text += f", but worse than {listed(ahead, _MOST_NAMED)} on the tasks that they share" * bool(ahead)
            if 0 < len(close) < len(rivals):
                text += f", and cannot be told apart from {listed(close, _MOST_NAMED)}"
            yield _about("rivals", "result", first, first["system"], f"{text}.")


def _marked(row: Row) -> str:
    status = row["status"]
    return str(row["_name"]) + (f" ({status})" if status in naming.MARKS else "")


def _score(row: Row, is_whole: bool = False) -> str:
    """A score, with what must stand beside it."""
    metric, asides = row["ranked_by"], []
    if is_whole:
        asides.append(measures.label(row).removeprefix(measures.name(row)).removeprefix(", "))
    if is_whole and row["_low"] is not None:
        asides.append(f"95% interval {cells.interval(row['_low'], row['_high'], metric)}")
    if row["n_excluded"]:
        asides.append(
            f"{cells.score(row['_as_run'], metric)} as run, {row['n_excluded']:,} of {row['n_trials']:,} left out"
        )
    return cells.score(row["_score"], metric) + (f" ({'; '.join(filter(None, asides))})" if any(asides) else "")


def _lead(pair: Row) -> str:
    metric, evidence = pair["ranked_by"], []
    lead = cells.gap(pair["lead"], metric).removeprefix("+") + " percentage points" * (metric == "success_rate")
    if pair["ci_low"] is not None:
        evidence.append(f"95% interval {cells.interval(pair['ci_low'], pair['ci_high'], metric).removesuffix('%')}")
    alone, corrected = (cells.p_value(pair[name], named=True) for name in ("p_value", "p_corrected"))
    evidence.append(alone if alone == corrected else f"{alone}, or {corrected} allowing for the other systems")
    verdict = "is more than chance" if pair["is_significant"] else "could be chance"
    if pair["is_significant"] and (pair["ci_low"] or 0) < 0 < (pair["ci_high"] or 0):
        evidence.append("the interval errs on the wide side")
    opening = "Task by task it is behind, by a gap that" if pair["lead"] < 0 else "The lead"
    return f" {opening} {verdict}: {lead} on {counted(pair['n_tasks'], 'shared task')} ({'; '.join(evidence)})."


def _policy_effects(scope: Scope) -> Iterator[Finding]:
    if not scope.summary["has_exclusions"]:
        return
    more, everyone = "evalsift report sensitivity", standings.across_policies(scope)
    for first in (field.row(0, named=True) for field in _fields(scope) if field.height > 1):
        field = everyone.filter(pl.col("benchmark").eq_missing(first["benchmark"]))
        own, upsets = field.filter(system=first["system"]).row(0, named=True), dict[str, list[str]]()
        for policy in POLICIES:
            score, rank, n_excluded = standings.policy_columns(policy)
            if (own[rank] or 1) > 1:
                rival = field.filter(pl.col(rank) == 1).row(0, named=True)
                ahead, behind = (cells.score(row[score], row["ranked_by"]) for row in (rival, own))
                outcome = f"{rival['system']} is first, with {ahead} against {behind}"
                if rival[n_excluded] or own[n_excluded]:
                    shares = (f"{row[n_excluded]:,} of {row['n_trials']:,}" for row in (rival, own))
                    outcome += f" ({listed(shares)} left out)"
                upsets.setdefault(outcome, []).append(policy)
        if upsets:
            text = f"whether {first['system']} leads depends on the policy."
            for outcome, policies in upsets.items():
                meaning = "" if policies[1:] else f", in which {POLICIES[policies[0]]}"
                text += f" Under {listed(policies)}{meaning}, {outcome}."
            yield _about("policy", "alarm", first, first["system"], text, more)
        if field["places_moved"].max():
            yield _about("ranks", "note", first, None, standings.moves_text(field), more)


def _statuses(scope: Scope) -> Iterator[Finding]:
    """Groups whose score cannot be used as it is, and invalid runs in the others. `validity` gives the reasons."""
    groups = scope.joined(_explained(scope), scope.board.select(*scope.by, "has_score"))
    for row in groups.sort("n_trials", descending=True, maintain_order=True).iter_rows(named=True):
        name = row["_name"]
        if row["status"] == "invalid":
            yield _about("invalid", "alarm", row, name, f"{name} {row['_why']}", "evalsift report validity --by run")
        elif row["status"] == "unfinished":
            yield _about("unfinished", "alarm", row, name, f"{name} is unfinished: {row['reasons']}.")
        elif row["has_score"] is False:
            why = row["reasons"] or "the policy leaves out every trial"
            yield _about("no_score", "alarm", row, name, f"{name} has no score: {why}.")
    usable = groups.filter(~pl.col("status").is_in(["invalid", "unfinished"]), "has_score")
    runs = _explained(scope.grouped(*scope.by, "run")).filter(status="invalid")
    for row in scope.joined(runs, usable.select(*scope.by, _of="_name", _n="n_owed")).iter_rows(named=True):
        if row["_of"]:
            rest = f"The system still lacks {counted(row['_n'], 'trial')}" if row["_n"] else None
            text = (
                f"run {row['run']} of {row['_of']} {row['_why']} {rest or 'Its other runs make up for those losses'}."
            )
            yield _about("invalid_run", "note", row, row["run"], text)
        elif "run" not in scope.by and all(row[name] is None for name in scope.by):  # it left no trial
            yield _about("invalid_run", "alarm", row, row["run"], f"run {row['run']} {row['_why']}")


def _explained(scope: Scope) -> pl.DataFrame:
    """The rows of `validity`, with the words for an invalid one."""
    rows = naming.named(scope.report("validity"), scope.by)
    if "invalid" not in rows["status"]:
        return rows.with_columns(_why=None)
    lost = scope.under(DEFAULT_POLICY).report("failures").filter(pl.col("blame").is_in(LOST))
    phrase = pl.col("cause").replace(naming.cause_phrases(scope.session.snapshot))
    main = lost.unique([*scope.by, "policy"], keep="first", maintain_order=True)
    sizes = pl.Series([counted(n, "trial") for n in main["n_trials"]], dtype=pl.String)
    main = main.select(*scope.by, _loss=pl.format("{} ({})", phrase, sizes))
    cause = pl.format(" The main cause of loss was {}.", "_loss").fill_null("")
    return scope.joined(rows, main).with_columns(_why=pl.format("is invalid: {}.{}", "reasons", cause))


def _caveats(scope: Scope) -> Iterator[Finding]:
    """A score may say more about unexplained failures, a limit on tokens or the format of answers than the system."""
    board = standings.with_caveats(scope)
    undecided = board.drop_nulls("unknown_excluded_score")
    for row in undecided.sort("n_unknown_scored", descending=True, maintain_order=True).iter_rows(named=True):
        ends = (cells.score(end, row["ranked_by"]) for end in sorted([row["_score"], row["unknown_excluded_score"]]))
        text = f"the {measures.name(row)} of {row['_name']} is undecided, between {listed(ends)}: it counts "
        text += f"{counted(row['n_unknown_scored'], 'failure')} of unknown cause"
        text += ", and without them its rank would change." if row["is_rank_undecided"] else "."
        if row["n_unknown_alike"] > 1:
            text += f" The largest group of them, {row['n_unknown_alike']:,}, ended with “{row['unknown_signature']}”."
        yield _about("undecided", "alarm", row, row["_name"], text, "evalsift review")
    for row in board.drop_nulls("no_answer_share").iter_rows(named=True):
        cause = naming.cause_phrases(scope.session.snapshot).get(row["no_answer_cause"], row["no_answer_cause"])
        text = f"{row['n_unanswered']:,} trials of {row['_name']} ({cells.percent(row['no_answer_share'])}) gave no "
        text += f"answer to grade, mainly through {cause}. They count as failures."
        yield _about("unanswered", "note", row, row["_name"], text, "evalsift report failures")
    for row in board.drop_nulls("other_extraction_rate").iter_rows(named=True):
        other, rate = row["other_extraction"], cells.percent(row["other_extraction_rate"])
        text = f"{row['_name']} has a {measures.name(row)} of {cells.score(row['_score'], row['ranked_by'])}, and of "
        text += f"{rate} if the answer is extracted by {other}."
        yield _about("grading", "note", row, row["_name"], text, f"evalsift ingest --scorer {shlex.quote(other)}")


def _names(scope: Scope) -> Iterator[Finding]:
    for row in scope.report("identity").iter_rows(named=True):
        fix = row["fix"]
        lead = "" if not fix else " To mend it, add to evalsift.toml:" if fix.startswith("[") else " To mend it:"
        if row["kind"] == "twin_benchmarks":
            option = f"--benchmark {shlex.quote(one_line(row['subject']))}"
            lead = f" To rank them together, ingest their folders with `{option}`, or add to evalsift.toml:"
        sentence = f"{one_line(row['finding']).rstrip('.')}.{lead}"
        if row["benchmark"] and row["benchmark"] not in sentence:
            sentence = f"On {one_line(row['benchmark'])}: {sentence}"
        yield Finding("naming", "note", row["benchmark"], row["subject"], sentence, fix and inert(fix))


def _counts(scope: Scope) -> Iterator[Finding]:
    """What the counts of each benchmark's trials show."""
    undecided = set(standings.with_caveats(scope).drop_nulls("unknown_excluded_score")["_heading"])
    for row in scope.benchmarks[1:].iter_rows(named=True):
        failures = counted(row["n_failures"], "failure")
        if row["n_matching_expected"]:
            text = f"the answer matches the expected one in {row['n_matching_expected']:,} of {failures}."
            yield _about("grading", "alarm", row, None, f"{text} The grader may be wrong.", "evalsift report tags")
        if row["n_unknown"] > _NOTABLE_SHARE * row["n_failures"] and row["benchmark"] not in undecided:
            text = f"the cause of {row['n_unknown']:,} of {failures} is unknown."
            text += "" if scope.policy == "scored-only" else " They stay in the score."
            yield _about("unknown", "note", row, None, text, "evalsift report failure-groups")
        if row["n_unchecked"] > _NOTABLE_SHARE * row["n_failures"]:
            text = f"{row['n_unchecked']:,} of {failures} came with no logs, so infrastructure trouble in them "
            yield _about("unchecked", "note", row, None, f"{text}would go unseen.")
        if row["n_doubtful"]:
            doubts = scope.grouped(*DEFAULT_BY).report("doubtful-passes").filter(pl.col("pass_override").is_null())
            doubts = doubts.filter(pl.col("benchmark").eq_missing(row["benchmark"]))
            flags = listed([flag.replace("_", " ") for flag in sorted(set(doubts["flag"]))], _MOST_NAMED)
            counts = doubts.unique("trial_id")["system"].value_counts()
            system, n = counts.sort(-pl.col("count").cast(int), "system").row(0)
            text = f"there is reason to doubt {row['n_doubtful']:,} of {row['n_passed']:,} passes ({flags}), "
            text += f"{n:,} of them " * (counts.height > 1) + f"by {system}. The scores include them."
            yield _about("doubtful", "note", row, system, text, "evalsift report doubtful-passes")


def _outages(scope: Scope) -> Iterator[Finding]:
    """Those of a group with no score come last, since its own finding says more."""
    if not scope.summary["has_losses"]:
        return
    board = scope.board.select(*scope.by, "_name", "has_score")
    bursts = scope.joined(scope.report("outages").filter("is_timed"), board, "inner")
    phrases = naming.cause_phrases(scope.session.snapshot)
    for row in bursts.sort("has_score", "n_trials", descending=True, maintain_order=True).iter_rows(named=True):
        minutes = max(round(row["duration_s"] / 60), 1)
        span = counted(minutes, "minute") if minutes < 180 else counted(round(minutes / 60), "hour")
        # An outage also holds trials that the model never answered, which are not lost: their blame is unknown.
        text = f"{counted(row['n_trials'], 'trial')} of {row['_name']} failed within {span} from "
        text += f"{row['started_at']:%Y-%m-%d %H:%M} UTC, mainly through {phrases.get(row['cause'], row['cause'])}."
        yield _about("outage", "note", row, row["_name"], text)


def _broken_tasks(scope: Scope) -> Iterator[Finding]:
    broken = scope.grouped("benchmark").report("tasks").filter(diagnosis="broken")
    for row in broken.group_by("benchmark", maintain_order=True).agg("task_id").iter_rows(named=True):
        tasks = list(map(str, row["task_id"]))
        text = f"{counted(len(tasks), 'task')} {'look' if tasks[1:] else 'looks'} broken rather than hard: "
        yield _about("broken_tasks", "note", row, None, f"{text}{listed(tasks, _MOST_NAMED)}.", "evalsift report tasks")


def _costs(scope: Scope) -> Iterator[Finding]:
    if scope.summary["has_costs"]:
        costs = scope.report("cost").filter(pl.col("n_uncosted_tasks") > 0).drop_nulls("cost_usd")
        for row in naming.named(costs, scope.by).iter_rows(named=True):
            text = f"{row['_name']} cost at least {cells.dollars(row['cost_usd'])}. No cost is known for "
            text += f"{row['n_uncosted_tasks']:,} of its tasks, so it has no cost per trial."
            yield _about("cost", "note", row, row["_name"], text, "evalsift report cost --where 'cost_usd is not null'")
