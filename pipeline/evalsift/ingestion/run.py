"""One ingest: find what is new or changed, read it in batches, and commit it all at once."""

import dataclasses
import itertools
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from evalsift.errors import NothingReadError
from evalsift.formats.sources import Sources, opened
from evalsift.ingestion import earlier, executors
from evalsift.ingestion.batch import Batch, read_batch
from evalsift.ingestion.discover import Discovery, Found, stamped
from evalsift.ingestion.readers import all_readers, records, table, unreadable
from evalsift.ingestion.unchanged import Unchanged
from evalsift.store.manifest import (
    Manifest,
    Part,
    check_whole,
    crowded_parts,
    damaged_parts,
    is_store,
    read_manifest,
    write_manifest,
    writing,
)
from evalsift.store.redaction import stored_names
from evalsift.store.settings import Settings
from evalsift.wording import counted, listed

_BATCH_BYTES = 32 * 2**20
_BATCH_UNITS = 4_000
_PACKED_SUFFIXES = (".eval", ".parquet")
_PACKING_RATIO = 8
_RECORDS_RATIO = 4  # a byte of short records takes this many times as long as one of a trajectory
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
    notes: list[str] = field(default_factory=list)


def ingest_paths(
    roots: Sequence[str],
    store: Path,
    settings: Settings,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    show_only: bool = False,
    before_commit: Callable[[Mapping[str, str]], None] = lambda runs: None,
) -> IngestCounts:
    """Bring the store up to date with `roots`. If this stops midway, the next ingest of them resumes.

    `show_only` sets aside all that is not there now. If runs have moved, `before_commit` is told where each one is.
    """
    discovery = Discovery(settings)
    is_new = not is_store(store)
    given, roots = roots, roots if is_new or show_only else earlier.whole_roots(store, roots)
    counts = IngestCounts(tuple(roots), passed_over=discovery.leftovers.passed_over)
    others = [] if is_new else _roots_to_read_again(store, roots, show_only=show_only)
    walked = tuple(dict.fromkeys([*roots, *others] if show_only else [*others, *roots]))
    with opened(walked) as sources:
        units = itertools.chain.from_iterable(map(discovery.walk, walked))
        first = list(itertools.islice(units, 1)) if is_new else []
        if is_new and not first:
            counts.notes = [*discovery.leftovers.notes(), *filter(None, [discovery.leftovers.warning()])]
            raise nothing_found(counts)

        with writing(store) as manifest:
            if manifest.pending_roots != walked or damaged_parts(store, manifest.pending):
                manifest = replace(manifest, pending=())
            generation = manifest.generation + 1
            stored = _usable_parts(store, manifest)
            known = earlier.known_stamps(store, [*stored, *manifest.pending])
            discovery.unchanged.recall(store, known)
            seen: dict[int, str] = {}
            stale = _stale(itertools.chain(first, units), discovery.unchanged, seen, counts)
            empty = Batch(store, generation, [], scratch=sources.scratch)
            batches = _fetched(_batches(stale, empty), empty, sources, seen)
            is_first = not manifest.every_part
            manifest = replace(manifest, generation=generation, pending_roots=walked)
            # Closing stops the workers, which must happen before stray parts are deleted.
            with closing(_read_all(batches, workers, scheduler)) as results:
                manifest = _collect(results, store, manifest, counts, progress)
            unreached = [bucket.address for bucket in sources.buckets if bucket.failures]
            if not unreached:
                discovery.unchanged.save(store)
            parts = [*stored, *manifest.pending]
            runs: dict[str, str] = {}
            present = {*seen, *(known if unreached else ())}  # what could not be fetched has not vanished
            if not is_first and (manifest.pending or not present.issuperset(known)):
                parts, runs = _merged_in(store, stored, manifest, present, discovery.accounted)
            aside: list[Part] = []
            if show_only and not is_first:
                parts, aside = _shown_apart(store, parts, seen, counts, unreached)
            before_commit(runs)
            if manifest.pending or ({*parts}, {*aside}) != ({*manifest.parts}, {*manifest.set_aside}):
                shown_roots = tuple(stored_names(list(roots))) if show_only else ()
                _commit(store, replace(manifest, shown_roots=shown_roots), stored, parts, aside)
    counts.notes = discovery.leftovers.notes()
    if wider := [root for root in roots if root not in given]:
        counts.notes.append(
            f"All of {listed(wider, _PATHS_SHOWN)} was read, since the path is part of a run found there."
        )
    if n_aside := sum(part.n_rows for part in aside if part.table == "trials"):
        counts.notes.append(
            f"The store also keeps {counted(n_aside, 'earlier trial')}, not counted here. "
            "`evalsift ingest PATH` counts all that it keeps."
        )
    if warning := discovery.leftovers.warning():
        logging.getLogger("evalsift").warning(warning)
    return counts


def nothing_found(counts: IngestCounts, problems: Sequence[str] = ()) -> NothingReadError:
    looked_for = "".join(f"\n  {r.name}: {r.looks_for}" for r in all_readers().values() if r.looks_for)
    others = ", ".join(f"{n:,} {kind}" for kind, n in counts.passed_over.most_common(6))
    passed_over = f"\nPassed over: {others}." if others else ""
    verdict = f"Found no readable run in {', '.join(counts.roots)}."
    if not any("[mappings." in problem for problem in problems):  # else the next step has been given
        verdict += f" Looked for:{looked_for}{passed_over}"
    return NothingReadError("\n".join([*problems, verdict, *counts.notes]))


