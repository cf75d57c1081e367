"""Harbor's logs, regrades, plans, multi-step trials, converters and agents' own streams. All input is synthetic."""

import json
import shlex
import shutil

import pytest

import evalsift
from evalsift.ingestion import executors
from evalsift.ingestion.readers.harbor import atif
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.usage import is_input_too_small
from evalsift.pricing.price_list import _listed
from evalsift.store.tables import Trial
from support import CORPUS, agent_step, needs_corpus, write_json, write_trial

pytestmark = pytest.mark.slow

AGENT = {"name": "pkg:Agent", "model_name": "acme/model"}
OVERLOADED = {"exception_type": "ApiOverloadedError", "exception_message": "529 overloaded"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def lines(*events):
    return "".join((event if isinstance(event, str) else json.dumps(event)) + "\n" for event in events)


def used(prompt, output, extra=None, **fields):
    return agent_step(metrics={"prompt_tokens": prompt, "completion_tokens": output, "extra": extra}, **fields)


def atif_file(path, steps, **final):
    write_json(path, {"schema_version": "ATIF-v1.7", "steps": steps, "final_metrics": final})


def graded(name, reward, **fields):
    return {"step_name": name, "verifier_result": {"rewards": {"reward": reward}}, **fields}


def write_job(folder, job_id, n_planned, config=None, **fields):
    write_json(folder / "result.json", {"id": job_id, "n_total_trials": n_planned, **fields})
    write_json(folder / "config.json", config or {"job_name": job_id, "agents": [AGENT]})


def write_logs(job):
    tests = [{"name": "t_a", "status": "passed"}, {"name": "t_b", "status": "failed", "trace": "x\nE   assert 1 == 2"}]
    write(
        write_trial(job, "logs", 1.0, verifier_output="1 failed"),
        {
            "agent/command-2/stdout.txt": "first",
            "agent/command-2/return-code.txt": "137",
            "agent/command-10/stderr.txt": "second",
            "agent/command-10/return-code.txt": "0",
            "agent/setup/stdout.txt": "installed",
            "trial.log": "started",
            "verifier/ctrf.json": json.dumps({"results": {"tests": tests}}),
            "verifier/reward.txt": "0\n",
            "verifier/reward.json": '{"reward": 1}',
            "verifier/copy.log": "1 failed",
        },
    )
    write_trial(job, "pointer", 0.0, verifier_output="version https://git-lfs.github.com/spec/v1\noid sha256:0")
    atif_file(write_trial(job, "artifact", 0.0) / "artifacts" / "trajectory.json", [agent_step()])
    write_json(write_trial(job, "robot", 0.0) / "artifacts" / "trajectory.json", {"steps": [[0, 1]]})


def write_usage(job):
    for task, agent, version in (("new", "opencode", "1.3.16"), ("old", "opencode", "1.3.15"), ("other", "codex", "1")):
        info, steps = {"name": agent, "version": version}, [used(900, 200, {"reasoning_tokens": 50})]
        write_trial(job, f"reasoning-{task}", 1.0, tokens=(900, 0, 200), steps=steps, agent_info=info)
    for task, extra in {
        "codex": {"cache_write_input_tokens": 70},
        "kimi": {"input_cache_creation": 70},
        "mini": {"prompt_tokens_details": {"cache_creation_tokens": 70}},
    }.items():
        write_trial(job, f"writes-{task}", 1.0, tokens=(900, 0, 20), steps=[used(900, 20, extra)])
    path = write_trial(job, "writes-cursor", 1.0, tokens=(900, 0, 20)) / "agent" / "trajectory.json"
    atif_file(path, [agent_step()], total_prompt_tokens=900, extra={"usage_totals": {"cacheWriteTokens": 70}})
    write_trial(
        job, "copied", 1.0, tokens=(3000, 0, 30), steps=[used(2000, 20, is_copied_context=True), used(1000, 10)]
    )
    write_trial(job, "swapped", 1.0, steps=[used(900, 20, model_name="gateway/other")])
    config = {"agent": AGENT, "user_agent": {"name": "user", "model_name": "openai/gpt-5-mini"}}
    write_trial(job, "simulated", 1.0, tokens=(1000, 0, 100), cost=1.0, config=config)

    history = [used(1000, 10, timestamp="2026-03-01T00:00:01Z"), used(2000, 10, timestamp="2026-03-01T00:00:02Z")]
    for task, second in (("resumed", 3000), ("resumed-own-totals", 2000)):
        results = [graded(name, 1, agent_result={"n_input_tokens": n}) for name, n in (("b", 1000), ("a", second))]
        steps = write_trial(job, task, 1.0, step_results=results) / "steps"
        atif_file(steps / "b" / "agent" / "trajectory.json", history[:1], total_prompt_tokens=1000)
        atif_file(steps / "a" / "agent" / "trajectory.json", history, total_prompt_tokens=3000)


def write_streams(job):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 95, "output_tokens": 3}
    blocks = [
        {"type": "text", "text": "Look."},
        {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}},
    ]
    session = [
        {"type": "system", "subtype": "init", "cwd": "/app"},
        *({"type": "assistant", "message": {"id": "m", "content": [block], "usage": usage}} for block in blocks),
        {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "a.py"}]}},
    ]
    main = {"inputTokens": 5, "cacheReadInputTokens": 900, "cacheCreationInputTokens": 95, "outputTokens": 40}
    totals = {"total_cost_usd": 0.5, "modelUsage": {"big": main, "small": {"inputTokens": 200, "outputTokens": 10}}}
    for task, ending in {
        "claude-turns": {"type": "result", "subtype": "error_max_turns", "is_error": True, **totals},
        "claude-killed": '{"type": "assist',
    }.items():
        write(write_trial(job, task, 0.0, tokens=(1810, 1800, 6)), {"agent/claude-code.txt": lines(*session, ending)})

    command = {"id": "1", "type": "command_execution", "command": "/bin/bash -lc 'cat a.py'"}
    change = {"id": "2", "type": "file_change", "changes": [{"path": "/app/b.py", "kind": "add"}]}
    session = [
        "WARN plain text",
        {"type": "thread.started"},
        {"type": "error", "message": "Reconnecting... 1/5"},
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": command | {"aggregated_output": "gone", "exit_code": 1}},
        {"type": "item.completed", "item": change},
    ]
    for task, ending in {
        "codex-done": {"type": "turn.completed", "usage": {"input_tokens": 800, "output_tokens": 30}},
        "codex-quota": {"type": "turn.failed", "error": {"message": "Quota exceeded. Check your plan and billing"}},
    }.items():
        write(write_trial(job, task, 0.0), {"agent/codex.txt": lines(*session, ending)})


