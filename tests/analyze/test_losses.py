"""The reports on what was lost: exclusions, tasks, outages, rerun and reconcile."""

import itertools
import random
import shutil

import polars as pl
import pytest

import evalsift
from outcomes import KINDS, row_of, write_job
from support import write_json, write_trial

pytestmark = pytest.mark.slow

BUCKETS = ["duplicate", "superseded", "never_attempted", "unreadable", "unfinished", "excluded", "scored"]


def summarise(job, mean, rewards, errors=(), version=None, pass_at_k=None):
    """Write a job's summary. `rewards` and `errors` name its trials by their place in it; 99 is not there."""
    names = [folder.name for folder in sorted(job.iterdir(), key=lambda folder: folder.name[-7:])]
    name = dict(enumerate(names)) | {99: "gone__0000099"}
    stats = {
        "n_trials": len(rewards),
        "metrics": [{"mean": mean}],
        "pass_at_k": pass_at_k or {},
        "reward_stats": {"reward": {str(r): [name[i] for i in rewards if rewards[i] == r] for r in rewards.values()}},
        "exception_stats": {"Error": [name[index] for index in errors]},
    }
    write_json(job / "result.json", {"id": job.name, "n_total_trials": len(names), "stats": {"evals": {"all": stats}}})
    if version:
        write_json(job / "lock.json", {"harbor": {"version": version}})


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    write_job(logs / "funnel", "PF FI II A U .", benchmark="funnel", n_planned=12)

    for agent, outcomes in {"a": "I F PF P P P", "b": "I F PP F P P", "c": "P F FF P P P", "down": "IIIIII"}.items():
        write_job(logs / f"tasks-{agent}", outcomes, agent=agent, benchmark="tasks")
    write_job(logs / "tasks-oracle", "PPPPPF", agent="oracle", benchmark="tasks")

    write_job(logs / "burst", "PIPFPFRRPRIPFPFPI", benchmark="burst")
    write_job(logs / "apart", "III", benchmark="apart", step=600)
    for task in "abc":
        write_trial(logs / "untimed", task, benchmark="untimed", error=("RateLimitError", "429"), **_untimed())

    write_job(logs / "again-1", "IIAP.", benchmark="again")
    write_job(logs / "again-2", "F", benchmark="again", start=500)
    write_trial(logs / "again-2", "acme/named", benchmark="again", minute=510, **KINDS["R"])

    summarise(write_job(logs / "old-mean", "PFIU", benchmark="r"), 0.25, {0: 1, 1: 0}, (2, 3))
    summarise(write_job(logs / "new-mean", "PFIU", benchmark="r"), 0.5, {0: 1, 1: 0}, (2, 3), version="0.26.0")
    summarise(write_job(logs / "stale", "PFP", benchmark="r"), 1, {0: 1, 1: 1, 99: 1})
    summarise(write_job(logs / "twice", "PF FF", benchmark="r"), 0.25, {0: 1, 1: 0, 2: 0, 3: 0}, pass_at_k={"2": 0.5})

    generator = random.Random(0)
    for index in range(6):
        outcomes = " ".join("".join(generator.choices(list(KINDS), k=generator.randint(1, 3))) for _ in range(4))
        write_job(logs / f"random-{index}", outcomes, benchmark="random", agent=generator.choice("xy"))
    shutil.copytree(logs / "random-0", logs / "copies" / "random-0")
    (write_trial(logs / "random-1", benchmark="random") / "result.json").write_text('{"trial_name": "x", "task_na')
    return evalsift.ingest(logs, store=tmp_path_factory.mktemp("store"))


def _untimed():
    phases = ("environment_setup", "agent_setup", "agent_execution")
    return dict.fromkeys(("started_at", "finished_at", *phases))


def test_the_funnel_runs_from_planned_to_scored(store):
    row = row_of(store.report("exclusions"), benchmark="funnel")
    assert [row[f"n_{step}"] for step in ("planned", "found", "finished", "scored", "not_found")] == [12, 9, 8, 4, 3]
    assert (row["n_infra"], row["n_config"], row["error_rate"]) == (3, 1, 0.5)
    assert row["excluded_by_cause"] == "infra/sandbox_start 3, config/auth 1"
    assert (row["n_tasks_lost"], row["tasks_lost"]) == (3, "t02, t03, t05")