def prune(store: Path, *, force: bool) -> list[str]:
    """Forget the runs whose logs were wholly deleted, and return their paths."""
    from evalsift.ingestion import loads
    from evalsift.store.parts import scan

    with writing(store) as manifest:
        check_whole(store)
        parts, paths, spared = loads.drop_deleted_runs(store, manifest.whole().parts, force=force)
        if paths:
            shown = scan(store, "loads", manifest.parts).select("load_id").collect()["load_id"]
            _commit(store, manifest, manifest.whole().parts, *loads.with_loads_only(store, parts, shown))
    if spared:
        logging.getLogger("evalsift").warning(
            f"Kept {counted(len(spared), 'run')} whose disk may only be unmounted: {listed(spared, _PATHS_SHOWN)}. "
            "If the logs were deleted, `evalsift prune --force` forgets them."
        )
    return paths


def _roots_to_read_again(store: Path, roots: Sequence[str], *, show_only: bool) -> list[str]:
    parts = read_manifest(store).whole().parts
    if damaged := damaged_parts(store, parts):
        from evalsift.ingestion import repair

        return repair.roots_to_read(store, parts, damaged)
    return [] if show_only else earlier.outdated_roots(store, roots)


def _usable_parts(store: Path, manifest: Manifest) -> Sequence[Part]:
    parts = manifest.whole().parts
    if damaged := damaged_parts(store, parts):
        from evalsift.ingestion import repair

        return repair.without_damaged(store, parts, damaged)
    return parts


def _stale(units: Iterator[Found], stored: Unchanged, seen: dict[int, str], counts: IngestCounts) -> Iterator[Found]:
    """The units that need reading. `seen` gets the root of every unit."""
    for found in units:
        if found.unit_id in seen:  # the given paths overlap
            continue
        seen[found.unit_id] = found.root
        counts.found[found.source] += 1
        if stored.holds(found.unit_id, found.stamp):
            counts.n_unchanged += 1
        else:
            yield found


def _batches(units: Iterator[Found], empty: Batch) -> Iterator[Batch]:
    batch: list[Found] = []
    n_bytes = 0
    for found in units:
        batch.append(found)
        n_bytes += _work_of(found)
        if n_bytes >= _BATCH_BYTES or len(batch) >= _BATCH_UNITS:
            yield dataclasses.replace(empty, units=batch)
            batch, n_bytes = [], 0
    if batch:
        yield dataclasses.replace(empty, units=batch)


def _work_of(found: Found) -> int:
    """How much there is to read, in bytes of a plain trajectory."""
    if found.is_indirect or found.unit.path.endswith(_PACKED_SUFFIXES):
        return found.n_bytes * _PACKING_RATIO
    return found.n_bytes * (_RECORDS_RATIO if found.source in (records.READER.name, table.READER.name) else 1)


def _fetched(batches: Iterator[Batch], empty: Batch, sources: Sources, seen: dict[int, str]) -> Iterator[Batch]:
    """The batches, with their objects fetched. An object that cannot be is reported, and its unit is left as it was."""
    for batch in batches:
        if sources.buckets:
            stored = [{place.stored for place in map(sources.find, found.unit.files) if place} for found in batch.units]
            sources.fetch_all(itertools.chain.from_iterable(stored))
            failed = {path: reason for bucket in sources.buckets for path, reason in bucket.failures.items()}
            batch.units[:] = [
                found
                for found, paths in zip(batch.units, stored, strict=True)
                if paths.isdisjoint(failed) and found.unit.context not in failed.values()  # that is said once, below
            ]
        if batch.units:
            yield batch
    refusals = [
        stamped(*unreadable.refusal(path, reason), bucket.address)
        for bucket in sources.buckets
        for path, reason in bucket.failures.items()
    ]
    if refusals:
        seen.update((found.unit_id, found.root) for found in refusals)
        yield dataclasses.replace(empty, units=refusals)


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


def _merged_in(
    store: Path, stored: Sequence[Part], manifest: Manifest, seen: set[int], accounted: set[str]
) -> tuple[list[Part], dict[str, str]]:
    """The stored and the pending parts as one, and where each run is now if any has moved.

    The imports wait until they are needed: a first ingest on workers need not load polars here at all.
    """
    from evalsift.ingestion import loads, moves

    parts = loads.drop_outdated(store, stored, manifest.pending, manifest.pending_roots, seen)
    parts += loads.mark_vanished(store, parts, manifest.pending_roots, seen, accounted, manifest.generation)
    if parts == list(stored):
        return parts, {}
    parts = loads.drop_replaced(store, parts)
    moved = moves.moved_loads(store, parts)
    parts = moves.with_former_ids(store, parts, moves.changed_ids(store, stored, manifest.pending, moved, accounted))
    return moves.without_moved(store, parts, moved), moves.moved_runs(store, parts, moved, manifest.generation)


def _shown_apart(
    store: Path, parts: Sequence[Part], seen: Mapping[int, str], counts: IngestCounts, unreached: Sequence[str]
) -> tuple[list[Part], list[Part]]:
    from evalsift.ingestion import loads

    if not (units := [unit for unit, root in seen.items() if root in counts.roots]):
        raise nothing_found(counts)
    return loads.with_loads_only(store, parts, loads.shown_loads(store, parts, units, unreached))


def _commit(store: Path, manifest: Manifest, earlier: Sequence[Part], parts: list[Part], aside: list[Part]) -> None:
    if earlier:
        from evalsift.ingestion.moves import with_lasting_ids

        parts = with_lasting_ids(store, earlier, parts, aside)
    if crowded_parts(parts) or crowded_parts(aside):
        from evalsift.store.parts import merge

        parts, aside = (merge(store, each, crowded_parts(each)) for each in (parts, aside))
    write_manifest(store, replace(manifest, parts=tuple(parts), set_aside=tuple(aside), pending=(), pending_roots=()))


def _n_cores() -> int:
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(n_cores or 1, 16)
