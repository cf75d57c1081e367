"""Replace verdicts with those that the user gave trial by trial."""

from pathlib import PurePath

import polars as pl

from evalsift.classify.engine import cause_table
from evalsift.classify.rule import RuleSet
from evalsift.errors import UsageError
from evalsift.policies import LOST
from evalsift.store.redaction import redact
from evalsift.store.snapshot import Snapshot

_REASON_COLUMNS = ("reason", "note", "evidence", "comment")


def apply_overrides(
    verdicts: pl.DataFrame, rule_set: RuleSet, trials: pl.LazyFrame, snapshot: Snapshot
) -> pl.DataFrame:
    """A row gives a `blame`, a `cause` or both. It cannot make a pass fail, nor a failure pass."""
    from evalsift.classify.labelled_trials import find_trials, one_per_trial, read_labels

    path = str(snapshot.settings.overrides)
    labels = read_labels(snapshot.file(path))
    causes = cause_table(rule_set)
    strangers = labels.filter(pl.col("blame").is_null(), ~pl.col("cause").is_in(causes["cause"].implode()))
    for row, cause in strangers.select("row", "cause").head(1).rows():
        raise UsageError(f"In {path}, row {row}: there is no cause {cause!r}. For a new cause, give its `blame` too.")
    labels, warnings = find_trials(labels, trials, path)
    copies = trials.select("trial_id", "copy_id", "is_success").collect()
    reasons = [pl.col(name) for name in _REASON_COLUMNS if name in labels]
    source = pl.format("{}, row {}", pl.lit(PurePath(path).name), "row")
    given = one_per_trial(labels, path).select(
        "trial_id", "blame", "cause", evidence=redact(pl.coalesce(*reasons, source))
    )
    given = given.join(copies, on="trial_id")
    if n_passes := given.filter("is_success").height:
        warnings.append(
            f"In {path}, rows about a trial that passed were not used, since a pass has no blame: {n_passes}."
        )
    for warning in warnings:
        snapshot.warn(warning)

    blame = pl.coalesce("blame", "blame_right")
    is_as_declared = blame == pl.col("blame_right")
    changes = (
        given.filter(~pl.col("is_success"))
        .join(causes, on="cause", how="left")
        .select(
            "copy_id",
            "evidence",
            blame=blame,
            cause=pl.col("cause").fill_null("overridden"),
            rule=pl.lit("override"),
            decided_by=pl.lit("override"),
            is_forgeable=pl.lit(False),
            is_retryable=pl.when(is_as_declared).then("is_retryable").otherwise(blame == "infra"),
            is_terminating=pl.when(is_as_declared).then("is_terminating").otherwise(blame == "config"),
            is_infra_hit=blame.is_in(LOST),
        )
    )
    return verdicts.update(changes, on="copy_id")
