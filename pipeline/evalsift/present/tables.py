"""The tables of the report page and the paper export: a report's main columns, under headers that read as words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalsift.analyze.leads import CORRECTION
from evalsift.policies import POLICIES, WEIGHTS
from evalsift.present import cells, standings
from evalsift.present.scope import Scope
from evalsift.wording import one_line

_PROVISIONAL = "A rank in brackets is provisional, since that score is invalid."
_KNOWN_SHARES = {
    "cost_usd": "cost_known_share",
    "input_tokens": "usage_known_share",
    "output_tokens": "usage_known_share",
}
_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("lead", "as_run_lead"), lambda lead: cells.points(lead).removesuffix(" pp").replace("-", "−")),
    **dict.fromkeys(("p_value", "p_corrected"), cells.p_value),
    "is_shown": lambda is_shown: "yes" if is_shown else "no",
}
_HEADERS = {
    **{"success_rate": "Score", "as_run_rate": "As run", "ci": "95% interval", "n_excluded": "Left out"},
    **{"task_id": "Task", "started_at": "Began", "ended_at": "Ended"},
    **{
        "other": "Against",
        "as_run_lead": "As run",
        "p_value": "p",
        "p_corrected": "Corrected p",
        "is_shown": "Lead shown",
    },
    **{"k": "k", "pass_at_k": "pass@k", "pass_all_k": "pass^k"},
    **{"as_run_pass_at_k": "pass@k as run", "as_run_pass_all_k": "pass^k as run"},
    **{"cost_per_trial_usd": "Per trial", "cost_per_success_usd": "Per success"},
    **{"cost_known_share": "Cost known", "usage_known_share": "Tokens known"},
    **{"contact_rate": "Contact", "success_with_contact": "Passed with", "success_without_contact": "Passed without"},
    **{"as_run_with_contact": "As run with", "as_run_without_contact": "As run without"},
}
_BY_POLICY = {
    column.replace("-", "_"): header
    for policy in POLICIES
    for column, header in ((f"{policy}_rate", policy), (f"{policy}_rank", "Rank"), (f"n_{policy}", "Left out"))
    if column != "n_as-run"
}


@dataclass(frozen=True)
class Kind:
    """`rows` is a report's name, or a function that rearranges reports.

    `columns` follow the dimensions, and `ci` stands for both bounds. A dict gives them headers of their own.
    """

    title: str
    rows: str | Callable[[Scope], pl.DataFrame]
    columns: list[str] | dict[str, str]
    note: str = ""
    also_by: str | None = None
    not_by: tuple[str, ...] = ()

    def scope(self, scope: Scope) -> Scope:
        return scope.grouped(*(name for name in (*scope.by, self.also_by) if name and name not in self.not_by))


_SCORE = ["success_rate", "ci", "as_run_rate", "n_excluded", "n_trials"]
_PER_UNIT = ["cost_per_trial_usd", "cost_per_success_usd"]
_BY_CONTACT = ["success_with_contact", "success_without_contact", "as_run_with_contact", "as_run_without_contact"]
TABLES = {
    "leaderboard": Kind(
        "Success rate",
        lambda scope: scope.board,
        ["rank", *_SCORE, "n_tasks", "status"],
        "Intervals take tasks as the sampling unit.",
    ),
    "comparison": Kind(
        "The leader against each other system, paired by task",
        standings.leads,
        ["leader", "other", "n_tasks", "lead", "ci", "as_run_lead", "p_value", "p_corrected", "is_shown"],
        f"Leads are in percentage points. p is from a two-sided sign-flip test, with {CORRECTION}.",
    ),
    "sensitivity": Kind("Score and rank under each policy", standings.across_policies, _BY_POLICY),
    "exclusions": Kind(
        "From planned to scored trials",
        "exclusions",
        ["n_planned", "n_found", "n_finished", "n_scored", "n_infra", "n_config", "n_excluded", "n_tasks_lost"],
    ),
    "validity": Kind("Validity of each run", "validity", ["status", "n_trials", "n_lost", "reasons"], also_by="run"),
    "failures": Kind(
        "Failures by blame and cause", "failures", ["blame", "cause", "n_trials", "share_of_trials", "n_excluded"]
    ),
    "outages": Kind("Outages", "outages", ["started_at", "ended_at", "blame", "cause", "n_trials"]),
    "tasks": Kind(
        "Tasks, broken ones first",
        "tasks",
        ["task_id", "diagnosis", "n_systems", *_SCORE],
        not_by=("system", "task_id"),
    ),
    "labels": Kind("Success by label", "labels", ["label", *_SCORE]),
    "tiers": Kind("Success by tier", "tiers", ["tier", *_SCORE]),
    "balanced": Kind("Balanced success", "balanced", ["aggregate", *_SCORE]),
    "pass-at-k": Kind(
        "Success over repeated attempts",
        "pass-at-k",
        ["k", "n_tasks", "pass_at_k", "pass_all_k", "as_run_pass_at_k", "as_run_pass_all_k", "n_excluded"],
    ),
    "cost": Kind(
        "Tokens and cost",
        "cost",
        ["cost_usd", *_PER_UNIT, "cost_known_share", "input_tokens", "output_tokens", "usage_known_share"],
        "Over all counted trials, whatever the policy. A total that starts with ≥ covers only some of them.",
    ),
    "waste": Kind(
        "Spend on attempts that gave no score",
        "waste",
        ["reason", "cause", "n_trials", "cost_usd", "share_of_cost", "share_of_time"],
    ),
    "file-activity": Kind(
        "Contact with the watched directories, and success",
        "file-activity",
        ["n_recorded", "contact_rate", "n_unclear", *_BY_CONTACT, "n_excluded"],
    ),
    "executions": Kind(
        "Outcomes of code executions", "executions", ["file", "outcome", "outcome_group", "n_executions", "share"]
    ),
    "problems": Kind("What could not be read", "problems", ["path", "kind", "reason"]),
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
    data = inner.report(kind.rows) if isinstance(kind.rows, str) else kind.rows(inner)
    by = [name for name in inner.by if name in data.columns]
    frame = data
    if top and scope.by and set(scope.by) <= set(by):
        frame = data.join(scope.board.head(top), on=scope.by, how="semi", nulls_equal=True, maintain_order="left")
    frame = frame.head(max_rows or data.height)
    notes = [kind.note, scope.terms if "policy" in data.columns else scope.restriction.strip()]
    if "weight" in data.columns and "policy" not in data.columns:
        notes.append(f"{WEIGHTS[scope.weight].capitalize()}.")
    headers = {column: _header(column) for column in (*by, *kind.columns)}
    headers |= kind.columns if isinstance(kind.columns, dict) else {}
    for said_once in ("leader", "benchmark"):
        if said_once in headers and data[said_once].n_unique() == 1 and (len(by) > 1 or name != "leaderboard"):
            notes.insert(0, f"{said_once.capitalize()}: {one_line(str(data[said_once][0]))}.")
            del headers[said_once]
    if name == "leaderboard":
        notes.append(rank_note(frame))
    if frame.height < data.height:
        notes.append(f"Only {frame.height:,} of {data.height:,} rows are shown.")
    columns = [_column(frame, name, header) for name, header in headers.items()]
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
    elif name.removesuffix("_rate").replace("_", "-") in POLICIES:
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
