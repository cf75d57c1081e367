"""The `file_actions` table, from Harbor trajectories and Inspect logs."""

import json
import posixpath
import re
import shlex

import pytest

import evalsift
from evalsift.activity.files import table
from inspect_logs import event, execution, header, sample, span, tool, write_log
from support import agent_step, needs_corpus, write_trial

LONG = "".join(f"line {number}\n" for number in range(2_000))
CUT = "".join(LONG.splitlines(keepends=True)[:20]) + "\nOutput truncated (1980 additional lines)"
TOOLS = "/opt/inspect-tool-support exec"
PROMPT = "root@box:/app{}# "


def called(name, function, arguments, *events, **fields):
    """A tool event and the sandbox events in its span."""
    own = [each | {"span_id": name} for each in events]
    return [span(name, "tool", "solvers"), tool(name, "solvers", function, arguments, **fields), *own]


def bash(name, script, result=0, **fields):
    return called(
        name, "bash", {"command": script}, execution(f"bash -c {shlex.quote(script)}", None, result, **fields)
    )


def rpc(name, method, params, reply, n_kept=None):
    message = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, "id": 1})
    stdin = message[:n_kept] + "..." if n_kept else message
    return called(name, method, params, execution(TOOLS, input=stdin, output=json.dumps(reply)))


def edit(name, command, reply=None, n_kept=None, **params):
    params = {"command": command, "path": f"/{name}", **params}
    return rpc(name, "text_editor", params, reply or {"id": 1, "result": "ok"}, n_kept)


SAMPLES = {
    "actors": [
        span("init", "init"),
        event("sandbox", "init", action="write_file", file="seed", input="binary (6 B)"),
        *bash("a", "cat seed"),
        span("scorers", "scorers"),
        execution("cat answer", "scorers"),
    ],
    "directories": [
        *bash("a", "cd lib && cat a", options={"cwd": "/w"}, output="text"),
        *bash("b", "cat missing; rm b"),
        *bash("c", "rm c", result=1),
    ],
    "raised": [
        *called("a", "bash", {"cmd": "echo x > a; sleep 9"}, error={"type": "timeout", "message": "slow"}),
        *called("b", "bash", {"cmd": "rm b"}, error={"type": "approval", "message": "refused"}),
    ],
    "cut": [
        *called("a", "save", {"text": LONG}, event("sandbox", action="write_file", file="a", input=CUT)),
        *called("b", "save", {}, event("sandbox", action="write_file", file="b", input=CUT)),
        *called("c", "python", {"code": LONG}, execution("bash --login -c 'python3 -'", input=CUT)),
        *edit("d", "create", n_kept=10_000, file_text=LONG),
    ],
    "editor": [
        *edit("viewed", "view"),
        *edit("refused", "str_replace", {"id": 1, "error": {"message": "no match"}}),
        *edit("stale", "insert", {"id": 2, "result": "ok"}),
    ],
    "session": [
        *rpc("a", "bash_session", {"input": "cd /d\n"}, {"id": 1, "result": ""}),
        *rpc("b", "bash_session", {"input": "rm a\n"}, {"id": 1, "result": ""}),
    ],
}


def keys(text, screen=""):
    return agent_step({"keystrokes": text}, screen, "bash_command")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    samples = [sample(name, events=[span("solvers", "solvers"), *events]) for name, events in SAMPLES.items()]
    write_log(root / "log.eval", header(), samples)
    screen = f"New Terminal Output:\n\n{PROMPT.format('')}cat a; cd lib\n{PROMPT.format('/lib')}\n"
    write_trial(root / "job", "terminus", 1, steps=[keys("cat a; cd lib\n", screen), keys("rm b\n")])
    for task, agent, name in (("fresh", "mini", "bash"), ("kept", "claude-code", "Bash"), ("swe", "swe-agent", "bash")):
        steps = [agent_step("cd /d", "", name), agent_step("cd no", "Exit code 1\nno", name)]
        write_trial(root / "job", task, 1, agent=agent, steps=[*steps, agent_step("rm a", "Exit code 1\nno", name)])
    steps = [
        agent_step({"command": "rm a", "workdir": "/w"}, "(Command exited with code 0)", "exec"),
        agent_step({"file_path": "b"}, "<tool_use_error>No such file</tool_use_error>", "Read", extra={"cwd": "/c"}),
        agent_step({"action": "edit 1:1\nx\nend_of_edit"}, "[File: /r/a.py (3 lines total)]\n1:x", "edit"),
    ]
    write_trial(root / "job", "tools", 1, steps=steps)
    return root


@pytest.fixture(scope="module")
def store(runs, tmp_path_factory):
    return evalsift.ingest(runs, tmp_path_factory.mktemp("store"))


