"""The cost, waste, frontier, timing, tools and prices reports, on trials whose sums can be done by hand."""

import shutil

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalsift
from support import EXAMPLES, agent_step, write_json, write_trial

pytestmark = pytest.mark.slow

OUTAGE = ("ApiRateLimitError", "HTTP 429 Too Many Requests")
TOTALS = ["n_trials", "input_tokens", "cache_read_tokens", "output_tokens", "cost_usd", "grader_tokens"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One job, and a copy of it. It has a pass and a failure with usage, a pass without, and an outage."""
    job = tmp_path_factory.mktemp("logs") / "job"
    steps = [agent_step("ls"), agent_step("false", "Exit code 1\nno"), agent_step({"path": "a"}, tool="read")]
    write_trial(job, "a", 1, tokens=(1000, 600, 10), cost=2, steps=steps, agent_s=100)
    write_trial(job, "b", 0, tokens=(3000, None, 30), cost=1, steps=[agent_step("ls")], agent_s=200)
    write_trial(job, "c", 1, agent_s=300)
    write_trial(job, "d", error=OUTAGE, tokens=(500, 0, 5), agent_s=40)
    write_trial(job, "e", error=OUTAGE, cost=3, agent_s=40)
    (write_trial(job, "f", steps=[agent_step(metrics={"prompt_tokens": 7, "cost_usd": 4})]) / "result.json").unlink()
    config = {
        "job_id": "job-id",
        "trial_name": "f",
        "task": {"path": "f", "source": "bench"},
        "agent": {"name": "agent", "model_name": "acme/model"},
    }
    write_json(job / "f__0000005" / "config.json", config)
    write_json(job / "result.json", {"id": "job-id", "n_total_trials": 6, "stats": {"n_retries": 2}})
    shutil.copytree(job, job.with_name("copy"))
    return evalsift.ingest(job.parent, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return evalsift.ingest(EXAMPLES, tmp_path_factory.mktemp("store"))


def test_cost_is_a_lower_bound_and_each_ratio_uses_the_same_trials_above_and_below(store):
    result = store.result("cost")
    expected = {
        "n_trials": 5,
        "usage_known_share": 0.6,
        "cost_known_share": 0.6,
        "cost_usd": 6,
        "is_lower_bound": True,
        "n_uncosted_tasks": 1,
        "input_tokens": 4500,
        "cache_hit_rate": 600 / 1500,
        "cache_write_tokens": None,
        "grader_cost_usd": None,
        "uncounted_cost_usd": 4,
        "unpriced_models": "acme/model",
    }
    assert result.frame.select(list(expected)).to_dicts() == [expected]
    per_unit = ["cost_per_trial_usd", "as_run_cost_per_trial_usd", "cost_per_success_usd"]
    assert result.frame.select(per_unit).row(0) == (None, None, None)
    assert store.report("resources").filter(resource="cost_usd")["total", "mean", "median"].row(0) == (3, None, None)
    assert store.report("cost", where="task_id <> 'c'").select(per_unit).row(0) == (1.5, 2, 6)
    assert "lower bound" in result.notes[0]
    assert "whole tasks have no cost" in result.notes[1] and "erased retried attempts" in result.notes[2]
    assert "No price is known for acme/model" in result.notes[3]


def test_unknown_cost_is_null_and_erased_retries_may_belong_to_any_task(store):
    by_task = store.report("cost", by="task_id", where="task_id in ('a', 'b', 'c')")
    assert by_task.select("cost_usd", "is_lower_bound", "cost_per_success_usd").rows() == [
        (2, True, 2),
        (1, True, None),
        (None, True, None),
    ]


@settings(max_examples=10)
@given(st.lists(st.sampled_from(["benchmark", "system", "task_id", "blame", "label", "run", "attempt"]), max_size=3))
def test_any_grouping_sums_to_the_same_total(examples, by):
    whole = examples.sql(f"select count(*), {', '.join(f'sum({name})' for name in TOTALS[1:])} from trials").row(0)
    assert all(whole)
    assert examples.result("cost", by=by).frame.select(TOTALS).sum().row(0) == pytest.approx(whole)


def test_waste_bills_copies_once_and_says_where_retries_were_erased(store):
    result = store.result("waste")
    assert result.frame.select(
        "reason", "n_trials", "cost_usd", "is_lower_bound", "share_of_cost", "duration_s"
    ).rows() == [
        ("unfinished", 1, 4, False, 0.4, None),
        ("lost", 2, 3, True, 0.3, 100),
        ("erased", 2, None, True, None, None),
    ]
    assert result.frame.select("blame", "cause").row(1) == ("infra", "rate_limit")
    assert "erased 2 of the attempts" in result.notes[0]


def test_retries_that_name_no_trial_are_not_repeated_in_each_part_of_their_run(store):
    erased = store.report("waste", by="task_id").filter(reason="erased")
    assert erased.select("task_id", "n_trials").rows() == [(None, 2)]


def test_an_attempt_that_left_only_a_remnant_is_wasted_once(examples):
    waste = examples.report("waste", by="source").filter(
        pl.col("reason").is_in(["erased", "superseded"]), source="inspect"
    )
    superseded = examples.sql("from uncounted_trials where source = 'inspect' and reason = 'superseded'")
    assert waste["n_trials"].sum() == superseded.height > 0


@pytest.mark.parametrize("by", ["blame", "is_success", "error_type", "trial_id", "run"])
def test_waste_has_the_same_total_under_any_grouping(examples, by):
    whole, parts = (examples.report("waste", by=each).select("n_trials", "cost_usd").sum().row(0) for each in ("", by))
    assert parts == pytest.approx(whole)


def test_timing_gives_each_phase_over_the_trials_that_have_it(store):
    timing = store.report("timing")
    assert timing.select("phase", "n_trials", "total_s", "median_s").rows() == [
        ("environment_setup", 5, 25, 5),
        ("agent_setup", 5, 25, 5),
        ("agent", 5, 680, 100),
        ("verifier", 3, 60, 20),
        ("trial", 5, 790, 130),
    ]
    assert timing["share_of_time"][3] == pytest.approx(60 / 690)


def test_tool_use_is_per_trial_with_a_transcript(store):
    columns = ("tool", "n_calls", "share_of_calls", "n_trials", "calls_per_trial", "calls_known_share", "n_failed")
    assert store.report("tools").select(columns).rows() == [
        ("bash", 3, 0.75, 2, 1.5, 0.4, 1),
        ("read", 1, 0.25, 1, 0.5, 0.4, None),
    ]


def test_the_frontier_is_the_pareto_set_and_names_what_it_leaves_out(ingest):
    systems = {
        "cheap": ([1, 0, 0, 0], [1] * 4),
        "twin of cheap": ([1, 0, 0, 0], [1] * 4),
        "dear": ([1, 1, 1, 0], [5] * 4),
        "as dear but worse": ([1, 1, 0, 0], [5] * 4),
        "as good but dearer": ([1, 1, 1, 0], [6] * 4),
        "unbilled": ([1] * 4, [0.1, None, None, None]),
    }
    rows = [
        {"benchmark": "b", "system": system, "task": task, "reward": reward, "cost": cost, "error_type": None}
        for system, results in systems.items()
        for task, reward, cost in zip("wxyz", *results, strict=True)
    ]
    rows.append(rows[0] | {"reward": None, "cost": 81, "error_type": OUTAGE[0]})
    rows.append(rows[0] | {"benchmark": "other", "cost": 99, "reward": 0})
    store = ingest(pl.DataFrame(rows, infer_schema_length=None))
    result = store.result("frontier")
    assert result.frame.select("system", "is_pareto", "cost_per_trial_usd").rows() == [
        ("twin of cheap", True, 1),
        ("dear", True, 5),
        ("as dear but worse", False, 5),
        ("as good but dearer", False, 6),
        ("cheap", None, 1),
        ("unbilled", None, None),
        ("cheap", True, 99),
    ]
    assert result.notes == [
        "Left out of the frontier (the score is invalid): b · cheap.",
        "Left out of the frontier (cost mostly unknown): b · unbilled.",
    ]
    shared = ["benchmark", "system", "cost_per_trial_usd", "cost_known_share"]
    assert set(result.frame.drop_nulls(shared).select(shared).rows()) < set(store.report("cost").select(shared).rows())
    as_run = store.report("frontier", policy="as-run", min_known_share=0.25, where="benchmark = 'b'")
    assert as_run.filter("is_pareto")["system"].to_list() == ["unbilled"]
    assert as_run.filter(system="cheap")["cost_per_trial_usd"].item() == (41 + 3) / 4


def test_a_cost_that_leaves_out_whole_tasks_decides_no_frontier(ingest):
    costs = {"whole": [1] * 4 + [20], "uncosted": [2] * 4 + [None], "skipped": [2] * 4, "one cheap less": [9] * 3}
    rows = [
        {"system": system, "task": f"t{n}", "reward": 1, "cost": cost}
        for system, each in costs.items()
        for n, cost in enumerate(each)
    ]
    store = ingest(pl.DataFrame([*rows, {"system": "one cheap less", "task": "t4", "reward": 1, "cost": 90}]))
    assert store.report("frontier")["system", "is_pareto", "left_out"].rows() == [
        ("whole", True, None),
        ("one cheap less", False, None),
        ("skipped", None, "covers only the cheaper tasks"),
        ("uncosted", None, "some tasks have no cost"),
    ]


def test_graders_and_simulated_users_are_priced_apart_from_the_agent(ingest, tmp_path):
    def message(role, prompt):
        return {"role": role, "content": "Hello.", "usage": {"prompt_tokens": prompt, "completion_tokens": 1000}}

    simulation = {
        "id": "5f1c0c52-7a0e-4b86-9d57-2f0f6f1f4a10",
        "task_id": "0",
        "trial": 0,
        "termination_reason": "user_stop",
        "reward_info": {"reward": 1},
        "messages": [message("user", 1000), message("assistant", 9000)],
    }
    info = {"num_trials": 1, "agent_info": {"llm": "helper"}, "user_info": {"llm": "customer"}}
    store = ingest(
        write_json(tmp_path / "r.json", {"timestamp": "2026-03-01", "info": info, "simulations": [simulation]})
    )
    store.configure(prices={"helper": {"input": 100, "output": 100}})
    assert store.report("cost").select("cost_usd", "user_cost_usd", "n_unpriced_others").row(0) == (1, None, 1)
    assert store.report("prices").select("model", "role", "price_match", "computed_cost_usd").rows() == [
        ("customer", "user", "unknown", None),
        ("helper", "agent", "custom", 1),
    ]
    store.configure(price_aliases={"customer": "helper"})
    assert store.report("cost").select("cost_usd", "user_tokens", "user_cost_usd").row(0) == (1, 2000, 0.2)


def test_graders_cost_is_the_sum_of_their_own_usage(examples):
    tokens = examples.sql(
        "select sum(input_tokens + output_tokens) from model_usage "
        "semi join trials using (trial_id) where role = 'grader'"
    )
    assert examples.report("cost", by=[])["grader_tokens"].item() == tokens.item() > 0


@pytest.mark.parametrize("report", ["cost", "waste", "frontier", "timing", "tools", "prices"])
def test_a_report_over_no_trials_is_empty(store, report):
    assert store.report(report, where="false").is_empty()


def test_usage_that_cannot_be_whole_does_not_win_the_frontier(ingest, tmp_path):
    for agent, tokens, cost in (("whole", (900_000, 0, 40_000), 3), ("partial", (20, 0, 40_000), 0.6)):
        for task in "ab":
            write_trial(tmp_path / agent, task, 1, agent=agent, tokens=tokens, cost=cost)
    result = ingest(tmp_path).result("frontier", by="agent")
    assert result.frame.select("agent", "is_pareto").rows() == [("whole", True), ("partial", None)]
    assert result.notes == ["Left out of the frontier (cost is only a lower bound): partial."]
