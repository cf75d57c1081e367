"""What a reader should know first, in plain sentences. The terminal overview and the report page share them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import polars as pl

from evalsift.policies import LOST, POLICIES
from evalsift.present import naming, standings
from evalsift.present.cells import ABSENT, interval, p_value, percent, points, reward
from evalsift.present.scope import Scope
from evalsift.wording import counted, group_name, inert, listed, one_line

Row = dict[str, Any]
_NOTABLE_SHARE = 0.05
_CONDITIONS = {
    "as-run": "every lost trial counts as a failure",
    "exclude-infra": "infrastructure failures are left out",
    "strict": "infrastructure failures that could not be forged are left out",
    "scored-only": "trials with no reward are left out",
}
_CAUSE_WORDS = {
    "auth": "failed authentication",
    "oom": "lack of memory",
    "quota": "an exhausted quota",
    "sandbox_lost": "sandboxes that died",
    "sandbox_start": "sandboxes that did not start",
    "image_build": "images that did not build",
    **{
        cause: f"{cause.replace('_', ' ')}s"
        for cause in ("rate_limit", "provider_error", "grader_error", "invalid_request")
    },
    **{
        cause: f"{cause.replace('_', ' ')} failures"
        for cause in ("network", "agent_setup", "verifier_setup", "tests_upload")
    },
}


@dataclass(frozen=True)
class Finding:
    """`level` is `result`, `alarm` or `note`. `command` shows more, or mends the trouble."""

    level: str
    topic: str
    text: str
    command: str | None = None


def findings(scope: Scope) -> list[Finding]:
    """The most weighty of each kind first, then the second of each, and so on."""
    if not scope.summary["has_trials"]:
        return list(_nothing_counted(scope))
    kinds = (_leads, _invalid, _policy_effects, _names, _doubtful, _outages, _unexplained, _broken_tasks)
    return [finding for turn in zip_longest(*(kind(scope) for kind in kinds)) for finding in turn if finding]


def score(row: Row) -> str:
    """A leaderboard row's rate, with what must stand beside it."""
    is_mean = row["ranked_by"] == "mean_reward"
    as_run = reward(row["as_run_mean_reward"]) if is_mean else percent(row["as_run_rate"])
    aside = f" ({as_run} as run, {row['n_excluded']:,} left out)" if row["n_excluded"] else ""
    return f"{'a mean reward of ' if is_mean else ''}{_figure(row)}{aside}"


def _figure(row: Row) -> str:
    """What a leaderboard's row is ranked by."""
    return reward(row["mean_reward"]) if row["ranked_by"] == "mean_reward" else percent(row["success_rate"])


def bounds(row: Row) -> str:
    """The interval of what a leaderboard's row is ranked by."""
    if row["ranked_by"] == "mean_reward" and row["mean_reward_ci_low"] is not None:
        return f"{reward(row['mean_reward_ci_low'])} to {reward(row['mean_reward_ci_high'])}"
    return interval(row["ci_low"], row["ci_high"])


def _fields(scope: Scope) -> list[pl.DataFrame]:
    """The ranked systems of each benchmark, the benchmark with the most trials first."""
    ranked = standings.ranked(scope)
    return ranked.partition_by("benchmark", maintain_order=True) if ranked.height else []


def _leads(scope: Scope) -> Iterator[Finding]:
    gaps = {(row["benchmark"], row["other"]): row for row in standings.leads(scope).iter_rows(named=True)}
    for field in _fields(scope):
        first, *others = field.head(2).iter_rows(named=True)
        place = f"On {one_line(str(first['benchmark']))}, "
        if not others:
            within = "" if bounds(first) == ABSENT else f"; 95% interval {bounds(first)}"
            yield Finding("result", "Score", f"{place}{_marked(first)} scores {score(first)}{within}.")
            continue
        second = others[0]
        if second["rank"] == first["rank"]:
            tied = [_marked(row) for row in field.filter(rank=first["rank"]).iter_rows(named=True)]
            yield Finding("result", "Lead", f"{place}{listed(tied, 3)} tie for first at {_figure(first)}.")
            continue
        text = f"{place}{_marked(first)} leads with {score(first)}, ahead of {_marked(second)} with {score(second)}."
        if (gap := gaps.get((first["benchmark"], second["system"]))) and gap["p_value"] is not None:
            verdict = "is more than chance" if gap["is_shown"] else "could be chance"
            lead = reward(gap["lead"]) if gap["ranked_by"] == "mean_reward" else points(gap["lead"])
            text += f" The lead {verdict}: {lead} on {counted(gap['n_tasks'], 'shared task')}, "
            alone, corrected = p_value(gap["p_value"], named=True), p_value(gap["p_corrected"], named=True)
            text += f"{alone}." if alone == corrected else f"{alone} ({corrected} allowing for the other systems)."
        yield Finding("result", "Lead", text)


