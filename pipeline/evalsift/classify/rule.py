"""What a rule, a cause and a rule set are. Their fields are the keys of a rule file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec

from evalsift.store.tables.transcripts import CHANNELS as STORED_CHANNELS

Blame = Literal["model", "infra", "config", "unknown"]
SETUP_PHASES = ("environment_setup", "agent_setup")
PHASES = (*SETUP_PHASES, "agent", "verifier", "unknown")
TRANSCRIPT_CHANNELS = {
    "tool_output": "What a tool call returned. `name` is the harness's name for the call's failure, if any.",
    "tool_input": "The arguments of a tool call, as JSON. `name` is the tool.",
    "assistant": "What the model said.",
    "last_message": "The last thing that it said.",
    "reasoning": "Its recorded reasoning.",
    "prompt": "The system and user messages that set the task.",
    "user": "Every message in the user's role: the task, a simulated user's turns, the scaffold's reminders.",
    "answer": "The answer, as the harness extracted it.",
    "expected": "The reference answer, or the expected actions.",
    "explanation": "A scorer's explanation. `name` is the scorer.",
}
STEP_CHANNELS = (*TRANSCRIPT_CHANNELS, "exit_code", "last_commands", "verifier_ending")
CHANNELS = {
    "error": "What an exception, a retry, an ending or the agent's log says went wrong, with the chained exceptions "
    "and without the prompt, the command line or the agent's own output.",
    **STORED_CHANNELS,
    **TRANSCRIPT_CHANNELS,
    "exit_code": "A non-zero exit code of a tool call, as `exit code N`.",
    "last_commands": "The arguments of the last tool call that got an answer of its own, and of those after it.",
    "verifier_ending": "The column `verifier_error`: the error among the last lines of a verifier that ran no test.",
}
NAMED_CHANNELS = ("exception", "run_error", "retry", "limit", "stop_reason", "score_reason", "ending")
"""A pattern sees these as `name: text`."""
Example = str | dict[str, Any]


class Cause(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A cause and its policy. What is left out follows from the blame."""

    blame: Blame | None = None
    description: str = ""
    phrase: str = ""  # completes "trials were lost to"
    is_retryable: bool | None = None
    is_terminating: bool | None = None
    is_forgeable: bool | None = None


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A test on a trial. It gives a `cause`, or a `flag`, or is a mark that only other rules refer to."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    description: str = ""
    cause: str | None = None
    blame: Blame | None = None
    flag: str | None = None
    channel: str | list[str] = "exception"
    pattern: str | list[str] = []
    exclude: str | list[str] = []
    error_type: str | list[str] = []
    phase: str | list[str] = []
    first: str | None = None
    last: Annotated[int, msgspec.Meta(ge=1)] | None = None
    when: str | None = None
    requires: str | list[str] = []
    unless: str | list[str] = []
    evidence: str | None = None
    is_forgeable: bool | None = None
    is_terminating: bool | None = None
    matches: list[Example] = []
    misses: list[Example] = []

    @property
    def reads_text(self) -> bool:
        return bool(self.pattern or self.error_type or self.phase)

    @property
    def channels(self) -> list[str]:
        return listed(self.channel) if self.reads_text else []

    @property
    def needs(self) -> list[str]:
        """The rules that it refers to."""
        return [*listed(self.requires), *listed(self.unless)]


@dataclass(frozen=True)
class RuleSet:
    """Rules in the order in which they read one text.

    `ranks` decides between the readings of different texts, lowest first. `files` gives each rule's file, and
    `reassigned` the causes whose blame or policy the user changed. `untrusted_cause` replaces a forgeable `infra`
    verdict on a trial whose log says that it is not trusted. `not_from_endings` are the causes that a field or a last
    line, whose meaning is only guessed, cannot give when it is read as an error.
    """

    rules: tuple[Rule, ...]
    causes: dict[str, Cause]
    ranks: dict[str, int]
    files: dict[str, str]
    reassigned: frozenset[str] = frozenset()
    untrusted_cause: str | None = None
    not_from_endings: frozenset[str] = frozenset()

    def place_of(self, rule: Rule) -> str:
        """How a message about the rule opens."""
        return f"In {self.files[rule.name]}, rule {rule.name!r}"


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def expanded(pattern: str, fragments: Mapping[str, str | list[str]], within: tuple[str, ...] = ()) -> str:
    """`pattern` with each `{{name}}` written out. A name that is unknown, or refers to itself, is a KeyError."""

    def written_out(found: re.Match[str]) -> str:
        if found[1] in within:
            raise KeyError(found[1])
        return f"(?:{expanded('|'.join(listed(fragments[found[1]])), fragments, (*within, found[1]))})"

    return re.sub(r"\{\{(\w+)\}\}", written_out, pattern)
