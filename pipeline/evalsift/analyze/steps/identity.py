"""Put the findings of sql/checks into words, each with the command or the lines of evalsift.toml that fix it."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from types import SimpleNamespace

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.store.config import find_store
from evalsift.store.quoting import literal
from evalsift.wording import counted

_MOST_NOTED = 2
_MOST_RUNS_LEFT_OUT = 5


def store_option(session: Session) -> str | None:
    """What a command needs in order to reach this store, or None if it would find it unaided."""
    store = session.snapshot.store
    with suppress(UsageError):  # the evalsift.toml here may be unreadable, and not the one in use
        if store == find_store(None, None):
            return None
    return f"--store {shlex.quote(str(store))}"


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    worded = [_worded(row) for row in _findings(frame)]
    return frame.select(
        *("priority", "kind", "benchmark", "subject", "n_trials"),
        finding=pl.Series([finding for finding, _ in worded], dtype=pl.String),
        fix=pl.Series([fix for _, fix in worded], dtype=pl.String),
    )


def notes(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if frame["fix"].str.starts_with("evalsift ").any() and (option := store_option(session)):
        yield f"To reach this store, add to each command: {option}"


def first_findings(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    """The most important fixes, for a report of scores."""
    by_fix: dict[str, list[str]] = {}
    for row in _findings(session.run("report_identity")):
        if _affects(row, set(request.by)):
            finding, fix = _worded(row)
            by_fix.setdefault(fix, []).append(finding)
    n_all = sum(map(len, by_fix.values()))
    opening = f"First of {n_all} problems in `evalsift report identity`: " if n_all > _MOST_NOTED else ""
    for fix, (first, *others) in list(by_fix.items())[:_MOST_NOTED]:
        more = f" (and {len(others)} more that the same change fixes)" if others else ""
        is_command = fix.startswith("evalsift ")
        action = f"run: {fix} {store_option(session) or ''}" if is_command else f"add to evalsift.toml:\n{fix}"
        yield f"{opening}{first}{more}. To fix it, {action}".rstrip()
        opening = ""


def _findings(frame: pl.DataFrame) -> list[SimpleNamespace]:
    return [SimpleNamespace(**row) for row in frame.to_dicts()]


def _affects(row: SimpleNamespace, by: set[str]) -> bool:
    """What `--by` already separates is no trouble, and nor are the names of systems that it does not show."""
    if row.differing and by.issuperset(row.differing):
        return False
    if row.kind == "mixed_system" and by & {"run", "run_id"}:
        return False
    return "system" in by or row.kind in ("twin_benchmarks", "twin_tasks", "changed_tasks")


def _worded(row: SimpleNamespace) -> tuple[str, str]:
    by_folder = row.parent and f"evalsift ingest {_shell_word(row.parent)} --system-depth 1"
    match row.kind:
        case "mixed_system":
            options = f" ({row.examples})" if row.examples else ""
            return (
                f"{row.subject} on {row.benchmark} pools trials that differ in {' and '.join(row.differing)}{options}",
                by_folder or f"evalsift report leaderboard --by benchmark,system,{','.join(row.differing)}",
            )
        case "no_model":
            folders = f", and pools {row.n_folders} folders" if (row.n_folders or 0) > 1 else ""
            fix = by_folder or _aliases("system", [row.subject], f"{row.subject} / MODEL")
            return f"{row.subject} records no model{folders}", fix
        case "split_folder":
            folder = PurePath(row.subject).name
            return f"The folder {folder} is split over {len(row.names)} systems: {row.examples}", by_folder
        case "split_system":
            return f"{row.examples} look like one system", _aliases("system", row.names, row.subject)
        case "twin_benchmarks":
            finding = f"The tasks of {row.subject} are also ranked apart as {row.examples}"
            return finding, _aliases("benchmark", row.names, row.subject)
        case "mixed_scorers":
            finding = f"The rewards of {row.subject} come from different scorers ({row.examples}), and may not compare"
            return finding, "evalsift report leaderboard --by benchmark,metric_name,system"
        case "twin_tasks":
            finding = f"{row.subject} of {row.benchmark} may be {row.examples} spelt another way"
            return finding, _alias_lines("task", zip(row.names, row.usual_names, strict=True))
    finding = (
        f"The checksum differs between trials for {counted(row.n_tasks, 'task')} of {row.benchmark} ({row.subject}); "
        f"the rarer versions are in {counted(len(row.names), 'run')}"
    )
    if len(row.names) > _MOST_RUNS_LEFT_OUT:
        return finding, "evalsift report tasks --by benchmark,task_checksum"
    where = _shell_word(f"run not in ({', '.join(map(literal, row.names))})")
    return finding, f"evalsift report leaderboard --where {where}"


def _aliases(table: str, names: list[str], wanted: str) -> str:
    return _alias_lines(table, ((name, wanted) for name in names if name != wanted))


def _alias_lines(table: str, pairs: Iterable[tuple[str, str]]) -> str:
    """JSON's strings are also TOML's."""
    lines = [" = ".join(json.dumps(each, ensure_ascii=False) for each in pair) for pair in pairs]
    return "\n".join([f"[aliases.{table}]", *lines])


def _shell_word(text: str) -> str:
    """Double quotes where they are safe, since a condition is full of single ones."""
    word = shlex.quote(text)
    return word if word == text or re.search(r'["$`\\!]', text) else f'"{text}"'
