"""The audit: draw a sheet of failures for a person to label, and read it back for `report audit`."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.classify.labelled_trials import (
    ID_MARK,
    NAMING_COLUMNS,
    NARROWING_COLUMNS,
    find_trials,
    one_per_trial,
    read_labels,
)
from evalsift.errors import EvalsiftError, UsageError
from evalsift.store.config import absolute
from evalsift.wording import counted

# A spreadsheet rewrites what looks like a number, a date, a truth value or a formula, such as the id 1234e567.
_SAFE_ID = r"^[0-9A-Za-z][\w./:#-]*$"
_LOOKS_LIKE_A_VALUE = r"(?i)^(?:[\d./:-]+(?:e-?\d+)?|true|false|\d*[./-]?[a-z]{3,9}[./-]?\d{0,4})$"
_FEW_LABELS = 10


def draw(session: Session, n: int, seed: int, where: str | None, show_verdicts: bool) -> pl.DataFrame:
    """One row for each of `n` failures, with an empty `blame` and the evidence needed to fill it in."""
    if not 0 < n < 2**63:
        raise UsageError(f"--n takes a whole number from 1, not {n}.")
    session.reset()
    session.select(where=where)
    session.set(n_drawn=n, seed=str(seed))
    sheet = session.frame("from audit_sheet")
    if sheet.is_empty():
        raise EvalsiftError(f"There is nothing to audit: {'--where keeps' if where else 'the store holds'} no failure.")
    trial = pl.col("trial")
    is_safe = trial.str.contains(_SAFE_ID) & ~trial.str.contains(_LOOKS_LIKE_A_VALUE)
    sheet = sheet.with_columns(trial=pl.when(is_safe).then(trial).otherwise(ID_MARK + trial))
    return sheet if show_verdicts else sheet.select(pl.exclude("^our_.*$"))


def register_labels(session: Session, request: Request) -> None:
    """Rows whose `blame` is still empty are passed over."""
    if not request.options["labels"]:
        raise UsageError("The audit report needs --labels FILE: the sheet that `evalsift audit` wrote, filled in.")
    path = absolute(request.options["labels"])
    labels = read_labels(path).drop_nulls("blame")
    if labels.is_empty():
        raise UsageError(f"No row of {path} has its `blame` filled in yet. Write model, infra, config or unknown.")
    if set(NAMING_COLUMNS) & set(labels.columns):
        labels = labels.drop(NARROWING_COLUMNS, strict=False)  # a spreadsheet may have rewritten them
    found, warnings = find_trials(labels, session.snapshot.derived("resolved").filter("is_billed"), path)
    if found.is_empty():
        raise UsageError(f"No row of {path} names exactly one trial in the store. Use the store that it came from.")
    session.set(label_warnings=warnings)
    labelled = one_per_trial(found.with_columns(cause=None), path)
    session.register("audit_labels", labelled.select("trial_id", labelled_blame="blame"))


def gaps(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    yield from session.variables["label_warnings"]
    [(n_labels, n_overridden, n_not_failed)] = session.rows(
        "select count(*), count(*) filter (decided_by = 'override'), count(*) filter (blame is null) "
        "from audit_labels left join trials using (trial_id)"
    )
    if n_not_failed:
        yield f"Labels of trials that did not fail, or are uncounted, were not used: {n_not_failed:,} of {n_labels:,}."
    if n_overridden:
        yield (
            f"Labels of trials whose verdict is your own override were not used: {n_overridden:,} of {n_labels:,}. "
            "Overriding the mistakes that a sample found hides those it stands for, so draw anew with another seed."
        )
    if n_rows := frame.filter(pl.col("n_labelled") < pl.min_horizontal("n_failures", _FEW_LABELS)).height:
        yield (
            f"With under {_FEW_LABELS} labels each, the audit says little of {counted(n_rows, 'row')}. "
            "Label more, draw with --where, or pool them with --by benchmark."
        )
