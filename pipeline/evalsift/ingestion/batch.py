"""Read a batch of units into Parquet parts. This is all that a worker, local or on a cluster, does."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs
from msgspec.structs import astuple

from evalsift.errors import EvalsiftError, StoreError, UnreadableError, UsageError
from evalsift.formats.sources import Scratch, opened, source_of
from evalsift.formats.text import LONG_TEXT_CHARS, cut
from evalsift.ingestion.clocks import drop_unset_times
from evalsift.ingestion.discover import Found, reader_versions
from evalsift.ingestion.readers import all_readers
from evalsift.ingestion.served_models import note_served_models
from evalsift.ingestion.side_files import problem_of
from evalsift.ingestion.unchanged import hash64
from evalsift.ingestion.usage import is_input_too_small, note_repair, settle
from evalsift.store.manifest import Part
from evalsift.store.tables import FACTS, Load, Message, ModelCall, ModelUsage, Problem, Row, Run, Signal, Trial
from evalsift.store.tables.declare import COPY_ID
from evalsift.store.tables.transcripts import SandboxEvent, ToolCall

_TABLE_OF = {table.row: table for table in FACTS.values()}
_OF_A_TRIAL = {table.row for table in FACTS.values() if table.keys == (COPY_ID,)}
_TEXT_FIELDS: dict[type[Row], tuple[str, ...]] = {
    Message: ("text", "reasoning"),
    ToolCall: ("output", "arguments"),
    SandboxEvent: ("command", "input", "output"),
    Signal: ("text",),
}
_FLUSH_AT_BYTES = 48 * 2**20
_ROW_BYTES = 250


@dataclass(frozen=True)
class Batch:
    """Units to read. With a `failure`, they are not read but reported, and the next ingest tries them again."""

    store: Path
    generation: int
    units: list[Found]
    failure: str | None = None
    left_out: tuple[str, ...] = ()
    scratch: Scratch | None = None


def without_trajectories(batch: Batch) -> Batch | None:
    """A batch of one unit without the files that can fill the memory, so that its result still counts."""
    found = batch.units[0]
    heavy = tuple(path for path in found.unit.files[1:] if "trajectory" in os.path.basename(path))
    if not heavy:
        return None
    unit = found.unit._replace(files=tuple(path for path in found.unit.files if path not in heavy))
    return replace(batch, units=[found._replace(unit=unit, stamp=0)], left_out=heavy)


@dataclass
class Sink:
    """The `Output` that readers are given. It holds a bounded amount of text, and writes parts as it fills."""

    store: Path
    is_indirect: bool = False
    parts: list[Part] = field(default_factory=list)
    _rows: dict[type[Row], list[Row]] = field(default_factory=lambda: defaultdict(list))
    _keys: dict[tuple[type[Row], str], list[int]] = field(default_factory=lambda: defaultdict(list))
    _source: str = ""
    _load_id: int = 0
    _n_copies: int = 0
    _n_bytes: int = 0
    _write_error: EvalsiftError | None = None

    def begin(self, source: str, load_id: int) -> None:
        self._source, self._load_id, self._n_copies = source, load_id, 0

    def add(self, row: Row) -> None:
        if type(row) in _OF_A_TRIAL:
            raise TypeError(f"a {type(row).__name__} row belongs to a trial: pass it to add_trial")
        if isinstance(row, Problem):
            row.source = self._source
        elif isinstance(row, Run):
            drop_unset_times(row)
        self._hold(row)
        self._n_bytes += sum(len(value) for value in astuple(row) if type(value) is str)
        if self._n_bytes > _FLUSH_AT_BYTES:
            self.flush()

    def _hold(self, row: Row) -> None:
        self._rows[type(row)].append(row)
        self._keys[type(row), "load_id"].append(self._load_id)
        self._n_bytes += _ROW_BYTES

    def add_trial(self, trial: Trial, rows: Iterable[Row] = ()) -> None:
        grouped: dict[type[Row], list[Row]] = defaultdict(list)
        for row in rows:
            grouped[type(row)].append(row)
        if not _OF_A_TRIAL.issuperset(grouped):
            raise TypeError("only rows that belong to a trial go to add_trial")
        _complete(trial, grouped)
        if unset := drop_unset_times(trial):
            reason = f"a clock was not set, so these are unknown: {', '.join(unset)}"
            self.add(Problem(trial.path, reason, "bad_value", trial.trial_id))
        trial.source = trial.source or self._source
        self._n_copies += 1
        copy_id = self._load_id ^ self._n_copies
        self._hold(trial)
        self._keys[Trial, "copy_id"].append(copy_id)
        for kind, children in grouped.items():
            self._rows[kind] += children
            self._keys[kind, "copy_id"] += [copy_id] * len(children)
            self._n_bytes += _ROW_BYTES * len(children) + _trim_text(children, _TEXT_FIELDS.get(kind, ()))
        self._n_bytes += 4 * _ROW_BYTES
        if self._n_bytes > _FLUSH_AT_BYTES:
            self.flush()

    def flush(self) -> None:
        from evalsift.ingestion.frames import redact_frames, to_frame
        from evalsift.store.parts import write_part

        if self._write_error:  # a reader swallowed it
            raise self._write_error
        try:
            frames = {}
            while self._rows:
                kind, rows = self._rows.popitem()
                table = _TABLE_OF[kind]
                keys = {key.name: self._keys.pop((kind, key.name)) for key in table.keys}
                frames[table] = to_frame(table, _with_sources(rows) if self.is_indirect else rows, keys)
            redact_frames(frames)
            self.parts += [write_part(self.store, table.name, frame) for table, frame in frames.items()]
        except Exception as error:
            self._write_error = error if isinstance(error, StoreError) else StoreError(f"Cannot store rows: {error!r}")
            raise self._write_error from error
        self._n_bytes = 0


def read_batch(batch: Batch) -> list[Part]:
    """Read the units and write their rows. The parts join the store only when the caller commits them."""
    with opened(batch.scratch.roots, batch.scratch) if batch.scratch else nullcontext():
        return _read_units(batch)


def _read_units(batch: Batch) -> list[Part]:
    sink = Sink(batch.store, any(found.is_indirect for found in batch.units))
    versions = reader_versions()
    for found in batch.units:
        unit = found.unit
        sink.begin(found.source, hash64(found.unit_id, batch.generation))
        is_settled = batch.failure is None and _read(found, sink)
        if batch.failure:
            sink.add(Problem(unit.path, batch.failure))
        for path in batch.left_out:
            sink.add(Problem(path, "left out: reading the trial killed a worker, most likely for lack of memory"))
        stamp = found.stamp if is_settled else 0
        place = (found.source, unit.path, unit.run_path or unit.path, found.root)
        sink.add(Load(found.unit_id, batch.generation, "present", stamp, *place, found.n_bytes, versions[found.source]))
    sink.flush()
    return sink.parts


def _read(found: Found, sink: Sink) -> bool:
    """Read one unit. False if it failed for a reason that may pass, so that it is worth reading again."""
    try:
        all_readers()[found.source].read(found.unit, sink)
    except (StoreError, UsageError):
        raise
    except UnreadableError as error:
        sink.add(problem_of(error))
        return not isinstance(error.__cause__, OSError)
    except MemoryError as error:
        sink.add(problem_of(error, found.unit.path))
        return False
    except OSError as error:
        sink.add(Problem(found.unit.path, os.strerror(error.errno) if error.errno else str(error)))
        return False
    except Exception as error:
        sink.add(Problem(found.unit.path, f"unexpected content for the {found.source} format: {error!r}"))
    return True


def _with_sources(rows: list[Row]) -> list[Row]:
    """The rows with paths that lead back into the archive, or to the compressed file or the address."""
    names = [name for name in ("path", "run_path") if name in rows[0].__struct_fields__]
    if not names:
        return rows
    source = functools.cache(source_of)
    return [structs.replace(row, **{name: source(str(getattr(row, name))) for name in names}) for row in rows]


def _complete(trial: Trial, grouped: dict[type[Row], list[Any]]) -> None:
    """What holds for every format: settled usage, the served models, and the trial's error among its signals."""
    note_repair(trial, *settle(trial, is_zero_unknown=not trial.is_scripted))
    if is_input_too_small(trial):
        note_repair(trial, "input_too_small")
    for row in (*grouped.get(ModelCall, ()), *grouped.get(ModelUsage, ())):
        settle(row)
    if ModelCall in grouped:
        note_served_models(trial, grouped[ModelCall])
    if trial.error_type or trial.error_message:
        signals = grouped[Signal]
        if not any(signal.channel == "exception" for signal in signals):
            signals.insert(0, Signal("exception", trial.error_message, trial.error_type, trial.phase))
    trial.n_records = sum(map(len, grouped.values()))


def _trim_text(rows: list[Row], names: tuple[str, ...]) -> int:
    """Cut enormous text at once, so that it is not held until the flush. Returns the characters that there were."""
    n_chars = 0
    for name in names:
        for row in rows:
            if type(text := getattr(row, name)) is str:
                n_chars += len(text)
                if len(text) > LONG_TEXT_CHARS and name != "arguments":
                    setattr(row, name, cut(text, LONG_TEXT_CHARS))
    return n_chars
