"""What other trials show about each one: who else met the same error, and whether its run had stopped answering.

Every figure is over a set of trials, so none depends on the order in which they were read.
"""

from collections.abc import Sequence

import polars as pl

from evalsift.classify.channels import among
from evalsift.classify.log_endings import likeness
from evalsift.store.snapshot import Snapshot

_SYSTEM, _TASK = ("benchmark", "system"), ("benchmark", "task_id")
_NAMES_SHOWN = 3
_FAILURES_PER_PASS = 10
_SHORTEST_OUTAGE, _FEWEST_ANSWERED = 5, 3
_CHANCE_OF_AN_OUTAGE = 0.001
_INSTANT_S = 10
_NO_STATED_REASON = ("empty_patch", "AgentTimeoutError", "agent_timeout")


def compare(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """The table `observations`: `own_observations`, with the columns that rest on other trials."""
    trials = _with_unbilled_replies(snapshot.derived("own_observations")).collect()
    trials = trials.with_columns(name=pl.coalesce("trial_name", "trial_id"))
    is_graded = pl.col("has_test_results") | (pl.col("reward") > 0).fill_null(False)
    trials = trials.with_columns(
        is_task_tested=pl.col("has_test_results").any().over(_TASK),
        n_task_trials=pl.len().over(_TASK),
        n_run_trials=pl.len().over("run_id"),
        is_task_graded=is_graded.any().over(_TASK),
        is_graded_for_system=is_graded.any().over(*_SYSTEM, "task_id"),
        is_graded_in_run=is_graded.any().over("run_id", "task_id"),
    )
    rows = trials.lazy()
    if trials["agent_error"].count():
        rows = rows.drop("agent_error", "agent_error_kind").join(_agent_errors(trials), on="copy_id", how="left")
    if trials["verifier_error"].count():
        rows = rows.join(_verifier_errors(trials), on="copy_id", how="left")
    return {"observations": rows.with_columns(is_in_outage=among(_in_outage(trials))).sort("copy_id")}


def _with_unbilled_replies(trials: pl.LazyFrame) -> pl.LazyFrame:
    """A reply with no tokens, where the system's other replies have them, came from the client and not the model."""
    has_tokens = pl.col("output_tokens").fill_null(0) > 0
    is_unbilled = (
        ~has_tokens & (has_tokens | ~pl.col("is_success")).all().over(_SYSTEM) & has_tokens.any().over(_SYSTEM)
    )
    # A stream gives its finish reason and its usage last.
    is_unfinished = is_unbilled & pl.col("never_finished") & pl.col("has_last_reply")
    notice = pl.max_horizontal("last_notice", pl.when(is_unbilled).then("only_reply"))
    return trials.with_columns(
        reply_kind=pl.when(is_unfinished).then(pl.lit("unfinished")).otherwise("reply_kind"),
        last_words=pl.coalesce("last_words", notice),
    )


def _alike(trials: pl.DataFrame, error: str) -> pl.LazyFrame:
    return trials.drop_nulls(error).with_columns(key=likeness(pl.col(error), pl.col("task_id"))).lazy()


def _agent_errors(trials: pl.DataFrame) -> pl.LazyFrame:
    """An error in which the system's passes also end is noise, and is dropped."""
    group, passed = (*_SYSTEM, "key"), pl.col("is_success").fill_null(False)
    return (
        _alike(trials, "agent_error")
        .filter(~passed & (passed.sum().over(group) * _FAILURES_PER_PASS <= (~passed).sum().over(group)))
        .with_columns(
            n_agent_error_trials=pl.len().over(group), n_agent_error_tasks=pl.col("task_id").n_unique().over(group)
        )
        .pipe(_with_others, group, "agent_error_also_in")
        .select("copy_id", "^(?:n_)?agent_error.*$")
    )


def _verifier_errors(trials: pl.DataFrame) -> pl.LazyFrame:
    """A task counts only where it was never graded: a verifier that worked there once is not simply broken."""
    in_run, in_system, in_task = ("run_id", "key"), (*_SYSTEM, "key"), (*_TASK, "key")

    def n_tasks(is_graded: str, group: Sequence[str]) -> pl.Expr:
        return pl.when(~pl.col(is_graded)).then(pl.col("task_id").filter(~pl.col(is_graded)).n_unique().over(group))

    is_general = ~pl.col("is_task_graded") & (pl.len().over(in_task) / pl.col("n_task_trials") >= 0.8)
    return (
        _alike(trials, "verifier_error")
        .with_columns(
            n_verifier_error_tasks=pl.max_horizontal(
                n_tasks("is_graded_in_run", in_run), n_tasks("is_graded_for_system", in_system), 0
            ),
            n_verifier_error_systems=pl.when(is_general).then(pl.col("system").n_unique().over(in_task)).otherwise(0),
            verifier_error_share=pl.len().over(in_run) / pl.col("n_run_trials"),
        )
        .pipe(_with_others, ("benchmark", "key"), "verifier_error_also_in")
        .select("copy_id", "^(?:n_)?verifier_error_.*$")
    )


def _with_others(trials: pl.LazyFrame, group: Sequence[str], column: str) -> pl.LazyFrame:
    """Name the first few other trials of each one's group."""
    first = trials.group_by(group).agg(first=pl.col("name").unique().sort().head(_NAMES_SHOWN + 1), n_alike=pl.len())
    others = pl.col("first").list.set_difference(pl.concat_list("name")).list.sort().list.head(_NAMES_SHOWN)
    n_more = pl.col("n_alike").cast(pl.Int64) - 1 - others.list.len()
    more = pl.when(n_more > 0).then(pl.format(" and {} more", n_more)).otherwise(pl.lit(""))
    named = pl.when(others.list.len() > 0).then(others.list.join(", ") + more)
    return trials.join(first, on=group).with_columns(named.alias(column))


def _in_outage(trials: pl.DataFrame) -> pl.Series:
    """The trials in a stretch of empty ones that is too long to be chance, given how few the rest of the run has.

    A run is taken in the order in which its trials started, or else by task. One that states its own error is skipped.
    """
    reply, tokens, passed = pl.col("has_reply"), pl.col("output_tokens").fill_null(0), pl.col("is_success")
    reports_tokens = (tokens > 0).any().over("run_id") & ~(passed & (tokens == 0)).any().over("run_id")
    is_unused = reports_tokens & ((pl.col("output_tokens") == 0) | (pl.col("agent_s") < _INSTANT_S))
    is_suspect = (pl.col("error_type") == "empty_patch") | (is_unused & ~pl.col("is_out_of_time"))
    is_empty = (~passed & pl.coalesce(~reply, is_suspect)).fill_null(False)
    trials = trials.filter(pl.col("error_type").is_null() | pl.col("error_type").is_in(_NO_STATED_REASON))
    trials = trials.select("copy_id", "run_id", "started_at", "task_id", "trial_id", is_empty=is_empty)
    if trials["is_empty"].sum() < _SHORTEST_OUTAGE:
        return trials["copy_id"].clear()
    empty, length, n_all = pl.col("is_empty"), pl.col("length"), pl.len().over("run_id").cast(pl.Int64)
    n_answered = (~empty).sum().over("run_id")
    usual_rate = (n_all - n_answered - length + 1) / (n_all - length + 2)
    is_unlikely = n_all * usual_rate.pow(length) < _CHANCE_OF_AN_OUTAGE
    return (
        trials.sort("run_id", "started_at", "task_id", "trial_id")
        .with_columns(stretch=pl.struct("run_id", "is_empty").rle_id())
        .with_columns(length=pl.len().over("stretch"))
        .filter(empty & (length >= _SHORTEST_OUTAGE) & (n_answered >= _FEWEST_ANSWERED) & is_unlikely)["copy_id"]
    )
