"""The data that leads a reader from a score to its causes, and on to the evidence of single trials."""

from typing import Any

from evalsift.policies import LOST, POLICIES
from evalsift.present.cells import percent
from evalsift.present.html.sections import Blocks
from evalsift.present.palette import BLAME_COLOURS
from evalsift.wording import group_name, inert

_MAX_TRIALS = 4_000
_TRIAL_FIELDS = ("task_id", "trial_id", "place", "rule", "evidence", "error", "is_forgeable")


def drill_down(blocks: Blocks) -> dict[str, Any]:
    """For each group, its causes; for each cause, its count and a sample of its trials."""
    scope = blocks.scope
    groups: list[dict[str, Any]] = [
        {
            "name": group_name(row, scope.by),
            "n_trials": row["n_trials"],
            "as_run": percent(row["as_run_rate"]) if row["has_score"] else None,
            "causes": [],
        }
        for row in scope.board.head(len(blocks.group_numbers)).iter_rows(named=True)
    ]
    sample = scope.view("failure_sample", max_trials=_MAX_TRIALS // blocks.shrink, policies=list(POLICIES))
    for row in sample.iter_rows(named=True):
        if (number := blocks.group_numbers.get(blocks.key(row))) is not None:
            trials = [{key: _readable(trial[key]) for key in _TRIAL_FIELDS} for trial in row["trials"] or []]
            groups[number]["causes"].append(
                {
                    "blame": row["blame"],
                    "cause": row["cause"],
                    "n_trials": row["n_trials"],
                    "share": percent(row["n_trials"] / groups[number]["n_trials"]),
                    "n_excluded": dict(zip(POLICIES, row["n_excluded_by_policy"], strict=True)),
                    "trials": trials,
                }
            )
    return {"groups": groups, "colours": BLAME_COLOURS, "lost": LOST}


def _readable(value: object) -> object:
    return inert(value) if isinstance(value, str) else value
