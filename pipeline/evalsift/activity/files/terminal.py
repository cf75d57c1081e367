"""Keystrokes sent to a terminal: one shell that lives on, with half-typed lines, control keys and other programs."""

import functools
import itertools
import re
from collections.abc import Iterator

from evalsift.activity.files.actions import Reading, cached, not_understood, tidy, within
from evalsift.activity.files.parser import parse_shell
from evalsift.activity.files.script import follow

SOURCE = "keystrokes"
PROMPT = r"\w@[\w.-]+:([~/][^\n#$]*)[#$]"
"""A shell's prompt that shows its directory."""

_MAX_REREAD_CHARS = 1_000_000
_INTERRUPT, _END_OF_FILE, _SUSPEND, _ERASE_LINE = "\x03", "\x04", "\x1a", "\x15"
_KEYS = {"Enter": "\n", "KPEnter": "\n", "C-m": "\n", "C-j": "\n", "Space": " ", "C-d": _END_OF_FILE, "C-z": _SUSPEND}
_KEYS |= {"C-c": _INTERRUPT, "^C": _INTERRUPT, "C-\\": _INTERRUPT, "C-u": _ERASE_LINE}
_OTHER_KEY = re.compile(r"(?:[CMS]-)+\S|Escape|B?Tab|BSpace|Up|Down|Left|Right|Home|End|[NP]Page|Page(?:Up|Down)|F\d+")
_CONTROL = re.compile(f"([{_INTERRUPT}{_END_OF_FILE}{_SUSPEND}{_ERASE_LINE}])")
_SHELL_PROMPT = re.compile(rf"(?:{PROMPT}|\[\w+@[^\]]+\][#$]|(?:ba|z)?sh-[0-9.]+[#$]|^(?:[~/]\S* )?[#$])\Z")
_OTHER_PROMPT = re.compile(
    r"^(?:>>>|\.\.\.|\(gdb\)|\(Pdb\)|In \[\d+\]:|[\w()\[\] ]{2,30}>|\w+=#|:|\(END\)|--More--.*)\Z"
    r"|(?i:[\[(]y(?:es)?/no?\b.{0,20}[\])][?:]?|pass(?:word|phrase).{0,60}:)\Z"
)
_QUITS = re.compile(r"(?:.*\x1b)?(?::(?:wqa?|qa?|x)!?|ZZ)|q|\\q|\.?(?:exit|quit|save|q)(?:\(.*\))?;?|\x18.*")
_SURVIVES_INTERRUPT = {"vi", "vim", "nvim", "nano", "less", "man", "python", "ipython", "R", "psql", "gdb", "sqlite3"}
_ASKS_ONCE = "prompt"


class Terminal:
    """Feed it each call's keystrokes with `type`, and the last line of each screen with `see`."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._line = ""
        self._program: str | None = None
        self._n_reread = 0

    def type(self, keystrokes: str) -> list[Reading]:
        """What these keystrokes set off."""
        readings: list[Reading] = []
        for text in _keys_and_text(keystrokes):
            if text in (_INTERRUPT, _END_OF_FILE, _SUSPEND, _ERASE_LINE):
                readings += self._press(text)
            elif len(text) < 12 and _OTHER_KEY.fullmatch(text):
                # Such a key may recall or complete a command, which the log does not show.
                readings.append(not_understood(SOURCE, text, self._program))
                self._program = None if text == "C-x" else self._program
            else:
                self._enter(text, readings)
        return readings

    def see(self, last_line: str) -> list[Reading]:
        """The screen outranks what was worked out from the keys: a prompt shows who is listening, and where."""
        is_shell, directory = _read_prompt(last_line)
        readings = []
        if is_shell:
            # The shell has finished with whatever looked unfinished here.
            readings = self._run_unfinished() if "\n" in self._line else self.close()
            self.directory, self._program = directory or self.directory, None
        elif is_shell is False and not self._line:
            self._program = self._program or _ASKS_ONCE
        return readings

    def close(self) -> list[Reading]:
        """Text that was typed but, as far as can be told, never run."""
        line, self._line, self._n_reread = self._line, "", 0
        return [not_understood(SOURCE, line)] if line.strip() else []

    def _press(self, key: str) -> list[Reading]:
        if key == _ERASE_LINE:
            self._line = self._line[: self._line.rfind("\n") + 1]
            return []
        if key != _INTERRUPT or self._program not in _SURVIVES_INTERRUPT:
            self._program = None
        return self._run_unfinished() if key == _END_OF_FILE and "<<" in self._line else self.close()

    def _run_unfinished(self) -> list[Reading]:
        line, self._line, self._n_reread = self._line, "", 0
        return [self._run(follow(SOURCE, line, parse_shell(line)))]

    def _run(self, command: Reading) -> Reading:
        reading = within(command, self.directory)
        self.directory, self._program = reading.directory, reading.waits_in
        return reading

    def _enter(self, text: str, readings: list[Reading]) -> None:
        while text and self._n_reread <= _MAX_REREAD_CHARS:
            if self._program:
                text = self._give_to_program(text, readings)
                self._n_reread += len(text)
                continue
            self._n_reread += len(self._line)
            commands, self._line = _split(self._line + text)
            text = ""
            for index, command in enumerate(commands):
                readings.append(self._run(command))
                if self._program:
                    text, self._line = "".join(later.command or "" for later in commands[index + 1 :]) + self._line, ""
                    break
        if self._n_reread > _MAX_REREAD_CHARS:
            self._line += text
            readings += self.close()
        elif not self._line:
            self._n_reread = 0

    def _give_to_program(self, text: str, readings: list[Reading]) -> str:
        """Record what another program is given, and return what follows the line that ends it."""
        program, end = self._program, 0
        for line in _lines(text):
            end += len(line)
            if program == _ASKS_ONCE or (program != "cat" and len(line) < 9_999 and _QUITS.fullmatch(line.strip())):
                self._program = None
                break
        if text[:end].strip():
            readings.append(not_understood(SOURCE, text[:end], None if program == _ASKS_ONCE else program))
        return text[end:]


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _keys_and_text(keystrokes: str) -> tuple[str, ...]:
    """tmux takes a whole argument such as `C-c` for a key, and anything else for text."""
    key = _KEYS.get(keystrokes.rstrip("\n"))
    return (key,) if key else tuple(filter(None, _CONTROL.split(keystrokes.replace("\r\n", "\n").replace("\r", "\n"))))


@cached
def _split(text: str) -> tuple[tuple[Reading, ...], str]:
    """The whole commands in `text`, and the unfinished rest."""
    parsed = parse_shell(text)
    if parsed.breaks == [len(text)] and not text.isspace():
        return (follow(SOURCE, text, parsed),), ""
    ends = [0, *parsed.breaks]
    lines = (text[start:end] for start, end in itertools.pairwise(ends))
    return tuple(follow(SOURCE, line, parse_shell(line)) for line in lines if line.strip()), text[ends[-1] :]


@functools.lru_cache(maxsize=1024)
def _read_prompt(line: str) -> tuple[bool | None, str | None]:
    """Whether it is a shell's prompt, another program's (false) or neither (None); and the directory that it shows."""
    if line.endswith(("#", "$")) and (match := _SHELL_PROMPT.search(line)):
        return True, tidy(match[1]) if match[1] else None
    return False if _OTHER_PROMPT.search(line) else None, None
