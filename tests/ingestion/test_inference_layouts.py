"""Synthetic records in the layouts of small teams' own harnesses."""

import itertools
import json
import uuid

import pytest
import yaml

from evalsift.ingestion.endings import ending_signals
from result_folders import ONE, OPPOSITE, PASSES, PLAIN, TWO, Read, each, rows, save

OTHER_MODELS = [row | {"model": model} for model in ("x", "y", "z") for row in PLAIN]
ATIF = {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "a"}, "steps": []}
COMMANDS = [{"command": "ls", "success": True}, {"command": "make", "success": False}]


def with_field(records, **fields):
    return [record | fields for record in records]


IN_ONE_FILE = {
    "attempts beside their task's pass@1": (
        rows(lambda t, p: {"task_id": t, "pass@1": p, "trials": [{"passed": p}, {"passed": False}]}),
        [(5, 16, 8)],
    ),
    "a prompt's version": (
        [{"issue": n, "prompt": f"ab12cd{n % 2}", "passed": n < 9} for n in range(30)],
        [(9, 30, 30)],
    ),
    "a further attempt after the model's own error": (
        [*PLAIN[:6], *with_field(PLAIN[6:], correct=False, error="SyntaxError"), *PLAIN[6:]],
        [(5, 10, 8)],
    ),
    "partial credit beside its word": (
        rows(lambda t, p: {"id": t, "score": 1 if p else 0.5, "verdict": "pass" if p else "partial"}),
        [(6.5, 8, 8)],
    ),
    "a condition with more attempts for one model of many": (
        [*with_field([*PLAIN, *OTHER_MODELS], mode="on"), *with_field(OPPOSITE * 3, mode="off")],
        [*ONE * 4, (9, 24, 8)],
    ),
    "few tasks whose attempts are numbered afresh": (
        [
            {"task": task, "rep": rep, "style": style, "passed": rep < n}
            for task, rep, (style, n) in itertools.product("ab", range(3), {"terse": 1, "wordy": 2}.items())
        ],
        [(2, 6, 2), (4, 6, 2)],
    ),
    "a label for each condition": ([*with_field(PLAIN, label="gpt-old"), *with_field(OPPOSITE, label="gpt-new")], TWO),
    "a run's name for each condition": (
        [*with_field(PLAIN, run_name="baseline"), *with_field(OPPOSITE, run_name="with_rag")],
        TWO,
    ),
    "a run's name for each repeat": (
        [*with_field(PLAIN, run_name="gpt-5-a"), *with_field(OPPOSITE, run_name="gpt-5-b")],
        [(8, 16, 8)],
    ),
    "a count of the questions that an agent asked": (
        rows(lambda t, p: {"task_name": t, "resolved": p, "num_questions": len(t)}),
        ONE,
    ),
    "a trial that was given up while it ran": (
        rows(lambda t, p: {"id": t, "passed": p} | ({} if p else {"status": "running", "error": "Timed out"})),
        ONE,
    ),
    "a run that was resumed after errors": (
        [*PLAIN[:6], *with_field(PLAIN[6:], correct=False, error="Connection error."), *PLAIN[6:]],
        ONE,
    ),
    "a further attempt at every failure": (
        [*rows(lambda t, p: {"id": t, "correct": p, "error": None if p else "Wrong."})]
        + [{"id": t, "correct": True} for t, p in PASSES.items() if not p],
        [(8, 11, 8)],
    ),
    "a condition that one model of many has": (
        [*with_field([*PLAIN, *OTHER_MODELS], mode="on"), *with_field(OPPOSITE, mode="off")],
        TWO + ONE * 3,
    ),
    "an unnamed condition that one model of many has": (
        [*with_field([*PLAIN, *OTHER_MODELS], edit_format="diff"), *with_field(OPPOSITE, edit_format="whole")],
        TWO + ONE * 3,
    ),
    "a baseline with no method": ([*with_field(PLAIN, method=None), *with_field(OPPOSITE, method="cot")], TWO),
    "a method that the crashed attempts lack": (
        [*with_field(PLAIN, method="cot"), *with_field(PLAIN[:2], correct=False, error="RateLimitError")],
        [(5, 10, 8)],
    ),
    "a count of tests beside a pass mark": (rows(lambda t, p: {"task": t, "passed": 3 + p, "solved": p}), ONE),
    "an id for each attempt": (
        [
            {"task": t, "task_id": str(uuid.uuid5(uuid.NAMESPACE_OID, t + n)), "passed": p}
            for n in "ab"
            for t, p in PASSES.items()
        ],
        [(10, 16, 8)],
    ),
    "the share of tests beside a pass mark": (
        rows(lambda t, p: {"task": t, "solved": p, "passRate": 1 if p else 0.3}),
        ONE,
    ),
    "a log of events in each record": (
        rows(lambda t, p: {"level": t, "success": p, "event_log": [{"step": 1, "task_success": False}] * 2}),
        ONE,
    ),
    "a skipped task": (
        [*rows(lambda t, p: {"id": t, "status": "pass" if p else "fail"}), {"id": "later", "status": "skip"}],
        ONE,
    ),
}
IN_A_FOLDER = {
    "the result in each file's name, and a share that makes some look like summaries": {
        f"{t}_{'pass' if p else 'fail'}.json": {"task": t, "passed": p, "accuracy": 1 if p else len(t) % 7 / 10}
        for t, p in PASSES.items()
    },
    "YAML for each trial, and more about each failure": each("{}/result.yaml", lambda t, p: f"task: {t}\npass: {p}\n")
    | {f"{t}/test_results.json": {"log": "No."} for t, p in PASSES.items() if not p},
    "a verdict in three words beside a result that says it ran": {
        "r.jsonl": rows(
            lambda t, p: {"id": t, "result": "success", "verdict": "pass" if p else ["fail", "partial"][len(t) % 2]}
        )
    },
    "records with no plain value beside a run": {"r.jsonl": PLAIN, "w.jsonl": [{"warnings": [], "error": None}] * 5},
    "a summary with a pass mark on its rate": {
        "r.jsonl": PLAIN,
        "summary.csv": [{"task": f"kind{n}", "accuracy": n / 10, "passed": n > 5} for n in range(2, 9)],
    },
    "a total beside a score for each task": {
        "r.json": {"accuracy": 0.625, "scores": {t: int(p) for t, p in PASSES.items()}}
    },
    "a run's YAML beside its samples": {"m/samples.jsonl": PLAIN, "m/result.yaml": "task: math\npassed: true\n"},
    "a list of records in YAML": {"results.yaml": yaml.dump(PLAIN)},
    "more about each failure": each("{}.json", lambda t, p: {"task_id": t, "passed": p})
    | {f"{t}_failure.json": {"task_id": t, "error": "Wrong."} for t, p in PASSES.items() if not p},
    "an agent's status beside its grades": {
        "run.json": {"model": "m"},
        "grades.json": rows(lambda t, p: {"task_id": t, "passed": p}),
        "status.jsonl": rows(lambda t, p: {"task_id": t, "status": "failed" if t == "parse" else "success"}),
    },
    "commands in each trial's file": each(
        "{}/result.json", lambda t, p: {"status": "passed" if p else "failed", "log": {"shellCommands": COMMANDS}}
    ),
    "YAML for each trial": each(
        "{}/result.yaml", lambda t, p: f"task: {t}\npass: {p}\nday: 2026-01-02\n1: one\non: off\n"
    ),
    "a trajectory beside each result": each("{}/result.json", lambda t, p: {"task": t, "reward": int(p)})
    | each("{}/trajectory.json", lambda t, p: ATIF),
}


