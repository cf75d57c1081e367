"""The parts of Harbor's JSON files that are read. Every field is optional, because real files are off-spec."""

from __future__ import annotations

import re
from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType, field

from evalsift.formats.documents import decode_json

TrialConfig = dict[str, Raw]
"""A trial's configuration, with each section left undecoded."""
LastItems = list[Raw] | dict[str, Any] | str | float | bool | None
"""A field of unknown name, with the items of a list left undecoded."""
_FLAGS_A_FAILURE = re.compile(
    r"(?i)(?!no_)(?:\w+_)?(?:failed|errored|crashed|timed_out)|(?:build_|compile_)?error|timeout"
)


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
    n_cache_write_tokens: int | None = None  # Harbor has no such field, but an agent's own stream does
    model_usage: dict[str, AgentResult] | None = None
    metadata: dict[str, LastItems] | None = None


class VerifierResult(Record):
    rewards: Any = None


class ModelInfo(Record):
    name: str | None = None
    provider: str | None = None


class AgentInfo(Record):
    name: str | None = None
    version: str | None = None
    model_info: ModelInfo | None = None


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


class Release(Record):
    version: str | None = None


class JobLock(Record):
    harbor: Release = field(default_factory=Release)
    trials: Raw = Raw()
    """A configuration for each planned trial. It is decoded only for a job that did not finish."""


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
    extra: dict[str, Any] | None = None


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
    model_name: str | None = None
    extra: Extra | None = None


class Trajectory(Record):
    trajectory_id: str | None = None
    agent: TrajectoryAgent | None = None
    steps: list[Step] | None = None
    final_metrics: FinalMetrics | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list[Trajectory] | None = None


def with_last_items(fields: dict[str, LastItems]) -> dict[str, Any]:
    """The fields, with each list cut to its last item, decoded."""
    return {
        key: [decode_json(bytes(value[-1]), "")] if isinstance(value, list) and value else value
        for key, value in fields.items()
    }


def rewards_of(step: StepResult) -> dict[str, Any]:
    recorded = step.verifier_result.rewards if step.verifier_result else None
    return recorded if isinstance(recorded, dict) else {} if recorded is None else {"reward": recorded}


def main_reward(rewards: dict[str, Any]) -> Any:
    return rewards.get(main_key(rewards) or "")


def main_key(rewards: dict[str, Any]) -> str | None:
    """`reward`, or the only key, unless that flags a failure: `{"build_failed": 1}` is no pass."""
    key = next(iter(rewards)) if len(rewards) == 1 else "reward"
    return None if key not in rewards or (rewards[key] == 1 and _FLAGS_A_FAILURE.fullmatch(key)) else key
