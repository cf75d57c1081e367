"""Synthetic records that are easily pooled, divided or picked in the wrong way."""

import itertools
import json
import random
from pathlib import Path

import pytest

from evalsift.ingestion.inference import advice, copies, grouping, units
from evalsift.store.tables import Trial
from result_folders import ONE, OPPOSITE, PASSES, PLAIN, TWO, Read, each, rows, save

POOLED = [(8, 16, 8)]
PASSED, FAILED = ([task for task, passed in PASSES.items() if passed == mark] for mark in (True, False))
REPLIES = rows(lambda t, p: {"id": t, "status": "success" if p else "failed", "response": "Yes."})
TWO_FLAGS = rows(lambda t, p: {"id": t, "correct": p, "passed": p or t == "parse"})


def crossed(field, first, second):
    return [row | {field: first} for row in PLAIN] + [row | {field: second} for row in OPPOSITE]


def in_words(field, passed, *failed):
    return {"r.jsonl": rows(lambda t, p: {"id": t, field: passed if p else failed[len(t) % len(failed)]})}


def with_share(task, passed):
    return {"task_id": task, "passed": passed, "pass_rate": 1 if passed else 0.5}


def joined(pattern, first, second):
    return {
        pattern.format(task=task, arm=arm): {"passed": passed == (arm == first), "steps": 3}
        for task, passed in PASSES.items()
        for arm in (first, second)
    }


