"""`compare --fail-if-worse`: whether B may pass as no worse than A, and if not, why."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from evalsift.analyze.reports import dimension_names, run_report
from evalsift.analyze.session import Session
from evalsift.analyze.sides import on_side, register_sides
from evalsift.analyze.significance import SIGNIFICANCE, sign_flip_test
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_POLICY
from evalsift.wording import counted

Row = Mapping[str, Any]
FEWEST_TASKS = 6
"""With five tasks, even a fall on all of them has p = 0.0625."""
_JUDGEMENT = pl.Schema({"is_accepted": pl.Boolean, "outcome": pl.String, "reason": pl.String})


def judge(
    session: Session,
    a: Any,
    b: Any,
    *,
    margin: float | None = None,
    by: str | Sequence[str] | None = None,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
) -> pl.DataFrame:
    """The `compare` report with a judgement on each row, and a row for each group that only one side holds.

    `outcome` is `passed`, `regression`, `invalid`, `broken`, `too_few_tasks` or `inconclusive`; or `new`, which passes,
    for a group that only B holds and for a first run.
    Lost trials are left out whatever the policy, or an outage would look like a regression.
    """
    if not (a and b):
        raise UsageError("--fail-if-worse needs both A and B, such as my-agent@previous my-agent@latest.")
    if not 0 <= (margin := margin or 0.0) < math.inf:
        raise UsageError(f"--margin takes a number from 0, such as 0.05, not {margin}.")
    if policy not in (None, DEFAULT_POLICY):
        session.snapshot.warn(f"--fail-if-worse always leaves lost trials out, so --policy {policy} has no effect.")
    dimensions = list(dimension_names(by, ["benchmark"]))
    if not dimensions:
        raise UsageError("--fail-if-worse needs --by to name a column, such as benchmark.")
    session.select(dimensions, where)
    sides = register_sides(session, a, b)
    if sides[1].is_before_first_run:
        raise UsageError(f"{sides[1].name}: the system has no previous run to judge.")
    before, after = (run_report(session, "validity", by=dimensions, where=on_side(n, where)).frame for n in (1, 2))
    if before.is_empty() and after.is_empty():
        raise UsageError("--where leaves neither side a trial.")
    groups = pl.concat([before.select(dimensions), after.select(dimensions)]).unique().sort(dimensions)
    result = run_report(session, "compare", by=dimensions, where=where, a=a, b=b, allow_unshared=True)
    for note in result.notes:
        session.snapshot.warn(note)
    pairs, before, after, losses = (
        groups.join(frame, on=dimensions, how="left", nulls_equal=True, maintain_order="left")
        for frame in (result.frame, before, after, session.run("own_losses"))
    )
    if margin >= 1 and (pairs["ranked_by"] == "success_rate").any():
        raise UsageError(f"--margin is a share, as rates are: for {margin:g} points, give {margin / 100:g}.")
    may_be_new = sides[0].is_before_first_run or before["status"].is_not_null().any()
    least_share = session.snapshot.settings.min_coverage
    outcomes = [
        _outcome(*rows, margin, least_share, may_be_new)
        for rows in zip(pairs.to_dicts(), before.to_dicts(), after.to_dicts(), losses.to_dicts(), strict=True)
    ]
    if run := sides[1].later_empty_run:
        outcomes = [("invalid", f"The run {run} started after B, and left no trial at all.")] * len(outcomes)
    judgement = pl.DataFrame(
        [(name in ("passed", "new"), name, why) for name, why in outcomes], _JUDGEMENT, orient="row"
    )
    named = pairs.with_columns(a=pl.lit(sides[0].name), b=pl.lit(sides[1].name))
    return groups.hstack(judgement).hstack(named.drop(dimensions))


def _outcome(
    pair: Row, a: Row, b: Row, losses: Row, margin: float, least_share: float, may_be_new: bool
) -> tuple[str, str]:
    """`a` and `b` are each side's row of the `validity` report, in which `status` is null if it has no trial."""
    if b["status"] in ("invalid", "unfinished"):
        return "invalid", f"B is {b['status']}, so it cannot be judged: {b['reasons']}."
    if _broke_itself(losses):
        lost = f"B lost {counted(losses['n_own_b'], 'trial')} in a way that a change to the agent can cause"
        return "broken", f"{lost}, and A lost {losses['n_own_a']:,}. For example, {losses['example']}"
    if a["status"] is None and may_be_new:
        return "new", "A has no trial here, so there is nothing to set B against."
    n_shared, n_of_a = pair["n_tasks"] or 0, a["n_tasks"] or 0
    n_needed = max(FEWEST_TASKS, math.ceil(least_share * max(n_of_a, a["n_benchmark_tasks"] or 0) - 1e-9))
    a_is = f" A is {a['status']}: {a['reasons']}." if a["status"] in ("invalid", "suspect") else ""
    if n_shared < n_needed:
        shared = counted(n_shared, "scored task")
        return (
            "too_few_tasks",
            f"The sides share too few tasks to judge: {shared}, where {n_needed:,} are needed.{a_is}",
        )
    if pair["verdict"] == "not comparable":
        return "inconclusive", f"B cannot be judged, since most of one side's trials have no result.{a_is}"
    size, allowed = (_amount(abs(value), pair["ranked_by"]) for value in (pair["difference"], margin))
    p = "p < 0.001" if pair["p_holm"] < 0.001 else f"p = {pair['p_holm']:.3f}"
    p += "; lower is better" * pair["is_lower_better"]
    direction = "below" if pair["difference"] < 0 else "above"
    gap = f"B is {size} {direction} A on {counted(n_shared, 'shared task')} ({p})"
    if pair["verdict"] == "a is better" and abs(pair["difference"]) > margin + 1e-12:
        if b["status"] == "suspect":
            return "inconclusive", f"{gap}, but that may not be the system's doing. B is suspect: {b['reasons']}."
        return "regression", f"{gap}, which is more than chance{f' and the margin of {allowed}' * bool(margin)}."
    if pair["difference"] == 0:
        return "passed", f"B is level with A on {counted(n_shared, 'shared task')}.{a_is}"
    endings = {"a is better": f"is within the margin of {allowed}", "b is better": "is more than chance"}
    return "passed", f"{gap}, which {endings.get(pair['verdict'], 'could be chance')}.{a_is}"


def _broke_itself(losses: Row) -> bool:
    """A bug or a bad setting that is new is enough. An install or a sandbox can fail by chance, so those are tested."""
    n_up, n_down = losses["n_up"] or 0, losses["n_down"] or 0
    is_rise = n_up > n_down and sign_flip_test({Fraction(1): n_up, Fraction(-1): n_down})[0] < SIGNIFICANCE
    return bool(losses["n_new_faults"]) or is_rise


def _amount(value: float, metric: str) -> str:
    return f"{100 * value:.1f} points" if metric == "success_rate" else f"{value:.3g} in mean reward"
