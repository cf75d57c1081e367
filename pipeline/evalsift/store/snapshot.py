"""One consistent state of a store, whose derived tables are brought up to date as they are asked for."""

from __future__ import annotations

import copy
import functools
import os
import re
import shutil
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalsift.errors import UsageError
from evalsift.store import atomic, linked
from evalsift.store.manifest import Manifest, Part, cannot_write
from evalsift.store.settings import Settings
from evalsift.store.sql_files import PACKAGE, sql_files
from evalsift.store.tables import DERIVED, FACTS

if TYPE_CHECKING:
    import polars as pl

    Tables = Mapping[str, pl.LazyFrame | Callable[[Path], None]]

DERIVED_FOLDER = "derived"
_RECEIPT = "receipt.json"
_ABANDONED_AFTER_S = 24 * 3600
_DISK_FULL = re.compile("No space left|File too large|[Qq]uota exceeded")


@dataclass(frozen=True)
class Derivation:
    """How some derived tables are made, and everything besides the facts and the code that they depend on.

    `builder` gives each table as a frame, or as a function that writes it to a given path. `needs` names derived
    tables, `settings` names fields of `Settings`, and `files` lists the files that the builder opens through
    `Snapshot.file`. `stamp` is any JSON-like value that changes when some other input does. The newest
    `n_versions` stay in the store.

    `is_per_trial` promises that a trial's rows depend only on its own facts and its own rows of `needs`. The builder
    then sees just the trials for which those are new, and the others keep their rows from the last version.
    """

    tables: tuple[str, ...]
    builder: Callable[[Snapshot], Tables]
    needs: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    files: Callable[[Settings], Sequence[str]] = lambda settings: ()
    stamp: Callable[[Settings], object] = lambda settings: None
    n_versions: int = 2
    is_per_trial: bool = False


class _Receipt(msgspec.Struct):
    """What a builder left beside its tables: their checksums, and what it had to tell the user."""

    checksums: dict[str, int]
    warnings: list[str]


