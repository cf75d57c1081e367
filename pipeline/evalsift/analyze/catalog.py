"""The reports: each is a file in a `reports` folder of `sql/`.

A report is a bare `select`. Its first comment line is its summary, and lines that start with `--:` are TOML:

    --: group = "How good is each system?"  the question under which it is listed
    --: takes = ["where", "policy"]      which of `where`, `policy` and `weight` can change its rows, if not all
    --: by = ["benchmark"]               its default dimensions, if not benchmark and system; `false` refuses `--by`
    --: also_by = ["label"]              dimensions that it adds to those
    --: options = { top = 20 }           further options and their defaults, read as `$top`
    --: choices = { sort = ["a", "b"] }  the values that an option may take
    --: [variants.NAME]                  another report from the same select, with what differs

What a report needs beyond its SQL is in `steps/`.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_BY
from evalsift.store.sql_files import REPORT_PREFIX, doc, header, is_report, sql_files
from evalsift.wording import suggest


@dataclass(frozen=True)
class Report:
    """A report's name, what it answers, and what it takes."""

    name: str
    file: str
    summary: str
    doc: str
    group: str = ""
    takes: Sequence[str] = ("where", "policy", "weight")
    by: Sequence[str] | None = DEFAULT_BY
    also_by: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def view(self) -> str:
        return REPORT_PREFIX + self.name.replace("-", "_") if self.file else ""


FINDINGS = Report(
    "findings",
    "",
    "What should be known first about these results?",
    "One row per finding, the weightiest first, in the words that `run`, the page and a paper print. `level` is "
    "`result`, `alarm` or `note`. `fix` is a command that shows more, or lines for evalsift.toml.",
    "How good is each system?",
)
"""The one report with no SQL file: `present/findings.py` words it from the rows of others."""


@functools.cache
def _reports() -> dict[str, Report]:
    found = [FINDINGS]
    for file in filter(is_report, sql_files()):
        (summary, *rest), fields = doc(file), dict(header(file))
        variants = fields.pop("variants", {})
        if fields.get("by") is False:
            fields["by"] = None
        first = Report(file.removeprefix(REPORT_PREFIX).replace("_", "-"), file, summary, " ".join(rest), **fields)
        found += [first, *(replace(first, name=name, **own) for name, own in variants.items())]
    return {each.name: each for each in found}


def report_names() -> list[str]:
    return sorted(_reports())


def report(name: str) -> Report:
    """By its name, or by that of its view."""
    if found := _reports().get(name.removeprefix(REPORT_PREFIX).replace("_", "-")):
        return found
    if name == "unclassified":
        raise UsageError("`unclassified` is now: evalsift report failure-groups --where \"blame = 'unknown'\"")
    raise UsageError(f"There is no report {name!r}.{suggest(name, report_names())} `evalsift report` lists them.")


def is_view(name: str) -> bool:
    """Whether a user's SQL can read a report under this name."""
    return any(each.view == name for each in _reports().values())
