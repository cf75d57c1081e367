"""Token usage with one meaning per column: input is the whole prompt, and output includes reasoning."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from evalsift.ingestion.values import as_dict, count, number
from evalsift.store.tables import ModelCall, ModelUsage, Trial


class Usage(NamedTuple):
    """The usage of a call or a trial, in the order in which the tables list it. None is unknown."""

    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    reported_cost_usd: float | None = None


UNKNOWN = Usage()
_values_of = attrgetter(*Usage._fields)
_BARE_COUNTS = {"prompt_tokens", "completion_tokens", "total_tokens"}
_STANDARD_TIERS = ("", "standard", "default", "auto", "on_demand")
_LITELLM_WRITES = "cache_creation_token_details"
_SMALLEST_PROMPT = 100  # tokens


def usage_of(row: Trial | ModelCall | ModelUsage) -> Usage:
    return Usage._make(_values_of(row))


def set_usage(row: Trial | ModelCall | ModelUsage, usage: Usage) -> None:
    (
        row.input_tokens,
        row.cache_read_tokens,
        row.cache_write_tokens,
        row.output_tokens,
        row.reasoning_tokens,
        row.reported_cost_usd,
    ) = usage


def note_repair(trial: Trial, *repairs: str) -> None:
    """Record on the trial how its usage was corrected, if at all."""
    if repairs:
        earlier = trial.usage_repairs.split(",") if trial.usage_repairs else []
        trial.usage_repairs = ",".join(sorted({*earlier, *repairs}))


def total_of(calls: Iterable[ModelCall]) -> Usage:
    return total(map(_values_of, calls))


def total(usages: Iterable[tuple[Any, ...]]) -> Usage:
    """The sum of each column; None where no part has a value."""
    if len(parts := list(usages)) < 2:
        return Usage._make(parts[0]) if parts else UNKNOWN
    columns = zip(*parts, strict=True)
    sums: list[Any] = [None if column.count(None) == len(parts) else sum(filter(None, column)) for column in columns]
    return Usage(*sums)


def from_provider(raw: Any) -> Usage:
    """A provider's own usage object: OpenAI Chat or Responses, Anthropic, Gemini, Bedrock, OpenRouter, DeepSeek,
    xAI, vLLM or LiteLLM. What it does not hold is None."""
    usage = as_dict(raw)
    if usage.keys() <= _BARE_COUNTS:  # most of them, read several times faster so
        return Usage(count(usage.get("prompt_tokens")), None, None, count(usage.get("completion_tokens")))
    if "prompt_tokens" not in usage and "input_tokens" not in usage:
        if "promptTokenCount" in usage or "prompt_token_count" in usage:
            return _from_gemini(usage)
        if "inputTokens" in usage:
            return _from_bedrock(usage)

    inputs = as_dict(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    outputs = as_dict(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
    read = first_of(
        usage.get("cache_read_input_tokens"), inputs.get("cached_tokens"), usage.get("prompt_cache_hit_tokens")
    )
    written = first_of(
        usage.get("cache_creation_input_tokens"), inputs.get("cache_write_tokens"), inputs.get("cache_creation_tokens")
    )
    prompt = first_of(usage.get("prompt_tokens"), usage.get("input_tokens"))
    output = first_of(usage.get("completion_tokens"), usage.get("output_tokens"))
    reasoning = first_of(outputs.get("reasoning_tokens"), outputs.get("thinking_tokens"), usage.get("reasoning_tokens"))
    # xAI, and Gemini behind an OpenAI-style endpoint, count reasoning apart from the output. The total shows it.
    if reasoning and prompt and output is not None and count(usage.get("total_tokens")) == prompt + output + reasoning:
        output += reasoning
    # Anthropic's cache lies outside `input_tokens`. LiteLLM copies those keys, but its `prompt_tokens` includes them.
    is_anthropic = "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage
    if is_anthropic and "prompt_tokens" not in usage and prompt is not None:
        prompt += (read or 0) + (written or 0)
    cost = number(usage.get("cost"))
    # With the user's own key, OpenRouter's `cost` is only its fee.
    if usage.get("is_byok") is True and (
        upstream := number(as_dict(usage.get("cost_details")).get("upstream_inference_cost"))
    ):
        cost = (cost or 0) + upstream
    return Usage(prompt, read, written, output, reasoning, cost)


def set_billing(row: ModelCall | ModelUsage, response: Any) -> None:
    """Note what else bears on the price of a provider's response: its one-hour cache writes, and its service tier."""
    response = as_dict(response)
    usage = as_dict(response.get("usage"))
    writes = usage.get("cache_creation") or as_dict(usage.get("prompt_tokens_details")).get(_LITELLM_WRITES)
    row.cache_write_1h_tokens = count(as_dict(writes).get("ephemeral_1h_input_tokens"))
    tiers = (usage.get("speed"), usage.get("service_tier"), response.get("service_tier"))
    named = (tier.lower() for tier in tiers if isinstance(tier, str))
    row.service_tier = next((tier for tier in named if tier not in _STANDARD_TIERS), None)


