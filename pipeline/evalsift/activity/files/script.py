"""Follow a shell script from command to command, keeping track of its directory, and list what it does to files."""

import re
from collections.abc import Sequence

from evalsift.activity.files import programs
from evalsift.activity.files.actions import UNKNOWN_DIRECTORY, Action, Reading, cached, join, tidy
from evalsift.activity.files.commands import NO_RESULT, Command, Parsed, Place, Scope, Word
from evalsift.activity.files.effects import Effect, Run
from evalsift.activity.files.parser import MAX_DEPTH, parse_shell, unescape

MAX_ACTIONS = 1_000
_MAX_WORK = 2_000_000  # characters and words handed on to inner commands, which could otherwise multiply
_MAX_BRACE_WORDS = 64
_MAX_PATH_CHARS = 4_096

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_NO_FILE = re.compile(r"-?|/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|(?:fd|tcp|udp)/.*)|[<>]\(.*")
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")
_INSTALLED = re.compile(r"/s?bin/[^/]+$")
_PROGRAM_NAME = re.compile(r"[\w.+@-]+|\[\[?|:")
_FORMAT_FIELD = re.compile(r"%[-0-9.]{0,9}[a-z]")
_LEAVE_INPUT_UNREAD = {"cd", "source", "export", "set"}
_ONLY_COPIES_TEXT = ("echo", "printf", "cat", ":", "")
_EDITORS_AND_PAGERS = {"vi", "vim", "nvim", "view", "nano", "pico", "emacs", "less", "more", "man", "top", "htop"}
_PROMPTS_WITH_NO_OPERAND = {"python", "ipython", "node", "R", "irb", "bc", "julia", "lua", "cat", "passwd"}
_PROMPTS_UNLESS_SCRIPTED = {"psql", "mysql", "gdb", "telnet", "ftp"}


@cached
def read_script(script: str, stdin: str | None = None) -> Reading:
    """Never raises. Whatever is not understood is an `unparsed` action."""
    return follow("exec", script, parse_shell(script), stdin)


def follow(source: str, script: str, parsed: Parsed, stdin: str | None = None) -> Reading:
    """What a script does. Paths, and the directory in which it ends, are relative to where it starts."""
    shell = _Shell()
    try:
        shell.run(parsed, Place(is_piped=stdin is not None), 0, stdin)
    except _TooMuchError:
        shell.actions.append(Action("unparsed", succeeds_with_script=False, fails_with_script=False))
    return Reading(source, script, tuple(shell.actions), shell.directory, waits_in=shell.waits_in)


class _TooMuchError(Exception):
    """The script is beyond the limits."""


class _Shell:
    def __init__(self) -> None:
        self.actions: list[Action] = []
        self.directory = "."
        self.waits_in: str | None = None
        self._previous = UNKNOWN_DIRECTORY
        self._pushed: list[str] = []
        self._work = 0

    def run(self, parsed: Parsed, outer: Place, depth: int, stdin: str | None = None) -> None:
        """As a shell does, stop at the first line that is not valid."""
        entered: list[str] = []
        printed: str | None = None
        has_exited = False
        for steps in parsed.lines:
            if steps is None:
                self._add(Effect("unparsed"), outer.inside(NO_RESULT), None)
                return
            # The exit code may be that of an `exit`.
            has_exited |= any(isinstance(step, Command) and step.words[:1] == [Word("exit")] for step in steps)
            place = outer if steps is parsed.lines[-1] and not has_exited else outer.inside(NO_RESULT)
            for step in steps:
                if isinstance(step, Command):
                    given = printed if step.reads_previous else None if step.place.is_piped else stdin
                    printed = self._command(step, step.place.inside(place), given, depth)
                    if step.words and step.words[0].text not in _LEAVE_INPUT_UNREAD:
                        stdin = None
                elif step is Scope.ENTER:
                    entered.append(self.directory)
                elif (before := entered.pop()) != self.directory:
                    self.directory = before if step is Scope.LEAVE_SUBSHELL else UNKNOWN_DIRECTORY

    def _command(self, command: Command, place: Place, stdin: str | None, depth: int) -> str | None:
        """Record one simple command, and return what it prints if the script spells that out."""
        for inner in command.inner:
            directory = self.directory
            self.run(inner, Place(place.is_conditional, False, False), depth + 1)
            self.directory = directory
        words = _without_assignments([each for word in command.words for each in _expand_braces(word)])
        name = words[0].text if words else ""
        has_stdin = place.is_piped
        for redirect in command.redirects:
            if "<" in redirect.operator:
                has_stdin = True
                stdin = redirect.target.text if redirect.operator.endswith("<<<") else redirect.body
        printed = _printed(name, words[1:], stdin)
        # A redirection is made before the program starts, so it outlives the program's failure.
        is_partial = name not in _ONLY_COPIES_TEXT
        for redirect in command.redirects:
            operator, target = redirect.operator.lstrip("0123456789"), redirect.target
            if operator == "<":
                self._add(Effect("read", target, None, is_partial), place, name)
            elif ">" in operator and not (operator == ">&" and re.fullmatch(r"[0-9]*-?|\$.*", target.text)):
                content = printed if redirect.operator[0] in "1>&" else None
                self._add(Effect("write", target, content, is_partial), place, name)
        if words:
            self._program(words, place, stdin, has_stdin, depth)
        return printed

    def _program(self, words: Sequence[Word], place: Place, stdin: str | None, has_stdin: bool, depth: int) -> None:
        first, rest = words[0], words[1:]
        if first.text in ("cd", "pushd", "popd"):
            self._change_directory(first.text, rest)
            return
        name = programs.program_name(first.text)
        if not has_stdin and _waits_for_keys(name, rest):
            self.waits_in = name
        if not _PROGRAM_NAME.fullmatch(name):  # a variable, or stray text that the shell took for a command
            self._add(Effect("unparsed"), place, None)
            return
        is_own_program = "/" in first.text and not _INSTALLED.search(first.text)
        if is_own_program:
            self._add(Effect("other", first), place, name)
        for effect in programs.effects(name, rest, stdin, has_stdin, is_own_program):
            if isinstance(effect, Run):
                self._run_inner(effect, place, stdin, has_stdin, depth + 1, keeps_directory=name in ("eval", "builtin"))
            elif not (is_own_program and effect == Effect("other")):
                self._add(effect, place, name)

    def _run_inner(
        self, run: Run, place: Place, stdin: str | None, has_stdin: bool, depth: int, *, keeps_directory: bool
    ) -> None:
        self._work += 100 + len(run.command)
        if depth > MAX_DEPTH or self._work > _MAX_WORK:
            raise _TooMuchError
        directory = self.directory
        if run.directory:
            self.directory = join(directory, run.directory.text)
        place = place if run.is_exact else place.inside(NO_RESULT)
        if isinstance(run.command, str):
            unread = None if run.command is stdin else stdin
            self.run(parse_shell(run.command), place._replace(is_piped=has_stdin), depth, unread)
        elif words := _without_assignments(run.command):
            self._program(words, place, stdin, has_stdin and run.is_exact, depth)
        if not keeps_directory:
            self.directory = directory

    def _change_directory(self, name: str, words: Sequence[Word]) -> None:
        target = next((word.text for word in words if word.text == "-" or not word.text.startswith("-")), "~")
        if name == "pushd":
            self._pushed.append(self.directory)
        if name == "popd":
            directory = self._pushed.pop() if self._pushed else UNKNOWN_DIRECTORY
        else:
            directory = self._previous if target == "-" else join(self.directory, target)
        is_usable = len(directory) <= _MAX_PATH_CHARS and "{}" not in directory
        self._previous, self.directory = self.directory, directory if is_usable else UNKNOWN_DIRECTORY

    def _add(self, effect: Effect, place: Place, program: str | None) -> None:
        kind, word, content, is_partial = effect
        path, written, is_resolved = None, None, False
        if word is not None and word.text != "{}":
            if _NO_FILE.fullmatch(word.text):
                return
            if len(word.text) > _MAX_PATH_CHARS or "\n" in word.text or "://" in word.text:
                kind = "unparsed"
            else:
                path, written, is_resolved = tidy(word.text), word.text, word.is_literal and "{}" not in word.text
        if len(self.actions) >= MAX_ACTIONS:
            raise _TooMuchError
        program = program.rpartition("/")[2][:100] if program else None
        fails = place.fails and not is_partial
        action = Action(kind, path, written, is_resolved, place.is_conditional, program, content, place.succeeds, fails)
        self.actions.append(action.within(self.directory))


