"""Warnings about a report's rows. Each function has the name of its report."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.steps.nftbench import notes as nftbench_notes
from evalsift.store.quoting import identifier
from evalsift.wording import counted, group_name, listed

_FEW_CLUSTERS = 10
_FEW_NAMES = 3
_MANY_NAMES = 8
_UNPLACED_SHARE_WORTH_A_NOTE = 0.1
_POWER_LACKS = {
    "n_attempts_needed": "no system attempted a task twice",
    "n_tasks_needed": "no two ranked systems share two tasks",
    "cost_per_trial_usd": "no system has a cost for every task",
}
_HOW_TO_ATTACH = "with `evalsift ingest --tasks FILE`"
_ENDINGS = """
select
    benchmark,
    bool_or(has_endings),
    count(*),
    count(right_ending),
    bool_or(list_bool_or([is_abstention(each, $abstentions::varchar[]) for each in known_endings || [right_ending]]))
from ended_trials
group by benchmark
order by benchmark
"""


def shared(session: Session, request: Request) -> Iterator[str]:
    """About `--cluster` and `--prices`, for each report that has them."""
    if column := request.options.get("cluster"):
        [(n_clusters,)] = session.rows(
            "select count(distinct cluster) as n from task_clusters() group by benchmark order by n desc limit 1"
        )
        if n_clusters < _FEW_CLUSTERS:
            yield f"{column} makes only {counted(n_clusters, 'cluster')} in a benchmark, so tests are weak."
    if request.options.get("prices"):
        day = session.values["price_day"]
        yield f"The agent's cost is its tokens at the list prices of {day}, or at yours in [prices]."
    elif "prices" in request.options and session.rows(
        "select 1 from selected group by peers having count(reported_cost_usd) between 1 and count(cost_usd) - 1"
    ):
        yield "These costs mix reported bills with estimates from tokens. `--prices list` prices them all from tokens."


def labels(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    for column in reversed(request.report.also_by or ["label"]):
        for benchmark, n, n_none in session.rows(
            f"select benchmark, count(*), count(*) - count({column}) as n from selected where is_counted "
            "group by all having n > 0 order by all"
        ):
            yield f"{n_none} of {n} trials of {benchmark} have no {column}. Attach one to each task {_HOW_TO_ATTACH}."


tiers = tier_labels = balanced = labels
nftbench_chain = nftbench_notes


def authors(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    models = session.rows(
        "select model, vendor_of(model) from selected where is_counted and author is not null group by all order by all"
    )
    if not models:
        yield f"No selected task has an `author` attribute. Attach one {_HOW_TO_ATTACH}."
    elif names := listed(model for model, vendor in models if model and vendor == "unknown"):
        yield (
            f"The vendor of {names} is unknown, "
            "so only a task whose author is that very model counts as its own vendor's."
        )


def pairs(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n, n_matched, example)] = session.rows(
        "select count(*), count(partner), min(entry) filter (partner is null) from pair_mentions"
    )
    if not n:
        yield f"No task has a `pairs` attribute. Attach one {_HOW_TO_ATTACH}."
    elif n_matched < n:
        yield (
            f"{n - n_matched} entries of `pairs`, such as {example}, name no other task and are not shared by exactly "
            "two tasks; they are left out."
        )
    if "label" in request.by:
        yield "A pair counts only if both its tasks fall in one group, which `--by label` rarely allows."


def endings(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    for benchmark, has_endings, n, n_expected, has_abstention in session.rows(_ENDINGS):
        if not has_endings:
            yield f"No trial of {benchmark} records an ending."
        elif n_expected < n:
            yield (
                f"{n - n_expected} of {n} trials of {benchmark} have no expected ending and are left out. "
                "Give tasks an expected_ending attribute, or map labels to endings under [endings] in evalsift.toml."
            )
        elif not has_abstention:
            yield f"No ending of {benchmark} is known to be an abstention. Name them with --abstentions."


def budget_curve(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n_passes, n_known)] = session.rows(
        "select count(*), count(n_tool_calls) from selected where is_counted and is_success"
    )
    if n_known < n_passes:
        yield (
            f"{n_passes - n_known} of {n_passes} passes have no count of tool calls, so they are within no budget; "
            "a group with no count at all has no rows."
        )


def executions(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if frame.is_empty():
        yield (
            "There are no executions. They come from calls of a Python tool, not from `python` run in a shell, "
            "and from .jsonl files of execution records."
        )


def outages(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n_untimed,)] = session.rows(
        "select count(*) from selected where is_counted "
        "and coalesce(finished_at, started_at) is null and (is_lost or cause = 'no_model_response')"
    )
    if n_untimed:
        yield f"With no time recorded, {counted(n_untimed, 'lost or unanswered trial')} can only be placed by run."


def waste(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if "reason" not in request.by and (n := frame.filter(reason="erased")["n_trials"].sum()):
        yield f"The harness retried and erased {n:,} of the attempts, so most of their cost and time is unknown."
    if frame["is_lower_bound"].any():
        yield "Where `is_lower_bound` is true, some attempts have no known cost, so the waste is at least that shown."


def exclusions(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if runs := [run for (run,) in session.rows("select run from runs where n_trials + n_uncounted = 0 order by run")]:
        yield (
            f"No trial was found for {counted(len(runs), 'run')}, which no system is charged with: "
            f"{listed(runs, _FEW_NAMES)}. `evalsift check --runs` judges them."
        )


def classification(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    rows, columns = session.values["rows"], session.values["columns"]
    n_invalid, n_scored = frame.filter("is_average").select(pl.sum("n_invalid", "support")).row(0)
    if frame.is_empty():
        yield f"No selected trial has both `{rows}` and `{columns}`. Choose two columns with --rows and --columns."
    elif n_invalid:
        yield (
            f"In {n_invalid:,} of {n_scored:,} trials, `{columns}` is missing or stands for no value of `{rows}`, "
            f"and counts as wrong. `evalsift report confusion --rows {rows} --columns {columns}` shows them."
        )


def cost(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if (frame["cost_known_share"] < 1).any() or (frame["usage_known_share"] < 1).any():
        n_trials = frame["n_trials"]
        n_usage, n_cost = (round((frame[f"{of}_known_share"] * n_trials).sum()) for of in ("usage", "cost"))
        yield (
            f"Of {n_trials.sum():,} trials, tokens are known for {n_usage:,} and cost for {n_cost:,}. "
            "A total over only some trials is a lower bound; per-trial and per-success figures use the known ones."
        )
    if n := frame.drop_nulls("cost_usd")["n_uncosted_tasks"].sum():
        yield (
            f"There is no cost per trial or per success where whole tasks have no cost ({n:,} in all). "
            'For the figures over the other trials, add --where "cost_usd is not null".'
        )
    if n := frame["n_partly_costed"].sum():
        yield f"The usage of {n:,} of the trials is incomplete (see `usage_repairs`), so their cost is a lower bound."
    if frame["has_erased_retries"].any():
        yield "The harness erased retried attempts with their spend, so the cost is a lower bound. See `report waste`."
    if names := _models(frame["unpriced_models"]):
        yield f"No price is known for {names}. Give one under [prices] or [price_aliases] in evalsift.toml."
    if names := _models(frame["loosely_priced_as"]):
        yield f"Some models were priced by a loose match to {names}. Check them with `evalsift report prices`."
    if (frame["estimated_share"] > 0).any():
        yield (
            "`estimated_share` of the cost is an estimate, priced from trial totals rather than call by call. "
            "Input with no cache count is priced in full, which can overstate the bill several times over."
        )
    if n := frame["n_cost_disagreements"].sum():
        yield f"Reported and computed cost disagree by over 10% on {n:,} of the trials. `cost_usd` is the reported one."
    if n := frame["n_unpriced_others"].sum():
        yield f"A grader or simulated user has no price in {n:,} of the trials, so its cost is a lower bound."


def _models(lists: pl.Series) -> str:
    return listed(sorted({name for names in lists.drop_nulls() for name in names.split(", ")}), _MANY_NAMES)


def file_activity(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if not (request.options["watch"] or session.snapshot.settings.watch.roots):
        yield (
            "No directory is watched, so only the numbers of actions are shown. "
            "Give --watch DIR, or `roots` under [watch] in evalsift.toml."
        )
    if n_unrecorded := (frame["n_trials"] - frame["n_recorded"]).sum():
        yield (f"Trials whose log does not show what the agent did are in no rate: {n_unrecorded:,}.")
    if n_unclear := frame["n_unclear"].sum():
        yield (
            "The rates of contact are lower bounds. Trials in which something that was not understood names or "
            f"touches a watched directory: {n_unclear:,}."
        )
    if (frame["unplaced_share"] > _UNPLACED_SHARE_WORTH_A_NOTE).any():
        yield (
            "Some paths could not be placed inside or outside (see `unplaced_share`): they hold a variable, or are "
            "relative to a directory that the log does not give. --working-directory supplies that directory."
        )


def frontier(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    shown = [name for name in request.by if frame[name].n_unique() > 1] or request.by
    for reason in frame["left_out"].drop_nulls().unique(maintain_order=True):
        rows = frame.filter(left_out=reason).select(shown).rows() or [("all trials",)]
        names = listed((" · ".join(map(str, row)) for row in rows), _MANY_NAMES)
        yield f"Left out of the frontier ({reason}): {names}."


def pass_at_k(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if n_rows := len(frame.filter(pl.col("n_tasks") > 0, pl.col("n_tasks_short") > 0)):
        yield (
            f"Tasks with fewer than k scored attempts (`n_tasks_short`) are left out of {counted(n_rows, 'row')}, "
            "which cannot be set beside rows that cover other tasks."
        )
    [(n_groups,)] = session.rows("select count(*) from group_scores where policy = $policy and n_trials > 0")
    if n_absent := n_groups - (frame.select(request.by).n_unique() if request.by else min(len(frame), 1)):
        yield (
            f"There is no row for {counted(n_absent, 'group')} whose trials are not single attempts that pass or fail. "
            "`evalsift report leaderboard` has the mean reward."
        )


def power(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    for column, why in _POWER_LACKS.items():
        if n_rows := frame[column].null_count():
            yield f"There is no `{column}` for {counted(n_rows, 'row')}, where {why}."


def rate(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if n_trials := int(frame["n_not_known"].sum()):
        yield (
            f"The condition is null for {counted(n_trials, 'trial')}, and no rate includes those. "
            "To count them as false, write `(CONDITION) is true`."
        )


def scaffolds(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if frame.is_empty():
        yield "No two pairings of an agent and a model share their tasks. Choose some that do with --where."
    session.select(request.by, request.where, request.report.also_by)
    systems = session.frame("select distinct system, agent, model from selected where is_counted and not is_scripted")
    absent = systems.join(frame, on=["agent", "model"], how="anti")["system"].unique().sort()
    if len(absent) and len(frame):
        yield f"Left out, with no agent, no model, no rival or too few tasks: {listed(absent, _FEW_NAMES)}."


def sensitivity(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    rows = frame.filter(pl.col("policy") == request.policy)
    lift = pl.col("success_rate") - pl.col("as_run_rate")
    flattered = rows.filter(lift >= 0.01, pl.col("elsewhere_rate") < pl.col("success_rate"))
    missed = pl.col("n_cut_off") * (pl.col("success_rate") - pl.col("elsewhere_rate"))
    for row in flattered.sort(missed, descending=True, maintain_order=True).head(_FEW_NAMES).iter_rows(named=True):
        n_passed = round(row["elsewhere_rate"] * row["n_elsewhere"])
        yield (
            f"Excluding {counted(row['n_excluded'], 'trial')} lifts {group_name(row, request.by)} from "
            f"{row['as_run_rate']:.1%} to {row['success_rate']:.1%}, though those tasks pass "
            f"{counted(n_passed, 'time')} in {row['n_elsewhere']} elsewhere."
        )
    if (rows["n_common_tasks"] < rows["n_tasks"]).any():
        yield (
            "Ranked systems were scored on different tasks. `common_rate` (or `common_mean_reward`) is the score on "
            "those they share, "
            "and `evalsift report leaderboard --common-tasks` ranks by it."
        )


def suites(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if frame.is_empty():
        yield "No selected run names a suite. Give the column that holds the subjects, as in --subject label."
    if suites := listed(frame.filter(pl.col("score").is_null())["suite"].unique().sort(), _FEW_NAMES):
        yield f"There is no score on {suites} for a group that lacks one for a subject, or that mixes directions."
    if subject := request.options["subject"]:
        [(n_trials,)] = session.rows(
            f"select count(*) from selected where is_counted and grp.{identifier(subject)} is null"
        )
        if n_trials:
            yield f"Left out, with no `{subject}`: {counted(n_trials, 'trial')}."
    is_unmatched = (~pl.col("is_reproduced")).all(ignore_nulls=False).over("suite", "metric", *request.by)
    if suites := listed(frame.filter(is_unmatched)["suite"].unique().sort(), _FEW_NAMES):
        yield f"Neither average is the harness's figure for {suites}. `evalsift report reconcile` checks each subject."
