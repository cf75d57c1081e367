"""The SQL files. One in a `reports` folder is a report; any other creates the view or macro it is named after.

A report is a bare `select`. Its first comment line is its summary, and lines that start with `--:` are TOML:

    --: group = "How good is each system?"  the question under which it is listed
    --: by = ["benchmark", "system"]     the default dimensions; without it the report takes no `--by`
    --: options = { top = 20 }           further options and their defaults, read with `getvariable('top')`
    --: choices = { sort = ["a", "b"] }  the values that an option may take
    --: notes = ["pooled_benchmarks"]    views whose `message` rows are shown as warnings
"""

from __future__ import annotations

import functools
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalsift.errors import UsageError
from evalsift.store.snapshot import SQL_FOLDER
from evalsift.wording import suggest

REPORT_PREFIX = "report_"
_COMMENT_OR_STRING = re.compile(r"--[^\n]*|'(?:[^']|'')*'")
_REFERENCE = re.compile(r"\b(?:from|join|pivot|unpivot)\s+(\w+)|\b(\w+)\(")


@dataclass(frozen=True)
class Report:
    """A report's name, what it answers, and what it takes."""

    name: str
    view: str
    summary: str
    doc: str
    group: str = ""
    by: list[str] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@functools.cache
def sql_files() -> dict[str, Path]:
    """Every file by the name of the view or macro that it gives. A report `x` is the view `report_x`."""
    files: dict[str, Path] = {}
    for path in sorted(SQL_FOLDER.rglob("*.sql")):
        name = REPORT_PREFIX + path.stem if path.parent.name == "reports" else path.stem
        if files.setdefault(name, path) != path:
            raise RuntimeError(f"{path} and {files[name]} define the same name")
    return files


@functools.cache
def source(name: str) -> str:
    return sql_files()[name].read_text(encoding="utf-8")


def is_report(name: str) -> bool:
    return name in sql_files() and sql_files()[name].parent.name == "reports"


def definition(name: str) -> str:
    return f"create or replace view {name} as\n{source(name)}" if is_report(name) else source(name)


@functools.cache
def references(name: str) -> tuple[str, ...]:
    """The names that a file selects from or calls. Some are its own CTEs or DuckDB's functions."""
    code = _COMMENT_OR_STRING.sub(" ", source(name))
    return tuple(dict.fromkeys(table or macro for table, macro in _REFERENCE.findall(code) if (table or macro) != name))


@functools.cache
def variables(name: str) -> frozenset[str]:
    """The variables that a file, or anything that it depends on, reads."""
    return frozenset(v for each in dependencies(name) for v in re.findall(r"getvariable\('(\w+)'\)", source(each)))


@functools.cache
def dependencies(name: str) -> frozenset[str]:
    """A file and every file that it depends on."""
    found, waiting = {name}, [name]
    while waiting:
        new = {other for other in references(waiting.pop()) if other in sql_files()} - found
        found |= new
        waiting += new
    return frozenset(found)


def reads_selection(name: str) -> bool:
    """Whether a file depends on the trials that `--where` and `--by` select."""
    return name in sql_files() and any("selection" in references(each) for each in dependencies(name))


def doc(name: str) -> list[str]:
    """The opening comment of a file, line by line."""
    lines = source(name).splitlines()
    header = lines[: next(index for index, line in enumerate(lines) if not line.startswith("--"))]
    return [line[2:].strip() for line in header if not line.startswith("--:")]


def report_names() -> list[str]:
    return sorted(name.removeprefix(REPORT_PREFIX).replace("_", "-") for name in sql_files() if is_report(name))


@functools.cache
def report(name: str) -> Report:
    view = name if is_report(name) else REPORT_PREFIX + name.replace("-", "_")
    if not is_report(view):
        raise UsageError(f"There is no report {name!r}.{suggest(name, report_names())} `evalsift report` lists them.")
    header = tomllib.loads("\n".join(line[3:] for line in source(view).splitlines() if line.startswith("--:")))
    summary, *rest = doc(view)
    return Report(view.removeprefix(REPORT_PREFIX).replace("_", "-"), view, summary, " ".join(rest), **header)