class Snapshot:
    """The facts that one manifest names, under one set of settings."""

    def __init__(self, store: Path, manifest: Manifest, settings: Settings, derivations: Sequence[Derivation]) -> None:
        self.store = store
        self.manifest = manifest
        self.settings = settings
        self.derivations = derivations
        self.warnings: list[str] = []
        self._by_table = {table: derivation for derivation in derivations for table in derivation.tables}
        self._fingerprints: dict[Derivation, str] = {}
        self._folders: dict[Derivation, tuple[Path, _Receipt]] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._copies: pl.Series | None = None
        self._parts: dict[str, list[Part]] = {}

    def with_settings(self, **changes: Any) -> Snapshot:
        """The same facts under other settings, which the store does not remember."""
        return Snapshot(self.store, self.manifest, msgspec.structs.replace(self.settings, **changes), self.derivations)

    def only(self, copies: pl.Series | None) -> Snapshot:
        """The same state, in which `fact` and `derived` give only the rows of these `copy_id`s."""
        narrowed = copy.copy(self)
        narrowed._copies, narrowed._parts = copies, {}
        return narrowed

    def fact(self, table: str) -> pl.LazyFrame:
        """Every stored row of a fact table. Join on `copy_id` to `resolved`, or on `load_id` to `live_loads`."""
        from evalsift.store.parts import holding, scan

        if self._copies is None or "copy_id" not in FACTS[table].schema:
            return scan(self.store, table, self.manifest.parts)
        if table not in self._parts:
            self._parts[table] = holding(self.store, self.manifest.parts, table, "copy_id", self._copies)
        return _rows_of(scan(self.store, table, self._parts[table]), self._copies)

    def derived(self, table: str) -> pl.LazyFrame:
        rows = _scan(self.derived_path(table))
        return rows if self._copies is None or "copy_id" not in rows.collect_schema() else _rows_of(rows, self._copies)

    def derive(self, derivation: Derivation) -> pl.LazyFrame:
        """The table of a derivation that the settings call for, such as one tag's, kept like any other."""
        self._by_table[derivation.tables[0]] = derivation
        return self.derived(derivation.tables[0])

    def is_derived(self, table: str) -> bool:
        return table in self._by_table

    def derived_path(self, table: str) -> Path:
        """The Parquet file of a derived table, built first if it is stale or damaged."""
        derivation = self._by_table[table]
        if derivation not in self._folders:
            folder = self.store / DERIVED_FOLDER / f"{derivation.tables[0]}-{self.fingerprint(table)}"
            receipt = _receipt_if_whole(folder)
            self._folders[derivation] = (folder, receipt) if receipt else self._build(derivation, folder.name)
        folder, receipt = self._folders[derivation]
        for message in receipt.warnings:
            self.warn(message)
        return folder / f"{table}.parquet"

    def is_damaged(self) -> bool:
        """Whether a derived table that has been used was since changed or removed."""
        return not all(_receipt_if_whole(folder) for folder, _ in self._folders.values())

    def fingerprint(self, table: str) -> str:
        """Two digests of what a derived table depends on: of how it is made, and of the rows that it is made from."""
        derivation = self._by_table[table]
        if derivation not in self._fingerprints:
            method = [
                _code_digest(),
                [getattr(self.settings, key) for key in derivation.settings],
                derivation.stamp(self.settings),
                [_content_digest(Path(self.file(path))) for path in derivation.files(self.settings)],
            ]
            rows = [self.manifest.fingerprint, *map(self.fingerprint, derivation.needs)]
            digests = (linked.digest(msgspec.json.encode(inputs, order="sorted")) for inputs in (method, rows))
            self._fingerprints[derivation] = "-".join(digests)
        return self._fingerprints[derivation]

    @functools.cached_property
    def state(self) -> str:
        """Changes whenever the facts, the settings or a file that they name do."""
        paths = [Path(path) for derivation in self.derivations for path in derivation.files(self.settings)]
        stamps = [derivation.stamp(self.settings) for derivation in self.derivations]
        inputs = [self.manifest.fingerprint, self.settings, *map(_content_digest, paths), *stamps]
        return linked.digest(msgspec.json.encode(inputs, order="sorted"))

    def file(self, path: str) -> str:
        """Where to read a file that the settings name: the file itself, or the store's copy once it is gone."""
        if path in self.settings.linked_files and os.path.isfile(path):
            linked.keep_copy(self.store, path)
        if os.path.exists(path):
            return path
        kept = linked.copy_of(self.store, path)
        if not kept.is_file():
            raise UsageError(f"{path} does not exist. Restore it, or change the option or setting that names it.")
        self.warn(f"{path} is gone, so the store's copy of it was used.")
        return str(kept)

    def warn(self, message: str) -> None:
        """Tell the user something. What a builder says is said again whenever its tables are used."""
        if message not in self.warnings:
            self.warnings.append(message)

    def _build(self, derivation: Derivation, name: str) -> tuple[Path, _Receipt]:
        """Build in the store, or in a temporary folder if the store is read-only or its disk is full."""
        if self._copies is not None:
            return self.only(None)._build(derivation, name)
        for need in derivation.needs:
            self.derived_path(need)
        with suppress(_WriteError):
            return self._build_in(self.store / DERIVED_FOLDER, derivation, name)
        try:
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="evalsift-")
            return self._build_in(Path(self._scratch.name), derivation, name)
        except _WriteError as error:
            raise cannot_write(self.store, error) from error

    def _build_in(self, home: Path, derivation: Derivation, name: str) -> tuple[Path, _Receipt]:
        draft = home / f".{uuid.uuid4().hex}{atomic.TEMPORARY_SUFFIX}"
        earlier, self.warnings = self.warnings, []
        try:
            with _writing():
                draft.mkdir(parents=True)
            tables = self._updated(derivation, name) if derivation.is_per_trial else derivation.builder(self)
            with _writing():
                for table, content in tables.items():
                    _write(table, content, draft / f"{table}.parquet")
                receipt = _Receipt({file.name: _checksum(file) for file in draft.iterdir()}, self.warnings)
                (draft / _RECEIPT).write_bytes(msgspec.json.encode(receipt))
                if (home / name).exists() and not _receipt_if_whole(home / name):
                    _delete(home / name)
                try:
                    draft.rename(home / name)
                except OSError:
                    if not (home / name).is_dir():  # else another process built the same tables first
                        raise
        finally:
            self.warnings = earlier
            shutil.rmtree(draft, ignore_errors=True)
        _delete_old_versions(home, derivation)
        return home / name, receipt

    def _updated(self, derivation: Derivation, name: str) -> Tables:
        """The tables of a builder that works on each trial alone, and `inputs`, a digest of what each was made from."""
        import polars as pl

        digests = [self.fact("trials").select("copy_id", digest=pl.lit(0, pl.UInt64))]
        for need in derivation.needs:
            rows = self.derived(need)
            cells = (pl.col(column).hash(seed) for seed, column in enumerate(rows.collect_schema()))
            digests.append(rows.select("copy_id", digest=pl.sum_horizontal(cells).hash(len(digests))))
        now = pl.concat(digests).group_by("copy_id").sum().collect()
        method = name.rpartition("-")[0]
        last = next(filter(_receipt_if_whole, _newest_first(self.store / DERIVED_FOLDER, method)), None)
        done = now.join(_scan(last / "inputs.parquet").collect(), on=now.columns) if last else now.clear()
        narrowed = self.only(now.join(done, on="copy_id", how="anti")["copy_id"] if done.height else None)
        narrowed._by_table = {need: self._by_table[need] for need in derivation.needs}  # so that no input is missed
        tables = dict(derivation.builder(narrowed))
        if last and done.height:
            for table, new in tables.items():
                kept = _rows_of(_scan(last / f"{table}.parquet"), done["copy_id"])
                tables[table] = functools.partial(_write_after, kept, table, new)
        return {**tables, "inputs": now.lazy()}