READ = {
    "as many attempts at each task": (
        {"r.json": {task: [{"sample_id": n, "correct": passed} for n in range(4)] for task, passed in PASSES.items()}},
        [(20, 32, 8)],
    ),
    "a running accuracy": (
        {"r.json": rows(lambda t, p: {"Question": f"{t}?", "Solved": p, "Accuracy": len(t) / 10})},
        ONE,
    ),
    "the result in each file's name": (
        {f"{t}_{'pass' if p else 'fail'}.json": {"task_id": t, "passed": p} for t, p in PASSES.items()},
        ONE,
    ),
    "all or nothing beside a success": (
        {"r.jsonl": rows(lambda t, p: {"id": t, "success": p, "score": 100 * p, "error": None if p else "Wrong."})},
        ONE,
    ),
    "a grader's suffix": ({"r.jsonl.eval-results": "".join(json.dumps(row) + "\n" for row in PLAIN)}, ONE),
    "lists of pairs beside a run": (
        {"r.jsonl": PLAIN, "s.json": {"correct": [["a", 1]], "incorrect": [["a", 2]]}},
        ONE,
    ),
    "a condition of any name": ({"r.csv": crossed("edit_format", "diff", "whole")}, TWO),
    "a condition after a header": ({"r.jsonl": [{"type": "meta"}, *crossed("scenario", "calm", "flaky")]}, TWO),
    "a numbered condition": ({"r.jsonl": crossed("checkpoint", 100, 200)}, TWO),
    "a field that follows the benchmark": (
        {"r.jsonl": [row | {"dataset": name, "style": name * 2} for name in "ab" for row in PLAIN]},
        [(10, 16, 16)],
    ),
    "a field that names an epoch": ({"r.jsonl": crossed("checkpoint", "epoch_1", "epoch_2")}, TWO),
    "a task joined to its epoch": (joined("{task}_{arm}.json", "epoch_1", "epoch_2"), POOLED),
    "a worker": ({"r.jsonl": crossed("worker", "north", "south")}, POOLED),
    "a sample's number": ({"r.jsonl": crossed("sample", 0, 1)}, POOLED),
    "a task of any name under conditions": (
        {"r.jsonl": [{"run_id": r["id"] + r["arm"], "fixture": r.pop("id")} | r for r in crossed("arm", "a", "b")]},
        TWO,
    ),
    "a task joined to a condition": (joined("{arm}_{task}.json", "cot", "few_shot"), TWO),
    "a named task amid its conditions": (
        {f"x_{row['id']}_{row['arm']}.json": row | {"arm": None} for row in crossed("arm", "north", "south")},
        TWO,
    ),
    "more samples than problems": (
        {"r.jsonl": [{"problem": name, "sample_id": n, "correct": n < 2} for name in "ab" for n in range(4)]},
        [(4, 8, 2)],
    ),
    "a random state": ({"r.jsonl": crossed("random_state", 7, 42)}, POOLED),
    "a task joined to a model": (joined("{task}__{arm}/result.json", "gpt-5", "claude"), TWO),
    "a task joined to an attempt": (joined("{task}_{arm}.json", "run1", "run2"), POOLED),
    "a task joined to a date": (joined("{arm}-{task}/result.json", "20260101", "20260102"), POOLED),
    "numbers in two domains": (
        {f"{domain}_{n}.json": {"passed": n < 2, "steps": 3} for n in range(4) for domain in ("air", "retail")},
        [(4, 8, 8)],
    ),
    "a kind with few tasks": (
        {"r.csv": [{"id": n, "task": "ab"[n < 4], "correct": n % 2} for n in range(8)]},
        [(4, 8, 8)],
    ),
    "an id for each attempt": (
        {"r.csv": [{"id": f"a{n:07}", "task": "xy"[n < 4], "correct": n % 2} for n in range(8)]},
        [(4, 8, 2)],
    ),
    "a total that picks a flag": ({"r.json": {"accuracy": 0.625, "results": TWO_FLAGS}}, ONE),
    "a total that bears out a status": ({"r.jsonl": REPLIES, "summary.json": {"accuracy": 0.625}}, ONE),
    "lists of ids": ({"r.json": {"total": 8, "resolved": PASSED, "unresolved": FAILED[1:], "error": FAILED[:1]}}, ONE),
    "lists of records": (
        {"r.json": {"correct": [{"id": t} for t in PASSED], "wrong": [{"id": t} for t in FAILED]}},
        ONE,
    ),
    "indented objects": ({"results.json": "".join(json.dumps(row, indent=2) for row in PLAIN)}, ONE),
    "indented lines": ({"r.jsonl": "\n".join(json.dumps(row, indent=2) for row in PLAIN)}, ONE),
    "a switch": ({"r.jsonl": crossed("use_rag", True, False)}, TWO),
    "a number of shots": ({"r.csv": crossed("n_shots", 0, 5)}, TWO),
    "two conditions": (
        {"r.csv": [r | {"method": m} for m in ("cot", "io") for r in crossed("mode", "a", "b")]},
        sorted(TWO * 2),
    ),
    "a condition that counts attempts": ({"r.csv": crossed("experiment", "run_1", "run_2")}, POOLED),
    "a field that follows the result": (
        {"r.jsonl": [r | {"category": "good" if r["correct"] else "bad"} for r in (PLAIN + OPPOSITE) * 2]},
        [(16, 32, 8)],
    ),
    "a folder a condition": ({"baseline/r.jsonl": PLAIN, "ours/r.jsonl": OPPOSITE}, TWO),
    "a table a condition": ({"cot_20260101.csv": PLAIN, "direct_20260102.csv": OPPOSITE}, TWO),
    "a folder a seed": ({"seed_1/r.jsonl": PLAIN, "seed_2/r.jsonl": OPPOSITE}, POOLED),
    "a folder a date": ({"run_2026-01-01T10-00/r.csv": PLAIN, "run_2026-01-02T09-30/r.csv": OPPOSITE}, POOLED),
    "trials in a folder a condition": (
        {f"{row['arm']}/{row['id']}.json": row | {"arm": None} for row in crossed("arm", "baseline", "ours")},
        TWO,
    ),
    "attempts in folders by outcome": (
        {f"{'passed' if r['correct'] else 'failed'}/{n}.json": r for n, r in enumerate(PLAIN + OPPOSITE)},
        POOLED,
    ),
    "ids under each condition": ({"r.json": {"direct": PLAIN, "cot": OPPOSITE}}, TWO),
    "models under each task": (
        {"r.json": rows(lambda t, p: {"id": t, "by": {"gpt-5": {"correct": p}, "claude": {"correct": not p}}})},
        TWO,
    ),
    "a kind of task": (
        {"r.csv": [{"id": n, "task": "ab"[n < 5], "correct": n % 2} for n in range(24)]},
        [(12, 24, 24)],
    ),
    "one sample a key": ({"r.json": {t: [{"sample_id": 0, "correct": p}] for t, p in PASSES.items()}}, ONE),
    "a share of tests in each file": (each("{}/result.json", with_share), ONE),
    "a share of tests in each row": ({"r.csv": rows(with_share)}, ONE),
    "grades in words": (in_words("grade", "CORRECT", "INCORRECT", "NOT_ATTEMPTED"), ONE),
    "negated words": (in_words("judgment", "success", "not success"), ONE),
    "words with marks": (in_words("result", "✅ PASS", "❌ FAIL"), ONE),
    "an online judge": (in_words("verdict", "Accepted", "Wrong Answer", "Time Limit Exceeded"), ONE),
    "a word for each key": ({"results.json": {t: "pass" if p else "fail" for t, p in PASSES.items()}}, ONE),
    "a status with nothing left to grade": (in_words("status", "success", "failed"), ONE),
    "nothing but passes": (in_words("status", "PASS", "PASS"), [(8, 8, 8)]),
    "a judge's flag": (in_words("judge", True, False), ONE),
    "a match of executions": (in_words("execution_match", True, False), ONE),
    "a status that says it ran": (
        {"r.jsonl": [r | {"status": "failed" if r["id"] == "parse" else "success"} for r in PLAIN]},
        ONE,
    ),
    "a rate of something else": ({"r.json": {"total": 8, "correct": 5, "accuracy": 0.9, "results": PLAIN}}, ONE),
    "a summary of each task": (
        {"r.jsonl": PLAIN + OPPOSITE, "tasks.csv": rows(lambda t, _: {"task_id": t, "pass_rate": 0.5, "score": 0.5})},
        POOLED,
    ),
    "a run that passed its gate": (
        {"r.json": {"name": "a", "pass_rate": 0.625, "passed": True, "results": PLAIN}},
        ONE,
    ),
}
REFUSED = {
    "a table of steps for each episode": each(
        "{}.csv", lambda t, p: [{"Step": n, "Action": "go", "Reward": int(p and n == 3)} for n in range(4)]
    ),
    "a result for each system": {
        "r.json": rows(lambda t, p: {"id": t, "baseline": {"correct": p}, "rag": {"correct": not p}})
    },
    "a row's assertions": {
        "r.json": rows(lambda t, p: {"case": t, "passRate": 0.5, "scoreResults": [{"pass": True}, {"pass": p}]})
    },
    "names that may each be a task": joined("{arm}_{task}.json", "add", "delete"),
    "replies with a status and no grade": {"r.jsonl": REPLIES},
    "a count of the calls that ran": {"r.json": {"successful": 5, "results": REPLIES}},
    "a success that says there is a reply": {
        "r.jsonl": rows(lambda t, p: {"id": t, "success": p, "response": "Yes." if p else None})
    },
    "a total for each of two flags": {"r.json": {"accuracy": 0.625, "pass_rate": 0.75, "results": TWO_FLAGS}},
    "lists that leave tasks out": {"r.json": {"total": 10, "passed_ids": PASSED, "failed_ids": FAILED}},
    "a list of passes alone": {"r.json": {"resolved": PASSED, "errors": FAILED[:1]}},
    "lists of a trial's tests": each("{}/out.json", lambda t, p: {"passed": ["test_a"], "failed": ["test_b"][p:]}),
    "a mark of -1": {"r.jsonl": rows(lambda t, p: {"id": t, "score": 8 if p else -1})},
}


