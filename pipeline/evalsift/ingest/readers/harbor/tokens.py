"""A Harbor trial's usage, with the known faults of its converters repaired."""

from math import isclose

from evalsift.ingest.readers.harbor.atif import Transcript
from evalsift.ingest.readers.harbor.records import AgentResult, Metrics, StepResult
from evalsift.ingest.usage import Usage, note_repair, set_usage, total, usage_of
from evalsift.ingest.values import as_dict, count, split_model
from evalsift.store.tables import ModelCall, ModelUsage, Row, Trial

_ANTHROPIC_WRITES = "cache_creation_input_tokens"


def set_trial_usage(trial: Trial, steps: list[StepResult], transcript: Transcript) -> list[Row]:
    """Set the usage of the trial and its calls, and return its split by model, if the result has one.

    The result's totals are preferred, because the steps fall short of them after an exception.
    """
    results = [steps[0].agent_result] if _has_usage(steps[0].agent_result) else [s.agent_result for s in steps[1:]]
    parts = [_recorded(result) for result in results if result]
    usage = total(parts)
    for call, metrics in transcript.calls:
        if metrics:
            _set_call_usage(call, metrics)
    as_recorded = total(usage_of(call) for call, _ in transcript.calls)
    repairs = _repair_calls(transcript)
    repaired = total(usage_of(call) for call, _ in transcript.calls) if repairs else as_recorded
    if transcript.is_whole:
        trial.n_model_calls = sum(call.error is None for call, _ in transcript.calls)

    if not usage.input_tokens and not usage.output_tokens and (fallback := _fallback(transcript, as_recorded)):
        usage = fallback._replace(reported_cost_usd=usage.reported_cost_usd or fallback.reported_cost_usd)
        note_repair(trial, "totals_from_trajectory")
        if transcript.is_continued:
            note_repair(trial, "continuation_totals_cumulative")
    elif usage.input_tokens and not all(part.input_tokens for part in parts):
        note_repair(trial, "steps_without_usage")
    if usage.input_tokens and usage.input_tokens in (as_recorded.input_tokens, repaired.input_tokens):
        if usage.input_tokens != repaired.input_tokens:
            is_cost_summed = isclose(usage.reported_cost_usd or 0, as_recorded.reported_cost_usd or -1)
            usage = repaired if is_cost_summed else repaired._replace(reported_cost_usd=usage.reported_cost_usd)
            for repair in repairs:
                note_repair(trial, repair)
    elif usage.input_tokens and "cache_outside_input" in repairs:
        usage = usage._replace(input_tokens=usage.input_tokens + (usage.cache_read_tokens or 0))
        note_repair(trial, "cache_outside_input")
    if usage.input_tokens and (repaired.input_tokens or 0) > usage.input_tokens:
        note_repair(trial, "totals_below_calls")
    # The result has no count of cache writes or reasoning, so they come from the calls where those fit within it.
    if repaired.input_tokens and repaired.input_tokens <= (usage.input_tokens or 0):
        room = (usage.input_tokens or 0) - (usage.cache_read_tokens or 0)
        if (repaired.cache_write_tokens or 0) <= room:
            usage = usage._replace(cache_write_tokens=repaired.cache_write_tokens)
        if (repaired.reasoning_tokens or 0) <= (usage.output_tokens or 0):
            usage = usage._replace(reasoning_tokens=repaired.reasoning_tokens)
    set_usage(trial, usage)
    return _by_model(results) if trial.usage_repairs is None else []


def _has_usage(result: AgentResult | None) -> bool:
    return result is not None and any(value is not None for value in _recorded(result))


def _recorded(result: AgentResult) -> Usage:
    tokens = count(result.n_input_tokens), count(result.n_cache_tokens), None, count(result.n_output_tokens)
    return Usage(*tokens, None, result.cost_usd)


def _fallback(transcript: Transcript, of_calls: Usage) -> Usage | None:
    """The trajectory's own totals, else the sum of its steps. With a file broken, either might be only a part."""
    if not transcript.is_whole:
        return None
    finals = [final for final in transcript.final_metrics if final and final.total_prompt_tokens]
    if finals and len(finals) == len(transcript.final_metrics):
        return total(
            Usage(f.total_prompt_tokens, f.total_cached_tokens, None, f.total_completion_tokens, None, f.total_cost_usd)
            for f in finals
        )
    return of_calls if of_calls.input_tokens else None


def _set_call_usage(call: ModelCall, metrics: Metrics) -> None:
    call.input_tokens = count(metrics.prompt_tokens)
    call.cache_read_tokens = count(metrics.cached_tokens)
    call.output_tokens = count(metrics.completion_tokens)
    call.reported_cost_usd = metrics.cost_usd
    if extra := metrics.extra:
        writes = extra.get(_ANTHROPIC_WRITES, extra.get("cache_creation_tokens", extra.get("cache_write_tokens")))
        reasoning = extra.get("reasoning_tokens", extra.get("thoughts_tokens", extra.get("reasoning_output_tokens")))
        call.cache_write_tokens = count(writes)
        call.reasoning_tokens = count(reasoning)
        call.cache_write_1h_tokens = count(as_dict(extra.get("cache_creation")).get("ephemeral_1h_input_tokens"))


def _repair_calls(transcript: Transcript) -> list[str]:
    """A converter has a fault in all its calls or in none, so one call that shows it convicts the rest."""
    calls = [call for call, _ in transcript.calls if call.input_tokens is not None]
    repairs = []
    if any((call.cache_read_tokens or 0) > (call.input_tokens or 0) for call in calls):
        repairs.append("cache_outside_input")
        for call in calls:
            call.input_tokens = (
                (call.input_tokens or 0) + (call.cache_read_tokens or 0) + (call.cache_write_tokens or 0)
            )
    elif any(_uncached(call) < 0 for call in calls):
        repairs.append("cache_writes_outside_input")
        for call in calls:
            call.input_tokens = (call.input_tokens or 0) + (call.cache_write_tokens or 0)
    if _merge_split_replies(transcript):
        repairs.append("split_reply_repeated")
    return repairs


def _uncached(call: ModelCall) -> int:
    return (call.input_tokens or 0) - (call.cache_read_tokens or 0) - (call.cache_write_tokens or 0)


def _merge_split_replies(transcript: Transcript) -> bool:
    """Claude Code logs each block of a reply as a step with the reply's prompt usage and its output so far."""
    kept: list[tuple[ModelCall, Metrics | None]] = []
    latest: dict[tuple[str | None, str | None], ModelCall] = {}
    for call, metrics in transcript.calls:
        if metrics and metrics.extra and _ANTHROPIC_WRITES in metrics.extra and call.input_tokens:
            previous = latest.get((call.thread, call.model))
            if previous and usage_of(previous)[:3] == usage_of(call)[:3]:
                previous.output_tokens = max(previous.output_tokens or 0, call.output_tokens or 0)
                previous.stop_reason = call.stop_reason or previous.stop_reason
                continue
            latest[call.thread, call.model] = call
        call.seq = len(kept)
        kept.append((call, metrics))
    was_split = len(kept) < len(transcript.calls)
    transcript.calls = kept
    return was_split


def _by_model(results: list[AgentResult | None]) -> list[Row]:
    usages: dict[str, list[Usage]] = {}
    for result in results:
        for name, part in ((result.model_usage if result else None) or {}).items():
            usages.setdefault(name, []).append(_recorded(part))
    rows: list[Row] = []
    for name, parts in usages.items():
        provider, model = split_model(name)
        if (usage := total(parts)).input_tokens:
            rows.append(ModelUsage("agent", model, provider, *usage))
    return rows
