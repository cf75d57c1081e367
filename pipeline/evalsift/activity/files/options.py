"""Sort a command's words into options and operands, by what `programs.toml` says of its program."""

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalsift.activity.files.commands import Word


@dataclass(frozen=True)
class Syntax:
    """One entry of `programs.toml`, which explains the fields."""

    operands: Sequence[str] = ()
    pattern: Sequence[str] = ()
    default: Sequence[str] = ()
    values: Sequence[str] = ()
    pairs: Sequence[str] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    inline: Sequence[str] = ()
    style: Sequence[str] = ()

    @functools.cached_property
    def valued(self) -> frozenset[str]:
        return frozenset((*self.values, *self.pairs, *self.reads, *self.writes, *self.inline))


@dataclass(slots=True)
class Arguments:
    """`flags` holds every option that was given, short ones singly; `values` those with a value, in order."""

    operands: list[Word] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    values: list[tuple[str, Word]] = field(default_factory=list)

    def has(self, *options: str) -> bool:
        return not self.flags.isdisjoint(options)

    def values_of(self, *options: str) -> list[Word]:
        return [value for option, value in self.values if option in options]


@functools.cache
def syntaxes(section: str) -> dict[str, Syntax]:
    """The `program` or `wrapper` entries, by name."""
    entries = tomllib.loads(Path(__file__).with_name("programs.toml").read_text(encoding="utf-8"))[section]
    by_name: dict[str, Syntax] = {}
    for entry in entries:
        fields = {key: value.split() for key, value in entry.items()}
        by_name |= dict.fromkeys(fields.pop("names"), Syntax(**fields))
    return by_name


def parse(words: Sequence[Word], syntax: Syntax, *, stop_at_operand: bool = False) -> Arguments:
    """Read `words` as getopt would. With `stop_at_operand`, options after the first operand are operands too."""
    found = Arguments()
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        if word.text == "--":
            break
        if not word.text.startswith("-") or word.text == "-":
            found.operands.append(word)
            if stop_at_operand:
                break
            continue
        option, attached = _split_option(word.text, syntax, found.flags)
        if attached is not None:
            found.values.append((option, Word(attached, word.is_literal)))
        elif option in syntax.valued and waiting:
            found.values.append((option, waiting.pop()))
            if option in syntax.pairs:
                del waiting[-1:]
        if stop_at_operand and option == "-m" and option in syntax.valued:  # the rest belongs to Python's module
            break
    found.operands += reversed(waiting)
    return found


def _split_option(text: str, syntax: Syntax, flags: set[str]) -> tuple[str, str | None]:
    """The last option in a word such as `-rnA2` or `--lines=2`, and the value attached to it."""
    if text.startswith("--") or text in syntax.valued:
        option, equals, value = text.partition("=")
        flags.add(option)
        return option, value if equals else None
    for index, letter in enumerate(text[1:], start=2):
        flags.add(option := f"-{letter}")
        if option in syntax.valued:
            return option, text[index:] or None
        if letter == "." or "words" in syntax.style:  # a dot starts the suffix in `-i.bak`
            break
    return option, None