def _without_assignments(words: Sequence[Word]) -> Sequence[Word]:
    return words[next((i for i, word in enumerate(words) if not _ASSIGNMENT.match(word.text)), len(words)) :]


def _expand_braces(word: Word) -> list[Word]:
    if not word.has_braces or len(word.text) > _MAX_PATH_CHARS or _ASSIGNMENT.match(word.text):
        return [word]
    done: list[str] = []
    waiting = [word.text]
    while waiting:
        if len(done) + len(waiting) > _MAX_BRACE_WORDS:
            return [Word(word.text, False)]
        text = waiting.pop()
        if match := _BRACES.search(text):
            waiting += [text[: match.start()] + part + text[match.end() :] for part in reversed(match[1].split(","))]
        else:
            done.append(text)
    return [Word(text, word.is_literal) for text in dict.fromkeys(done)]


def _printed(name: str, words: Sequence[Word], stdin: str | None) -> str | None:
    """Variables stay as they are written."""
    if name == "tee" or (name == "cat" and all(word.text == "-" for word in words)):
        return stdin
    if name == "echo":
        n_options = next((i for i, word in enumerate(words) if not re.fullmatch("-[neE]+", word.text)), len(words))
        text = " ".join(word.text for word in words[n_options:])
        return unescape(text) if any("e" in word.text for word in words[:n_options]) else text
    if name == "printf" and words:
        template, *values = [word.text for word in words]
        pieces = _FORMAT_FIELD.split(unescape(template))
        n_fields = len(pieces) - 1
        if not n_fields or not values:
            return "".join(pieces)
        if len(values) * len(template) > _MAX_WORK:
            return None
        rounds = (values[start : start + n_fields] for start in range(0, len(values), n_fields))
        return "".join(a + b for row in rounds for a, b in zip(pieces, row + [""] * len(pieces), strict=False))
    return None


def _waits_for_keys(name: str, words: Sequence[Word]) -> bool:
    texts = [word.text for word in words]
    operands = [text for text in texts if not text.startswith("-")]
    if "--version" in texts or "-V" in texts:
        return False
    if name in _EDITORS_AND_PAGERS:
        return not any(text.startswith(("-b", "--batch", "-c", "-es")) for text in texts)
    if name in _PROMPTS_UNLESS_SCRIPTED:
        return not any(text in ("-c", "-e", "-f", "-l", "-batch", "--batch") for text in texts)
    if name == "gpg":
        return "--edit-key" in texts
    if name == "sqlite3":
        return len(operands) <= 1
    return name in _PROMPTS_WITH_NO_OPERAND and not operands and "-v" not in texts
