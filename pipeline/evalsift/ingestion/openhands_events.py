"""OpenHands' two kinds of event list: actions and observations, and the later events of its SDK."""

from typing import Any

from evalsift.ingestion.chat import Chat
from evalsift.ingestion.usage import from_provider
from evalsift.ingestion.values import as_dict, as_list, content_text, split_model

_BOOKKEEPING = {"null", "recall", "change_agent_state", "agent_state_changed", "condensation", "condensation_request"}
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_NOT_ARGUMENTS = ("thought", "kernel_init_code", "confirmation_state", "is_confirmed", "hidden", "blocking")


def add_event(chat: Chat, event: dict[str, Any]) -> None:
    """An observation can have `source: agent`, and repeats its action's `model_response`."""
    kind, args = event.get("action") or event.get("observation"), as_dict(event.get("args"))
    if str(kind) in _BOOKKEEPING:
        return
    if "observation" in event:
        cause = None if event.get("cause") is None else str(event["cause"])
        if call := chat.answer(content_text(event.get("content")), cause, is_error=kind == "error"):
            call.recorded_exit_code = _exit_code(as_dict(event.get("extras")))
    elif kind == "system":
        chat.say("system", content_text(args.get("content")))
    elif kind == "message":
        chat.say("user" if event.get("source") == "user" else "assistant", content_text(args.get("content")))
    else:
        _add_action(chat, event, str(kind), args)


def _add_action(chat: Chat, event: dict[str, Any], kind: str, args: dict[str, Any]) -> None:
    """The model's own arguments are kept where the log has them, since an action's are OpenHands' rewording."""
    about = as_dict(event.get("tool_call_metadata"))
    response = as_dict(about.get("model_response"))
    is_agent = event.get("source") != "user"
    if is_agent and chat.is_new_reply(response.get("id")):
        chat.say("assistant", content_text(args.get("final_thought") or args.get("thought")))
        if response:
            chat.bill(split_model(response.get("model")), from_provider(response.get("usage")), response)
    asked = (
        as_dict(as_dict(call).get("function")).get("arguments")
        for choice in as_list(response.get("choices"))
        for call in as_list(as_dict(as_dict(choice).get("message")).get("tool_calls"))
        if as_dict(call).get("id") == about.get("tool_call_id")
    )
    arguments = next(asked, None) or {key: value for key, value in args.items() if key not in _NOT_ARGUMENTS}
    call_id = None if event.get("id") is None else str(event["id"])
    chat.call(about.get("function_name") or _TOOLS.get(kind, kind), arguments, call_id, "agent" if is_agent else "user")


def add_sdk_event(chat: Chat, event: dict[str, Any]) -> None:
    kind, reasoning = event.get("kind"), content_text(event.get("reasoning_content"))
    if kind == "SystemPromptEvent":
        chat.say("system", content_text([event.get("system_prompt")]))
    elif kind == "MessageEvent":
        message = as_dict(event.get("llm_message"))
        role = "assistant" if event.get("source") == "agent" else "user"
        chat.say(role, content_text(message.get("content")), content_text(message.get("reasoning_content")))
    elif kind == "ActionEvent":
        if chat.is_new_reply(event.get("llm_response_id")):
            chat.say("assistant", content_text(event.get("thought")), reasoning)
        asked = as_dict(event.get("tool_call"))
        arguments = (as_dict(asked.get("function")) or asked).get("arguments") or event.get("action")
        chat.call(event.get("tool_name"), arguments, event.get("tool_call_id"))
    elif "tool_call_id" in event:
        seen = as_dict(event.get("observation"))
        text = seen.get("content") or seen.get("output") or event.get("error") or event.get("rejection_reason")
        is_error = kind != "ObservationEvent" or bool(seen.get("is_error") or seen.get("error"))
        if call := chat.answer(content_text(text), event["tool_call_id"], is_error):
            call.recorded_exit_code = _exit_code(seen)


def _exit_code(observation: dict[str, Any]) -> int | None:
    """-1 means that the command is still running."""
    code = observation.get("exit_code", as_dict(observation.get("metadata")).get("exit_code"))
    return code if type(code) is int and code != -1 else None
