"""A sample's messages, tool calls and sandbox events."""

import posixpath
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

from evalsift.ingestion.readers.inspect.decoding import decode, resolved, text_of
from evalsift.ingestion.readers.inspect.eval_file import pooled_messages
from evalsift.ingestion.readers.inspect.records import ChatMessage, Choice, Error, Event, ModelOutput, Sample
from evalsift.ingestion.readers.inspect.timeline import Moment, Timeline
from evalsift.ingestion.values import as_dict, as_list, content_text, instant, to_json
from evalsift.store.tables import Message, ToolCall
from evalsift.store.tables.transcripts import SandboxEvent


class Transcript:
    """The rows of one sample. `conversation` includes the tools' replies, which are stored with their calls."""

    def __init__(self, sample: Sample, timeline: Timeline, path: str) -> None:
        self._timeline = timeline
        self._attachments = sample.attachments or {}
        self.conversation = _conversation(sample, timeline, path)
        self.messages: list[Message] = []
        self.tool_calls = [self._executed_call(moment) for moment in timeline.of["tool"]]
        call_at = {call.event_seq: call for call in self.tool_calls}
        self._read_conversation()
        for seq, call in enumerate(self.tool_calls):
            call.seq = seq
        self.sandbox_events = list(self._sandbox_events(call_at))
        self._copy_exit_codes()

    def _executed_call(self, moment: Moment) -> ToolCall:
        event = moment.event
        actor, evidence = self._timeline.actor_of(moment)
        call = ToolCall(
            0,
            event.function,
            to_json(resolved(event.arguments, self._attachments)),
            self._text(event.result),
            call_id=None if event.id is None else str(event.id),
            event_seq=moment.seq,
            thread=moment.scope.thread,
            occurred_at=instant(event.timestamp),
            is_error=None if event.pending else bool(event.failed),
            duration_s=event.working_time,
            actor=actor,
            actor_evidence=evidence,
        )
        self._set_error(call, event.error)
        return call

    def _read_conversation(self) -> None:
        """Add the messages, and the calls that left no tool event, as when an agent runs its own tools."""
        executed: dict[str | None, deque[ToolCall]] = defaultdict(deque)
        for call in self.tool_calls:
            executed[call.call_id].append(call)
        unanswered: dict[str | None, deque[ToolCall | None]] = defaultdict(deque)
        sources = _sources(self._timeline)
        place: dict[int, int] = {id(call): call.event_seq or 0 for call in self.tool_calls}
        reached = -1
        for message in self.conversation:
            if message.role == "tool" and (waiting := unanswered.get(str(message.tool_call_id))):
                if answered := waiting.popleft():
                    answered.output, answered.is_error, answered.error_type = self._text(message.content), False, None
                    self._set_error(answered, message.error or message.tool_error)
                continue
            source = sources.get(_key(message)) if message.role == "assistant" else None
            self.messages.append(row := self._message(message, source))
            reached = max(reached, source.seq if source else -1)
            for request in message.tool_calls or ():
                if executed.get(request.id):
                    reached = max(reached, executed[request.id].popleft().event_seq or 0)
                    unanswered[request.id].append(None)
                    continue
                call = ToolCall(0, request.function, to_json(resolved(request.arguments, self._attachments)))
                call.call_id, call.event_seq, call.occurred_at = request.id, row.event_seq, row.occurred_at
                call.error_type, call.actor_evidence = "unanswered", "asked for in the agent's conversation"
                self.tool_calls.append(call)
                unanswered[request.id].append(call)
                place[id(call)] = reached
        self.tool_calls.sort(key=lambda call: place[id(call)])

    def _message(self, message: ChatMessage, source: Moment | None) -> Message:
        parts = [part for part in as_list(message.content) if isinstance(part, dict)]
        thoughts = [
            part.get("summary") if part.get("redacted") else part.get("reasoning") or part.get("summary")
            for part in parts
            if part.get("type") == "reasoning"
        ]
        return Message(
            len(self.messages),
            message.role if message.role in ("system", "assistant", "tool") else "user",
            self._text(message.content),
            self._text(thoughts or message.reasoning),
            event_seq=source.seq if source else None,
            occurred_at=instant(source.event.timestamp) if source else None,
        )

    def _sandbox_events(self, call_at: dict[int | None, ToolCall]) -> Iterator[SandboxEvent]:
        for seq, moment in enumerate(self._timeline.of["sandbox"]):
            event = moment.event
            actor, evidence = self._timeline.actor_of(moment)
            call = call_at.get(moment.scope.tool)
            if call and call.actor != actor:  # the harness worked inside the agent's call
                call = None
            directory = as_dict(event.options).get("cwd")
            directory = posixpath.normpath(directory) if directory and isinstance(directory, str) else None
            if call and directory and not call.working_directory:
                call.working_directory = directory
            yield SandboxEvent(
                seq,
                str(event.action),
                event.cmd,
                event.file,
                resolved(text_of(event.input), self._attachments),
                resolved(event.output, self._attachments) if isinstance(event.output, str) else None,
                exit_code=event.result if type(event.result) is int else None,
                working_directory=directory,
                event_seq=moment.seq,
                tool_call_seq=call.seq if call else None,
                occurred_at=instant(event.timestamp),
                actor=actor,
                actor_evidence=evidence,
            )

    def _copy_exit_codes(self) -> None:
        """The shell and Python tools run one command, and tell the model nothing of its exit code."""
        n_events = Counter(event.tool_call_seq for event in self.sandbox_events)
        for event in self.sandbox_events:
            if event.tool_call_seq is not None and n_events[event.tool_call_seq] == 1:
                call = self.tool_calls[event.tool_call_seq]
                call.recorded_exit_code = event.exit_code if call.name in ("bash", "python") else None

    def _set_error(self, call: ToolCall, error: Error | str | None) -> None:
        if error:
            error = Error(message=error) if isinstance(error, str) else error
            call.is_error, call.error_type = True, error.type or "unknown"
            message = self._text(error.message)
            call.output = "\n".join(dict.fromkeys(text for text in (call.output, message) if text)) or None

    def _text(self, content: Any) -> str | None:
        """Only text parts are looked up among the attachments, since images are the largest of those."""
        if isinstance(content, dict) and "type" in content:
            content = [content]
        if isinstance(content, list):
            content = [part.get("text") if isinstance(part, dict) else part for part in content]
        return content_text(resolved(content, self._attachments))


