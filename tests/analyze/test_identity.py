"""Naming trouble is noticed, and the printed fix works."""

import shlex
from pathlib import Path

import pytest

import evalsift
from outcomes import write_job
from support import cli, write_trial

pytestmark = pytest.mark.slow


def apply(store, fix):
    """Do as the fix says, and return the leaderboard."""
    if fix.startswith("["):
        Path("evalsift.toml").write_text(fix, encoding="utf-8")
        return cli("report", "leaderboard", "--store", store.path, "--format", "json").json()
    _, command, *words = shlex.split(fix)
    if command == "report":
        return cli(command, *words, "--store", store.path, "--format", "json").json()
    assert cli(command, *words, "--store", store.path).code == 0
    return evalsift.open(store.path).report("leaderboard").to_dicts()


def only_finding(store, kind):
    [finding] = store.report("identity").to_dicts()
    assert finding["kind"] == kind
    assert any(finding["fix"] in note for note in store.result("leaderboard").notes)
    return finding


def test_tidy_names_give_no_warning(tmp_path, ingest):
    for index, model in enumerate(["gpt-5", "gpt-5-mini", "v-4.5", "v-5.4", "o-2024-05-13", "o-2024-08-06"]):
        write_job(tmp_path / "jobs" / f"job-{index}", "PF", model=model)
    write_job(tmp_path / "jobs" / "oracle", "PP", agent="oracle", model=None)
    for benchmark in ("sums", "riddles"):
        write_trial(tmp_path / "numbered" / benchmark, "1", 1, benchmark=benchmark)
    for folder in ("alone", "also-alone"):
        write_job(tmp_path / folder / "job", "PF", agent=folder)
    store = ingest(tmp_path)
    assert store.report("identity").is_empty()
    assert store.result("leaderboard").notes == []


def test_runs_with_other_time_limits_are_named_unless_the_selection_leaves_one_out(tmp_path, ingest):
    write_job(tmp_path / "short", "FF", config={"agent": {"model_name": "model"}})
    write_job(tmp_path / "long", "PP", config={"agent": {"model_name": "model"}, "timeout_multiplier": 4})
    store = ingest(tmp_path)
    finding = only_finding(store, "mixed_system")
    assert finding["finding"].endswith("differ in limits (timeout_multiplier)")
    assert [row["success_rate"] for row in apply(store, finding["fix"])] == [1, 0]
    assert store.result("leaderboard", by="benchmark,system,limits").notes == []
    assert store.result("leaderboard", where="run = 'short'").notes == []


def test_one_model_from_two_providers_is_told_apart_by_them(tmp_path, ingest):
    write_job(tmp_path / "a", "PP", model="openai/gpt-4o")
    write_job(tmp_path / "b", "FF", model="azure/gpt-4o")
    store = ingest(tmp_path)
    assert [row["provider"] for row in apply(store, only_finding(store, "mixed_system")["fix"])] == ["openai", "azure"]


def test_joined_benchmarks_whose_task_numbers_collide_keep_their_tasks_apart(tmp_path, ingest):
    for name in ("riddles", "sums"):
        write_trial(tmp_path / name, "1", 1, benchmark=name, agent=name, task_checksum=name)
    store = ingest(tmp_path, benchmark="all")
    assert store.sql("select task_id from trials order by all").rows() == [("riddles/1",), ("sums/1",)]


def test_entries_that_share_a_name_are_named_after_their_folders(tmp_path, ingest):
    for version in ("1", "2"):
        for job in ("a", "b"):
            write_job(tmp_path / "it's here" / f"v{version}" / job, "PF", agent_info={"name": "x", "version": version})
    store = ingest(tmp_path)
    assert [row["system"] for row in apply(store, only_finding(store, "mixed_system")["fix"])] == ["v1", "v2"]
    assert store.report("identity").is_empty()


def test_a_system_with_no_model_is_named_after_its_folder(tmp_path, ingest):
    write_job(tmp_path / "Anon__Big" / "job", "PP", agent="anon", model=None)
    write_job(tmp_path / "Known__Small" / "job", "PF")
    store = ingest(tmp_path)
    assert apply(store, only_finding(store, "no_model")["fix"])[0]["system"] == "Anon__Big"


def test_the_command_in_a_warning_reaches_the_store_in_use(tmp_path):
    write_job(tmp_path / "Anon__Big" / "job", "PP", agent="anon", model=None)
    write_job(tmp_path / "Known__Small" / "job", "PF")
    assert evalsift.ingest(tmp_path).result("identity").notes == []
    store = evalsift.ingest(tmp_path, store="my store")
    assert shlex.split(store.result("identity").notes[0])[-2:] == ["--store", str(store.path)]
    [note] = store.result("leaderboard").notes
    assert cli(*shlex.split(note.partition("run: evalsift ")[2])).code == 0
    assert evalsift.open(store.path).report("leaderboard")["system"][0] == "Anon__Big"


def test_the_jobs_of_a_system_with_no_model_are_not_made_into_systems(tmp_path, ingest):
    for job in "abc":
        write_job(tmp_path / job, "PF", agent='the "agent"', model=None)
    store = ingest(tmp_path)
    assert [row["system"] for row in apply(store, only_finding(store, "no_model")["fix"])] == ['the "agent" / MODEL']


def test_a_folder_split_over_systems_is_joined(tmp_path, ingest):
    for entry, agent, outcomes in (("one", "a", "PF"), ("two", "b", "PF"), ("three", "c", "P-"), ("three", "d", "-F")):
        write_job(tmp_path / entry / f"job-{agent}", outcomes, agent=agent)
    store = ingest(tmp_path)
    assert [row["system"] for row in apply(store, only_finding(store, "split_folder")["fix"])] == [
        "one",
        "three",
        "two",
    ]


@pytest.mark.parametrize("other", ["Claude-4-Sonnet", None])
def test_two_spellings_of_a_model_are_joined(tmp_path, ingest, other):
    write_job(tmp_path / "a", "PFP", model="claude-sonnet-4-20250514")
    write_job(tmp_path / "b", "PF", model=other)
    store = ingest(tmp_path)
    [row] = apply(store, only_finding(store, "split_system")["fix"])
    assert (row["system"], row["n_trials"]) == ("agent / claude-sonnet-4-20250514", 5)


def test_two_names_for_one_benchmark_are_joined(tmp_path, ingest):
    write_job(tmp_path / "a", "PFP", agent="a", benchmark="bench")
    write_job(tmp_path / "b", "PF", agent="b", benchmark="acme/bench@2")
    store = ingest(tmp_path)
    assert {row["benchmark"] for row in apply(store, only_finding(store, "twin_benchmarks")["fix"])} == {"bench"}


def test_a_run_of_edited_tasks_can_be_left_out(tmp_path, ingest):
    for job, checksum in (("a", "same"), ("b", "same"), ("bob's", "edited")):
        write_job(tmp_path / job, "PF", task_checksum=checksum)
    store = ingest(tmp_path)
    assert apply(store, only_finding(store, "changed_tasks")["fix"])[0]["n_trials"] == 4


def test_the_leaderboard_gives_few_warnings_on_a_messy_corpus(corpus_store):
    store = corpus_store("harbor")
    findings = store.report("identity")
    assert findings["kind"][0] == "twin_benchmarks"
    assert len(store.result("leaderboard").notes) < 10 < len(findings)
