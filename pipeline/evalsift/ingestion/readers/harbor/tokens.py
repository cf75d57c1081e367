"""A Harbor trial's usage, with the known faults of its converters repaired."""

import re
from itertools import pairwise
from math import isclose
from operator import attrgetter
from typing import Any

from evalsift.ingestion.readers.harbor.atif import Part, Transcript
from evalsift.ingestion.readers.harbor.records import AgentResult, Metrics, StepResult
from evalsift.ingestion.usage import Usage, note_repair, set_billing, set_usage, total, total_of
from evalsift.ingestion.values import as_dict, count, split_model
from evalsift.store.tables import ModelCall, ModelUsage, Row, Trial

_ANTHROPIC_WRITES = "cache_creation_input_tokens"
# ATIF has no field for cache writes or reasoning, so each converter has its own key in `extra`.
_WRITE_KEYS = {
    *(_ANTHROPIC_WRITES, "cache_creation_tokens", "cache_write_tokens", "cache_write_input_tokens", "cacheWriteTokens"),
    *("input_cache_creation", "total_cache_creation_input_tokens", "total_cache_write_input_tokens"),
}
_REASONING_KEYS = frozenset(
    {"reasoning_tokens", "thoughts_tokens", "reasoning_output_tokens", "total_reasoning_tokens"}
)
_NESTED_KEYS = {"prompt_tokens_details", "completion_tokens_details", "usage_totals", "copilot_usage"}
_FIRST_OPENCODE_WITH_REASONING_APART = (1, 3, 16)
_prompt_of = attrgetter("input_tokens", "cache_read_tokens", "cache_write_tokens")


def set_trial_usage(trial: Trial, steps: list[StepResult], transcript: Transcript) -> list[Row]:
    """Set the usage of the trial and its calls, and return its split by model, if the result has one.

    The result's totals are preferred, because the steps fall short of them after an exception.
    """
    steps = steps[:1] if _has_usage(steps[0].agent_result) else steps[1:]
    recorded = {step.step_name: _recorded(step.agent_result) for step in steps if step.agent_result}
    for call, metrics in transcript.metrics:
        _set_call_usage(call, metrics)
    as_recorded = total_of(transcript.calls)
    usage = _sum_of_steps(trial, recorded, transcript.parts, as_recorded)
    repairs = _repair_calls(transcript)
    is_reasoning_apart = _add_reasoning(trial, transcript)
    repaired = total_of(transcript.calls) if repairs or is_reasoning_apart else as_recorded
    if transcript.is_whole:
        n_replies = sum(call.error is None for call in transcript.calls)
        trial.n_model_calls = n_replies if transcript.has_replies_apart or not n_replies else None

    if not usage.input_tokens and not usage.output_tokens and (fallback := _fallback(trial, transcript, as_recorded)):
        usage = fallback._replace(reported_cost_usd=usage.reported_cost_usd or fallback.reported_cost_usd)
        note_repair(trial, "totals_from_trajectory")
        if transcript.is_continued:
            note_repair(trial, "continuation_totals_cumulative")
    elif usage.input_tokens and not all(part.input_tokens for part in recorded.values()):
        note_repair(trial, "steps_without_usage")
    if transcript.copied:
        usage = _without_copied(trial, usage, as_recorded, transcript.copied)
    if is_reasoning_apart and usage.output_tokens == as_recorded.output_tokens:
        usage = usage._replace(output_tokens=repaired.output_tokens)
        note_repair(trial, "reasoning_outside_output")
    if usage.input_tokens and usage.input_tokens in (as_recorded.input_tokens, repaired.input_tokens):
        if usage.input_tokens != repaired.input_tokens:
            is_cost_summed = isclose(usage.reported_cost_usd or 0, as_recorded.reported_cost_usd or -1)
            usage = repaired if is_cost_summed else repaired._replace(reported_cost_usd=usage.reported_cost_usd)
            note_repair(trial, *repairs)
    elif usage.input_tokens and "cache_outside_input" in repairs:
        usage = usage._replace(input_tokens=usage.input_tokens + (usage.cache_read_tokens or 0))
        note_repair(trial, "cache_outside_input")
    if usage.input_tokens and (repaired.input_tokens or 0) > usage.input_tokens:
        note_repair(trial, "totals_below_calls")
    # The result has no count of cache writes or reasoning, so they come from the trajectory where those fit within it.
    for known in (repaired, _details(transcript.parts)):
        if known.input_tokens and known.input_tokens <= (usage.input_tokens or 0):
            room = (usage.input_tokens or 0) - (usage.cache_read_tokens or 0)
            if usage.cache_write_tokens is None and (known.cache_write_tokens or 0) <= room:
                usage = usage._replace(cache_write_tokens=known.cache_write_tokens)
            if usage.reasoning_tokens is None and (known.reasoning_tokens or 0) <= (usage.output_tokens or 0):
                usage = usage._replace(reasoning_tokens=known.reasoning_tokens)
    set_usage(trial, usage)
    is_split_sound = trial.usage_repairs in (None, "totals_from_stream")
    return _by_model([step.agent_result for step in steps]) if is_split_sound else []


