"""Split a shell script into simple commands, and an outline of how they are combined.

tree-sitter-bash misreads many ordinary words and redirections: `sed s/a$/b/`, `cat <<EOF > f; ls`, a line that
starts with a backslash. So these are lifted out here, and `grammar` parses only the outline, in which each simple
command is one letter: `cd lib && cat a.py | wc -l` is `X && X | X`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

COMMAND, TEST = "X", "T"
MAX_DEPTH = 16

_TOKEN = re.compile(
    r"(?:[ \t\r]|\\\n)*+(?:"
    r"(?P<redirect>[0-9]{0,3}(?:<<<|<<-?|<[&>]|>[>|&]|[<>](?!\())|&>>?)"
    r"|(?P<plain>[^\s|&;()<>'\"`$\\#*?\[{~]++(?=[ \t\r\n|&;)]|\Z))"
    r"|(?P<operator>\n|&&|\|[|&]?|;;&?|;&?|[&()])"
    r"|(?P<comment>#.*)|(?P<end>\Z)|(?P<word>))"
)
_UNQUOTED = re.compile(r"[^ \t\r\n|&;()<>'\"`$\\]+")
_QUOTED = re.compile(r'[^"`$\\]+')
_PARAMETER = re.compile(r"\$(?:\w+|[@*#?$!-])")
_ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_GLOB = re.compile(r"[*?]|\[[^\[\]]+\]|\{\w+\.\.")
_EMPTY_PARENTHESES = re.compile(r"[ \t]*\)")
_FUNCTION_NAME = re.compile(r"[ \t]*[^\s(){]*(?:[ \t]*\([ \t]*\))?")
_TIME_OPTION = re.compile(r"(?:[ \t]+-p\b)?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_OPENERS = {"if", "while", "until", "{"}
_CLOSERS = {"fi", "done", "}", "esac"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "elif", "else", "do", "!", "time", "for", "select", "case", "function"}
_SYNTAX_ERROR = "| | ;"
_CONTINUERS = ("&&", "||", "|", "|&")


class Word(NamedTuple):
    """A word less its quotes. It is not literal if the shell would expand a variable, glob or command in it."""

    text: str
    is_literal: bool = True
    has_braces: bool = False


@dataclass(slots=True)
class Redirect:
    """`body` is the text of a here-document."""

    operator: str
    target: Word
    body: str | None = None


@dataclass(slots=True)
class Command:
    """A simple command. `inner` holds the scripts of its substitutions, which run first."""

    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    inner: list[Lexed] = field(default_factory=list)


@dataclass(slots=True)
class Lexed:
    """A script. `breaks` are the offsets at which a shell runs what it has read so far.

    `outlines` has one for the text up to each break, and one for any rest. `is_unfinished`: the text ends in a quote.
    """

    outlines: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    breaks: list[int] = field(default_factory=list)
    is_unfinished: bool = False


class _UnfinishedError(Exception):
    """The text ends inside a quote or a substitution, or is nested too deeply."""


def lex(text: str, depth: int = 0) -> Lexed:
    """Never raises: the whole commands that come before a fault are kept."""
    lexer = _Lexer(text, 0, depth)
    try:
        lexer.read_script()
    except _UnfinishedError:
        lexer.lexed.is_unfinished = True
        return lexer.lexed
    return lexer.finish()


def unescape(text: str) -> str:
    """`text` with the common backslash escapes of `printf` and `$'...'` decoded."""
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), text)


class _Lexer:
    def __init__(self, text: str, position: int, depth: int) -> None:
        self.text, self.position, self.depth = text, position, depth
        self.lexed = Lexed()
        self._outline: list[str] = []
        self._command = Command()
        self._open: list[str] = []
        self._documents: list[tuple[Command, Redirect, bool]] = []
        self._in_header = False

    def finish(self) -> Lexed:
        self._end_outline()
        return self.lexed

    def _end_outline(self) -> None:
        if self._outline:
            self.lexed.outlines.append(" ".join(self._outline))
            self._outline = []

    def read_script(self, in_substitution: bool = False) -> None:
        if self.depth > MAX_DEPTH:
            raise _UnfinishedError
        while True:
            kind, token = self._token()
            if kind == "word":
                self._add_word(token)
            elif kind == "redirect":
                self._add_redirect(token.text)
            elif kind == "end":
                if in_substitution:
                    raise _UnfinishedError
                self._end_command()
                return
            elif token.text == ")" and in_substitution and "(" not in self._open:
                self._end_command()
                return
            else:
                self._add_operator(token.text)

    def _token(self) -> tuple[str, Word]:
        while True:
            match = _TOKEN.match(self.text, self.position)
            assert match and match.lastgroup  # the last alternative is empty
            self.position, kind = match.end(), match.lastgroup
            if kind == "word":
                return kind, self._word()
            if kind != "comment":
                return "word" if kind == "plain" else kind, Word(match[kind])

    def _add_word(self, word: Word) -> None:
        command = self._command
        if self._in_header and word.text == "do" and len(command.words) <= 1:
            self._add_operator(";")
            self._outline.append("do")
        elif command.words or self._in_header:
            command.words.append(word)
        elif word.text in _KEYWORDS and self.text.endswith(word.text, 0, self.position):
            self._end_command()
            self._add_keyword(word.text)
        else:
            command.words.append(word)
            if word.text == "[[":
                self._skip_to("]]")

    def _add_keyword(self, keyword: str) -> None:
        if keyword in ("for", "select"):
            # Only the substitutions in a loop's header matter, so it stands as the condition of a `while`.
            keyword, self._in_header = "while", True
        elif keyword == "case":
            self._skip_to("in")
            self._open.append(keyword)
            self._outline.append("case w in")
            self._read_case_pattern()
            return
        elif keyword in ("function", "time"):
            skipped = (_FUNCTION_NAME if keyword == "function" else _TIME_OPTION).match(self.text, self.position)
            self.position = skipped.end() if skipped else self.position
            self._outline += ["f()"] * (keyword == "function")
            return
        if keyword in _OPENERS:
            self._open.append(keyword)
        elif keyword in _CLOSERS:
            del self._open[-1:]
        self._outline.append(keyword)

    def _read_case_pattern(self) -> None:
        while (text := self._next_text()) == "\n":
            self._read_documents()
        if text == "esac":
            self._add_keyword(text)
        else:
            self._skip_to(")")
            self._outline.append("w)")

    def _skip_to(self, last: str) -> None:
        while self._next_text() != last:
            pass

    def _next_text(self) -> str:
        kind, token = self._token()
        if kind == "end":
            raise _UnfinishedError
        return token.text

    def _add_operator(self, operator: str) -> None:
        if operator == "(" and not self._add_parenthesis():
            return
        self._end_command()
        if operator == "\n":
            is_whole = self._read_documents()
            if self._outline and self._outline[-1] in (*_CONTINUERS, "f()"):
                return
            if is_whole and not self._open:
                self.lexed.breaks.append(self.position)
                self._end_outline()
            if not self._outline or self._outline[-1] == "\n":
                return
        elif operator == ")":
            del self._open[-1:]
        self._outline.append(operator)
        if operator in (";;", ";&", ";;&") and self._open[-1:] == ["case"]:
            self._outline[-1] = ";;"
            self._read_case_pattern()

    def _add_parenthesis(self) -> bool:
        """Handle arithmetic and `name()`. True if it opens a subshell instead."""
        words = self._command.words
        if not words and self.text.startswith("(", self.position):
            start, self.position = self.position, self._after_brackets(self.position - 1, "()")
            if self.text.endswith("))", 0, self.position):
                words.append(Word("[["))
                return False
            self.position = start
        elif len(words) == 1 and (match := _EMPTY_PARENTHESES.match(self.text, self.position)):
            self.position = match.end()
            self._command = Command()
            self._outline.append("f()")
            return False
        self._outline += [_SYNTAX_ERROR] * bool(words)
        self._open.append("(")
        return True

    def _add_redirect(self, operator: str) -> None:
        start = self.position
        kind, target = self._token()
        if kind != "word":
            self.position = start
            self._outline.append(_SYNTAX_ERROR)
            return
        self._command.redirects.append(redirect := Redirect(operator, target))
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            redirect.body = ""
            is_quoted = any(char in self.text[start : self.position] for char in "'\"\\")
            self._documents.append((self._command, redirect, is_quoted))

    def _end_command(self) -> None:
        command = self._command
        if self._in_header:
            command.words, self._in_header = [Word(":")], False
        if command.words:
            self._outline.append(TEST if command.words[0].text in ("[", "[[", "test") else COMMAND)
        elif command.redirects:
            follows_group = self._outline and (self._outline[-1] in _CLOSERS or self._outline[-1] == ")")
            self._outline.append(f">{COMMAND}" if follows_group else COMMAND)
        else:
            return
        self.lexed.commands.append(command)
        self._command = Command()

    def _read_documents(self) -> bool:
        """Read the bodies of the here-documents on the line just ended. False if one runs to the end of the text."""
        is_whole = True
        for command, redirect, is_quoted in self._documents:
            tabs = "\t*" if redirect.operator.endswith("-") else ""
            last_line = re.compile(rf"^{tabs}{re.escape(redirect.target.text)}\r?$\n?", re.MULTILINE)
            found = last_line.search(self.text, self.position)
            is_whole = bool(found and found[0].endswith("\n"))
            end, after = found.span() if found else (len(self.text),) * 2
            body, self.position = self.text[self.position : end], after
            redirect.body = re.sub(r"(?m)^\t+", "", body) if tabs else body
            if not is_quoted and any(mark in body for mark in ("$(", "`", "\\")):
                redirect.body = self._expand_document(command, redirect.body)
        self._documents = []
        return is_whole

    def _expand_document(self, command: Command, body: str) -> str:
        inner = _Lexer(body, 0, self.depth + 1)
        inner._command = command
        try:
            return inner._double_quoted(in_document=True).text
        except _UnfinishedError:
            command.inner.append(Lexed(is_unfinished=True))
            return body

    def _word(self) -> Word:
        text, start = self.text, self.position
        parts: list[str] = []
        is_literal, has_braces = not text.startswith("~", start), False
        while self.position < len(text):
            at = self.position
            char = text[at]
            if match := _UNQUOTED.match(text, at):
                self.position = match.end()
                part = Word(match[0], not _GLOB.search(match[0]))
                has_braces |= "{" in match[0]
            elif char == "'":
                if (end := text.find("'", at + 1)) < 0:
                    raise _UnfinishedError
                part, self.position = Word(text[at + 1 : end]), end + 1
            elif char == '"':
                self.position += 1
                part = self._double_quoted()
            elif char == "\\":
                part, self.position = Word(text[at + 1 : at + 2].strip("\n")), min(at + 2, len(text))
            elif text.startswith("$'", at):
                if not (match := _ANSI_STRING.match(text, at)):
                    raise _UnfinishedError
                part, self.position = Word(unescape(match[1])), match.end()
            elif char in "$`":
                part = self._expansion()
            elif char in "<>" and at == start:
                self._substitute(at + 2)
                part = Word("/dev/fd/63")
            elif char == "(" and at > start and text[at - 1] in "=?*+@!":  # an array, or an extended glob
                self.position = self._after_brackets(at, "()")
                part = self._with_substitutions(at, 1)
            else:
                break
            parts.append(part.text)
            is_literal &= part.is_literal
        return Word("".join(parts), is_literal, has_braces)

    def _double_quoted(self, in_document: bool = False) -> Word:
        text, parts, is_literal = self.text, [], True
        while self.position < len(text):
            at = self.position
            if match := _QUOTED.match(text, at):
                parts.append(match[0])
                self.position = match.end()
            elif text[at] == '"':
                self.position += 1
                if not in_document:
                    return Word("".join(parts), is_literal)
                parts.append('"')
            elif text[at] == "\\":
                char, self.position = text[at + 1 : at + 2], at + 2
                is_special = char in "$`\\\n" or (char == '"' and not in_document)
                parts.append(char.strip("\n") if is_special else "\\" + char)
            else:
                part = self._expansion()
                parts.append(part.text)
                is_literal &= part.is_literal
        if not in_document:
            raise _UnfinishedError
        return Word("".join(parts), is_literal)

    def _expansion(self) -> Word:
        """What starts at a `$` or a backtick, as it is written."""
        text, at = self.text, self.position
        if text[at] == "`":
            if not (match := _BACKTICKS.match(text, at)):
                raise _UnfinishedError
            self._command.inner.append(lex(re.sub(r"\\([`$\\])", r"\1", match[1]), self.depth + 1))
            self.position = match.end()
        elif text.startswith(("$((", "${"), at):
            self.position = self._after_brackets(at + 1, "{}" if text[at + 1] == "{" else "()")
            return self._with_substitutions(at, 2)
        elif text.startswith("$(", at):
            self._substitute(at + 2)
        elif match := _PARAMETER.match(text, at):
            self.position = match.end()
        else:
            self.position += 1
            return Word("$")
        return Word(text[at : self.position], False)

    def _with_substitutions(self, start: int, n_opening: int) -> Word:
        """The text from `start`, which is not looked into except for the commands that it runs."""
        text = self.text[start : self.position]
        if "$(" in text[n_opening:] or "`" in text:
            if self.depth > MAX_DEPTH:
                raise _UnfinishedError
            self._expand_document(self._command, text[n_opening:])
        return Word(text, False)

    def _substitute(self, start: int) -> None:
        inner = _Lexer(self.text, start, self.depth + 1)
        inner.read_script(in_substitution=True)
        self.position = inner.position
        self._command.inner.append(inner.finish())

    def _after_brackets(self, start: int, pair: str) -> int:
        n_open = 0
        for match in re.compile(rf"\\.|[{pair}]").finditer(self.text, start):
            n_open += (match[0] == pair[0]) - (match[0] == pair[1])
            if n_open == 0:
                return match.end()
        raise _UnfinishedError
