"""Synthetic runs whose harness keeps the trials that crashed apart from its results."""

import shutil
from pathlib import Path

import pytest

import evalsift
from evalsift.store.tables import Problem
from result_folders import ONE, OPPOSITE, PASSES, PLAIN, Read, each, save

REFUSED = "openai.RateLimitError: Error code: 429"
OWN_MAPPING = '[mappings.own]\nfiles = "result.json"\ntask_id = "task_id"\nis_success = "passed"\nmodel = "model"'


def save_run(folder="run/{}", model="m"):
    save(each(f"{folder}/result.json", lambda task, passed: {"task_id": task, "model": model, "passed": passed}))
    save(each(f"{folder}/agent.log", lambda task, passed: "Started."))


def others(read):
    return [(t.task, t.model, t.status, t.error_message) for t in read.trials if t.reward is None]


@pytest.mark.parametrize("toml", ["", OWN_MAPPING])
@pytest.mark.parametrize(
    "files",
    [
        {"error.txt": REFUSED},
        {"exception.log": f"{REFUSED}\n", "agent.log": "Started."},
        {"error.json": {"message": REFUSED}},
        {"runner.json": {"task_id": "merge", "infrastructure_error": REFUSED}},
    ],
)
def test_a_folder_with_an_error_is_a_failure(files, toml):
    save_run()
    save({f"run/merge/{name}": content for name, content in files.items()})
    read = Read(toml=toml)
    assert others(read) == [("merge", "m", "finished", REFUSED)]
    assert read.scores == [(5, 9, 9)]


@pytest.mark.parametrize("files", [{"agent.log": "Started."}, {"agent.log": "Started.", "error.txt": ""}])
def test_a_folder_with_only_the_usual_files_is_unfinished(files):
    save_run()
    save({f"run/merge/{name}": content for name, content in files.items()})
    assert others(Read()) == [("merge", "m", "unfinished", None)]


def test_the_error_may_be_in_a_file_that_every_trial_has():
    save_run()
    save(each("run/{}/meta.json", lambda task, passed: {"error": None}) | {"run/merge/meta.json": {"error": REFUSED}})
    assert others(Read()) == [("merge", "m", "finished", REFUSED)]


def test_a_log_of_errors_that_every_trial_has_is_no_crash():
    save_run()
    save(each("run/{}/error.log", lambda task, passed: "A warning.") | {"run/merge/error.log": "A warning."})
    assert others(Read()) == [("merge", "m", "unfinished", None)]


@pytest.mark.parametrize("path", ["slurm_logs/error.log", "plots/rates.txt", ".cache/agent.log", "logs/agent.log"])
def test_other_folders_are_no_trials(path):
    save_run()
    save({f"run/{path}": REFUSED})
    read = Read()
    assert read.scores == ONE and not others(read)


@pytest.mark.parametrize(
    "folder", ["{model}/{task}", "{task}/{model}", "{model}/task_{task}_run1", "{model}/{task}/trial_1"]
)
def test_the_path_gives_the_task_and_the_system(folder):
    for model in ("gpt-5", "claude"):
        save_run(folder.format(model=model, task="{}"), model)
    crashed = Path(folder.format(model="claude", task="sort"))
    (crashed / "result.json").unlink()
    save({crashed / "error.txt": REFUSED})
    assert others(Read()) == [("sort", "claude", "finished", REFUSED)]


def test_a_folder_whose_name_shows_no_task_is_reported():
    for number, (task, passed) in enumerate(PASSES.items()):
        save({f"run/{number}f3a/result.json": {"task_id": task, "passed": passed}})
    save({"run/9f3a/error.txt": REFUSED})
    store = evalsift.ingest("run", store="store")
    assert store.sql("select count(*) from trials").item() == 8
    assert "left no result" in store.sql("select reason from problems").item()


def test_a_run_that_left_nothing_but_errors_is_named_in_a_warning(caplog):
    save_run("runs/gpt/{}")
    save(each("runs/claude/{}/error.txt", lambda task, passed: REFUSED))
    evalsift.ingest("runs", store="store")
    assert "claude/bowling/error.txt" in caplog.text


def test_notes_on_a_trial_that_was_read_get_no_warning(caplog):
    save_run()
    save({"run/parse/failed_tests.txt": "test_one", "run/parse/error.json": {"message": "No."}})
    evalsift.ingest("run", store="store")
    assert "Not read" not in caplog.text


def test_the_loss_is_counted_once_and_gives_way_to_a_later_result():
    def figures():
        board = evalsift.ingest("runs", store="store").report("leaderboard")
        return board.select("n_trials", "n_lost", "success_rate", "as_run_rate").rows()

    save_run("runs/a/{}")
    save({"runs/a/merge/error.txt": REFUSED})
    assert figures() == [(9, 1, 5 / 8, pytest.approx(5 / 9))]
    shutil.copytree("runs/a", "runs/a copy")
    assert figures() == [(9, 1, 5 / 8, pytest.approx(5 / 9))]
    shutil.rmtree("runs/a copy")
    save({"runs/a/merge/result.json": {"task_id": "merge", "model": "m", "passed": True}})
    store = evalsift.ingest("runs", store="store")
    store.prune()
    assert figures() == [(9, 0, pytest.approx(6 / 9), pytest.approx(6 / 9))]


