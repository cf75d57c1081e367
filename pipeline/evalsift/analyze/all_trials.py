"""Join everything that is known of a trial into one stored table, from which every report starts."""

import polars as pl

from evalsift.classify import annotations, tags
from evalsift.errors import UsageError
from evalsift.policies import LOST
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables.resolved import RESERVED, column_name

_TASK_KEY = ("benchmark", "task_id")
_SHARED_WITH_TASKS = {"label", "tier"}
_IS_FINE = pl.col("is_success").fill_null(pl.col("reward").is_not_null())
_FLAGGED = pl.concat_list("flags", pl.lit("reward_out_of_range")).list.sort()
_USAGE = (
    *("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"),
    *("reported_cost_usd", "cost_usd"),
)


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """One row per copy of a trial. A duplicate's usage is null, so that spend adds up once."""
    verdicts = snapshot.derived("verdicts").drop("rule_set")
    costs = snapshot.derived("costs")
    trials = (
        _with_task_attributes(snapshot.derived("resolved"), snapshot.derived("task_attributes"))
        .join(snapshot.derived("test_counts"), on="copy_id", how="left", maintain_order="left")
        .join(snapshot.derived("observations"), on="copy_id", how="left", maintain_order="left")
        .join(verdicts, on="copy_id", how="left", maintain_order="left")
        # A pass that met no trouble has no row of verdicts.
        .with_columns(pl.col("flags").fill_null([]), pl.col("is_infra_hit").fill_null(pl.when(_IS_FINE).then(False)))
        .with_columns(flags=pl.when("is_reward_out_of_range").then(_FLAGGED).otherwise("flags"))
        .with_columns(cost_usd=None)
        .join(costs, on="copy_id", how="left", maintain_order="left")
        .with_columns(cost_usd=pl.coalesce("reported_cost_usd", "computed_cost_usd"))
        .with_columns(*(pl.when("is_billed").then(name) for name in _USAGE), is_counted=pl.col("reason").is_null())
        .with_columns(is_lost=pl.col("blame").is_in(LOST).fill_null(False))
    )
    # The streaming engine would copy every column at each join, and take three times as long.
    return {"all_trials": _with_flags(trials, snapshot).collect(engine="in-memory").lazy()}


def _with_flags(trials: pl.LazyFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """A pass that an override made void fails from here on, with the worst reward. `recorded_reward` keeps its own."""
    found = snapshot.derived("flag_evidence").group_by("copy_id").agg(is_doubtful=pl.any("is_doubt"), _found="flag")
    is_kept = pl.col("pass_override").ne_missing("void")
    return (
        trials.join(snapshot.derived("behaviours"), on="copy_id", how="left", maintain_order="left")
        .join(found, on="copy_id", how="left", maintain_order="left")
        .with_columns(
            flags=pl.concat_list("flags", pl.col("_found").fill_null([])).list.unique().list.sort(),
            is_doubtful=pl.col("is_doubtful").fill_null(False) & pl.col("pass_override").is_null(),
            is_success=pl.col("is_success") & is_kept,
            reward=pl.when(is_kept).then("reward").otherwise("missing_reward"),
            metric_value=pl.when(is_kept)
            .then("metric_value")
            .when("is_ranked_by_mean")
            .then("missing_reward")
            .otherwise(0),
        )
        .drop("_found")
    )


def own_columns(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """The user's tags and annotations, which are stored apart so that a new one rewrites little."""
    settings, taken = snapshot.settings, snapshot.derived("all_trials").collect_schema()
    trials = snapshot.derived("all_trials").select("copy_id", "trial_id").collect()
    own = [(name, "copy_id", tags.column) for name in settings.tags]
    own += [(name, "trial_id", annotations.column) for name in settings.annotations]
    for name, key, column in own:
        if name in RESERVED or name == "n_trials" or name in taken or name in trials:
            raise UsageError(f"`trials` has a column {name!r} already. Give your tag or annotation another name.")
        trials = trials.join(column(snapshot, name).collect(), on=key, how="left", maintain_order="left")
    return {"own_columns": trials.drop("trial_id").lazy()}


def _with_task_attributes(trials: pl.LazyFrame, tasks: pl.LazyFrame) -> pl.LazyFrame:
    """An attached attribute outranks the log's of the same name."""
    logged, attached = trials.collect_schema(), tasks.drop(_TASK_KEY).collect_schema()
    taken = {*RESERVED, *logged}
    apart = {name: f"attached {name}" for name in attached}
    columns = {}
    for name, dtype in attached.items():
        if name in logged and (name not in RESERVED or name in _SHARED_WITH_TASKS):
            common = dtype if dtype == logged[name] else pl.String
            columns[name] = pl.coalesce(pl.col(apart[name]).cast(common), pl.col(name).cast(common))
        else:
            taken.add(free := column_name(name, "task", taken))
            columns[free] = pl.col(apart[name])
    joined = trials.join(tasks.rename(apart), on=_TASK_KEY, how="left", maintain_order="left")
    return joined.with_columns(**columns).drop(apart.values())
