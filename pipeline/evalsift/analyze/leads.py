"""Who leads each benchmark, and whether the lead is shown. The terminal, the page and the paper all ask here."""

from collections.abc import Callable, Sequence

import polars as pl

from evalsift.policies import DEFAULT_BY
from evalsift.store.quoting import literal

MOST_COMPARED = 100
_COLUMNS = {
    **dict.fromkeys(("benchmark", "leader", "other"), pl.String),
    "n_tasks": pl.Int64,
    **dict.fromkeys(("lead", "ci_low", "ci_high", "as_run_lead", "p_value", "p_holm"), pl.Float64),
    "is_shown": pl.Boolean,
    "policy": pl.String,
}


def ranked(board: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """A leaderboard's ranked systems; none unless it is by benchmark and system."""
    return board.drop_nulls("rank").filter("has_score") if set(by) == set(DEFAULT_BY) else board.clear()


def leads(field: pl.DataFrame, compare: Callable[[str], pl.DataFrame], n_systems: int = MOST_COMPARED) -> pl.DataFrame:
    """One row per benchmark and rival of its leader, among the first `n_systems` of the ranked `field`.

    `compare` runs that report on the trials that meet a condition. `lead` favours the leader, and `is_shown` is the
    report's verdict that the leader is better, after Holm's correction over all pairs of these systems.
    """
    if field.height:
        field = field.filter(pl.len().over("benchmark") > 1, pl.int_range(pl.len()).over("benchmark") < n_systems)
    if field.is_empty():
        return pl.DataFrame(schema=_COLUMNS)
    names = ", ".join(f"({literal(benchmark)}, {literal(name)})" for benchmark, name in field.select(DEFAULT_BY).rows())
    pairs = compare(f"(benchmark, system) in ({names})")
    as_run, verdict = pl.col("as_run_rate_b") - pl.col("as_run_rate_a"), pl.col("verdict")
    b_leads = pairs.with_columns(
        leader="b", other="a", lead="difference", as_run_lead=as_run, is_shown=verdict == "b is better"
    )
    a_leads = pairs.with_columns(
        leader="a", other="b", lead=-pl.col("difference"), as_run_lead=-as_run, is_shown=verdict == "a is better"
    ).with_columns(ci_low=-pl.col("ci_high"), ci_high=-pl.col("ci_low"))
    rivals = field.select("benchmark", leader=pl.col("system").first().over("benchmark"), other="system")
    return rivals.join(pl.concat([b_leads, a_leads]), on=rivals.columns, maintain_order="left").select(*_COLUMNS)
