"""Verdicts in a store: the user's say in them, and the commands and reports that show them."""

import json
import shutil

import pytest

import evalsift
from support import agent_step, cli, write_trial

pytestmark = pytest.mark.slow

TIMED_OUT = ("AgentTimeoutError", "Agent execution timed out after 900.0 seconds")
TESTED = "===== 1 failed in 0.1s ====="
GONE = "Error: The Sandbox is unavailable. It may have already shut down."
NO_RUNNER = "curl: (6) Could not resolve host: releases.example\n/tests/test.sh: line 9: uvx: command not found\n"
TRIALS = {
    "passed": {"reward": 1},
    "passed-late": {"reward": 1, "error": TIMED_OUT},
    "passed-in-outage": {"reward": 1, "error": ("RateLimitError", "slow down")},
    "wrong": {
        "reward": 0,
        "steps": [agent_step("make", "Exit code 137", "Bash"), agent_step("echo hi > /app/out.txt", "")],
        "verifier_output": TESTED,
    },
    "unchecked": {"reward": 0},
    "late": {"reward": 0, "error": TIMED_OUT},
    "instant": {"reward": 0, "agent_s": 3},
    "no-runner": {"reward": 0, "error": TIMED_OUT, "verifier_output": NO_RUNNER},
    "dead-box": {"error": TIMED_OUT, "steps": [agent_step(output=text) for text in ("ok", GONE, GONE)]},
    "no-start": {"error": ("ConnectionError", "refused"), "phase": "environment_setup"},
    "cut-off": {"error": ("ConnectionError", "refused")},
    "odd-1": {"error": ("RuntimeError", "widget 17 jammed in /srv/a/b (req 9f2c61aa03be)")},
    "odd-2": {"error": ("RuntimeError", "widget 2048 jammed in /srv/c/d (req 00ff12ab34cd)")},
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "job"
    return {task: write_trial(folder, task, **fields) for task, fields in TRIALS.items()}


@pytest.fixture(scope="module")
def store(job, tmp_path_factory):
    store = evalsift.ingest(job["wrong"].parent, tmp_path_factory.mktemp("store"))
    store.classify()
    return store


@pytest.fixture
def own_store(store, tmp_path):
    return evalsift.open(shutil.copytree(store.path, tmp_path / "store"))


def by_task(store, columns):
    return {task: tuple(rest) for task, *rest in store.sql(f"select task_id, {columns} from trials").rows()}


def test_each_failure_gets_a_cause_and_says_whether_it_could_be_forged_and_checked(store):
    assert by_task(store, "cause, is_forgeable, evidence_level") == {
        **dict.fromkeys(("passed", "passed-late", "passed-in-outage"), (None, None, None)),
        "wrong": ("wrong_answer", True, "full"),
        "unchecked": ("wrong_answer", True, "none"),
        "late": ("agent_timeout", True, "partial"),
        "instant": ("no_model_response", True, "none"),
        "no-runner": ("verifier_setup", True, "partial"),
        "dead-box": ("sandbox_lost", True, "partial"),
        "no-start": ("network", False, "partial"),
        "cut-off": ("network", True, "partial"),
        "odd-1": ("unrecognized", True, "partial"),
        "odd-2": ("unrecognized", True, "partial"),
    }


def test_trouble_that_a_trial_survived_is_a_flag(store):
    flags = by_task(store, "flags, is_infra_hit")
    assert flags["wrong"] == (["command_killed"], False)
    assert flags["passed-late"] == (["agent_timeout"], False)
    assert flags["passed-in-outage"] == (["rate_limit"], True)


def test_the_failures_report_counts_wrong_answers_that_could_not_be_checked(store):
    row = store.report("failures").filter(cause="wrong_answer")
    assert row.select("n_trials", "n_unchecked").row(0) == (2, 1)


def test_a_users_rules_reassignments_and_overrides_are_recorded_and_survive_ingestion(own_store, job, tmp_path):
    rules, overrides, config = tmp_path / "mine.toml", tmp_path / "overrides.csv", tmp_path / "evalsift.toml"
    rules.write_text('[[rule]]\nname = "jam"\ncause = "harness_crash"\npattern = "widget \\\\d+ jammed"\n')
    config.write_text('[causes]\nagent_timeout = "infra"\n')
    overrides.write_text(
        "trial,blame,cause,reason\n"
        f"job/{job['cut-off'].name},Model,,its own server\n{job['wrong'].name},,grader_error,\n"
        f"nobody,infra,,\n{job['passed'].name},infra,,\n"
    )
    where = ("--store", own_store.path, "--config", config)
    done = cli("classify", "--rules", rules, "--overrides", overrides, *where)
    assert done.code == 0
    assert "name no trial in the store were not used: 1 (row 3)" in done.err
    assert "a pass has no blame" in done.err

    store = evalsift.ingest(shutil.copytree(job["wrong"].parent, tmp_path / "copy" / "job"), own_store.path)
    verdicts = by_task(store, "blame, cause, rule, decided_by, is_retryable, evidence")
    assert verdicts["odd-1"][:4] == ("infra", "harness_crash", "jam", "rule")
    assert verdicts["late"][:5] == ("infra", "agent_timeout", "agent_time_limit", "reassignment", True)
    assert verdicts["cut-off"] == ("model", "overridden", "override", "override", False, "its own server")
    assert verdicts["wrong"] == ("infra", "grader_error", "override", "override", True, "overrides.csv, row 2")
    assert verdicts["passed"][0] is None


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("trial,blame\n{0},weather\n", "row 1: the blame is one of"),
        ("trial,cause\n{0},weather\n", "no cause 'weather'"),
        ("trial,blame\n{0},infra\n{0},model\n", "rows 1 and 2 disagree"),
        ("name,blame\n{0},infra\n", "needs a column that names each trial"),
    ],
)
def test_bad_overrides_are_refused_and_not_remembered(own_store, job, tmp_path, rows, complaint):
    (tmp_path / "o.csv").write_text(rows.format(job["wrong"].name))
    done = cli("classify", "--overrides", tmp_path / "o.csv", "--store", own_store.path)
    assert (done.code, complaint in done.err, own_store.settings.overrides) == (2, True, None)


