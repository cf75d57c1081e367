"""The tables of the report page and the paper export: a report's main columns, under headers that read as words."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalsift.present import cells
from evalsift.present.scope import POLICY_MEANINGS, WEIGHT_MEANINGS, Scope
from evalsift.wording import one_line

_PROVISIONAL = "A rank in brackets is provisional, since that score is invalid."
_KNOWN_SHARES = {
    "cost_usd": "cost_known_share",
    "input_tokens": "usage_known_share",
    "output_tokens": "usage_known_share",
}
_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("lead", "as_run_lead"), lambda lead: cells.points(lead).removesuffix(" pp").replace("-", "−")),
    **dict.fromkeys(("p_value", "p_holm"), cells.p_value),
    "is_shown": lambda is_shown: "yes" if is_shown else "no",
}
_HEADERS = {
    "success_rate": "Score",
    "as_run_rate": "As run",
    "best_case_rate": "Best case",
    "ci": "95% interval",
    "n_excluded": "Left out",
    "task_id": "Task",
}


@dataclass(frozen=True)
class Kind:
    """`columns` follow the dimensions: `ci` stands for both bounds, and `name=Header` sets a header.

    `rows` is `module:function`, for a table that is not simply its report.
    """

    title: str
    report: str
    columns: str
    note: str = ""
    also_by: str | None = None
    not_by: tuple[str, ...] = ()
    rows: str | None = None

    def scope(self, scope: Scope) -> Scope:
        return scope.grouped(*(name for name in (*scope.by, self.also_by) if name and name not in self.not_by))


_SCORE = "success_rate, ci, as_run_rate, n_excluded, n_trials"
TABLES = {
    "leaderboard": Kind(
        "Success rate", "leaderboard", f"rank, {_SCORE}, n_tasks, status", "Intervals take tasks as the sampling unit."
    ),
    "comparison": Kind(
        "The leader against each other system, paired by task",
        "compare",
        "leader, other=Against, n_tasks, lead, ci, as_run_lead=As run, p_value=p, p_holm=Holm p, is_shown=Lead shown",
        "Leads are in percentage points. p is from a two-sided sign-flip test; Holm's correction is over all pairs.",
        rows="evalsift.present.standings:leads",
    ),
    "sensitivity": Kind(
        "Score and rank under each policy",
        "sensitivity",
        "as_run_rate=as-run, as_run_rank=Rank, "
        "exclude_infra_rate=exclude-infra, exclude_infra_rank=Rank, n_exclude_infra=Left out, "
        "strict_rate=strict, strict_rank=Rank, n_strict=Left out, "
        "scored_only_rate=scored-only, scored_only_rank=Rank, n_scored_only=Left out",
        rows="evalsift.present.standings:across_policies",
    ),
    "exclusions": Kind(
        "From planned to scored trials",
        "exclusions",
        "n_planned, n_found, n_finished, n_scored, n_infra, n_config, n_excluded, n_tasks_lost",
    ),
    "validity": Kind("Validity of each run", "validity", "status, n_trials, n_lost, reasons", also_by="run"),
    "failures": Kind("Failures by blame and cause", "failures", "blame, cause, n_trials, share_of_trials, n_excluded"),
    "outages": Kind("Outages", "outages", "started_at=Began, ended_at=Ended, blame, cause, n_trials"),
    "tasks": Kind(
        "Tasks, broken ones first", "tasks", f"task_id, diagnosis, n_systems, {_SCORE}", not_by=("system", "task_id")
    ),
    "labels": Kind("Success by label", "labels", f"label, {_SCORE}"),
    "tiers": Kind("Success by tier", "tiers", f"tier, {_SCORE}"),
    "balanced": Kind("Balanced success", "balanced", f"aggregate, {_SCORE}"),
    "pass-at-k": Kind(
        "Success over repeated attempts",
        "pass-at-k",
        "k=k, n_tasks, pass_at_k=pass@k, pass_all_k=pass^k, as_run_pass_at_k=pass@k as run, "
        "as_run_pass_all_k=pass^k as run, n_excluded",
    ),
    "cost": Kind(
        "Tokens and cost",
        "cost",
        "cost_usd, cost_per_trial_usd=Per trial, cost_per_success_usd=Per success, cost_known_share=Cost known, "
        "input_tokens, output_tokens, usage_known_share=Tokens known",
        "Over all counted trials, whatever the policy. A total that starts with ≥ covers only some of them.",
    ),
    "waste": Kind(
        "Spend on attempts that gave no score",
        "waste",
        "reason, cause, n_trials, cost_usd, share_of_cost, share_of_time",
    ),
    "file-activity": Kind(
        "Contact with the watched directories, and success",
        "file-activity",
        "n_recorded, contact_rate=Contact, n_unclear, success_with_contact=Passed with, "
        "success_without_contact=Passed without, as_run_with_contact=As run with, "
        "as_run_without_contact=As run without, n_excluded",
    ),
    "executions": Kind(
        "Outcomes of code executions", "executions", "file, outcome, outcome_group, n_executions, share"
    ),
    "problems": Kind("What could not be read", "problems", "path, kind, reason"),
}


@dataclass(frozen=True)
class Column:
    """`values` sort the column, and `texts` are what a person reads."""

    name: str
    header: str
    values: list[Any]
    texts: list[str]
    is_numeric: bool


@dataclass(frozen=True)
class Table:
    """The columns to show, and the report's whole rows in `data`."""

    name: str
    title: str
    note: str
    columns: list[Column]
    data: pl.DataFrame

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.note}"


