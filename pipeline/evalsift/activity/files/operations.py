"""Go through one trial's tool calls and sandbox events in order. A shell's state carries over, so this is a loop."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalsift.activity.files import sandbox, tools
from evalsift.activity.files.actions import Reading, join, tidy, within
from evalsift.activity.files.terminal import PROMPT, Terminal
from evalsift.activity.files.tools import Request

_PROMPT_AND_COMMAND = re.compile(rf"{PROMPT}(.{{0,30}})")
_CALLS_TO_FIRST_SCREEN = 100
_KEEPS_ONE_SHELL = re.compile(r"swe[-_]?agent(?![-_]mini)", re.IGNORECASE)
_MOVES = re.compile(r"\b(?:cd|pushd|popd|su|ssh)\b")


class Record(NamedTuple):
    """A tool call, or a sandbox event (which has an `action`) with the `tool` and `arguments` of the call behind it.

    `is_success` is what the exit code or the harness's mark says. `last_line` is that of a terminal's screen, and
    `screen_top` its start. `reply` is a JSON-RPC reply, or the file that SWE-agent shows.
    """

    row: int
    tool: str | None
    arguments: str | None
    directory: str | None
    thread: str | None
    is_success: bool | None
    last_line: str | None
    screen_top: str | None
    reply: str | None
    is_error: bool | None
    action: str | None
    command: str | None
    file: str | None
    input: str | None


Operation = tuple[int, Reading, bool | None]
"""The `row` of a record, what it did, and whether it succeeded as a whole."""


def operations(records: Sequence[Record], start: str | None, agent: str | None) -> tuple[list[Operation], str | None]:
    """A trial's operations, and the directory in which its shell began: `start`, or else what its prompts show."""
    start = start or _first_directory(records)
    trial = _Trial(tidy(start or "."), bool(_KEEPS_ONE_SHELL.match(agent or "")))
    for record in records:
        trial.add(record)
    trial.close()
    return trial.operations, start


class _Trial:
    def __init__(self, start: str, has_one_shell: bool) -> None:
        self.operations: list[Operation] = []
        self._start, self._has_one_shell = start, has_one_shell
        self._directories: dict[str | None, str] = {}
        self._terminals: dict[str | None, Terminal] = {}
        self._last_typed: dict[str | None, int] = {}

    def add(self, record: Record) -> None:
        is_success, thread = record.is_success, record.thread
        if record.action is None:
            request = tools.request(record.tool, record.arguments, record.reply)
        else:
            request = sandbox.read_event(record.action, record.command, record.file, record.input, record.arguments)
        if request.rpc_id is not None and is_success:
            is_success = sandbox.rpc_succeeded(request.rpc_id, record.reply, record.is_error)
        terminal = self._terminals.get(thread)
        if request.keystrokes is not None:
            terminal = terminal or self._terminals.setdefault(thread, Terminal(self._start))
            self._last_typed[thread] = record.row
            self._add_typed(thread, terminal.type(request.keystrokes))
        elif request.reading:
            self._add_request(record, request, request.reading, is_success)
        elif request.resets_shell:
            self._directories.pop(thread, None)
            if terminal:
                self._add_typed(thread, terminal.close())
                terminal = self._terminals[thread] = Terminal(self._start)
        if terminal and record.last_line and not request.reading:
            self._add_typed(thread, terminal.see(record.last_line))

    def close(self) -> None:
        for thread, terminal in self._terminals.items():
            self._add_typed(thread, terminal.close())

    def _add_typed(self, thread: str | None, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self.operations.append((self._last_typed[thread], reading, None))

    def _add_request(self, record: Record, request: Request, reading: Reading, is_success: bool | None) -> None:
        keeps_directory = request.keeps_directory or self._has_one_shell
        if record.directory:
            directory = join(self._start, record.directory)
        elif keeps_directory or (record.action is None and reading.source != "exec"):
            directory = self._directories.get(record.thread, self._start)
        else:
            directory = self._start
        if request.directory != ".":
            directory = join(directory, request.directory)
        reading = within(reading, directory)
        if keeps_directory and (is_success is not False or reading.actions):  # else it is `cd` that failed
            self._directories[record.thread] = reading.directory
        self.operations.append((record.row, reading, is_success))


def _first_directory(records: Sequence[Record]) -> str | None:
    """The first screen's first prompt shows it, if the first command stands there or nothing has moved since."""
    typed = ""
    for record in records[:_CALLS_TO_FIRST_SCREEN]:
        if record.action is None:
            typed += tools.request(record.tool, record.arguments, record.reply).keystrokes or ""
        if typed and record.screen_top:
            if not (match := _PROMPT_AND_COMMAND.search(record.screen_top)):
                continue
            directory, command = match.groups()
            is_first = bool(command.strip()) and typed.lstrip().startswith(command.strip())
            return directory if is_first or not _MOVES.search(typed) else None
    return None