@pytest.mark.parametrize("shape", READ)
def test_each_system_gets_its_own_score(shape):
    files, scores = READ[shape]
    save(files)
    read = Read()
    assert (read.scores, read.refusals) == (scores, [])


@pytest.mark.parametrize("shape", REFUSED)
def test_a_doubtful_result_gives_no_score(shape):
    save(REFUSED[shape])
    assert not Read().trials


@pytest.mark.parametrize(
    ("first", "second", "scores"),
    [
        ("checkpoint-100", "checkpoint-200", TWO),
        ("epoch_1", "epoch_2", TWO),
        ("step_500", "step_100000", TWO),
        ("temp0.7", "temp0.2", TWO),
        ("qwen-1.5b", "qwen-15b", TWO),
        ("0-shot", "5-shot", TWO),
        ("lr_1e-4", "lr_1e-5", TWO),
        ("v1", "v2", TWO),
        ("20260101_7b", "20260101_70b", TWO),
        ("r_1767225600.123", "r_1767229900.456", POOLED),
        ("run-1", "run-2", POOLED),
        ("cot_9", "cot_10", POOLED),
        ("shard0", "shard1", POOLED),
        ("v_20260101_1200", "v_20260102_0900", POOLED),
    ],
)
def test_a_number_in_a_path_divides_a_system_only_if_it_is_a_setting(first, second, scores):
    for folder, records in ((first, PLAIN), (second, OPPOSITE)):
        save({f"lines/{folder}/r.jsonl": records} | {f"files/{folder}/{row['id']}.json": row for row in records})
    assert Read("lines").scores == Read("files").scores == scores


@pytest.mark.parametrize("pattern", ["{}/step_{}00/{}.json", "{}/epoch_{}/{}.json", "{}_epoch_{}/{}/result.json"])
def test_each_level_of_folders_divides_a_system(pattern, ingest):
    places = [(arm, number, row) for arm in ("cot", "direct") for number in (1, 2) for row in PLAIN]
    save({f"runs/{pattern.format(arm, n, row['id'])}": row | {"tokens": n * len(arm)} for arm, n, row in places})
    assert ingest("runs").sql("select count(*) from trials group by system").rows() == [(8,)] * 4


def test_a_file_and_a_key_in_it_each_divide_a_system():
    for size in ("small", "large"):
        cot, direct = ([row | {"note": size} for row in arm] for arm in (PLAIN, OPPOSITE))
        save({f"{size}.json": {agent: {"cot": cot, "direct": direct} for agent in ("react", "plan")}})
    assert Read().scores == sorted(TWO * 4)


def test_of_two_levels_of_keys_the_one_with_models_names_the_system(ingest):
    arm = rows(lambda t, p: {"id": t, "correct": p})
    save({"r.json": {model: {"cot": arm, "direct": arm} for model in ("gpt-4o", "llama-3-8b")}})
    assert "gpt-4o (variant=cot)" in ingest("r.json").table("trials")["system"]


def test_a_setting_around_the_records_is_shown_by_its_own_name(ingest):
    save({f"runs/{n}.json": {"n_shots": n, "results": arm} for n, arm in enumerate((PLAIN, OPPOSITE))})
    assert {*ingest("runs").table("trials")["system"]} == {"m (n_shots=0)", "m (n_shots=1)"}


def test_an_episode_that_was_truncated_met_its_limit_of_steps(ingest):
    save({"r.jsonl": rows(lambda t, p: {"id": t, "reward": int(p), "terminated": p, "truncated": not p})})
    assert ingest("r.jsonl").sql("select distinct cause from trials where not is_success").rows() == [("turn_limit",)]


