"""The SQL files, and what each needs. A file creates the view or macro that it is named after.

A file in a `reports` folder is a bare `select`, and gives the view `report_<name>`. Comment lines that start with
`--:` are TOML. A view with `--: keep = true` is computed once, and again only when something that it reads changes.
"""

import functools
import re
import tomllib
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
SQL_FOLDER = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parents[1] / "sql"
REPORT_PREFIX = "report_"
_COMMENT_OR_QUOTED = re.compile(r"""--[^\n]*|'(?:[^']|'')*'|"[^"]*\"""")
_REFERENCE = re.compile(r"\b(?:from|join|pivot|unpivot)\s+(\w+)|\b(\w+)\(")
_OWN_STEP = re.compile(r"\b(\w+) as (?:not )?(?:materialized )?\(")
_VIEW_OPENING = re.compile(r"^create or replace view \w+ as", re.MULTILINE)


@functools.cache
def sql_files() -> dict[str, Path]:
    """Every file by the name of the view or macro that it gives."""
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


@functools.cache
def view_query(name: str) -> str | None:
    """The `select` of a view or a report; None for a macro."""
    query, is_view = _VIEW_OPENING.subn("", source(name))
    return query if is_view or is_report(name) else None


@functools.cache
def header(name: str) -> dict[str, Any]:
    return tomllib.loads("\n".join(line[3:] for line in source(name).splitlines() if line.startswith("--:")))


def doc(name: str) -> list[str]:
    """The opening comment of a file, line by line."""
    lines = source(name).splitlines()
    opening = lines[: next(index for index, line in enumerate(lines) if not line.startswith("--"))]
    return [line[2:].strip() for line in opening if not line.startswith("--:")]


def code(sql: str) -> str:
    """SQL without its comments, literals and quoted names, none of which can name a view of ours."""
    return _COMMENT_OR_QUOTED.sub(" ", sql).lower()


def variables_in(sql: str) -> list[str]:
    return re.findall(r"getvariable\('(\w+)'\)", sql)


@functools.cache
def variables(name: str) -> list[str]:
    return variables_in(source(name))


def named_in(sql: str) -> tuple[str, ...]:
    """The names that some SQL selects from or calls, besides its own steps. Some are DuckDB's functions."""
    own = _OWN_STEP.findall(text := code(sql))
    named = (table or macro for table, macro in _REFERENCE.findall(text))
    return tuple(dict.fromkeys(name for name in named if name not in own))


@functools.cache
def references(name: str) -> tuple[str, ...]:
    return tuple(other for other in named_in(source(name)) if other != name)


@functools.cache
def dependencies(name: str) -> frozenset[str]:
    """A file and every file that it depends on."""
    return frozenset({name}).union(*(dependencies(other) for other in references(name) if other in sql_files()))


def derived_tables(name: str) -> list[str]:
    """The derived tables that a file reads, itself or through others."""
    named = {each for file in dependencies(name) for each in references(file)}
    return sorted(each.removeprefix("derived_") for each in named if each.startswith("derived_"))