@pytest.mark.parametrize(
    ("by", "policy"),
    list(
        zip(itertools.cycle(["system", "run,task_id", "blame"]), ["as-run", "exclude-infra", "strict", "scored-only"])
    ),
)
def test_every_trial_is_in_exactly_one_bucket(store, by, policy):
    stored = store.sql(
        f"select {by}, count(*) as n_stored from (from trials union all by name from uncounted_trials) group by all"
    )
    report = store.report("exclusions", by=by, policy=policy).join(stored, on=by.split(","), nulls_equal=True)
    assert len(report) == len(stored)
    assert report.select(pl.sum_horizontal(f"n_{name}" for name in BUCKETS).eq(pl.col("n_stored")).all()).item()
    assert all(report[f"n_{name}"].sum() for name in ("duplicate", "unreadable", "unfinished", "scored"))
    assert report["n_excluded"].sum() == store.report("leaderboard", policy=policy)["n_excluded"].sum()


def test_a_broken_task_is_told_from_a_hard_one_despite_a_collapsed_run(store):
    tasks = store.report("tasks", where="benchmark = 'tasks'")
    assert dict(tasks.select("task_id", "diagnosis").rows()) == {
        "t00": "broken",
        "t01": "never_passed",
        "t02": "flaky",
        "t03": "mixed",
        "t04": "always_passed",
        "t05": "broken",
    }
    assert row_of(tasks, task_id="t00")["fault"] == "infrastructure failed in 2 of 4 trials in sound runs"
    assert row_of(tasks, task_id="t05")["fault"] == "the oracle fails it"


def test_an_outage_is_a_burst_and_scattered_losses_are_not(store):
    [burst] = store.report("outages", where="benchmark in ('burst', 'apart')").to_dicts()
    assert (burst["cause"], burst["n_trials"], burst["n_ended"]) == ("rate_limit", 4, 5)
    assert len(store.report("outages", where="benchmark = 'apart'", gap_minutes=700)) == 1


def test_losses_with_no_time_are_placed_by_their_run(store):
    result = store.result("outages", where="benchmark = 'untimed'")
    assert result.frame.select("runs", "n_trials", "is_timed").rows() == [("untimed", 3, False)]
    assert result.notes[0].startswith("With no time recorded, 3 lost")


def test_rerun_parts_what_to_repeat_from_what_to_fix_and_what_is_done(store):
    assert store.report("rerun", where="benchmark = 'again'").select("action", "task").rows() == [
        ("rerun", "acme/named"),
        ("rerun", "t01"),
        ("rerun", "t04"),
        ("fix_first", "t02"),
        ("done", "t00"),
    ]
    assert store.report("rerun", where="benchmark = 'again'", action="fix_first")["cause"].to_list() == ["auth"]


def test_reconcile_finds_the_harnesss_denominator_and_the_trials_behind_each_gap(store):
    report = store.report("reconcile")
    columns = ("run", "metric", "is_reproduced", "denominator", "explanation")
    assert report.select(columns).rows() == [
        ("new-mean", "mean", True, "valid", "dropped_by_harness 1"),
        ("old-mean", "mean", True, "all", "excluded 1"),
        (
            "stale",
            "mean",
            False,
            "all",
            "the summary does not follow from the trials found; not_found 1, not_listed 1, reward_differs 1",
        ),
        ("twice", "mean", True, "all", None),
        ("twice", "pass@2", True, "all", None),
    ]
    old = row_of(report, run="old-mean")
    assert (old["success_rate"], old["difference"], old["trials"]) == pytest.approx((1 / 3, 1 / 12, "t02__0000002"))


def test_with_partial_credit_our_figure_is_the_mean_as_the_harnesss_is(ingest, tmp_path):
    for task, reward in (("t00", 1), ("t01", 0.5), ("t02", 0.3)):
        write_trial(tmp_path / "job", task, reward)
    summarise(tmp_path / "job", 0.6, {0: 1, 1: 0.5, 2: 0.3})
    [row] = ingest(tmp_path / "job").report("reconcile").to_dicts()
    assert (row["mean_reward"], row["difference"], row["explanation"]) == (pytest.approx(0.6), 0, None)


def test_discrepancies_lists_the_trials(store):
    assert store.report("discrepancies", where="run = 'stale'").select("kind", "trial_name").rows() == [
        ("not_found", "gone__0000099"),
        ("not_listed", "t02__0000002"),
        ("reward_differs", "t01__0000001"),
    ]


def test_only_the_real_jobs_that_disagree_with_their_folders_are_not_reproduced(corpus_store):
    report = corpus_store("harbor").report("reconcile")
    assert report.filter(is_reproduced=False)["run"].to_list() == ["2026-02-09__12-10-48", "2026-02-09__12-22-47"]
