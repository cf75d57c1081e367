"""A record's transcript, and the usage of its calls."""

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from evalsift.ingestion.chat import Chat
from evalsift.ingestion.dialects import add_conversation
from evalsift.ingestion.usage import UNKNOWN, from_provider, set_billing, set_usage, usage_of
from evalsift.ingestion.values import as_dict, as_list, elapsed, instant, split_model, text_or_none
from evalsift.store.tables import ModelUsage, Row, Signal, Trial


class Transcript(Struct, gc=False):
    """What the mapping's keys of these names give for one record."""

    prompt: Any = None
    messages: Any = None
    usage: Any = None
    calls: Any = None
    dialect: str | None = None


def transcript_rows(trial: Trial, transcript: Transcript, service_tier: str | None) -> tuple[list[Row], int]:
    """The rows, and how many items were not understood. What the trial's own columns left empty is filled in."""
    prompt, messages, usage, calls, dialect = astuple(transcript)
    rows: list[Row] = []
    n_unread = 0
    if messages is not None or usage or calls:
        chat = Chat()
        n_given = 0, 0
        if messages is not None:
            if prompt is not None:
                n_unread = add_conversation(chat, prompt, "user")
                n_given = len(chat.messages), len(chat.tool_calls)
                chat.end_reply()
            n_unread += add_conversation(chat, messages, "assistant", dialect)
        if calls or type(usage) is list:
            _add_calls(chat, [*({"usage": each} for each in as_list(usage)), *as_list(calls)])
        _set_usage(trial, chat, usage)
        stated = trial.n_messages, trial.n_model_calls, trial.n_tool_calls
        if chat.messages or chat.model_calls:
            rows = _finish(trial, chat, *n_given, is_whole=not n_unread)
        elif messages == [] and trial.input_tokens == 0:
            trial.n_model_calls = 0
        if stated != (None, None, None):
            counted = trial.n_messages, trial.n_model_calls, trial.n_tool_calls
            trial.n_messages, trial.n_model_calls, trial.n_tool_calls = map(_either, stated, counted)
        for call in chat.model_calls:
            call.service_tier = call.service_tier or (service_tier if call.role == "agent" else None)
    if service_tier or (isinstance(usage, dict) and "cache_creation" in usage):
        total = ModelUsage("agent", trial.model, trial.provider, *usage_of(trial))
        set_billing(total, {"usage": usage, "service_tier": service_tier})
        rows += [total] if total.service_tier or total.cache_write_1h_tokens else []
    return rows, n_unread


def _finish(trial: Trial, chat: Chat, n_given: int, n_given_calls: int, *, is_whole: bool) -> list[Row]:
    """The transcript's rows. The replies and tool calls in a prompt are examples, and not the model's."""
    rows = chat.finish(trial)
    if requests := [call for call in chat.model_calls if call.role == "agent"]:
        trial.n_model_calls = sum(not call.error for call in requests)
        if requests[-1].error and not trial.error_message:  # a harness may stop there, and record no error
            rows.append(Signal("ending", requests[-1].error, "last_call.error", "agent"))
    elif n_given:
        trial.n_model_calls = [message.role for message in chat.messages[n_given:]].count("assistant")
    trial.n_tool_calls = (trial.n_tool_calls or 0) - n_given_calls
    # Replies that could not be read, or were not kept, must not look like a model that never answered.
    if not trial.n_model_calls and (not is_whole or trial.output_tokens):
        trial.n_model_calls = trial.n_tool_calls = None
    if not chat.messages:
        trial.n_messages = trial.n_tool_calls = None
    return rows


def _add_calls(chat: Chat, calls: list[Any]) -> None:
    """Add the requests that a record lists, unless its messages have already given as many of the agent's."""
    given = [{**call, "role": call.get("role") or "agent"} for call in calls if isinstance(call, dict)]
    if sum(call["role"] == "agent" for call in given) > len(chat.model_calls):
        chat.model_calls.clear()
    else:
        given = [call for call in given if call["role"] != "agent"]
    for each in given:
        model = split_model(text_or_none(each.get("model")))
        call = chat.bill(model, from_provider(each.get("usage")), {"usage": each.get("usage")}, each["role"])
        call.stop_reason, call.error = text_or_none(each.get("finish_reason")), text_or_none(each.get("error"))
        times = as_dict(each.get("time"))
        call.occurred_at = instant(times.get("start") or None)
        call.duration_s = elapsed(call.occurred_at, instant(times.get("end")))


def _set_usage(trial: Trial, chat: Chat, usage: Any) -> None:
    """`usage` is a provider's object for the whole trial, if it is not a list with one for each call."""
    for call in chat.model_calls:
        if trial.model and call.role == "agent" and call.model in (None, call.served_model):
            call.provider, call.model = trial.provider, trial.model
    found = from_provider(usage) if isinstance(usage, dict) else chat.usage() if chat.model_calls else UNKNOWN
    cost = _either(trial.reported_cost_usd, found.reported_cost_usd)
    has_tokens = trial.input_tokens is not None or trial.output_tokens is not None
    if not (has_tokens and (trial.input_tokens or trial.output_tokens or not found.input_tokens)):
        set_usage(trial, found)
    trial.reported_cost_usd = cost


def _either(first: Any, second: Any) -> Any:
    return second if first is None else first
