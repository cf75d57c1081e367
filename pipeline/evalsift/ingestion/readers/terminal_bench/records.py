"""The parts of Terminal-Bench 1's files that are read."""

import re
from typing import Any

from msgspec import Struct, field

RESULTS, METADATA, LOCK, LOG = "results.json", "run_metadata.json", "tb.lock", "run.log"
TRIAL_NAME = re.compile(r"(?P<task>.+?)\.(?P<attempt>\d+)-of-\d+(?:\.(?P<run>.+))?")


class TrialResult(Struct):
    id: str | None = None
    uuid: str | None = None
    trial_name: str | None = None
    task_id: str | None = None
    is_resolved: Any = None
    failure_mode: str | None = None
    parser_results: dict[str, Any] | None = None
    total_input_tokens: Any = None
    total_output_tokens: Any = None
    trial_started_at: str | None = None
    trial_ended_at: str | None = None
    agent_started_at: str | None = None
    agent_ended_at: str | None = None
    test_started_at: str | None = None
    test_ended_at: str | None = None


class RunResults(Struct):
    results: list[TrialResult]
    id: str | None = None
    accuracy: Any = None
    pass_at_k: dict[str, Any] | None = None


class Metadata(Struct):
    uuid: str | None = None
    agent_name: str | None = None
    model_name: str | None = None
    agent_kwargs: dict[str, Any] | None = None
    dataset_name: str | None = None
    dataset_version: str | None = None
    dataset_path: str | None = None
    dataset_size: int | None = None
    task_ids: list[str] | None = None
    n_attempts: int | None = None
    n_concurrent_trials: int | None = None
    commit_hash: str | None = None
    start_time: str | None = None
    end_time: str | None = None


class Lock(Struct):
    harness: dict[str, Any] = field(default_factory=dict)
    agent: dict[str, Any] = field(default_factory=dict)
    run_config: dict[str, Any] = field(default_factory=dict)
    dataset: dict[str, Any] = field(default_factory=dict)