@pytest.mark.parametrize("path", ["r.csv", "."])
@pytest.mark.parametrize(
    ("cost", "is_kept"), [(lambda n: n * (n + 9), False), (lambda n: n, True), (lambda n: 900 + n * n, True)]
)
def test_a_running_total_is_not_summed(path, cost, is_kept):
    save({"r.csv": [{"task": f"t{n}", "passed": n % 2, "cost": cost(n) / 100} for n in range(1, 21)]})
    read = Read(path)
    assert {trial.reported_cost_usd is not None for trial in read.trials} == {is_kept}
    assert ("running total" in read.notes) != is_kept
    assert all(trial.reported_cost_usd for trial in Read(path, '[table]\ncost_usd = "cost"').trials)


def test_a_word_that_every_path_has_may_still_name_a_subject():
    for model, subject in itertools.product(("gpt", "llama"), ("gsm", "math")):
        records = [
            {"idx": n, "answers": subject + t, "pred": "x", "correct": p} for n, (t, p) in enumerate(PASSES.items())
        ]
        save({f"{model}/math_eval/{subject}.jsonl": records})
    places = {(trial.system, trial.benchmark) for trial in Read().trials}
    assert places == set(itertools.product(("gpt/math_eval", "llama/math_eval"), ("gsm", "math")))


def test_folders_named_by_time_model_and_task_share_their_tasks():
    for minute, (model, task) in enumerate(itertools.product(("gpt-4o", "llama-3"), PASSES), start=10):
        save({f"2026-01-02_10-{minute}-00_{model}_{task}/summary_info.json": {"cum_reward": int(PASSES[task])}})
    read = Read()
    assert ({trial.task for trial in read.trials}, read.scores) == (set(PASSES), ONE * 2)


@pytest.mark.parametrize(
    "files",
    [
        {"r.json": {"scored": {task: [passed, False] for task, passed in PASSES.items()}, "n": 2}},
        {"r.json": rows(lambda t, p: {"idx": t, "infos": [{"r": 0}, {"r": int(p)}], "cost": len(t) / 10})},
    ],
)
def test_the_mapping_offered_for_a_list_of_marks_takes_their_mean(files):
    save(files)
    assert Read(toml=Read().toml).scores == [(2.5, 8, 8)]


def test_records_with_no_id_are_offered_their_place_as_the_task():
    save({"r.jsonl": rows(lambda t, p: {"success_rate": int(p), "log": "ok" if p else "bad"})})
    assert Read(toml=Read().toml).scores == ONE


def test_a_file_that_breaks_inference_costs_no_other(monkeypatch):
    save({"good.jsonl": PLAIN, "odd.json": {"a": 1}})
    real = grouping.tables_in
    monkeypatch.setattr(grouping, "tables_in", lambda path: real(path) if "good" in path else 1 / 0)
    assert Read().scores == ONE


def test_a_shape_that_breaks_inference_is_named_and_costs_no_other(monkeypatch):
    save({"good.jsonl": PLAIN, "odd.jsonl": REPLIES})
    real = units.readings_of
    monkeypatch.setattr(
        units, "readings_of", lambda shape, *rest: real(shape, *rest) if "good" in shape[0].paths[0] else 1 / 0
    )
    read = Read()
    assert read.scores == ONE and "In odd.jsonl: the fields could not be inferred" in read.notes


def test_a_field_called_traj_does_not_make_a_run_tau_benchs():
    save({"r.json": rows(lambda t, p: {"task_id": t, "reward": int(p), "traj": []})})
    assert {(trial.source, trial.benchmark) for trial in Read().trials} == {("table", None)}


@pytest.mark.parametrize("holder", ["token_info", "state.token_counter"])
def test_tokens_may_be_called_counts(holder):
    save({"r.jsonl": [row | {holder: {"prompt_token_count": 9, "completion_token_count": 2}} for row in PLAIN]})
    assert {(trial.input_tokens, trial.output_tokens) for trial in Read().trials} == {(9, 2)}


def test_a_header_hides_no_condition_in_a_named_file():
    files, scores = READ["a condition after a header"]
    save(files)
    assert Read(*files).scores == scores


@pytest.mark.parametrize("path", ["r.csv", "."])
@pytest.mark.parametrize(
    "result",
    [
        lambda p: {"passed": int(p), "total": 2},
        lambda p: {"score": int(p), "max_score": 3},
        lambda p: {"status": int(p)},
        lambda p: {"passed": 1, "failed": int(not p)},
        lambda p: {"correct": 2 + p, "incorrect": 1 - p},
    ],
)
def test_a_1_is_no_pass_if_it_is_out_of_more_or_an_exit_status(path, result):
    save({"r.csv": rows(lambda t, p: {"task": t} | result(p))})
    assert not Read(path).trials


@pytest.mark.parametrize(
    "result",
    [{"reward": 1, "total": 5}, {"passed": 1, "n_tests": 5}, {"passed": True, "total": 5}, {"passed": 1, "failed": 0}],
)
def test_a_named_file_keeps_a_pass_mark_beside_a_number_of_tests(result):
    mark = next(iter(result))
    save({"r.csv": rows(lambda t, p: {"task": t} | result | {mark: type(result[mark])(p)})})
    assert Read("r.csv").scores == ONE


