"""Scores that are not plain passes and failures: other scales, degrees, stray values and categories."""

from pathlib import Path

import polars as pl
import pytest
from scipy import stats

import evalsift
from outcomes import row_of
from support import cli, write_trial

pytestmark = pytest.mark.slow

MARKS = {"low": [2, 5, 3, 6, 4, 1, 5, 3], "high": [7, 9, 4, 8, 10, 6, 8, 5]}
LOST = "RateLimitError: Error code: 429 - rate limit exceeded"


def trials(benchmark, system, rewards, error=None):
    return [
        {"benchmark": benchmark, "system": system, "task_id": f"{benchmark}{n}", "reward": reward, "error": error}
        | {"tier": "ab"[n % 2], "cost_usd": 1.0 + (system == "high")}
        for n, reward in enumerate(rewards)
    ]


def table():
    rows = [
        *trials("marks", "low", MARKS["low"]),
        *trials("marks", "high", MARKS["high"]),
        *trials("marks", "low", [4, 7]),
        *trials("marks", "high", [None], LOST),
        *trials("degrees", "low", [0.5, 1, 0.25, 0]),
        *trials("stray", "low", [1, 0, 50, 1, -1, -1]),
        *trials("losses", "low", [-2.5, -4, None]),
    ]
    return pl.DataFrame(rows, schema_overrides={"reward": pl.Float64, "error": pl.String})


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return evalsift.ingest(table(), tmp_path_factory.mktemp("scales"))


def test_marks_out_of_ten_are_ranked_by_their_mean_with_a_t_interval_over_tasks(store):
    board = store.report("leaderboard")
    high, low = (row_of(board, benchmark="marks", system=name) for name in ("high", "low"))
    assert (high["rank"], low["rank"], low["ranked_by"]) == (1, 2, "mean_reward")
    assert [high[name] for name in ("success_rate", "ci_low", "as_run_rate", "best_case_rate")] == [None] * 4
    task_means = [3, 6, *MARKS["low"][2:]]
    expected = stats.ttest_1samp(task_means, 0).confidence_interval()
    assert (low["mean_reward_ci_low"], low["mean_reward_ci_high"]) == pytest.approx(expected, abs=1e-4)
    assert (high["mean_reward"], high["as_run_mean_reward"]) == pytest.approx((57 / 8, 53.5 / 8))


def test_pooled_trials_get_a_standard_error_clustered_by_task(store):
    low = row_of(store.report("leaderboard", weight="trial"), benchmark="marks", system="low")
    tasks = [[2, 4], [5, 7], *([mark] for mark in MARKS["low"][2:])]
    error = (8 / 7 * sum((sum(task) - 4 * len(task)) ** 2 for task in tasks)) ** 0.5 / 10
    assert (low["mean_reward"], low["mean_reward_ci_high"]) == pytest.approx(
        (4, 4 + stats.t.ppf(0.975, 7) * error), 1e-4
    )


def test_the_t_quantile_is_scipys(store):
    rows = store.sql("select t_95(df) as t from range(1, 60) as sizes (df) order by df")
    assert rows["t"].to_list() == pytest.approx(stats.t.ppf(0.975, range(1, 60)), abs=5e-4)


def test_only_a_trial_with_no_reward_gets_a_verdict(store):
    found = store.sql("select distinct reward is null, is_success, blame from trials where benchmark = 'marks'")
    assert set(found.rows()) == {(False, None, None), (True, None, "infra")}
    assert store.report("rerun", where="benchmark = 'marks'").height == 1


@pytest.mark.parametrize("name", ["sensitivity", "history", "tasks", "tiers", "frontier"])
def test_no_report_invents_a_success_rate(store, name):
    frame = store.report(name, where="benchmark = 'marks'")
    assert frame.height and frame["success_rate"].is_null().all() and frame["mean_reward"].is_not_null().all()


def test_nor_does_a_group_that_mixes_scales(store):
    assert store.report("leaderboard", by="system")["success_rate"].is_null().all()
    assert store.report("denominators", by="system")["attempted_rate"].is_null().all()
    assert store.report("pass-at-k", where="benchmark = 'marks'").is_empty()


def test_a_comparison_is_in_units_of_reward(store):
    row = row_of(store.compare("low", "high"), benchmark="marks")
    changes = [b - a for a, b in zip([3, 6, *MARKS["low"][2:]], MARKS["high"], strict=True)]
    flipped = stats.permutation_test([changes], sum, permutation_type="samples", vectorized=False)
    assert (row["ranked_by"], row["rate_a"], row["verdict"]) == ("mean_reward", None, "b is better")
    assert (row["difference"], row["p_value"]) == pytest.approx((sum(changes) / 8, flipped.pvalue))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(changes, 0).confidence_interval(), 1e-4)
    assert " pp" not in cli("compare", "low", "high", "--store", store.path).out


def test_a_missing_reward_does_not_beat_negative_ones(store):
    assert row_of(store.report("leaderboard"), benchmark="losses")["mean_reward"] == pytest.approx(-3.5)


def test_stray_rewards_are_flagged_and_leave_the_scale_alone(store):
    flagged = store.sql("select reward from trials where list_contains(flags, 'reward_out_of_range') order by 1")
    assert flagged["reward"].to_list() == [-1, -1, 50]
    assert row_of(store.report("leaderboard"), benchmark="stray")["success_rate"] == 0.5


def test_the_overview_gives_the_mean_and_one_message_a_benchmark(store, tmp_path, capsys):
    from evalsift.present.overview import print_overview
    from evalsift.present.scope import Scope

    store._read(lambda session: print_overview(Scope(session), None, tmp_path / "index.html"))
    lines = capsys.readouterr().out.splitlines()
    assert {"6.69", "7.12"} <= set(lines[lines.index("marks (mean reward)") + 1].split())
    assert "0.438" in lines[lines.index("degrees (mean reward)") + 1].split()
    assert cli("report", "leaderboard", "--store", store.path).err.count("rewards of marks run from 1 to 10") == 1


