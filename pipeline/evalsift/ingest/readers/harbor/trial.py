"""Read one trial's folder: its result, its trajectories and its logs."""

from __future__ import annotations

import os
from collections.abc import Iterator

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json
from evalsift.formats.files import read_ends
from evalsift.ingest.reader import Output, Unit
from evalsift.ingest.readers.harbor.atif import Transcript
from evalsift.ingest.readers.harbor.configuration import Setup, setup_of, text_or_none
from evalsift.ingest.readers.harbor.phases import phase_of, set_times
from evalsift.ingest.readers.harbor.records import AgentInfo, ModelInfo, StepResult, TrialConfig, TrialResult
from evalsift.ingest.readers.harbor.tokens import set_trial_usage
from evalsift.ingest.secrets import scrub
from evalsift.ingest.values import make_id, number, split_model, to_json
from evalsift.store.tables import Problem, Row, Score, Signal, Trial

_SCRIPTED_AGENTS = ("oracle", "nop")
_MAIN_TRAJECTORY = f"{os.sep}agent{os.sep}trajectory.json"


def read_trial(unit: Unit, run_id: str | None, out: Output) -> None:
    """A trial with no result is unfinished, and one whose result is broken is unreadable. Neither is counted."""
    result_path, config_path = unit.path + os.sep + "result.json", unit.path + os.sep + "config.json"
    result, status, errors = TrialResult(), "unfinished", []
    if result_path in unit.files:
        try:
            result = load_json(result_path, TrialResult)
            if not (result.trial_name or result.task_name or result.verifier_result or result.exception_info):
                raise UnreadableError(result_path, "not a trial's result: it names no trial, task or reward")
            status = "finished"
        except UnreadableError as error:
            status = "unreadable"
            errors.append(error)
    if result.config is None and config_path in unit.files:
        try:
            result.config = load_json(config_path, TrialConfig)
        except UnreadableError as error:
            errors.append(error)
    add_trial(result, unit, run_id, out, status, errors)


def add_trial(
    result: TrialResult,
    unit: Unit,
    run_id: str | None,
    out: Output,
    status: str = "finished",
    errors: list[UnreadableError] | None = None,
) -> None:
    errors = errors or []
    setup = setup_of(result.config or TrialConfig())
    trial = _identify(result, setup, unit, run_id)
    steps: list[StepResult] = [result, *(result.step_results or ())]
    is_running = result.finished_at is None and not any(s.verifier_result or s.exception_info for s in steps)
    trial.status = "unfinished" if is_running else status
    set_times(trial, result)

    rows: list[Row] = [*_scores(trial, steps, out), *_exceptions(trial, result, steps)]
    rows += _logs(unit, trial, result, errors)
    transcript = Transcript(unit.files, trial.model, trial.provider)
    for path, thread in _trajectories(unit, result):
        transcript.read(path, thread)
    transcript.describe(trial)
    rows += set_trial_usage(trial, steps, transcript)
    rows += transcript.rows()
    if setup.secrets:
        scrub([trial, *rows], setup.secrets)
    out.add_trial(trial, rows)
    for error in errors + transcript.errors:
        out.add(Problem(error.path, error.reason, trial_id=trial.trial_id))


def _identify(result: TrialResult, setup: Setup, unit: Unit, run_id: str | None) -> Trial:
    config = result.config or TrialConfig()
    task = config.task or {}
    info = result.agent_info or AgentInfo()
    model_info = info.model_info or ModelInfo()
    provider, model = setup.provider, setup.model
    if model_info.name:
        provider, model = (
            (model_info.provider, model_info.name) if model_info.provider else split_model(model_info.name)
        )

    run_path = unit.run_path or unit.path
    trial_name = result.trial_name or config.trial_name
    # Harbor ends a trial's name with random characters, so it places the trial even in a copy of the run.
    place = (
        make_id(config.job_id or run_id or os.path.basename(run_path), trial_name) if trial_name else make_id(unit.path)
    )
    task_name = (
        result.task_name
        or text_or_none(task.get("name"))
        or (text_or_none(task.get("path")) or "").rstrip("/").split("/")[-1]
    )
    agent_name = info.name or setup.agent
    return Trial(
        trial_id=result.id or place,
        run_id=run_id or config.job_id or make_id(run_path),
        path=unit.path,
        task=task_name or None,
        task_namespace=task_name.rpartition("/")[0] or None,
        trial_name=trial_name,
        alias_id=place if result.id else None,
        benchmark=result.source or text_or_none(task.get("source")),
        agent=agent_name,
        agent_version=info.version if info.version != "unknown" else None,
        model=model,
        provider=provider,
        is_scripted=agent_name in _SCRIPTED_AGENTS,
        task_checksum=result.task_checksum,
        is_reward_valid=result.reward_valid,
        environment=setup.environment,
        settings=setup.settings,
        limits=setup.limits,
    )