def write_regrades(root):
    def regrade(job, task, source, reward, minute, **fields):
        origin = {"action": "regrade", "trial_id": json.loads((source / "result.json").read_text())["id"]}
        config = {"agent": AGENT, "source_trial": origin}
        return write_trial(root / job, task, reward, minute=minute, config=config, **common, **fields)

    common = {"benchmark": "regraded", "cost": 1.0}
    first = write_trial(root / "first", "often", 0.0, **common)
    regrade("fourth", "often", regrade("second", "often", first, 0.25, 10), 1.0, 30)
    regrade("third", "often", first, 0.5, 20)
    first = write_trial(root / "first", "broken", 0.75, **common)
    regrade("second", "broken", first, None, 10, error=("RegradeError", "no artifacts"))


def write_killed_job(job):
    def config(task):
        return {"task": {"path": f"tasks/{task}", "source": "killed"}, "agent": AGENT}

    write_job(job, "killed", 5)
    write_json(job / "lock.json", {"trials": [config(task) for task in ("done", "done", "lost", "going", "waiting")]})
    write_trial(job, "acme/done", 1.0, benchmark="killed", config=config("done"))
    write_trial(job, "acme/lost", error=tuple(OVERLOADED.values()), benchmark="killed", config=config("lost"))
    write_json(job / "going__1" / "config.json", config("going") | {"trial_name": "going__1"})


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("harbor")
    job = root / "job"
    for write_some in (write_logs, write_usage, write_streams):
        write_some(job)
    write_trial(job, "died", 1.0, step_results=[graded("a", 1), {"step_name": "b", "exception_info": OVERLOADED}])
    write_trial(job, "survived", 1.0, step_results=[graded("a", 1, exception_info=OVERLOADED), graded("b", 1)])
    write_trial(job, "install", config={"agent": AGENT, "install_only": True})
    write_trial(job, "word", verifier_result={"rewards": {"reward": "Pass"}})
    write_trial(job, "nonsense", verifier_result={"rewards": {"reward": "great"}})
    write_trial(job, "epoch", 1.0, started_at="1970-01-01T00:00:00Z")
    options = {"skills": ["pdf"], "resume_trajectory": False, "n_concurrent": 2, "kwargs": {"effort": "high"}}
    options["env"] = {"MAX_THINKING_TOKENS": "8000", "API_KEY": "1234", "URL": "http://host"}
    write_trial(job, "options", 1.0, config={"agent": AGENT | options, "next_option": 3, "trials_dir": "jobs"})
    write_regrades(root)
    write_killed_job(root / "it's killed")

    shutil.copytree(
        root / "it's killed", root / "early copy, before one started", ignore=shutil.ignore_patterns("lost*")
    )
    for name in ("left", "right"):
        evals = {"group": {"metrics": [{"mean": float(name == "left")}]}}
        stats = {"evals": evals, "n_retries": int(name == "left")}
        write_job(root / name, "shared", 1, {"job_name": name}, finished_at="2026-03-02T00:00:00", stats=stats)
        write_trial(root / name, "t", float(name == "left"), benchmark="twins", model=name, cost=1.0)
    return evalsift.ingest(root, tmp_path_factory.mktemp("store"))


