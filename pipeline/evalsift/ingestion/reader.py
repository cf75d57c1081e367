"""What a reader is: it finds units of work in folders, and reads each into rows."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from evalsift.errors import UnreadableError
from evalsift.formats.files import HEAD_BYTES, read_ends, sniff

if TYPE_CHECKING:
    from evalsift.store.settings import Settings
    from evalsift.store.tables import Row, Trial

_ENDS_CHARS = 2**17


class Unit(NamedTuple):
    """The smallest thing that is read again when it changes, such as a trial's folder or a log file.

    `files` lists every file that reading it opens. It is read again when one of them, or `context`, changes.
    `context` is any JSON-like value that `find` hands on to `read`. `run_path` is the folder of the run that the
    unit is part of, if it is not a whole run itself: a unit that vanishes from a surviving run is superseded.
    """

    path: str
    files: tuple[str, ...]
    run_path: str | None = None
    context: Any = None


class Output(Protocol):
    """Where a reader puts its rows. Text is cut and redacted on the way to the store."""

    def add_trial(self, trial: Trial, rows: Iterable[Row] = ()) -> None:
        """Add a trial with its `Score`, `ModelUsage`, `Message`, `ToolCall`, `ModelCall`, `SandboxEvent` and
        `Signal` rows. Unless there is an `exception` signal among them, the trial's error becomes one."""

    def add(self, row: Row) -> None:
        """Add a `Run`, `ReportedScore`, `ReportedTrial`, `Task` or `Problem` row."""


@dataclass
class Walk:
    """What the folders of one walk share. Readers say `claimed` and `trial_output` of folders that are still to come.

    `trial_files` holds, by mapping, each file that is one trial, with its task. `remarks` are for the user.
    `is_stored` tells whether the store holds a unit of the named reader, with its files as they are now.
    """

    claimed: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    trial_output: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    notes: dict[str, Any] = field(default_factory=dict)
    trial_files: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    remarks: list[str] = field(default_factory=list)
    is_stored: Callable[[str, Unit], bool] = lambda source, unit: False


@dataclass(eq=False, repr=False)
class Folder:
    """A folder as the readers see it, each in turn, on the way down the tree.

    `files` and `folders` hold the names that no reader has claimed yet. When the user named a file, they hold that
    file alone and `is_file_named` is true. `notes` is for a reader to leave facts for itself in the folders below.
    Where `is_in_trial` is true, the files are what a trial left behind, and only a whole run among them is news.
    """

    path: str
    files: set[str]
    folders: set[str]
    settings: Settings
    parent: Folder | None = None
    is_file_named: bool = False

    def __post_init__(self) -> None:
        self._prefix = self.path.rstrip(os.sep) + os.sep
        self.notes: dict[str, Any] = {}
        self.walk: Walk = self.parent.walk if self.parent else Walk()
        self.is_in_trial = False

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def join(self, *names: str) -> str:
        return self._prefix + os.sep.join(names)

    def head(self, name: str) -> bytes:
        """The first 16 KiB of a file, as UTF-8 with no byte-order mark; empty if it cannot be read."""
        return sniff(self._prefix + name)

    def ends(self, name: str) -> bytes:
        """Like `head`, but 64 KiB from each end: a program that reorders keys may have put something long first."""
        if len(head := self.head(name)) < HEAD_BYTES // 4:  # the whole file, even if it was UTF-32
            return head
        try:
            return read_ends(self.join(name), _ENDS_CHARS).encode()
        except UnreadableError:
            return head

    def claim(self, *names: str) -> None:
        """Hide files or subfolders from the other readers and from the rest of the walk."""
        self.files.difference_update(names)
        self.folders.difference_update(names)

    def claim_files(self, paths: Iterable[str]) -> None:
        """Hide files, here or at any depth below, from the other readers. Whatever else is there is still found."""
        for path in paths:
            folder, _, name = path.rpartition(os.sep)
            if folder == self.path:
                self.files.discard(name)
            elif path.startswith(self._prefix):
                self.walk.claimed[folder].add(name)

    def mark_trial_output(self, paths: Iterable[str]) -> None:
        """Say that these folders, below this one, hold what a trial left behind. See `is_in_trial`."""
        self.walk.trial_output.update(paths)

    def claim_all(self) -> None:
        """Hide everything here and below, even a run of another format. `claim_files` is nearly always better."""
        self.files.clear()
        self.folders.clear()


@dataclass(frozen=True)
class Reader:
    """A format. `name` becomes `trials.source`, and `looks_for` tells a user what was not found.

    `find` runs on every folder in one process, so it must be quick: names first, then `Folder.head`. `read` runs
    in a worker. If it raises, the rows it has added are kept and the error becomes a `problems` row. Readers with a
    lower `priority` see a folder first. Raising `version` makes the next ingest read this format's files again.
    """

    name: str
    looks_for: str
    find: Callable[[Folder], Iterable[Unit]]
    read: Callable[[Unit, Output], None]
    priority: int = 50
    version: int = 1
