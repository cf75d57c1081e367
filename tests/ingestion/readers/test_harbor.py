"""The Harbor reader, on small runs written by hand."""

import codecs
import json
import shutil

import pytest

import evalsift
from support import agent_step, write_json, write_trial


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "steps": list(steps), **fields}


def edit(path, change):
    value = json.loads(path.read_text())
    change(value)
    write_json(path, value)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One job in which each task shows one thing."""
    root = tmp_path_factory.mktemp("harbor")
    job = root / "any" / "depth" / "a job"
    write_json(job / "result.json", {"id": "job-1", "n_total_trials": 30, "finished_at": "2026-03-02T00:00:00"})
    write_trial(job, "renamed", 1.0).rename(job / "something else")
    write_trial(job, "timed-out-pass", 1.0, error=("AgentTimeoutError", "timed out after 900.0 seconds"))
    write_trial(job, "no-sandbox", error=("BadRequestError", "quota"), phase="environment_setup")
    write_trial(job, "late-error", 0.0, error=("RuntimeError", "raised by the agent"))
    write_trial(job, "verifier-error", error=("RuntimeError", "raised by the verifier"), phase="verifier")
    write_trial(job, "publisher/namespaced", 0.0, model="openai:gpt-x")
    write_trial(job, "tagged-model", 0.0, model="glm:cloud")
    write_trial(job, "many-rewards", verifier_result={"rewards": {"style": 0.2, "reward": 0.5}})
    write_trial(job, "other-key", verifier_result={"rewards": {"accuracy": 1}})
    write_trial(job, "no-main-key", verifier_result={"rewards": {"a": 1, "b": 0}})
    write_trial(job, "bad-reward", verifier_result={"rewards": {"reward": "great"}})
    write_trial(job, "off-spec", 1.0, agent_info={"name": "agent", "version": 2, "model_info": []}, source=7)
    write_trial(job, "local-clock", 1.0, started_at="2026-02-28T17:00:00", finished_at="2026-02-28T17:02:30")

    screen = {"results": [{"content": [{"type": "text", "text": "one screen"}, {"type": "image"}]}]}
    calls = [
        {"tool_call_id": name, "function_name": "bash_command", "arguments": {"keystrokes": name}} for name in "ab"
    ]
    write_trial(job, "one-screen", 0.0, steps=[{"source": "agent", "tool_calls": calls, "observation": screen}])
    asked, answered = agent_step("ls"), {"source": "agent", "extra": {"exec_exit_code": 2, "isError": True}}
    answered["observation"] = asked.pop("observation")
    answered["observation"]["results"][0]["content"] = "late answer"
    write_trial(job, "late-answer", 0.0, steps=[asked, answered])

    agent = write_trial(job, "family", 0.0) / "agent"
    refs = [{"trajectory_path": "trajectory.sub.json"}, {"trajectory_id": "inner"}, {"trajectory_path": "../../x.json"}]
    handoff = {"source": "system", "observation": {"results": [{"subagent_trajectory_ref": refs}]}}
    embedded = [trajectory(agent_step("embedded"), trajectory_id="inner")]
    links = {"subagent_trajectories": embedded, "continued_trajectory_ref": "trajectory.cont-1.json"}
    write_json(agent / "trajectory.json", trajectory(agent_step("first"), handoff, **links))
    write_json(agent / "trajectory.sub.json", trajectory(agent_step("in a file")))
    copied = agent_step("first", is_copied_context=True)
    loop = {"continued_trajectory_ref": "trajectory.json"}
    write_json(agent / "trajectory.cont-1.json", trajectory(copied, agent_step("continued"), **loop))

    step_results = [
        {"step_name": "write", "agent_result": {"n_input_tokens": 10, "n_output_tokens": 1}},
        {
            "step_name": "check",
            "agent_result": {"n_input_tokens": 20, "n_output_tokens": 2},
            "exception_info": {"exception_type": "TimeoutError", "exception_message": ""},
        },
    ]
    multi = write_trial(job, "multi-step", 0.5, steps=[agent_step("merged copy")], step_results=step_results)
    for name in ("write", "check"):
        write_json(multi / "steps" / name / "agent" / "trajectory.json", trajectory(agent_step(name)))

    broken = write_trial(job, "broken-trajectory", 1.0, steps=[agent_step()]) / "agent" / "trajectory.json"
    broken.write_text(broken.read_text()[:60])
    for task, content in (("cut-off", '{"task_name": "cut-off", "trial_name": "cu'), ("empty", "")):
        (write_trial(job, task, 1.0) / "result.json").write_text(content)
    write_json(job / "running" / "config.json", {"trial_name": "running__1", "task": {"path": "tasks/running"}})
    for task, encode in {
        "utf-16": lambda text: text.encode("utf-16"),
        "bom-crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        "nan": lambda text: text.replace('"cost_usd": null', '"cost_usd": NaN, "x": "\\ud800"').encode(),
    }.items():
        path = write_trial(job, task, 1.0) / "result.json"
        path.write_bytes(encode(path.read_text()))
    return evalsift.ingest(root, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def trials(store):
    return {row["task_id"]: row for row in store.table("trials").iter_rows(named=True)}


def commands(store, task):
    query = """select arguments ->> 'command', thread from tool_calls join trials using (trial_id)
               where task_id = $task order by seq"""
    return store.sql(query, {"task": task}).rows()


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("renamed", {"run": "a job", "run_id": "job-1", "is_success": True, "system": "agent / model"}),
        ("timed-out-pass", {"is_success": True, "error_type": "AgentTimeoutError", "blame": None}),
        ("no-sandbox", {"reward": None, "is_success": False, "phase": "environment_setup"}),
        ("late-error", {"phase": "agent", "agent_s": 120, "verifier_s": 20}),
        ("verifier-error", {"phase": "verifier"}),
        ("namespaced", {"recorded_task": "publisher/namespaced", "provider": "openai", "model": "gpt-x"}),
        ("tagged-model", {"provider": None, "model": "glm:cloud"}),
        ("many-rewards", {"reward": 0.5, "is_success": False}),
        ("other-key", {"reward": 1.0}),
        ("no-main-key", {"reward": None}),
        ("off-spec", {"reward": 1.0, "agent_version": "2", "model": "model"}),
        ("multi-step", {"input_tokens": 30, "output_tokens": 3, "error_type": "TimeoutError", "n_tool_calls": 2}),
        ("broken-trajectory", {"reward": 1.0, "n_tool_calls": None}),
        ("utf-16", {"reward": 1.0}),
        ("bom-crlf", {"reward": 1.0}),
        ("nan", {"reward": 1.0, "reported_cost_usd": None}),
    ],
)
def test_a_trial_reads_as_it_was_meant(trials, task, expected):
    assert {key: trials[task][key] for key in expected} == expected


def test_a_time_with_no_zone_takes_that_of_the_phases(trials):
    assert trials["local-clock"]["started_at"] == trials["renamed"]["started_at"]
    assert trials["local-clock"]["duration_s"] == 150


def test_one_screen_goes_to_the_last_call_and_a_late_answer_to_its_own(store):
    query = """select task_id, output, recorded_exit_code, is_error from tool_calls join trials using (trial_id)
               where task_id in ('one-screen', 'late-answer') order by task_id, seq"""
    assert store.sql(query).rows() == [
        ("late-answer", "late answer", 2, True),
        ("one-screen", None, None, None),
        ("one-screen", "one screen", None, None),
    ]


def test_subagents_and_continuations_are_read_once_without_copied_context(store):
    assert commands(store, "family") == [
        ("first", None),
        ("in a file", "sub"),
        ("embedded", "inner"),
        ("continued", None),
    ]


def test_steps_are_read_in_order_and_the_merged_copy_is_not(store):
    assert commands(store, "multi-step") == [("write", "write"), ("check", "check")]


def test_each_broken_file_is_a_problem_with_its_reason(store):
    reasons = {
        path.split("a job/")[1].split("__")[0]: why
        for path, why in store.sql("select path, reason from problems").rows()
    }
    assert reasons.keys() == {"bad-reward", "broken-trajectory", "cut-off", "empty", "no-main-key"}
    assert "cut off" in reasons["cut-off"] and "empty" in reasons["empty"] and "--scorer" in reasons["no-main-key"]


def test_trials_without_a_readable_result_are_uncounted(store):
    assert sorted(store.table("uncounted_trials")["reason"]) == ["unfinished", *["unreadable"] * 3]
    assert store.sql("select task_id from uncounted_trials where reason = 'unfinished'").item() == "running"


def test_an_unparseable_trajectory_is_kept_as_a_signal(store):
    assert "ATIF" in store.sql("select text from signals where channel = 'raw_trajectory'").item()


def test_a_job_gives_what_it_planned_and_reported(tmp_path, ingest):
    listed = write_trial(tmp_path / "job", "listed", 1.0)
    embedded = [json.loads((listed / "result.json").read_text()), {"id": "x", "task_name": "only-embedded"}]
    metrics = [{"mean": 0.5}, {"mean": 1}]  # of two metrics with one name, the first is the headline
    evals = {"g": {"n_trials": 1, "metrics": metrics, "reward_stats": {"reward": {"1.0": [listed.name]}}}}
    job = {"id": "j", "n_total_trials": 3, "stats": {"n_retries": 4, "evals": evals}, "trial_results": embedded}
    write_json(tmp_path / "job" / "result.json", job)
    write_json(tmp_path / "job" / "lock.json", {"harbor": {"version": "0.26.0"}})
    store = ingest(tmp_path)
    assert store.sql("select n_planned, n_trials, n_uncounted, n_erased_retries from runs").row(0) == (3, 2, 0, 4)
    assert store.sql("select metric, value, denominator from reported_scores").rows() == [("mean", 0.5, "valid")]
    assert store.sql("select trial_name, reward from reported_trials").rows() == [(listed.name, 1.0)]


def test_a_result_file_or_a_trial_folder_can_be_named_alone(tmp_path, ingest):
    write_json(tmp_path / "job" / "result.json", {"id": "j", "n_total_trials": 3})
    first, second, _ = (write_trial(tmp_path / "job", task, 1.0, steps=[agent_step()]) for task in "abc")
    store = ingest([first / "result.json", second])
    assert store.sql("select task_id, run_id, n_tool_calls from trials order by 1").rows() == [
        ("a", "j", 1),
        ("b", "j", 1),
    ]


def test_a_copy_of_a_trial_with_no_id_counts_once_but_another_seed_counts_again(tmp_path, ingest):
    edit(write_trial(tmp_path / "runs" / "seed0", reward=1.0) / "result.json", lambda result: result.pop("id"))
    shutil.copytree(tmp_path / "runs" / "seed0", tmp_path / "runs" / "seed1")
    shutil.copytree(tmp_path / "runs", tmp_path / "backup")
    store = ingest(tmp_path)
    assert store.table("trials").height == 2
    assert store.table("uncounted_trials")["reason"].to_list() == ["duplicate", "duplicate"]


def test_a_raised_flag_that_stands_alone_is_no_reward(tmp_path):
    for task, rewards in {"a": {"build_failed": 1}, "b": {"accuracy": 1}, "c": {"error": 0.25}}.items():
        write_trial(tmp_path / "job", task, verifier_result={"rewards": rewards})
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store", workers=1)
    assert store.sql("select reward from all_trials order by task_id")["reward"].to_list() == [None, 1, 0.25]
