"""What a tool call asked for, going by the tool's name and arguments."""

import re
import shlex
from typing import Any, NamedTuple

import msgspec

from evalsift.activity.files import patches
from evalsift.activity.files.actions import Action, Reading, cached, join, named, not_understood, tidy
from evalsift.activity.files.script import read_script

_ARGUMENTS_SHOWN = 500
_PATH_KEYS = (
    *("file_path", "path", "absolute_path", "filePath", "notebook_path", "target_file", "filename", "file"),
    *("filepath", "file_name", "dir_path", "directory", "target_directory", "paths"),
)
_CONTENT_KEYS = ("file_text", "content", "contents", "new_str", "new_string", "newString", "insert_text", "text")
_DIRECTORY_KEYS = ("workdir", "cwd", "working_directory", "working_dir", "directory", "dir_path")
_EDITOR_KINDS = {"view": "read"} | dict.fromkeys(("create", "str_replace", "insert", "undo_edit"), "write")
_KEEPS_ITS_DIRECTORY = {"Bash", "execute_bash", "terminal", "terminal_run_command"}

# These patterns see a tool's name in lower case, without its underscores or an MCP server's prefix.
_SHELL = re.compile(
    r"bash|shell|terminal|^sh$|^(?:exec|execute|run)(?:command|cmd)?$|^containerexec$|^commandexecution$"
)
_INERT = re.compile(
    r"todo|think|submit|finish|taskcomplete|finalanswer|^web|browser|^computer|toolsearch|plan(?:mode)?$|^task|^agent$"
    r"|^exit|^transferto|^askuser|^bashoutput$|^kill|^memorysearch$|^sessions|^resetterminal$|^process$|^skill$"
)
_FILE_TOOLS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "read": r"(?:read|view|open|cat)(?:many)?(?:text)?(?:files?|image)?|(?:image|file|notebook)read",
        "write": r"(?:write|create|save|append)(?:to)?file|write|(?:multi|notebook|file)?edit(?:file)?|filewrite"
        r"|(?:str|search)?replace(?:infile)?|createdirectory",
        "delete": r"(?:delete|remove)file",
        "list": r"ls|list(?:files|dir|directory)?|glob|findfiles?",
        "search": r"grep(?:files|search)?|ripgrep|searchfile(?:s|content)",
    }.items()
}
_SWE_AGENT_VIEWS = {"open", "goto", "scroll_up", "scroll_down", "search_file"}
_SWE_AGENT_WRITES = {"create", "edit", "insert"}


class Request(NamedTuple):
    """A `reading` relative to `directory`, or `keystrokes` for the terminal, or nothing to do with files.

    `rpc_id` is set for a JSON-RPC request to the sandbox, and is `...` if the log cut it off.
    """

    reading: Reading | None = None
    directory: str = "."
    keeps_directory: bool = False
    keystrokes: str | None = None
    resets_shell: bool = False
    rpc_id: Any = None


def as_object(text: str | None) -> dict[str, Any]:
    """A JSON object's fields. Any other text is the one field `input`."""
    try:
        value = msgspec.json.decode(text or "{}")
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        value = text
    if isinstance(value, str) and value != text and value.startswith('{"'):  # some agents record the JSON as a string
        return as_object(value)
    return value if isinstance(value, dict) else {"input": value}


def text_of(fields: dict[str, Any], *keys: str) -> str | None:
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), None)


def editor_action(fields: dict[str, Any]) -> Action:
    """The action of a request to Anthropic's text editor, or one modelled on it."""
    command, path = text_of(fields, "command"), text_of(fields, "path")
    if path is None:
        return Action("unparsed", program=command)
    kind = _EDITOR_KINDS.get(command or "", "other")
    return named(kind, path, command, text_of(fields, *_CONTENT_KEYS) if kind == "write" else None)


def session_keystrokes(fields: dict[str, Any]) -> Request:
    """What Inspect's `bash_session` was given, in the tool's words or those of its request to the sandbox."""
    action, typed, command = (text_of(fields, key) for key in ("action", "input", "command"))
    if action == "restart" or fields.get("restart") is True:
        return Request(resets_shell=True)
    if action == "interrupt":
        return Request(keystrokes="C-c")
    return Request(keystrokes=f"{command}\n" if command else (typed or "") + "\n" * (action == "type_submit"))


