"""Derive the `verdicts` and `rule_hits` tables."""

from collections.abc import Sequence

import polars as pl

from evalsift.classify.channels import among
from evalsift.classify.engine import judge
from evalsift.classify.evidence import Evidence
from evalsift.classify.examples import check_examples
from evalsift.classify.groups import with_groups
from evalsift.classify.observations import judged_trials
from evalsift.classify.overrides import apply_overrides
from evalsift.classify.rule_files import load_rules
from evalsift.policies import LOST
from evalsift.store.settings import rule_set_name
from evalsift.store.snapshot import Snapshot

_VERDICT = ("blame", "cause", "rule", "evidence", "is_forgeable", "decided_by", "is_retryable", "is_terminating")
_UNDECIDED = {
    "blame": "unknown",
    "cause": "unrecognized",
    "decided_by": "rule",
    "is_forgeable": True,
    "is_retryable": False,
    "is_terminating": False,
}


def by_rules(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """What the rules in force make of each trial."""
    evidence = Evidence.of_store(snapshot)
    rule_set = load_rules(snapshot.settings.rules, snapshot.settings.causes, snapshot.file)
    check_examples(rule_set, evidence.trials.collect_schema())
    judgement = judge(rule_set, evidence)
    decided = _decide(_with_evidence_level(evidence, snapshot), judgement.verdicts)
    return {"verdicts_by_rules": decided.lazy(), "fired_rules": judgement.hits.lazy()}


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """Those verdicts with the user's changes, and in groups."""
    settings = snapshot.settings
    decided = snapshot.derived("verdicts_by_rules").collect()
    if settings.overrides:
        rule_set = load_rules(settings.rules, settings.causes, snapshot.file)
        decided = apply_overrides(decided, rule_set, judged_trials(snapshot), snapshot)
    standing = decided.filter(pl.col("decided_by").is_in(["rule", "reassignment"]))["copy_id"]
    name = pl.lit(rule_set_name(settings.rules))
    return {
        "verdicts": with_groups(decided, snapshot).lazy().with_columns(rule_set=name).sort("copy_id"),
        "rule_hits": snapshot.derived("fired_rules").with_columns(pl.col("is_winner") & among(standing), rule_set=name),
    }


def _decide(trials: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """Every failure gets a verdict. A pass gets none: the cause of its error becomes a flag."""
    has_failed = ~pl.col("is_success")
    flags = pl.col("flags").fill_null([])
    has_cause = pl.col("is_success") & pl.col("cause").is_not_null()
    return (
        trials.join(verdicts, on="copy_id", how="left")
        .filter(has_failed | pl.col("cause").is_not_null() | pl.col("flags").is_not_null())
        .with_columns(
            flags=pl.when(has_cause).then(pl.concat_list(flags, "cause").list.sort()).otherwise(flags),
            is_infra_hit=pl.col("blame").is_in(LOST).fill_null(False),
        )
        .with_columns(pl.col(name).fill_null(value) for name, value in _UNDECIDED.items())
        .with_columns(pl.when(has_failed).then(pl.col(name)) for name in (*_VERDICT, "evidence_level"))
    )


def _with_evidence_level(evidence: Evidence, snapshot: Snapshot) -> pl.DataFrame:
    """`full` needs both sides: what the agent did, and what the tests or the grader said."""

    def has(channels: Sequence[str]) -> pl.Expr:
        return among(evidence.channels.filter(pl.col("channel").is_in(channels))["copy_id"])

    explained = snapshot.fact("scores").filter(pl.col("explanation").is_not_null())
    has_steps = pl.any_horizontal(pl.col("n_messages", "n_tool_calls").fill_null(0) > 0)
    saw_agent = has_steps | has(["agent_log", "raw_trajectory"])
    saw_tests = has(["verifier_output", "score_reason"]) | among(explained)
    saw_tests |= pl.any_horizontal(pl.col("n_tests", "expected").is_not_null())
    has_error = pl.any_horizontal(pl.col("error_type", "error_message").is_not_null()) | has(["harness_log", "limit"])
    level = (
        pl.when(saw_agent & saw_tests)
        .then(pl.lit("full"))
        .when(saw_agent | saw_tests | has_error)
        .then(pl.lit("partial"))
        .otherwise(pl.lit("none"))
    )
    return evidence.summary.select("copy_id", "is_success", evidence_level=level).collect()
