"""Redacted copies of the user's rule and override files, which stand in for the originals once those are gone."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evalsift.errors import UnreadableError
from evalsift.formats.files import decode_text
from evalsift.store import atomic
from evalsift.store.redaction import redact_frame, redact_settings

_FOLDER = "linked"
_SOURCE_DIGEST = ".source"


def copy_of(store: Path, path: str) -> Path:
    return store / _FOLDER / digest(os.fsencode(path)) / Path(path).name


def keep_copy(store: Path, path: str) -> None:
    """Bring the copy up to date. A read-only store works without, and whoever reads a bad file says what is wrong."""
    copy = copy_of(store, path)
    note = copy.with_name(_SOURCE_DIGEST)
    with suppress(OSError, UnreadableError):
        source = digest(content := Path(path).read_bytes())
        if not note.is_file() or note.read_text() != source:
            atomic.write_bytes(copy, _redacted(path, content))
            atomic.write_bytes(note, source.encode())


def delete_copies_except(store: Path, paths: Iterable[str]) -> None:
    for folder in set((store / _FOLDER).glob("*")) - {copy_of(store, path).parent for path in paths}:
        shutil.rmtree(folder, ignore_errors=True)


def _redacted(path: str, content: bytes) -> bytes:
    """A table is redacted cell by cell. The reader of tables knows Parquet by its content, under any name."""
    if path.lower().endswith(".toml"):
        return "\n".join(redact_settings(decode_text(content).split("\n"))).encode()
    import io

    from evalsift.formats.tables import read_table

    redact_frame(read_table(path, expected=("blame", "cause", "pass_override"))).write_parquet(table := io.BytesIO())
    return table.getvalue()


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()
