"""JSON records by mapping: the presets, the dialects and the manual's example. All the data here is synthetic."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest

import evalsift
from evalsift.errors import UsageError
from evalsift.ingestion.discover import Discovery
from evalsift.ingestion.readers import all_readers
from evalsift.store.settings import Settings
from evalsift.store.tables import Message, ModelCall, Problem, ReportedScore, Run, Score, Signal, ToolCall
from support import write_trial

STAMP = "2026-03-01T10-00-00.000001"


def write(path, *records):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Read:
    """What the readers give for a path, without the cost of a store."""

    def __init__(self, path=".", **settings):
        self.trials, self.rows = [], []
        for found in Discovery(Settings(**settings)).walk(str(Path(path).resolve())):
            all_readers()[found.source].read(found.unit, self)

    def add(self, row):
        self.rows.append(row)

    def add_trial(self, trial, rows=()):
        self.trials.append(trial)
        self.rows += rows

    def of(self, kind, *fields):
        return [tuple(getattr(row, name) for name in fields) for row in self.rows if type(row) is kind]

    def __call__(self, *fields):
        return [tuple(getattr(trial, name) for name in fields) for trial in self.trials]

    @property
    def problems(self):
        return " ".join(reason for (reason,) in self.of(Problem, "reason"))


def test_the_example_in_the_manual(ingest):
    page = (Path(__file__).parents[3] / "docs/formats/records.md").read_text()
    blocks = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    Path("runs/monday").mkdir(parents=True)
    for name, text in zip(
        ("runs/monday/episodes.jsonl", "runs/monday/summary.json", "evalsift.toml"), blocks, strict=False
    ):
        Path(name).write_text(text)
    store = ingest("runs")
    assert store.sql(
        "select task_id, model, is_success, n_tool_calls, input_tokens, cause from trials order by 1"
    ).rows() == [
        ("parse", "claude-sonnet-4-5", False, None, None, "rate_limit"),
        ("sort", "claude-sonnet-4-5", True, 1, 90, None),
    ]
    assert store.sql("select reported_rate, is_reproduced from report_reconcile").rows() == [(0.5, True)]


USED = {"input_tokens": 10, "output_tokens": 2}
LS = '{"command":"ls"}'
DIALECTS = {
    "openai": [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": "Looking",
         "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": LS}}]},
        {"role": "tool", "tool_call_id": "c", "content": "a.py"},
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Go"}]},
        {"role": "assistant", "content": [
            {"type": "text", "text": "Looking"},
            {"type": "tool_use", "id": "c", "name": "bash", "input": {"command": "ls"}},
        ]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"text": "a.py"}]}]},
    ],
    "responses": [
        {"type": "message", "role": "user", "content": "Go"},
        {"type": "reasoning", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking"}]},
        {"type": "function_call", "call_id": "c", "name": "bash", "arguments": LS},
        {"type": "function_call_output", "call_id": "c", "output": "a.py"},
    ],
    "openhands": [
        {"id": 0, "source": "user", "action": "message", "args": {"content": "Go"}},
        {"id": 1, "source": "agent", "action": "run", "args": {"command": "ls", "thought": "Looking"},
         "tool_call_metadata": {"function_name": "bash"}},
        {"id": 2, "source": "agent", "cause": 1, "observation": "run", "content": "a.py", "extras": {}},
    ],
    "openhands-sdk": [
        {"kind": "MessageEvent", "source": "user", "llm_message": {"content": [{"text": "Go"}]}},
        {"kind": "ActionEvent", "thought": [{"text": "Looking"}], "tool_name": "bash", "tool_call_id": "c",
         "tool_call": {"arguments": LS}},
        {"kind": "ObservationEvent", "tool_call_id": "c", "observation": {"content": [{"text": "a.py"}]}},
    ],
}  # fmt: skip


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_named_file_gives_its_transcript_unaided(dialect):
    read = Read(
        write("r.jsonl", {"task": "t", "passed": True, "team": "red", "messages": DIALECTS[dialect], "usage": USED})
    )
    assert read.of(Message, "role", "text") == [("user", "Go"), ("assistant", "Looking")]
    assert read.of(ToolCall, "name", "arguments", "output") == [("bash", LS, "a.py")]
    assert read("n_model_calls", "n_tool_calls", "input_tokens", "metadata") == [(1, 1, 10, '{"team":"red"}')]
    assert not read.problems


def test_an_id_with_a_point_and_a_padded_role_are_read_as_meant():
    read = Read(write("r.jsonl", {"id": 12.0, "reward": 1, "messages": [{"role": " Assistant", "content": "Hi"}]}))
    assert read("task", "n_model_calls") == [("12", 1)]


def test_usage_is_summed_over_replies_with_the_cache_inside_the_input():
    reply = {"role": "assistant", "content": "Hi", "usage": {**USED, "cache_read_input_tokens": 100}}
    read = Read(write("r.jsonl", {"task": "t", "model": "m", "reward": 1, "messages": [reply, reply]}))
    assert read("input_tokens", "cache_read_tokens", "output_tokens") == [(220, 200, 4)]
    assert read.of(ModelCall, "model") == [("m",), ("m",)]


def test_plain_text_is_the_users_prompt_and_the_models_reply():
    table = {
        "task_id": "q[0].id",
        "reward": "marks[-1]",
        "prompt": "q[0].text",
        "messages": "a",
        "metadata": "{kind: k}",
    }
    read = Read(
        write("r.jsonl", {"q": [{"id": 7, "text": "2+2"}], "marks": [1, 0], "a": "5", "k": "sum", "x": 1}), table=table
    )
    assert read("task", "reward", "metadata") == [("7", 0.0, '{"kind":"sum"}')]
    assert read.of(Message, "role", "text") == [("user", "2+2"), ("assistant", "5")]


def test_a_transcript_in_no_dialect_is_reported_and_is_not_a_silent_model():
    record = {"task": "t", "reward": 0, "messages": [{"role": "user", "content": "Go"}, {"bot": "Hi"}]}
    read = Read(write("r.jsonl", record))
    assert read("n_model_calls") == [(None,)]
    assert "1 items of its transcripts are in no known dialect" in read.problems


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reward": "a"}, "needs `detect`"),
        ({"detect": "a[["}, "not a JMESPath"),
        ({"detect": "nope(a)"}, "cannot be followed"),
    ],
)
def test_a_bad_mapping_is_refused(keys, message):
    write("r.jsonl", {"a": 1})
    with pytest.raises(UsageError, match=message):
        Read(mappings={"mine": keys})


def lm_eval(is_old=False, name=f"samples_sums_{STAMP}.jsonl", docs=(0, 1)):
    request = {"gen_args_0": {"arg_0": ['[{"role": "user", "content": "2+2"}]'], "arg_1": {"until": []}}}
    lines = [
        {
            "doc_id": doc,
            "arguments": request,
            "resps": [["4"]],
            "filtered_resps": ["4"],
            "f1": [1, 2],
            "match": marks[doc],
        }
        | ({} if is_old else {"filter": under, "metrics": ["f1", "match"]})
        for under, marks in (("strict", (0, 1)), ("loose", (1, 1)))
        for doc in docs
    ]
    results = {
        "results": {"sums": {"match,strict": 0.5, "match_stderr,strict": 0.5, "match,loose": 1.0}},
        "configs": {"sums": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}},
        "config": {"model": "hf", "model_args": "pretrained=acme/small,dtype=half"},
    }
    write(f"mine_{STAMP}.json", results)
    return write(name, *lines)


@pytest.mark.parametrize("is_old", [False, True])
def test_lm_eval_has_one_trial_a_document_whatever_its_filters(is_old):
    lm_eval(is_old)
    read = Read()
    assert read("source", "benchmark", "model", "task", "reward") == [
        ("lm-eval", "sums", "small", "0", 0.0),
        ("lm-eval", "sums", "small", "1", 1.0),
    ]
    assert [value for name, value in read.of(Score, "scorer", "value") if name == "match,loose"] == [1, 1]
    assert read.of(ReportedScore, "metric", "value") == [("mean", 0.5), ("match,loose", 1.0)]
    assert read.of(Message, "role", "text")[:2] == [("user", "2+2"), ("assistant", "4")]


def test_lm_eval_0_4_2_wrote_one_array_named_after_the_model():
    line = {"doc_id": 0, "arguments": [["Q", " A"]], "resps": [[[-1.5, False]]], "filtered_resps": [[-1.5]], "acc": 1}
    Path("pretrained__acme__small_arc_easy.jsonl").write_text(json.dumps([line], indent=2))
    write("results.json", {"results": {"easy": {}, "arc_easy": {"acc,none": 1.0}}})
    assert Read()("benchmark", "reward", "n_messages") == [("arc_easy", 1.0, None)]


def lm_eval_run(metrics, *lines, figures=None, config=None):
    """`metrics` gives each metric's aggregation, and whether higher is better."""
    common = {
        "arguments": [["Q", {}]],
        "resps": [["A"]],
        "filtered_resps": ["A"],
        "filter": "none",
        "metrics": [*metrics],
    }
    write(f"samples_t_{STAMP}.jsonl", *({"doc_id": doc, **common, **line} for doc, line in enumerate(lines)))
    results = {
        "results": {"t": figures or {}},
        "higher_is_better": {"t": {name: is_higher for name, (_, is_higher) in metrics.items()}},
        "configs": {"t": {"metric_list": [{"metric": name, "aggregation": how} for name, (how, _) in metrics.items()]}},
        "config": config,
    }
    write(f"results_{STAMP}.json", results)
    return Read()