@pytest.mark.parametrize("path", ["r.csv", "."])
@pytest.mark.parametrize(("models", "n_tasks"), [("a", 60), ("ab", 2)])
def test_a_task_with_very_many_ids_is_a_kind_unless_each_model_has_its_own(path, models, n_tasks):
    records = [{"task": "ab"[n < 50], "id": n, "model": models[n % len(models)], "correct": n < 50} for n in range(60)]
    save({"r.csv": records})
    assert len({trial.task for trial in Read(path).trials}) == n_tasks


def test_a_count_of_tests_in_a_named_file_is_no_pass_mark():
    save({"r.csv": rows(lambda t, p: {"task": t, "passed": 4 if p else 2, "total": 4})})
    assert not Read("r.csv").trials
    assert Read(toml=Read("r.csv").toml).scores == [(6.5, 8, 8)]


@pytest.mark.parametrize("pattern", ["{model}/{subject}.jsonl", "{subject}/{model}.csv", "{model}_{subject}.jsonl"])
def test_files_with_different_tasks_are_subjects_of_the_system_in_their_path(pattern):
    names = [(model, subject) for model in ("gpt-4.1", "ours") for subject in ("law", "math")]
    for model, subject in names:
        records = [{"id": subject + task, "correct": passed} for task, passed in PASSES.items()]
        save({pattern.format(model=model, subject=subject): records})
    assert {(trial.system, trial.benchmark) for trial in Read().trials} == set(names)


@pytest.mark.parametrize(
    "pattern",
    [
        *("{model}/{benchmark}.jsonl", "{benchmark}/{model}.csv", "{model}/{benchmark}/seed1.jsonl"),
        *("{model}/{benchmark}/{n}/result.json", "{benchmark}/{model}/{benchmark}-{n}.json"),
    ],
)
@pytest.mark.parametrize("benchmarks", [("gsm8k", "math"), ("aime_2024", "aime_2025"), ("arc_easy", "arc_challenge")])
def test_well_known_benchmarks_in_paths_are_neither_pooled_nor_ranked_together(pattern, benchmarks):
    names = list(itertools.product(("qwen2.5-7b", "qwen2.5-7b-math"), benchmarks))
    for place, (model, benchmark) in enumerate(names):
        records = {n: {"correct": n <= place} for n in range(8)}
        if "{n}" in pattern:
            save({pattern.format(model=model, benchmark=benchmark, n=n): row for n, row in records.items()})
        else:
            save({pattern.format(model=model, benchmark=benchmark): [{"id": n} | records[n] for n in records]})
    trials = Read().trials
    assert [sum(t.reward for t in trials if (t.system, t.benchmark) == name) for name in names] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "files",
    [
        {"llama-gsm8k/r.jsonl": PLAIN, "llama-math/r.jsonl": OPPOSITE},
        {f"gpt/{kind}/{kind}-{n}.json": {"passed": n < 3} for kind in ("math", "coding") for n in range(8)},
        {f"train_{name}.jsonl": [{"id": n, "passed": n < len(name)} for n in range(8)] for name in ("gsm8k", "math")},
        {f"{name}/{task}.json": {"passed": len(task) < len(name)} for name in ("gsm8k", "math") for task in PASSES},
        {
            f"model-{len(name)}/{name}.jsonl": [{"id": n, "passed": n < len(name)} for n in range(8)]
            for name in ("aime24", "aime_2024")
        },
        {
            f"{model}/{subject}.jsonl": [row | {"id": subject + row["id"]} for row in results]
            for model, results in (("llama", PLAIN), ("llama-law", OPPOSITE))
            for subject in ("law", "art")
        },
    ],
    ids=["trained on them", "kinds of task", "numbered tasks", "same tasks", "two spellings", "a subject in a name"],
)
def test_the_name_of_a_benchmark_may_be_that_of_something_else(files):
    save(files)
    assert {trial.benchmark for trial in Read().trials} == {None}


@pytest.mark.parametrize(
    ("path", "task"), [("eval.jsonl", "svamp_{}"), ("svamp_results.jsonl", "{}"), ("svamp_{}.json", "svamp_{}")]
)
def test_folders_named_for_training_sets_are_systems_on_the_benchmark_that_is_named_inside(path, task):
    for name in ("gsm8k", "math"):
        records = [{"id": task.format(n), "passed": n < len(name)} for n in range(8)]
        files = {path.format(n): row for n, row in enumerate(records)} if "{}" in path else {path: records}
        save({f"{name}/{file}": content for file, content in files.items()})
    read = Read()
    assert {trial.benchmark for trial in read.trials} == {None}
    assert read.scores == [(4, 8, 8), (5, 8, 8)]


