"""Which charts and tables the page has. One with no data is left out, and so is a section with nothing left."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from polars.exceptions import PolarsError

from evalsift.errors import UsageError
from evalsift.policies import POLICIES
from evalsift.present import charts, tables
from evalsift.present.charts.canvas import NothingToDrawError
from evalsift.present.charts.files import specification
from evalsift.present.outline import Entry, outline
from evalsift.present.scope import Scope

_CHART_GROUPS = 100
_TABLE_ROWS = 500
_SCORE_ROWS = 1_000


@dataclass(frozen=True)
class Block:
    """A table, or the number of a chart's specification. `groups` numbers the rows that lead to their causes."""

    table: tables.Table | None = None
    groups: list[int | None] | None = None
    chart: int | None = None
    caption: str = ""
    name: str = ""


@dataclass
class Blocks:
    """Makes the page's blocks, with every limit on rows divided by `shrink`."""

    scope: Scope
    shrink: int
    specifications: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def group_numbers(self) -> dict[tuple[Any, ...], int]:
        """The groups whose causes and evidence the page holds."""
        board = self.scope.board.head(_SCORE_ROWS // self.shrink)
        return {self.key(row): index for index, row in enumerate(board.iter_rows(named=True))}

    def key(self, row: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(repr(row[name]) for name in self.scope.by)

    def scores(self) -> dict[str, list[Block]]:
        """The leaderboard under each policy."""
        if not self.group_numbers:
            return {}
        return {policy: self._scores(self.scope.under(policy)) for policy in POLICIES}

    def sections(self) -> dict[str, list[Block]]:
        made = {
            title: [block for each in entries if each.is_on_page for block in self._entry(each)]
            for title, entries in outline(self.scope).items()
        }
        return {title: blocks for title, blocks in made.items() if blocks}

    def _scores(self, scope: Scope) -> list[Block]:
        board = tables.table(scope, "leaderboard", _SCORE_ROWS // self.shrink)
        rows = board.data.head(_SCORE_ROWS // self.shrink).iter_rows(named=True)
        groups = [self.group_numbers.get(self.key(row)) for row in rows]
        return [Block(board, groups), *self._chart(scope, "leaderboard"), *self._chart(scope, "exclusions")]

    def _entry(self, entry: Entry) -> list[Block]:
        """One block that cannot be made must not cost the reader the rest of the page."""
        try:
            if entry.kind == "chart":
                return self._chart(self.scope, entry.name)
            table = tables.table(self.scope, entry.name, _TABLE_ROWS // self.shrink)
        except (UsageError, PolarsError, ArithmeticError, TypeError) as error:
            reason = str(error).partition("\n")[0]
            self.scope.session.snapshot.warn(f"The page lacks the {entry.name} {entry.kind}: {reason}")
            return []
        return [Block(table)] if table.data.height else []

    def _chart(self, scope: Scope, name: str) -> list[Block]:
        try:
            figure = charts.figure(scope, name, top=max(_CHART_GROUPS // self.shrink, 1))
        except NothingToDrawError:
            return []
        self.specifications.append(specification(figure.chart))
        return [Block(chart=len(self.specifications) - 1, caption=figure.caption, name=name)]
