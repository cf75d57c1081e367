"""Systems that lack different tasks, lost trials or write 0 for no score, each with the figure worked out by hand."""

import polars as pl
import pytest

import evalsift
from outcomes import row_of

pytestmark = pytest.mark.slow

LOST = {"reward": None, "error": "RateLimitError: 429 Too Many Requests"}


def trials(model, rewards, first=0, **fields):
    """A reward of None is a lost trial."""
    shared = {"benchmark": "b", "model": model, "error": None, **fields}
    return [
        shared | {"task_id": f"t{n}"} | (LOST if reward is None else {"reward": float(reward)})
        for n, reward in enumerate(rewards, first)
    ]


@pytest.fixture
def stored(tmp_path):
    return lambda *rows, **options: evalsift.ingest(pl.DataFrame(rows, infer_schema_length=None), tmp_path, **options)


def sentence(store, kind):
    return row_of(store.report("findings"), kind=kind)["sentence"]


def test_a_leader_that_is_behind_on_the_shared_tasks_is_said_to_be(stored):
    store = stored(
        *trials("alpha", [1] * 21 + [0] * 9), *trials("beta", [1] * 30 + [0] * 20), *trials("gamma", [0] * 50)
    )
    assert "it is behind, by a gap that is more than chance: −30.0" in sentence(store, "lead")
    assert "p = 0.004)" in sentence(store, "lead")
    assert "better than 1 of the 2 other ranked systems at the 5% level, but worse than beta" in sentence(
        store, "rivals"
    )


def test_dropping_the_tasks_that_a_system_lost_does_not_make_it_valid(stored):
    store = stored(
        *trials("m", [None] * 8 + [1] * 12, agent="x"),
        *trials("m", [0, 1] * 10, agent="y"),
        *trials("m", [1, 1, None, None], agent="x", benchmark="apart"),
        *trials("m", [None, None, 1, 1], agent="y", benchmark="apart"),
    )
    common = store.result("leaderboard", common_tasks=True)
    assert common.frame["status"].to_list() == store.report("scaffolds")["status"].to_list() == ["invalid", "valid"]
    assert "Left out, with no such task: apart." in common.notes
    assert row_of(store.report("leaderboard", where="not is_lost and benchmark = 'b'"), rank=1)["status"] == "partial"


def test_systems_that_ran_different_subjects_have_no_score_on_the_suite(stored):
    subjects = {"a": ("easy", "mid"), "b": ("mid", "hard"), "c": ("easy", "mid", "hard")}
    rows = [
        row for model, own in subjects.items() for it in own for row in trials(model, [1, 0], ord(it[0]) * 2, topic=it)
    ]
    scores = stored(*rows).report("suites", subject="topic").filter(average="macro")
    assert dict(scores["system", "score"].rows()) == {"a": None, "b": None, "c": 0.5}