def table(scope: Scope, name: str, max_rows: int | None = None, top: int | None = None) -> Table:
    """`top` keeps the rows of the leaderboard's first groups, in a table that has rows for each."""
    kind = TABLES[name]
    inner = kind.scope(scope)
    data = pkgutil.resolve_name(kind.rows)(inner) if kind.rows else inner.report(kind.report)
    data = scope.board if name == "leaderboard" else data
    by = [name for name in inner.by if name in data.columns]
    frame = data
    if top and scope.by and set(scope.by) <= set(by):
        frame = data.join(scope.board.head(top), on=scope.by, how="semi", nulls_equal=True, maintain_order="left")
    frame = frame.head(max_rows or data.height)
    notes = [kind.note, scope.terms if "policy" in data.columns else scope.restriction.strip()]
    if "weight" in data.columns and "policy" not in data.columns:
        notes.append(f"{WEIGHT_MEANINGS[scope.weight].capitalize()}.")
    headers = dict.fromkeys(by, "") | dict(entry.partition("=")[::2] for entry in kind.columns.split(", "))
    for said_once in ("leader", "benchmark"):
        if said_once in headers and data[said_once].n_unique() == 1 and (len(by) > 1 or name != "leaderboard"):
            notes.insert(0, f"{said_once.capitalize()}: {one_line(str(data[said_once][0]))}.")
            del headers[said_once]
    if name == "leaderboard":
        notes.append(rank_note(frame))
    if frame.height < data.height:
        notes.append(f"Only {frame.height:,} of {data.height:,} rows are shown.")
    columns = [_column(frame, name, header or _header(name)) for name, header in headers.items()]
    return Table(name, kind.title, " ".join(filter(None, notes)), columns, data)


def _header(name: str) -> str:
    words = name.removeprefix("n_").removesuffix("_usd").replace("_", " ")
    return _HEADERS.get(name) or words.capitalize()


def _column(frame: pl.DataFrame, name: str, header: str) -> Column:
    if name == "ci":
        values = frame["ci_low"].to_list()
        texts = [cells.interval(*bounds) for bounds in frame.select("ci_low", "ci_high").iter_rows()]
        texts = [text.removesuffix("%") for text in texts] if "lead" in frame.columns else texts
    else:
        values, texts = frame[name].to_list(), [one_line(text) for text in cells.shown(frame[name])]
    if write := _WRITERS.get(name):
        texts = [cells.ABSENT if value is None else write(value) for value in values]
    if name == "rank":
        for index in _is_provisional(frame).arg_true():
            texts[index] = f"({texts[index]})"
    if cells.is_score(name) and "exclude_infra_rate" not in frame.columns:
        unscored = cells.unscored_rows(frame)
        if "success_rate" in frame.columns:
            unscored += frame["success_rate"].is_null().arg_true().to_list()
        for index in unscored:
            values[index] = None
            texts[index] = cells.NO_SCORE if name in ("success_rate", "pass_at_k") else cells.ABSENT
    elif name.removesuffix("_rate").replace("_", "-") in POLICY_MEANINGS:
        texts = [cells.NO_SCORE if value is None else text for value, text in zip(values, texts, strict=True)]
    if (known := _KNOWN_SHARES.get(name)) in frame.columns:
        for index in ((frame[known] < 1) & frame[name].is_not_null()).arg_true():
            texts[index] = f"≥{texts[index]}"
    return Column(name, header, values, texts, name == "ci" or frame[name].dtype.is_numeric())


def _is_provisional(board: pl.DataFrame) -> pl.Series:
    return board["rank"].is_not_null() & (board["status"] == "invalid")


def rank_note(board: pl.DataFrame) -> str:
    """What a rank means beside `invalid`, if any of these rows of the leaderboard has both."""
    return _PROVISIONAL if _is_provisional(board).any() else ""
