"""Read a job's own files: what was planned, and the scores that Harbor printed."""

import os
import re
from typing import Any

from evalsift.formats.documents import load_json
from evalsift.ingest.reader import Output, Unit
from evalsift.ingest.readers.harbor.records import EvalStats, JobResult
from evalsift.ingest.readers.harbor.trial import add_trial
from evalsift.ingest.secrets import without_environment
from evalsift.ingest.side_files import read_or_report
from evalsift.ingest.values import as_dict, instant, number, to_json
from evalsift.store.tables import ReportedScore, ReportedTrial, Run

_FIRST_TO_DROP_INVALID_REWARDS = (0, 26)


def read_job(unit: Unit, run_id: str, out: Output) -> None:
    result = _load(unit, "result.json", JobResult, out) or JobResult()
    version = as_dict(as_dict(_load(unit, "lock.json", Any, out)).get("harbor")).get("version")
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
            settings=to_json(without_environment(_load(unit, "config.json", Any, out))),
        )
    )
    for group, stats in result.stats.evals.items():
        _add_reported(run_id, group, stats, _denominator(version), out)
    for embedded in result.trial_results:
        if not (embedded.trial_name and os.path.isfile(os.path.join(unit.path, embedded.trial_name, "result.json"))):
            add_trial(embedded, Unit(unit.files[0], (), unit.path), run_id, out)


def _load(unit: Unit, name: str, shape: Any, out: Output) -> Any:
    path = os.path.join(unit.path, name)
    return read_or_report(lambda path: load_json(path, shape), path if path in unit.files else None, out)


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

    figures = {name: value for metric in stats.metrics for name, value in metric.items()}
    if "mean" not in figures and key in figures:  # with several reward keys, each has its own mean
        figures["mean"] = figures.pop(key)
    figures |= {f"pass@{k}": value for k, value in stats.pass_at_k.items()}
    for name, value in figures.items():
        out.add(ReportedScore(run_id, name, number(value), stats.n_trials, denominator, group, key))
