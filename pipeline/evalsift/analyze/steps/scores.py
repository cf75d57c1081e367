"""The steps of `leaderboard` and `validity`, which put the reasons for each status into words."""

from collections.abc import Iterator
from types import SimpleNamespace

import polars as pl

from evalsift.analyze.request import Request, with_column
from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.wording import counted


def keep_common_tasks(session: Session, request: Request) -> None:
    if not request.options["common_tasks"]:
        return
    tasks = session.frame("from common_tasks")
    if tasks.is_empty():
        raise UsageError("There is no task that every ranked system was scored on. Choose systems with --where.")
    session.register("kept_tasks", tasks)
    kept = "(benchmark, task_id) in (select (kept.benchmark, kept.task_id) from kept_tasks as kept)"
    session.select(request.by, f"(\n{request.where}\n) and {kept}" if request.where else kept)


def set_threshold(session: Session, request: Request) -> None:
    if (given := request.options["threshold"]) == "":
        return
    try:
        threshold = float(given)
    except (TypeError, ValueError):
        threshold = 0
    if not 0 < threshold <= 1:
        raise UsageError(f"--threshold takes a share above 0 and up to 1, such as 0.1, not {given}.")
    session.set(invalid_threshold=threshold)


def add_reasons(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    """`reasons` lists all that counts against a group, and is null if nothing does."""
    groups = session.frame(
        "select unnest(grp), struct_insert(validity, disputes := shortened(conflict_messages, 3, separator := '; ')) "
        "as grp from validity"
    )
    texts = ["; ".join(_reasons(SimpleNamespace(**group))) or None for group in groups["grp"]]
    keys = groups.drop("grp")
    reasons = frame.select(keys.columns).join(
        keys.with_columns(grp=pl.Series(texts, dtype=pl.String)),
        keys.columns,
        "left",
        nulls_equal=True,
        maintain_order="left",
    )["grp"]
    return with_column(frame, reasons.alias("reasons"), after="has_score" if "has_score" in frame else "status")


def add_reasons_and_empty_runs(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    """A run that left no trial is in no group, so it gets a row only where runs are judged."""
    frame = add_reasons(frame, session, request)
    if request.where or not {"run", "run_id"} & set(request.by):
        return frame
    ending = "the run ended with " + pl.col("error_type")
    reasons = pl.concat_str(
        pl.lit("nothing is scorable; no trial was found"), ending, separator="; ", ignore_nulls=True
    )
    empty = session.frame("from empty_runs").with_columns(reasons=reasons).drop("error_type")
    shared = [name for name in empty.columns if name in frame.columns]
    return pl.concat([empty.select(shared), frame], how="diagonal_relaxed").select(frame.columns)


def _reasons(group: SimpleNamespace) -> Iterator[str]:
    """`group` is a row of sql/metrics/validity.sql."""
    n_unexplained = group.n_not_lost - group.n_results - group.n_categories
    if group.n_categories:
        yield "its scores are categories, and none is named as a pass"
    elif group.n_results == 0:
        yield "nothing is scorable"
    if group.lacks_results and n_unexplained > 0:
        yield f"{n_unexplained} of {group.n_trials} trials have no reward and no known cause"
    if group.is_terminated:
        yield "hit a terminating cause and never recovered"
    if group.has_many_lost or group.is_unfinished:
        fates = {"lost": group.n_lost, "unfinished": group.n_unfinished, "planned but not found": group.n_owed_missing}
        fate = " or ".join(name for name, n in fates.items() if n)
        share = _percent(group.lost_share)
        if group.n_lost and (group.n_owed, group.n_due) != (sum(fates.values()), _n_launched(group)):
            lost = f"{group.n_lost} of {group.n_trials} trials lost"
            yield f"{lost}, leaving {group.n_owed} of the {group.n_due} needed ({share}) missing"
        else:
            yield f"{group.n_owed} of {group.n_due} trials ({share}) {fate}"
    if group.scores_many_lost and not group.has_many_lost:
        yield f"{group.n_lost_but_scored} lost trials count as failures"
    if group.scores_many_hit:
        yield f"the mean includes {counted(group.n_hit_but_rewarded, 'trial')} that infra or config trouble ended"
    if group.n_in_outage:
        yield f"{counted(group.n_in_outage, 'trial')} failed in what looks like an outage"
    if group.has_many_doubtful:
        yield f"{group.n_doubtful} of {counted(group.n_not_lost, 'trial')} passed in a way that deserves doubt"
    if group.disputes:
        yield group.disputes
    if group.is_baseline:
        yield "a scripted baseline"
    elif group.has_many_unknown and not (group.lacks_results and group.n_unknown == n_unexplained):
        yield f"{_percent(group.unknown_share)} of trials failed for unknown reasons"
    if group.n_not_lost and group.n_covered_tasks < group.n_benchmark_tasks:
        yield f"covers {group.n_covered_tasks} of {group.n_benchmark_tasks} tasks"


def _n_launched(group: SimpleNamespace) -> int:
    return int(group.n_trials + group.n_unfinished + group.n_owed_missing)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + "%"