def of(store, task, columns, view="trials"):
    joined = "" if view == "trials" else f"inner join {view} as v using (trial_id)"
    return store.sql(f"select {columns} from trials {joined} where task_id like '{task}' order by all").rows()


def test_every_log_that_says_what_happened_is_stored(store):
    assert of(store, "logs", "v.name, v.text", "signals") == [
        ("agent/command-10/stderr.txt", "second"),
        ("agent/command-2/stdout.txt", "first"),
        ("trial.log", "started"),
        ("verifier/test-stdout.txt", "1 failed"),
    ]
    assert of(store, "logs", "agent_exit_code, verifier_file_reward") == [(137, 0.0)]
    assert of(store, "logs", "v.test, v.message", "test_results") == [("t_a", None), ("t_b", "assert 1 == 2")]


def test_a_pointer_is_no_output_and_an_artifact_is_a_trajectory_only_if_it_looks_like_one(store):
    assert of(store, "pointer", "v.text", "signals") == []
    assert of(store, "artifact", "n_tool_calls") + of(store, "robot", "n_tool_calls") == [(1,), (None,)]
    problems = store.sql("select reason from problems order by all")["reason"]
    assert [reason[:14] for reason in problems] == ["a Git LFS poin", "a clock was no", "the reward 'gr"]


def test_a_trial_that_died_between_steps_is_no_pass(store):
    columns = "is_success, reward, recorded_reward, blame"
    assert of(store, "died", columns) == [(False, None, 1.0, "infra")]
    assert of(store, "survived", columns) == [(True, 1.0, 1.0, None)]


def test_odd_rewards_and_times_are_not_failures_or_decades(store):
    assert of(store, "word", "reward") + of(store, "epoch", "duration_s") == [(1.0,), (None,)]
    uncounted = store.sql("select task_id, reason from uncounted_trials where benchmark = 'bench' order by all")
    assert uncounted.rows() == [("install", "not_scored"), ("nonsense", "unreadable")]


def test_an_attempt_counts_and_is_billed_once_with_its_latest_reward(store):
    assert of(store, "often", "reward") + of(store, "broken", "reward") == [(1.0,), (0.75,)]
    cost = store.report("cost", where="benchmark = 'regraded'")
    assert cost.select("cost_usd", "uncounted_cost_usd").rows() == [(2.0, None)]


def test_a_killed_job_names_what_is_left_as_harbor_does(store):
    rerun = store.report("rerun", where="benchmark = 'killed'")
    assert rerun["system"].unique().to_list() == ["agent / model"]
    assert rerun.select("task", "cause").rows() == [
        ("done", "never_attempted"),
        ("going", "unfinished"),
        ("lost", "provider_error"),
        ("waiting", "never_attempted"),
    ]
    commands = [shlex.split(command) for command in rerun["command"]]
    assert all(
        words[:4] == ["harbor", "job", "resume", "-p"] and words[4].endswith("it's killed") for words in commands
    )
    assert [words[5:] for words in commands] == [[], [], ["-f", "ApiOverloadedError"], []]


def test_jobs_that_share_an_id_stay_apart_and_erased_retries_make_a_lower_bound(store):
    where = "benchmark = 'twins'"
    assert store.report("reconcile", where=where).select("run", "is_reproduced").rows() == [
        ("left", True),
        ("right", True),
    ]
    assert store.report("cost", where=where)["is_lower_bound"].to_list() == [True, False]


def test_settings_hold_all_but_the_irrelevant(store):
    expected = {"effort": "high", "env.MAX_THINKING_TOKENS": "8000", "next_option": 3, "skills": ["pdf"]}
    assert json.loads(of(store, "options", "settings")[0][0]) == expected
    first, second = (settings_json({"a": {"n": 1, "prompt": "word " * 99 + end}}, ["*.n"]) for end in "xy")
    assert first != second and len(first) < 100 and list(json.loads(first)) == ["a.prompt"]