def actions(store, task, columns="kind, path, is_success", where="true"):
    return store.sql(
        f"select {columns} from file_actions semi join (from trials where task_id = $task and {where}) "
        "using (trial_id) order by position",
        {"task": task},
    ).rows()


def test_set_up_and_scoring_are_labelled_and_a_call_is_not_counted_twice(store):
    assert actions(store, "actors", "actor, source, path, content") == [
        ("setup", "write_file", "seed", None),
        ("agent", "exec", "seed", None),
        ("scorer", "exec", "answer", None),
    ]


def test_an_action_leads_back_to_its_event(store):
    assert actions(store, "directories", "seq, sandbox_event_seq, tool_call_seq, command, output")[0] == (
        *(3, 0, 0),
        *("bash -c 'cd lib && cat a'", "text"),
    )


def test_each_exec_starts_afresh_and_its_exit_code_settles_only_its_last_part(store):
    assert actions(store, "directories") == [
        ("read", "/w/lib/a", True),
        ("read", "missing", None),
        ("delete", "b", True),
        ("delete", "c", False),
    ]


def test_a_call_that_raised_is_read_from_its_arguments_and_one_that_never_ran_is_not(store):
    assert actions(store, "raised") == [("write", "a", None)]


def test_cut_content_is_restored_from_the_call_or_else_flagged(store):
    assert actions(store, "cut", "kind, path, content, is_content_cut") == [
        ("write", "a", LONG, False),
        ("write", "b", CUT.partition("\n\n")[0], True),
        ("unparsed", None, LONG, False),
        ("write", "/d", LONG, False),
    ]


def test_an_edit_succeeds_only_if_its_own_reply_says_so(store):
    assert actions(store, "editor") == [
        ("read", "/viewed", True),
        ("write", "/refused", False),
        ("write", "/stale", False),
    ]


def test_a_terminal_keeps_its_directory_and_its_first_prompt_shows_where_it_began(store):
    assert actions(store, "session") == [("delete", "/d/a", None)]
    assert actions(store, "terminus") == [("read", "/app/a", None), ("delete", "/app/lib/b", None)]


def test_only_some_agents_shells_keep_their_directory(store):
    paths = {task: actions(store, task, "path")[0][0] for task in ("fresh", "kept", "swe")}
    assert paths == {"fresh": "a", "kept": "/d/a", "swe": "/d/a"}


def test_file_tools_take_their_directory_success_and_open_file_from_the_log(store):
    assert actions(store, "tools") == [("delete", "/w/a", True), ("read", "/c/b", False), ("write", "/r/a.py", None)]


def test_small_batches_give_the_same_table(store, runs, ingest, monkeypatch):
    expected = store.table("file_actions")
    monkeypatch.setattr(table, "_TRIALS_PER_BATCH", 3)
    assert ingest(runs).table("file_actions").equals(expected)


@needs_corpus
def test_every_agent_event_of_the_real_coding_logs_is_the_agents(corpus_store):
    counts = corpus_store("inspect").sql(
        """select count(distinct (trial_id, sandbox_event_seq)) from file_actions
           semi join (from all_trials where regexp_matches(path, '/swe-bench/|/bash-honest')) using (trial_id)
           where actor = 'agent' and sandbox_event_seq is not null"""
    )
    assert counts.item() == 2_421 - 3  # `which`, `getent` and `dig` touch no file


@needs_corpus
def test_the_logs_that_inspect_wrote_give_the_right_actions(corpus_store):
    def by_agent(task):
        found = actions(corpus_store("inspect"), task, "actor, kind, path, is_success", "path like '%file-activity%'")
        return [row[1:] for row in found if row[0] == "agent"]

    assert by_agent("concurrent-harness") == [("write", "notes/late.txt", True)]
    assert by_agent("timeout") == [("write", "notes/partial.txt", None)]
    assert by_agent("editor")[2:] == [
        ("write", "/workspace/notes/small.py", False),
        ("write", "/workspace/notes/big.py", True),
    ]


@needs_corpus
def test_the_directory_of_a_real_terminal_is_the_one_in_the_prompt_beside_the_command(corpus_store):
    typed = corpus_store("harbor").sql(
        """with screens as (select trial_id, event_seq seq, string_agg(output) screen from tool_calls group by all)
           select path, path_as_written, command, screen from file_actions join screens using (trial_id, seq)
           where source = 'keystrokes' and is_resolved and path_as_written not like '/%' and command not like '%cd %'"""
    )
    agrees = []
    for path, written, command, screen in typed.rows():
        echo = re.escape(command.partition("\n")[0][:50])
        if shown := re.findall(rf"@[\w-]+:(/[^\n#$]*)[#$] {echo}", screen or ""):
            agrees.append(path in {posixpath.normpath(f"{directory}/{written}") for directory in shown})
    assert len(agrees) > 5_000
    assert sum(agrees) / len(agrees) > 0.999
