"""Flatten ATIF trajectories, with their subagents and continuations, into messages, tool calls and model calls."""

import functools
import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from evalsift.errors import UnreadableError
from evalsift.formats.documents import decode_json
from evalsift.formats.files import read_bytes, read_ends
from evalsift.ingestion.endings import ending_signals, stop_signals
from evalsift.ingestion.readers.harbor.records import (
    Extra,
    FinalMetrics,
    LastItems,
    Metrics,
    Result,
    Step,
    Trajectory,
    TrajectoryAgent,
    with_last_items,
)
from evalsift.ingestion.side_files import peek, problem_of
from evalsift.ingestion.values import content_text, instant, split_model, to_json
from evalsift.store.tables import Message, ModelCall, Problem, Row, Signal, ToolCall, Trial

_ROLES = {"agent": "assistant", "assistant": "assistant", "user": "user"}
_STEPS = re.compile(rb'"steps"\s*:\s*\[')
_NO_EXTRA = Extra()
CLIENT_MADE_MODEL = "<synthetic>"  # Claude Code's name for a message that it wrote itself, such as an API error
FAILED_REQUEST = "failed_request"
"""The `source` of a step that stands for an error in an agent's own stream, and is no message."""


class Part(NamedTuple):
    """The trajectory of a trial, or of one of its steps. `is_resumed` if it begins by repeating the one before."""

    step: str | None
    final_metrics: FinalMetrics | None
    is_resumed: bool
    own_input_tokens: int


