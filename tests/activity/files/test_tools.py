"""Each agent's shell and file tools."""

import json
import random

import pytest

from evalsift.activity.files.sandbox import read_event
from evalsift.activity.files.tools import request

CALLS = [
    ("Read", {"file_path": "/a/./b"}, "read /a/b"),
    ("read_file", {"absolute_path": "/a"}, "read /a"),
    ("read_many_files", {"paths": ["a", "b"]}, "read a; read b"),
    ("mcp__files__write_file", {"path": "a", "content": "x"}, "write a"),
    ("Edit", {"file_path": "a", "old_string": "x", "new_string": "y"}, "write a"),
    ("replace", {"file_path": "a"}, "write a"),
    ("delete_file", {"target_file": "a"}, "delete a"),
    ("Glob", {"pattern": "**/*.py", "path": "/src"}, "list /src/**/*.py"),
    ("Grep", {"pattern": "x"}, "read ."),
    ("list_directory", {"dir_path": "d"}, "list d"),
    ("str_replace_editor", {"command": "view", "path": "/a"}, "read /a"),
    *[
        ("text_editor", {"command": c, "path": "/a"}, "write /a")
        for c in ("create", "str_replace", "insert", "undo_edit")
    ],
    ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: a\n*** End Patch"}, "delete a"),
    ("shell", {"command": ["bash", "-lc", "rm a"]}, "delete a"),
    *[(name, {"command": "rm a"}, "delete a") for name in ("exec", "execute", "execute_bash", "run_shell_command")],
    ("exec_command", {"cmd": "rm a"}, "delete a"),
    ("execute_bash", {"command": "rm a", "is_input": "true"}, "unparsed"),
    ("write_stdin", {"chars": "rm a"}, "unparsed"),
    ("execute_ipython_cell", {"code": "open('a')"}, "unparsed"),
    ("open", {"action": "open a.py 20"}, "read a.py"),
    ("edit", {"action": "edit 1:2\nrm a\nend_of_edit"}, "write"),
    ("find_file", {"action": "find_file x.py src"}, "list src"),
    ("str_replace_editor", {"action": "str_replace_editor create /a --file_text 'x\ny'"}, "write /a"),
    ("rm", {"action": "rm a"}, "delete a"),
    ("frobnicate", {"path": "a"}, "other a"),
    ("frobnicate", {}, "other"),
    ("Read", {"file_path": 3}, "other"),
    ("TodoWrite", {"todos": ["read /tests"]}, ""),
]


@pytest.mark.parametrize(("tool", "arguments", "expected"), CALLS)
def test_a_tool_call_gives_its_actions(tool, arguments, expected):
    reading = request(tool, json.dumps(arguments)).reading
    actions = reading.actions if reading else ()
    assert "; ".join(f"{action.kind} {action.path or ''}".strip() for action in actions) == expected


def test_no_damaged_request_raises():
    generator = random.Random(5)
    junk = [None, 3, "", " ", [], [None], {}, {"a": []}, "'", True]
    for _ in range(2_000):
        tool, arguments, _ = generator.choice(CALLS)
        arguments = {key: generator.choice([value, value, *junk]) for key, value in arguments.items()}
        method = generator.choice(["text_editor", "bash_session", "exec_remote_start", *junk])
        texts = json.dumps(arguments), json.dumps({"method": method, "params": generator.choice([arguments, *junk])})
        given, message = (generator.choice([text, text[: generator.randrange(len(text))]]) for text in texts)
        for found in (
            request(tool, given),
            read_event("exec", "inspect-tool-support exec", None, message, given),
        ):
            assert not found.reading or all(action.path != "" for action in found.reading.actions)
