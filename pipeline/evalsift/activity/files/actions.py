"""Actions on files, and the arithmetic of paths. Paths are only ever text: no file is looked at."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

UNKNOWN_DIRECTORY = "$PWD"
"""Where the shell is after a `cd` that may or may not have run."""

_STARTS_ANYWHERE = ("$", "~", "`")
_UNRESOLVED_DIRECTORY = re.compile(r"^~|[$`*?]")
_CACHED_CHARS, _CHARS_PER_ENTRY = 96 * 2**20, 500
_caches: list[Any] = []
_n_cached_chars = 0


def cached(function: F) -> F:
    """Agents repeat their commands. One can be long, so the caches are emptied when they hold too much text."""

    @functools.cache
    def remembered(*arguments: object) -> Any:
        global _n_cached_chars
        if _n_cached_chars > _CACHED_CHARS:
            clear_cache()
        _n_cached_chars += _CHARS_PER_ENTRY + sum(len(each) for each in arguments if isinstance(each, str))
        return function(*arguments)

    _caches.append(remembered)
    return cast("F", remembered)


def clear_cache() -> None:
    global _n_cached_chars
    _n_cached_chars = 0
    for cache in _caches:
        cache.cache_clear()


class Action(NamedTuple):
    """`succeeds_with_script` and `fails_with_script` say what the whole operation's result implies for this action."""

    kind: str
    path: str | None = None
    path_as_written: str | None = None
    is_resolved: bool = False
    is_conditional: bool = False
    program: str | None = None
    content: str | None = None
    succeeds_with_script: bool = True
    fails_with_script: bool = True

    def within(self, directory: str) -> Action:
        """The same action by a process that started in `directory`."""
        if self.path is None or directory == "." or is_anchored(self.path):
            return self
        is_resolved = self.is_resolved and not _UNRESOLVED_DIRECTORY.search(directory)
        return Action(self.kind, join(directory, self.path), self.path_as_written, is_resolved, *self[4:])


@dataclass(eq=False, slots=True)
class Reading:
    """The actions found in one command or request. It is shared and never changed, so identity makes a cheap key.

    `directory` is where a shell would be afterwards, and `waits_in` the program that would take the next keys.
    """

    source: str
    command: str | None
    actions: tuple[Action, ...]
    directory: str = "."
    is_content_cut: bool = False
    waits_in: str | None = None


@cached
def within(reading: Reading, directory: str) -> Reading:
    """The same by a process that started in `directory`."""
    if directory == ".":
        return reading
    actions = tuple([action.within(directory) for action in reading.actions])
    after = directory if reading.directory == "." else join(directory, reading.directory)
    return Reading(reading.source, reading.command, actions, after, reading.is_content_cut, reading.waits_in)


def not_understood(source: str, command: str | None, program: str | None = None) -> Reading:
    return Reading(source, command, (Action("unparsed", program=program),))


def named(kind: str, path: str, program: str | None = None, content: str | None = None) -> Action:
    """An action on a path that no shell expanded."""
    return Action(kind, tidy(path), path, not path.startswith("~"), False, program, content)


def is_anchored(path: str) -> bool:
    """Whether a path does not, or may not, depend on the current directory."""
    return path.startswith(("/", *_STARTS_ANYWHERE))


def tidy(path: str) -> str:
    """`path` without `.`, `..`, and doubled or trailing slashes. A `..` never removes a leading variable or `~`."""
    if path.startswith(_STARTS_ANYWHERE):
        first, _, rest = path.partition("/")
        rest = posixpath.normpath(rest.lstrip("/"))
        return first if rest == "." else f"{first}/{rest}"
    return posixpath.normpath("/" + path.lstrip("/") if path.startswith("/") else path)


def join(directory: str, path: str) -> str:
    """`tidy_path` in `sql/macros/sandbox_paths.sql` does the same in reports, and a test holds the two equal."""
    return tidy(path if is_anchored(path) else f"{directory}/{path}")
