"""The settings that shape every number, as `evalsift.toml` and the command line give them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field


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
    """What `--system-depth` and `--benchmark` said about one ingested path."""

    system_depth: int | None = None
    benchmark: str | None = None


class Settings(Section, frozen=True):
    """Everything that a store remembers. Paths are absolute."""

    pass_threshold: Annotated[float, Meta(ge=-1e300, le=1e300)] = 1.0
    scorer: str | None = None
    invalid_threshold: Annotated[float, Meta(gt=0, le=1)] = 0.1
    min_coverage: Annotated[float, Meta(ge=0, le=1)] = 0.5
    system_depth: Annotated[int, Meta(ge=0)] | None = None
    benchmark: str | None = None
    aliases: Aliases = field(default_factory=Aliases)
    rules: list[str] = []
    overrides: str | None = None
    causes: dict[str, Any] = {}
    tasks: list[str] = []
    endings: dict[str, str] = {}
    prices: dict[str, Any] = {}
    price_aliases: dict[str, str] = {}
    watch: Watch = field(default_factory=Watch)
    table: dict[str, Any] = {}
    naming: dict[str, Naming] = {}
    rule_sets_seen: list[str] = []


def rule_set_name(sources: Sequence[str]) -> str:
    """What the rules from these built-in sets and files are called in `verdicts.rule_set`."""
    return "+".join(PurePath(source).name for source in sources) or "default"