def test_each_tier_is_a_suite_of_its_own_subjects(stored):
    rows = [row for n in range(4) for row in trials("m", [1, 0], 2 * n, topic=f"s{n}", tier="ab"[n // 2])]
    assert stored(*rows).report("suites", subject="topic", by="system,tier")["score"].to_list() == [0.5] * 4


def test_shards_of_other_tasks_make_up_for_no_loss(stored):
    shards = [trials("m", [1] * 11 + [None if n == 0 else 0] * 9, 20 * n, run=f"shard{n}") for n in range(5)]
    assert sentence(stored(*(row for shard in shards for row in shard)), "invalid_run").endswith("lacks 9 trials.")


def test_runs_with_no_times_are_in_the_order_of_their_numbers(stored):
    rates = {"run10": [0, 0], "run8": [1, 0], "run9": [1, 1]}
    history = stored(*(row for run, own in rates.items() for row in trials("m", own, run=run))).report("history")
    assert history["run", "difference"].rows() == [("run8", None), ("run9", 0.5), ("run10", -1)]


def test_a_zero_beside_an_outage_is_lost_on_any_scale(stored):
    marks = [5 + n % 5 for n in range(100)]
    after = [row | LOST | {"reward": 0.0} if n < 9 else row for n, row in enumerate(trials("m", marks, run="after"))]
    store = stored(*trials("m", marks, run="before"), *after, *trials("other", [0, 4], run="other"))
    assert store.sql("select count(*) filter (is_lost), count(blame) from trials").row(0) == (9, 9)
    assert store.compare("before", "after", fail_if_worse=True)["outcome"].to_list() == ["passed"]


def test_what_is_left_of_a_lost_run_is_no_repeat(stored):
    whole = [1] * 10 + [0] * 10
    runs = {"1": whole, "2": whole, "3": [1] * 6 + [None] * 14}
    store = stored(*(row for run, own in runs.items() for row in trials("m", own, run=run)))
    assert store.report("leaderboard", interval="run")["ci_low", "ci_high"].row(0) == (0.5, 0.5)


@pytest.mark.parametrize("mark", [None, 0.5])
def test_where_lower_is_better_no_reward_is_the_worst_and_the_interval_holds_the_mean(stored, mark):
    crashed = {"reward": None, "error": "ContextWindowExceededError: the prompt is too long"}
    store = stored(*trials("a", [0, 1, 1]), trials("a", [0], 3)[0] | crashed, *trials("b", [38, 2, 2, 2]))
    store.configure(benchmarks={"b": {"lower_is_better": True} | ({"pass_threshold": mark} if mark else {})})
    row = row_of(store.report("leaderboard"), system="a")
    assert row["mean_reward_ci_low"] < row["mean_reward"] == 10 < row["mean_reward_ci_high"]


def test_systems_that_differ_by_a_constant_do_not_vary_whichever_tasks_they_lack(stored):
    spans = {0.1: range(40), 0.5: range(25), 0.8: range(15, 40)}
    rows = [
        row for level, own in spans.items() for row in trials(f"m{level}", [level + n % 10 / 100 for n in own], own[0])
    ]
    assert stored(*rows).report("power")["difference_variance"].item() == pytest.approx(0, abs=1e-8)


def test_a_task_that_half_the_systems_pass_is_not_too_hard(stored):
    full = [row for n in range(3) for row in trials(f"full{n}", [0] + [1] * (n + 1) + [0] * (8 - n))]
    store = stored(*full, *(row for n in range(3) for row in trials(f"brief{n}", [1])))
    row = row_of(store.report("tasks"), task_id="t0")
    assert (row["success_rate"], row["assessment"] == "too_hard") == (0.5, False)


def test_benchmarks_of_opposite_directions_are_not_compared_as_one(stored):
    store = stored(*(row for name in "bc" for model in "xy" for row in trials(model, [3, 7], benchmark=name)))
    store.configure(benchmarks={"c": {"lower_is_better": True}})
    with pytest.raises(evalsift.EvalsiftError, match="Lower is better on only some"):
        store.report("compare", by=[])


def test_a_paper_calls_a_rate_a_rate_where_the_score_is_a_mean(stored, tmp_path_factory):
    store = stored(*trials("a", [0.9] * 4, label="x"), *trials("b", [0, 1] * 2, label="x"))
    store.export_paper(out := tmp_path_factory.mktemp("paper"), tables="balanced")
    assert "| Success rate |" in (out / "tables" / "balanced.md").read_text(encoding="utf-8")
    assert "by task, or Wilson's for a system" in (out / "methods.md").read_text(encoding="utf-8")


def test_a_chart_of_the_common_tasks_is_in_their_order_and_says_so(stored):
    store = stored(*trials("a", [1] * 4 + [0] * 14 + [1] * 2), *trials("b", [1] * 5 + [0] * 13 + [None] * 2))
    spec = store.chart("leaderboard", common_tasks=True).to_dict()
    dots = next(rows for rows in spec["datasets"].values() if rows and "kind" in rows[0])
    assert [row["name"] for row in sorted(dots, key=lambda row: row["y"])] == ["b †", "a"]
    assert "Only the tasks that every" in str(spec) and "No trial was left out" not in str(spec)


def test_tasks_with_partial_credit_are_ordered_by_their_mean(stored):
    spec = stored(*trials("m", [0.1, 0.5, 0.9, 1, 0.2])).chart("tasks").to_dict()
    cells = next(rows for rows in spec["datasets"].values() if rows and "task_id" in rows[0])
    assert [row["task_id"] for row in sorted(cells, key=lambda row: row["place"])] == ["t3", "t2", "t1", "t4", "t0"]


def test_no_frontier_is_drawn_across_benchmarks_of_opposite_direction(stored):
    errors = [row for model in "ab" for row in trials(model, [2, 3], benchmark="wer", lower_is_better=True, cost=1.0)]
    marks = [row for model in "ab" for row in trials(model, [7, 8], 2, benchmark="marks", cost=1.0)]
    assert stored(*errors, *marks).report("frontier", by="system")["is_pareto"].to_list() == [None, None]


def test_reasoning_that_some_rows_show_to_be_apart_from_the_output_is_so_in_all(stored):
    usage = {"input_tokens": 10, "output_tokens": 100}
    rows = [*trials("m", [1, 0], reasoning_tokens=120, **usage), *trials("m", [1], 2, reasoning_tokens=90, **usage)]
    store = stored(*rows, *trials("other", [1], reasoning_tokens=90, **usage))
    assert sorted(store.sql("select output_tokens from trials")["output_tokens"]) == [100, 190, 220, 220]


def test_a_date_with_no_time_gets_no_night_discount(stored):
    usage = {"input_tokens": 10**6, "output_tokens": 10**6}
    times = ("2025-06-01", "2025-06-01T12:00:00Z", "2025-06-01T20:00:00Z")
    store = stored(*(trials("deepseek-reasoner", [1], n, timestamp=at, **usage)[0] for n, at in enumerate(times)))
    day, noon, night = store.sql("select cost_usd from trials order by task_id")["cost_usd"]
    assert day == noon > night


def test_a_system_that_is_named_after_its_model_has_that_vendor(stored, tmp_path_factory):
    tasks = tmp_path_factory.mktemp("tasks") / "tasks.csv"
    tasks.write_text("task_id,author\nt0,claude-opus-4-1\nt1,gpt-5\n")
    authors = stored(*trials(None, [1, 0], system="claude-sonnet-4-5"), tasks=tasks).report("authors")
    assert row_of(authors, subset="not_own_vendor")["success_rate"] == 0


@pytest.mark.parametrize("n_later", [0, 15])
def test_an_outage_is_one_row_whether_or_not_scattered_losses_follow(stored, n_later):
    rewards = [1] * 5 + [None] * 12 + [1, 1, 1, None] * n_later
    rows = [
        row | {"finished_at": f"2026-03-01T1{n // 60}:{n % 60:02}:00Z"} for n, row in enumerate(trials("m", rewards))
    ]
    assert stored(*rows).report("outages")["n_trials"].to_list() == [12]


def test_no_benchmark_is_complete_while_a_listed_task_of_any_may_be_missing(stored, tmp_path_factory):
    tasks = tmp_path_factory.mktemp("tasks") / "tasks.csv"
    tasks.write_text("task_id,label\nt0,x\nt1,x\nt2,x\n")
    store = stored(*trials("m", [1]), *trials("m", [0], 1, benchmark="c"), tasks=tasks)
    assert store.report("coverage")["status"].to_list() == ["unverified"] * 2


def test_an_override_is_no_difference_between_rule_sets(stored, tmp_path_factory):
    overrides = tmp_path_factory.mktemp("labels") / "overrides.csv"
    overrides.write_text("task_id,blame\nt1,infra\n")
    store = stored(*trials("m", [1, 0, 0]))
    store.classify(overrides=overrides)
    assert store.report("rule-sets")["blame_a", "blame_b", "n_trials", "change"].rows() == [
        ("model", "model", 2, "none")
    ]
