"""The public views: fetch one whole, or export them all."""

from itertools import starmap
from pathlib import Path

import polars as pl

from evalsift.analyze.home_folders import column_without_home
from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.store import atomic
from evalsift.wording import suggest

VIEWS = {
    "trials": "benchmark, system, task_id, run, attempt, trial_id",
    "uncounted_trials": "benchmark, system, task_id, run, trial_id, path",
    "runs": "run, run_id",
    "tasks": "benchmark, task_id",
    "scores": "all",
    "model_usage": "all",
    "messages": "trial_id, seq",
    "tool_calls": "trial_id, seq",
    "model_calls": "trial_id, seq",
    "sandbox_events": "trial_id, seq",
    "signals": "all",
    "problems": "all",
    "reported_scores": "all",
    "reported_trials": "all",
    "verdicts": "all",
    "rule_hits": "all",
    "flag_evidence": "all",
    "test_results": "all",
    "executions": "trial_id, path, seq",
    "file_actions": "trial_id, position",
    "costs": "all",
    "model_costs": "all",
}
"""Each public view, with the order in which it is fetched and exported."""


def table(session: Session, name: str) -> pl.DataFrame:
    if name not in VIEWS:
        raise UsageError(f"There is no table {name!r}.{suggest(name, list(VIEWS))} Use one of {', '.join(VIEWS)}.")
    return session.frame(_ordered(name))


def export(session: Session, out: Path) -> list[Path]:
    with atomic.exporting(out) as folder:
        for name in VIEWS:
            columns = ", ".join(starmap(column_without_home, session.columns(name).items()))
            session.write_parquet(f"select {columns} from ({_ordered(name)})", folder / f"{name}.parquet")
    return [out / f"{name}.parquet" for name in VIEWS]


def _ordered(name: str) -> str:
    return f"from {name} order by {VIEWS[name]}"
