"""What a trial's configuration says of its agent, sandbox and limits."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

from evalsift.errors import UnreadableError
from evalsift.formats.documents import decode_json
from evalsift.ingest.readers.harbor.records import TrialConfig
from evalsift.ingest.secrets import secret_values, without_environment
from evalsift.ingest.values import as_dict, flat_json, split_model

_LIMIT_KEY = re.compile(r"override_|max_timeout")
_MULTIPLIERS = ("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier")


class Setup(NamedTuple):
    agent: str | None
    provider: str | None
    model: str | None
    environment: str | None
    settings: str | None
    limits: str | None
    secrets: frozenset[str]


def setup_of(config: TrialConfig) -> Setup:
    multipliers = config.timeout_multiplier, config.agent_timeout_multiplier, config.verifier_timeout_multiplier
    return _decoded(bytes(config.agent), bytes(config.environment), bytes(config.verifier), multipliers)


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) else None


@functools.lru_cache(maxsize=64)
def _decoded(raw_agent: bytes, raw_sandbox: bytes, raw_verifier: bytes, multipliers: tuple[float | None, ...]) -> Setup:
    """The trials of a job share these sections, so each is decoded once."""
    agent, sandbox, verifier = map(_section, (raw_agent, raw_sandbox, raw_verifier))
    # The limits are the overrides of a task's own. A multiplier of 1 changes nothing, and is left out.
    limits = {name: value for name, value in zip(_MULTIPLIERS, multipliers, strict=True) if value != 1}
    for name, section in (("agent", agent), ("environment", sandbox), ("verifier", verifier)):
        limits |= {f"{name}.{key}": value for key, value in section.items() if _LIMIT_KEY.match(key)}
    return Setup(
        text_or_none(agent.get("name")) or text_or_none(agent.get("import_path")),
        *split_model(text_or_none(agent.get("model_name"))),
        text_or_none(sandbox.get("type")) or text_or_none(sandbox.get("import_path")),
        flat_json({"import_path": agent.get("import_path"), **without_environment(as_dict(agent.get("kwargs")))}),
        flat_json(limits),
        frozenset(secret for section in (agent, sandbox, verifier) for secret in secret_values(section)),
    )


def _section(raw: bytes) -> dict[str, Any]:
    try:
        return as_dict(decode_json(raw, "config")) if raw else {}
    except UnreadableError:
        return {}
