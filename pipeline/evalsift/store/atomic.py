"""Write files so that a crash leaves the old content or the new, never a part of it."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TEMPORARY_SUFFIX = ".evalsift-tmp"


def write_bytes(path: Path, content: bytes) -> None:
    """Write or replace a file, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        temporary.write_bytes(content)
        sync(temporary)
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def exporting(folder: Path) -> Iterator[Path]:
    """An empty folder to write an export to. If the block succeeds, its files replace their namesakes in `folder`.

    `folder` never holds old and new files together. Its other files stay, and two exports to it take turns.
    """
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    work = folder / TEMPORARY_SUFFIX
    with filelock.FileLock(folder / f".lock{TEMPORARY_SUFFIX}") as lock:
        shutil.rmtree(work, ignore_errors=True)  # left by an export that was killed
        try:
            (work / "new").mkdir(parents=True)
            yield work / "new"
            _swap(folder, work / "new", work / "old")
        finally:
            shutil.rmtree(work, ignore_errors=True)
            with suppress(OSError):
                os.unlink(lock.lock_file)


def _swap(folder: Path, new: Path, old: Path) -> None:
    """Every old file leaves before the first new one arrives, and an error or Ctrl-C on the way undoes the moves."""
    names = sorted(path.relative_to(new) for path in new.rglob("*") if path.is_file())
    for name in names:
        sync(new / name)
        if (folder / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(folder / name))
        for parent in (folder / name).parent, (old / name).parent:
            parent.mkdir(parents=True, exist_ok=True)
    # A lone file is replaced in one step.
    moves = [(folder / name, old / name) for name in names if len(names) > 1 and (folder / name).exists()]
    moves += [(new / name, folder / name) for name in names]
    try:
        for source, target in moves:
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(moves if len(names) > 1 else []):
            if not source.exists():
                os.replace(target, source)
        raise


def sync(path: Path) -> None:
    """Wait until a file's content is on disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