@pytest.mark.parametrize("pattern", ["{benchmark}/{model}_{benchmark}.jsonl", "{model}/{kind}/{benchmark}.jsonl"])
def test_a_model_has_one_name_on_benchmarks_that_its_paths_describe_twice(pattern):
    for model, (kind, benchmark) in itertools.product(("gpt-4o", "llama-3"), (("sums", "gsm8k"), ("code", "mbpp"))):
        records = [{"id": kind + task, "correct": passed == (model == "gpt-4o")} for task, passed in PASSES.items()]
        save({pattern.format(model=model, kind=kind, benchmark=benchmark): records})
    trials = Read().trials
    assert {trial.system for trial in trials} == {"gpt-4o", "llama-3"}
    assert len({trial.benchmark for trial in trials}) == 2


@pytest.mark.parametrize("pattern", ["run1_{arm}_{task}.json", "{task}_{arm}_seed42.json"])
def test_one_attempt_beside_the_model_pools_no_systems(pattern):
    save(joined(pattern, "gpt-4o", "claude"))
    assert Read().scores == TWO


@pytest.mark.parametrize("pattern", ["{arm}_run{run}_{task}.json", "{task}_seed{run}_{arm}.json"])
def test_an_attempt_between_the_model_and_the_task_divides_no_system(pattern):
    for run in (1, 2):
        save(joined(pattern.replace("{run}", str(run)), "gpt-4o", "claude"))
    assert Read().scores == [(6, 16, 8), (10, 16, 8)]


def test_the_mapping_offered_for_joined_names_splits_them():
    save(joined("{arm}_{task}.json", "north", "south"))
    assert Read(toml=Read().toml).scores == TWO


def test_a_name_that_repeats_a_field_divides_no_further():
    save({f"{r['quant']}__{len(r['id']) % 2}x__{r['id']}__rep1.json": r for r in crossed("quant", "q4", "q5")})
    assert Read().scores == TWO


def test_a_file_that_is_named_is_divided_and_doubted_as_its_folder_would_be():
    save({"arms.csv": crossed("method", "cot", "direct"), "calls.csv": REPLIES})
    assert (Read("arms.csv").scores, Read("calls.csv").scores) == (TWO, [])


def test_a_grade_counts_and_not_the_agents_word_beside_it():
    save(each("{}/eval.json", lambda t, p: {"task_id": t + "-1", "score": int(p)}))
    save(each("{}/reply.json", lambda t, _: {"status": "SUCCESS" if t != "parse" else "FAILED"}))
    assert Read().scores == ONE


def test_runs_are_not_each_compared_with_every_other(monkeypatch):
    compared, is_within = [], copies._is_within
    monkeypatch.setattr(copies, "_is_within", lambda *pair: compared.append(pair) or is_within(*pair))
    save({f"{'ab'[n % 2]}/run-{n}.jsonl": [row | {"tokens": n} for row in PLAIN] for n in range(40)})
    assert Read().scores == [(100, 160, 8)] * 2
    assert len(compared) <= 80


def test_the_choices_for_a_result_are_worked_out_once_for_all_files(monkeypatch):
    calls, result_choices = [], advice.result_choices
    monkeypatch.setattr(advice, "result_choices", lambda records: calls.append(1) or result_choices(records))
    save({f"run-{n}.jsonl": TWO_FLAGS for n in range(5)})
    assert (Read().scores, len(calls)) == ([], 1)


def test_checking_a_perfect_score_does_not_compare_each_trial_with_every_other(monkeypatch):
    save({"r.jsonl": [{"id": n, "correct": True} for n in range(50)], "summary.json": {"accuracy": 1.0}})
    monkeypatch.setattr(Trial, "__eq__", None)
    assert Read().scores == [(50, 50, 50)]


def test_the_folders_that_sort_trials_by_result_are_offered_as_the_result():
    save({f"{'passed' if passed else 'failed'}/{task}.json": {"id": task} for task, passed in PASSES.items()})
    assert 'reward = "_file.parts[-2]"' in Read().toml


@pytest.mark.parametrize(("n_first", "n_second"), [(30, 4), (3_000, 30)])
def test_a_condition_whose_run_has_only_begun_is_kept_apart(n_first, n_second):
    save(
        {
            "r.jsonl": [
                {"id": n % n_first, "method": "ab"[n // n_first], "correct": 1} for n in range(n_first + n_second)
            ]
        }
    )
    assert Read().scores == [(n_second,) * 3, (n_first,) * 3]


def test_ids_that_start_again_in_each_subject_are_different_tasks():
    save({"r.csv": crossed("subject", "law", "algebra")})
    assert len({(trial.benchmark, trial.task) for trial in Read().trials}) == 16


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("rag", (0, 1)),
        ("layer", (1, 2)),
        ("alpha", (0.001, 0.005)),
        ("compression", ("none", "gzip")),
        ("persona", ("", "You are kind.")),
        ("template_id", ("t1", "t2")),
        ("agent_type", ("react", "plan")),
        ("adapter_path", ("/x/a", "/x/b")),
    ],
)
def test_a_field_of_any_name_under_which_the_tasks_repeat_is_a_condition(name, field, values):
    save({name: crossed(field, *values)})
    assert Read().scores == Read(name).scores == TWO


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("label", ("harmful", "benign")),
        ("day", ("mon", "tue")),
        ("rng", (13, 42)),
        ("i", (0, 1)),
        ("replication", (1, 2)),
        ("server_id", ("east", "west")),
        ("completion_id", ("c1", "c2")),
        ("wandb_id", ("3k2jx9ab", "zq81mmx0")),
        ("run_name", ("calm-sun-3", "wild-fog-4")),
        ("output_file", ("mon.json", "tue.json")),
    ],
)
def test_a_tasks_label_or_the_mark_of_a_repeat_divides_no_system(field, values):
    save({"r.csv": crossed(field, *values)})
    assert Read("r.csv").scores == POOLED


