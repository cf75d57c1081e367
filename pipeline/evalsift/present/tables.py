"""The tables of the report page and the paper export: a report's main columns, under headers that read as words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import polars as pl

from evalsift.policies import POLICIES
from evalsift.present import cells, naming, standings
from evalsift.present.options import Options
from evalsift.present.scope import Scope
from evalsift.wording import one_line

_PROVISIONAL = "A rank in brackets is provisional, since that score is invalid."
_KNOWN_SHARES = {
    "cost_usd": "cost_known_share",
    "input_tokens": "usage_known_share",
    "output_tokens": "usage_known_share",
}
_VALUE_WORDS = {
    "headline": "labels equal, and tiers within each",
    "label_balanced": "labels equal",
    "cell_balanced": "each tier and label equal",
    "erased": "retried, and its record not kept",
    "superseded": "replaced by a later attempt",
    "not_scored": "not meant to be scored",
}
_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("p_value", "p_corrected"), cells.p_value),
    "is_shown": lambda is_shown: "yes" if is_shown else "no",
    "cause": naming.cause_name,
    "diagnosis": lambda diagnosis: diagnosis.replace("_", " "),
    "mean_reward": cells.reward,
    **dict.fromkeys(("aggregate", "reason"), lambda value: _VALUE_WORDS.get(value, one_line(value))),
}
_HEADERS = {
    **{"success_rate": "Score", "as_run_rate": "As run", "ci": "95% interval", "n_excluded": "Left out"},
    **{"aggregate": "Weighting", "task_id": "Task", "started_at": "Began", "ended_at": "Ended"},
    **{
        "other": "Against",
        "as_run_lead": "As run",
        "p_value": "p",
        "p_corrected": "Corrected p",
        "is_shown": "Beyond chance",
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
_IN_THEIR_OWN_ORDER = ("leaderboard", "sensitivity", "validity", "outages", "tasks")
_OTHER_POLICIES = ("strict_rate strict_rank n_strict", "scored_only_rate scored_only_rank n_scored_only")


@dataclass(frozen=True)
class Kind:
    """`rows` is a report's name, or a function that rearranges reports.

    `columns` follow the dimensions, and `ci` stands for both bounds. A dict gives them headers of their own.
    `spare` are the columns to give up, in turn, where the table is too wide for its place in a paper.
    Those that go together are joined by spaces.
    """

    title: str
    rows: str | Callable[[Scope], pl.DataFrame]
    columns: list[str] | dict[str, str]
    note: str = ""
    also_by: str | None = None
    not_by: tuple[str, ...] = ()
    spare: tuple[str, ...] = ("n_tasks", "n_trials", "n_systems")

    def scope(self, scope: Scope) -> Scope:
        return scope.grouped(*(name for name in (*scope.by, self.also_by) if name and name not in self.not_by))


_SCORE = ["success_rate", "ci", "as_run_rate", "n_excluded", "n_trials"]
_PER_UNIT = ["cost_per_trial_usd", "cost_per_success_usd"]
_BY_CONTACT = ["success_with_contact", "success_without_contact", "as_run_with_contact", "as_run_without_contact"]
TABLES = {
    "leaderboard": Kind(
        "Success rate",
        lambda scope: scope.board,
        ["rank", *_SCORE[:2], "mean_reward", *_SCORE[2:], "n_tasks", "status"],
        "Intervals take tasks as the sampling unit.",
    ),
    "comparison": Kind(
        "The leader against each other system, paired by task",
        standings.leads,
        ["leader", "other", "n_tasks", "lead", "ci", "as_run_lead", "p_value", "p_corrected", "is_shown"],
        spare=("is_shown", "n_tasks", "p_value"),
    ),
    "sensitivity": Kind("Score and rank by policy", standings.across_policies, _BY_POLICY, spare=_OTHER_POLICIES),
    "exclusions": Kind(
        "From planned to scored trials",
        "exclusions",
        ["n_planned", "n_found", "n_finished", "n_scored", "n_infra", "n_config", "n_excluded", "n_tasks_lost"],
        spare=("n_found", "n_planned", "n_tasks_lost", "n_infra", "n_config"),
    ),
    "validity": Kind(
        "Validity of each run",
        "validity",
        ["status", "n_trials", "n_lost", "reasons"],
        also_by="run",
        spare=("reasons",),
    ),
    "failures": Kind(
        "Failures by blame and cause",
        "failures",
        ["blame", "cause", "n_trials", "share_of_trials", "n_excluded"],
        spare=("share_of_trials", "n_excluded"),
    ),
    "outages": Kind(
        "Outages", "outages", ["started_at", "ended_at", "blame", "cause", "n_trials"], spare=("ended_at", "blame")
    ),
    "tasks": Kind(
        "Tasks, broken ones first",
        "tasks",
        ["task_id", "diagnosis", "n_systems", *_SCORE],
        "A task is broken if its reference solution fails, doing nothing passes, or infrastructure keeps failing on "
        "it. It is flaky if one system both passed and failed it, and mixed if systems differ.",
        not_by=("system", "task_id"),
    ),
    "labels": Kind("Success by label", "labels", ["label", *_SCORE]),
    "tiers": Kind("Success by tier", "tiers", ["tier", *_SCORE]),
    "balanced": Kind("Balanced success", "balanced", ["aggregate", *_SCORE]),
    "pass-at-k": Kind(
        "Success over repeated attempts",
        "pass-at-k",
        ["k", "n_tasks", "pass_at_k", "pass_all_k", "as_run_pass_at_k", "as_run_pass_all_k", "n_excluded"],
        spare=("n_tasks", "as_run_pass_all_k pass_all_k"),
    ),
    "cost": Kind(
        "Tokens and cost",
        "cost",
        ["cost_usd", *_PER_UNIT, "cost_known_share", "input_tokens", "output_tokens", "usage_known_share"],
        "Cost per trial is over the trials that are scored, and the rest is over all trials.",
        spare=("usage_known_share", "output_tokens", "input_tokens", "cost_known_share"),
    ),
    "waste": Kind(
        "Spend on attempts that gave no score",
        "waste",
        ["reason", "cause", "n_trials", "cost_usd", "share_of_cost", "share_of_time"],
        spare=("share_of_time", "reason", "share_of_cost"),
    ),
    "file-activity": Kind(
        "Contact with the watched directories, and success",
        "file-activity",
        ["n_recorded", "contact_rate", "n_unclear", *_BY_CONTACT, "n_excluded"],
        spare=("n_unclear", "n_recorded"),
    ),
    "executions": Kind(
        "Outcomes of code executions",
        "executions",
        ["file", "outcome", "outcome_group", "n_executions", "share"],
        spare=("outcome_group",),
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
    """The columns to show, and the report's whole rows in `data`. `shown` has the rows behind the columns."""

    name: str
    title: str
    note: str
    columns: list[Column]
    data: pl.DataFrame
    shown: pl.DataFrame
    spare: tuple[str, ...] = ()

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.note}".strip()