def test_lm_evals_reward_is_a_metric_that_it_averages_with_the_direction_that_it_gives():
    figures = {"perplexity,none": 7.4, "mae,none": 3.0}
    both = {"perplexity": ("perplexity", False), "mae": ("mean", False)}
    read = lm_eval_run(both, {"perplexity": -2.0, "mae": 3.0}, figures=figures)
    assert read("reward", "metric_name", "has_other_metrics", "is_lower_better") == [(3.0, "mae,none", True, True)]
    assert read.of(ReportedScore, "metric", "value") == [("perplexity,none", 7.4), ("mean", 3.0)]
    alone = lm_eval_run({"perplexity": both["perplexity"]}, {"perplexity": -2.0}, figures=figures)
    assert alone("reward", "metric_name", "is_lower_better") == [(-2.0, "log-likelihood", False)]
    assert alone.of(ReportedScore, "metric") == [("perplexity,none",)]


@pytest.mark.parametrize(
    ("figure", "ending"), [(1.0, ("not_scored", None)), (math.nan, ("finished", "score_not_finite"))]
)
def test_a_score_of_nan_is_left_out_only_if_lm_eval_left_it_out(figure, ending):
    read = lm_eval_run({"f1": ("nanmean", True)}, {"f1": 1.0}, {"f1": math.nan}, figures={"f1,none": figure})
    assert read("status", "error_type") == [("finished", None), ending]