def _marked(row: Row) -> str:
    return group_name(row, ["system"]) + (" (invalid)" if row["status"] == "invalid" else "")


def _policy_effects(scope: Scope) -> Iterator[Finding]:
    ranked = {policy: standings.ranked(scope.under(policy)) for policy in POLICIES}
    for field in _fields(scope):
        if field.height < 2:
            continue
        benchmark, leader = field["benchmark"][0], field["system"][0]
        boards = {policy: board.filter(pl.col("benchmark").eq_missing(benchmark)) for policy, board in ranked.items()}
        upsets = {
            policy: board
            for policy, board in boards.items()
            if field["rank"][1] > 1 and (board.filter(system=leader)["rank"] > 1).any()
        }
        if upsets:
            policy, board = next(iter(upsets.items()))
            rival, own = board.row(0, named=True), board.filter(system=leader).row(0, named=True)
            condition = f"only if {_CONDITIONS[scope.policy]}"
            if scope.policy != "as-run" and "as-run" not in upsets:
                condition = f"unless {_CONDITIONS[policy]}"
            text = f"{one_line(leader)} leads {one_line(rival['system'])} {condition}: under {policy} it trails, "
            text += f"{_figure(own)} to {_figure(rival)}."
            yield Finding("alarm", "Policy", text, "evalsift report sensitivity")
        moves = pl.concat(boards.values()).group_by("system").agg(places=pl.col("rank").max() - pl.col("rank").min())
        moves = moves.filter(pl.col("places") > 0).sort("places", "system", descending=[True, False])
        if moves.height > (2 if upsets else 0):
            text = f"On {one_line(str(benchmark))}, the rank of {moves.height} of {counted(field.height, 'system')} "
            text += (
                f"depends on the policy; {one_line(moves['system'][0])} moves {counted(moves['places'][0], 'place')}."
            )
            yield Finding("note", "Policy", text, "evalsift report sensitivity")


def _invalid(scope: Scope) -> Iterator[Finding]:
    by_run = scope.grouped(*scope.by, "run")
    runs = by_run.report("validity")
    statuses = {_key(row, scope): row for row in scope.report("leaderboard").iter_rows(named=True)}
    lost: dict[tuple[str, ...], list[str]] = {}
    for row in by_run.report("failures").filter(pl.col("blame").is_in(LOST)).iter_rows(named=True):
        lost.setdefault(_key(row, by_run), []).append(_cause_words(row["cause"]))
    invalid = runs.filter(status="invalid").sort(pl.col("n_owed").fill_null(0), descending=True, maintain_order=True)
    told = set()
    for row in invalid.iter_rows(named=True):
        causes, group = lost.get(_key(row, by_run)), statuses.get(_key(row, scope))
        why = row["reasons"]
        if causes and row["n_lost"] >= row["n_owed"] > 0:
            share = percent(row["n_lost"] / row["n_trials"])
            why = f"{share} of trials ({row['n_lost']:,} of {row['n_trials']:,}) "
            why += f"lost, mainly to {causes[0]}" if causes[1:] else f"lost to {causes[0]}"
        elif causes:
            why += f"; the main loss was to {causes[0]}"
        whose = naming.heading_and_name(row, [name for name in scope.by if name != "run"])[1]
        text = f"Run {one_line(str(row['run']))}{f' ({whose})' if group else ''} is invalid: {why}."
        is_mended = group is not None and group["status"] != "invalid" and group["has_score"]
        if is_mended:
            text += " With its other runs, the score stands."
        told.add(_key(row, scope))
        yield Finding("note" if is_mended else "alarm", "Invalid", text)
    for key, row in statuses.items():
        if row["status"] == "invalid" and key not in told:
            yield Finding("alarm", "Invalid", f"{group_name(row, scope.by)} is invalid: {row['reasons']}.")
        elif not row["has_score"] and key not in told:
            why = row["reasons"] or "the policy leaves out every trial"
            yield Finding("alarm", "No score", f"{group_name(row, scope.by)} has no score: {why}.")


