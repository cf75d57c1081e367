"""Turn an episode's folder into a trial. `details` holds what `sql/nftbench/` computes NFTBench's metrics from."""

import os
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.nftbench import result as results
from evalsift.ingestion.readers.nftbench.bank import BENCHMARK, EXPECTED_ENDINGS
from evalsift.ingestion.readers.nftbench.discovery import RESULT, TRANSCRIPT
from evalsift.ingestion.readers.nftbench.result import text_of
from evalsift.ingestion.readers.nftbench.seed import Seed
from evalsift.ingestion.readers.nftbench.transcript import Transcript, read_transcript
from evalsift.ingestion.side_files import read_or_report
from evalsift.ingestion.usage import Usage, note_repair, set_usage, total
from evalsift.ingestion.values import as_dict, elapsed, flat_json, make_id, to_json
from evalsift.store.tables import Problem, Row, Score, Signal, Trial

_LIMITS = {"max_tool_calls": "turn", "max_transactions": "turn", "max_gas_total": "cost"}


def read_episode(out: Output, seed: Seed, name: str, has_result: bool, has_transcript: bool, n_retries: int) -> Trial:
    path = os.path.join(seed.path, name)
    trial = Trial(make_id(seed.run_id, name), seed.run_id, path, name, status="unfinished", trial_name=name)
    result: dict[str, Any] = {}
    if has_result:
        result = read_or_report(_load_result, os.path.join(path, RESULT), out, trial.trial_id) or {}
        trial.status = "finished" if result else "unreadable"
    transcript = Transcript(wall_source="")
    if has_transcript:
        transcript = read_transcript(os.path.join(path, TRANSCRIPT), seed.model, seed.provider)
    for problem in transcript.problems:
        problem.trial_id = trial.trial_id
        out.add(problem)

    _identify(trial, seed, result)
    trial.n_erased_retries = n_retries or None
    usage = total(transcript.usages)
    _measure(trial, seed, transcript, usage)
    rows = _record_result(trial, result)
    if result.get("status") == "scored" and trial.reward is None:
        reason = f"`success` is {result.get('success')!r}, neither true nor false"
        out.add(Problem(os.path.join(path, RESULT), reason, "bad_value", trial.trial_id))
    if results.is_spend_cap_stop(result):
        trial.status = "unfinished" if transcript.usages else "never_attempted"
        trial.stop_reason = "spend_cap"
    trial.details = to_json(_details(seed, result, transcript, usage))
    out.add_trial(trial, rows + transcript.rows)
    return trial


def add_unstarted(out: Output, seed: Seed, name: str) -> Trial:
    trial = Trial(make_id(seed.run_id, name), seed.run_id, seed.path, name, status="never_attempted", trial_name=name)
    _identify(trial, seed, {})
    out.add_trial(trial)
    return trial


def _load_result(path: str) -> dict[str, Any]:
    result = as_dict(load_json(path))
    if "status" not in result:
        raise UnreadableError(path, "not an NFTBench result: it has no `status`")
    return result


def _identify(trial: Trial, seed: Seed, result: dict[str, Any]) -> None:
    trial.task = text_of(result.get("instance_id")) or trial.task
    trial.slot_id = make_id(BENCHMARK, seed.config, seed.tier, seed.name, trial.task)
    trial.revision = float(result.get("status") == "scored")
    trial.benchmark, trial.system, trial.seed = BENCHMARK, seed.config, seed.name
    trial.agent, trial.agent_version, trial.is_scripted = seed.agent, seed.version, seed.is_scripted
    trial.model, trial.provider, trial.settings = seed.model, seed.provider, seed.settings
    trial.label, trial.tier = text_of(result.get("label")), seed.tier


def _measure(trial: Trial, seed: Seed, transcript: Transcript, usage: Usage) -> None:
    """Counts that a damaged transcript would understate are left unknown."""
    trial.started_at = transcript.started_at
    trial.finished_at = None if transcript.started_at is None else transcript.finished_at
    if transcript.wall_source == "events" and trial.started_at is not None:
        ends = [end for start, end in seed.events.spans.get(trial.trial_name or "", ()) if start >= trial.started_at]
        trial.finished_at = max([*ends, trial.finished_at or 0])
    trial.duration_s = elapsed(trial.started_at, trial.finished_at)
    trial.limits = flat_json(transcript.budget)
    if transcript.problems:
        note_repair(trial, "damaged_transcript")
    elif not transcript.is_empty:
        trial.n_tool_calls, trial.n_model_calls = transcript.calls_by_name.total(), len(transcript.usages)
        trial.n_messages = None if transcript.is_trace else transcript.n_messages
        set_usage(trial, Usage(0, 0, 0, 0, 0, 0.0) if transcript.is_trace and seed.is_scripted else usage)
        if usage.input_tokens is not None and any(each.input_tokens is None for each in transcript.usages):
            note_repair(trial, "calls_without_usage")


def _record_result(trial: Trial, result: dict[str, Any]) -> list[Row]:
    """Set the reward, the ending and the error, and return the scores and signals. Tool output is never a signal:
    the faults in it are injected by the task."""
    report = as_dict(result.get("report"))
    rows: list[Row] = []
    if type(result.get("success")) is bool:
        trial.reward = float(result["success"])
        rows.append(Score("success", trial.reward))
    for grader, verdict in report.items():
        if type(passed := as_dict(verdict).get("pass")) is bool:
            rows.append(Score(grader, float(passed)))
    trial.ending = report.get("terminal") if report.get("terminal") in tuple(EXPECTED_ENDINGS.values()) else None
    trial.stop_reason = text_of(report.get("stop_reason")) or text_of(result.get("error_kind"))
    trial.error_type, trial.error_message = results.split_error(result)
    if trial.error_type == "CLIFailure":
        trial.phase = "agent"
    if (trial.stop_reason or "").startswith("budget_exhausted"):
        budget = (trial.stop_reason or "").partition(":")[2].strip()
        rows.append(Signal("limit", trial.stop_reason, _LIMITS.get(budget, "turn"), "agent"))
    elif result.get("error_kind") == "context_limit":
        rows.append(Signal("limit", trial.error_message, "context", "agent"))
    elif result.get("outcome") == "turn_limit" and not result.get("error"):
        rows.append(Signal("limit", "turn_limit", "turn", "agent"))
    return rows


def _details(seed: Seed, result: dict[str, Any], transcript: Transcript, usage: Usage) -> dict[str, Any]:
    report = as_dict(result.get("report"))
    return {
        "config": seed.config,
        "model": seed.player,
        "outcome": results.outcome_of(result) if result else None,
        "format_error_cause": results.format_error_cause(result),
        "report": results.grading_facts(report) if report else None,
        "calls_by_name": dict(sorted(transcript.calls_by_name.items())),
        "n_format_turns": transcript.n_format_turns,
        "n_responses": len(transcript.usages),
        "n_requests": transcript.n_requests,
        "n_refused": transcript.n_refused,
        "n_reverted": transcript.n_reverted,
        "n_mined": transcript.n_mined,
        "n_with_gas": len(transcript.gas),
        "gas_used": sum(transcript.gas),
        "tool_latency_s": transcript.tool_latency_s,
        "wall_source": transcript.wall_source,
        # NFTBench's own totals: unknown is 0, and nothing is repaired.
        "input_tokens": (usage.input_tokens or 0) + transcript.n_cache_tokens_added,
        "cached_tokens": usage.cache_read_tokens or 0,
        "output_tokens": usage.output_tokens or 0,
        "reasoning_tokens": usage.reasoning_tokens or 0,
        "cost_usd": usage.reported_cost_usd or 0,
    }
