"""Turn the event stream that Claude Code or Codex printed into a trajectory, for a trial that has none.

Both mix plain text with their JSON lines, and a killed agent leaves the stream without an ending.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evalsift.formats.documents import json_lines
from evalsift.formats.files import sniff
from evalsift.ingestion.readers.harbor.atif import CLIENT_MADE_MODEL, FAILED_REQUEST
from evalsift.ingestion.readers.harbor.records import (
    AgentResult,
    Call,
    Extra,
    FinalMetrics,
    Metrics,
    Observation,
    Record,
    Result,
    Step,
    Trajectory,
    TrajectoryAgent,
)
from evalsift.ingestion.usage import Usage, from_provider, total
from evalsift.ingestion.values import as_dict, as_list, content_text, count

_CLAUDE_CODE = re.compile(rb'^\{\s*"type":\s*"system",\s*"subtype":\s*"(?:init|hook_\w+)"', re.M)
_CODEX = re.compile(rb'^\{\s*"type":\s*"thread\.started"', re.M)
_LIMITS = {"error_max_turns": "turn", "error_max_budget_usd": "cost"}


@dataclass
class Stream:
    """`usage` replaces what Harbor recorded, and `is_usage_partial` if the stream ended before stating its totals."""

    trajectory: Trajectory
    usage: AgentResult | None = None
    is_usage_partial: bool = False
    has_replies_apart: bool = True
    limit: str | None = None


def read_stream(path: str, recorded: AgentResult | None) -> Stream | None:
    """None if the file is no such stream."""
    head = sniff(path)
    if _CODEX.search(head):
        return _codex(_events(path, _CodexEvent))
    if _CLAUDE_CODE.search(head):
        return _claude_code(_events(path, _ClaudeEvent), recorded or AgentResult())
    return None


def _events(path: str, shape: type[Record]) -> Iterator[Any]:
    return json_lines(path, lambda error: None, shape)


class _Reply(Record):
    id: str | None = None
    model: str | None = None
    content: Any = None
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None


class _ClaudeEvent(Record, rename={"model_usage": "modelUsage"}):
    type: str | None = None
    subtype: str | None = None
    session_id: str | None = None
    parent_tool_use_id: str | None = None
    message: _Reply | None = None
    model: str | None = None
    cwd: str | None = None
    is_error: bool | None = None
    result: str | None = None
    errors: list[str] | None = None
    total_cost_usd: float | None = None
    model_usage: dict[str, Any] | None = None


@dataclass
class _ClaudeSteps:
    """Claude Code prints an event for each block of a reply, and repeats the reply's usage in each."""

    steps: list[Step] = field(default_factory=list)
    cache_reads_with_repeats: int = 0
    _replies: dict[str, Step] = field(default_factory=dict)
    _callers: dict[str | None, Step] = field(default_factory=dict)

    def add_reply(self, reply: _Reply, is_subagent: bool) -> None:
        if (step := self._replies.get(reply.id or "")) is None:
            step = Step("agent", model_name=reply.model, extra=Extra(is_sidechain=is_subagent))
            self.steps.append(step)
            if reply.id:
                self._replies[reply.id] = step
        if step.extra and reply.stop_reason:
            step.extra.stop_reason = reply.stop_reason
        if reply.usage and (usage := from_provider(reply.usage)).input_tokens:
            self.cache_reads_with_repeats += usage.cache_read_tokens or 0
            step.metrics = Metrics(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, None, reply.usage)
        step.message = _joined(step.message, content_text(reply.content))
        for block in map(as_dict, as_list(reply.content)):
            if block.get("type") == "thinking":
                step.reasoning_content = _joined(step.reasoning_content, content_text(block.get("thinking")))
            elif block.get("type") == "tool_use":
                call = Call(str(block.get("id")), str(block.get("name")), block.get("input"))
                step.tool_calls = [*(step.tool_calls or ()), call]
                self._callers[call.tool_call_id] = step

    def add_answers(self, message: _Reply, is_subagent: bool) -> None:
        for block in map(as_dict, as_list(message.content)):
            if block.get("type") == "tool_result" and (step := self._callers.get(str(block.get("tool_use_id")))):
                extra = Extra(is_error=block.get("is_error") is True)
                result = Result(str(block.get("tool_use_id")), block.get("content"), extra=extra)
                earlier = step.observation.results if step.observation else None
                step.observation = Observation([*(earlier or ()), result])
        if text := content_text(message.content):
            self.steps.append(Step("user", message=text, extra=Extra(is_sidechain=is_subagent)))


