"""A parsed shell script: its words, its simple commands, and when each of them runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple


class Word(NamedTuple):
    """A word less its quotes. It is not literal if the shell would expand a variable, glob or command in it."""

    text: str
    is_literal: bool = True
    has_braces: bool = False


class Place(NamedTuple):
    """Where a command stands. `succeeds` and `fails`: whether the script's success, or failure, implies its own."""

    is_conditional: bool = False
    succeeds: bool = True
    fails: bool = True
    is_piped: bool = False

    def inside(self, outer: Place) -> Place:
        succeeds, fails = self.succeeds and outer.succeeds, self.fails and outer.fails
        return Place(self.is_conditional or outer.is_conditional, succeeds, fails, self.is_piped or outer.is_piped)


NO_RESULT = Place(succeeds=False, fails=False)
"""The place of a command about which the script's exit code says nothing."""
IN_BRANCH = NO_RESULT._replace(is_conditional=True)


@dataclass(slots=True)
class Redirect:
    """`body` is the text of a here-document."""

    operator: str
    target: Word
    body: str | None = None


@dataclass(slots=True)
class Command:
    """A simple command. `inner` holds its substitutions, which run first. `reads_previous`: it is `b` in `a | b`."""

    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    inner: list[Parsed] = field(default_factory=list)
    place: Place = Place()  # noqa: RUF009
    reads_previous: bool = False


class Scope(Enum):
    """A `cd` ends with its subshell. After a branch that holds one, the directory is unknown."""

    ENTER = 0
    LEAVE_SUBSHELL = 1
    LEAVE_BRANCH = 2


Steps = list[Command | Scope]


class Parsed(NamedTuple):
    """A shell reads one whole line, runs it, and reads the next; `breaks` are the offsets at which it runs one.

    `lines` has the steps of each that is not empty, or None for one that is wrong or unfinished.
    """

    lines: list[Steps | None]
    breaks: list[int]