def _sources(timeline: Timeline) -> dict[str | None, Moment]:
    """The model event that produced each reply, by the reply's `_key`."""
    replies = ((reply_of(moment.event), moment) for moment in timeline.of["model"])
    return {key: moment for reply, moment in replies if reply and reply.message and (key := _key(reply.message))}


def _key(message: ChatMessage) -> str | None:
    """Before messages had ids, that of a call tells them apart."""
    return message.id or (message.tool_calls[0].id if message.tool_calls else None)


def reply_of(event: Event) -> Choice | None:
    """What a model event's request returned; None if it failed or never finished."""
    output = event.output
    if event.error or event.pending or not isinstance(output, ModelOutput) or not output.choices:
        return None
    return output.choices[0]


def _conversation(sample: Sample, timeline: Timeline, path: str) -> list[ChatMessage]:
    """The final conversation. An agent that keeps its own leaves it only in its last request to the model."""
    messages = sample.messages or []
    if any(message.role == "assistant" for message in messages):
        return messages
    for _, event, scope in reversed(timeline.agent_replies):
        if (reply := reply_of(event)) and reply.message and not scope.is_in_tool:
            if event.input_refs:
                request = pooled_messages(sample, event.input_refs, path)
            else:
                request = decode(event.input, path, list[ChatMessage]) if bytes(event.input)[:1] == b"[" else []
            return [*request, reply.message] if len(request) > len(messages) else messages
    return messages