def _scores(trial: Trial, steps: list[StepResult], out: Output) -> Iterator[Score]:
    """Every reward of the trial and its steps. The trial's `reward` is the one so named, or the only one."""
    for step in steps:
        recorded = step.verifier_result.rewards if step.verifier_result else None
        rewards = recorded if isinstance(recorded, dict) else {} if recorded is None else {"reward": recorded}
        for key, raw in rewards.items():
            value = number(raw)
            yield Score(key, value, step=step.step_name, raw_value=None if value == raw else to_json(raw))
        if step is not steps[0] or not rewards:
            continue
        complaint = None
        if "reward" in rewards or len(rewards) == 1:
            raw = rewards.get("reward", next(iter(rewards.values())))
            trial.reward = number(raw)
            if trial.reward is None and raw is not None:
                complaint = f"the reward {raw!r} is not a finite number"
        else:
            complaint = f"none of its rewards is called `reward`; choose one with --scorer: {', '.join(rewards)}"
        if complaint:
            out.add(Problem(trial.path, complaint, "bad_value", trial.trial_id))


def _exceptions(trial: Trial, result: TrialResult, steps: list[StepResult]) -> Iterator[Signal]:
    """Every recorded exception. The trial's error is its own, else that of its first failed step."""
    for step in steps:
        if info := step.exception_info:
            phase = phase_of(info, step, result)
            if trial.error_type is None and trial.error_message is None:
                trial.error_type, trial.error_message, trial.phase = info.exception_type, info.exception_message, phase
            yield Signal("exception", info.exception_message, info.exception_type, phase)
            if info.exception_traceback:
                yield Signal("traceback", info.exception_traceback, info.exception_type, phase)


def _logs(unit: Unit, trial: Trial, result: TrialResult, errors: list[UnreadableError]) -> Iterator[Signal]:
    info = result.exception_info
    for path in unit.files:
        if path.endswith(".json"):
            continue
        folder, _, name = path.rpartition(os.sep)
        if folder != unit.path:
            is_verifier = folder.endswith(f"{os.sep}verifier")
            channel, phase = ("verifier_output", "verifier") if is_verifier else ("agent_log", "agent")
            signal = Signal(channel, None, name, phase)
        elif name != "exception.txt":
            signal = Signal("harness_log", None, name)
        elif info and info.exception_traceback:
            continue  # the file repeats it
        else:
            signal = Signal("traceback", None, trial.error_type, trial.phase)
        try:
            signal.text = read_ends(path)
        except UnreadableError as error:
            errors.append(error)
        if signal.text or signal.channel == "verifier_output":
            yield signal


def _trajectories(unit: Unit, result: TrialResult) -> list[tuple[str, str | None]]:
    """The main trajectory of each step, in order; else the trial's own, which would only repeat the steps'."""
    if unit.files and unit.files[0] == unit.path:
        return [(unit.path, None)]
    own = unit.path + _MAIN_TRAJECTORY
    by_step = {path.split(os.sep)[-3]: path for path in unit.files if path.endswith(_MAIN_TRAJECTORY) and path != own}
    if not by_step:
        return [(own, None)] if own in unit.files else []
    order = [step.step_name for step in result.step_results or ()]
    names = sorted(by_step, key=lambda name: order.index(name) if name in order else len(order))
    return [(by_step[name], name) for name in names]
