"""The same synthetic trials give the same systems and scores, however their paths are laid out."""

import itertools
import random
from collections import Counter, defaultdict

import pytest

import bare_stores
from result_folders import save

QUERY = """
    select sum(coalesce(reward, 0)), count(*), count(distinct task_id), list(distinct benchmark)
    from derived_resolved where reason is null group by system
"""


def write(layout, fields, error_layout=None):
    """Save 2 models by 2 methods by 2 attempts at 8 numbered tasks, and return each system's passes."""
    chance, files, passes = random.Random(layout), defaultdict(list), Counter()
    for model, method, attempt, n in itertools.product(("gpt-5", "claude"), ("baseline", "rag"), (1, 2), range(8)):
        error = "RateLimitError: 429" if chance.random() < 0.1 else None
        passed = not error and chance.random() < 0.5
        facts = {"model": model, "method": method, "attempt": attempt, "task_id": f"q{n}"}
        record = {key: facts[key] for key in ("task_id", *fields)} | {"error": error}
        is_apart = error and error_layout
        path = (error_layout if is_apart else layout).format(**facts, shard=n % 2, outcome=("failed", "passed")[passed])
        files[f"runs/{path}"].append(record if is_apart else record | {"passed": passed})
        passes[model, method] += passed
    save({path: records[0] if "{task_id}" in layout else records for path, records in files.items()})
    return sorted((n, 16, 8, ["unnamed"]) for n in passes.values())


def read(tmp_path):
    return sorted(bare_stores.rows(bare_stores.read_into(tmp_path / "store", "runs"), QUERY))


@pytest.mark.parametrize("fields", [(), ("model",), ("model", "method", "attempt")])
@pytest.mark.parametrize(
    "layout",
    [
        "{model}/{method}/seed{attempt}/results.csv",
        "{method}/{model}_seed{attempt}.jsonl",
        "seed_{attempt}/{model}/{method}_shard{shard}.csv",
        "{model}/{method}/seed-{attempt}/shard{shard}/results.jsonl",
        "{model}/{method}/seed{attempt}/{outcome}/results.jsonl",
        "{method}/{model}/{task_id}/trial-{attempt}_{outcome}.json",
    ],
)
def test_paths_that_name_models_methods_and_seeds(layout, fields, tmp_path):
    expected = write(layout, fields)
    assert read(tmp_path) == expected


@pytest.mark.parametrize(
    "name",
    ["results_2026-02-1{attempt}_09-3{attempt}-00.jsonl", "run_2026021{attempt}/results.csv", "run{attempt}.csv"],
)
def test_a_models_dated_runs_are_of_one_benchmark(name, tmp_path):
    expected = write("{model}/{method}/" + name, ("model",))
    assert read(tmp_path) == expected


def test_a_plain_file_beside_a_seed_of_it_is_the_same_system(tmp_path):
    for (n, model), name in itertools.product(enumerate(("gpt-5", "claude")), ("results", "results_seed1")):
        records = [{"task_id": f"q{task}", "passed": task > n + ("seed" in name)} for task in range(8)]
        save({f"runs/{model}/{name}.jsonl": records})
    assert read(tmp_path) == [(11, 16, 8, ["unnamed"]), (13, 16, 8, ["unnamed"])]


def test_extracts_of_the_passes_and_the_failures_are_no_second_run(tmp_path):
    records = [{"task_id": f"q{task}", "model": "m", "passed": task > 2} for task in range(8)]
    save({"runs/all.jsonl": records, "runs/more/wrong.jsonl": records[:3], "runs/more/correct.jsonl": records[3:]})
    assert read(tmp_path) == [(5, 8, 8, ["unnamed"])]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_errors_of_several_systems_and_attempts_in_a_file_apart(suffix, tmp_path):
    expected = write(f"results.{suffix}", ("model", "method", "attempt"), f"errors.{suffix}")
    assert read(tmp_path) == expected


@pytest.mark.parametrize(("name", "n_systems"), [("run{}", 2), ("trial_{}", 2), ("seed{}", 1), ("llama/run{}", 2)])
def test_numbered_runs_of_no_named_model_may_be_different_systems(name, n_systems, tmp_path):
    for n in (1, 2):
        save({f"runs/{name.format(n)}.csv": [{"task_id": f"q{task}", "passed": task > n} for task in range(8)]})
    assert len(read(tmp_path)) == n_systems


def test_seeds_of_subjects_that_name_no_system(tmp_path):
    for model, subject, n in itertools.product(("gpt-5", "claude"), ("law", "math"), (1, 2)):
        records = [{"task_id": f"{subject}-{task}", "passed": task < n + len(model)} for task in range(9)]
        save({f"runs/{model}/{subject}_seed{n}.jsonl": records})
    assert [(passes, trials, sorted(names)) for passes, trials, _, names in read(tmp_path)] == [
        (26, 36, ["law", "math"]),
        (30, 36, ["law", "math"]),
    ]


@pytest.mark.parametrize("names", [("gpt4", "gpt4_correct"), ("correct", "wrong")])
def test_folders_named_as_outcomes_are_systems_if_they_hold_the_same_tasks(names, tmp_path):
    for n, name in enumerate(names):
        save({f"runs/{name}/t{task}.json": {"task_id": f"t{task}", "passed": task > n} for task in range(8)})
    assert read(tmp_path) == [(6, 8, 8, ["unnamed"]), (7, 8, 8, ["unnamed"])]


def test_files_named_after_one_model_and_each_task_are_one_system(tmp_path):
    save({f"runs/gpt-5_{task}.json": {"task_id": task, "passed": task < "c"} for task in ("ant", "bee", "cat", "dog")})
    assert read(tmp_path) == [(2, 4, 4, ["unnamed"])]


@pytest.mark.parametrize("toml", ["", '[mappings.own]\nfiles = "*.jsonl"\ntask_id = "task_id"'])
@pytest.mark.parametrize(
    "names",
    [
        ("gpt-4o-2024-05-13", "gpt-4o-2024-11-20", "claude"),
        ("llama/epoch_1/results", "llama/epoch_2/results", "qwen/epoch_1/results"),
        ("chunk_256/results", "chunk_512/results", "chunk_1024/results"),
        ("seed-1.5", "seed-2.5", "gpt-5"),
        ("hints/correct/results", "hints/incorrect/results", "failed/hints/results"),
    ],
)
def test_paths_that_look_like_repeats_and_are_other_systems(names, toml, tmp_path):
    save({"evalsift.toml": toml})
    for n, name in enumerate(names):
        save({f"runs/{name}.jsonl": [{"task_id": f"q{task}", "passed": task > n} for task in range(8)]})
    assert read(tmp_path) == [(passes, 8, 8, ["unnamed"]) for passes in (5, 6, 7)]


@pytest.mark.parametrize("names", [("rag", "math"), ("screenshot", "snapshot"), ("with_tools_law", "with_tools_math")])
def test_benchmarks_whose_names_look_like_conditions(names, tmp_path):
    for n, name in enumerate(names):
        save({f"runs/{name}.csv": [{"task_id": task, "model": "m", "passed": task > n} for task in range(8)]})
    [(_, n_trials, _, benchmarks)] = read(tmp_path)
    assert (n_trials, sorted(benchmarks)) == (16, sorted(names))
