"""One ingest: find what is new or changed, read it in batches, and commit it all at once."""

import itertools
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from evalsift.errors import NothingReadError, StoreError
from evalsift.ingest import executors
from evalsift.ingest.batch import Batch, read_batch
from evalsift.ingest.discover import Discovery, Found
from evalsift.ingest.readers import all_readers
from evalsift.store.manifest import Manifest, Part, crowded_parts, is_store, write_manifest, writing
from evalsift.store.quoting import OFFLINE, read_parquet
from evalsift.store.settings import Settings

_BATCH_BYTES = 32 * 2**20
_BATCH_UNITS = 4_000
_PACKED_SUFFIXES = (".eval", ".gz", ".parquet", ".zip")
_PACKING_RATIO = 8
_BATCHES_WITHOUT_POOL = 2
_CHECKPOINT_S = 5.0
_PATHS_SHOWN = 3

Progress = Callable[[int, int], None]
"""Called with the units read so far, and those found to need reading."""


@dataclass
class IngestCounts:
    """What one ingest met. A unit is a trial's folder, a log file, or whatever else its format is read by."""

    roots: tuple[str, ...]
    found: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)
    n_read: int = 0
    n_unchanged: int = 0
    skipped: list[str] = field(default_factory=list)


def ingest_paths(
    roots: Sequence[str],
    store: Path,
    settings: Settings,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    before_commit: Callable[[], None] = lambda: None,
) -> IngestCounts:
    """Bring the store up to date with `roots`. If this stops midway, the next ingest of them resumes."""
    discovery = Discovery(settings)
    counts = IngestCounts(tuple(roots), passed_over=discovery.passed_over, skipped=discovery.skipped)
    units = itertools.chain.from_iterable(map(discovery.walk, roots))
    first = list(itertools.islice(units, 1))
    if not first and not is_store(store):
        raise nothing_found(counts)

    with writing(store) as manifest:
        if manifest.pending_roots != counts.roots:
            manifest = replace(manifest, pending=())
        generation = manifest.generation + 1
        earlier = [*manifest.parts, *manifest.pending]
        known = _known_stamps(store, earlier)
        seen: set[int] = set()
        stale = _stale(itertools.chain(first, units), known, seen, counts)
        manifest = replace(manifest, generation=generation, pending_roots=counts.roots)
        # Closing stops the workers, which must happen before stray parts are deleted.
        with closing(_read_all(_batches(stale, store, generation), workers, scheduler)) as results:
            manifest = _collect(results, store, manifest, counts, progress)
        before_commit()
        if manifest.pending or not seen.issuperset(known):
            _commit(store, manifest, seen, is_first=not earlier)
    return counts


def nothing_found(counts: IngestCounts, problems: Sequence[str] = ()) -> NothingReadError:
    looked_for = "".join(f"\n  {r.name}: {r.looks_for}" for r in all_readers().values() if r.looks_for)
    others = ", ".join(f"{n:,} {kind}" for kind, n in counts.passed_over.most_common(6))
    passed_over = f"\nPassed over: {others}." if others else ""
    passed_over += f"\n{skipped_folders(counts.skipped)}" if counts.skipped else ""
    verdict = f"Found no readable run in {', '.join(counts.roots)}. Looked for:{looked_for}{passed_over}"
    return NothingReadError("\n".join([*problems, verdict]))


def skipped_folders(paths: Sequence[str]) -> str:
    shown = ", ".join(paths[:_PATHS_SHOWN]) + (f" and {len(paths) - _PATHS_SHOWN:,} more" * (len(paths) > _PATHS_SHOWN))
    return f"Skipped as trash, checkpoints or a tool's own folder: {shown}. Name one to have it read."


def prune(store: Path) -> list[str]:
    """Forget the runs whose logs were wholly deleted, and return their paths."""
    from evalsift.ingest.loads import drop_deleted_runs

    with writing(store) as manifest:
        parts, paths = drop_deleted_runs(store, manifest.parts)
        if paths:
            write_manifest(store, replace(manifest, parts=tuple(parts), pending=(), pending_roots=()))
    return paths