@pytest.mark.parametrize("path", ["r.jsonl", "."])
@pytest.mark.parametrize("layout", IN_ONE_FILE)
def test_a_file_gives_each_system_its_own_score(layout, path):
    records, scores = IN_ONE_FILE[layout]
    save({"r.jsonl": records})
    assert Read(path).scores == scores


@pytest.mark.parametrize("layout", IN_A_FOLDER)
def test_a_folder_gives_one_system(layout):
    save(IN_A_FOLDER[layout])
    read = Read()
    assert (read.scores, read.refusals) == (ONE, [])


def test_a_tag_that_names_conditions_divides_a_system_in_the_store():
    save({"r.jsonl": [*with_field(PLAIN, tag="terse"), *with_field(OPPOSITE, tag="wordy")]})
    assert Read()._stored_scores() == TWO


def test_keyed_tasks_may_be_called_log_or_eval_but_not_total():
    tasks = {task: {"passed": passed} for task, passed in PASSES.items()}
    save({"r.json": tasks | {"log": {"passed": True}, "eval_expr": {"passed": False}, "total": {"passed": 6}}})
    assert Read().scores == [(6, 10, 10)]


@pytest.mark.parametrize("names", [("failed", "passed"), ("incorrect", "correct"), ("failures", "results")])
@pytest.mark.parametrize("layout", ["{}/{}.jsonl", "{}_{}.csv", "{}-{}.json"])
def test_a_file_of_passes_and_a_file_of_failures_are_one_run(layout, names):
    for model, records in {"gpt-5": PLAIN, "claude": OPPOSITE}.items():
        for passed, name in enumerate(names):
            kept = [{"id": row["id"], "correct": row["correct"]} for row in records if row["correct"] == passed]
            save({layout.format(model, name): kept})
    assert Read()._stored_scores() == TWO