@pytest.mark.parametrize(
    "files",
    [
        {"merge.error.txt": REFUSED},
        {"merge.error.json": {"error": REFUSED}},
        {"merge_error.json": {"task_id": "merge", "error": REFUSED}},
        {"errors/merge.json": {"task_id": "merge", "error": REFUSED}},
        {"merge.error.txt": REFUSED, "errors.jsonl": [{"task_id": "merge", "error": REFUSED}]},
    ],
)
def test_an_error_beside_a_file_for_each_trial_is_a_failure(files):
    save(each("run/{}.json", lambda task, passed: {"task_id": task, "model": "m", "passed": passed}))
    save({f"run/{name}": content for name, content in (files | {"sort.error.txt": "It was tried again."}).items()})
    assert others(Read()) == [("merge", "m", "finished", REFUSED)]


@pytest.mark.parametrize("toml", ["", '[mappings.own]\nfiles = "results.jsonl"\ntask_id = "id"'])
@pytest.mark.parametrize("name", ["errors.jsonl", "results_failed.json", "exceptions.csv"])
@pytest.mark.parametrize("more", [{}, {"model": "m"}])
def test_a_list_of_errors_adds_only_the_tasks_that_the_run_lacks(name, more, toml):
    errors = [("merge", "An earlier try."), ("merge", REFUSED), ("sort", REFUSED), ("parse", REFUSED)]
    save({"results.jsonl": PLAIN, name: [{"id": task, "error": error} | more for task, error in errors]})
    read = Read(toml=toml)
    assert others(read) == [("merge", "m", "finished", REFUSED)] and not read.refusals


def test_listed_errors_that_are_marked_as_failed_count_once():
    errors = [{"id": task, "model": "m", "correct": False, "error": REFUSED} for task in ("merge", "split")]
    save({"results.jsonl": PLAIN, "errors.jsonl": errors})
    read = Read()
    assert read.scores == [(5, 10, 10)] and not read.refusals


def test_beside_several_runs_a_list_goes_by_its_name():
    error = [{"id": "merge", "error": REFUSED}]
    other = [row | {"model": "n"} for row in OPPOSITE]
    save({"a_results.jsonl": PLAIN, "b_results.jsonl": other, "b_errors.jsonl": error, "errors.jsonl": error})
    assert others(Read()) == [("merge", "n", "finished", REFUSED)]


def test_in_a_file_of_several_systems_an_error_must_name_its_own():
    errors = [{"id": "merge", "model": "n", "error": REFUSED}, {"id": "split", "error": REFUSED}]
    save({"results.jsonl": [*PLAIN, *(row | {"model": "n"} for row in OPPOSITE)], "errors.jsonl": errors})
    read = Read()
    assert others(read) == [("merge", "n", "finished", REFUSED)]
    assert ["1 trial may have left no result" in problem.reason for problem in read.of(Problem)] == [True]


@pytest.mark.parametrize("name", ["mmlu_errors.jsonl", "error_analysis.csv"])
def test_the_errors_of_something_else_do_not_join_a_lone_run(name):
    save({"gsm8k.jsonl": PLAIN, name: [{"id": "merge", "error": REFUSED}]})
    assert Read().scores == ONE


def test_each_seed_loses_its_own_trial():
    results = [row | {"seed": seed} for seed in (1, 2) for row in PLAIN if (row["id"], seed) != ("sort", 2)]
    errors = [{"id": task, "seed": seed, "error": REFUSED} for task, seed in [("sort", 2), ("new", 1), ("new", 2)]]
    save({"results.jsonl": results, "infra_failures.jsonl": errors})
    assert sorted(task for task, *_ in others(Read())) == ["new", "new", "sort"]


def test_an_array_of_errors_beside_the_results():
    save({"r.json": {"results": PLAIN, "errors": [{"id": "merge", "error": REFUSED}, "A remark."]}})
    assert others(Read()) == [("merge", "m", "finished", REFUSED)]


def test_folders_of_scores_and_of_errors_are_one_system():
    for model, lost in {"gpt-5": "sort", "claude": "parse"}.items():
        save(each(f"{model}/scores/{{}}.json", lambda task, passed: {"task_id": task, "passed": passed}))
        Path(f"{model}/scores/{lost}.json").unlink()
        save({f"{model}/errors/{lost}.json": {"task_id": lost, "error": REFUSED}})
    assert Read().scores == [(4, 8, 8), (5, 8, 8)]


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("run/{}/gpt-5", {"run/sort/gpt-4/error.txt": REFUSED}),
        ("run/{}/output", {"run/sort/input/task.json": {"error_message": "KeyError"}, "run/sort/agent/agent.log": ""}),
        ("run/{}", {"run/sort_old/error.txt": REFUSED, "run/sort.failed/agent.log": ""}),
        ("run/{}", {"run/notes/modes.json": {"error": "timeout"}, "run/slurm/error.log": REFUSED}),
        ("run/{}", {"run/errors.jsonl": [{"task_id": "sort_step3", "error": REFUSED}]}),
        ("run/{}", {"run/errors.jsonl": [{"task_id": "merge", "model": "other", "error": REFUSED}]}),
    ],
)
def test_what_may_be_no_trial_of_the_system_is_not_counted(folder, files):
    save_run(folder)
    save(files)
    read = Read()
    assert read.scores == ONE and not others(read)


def test_among_numbered_tasks_a_name_of_another_form_is_no_task():
    save({"results.jsonl": [row | {"id": n} for n, row in enumerate(PLAIN)]})
    save({"errors.jsonl": [{"id": task, "error": REFUSED} for task in ("setup", "mmlu_3", 8)]})
    assert others(Read()) == [("8", "m", "finished", REFUSED)]
