"""Read one trial's folder: its result, the times of its phases, its trajectories and its logs."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json
from evalsift.formats.text import BOOLEAN_WORDS
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers.harbor.atif import Transcript
from evalsift.ingestion.readers.harbor.configuration import (
    Setup,
    name_to_run_by,
    own_name_of,
    part_of,
    setup_of,
)
from evalsift.ingestion.readers.harbor.logs import File, files_of, read_logs
from evalsift.ingestion.readers.harbor.records import (
    AgentInfo,
    ExceptionInfo,
    ModelInfo,
    StepResult,
    Timing,
    TrialConfig,
    TrialResult,
    main_key,
    rewards_of,
)
from evalsift.ingestion.readers.harbor.streams import read_stream
from evalsift.ingestion.readers.harbor.tokens import set_trial_usage, user_usage
from evalsift.ingestion.secrets import scrub
from evalsift.ingestion.side_files import problem_of
from evalsift.ingestion.usage import note_repair
from evalsift.ingestion.values import (
    SCRIPTED_AGENTS,
    as_dict,
    elapsed,
    instant,
    make_id,
    number,
    split_model,
    text_or_none,
    to_json,
)
from evalsift.store.tables import Problem, Row, Score, Signal, Trial

_MAIN_TRAJECTORIES = ("agent/trajectory.json", "artifacts/trajectory.json", "artifacts/logs/artifacts/trajectory.json")
_MAY_BE_STREAM = re.compile(r"agent/(?:[^/]+\.(?:txt|log|jsonl|ndjson)|command-\d+/stdout\.txt)")
_ZONE_STEP_S = 900  # every time zone is a whole number of quarter hours from UTC
_PHASE_BY_NAME = (
    ("environment_setup", re.compile("EnvironmentStart|SandboxBuild|Healthcheck")),
    ("agent_setup", re.compile("AgentSetup")),
    ("verifier", re.compile("Verifier|RewardFile|AddTestsDir|DownloadVerifierDir")),
    ("agent", re.compile("AgentTimeout")),
)
_VERIFIER_FRAME = re.compile(
    r", in (?:_run_verification|_verify_with_retry|_run_verifier|_run_shared_verifier|verify)\n"
)
_AGENT_FRAME = re.compile(r", in (?:_execute_agent|_run_agent\w*)\n")


class Reading(NamedTuple):
    """All that was read of one trial."""

    trial: Trial
    rows: list[Row]
    problems: list[Problem]

    def add_to(self, out: Output) -> None:
        out.add_trial(self.trial, self.rows)
        for problem in self.problems:
            problem.trial_id = self.trial.trial_id
            out.add(problem)


def read_trial(unit: Unit, run_id: str | None) -> Reading:
    """A trial with no result is unfinished, and one whose result is broken is unreadable. Neither is counted."""
    result_path, config_path = unit.path + os.sep + "result.json", unit.path + os.sep + "config.json"
    result, status, problems = TrialResult(), "unfinished", []
    if result_path in unit.files:
        try:
            result = load_json(result_path, TrialResult)
            if not (result.trial_name or result.task_name or result.verifier_result or result.exception_info):
                raise UnreadableError(result_path, "not a trial's result: it names no trial, task or reward")
            status = "finished"
        except UnreadableError as error:
            status = "unreadable"
            problems.append(problem_of(error))
    if result.config is None and config_path in unit.files:
        try:
            result.config = load_json(config_path, TrialConfig)
        except UnreadableError as error:
            problems.append(problem_of(error))
    return reading_of(result, unit, run_id, status, problems)


def reading_of(result: TrialResult, unit: Unit, run_id: str | None, status: str, problems: list[Problem]) -> Reading:
    """The trial that `result` describes, with the rest of the unit's files. `problems` holds those met so far."""
    setup = setup_of(result.config or {})
    trial = _identify(result, setup, unit, run_id)
    steps: list[StepResult] = [result, *(result.step_results or ())]
    is_running = result.finished_at is None and not any(s.verifier_result or s.exception_info for s in steps)
    trial.status = "unfinished" if is_running else status
    set_times(trial, result)
    if trial.regrade_of:
        trial.duration_s = None  # that of the grading alone

    rows: list[Row] = [*_scores(trial, steps, problems), *_exceptions(trial, result, steps)]
    if not setup.is_scored and trial.reward is None and trial.status != "unreadable":
        trial.status = "not_scored"
    files = _in_order(files_of(unit), result)
    rows += read_logs(files, trial, result, problems)
    transcript = Transcript(unit.files, trial.model, trial.provider)
    if setup.user_model:
        rows += user_usage(result.agent_result, setup.user_model)
        result.agent_result = None
    trajectories = _trajectories(unit, files)
    for path, thread in trajectories:
        transcript.read(path, thread)
    if not any(thread is None for _, thread in trajectories):
        read_already = {thread for _, thread in trajectories}
        for step in result.step_results or [result]:
            if step.step_name not in read_already:
                rows += _read_stream(trial, step, files, transcript)
    transcript.describe(trial)
    rows += set_trial_usage(trial, steps, transcript)
    rows += transcript.rows()
    if setup.secrets:
        scrub([trial, *rows], setup.secrets)
    return Reading(trial, rows, problems + transcript.problems)


