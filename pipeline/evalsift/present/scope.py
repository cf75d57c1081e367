"""What a figure, table or page is about, and the reports behind it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import polars as pl

from evalsift.analyze import catalog
from evalsift.analyze.home_folders import frame_without_home, without_home
from evalsift.analyze.leads import leads, ranked
from evalsift.analyze.reports import check_scoring, dimension_names, run_report, without_repeats
from evalsift.analyze.session import Session
from evalsift.policies import DEFAULT_BY, DEFAULT_POLICY, DEFAULT_WEIGHT, WEIGHTS
from evalsift.present import cells, naming

T = TypeVar("T")
_LEFT_OUT = """
select policy, count(*), bit_xor(hash(copy_id))
from selected, unnest($policies) as policies (policy)
where is_counted and is_excluded_under(policy, blame, is_forgeable, reward)
group by policy
"""


@dataclass(frozen=True)
class Scope:
    """The trials chosen, how they are grouped, and how they are scored.

    Scopes that are made from one another share the rows that they fetch, so one page or export runs no report twice.
    """

    session: Session
    by: tuple[str, ...] = DEFAULT_BY
    policy: str = DEFAULT_POLICY
    weight: str = DEFAULT_WEIGHT
    where: str | None = None
    fetched: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        session: Session,
        by: str | Sequence[str] | None = None,
        policy: str | None = None,
        weight: str | None = None,
        where: str | None = None,
    ) -> Scope:
        """A scope from a user's arguments, any of which may be left out."""
        return cls(session, dimension_names(by, DEFAULT_BY), *check_scoring(policy, weight), where or None)

    def taking(self, options: dict[str, Any]) -> Scope:
        """Takes `by`, `policy`, `weight` and `where` out of `options`. Two conditions both hold."""
        by, policy, weight = (options.pop(key, getattr(self, key)) for key in ("by", "policy", "weight"))
        where = options.pop("where", None)
        where = f"({self.where}) and ({where})" if self.where and where else where or self.where
        return replace(Scope.of(self.session, by, policy, weight, where), fetched=self.fetched)

    def under(self, policy: str) -> Scope:
        return replace(self, policy=policy)

    def grouped(self, *by: str) -> Scope:
        return replace(self, by=tuple(dict.fromkeys(by)))

    def whole(self) -> Scope:
        """Every trial of the store, with the default grouping and scoring."""
        return Scope(self.session, fetched=self.fetched)

    def report(self, name: str, **options: Any) -> pl.DataFrame:
        """A report on these trials. Each argument reaches it only if it takes that one."""
        is_for_any_policy = "policy" not in catalog.report(name).takes
        scope = self.under(DEFAULT_POLICY) if is_for_any_policy else self
        rows = scope._shareable((name, options), lambda: scope._report(name, **options))
        return rows if is_for_any_policy else self._relabelled(rows)

    def view(self, name: str, **values: Any) -> pl.DataFrame:
        """The rows of a file in `sql/present`, on these trials."""
        return self._relabelled(self._shareable((name, values), lambda: self._view(name, **values)))

    @property
    def leads(self) -> pl.DataFrame:
        """Each benchmark's leader against its rivals."""
        systems = ranked(self._report("leaderboard"), self.by)
        return self._relabelled(self._shareable("leads", lambda: leads(self.session, systems, self.policy, self.where)))

    @property
    def board(self) -> pl.DataFrame:
        """The leaderboard, the largest benchmark first, with the columns of `cells.scored` and `naming.named`."""

        def made() -> pl.DataFrame:
            board = naming.named(cells.scored(self.report("leaderboard")), self.by)
            if "benchmark" not in self.by:
                return board
            return board.sort(-pl.col("n_trials").sum().over("benchmark"), "benchmark", maintain_order=True)

        return self._once(("board", self.by, self.policy), made)

    @property
    def benchmarks(self) -> pl.DataFrame:
        """`trial_summary`, which neither the grouping nor the policy changes."""
        return self._once("summary", lambda: frame_without_home(self._view("trial_summary")))

    @property
    def summary(self) -> dict[str, Any]:
        """Counts over all these trials, and which kinds of data they have."""
        counts, snapshot = self.benchmarks.row(0, named=True), self.session.snapshot
        return counts | {
            "n_excluded": self._left_out[0],
            "always": True,
            # Tracing files means parsing every command, so it waits until the user says which folders matter.
            "has_watched_folders": bool(snapshot.settings.watch.roots) and counts["has_trials"],
            "has_execution_records": bool(snapshot.manifest.parts_of("execution_records")),
        }

    def joined(self, left: pl.DataFrame, right: pl.DataFrame, how: Literal["left", "inner"] = "left") -> pl.DataFrame:
        """The rows of `left`, in order, beside those of `right` that are about the same group."""
        left, right = (each.with_columns(_all=True) for each in (left, right))  # a key, should `by` have none
        return left.join(right, ["_all", *self.by], how, nulls_equal=True, maintain_order="left_right").drop("_all")

    def terms_of(self, report: pl.DataFrame) -> str:
        """The policy and the weighting that a report says it used, which may be neither."""
        policy = f"Policy: {self.policy}" if "policy" in report.columns else None
        weight = WEIGHTS[report["weight"][0]] if "weight" in report.columns and report.height else None
        terms = "; ".join(filter(None, [policy, weight]))
        return terms and f"{terms[0].upper()}{terms[1:]}."

    @property
    def restriction(self) -> str:
        """`where` for a reader of a caption: in words if it is simple, else by how many trials it keeps."""
        if not self.where:
            return ""
        if words := naming.condition_words(without_home(self.where)):
            return f" Only trials {words} are included."
        n_counted = self.whole().summary["n_trials"]
        return f" Only a selection of {self.summary['n_trials']:,} of the {n_counted:,} trials is included."

    @property
    def _left_out(self) -> tuple[int, int | None]:
        """How many trials the policy leaves out, and a digest of which."""
        rows = self._once("left out", lambda: self._selecting().rows(_LEFT_OUT))
        return next(((n, digest) for policy, n, digest in rows if policy == self.policy), (0, None))

    def _report(self, name: str, **options: Any) -> pl.DataFrame:
        report = catalog.report(name)
        key = ("stored", name, {**options}, self.by, self._left_out)
        options |= {each: getattr(self, each) for each in report.takes} | {"by": None if report.by is None else self.by}
        return self._once(key, lambda: run_report(self.session, name, with_notes=False, **options).frame)

    def _view(self, name: str, **values: Any) -> pl.DataFrame:
        return without_repeats(self._selecting(**values).run(name), self.by, name)

    def _selecting(self, **values: Any) -> Session:
        """The session, with these trials selected."""
        self.session.reset()
        self.session.select(self.by, self.where)
        self.session.set(policy=self.policy, weight=self.weight, **values)
        return self.session

    def _shareable(self, what: object, rows: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """Policies that leave out the same trials give the same rows, so the first of them stands for the rest.

        Home folders go before a name is wrapped, cut or drawn. A `fix` must still work, so it keeps them.
        """
        key = (what, self.by, self._left_out)
        return self._once(key, lambda: frame_without_home(frame := rows(), set(frame.columns) - {"fix"}))

    def _relabelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(policy=pl.lit(self.policy)) if "policy" in rows.columns else rows

    def _once(self, what: object, make: Callable[[], T]) -> T:
        if (key := repr((what, self.weight, self.where))) not in self.fetched:
            self.fetched[key] = make()
        made: T = self.fetched[key]
        return made