def user_usage(result: AgentResult | None, model: tuple[str | None, str | None]) -> list[Row]:
    """With a simulated user, the usage in the result is that user's."""
    if result is None or not _has_usage(result):
        return []
    return _by_model([result], "user") or [ModelUsage("user", model[1], model[0], *_recorded(result))]


def _has_usage(result: AgentResult | None) -> bool:
    return result is not None and _recorded(result) != Usage()


def _recorded(result: AgentResult) -> Usage:
    tokens = result.n_input_tokens, result.n_cache_tokens, result.n_cache_write_tokens, result.n_output_tokens
    return Usage(count(tokens[0]), count(tokens[1]), count(tokens[2]), count(tokens[3]), None, result.cost_usd)


def _sum_of_steps(trial: Trial, usages: dict[str | None, Usage], parts: list[Part], of_calls: Usage) -> Usage:
    """The totals of a resumed session usually include those of the step before, which are then left out."""
    kept = dict(usages)
    for before, part in pairwise(parts):
        if part.is_resumed and part.final_metrics and before.step in usages and part.step in usages:
            tokens = usages[part.step].input_tokens or 0
            has_grown = tokens >= (usages[before.step].input_tokens or 0)
            if has_grown and tokens == part.final_metrics.total_prompt_tokens != part.own_input_tokens:
                del kept[before.step]
    usage = total(kept.values())
    if len(kept) == len(usages):
        return usage
    note_repair(trial, "resumed_steps_repeated")
    # A step's cost may be its own or the session's so far. Only the calls' costs can tell.
    is_cumulative = isclose(usage.reported_cost_usd or 0, of_calls.reported_cost_usd or -1)
    return usage if is_cumulative else usage._replace(reported_cost_usd=None)


def _without_copied(trial: Trial, usage: Usage, own: Usage, copied: list[Metrics]) -> Usage:
    """Some converters add the steps that were copied from another session to the totals."""
    n_copied = sum(count(metrics.prompt_tokens) or 0 for metrics in copied)
    if not n_copied or usage.input_tokens != (own.input_tokens or 0) + n_copied:
        return usage
    note_repair(trial, "copied_context_left_out")
    return own


def _fallback(trial: Trial, transcript: Transcript, of_calls: Usage) -> Usage | None:
    """The trajectory's own totals, else the sum of its steps. With a file broken, either might be only a part."""
    if not transcript.is_whole:
        return None
    finals = {
        part.step: Usage(
            f.total_prompt_tokens, f.total_cached_tokens, None, f.total_completion_tokens, None, f.total_cost_usd
        )
        for part in transcript.parts
        if (f := part.final_metrics) and f.total_prompt_tokens
    }
    if finals and len(finals) == len(transcript.parts):
        return _sum_of_steps(trial, finals, transcript.parts, of_calls)
    return of_calls if of_calls.input_tokens else None


def _details(parts: list[Part]) -> Usage:
    """The cache writes and reasoning in the trajectories' totals, which is where some converters keep them."""
    usages = []
    for part in parts:
        if (final := part.final_metrics) and final.extra:
            writes, reasoning = _writes_and_reasoning(final.extra)
            usages.append(Usage(count(final.total_prompt_tokens), None, writes, None, reasoning))
    return total(usages)


