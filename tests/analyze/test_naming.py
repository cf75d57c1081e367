"""Benchmarks, systems, tasks and success come from settings, which change without reading any log again."""

import shutil
from pathlib import Path

import pytest

import evalsift
from support import cli, write_trial

pytestmark = pytest.mark.slow


@pytest.fixture
def runs(tmp_path):
    rewards = {"rewards": {"reward": 0.6, "style": 1.0}}
    write_trial(tmp_path / "runs" / "alpha" / "job", "org/t", verifier_result=rewards, benchmark="b-1")
    write_trial(tmp_path / "runs" / "beta" / "job", "t", 1.0, benchmark="b1")
    return tmp_path / "runs"


def names(store, columns="benchmark, system, task_id"):
    return store.sql(f"select {columns} from trials order by path").rows()


def test_options_rename_without_rereading_and_are_remembered(runs, ingest):
    assert names(ingest(runs)) == [("b-1", "agent / model", "t"), ("b1", "agent / model", "t")]
    assert ingest(runs, system_depth=1, benchmark="b").last_ingest.n_read == 0
    assert names(ingest(runs)) == [("b", "alpha", "t"), ("b", "beta", "t")]
    assert names(ingest(runs, system_depth=0, benchmark="")) == [
        ("b-1", "agent / model", "t"),
        ("b1", "agent / model", "t"),
    ]


def test_options_hold_only_for_the_path_they_were_given_with(runs, ingest):
    ingest(runs, system_depth=1)
    assert names(ingest(runs / "beta", benchmark="other")) == [("b-1", "alpha", "t"), ("other", "beta", "t")]


def test_the_configuration_file_applies_at_once_and_from_anywhere(runs, ingest, monkeypatch, tmp_path):
    store = ingest(runs)
    config = Path("evalsift.toml").resolve()
    config.write_text(
        'pass_threshold = 0.5\n[aliases.benchmark]\nb-1 = "b1"\n[aliases.system]\n"agent / model" = "it\'s"'
    )
    expected = [("b1", "it's", True), ("b1", "it's", True)]
    assert names(store, "benchmark, system, is_success") == expected
    ingest(runs)  # reading alone changes nothing that the store remembers
    monkeypatch.chdir(tmp_path)
    assert names(evalsift.open(store.path), "benchmark, system, is_success") == expected
    config.unlink()
    assert names(store, "benchmark, is_success") == [("b-1", False), ("b1", True)]


def test_a_chosen_scorer_applies_to_each_benchmark_that_has_it(runs, ingest):
    assert names(ingest(runs, scorer="style"), "reward, recorded_reward") == [(1.0, 0.6), (1.0, 1.0)]
    assert names(ingest(runs, benchmark="one"), "reward") == [(1.0,), (None,)]
    assert names(ingest(runs, scorer=""), "reward") == [(0.6,), (1.0,)]


def test_two_publishers_tasks_of_one_name_stay_apart(tmp_path, ingest):
    for task in ("a/t", "b/t", "a/u"):
        write_trial(tmp_path / "job", task, 1.0)
    assert sorted(ingest(tmp_path).table("trials")["task_id"]) == ["a/t", "b/t", "u"]


def test_attempts_are_numbered_by_start_time(tmp_path, ingest):
    for minute in (30, 10, 20):
        write_trial(tmp_path / "job", reward=1.0, minute=minute)
    assert names(ingest(tmp_path), "attempt") == [(3,), (1,), (2,)]


def test_a_store_works_without_its_logs_and_under_any_name(runs, ingest, tmp_path):
    moved = shutil.move(ingest(runs).path, tmp_path / "it's [a] key=value *store")
    shutil.rmtree(runs)
    store = evalsift.open(moved)
    store.configure(pass_threshold=0.5)
    assert store.report("leaderboard")["success_rate"].to_list() == [1.0, 1.0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("pass_treshold = 1", "pass_treshold"), ("invalid_threshold = 7", "invalid_threshold"), ("a = ", "line 1|end of")],
)
def test_a_bad_configuration_is_refused_with_its_file_and_key(runs, text, complaint):
    Path("evalsift.toml").write_text(text)
    with pytest.raises(evalsift.UsageError, match=f"evalsift.toml.*({complaint})"):
        evalsift.ingest(runs)
    assert cli("ingest", runs).code == 2
    assert not Path(".evalsift").exists()


def test_linked_runs_are_named_after_their_links(runs, tmp_path, ingest):
    (tmp_path / "entries").mkdir()
    for name, target in (("base", "alpha"), ("new", "beta")):
        (tmp_path / "entries" / name).symlink_to(runs / target / "job")
    assert names(ingest(tmp_path / "entries", system_depth=1), "system") == [("base",), ("new",)]


def test_options_given_with_a_copy_apply_to_its_trials(runs, tmp_path, ingest):
    ingest(runs)
    copy = shutil.copytree(runs, tmp_path / "a much longer name")
    assert names(ingest(copy, system_depth=1), "system") == [("alpha",), ("beta",)]


def test_a_depth_below_the_trials_is_pointed_out(runs):
    assert "--system-depth is deeper than 2 trials lie" in cli("ingest", runs, "--system-depth", 9).err


def test_a_threshold_that_is_no_number_is_refused(runs):
    assert cli("ingest", runs, "--pass-threshold", "nan").code == 2


def test_options_that_the_store_remembers_and_aliases_that_match_nothing_are_pointed_out(runs):
    cli("ingest", runs, "--pass-threshold", 0.5)
    Path("evalsift.toml").write_text('[aliases.model]\n"acme/model" = "M"')
    said = cli("report", "leaderboard").err
    assert "remembers --pass-threshold 0.5" in said and "No trial's model is called 'acme/model'" in said
    cli("ingest", "--pass-threshold", 1)
    assert "remembers" not in cli("report", "leaderboard").err


def test_configure_takes_relative_paths_and_remembers_nothing_that_fails(runs, ingest):
    store = ingest(runs)
    Path("tiers.csv").write_text("task_id,tier\nt,hard\n")
    store.configure(tasks=Path("tiers.csv"))
    with pytest.raises(evalsift.UsageError):
        store.configure(causes={"agent_timeout": "nobody"})
    assert names(store, "tier, blame") == [("hard", "model"), ("hard", None)]
