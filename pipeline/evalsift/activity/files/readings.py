"""A command or request, read as actions on files."""

from __future__ import annotations

from dataclasses import dataclass

from evalsift.activity.files.actions import Action, join
from evalsift.activity.files.memory import remembered
from evalsift.activity.files.script import Script, read_script


@dataclass(eq=False, slots=True)
class Reading:
    """Readings are shared and never changed, so identity makes a cheap key.

    `directory` is where a shell would be afterwards, and `waits_in` the program that would take the next keys.
    """

    source: str
    command: str | None
    actions: tuple[Action, ...]
    directory: str = "."
    is_content_cut: bool = False
    waits_in: str | None = None


@remembered
def within(reading: Reading, directory: str) -> Reading:
    """The same by a process that started in `directory`."""
    if directory == ".":
        return reading
    actions = tuple([action.within(directory) for action in reading.actions])
    after = directory if reading.directory == "." else join(directory, reading.directory)
    return Reading(reading.source, reading.command, actions, after, reading.is_content_cut, reading.waits_in)


parse_script = remembered(read_script)


def of_script(source: str, command: str, script: Script) -> Reading:
    return Reading(source, command, script.actions, script.directory, waits_in=script.waits_in)


def not_understood(source: str, command: str | None, program: str | None = None) -> Reading:
    return Reading(source, command, (Action("unparsed", program=program),))