def test_ruler_is_scored_at_each_documents_own_length():
    lengths = dict.fromkeys(("4096", "8192"), ("aggregate_metrics", True))
    short = {"doc": {"max_length": 4096}, "metrics": ["4096"], "4096": 0.0}
    read = lm_eval_run(lengths, short, {"doc": {"max_length": 8192}, "4096": -1.0, "8192": 1.0})
    assert read("reward", "metadata") == [(0.0, '{"max_length":4096}'), (1.0, '{"max_length":8192}')]
    assert (-1.0,) not in read.of(Score, "value")


def test_lm_eval_keeps_what_was_answered_and_expected():
    choices = {"arguments": [["Q", " 1"], ["Q", " 0"]], "filtered_resps": [["-2", "False"], ["-1", "True"]], "acc": 0}
    letters = choices | {"arguments": {f"gen_args_{n}": {"arg_0": "Q", "arg_1": f" {c}"} for n, c in enumerate("AB")}}
    unparsed = {"filtered_resps": ["[invalid]"], "target": "7", "acc": 0}
    read = lm_eval_run({"acc": ("mean", True)}, letters | {"target": "0"}, choices | {"target": "1"}, unparsed)
    assert read("answer", "expected") == [("B", "A"), ("0", "1"), ("[invalid]", "7")]
    assert read.of(Signal, "name") == [("no_answer",)]


def test_lm_evals_settings_hold_the_effort_and_not_where_it_ran():
    config = {
        "model_args": "model=m,base_url=http://a,num_concurrent=4,seed=1",
        "gen_kwargs": "reasoning_effort=low,n=1",
    }
    read = lm_eval_run({"acc": ("mean", True)}, {"acc": 1}, config=config)
    assert read("settings") == [('{"gen_kwargs.n":1,"gen_kwargs.reasoning_effort":"low"}',)]


def test_copies_and_extracts_of_records_count_once(ingest):
    original = lm_eval()
    lm_eval(name=f"samples_sums_{STAMP} (failures).jsonl", docs=[0])
    Path("b").mkdir()
    shutil.copy(original, "b")
    shutil.copy(original, "b/best.jsonl")
    store = ingest(".")
    assert store.sql("select system, count(*), count(distinct run_id) from trials group by all").rows() == [
        ("small", 2, 1)
    ]


