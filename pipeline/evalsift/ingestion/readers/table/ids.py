"""Tell which rows are one trial, which are retries of another, and what a copy of a row in another file shares.

An id is made from what a row says, and never from its position, so it outlasts sorting and appending.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from evalsift.formats.tables import Sheet
from evalsift.ingestion.readers.table.entries import Entry
from evalsift.ingestion.readers.table.records import Records
from evalsift.ingestion.values import content_id, make_id, without_copy_mark
from evalsift.store.tables import Trial

_series = attrgetter("benchmark", "system", "agent", "provider", "model", "task", "seed")
_place = attrgetter("run_id", "benchmark", "system", "agent", "provider", "model", "task", "seed", "attempt")
_result = attrgetter("status", "reward", "reward_category", "error_type", "error_message")
_COUNTER = re.compile(r"(?:[^\W\d]|[ .:/#-])*[0-9]{0,7}")
_NOT_GRADED = re.compile(r'(?i)(?:^|":")(?:not[ _-]?(?:yet[ _-])?|un)(?:evaluated|graded|scored|judged)\.?(?:"|$)')
_REFUSED = re.compile(r"(?i)rate.?limit|overloaded|connection.?error|(?:code:?|http) (?:429|5\d\d)\b")
_UNIQUE_CHARS = 12


def set_ids(trials: list[Trial], run_names: Sequence[str | None], contents: Sequence[Any], sheet: Sheet) -> None:
    """Set `run_id`, `trial_id` and `row_digest`. `contents` holds a digest of each row's transcript, if it has one.

    A table's own ids are kept only if another table could not use them for something else.
    """
    runs = [trial.run_id or name or "" for trial, name in zip(trials, run_names, strict=True)]
    is_global_run = _is_global(runs)
    run_ids = {
        run: (run if is_global_run else make_id(sheet.path, run)) if run else make_id(sheet.path) for run in {*runs}
    }
    for trial, run in zip(trials, runs, strict=True):
        trial.run_id, trial.trial_name = run_ids[run], trial.trial_name or trial.trial_id or None
    _supersede_placeholders(trials)
    _supersede_retried(trials)
    _settle_appended(trials, sheet)
    measured = [_measured(trial) for trial in trials]
    _set_digests(trials, measured, contents, sheet.path)

    is_named = any(trial.system or trial.agent or trial.model for trial in trials)
    are_unique, has_ids = _names_trials(trials), list(map(_has_id, trials))
    marks = []
    for trial, has_id, run, content, measurements in zip(trials, has_ids, runs, contents, measured, strict=True):
        row = (trial.trial_id, *_series(trial), trial.attempt)
        if not has_id:  # it is known only in this file, unless it says when it ran and what it used
            is_timed = (trial.started_at or 0) % 60 and any(measurements[1:-1])
            scope = (run, trial.settings) if is_timed else (trial.run_id, content or trial.answer, _result(trial))
            marks.append(content_id((scope, row, measurements)))
        elif are_unique:
            trial.revision = len(trials)
            marks.append("")
        else:  # a short name such as `t1` stands for one trial only together with its task and system
            marks.append(make_id(run if is_named else trial.run_id, *("" if part is None else part for part in row), 0))
    _part_rivals(trials, has_ids, marks, sheet)
    # Equal rows with no id are separate trials, and equal rows with one are copies.
    for trial, has_id, mark, numbered in zip(trials, has_ids, marks, _numbered(trials, marks), strict=True):
        suffix = mark if has_id else numbered
        trial.trial_id = f"{trial.trial_id}@{suffix}" if trial.trial_id and suffix else trial.trial_id or suffix


def _part_rivals(trials: list[Trial], has_ids: list[bool], marks: list[str], sheet: Sheet) -> None:
    """Finished rows that share an id but not their results are reported, and if the id is short they each count."""
    ids = [has and t.status == "finished" and (t.trial_id, m) for t, has, m in zip(trials, has_ids, marks, strict=True)]
    rivals = [row for rows in _groups(ids) if len({_whole(trials[row]) for row in rows}) > 1 for row in rows]
    if rivals:
        consequence = "each counts as a trial" if marks[rivals[0]] else "only one of them counts"
        sheet.notes.append(
            f"{len(rivals):,} rows share a `trial_id` but differ in their results, first at "
            f"{sheet.place(min(rivals))}; {consequence}. Remove any row that is out of date"
        )
    for row in rivals:
        marks[row] = marks[row] and content_id((marks[row], _whole(trials[row])))


def _has_id(trial: Trial) -> bool:
    """A bare number is only a place in a file, and a row that was superseded has given its id up."""
    return bool(trial.trial_id.strip("0123456789.")) and trial.status != "superseded"


def _measured(trial: Trial) -> tuple[float | None, ...]:
    """What a row measured, as any format would keep it. A cost is often worked out later, so it is a last resort."""
    start, duration, cost = trial.started_at, trial.duration_s, trial.reported_cost_usd
    cost = None if duration or trial.input_tokens or trial.output_tokens else cost and round(cost, 6)
    return start and start // 1, duration and round(duration, 3), trial.output_tokens, cost, trial.input_tokens


def _whole(trial: Trial) -> tuple[Any, ...]:
    return *_result(trial), *_measured(trial), trial.reported_cost_usd


def _set_digests(
    trials: list[Trial], measured: list[tuple[float | None, ...]], contents: Sequence[Any], path: str
) -> None:
    """A row is known in another file by its measurements or its transcript, even if its result has been corrected.

    The size of a prompt is the same in every run, so with only that the result must agree too. Two runs can agree on
    every bare result, so with nothing else the files' names must.
    """
    distinct = {each[:-1] for each in measured}
    is_precise = any((start or 0) % 60 or (duration or 0) * 1000 // 1 % 100 for start, duration, *_ in distinct)
    is_measured = len(distinct) > 2 or (len(distinct) == len(trials) and is_precise)
    name = os.sep.join(map(without_copy_mark, os.path.splitext(path)[0].split(os.sep)))
    name = "" if len(set(measured)) > 2 else name
    digests = [
        content_id((_series(t), t.attempt, t.settings, measurements, is_measured or content or (_result(t), name)))
        for t, measurements, content in zip(trials, measured, contents, strict=True)
    ]
    for trial, digest in zip(trials, _numbered(trials, digests), strict=True):
        trial.row_digest = digest


def _numbered(trials: list[Trial], digests: list[str]) -> list[str]:
    """Make the digests that rows share differ, by their number in an order that sorting the table does not change."""
    numbered = digests.copy()
    for rows in _groups(digests):
        rows.sort(key=lambda row: str((_result(trials[row]), trials[row].answer, trials[row].metadata)))
        for number, row in enumerate(rows[1:], start=1):
            numbered[row] = make_id(digests[row], number)
    return numbered


def _groups(keys: Sequence[Hashable]) -> list[list[int]]:
    """The rows that share each key, where there are several. An empty key is none."""
    repeated = {key for key, n_rows in Counter(filter(None, keys)).items() if n_rows > 1}
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys) if repeated else ():
        if key in repeated:
            groups[key].append(row)
    return list(groups.values())


def _names_trials(trials: list[Trial]) -> bool:
    """Whether `trial_id` is made to be unique, and not merely from the task's name and a count."""
    ids = [trial.trial_id for trial in trials]
    if not all(ids) or not _is_global(ids) or all(str(trial.task) in trial.trial_id for trial in trials):
        return False
    counted = [trial for trial in trials if trial.status != "superseded"]
    return len({(t.trial_id, _series(t), t.attempt) for t in counted}) == len({t.trial_id for t in counted})