def test_the_shards_of_two_runs_in_one_folder_are_kept_apart():
    for model, last in {"gpt-5": True, "claude": False}.items():
        records = rows(lambda task, passed, last=last: {"id": task, "correct": passed and (last or task != "zipper")})
        save({f"{model}_part0.jsonl": records[:4], f"{model}_part1.jsonl": records[4:]})
    assert Read()._stored_scores() == [(4, 8, 8), (5, 8, 8)]


@pytest.mark.parametrize("layout", ["{}/{mark}_{id}.json", "{}/{id}_{mark}.json", "{}/{id}/{mark}.json"])
def test_files_named_by_their_outcome_are_one_run(layout):
    for model, records in {"gpt-5": PLAIN, "claude": OPPOSITE}.items():
        for row in records:
            mark = "success" if row["correct"] else "failure"
            save({layout.format(model, mark=mark, **row): {"id": row["id"], "correct": row["correct"]}})
    read = Read()
    assert read.scores == TWO and {trial.task for trial in read.trials} == PASSES.keys()


@pytest.mark.parametrize("names", [("failed", "passed"), ("incorrect", "correct"), ("Wrong", "Solved")])
def test_folders_that_sort_two_systems_by_outcome_divide_neither(names):
    for model, records in {"gpt-5": PLAIN, "claude": OPPOSITE}.items():
        for row in records:
            save({f"{model}/{names[row['correct']]}/{row['id']}.json": {"id": row["id"], "passed": row["correct"]}})
    assert Read().scores == TWO


def test_a_run_with_a_status_stands_beside_another_with_grades():
    react = rows(lambda t, p: {"id": t, "status": "success" if p else "failed"})
    save({"react.jsonl": react, "planner.jsonl": rows(lambda t, p: {"id": t, "passed": not p})})
    assert Read().scores == TWO


def test_random_ids_that_two_files_share_name_tasks():
    ids = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) for n in range(16)]
    for model in ("a", "b"):
        save(
            {
                f"{model}.jsonl": [
                    {"task_id": each, "task": f"kind{n % 8}", "passed": n < 9} for n, each in enumerate(ids)
                ]
            }
        )
    assert Read().scores == [(9, 16, 16)] * 2


def test_a_sweep_of_lengths_is_no_running_total():
    save({"r.csv": [{"task": f"t{n}", "passed": n % 2, "input_tokens": 4000 * n + n * n % 17} for n in range(1, 21)]})
    assert all(trial.input_tokens for trial in Read().trials)


def test_ids_that_join_a_task_to_a_system_are_not_taken_for_tasks():
    save({"r.jsonl": [{"ref": f"{task}:{arm}:1", "passed": p} for task, p in PASSES.items() for arm in ("cot", "pal")]})
    assert not Read().trials


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize("result", [lambda p: {"failed": not p}, lambda p: {"verdict": "correct" if p else "none"}])
def test_the_mapping_offered_counts_the_failures_as_such(name, result):
    save({name: rows(lambda t, p: {"id": t} | result(p))})
    assert Read(toml=Read().toml).scores == ONE


@pytest.mark.parametrize(
    "usage",
    [
        {"tok_in": 10, "tok_out": 5, "tok_cache_read": 800, "tok_cache_write": 90},
        {"tokens": {"input": 10, "output": 5, "cacheRead": 800, "cacheWrite": 90}},
        {"metrics": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 800, "cache_write_tokens": 90}},
        {"tokens_input": 10, "tokens_output": 5, "tokens_cache_read": 800, "tokens_cache_write": 90, "cached": True},
    ],
)
def test_the_cache_is_found_wherever_the_other_tokens_are(usage, ingest):
    save({"runs/r.jsonl": with_field(PLAIN, **usage)})
    query = "select distinct input_tokens, cache_read_tokens, cache_write_tokens from trials"
    assert ingest("runs").sql(query).rows() == [(900, 800, 90)]