def test_verifiers_tasks_are_examples_and_equal_rollouts_are_attempts():
    call = json.dumps({"id": "c", "name": "guess", "arguments": "{}"})
    shot = [{"role": "user", "content": "Like so"}, {"role": "assistant", "content": "So"}]
    rollout = {"id": 0, "task": "default", "prompt": shot, "reward": 1.5, "total_ms": 2000, "format": 0.5}
    rollout["completion"] = [{"role": "assistant", "tool_calls": [call]}]
    failed = rollout | {"id": 1, "reward": 0, "completion": [], "error": {"error": "ModelError", "message": "HTTP 429"}}
    write("run/results.jsonl", rollout, failed, rollout, rollout | {"id": 1, "is_truncated": True})
    write(
        "run/metadata.json",
        {"env": "game", "model": "m", "num_examples": 2, "rollouts_per_example": 2, "avg_reward": 1},
    )
    read = Read()
    assert read("task", "reward", "error_type", "n_model_calls", "n_tool_calls", "duration_s")[:2] == [
        ("0", 1.5, None, 1, 1, 2.0),
        ("1", 0.0, "ModelError", 0, 0, 2.0),
    ]
    assert len(set(read("trial_id"))) == 4
    assert read.of(Run, "name", "n_planned") == [("run", 4)]
    assert set(read.of(Score, "scorer")) >= {("format",)}
    assert read.of(Signal, "channel", "text") == [("ending", "max_tokens")]


def test_a_home_made_file_with_the_keys_of_verifiers_stays_a_table():
    read = Read(write("r.jsonl", {"id": 1, "model": "m", "prompt": "a", "completion": "b", "reward": 1}))
    assert read("source", "model") == [("table", "m")]


def test_verifiers_traces_weigh_their_rewards_and_leave_out_the_judge():
    trace = {
        "agent": {"config": {"model": "m"}},
        "rewards": {"right": {"score": 1, "weight": 1}, "tidy": {"score": 0.5, "weight": 0.5}, "late": None},
        "nodes": [{"message": message} for message in DIALECTS["openai"]],
        "calls": [{"usage": {"prompt_tokens": 10, "cached_input_tokens": 5, "completion_tokens": 2}}],
    }
    judge = trace | {"agent": {"trainable": False}, "rewards": {"own": {"score": 9}}}
    episode = {"id": "e1", "env": {"id": "game"}, "task": {"data": {"idx": 0}}, "ok": True, "traces": [trace, judge]}
    failed = episode | {"id": "e2", "ok": False, "traces": [], "errors": [{"type": "SandboxError", "message": "gone"}]}
    write("run/traces.jsonl", episode, failed)
    assert Read()("benchmark", "model", "task", "reward", "input_tokens", "n_tool_calls", "error_type", "status") == [
        ("game", "m", "0", 1.25, 15, 1, None, "finished"),
        ("game", "m", "0", None, None, None, "SandboxError", "finished"),
    ]


def trace(reward=None, **fields):
    rewards = {} if reward is None else {"right": {"score": reward}}
    calls = [{"usage": {"prompt_tokens": 10, "completion_tokens": 2}, "finish_reason": "stop"}]
    return {
        "agent": {"name": "agent", "config": {"model": "m"}},
        "ok": True,
        "rewards": rewards,
        "calls": calls,
    } | fields


def traces(*episodes, data=lambda idx: {"idx": idx}):
    lines = (
        {"id": f"e{idx}", "task": {"key": f"k{idx}", "data": data(idx)}, "ok": all(each["ok"] for each in episode)}
        | {"traces": [each | {"id": f"t{number}"} for number, each in enumerate(episode)]}
        for idx, episode in enumerate(episodes)
    )
    return Read(write("run/traces.jsonl", *lines))


def test_each_trace_of_a_best_of_n_episode_is_an_attempt():
    crashed = trace(ok=False, errors=[{"type": "SandboxError", "message": "gone"}])
    read = traces([trace(1), trace(0), crashed], [trace(1), trace(0, agent={"name": "partner"})])
    assert read("task", "reward", "error_type", "input_tokens") == [
        ("0", 1, None, 10),
        ("0", 0, None, 10),
        ("0", None, "SandboxError", 10),
        ("1", 0.5, None, 20),
    ]
    assert len(set(read("trial_id"))) == 4


@pytest.mark.parametrize(
    ("data", "tasks"),
    [
        (lambda idx: {"idx": idx, "name": "Algebra"}, ["0", "1"]),
        (lambda idx: {"idx": idx, "name": "Algebra", "id": f"q{idx}"}, ["q0", "q1"]),
        (lambda idx: {"idx": idx, "name": f"n{idx}"}, ["n0", "n1"]),
        (lambda idx: {"idx": 0}, ["k0", "k1"]),
    ],
)
def test_a_name_that_two_tasks_of_verifiers_share_is_not_their_id(data, tasks):
    assert traces([trace(1)], [trace(0)], data=data)("task") == [(task,) for task in tasks]


