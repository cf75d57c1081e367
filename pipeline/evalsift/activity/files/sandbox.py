"""Read the operations that Inspect records at the sandbox, with text that it cut restored from the tool call."""

import re
from dataclasses import replace
from typing import Any

from evalsift.activity.files import tools
from evalsift.activity.files.actions import Action, Reading, cached, named, not_understood
from evalsift.activity.files.script import read_script
from evalsift.activity.files.tools import Request, as_object, text_of

RPC_COMMAND = r"(?:inspect-sandbox-tools|inspect-tool-support)'? exec\b"

_RPC_COMMAND = re.compile(RPC_COMMAND)
_CUT_LINES = re.compile(r"\n\nOutput truncated \(\d+ additional lines\)\Z")
_CUT_CHARS = 9_990
_BINARY = re.compile(r"binary \([\d.]+ \w+\)")
_FIELD = re.compile(r'"(method|command|path)":\s*("(?:[^"\\]|\\.|)*+")')


@cached
def read_event(action: str, command: str | None, file: str | None, stdin: str | None, arguments: str | None) -> Request:
    """`arguments` are those of the tool call that caused the event."""
    if command and stdin and _RPC_COMMAND.search(command):
        return _rpc(command, stdin, arguments)
    text, is_cut = _restored(stdin, arguments)
    if action in ("read_file", "write_file"):
        kind = action.removesuffix("_file")
        found = named(kind, file, None, text) if file else Action(kind)
        reading = Reading(action, None, (found,))
    elif command:
        reading = read_script(command, text)
    else:
        reading = not_understood("exec", None)
    return Request(replace(reading, is_content_cut=is_cut))


def rpc_succeeded(request_id: Any, output: str | None, is_tool_error: bool | None) -> bool | None:
    """Whether the reply answers this request, with a result and no error. A failed request still exits with 0."""
    output = output or ""
    reply = as_object(output[output.find("{") :] if "{" in output else output)
    if "jsonrpc" in reply or "id" in reply:
        return request_id in (..., reply.get("id")) and "result" in reply and reply.get("error") is None
    if _uncut_part(output) is None or re.match(r'\{[^{]{0,60}"error":', output):
        return False
    return None if is_tool_error is None else not is_tool_error


def _rpc(command: str, stdin: str, arguments: str | None) -> Request:
    message = as_object(stdin)
    is_whole = "method" in message
    if is_whole:
        params = message["params"] if isinstance(message.get("params"), dict) else {}
    else:
        message = params = {key: as_object(value)["input"] for key, value in reversed(_FIELD.findall(stdin))}
        params = params | as_object(arguments)
    method, request_id = text_of(message, "method") or "", message.get("id", ...)
    if method == "text_editor":
        reading = Reading("text_editor", command, (tools.editor_action(params),), ".", not (is_whole or arguments))
        return Request(reading, rpc_id=request_id)
    if method == "bash_session" and (is_whole or arguments):
        return tools.session_keystrokes(params)
    if method in ("version", "bash_session_new_session") or method.startswith("web_"):
        return Request()
    if method == "exec_remote_start" and (script := text_of(params, "command")):
        reading = read_script(script)
        # The reply says only that the command has started.
        actions = tuple(each._replace(succeeds_with_script=False) for each in reading.actions)
        return Request(replace(reading, actions=actions), text_of(params, "cwd") or ".", rpc_id=request_id)
    return Request(Reading("exec", command, (Action("unparsed", program=method or None, content=stdin),)))


def _uncut_part(text: str) -> str | None:
    """What is left of a text that Inspect cut; None if it is whole."""
    if match := _CUT_LINES.search(text[-60:]):
        return text[: -len(match[0])].removesuffix("...")
    return text[:-3] if len(text) >= _CUT_CHARS and text.endswith("...") else None


def _restored(text: str | None, arguments: str | None) -> tuple[str | None, bool]:
    """The whole of an event's input if the tool call has it, and whether it is still cut."""
    if text is None or _BINARY.fullmatch(text):
        return None, False
    if (start := _uncut_part(text)) is None:
        return text, False
    values = as_object(arguments).values()
    whole = next((value for value in values if isinstance(value, str) and value.startswith(start)), None)
    return whole or start, whole is None
