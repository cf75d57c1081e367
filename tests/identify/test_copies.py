"""Which stored trials count: copies, strangers that share an id, and trials that were never meant to be scored."""

import shutil

import pytest

import evalsift
from support import write_json, write_trial


def test_a_trial_never_meant_to_be_scored_is_no_failure_and_is_not_owed(tmp_path):
    rows = ["system,task,reward,status", "a,t1,1,", "a,t2,0,", "a,t3,,not_scored", "a,t1,,not_scored"]
    (tmp_path / "trials.csv").write_text("\n".join(rows), encoding="utf-8")
    store = evalsift.ingest(tmp_path / "trials.csv", tmp_path / "store")
    assert store.sql("select reason from uncounted_trials")["reason"].to_list() == ["not_scored"] * 2
    assert store.report("leaderboard").select("success_rate", "n_tasks", "status").row(0) == (0.5, 2, "valid")
    assert store.report("exclusions").select("n_found", "n_not_scored", "n_tasks_lost").row(0) == (2, 2, 0)
    assert store.report("denominators")["n_planned"].item() == 2
    assert store.report("rerun").is_empty()
    assert store.report("waste").is_empty()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    write_trial(runs / "a", "first", 1.0, benchmark="ids", id="1")
    write_trial(runs / "b", "second", 1.0, benchmark="ids", id="1")
    write_trial(runs / "c", "first", 1.0, benchmark="ids", id="1", model="other")
    write_trial(runs / "d", "first", 0.0, benchmark="ids", id="1", minute=60)
    shutil.copytree(runs / "a", runs / "backup" / "a")

    job = runs / "project" / "job"
    trial = write_trial(job, "kept", 1.0, benchmark="strays")
    write_json(job / "result.json", {"id": "job", "n_total_trials": 1})
    shutil.copy(trial / "result.json", job.parent)
    shutil.copy(job / "result.json", runs / "backup")

    spellings = {"x": ["up-3.11", "Sort", "v1.2", "v1-2"], "y": ["up-3.11", "Sort"], "z": ["up-3-11", "sort"]}
    for model, tasks in spellings.items():
        for task in tasks:
            write_trial(runs / model, task, 1.0, benchmark="names", model=model)
    return evalsift.ingest(runs, tmp_path_factory.mktemp("store"))


def test_trials_that_share_only_an_id_are_not_copies(store):
    assert store.sql("select count(*), count(distinct trial_id) from trials where benchmark = 'ids'").row(0) == (4, 4)
    assert store.sql("select reason from uncounted_trials where benchmark = 'ids'").rows() == [("duplicate",)]


def test_a_file_copied_out_of_a_run_neither_takes_its_trial_nor_renames_it(store):
    assert store.sql("select run_id, run from trials where benchmark = 'strays'").rows() == [("job", "job")]
    assert store.sql("select path from runs where run_id = 'job'").item().endswith("job")


def test_a_task_spelt_two_ways_is_merged_if_that_is_certain_and_else_named_with_its_mend(store):
    tasks = store.sql("select task_id, count(*) from trials where benchmark = 'names' group by all order by all")
    assert tasks.rows() == [("Sort", 2), ("sort", 1), ("up-3.11", 3), ("v1-2", 1), ("v1.2", 1)]
    assert store.report("identity").filter(kind="twin_tasks")["fix"].item() == '[aliases.task]\n"sort" = "Sort"'
