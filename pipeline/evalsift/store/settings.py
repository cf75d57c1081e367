"""The settings that shape every number, as `evalsift.toml` and the command line give them."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, field

from evalsift.errors import UsageError
from evalsift.wording import suggest

S = TypeVar("S", bound=msgspec.Struct)
Reward = Annotated[float, Meta(ge=-1e300, le=1e300)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of `evalsift.toml`. A misspelt key is refused."""


class Aliases(Section, frozen=True):
    """Each maps a name as found to the name to use."""

    benchmark: dict[str, str] = {}
    system: dict[str, str] = {}
    agent: dict[str, str] = {}
    model: dict[str, str] = {}
    task: dict[str, str] = {}


class Watch(Section, frozen=True):
    """Directories inside the sandbox whose use is reported."""

    roots: list[str] = []
    working_directory: str | None = None
    names: list[str] = []


class Naming(Section, frozen=True):
    """The options given with one ingested path. `system` keeps the name of a run that left its `system_depth`."""

    system_depth: int | None = None
    system: str | None = None
    benchmark: str | None = None
    scorer: str | None = None
    pass_threshold: Reward | None = None
    tasks: list[str] | None = None


class Scoring(Section, frozen=True):
    """How one benchmark's trials are scored. What it leaves out follows the settings for all benchmarks."""

    scorer: str | None = None
    pass_threshold: Reward | None = None
    pass_categories: list[str] | None = None
    lower_is_better: bool = False


class Tag(Section, frozen=True):
    """A pattern that becomes a column of `trials`. `tool` is a pattern for the name of the tool that was called."""

    pattern: str | list[str]
    channel: str | list[str] = []
    exclude: str | list[str] = []
    tool: str | None = None


class Settings(Section, frozen=True):
    """Everything that a store remembers. Paths are absolute."""

    given_pass_threshold: Reward | None = field(default=None, name="pass_threshold")
    scorer: str | None = None
    benchmarks: dict[str, Scoring] = {}
    invalid_threshold: Annotated[float, Meta(gt=0, le=1)] = 0.1
    min_coverage: Annotated[float, Meta(ge=0, le=1)] = 0.5
    system_depth: Annotated[int, Meta(ge=0)] | None = None
    benchmark: str | None = None
    aliases: Aliases = field(default_factory=Aliases)
    rules: list[str] = []
    overrides: str | list[str] | None = None
    causes: dict[str, Any] = {}
    tasks: list[str] = []
    endings: dict[str, str] = {}
    prices: dict[str, Any] = {}
    price_aliases: dict[str, str] = {}
    watch: Watch = field(default_factory=Watch)
    table: dict[str, Any] = {}
    mappings: dict[str, dict[str, Any]] = {}
    charts: dict[str, Any] = {}
    tags: dict[str, str | Tag] = {}
    annotations: dict[str, Annotated[str, Meta(pattern=r"^[0-9a-f]+$")]] = {}
    naming: dict[str, Naming] = {}

    @property
    def pass_threshold(self) -> float:
        """The least reward that passes, on a benchmark that has a pass mark and none of its own."""
        return 1.0 if self.given_pass_threshold is None else self.given_pass_threshold

    @property
    def override_files(self) -> list[str]:
        """Where two speak of one trial, the later holds."""
        return list(filter(None, self.overrides if isinstance(self.overrides, list) else [self.overrides]))

    @property
    def linked_files(self) -> list[str]:
        """The rule and override files, of which the store keeps copies."""
        return [path for path in (*self.rules, *self.override_files) if PurePath(path).is_absolute()]

    @property
    def task_lists(self) -> list[str]:
        """Those for the whole store, then those given with a path."""
        return list(dict.fromkeys([*self.tasks, *(path for own in self.naming.values() for path in own.tasks or ())]))


def converted(values: object, kind: type[S], place: str, advice: str = "") -> S:
    """What a user wrote, as a struct. A mistake is refused in a message that opens with `place`."""
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        unknown = re.fullmatch("Object contains unknown field `(.*)`", str(error))
        hint = suggest(unknown[1], kind.__struct_encode_fields__) if unknown else ""
        raise UsageError(f"{place}: {str(error).replace('$.', '')}.{hint}{advice}") from error


def rule_set_name(sources: Sequence[str]) -> str:
    """What the rules from these built-in sets and files are called in `verdicts.rule_set`."""
    return "+".join(PurePath(source).name for source in sources) or "default"
