"""The leaderboard, its intervals and ranks, and the reports that qualify it: sensitivity and pass@k."""

import math
import statistics

import polars as pl
import pytest
from scipy import stats

import evalsift
from evalsift.policies import POLICIES
from outcomes import row_of, write_job
from support import cli

REPEATS = ("PPFF", "PPPF", "PFFF", "PPFF")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for agent, outcomes in {
        "steady": "PPPPPPFFFF",
        "twin": "FFFFPPPPPP",
        "lucky": "PPPPHFRRRI",
        "weak": "PFFFFFFFFU",
        "dead": "IIIIIIIIII",
        "brief": "PP",
        "oracle": "PPPPPPPPPP",
    }.items():
        write_job(logs / agent, outcomes, agent=agent, model=None if agent == "oracle" else "m", benchmark="main")
    write_job(logs / "uneven", "PPPF PI F II", benchmark="uneven")
    for index, outcomes in enumerate(REPEATS):
        write_job(logs / f"repeat-{index}", outcomes, agent="runs", benchmark="repeats", start=100 * index)
    by_task = ["".join(attempts) for attempts in zip(*REPEATS, strict=True)]
    write_job(logs / "attempts", " ".join(by_task), agent="attempts", benchmark="repeats")
    for index, attempts in enumerate(by_task):
        write_job(logs / f"piece-{index}", "- " * index + f"{attempts} ", agent="pieces", benchmark="repeats")
    return evalsift.ingest(logs, store=tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def board(store):
    return store.result("leaderboard", by="benchmark,agent")


@pytest.fixture(scope="module")
def sensitivity(store):
    return store.result("sensitivity", by="agent", where="benchmark = 'main'")


@pytest.mark.parametrize(
    ("weight", "expected"),
    [("task", (1.75 / 3, 1.25 / 4, 2.75 / 4)), ("trial", (4 / 6, 4 / 9, 7 / 9))],
)
def test_the_weight_applies_to_every_rate_alike(store, weight, expected):
    row = row_of(store.report("leaderboard", weight=weight), benchmark="uneven")
    assert (row["success_rate"], row["as_run_rate"], row["best_case_rate"]) == pytest.approx(expected)
    assert row["mean_reward"] == pytest.approx(expected[0])
    assert (row["n_trials"], row["n_excluded"], row["n_tasks"], row["weight"]) == (9, 3, 3, weight)


def test_ties_share_a_rank_and_baselines_and_thin_entries_have_none(board):
    rows = board.frame.filter(benchmark="main").select("agent", "rank", "status").rows()
    assert rows == [
        ("lucky", 1, "invalid"),
        ("steady", 2, "valid"),
        ("twin", 2, "valid"),
        ("weak", 4, "suspect"),
        ("brief", None, "partial"),
        ("oracle", None, "baseline"),
        ("dead", None, "invalid"),
    ]


def test_the_warnings_name_what_is_invalid_and_offer_the_common_tasks(board):
    text = "\n".join(board.notes)
    assert "lucky on main is invalid: 4 of 10 trials (40%) lost" in text
    assert "--common-tasks" in text
    assert "no rank for 1 row with under 50%" in text


@pytest.mark.parametrize("policy", ["as-run", "exclude-infra", "strict", "scored-only"])
def test_a_collapsed_run_is_marked_and_unranked_under_every_policy(store, policy):
    row = row_of(store.report("leaderboard", by="run", policy=policy, where="benchmark = 'main'"), run="dead")
    assert (row["status"], row["rank"], row["policy"]) == ("invalid", None, policy)
    assert row["success_rate"] == (0 if policy == "as-run" else None)


def test_common_tasks_ranks_on_what_every_ranked_system_was_scored_on(store):
    result = store.result("leaderboard", by="agent", where="benchmark = 'main'", common_tasks=True)
    assert row_of(result.frame, agent="steady")["success_rate"] == 1
    assert row_of(result.frame, agent="twin")["success_rate"] == pytest.approx(2 / 6)
    assert not any("different tasks" in note for note in result.notes)
    assert row_of(store.report("leaderboard", by="agent", where="benchmark = 'main'"), agent="twin")["n_tasks"] == 10


def test_pooling_benchmarks_is_warned_of(store, board):
    assert any("--by benchmark,system" in note for note in store.result("leaderboard", by="system").notes)
    assert not any("These rows mix" in note for note in board.notes)


def test_the_smallest_detectable_gap_has_80_percent_power(board):
    row = row_of(board.frame, agent="steady")
    error_of_gap = math.sqrt(2) * (row["ci_high"] - row["ci_low"]) / 2 / stats.norm.ppf(0.975)
    assert stats.norm.sf(stats.norm.ppf(0.975) - row["min_detectable_effect"] / error_of_gap) == pytest.approx(
        0.8, 1e-4
    )


def test_the_run_interval_is_the_same_however_the_repeats_were_launched(store):
    result = store.result("leaderboard", by="benchmark,agent", interval="run")
    margin = 1.96 * statistics.stdev(run.count("P") / 4 for run in REPEATS) / 2
    for agent in ("runs", "attempts", "pieces"):
        row = row_of(result.frame, agent=agent)
        assert (row["ci_low"], row["ci_high"]) == pytest.approx((0.5 - margin, 0.5 + margin))
    assert row_of(result.frame, agent="steady")["ci_low"] is None
    assert any("no run interval" in note for note in result.notes)


def test_sensitivity_agrees_with_the_leaderboard_under_each_policy(store, sensitivity):
    columns = ["agent", "rank", "n_excluded", "success_rate", "ci_low", "ci_high", "as_run_rate", "best_case_rate"]
    for policy in ("as-run", "exclude-infra", "strict", "scored-only"):
        expected = store.report("leaderboard", by="agent", where="benchmark = 'main'", policy=policy)
        found = sensitivity.frame.filter(policy=policy)
        for ours, theirs in zip(
            *(frame.select(columns).sort("agent").rows() for frame in (found, expected)), strict=True
        ):
            assert ours == pytest.approx(theirs)


def test_sensitivity_shows_the_bias_of_exclusion(sensitivity):
    row = row_of(sensitivity.frame, agent="lucky", policy="exclude-infra")
    assert (row["n_before_start"], row["n_cut_off"]) == (1, 3)
    assert (row["n_elsewhere"], row["elsewhere_rate"]) == (12, pytest.approx(4 / 12))
    assert (row["n_infra_hit_passes"], row["infra_hit_dropped_rate"]) == (1, pytest.approx(4 / 5))
    assert (row["n_common_tasks"], row["common_rate"]) == (6, pytest.approx(5 / 6))
    assert "from 50.0% to 83.3%, though those tasks pass 4 times in 12 elsewhere" in sensitivity.notes[0]


def test_sensitivity_shows_how_far_unknowns_move_a_score_and_which_orderings_hold(sensitivity):
    rows = sensitivity.frame.filter(policy="exclude-infra")
    weak, lucky = row_of(rows, agent="weak"), row_of(rows, agent="lucky")
    assert (weak["unknown_excluded_rate"], weak["unknown_passed_rate"]) == pytest.approx((1 / 9, 2 / 10))
    assert (weak["best_rank"], weak["worst_rank"], weak["always_above"]) == (4, 4, None)
    assert (lucky["best_rank"], lucky["worst_rank"], lucky["always_above"]) == (1, 3, "weak")


def test_pass_at_k_is_the_hypergeometric_chance_over_tasks_with_enough_attempts(store):
    result = store.result("pass-at-k", where="benchmark = 'uneven' or agent = 'runs'", k=[1, 2, 3, 9])
    scored = {"uneven": [(3, 4), (1, 1), (0, 1)], "repeats": [(4, 4), (3, 4), (1, 4), (0, 4)]}
    for row in result.frame.filter(pl.col("k") < 9).to_dicts():
        draws = [stats.hypergeom(n, passed, row["k"]) for passed, n in scored[row["benchmark"]] if n >= row["k"]]
        assert row["n_tasks"] == len(draws)
        assert row["pass_at_k"] == pytest.approx(statistics.mean(draw.sf(0) for draw in draws))
        assert row["pass_all_k"] == pytest.approx(statistics.mean(draw.pmf(row["k"]) for draw in draws))
        assert row["pass_at_k_low"] <= row["pass_at_k"] <= row["pass_at_k_high"]
    too_many = result.frame.filter(k=9).select("n_tasks", "pass_at_k", "pass_all_k", "pass_at_k_low")
    assert too_many.rows() == [(0, None, None, None)] * 2
    assert "fewer than k" in result.notes[0]


def test_pass_at_1_is_the_leaderboards_score(store, board):
    first = store.report("pass-at-k", by="benchmark,agent").filter(k=1).join(board.frame, on=["benchmark", "agent"])
    assert len(first) == len(board.frame)
    assert first["pass_at_k"].to_list() == pytest.approx(first["success_rate"].to_list())
    assert first["as_run_pass_at_k"].to_list() == pytest.approx(first["as_run_rate"].to_list())


@pytest.mark.parametrize(
    "words", [("pass-at-k", "--k", "0"), ("pass-at-k", "--k", "x"), ("leaderboard", "--interval", "t")]
)
def test_a_bad_option_is_a_usage_error(store, words):
    assert cli("report", *words, "--store", store.path).code == 2


def test_the_run_interval_is_the_one_that_terminal_bench_published(corpus_store):
    board = corpus_store("terminal-bench-1").report("leaderboard", interval="run", weight="trial", policy="as-run")
    best = board.row(0, named=True)
    assert (best["success_rate"], round(100 * (best["ci_high"] - best["success_rate"]), 1)) == (0.5875, 1.7)


def test_the_job_that_ran_out_of_credit_is_flattered_by_exclusion(corpus_store):
    report = corpus_store("harbor/hive-kira").report("sensitivity", by="run")
    row = row_of(report, run="2026-04-01__22-23-39", policy="exclude-infra")
    assert (row["as_run_rate"], row["success_rate"], row["elsewhere_rate"]) == pytest.approx((0.3, 0.4, 1 / 16))
    assert (row["n_cut_off"], row["status"]) == (5, "invalid")


def test_a_system_that_skipped_one_of_the_pooled_benchmarks_does_not_cover_it(tmp_path, ingest):
    for agent, benchmark, outcomes in (("a", "small", "P"), ("b", "small", "P"), ("b", "large", "PFF")):
        write_job(tmp_path / agent / benchmark, outcomes, agent=agent, benchmark=benchmark)
    board = ingest(tmp_path).report("leaderboard", by="agent")
    assert board.select("agent", "coverage", "rank", "status").rows() == [
        ("b", 1, 1, "valid"),
        ("a", 0.25, None, "partial"),
    ]


@pytest.mark.parametrize("options", [{}, {"interval": "wilson", "weight": "trial"}])
def test_the_as_run_rate_has_the_interval_that_the_as_run_policy_gives(tmp_path, ingest, options):
    store = ingest(write_job(tmp_path / "job", "PPI PF PI FF II"))
    board, as_run = (store.report("leaderboard", policy=policy, **options) for policy in ("exclude-infra", "as-run"))
    interval = board.select("as_run_ci_low", "as_run_ci_high").row(0)
    assert interval == pytest.approx(as_run.select("ci_low", "ci_high").row(0))
    assert interval[0] < board["ci_low"].item()


@pytest.mark.parametrize("policy", POLICIES)
def test_every_report_that_counts_a_task_gives_it_the_same_rate(store, policy):
    asked = {"policy": policy, "where": "agent in ('lucky', 'steady')"}
    lucky = row_of(store.report("leaderboard", by="agent", **asked), agent="lucky")
    by_policy = row_of(store.report("sensitivity", by="agent", **asked), agent="lucky", policy=policy)
    expected = pytest.approx((lucky["success_rate"], lucky["n_excluded"]))
    assert (by_policy["success_rate"], by_policy["n_excluded"]) == expected
    paired = row_of(store.report("compare", between="agent", **asked), a="lucky")
    assert (paired["rate_a"], paired["n_excluded_a"]) == expected


def test_reasons_reach_the_row_of_a_group_with_no_value(store):
    row = row_of(store.report("leaderboard", by="benchmark,agent,label"), agent="brief")
    assert (row["label"], row["reasons"]) == (None, "covers 2 of 10 tasks")
