"""Remember which units an archive or a bucket's folder gave, so that it is not opened again while it stays the same.

An entry is believed only while the store holds those units as they were then, so the file can be stale, or lost.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from evalsift.store import atomic

FILE_NAME = "evalsift-store.unchanged.json"
_Entries = dict[int, tuple[int, list[tuple[str, int]]]]

StampedUnit = tuple[str, int, int]
"""A unit's reader, id and stamp."""


def hash64(*parts: object) -> int:
    digest = hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


class Unchanged:
    """The entries that a store has, and those that this ingest adds."""

    def __init__(self) -> None:
        self._known: Mapping[int, int] = {}
        self._stored: _Entries = {}
        self._new: _Entries = {}

    def recall(self, store: Path, known: Mapping[int, int]) -> None:
        """`known` gives the stamp with which the store holds each unit."""
        self._known = known
        with suppress(OSError, msgspec.MsgspecError):
            self._stored = msgspec.json.decode((store / FILE_NAME).read_bytes(), type=_Entries)

    def holds(self, unit_id: int, stamp: int) -> bool:
        return self._known.get(unit_id) == stamp

    def has(self, path: str) -> bool:
        return hash64(path) in self._stored

    def units_of(self, path: str, version: object) -> list[StampedUnit] | None:
        """The units at `path`, if it is as it was when they were read."""
        digest, ids = self._stored.get(hash64(path), (None, []))
        units = [(source, unit_id, self._known.get(unit_id, 0)) for source, unit_id in ids]
        return units if digest == hash64(version, units) else None

    def remember(self, path: str, version: object, units: Sequence[StampedUnit]) -> None:
        self._new[hash64(path)] = hash64(version, list(units)), [unit[:2] for unit in units]

    def save(self, store: Path) -> None:
        if self._new:
            atomic.write_bytes(store / FILE_NAME, msgspec.json.encode(self._stored | self._new))
