"""The parts of Harbor's JSON files that are read. Every field is optional, because real files are off-spec."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

from msgspec import UNSET, Raw, Struct, UnsetType, field

from evalsift.errors import UnreadableError
from evalsift.formats.documents import decode_json
from evalsift.ingest.secrets import secret_values, without_environment
from evalsift.ingest.values import as_dict, flat_json, split_model

_ABSENT = Raw()
_LIMIT_KEY = re.compile(r"override_|max_timeout")
_MULTIPLIERS = ("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier")


class Record(Struct, gc=False):
    """A JSON object whose other keys are skipped."""


class Timing(Record):
    started_at: str | None = None
    finished_at: str | None = None


class ExceptionInfo(Record):
    exception_type: str | None = None
    exception_message: str | None = None
    exception_traceback: str | None = None
    occurred_at: str | None = None


class AgentResult(Record):
    n_input_tokens: int | None = None
    n_cache_tokens: int | None = None
    n_output_tokens: int | None = None
    cost_usd: float | None = None
    model_usage: dict[str, AgentResult] | None = None


class VerifierResult(Record):
    rewards: Any = None


class ModelInfo(Record):
    name: str | None = None
    provider: str | None = None


class AgentInfo(Record):
    name: str | None = None
    version: str | None = None
    model_info: ModelInfo | None = None


class TrialConfig(Record):
    trial_name: str | None = None
    job_id: str | None = None
    task: dict[str, Any] | None = None
    agent: Raw = _ABSENT
    environment: Raw = _ABSENT
    verifier: Raw = _ABSENT
    timeout_multiplier: float | None = None
    agent_timeout_multiplier: float | None = None
    verifier_timeout_multiplier: float | None = None


class StepResult(Record):
    step_name: str | None = None
    agent_result: AgentResult | None = None
    verifier_result: VerifierResult | None = None
    exception_info: ExceptionInfo | None = None
    agent_execution: Timing | None = None
    verifier: Timing | None = None


class TrialResult(StepResult):
    id: str | None = None
    trial_name: str | None = None
    task_name: str | None = None
    task_checksum: str | None = None
    source: str | None = None
    config: TrialConfig | None = None
    agent_info: AgentInfo | None = None
    reward_valid: bool | None = None
    started_at: str | None = None
    finished_at: str | UnsetType | None = UNSET
    environment_setup: Timing | None = None
    agent_setup: Timing | None = None
    step_results: list[StepResult] | None = None


class EvalStats(Record):
    n_trials: int | None = None
    metrics: list[dict[str, Any]] = []
    pass_at_k: dict[str, Any] = {}
    reward_stats: dict[str, dict[str, list[str]]] = {}
    exception_stats: dict[str, list[str]] = {}


class JobStats(AgentResult):
    n_retries: int | None = None
    evals: dict[str, EvalStats] = {}


class JobResult(Timing):
    n_total_trials: int | None = None
    stats: JobStats = field(default_factory=JobStats)
    trial_results: list[TrialResult] = []


class Metrics(Record):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None
    extra: dict[str, Any] | None = None


class FinalMetrics(Record):
    total_prompt_tokens: int | None = None
    total_completion_tokens: int | None = None
    total_cached_tokens: int | None = None
    total_cost_usd: float | None = None


class Call(Record):
    tool_call_id: str | None = None
    function_name: str | None = None
    arguments: Any = None


class SubagentRef(Record):
    trajectory_id: str | None = None
    trajectory_path: str | None = None


class Extra(Record):
    """What converters put in the free-form `extra` of a step, a result or an agent."""

    cwd: str | None = None
    is_sidechain: bool | None = None
    stop_reason: str | None = None
    tool_result_is_error: bool | None = None
    is_error: bool | None = field(default=None, name="isError")
    exec_exit_code: int | None = None
    exit_code: int | None = None
    tool_call_id: str | None = None


class Result(Record):
    source_call_id: str | None = None
    content: Any = None
    subagent_trajectory_ref: list[SubagentRef] | None = None
    extra: Extra | None = None


class Observation(Record):
    results: list[Result] | None = None


class Step(Record):
    source: str | None = None
    timestamp: str | None = None
    model_name: str | None = None
    message: Any = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    is_copied_context: bool | None = None
    extra: Extra | None = None


class TrajectoryAgent(Record):
    name: str | None = None
    version: str | None = None
    model_name: str | None = None
    extra: Extra | None = None


class Trajectory(Record):
    trajectory_id: str | None = None
    session_id: str | None = None
    agent: TrajectoryAgent | None = None
    steps: list[Step] | None = None
    final_metrics: FinalMetrics | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list[Trajectory] | None = None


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