def _set_call_usage(call: ModelCall, metrics: Metrics) -> None:
    call.input_tokens = count(metrics.prompt_tokens)
    call.cache_read_tokens = count(metrics.cached_tokens)
    call.output_tokens = count(metrics.completion_tokens)
    call.reported_cost_usd = metrics.cost_usd
    if extra := metrics.extra:
        call.cache_write_tokens, call.reasoning_tokens = _writes_and_reasoning(extra)
        set_billing(call, {"usage": extra})


def _writes_and_reasoning(extra: dict[str, Any]) -> tuple[int | None, int | None]:
    writes = reasoning = None
    for key, value in extra.items():
        if value is None:
            continue
        if key in _WRITE_KEYS:
            writes = writes or count(value)
        elif key in _REASONING_KEYS:
            reasoning = reasoning or count(value)
        elif key in _NESTED_KEYS:
            inner = _writes_and_reasoning(as_dict(value))
            writes = inner[0] if writes is None else writes
            reasoning = inner[1] if reasoning is None else reasoning
    return writes, reasoning


def _add_reasoning(trial: Trial, transcript: Transcript) -> bool:
    """Add each call's reasoning to its output, where the agent is known to count it apart or a call shows that."""
    calls = [call for call in transcript.calls if call.reasoning_tokens]
    if not calls:
        return False
    is_apart = trial.agent in ("mimo", "opencode-v2")
    if trial.agent == "opencode":
        version = tuple(map(int, re.findall(r"\d{1,9}", trial.agent_version or "")[:3]))
        is_apart = len(version) < 3 or version >= _FIRST_OPENCODE_WITH_REASONING_APART
    # Providers miscount a little, so a rare call with more reasoning than output proves nothing.
    n_over = sum((call.reasoning_tokens or 0) > (call.output_tokens or 0) for call in calls)
    if not is_apart and n_over * 4 <= len(calls):
        return False
    for call in calls:
        call.output_tokens = (call.output_tokens or 0) + (call.reasoning_tokens or 0)
    return True


def _repair_calls(transcript: Transcript) -> list[str]:
    """A converter has a fault in all its calls or in none, so one call that shows it convicts the rest."""
    prompts = [
        (call, call.input_tokens, call.cache_read_tokens or 0, call.cache_write_tokens or 0)
        for call in transcript.calls
        if call.input_tokens is not None
    ]
    repairs = []
    if any(read + written > prompt for _, prompt, read, written in prompts):
        is_read_outside = any(read > prompt for _, prompt, read, _ in prompts)
        repairs.append("cache_outside_input" if is_read_outside else "cache_writes_outside_input")
        for call, prompt, read, written in prompts:
            call.input_tokens = prompt + written + (read if is_read_outside else 0)
    if _merge_split_replies(transcript):
        repairs.append("split_reply_repeated")
    return repairs


def _merge_split_replies(transcript: Transcript) -> bool:
    """Claude Code logs each block of a reply as a step with the reply's prompt usage and its output so far."""
    repeats = set()
    latest: dict[tuple[str | None, str | None], ModelCall] = {}
    for call, metrics in transcript.metrics:
        if metrics.extra and _ANTHROPIC_WRITES in metrics.extra and call.input_tokens:
            previous = latest.get((call.thread, call.model))
            if previous and _prompt_of(previous) == _prompt_of(call):
                previous.output_tokens = max(previous.output_tokens or 0, call.output_tokens or 0)
                previous.stop_reason = call.stop_reason or previous.stop_reason
                repeats.add(call.event_seq)
            else:
                latest[call.thread, call.model] = call
    transcript.calls = [call for call in transcript.calls if call.event_seq not in repeats]
    return bool(repeats)


def _by_model(results: list[AgentResult | None], role: str = "agent") -> list[Row]:
    usages: dict[str, list[Usage]] = {}
    for result in results:
        for name, part in ((result.model_usage if result else None) or {}).items():
            usages.setdefault(name, []).append(_recorded(part))
    rows: list[Row] = []
    for name, parts in usages.items():
        provider, model = split_model(name)
        if (usage := total(parts)).input_tokens:
            rows.append(ModelUsage(role, model, provider, *usage))
    return rows
