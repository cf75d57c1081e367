"""Who leads each benchmark, and whether by more than chance. The terminal, the page and the paper all ask here."""

from collections.abc import Sequence

import polars as pl

from evalsift.analyze.reports import run_report
from evalsift.analyze.session import Session
from evalsift.analyze.significance import SIGNIFICANCE, holm, step_down_from_leader
from evalsift.policies import DEFAULT_BY
from evalsift.store.quoting import literal

MOST_COMPARED = 100
_COLUMNS = {
    **dict.fromkeys(("benchmark", "leader", "other"), pl.String),
    "n_tasks": pl.Int64,
    **dict.fromkeys(("lead", "ci_low", "ci_high", "as_run_lead", "p_value", "p_holm", "p_corrected"), pl.Float64),
    "is_significant": pl.Boolean,
    "ranked_by": pl.String,
    "policy": pl.String,
}


def ranked(board: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """A leaderboard's ranked systems; none unless it is by benchmark and system."""
    return board.drop_nulls("rank").filter("has_score") if set(by) == set(DEFAULT_BY) else board.clear()


def leads(session: Session, field: pl.DataFrame, policy: str, where: str | None) -> pl.DataFrame:
    """One row per benchmark and rival of its leader, among the first `MOST_COMPARED` systems of the ranked `field`.

    `lead` is positive where the leader is the better, in the units of `ranked_by`. `p_corrected` allows for the rows
    of a benchmark and for its leader having been picked from the data. `p_holm` allows for the rows alone.
    """
    if field.height:
        field = field.filter(pl.int_range(pl.len()).over("benchmark") < MOST_COMPARED, pl.len().over("benchmark") > 1)
    if field.is_empty():
        return pl.DataFrame(schema=_COLUMNS)
    names = ", ".join(sorted(f"({', '.join(map(literal, row))})" for row in field.select(DEFAULT_BY).rows()))
    rivals = field.select("benchmark", leader=pl.col("system").first().over("benchmark"), other="system")
    kept, leaders = f"(benchmark, system) in ({names}) and (\n{where or 'true'}\n)", sorted(set(rivals["leader"]))
    pairs = run_report(session, "compare", by="benchmark", policy=policy, where=kept, against=leaders, with_notes=False)
    both_ways = pl.concat([_facing(pairs.frame, "b", "a"), _facing(pairs.frame, "a", "b")])
    rows = rivals.join(both_ways, on=rivals.columns, maintain_order="left")
    families = rows.partition_by("benchmark", maintain_order=True)
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *map(_corrected, families)])


def _facing(pairs: pl.DataFrame, leader: str, other: str) -> pl.DataFrame:
    """Rows of `compare`, whose `difference` is B less A, as one side's lead over the other."""
    sign = pl.when(pl.col("is_lower_better") == (leader == "b")).then(-1).otherwise(1)
    ends = sign * pl.col("ci_low"), sign * pl.col("ci_high")
    return pairs.with_columns(
        leader=leader,
        other=other,
        lead=sign * pl.col("difference"),
        as_run_lead=sign * pl.col("as_run_difference"),
        ci_low=pl.min_horizontal(ends),
        ci_high=pl.max_horizontal(ends),
    )


def _corrected(family: pl.DataFrame) -> pl.DataFrame:
    """A rival that is ahead on the shared tasks is never beaten. It was not picked for that, so Holm's p is its own."""
    lead = pl.when(pl.col("verdict") != "not comparable").then("lead")
    p_values = family.select(pl.when(lead > 0).then("p_value").otherwise(1.0)).to_series().to_list()
    return (
        family.with_columns(
            p_holm=pl.Series(holm(family["p_value"].to_list()), dtype=pl.Float64),
            p_corrected=pl.Series(step_down_from_leader(p_values), dtype=pl.Float64),
        )
        .with_columns(p_corrected=pl.when(lead < 0).then("p_holm").otherwise("p_corrected"))
        .with_columns(is_significant=pl.col("p_corrected") < SIGNIFICANCE)
        .select(*_COLUMNS)
    )