def test_verifiers_traces_give_every_call_with_its_role_and_ending():
    used = {"prompt_tokens": 500, "completion_tokens": 5, "cost": 0.3}
    asked = {"request": {"model": "openai/j"}, "response": {"usage": used, "message": {"content": "Off by one."}}}
    retried = [{"error": {"type": "ProviderError", "message": "slow down", "status_code": 429}}, *trace()["calls"]]
    read = traces(
        [trace(0, calls=retried, extra_usage=[used], info={"judge_calls": [asked]})],
        [trace(1, extra_usage=[used]), trace(agent={"name": "user", "trainable": False})],
    )
    assert read("input_tokens", "n_model_calls") == [(10, 1), (10, 1)]
    assert read.of(ModelCall, "role", "model", "reported_cost_usd", "stop_reason", "error") == [
        ("agent", "m", None, None, "ProviderError: HTTP 429: slow down"),
        ("agent", "m", None, "stop", None),
        ("grader", "j", 0.3, None, None),
        ("agent", "m", None, "stop", None),
        ("user", None, None, "stop", None),
        ("grader", None, 0.3, None, None),
    ]
    assert ("Off by one.",) in read.of(Score, "explanation")


def test_a_failed_last_call_is_how_a_trace_ended_and_one_that_was_retried_is_not():
    failed = {"error": {"type": "ProviderError", "message": "too long"}}
    read = traces([trace(0, calls=[failed])], [trace(0, calls=[failed, *trace()["calls"]])])
    assert read.of(Signal, "channel", "text") == [("ending", "ProviderError: too long")]
    assert read("n_model_calls") == [(0,), (1,)]


def test_a_stage_of_verifiers_that_ran_out_of_time_is_an_error_of_that_phase():
    read = traces([trace(0, stop_condition="setup_timeout")], [trace(stop_condition="scoring_timeout")])
    assert read("status", "error_type", "phase") == [
        ("finished", "setup_timeout", "environment_setup"),
        ("finished", "scoring_timeout", "verifier"),
    ]


def test_one_turn_of_verifiers_has_reached_no_limit():
    rollout = {"example_id": 0, "prompt": "Go", "reward": 0, "answer": "7", "stop_condition": "max_turns_reached"}
    reply = {"role": "assistant", "content": "8"}
    read = Read(write("results.jsonl", *(rollout | {"completion": [reply] * n} for n in (1, 3))))
    assert read("stop_reason", "expected") == [(None, "7"), ("max_turns_reached", "7")]


def test_nemo_gym_keeps_its_judges_calls_and_says_when_a_reward_is_no_measurement():
    rollout = {"responses_create_params": {"input": "Go"}, "response": {"output": [], "usage": USED}, "reward": 0}
    judged = {"model": "j", "usage": {"input_tokens": 70}, "output": [{"content": [{"text": "They differ."}]}]}
    verdicts = ({"judge_evaluations": [{"response": judged, "verdict_label": label}]} for label in ("no", None))
    read = Read(write("r.jsonl", *(rollout | each for each in (*verdicts, {"mask_sample": True}))))
    assert read("error_type", "phase", "is_reward_valid", "input_tokens") == [
        (None, None, True, 10),
        ("judge_unparseable", "verifier", True, 10),
        (None, None, False, 10),
    ]
    assert read.of(ModelCall, "role", "model", "input_tokens") == [("grader", "j", 70)] * 2
    assert read.of(Score, "explanation") == [("They differ.",)] * 2
    assert read.of(Signal, "channel", "name") == [("ending", "mask_sample")]


def test_nemo_gym_counts_a_failure_only_if_it_was_never_made_up():
    def place(task):
        return {"_ng_task_index": task, "_ng_rollout_index": 0}

    response = {"id": "r", "created_at": 1.7e9, "model": "m", "output": DIALECTS["responses"][1:], "usage": USED}
    done = {"responses_create_params": {"input": "Go"}, "response": response, "reward": 1, "success": False}
    write("r.jsonl", done | place(0) | {"agent_ref": {"name": "maths"}})
    failure = {"_ng_failure_class": "judge_failed", "_ng_failure_judge_error": "HTTP 500", "reward": 0}
    write("r_failures.jsonl", failure | place(0), failure | place(1), failure | place(1))
    write("r_materialized_inputs.jsonl", {"responses_create_params": {"input": "Go"}})
    write("r_aggregate_metrics.json", [{"agent_metrics": {"mean/reward": 1.0}}])
    read = Read()
    assert read("task", "attempt", "status", "reward", "phase") == [
        ("0", 1, "finished", 1.0, None),
        ("0", 1, "superseded", None, "verifier"),
        ("1", 1, "superseded", None, "verifier"),
        ("1", 1, "finished", None, "verifier"),
    ]
    assert set(read("benchmark", "model")) == {("maths", "m")}
    assert read.of(ReportedScore, "value") == [(1.0,)]