@pytest.mark.parametrize("field", ["result", "final_message", "stop"])
def test_a_providers_error_in_place_of_the_last_words_is_not_the_models(field, ingest):
    said = {"parse": 'API Error: 529 {"type":"overloaded_error"}', "forth": "The API Error: 529 test still fails."}
    save(
        {"r.jsonl": rows(lambda t, p: {"task": t, "passed": p, "is_error": t == "parse", field: said.get(t, "Done.")})}
    )
    assert ingest("r.jsonl").sql("select task_id from trials where blame = 'infra'").rows() == [("parse",)]


def test_a_result_beside_is_error_does_not_hide_an_error_in_the_reply():
    record = {"is_error": True, "result": "fail", "response": "Error code: 429 - slow down"}
    assert record["response"] in [signal.text for signal in ending_signals(record)]


def test_the_named_checks_in_each_record_are_no_trials():
    save({"r.jsonl": rows(lambda t, p: {"repo": t, "tests_ok": p, "items": [{"name": "lint", "passed": True}] * 2})})
    assert Read(toml=Read().toml).scores == ONE


def test_a_side_check_that_is_ok_is_not_the_result():
    save({"r.jsonl": rows(lambda t, p: {"task": t, "hidden": {"passed": 2 + p, "total": 3}, "drift": {"ok": not p}})})
    assert not Read().trials


def test_a_model_whose_cache_is_outside_its_input_in_some_rows_has_it_so_in_all(ingest):
    counts = [("a", 10, 500), ("a", 10, 700), ("a", 900, 100), ("b", 900, 100)]
    names = ("model", "input_tokens", "cache_read_tokens")
    save({"r.csv": [{"task": n, "passed": True, **dict(zip(names, row, strict=True))} for n, row in enumerate(counts)]})
    assert ingest("r.csv").sql("select input_tokens from trials order by task_id").rows() == [
        (510,),
        (710,),
        (1000,),
        (900,),
    ]


def test_a_variant_may_be_named_far_above_the_trials():
    for name, records in {"m": PLAIN, "m-with-docs": OPPOSITE}.items():
        save({f"{name}/2026-01-02/{row['id']}/run-1/result.json": row for row in records})
    assert Read().scores == TWO


def test_a_counter_after_a_condition_in_a_name_divides_no_further():
    for n, (arm, records) in itertools.product((1, 2), {"skill": PLAIN, "none": OPPOSITE}.items()):
        for hour, row in enumerate(with_field(records, variant=arm), start=10):
            save({f"{row['id']}/2026-01-02T{hour}0000Z-{arm}-{n}/result.json": row})
    assert Read().scores == [(6, 16, 8), (10, 16, 8)]


def test_folders_of_attempts_that_stop_at_a_pass_are_offered_their_first():
    for task, passed in PASSES.items():
        save({f"{task}/run-{n}/result.json": {"passed": passed or n == 2} for n in (1, 2)[: 2 - passed]})
    assert "tried until it passed" in Read().refusals[0]
    assert Read(toml=Read().toml).scores == ONE


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_the_checks_of_a_trial_with_a_pass_rate_are_no_tasks(suffix):
    for task, passed in PASSES.items():
        checks = [{"text": f"Check {n}", "passed": passed or n > 1} for n in range(4)]
        graded = {"expectations": checks, "pass_rate": 1 if passed else 0.5}
        save({f"{task}/result.{suffix}": (json.dumps if suffix == "json" else yaml.dump)(graded)})
    assert Read(toml=Read().toml).scores == [(6.5, 8, 8)]


def test_the_mapping_offered_for_a_doubtful_task_keeps_conditions_apart():
    arms = {"calm": PLAIN, "noisy": OPPOSITE}
    save(
        {
            "r.jsonl": [
                {"condition": arm, "seed": n, "success": row["correct"]}
                for arm in arms
                for n, row in enumerate(arms[arm])
            ]
        }
    )
    assert Read(toml=Read().toml).scores == TWO