def settle(row: Trial | ModelCall | ModelUsage, *, is_zero_unknown: bool = True) -> list[str]:
    """Mend in place the faults that any harness can have, and name the repairs. Every stored row passes here."""
    if _is_sound(row):
        return []
    usage = _values_of(row)
    if usage == UNKNOWN:
        return []
    repairs = []
    if any(value is not None and value < 0 for value in usage):
        kept: list[Any] = [None if value is not None and value < 0 else value for value in usage]
        set_usage(row, Usage(*kept))
        repairs.append("negative_unknown")
    read, written = row.cache_read_tokens or 0, row.cache_write_tokens or 0
    if row.input_tokens is None:
        if read or written:
            repairs.append("cache_without_input")
        row.cache_read_tokens = row.cache_write_tokens = None
    elif read > row.input_tokens:
        row.input_tokens += read + written
        repairs.append("cache_outside_input")
    elif read + written > row.input_tokens:
        row.input_tokens += written
        repairs.append("cache_writes_outside_input")
    if row.output_tokens is not None and (row.reasoning_tokens or 0) > row.output_tokens:
        row.output_tokens += row.reasoning_tokens or 0
        repairs.append("reasoning_outside_output")
    if is_zero_unknown:
        if not row.input_tokens and not row.output_tokens and (row.input_tokens, row.output_tokens) != (None, None):
            set_usage(row, Usage(reported_cost_usd=row.reported_cost_usd))
            repairs.append("zero_usage_unknown")
        elif row.input_tokens == 0:  # no reply comes without a prompt
            row.input_tokens = row.cache_read_tokens = row.cache_write_tokens = None
            repairs.append("zero_input_unknown")
        if row.reported_cost_usd == 0:
            row.reported_cost_usd = None
            repairs.append("zero_cost_unknown")
    return repairs


def is_input_too_small(trial: Trial) -> bool:
    """Whether the input cannot be whole, as when a log leaves out what was read from the cache.

    Each of an agent's requests repeats its instructions and all that came before. One short question, though, can get
    a very long answer.
    """
    prompt, output, n_calls = trial.input_tokens, trial.output_tokens, trial.n_model_calls
    if not prompt or not output or prompt >= output or n_calls == 1:
        return False
    if n_calls:
        return prompt < _SMALLEST_PROMPT * n_calls and output > 2 * prompt
    if trial.agent or trial.n_tool_calls:
        return prompt < 10 * _SMALLEST_PROMPT and output > 10 * prompt
    return prompt < _SMALLEST_PROMPT // 2 and output > 100 * prompt


def _is_sound(row: Trial | ModelCall | ModelUsage) -> bool:
    """A quick test that passes nearly every row that has usage."""
    read, written, cost = row.cache_read_tokens or 0, row.cache_write_tokens or 0, row.reported_cost_usd
    return (
        0 <= read <= read + written < (row.input_tokens or 0)
        and 0 <= (row.reasoning_tokens or 0) <= (row.output_tokens or 0)
        and (cost is None or cost > 0)
    )


def _from_gemini(usage: dict[str, Any]) -> Usage:
    """Thoughts lie outside the candidates' count. The REST API writes camelCase, and the Python client snake_case."""
    counts = {key.replace("_", "").lower().removesuffix("tokencount"): count(value) for key, value in usage.items()}
    plain = Usage(counts.get("prompt"), counts.get("cachedcontent"), None, counts.get("candidates"))
    thoughts = counts.get("thoughts")
    return total([plain, Usage(counts.get("tooluseprompt"), None, None, thoughts, thoughts, number(usage.get("cost")))])


def _from_bedrock(usage: dict[str, Any]) -> Usage:
    """The Converse API, and Claude Code's `modelUsage`. The cache lies outside the input count, as Anthropic's does."""
    read = count(usage.get("cacheReadInputTokens"))
    written = count(usage.get("cacheWriteInputTokens", usage.get("cacheCreationInputTokens")))
    uncached = count(usage.get("inputTokens"))
    prompt = None if uncached is None else uncached + (read or 0) + (written or 0)
    return Usage(prompt, read, written, count(usage.get("outputTokens")))


def first_of(*values: Any) -> int | None:
    """The first count that is not zero, else zero if one was recorded."""
    zero = None
    for value in values:
        if value is not None and (known := count(value)) is not None:
            if known:
                return known
            zero = 0
    return zero
