"""`audit` reads a filled-in sheet back."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.draws import verdicts_at_draw, verdicts_now
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.classify.labelled_trials import NARROWING_COLUMNS, find_trials, one_per_trial, read_labels
from evalsift.errors import UsageError
from evalsift.store.config import absolute
from evalsift.wording import counted

_DISAGREEMENTS_SHOWN = 20
_FEW_LABELS = 10
_UNUSED = """
select
    count(*) filter (drawn.blame is null or trials.blame is null),
    count(*) filter (drawn.is_override),
    count(*) filter (drawn.blame <> trials.blame)
from trial_labels left join drawn_verdicts as drawn using (trial_id) left join trials using (trial_id)
"""


def prepare(session: Session, request: Request) -> None:
    """Rows whose `blame` is still empty are passed over."""
    if not request.options["labels"]:
        raise UsageError("The audit report needs --labels FILE: the sheet that `evalsift audit` wrote, filled in.")
    path = absolute(request.options["labels"])
    labels = read_labels(path).drop_nulls("blame")
    if labels.is_empty():
        raise UsageError(f"No row of {path} has its `blame` filled in yet. Write model, infra, config or unknown.")
    session.set(is_as_drawn=register_labels(session, labels.with_columns(label="blame", cause=None), path))


def register_labels(session: Session, labels: pl.DataFrame, path: str) -> bool:
    """Fill `trial_labels`, and `drawn_verdicts` with what to set them against. False if that is today's verdicts."""
    snapshot = session.snapshot
    if "trial" in labels:
        labels = labels.drop(NARROWING_COLUMNS, strict=False)  # a spreadsheet may have rewritten a sheet's
    found, warnings = find_trials(labels, snapshot.derived("resolved").filter("is_billed"), path, snapshot)
    if found.is_empty():
        raise UsageError(f"No row of {path} names exactly one trial in the store. Use the store that it came from.")
    labelled, now = one_per_trial(found, path), verdicts_now(snapshot)
    drawn = verdicts_at_draw(snapshot, labelled, path)
    verdicts = now if drawn is None else drawn
    session.register("trial_labels", labelled.select("trial_id", "label", labelled_blame="blame"))
    session.register("drawn_verdicts", verdicts)
    [(n_unjudged, n_overridden, n_changed)] = session.rows(_UNUSED)
    if n_unjudged:
        warnings.append(f"Labelled trials that passed or are not counted were left out: {n_unjudged:,}.")
    if n_overridden:
        warnings.append(f"Labelled trials whose verdict is your own override, not a rule's: {n_overridden:,}.")
    if n_changed:
        warnings.append(
            f"Labelled trials whose blame has changed since the sheet was drawn: {n_changed:,}. Agreement is with the "
            "earlier verdicts. To measure the new ones, draw a sheet with another --seed."
        )
    session.set(label_warnings=warnings)
    return drawn is not None


def notes(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    yield from session.values["label_warnings"]
    lines = [line for text in frame["disagreements"].drop_nulls() for line in text.split("\n")]
    if lines:
        more = ["The column `disagreements` has the rest."] * (len(lines) > _DISAGREEMENTS_SHOWN)
        yield "\n  ".join(["Your labels disagree with these verdicts:", *lines[:_DISAGREEMENTS_SHOWN], *more])
    if not session.values["is_as_drawn"]:
        yield "No draw of this sheet is on record, so its labels are set against the verdicts as they are now."
    if n_rows := frame.filter(pl.col("n_labelled") < pl.min_horizontal("n_failures", _FEW_LABELS)).height:
        yield (
            f"With under {_FEW_LABELS} labels each, the audit says little of {counted(n_rows, 'row')}. "
            "Label more, draw with --where, or pool them with --by benchmark."
        )
