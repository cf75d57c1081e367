"""Check what an ingest was asked to do, do it, and have the store remember its options."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsift.errors import UsageError
from evalsift.formats import buckets
from evalsift.formats.packed import ARCHIVE_SUFFIXES
from evalsift.ingestion.discover import check_outside_runs
from evalsift.ingestion.path_options import added, following, with_options
from evalsift.ingestion.run import IngestCounts, Progress, ingest_paths
from evalsift.store import config as configuration
from evalsift.store.manifest import check_can_hold_store, is_store, writing
from evalsift.store.redaction import stored_names

_FRAMES_FOLDER = "frames"
_FOR_WHOLE_STORE = {"tasks", "scorer", "pass_threshold"}


def ingest_request(
    paths: Any,
    store: Path,
    config: str | os.PathLike[str] | None,
    *,
    options: dict[str, Any],
    show_only: bool,
    workers: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> IngestCounts | None:
    """With no paths, only the options are remembered, and there are no counts."""
    if workers is not None and workers < 1:
        raise UsageError("--workers must be 1 or more.")
    if options.get("system_depth", 0) < 0:
        raise UsageError("--system-depth must be 1 or more, or 0 to undo it.")
    check_can_hold_store(store)
    check_outside_runs(store, "store")
    if "tasks" in options:
        options["tasks"] = [_existing(path) for path in _listed(options["tasks"]) if path != ""]
        _check_task_sources(options["tasks"])

    def remembered(roots: Sequence[str], runs: Mapping[str, str]) -> configuration.Remembered:
        return _with_options(configuration.current(store, config), roots, options, runs)

    settings = remembered([], {}).settings
    given_paths = [each if _is_frame(each) else _root(each) for each in _listed(paths)]
    roots = list(dict.fromkeys(_save_frame(each, store) if _is_frame(each) else each for each in given_paths))
    if not roots:
        if not options or not is_store(store) or options.keys() - _FOR_WHOLE_STORE:
            raise UsageError(
                "Give a path to ingest. Only --tasks, --scorer and --pass-threshold work on a store alone."
            )
        with writing(store):
            configuration.save(store, remembered([], {}))
        return None
    return ingest_paths(
        roots,
        store,
        settings,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
        show_only=show_only,
        before_commit=lambda runs: configuration.save(store, remembered(roots, runs)),
    )


def _with_options(
    remembered: configuration.Remembered, roots: Sequence[str], options: Mapping[str, Any], runs: Mapping[str, str]
) -> configuration.Remembered:
    """Options hold for `roots`, or with none for the whole store. One that is undone is undone for the store too."""
    earlier = remembered.settings
    named = earlier.naming
    if named or (roots and options):
        named = following(dict(zip(stored_names(list(named)), named.values(), strict=True)), runs)
        named = with_options(named, stored_names(list(roots)), options)
    changes = {key: options[key] for key in _FOR_WHOLE_STORE & options.keys() if not roots or options[key] in ("", [])}
    changes = {key: None if value == "" else value for key, value in changes.items()}
    if "tasks" in changes:
        changes["tasks"] = added(earlier.tasks, changes["tasks"])
    if roots:
        return configuration.changed(remembered, changes | {"naming": named})
    return configuration.changed(remembered, changes)


def _check_task_sources(paths: Sequence[str]) -> None:
    """Read each once, so that one which cannot be read is never remembered."""
    from evalsift.ingestion.task_sources import read_source

    for path in paths:
        read_source(path)


def _listed(paths: Any) -> Sequence[Any]:
    return [paths] if isinstance(paths, str | os.PathLike) or _is_frame(paths) else list(paths)


def _is_frame(value: object) -> bool:
    return hasattr(value, "collect_schema")


def _root(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str) or not buckets.is_address(path):
        resolved = Path(configuration.absolute(path))
        is_in_archive = any(above.name.endswith(ARCHIVE_SUFFIXES) and above.is_file() for above in resolved.parents)
        return str(resolved) if is_in_archive else _existing(path)
    if path.startswith("file://"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        as_written = path.removeprefix("file://")
        return _existing(as_written if os.path.exists(as_written) else url2pathname(urlsplit(path).path))
    return buckets.checked_address(path)


def _existing(path: str | os.PathLike[str]) -> str:
    if not os.path.exists(resolved := configuration.absolute(path)):
        raise UsageError(f"{path} does not exist.")
    return resolved


def _save_frame(frame: Any, store: Path) -> str:
    """Keep a redacted copy of a frame in the store, named by its content, and read that like any other table."""
    import hashlib
    import io

    import polars as pl

    from evalsift.store import atomic
    from evalsift.store.redaction import redact_frame

    content = io.BytesIO()
    redact_frame(frame.lazy().with_columns(pl.col(pl.Categorical).cast(pl.String)).collect()).write_parquet(content)
    path = store / _FRAMES_FOLDER / f"frame-{hashlib.blake2b(content.getvalue(), digest_size=6).hexdigest()}.parquet"
    if not (is_store(store) and path.exists()):
        with writing(store):
            atomic.write_bytes(path, content.getvalue())
    return str(path)