def test_a_judge_is_not_taken_for_the_model():
    save({"r.jsonl": rows(lambda t, p: {"id": t, "autoeval_label": {"model": "gpt-5", "label": p}})})
    read = Read()
    assert (read.scores, {trial.model for trial in read.trials}) == (ONE, {None})


def described(suffix, *configs, records="r.jsonl", own=()):
    """Two runs in folders that are only dated, each with its configuration."""
    for day, config, results in zip((1, 2), configs, (PLAIN, OPPOSITE), strict=True):
        text = json.dumps({"model": "m", **config})  # which is YAML too
        results = [{key: value for key, value in row.items() if key != "model"} | dict(own) for row in results]
        files = {records: results} if "{}" not in records else {records.format(row["id"]): row for row in results}
        save({f"2026-01-0{day}/{name}": content for name, content in {**files, f"config{suffix}": text}.items()})
    return Read().trials


@pytest.mark.parametrize(
    ("suffix", "records", "own"),
    [
        (".json", "r.jsonl", {}),
        (".json", "{}.json", {}),
        (".json", "r.csv", {"model": "m"}),
        (".yaml", "r.jsonl", {"model": "m"}),
    ],
)
@pytest.mark.parametrize("name", ["temperature", "method", "n_shots", "checkpoint_path", "dataset"])
def test_a_runs_configuration_gives_its_settings(name, suffix, records, own):
    trials = described(suffix, {name: 1}, {name: 5}, records=records, own=own)
    assert {(trial.model, trial.settings) for trial in trials} == {("m", f'{{"{name}":{n}}}') for n in (1, 5)}
    assert len(trials) == 16


def test_a_runs_configuration_gives_neither_its_keys_nor_its_bookkeeping():
    names = ("seed", "output_dir", "created", "command", "pid", "exp", "config", "sk", "bearer", "wandb_mode")
    configs = [dict.fromkeys(names, value) | {"secrets": {"provider": value, "model": value}} for value in "ab"]
    assert {trial.settings for trial in described(".json", *configs)} == {None}


def test_a_configuration_in_yaml_may_have_keys_that_are_no_text():
    save({"r.jsonl": [row | {"model": "m"} for row in PLAIN], "config.yaml": "top_k: 5\nbias: {50256: -100}\nyes: 1"})
    assert [trial.settings for trial in Read().trials] == ['{"top_k":5}'] * 8


@pytest.mark.parametrize("other", [{"format_correct": True}, {"tool_match": False}, {"total_tests": 9}])
def test_a_named_pass_mark_stands_beside_what_grades_something_else(other):
    save({"r.csv": rows(lambda t, p: {"id": t, "passed" if "total_tests" in other else "success": int(p)} | other)})
    assert Read("r.csv").scores == ONE


def test_a_named_table_may_call_its_attempts_iterations():
    save({"r.csv": crossed("iteration", 1, 2)})
    assert Read("r.csv").scores == POOLED


@pytest.mark.parametrize("path", ["r.csv", "."])
@pytest.mark.parametrize("part", ["step", "judge_model", "metric", "test_case", "test_idx", "option"])
def test_a_row_for_each_part_of_a_trial_gets_no_score(path, part):
    save({"r.csv": [{"problem_id": row.pop("id")} | row for row in crossed(part, 0, 1)]})
    assert f"a record for each `{part}`" in Read(path).refusals[0]


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize("is_named", [True, False])
def test_tasks_that_were_tried_until_they_passed_are_offered_their_first_attempts(name, is_named):
    again = [row | {"attempt": 2, "correct": True} for row in PLAIN if not row["correct"]]
    save({name: [row | {"attempt": 1} for row in PLAIN] + again})
    read = Read(name if is_named else ".")
    assert not read.trials
    assert Read(toml=read.toml).scores == ONE


def test_attempts_that_follow_a_pass_or_an_error_are_no_retries_of_failures():
    first = [row | {"attempt": 1, "error": None if row["correct"] else "HTTP 429"} for row in PLAIN]
    save({"after-errors.csv": first + [row | {"attempt": 2} for row in PLAIN if not row["correct"]]})
    save({"all.csv": crossed("attempt", 1, 2)})
    assert (len(Read("after-errors.csv").trials), len(Read("all.csv").trials)) == (11, 16)


@pytest.mark.parametrize("path", ["r.csv", "."])
@pytest.mark.parametrize("grade", ["exec_match", "ex"])
def test_a_query_that_ran_is_no_pass_beside_its_grade(path, grade):
    save({"r.csv": rows(lambda t, p: {"id": t, "gold_sql": "a", "success": t != "parse", grade: int(p)})})
    assert Read(path).scores == []
    assert f"`success` and `{grade}`" in Read(path).refusals[0]


