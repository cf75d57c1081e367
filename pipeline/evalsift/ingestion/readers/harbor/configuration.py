"""What a trial's configuration says: which agent ran, on what terms, and where the trial belongs."""

import functools
import os
import re
from typing import Any, NamedTuple

from evalsift.ingestion.readers.harbor.records import TrialConfig, TrialResult
from evalsift.ingestion.secrets import secret_values
from evalsift.ingestion.side_files import listing, peek_json
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.values import as_dict, decoded, flat_json, split_model, text_or_none

_MAX_SIBLINGS = 64
_OF_ONE_TRIAL = ("task", "trial_name", "trials_dir", "job_id", "source_trial")
_LIMIT_KEY = re.compile(r"override_(?!error)|max_timeout|.*timeout_multiplier|.*_enforcement_policy")
_IRRELEVANT = {
    *("schema_version", "artifacts", "verifier", "install_only", "override_error_policy"),
    *("name", "model_name", "user_agent.env", "*.n_concurrent", "*.concurrency_group"),
    *("*.include_logs", "*.exclude_logs", "*.model_api_key_name", "*.skip_model_parsing"),
    *(f"environment.{key}" for key in ("type", "import_path", "force_build", "delete", "stream", "env")),
    "environment.suppress_override_warnings",
}
# Any other value of an environment variable might be a secret, or an address that changes from run to run.
_PLAIN_VALUE = re.compile(r"-?\d{1,7}(?:\.\d+)?|true|false|on|off|none|minimal|low|medium|x?high|max", re.I)
_SECRET_NAME = re.compile(r"KEY|SECRET|PASS|AUTH|CRED|TOKEN(?!S)|(?:^|_)(?:PIN|PWD?|ID|PORT)(?:_|$)", re.I)


class Setup(NamedTuple):
    agent: str | None
    provider: str | None
    model: str | None
    environment: str | None
    settings: str | None
    limits: str | None
    secrets: frozenset[str]
    is_scored: bool
    user_model: tuple[str | None, str | None] | None
    """The provider and model of the simulated user, if there is one."""


def setup_of(config: TrialConfig) -> Setup:
    return _setup(tuple([(key, bytes(raw)) for key, raw in config.items() if key not in _OF_ONE_TRIAL]))


def part_of(config: TrialConfig, key: str) -> Any:
    return decoded(bytes(config[key]).decode(errors="replace")) if key in config else None


def name_to_run_by(task: dict[str, Any]) -> str:
    """The name that `--include-task-name` matches: a package's own, else the folder's, whatever task.toml says."""
    folder = (text_or_none(task.get("path")) or "").replace("\\", "/").rstrip("/").rpartition("/")[2]
    return text_or_none(task.get("name")) or folder.strip(".")


def own_name_of(setup: Setup, job_path: str) -> str | None:
    """What the agent calls itself. Only a result says so, where the configuration gives a class to import."""
    if ":" in (setup.agent or ""):
        for name in sorted(listing(job_path)[1])[:_MAX_SIBLINGS]:
            other = peek_json(os.path.join(job_path, name, "result.json"), TrialResult) or TrialResult()
            if other.agent_info and other.agent_info.name and setup_of(other.config or {}).agent == setup.agent:
                return other.agent_info.name
    return setup.agent


@functools.lru_cache(maxsize=64)
def _setup(sections: tuple[tuple[str, bytes], ...]) -> Setup:
    """The trials of a job share these sections, so each is decoded once."""
    config = {key: decoded(raw.decode(errors="replace")) for key, raw in sections}
    agent, sandbox, verifier, user = (
        as_dict(config.get(name)) for name in ("agent", "environment", "verifier", "user_agent")
    )
    parts = {"": config, "agent.": agent, "environment.": sandbox, "verifier.": verifier}
    # The limits are the overrides of a task's own. A multiplier of 1 changes nothing, and is left out.
    limits = {
        prefix + key: value
        for prefix, part in parts.items()
        for key, value in part.items()
        if _LIMIT_KEY.match(key) and value != "auto" and not (key.endswith("multiplier") and value == 1)
    }
    options = _options(config) | {"environment": _options(sandbox), "user_agent": _options(user), "agent": None}
    options |= _options(agent) | {"kwargs": None, "env": None} | as_dict(agent.get("kwargs"))
    options |= _plain_variables(agent, "env.") | _plain_variables(sandbox, "environment.env.")
    return Setup(
        text_or_none(agent.get("name")) or text_or_none(agent.get("import_path")),
        *split_model(text_or_none(agent.get("model_name"))),
        text_or_none(sandbox.get("type")) or text_or_none(sandbox.get("import_path")),
        settings_json(options, _IRRELEVANT),
        flat_json(limits),
        frozenset(secret for section in (agent, sandbox, verifier, user) for secret in secret_values(section)),
        is_scored=config.get("install_only") is not True and verifier.get("disable") is not True,
        user_model=split_model(text_or_none(user.get("model_name"))) if user else None,
    )


def _options(section: dict[str, Any]) -> dict[str, Any]:
    """Without limits, and without switches that are off: an older release, which lacks them, ran the same."""
    return {key: value for key, value in section.items() if value is not False and not _LIMIT_KEY.match(key)}


def _plain_variables(section: dict[str, Any], prefix: str) -> dict[str, str]:
    """The environment variables that are plainly options, such as `MAX_THINKING_TOKENS=8000`."""
    return {
        prefix + name: str(value)
        for name, value in as_dict(section.get("env")).items()
        if _PLAIN_VALUE.fullmatch(str(value)) and not _SECRET_NAME.search(name)
    }
