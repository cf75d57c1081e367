"""Join records that hold only a patch with SWE-bench's grading of them, so that each instance is one trial."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from evalsift.errors import UnreadableError
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers import swe_bench
from evalsift.ingestion.readers.swe_bench.file_kinds import GRADING_FILES, Piece, pieces_in
from evalsift.ingestion.readers.swe_bench.grading import load_report
from evalsift.ingestion.readers.swe_bench.joining import Group, join
from evalsift.ingestion.readers.table.run import set_aside_ungraded
from evalsift.ingestion.side_files import listing
from evalsift.store.tables import Row, Run, Signal, Trial

_GRADING_FOLDERS = ("eval_outputs", "logs")
_LEVELS_DOWN = 4


def grading_of(folder: str, names: Collection[str], stem: str, task: str, is_only_run: bool) -> Unit | None:
    """The reports named after the records. For a folder's only run, also any report that lists `task`, and the logs."""
    pieces = [piece for piece in pieces_in(folder, names) if piece.kind in ("report", "predictions")]
    own = [piece for piece in pieces if os.path.basename(piece.path).startswith(f"{stem}.")]
    if is_only_run:
        outcomes = {piece: _outcomes(piece) for piece in pieces if piece.kind == "report"}
        fitting = [outcomes[piece] for piece in own if piece in outcomes] or [o for o in outcomes.values() if task in o]
        if fitting and all(each == fitting[0] for each in fitting):
            own += [piece for piece in pieces if piece not in own and outcomes.get(piece, fitting[0]) == fitting[0]]
        own += [piece for name in _GRADING_FOLDERS for piece in _below(os.path.join(folder, name), _LEVELS_DOWN)]
    if all(piece.kind == "predictions" for piece in own):
        return _graded_elsewhere(pieces, task) if is_only_run else None
    # Named as the SWE-bench reader would name it alone, so that a copy of the report elsewhere is the same run.
    alone = join([piece for piece in own if piece.kind == "report"])
    group = alone[0] if alone else Group(os.path.basename(folder), folder)
    group.pieces = own
    return group.unit()


def _graded_elsewhere(beside: list[Piece], task: str) -> Unit | None:
    """The harness writes its report where it is started, and the predictions beside the records lead to that."""
    groups = (swe_bench.run_of(piece) for piece in beside if piece.kind == "predictions")
    graded = [group for group in groups if group and group.paths("report") and task in group.predictions]
    return graded[0].unit() if len(graded) == 1 else None


def _outcomes(report: Piece) -> Collection[str]:
    with suppress(UnreadableError):
        return load_report(report.path).outcomes
    return {}


def _below(folder: str, n_levels: int) -> Iterator[Piece]:
    files, folders = listing(folder)
    yield from (piece for piece in pieces_in(folder, files) if piece.kind in GRADING_FILES.values())
    for name in sorted(folders) if n_levels else ():
        yield from _below(os.path.join(folder, name), n_levels - 1)


class Graded:
    """An `Output` that gives each trial its instance's verdict. Call `close` after the last.

    A trial with no reward waits until then, since whether it counts depends on whether any other has one.
    """

    def __init__(self, path: str, grading: Unit | None, out: Output) -> None:
        self._path, self._out = path, out
        self._graded = _Collected()
        if grading:
            swe_bench.READER.read(grading, self._graded)
        self._run = next((row for row in self._graded.rows if isinstance(row, Run)), None)
        self._example: Trial | None = None
        self._joined: set[str | None] = set()
        self._rewarded: list[Trial] = []
        self._waiting: list[tuple[Trial, list[Row]]] = []

    def add(self, row: Row) -> None:
        if isinstance(row, Run) and self._run:
            row.run_id, row.status, row.details = self._run.run_id, self._run.status, self._run.details
            row.n_planned = self._run.n_planned
        self._out.add(row)

    def add_trial(self, trial: Trial, rows: Iterable[Row] = ()) -> None:
        rows, self._example = list(rows), trial
        trial.run_id = self._run.run_id if self._run else trial.run_id
        if trial.status == "finished" and trial.task in self._graded.trials:
            rows += self._verdict(trial)
        if trial.reward is None and trial.status == "finished":
            self._waiting.append((trial, rows))
        else:
            self._rewarded.append(trial)
            self._out.add_trial(trial, rows)

    def _verdict(self, trial: Trial) -> list[Row]:
        graded, rows = self._graded.trials[trial.task]
        self._joined.add(trial.task)
        trial.slot_id, trial.revision = graded.slot_id, (trial.revision or 0) * 2
        trial.benchmark = trial.benchmark or graded.benchmark
        if graded.status == "finished" or not trial.reward:
            trial.reward, trial.details = graded.reward, graded.details
        if trial.error_message or not graded.error_type:
            return [row for row in rows if not (isinstance(row, Signal) and row.channel == "exception")]
        trial.error_type, trial.error_message, trial.phase = graded.error_type, graded.error_message, graded.phase
        return rows

    def close(self) -> None:
        """Instances that were graded or planned but have no record are trials of the same system."""
        for task, (trial, rows) in self._graded.trials.items():
            if task not in self._joined:
                for name in ("system", "agent", "agent_version", "model", "provider", "settings", "limits", "source"):
                    setattr(trial, name, getattr(self._example or trial, name))
                trial.benchmark = (self._example or trial).benchmark or trial.benchmark
                self._rewarded.append(trial)
                self._out.add_trial(trial, rows)
        set_aside_ungraded([*self._rewarded, *(trial for trial, _ in self._waiting)], self._path, self._out)
        for trial, rows in self._waiting:
            self._out.add_trial(trial, rows)
        for row in self._graded.rows:
            if not isinstance(row, Run) or self._example is None:
                self._out.add(row)


class _Collected:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.trials: dict[str | None, tuple[Trial, list[Row]]] = {}

    def add(self, row: Row) -> None:
        self.rows.append(row)

    def add_trial(self, trial: Trial, rows: Iterable[Row] = ()) -> None:
        if trial.status != "superseded":
            self.trials[trial.task] = trial, list(rows)