def test_a_named_task_whose_ids_recur_under_each_model_is_a_kind():
    save(
        {
            "r.csv": [
                {"task": "ab"[n < 5], "id": n, "model": model, "correct": n < 5} for model in "xy" for n in range(8)
            ]
        }
    )
    assert len({trial.task for trial in Read("r.csv").trials}) == 8


def test_a_named_task_whose_ids_count_its_attempts_is_the_task():
    save({"r.csv": [{"task": task, "id": n, "correct": n < 5} for task in "abc" for n in range(8)]})
    assert {(trial.benchmark, trial.task) for trial in Read("r.csv").trials} == {(None, task) for task in "abc"}


def test_a_file_for_each_task_is_no_benchmark_of_its_own(ingest):
    for n in range(12):
        save(
            {
                f"runs/problem_{n}.jsonl": [
                    {"problem_id": n, "model": "m", "sample": k, "correct": n < 3} for k in range(2)
                ]
            }
        )
    board = ingest(Path("runs").resolve()).report("leaderboard")
    assert board["benchmark", "system", "n_tasks", "success_rate"].rows() == [("unnamed", "m", 12, 0.25)]


def test_files_named_after_ranges_of_tasks_are_one_run():
    save({"m/test_s0_e4.jsonl": PLAIN[:4], "m/test_s4_e-1.jsonl": PLAIN[4:]})
    assert len({(trial.run_id, trial.benchmark) for trial in Read().trials}) == 1


@pytest.mark.parametrize("path", ["r.csv", "."])
def test_a_score_that_right_answers_never_get_in_full_is_a_confidence(path):
    def saved(score):
        save({"r.csv": rows(lambda t, p: {"id": t, "label": "a", "pred": "ba"[p], "score": score(t, p)})})
        return Read(path)

    assert not saved(lambda task, _: 0.9 + ord(task[0]) / 10_000).trials
    assert saved(lambda _, passed: 1 if passed else 0.5).scores == [(6.5, 8, 8)]


def test_a_sample_number_that_is_the_same_throughout_a_file_names_no_task():
    save(
        {f"{n}/r.json": {task: {"sample_id": n, "correct": passed} for task, passed in PASSES.items()} for n in (0, 1)}
    )
    assert {trial.task for trial in Read().trials} == set(PASSES)


@pytest.mark.parametrize("values", [(0, 1), (1, 2, 3, 4), tuple("abcde"), (None, "slow")])
@pytest.mark.parametrize("n_attempts", [2, 3, 5])
def test_what_a_trial_happened_to_produce_divides_no_system(values, n_attempts):
    draw = random.Random(0)
    trials = itertools.product(range(12), "xyz", range(n_attempts))
    save(
        {
            "r.jsonl": [
                {"id": f"t{n}", "model": m, "correct": draw.random() < 0.5, "took": draw.choice(values)}
                for n, m, _ in trials
            ]
        }
    )
    assert [score[1:] for score in Read().scores] == [(12 * n_attempts, 12)] * 3


def test_a_field_that_differs_in_a_few_attempts_divides_no_system():
    trials = itertools.product(range(20), range(3))
    save(
        {
            "r.jsonl": [
                {"id": f"t{n}", "grading_method": "judge" if n % 4 == k == 0 else "exact", "correct": n < 5}
                for n, k in trials
            ]
        }
    )
    assert Read().scores == [(15, 60, 20)]


def test_the_errors_of_a_baseline_with_no_agent_stay_its_own():
    failed = [row | {"error": None if row["correct"] else "AssertionError"} for row in PLAIN + OPPOSITE]
    save({"r.csv": [{"agent": "react" if n < 8 else "", **row} for n, row in enumerate(failed)]})
    assert Read().scores == TWO


def test_each_repeat_saved_on_its_own_is_a_copy():
    repeats = [[{"id": f"t{n}", "correct": (n * run) % 7 < 3} for n in range(30)] for run in range(1, 7)]
    save({"results.jsonl": [row | {"run": run} for run, given in enumerate(repeats) for row in given]})
    save({f"run{run}.csv": given for run, given in enumerate(repeats)})
    assert len(Read().trials) == 180


def test_a_run_that_was_resumed_in_another_mode_is_one():
    modes = {"batch": range(26), "sync": range(22, 48)}
    save({"r.jsonl": [{"id": f"t{n}", "mode": mode, "correct": n % 2 == 0} for mode in modes for n in modes[mode]]})
    assert Read().scores == [(26, 52, 48)]


def test_a_second_model_that_never_answered_is_no_part_of_the_first():
    save({"r.jsonl": PLAIN + [{"id": row["id"], "correct": False, "error": "404: no such model"} for row in PLAIN]})
    assert Read().scores == [(0, 8, 8), (5, 8, 8)]


def test_a_status_that_names_its_failures_is_a_grade():
    failed = {"status": "tests_failed", "error": "AssertionError"}
    save({"r.jsonl": rows(lambda task, passed: {"id": task} | ({"status": "success"} if passed else failed))})
    assert Read().scores == ONE