def table(scope: Scope, name: str, max_rows: int | None = None, top: int | None = None) -> Table:
    """`top` keeps the rows of the leaderboard's first groups, in a table that has rows for each."""
    return _table(scope, name, Options(top=top), max_rows)


def printed(scope: Scope, name: str, options: Options, max_rows: int) -> Table:
    """A table for a paper. As in the figures, a mark after a name stands for its status."""
    if name != "validity":  # which puts the worst first
        options = msgspec.structs.replace(options, order=options.order or ["score"])
    made = _table(scope, name, options, max_rows)
    columns = {column.name: column for column in made.columns}
    if name == "validity" or not scope.by or not (names := columns.get(scope.by[-1]) or columns.get("other")):
        return made
    keys = made.shown.rename({"other": "system"}, strict=False)
    if not set(scope.by) <= set(keys.columns):
        return made
    board = scope.board.select(*scope.by, _status="status")
    statuses = keys.join(board, on=scope.by, how="left", nulls_equal=True, maintain_order="left")["_status"]
    marks = naming.MARKS if name == "leaderboard" else {"invalid": naming.MARKS["invalid"]}
    texts = [
        f"{text} {marks[status][0]}" if status in marks else text
        for text, status in zip(names.texts, statuses, strict=True)
    ]
    columns[names.name] = replace(names, texts=texts)
    if "baseline" not in statuses:
        columns.pop("status", None)
    keys_of_marks = [marks[status] for status in marks if status in statuses]
    return replace(made, columns=list(columns.values()), note=" ".join([made.note, *keys_of_marks]).strip())