def openhands(number, minute=0, **fields):
    history = [
        event | {"timestamp": f"2026-03-01T10:{minute:02}:0{i}"} for i, event in enumerate(DIALECTS["openhands-sdk"])
    ]
    return {
        "instance_id": f"acme__lib-{number}",
        "metadata": {"llm": {"model": "litellm_proxy/openai/m", "api_key": "hidden"}, "dataset": "acme/bugs"},
        "test_result": {"git_patch": "diff --git a b"},
        "history": history,
        "metrics": {"accumulated_cost": 1.0},
    } | fields


def report(**lists):
    ids = {f"{name}_ids": [f"acme__lib-{number}" for number in numbers] for name, numbers in lists.items()}
    return {"total_instances": sum(map(len, ids.values())), "resolved_instances": len(lists["resolved"]), **ids}


def test_an_openhands_run_that_was_never_graded_has_no_score():
    write("run/output.jsonl", {"instance_id": "acme__lib-0", "error": "Timeout after 60 seconds"}, openhands(1))
    read = Read()
    assert read("status", "model") == [("unfinished", "m")] * 2
    assert "2 of 2 records have no result" in read.problems


def test_openhands_follows_its_grading_over_a_merged_result():
    merged = {"report": {"resolved": False}}
    write("output.jsonl", openhands(1, **merged), openhands(2, **merged))
    write("output.swebench_eval.jsonl", {"instance_id": "acme__lib-1", "test_result": merged, "history": None})
    assert Read()("reward", "status") == [(0.0, "finished"), (None, "unfinished")]


def test_openhands_and_its_swe_bench_grading_are_one_set_of_trials(ingest):
    errored = {"instance_id": "acme__lib-3", "error": "RateLimitError: HTTP 429", "history": [], "test_result": {}}
    write("run/output.jsonl", openhands(1), openhands(2, minute=5))
    write("run/output.critic_attempt_1.jsonl", openhands(1), openhands(2), errored)
    write("run/output.critic_attempt_2.jsonl", openhands(2, minute=5), errored)
    write("run/output_errors.jsonl", errored)
    write("run/output.swebench.jsonl", {"instance_id": "acme__lib-1", "model_name_or_path": "x", "model_patch": "diff"})
    write("run/eval_outputs/acme__lib-1/report.json", {"acme__lib-1": {"patch_exists": True, "resolved": True}})
    graded = report(resolved=[1], unresolved=[2, 4], incomplete=[3, 5])
    write("run/output.report.json", graded)
    write("backup/output.report.json", graded)
    store = ingest(".")
    assert store.sql("select task_id[-1], reward, cause, system, benchmark, source from trials order by 1").rows() == [
        (*row, "openhands / m", "acme/bugs", "openhands")
        for row in [("1", 1, None), ("2", 0, "wrong_answer"), ("3", None, "rate_limit"), ("4", 0, "wrong_answer")]
    ]
    assert store.sql("select sum(cost_usd) from all_trials where is_billed").item() == 3
    assert store.sql("select reported_rate, is_reproduced from report_reconcile").rows() == [(0.2, True)]
    assert evalsift.ingest("run/output.jsonl", "named").table("trials").height == 4


def test_openhands_counts_and_is_billed_once_when_its_report_lies_elsewhere(ingest):
    write("merged/run/output.jsonl", *(openhands(n, report={"resolved": n == 1}) for n in (1, 2)))
    write("merged/reports/m_maxiter_100.r.json", report(resolved=[1], unresolved=[2]))
    used = {"accumulated_cost": 1.0, "accumulated_token_usage": {"prompt_tokens": 900, "completion_tokens": 9}}
    write("above/run/output.jsonl", *(openhands(n, metrics=used) for n in (3, 4)))
    patches = ({"instance_id": f"acme__lib-{n}", "model_name_or_path": "x", "model_patch": "@@ "} for n in (3, 4))
    write("above/run/all_preds.jsonl", *patches)
    write("above/x.r.json", report(resolved=[3], unresolved=[4]))
    store = ingest(".")
    assert store.sql("select task_id[-1], reward, source from trials order by 1").rows() == [
        (str(n), n % 2, "openhands") for n in (1, 2, 3, 4)
    ]
    assert store.sql("select sum(cost_usd) from all_trials where is_billed").item() == 4