def _claude_code(events: Iterator[_ClaudeEvent], recorded: AgentResult) -> Stream:
    built, agent = _ClaudeSteps(), TrajectoryAgent("claude-code")
    totals: dict[str | None, _ClaudeEvent] = {}  # a session's last result covers its earlier ones
    ending = None
    for event in events:
        if event.subtype == "init":
            agent.model_name, agent.extra = agent.model_name or event.model, agent.extra or Extra(event.cwd)
        elif event.type == "assistant" and event.message:
            built.add_reply(event.message, event.parent_tool_use_id is not None)
            ending = None
        elif event.type == "user" and event.message:
            built.add_answers(event.message, event.parent_tool_use_id is not None)
        elif event.type == "result":
            totals[event.session_id] = ending = event
    stream = Stream(Trajectory(agent=agent, steps=built.steps))
    if ending:
        stream.limit = _LIMITS.get(ending.subtype or "")
        is_logged = bool(built.steps) and built.steps[-1].model_name == CLIENT_MADE_MODEL
        if ending.is_error and not stream.limit and not is_logged:
            message = ending.result or "\n".join(ending.errors or ()) or ending.subtype or "failed"
            built.steps.append(Step(FAILED_REQUEST, message=message))
        stream.usage = _stated_totals(list(totals.values()))
    if stream.usage is None:
        _sum_replies(stream, built, recorded)
    return stream


def _stated_totals(results: list[_ClaudeEvent]) -> AgentResult | None:
    """Only `modelUsage` includes the subagents."""
    models: dict[str, list[Usage]] = {}
    for result in results:
        for name, used in (result.model_usage or {}).items():
            models.setdefault(name, []).append(from_provider(used))
    if not models:
        return None
    whole = _as_result(total(used for parts in models.values() for used in parts))
    whole.cost_usd = sum(result.total_cost_usd or 0 for result in results)
    whole.model_usage = {name: _as_result(total(parts)) for name, parts in models.items()}
    return whole


def _as_result(usage: Usage) -> AgentResult:
    prompt, read, written, output = usage[:4]
    return AgentResult(prompt, read, output, n_cache_write_tokens=written)


def _sum_replies(stream: Stream, built: _ClaudeSteps, recorded: AgentResult) -> None:
    """A reply's output is counted before it ends, so the sum is too low. It is used where Harbor's own is missing, or
    counts each reply once for each of its blocks."""
    summed = total(from_provider(step.metrics.extra) for step in built.steps if step.metrics)
    is_repeated = (recorded.n_cache_tokens or 0) >= built.cache_reads_with_repeats > (summed.cache_read_tokens or 0)
    if summed.input_tokens and (is_repeated or not recorded.n_input_tokens):
        stream.usage = _as_result(summed)
        stream.is_usage_partial = True


class _Item(Record):
    id: str | None = None
    type: str | None = None
    text: str | None = None
    status: str | None = None
    command: Any = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: Any = None
    items: Any = None
    query: str | None = None
    tool: str | None = None
    arguments: Any = None
    result: Any = None
    error: Any = None


class _CodexEvent(Record):
    type: str | None = None
    thread_id: str | None = None
    item: _Item | None = None
    message: str | None = None
    error: Any = None
    usage: dict[str, Any] | None = None


def _codex(events: Iterator[_CodexEvent]) -> Stream:
    """Codex prints an item again whenever it changes, and does not say which items came in one reply."""
    steps: dict[object, Step] = {}
    totals: dict[str | None, dict[str, Any]] = {}
    thread = error = None
    for index, event in enumerate(events):
        if event.type == "thread.started":
            thread = event.thread_id
        elif event.item and event.item.type != "error":  # such an item is only a warning
            steps[thread, event.item.id or index] = _codex_step(event.item)
            error = None
        elif event.type in ("error", "turn.failed"):
            message = event.message or content_text(as_dict(event.error).get("message")) or "the turn failed"
            if message != error:
                steps[index] = Step(FAILED_REQUEST, message=message)
            error = message
        elif event.type == "turn.completed":
            totals[thread] = event.usage or {}  # the thread's so far
            while steps and next(reversed(steps.values())).source == FAILED_REQUEST:
                steps.popitem()  # it was retried, and did not end the turn
    final = None
    if totals:
        keys = ("input_tokens", "output_tokens", "cached_input_tokens")
        prompt, output, read = (sum(count(usage.get(key)) or 0 for usage in totals.values()) for key in keys)
        final = FinalMetrics(prompt, output, read, extra=totals[thread] if list(totals) == [thread] else None)
    trajectory = Trajectory(agent=TrajectoryAgent("codex"), steps=list(steps.values()), final_metrics=final)
    return Stream(trajectory, has_replies_apart=False)


def _codex_step(item: _Item) -> Step:
    if item.type == "agent_message":
        return Step("agent", message=item.text)
    if item.type == "reasoning":
        return Step("agent", reasoning_content=item.text)
    given = {"command": item.command, "changes": item.changes, "items": item.items, "query": item.query}
    arguments = item.arguments or {key: value for key, value in given.items() if value is not None}
    output = item.aggregated_output or as_dict(item.result).get("content") or as_dict(item.error).get("message")
    is_error = {"completed": False, "failed": True, "declined": True}.get(item.status or "")
    result = Result(item.id, output, extra=Extra(is_error=is_error, exit_code=item.exit_code))
    return Step(
        "agent", tool_calls=[Call(item.id, item.tool or item.type, arguments)], observation=Observation([result])
    )


def _joined(first: str | None, second: str | None) -> str | None:
    return f"{first}\n{second}" if first and second else first or second