def _table(scope: Scope, name: str, options: Options, max_rows: int | None) -> Table:
    kind = TABLES[name]
    inner = kind.scope(scope)
    data = inner.report(kind.rows) if isinstance(kind.rows, str) else kind.rows(inner)
    if name not in _IN_THEIR_OWN_ORDER:
        data = standings.in_board_order(data, scope)
    by = [name for name in inner.by if name in data.columns]
    is_about_groups = standings.is_about_groups(data, scope)
    kept = standings.kept(data, scope, options) if is_about_groups else data.head(options.top or data.height)
    frame = _by_metric(kept.head(max_rows or data.height))
    title, notes = kind.title, [kind.note, *_notes(scope, name, frame, data), scope.restriction.strip()]
    headers = {column: _header(column) for column in (*by, *kind.columns)}
    headers |= kind.columns if isinstance(kind.columns, dict) else {}
    for said_once in ("leader", "benchmark"):
        if said_once in headers and data[said_once].n_unique() == 1 and (len(by) > 1 or name != "leaderboard"):
            notes.insert(0, f"{said_once.capitalize()}: {one_line(str(data[said_once][0]))}.")
            del headers[said_once]
    if name == "leaderboard":
        title = standings.metrics_text(frame) or title
        if not (frame["has_graded_rewards"] & (frame["ranked_by"] == "success_rate")).any():
            del headers["mean_reward"]
        notes.append(rank_note(frame))
    if frame.height < (kept if is_about_groups else data).height:
        notes.append(f"Only {frame.height:,} of {data.height:,} rows are shown.")
    elif kept.height < data.height:
        notes.append(standings.left_off(scope, options))
    columns = [_column(frame, name, header) for name, header in headers.items()]
    spare = kind.spare
    if name == "sensitivity":  # the chosen policy's columns stay
        spare = tuple(column.replace(scope.policy.replace("-", "_"), "exclude_infra") for column in spare)
    return Table(name, title, " ".join(filter(None, notes)), columns, data, frame, spare)


def _by_metric(frame: pl.DataFrame) -> pl.DataFrame:
    """Rows that have no pass mark get their mean reward in the columns of the success rate."""
    if not {"success_rate", "mean_reward"} <= set(frame.columns):
        return frame
    if "ranked_by" not in frame.columns:
        has_only_mean = pl.col("success_rate").is_null() & pl.col("mean_reward").is_not_null()
        frame = frame.with_columns(
            ranked_by=pl.when(has_only_mean).then(pl.lit("mean_reward")).otherwise(pl.lit("success_rate"))
        )
    return frame.with_columns(
        pl.when(ranked_by="success_rate").then(rate).otherwise(mean if mean in frame.columns else None).alias(rate)
        for rate, mean in standings.OF_MEAN_REWARD.items()
        if rate in frame.columns
    )


def _notes(scope: Scope, name: str, frame: pl.DataFrame, data: pl.DataFrame) -> list[str]:
    """What must be said of the rows shown, and the policy and weighting behind them."""
    if name == "comparison":
        unit = "Leads in success rate are in percentage points." * ("success_rate" in frame["ranked_by"])
        test = f"Corrected p is from {standings.correction_text(data)}."
        return [unit, test, f"Policy: {scope.policy}; tasks weighted equally."]
    if name == "cost":
        is_partial = any(
            (frame[known].filter(frame[total].is_not_null()) < 1).any() for total, known in _KNOWN_SHARES.items()
        )
        return [
            "A total that starts with ≥ covers only some of them." * is_partial,
            scope.terms.removesuffix(scope.restriction),
        ]
    has_means = name != "leaderboard" and "ranked_by" in frame.columns and "mean_reward" in frame["ranked_by"]
    return ["A score with no percent sign is a mean reward." * has_means, scope.terms_of(data)]


def _header(name: str) -> str:
    words = name.removeprefix("n_").removesuffix("_usd").replace("_", " ")
    return _HEADERS.get(name) or words.capitalize()


def _column(frame: pl.DataFrame, name: str, header: str) -> Column:
    metrics = frame["ranked_by"].to_list() if "ranked_by" in frame.columns else ["success_rate"] * frame.height
    if name == "ci":
        values = frame["ci_low"].to_list()
        texts = list(map(standings.interval_text, values, frame["ci_high"], metrics))
        texts = [text.removesuffix("%") for text in texts] if "lead" in frame.columns else texts
    else:
        values, texts = frame[name].to_list(), [one_line(text) for text in cells.shown(frame[name])]
    if name in ("lead", "as_run_lead"):
        texts = [
            cells.ABSENT if gap is None else standings.gap_text(gap, unit)
            for gap, unit in zip(values, metrics, strict=True)
        ]
    elif "mean_reward" in metrics and (
        name in standings.OF_MEAN_REWARD or (name in _BY_POLICY and name.endswith("_rate"))
    ):
        texts = list(map(standings.score_text, values, metrics))
    elif write := _WRITERS.get(name):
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
