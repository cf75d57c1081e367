"""Read the ways in which a record can hold a conversation. Each item of a list is recognised by its own shape."""

import unicodedata
from collections.abc import Callable
from typing import Any

from evalsift.ingestion import openhands_events
from evalsift.ingestion.chat import Chat
from evalsift.ingestion.usage import from_provider
from evalsift.ingestion.values import as_dict, as_list, content_text, decoded, instant, split_model, text_or_none

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "agent", "bot"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython", "environment", "observation", "tool_result"), "tool"),
}


def add_conversation(chat: Chat, value: Any, text_role: str, dialect: str | None = None) -> int:
    """Add a list of items, one item, or text, which `text_role` said. Returns how many items were not understood."""
    n_unread = 0
    for item in [value] if dialect == "text" else _items(value):
        if role := _plain_role(item):
            chat.step()
            chat.say(role, item["content"] or None)
        elif (name := dialect if isinstance(item, dict) and dialect else dialect_of(item)) == "text":
            chat.step()
            chat.say(text_role, content_text(item))
        elif name:
            chat.step(instant(item.get("timestamp")))
            DIALECTS[name](chat, item)
        else:
            n_unread += 1
    return n_unread


def holds_conversation(value: Any) -> bool:
    """Whether `value` has an item in some dialect other than plain text."""
    is_plain = type(value) is list and bool(value) and _plain_role(value[0])
    return bool(is_plain) or any(dialect_of(item) not in (None, "text") for item in _items(value))


def dialect_of(item: Any) -> str | None:
    if isinstance(item, str):
        return "text"
    if not isinstance(item, dict):
        return None
    if "role" in item:
        return "chat" if _role(item) else None
    if str(item.get("kind")).endswith(("Event", "Observation", "Condensation", "Request")):
        return "openhands-sdk"
    if ("action" in item and "args" in item) or ("observation" in item and "extras" in item):
        return "openhands"
    return "responses" if str(item.get("type")).endswith(("reasoning", "_call", "_call_output")) else None


def _plain_role(item: Any) -> str | None:
    """The role of a message that holds nothing else but text. Most do, and are read several times faster so."""
    is_plain = type(item) is dict and len(item) == 2 and type(item.get("content")) is str
    return item["role"] if is_plain and item.get("role") in ("system", "user", "assistant") else None


def _role(message: dict[str, Any]) -> str | None:
    role = str(message.get("role"))
    return _ROLES.get(role) or _ROLES.get(unicodedata.normalize("NFKC", role).strip(" .").lower())


def _items(value: Any) -> list[Any]:
    """Lists within lists are joined, and text that holds a list of messages as JSON is parsed."""
    if isinstance(value, list):
        return [item for part in value for item in ((part,) if type(part) is dict else _items(part))]
    if isinstance(value, str) and value.startswith("["):
        parsed = decoded(value)
        if isinstance(parsed, list) and parsed and all("role" in as_dict(item) for item in parsed):
            return parsed
    return [] if value is None else [value]


def _chat_message(chat: Chat, message: dict[str, Any]) -> None:
    """OpenAI's messages keep tool calls beside the content, and Anthropic's keep them, and their results, in it."""
    role, content = _role(message) or "user", message.get("content")
    if role == "tool":
        chat.answer(content_text(content), message.get("tool_call_id"), message.get("is_error"))
        return
    blocks = [block for block in as_list(content) if isinstance(block, dict)]
    results = [block for block in blocks if str(block.get("type")).endswith("tool_result")]
    text = content_text(content) or content_text(message.get("refusal"))
    if role == "assistant":
        thinking = content_text([block.get("thinking") for block in blocks])
        chat.say(role, text, thinking or content_text(message.get("reasoning_content") or message.get("reasoning")))
        chat.call_all(
            [decoded(call) for call in as_list(message.get("tool_calls")) or [message.get("function_call")] if call]
        )
        for block in blocks:
            if str(block.get("type")).endswith("tool_use"):
                chat.call(block.get("name"), block.get("input"), block.get("id"))
        _bill(chat, message)
    for block in results:
        chat.answer(content_text(block.get("content")), block.get("tool_use_id"), bool(block.get("is_error")))
    if role != "assistant" and (text or not results):
        chat.say(role, text)


def _bill(chat: Chat, message: dict[str, Any]) -> None:
    if usage := message.get("usage"):
        call = chat.bill(split_model(text_or_none(message.get("model"))), from_provider(usage), message)
        call.stop_reason = message.get("stop_reason") or message.get("finish_reason")


def _responses_item(chat: Chat, item: dict[str, Any]) -> None:
    """One reply is several items in a row: reasoning, text and calls. They become one message."""
    kind = str(item.get("type"))
    if kind.endswith("_call_output"):
        chat.answer(content_text(item.get("output")), item.get("call_id"))
    elif kind.endswith("_call"):
        chat.reply()
        arguments = item.get("arguments") or item.get("action") or item.get("input")
        chat.call(item.get("name") or kind.removesuffix("_call"), arguments, item.get("call_id") or item.get("id"))
    elif kind == "reasoning":
        chat.reply(reasoning=content_text(item.get("content")) or content_text(item.get("summary")))
    elif item.get("role") == "assistant":
        parts = (as_dict(part).get("refusal") for part in as_list(item.get("content")))
        chat.reply(content_text(item.get("content")) or content_text(list(parts)))
    else:
        _chat_message(chat, item)


def _message(chat: Chat, item: dict[str, Any]) -> None:
    """The Responses API has messages too, whose parts have types of their own."""
    parts = as_list(item.get("content"))
    is_output = parts and any(as_dict(part).get("type") in ("output_text", "refusal") for part in parts)
    (_responses_item if is_output else _chat_message)(chat, item)


DIALECTS: dict[str, Callable[[Chat, dict[str, Any]], None]] = {
    "chat": _message,
    "responses": _responses_item,
    "openhands": openhands_events.add_event,
    "openhands-sdk": openhands_events.add_sdk_event,
}
