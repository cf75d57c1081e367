"""Ingesting again reads only what changed, and counts what a fresh ingest would."""

import contextlib
import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalsift
from bare_stores import read_into, rows
from evalsift.ingestion.run import ingest_paths
from evalsift.store.manifest import read_manifest
from evalsift.store.settings import Settings
from support import EXAMPLES, agent_step, cli, write_json, write_trial

pytestmark = pytest.mark.slow

TRIALS = "(from derived_resolved where reason is null)"
COUNTED = f"select trial_id, run_id, path, task_id, attempt, reward, n_tool_calls from {TRIALS} order by trial_id"


@pytest.fixture
def ingest(tmp_path_factory):
    return functools.partial(read_into, tmp_path_factory.mktemp("store"))


def start_job(folder):
    write_json(folder / "result.json", {"id": folder.name, "n_total_trials": 9})
    return folder


def rewrite(trial, **fields):
    write_json(trial / "result.json", json.loads((trial / "result.json").read_text()) | fields)


def reasons(store):
    return rows(store, "select task_id, reason from derived_resolved where reason is not null order by all")


def tasks(store):
    return [task for (task,) in rows(store, f"select task_id from {TRIALS} order by all")]


def test_only_what_changed_is_read_again(tmp_path, ingest):
    job = start_job(tmp_path / "job")
    first, _ = (write_trial(job, task, 0.0, steps=[agent_step()]) for task in "ab")
    parts = read_manifest(ingest(tmp_path).path).parts
    store = ingest(tmp_path)
    assert (store.last_ingest.n_read, read_manifest(store.path).parts) == (0, parts)
    rewrite(first, verifier_result={"rewards": {"reward": 1.0}})
    assert ingest(tmp_path).last_ingest.n_read == 1
    assert rows(store, f"select task_id, reward from {TRIALS} order by 1") == [("a", 1.0), ("b", 0.0)]
    assert reasons(store) == []
    assert rows(store, "select count(*) from fact_tool_calls") == [(2,)]


def test_an_unchanged_trial_is_not_opened_but_one_whose_result_became_a_jobs_is(tmp_path, ingest, monkeypatch):
    first, second = (write_trial(start_job(tmp_path / "job"), task, 0.0) for task in "ab")
    ingest(tmp_path)
    write_json(second / "result.json", {"id": "inner", "n_total_trials": 1})
    opened, really_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *rest, **more: opened.append(path) or really_open(path, *rest, **more))
    store = ingest(tmp_path)
    assert str(second / "result.json") in opened
    assert str(first / "result.json") not in opened
    assert tasks(store) == ["a"]


def test_a_running_trial_is_counted_once_it_finishes(tmp_path, ingest):
    trial = write_trial(start_job(tmp_path / "runs" / "job"), "a", 1.0)
    result = (trial / "result.json").rename(tmp_path / "later")
    write_json(trial / "config.json", {"trial_name": trial.name, "task": {"path": "a"}})
    shutil.copytree(tmp_path / "runs", tmp_path / "early copy")
    assert reasons(ingest(tmp_path / "runs")) == [("a", "unfinished")]
    result.rename(trial / "result.json")
    store = ingest(tmp_path / "runs")
    assert (len(tasks(store)), reasons(store)) == (1, [])
    assert reasons(ingest(tmp_path / "early copy")) == [("a", "duplicate")]


def test_a_retried_or_erased_trial_is_superseded_and_keeps_its_spend(tmp_path, ingest):
    job = start_job(tmp_path / "job")
    retried, erased = (write_trial(job, task, error=("ApiError", "503"), cost=2.0) for task in "ab")
    ingest(tmp_path)
    rewrite(retried, id="second-try", verifier_result={"rewards": {"reward": 1}}, exception_info=None)
    shutil.rmtree(erased)
    store = ingest(tmp_path)
    assert rows(store, f"select trial_id from {TRIALS}") == [("second-try",)]
    assert reasons(store) == [("a", "superseded"), ("b", "superseded")]
    assert store.table("uncounted_trials")["cost_usd"].sum() == 4.0


def test_a_deleted_run_stays_until_it_is_pruned(tmp_path, ingest):
    for name in ("kept", "deleted"):
        write_trial(start_job(tmp_path / name), name, 1.0, steps=[agent_step()])
    ingest(tmp_path)
    shutil.rmtree(tmp_path / "deleted")
    store = ingest(tmp_path)
    assert len(tasks(store)) == 2
    assert str(tmp_path / "deleted") in cli("prune", "--store", store.path).err
    assert tasks(store) == ["kept"]
    assert rows(store, "select (select count(*) from fact_runs), count(*) from fact_tool_calls") == [(1, 1)]
    assert store.prune() == []


def test_a_mended_file_is_no_longer_a_problem(tmp_path, ingest):
    job = start_job(tmp_path / "job")
    path = write_trial(job, "a", 1.0) / "result.json"
    whole = path.read_text()
    path.write_text(whole[:40])
    assert ingest(tmp_path).table("problems").height == 1
    path.write_text(whole)
    store = ingest(tmp_path)
    assert (store.table("problems").height, len(tasks(store)), reasons(store)) == (0, 1, [])


def test_the_fuller_copy_wins_in_either_order_and_is_billed_once(tmp_path):
    trial = write_trial(tmp_path / "full" / "job", reward=1.0, cost=3.0, steps=[agent_step()])
    shutil.copytree(tmp_path / "full", tmp_path / "bare", ignore=shutil.ignore_patterns("agent"))
    for order in (["full", "bare"], ["bare", "full"]):
        for name in order:
            store = read_into(tmp_path / f"store-{order[0]}", tmp_path / name)
        assert rows(store, f"select path from {TRIALS}") == [(str(trial),)]
    assert store.sql("select reason, cost_usd from all_trials order by 1").rows() == [("duplicate", None), (None, 3.0)]


