"""Look at the files around a result. One that is missing or broken never costs the result itself."""

from collections.abc import Callable
from typing import TypeVar

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json
from evalsift.formats.files import Listing, list_folder
from evalsift.ingestion.reader import Output
from evalsift.store.tables import Problem

T = TypeVar("T")


def names_in(path: str) -> Listing:
    """The names of a folder's files and subfolders; none if it cannot be listed."""
    try:
        return list_folder(path)
    except OSError:
        return Listing(frozenset(), frozenset())


def listing(path: str) -> tuple[set[str], set[str]]:
    """A copy of those names that the caller may change."""
    names = names_in(path)
    return set(names.files), set(names.folders)


def problem_of(error: UnreadableError | MemoryError, path: str = "", trial_id: str | None = None) -> Problem:
    """The row for a failure to read. `path` is the file that was being read, which a `MemoryError` does not say."""
    if isinstance(error, MemoryError):
        return Problem(path, "too large for this machine's memory", trial_id=trial_id)
    return Problem(error.path, error.reason, trial_id=trial_id)


def read_or_report(read: Callable[[str], T], path: str | None, out: Output, trial_id: str | None = None) -> T | None:
    """What `read` makes of the file. None if there is no path, or if it is unreadable, which is then reported."""
    try:
        return read(path) if path else None
    except (UnreadableError, MemoryError) as error:
        out.add(problem_of(error, path or "", trial_id))
        return None


def load_or_report(path: str | None, shape: type[T], out: Output, trial_id: str | None = None) -> T | None:
    """`read_or_report` for a JSON file of a known shape."""
    return read_or_report(lambda file: load_json(file, shape), path, out, trial_id)


def peek(read: Callable[[str], T], path: str) -> T | None:
    """What `read` makes of a file, or None if it is unreadable. It is reported where it is read for its own sake."""
    try:
        return read(path)
    except UnreadableError:
        return None


def peek_json(path: str, shape: type[T]) -> T | None:
    return peek(lambda file: load_json(file, shape), path)
