"""An action on a file, and the arithmetic of paths. Paths are only ever text: no file is looked at."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

UNKNOWN_DIRECTORY = "$PWD"
"""Where the shell is after a `cd` that may or may not have run."""

_STARTS_ANYWHERE = ("$", "~", "`")
_UNRESOLVED_DIRECTORY = re.compile(r"^~|[$`*?]")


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
    return tidy(path if is_anchored(path) else f"{directory}/{path}")
