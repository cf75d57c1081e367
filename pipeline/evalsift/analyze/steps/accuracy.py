"""Read the labels that the `accuracy` report judges the verdicts by."""

from __future__ import annotations

import polars as pl

import evalsift
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.classify.labelled_trials import NAMING_COLUMNS, find_trials, one_per_trial, read_labels
from evalsift.errors import UsageError
from evalsift.store.config import absolute

_TRIAL_LABELS = pl.Schema(dict.fromkeys(("trial_id", "label", "labelled_blame"), pl.String))
_MESSAGE_LABELS = pl.Schema(dict.fromkeys(("label", "labelled_blame", "blame", "cause"), pl.String))


def prepare(session: Session, request: Request) -> None:
    """Labels are for trials in the store, or else for messages, which are classified here by the rules in force."""
    if not request.options["labels"]:
        raise UsageError("The accuracy report needs --labels FILE: a table with `blame` and each trial's id or path.")
    path, level = absolute(request.options["labels"]), request.options["level"]
    labels = read_labels(path).drop_nulls(level).with_columns(label=level, labelled_blame="blame")
    if labels.is_empty():
        raise UsageError(f"No row of {path} gives a `{level}`.")
    trials, messages = _TRIAL_LABELS.to_frame(), _MESSAGE_LABELS.to_frame()
    columns = set(labels.columns)
    if columns & {"error_type", "error_message"} and not columns & set(NAMING_COLUMNS):
        settings = session.snapshot.settings
        rules = [session.snapshot.file(name) if name.lower().endswith(".toml") else name for name in settings.rules]
        messages = evalsift.classify_errors(labels, rules, settings.causes).drop_nulls("blame").select(*_MESSAGE_LABELS)
    else:
        counted = session.snapshot.derived("resolved").filter("is_billed")
        found, warnings = find_trials(labels, counted, path)
        if found.is_empty():
            raise UsageError(f"No row of {path} names exactly one trial in the store. Ingest the labelled runs first.")
        request.notes.extend(warnings)
        trials = one_per_trial(found, path).select(*_TRIAL_LABELS)
    session.register("trial_labels", trials)
    session.register("message_labels", messages)
    [(n_unjudged, n_overridden)] = session.rows(
        "select count(*) filter (blame is null), count(*) filter (decided_by = 'override') "
        "from trial_labels left join trials using (trial_id)"
    )
    if n_unjudged:
        request.notes.append(f"Labelled trials that passed or are not counted were left out: {n_unjudged:,}.")
    if n_overridden:
        request.notes.append(f"Labelled trials whose verdict is your own override, not a rule's: {n_overridden:,}.")
