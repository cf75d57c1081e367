"""The reports: each is a file in a `reports` folder of `sql/`.

A report is a bare `select`. Its first comment line is its summary, and lines that start with `--:` are TOML:

    --: group = "How good is each system?"  the question under which it is listed
    --: by = ["benchmark", "system"]     the default dimensions; without it the report takes no `--by`
    --: options = { top = 20 }           further options and their defaults, read with `getvariable('top')`
    --: choices = { sort = ["a", "b"] }  the values that an option may take

`steps.STEPS` holds what a report needs beyond its SQL, such as its warnings.
"""

import functools
import re
from dataclasses import dataclass, field
from typing import Any

from evalsift.analyze.dimensions import reads_selection as reads_selection
from evalsift.errors import UsageError
from evalsift.store.sql_files import REPORT_PREFIX, dependencies, doc, header, is_report, source, sql_files
from evalsift.wording import suggest

# `cohort` offers `is_excluded` to every report, so the policy matters only to those that use that column.
_SCORING = {"policy": r"getvariable\('policy'\)|\bis_excluded\b", "weight": r"getvariable\('weight'\)"}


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

    @functools.cached_property
    def scoring(self) -> list[str]:
        """Which of `policy` and `weight` can change its rows."""
        text = "".join(source(name) for name in dependencies(self.view) - {"cohort"})
        return [option for option, pattern in _SCORING.items() if re.search(pattern, text)]


def report_names() -> list[str]:
    return sorted(name.removeprefix(REPORT_PREFIX).replace("_", "-") for name in sql_files() if is_report(name))


@functools.cache
def report(name: str) -> Report:
    view = name if is_report(name) else REPORT_PREFIX + name.replace("-", "_")
    if not is_report(view):
        raise UsageError(f"There is no report {name!r}.{suggest(name, report_names())} `evalsift report` lists them.")
    summary, *rest = doc(view)
    return Report(view.removeprefix(REPORT_PREFIX).replace("_", "-"), view, summary, " ".join(rest), **header(view))
