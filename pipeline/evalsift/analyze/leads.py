"""Who leads each benchmark, and whether the lead is shown. The terminal, the page and the paper all ask here."""

from collections.abc import Callable, Sequence

import polars as pl

from evalsift.analyze.significance import SIGNIFICANCE, holm, step_down_from_leader
from evalsift.policies import DEFAULT_BY
from evalsift.store.quoting import literal

MOST_COMPARED = 100
CORRECTION = "a step-down Bonferroni correction over the pairs of systems still in the running"
"""What to call the method behind `p_corrected`."""
_COLUMNS = {
    **dict.fromkeys(("benchmark", "leader", "other"), pl.String),
    "n_tasks": pl.Int64,
    **dict.fromkeys(("lead", "ci_low", "ci_high", "as_run_lead", "p_value", "p_holm", "p_corrected"), pl.Float64),
    "is_shown": pl.Boolean,
    "ranked_by": pl.String,
    "policy": pl.String,
}


def ranked(board: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """A leaderboard's ranked systems; none unless it is by benchmark and system."""
    return board.drop_nulls("rank").filter("has_score") if set(by) == set(DEFAULT_BY) else board.clear()


def leads(
    field: pl.DataFrame, compare: Callable[[str, list[str]], pl.DataFrame], n_systems: int = MOST_COMPARED
) -> pl.DataFrame:
    """One row per benchmark and rival of its leader, among the first `n_systems` of the ranked `field`.

    `compare` runs that report on the trials that meet a condition, `against` some systems. `lead` favours the leader,
    in the units of `ranked_by`. `p_corrected` allows for a benchmark's rows and for its leader having been picked
    from the data, and decides `is_shown`. `p_holm` allows for the rows alone.
    """
    if field.height:
        field = field.filter(pl.int_range(pl.len()).over("benchmark") < n_systems).filter(
            pl.len().over("benchmark") > 1
        )
    if field.is_empty():
        return pl.DataFrame(schema=_COLUMNS)
    names = ", ".join(sorted(f"({', '.join(map(literal, row))})" for row in field.select(DEFAULT_BY).rows()))
    rivals = field.select("benchmark", leader=pl.col("system").first().over("benchmark"), other="system")
    pairs = compare(f"(benchmark, system) in ({names})", rivals["leader"].unique().sort().to_list())
    b_leads = pairs.with_columns(leader="b", other="a", lead="difference", as_run_lead="as_run_difference")
    a_leads = pairs.with_columns(
        leader="a", other="b", lead=-pl.col("difference"), as_run_lead=-pl.col("as_run_difference")
    ).with_columns(ci_low=-pl.col("ci_high"), ci_high=-pl.col("ci_low"))
    rows = rivals.join(pl.concat([b_leads, a_leads]), on=rivals.columns, maintain_order="left")
    families = rows.partition_by("benchmark", maintain_order=True)
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *map(_corrected, families)])


def _corrected(family: pl.DataFrame) -> pl.DataFrame:
    """A rival that is ahead on the shared tasks is never beaten, however small its p, so it stays in the running."""
    is_ahead = (pl.col("lead") > 0) & (pl.col("verdict") != "not comparable")
    p_values = family.select(pl.when(is_ahead).then("p_value").otherwise(1.0)).to_series().to_list()
    return (
        family.with_columns(
            p_holm=pl.Series(holm(family["p_value"].to_list()), dtype=pl.Float64),
            p_corrected=pl.Series(step_down_from_leader(p_values), dtype=pl.Float64),
        )
        .with_columns(is_shown=pl.col("p_corrected") < SIGNIFICANCE)
        .select(*_COLUMNS)
    )
