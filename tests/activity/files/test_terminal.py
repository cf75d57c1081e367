"""Keystrokes in a terminal. A step that starts with `>` is the last line of a screen."""

import pytest

from evalsift.activity.files.terminal import Terminal

SESSIONS = {
    "the directory carries over": (["cd lib\n", "cat a\n"], "read /app/lib/a"),
    "the prompt corrects a cd that failed": (["cd no\n", ">(env) root@a-1:/app#", "rm a\n"], "delete /app/a"),
    "a line waits for Enter": (["rm ", "a", "Enter"], "delete /app/a"),
    "a line never entered is not run": (["rm a"], "unparsed"),
    "an interrupt drops the line": (["rm a", "C-c", "ls\n"], "unparsed; list /app"),
    "an erased line is gone": (["rm a", "C-u", "ls\n"], "list /app"),
    "a document spans calls": (["cat > a <<E\n", "rm b\n", "E\n", "ls\n"], "write /app/a; list /app"),
    "a document left open takes what follows": (["cat > a <<E\n1\nE", "rm b\n", "C-c"], "unparsed"),
    "end of file closes a document": (["cat > a <<E\n1\n", "C-d"], "write /app/a"),
    "a loop spans calls": (["for f in 1; do\n", "rm a\n", "done\n"], "delete /app/a"),
    "an editor takes the keys": (
        ["vi a\n", "rm b\n", "Escape", ":wq\n", "ls\n"],
        "other /app/a; unparsed; unparsed; unparsed; list /app",
    ),
    "an editor that is missing takes none": (["vi a\n", ">root@a:/app#", "rm b\n"], "other /app/a; delete /app/b"),
    "an interpreter ends within one call": (["python3\nrm = 'a\nexit()\nls\n"], "unparsed; unparsed; list /app"),
    "a pager ends at q": (["less a\n", "q", "ls\n"], "read /app/a; unparsed; list /app"),
    "cat takes text until end of file": (["cat > a\n", "rm b\n", "C-d", "ls\n"], "write /app/a; unparsed; list /app"),
    "a question takes one line": ([">Continue? [Y/n]", "y\nls\n"], "unparsed; list /app"),
    "a recalled command is unknown": (["Up", "Enter"], "unparsed"),
    "the line after a wrong one runs": (["echo (a\nrm b\n"], "unparsed; delete /app/b"),
    "what follows a stray quote is unknown": (['echo "a\nb" (\nrm c\n', ">root@a:/app#"], "unparsed"),
    "a wait is nothing": (["", "\n", "C-c"], ""),
}


@pytest.mark.parametrize("claim", SESSIONS)
def test_a_session(claim):
    steps, expected = SESSIONS[claim]
    terminal, readings = Terminal("/app"), []
    for step in steps:
        readings += terminal.see(step[1:]) if step.startswith(">") else terminal.type(step)
    actions = [action for reading in readings + terminal.close() for action in reading.actions]
    assert "; ".join(f"{action.kind} {action.path or ''}".strip() for action in actions) == expected
