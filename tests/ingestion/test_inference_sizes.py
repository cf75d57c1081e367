"""A large run reads as a small one of the same layout does. All inputs are synthetic."""

import itertools
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsift.ingestion.inference.samples import N_SAMPLED, sample_of
from evalsift.ingestion.inference.units import recorded_results
from evalsift.store.tables import Problem
from result_folders import ONE, PLAIN, Read, save

N = N_SAMPLED + 400
ONE_RUN = [{"id": f"q{n}", "model": "m", "pred": "A", "correct": n % 4 == 0} for n in range(N)]
OPPOSITE = [row | {"correct": not row["correct"]} for row in ONE_RUN]
APART = [(N // 4, N, N), (3 * N // 4, N, N)]


def having(rows, **fields):
    return [row | fields for row in rows]


@pytest.mark.parametrize(
    "files",
    [
        {"r.csv": having(ONE_RUN, decoding="greedy") + having(OPPOSITE, decoding="beam")},
        {"r.jsonl": ONE_RUN + having(OPPOSITE, method="rag")},
        {"r.json": {"direct": ONE_RUN, "cot": OPPOSITE}},
        {
            "r.json": {
                a["id"]: [{"method": m, "correct": r["correct"]} for m, r in zip("xy", (a, b), strict=True)]
                for a, b in zip(ONE_RUN, OPPOSITE, strict=True)
            }
        },
    ],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_conditions_that_follow_one_another_are_kept_apart(files, is_named):
    save(files)
    assert Read(min(files) if is_named else ".").scores == APART


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (having(ONE_RUN, judge="a") + having(OPPOSITE, judge="b"), "for each `judge`"),
        (having(ONE_RUN, attempt=1) + having([r for r in OPPOSITE if r["correct"]], attempt=2), "until it passed"),
    ],
)
def test_later_rows_that_are_no_further_attempts_get_no_score(rows, reason):
    save({"r.jsonl": rows})
    read = Read()
    assert read.scores == [] and reason in read.refusals[0]


def test_an_error_that_only_the_last_records_have_is_found():
    save({"r.jsonl": ONE_RUN + [{"id": f"z{n}", "model": "m", "llm_error": "Request timed out."} for n in range(20)]})
    last = Read().trials[-1]
    assert (last.status, last.error_message) == ("finished", "Request timed out.")


def test_a_checkpoint_of_a_large_run_is_left_out():
    save({"results.jsonl": ONE_RUN, "old.jsonl": ONE_RUN[:-100]})
    assert Read().scores == APART[:1]


def test_a_condition_that_was_run_on_some_of_the_tasks_is_kept_apart():
    save({"r.jsonl": having(ONE_RUN, method="direct") * 2 + having(OPPOSITE[:400], method="cot") * 2})
    assert Read().scores == [(600, 800, 400), (N // 2, 2 * N, N)]


def test_the_checkpoint_of_a_log_of_events_gives_way_to_the_whole():
    events = [
        {"id": row["id"], "event": "start", "model": "m"} | extra
        for row in ONE_RUN
        for extra in ({}, row | {"event": "end"})
    ]
    save({"events.jsonl": events, "old.jsonl": events[:3_000]})
    assert Read().scores == APART[:1]


def test_a_running_total_is_not_summed():
    draw, spent = random.Random(0), 0.0
    save({"r.jsonl": [row | {"cost": (spent := spent + draw.uniform(1, 2))} for row in ONE_RUN]})
    assert {trial.reported_cost_usd for trial in Read().trials} == {None}


@settings(max_examples=10)
@given(st.integers(9, 3_000), st.booleans())
def test_a_sample_holds_every_record_of_its_tasks_in_order(n_tasks, is_by_task):
    n_each = 5_000 // n_tasks + 1
    records = [{"task_id": f"t{task}", "attempt": n} for n in range(n_each) for task in range(n_tasks)]
    records.sort(key=lambda record: record["task_id"] if is_by_task and n_tasks > 50 else "")
    sample = sample_of(records)
    tasks = {record["task_id"] for record in sample.records}
    assert sample.records == [record for record in records if record["task_id"] in tasks]
    assert len(tasks) >= 8 and len(sample.records) <= max(N_SAMPLED, 8 * n_each)
    assert len(sample.records) + sample.n_left_out == len(records)


@pytest.mark.parametrize("n_rows", [100, 1_500])
def test_a_running_total_is_known_though_its_steps_repeat_or_a_trial_was_free(n_rows):
    draw, spent = random.Random(0), 0
    steps = [0 if n == 70 else draw.randint(200, 800) for n in range(n_rows)]
    save(
        {
            "r.jsonl": [
                row | {"output_tokens": (spent := spent + step)} for row, step in zip(ONE_RUN, steps, strict=False)
            ]
        }
    )
    assert {trial.output_tokens for trial in Read().trials} == {None}


def test_many_different_errors_in_place_of_scores_do_not_make_a_flag_the_result():
    scores = [n % 2 if n % 50 else f"error: judge timed out after {n}s" for n in range(1_000)]
    save({"r.jsonl": [{"id": f"q{n}", "success": bool(n % 50), "score": score} for n, score in enumerate(scores)]})
    assert "could each be the result" in Read().refusals[0]


def bare(n_attempts, seed, **fields):
    draw = random.Random(seed)
    return [{"id": f"he/{n}", "correct": draw.random() < 0.5, **fields} for n in range(30) for _ in range(n_attempts)]


@pytest.mark.parametrize(
    "files",
    [
        {"llama.jsonl": bare(1, 0), "qwen.jsonl": bare(64, 1)},
        {"human.csv": bare(1, 0)} | {f"m{n}.jsonl": bare(1, n + 1, model=f"acme-{n}") for n in range(20)},
        {f"checkpoint-{n}00/results.jsonl": bare(1, 0, model="m") for n in (1, 2)},
    ],
)
def test_a_run_is_no_copy_for_having_results_that_others_have_too(files):
    save(files)
    assert len(Read().trials) == sum(map(len, files.values()))


def test_a_condition_is_seen_among_very_many_files():
    subjects = ["".join(letters) for letters in itertools.product("abcdefgh", repeat=2)]
    for day, method in (("2026-01-01", "direct"), ("2026-01-02", "cot")):
        rows = {
            name: [{"id": f"{name}-{n}", "model": "m", "method": method, "correct": n < len(method)} for n in range(8)]
            for name in subjects
        }
        save({f"{day}/{name}.jsonl": rows[name] for name in subjects})
    assert {trial.settings for trial in Read().trials} == {'{"method":"direct"}', '{"method":"cot"}'}


def test_a_sweep_may_have_hundreds_of_values():
    save(
        {
            "r.csv": [
                row | {"global_step": 10 * n, "correct": (n + k) % 3 == 0}
                for n in range(120)
                for k, row in enumerate(ONE_RUN[:6])
            ]
        }
    )
    assert len(Read().scores) == 120


@pytest.mark.parametrize("own", [{"sample_idx": "{k}"}, {"id": "{n}-{k}"}])
def test_a_task_with_one_right_answer_stays_the_task_under_many_attempts(own):
    attempts = itertools.product(range(12), range(64))
    rows = [
        {key: text.format(n=n, k=k) for key, text in own.items()}
        | {"task_name": f"aime-{n}", "gold": n * 7, "correct": k < n}
        for n, k in attempts
    ]
    save({"r.jsonl": rows})
    assert Read().scores == [(66, 768, 12)]


@pytest.mark.parametrize(("n_attempts", "name"), [(128, "{}.json"), (4, "{:03}.json"), (4, "sample_{}.json")])
def test_numbered_files_in_a_tasks_folder_are_its_attempts(n_attempts, name):
    attempts = itertools.product(("sort", "parse", "grep"), range(n_attempts))
    save({f"{task}/{name.format(n)}": {"task_id": task, "passed": n % 2 == 0} for task, n in attempts})
    assert Read().scores == [(1.5 * n_attempts, 3 * n_attempts, 3)]


def test_shuffled_runs_of_many_questions_are_of_one_benchmark():
    for seed, name in enumerate(("ours", "theirs")):
        numbers = random.Random(seed).sample(range(7_000), 7_000)
        save(
            {f"{name}.jsonl": [{"id": n, "question": f"Is {n} odd?", "correct": n % (seed + 2) == 0} for n in numbers]}
        )
    assert {trial.benchmark for trial in Read().trials} == {None}


def test_an_object_of_hundreds_of_tasks_keeps_its_own_total():
    save({"r.json": {"accuracy": 0.5, **{f"q{n}": {"passed": True} for n in range(500)}}})
    assert "`accuracy` is 0.5" in Read().refusals[0]


def test_trials_that_crashed_first_belong_to_the_model_that_the_others_name():
    for n in range(12):
        save(
            {
                f"run/t{n:02}/result.json": {
                    "task_id": f"t{n}",
                    "passed": n > 8,
                    "error": "No sandbox" if n < 6 else None,
                }
            }
        )
        save({f"run/t{n:02}/usage.json": {"model": "m", "input_tokens": 100}} if n >= 6 else {})
    assert Read().scores == [(3, 12, 12)] and {trial.model for trial in Read().trials} == {"m"}


def test_tasks_with_no_attempts_are_reported_even_if_they_come_first():
    attempts = [[{"correct": k < n % 3} for k in range(4)] if n > 2 else [] for n in range(9)]
    save(
        {
            "r.jsonl": [
                {"task_id": f"q{n}", "pass@1": 0.25 * (n % 3), "samples": each} for n, each in enumerate(attempts)
            ]
        }
    )
    read = Read()
    assert read.scores == [(6, 24, 6)] and "`samples` is empty in 3 records" in read.of(Problem)[0].reason


def test_a_preset_is_recognised_after_many_errors():
    lost = [
        {"instance_id": f"b{n}", "test_result": {}, "metadata": None, "history": None, "error": "No runtime"}
        for n in range(60)
    ]
    event = {"action": "message", "source": "agent", "message": "x"}
    metadata = {"agent_class": "CodeActAgent", "llm_config": {"model": "m"}}
    save(
        {
            "output.jsonl": [
                *lost,
                {"instance_id": "t", "test_result": {"result": True}, "metadata": metadata, "history": [event]},
            ]
        }
    )
    assert [trial.source for trial in Read().trials] == ["openhands"] * 61


def test_every_result_beside_thousands_of_trajectories_is_taken():
    save({"results.jsonl": ONE_RUN, "t.json": {}})
    results = recorded_results({row["id"]: "t.json" for row in ONE_RUN}, [str(Path("results.jsonl").resolve())])
    assert results == {row["id"]: float(row["correct"]) for row in ONE_RUN}


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
def test_records_with_hundreds_of_fields_are_read(name):
    save({name: [{f"feature_{n}": n for n in range(450)} | row for row in PLAIN]})
    assert Read().scores == ONE