def test_each_converters_usage_gets_one_meaning(store):
    assert of(store, "reasoning-%", "task_id[11:], output_tokens") == [("new", 250), ("old", 200), ("other", 200)]
    assert of(store, "writes-%", "cache_write_tokens") == [(70,)] * 4
    assert of(store, "copied", "input_tokens, output_tokens") == [(1000, 10)]
    assert of(store, "resumed%", "input_tokens, n_tool_calls") == [(3000, 2)] * 2
    assert of(store, "simulated", "input_tokens, cost_usd, user_tokens, user_cost_usd") == [(None, None, 1100, 1.0)]
    assert of(store, "swapped", "v.served_model", "model_calls") == [("other",)]


def test_claude_codes_stream_gives_the_transcript_ending_and_usage(store):
    columns = "n_model_calls, input_tokens, cache_write_tokens, output_tokens, reported_cost_usd, usage_repairs"
    assert of(store, "claude-turns", columns) == [(1, 1200, 95, 50, 0.5, "totals_from_stream")]
    assert of(store, "claude-killed", columns) == [(1, 1000, 95, 3, None, "stream_cut_short")]
    assert of(store, "claude-killed", "v.name, v.output", "tool_calls") == [("Bash", "a.py")]
    assert ("limit", "turn") in of(store, "claude-turns", "v.channel, v.name", "signals")


def test_codexs_stream_tells_a_retry_from_a_failure(store):
    columns = "n_tool_calls, n_model_calls, input_tokens, blame in ('infra', 'config')"
    assert of(store, "codex-done", columns) == [(2, None, 800, False)]
    assert of(store, "codex-quota", columns) == [(2, None, None, True)]
    assert of(store, "codex-done", "v.kind", "file_actions") == [("read",), ("write",)]


@needs_corpus
def test_real_streams_give_transcripts(tmp_path):
    store = evalsift.ingest(CORPUS / "records" / "harbor-native", tmp_path)
    rows = store.sql("select n_tool_calls > 0, count(*), sum(reward) from trials group by 1")
    assert sorted(rows.rows()) == [(False, 1, 0.0), (True, 5, 2.0)]


def test_a_trajectory_too_large_for_memory_leaves_its_trial_counted(tmp_path, monkeypatch):
    def run_out(*arguments):
        raise MemoryError

    write_trial(tmp_path / "job", "big", 1.0, steps=[agent_step()])
    monkeypatch.setattr(atif, "read_bytes", run_out)
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store", workers=1)
    assert of(store, "big", "is_success, n_tool_calls") == [(True, None)]
    assert "memory" in store.sql("select reason from problems").item()


def test_a_trajectory_that_kills_the_worker_leaves_its_trial_counted(tmp_path, monkeypatch):
    def die_of_trajectory(batch, run):
        def mortal(batch):
            if any(path.endswith("trajectory.json") for found in batch.units for path in found.unit.files):
                raise executors.WorkerDiedError
            return executors.read_batch(batch)

        return surviving(batch, mortal)

    write_trial(tmp_path / "job", "big", 1.0, steps=[agent_step()])
    surviving = executors._run_surviving
    monkeypatch.setattr(executors, "_run_surviving", die_of_trajectory)
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store", workers=2)
    assert of(store, "big", "is_success, n_tool_calls") == [(True, None)]
    assert store.sql("select path from problems").item().endswith("trajectory.json")
    monkeypatch.undo()
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store", workers=1)
    assert of(store, "big", "is_success, n_tool_calls") == [(True, 1)]


@pytest.mark.parametrize(
    ("prompt", "output", "n_calls", "agent", "expected"),
    [
        (20, 40_000, None, "agent", True),
        (300, 15_000, 50, None, True),
        (20, 40_000, 1, None, False),
        (120, 40_000, None, None, False),
        (3_000, 60_000, 2, "agent", False),
    ],
)
def test_input_is_too_small_only_where_no_real_prompt_could_be(prompt, output, n_calls, agent, expected):
    trial = Trial("t", "r", "p", input_tokens=prompt, output_tokens=output, n_model_calls=n_calls, agent=agent)
    assert is_input_too_small(trial) is expected


@pytest.mark.parametrize("provider", ["fireworks_ai", "fireworks-ai"])
@pytest.mark.parametrize("model", ["accounts/fireworks/models/gpt-oss-120b", "gpt-oss-120b"])
def test_another_programs_name_for_a_provider_finds_its_price(provider, model):
    match = _listed(provider, model)
    assert (match.kind, match.name) == ("exact", "fireworks/gpt-oss-120b")