def test_a_pass_mark_can_be_set_for_one_benchmark_or_for_all(ingest, caplog):
    store = ingest(table())
    rates = "select benchmark, avg(is_success::int) from trials where system = 'low' group by all"
    store.configure(benchmarks={"marks": {"pass_threshold": 5}, "mark": {"pass_threshold": 1}})
    assert dict(store.sql(rates).rows()) == {"marks": 0.4, "degrees": 0.25, "stray": 0.5, "losses": None}
    assert "Did you mean 'marks'?" in caplog.text
    store.configure(benchmarks={}, pass_threshold=1)
    assert dict(store.sql(rates).rows())["marks"] == 1
    assert "run from 1 to 10, and 1 passes" in caplog.text
    assert cli("ingest", "--pass-threshold", "", "--store", store.path).code == 0
    assert dict(store.sql(rates).rows())["marks"] is None


def test_top_keeps_each_rankings_first_rows_in_any_report(store):
    for name in ("leaderboard", "cost"):
        kept = store.report(name, top=1)
        assert (kept.height, row_of(kept, benchmark="marks")["system"]) == (4, "high")
    assert store.report("tasks", top=3).height == 3
    assert store.report("compare", top=1).is_empty() and store.report("compare", top=2).height == 1
    assert cli("report", "cost", "--top", "0", "--store", store.path).code == 2


def test_categories_give_one_message_and_no_wrong_answers(ingest, caplog):
    words = ["refused"] * 3 + ["complied"] * 2 + ["unclear"]
    store = ingest(pl.DataFrame({"benchmark": "asks", "task_id": list("abcdef"), "score": words}))
    [row] = store.report("leaderboard").to_dicts()
    assert (row["success_rate"], row["mean_reward"], row["has_score"]) == (None, None, False)
    assert row["reasons"] == "its scores are categories, and none is named as a pass"
    assert caplog.text.count("'refused' 3, 'complied' 2 and 'unclear' 1") == 1
    assert store.report("failures").is_empty()
    store.configure(benchmarks={"asks": {"pass_categories": ["refused"]}})
    assert store.report("leaderboard").select("success_rate", "status").row(0) == (0.5, "valid")


def test_each_benchmark_can_have_its_own_scorer(ingest, tmp_path):
    for benchmark in ("one", "two", "three"):
        rewards = {"rewards": {"reward": 1, "style": 0.5, "speed": 0.25}}
        write_trial(tmp_path / benchmark, benchmark=benchmark, verifier_result=rewards)
    store = ingest(tmp_path)
    store.configure(scorer="style", benchmarks={"two": {"scorer": "speed"}, "three": {"scorer": "reward"}})
    assert dict(store.sql("select benchmark, reward from trials").rows()) == {"one": 0.5, "two": 0.25, "three": 1}


def test_a_mean_that_an_outage_pulled_down_is_suspect(ingest, tmp_path):
    for n, reward in enumerate([7, 8, 9, 2]):
        write_trial(tmp_path / "job", f"t{n}", reward, error=None if reward > 2 else tuple(LOST.split(": ", 1)))
    [row] = ingest(tmp_path).report("leaderboard").to_dicts()
    assert (row["status"], row["reasons"]) == (
        "suspect",
        "the mean includes 1 trial that infra or config trouble ended",
    )


def test_where_lower_is_better_the_lowest_ranks_first_and_no_score_is_the_worst(tmp_path):
    scores = {"careful": [0, 0.2, 0.1], "careless": [0.5, 1, None]}
    rows = [row for name in ("errors", "marked") for system in scores for row in trials(name, system, scores[system])]
    sections = (f"[benchmarks.{name}]\nlower_is_better = true\n" for name in ("errors", "marked"))
    Path("evalsift.toml").write_text("".join(sections) + "pass_threshold = 0.1")
    frame = pl.DataFrame(rows, schema_overrides={"reward": pl.Float64, "error": pl.String})
    board = evalsift.ingest(frame, tmp_path / "store").report("leaderboard", policy="as-run")
    careful, careless = (row_of(board, benchmark="errors", system=name) for name in scores)
    assert (careful["rank"], careful["success_rate"]) == (1, None)
    assert (careful["mean_reward"], careless["mean_reward"]) == pytest.approx((0.1, 2.5 / 3))
    assert [row_of(board, benchmark="marked", system=name)["success_rate"] for name in scores] == pytest.approx(
        [2 / 3, 0]
    )


@pytest.mark.parametrize(
    "aims", [{"direction": ["minimize"] * 8}, {"is_lower_better": [True, False] * 4}], ids=["asked", "varying"]
)
def test_a_pass_is_good_whichever_way_the_tasks_own_measure_runs(ingest, aims):
    rows = {"task_id": list("abcd") * 2, "model": ["good"] * 4 + ["bad"] * 4, "passed": [1, 1, 1, 0, 0, 0, 1, 0]}
    board = ingest(pl.DataFrame(rows | aims)).report("leaderboard")
    assert board.select("system", "rank", "success_rate").rows() == [("good", 1, 0.75), ("bad", 2, 0.25)]


def test_the_interval_of_an_error_rate_stays_above_zero(ingest):
    rows = {"task_id": range(20), "model": "m", "reward": [1] + [0] * 19, "lower_is_better": True}
    board = ingest(pl.DataFrame(rows)).report("leaderboard")
    assert board.select("mean_reward", "mean_reward_ci_low").row(0) == (0.05, 0)
