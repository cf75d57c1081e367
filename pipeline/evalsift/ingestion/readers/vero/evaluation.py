"""Read an evaluation as a run.

Its trials are the Harbor trials in its artifacts, which have the error messages that its cases lack. A case is read
as a trial only if it has no Harbor trial.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalsift.formats.documents import load_json
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers.harbor.records import TrialResult
from evalsift.ingestion.readers.harbor.trial import Reading, read_trial
from evalsift.ingestion.side_files import listing, load_or_report, peek, peek_json
from evalsift.ingestion.usage import note_repair
from evalsift.ingestion.values import as_dict, as_list, count, flat_json, instant, make_id, number, to_json
from evalsift.store.tables import Problem, ReportedScore, Row, Run, Score, Signal, Trial

RECORD = "evaluation.json"
_RUN_STATUSES = {"success": "finished", "invalid": "finished", "failed": "error", "cancelled": "cancelled"}
_NO_EXCEPTION = "no_rewards_recorded"
_MAX_ATTEMPTS = 10_000
_OFFERS_PASS = re.compile(r"--scorer: (?:.*, )?pass(?:,|$)")
_IN_JOBS = re.compile(r"(.*)[/\\]artifacts[/\\]harbor[/\\](?:retry-(\d+)[/\\])?jobs(?:[/\\]|$)")


class Record(Struct):
    id: str | None = None
    principal: str | None = None
    request: dict[str, Any] = {}
    report: dict[str, Any] = {}
    objective_spec: dict[str, Any] | None = None
    backend_id: str | None = None
    created_at: str | None = None
    completed_at: str | None = None


def load_record(path: str) -> Record:
    record = load_json(path, Record)
    record.id = record.id or make_id(path)
    return record


def stamp(trial: Trial, record: Record) -> Trial:
    """Name the trial after the evaluation. Every candidate has the same agent and model, and is its own system."""
    candidate, cases = as_dict(record.request.get("candidate")), as_dict(record.request.get("evaluation_set"))
    parameters = as_dict(record.request.get("parameters"))
    models = [str(value) for key, value in sorted(parameters.items()) if "model" in key and value]
    trial.run_id = record.id or trial.run_id
    trial.system = " / ".join([str(candidate.get("id") or record.id), *models])
    trial.benchmark = "/".join(str(part) for part in (cases.get("name") or "default", cases.get("partition")) if part)
    trial.agent_version = candidate.get("version") or trial.agent_version
    trial.settings = trial.settings or flat_json(parameters)
    # Only the final re-scoring is trusted. Elsewhere a candidate could fake an outage to drop its hard cases.
    trial.is_trusted = record.principal == "admin"
    return trial


class _Case(Struct):
    case_id: str
    status: str | None = None
    metrics: dict[str, Any] = {}
    input: Any = None
    output: Any = None
    metadata: dict[str, Any] = {}
    errors: list[dict[str, Any]] = []


def read_record(unit: Unit, out: Output) -> None:
    record_path, *others = unit.files
    record, n_cases = load_record(record_path), unit.context["n_cases"]
    _add_run(unit.path, record, out)
    raw_tasks = set(_raw_tasks(unit.path, others[n_cases:]))
    for path in others[:n_cases]:
        case = load_or_report(path, _Case, out)
        if case and (task := _task(case)) not in raw_tasks and not any(raw.endswith(f"/{task}") for raw in raw_tasks):
            for trial, rows in _trials(case, path, record, out):
                out.add_trial(trial, rows)


def _raw_tasks(evaluation: str, results: list[str]) -> Iterator[str]:
    scored_launch = (evaluation, last_launch(evaluation))
    for path in results:
        result = peek_json(path, TrialResult) if launch_of(path) == scored_launch else None
        if result and result.task_name:
            yield result.task_name


def _add_run(path: str, record: Record, out: Output) -> None:
    report, run_id = record.report, record.id or ""
    errors = [each for each in map(as_dict, as_list(report.get("diagnostics"))) if each.get("severity") == "error"]
    error = errors[-1] if errors and report.get("status") != "success" else {}
    limits = as_dict(record.request.get("limits"))
    details = {"principal": record.principal or "system", "status": report.get("status"), "backend": record.backend_id}
    out.add(
        Run(
            run_id,
            path,
            os.path.basename(path),
            status=_RUN_STATUSES.get(str(report.get("status")), "unfinished"),
            started_at=instant(record.created_at),
            finished_at=instant(record.completed_at),
            error_type=error.get("code"),
            error_message=error.get("message"),
            settings=flat_json(
                {"seed": record.request.get("seed"), "error_rate_threshold": limits.get("error_rate_threshold")}
            ),
            details=to_json(details),
        )
    )
    metrics = as_dict(report.get("metrics"))
    for key, metric, denominator in (("score", "mean", "valid"), ("error_rate", "error_rate", "all")):
        if key in metrics:
            out.add(ReportedScore(run_id, metric, number(metrics[key]), None, denominator))


def _task(case: _Case) -> str:
    return str(as_dict(case.output).get("result_task_name") or as_dict(case.input).get("task_name") or case.case_id)


def _trials(case: _Case, path: str, record: Record, out: Output) -> Iterator[tuple[Trial, list[Row]]]:
    attempts, task = _attempts(case, path, record, out), _task(case)
    category = case.metadata.get("error_category") or as_dict(case.output).get("error_category")
    for index, (reward, error_type) in enumerate(attempts):
        trial = Trial(make_id(record.id, case.case_id, index), "", path, task, task.rpartition("/")[0] or None)
        trial.reward, trial.error_type, trial.attempt = reward, error_type, index + 1
        trial.status = "never_attempted" if case.status == "skipped" else "finished"
        trial.is_reward_valid = case.status != "error"
        # With a category, the message only lists the case's exception classes and names its task.
        if case.errors and reward is None and not category:
            trial.error_message = case.errors[-1].get("message")
        _share_usage(trial, case, index, len(attempts))
        rows: list[Row] = [] if reward is None else [Score("score", reward)]
        if category:
            rows.append(Signal("score_reason", None, category))
        yield stamp(trial, record), rows


def _attempts(case: _Case, path: str, record: Record, out: Output) -> list[tuple[float | None, str | None]]:
    """The reward and error of each. A dead attempt carries the failure score, which is no reward."""
    output = as_dict(case.output)
    if dead := as_dict(output.get("dead_exception_types")):
        names = (name for name, n in dead.items() for _ in range(min(count(n) or 1, _MAX_ATTEMPTS)))
        return [(None, None if name == _NO_EXCEPTION else name) for name in names]
    if "dead_exception_types" in output:
        return [(None, "no_trial")]
    if case.status in ("error", "skipped") or case.metadata.get("error_category"):
        return [(None, case.errors[-1].get("code") if case.errors else None)]
    if output.get("aggregate") == "mean" and (detail := as_list(output.get("attempts"))):
        return [(number(each.get("reward")), each.get("exception")) for each in map(as_dict, detail)]
    if scores := sorted((number(score) or 0.0 for score in as_list(output.get("attempt_scores"))), reverse=True):
        n_scored = count(case.metrics.get("n_scored")) or len(scores)
        return [(score if index < n_scored else None, None) for index, score in enumerate(scores)]
    objective = as_dict(as_dict(record.objective_spec).get("selector")).get("metric")
    reward = number(case.metrics.get("score", case.metrics.get(str(objective))))
    if reward is None:
        out.add(Problem(path, "the case has no finite `score`, nor the objective's metric", "bad_value"))
    return [(reward, None)]


def _share_usage(trial: Trial, case: _Case, index: int, n_attempts: int) -> None:
    """A case has one total for all its attempts, which is shared equally so that the sum is kept."""
    totals = (count(case.metrics.get(f"agent_reported_{kind}_tokens")) for kind in ("input", "cached_input", "output"))
    shares = [None if total is None else (total + n_attempts - 1 - index) // n_attempts for total in totals]
    trial.input_tokens, trial.cache_read_tokens, trial.output_tokens = shares
    if n_attempts == 1:
        trial.duration_s = number(case.metrics.get("wall_seconds"))
    elif any(shares):
        note_repair(trial, "case_total_shared")


def launch_of(path: str) -> tuple[str, int] | None:
    """The evaluation whose jobs hold this path, and which launch of Harbor it is from, counting from 1."""
    match = _IN_JOBS.match(path) if "artifacts" in path else None
    return (match[1], int(match[2] or 1)) if match else None


def last_launch(evaluation: str) -> int:
    """A trusted evaluation launches the whole job again if a task got no trial, and scores only the last."""
    names = listing(os.path.join(evaluation, "artifacts", "harbor"))[1]
    return max((int(name[6:]) for name in names if re.fullmatch(r"retry-\d+", name)), default=1)


def raw_results(evaluation: str) -> list[str]:
    base = os.path.join(evaluation, "artifacts", "harbor")
    launches = [base, *(path for path in _subfolders(base) if os.path.basename(path).startswith("retry-"))]
    upper = [path for launch in launches for path in _subfolders(os.path.join(launch, "jobs"))]
    folders = upper + [path for folder in upper for path in _subfolders(folder)]
    return sorted(os.path.join(folder, "result.json") for folder in folders if "result.json" in listing(folder)[0])


def _subfolders(path: str) -> list[str]:
    return [os.path.join(path, name) for name in listing(path)[1] if not name.startswith(".")]


def read_raw_trial(unit: Unit, out: Output) -> None:
    """Read a Harbor trial, and mark it as the evaluation's."""
    *files, record_path = unit.files
    trial, rows, problems = read_trial(Unit(unit.path, tuple(files), unit.run_path), None)
    trial.is_trusted = False
    if record := peek(load_record, record_path):
        stamp(trial, record)
    for row in rows:
        if isinstance(row, Score) and row.scorer == "pass" and row.step is None:  # vero prefers it to `reward`
            trial.reward = row.value
    if unit.context["is_superseded"]:
        trial.status = "superseded"
    Reading(trial, rows, [problem for problem in problems if not _OFFERS_PASS.search(problem.reason)]).add_to(out)