def episodes(model, tasks="abc"):
    return [{"task": task, "model": model, "passed": task == "a", "messages": DIALECTS["openai"]} for task in tasks]


def test_home_made_records_are_found_in_a_folder_unless_it_holds_another_run():
    write("own/episodes.jsonl", *episodes("own", "ab"))
    write("own/array.json", episodes("own", "c"))
    write("own/training.jsonl", {"messages": DIALECTS["openai"]})
    write_trial("jobs/job", reward=1.0)
    write("jobs/job/result.json", {"id": "job", "n_total_trials": 1, "stats": {}})
    for stray in ("jobs/extract.jsonl", "jobs/job/analysis/extract.jsonl"):
        write(stray, *episodes("stray"))
    assert sorted(Read()("model", "n_tool_calls"), key=str) == [("model", None), *[("own", 1)] * 3]
    list((discovery := Discovery(Settings())).walk(str(Path.cwd())))
    assert sorted(Path(path).stem for path in discovery.leftovers.doubtful) == ["extract", "extract", "training"]


def test_a_file_that_repeats_another_is_a_copy_unless_two_runs_could_agree_so(ingest, caplog):
    shutil.copy(write("own/episodes.jsonl", *episodes("own")), "own/renamed-later.jsonl")
    write("own/failed.jsonl", *episodes("own", "bc"))
    for seed in (1, 2):
        write(f"seed{seed}/episodes.jsonl", *episodes("steady"))
    tables = {
        ("monday", "tuesday"): "task,model,reward\na,seeded,1\nb,seeded,0\n",
        ("bare", "bare (1)"): "task,reward\na,1\na,1\n",
        ("priced", "final"): "task,model,reward,cost\na,priced,1,0.11\nb,priced,0,0.23\nc,priced,0,0.31\n",
    }
    for names, text in tables.items():
        for name in names:
            Path(f"{name}.csv").write_text(text)
    store = ingest([".", *Path().glob("*.csv")])
    counts = store.sql("select base_system, count(*), count(distinct run_id) from trials group by all order by all")
    assert counts.rows() == [("bare", 2, 1), ("own", 3, 1), ("priced", 3, 1), ("seeded", 4, 2), ("steady", 6, 2)]
    assert "Not read" not in caplog.text


def test_a_report_of_other_instances_is_not_the_grading_of_openhands():
    write("output.jsonl", openhands(1))
    write("other.run.json", report(resolved=[7], unresolved=[8]))
    assert sorted(Read()("task", "reward"), key=str) == [("acme__lib-1", None), ("acme__lib-7", 1), ("acme__lib-8", 0)]


def test_openhands_records_without_metadata_take_it_from_the_file_beside_them():
    write("output.jsonl", openhands(1, metadata=None, test_result={"score": True}))
    write("metadata.json", openhands(1)["metadata"])
    assert Read()("source", "model", "benchmark", "reward") == [("openhands", "m", "acme/bugs", 1)]


@pytest.mark.parametrize(
    ("result", "reward"),
    [
        ({"final_score": {"result": 1, "total": 2}}, 0),
        ({"final_score": {"result": 3, "total": 3}}, 1),
        ({"final_score": {"result": 0, "total": 0}}, 0),
        ({"eval_result": {"passed": 0.9}}, 0),
        ({"eval_result": {"passed": 0.0}}, 0),
        ({"eval_result": {"passed": 1.0}}, 1),
    ],
)
def test_openhands_resolves_an_instance_only_with_every_point_or_test(result, reward):
    assert Read(write("output.jsonl", openhands(1, test_result=result)))("reward", "status") == [(reward, "finished")]


def test_openhands_bills_each_attempt_once_and_at_what_its_proxy_charged():
    def errored(number, cost):
        return openhands(number, history=[], error="Stuck", test_result={"proxy_cost": cost})

    passed = openhands(1, test_result={"score": True, "proxy_cost": 0.0})
    write("output.jsonl", errored(1, 2.0), passed)
    write("output.critic_attempt_1.jsonl", passed, errored(2, 3.0))
    write("output.critic_attempt_2.jsonl", errored(2, 5.0))
    write("output_errors.jsonl", errored(2, 5.0))
    assert sorted(Read()("reported_cost_usd", "status")) == [
        (1.0, "finished"),
        (2.0, "superseded"),
        (3.0, "superseded"),
        (5.0, "finished"),
    ]


