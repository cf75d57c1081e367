"""Run a report: check what was asked, select the trials, run its SQL, and gather its warnings."""

import importlib.util
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import polars as pl

from evalsift.analyze import catalog
from evalsift.analyze.catalog import Report
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.steps import options as option_steps
from evalsift.analyze.steps import warnings
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_BY, DEFAULT_POLICY, DEFAULT_WEIGHT, POLICIES, WEIGHTS
from evalsift.store.tables.resolved import DECLARED
from evalsift.wording import suggest


@dataclass(frozen=True)
class Result:
    """A report's rows, and the warnings that go with them."""

    frame: pl.DataFrame
    request: Request
    notes: list[str]


def run_report(
    session: Session,
    name: str,
    /,
    *,
    by: str | Sequence[str] | None = None,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
    top: int | None = None,
    with_notes: bool = True,
    **options: Any,
) -> Result:
    request = replace(_checked(catalog.report(name), by, policy, weight, where, options), top=_checked_top(top))
    report, function = request.report, request.report.name.replace("-", "_")
    steps = _steps_of(function)
    session.reset()
    session.select(request.by if report.by is not None else DEFAULT_BY, request.where, report.also_by)
    session.set(policy=request.policy, weight=request.weight, n_top=request.top, **request.options)
    option_steps.shared(session, request)
    if prepare := getattr(steps, "prepare", None) or getattr(option_steps, function, None):
        prepare(session, request)
    frame = without_repeats(session.run(report.file), request.by, report.name)
    if finish := getattr(steps, "finish", None):
        frame = finish(frame, session, request)
    if request.top and not getattr(steps, "APPLIES_TOP", False):
        frame = _top_rows(frame, session, request)
    if not with_notes:
        return Result(frame, request, [])
    warn = getattr(steps, "notes", None) or getattr(warnings, function, None)
    notes = [*(warn(frame, session, request) if warn else ()), *warnings.shared(session, request)]
    return Result(frame, request, notes)


def _steps_of(report: str) -> ModuleType | None:
    """The file of a report's name in `steps/`, if it has one."""
    name = f"evalsift.analyze.steps.{report}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _top_rows(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    """The rows of the groups that come first on the leaderboard, or else the first rows. No figure changes."""
    query = "select unnest(grp) from group_scores where policy = $policy and n_trials > 0 and place <= $n_top"
    if request.report.also_by:
        session.select(request.by, request.where)
    leading = session.frame(query) if session.values["has_rivals"] else pl.DataFrame()
    if leading.is_empty() or not set(leading.columns) <= set(frame.columns):
        return frame.head(request.top or 0)
    return frame.join(leading, on=leading.columns, how="semi", nulls_equal=True, maintain_order="left")


def _checked_top(top: Any) -> int | None:
    if top is not None and not (isinstance(top, int) and 0 < top < 2**63):
        raise UsageError(f"--top takes a whole number from 1, not {top!r}.")
    return top


def idle_options(report: Report, policy: str | None, weight: str | None) -> list[str]:
    """A warning for each option that was given, but that the report does not read."""
    given = [name for name, value in {"policy": policy, "weight": weight}.items() if value]
    return [f"--{name} has no effect on the {report.name} report." for name in given if name not in report.takes]


def without_repeats(frame: pl.DataFrame, by: Sequence[str], report: str) -> pl.DataFrame:
    """A report that always has some column, such as `blame`, has it twice when it is also a dimension."""
    repeats = {f"{name}{mark}": name for name in by for mark in ("_1", ":1") if f"{name}{mark}" in frame.columns}
    remarks = ["metric"] if report in ("leaderboard", "sensitivity") else []  # which gives way to a user's column
    if clashes := [name for name in repeats.values() if name not in (*DECLARED, *remarks)]:
        raise UsageError(f"The {report} report has a column {clashes[0]!r} of its own. Rename yours to group by it.")
    return frame.drop(*repeats)


def dimension_names(by: str | Sequence[str] | None, default: Sequence[str]) -> tuple[str, ...]:
    """The columns that `--by` names, each once."""
    names = by.split(",") if isinstance(by, str) else default if by is None else by
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def check_scoring(policy: str | None, weight: str | None) -> tuple[str, str]:
    """The policy and the weighting, or their defaults."""
    return _choice("policy", policy or DEFAULT_POLICY, POLICIES), _choice("weight", weight or DEFAULT_WEIGHT, WEIGHTS)


def _checked(
    report: Report,
    by: str | Sequence[str] | None,
    policy: str | None,
    weight: str | None,
    where: str | None,
    options: Mapping[str, Any],
) -> Request:
    if by is not None and report.by is None:
        raise UsageError(f"The {report.name} report does not take --by.")
    if where and "where" not in report.takes:
        raise UsageError(f"The {report.name} report does not take --where. Use `evalsift sql` on {report.view}.")
    values = dict(report.options)
    for key, value in options.items():
        if key not in values:
            known = ", ".join(f"--{name.replace('_', '-')}" for name in values) or "none"
            raise UsageError(f"The {report.name} report has no option --{key.replace('_', '-')}. Its own: {known}.")
        if value is not None:
            values[key] = _converted(key, value, report.options[key])
    for key, choices in report.choices.items():
        _choice(key, values[key], choices)
    return Request(report, dimension_names(by, report.by or ()), *check_scoring(policy, weight), where or None, values)


def _choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise UsageError(f"There is no {name} {value!r}.{suggest(value, list(choices))} Use {', '.join(choices)}.")
    return value


def _converted(key: str, value: Any, default: Any) -> Any:
    """An option's value, which may be text from the command line, in the type of its default."""
    if isinstance(default, list):
        items = value if isinstance(value, list | tuple) else [value]
        return [part.strip() for item in items for part in str(item).split(",") if part.strip()]
    if default == "" and isinstance(value, list | tuple):
        return [str(item) for item in value]
    if isinstance(default, bool):
        return _choice(key, str(value).lower(), ("true", "false")) == "true"
    try:
        return type(default)(value)
    except (TypeError, ValueError):
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise UsageError(f"--{key.replace('_', '-')} takes {kind}, not {value!r}.") from None


def list_reports() -> pl.DataFrame:
    """One row per report: what it answers, its own options, and the broader question that it is listed under."""
    reports = [catalog.report(name) for name in catalog.report_names()]
    return pl.DataFrame(
        {
            "report": [report.name for report in reports],
            "question": [report.summary for report in reports],
            "options": [" ".join(f"--{key.replace('_', '-')}" for key in report.options) for report in reports],
            "group": [report.group for report in reports],
        }
    )