def test_rule_sets_are_cross_tabulated_without_changing_the_one_in_force(own_store):
    table = own_store.report("rule-sets", b="deepagents")
    changes = {(a, b): (n, change) for a, b, n, change in table["cause_a", "cause_b", "n_trials", "change"].rows()}
    assert changes["agent_timeout", "infra_timeout"] == (1, "now excluded")
    assert changes["network", "unknown"] == (2, "now scored")
    assert table["n_trials"].sum() == 10
    assert by_task(own_store, "cause")["late"] == ("agent_timeout",)
    own_store.classify("vero")
    assert own_store.report("rule-sets").select("rule_set_a", "rule_set_b").row(0) == ("default", "vero")
    assert by_task(own_store, "cause")["cut-off"] == ("transient_infra",)


def test_accuracy_is_a_confusion_matrix_with_precision_and_recall(store, job, tmp_path):
    given = {"wrong": "model", "cut-off": "model", "no-start": "infra", "odd-1": "infra", "passed": "model"}
    path = tmp_path / "labels.csv"
    path.write_text("path,blame\n" + "".join(f"{job[task]},{blame}\n" for task, blame in given.items()))
    result = store.result("accuracy", labels=path)
    assert result.frame["label", "n_labelled", "n_model", "n_infra", "n_unknown", "precision", "recall"].rows() == [
        ("model", 2, 1, 1, 0, 1.0, 0.5),
        ("infra", 2, 0, 1, 1, 0.5, 0.5),
        ("unknown", 0, 0, 0, 0, 0.0, None),
    ]
    assert result.frame["caught_rate", "wrongly_excused_rate", "agreement_rate"].row(0) == (0.5, 0.5, 0.5)
    assert result.notes == ["Labelled trials that passed or are not counted were left out: 1."]


def test_accuracy_also_takes_labelled_messages_and_causes(store, tmp_path):
    path = tmp_path / "labels.jsonl"
    path.write_text(json.dumps({"error_type": "RateLimitError", "error_message": "x", "cause": "rate_limit"}) + "\n")
    assert store.report("accuracy", labels=path, level="cause")["label", "recall"].rows() == [("rate_limit", 1.0)]
    assert cli("report", "accuracy", "--store", store.path).code == 2


def test_explain_finds_a_trial_by_id_prefix_name_or_path(store, job):
    [trial_id] = by_task(store, "trial_id")["wrong"]
    for name in (trial_id, trial_id[:8], job["wrong"].name, job["wrong"], job["wrong"] / "result.json"):
        assert store.explain(name).trial["trial_id"] == trial_id
    with pytest.raises(evalsift.UsageError, match="names 2 trials"):
        store.explain("odd")
    assert cli("explain", "nobody", "--store", store.path).code == 2


def test_explain_shows_the_evidence_the_losers_the_steps_and_the_files(store, job):
    text = cli("explain", job["no-runner"], "--store", store.path).out
    assert "infra / verifier_setup" in text
    assert "  | curl: (6) Could not resolve host" in text
    assert "agent_time_limit" in text.partition("fired and lost")[2]
    shown = cli("explain", job["wrong"], "--format", "json", "--store", store.path).json()
    assert next(step["output"] for step in shown["steps"] if step["tool"]) == "Exit code 137"
    assert ("write", "/app/out.txt") in [(action["kind"], action["path"]) for action in shown["files"]]
    assert "a pass has no blame" in cli("explain", job["passed"], "--store", store.path).out


def test_explain_shows_an_error_without_what_it_quotes(tmp_path):
    failed = "Command failed (exit 1): agent -p 'Fix the rate limit'\nstdout: Reading.\nAPI Error: 529\nstderr: None"
    trial = write_trial(tmp_path / "job", "quoting", error=("NonZeroAgentExitCodeError", failed))
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store")
    [unquoted] = store.explain(trial).unquoted
    assert unquoted.splitlines() == ["NonZeroAgentExitCodeError: Command failed (exit 1)", "API Error: 529"]
    assert "  | API Error: 529" in cli("explain", trial, "--store", store.path).out.partition("what they quote")[2]


def test_no_trouble_reads_the_same_for_a_pass_and_a_failure(store):
    flags = by_task(store, "flags, is_infra_hit")
    assert flags["passed"] == flags["unchecked"] == ([], False)


def test_a_flag_that_reads_the_logs_of_passes_lets_no_cause_read_them(tmp_path, ingest):
    write_trial(tmp_path / "job", "noted", 1, verifier_output="cache is cold")
    write_trial(tmp_path / "job", "waived", 1, verifier_output="cache is cold, as expected")
    rules = [
        'name = "cold"\nflag = "cold"\npattern = "is cold"\nunless = "expected"',
        'name = "expected"\npattern = "as expected"',
        'name = "lost"\ncause = "sandbox_lost"\npattern = "cache"',
    ]
    (path := tmp_path / "mine.toml").write_text("".join(f'[[rule]]\nchannel = "verifier_output"\n{r}\n' for r in rules))
    store = ingest(tmp_path / "job")
    store.classify(path)
    assert by_task(store, "flags, is_infra_hit") == {"noted": (["cold"], False), "waived": ([], False)}
