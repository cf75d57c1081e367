"""Reports rearranged to show who leads: each leader against its rivals, and the policies side by side."""

import polars as pl

from evalsift.analyze import leads as leaders
from evalsift.analyze.leads import MOST_COMPARED
from evalsift.policies import POLICIES
from evalsift.present.scope import Scope


def ranked(scope: Scope) -> pl.DataFrame:
    return leaders.ranked(scope.board, scope.by)


def leads(scope: Scope, n_systems: int = MOST_COMPARED) -> pl.DataFrame:
    def compare(kept: str, against: list[str]) -> pl.DataFrame:
        return scope.grouped("benchmark").only(kept).report("compare", against=against)

    return leaders.leads(ranked(scope), compare, n_systems)


def across_policies(scope: Scope) -> pl.DataFrame:
    """One row per group, with its rate, rank and number left out under each policy, side by side."""
    wide = scope.board.select(*scope.by, "weight")
    for policy in POLICIES:
        name = policy.replace("-", "_")
        rate = pl.when("has_score").then("success_rate")
        figures = {f"{name}_rate": rate, f"{name}_rank": pl.col("rank"), f"n_{name}": pl.col("n_excluded")}
        keys = [*scope.by, "weight"]
        board = scope.under(policy).board.select(*keys, **figures)
        wide = wide.join(board, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return wide.drop("n_as_run")