def _identify(result: TrialResult, setup: Setup, unit: Unit, run_id: str | None) -> Trial:
    config = result.config or {}
    task, job_id = as_dict(part_of(config, "task")), text_or_none(part_of(config, "job_id"))
    info = result.agent_info or AgentInfo()
    model_info = info.model_info or ModelInfo()
    provider, model = setup.provider, setup.model
    if model_info.name:
        provider, model = (
            (model_info.provider, model_info.name) if model_info.provider else split_model(model_info.name)
        )

    run_path = unit.run_path or unit.path
    trial_name = result.trial_name or text_or_none(part_of(config, "trial_name"))
    # Harbor ends a trial's name with random characters, so it places the trial even in a copy of the run.
    place = make_id(job_id or run_id or os.path.basename(run_path), trial_name) if trial_name else make_id(unit.path)
    own_id = result.id
    if not (own_id or job_id or run_id) and (result.verifier_result or result.exception_info):
        # A home-made name such as `task__1` recurs in each seed's folder.
        own_id = make_id(place, result.started_at or (rewards_of(result), result.agent_result))
    name_to_run = name_to_run_by(task)
    task_name = result.task_name or name_to_run
    agent_name = info.name or (own_name_of(setup, run_path) if unit.run_path else setup.agent)
    benchmark = result.source or text_or_none(task.get("source"))
    origin = as_dict(part_of(config, "source_trial"))
    return Trial(
        trial_id=own_id or place,
        run_id=run_id or job_id or make_id(run_path),
        path=unit.path,
        task=task_name or None,
        task_namespace=task_name.rpartition("/")[0] or None,
        trial_name=trial_name,
        alias_id=place if own_id else None,
        benchmark=benchmark,
        fingerprint="/".join(filter(None, (benchmark, agent_name, model))),
        agent=agent_name,
        agent_version=info.version if info.version != "unknown" else None,
        model=model,
        provider=provider,
        is_scripted=agent_name in SCRIPTED_AGENTS,
        task_checksum=result.task_checksum,
        is_reward_valid=result.reward_valid,
        environment=setup.environment,
        settings=setup.settings,
        limits=setup.limits,
        name_to_run=name_to_run if name_to_run not in ("", task_name) else None,
        regrade_of=text_or_none(origin.get("trial_id")) if origin.get("action") == "regrade" else None,
    )


def _scores(trial: Trial, steps: list[StepResult], problems: list[Problem]) -> Iterator[Score]:
    """Every reward of the trial and its steps. The trial's `reward` is the one so named, or the only one."""
    for step in steps:
        rewards = rewards_of(step)
        for key, raw in rewards.items():
            value = _reward(raw)
            yield Score(key, value, step=step.step_name, raw_value=None if value == raw else to_json(raw))
        if step is not steps[0] or not rewards:
            continue
        complaint = None
        if (main := main_key(rewards)) is not None:
            raw = rewards[main]
            trial.reward = _reward(raw)
            if list(rewards) != ["reward"]:
                trial.metric_name = main
                trial.has_other_metrics = len(rewards) > 1
            if trial.reward is None and raw is not None:
                complaint = f"the reward {raw!r} is not a finite number"
                if len(rewards) == 1 and isinstance(raw, str | list | dict):  # a null would count as a failure
                    trial.status = "unreadable"
        else:
            complaint = f"none of its rewards is called `reward`; choose one with --scorer: {', '.join(rewards)}"
        if complaint:
            problems.append(Problem(trial.path, complaint, "bad_value"))


def _reward(raw: object) -> float | None:
    value = number(raw)
    return number(BOOLEAN_WORDS.get(raw.strip().lower())) if value is None and isinstance(raw, str) else value


def _exceptions(trial: Trial, result: TrialResult, steps: list[StepResult]) -> Iterator[Signal]:
    """Every recorded exception. The trial's error is its own, else that of the step that ended it, else the first."""
    # Harbor stops at a step that failed without a reward, and averages the rewards of those before it.
    is_aborted = len(steps) > 1 and steps[-1].exception_info is not None and not rewards_of(steps[-1])
    trial.is_reward_partial = is_aborted and bool(rewards_of(result))
    for step in steps:
        if info := step.exception_info:
            phase = phase_of(info, step, result)
            is_first = trial.error_type is None and trial.error_message is None
            if is_first or (is_aborted and step is steps[-1] and not result.exception_info):
                trial.error_type, trial.error_message, trial.phase = info.exception_type, info.exception_message, phase
            yield Signal("exception", info.exception_message, info.exception_type, phase, step.step_name)
            if info.exception_traceback:
                yield Signal("traceback", info.exception_traceback, info.exception_type, phase, step.step_name)


