"""The SQL files. Each is one `select`, and gives the table that it is named after, less any number in front.

A file in a `reports` folder gives `report_<name>`, and those in `macros` define macros instead. Comment lines that
start with `--:` are TOML. The files in `views` are views, and so are those with `--: view = true` in a large store,
which would not fit in memory. All others are filled once, as tables.
"""

import functools
import re
import tomllib
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
SQL_FOLDER = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parents[1] / "sql"
REPORT_PREFIX = "report_"
_MACRO = re.compile(r"^create or replace macro (\w+)\(.*?;$", re.DOTALL | re.MULTILINE)


@functools.cache
def sql_files() -> dict[str, Path]:
    """Every file by its name in SQL."""
    files: dict[str, Path] = {}
    for path in sorted(SQL_FOLDER.rglob("*.sql")):
        prefix = {"reports": REPORT_PREFIX, "macros": "macros_"}.get(path.parent.name, "")
        if files.setdefault(name := prefix + path.stem.lstrip("0123456789_"), path) != path:
            raise RuntimeError(f"{path} and {files[name]} have the same name")
    return files


@functools.cache
def source(name: str) -> str:
    return sql_files()[name].read_text(encoding="utf-8")


def folder(name: str) -> str:
    return sql_files()[name].parent.name


def is_report(name: str) -> bool:
    return name in sql_files() and folder(name) == "reports"


def steps_before(name: str) -> list[str]:
    """The files with a lower number in the same folder, in order."""
    path = sql_files()[name]
    files = sql_files().items() if path.name[0].isdigit() else ()
    return [other for other, each in files if each.name < path.name and each.parent == path.parent]


@functools.cache
def macros() -> dict[str, str]:
    """The statement that defines each macro, by its name."""
    files = (source(name) for name in sql_files() if name.startswith("macros"))
    return {found[1]: found[0] for text in files for found in _MACRO.finditer(text)}


@functools.cache
def header(name: str) -> dict[str, Any]:
    return tomllib.loads("\n".join(line[3:] for line in source(name).splitlines() if line.startswith("--:")))


def doc(name: str) -> list[str]:
    """The opening comment of a file, line by line. A view that is just a stored table has none."""
    if name not in sql_files():
        return []
    lines = source(name).splitlines()
    opening = lines[: next(index for index, line in enumerate(lines) if not line.startswith("--"))]
    return [line[2:].strip() for line in opening if not line.startswith("--:")]