def _is_global(ids: Iterable[str]) -> bool:
    given = set(ids) - {""}
    is_long = all(len(each) >= _UNIQUE_CHARS for each in given)
    return is_long and 2 * sum(bool(_COUNTER.fullmatch(each)) for each in given) < len(given)


def _supersede_placeholders(trials: list[Trial]) -> None:
    """A row that says it was not graded gives way to one that was, as when a resumed run appends to its file."""
    said = [t.status == "finished" and not t.reward and (t.error_message or t.error_type or t.metadata) for t in trials]
    blanks = {text for text in dict.fromkeys(said) if text and _NOT_GRADED.search(text)}
    is_blank = [text in blanks for text in said]
    if not any(is_blank):
        return
    for rows in _groups(list(map(_place, trials))):
        n_graded = sum(not is_blank[row] and trials[row].status == "finished" for row in rows)
        for row in [row for row in rows if is_blank[row]][:n_graded]:
            trials[row].status = "superseded"


def _settle_appended(trials: list[Trial], sheet: Sheet) -> None:
    """Rows for failed tasks alone, added after all the rest, may be further attempts or may replace the first.

    They replace it if the provider did not serve those tasks, and other failures were left to stand.
    """
    rows = [row for row, trial in enumerate(trials) if trial.status == "finished"]
    last_task = [_place(trials[row]) for row in rows if trials[row].task == trials[rows[-1]].task]
    if not rows or last_task.count(last_task[-1]) == 1:
        return
    keys = [_place(trials[row]) for row in rows]
    first = dict(zip(reversed(keys), reversed(rows), strict=True))
    repeated = set(keys[len(first) :])
    is_appended = 1 < len(repeated) < len(first) == len(set(keys[: len(first)]))
    failed = {key for key, row in first.items() if (trials[row].reward or 0) < 1} if is_appended else set()
    if repeated < failed and all(_was_not_served(trials[first[key]]) for key in repeated):  # a run that was resumed
        last = dict(zip(keys, rows, strict=True))
        for key, row in zip(keys, rows, strict=True):
            if row != last[key] and _was_not_served(trials[row]):
                trials[row].status = "superseded"
    elif is_appended and repeated <= failed:
        sheet.notes.append(
            f"{len(repeated):,} of {len(first):,} tasks have more rows than the others, from "
            f"{sheet.place(rows[len(first)])} on, and each row counts as an attempt. If they replace the earlier rows, "
            "remove those"
        )