def test_a_key_of_a_preset_can_be_changed():
    write("output.jsonl", openhands(1, test_result={"f1": 0.5}))
    assert Read(mappings={"openhands": {"reward": "test_result.f1"}})("source", "reward") == [("openhands", 0.5)]


def test_a_file_too_large_to_hold_gives_the_trials_that_its_parts_do():
    """Its records come in blocks and are read twice, and those late in the file have fields that the first lack."""
    records = [
        {
            "task_id": f"t{n}",
            "model": "m",
            "correct": n % 3 == 0,
            "messages": [{"role": "user", "content": "x" * 9_000}, {"role": "assistant", "content": f"reply {n}"}],
            **({"usage": {"prompt_tokens": n, "completion_tokens": 1}} if n > 300 else {}),
            **({"error": "Timeout"} if n == 499 else {}),
        }
        for n in range(500)
    ]
    records.insert(250, {"model": "m", "correct": True})
    whole = Read(write("whole/run.jsonl", *records))
    parts = [Read(write(f"{start}/run.jsonl", *records[start : start + 300])) for start in (0, 300)]

    def facts(*reads):
        trials = [(t.task, t.reward, t.input_tokens, t.error_message) for read in reads for t in read.trials]
        return trials, [text for read in reads for text in read.of(Message, "text")]

    assert facts(whole) == facts(*parts)
    assert len(whole.trials) == 500
    assert facts(whole)[0][-1] == ("t499", 0.0, 499, "Timeout")


def mapped(**keys):
    return Read(mappings={"mine": {"files": "*.jsonl", "task_id": "id", **keys}})


def test_a_setting_of_0_is_not_that_of_the_record_before_which_has_none():
    write("r.jsonl", *({"id": "a", "reward": 1, "rag": rag, "k": 0} for rag in (False, True, False)))
    assert mapped(settings="rag && k")("settings") == [(None,), ('{"rag && k":0}',), (None,)]


def test_a_setting_may_be_named_in_any_alphabet():
    write("r.jsonl", *({"id": "a", "reward": 1, "k": 1, "größe": size} for size in (7, 70)))
    assert [json.loads(text)["größe"] for (text,) in mapped(settings=["k", "größe"])("settings")] == [7, 70]


def test_a_side_file_is_joined_by_a_task_whose_field_has_a_name_in_another_language():
    write("r.jsonl", *({"übung": task, "reward": 1} for task in "ab"))
    write("side.jsonl", *({"übung": task, "llm": task * 2} for task in "ba"))
    assert mapped(task_id="übung", side="side.jsonl", model="_side.llm")("task", "model") == [("a", "aa"), ("b", "bb")]


def test_lines_are_joined_by_a_task_that_their_file_names():
    write("sort.jsonl", *({"judge": judge, "marks": {"pass": 1}} for judge in "ab"))
    read = mapped(task_id="_name", scores="marks", scores_under="judge", let={"_name": "_file.stem"})
    assert (read("task"), read.of(Score, "scorer")) == ([("sort",)], [("pass,a",), ("pass,b",)])


def test_a_line_that_is_dropped_as_a_copy_takes_no_scores_with_it():
    def line(mark, judge, passed):
        return {"id": "a", "mark": mark, "judge": judge, "marks": {"pass": passed}}

    write("r.jsonl", line(1, "x", 1))
    write("r_again.jsonl", line(1, "x", 0), line(2, "y", 1))
    pattern = r"^(?P<stem>.+?)(?P<retries>_again)?\.jsonl$"
    read = mapped(file=pattern, fingerprint="mark", scores="marks", scores_under="judge")
    assert read.of(Score, "scorer", "value") == [("pass,x", 1), ("pass,y", 1)]


def test_a_key_that_is_added_to_a_record_is_not_its_field_of_a_like_name():
    write("r.jsonl", {"id": "sort", "task": "coding", "reward": 1})
    assert mapped(task_id="_task", let={"_task": "id"})("task") == [("sort",)]


def test_a_bad_line_is_reported_once_however_often_its_file_is_read(monkeypatch):
    monkeypatch.setattr("evalsift.ingestion.readers.table.records._HELD_BYTES", 0)
    write("r.jsonl", {"id": "a", "reward": 1}, 3)
    assert mapped().problems == "record 2 is not a JSON object"
