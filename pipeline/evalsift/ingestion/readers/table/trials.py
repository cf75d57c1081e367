"""Turn a table's rows, or a file's records, into the trials of a run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from evalsift.formats.tables import Sheet, holds_json, read_sheet
from evalsift.ingestion.inference.totals import check
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, OUTCOME_FIELDS
from evalsift.ingestion.readers.table.entries import Entry, fill_sheet
from evalsift.ingestion.readers.table.evidence import evidence_rows, signals_of_log
from evalsift.ingestion.readers.table.fields import trials_of
from evalsift.ingestion.readers.table.ids import set_fingerprint_ids, set_ids
from evalsift.ingestion.readers.table.layout import chosen_columns, drop_rows_with_no_task, mapped_column
from evalsift.ingestion.readers.table.mapping import Source
from evalsift.ingestion.readers.table.records import Records
from evalsift.ingestion.readers.table.run import add_runs, name_crashed_trials, set_aside_ungraded, share_run_facts
from evalsift.ingestion.readers.table.scores import FIRST_SCORE, Scores
from evalsift.ingestion.readers.table.transcripts import Transcript, transcript_rows
from evalsift.ingestion.readers.table.unrecorded import unrecorded_trials
from evalsift.ingestion.side_files import read_or_report
from evalsift.ingestion.values import as_dict, make_id
from evalsift.store.tables import FACTS, Message, Problem, Signal, Trial
from evalsift.store.tables.resolved import RESERVED

_EXPORT_MARKS = {"trial_id", "recorded_task", "relative_path", "is_success"}
_MAY_TELL_MORE = ("model", "reply", "answer", "explanation", "ending", "label", *OUTCOME_FIELDS)
_NOT_READ_BACK = {
    *RESERVED - {"task_id", "run", *(column.name for column in FACTS["trials"].fields)},
    *("metadata", "path", "source", "task_details", "task_source"),
}


def read_trials(source: Source, out: Output) -> None:
    path, options, records = source.folder or source.paths[0], source.options, None
    sheet = Sheet(path, lambda error: out.add(Problem(path, error.reason)))
    is_shaped = bool(source.folder or options.get("records") or options.get("beside"))
    if is_shaped or source.paths[1:] or holds_json(path):
        records = Records(source, sheet.complain)
        entries, options, added_keys = fill_sheet(sheet, records), records.options, records.added_keys
    else:
        names = chain(*(options.get(field, obvious) for field, obvious in OBVIOUS_NAMES.items()))
        sheet, entries, added_keys = read_sheet(path, list(names), sheet.on_problem), {}, set()
    sheet.on_problem = lambda error: out.add(Problem(path, error.reason, "bad_value"))
    sheet.decimal, sheet.is_day_first = sheet.decimal or options.get("decimal"), options.get("day_first")

    given = (key for key in OBVIOUS_NAMES if key in options)
    mapped = {key: [mapped_column(sheet, name, added_keys) for name in options[key]] for key in given}
    if is_export := _EXPORT_MARKS.issubset(sheet.columns):
        sheet.columns = {name: values for name, values in sheet.columns.items() if name not in _NOT_READ_BACK}
        mapped = {}
    scores = Scores(records, entries) if records and "scores" in options else None
    if scores and not mapped.keys() & OUTCOME_FIELDS:
        scores.add_first(sheet)
        mapped["reward"] = [FIRST_SCORE]
    columns = chosen_columns(sheet, mapped, has_obvious_names="preset" not in options)
    drop_rows_with_no_task(sheet, columns["task_id"])
    trials = trials_of(sheet, columns, mapped.keys(), options, is_export=is_export)

    named = sheet.text(columns["run"]) if "run" in columns else [None] * len(trials)
    run_names = [name or trial.run_id or None for trial, name in zip(trials, named, strict=True)]
    if is_export:
        for trial in trials:
            trial.run_id, trial.trial_name = trial.run_id or make_id(path), trial.trial_name or trial.trial_id
    else:
        _identify(trials, named, sheet, records, [entries[place] for place in sheet.places] if records else [])
    if scores:
        scores.describe(trials, sheet)
    if records and "preset" in options:
        share_run_facts(trials, records)
    else:
        name_crashed_trials(trials)
    others = unrecorded_trials(source, sheet, trials, records.first if records else {}, out)
    trials, run_names = trials + others, run_names + [None] * len(others)
    mean = check(source.totals, trials, path, source.advice)
    for trial in (trial for trial in others if not trial.error_message):
        trial.status = "unfinished"
    if (is_shaped or options.keys() & {"preset", "files"}) and "graded_by" not in options:
        set_aside_ungraded(trials, path, out, (fields for _, fields in _recorded(sheet, columns, records)))
    for note in sheet.notes:
        out.add(Problem(path, note, "bad_value"))
    add_runs(trials, run_names, path, records, scores, mean, out)
    _add_trials(trials, sheet, columns, records, scores, source.logs, out)
    for trial in others:
        out.add_trial(trial, _log_rows(trial, source.logs, out))


def _identify(
    trials: list[Trial], run_names: Sequence[str | None], sheet: Sheet, records: Records | None, entries: list[Entry]
) -> None:
    for trial, entry in zip(trials, entries, strict=False):
        trial.path, trial.settings, trial.limits = entry.file["path"], entry.settings or trial.settings, entry.limits
    if records and "fingerprint" in records.options:
        set_fingerprint_ids(trials, entries, records)
        return
    set_ids(trials, run_names, [entry.content for entry in entries] or [None] * len(trials), sheet)
    written_at = os.path.getmtime(sheet.path) if os.path.exists(sheet.path) else None  # not in an archive
    for trial in trials:
        trial.written_at = written_at


def _add_trials(
    trials: list[Trial],
    sheet: Sheet,
    columns: Mapping[str, str],
    records: Records | None,
    scores: Scores | None,
    logs: Mapping[str, list[str]],
    out: Output,
) -> None:
    """Add each trial with its scores, its transcript, and what its record says of how it ended."""
    replies, explanations, tiers = (
        sheet.text(columns[field]) if field in columns else repeat(None)
        for field in ("reply", "explanation", "service_tier")
    )
    answered = {trial.benchmark for trial in trials if trial.answer}
    n_unread = 0
    for trial, place, (transcript, endings), reply, explanation, tier in zip(
        trials, sheet.places, _recorded(sheet, columns, records), replies, explanations, tiers, strict=False
    ):
        rows, n_items = transcript_rows(trial, transcript, tier)
        if reply and transcript.messages is None:  # it may be an agent's last words, so it gives no count of calls
            rows.append(Message(0, "assistant", reply))
        rows += scores.rows(place) if scores else ()
        rows += evidence_rows(trial, endings, explanation, has_answers=trial.benchmark in answered)
        rows += _log_rows(trial, logs, out) if logs else ()
        n_unread += n_items
        out.add_trial(trial, rows)
    if n_unread:
        reason = f"{n_unread:,} items of its transcripts are in no known dialect, and were left out"
        out.add(Problem(sheet.path, reason))


def _log_rows(trial: Trial, logs: Mapping[str, list[str]], out: Output) -> Iterator[Signal]:
    for log in logs.get(trial.path, ()):
        yield from read_or_report(signals_of_log, log, out, trial.trial_id) or ()


def _recorded(
    sheet: Sheet, columns: Mapping[str, str], records: Records | None
) -> Iterator[tuple[Transcript, dict[str, Any]]]:
    """For each row, its transcript, and the fields that may say how it ended and that are not in its trial already."""
    read = {column for field, column in columns.items() if field not in _MAY_TELL_MORE}
    read.add(next(columns[field] for field in OUTCOME_FIELDS if field in columns))
    if records is None:
        names = [name for name in sheet.columns if name not in read]
        cells = zip(*map(sheet.inferred, names), strict=True) if names else repeat(())
        yield from ((Transcript(), dict(zip(names, row, strict=True))) for row in cells)
        return
    options, skipped, places = records.options, read | records.added_keys, set(sheet.places)
    for whole_block in records.blocks():
        block = [record for place, record in whole_block.items() if place in places]
        parts = (records.values(key, block) for key in ("prompt", "messages", "usage", "calls"))
        endings = records.values("endings", block) if "endings" in options else block
        kept = ({key: value for key, value in as_dict(each).items() if key not in skipped} for each in endings)
        yield from zip(map(Transcript, *parts, repeat(options.get("dialect"))), kept, strict=True)