def _in_order(files: list[File], result: TrialResult) -> list[File]:
    """The trial's own files, then those of each step in the order in which the steps ran."""
    if not result.step_results:
        return files
    order = {step.step_name: index for index, step in enumerate([result, *result.step_results])}
    return sorted(files, key=lambda file: order.get(file.step, len(order)))


def _trajectories(unit: Unit, files: list[File]) -> list[tuple[str, str | None]]:
    """The main trajectory of each step; else the trial's own, which would only repeat the steps'."""
    if unit.files and unit.files[0] == unit.path:
        return [(unit.path, None)]
    found = [(file.path, file.step) for file in files if file.within in _MAIN_TRAJECTORIES]
    return [(path, step) for path, step in found if step] or found


def _read_stream(trial: Trial, step: StepResult, files: list[File], transcript: Transcript) -> list[Row]:
    """Read the agent's own stream of events in place of a trajectory, and return the limit that ended it, if any."""
    logs = (file for file in files if file.step == step.step_name and _MAY_BE_STREAM.fullmatch(file.within))
    for file in sorted(logs, key=lambda file: file.within.count("/")):  # a command's output only repeats the log
        try:
            stream = read_stream(file.path, step.agent_result)
        except (UnreadableError, MemoryError) as error:
            transcript.problems.append(problem_of(error, file.path))
            break
        if stream is None:
            continue
        transcript.add(stream.trajectory, step.step_name)
        transcript.has_replies_apart &= stream.has_replies_apart
        if stream.usage:
            step.agent_result = stream.usage
            note_repair(trial, "stream_cut_short" if stream.is_usage_partial else "totals_from_stream")
        return [Signal("limit", None, stream.limit, "agent", step.step_name)] if stream.limit else []
    return []


def set_times(trial: Trial, result: TrialResult) -> None:
    started_at = instant(result.started_at)
    finished_at = instant(result.finished_at)
    # Older results give local time with no zone here, and UTC for the phases.
    setup_at = instant(result.environment_setup.started_at) if result.environment_setup else None
    if started_at is not None and setup_at is not None and not _has_zone(result.started_at):
        offset = round((setup_at - started_at) / _ZONE_STEP_S) * _ZONE_STEP_S
        started_at += offset
        if finished_at is not None and not _has_zone(result.finished_at):
            finished_at += offset
    trial.started_at, trial.finished_at = started_at, finished_at
    trial.duration_s = elapsed(started_at, finished_at)
    trial.environment_setup_s, trial.agent_setup_s = _seconds(result.environment_setup), _seconds(result.agent_setup)
    for step in result.step_results or [result]:
        trial.agent_s = _plus(trial.agent_s, _seconds(step.agent_execution))
        trial.verifier_s = _plus(trial.verifier_s, _seconds(step.verifier))


def phase_of(info: ExceptionInfo, step: StepResult, result: TrialResult) -> str | None:
    """The last phase entered, except that the verifier also runs after some errors of the agent."""
    for phase, pattern in _PHASE_BY_NAME:
        if pattern.match(info.exception_type or ""):
            return phase
    if step is result and result.step_results:
        step = result.step_results[-1]
    if step.verifier and step.agent_execution:
        return _agent_or_verifier(info, step.agent_execution, step.verifier)
    entered = (
        ("verifier", step.verifier),
        ("agent", step.agent_execution),
        ("agent_setup", result.agent_setup),
        ("environment_setup", result.environment_setup),
    )
    return next((phase for phase, timing in entered if timing), None)


def _agent_or_verifier(info: ExceptionInfo, agent: Timing, verifier: Timing) -> str:
    traceback = info.exception_traceback or ""
    if _VERIFIER_FRAME.search(traceback):
        return "verifier"
    if _AGENT_FRAME.search(traceback) or info.exception_type == "NonZeroAgentExitCodeError":
        return "agent"
    occurred_at, agent_end, verifier_end = map(instant, (info.occurred_at, agent.finished_at, verifier.finished_at))
    if occurred_at is None or agent_end is None or verifier_end is None:
        return "agent"
    # `occurred_at` is in an unstated zone, so only its place within the quarter hour can be compared.
    return (
        "agent"
        if (occurred_at - agent_end + 1) % _ZONE_STEP_S <= (occurred_at - verifier_end + 1) % _ZONE_STEP_S
        else "verifier"
    )


def _seconds(timing: Timing | None) -> float | None:
    return elapsed(instant(timing.started_at), instant(timing.finished_at)) if timing else None


def _plus(earlier: float | None, span: float | None) -> float | None:
    return earlier if span is None else (earlier or 0) + span


def _has_zone(text: object) -> bool:
    return isinstance(text, str) and (text.endswith("Z") or text[-6:-5] in ("+", "-"))