def _known_stamps(store: Path, parts: Sequence[Part]) -> dict[int, int]:
    """The stamp of each unit that was present when last looked for. DuckDB starts much faster than polars."""
    if not (paths := [part.path(store) for part in parts if part.table == "loads"]):
        return {}
    import duckdb

    query = f"""select unit_id, arg_max(stamp, generation) from {read_parquet(paths)}
               group by unit_id having arg_max(state, generation) = 'present'"""
    try:
        with duckdb.connect(config=OFFLINE) as connection:
            return dict(connection.sql(query).fetchall())
    except duckdb.Error as error:
        raise StoreError(f"The store at {store} is damaged: {error}. Ingest into a new --store.") from error


def _stale(units: Iterator[Found], known: dict[int, int], seen: set[int], counts: IngestCounts) -> Iterator[Found]:
    for found in units:
        if found.unit_id in seen:  # the given paths overlap
            continue
        seen.add(found.unit_id)
        counts.found[found.source] += 1
        if known.get(found.unit_id) == found.stamp:
            counts.n_unchanged += 1
        else:
            yield found


def _batches(units: Iterator[Found], store: Path, generation: int) -> Iterator[Batch]:
    batch: list[Found] = []
    n_bytes = 0
    for found in units:
        batch.append(found)
        n_bytes += found.n_bytes * (_PACKING_RATIO if found.unit.path.endswith(_PACKED_SUFFIXES) else 1)
        if n_bytes >= _BATCH_BYTES or len(batch) >= _BATCH_UNITS:
            yield Batch(store, generation, batch)
            batch, n_bytes = [], 0
    if batch:
        yield Batch(store, generation, batch)


def _read_all(
    batches: Iterator[Batch], workers: int | None, scheduler: str | None
) -> Generator[tuple[Batch, list[Part]], None, None]:
    with ExitStack() as stack:
        if scheduler:
            yield from executors.run_batches(batches, *stack.enter_context(executors.cluster(scheduler)))
            return
        first = list(itertools.islice(batches, _BATCHES_WITHOUT_POOL + 1))
        batches = itertools.chain(first, batches)
        n_bytes = sum(found.n_bytes for batch in first for found in batch.units)
        is_small = len(first) <= _BATCHES_WITHOUT_POOL and n_bytes <= (_BATCHES_WITHOUT_POOL + 1) * _BATCH_BYTES
        if workers == 1 or (workers is None and is_small):
            yield from ((batch, read_batch(batch)) for batch in batches)
        else:
            yield from executors.run_batches(
                batches, stack.enter_context(executors.local_pool()), workers or _n_cores()
            )


def _collect(
    results: Iterator[tuple[Batch, list[Part]]],
    store: Path,
    manifest: Manifest,
    counts: IngestCounts,
    progress: Progress | None,
) -> Manifest:
    """Gather the parts as pending, saving them now and then so that a crash loses little work."""
    pending = list(manifest.pending)
    saved_at = time.monotonic()
    try:
        for batch, parts in results:
            pending += parts
            counts.n_read += len(batch.units)
            if progress:
                progress(counts.n_read, counts.found.total() - counts.n_unchanged)
            if time.monotonic() - saved_at > _CHECKPOINT_S:
                write_manifest(store, replace(manifest, pending=tuple(pending)))
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        write_manifest(store, replace(manifest, pending=tuple(pending)))
        raise
    return replace(manifest, pending=tuple(pending))


def _commit(store: Path, manifest: Manifest, seen: set[int], *, is_first: bool) -> None:
    """The imports wait until they are needed: a first ingest on workers need not load polars here at all."""
    parts = [*manifest.parts, *manifest.pending]
    if not is_first:
        from evalsift.ingest import loads

        parts += loads.mark_vanished(store, parts, manifest.pending_roots, seen, manifest.generation)
        if len(parts) == len(manifest.parts):
            return
        parts = loads.drop_moved(store, loads.drop_replaced(store, parts))
    if crowded := crowded_parts(parts):
        from evalsift.store.parts import merge

        parts = merge(store, parts, crowded)
    write_manifest(store, replace(manifest, parts=tuple(parts), pending=(), pending_roots=()))


def _n_cores() -> int:
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(n_cores or 1, 16)
