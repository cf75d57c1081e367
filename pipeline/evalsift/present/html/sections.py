"""The page's charts and tables under each policy. One with no data is left out, and so is a section with none."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import chain, product
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.policies import POLICIES
from evalsift.present import charts, measures, standings, tables
from evalsift.present.charts.canvas import NothingToDrawError
from evalsift.present.declarations import Entry, entries
from evalsift.present.html import words
from evalsift.present.options import configured
from evalsift.present.scope import Scope

Block = dict[str, Any]
_LATE = ("tier-labels", "labels", "tiers", "comparison", "validity", "tasks", "failure-groups", "sensitivity", "ranks")
"""These need other groups or policies than the rest. They come last, since each change refills the score tables."""
_MOST_TRIALS_FOR_TWO_SESSIONS = 20_000
"""Up to here a query is mostly planning, which takes one core, so those blocks are made alongside the others."""
_CHART_GROUPS = 100
_TABLE_ROWS = 2_000
_GRID_CELLS = 60_000
# The columns by which a table's row narrows the trials that it leads to, under their names in an address.
_LEADS_TO = {
    "failures": {"blame": "blame", "cause": "cause"},
    "failure-groups": {"alike": "failure_group"},
    "outages": {"blame": "blame", "cause": "cause"},
    "validity": {"run": "run"},
    "tasks": {"benchmark": "benchmark", "task": "task_id"},
}


class Blocks:
    """The data of the page but for its trials. A block's id is its kind and name."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        repeat = pl.int_range(pl.len()).over("_full_name")
        name = pl.when(repeat > 0).then(pl.format("{} ({})", "_full_name", repeat + 1)).otherwise("_full_name")
        self._groups = scope.board.select(*scope.by, _group=pl.int_range(pl.len()), _group_name=name)
        self._entries = entries(scope.summary)

    def placed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`frame` with the number of each row's `_group`, and the `_group_name` that an address knows it by."""
        return self.scope.joined(frame, self._groups)

    def parts(self) -> dict[str, Block]:
        """What each policy changes, and what is `shared`. The page unpacks each when it needs it."""
        scope, every = self.scope, [entry for entry in chain(*self._entries.values()) if entry.is_on_page]
        last = [entry for entry in every if entry.name in _LATE and _id(entry) != "chart-tasks"]
        parts: dict[str, Block] = {"shared": {"blocks": {}}}
        with ThreadPoolExecutor(1) as pool, closing(Session(scope.session.snapshot)) as second:
            aside = None
            if scope.summary["n_trials"] <= _MOST_TRIALS_FOR_TWO_SESSIONS:
                for policy in POLICIES:
                    scope.under(policy).board  # noqa: B018  # both sessions need these
                other = replace(scope, session=second)
                pool.submit(other.report, "identity")  # for the findings
                aside = pool.submit(self._blocks, other, product(last, POLICIES))
            made = []
            for policy in sorted(POLICIES, key=lambda policy: policy != scope.policy):
                parts[policy] = self._figures(scope.under(policy))
                made += self._blocks(scope, [(entry, policy) for entry in every if entry not in last])
            made += aside.result() if aside else self._blocks(scope, product(last, POLICIES))
        for part, name, block in made:
            parts[part]["blocks"][name] = block
        for policy in POLICIES:
            parts[policy]["findings"] = words.grouped_findings(scope.under(policy))
        parts["shared"].update(
            policy=scope.policy,
            policies=POLICIES,
            groups=self._groups["_group_name"].to_list(),
            n_trials=scope.summary["n_trials"],
            store_option=words.store_option(scope),
            contents=words.contents(scope),
        )
        return parts

    def sections(self, parts: dict[str, Block]) -> dict[str, list[str]]:
        """The ids of each section's blocks."""
        made = {name for part in parts.values() for name in part["blocks"]}
        sections = {title: [*filter(made.__contains__, map(_id, each))] for title, each in self._entries.items()}
        return {title: ids for title, ids in sections.items() if ids}

    def _figures(self, scope: Scope) -> Block:
        """What the first screen and a system's view draw for themselves."""
        board = self.placed(standings.with_caveats(scope))
        names = ("rank", "success_rate", "ci", "as_run_rate", "left_out_of", "status", "reasons", *standings.CAVEATS)
        rows = board.select("_group", "_heading", "_name", "_score", "_low", "_high", "_as_run", "ranked_by").to_dicts()
        made = tables.columns(board, names)
        for index, (row, whole) in enumerate(zip(rows, board.iter_rows(named=True), strict=True)):
            row |= {column.name: column.texts[index] for column in made} | {"measure": measures.heading(whole)}
        scope.report("validity")  # for the findings, while the tables of scores are filled for this policy
        causes = self.placed(scope.report("failures")).select("_group", "blame", "cause", "n_trials", "n_excluded")
        return {
            "blocks": {},
            "counts": {name: scope.summary[f"n_{name}"] for name in ("excluded", "unknown", "doubtful", "failures")},
            "standings": rows,
            "caveats": {column.name: column.header for column in made if column.name in standings.CAVEATS},
            "meanings": standings.CAVEATS,
            "causes": causes.rows(),
        }

    def _blocks(self, scope: Scope, wanted: Iterable[tuple[Entry, str]]) -> list[tuple[str, str, Block]]:
        """The part, id and block of each entry and policy. One that cannot be made must not cost the whole page."""
        made = []
        for entry, policy in wanted:
            make = self._table if entry.kind == "table" else self._grid if entry.name == "tasks" else _chart
            try:
                if (policy == scope.policy or not entry.is_fixed) and (block := make(scope.under(policy), entry.name)):
                    made.append(("shared" if entry.is_fixed else policy, _id(entry), block))
            except NothingToDrawError:
                continue
            except (UsageError, PolarsError, ArithmeticError, TypeError) as error:
                reason = str(error).partition("\n")[0]
                scope.session.snapshot.warn(f"The page lacks the {entry.name} {entry.kind}: {reason}")
        return made

    def _table(self, scope: Scope, name: str) -> Block | None:
        table = tables.table(scope, name, _TABLE_ROWS)
        if (rows := table.shown).is_empty():
            return None
        links = {key: rows[column].cast(str) for key, column in _LEADS_TO.get(name, {}).items() if column in rows}
        if name not in ("tasks", "problems") and set(scope.by) <= set(rows.columns):
            links["system"] = self.placed(rows)["_group_name"]
        return {
            "type": "table",
            "title": table.title,
            "note": table.note,
            "columns": table.columns,
            "links": {key: values.to_list() for key, values in links.items()},
            "reasons": rows["reasons"].to_list() if name == "leaderboard" else None,
        }

    def _grid(self, scope: Scope, name: str) -> Block | None:
        """Tasks against groups. It is a table rather than a chart, so that every task has a name and is a link."""
        tiles = scope.view("task_grid", max_tasks=max(_GRID_CELLS // max(self._groups.height, 1), 50))
        tiles = self.placed(tiles.drop_nulls("n_passed")).sort(-pl.col("task_place"), "_group")
        cell = pl.concat_list("_group", "n_passed", "n_trials", "n_excluded")
        tasks = tiles.group_by("task_benchmark", "n_benchmark_tasks", "task_id", maintain_order=True).agg(cell)
        return {"type": "grid", "tasks": tasks.rows()} if tasks.height else None


def _id(entry: Entry) -> str:
    return f"{entry.kind}-{entry.name}"


def _chart(scope: Scope, name: str) -> Block:
    """A chart for a wide screen and for a phone. The page sets the words around it, and its colours."""
    block: Block = {"type": "chart"}
    colors = configured(scope.session.snapshot.settings.charts, charts.CHARTS)["colors"]
    for screen, width in {"wide": "screen", "narrow": "phone"}.items():
        figure = charts.figure(scope, name, {"width": width, "top": _CHART_GROUPS, "note": False, "colors": colors})
        spec = {key: value for key, value in figure.spec.items() if key not in ("title", "config")}
        block[screen] = {"title": figure.heading, "note": figure.note, "spec": spec, "configs": figure.configs}
    return block
