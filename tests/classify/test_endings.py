"""What ended an attempt is found wherever it lies, and the model's own words and work still prove nothing."""

import csv
import json
import re
from collections import Counter

import polars as pl
import pytest

import evalsift
from benchmarks.accuracy import labelled, scores
from evalsift.ingestion.endings import ending_signals
from evalsift.policies import LOST
from support import SHARED, agent_step, needs_corpus, write_json, write_trial

pytestmark = pytest.mark.slow
FAILED = "FAILED ../tests/test_outputs.py::test_sum - assert 3 == 7\n===== 1 failed in 0.1s ====="
WORKED = [agent_step()]
PULLED = f"Docker compose command failed {'layer pulled, ' * 60}lookup registry.example: no such host"
EXITED = ("NonZeroAgentExitCodeError", "Command failed (exit 1): agent\nstdout: None")
TIMED_OUT = {"error": ("AgentTimeoutError", "Agent execution timed out after 900.0 seconds"), "agent_s": 900}
NO_CREDIT = "Error code: 402 - insufficient credits"
BACK_OFF = "RateLimitError: 429 Too Many Requests\nRetrying in {} seconds\n"
STALLED = "Unknown Error in LLM interaction: litellm.Timeout: Request timed out.\n"


def events(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def billed(message):
    return agent_step(message=message, metrics={"prompt_tokens": 90, "completion_tokens": 9})


def at(*minutes):
    return [agent_step(timestamp=f"2026-03-01T00:{minute:02}:00Z") for minute in minutes]


# Each Harbor trial's cause, and what it holds beside a step of work and a failed test.
TRIALS = {
    "a field of the trajectory": ("quota", {"top": {"wrapUp": {"haltReason": NO_CREDIT}}}),
    "a field of its last step": ("quota", {"steps": [{"step_id": 1, "source": "agent", "extra": {"err": NO_CREDIT}}]}),
    "the result's metadata": ("quota", {"agent_result": {"metadata": {"last_error": NO_CREDIT}}}),
    "a notice after the last reply": ("quota", {"steps": [agent_step(), {"source": "system", "message": NO_CREDIT}]}),
    "a document of the agent's": ("quota", {"agent/end.json": json.dumps({"status": "error", "message": NO_CREDIT})}),
    "an event before the totals": (
        "quota",
        {"agent/logs/a.jsonl": events({"event": "run.failed", "message": NO_CREDIT}, {"event": "totals", "n": 3})},
    ),
    "an event that it got over": (
        "wrong_answer",
        {"agent/a.jsonl": events({"level": "error", "message": NO_CREDIT}, {"event": "tool_use", "tool": "ls"})},
    ),
    "an event before more turns": (
        "wrong_answer",
        {"agent/a.jsonl": events({"kind": "error", "detail": NO_CREDIT}, {"kind": "turn_end"}, {"kind": "exit"})},
    ),
    "a logged error before a farewell": (
        "quota",
        {"agent/a.log": f"12:00:01 - agent - ERROR - {NO_CREDIT}\n12:00:02 - agent - INFO - Saved the trajectory\n"},
    ),
    "a logged error before more steps": (
        "wrong_answer",
        {"agent/a.log": f"12:00:01 - agent - ERROR - {NO_CREDIT}\n12:00:02 - agent - INFO - Step 4\n"},
    ),
    "a last reply with no tokens": ("quota", {"steps": [billed("Next."), {"source": "agent", "message": NO_CREDIT}]}),
    "the same words with tokens": ("wrong_answer", {"steps": [billed("Next."), billed(NO_CREDIT)]}),
    "the judge's own file": ("grader_error", {"verifier/judge.json": '{"error": "no verdict"}', "output": ""}),
    "a judge's error beside failed tests": ("wrong_answer", {"verifier/judge.json": json.dumps({"error": NO_CREDIT})}),
    "a long error": ("network", {"error": ("RuntimeError", PULLED), "phase": "environment_setup", "reward": None}),
    "a tool's event": ("wrong_answer", {"agent/a.jsonl": events({"type": "tool_result", "error": NO_CREDIT})}),
    "the model's event": ("wrong_answer", {"agent/a.jsonl": events({"type": "done", "message": NO_CREDIT})}),
    "a judgement": ("wrong_answer", {"top": {"failure_reason": "The agent failed to handle HTTP 429"}}),
    "what the solution raised": ("wrong_answer", {"top": {"result": {"error": "MemoryError"}}}),
    "the last line of a program that died": (
        "quota",
        {"agent/a.out": "step 2\nInsufficient credits\n", "error": EXITED},
    ),
    "a last complaint about the API": ("rate_limit", {"agent/a.log": "step 2\n[llm] API request failed: HTTP 429\n"}),
    "the model's last line": (
        "wrong_answer",
        {"agent/a.log": "API call failed: HTTP 429\n", "steps": [agent_step(message="API call failed: HTTP 429")]},
    ),
    "most of the time in back-off": ("rate_limit", {"agent/a.log": BACK_OFF.format(250) * 2 + "ok", **TIMED_OUT}),
    "a little of it": ("agent_timeout", {"agent/a.log": BACK_OFF.format(9) * 2 + "ok", **TIMED_OUT}),
    "the back-off of its own script": (
        "agent_timeout",
        {"agent/a.log": BACK_OFF.format(800) + "ok", "steps": [agent_step("./get", BACK_OFF.format(800))], **TIMED_OUT},
    ),
    "failed requests from the second minute": (
        "provider_error",
        {"trial.log": STALLED * 2, "steps": at(0, 2), **TIMED_OUT},
    ),
    "failed requests in the last": ("agent_timeout", {"trial.log": STALLED * 2, "steps": at(0, 14), **TIMED_OUT}),
    "failed requests with no times": ("unanswered_request", {"trial.log": STALLED * 2, **TIMED_OUT}),
    "every turn was used": (
        "turn_limit",
        {"steps": at(0, 1), "config": {"agent": {"name": "a", "kwargs": {"max_turns": 2}}}},
    ),
    "killed, and never graded": ("oom", {"agent/command-0/return-code.txt": "137", "reward": None, "output": ""}),
    "killed, and graded": ("wrong_answer", {"agent/command-0/return-code.txt": "137"}),
}
# The same, for records whose reward is 0.
RECORDS = {
    "finish reason": ("output_limit", {"response": {"choices": [{"finish_reason": "length"}]}}),
    "unclosed": ("output_limit", {"reply": "<think>First, I"}),
    "only reasoning": ("reasoning_only", {"reply": "<think>It is 7.</think>"}),
    "an error as the reply": ("no_model_response", {"reply": "Error: 529 Overloaded"}),
    "a client's error as the reply": ("provider_error", {"reply": "API Error: 529 Overloaded"}),
    "the model quotes one": ("wrong_answer", {"reply": "I got HTTP 429 Too Many Requests, so I guess 3."}),
    "a code": ("provider_error", {"info": {"end_reason": "provider_unavailable"}}),
    "the judge's error": ("grader_error", {"judge": {"error": "could not read the verdict"}}),
    "the scorer's explanation": ("grader_error", {"explanation": "Judge call failed: no verdict"}),
    "the judge's reason": ("wrong_answer", {"judge": {"reason": "It ignores the 503 Service Unavailable."}}),
    "what the tests met": ("wrong_answer", {"evaluation": {"error": "503 Service Unavailable"}}),
    "the task's own status": ("wrong_answer", {"order": {"status": "cancelled"}}),
    "a task of one turn": ("wrong_answer", {"info": {"stop_condition": "max_turns_reached"}}),
}
PASSES = {
    "go had no tests": (True, "PASS\nok  \tsum\t0.002s [no tests to run]"),
    "go had some": (False, "ok  \tsum\t0.004s\n?   \tsum/cmd\t[no test files]"),
    "the runner crashed": (True, "SyntaxError: Unexpected token }\n    at compile (loader.js:7:2)"),
}


def write(job, task, reward=0, top=None, output=FAILED, steps=WORKED, **fields):
    files = {name: fields.pop(name) for name in list(fields) if "." in name}
    trial = write_trial(job, task, reward, benchmark=job.name, verifier_output=output, **fields)
    write_json(trial / "agent" / "trajectory.json", {"schema_version": "ATIF-v1.6", "steps": steps, **(top or {})})
    for name, text in files.items():
        (trial / name).parent.mkdir(parents=True, exist_ok=True)
        (trial / name).write_text(text)


def record(task, reply="3", **fields):
    messages = [{"role": "user", "content": "Add."}, {"role": "assistant", "content": reply}]
    return {"task_id": task, "model": "m", "reward": 0, "messages": messages, **fields}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for task, (_, fields) in TRIALS.items():
        write(folder / task, task, **fields)
    for task, (_, output) in PASSES.items():
        write(folder / "passes", task, 1, output=output)
    for task, reward in enumerate((0, 1, 1)):
        write(folder / "noise", f"noise-{task}", reward, top={"telemetry_error": "503 Service Unavailable"})
    slow = "(stdin test) case 12: Error: Subprocess timed out after 30 seconds"
    for task in range(4):
        write(folder / "slow", f"slow-{task}", None, output=slow, error=("VerifierTimeoutError", ""), phase="verifier")
    rows = [record(task, **fields) for task, (_, fields) in RECORDS.items()]
    rows += [record("same", prediction="7", target="7"), record("other", prediction="Lyon", target="Paris")]
    (folder / "records.jsonl").write_text(events(*rows))
    return evalsift.ingest([folder, folder / "records.jsonl"], tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def trials(store):
    return {row["task_id"]: row for row in store.table("trials").to_dicts()}


@pytest.mark.parametrize("cases", [TRIALS, RECORDS], ids=["harbor", "records"])
def test_each_ending_gets_its_cause_and_a_look_alike_does_not(trials, cases):
    assert {task: trials[task]["cause"] for task in cases} == {task: cause for task, (cause, _) in cases.items()}


def test_a_rule_that_fired_on_the_error_is_listed_though_it_also_guessed_at_an_ending(ingest, tmp_path):
    lost = record("a", error_type="session_lost", info={"failure_kind": "session_lost"})
    (tmp_path / "records.jsonl").write_text(events(lost, record("b", reward=1)))
    hits = ingest(tmp_path / "records.jsonl").table("rule_hits")
    assert hits.filter(rule="unrecognized_error")["channel"].to_list() == ["exception"]


def test_an_ending_that_the_passes_share_explains_no_failure(trials):
    assert trials["noise-0"]["cause"] == "wrong_answer"


def test_a_timeout_that_recurs_is_still_a_slow_solution(trials):
    assert {trials[f"slow-{task}"]["cause"] for task in range(4)} == {"verifier_timeout"}


def test_a_pass_with_no_test_run_is_doubtful(trials):
    assert {task: "no_test_ran" in trials[task]["flags"] for task in PASSES} == {t: p[0] for t, p in PASSES.items()}


def test_evidence_says_where_the_words_were_and_how_long_the_wait(trials):
    assert trials["a field of the trajectory"]["evidence"] == f"wrap_up.halt_reason: {NO_CREDIT}"
    assert trials["a long error"]["evidence"].endswith("registry.example: no such host")
    assert trials["most of the time in back-off"]["evidence"].startswith("waited 500 of 900 s: RateLimitError")


def test_the_answer_and_the_reference_are_shown_searched_and_compared(store, trials):
    assert trials["other"]["evidence"] == "reward = 0.0; expected Paris, and got Lyon"
    assert (trials["same"]["flags"], trials["other"]["flags"]) == (["answer_matches_expected"], [])
    assert store.search("paris", channel="expected")["task_id"].to_list() == ["other"]
    shown = " ".join(str(store.explain(trials["other"]["trial_id"])).split())
    assert "Answer Lyon Expected Paris" in shown
    assert "Checked the agent's steps, the answer and what was expected" in shown


def test_an_errors_parts_are_joined_and_only_a_lists_last_item_counts():
    calls = [{"error": "first"}, {"error": {"message": "slow down", "type": "ProviderError", "statusCode": 429}}]
    found = ending_signals({"calls": calls, "status": "completed", "n_errors": "2", "is_truncated": False})
    assert [(signal.name, signal.text) for signal in found] == [
        ("calls.error", "ProviderError: slow down: status code 429")
    ]


@needs_corpus
def test_unfamiliar_runs_lose_no_more_trials_unnoticed_and_excuse_no_model(ingest):
    folder = SHARED / "cases" / "unfamiliar"
    result = scores(labelled(ingest(folder), folder / "labels.csv"))
    assert (result["n_infra_or_config"], result["n_model_excused"]) == (53, 0)
    assert result["n_caught"] >= 49


@needs_corpus
def test_injected_faults_are_caught_and_named_and_excuse_no_model(ingest):
    folder = SHARED / "cases" / "injected"
    truth = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    trials = ingest(sorted({folder / row["path"] for row in truth})).table("trials")
    found = {}
    for trial in trials.with_columns(pl.col("path").str.strip_prefix(f"{folder.resolve()}/")).to_dicts():
        named = re.search("job-[0-9a-f]{6}", trial["task_id"])
        found[trial["path"].split("/")[0], named[0] if named else trial["task_id"]] = trial
    n = Counter()
    for row in (row for row in truth if row["blame"]):
        trial = found.get((row["harness"], row["task_id"])) or found[row["harness"], row["index"]]
        n[row["blame"] if row["blame"] not in LOST else "lost"] += trial["blame"] in LOST
        n["right"] += trial["blame"] == row["blame"] and trial["cause"] in row["accepted_causes"].split("|")
    assert (n["model"], n["unknown"]) == (0, 0)
    assert n["lost"] >= 345 and n["right"] >= 570
