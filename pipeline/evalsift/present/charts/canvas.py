"""What a chart is drawn from, and what drawing it gives."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from evalsift.errors import EvalsiftError
from evalsift.present import naming
from evalsift.present.cells import percent
from evalsift.present.charts.theme import Size
from evalsift.present.scope import Scope


class NothingToDrawError(EvalsiftError):
    """The store lacks the data that a chart shows."""


@dataclass(frozen=True)
class Drawing:
    """A chart before it is themed, the report rows behind it, and how to read it. `key` stays in the picture."""

    chart: Any
    data: pl.DataFrame
    note: str
    key: str = ""


@dataclass(frozen=True)
class Canvas:
    """`top` keeps the first groups of the leaderboard, and `options` go to the chart's report."""

    scope: Scope
    size: Size
    top: int | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def groups(self) -> pl.DataFrame:
        """The groups to draw, in the leaderboard's order, with a number, heading, name and aside."""
        board = self.scope.board
        require(board, "no trial is counted")
        board = board.head(self.top or board.height)
        names = [naming.heading_and_name(row, self.scope.by) for row in board.iter_rows(named=True)]
        return pl.DataFrame(
            {
                "group": range(board.height),
                "heading": [heading for heading, _ in names],
                "name": [name for _, name in names],
                "has_score": board["has_score"],
                "aside": pl.Series(map(_aside, board.iter_rows(named=True)), dtype=pl.String),
                **{f"by_{index}": board[name] for index, name in enumerate(self.scope.by)},
            }
        )

    @property
    def left_off(self) -> str:
        n_groups = self.scope.board.height
        return f" Only the first {self.top:,} of {n_groups:,} are shown." if self.top and self.top < n_groups else ""

    def full_names(self, rows: pl.DataFrame) -> pl.Series:
        """Names that stand alone: with the benchmark if `rows` has several, and with what the policy left out."""
        parts = ["heading", "name"] if rows["heading"].n_unique() > 1 else ["name"]
        name = pl.concat_str(parts, separator=" · ")
        return rows.select(pl.coalesce(pl.format("{} ({})", name, "aside"), name)).to_series()

    def placed(self, frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """`columns` of a report's rows for the groups drawn, in their order, with the columns of `groups`."""
        keys = {f"by_{index}": pl.col(name) for index, name in enumerate(self.scope.by)}
        rows = frame.select(*columns, **keys)
        if not keys:
            return self.groups.join(rows, how="cross", maintain_order="left_right")
        return self.groups.join(rows, on=list(keys), nulls_equal=True, maintain_order="left_right").drop(*keys)


def _aside(row: dict[str, Any]) -> str | None:
    """What must stand beside any rate from which trials were excluded."""
    if not row["has_score"]:
        return f"no score: {row['n_excluded']:,} of {row['n_trials']:,} left out" if row["n_excluded"] else "no score"
    return f"{percent(row['as_run_rate'])} as run, {row['n_excluded']:,} left out" if row["n_excluded"] else None


def require(frame: pl.DataFrame, lack: str) -> pl.DataFrame:
    if frame.is_empty():
        raise NothingToDrawError(lack)
    return frame
