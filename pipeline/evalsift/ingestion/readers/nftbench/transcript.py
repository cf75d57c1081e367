"""An episode's `transcript.jsonl`: a model's conversation, old or new, or a scripted agent's trace."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats.documents import all_json_lines
from evalsift.ingestion.served_models import served_model
from evalsift.ingestion.side_files import problem_of
from evalsift.ingestion.usage import Usage, from_provider, set_billing
from evalsift.ingestion.values import as_dict, content_text, count, instant, number, to_json
from evalsift.store.tables import Message, ModelCall, Problem, Row, Signal, ToolCall

_SIGNING_TOOLS = ("sign_message", "sign_typed_data")
_REFUSALS = (
    "tool_not_available",
    "episode_closed",
    "budget_exhausted:",
    "contract_creation_not_allowed",
    "signer_not_available",
)


class _Call(msgspec.Struct, gc=False):
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Message(msgspec.Struct, gc=False):
    role: str | None = None
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    name: str | None = None


class _Record(msgspec.Struct, gc=False):
    """A line of either kind of file. The bulky `raw` and `tools` are skipped."""

    type: str | None = None
    message: _Message | None = None
    usage: Any = None
    t_start: float | None = None
    t_end: float | None = None
    latency_s: float | None = None
    tool_latency_s: float | None = None
    attempts: int | None = None
    t_episode_start: float | None = None
    t_episode_end: float | None = None
    budget: Any = None
    error: Any = None
    kind: str | None = None
    tool: str | msgspec.UnsetType | None = msgspec.UNSET
    receipt: Any = None


class _Answer(msgspec.Struct, gc=False):
    ok: Any = None
    error: Any = None
    status: Any = None
    gas_used: Any = None


_decode_answer = msgspec.json.Decoder(_Answer).decode
_decode_raw = msgspec.json.Decoder(msgspec.Raw).decode


@dataclass(slots=True)
class Transcript:
    """The rows of an episode, and the counts that NFTBench's metrics take from it."""

    model: str | None = None
    provider: str | None = None
    rows: list[Row] = field(default_factory=list)
    is_empty: bool = True
    is_trace: bool = False
    problems: list[Problem] = field(default_factory=list)
    budget: dict[str, Any] = field(default_factory=dict)
    calls_by_name: Counter[str] = field(default_factory=Counter)
    usages: list[Usage] = field(default_factory=list)
    n_cache_tokens_added: int = 0
    n_messages: int = 0
    n_format_turns: int = 0
    n_refused: int = 0
    n_reverted: int = 0
    n_mined: int = 0
    gas: list[int] = field(default_factory=list)
    tool_latency_s: float | None = None
    n_requests: int | None = None
    started_at: float | None = None
    finished_at: float | None = None
    wall_source: str = "unavailable"
    _asked: list[_Call] = field(default_factory=list)
    _has_called: bool = False
    _n_calls: int = 0
    _replied_at: float | None = None

    def read_trace(self, records: Iterable[_Record]) -> None:
        for position, record in enumerate(records):
            if record.kind == "submitted":
                receipt = as_dict(record.receipt)
                self.n_mined += receipt.get("status") == "0x1"
                self.n_reverted += receipt.get("status") == "0x0"
                if (gas := _hexadecimal(receipt.get("gasUsed"))) is not None:
                    self.gas.append(gas)
            self.n_refused += record.kind == "refused"
            if record.tool is not msgspec.UNSET and record.kind not in ("exogenous", "fault"):
                self.calls_by_name[record.tool or "_invalid"] += 1
                call = ToolCall(len(self.rows), record.tool, output=content_text(record.error), event_seq=position)
                call.is_error = record.kind in ("refused", "error")
                self.rows.append(call)

    def read_conversation(self, records: Iterable[_Record]) -> None:
        """Read a model's records in order, pairing each tool message with the call that it answers."""
        closings: dict[str, _Record] = {}
        for position, record in enumerate(records):
            if record.type == "message" and record.message:
                self._message(record.message, record.tool_latency_s, position)
            elif record.type == "response":
                self._response(record, position)
            elif record.type == "metadata":
                self.budget = as_dict(record.budget)
            elif record.type in ("end", "failed_turn"):
                closings.setdefault(record.type, record)
        if failure := closings.get("failed_turn"):
            self.n_requests = (self.n_requests or 0) + (count(failure.attempts) or 0)
            call = ModelCall(len(self.usages), self.model, self.provider, error=content_text(failure.error))
            call.occurred_at, call.duration_s = instant(failure.t_start), number(failure.latency_s)
            self.rows.append(call)
        if self.started_at is not None:
            self.wall_source = "events"
        for kind, source in (("end", "end_record"), ("failed_turn", "failed_turn")):
            if (last := closings.get(kind)) and last.t_episode_start is not None:
                self.started_at, self.finished_at = instant(last.t_episode_start), instant(last.t_episode_end)
                self.wall_source = source
                break

    def _response(self, record: _Record, position: int) -> None:
        raw = as_dict(record.usage)
        raw = raw["usage"] if isinstance(raw.get("usage"), dict) else raw
        usage = from_provider(raw)
        if "prompt_tokens" in raw:
            # NFTBench adds Anthropic's cache fields even to a count that already includes them.
            for key in ("cache_read_input_tokens", "cache_creation_input_tokens"):
                self.n_cache_tokens_added += count(raw.get(key)) or 0
        started_at, self._replied_at = instant(record.t_start), instant(record.t_end)
        call = ModelCall(len(self.usages), self.model, self.provider, *usage)
        call.event_seq, call.occurred_at, call.duration_s = position, started_at, number(record.latency_s)
        call.served_model = served_model(record.usage)
        set_billing(call, {"usage": raw})
        self.rows.append(call)
        self.usages.append(usage)
        if record.attempts is not None:
            self.n_requests = (self.n_requests or 0) + (count(record.attempts) or 0)
            if record.attempts > 1:
                self.rows.append(Signal("retry", f"a model request took {record.attempts} attempts", None, "agent"))
        if self.started_at is None:
            self.started_at = started_at
        if self._replied_at is not None:
            self.finished_at = max(self.finished_at or 0, self._replied_at)

    def _message(self, message: _Message, latency_s: float | None, position: int) -> None:
        self.n_messages += 1
        text = content_text(message.content)
        if message.role == "assistant":
            self._asked = message.tool_calls or []
            self._has_called = bool(self._asked)
        elif message.role == "tool":
            if (latency_s := number(latency_s)) is not None:
                self.tool_latency_s = (self.tool_latency_s or 0) + latency_s
            if self._has_called:
                self._answer(message, text, latency_s, position)
                return
            self.n_format_turns += 1
        seq = self.n_messages - self._n_calls - 1
        self.rows.append(Message(seq, message.role or "user", text, None, position, None, self._replied_at))

    def _answer(self, message: _Message, text: str | None, latency_s: float | None, position: int) -> None:
        name = message.name or None
        arguments = None
        for index, asked in enumerate(self._asked):
            if asked.id == message.tool_call_id:
                arguments = _arguments(self._asked.pop(index).arguments)
                break
        try:
            answer = _decode_answer(text or "{}")
        except (msgspec.MsgspecError, RecursionError):
            answer = _Answer()
        call = ToolCall(self._n_calls, name, arguments, text, message.tool_call_id, position, None, self._replied_at)
        call.is_error, call.duration_s = not answer.ok if type(answer.ok) is bool else None, latency_s
        self.rows.append(call)
        self._n_calls += 1
        self.calls_by_name[name or "_invalid"] += 1
        if answer.ok is False and (name in _SIGNING_TOOLS or str(answer.error).startswith(_REFUSALS)):
            self.n_refused += 1
        if name == "submit_transaction":
            self.n_mined += answer.status == "success"
            self.n_reverted += answer.status == "reverted"
            if type(answer.gas_used) is int and count(answer.gas_used) is not None:
                self.gas.append(answer.gas_used)


def read_transcript(path: str, model: str | None, provider: str | None) -> Transcript:
    """What can be read of the file. Each bad line is one of its `problems`."""
    transcript = Transcript(model, provider)
    try:
        records = all_json_lines(path, lambda error: transcript.problems.append(problem_of(error)), _Record)
        if (first := next(records, None)) is not None:
            transcript.is_empty = False
            transcript.is_trace = first.type is None and first.kind is not None
            read = transcript.read_trace if transcript.is_trace else transcript.read_conversation
            read(itertools.chain([first], records))
    except UnreadableError as error:
        transcript.problems.append(problem_of(error))
    except MemoryError as error:
        return Transcript(problems=[*transcript.problems, problem_of(error, path)])
    return transcript


def _hexadecimal(value: Any) -> int | None:
    try:
        return count(int(value, 16) if isinstance(value, str) else value)
    except ValueError:
        return None


def _arguments(value: Any) -> str | None:
    """Arguments are JSON text. What the model got wrong is kept as a JSON string."""
    if isinstance(value, str):
        try:
            _decode_raw(value)
            return value
        except (msgspec.MsgspecError, RecursionError):
            pass
    return to_json(value)
