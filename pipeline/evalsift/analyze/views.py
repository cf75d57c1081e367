"""The public views: query them, fetch one whole, or export them all."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.store import atomic
from evalsift.wording import suggest

if TYPE_CHECKING:
    import polars as pl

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
    "executions": "trial_id, path, seq",
    "file_actions": "trial_id, position",
    "costs": "all",
    "model_costs": "all",
}
"""Each public view, with the order in which it is fetched and exported."""

_ASKS_FOR_CATALOG = re.compile(r"\bshow\s+(all\s+)?tables\b|information_schema|duckdb_(views|columns|tables)", re.I)


def query(session: Session, text: str, params: Mapping[str, Any] | None) -> pl.DataFrame:
    session.select()
    session.reset()
    if _ASKS_FOR_CATALOG.search(text):
        session.require(" ".join(VIEWS))
    return session.frame(text, params)


def table(session: Session, name: str) -> pl.DataFrame:
    if name not in VIEWS:
        raise UsageError(f"There is no table {name!r}.{suggest(name, list(VIEWS))} Use one of {', '.join(VIEWS)}.")
    session.reset()
    return session.frame(_ordered(name))


def export(session: Session, out: Path) -> list[Path]:
    session.reset()
    out.mkdir(parents=True, exist_ok=True)
    for name in VIEWS:
        with atomic.replacing(out / f"{name}.parquet") as temporary:
            session.write_parquet(_ordered(name), temporary)
    return [out / f"{name}.parquet" for name in VIEWS]


def _ordered(name: str) -> str:
    return f"from {name} order by {VIEWS[name]}"