@cached
def request(tool: str | None, arguments: str | None, shown_file: str | None = None) -> Request:
    """`shown_file` is the file that the reply of one of SWE-agent's editing commands names."""
    fields, tool = as_object(arguments), tool or ""
    name = re.sub(r"[_. -]", "", tool.rpartition("__")[2].lower())
    if (keystrokes := text_of(fields, "keystrokes")) is not None:
        return Request(keystrokes=keystrokes)
    if name == "bashsession":
        return session_keystrokes(fields)
    if name == "resetterminal" or fields.get("restart") is True:
        return Request(resets_shell=True)
    if (action := text_of(fields, "action")) and len(fields) == 1 and action.split(maxsplit=1)[:1] == [tool]:
        return _swe_agent_request(tool, action, shown_file)
    shown = (arguments or "")[:_ARGUMENTS_SHOWN] or None
    if text_of(fields, "command") in _EDITOR_KINDS and "path" in fields:
        return Request(Reading("text_editor", shown, (editor_action(fields),)))
    if _INERT.search(name):
        return Request()
    if _SHELL.search(name) and (script := _script_in(fields)) is not None:
        if str(fields.get("is_input")).lower() == "true":
            return Request(not_understood("keystrokes", script))
        directory = tidy(text_of(fields, *_DIRECTORY_KEYS) or ".")
        return Request(read_script(script), directory, tool in _KEEPS_ITS_DIRECTORY)
    if name == "writestdin":
        return Request(not_understood("keystrokes", typed) if (typed := text_of(fields, "chars")) else None)
    if actions := _file_actions(name, fields):
        return Request(Reading("tool", shown, actions))
    if code := text_of(fields, "code", "script", "command", "cmd", "cell", *["input"] * ("python" in name)):
        return Request(Reading("code", code, (Action("unparsed", content=code),)))
    return Request(Reading("tool", shown, tuple(named("other", path) for path in _paths(fields)) or (Action("other"),)))


def _script_in(fields: dict[str, Any]) -> str | None:
    for key in ("command", "cmd", "script", "code", "commands", "input"):
        if isinstance(value := fields.get(key), str):
            return value
        if isinstance(value, list):
            return ("\n".join if key == "commands" else shlex.join)(map(str, value))
    return None


def _paths(fields: dict[str, Any]) -> list[str]:
    value = next((fields[key] for key in _PATH_KEYS if fields.get(key)), None)
    return [path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str)]


def _file_actions(name: str, fields: dict[str, Any]) -> tuple[Action, ...]:
    if name in ("applypatch", "patch"):
        patch = text_of(fields, "input", "patch", "patchText", "diff")
        changes = patches.changes(patch or "")
        return tuple(named(kind, path) for kind, path in changes) or (Action("unparsed", content=patch),)
    if name == "filechange" and isinstance(listed := fields.get("changes"), list):  # Codex's stream omits the patch
        changed = [(each.get("kind"), text_of(each, "path")) for each in listed if isinstance(each, dict)]
        return tuple(named("delete" if how == "delete" else "write", path) for how, path in changed if path)
    kind = next((kind for kind, pattern in _FILE_TOOLS.items() if pattern.fullmatch(name)), None)
    paths = _paths(fields)
    if name == "glob" and (pattern := text_of(fields, "pattern")):
        path = join(paths[0] if paths else ".", pattern)
        return (Action("list", path, pattern, not re.search(r"[*?\[{~]", path)),)
    if kind in ("list", "search"):
        return tuple(named("list" if kind == "list" else "read", path) for path in paths or ["."])
    content = text_of(fields, *_CONTENT_KEYS) if kind == "write" else None
    return tuple(named(kind, path, None, content) for path in paths) if kind else ()


def _swe_agent_request(verb: str, action: str, shown_file: str | None) -> Request:
    """SWE-agent's actions are shell commands, some of them its own, which work on the file that it has open."""
    first_line, _, body = action.partition("\n")
    try:
        operands = shlex.split(action if verb == "str_replace_editor" else first_line)[1:]
    except ValueError:
        operands = []
    if verb in _SWE_AGENT_VIEWS | _SWE_AGENT_WRITES:
        given = {"open": operands[:1], "create": operands[:1], "search_file": operands[1:2]}.get(verb)
        kind = "read" if verb in _SWE_AGENT_VIEWS else "write"
        content = body.rpartition("end_of_edit")[0] or None
        path = shown_file or (given[0] if given else None)
        found = named(kind, path, verb, content) if path else Action(kind, program=verb, content=content)
    elif verb in ("search_dir", "find_file"):
        found = named("read" if verb == "search_dir" else "list", [*operands[1:2], "."][0], verb)
    elif verb == "str_replace_editor":
        options = {key[2:]: value for key, value in zip(operands[2::2], operands[3::2], strict=False)}
        found = editor_action(options | dict(zip(("command", "path"), operands, strict=False)))
    elif verb == "submit" or verb.startswith("exit_"):
        return Request()
    else:
        return Request(read_script(action), keeps_directory=True)
    return Request(Reading("tool", action[:_ARGUMENTS_SHOWN], (found,)))