def test_many_small_ingests_leave_few_files(tmp_path, monkeypatch):
    monkeypatch.setattr("evalsift.store.manifest._MAX_SMALL_PARTS", 3)
    for index in range(6):
        job = write_trial(tmp_path / f"job{index}", reward=1.0).parent
        ingest_paths([str(job)], tmp_path / "store", Settings())
    assert len(tasks(evalsift.open(tmp_path / "store"))) == 6
    assert len(list((tmp_path / "store" / "facts" / "trials").iterdir())) <= 3


@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "regrade", "retry", "erase", "cut", "copy", "ingest"]), st.integers(0, 9)),
        min_size=5,
        max_size=14,
    )
)
def test_any_history_counts_what_a_fresh_ingest_does(history):
    with tempfile.TemporaryDirectory() as folder:
        runs, store = Path(folder, "runs"), Path(folder, "store")
        jobs = [start_job(runs / name) for name in ("one", "two")]
        for job in jobs:
            write_trial(job, "first", 1.0, steps=[agent_step()])
        read_into(store, runs)
        for step, (action, pick) in enumerate(history):
            whole = [path.parent for path in sorted(runs.glob("*/*/result.json")) if path.stat().st_size > 50]
            trial = whole[pick % len(whole)] if whole else None
            if action == "add" or trial is None:
                write_trial(jobs[pick % 2], f"task{step}", float(pick % 2))
            elif action == "regrade":
                rewrite(trial, verifier_result={"rewards": {"reward": pick / 9}})
            elif action == "retry":
                rewrite(trial, id=f"retry{step}")
            elif action == "erase":
                shutil.rmtree(trial)
            elif action == "cut":
                (trial / "result.json").write_text('{"trial_name": "')
            elif action == "copy":
                shutil.copytree(trial, jobs[pick % 2] / f"copy{step}")
            else:
                read_into(store, runs)
        fresh = read_into(Path(folder, "fresh"), runs)
        assert rows(read_into(store, runs), COUNTED) == rows(fresh, COUNTED)


def test_a_moved_run_is_counted_at_its_new_place_as_it_now_stands(tmp_path, ingest):
    job = start_job(tmp_path / "a" / "job")
    write_trial(job, "kept", 1.0)
    retried = write_trial(job, "retried", error=("ApiError", "503"))
    ingest(job)
    (tmp_path / "entries" / "team").mkdir(parents=True)
    moved = job.rename(tmp_path / "entries" / "team" / "job")
    rewrite(moved / retried.name, id="second-try")
    store = ingest(tmp_path / "entries", system_depth=1)
    assert rows(store, f"select system, task_id from {TRIALS} order by 2") == [("team", "kept"), ("team", "retried")]
    assert reasons(store) == [("retried", "superseded")]


def test_a_moved_log_with_no_ids_counts_once_and_a_deleted_one_is_pointed_out(tmp_path):
    store = ["--store", tmp_path / "store"]
    (tmp_path / "old.csv").write_text("task_id,model,success\na,m,true\nb,m,false\n")
    (tmp_path / "other.csv").write_text("task_id,model,success\na,n,true\n")
    cli("ingest", tmp_path / "old.csv", tmp_path / "other.csv", *store)
    (tmp_path / "other.csv").unlink()
    said = cli("ingest", (tmp_path / "old.csv").rename(tmp_path / "new.csv"), *store).err
    assert "Read 3 table trials" in said and "The logs of 1 of them no longer exist" in said


def test_a_path_inside_a_trial_stands_for_the_trial(tmp_path, ingest):
    trial = write_trial(start_job(tmp_path / "job"), reward=1.0, steps=[agent_step()])
    for path in (trial / "agent" / "trajectory.json", trial / "agent", tmp_path):
        store = ingest(path)
        assert (rows(store, f"select run_id, path from {TRIALS}"), reasons(store)) == ([("job", str(trial))], [])


def test_prune_keeps_every_run_that_exists(tmp_path, ingest):
    write_trial(tmp_path / "job", reward=1.0)
    with contextlib.suppress(OSError):  # some file systems allow only UTF-8
        (tmp_path / "job").rename(tmp_path / os.fsdecode(b"caf\xe9"))
    assert (
        ingest([tmp_path, *(path for path in EXAMPLES.iterdir() if path.name not in ("harbor", "tasks.csv"))]).prune()
        == []
    )


def test_a_backups_failed_attempt_gives_way_to_the_retry_and_a_regraded_copy_is_reported(tmp_path, ingest):
    job = start_job(tmp_path / "job")
    retried, regraded = write_trial(job, "retried", error=("ApiError", "503")), write_trial(job, "regraded", 1.0)
    shutil.copytree(job, tmp_path / "job.bak")
    later = {"started_at": "2026-03-01T01:00:00Z", "finished_at": "2026-03-01T01:05:00Z"}
    rewrite(retried, id="second-try", exception_info=None, **later)
    rewrite(tmp_path / "job.bak" / regraded.name, verifier_result={"rewards": {"reward": 0}})
    store = ingest(tmp_path)
    assert reasons(store) == [("regraded", "duplicate"), ("retried", "superseded")]
    assert "this copy has reward 0.0, but the copy that counts has 1.0" in store.table("problems")["reason"].item()
