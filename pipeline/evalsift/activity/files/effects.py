"""What a command does, and two general ways to tell: from `programs.toml`, or from the look of its words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalsift.activity.files.commands import Word
from evalsift.activity.files.options import Arguments, Syntax, parse

_MAX_BARE_WORDS = 2
_NO_PATH = re.compile(r"[\s=|;<>\\]|^[\w+.-]+:|^[-+]|^[0-9.,:x%+-]*[0-9][A-Za-z%]?$|^[\w.-]+@[\w.-]+$")
_LOOKS_LIKE_PATH = re.compile(r"/|\.[A-Za-z]\w{0,7}$|^\.{1,2}$|^[~$]")
_OUTPUT_OPTION = re.compile(r"-o|--?out(?:put)?(?:[-_]?(?:file|dir|path))?")


class Effect(NamedTuple):
    """Something done to the file `word`, or to files unknown. `is_partial`: a failure may have spared this one."""

    kind: str
    word: Word | None = None
    content: str | None = None
    is_partial: bool = False


class Run(NamedTuple):
    """Another command, or a script, that this one runs. `is_exact`: the two succeed or fail together."""

    command: Sequence[Word] | str
    directory: Word | None = None
    is_exact: bool = True


class Call(NamedTuple):
    """A command. `stdin` is its input if the script spells that out, and `has_stdin` whether it is given any."""

    name: str
    words: Sequence[Word]
    syntax: Syntax
    stdin: str | None
    has_stdin: bool

    def parsed(self, *, stop_at_operand: bool = False) -> Arguments:
        return parse(self.words, self.syntax, stop_at_operand=stop_at_operand)


Effects = Iterator[Effect | Run]


def by_table(call: Call, arguments: Arguments, kinds: Sequence[str] = (), default: Sequence[str] = ()) -> Effects:
    syntax = call.syntax
    kinds = kinds or syntax.operands
    operands = arguments.operands[1:] if syntax.pattern and not arguments.has(*syntax.pattern) else arguments.operands
    found = [Effect("read", word) for word in arguments.values_of(*syntax.reads)]
    outputs = [Effect("write", word) for word in arguments.values_of(*syntax.writes)]
    if kinds[0] in ("paths", "opaque"):
        found += guessed(operands, must_look_like_path=True) if kinds[0] == "paths" else []
        yield from found + outputs or [Effect("other")]
        return
    # Finding no match, or a difference, is a failure too; and one bad operand fails a command that handled the rest.
    is_partial = len(operands) > 1 or call.name.endswith(("grep", "rg", "ag", "diff", "cmp"))
    content = call.stdin if call.name == "tee" else None
    given = [(kinds[min(index, len(kinds) - 1)], word) for index, word in enumerate(operands)]
    given = [pair for pair in given if pair[0] != "skip"] or [(kinds[-1], Word(x)) for x in default or syntax.default]
    yield from found
    yield from (Effect(kind, word, content, is_partial) for kind, word in given)
    yield from outputs


def guessed(words: Sequence[Word], *, must_look_like_path: bool) -> list[Effect]:
    """`other` for each word that could be a path."""
    words = [_without_test_name(word) if "::" in word.text else word for word in words]
    return [
        Effect("other", word)
        for word in words
        if word.text and not _NO_PATH.search(word.text) and (not must_look_like_path or _looks_like_path(word))
    ]


def _without_test_name(word: Word) -> Word:
    path = word.text.partition("::")[0]
    return Word(path, word.is_literal or not re.search(r"[$`*?\[~]", path))


def _looks_like_path(word: Word) -> bool:
    return bool(_LOOKS_LIKE_PATH.search(word.text)) and not _NO_PATH.search(word.text)


def operands_of_unknown(words: Sequence[Word], *, must_look_like_path: bool = False) -> list[Effect]:
    """A word after an option may be its value, so there it counts only if it looks like a path."""
    found, option = [], None
    must_look_like_path |= sum(word.text.isalpha() for word in words) > _MAX_BARE_WORDS  # subcommands, or prose
    for word in words:
        if word.text.startswith("-"):
            option, equals, value = word.text.partition("=")
            if not equals:
                continue
            word = Word(value, word.is_literal)
        guess = guessed([word], must_look_like_path=must_look_like_path or option is not None)
        found += [Effect("write", word)] if guess and option and _OUTPUT_OPTION.fullmatch(option) else guess
        option = None
    return found
