"""The columns that the staging views add to the stored ones, or redefine, and the names left for a user's own."""

import re
from collections.abc import Collection
from typing import Annotated as A

from evalsift.store.tables import DERIVED, FACTS
from evalsift.store.tables.declare import Row, Table


class Resolved(Row):
    """What the store's settings make of a trial."""

    trial_id: A[str, "The trial."]
    run: A[str, "The run's name, made unique."]
    benchmark: A[str, "The benchmark, after `--benchmark` and aliases; `unnamed` if nothing names it."]
    system: A[str, "What is being ranked: agent and model, unless `--system-depth` or an alias says otherwise."]
    base_system: A[str, "`system` without the settings that tell its variants apart."]
    task_id: A[str, "The task, without its publisher's namespace."]
    reward: A[float | None, "The reward as recorded, or the chosen scorer's; null if there is none."]
    is_success: A[bool | None, "Whether the reward reaches the pass mark; false with no reward, null with no mark."]
    has_pass_mark: A[bool, "False where the benchmark's scores do not run from 0 to 1, and no pass mark was given."]
    pass_mark: A[float | None, "The least reward that passes: the one given, else 1 where rewards run from 0 to 1."]
    is_pass_below_mark: A[bool, "Whether `pass_mark` is the greatest reward that passes, since lower is better."]
    is_ranked_by_mean: A[bool, "No pass mark was given, and the benchmark's rewards are not just passes and failures."]
    metric_value: A[float | None, "What a score averages: the reward if `is_ranked_by_mean`, else 1 or 0 for a pass."]
    is_lower_better: A[bool, "Whether a lower `metric_value` is better."]
    metric_name: A[str | None, "The scorer or metric whose value is the reward; null if the log names none."]
    has_other_metrics: A[bool, "Whether the log has other scores that could have been the reward."]
    is_reward_out_of_range: A[bool, "Whether the reward lies outside 0 to 1, unlike the rest of its benchmark's."]
    root: A[str, "The path that was given to `ingest`."]
    relative_path: A[str | None, "`path` below `root`."]
    recorded_benchmark: A[str | None, "The benchmark as the log spells it."]
    recorded_model: A[str | None, "The model as the log spells it. In `model`, its spellings are one."]
    recorded_task: A[str | None, "The task as the log spells it."]
    recorded_reward: A[float | None, "The reward before any `--scorer`."]
    is_lost: A[bool, "It is a failure blamed on `infra` or `config`, and so says nothing about the model."]
    is_doubtful: A[bool, "It is a pass with a flag that gives reason to doubt it. False does not mean earned."]
    cost_usd: A[float | None, "The reported cost, else the computed one."]
    reason: A[str | None, "`unfinished`, `unreadable`, `superseded`, `duplicate`, `never_attempted` or `not_scored`."]
    counted_as: A[str | None, "For a copied row with an id of its own, the `trial_id` of the row that it repeats."]
    n_trials: A[int, "The counted trials."]
    n_uncounted: A[int, "The rows in `uncounted_trials`."]
    source: A[str, "The format, named after its reader."]
    family: A[str | None, "The task's family."]
    author: A[str | None, "The task's authors, separated by `;`."]
    pairs: A[str | None, "The contrasting pairs that the task belongs to, separated by `;`."]
    expected_ending: A[str | None, "The ending that the task's label calls for."]
    task_source: A[str | None, "Where the task's attributes came from; null if no task list has it."]
    task_details: A[str | None, "What only the task's format records, as JSON."]


RESOLVED = Table("resolved", Resolved)

INTERNAL = (
    *("load_id", "copy_id", "slot_id", "alias_id", "revision", "n_records", "counted_as"),
    *("status", "is_billed", "is_counted", "missing_reward"),
)
"""Columns of `all_trials` that `trials` does not show."""
_OF_A_TASK = {"family", "author", "pairs", "expected_ending", "task_source", "task_details"}
_JOINED = [DERIVED[name] for name in ("verdicts", "costs", "test_counts", "observations", "behaviours")]
DECLARED = {
    *(column.name for table in (FACTS["trials"], RESOLVED, *_JOINED) for column in table.columns),
    *INTERNAL,
    *("grp", "is_excluded", "policy", "weight", "rank"),
} - {"n_trials", "n_uncounted"}
"""The names that evalsift gives to columns of `trials`, or to those that reports add to it."""
RESERVED = DECLARED - _OF_A_TASK
"""Names that a user's attribute cannot take; it gets a prefix instead."""


def column_name(key: str, prefix: str, taken: Collection[str]) -> str:
    """A user's key as a column name that needs no quoting and is not `taken`."""
    name = re.sub(r"\W+", "_", key.lower()).strip("_") or "unnamed"
    while name in taken or name[0].isdigit():
        name = f"{prefix}_{name}"
    return name