class _WriteError(Exception):
    """The disk refused."""


@contextmanager
def _writing() -> Iterator[None]:
    """polars and DuckDB each report a refused write in their own way."""
    try:
        yield
    except Exception as error:
        if (isinstance(error, OSError) and not isinstance(error, FileNotFoundError)) or _DISK_FULL.search(str(error)):
            raise _WriteError(error) from error
        raise


def _write(table: str, content: pl.LazyFrame | Callable[[Path], None], path: Path) -> None:
    if callable(content):
        content(path)
    else:
        frame = DERIVED[table].conform(content.lazy()) if table in DERIVED else content.lazy()
        frame.sink_parquet(path, compression_level=1)


def _write_after(kept: pl.LazyFrame, table: str, content: pl.LazyFrame | Callable[[Path], None], path: Path) -> None:
    import polars as pl

    _write(table, content, new := path.with_suffix(".new"))
    pl.concat([kept, _scan(new)], how="diagonal_relaxed").sink_parquet(path, compression_level=1)
    new.unlink()


def _scan(path: Path) -> pl.LazyFrame:
    import polars as pl

    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _rows_of(rows: pl.LazyFrame, copies: pl.Series) -> pl.LazyFrame:
    import polars as pl

    return rows.filter(pl.col("copy_id").is_in(copies.implode()))


def _checksum(path: Path) -> int:
    with path.open("rb") as file:
        return functools.reduce(lambda crc, block: zlib.crc32(block, crc), iter(lambda: file.read(2**22), b""), 0)


def _receipt_if_whole(folder: Path) -> _Receipt | None:
    """The checksums also find a write that a power cut left unfinished, so no builder waits for the disk."""
    with suppress(OSError, msgspec.MsgspecError):
        receipt = msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=_Receipt)
        if all(_checksum(folder / name) == checksum for name, checksum in receipt.checksums.items()):
            return receipt
    return None


def _delete(folder: Path) -> None:
    """Renaming first means that no one finds a half-deleted version."""
    shutil.rmtree(folder.rename(folder.with_name(f".{uuid.uuid4().hex}{atomic.TEMPORARY_SUFFIX}")))


def _newest_first(home: Path, prefix: str) -> list[Path]:
    with suppress(OSError):
        return sorted(home.glob(f"{prefix}-*"), key=lambda folder: folder.stat().st_mtime_ns, reverse=True)
    return []


def _delete_old_versions(home: Path, derivation: Derivation) -> None:
    with suppress(OSError):
        for folder in _newest_first(home, derivation.tables[0])[derivation.n_versions :]:
            _delete(folder)
        for draft in home.glob(f"*{atomic.TEMPORARY_SUFFIX}"):  # left by a process that was killed
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(draft)


def _content_digest(path: Path) -> str | None:
    return linked.digest(path.read_bytes()) if path.is_file() else None


@functools.cache
def _code_digest() -> str:
    """Changes with the code and the built-in rules, so that an upgrade refreshes every derived table."""
    paths = [str(path) for path in sql_files().values()]
    for folder, folders, names in os.walk(PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        paths += (os.path.join(folder, name) for name in sorted(names) if name.endswith((".py", ".toml")))
    return linked.digest(b"".join(Path(path).read_bytes() for path in paths))