def _doubtful(scope: Scope) -> Iterator[Finding]:
    if n_doubtful := scope.summary["n_doubtful"]:
        doubts = scope.grouped("system").report("doubtful-passes").filter(pl.col("pass_override").is_null())
        most = doubts.group_by("system").agg(n=pl.col("trial_id").n_unique()).sort(-pl.col("n").cast(int), "system")
        text = f"{n_doubtful:,} of {scope.summary['n_passed']:,} passes {'deserves' if n_doubtful == 1 else 'deserve'} "
        text += f"doubt ({listed([flag.replace('_', ' ') for flag in sorted(set(doubts['flag']))], 3)}), "
        text += f"{most['n'][0]:,} of them " if most.height > 1 else ""
        text += f"by {one_line(str(most['system'][0]))}. The scores include them."
        yield Finding("note", "Doubt", text, "evalsift report doubtful-passes")


def _names(scope: Scope) -> Iterator[Finding]:
    for kind, subject, finding, fix in scope.report("identity").select("kind", "subject", "finding", "fix").rows():
        lead = "" if not fix else " To mend it, add to evalsift.toml:" if fix.startswith("[") else " To mend it:"
        if kind == "twin_benchmarks":
            option = f"--benchmark {shlex.quote(one_line(subject))}"
            lead = f" To rank them together, ingest their folders with `{option}`, or add to evalsift.toml:"
        yield Finding("note", "Naming", f"{one_line(finding).rstrip('.')}.{lead}", fix and inert(fix))


def _nothing_counted(scope: Scope) -> Iterator[Finding]:
    for row in scope.report("validity").filter(status="invalid").iter_rows(named=True):
        yield Finding("alarm", "Invalid", f"{group_name(row, scope.by)} is invalid: {row['reasons']}.")


def _outages(scope: Scope) -> Iterator[Finding]:
    bursts = scope.report("outages").filter("is_timed").sort("n_trials", descending=True, maintain_order=True)
    collapsed = {_key(row, scope) for row in scope.board.filter(~pl.col("has_score")).iter_rows(named=True)}
    for row in sorted(bursts.iter_rows(named=True), key=lambda row: _key(row, scope) in collapsed):
        minutes = max(round(row["duration_s"] / 60), 1)
        span = counted(minutes, "minute") if minutes < 180 else counted(round(minutes / 60), "hour")
        text = f"{naming.heading_and_name(row, scope.by)[1]} lost {counted(row['n_trials'], 'trial')} within {span} "
        text += f"from {row['started_at']:%Y-%m-%d %H:%M} UTC, mainly to {_cause_words(row['cause'])}."
        yield Finding("note", "Outage", text)


def _unexplained(scope: Scope) -> Iterator[Finding]:
    counts = scope.summary
    n_failures = counts["n_failures"]
    if counts["n_unknown"] > _NOTABLE_SHARE * n_failures:
        text = f"The cause of {counts['n_unknown']:,} of {counted(n_failures, 'failure')} is unknown."
        text += "" if scope.policy == "scored-only" else " They stay in the score."
        yield Finding("note", "Unknown", text, "evalsift report unclassified")
    if counts["n_unchecked"] > _NOTABLE_SHARE * n_failures:
        text = f"{counts['n_unchecked']:,} of {counted(n_failures, 'failure')} came with no logs, "
        yield Finding("note", "Unchecked", text + "so infrastructure trouble in them would go unseen.")


def _broken_tasks(scope: Scope) -> Iterator[Finding]:
    broken = [one_line(str(task)) for task in _by_task(scope).report("tasks").filter(diagnosis="broken")["task_id"]]
    if broken:
        text = f"{counted(len(broken), 'task')} {'look' if broken[1:] else 'looks'} broken rather than hard: "
        yield Finding("note", "Tasks", f"{text}{listed(broken, 3)}.", "evalsift report tasks")


def _by_task(scope: Scope) -> Scope:
    return scope.grouped(*(name for name in scope.by if name not in ("system", "task_id")))


def _key(row: Row, scope: Scope) -> tuple[str, ...]:
    return tuple(repr(row[name]) for name in scope.by)


def _cause_words(cause: str) -> str:
    return _CAUSE_WORDS.get(cause) or one_line(cause).replace("_", " ")
