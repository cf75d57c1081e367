"""`compare --fail-if-worse`, and naming a system's latest runs."""

import polars as pl
import pytest

import evalsift
from evalsift.errors import UsageError
from outcomes import write_job
from support import cli, write_json

pytestmark = pytest.mark.slow

GOOD = "P" * 14 + "F"
NIGHTS = {
    "fell": ("P" * 6 + "F" * 9, "regression", "53.3 points below A on 15 shared tasks (p = 0.008)"),
    "steady": ("P" * 13 + "FF", "passed", "could be chance"),
    "outage": ("P" * 6 + "I" * 9, "invalid", "9 of 15 trials (60%) lost"),
    "unexplained": ("P" * 6 + "U" * 7 + "FF", "inconclusive", "B is suspect"),
    "short": ("P" * 7, "too_few_tasks", "7 scored tasks, where 8 are needed"),
    "running": ("P" * 12 + "...", "invalid", "B is unfinished"),
    "hung": ("." * 15, "invalid", "unfinished"),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for name, (outcomes, *_) in NIGHTS.items():
        write_job(logs / f"{name}-z", GOOD, agent=name, start=1000)
        write_job(logs / f"{name}-a", outcomes, agent=name, start=2000)
    write_job(logs / "fell-oldest", "F" * 15, agent="fell")
    write_job(logs / "elsewhere", GOOD, agent="other", benchmark="other")
    return evalsift.ingest(logs, tmp_path_factory.mktemp("store"))


def gate(store, name, *options):
    return cli("compare", f"{name}@previous", f"{name}@latest", "--fail-if-worse", "--store", store.path, *options)


@pytest.mark.parametrize("name", NIGHTS)
def test_the_gate_says_why_it_passes_or_fails(store, name):
    [row] = store.compare(f"{name}@previous", f"{name}@latest", fail_if_worse=True).to_dicts()
    _, outcome, reason = NIGHTS[name]
    assert (row["outcome"], row["is_accepted"], row["b"]) == (outcome, name == "steady", f"{name}@latest ({name}-a)")
    assert reason in row["reason"]


def test_a_regression_exits_1_with_a_summary_unless_it_is_within_the_margin(store):
    outcome = gate(store, "fell", "--format", "markdown")
    assert (outcome.code, outcome.out.splitlines()[0]) == (1, "### evalsift: failed")
    assert "| bench | 93.3% | 40.0% | -53.3 pp |" in outcome.out and "t06 (model/wrong_answer 1)" in outcome.out
    assert [gate(store, "fell", "--margin", margin).code for margin in (0.6, 5)] == [0, 2]


def test_an_outage_is_no_regression_under_any_policy(store):
    outcome = gate(store, "outage", "--policy", "as-run")
    assert outcome.code == 1 and "B is invalid" in outcome.out
    assert "regression" not in (outcome.out + outcome.err).lower()


def test_a_benchmark_that_b_skipped_fails_and_a_new_one_does_not(store):
    judged = store.compare("fell-z", "elsewhere", fail_if_worse=True)
    assert judged.select("benchmark", "outcome").rows() == [("bench", "too_few_tasks"), ("other", "new")]


def test_an_option_that_a_method_lacks_is_refused_in_plain_words(store, tmp_path):
    for call in (
        lambda: store.compare("fell@previous", "fell@latest", fail_if_worse=True, cluster="task_id"),
        lambda: store.check(cluster="task_id"),
        lambda: store.export_html(tmp_path, cluster="task_id"),
        lambda: store.judge("model", dry_run=True, cluster="task_id"),
        lambda: store.tag("asked", ask="Did it?", model="model", dry_run=True, cluster="task_id"),
    ):
        with pytest.raises(UsageError, match=r"does not go with --cluster\. It takes --"):
            call()


def test_a_first_run_passes_as_new(store):
    outcome = gate(store, "other")
    assert (outcome.code, "New on other" in outcome.out) == (0, True)


def test_an_agent_that_broke_itself_does_not_pass(ingest):
    errors = {
        "import": (2, "ModuleNotFoundError", "No module named 'pilot.tools'", "broken"),
        "exit": (2, "NonZeroAgentExitCodeError", "Command failed (exit 1):\nNo module named 'pilot.tools'", "broken"),
        "node": (2, "RuntimeError", "Cannot find module './tools'\nRequire stack:\n- /a.js\nNode.js v20", "broken"),
        "syntax": (2, "SyntaxError", "invalid syntax (agent.py, line 3)", "broken"),
        "install": (7, "RuntimeError", "Agent setup failed with exit code 1", "broken"),
        "slow install": (2, "AgentSetupTimeoutError", "Agent setup timed out", "passed"),
        "limited": (7, "RateLimitError", "Error code: 429", "passed"),
    }
    rows = [
        {"benchmark": name, "run": f"{name}-{night}", "task_id": f"t{n}"}
        | ({"error_type": kind, "error_message": text, "n_model_calls": 0} if night and n < n_lost else {"reward": 1})
        for name, (n_lost, kind, text, _) in errors.items()
        for night in (0, 1)
        for n in range(80)
    ]
    judged = ingest(pl.DataFrame(rows, infer_schema_length=None)).compare("@previous", "@latest", fail_if_worse=True)
    assert dict(judged["benchmark", "outcome"].rows()) == {name: outcome for name, (*_, outcome) in errors.items()}


def test_the_gate_and_history_follow_an_agent_across_its_settings(ingest, tmp_path):
    for night, (effort, outcomes) in enumerate((("high", "P" * 8), ("low", "F" * 8))):
        config = {"agent": {"name": "agent", "model_name": "acme/model", "kwargs": {"reasoning_effort": effort}}}
        write_job(tmp_path / f"night-{night}", outcomes, start=1000 * night, config=config)
    store = ingest(tmp_path)
    assert store.sql("select distinct system from trials").height == 2
    for name in ("", "agent", "agent / model"):
        assert store.compare(f"{name}@previous", f"{name}@latest", fail_if_worse=True)["outcome"].item() == "regression"
    assert store.report("history")["difference", "changes"].row(1) == (-1, "settings.reasoning_effort: high -> low")


def test_a_name_that_picks_no_run_or_several_is_refused(store):
    assert "has no previous run" in cli("compare", "other@previous", "other@latest", "--store", store.path).err
    assert "could mean 8 systems" in gate(store, "").err


def test_runs_with_no_time_go_by_name_and_rewards_by_their_mean(ingest):
    means = {"night-9": 8, "night-10": 5, "night-8": 1}
    rows = [{"run": run, "task_id": f"t{n}", "reward": mean + n % 2} for run, mean in means.items() for n in range(8)]
    [row] = ingest(pl.DataFrame(rows)).compare("@previous", "@latest", fail_if_worse=True, margin=2).to_dicts()
    assert (row["outcome"], row["difference"]) == ("regression", -3)


def test_a_later_run_that_left_no_trial_does_not_pass_as_the_one_before(ingest, tmp_path):
    for night in range(2):
        write_job(tmp_path / f"night-{night}", "P" * 6, start=1000 * night)
    summary = {"id": "dead", "started_at": "2026-04-01T00:00:00", "n_total_trials": 6, "stats": {}}
    write_json(tmp_path / "night-2" / "result.json", summary)
    assert ingest(tmp_path).compare("@previous", "@latest", fail_if_worse=True)["outcome"].to_list() == ["invalid"]
