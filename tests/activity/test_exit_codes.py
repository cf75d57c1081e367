"""Exit codes come from the place where an agent states them, and from nowhere else."""

import json

import polars as pl
import pytest

from evalsift.activity.exit_codes import exit_code
from support import agent_step, needs_corpus, write_trial


def code_of(output, tool="bash", command="./run.sh"):
    texts = (tool, json.dumps({"command": command}), output)
    return pl.select(exit_code(*(pl.lit(text, pl.String) for text in texts))).item()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("<returncode>0</returncode>\n<output>\nexit code 137\n</output>", 0),
        ("<exception>timed\nout</exception>\n<returncode>-1</returncode>\n<output></output>", -1),
        ('{\n  "returncode": 2,\n  "output": "no"\n}', 2),
        ("Exit code 127\nsh: frob: not found\n\n[error] tool reported failure", 127),
        ('done\n[exit_code] 3\n[metadata] {"interrupted": false}', 3),
        ("Command: x\nOutput: Exit Code: 9\nError: (none)\nExit Code: 1\nSignal: 0\nProcess Group PGID: 7", 1),
        ("Output: no\nExit Code: 5", 5),
        ("boom\n\n(Command exited with code 2)\n", 2),
        ("Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code 124\nOutput:\nexit status 1", 124),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nno", 1),
        ('{"output": "no", "metadata": {"exit_code": 4, "duration_seconds": 0.1}}', 4),
        ("no\n[The command completed with exit code 6.]\n[Current working directory: /app]", 6),
        ("x" * 5000 + "\n[Command failed with exit code 137]", 137),
    ],
)
def test_each_agents_spelling_is_read(output, expected):
    assert code_of(output) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("exit_code=137", 137),
        ("exited with code 137", 137),
        ("Process exited with code 137", 137),
        ("exit status 137", 137),
        ("exit code: -9", -9),
        ("Command failed with exit code 124.", 124),
        ("Killed (exit code 137)", 137),
        ("exit code 1370", 1370),
    ],
)
def test_a_kill_is_found_however_it_is_spelt(line, expected):
    assert [code_of(text) for text in (line, f"training\n{line}\n", f"{line}\nKilled")] == [expected] * 3


@pytest.mark.parametrize(
    "call",
    [
        {"output": "If you see exit code 137, add memory."},
        {"output": "notes.md:4: the job died with exit code 137"},
        {"output": "start\nexit code 137\nend"},
        {"output": "    assert exit_code == 137"},
        {"output": "collect2: error: ld returned 1 exit status"},
        {"output": "old log\nexit code 137", "command": "cat old.log | tail -2"},
        {"output": "Exit code 137\n", "tool": "Read"},
        {"output": "New Terminal Output:\n\nroot@a:/app# ./status\nexit_code: 42"},
        {"output": "a\n<returncode>137</returncode>\nb"},
        {"output": None},
    ],
)
def test_a_quoted_exit_code_is_not_the_commands(call):
    assert code_of(**call) is None


def test_what_the_model_says_is_no_exit_code_even_in_a_truncated_trajectory(tmp_path, ingest):
    steps = [
        agent_step("make", "ok", message="exit code 137"),
        agent_step("make", "Exit code 2\nno rule"),
        {"source": "agent", "message": "exit code 137", "observation": {"results": None}},
    ]
    write_trial(tmp_path / "job", "whole", 0, steps=steps)
    cut = write_trial(tmp_path / "job", "cut", 0, steps=steps) / "agent" / "trajectory.json"
    cut.write_text(cut.read_text()[:-30])
    assert ingest(tmp_path).table("tool_calls")["exit_code"].to_list() == [None, 2]


@needs_corpus
def test_real_terminal_screens_have_no_exit_code_and_real_mini_swe_agent_calls_do(corpus_store):
    counts = corpus_store("harbor").sql(
        """select count(exit_code) filter (arguments like '%"keystrokes"%'),
                  count(*) filter (output like '<returncode>%' and exit_code is null), count(exit_code) > 600
           from tool_calls"""
    )
    assert counts.row(0) == (0, 0, True)