class Transcript:
    """The rows of one trial's trajectories. References are followed only to the trial's own `files`."""

    def __init__(self, files: Collection[str], model: str | None, provider: str | None) -> None:
        self.calls: list[ModelCall] = []
        self.metrics: list[tuple[ModelCall, Metrics]] = []  # of the calls that have any
        self.parts: list[Part] = []
        self.copied: list[Metrics] = []
        self.is_continued = False
        self.has_replies_apart = True  # false where the steps do not show how many requests were made
        self.problems: list[Problem] = []  # any of them leaves the trial's counts unknown
        self._files = files
        self._model, self._provider = model, provider
        self._messages: list[Message] = []
        self._tool_calls: list[ToolCall] = []
        self._by_call_id: dict[str | None, ToolCall] = {}
        self._signals: list[Signal] = []
        self._opened: set[str] = set()
        self._agent: TrajectoryAgent | None = None
        self._is_read = False
        self._earlier_steps: list[Step] = []
        self._n_events = 0

    def read(self, path: str, thread: str | None, *, is_subagent: bool = False) -> None:
        """Read a trajectory and its continuations. The last one's totals cover them all, and their subagents."""
        final, is_resumed, first_call = None, False, len(self.metrics)
        next_path: str | None = path
        while next_path and (trajectory := self._load(next_path, thread, is_subagent)):
            if next_path is path and thread and not is_subagent:
                is_resumed = self._drop_repeated(trajectory)
            self._add(trajectory, os.path.dirname(next_path), thread, is_subagent)
            final = trajectory.final_metrics
            next_path = self._resolve(os.path.dirname(next_path), trajectory.continued_trajectory_ref)
            self.is_continued |= bool(next_path) and not is_subagent
        if not is_subagent:
            own = sum(metrics.prompt_tokens or 0 for _, metrics in self.metrics[first_call:]) if thread else 0
            self.parts.append(Part(thread, final, is_resumed, own))

    def add(self, trajectory: Trajectory, step: str | None) -> None:
        """Add a trajectory that was made from an agent's own stream."""
        self._add(trajectory, "", step, is_subagent=False)
        self.parts.append(Part(step, trajectory.final_metrics, False, 0))

    def _drop_repeated(self, trajectory: Trajectory) -> bool:
        """An agent that resumes its session in each step of a task logs the earlier steps again."""
        steps, n_repeated = trajectory.steps or [], 0
        for old, new in zip(self._earlier_steps, steps, strict=False):
            if (old.timestamp, old.message, old.tool_calls) != (new.timestamp, new.message, new.tool_calls):
                break
            n_repeated += 1
        is_resumed = n_repeated == len(self._earlier_steps) or any(step.timestamp for step in steps[:n_repeated])
        is_resumed &= any(_ROLES.get(step.source or "") == "assistant" for step in steps[:n_repeated])
        self._earlier_steps = steps
        if is_resumed:
            trajectory.steps = steps[n_repeated:]
        return is_resumed

    @property
    def is_whole(self) -> bool:
        return self._is_read and not self.problems

    def describe(self, trial: Trial) -> None:
        """Fill in the trial's counts, unless a file is broken, and whatever its result did not say of the agent."""
        if self.is_whole:
            trial.n_messages = len(self._messages)
            trial.n_tool_calls = len(self._tool_calls)
        if agent := self._agent:
            trial.agent = trial.agent or agent.name
            trial.working_directory = (agent.extra or _NO_EXTRA).cwd
            if trial.model is None:
                trial.provider, trial.model = split_model(agent.model_name)

    def rows(self) -> list[Row]:
        calls = [call for call in self.calls if self.has_replies_apart or call.error]
        signals = [*self._signals, *stop_signals(self.calls)]
        for seq, call in enumerate(calls):
            call.seq = seq
            if call.error:
                channel = "agent_log" if call is self.calls[-1] else "retry"
                signals.append(Signal(channel, call.error, "model_error", "agent"))
        return [*self._messages, *self._tool_calls, *calls, *signals]

    def _load(self, path: str, step: str | None, is_subagent: bool) -> Trajectory | None:
        if path in self._opened:
            return None
        self._opened.add(path)
        try:
            data = read_bytes(path)
            trajectory = decode_json(data, path, Trajectory)
            if trajectory.steps is None:
                raise UnreadableError(path, "not an ATIF trajectory: it has no list of `steps`")
            if not is_subagent and not trajectory.continued_trajectory_ref:
                self._signals += ending_signals(_with_last_step(data, path), ("subagent_trajectories",), step)
        except (UnreadableError, MemoryError) as error:
            self.problems.append(problem_of(error, path))
            if (raw := peek(read_ends, path)) is not None:
                self._signals.append(Signal("raw_trajectory", raw, os.path.basename(path), "agent"))
            return None
        return trajectory

    def _resolve(self, folder: str, reference: str | None) -> str | None:
        if not reference:
            return None
        path = os.path.join(folder, reference.replace("\\", "/").rpartition("/")[2])
        return path if path in self._files else None

    def _add(self, trajectory: Trajectory, folder: str, thread: str | None, is_subagent: bool) -> None:
        self._is_read = True
        self._agent = self._agent or trajectory.agent
        embedded = list(trajectory.subagent_trajectories or ())
        for step in trajectory.steps or ():
            if step.is_copied_context:
                if step.metrics:
                    self.copied.append(step.metrics)
                continue
            results = (step.observation.results if step.observation else None) or []
            self._add_step(step, results, thread, is_subagent)
            for result in results:
                for ref in result.subagent_trajectory_ref or ():
                    inner = next(
                        (t for t in embedded if ref.trajectory_id and t.trajectory_id == ref.trajectory_id), None
                    )
                    if inner:
                        embedded.remove(inner)
                        self._add(inner, folder, inner.trajectory_id, is_subagent=True)
                    elif path := self._resolve(folder, ref.trajectory_path):
                        name = os.path.basename(path).removesuffix(".json").removeprefix("trajectory.")
                        self.read(path, name, is_subagent=True)
        for inner in embedded:
            self._add(inner, folder, inner.trajectory_id or "subagent", is_subagent=True)

    def _add_step(self, step: Step, results: list[Result], thread: str | None, is_subagent: bool) -> None:
        event = self._n_events
        self._n_events += 1
        extra = step.extra or _NO_EXTRA
        thread = "sidechain" if extra.is_sidechain else thread
        at = instant(step.timestamp) if step.timestamp else None
        if step.source == FAILED_REQUEST:
            failed = ModelCall(0, self._model, self._provider, event_seq=event, thread=thread, error=step.message)
            self.calls.append(failed)
            return
        role = _ROLES.get(step.source or "", "system")
        text = step.message if type(step.message) is str else content_text(step.message)
        has_content = bool(text or step.tool_calls or step.reasoning_content)
        is_tool_reply = bool(results) and not step.tool_calls and (not has_content or extra.tool_call_id is not None)
        if step.metrics or not is_tool_reply:
            self._messages.append(Message(len(self._messages), role, text, step.reasoning_content, event, thread, at))
        if role == "assistant" and (step.metrics or not is_tool_reply):
            reply = self._add_model_call(step, text, has_content, event, thread, at)
            # A subagent may be meant to use another model, which is no sign that a gateway swapped it.
            if reply and step.model_name and not (is_subagent or extra.is_sidechain):
                reply.served_model = _bare_name(step.model_name)

        own_calls = []
        for call in step.tool_calls or ():
            row = ToolCall(
                len(self._tool_calls),
                call.function_name,
                to_json(call.arguments),
                None,
                call.tool_call_id,
                event,
                thread,
                at,
                extra.cwd,
            )
            self._tool_calls.append(row)
            self._by_call_id[call.tool_call_id] = row
            own_calls.append(row)
        for index, result in enumerate(results):
            content = result.content if type(result.content) is str else content_text(result.content)
            if answered := self._call_answered_by(result, own_calls, index, len(results)):
                _answer(answered, content, result.extra or (extra if len(results) == 1 else _NO_EXTRA))
            elif content:
                self._messages.append(Message(len(self._messages), "tool", content, None, event, thread, at))

    def _add_model_call(
        self, step: Step, text: str | None, has_content: bool, event: int, thread: str | None, at: float | None
    ) -> ModelCall | None:
        """Add the step's request, if it made one, and return it if it was answered."""
        stop_reason = (step.extra or _NO_EXTRA).stop_reason
        call = ModelCall(0, self._model, self._provider, event_seq=event, thread=thread, occurred_at=at)
        call.stop_reason = stop_reason
        if step.model_name == CLIENT_MADE_MODEL or (stop_reason == "error" and not step.tool_calls):
            call.error = text or "the request failed"
        elif not has_content and not (step.metrics and step.metrics.completion_tokens):
            return None
        elif step.model_name and not (self._model and step.model_name.endswith(self._model)):
            provider, call.model = split_model(step.model_name)
            call.provider = provider or self._provider
        self.calls.append(call)
        if step.metrics:
            self.metrics.append((call, step.metrics))
        return None if call.error else call

    def _call_answered_by(
        self, result: Result, own_calls: list[ToolCall], index: int, n_results: int
    ) -> ToolCall | None:
        """Terminus answers several calls with one screen and no id; some converters answer in a later step."""
        if result.source_call_id and (call := self._by_call_id.get(result.source_call_id)):
            return call
        if not own_calls:
            return None
        return own_calls[index] if n_results == len(own_calls) else own_calls[-1]


def _with_last_step(data: bytes, path: str) -> Any:
    """A trajectory with fields of any name, and only its last step. Cutting the others out saves a second parse."""
    if steps := _STEPS.search(data):
        last = data.rfind(b"{", steps.end(), max(data.rfind(b'"step_id"'), 0))
        with suppress(UnreadableError):
            if last > 0:
                return decode_json(data[: steps.end()] + data[last:], path)
    return with_last_items(decode_json(data, path, dict[str, LastItems]))


@functools.lru_cache(maxsize=64)
def _bare_name(model_name: str) -> str | None:
    return split_model(model_name)[1]


def _answer(call: ToolCall, content: str | None, extra: Extra) -> None:
    call.output = f"{call.output}\n{content}" if call.output and content else content or call.output
    if extra is not _NO_EXTRA:
        call.is_error = extra.tool_result_is_error if extra.is_error is None else extra.is_error
        call.recorded_exit_code = extra.exit_code if extra.exec_exit_code is None else extra.exec_exit_code
