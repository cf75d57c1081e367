"""Read a job's own files: what was planned, and the scores that Harbor printed."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalsift.formats.documents import decode_json, load_json
from evalsift.formats.files import is_file
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers.harbor.configuration import name_to_run_by, own_name_of, part_of, setup_of
from evalsift.ingestion.readers.harbor.records import EvalStats, JobLock, JobResult, TrialConfig, TrialResult
from evalsift.ingestion.readers.harbor.trial import reading_of
from evalsift.ingestion.secrets import without_environment
from evalsift.ingestion.side_files import listing, load_or_report, peek_json, read_or_report
from evalsift.ingestion.values import SCRIPTED_AGENTS, as_dict, as_list, instant, make_id, number, text_or_none, to_json
from evalsift.store.tables import ReportedScore, ReportedTrial, Run, Trial

_FIRST_TO_DROP_INVALID_REWARDS = (0, 26)
_NAME_CHARS = 32  # of the task, in the name of a trial


def read_job(unit: Unit, run_id: str, out: Output) -> None:
    paths = {os.path.basename(path): path for path in unit.files}
    result = load_or_report(paths.get("result.json"), JobResult, out) or JobResult()
    lock = load_or_report(paths.get("lock.json"), JobLock, out) or JobLock()
    config = read_or_report(load_json, paths.get("config.json"), out)
    version = lock.harbor.version
    out.add(
        Run(
            run_id,
            unit.path,
            os.path.basename(unit.path),
            harness_version=version,
            status="finished" if result.finished_at else "unfinished",
            started_at=instant(result.started_at),
            finished_at=instant(result.finished_at),
            n_planned=result.n_total_trials,
            n_erased_retries=result.stats.n_retries,
            input_tokens=result.stats.n_input_tokens or None,
            output_tokens=result.stats.n_output_tokens or None,
            reported_cost_usd=result.stats.cost_usd or None,
            settings=to_json(without_environment(config)),
            fingerprint=_fingerprint(as_dict(config)),
        )
    )
    for group, stats in result.stats.evals.items():
        _add_reported(run_id, group, stats, _denominator(version), out)
    for embedded in result.trial_results:
        if not (embedded.trial_name and is_file(os.path.join(unit.path, embedded.trial_name, "result.json"))):
            reading_of(embedded, Unit(unit.files[0], (), unit.path), run_id, "finished", []).add_to(out)
    if result.n_total_trials and not result.finished_at and bytes(lock.trials).startswith(b"["):
        for trial in _never_started(unit.path, run_id, result, lock):
            out.add_trial(trial)


def _fingerprint(config: dict[str, Any]) -> str | None:
    """A job that was started from a copy of another's folder has that job's id."""
    models = sorted(str(as_dict(agent).get("model_name")) for agent in as_list(config.get("agents")))
    return make_id(config.get("job_name"), models)[:8] if config.get("job_name") or models else None


def _never_started(path: str, run_id: str, result: JobResult, lock: JobLock) -> Iterator[Trial]:
    """The planned trials that have no folder, and that the job's result does not name."""
    started: Counter[tuple[str, str | None, str | None]] = Counter()
    names = {name for stats in result.stats.evals.values() for name in _listed(stats)}
    names.update(embedded.trial_name for embedded in result.trial_results if embedded.trial_name)
    for folder in listing(path)[1]:
        if config := _config_in(os.path.join(path, folder)):
            setup = setup_of(config)
            started[name_to_run_by(as_dict(part_of(config, "task"))), setup.agent, setup.model] += 1
            names.discard(text_or_none(part_of(config, "trial_name")) or folder)
        else:
            names.add(folder)
    only_named = Counter(name.rpartition("__")[0] for name in names)

    own_names: dict[str | None, str | None] = {}
    for index, config in enumerate(decode_json(bytes(lock.trials), os.path.join(path, "lock.json"), list[TrialConfig])):
        task, setup = as_dict(part_of(config, "task")), setup_of(config)
        name = name_to_run_by(task)
        stem = name.rpartition("/")[2][:_NAME_CHARS].rstrip("_-")
        if started[name, setup.agent, setup.model]:
            started[name, setup.agent, setup.model] -= 1
        elif only_named[stem]:
            only_named[stem] -= 1
        elif name and setup.is_scored and not part_of(config, "source_trial"):
            if setup.agent not in own_names:
                own_names[setup.agent] = own_name_of(setup, path)
            trial = Trial(make_id(run_id, "planned", index), run_id, path, name, name.rpartition("/")[0] or None)
            trial.status, trial.benchmark = "never_attempted", text_or_none(task.get("source"))
            trial.agent, trial.provider, trial.model = own_names[setup.agent], setup.provider, setup.model
            trial.settings, trial.limits = setup.settings, setup.limits
            trial.is_scripted = trial.agent in SCRIPTED_AGENTS
            yield trial


def _config_in(folder: str) -> TrialConfig | None:
    if (config := peek_json(os.path.join(folder, "config.json"), TrialConfig)) is not None:
        return config
    return (peek_json(os.path.join(folder, "result.json"), TrialResult) or TrialResult()).config


def _listed(stats: EvalStats) -> Iterator[str]:
    for by_value in (*stats.reward_stats.values(), stats.exception_stats):
        for names in by_value.values():
            yield from names


def _denominator(version: object) -> str | None:
    if not (match := re.match(r"(\d+)\.(\d+)", str(version))):
        return None
    return "valid" if (int(match[1]), int(match[2])) >= _FIRST_TO_DROP_INVALID_REWARDS else "all"


def _add_reported(run_id: str, group: str, stats: EvalStats, denominator: str | None, out: Output) -> None:
    key = "reward" if "reward" in stats.reward_stats else next(iter(stats.reward_stats), "reward")
    rewards = {name: number(value) for value, names in stats.reward_stats.get(key, {}).items() for name in names}
    errors = {name: error_type for error_type, names in stats.exception_stats.items() for name in names}
    for name in sorted(rewards.keys() | errors.keys()):
        out.add(ReportedTrial(run_id, name, rewards.get(name), errors.get(name), group))

    figures = {name: value for metric in reversed(stats.metrics) for name, value in metric.items()}
    if "mean" not in figures and key in figures:  # with several reward keys, each has its own mean
        figures["mean"] = figures.pop(key)
    figures |= {f"pass@{k}": value for k, value in stats.pass_at_k.items()}
    for name, value in figures.items():
        out.add(ReportedScore(run_id, name, number(value), stats.n_trials, denominator, group, key))
