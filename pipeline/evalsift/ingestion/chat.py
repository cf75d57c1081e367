"""Build a trial's transcript from chat messages, pairing each tool call with what came back."""

from typing import Any

from evalsift.ingestion.endings import stop_signals
from evalsift.ingestion.served_models import served_model
from evalsift.ingestion.usage import Usage, set_billing, set_usage, settle, total, usage_of
from evalsift.ingestion.values import as_dict, as_list, decoded, to_json
from evalsift.store.tables import Message, ModelCall, Row, ToolCall, Trial


class Chat:
    """Call `step` before each message of the log, then add what it holds."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.tool_calls: list[ToolCall] = []
        self.model_calls: list[ModelCall] = []
        self.repairs: set[str] = set()
        self._waiting: list[ToolCall] = []
        self._reply: Message | None = None
        self._reply_id: object = None
        self._event_seq = -1
        self._occurred_at: float | None = None

    def step(self, occurred_at: float | None = None) -> None:
        self._event_seq += 1
        self._occurred_at = occurred_at

    def say(self, role: str, text: str | None, reasoning: str | None = None) -> None:
        self.messages.append(
            Message(len(self.messages), role, text, reasoning, self._event_seq, None, self._occurred_at)
        )
        self._reply = None
        if role != "tool":
            self._waiting = []

    def reply(self, text: str | None = None, reasoning: str | None = None) -> None:
        """Add to the model's reply, for logs that give it in pieces. It ends when anyone else speaks."""
        if self._reply is None:
            self.say("assistant", None)
        self._reply = reply = self.messages[-1]
        reply.text = "\n".join(filter(None, (reply.text, text))) or None
        reply.reasoning = "\n".join(filter(None, (reply.reasoning, reasoning))) or None

    def end_reply(self) -> None:
        self._reply = None

    def is_new_reply(self, reply_id: object) -> bool:
        """For logs that name the reply in each of its tool calls."""
        is_new = reply_id is None or reply_id != self._reply_id
        self._reply_id = reply_id
        return is_new

    def call(self, name: str | None, arguments: Any, call_id: str | None = None, actor: str = "agent") -> ToolCall:
        call = ToolCall(len(self.tool_calls), name, _arguments(arguments), call_id=call_id, actor=actor)
        call.event_seq, call.occurred_at = self._event_seq, self._occurred_at
        self.tool_calls.append(call)
        self._waiting.append(call)
        return call

    def call_all(self, tool_calls: Any, actor: str = "agent") -> None:
        """Add a message's `tool_calls`, with or without OpenAI's `function` wrapper."""
        for item in map(as_dict, as_list(tool_calls)):
            function = as_dict(item.get("function")) or item
            self.call(function.get("name"), function.get("arguments"), item.get("id"), actor)

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def answer(self, text: str | None, call_id: str | None = None, is_error: bool | None = None) -> ToolCall | None:
        """Give output to the last reply's call with this id, or to its next one. Ids can recur in later replies."""
        call = next((call for call in self._waiting if not call_id or call.call_id in (call_id, None)), None)
        if call is None:
            self.say("tool", text)
            return None
        self._reply = None
        self._waiting.remove(call)
        call.output, call.is_error = text, is_error
        return call

    def bill(self, model: tuple[str | None, str | None], usage: Usage, response: Any, role: str = "agent") -> ModelCall:
        """Add a request to `model`, a provider and a name. `response` is the provider's own, if it was kept."""
        call = ModelCall(len(self.model_calls), model[1], model[0], role=role)
        call.event_seq, call.occurred_at = self._event_seq, self._occurred_at
        call.stop_reason = as_dict(next(iter(as_list(as_dict(response).get("choices"))), None)).get("finish_reason")
        call.served_model = served_model(response)
        set_usage(call, usage)
        set_billing(call, response)
        repairs = settle(call)
        if role == "agent":
            self.repairs.update(repair for repair in repairs if not repair.startswith("zero_"))
        self.model_calls.append(call)
        return call

    def usage(self, role: str = "agent") -> Usage:
        """The sum of a role's calls. Tokens or cost that any of the calls lacks are unknown, not a short total."""
        answered = (call for call in self.model_calls if call.input_tokens or not call.error)
        usages = [usage_of(call) for call in answered if call.role == role]
        summed = total(usages)
        if any(usage.reported_cost_usd is None for usage in usages):
            summed = summed._replace(reported_cost_usd=None)
        if any(usage.input_tokens is None for usage in usages):
            summed = Usage(reported_cost_usd=summed.reported_cost_usd)
        return summed

    def finish(self, trial: Trial) -> list[Row]:
        """Set the trial's counts, and return the transcript's rows."""
        replies = [call for call in self.model_calls if call.role == "agent"]
        trial.n_messages = len(self.messages)
        trial.n_tool_calls = [call.actor for call in self.tool_calls].count("agent")
        trial.n_model_calls = len(replies) or [message.role for message in self.messages].count("assistant")
        trial.usage_repairs = ",".join(sorted(self.repairs)) if self.repairs else None
        return [*self.messages, *self.tool_calls, *self.model_calls, *stop_signals(replies)]


def _arguments(arguments: Any) -> str | None:
    """JSON, whether the log holds an object or its text. What a model garbled is kept as a JSON string."""
    value = decoded(arguments)
    return to_json(arguments or None if value is None else value)