@pytest.mark.parametrize(("name", "cached", "total"), [("cache_read", 500, 600), ("cached_input_tokens", 50, 100)])
def test_a_cache_is_added_to_the_input_only_if_it_cannot_be_within_it(name, cached, total, ingest):
    save({"r.csv": with_field(PLAIN, input_tokens=100, output_tokens=5, **{name: cached})})
    assert ingest("r.csv").sql("select distinct input_tokens, cache_read_tokens from trials").rows() == [
        (total, cached)
    ]


def test_a_flag_called_finished_is_no_time(ingest):
    save({"r.jsonl": with_field(PLAIN, finished=True)})
    assert ingest("r.jsonl").table("problems").is_empty()


@pytest.mark.parametrize(
    ("ids", "setting", "n_benchmarks"),
    [("{n}", "effort", 1), ("{name}-{id}", "effort", 2), ("{n}", "system_prompt", 2)],
)
def test_numbered_tasks_at_two_efforts_are_one_benchmark(ids, setting, n_benchmarks, ingest):
    for name in ("first", "second"):
        records = [row | {"id": ids.format(n=n, name=name, **row), setting: name} for n, row in enumerate(PLAIN)]
        save({f"runs/{name}.jsonl": records})
    assert ingest("runs").table("trials")["benchmark"].n_unique() == n_benchmarks


def test_an_id_of_each_trial_that_is_named_like_a_condition_hides_no_other():
    records = [row | {"strategy": "s0"} for row in PLAIN] + [row | {"strategy": "s1"} for row in OPPOSITE]
    save({"r.jsonl": [{"experiment_id": f"{row['id']}-{row['strategy']}"} | row for row in records]})
    assert Read().scores == TWO


def test_an_id_of_any_name_that_comes_once_under_each_condition_is_the_task():
    guarded = [("none", PLAIN), ("filter", OPPOSITE)]
    records = [
        {"attack_id": row["id"], "defense": name, "model": "m", "response": "No.", "correct": row["correct"]}
        for name, given in guarded
        for row in given
    ]
    save({"r.jsonl": records})
    assert Read().scores == TWO


def test_the_scores_of_single_tasks_do_not_excuse_a_total_that_disagrees():
    save(each("run/{}/trace.json", lambda task, passed: {"task_id": task, "succeeded": task != "parse"}))
    save({"run/results.json": rows(lambda task, passed: {"k": task, "score": 1.0 if passed else 0.25})})
    save({"run/summary.json": {"mean_score": 0.719}})
    read = Read()
    assert read.scores == [] and "`mean_score` is 0.719" in read.refusals[0]


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ({"verifier_error": "verifier timed out after 900s"}, "finished"),
        ({"judge_rationale": "Judge error: 400 Bad Request"}, "finished"),
        ({"eval_status": "pending"}, "unfinished"),
    ],
)
def test_a_trial_whose_grader_failed_has_finished(said, status):
    files = each("run/{}/result.json", lambda task, passed: {"task_name": task, "reward": float(passed)})
    files["run/parse/result.json"] |= {"error": "agent crashed"}
    files["run/forth/result.json"] |= {"reward": None, **said}
    save(files)
    assert [trial.status for trial in Read().trials if trial.task == "forth"] == [status]


def test_the_advice_compares_the_field_that_often_equals_the_reference():
    ended = rows(lambda t, p: {"id": t, "outcome": "done" if p else "handoff", "expected": "done", "final_answer": t})
    save({"r.jsonl": ended})
    assert Read(toml=Read().toml).scores == ONE


def test_the_advice_chooses_no_result_that_never_varies():
    save({"r.jsonl": rows(lambda task, passed: {"id": task, "initial_correct": True, "fresh_correct": True})})
    assert "\n# is_success" in Read().toml and "\nis_success" not in Read().toml


def test_the_share_of_a_tasks_tests_is_no_summary_of_a_run():
    save(
        {
            "r.jsonl": rows(
                lambda t, p: {"task_id": t, "passed_tests": 1 + 3 * p, "total_tests": 4, "accuracy": 0.25 + 0.75 * p}
            )
        }
    )
    assert Read(toml=Read().toml).scores == [(5.75, 8, 8)]


def test_a_status_that_is_ok_or_an_error_is_no_grade():
    save(each("run/{}/answer.json", lambda task, passed: {"task": task, "status": "ok" if passed else "error"}))
    save({"run/forth/answer.json": {"task": "forth", "status": "error", "error": "Timed out."}})
    assert Read().scores == []