def _supersede_retried(trials: list[Trial]) -> None:
    """A row that ended in an error was retried if a later one took its id. The retry takes its place as an attempt.

    An id that several sound attempts share names the task, and so does a short one whose rows number their attempts.
    """
    found = _groups([_has_id(trial) and (trial.trial_id, trial.run_id, _series(trial)) for trial in trials])
    tries = []
    for rows in found:
        *others, last = sorted((trials[row] for row in rows), key=lambda t: (t.attempt or 0, t.started_at or 0))
        earlier = [trial for trial in others if (trial.attempt, _whole(trial)) != (last.attempt, _whole(last))]
        tries.append((earlier, last, any(trial.attempt != last.attempt for trial in earlier)))
    names_a_trial = _is_global(trial.trial_id for trial in trials) and all(
        _has_failed(trial) for earlier, _, is_numbered in tries if is_numbered for trial in earlier
    )
    for earlier, last, is_numbered in tries:
        retried = [trial for trial in earlier if _has_failed(trial) and trial.status == "finished"]
        if retried and (names_a_trial or not is_numbered):
            last.attempt = earlier[0].attempt
            for trial in retried:
                trial.status = "superseded"


def _has_failed(trial: Trial) -> bool:
    return bool(trial.error_type or trial.error_message) and (trial.reward or 0) < 1


def _was_not_served(trial: Trial) -> bool:
    is_refused = _REFUSED.search(f"{trial.error_type} {trial.error_message}")
    return _has_failed(trial) and bool(is_refused or trial.input_tokens == 0)


def set_fingerprint_ids(trials: list[Trial], entries: Sequence[Entry], records: Records) -> None:
    """Ids that a renamed or filtered copy of the file shares.

    Of the records of one task and attempt, those in a file of retries are superseded, unless there is no other.
    """
    first_mark = next((entry.fingerprint for entry in entries if entry.fingerprint), None)
    side = None if first_mark or records.side is None else content_id(records.side)
    run_id = make_id("run", first_mark or records.paths[0])
    n_seen: Counter[Hashable] = Counter()
    for trial, entry in zip(trials, entries, strict=True):
        key = entry.fingerprint or (run_id, trial.task, trial.attempt, entry.is_retry, entry.content)
        content = entry.content, side
        n_seen.update((key, content))
        trial.run_id, trial.trial_id = run_id, make_id(key, n_seen[key])
        trial.trial_name, trial.row_digest = trial.trial_name or trial.task, make_id(*content, n_seen[content])
        # Of two copies, the one in the whole run counts, rather than one in an extract or with no side file.
        trial.revision = len(trials) * (1 if records.side is None else 2) if first_mark else None
    for rows in _groups([(trial.task, trial.attempt) for trial in trials]):
        retries = [row for row in rows if entries[row].is_retry]
        replaced = retries if len(retries) < len(rows) else retries[:-1]
        if "graded_by" in records.options:  # an instance has one result, and a resumed run appends its next try
            replaced += [row for row in [r for r in rows if not entries[r].is_retry][:-1] if trials[row].error_message]
        for row in replaced:
            trials[row].status = "superseded"
