"""SWE-bench: each trap of the format on real runs, and the joining of the harnesses' own layouts on synthetic ones."""

import json
import shutil

import pytest

import evalsift
from evalsift.ingestion.readers import swe_bench
from other_formats import EVERY_TRIAL, generate, identities, one, rows, signals
from support import CORPUS, needs_corpus

QWEN = "run = 'run_qwen_20_216375'"
A, B, C, D = (f"acme__lib-{number}" for number in range(1, 5))
write, write_report = generate.write, generate.write_swe_bench_report
write_trajectory, write_predictions = generate.write_mini_trajectory, generate.write_predictions


@pytest.fixture
def corpus(corpus_store):
    return corpus_store("swe-bench")


def test_instances_that_were_never_submitted_are_in_no_denominator_but_the_planned_one(corpus):
    counts = corpus.report("denominators", where=QWEN).select("n_passed", "n_planned", "n_attempted", "n_graded")
    assert counts.rows() == [(10, 500, 20, 13)]
    assert rows(corpus, f"select reason, count(*) from uncounted_trials where {QWEN} group by all") == [
        ("never_attempted", 480)
    ]


def test_a_run_graded_twice_counts_once_and_a_verdict_beats_a_failed_grading(corpus):
    assert rows(corpus, f"select count(*), sum(reward) from trials where {QWEN}") == [(20, 10)]
    reported = f"select value from reported_scores join runs using (run_id) where {QWEN} order by value"
    assert rows(corpus, reported) == [(0,), (0.02,)]


def test_a_grading_failure_is_no_wrong_answer(corpus):
    errors = "select reward, blame, count(*) from trials where run = 'run_qwen_100_batch1' and phase = 'verifier'"
    assert rows(corpus, f"{errors} group by all") == [(None, "unknown", 38)]
    assert rows(corpus, "from trials where reward is null and cause = 'wrong_answer'") == []


def test_a_patch_that_does_not_apply_is_the_agents(corpus):
    failed = rows(corpus, "select task_id, blame, error_message from trials where error_type = 'patch_apply_failed'")
    by_task = {task: (blame, message) for task, blame, message in failed}
    assert by_task["astropy__astropy-14369"] == ("model", "The prediction holds no diff.")
    assert by_task["google__gson-1787"][0] == "model"
    assert "Hunk #1 FAILED" in by_task["google__gson-1787"][1]


def test_an_empty_patch_shows_its_cause(corpus):
    assert one(corpus, f"{QWEN} and task_id = 'astropy__astropy-14096'")["cause"] == "context_window"
    assert one(corpus, f"{QWEN} and task_id = 'astropy__astropy-13398'")["cause"] == "context_window"  # no trajectory
    assert one(corpus, "run = 'run_qwen_100_d_219594'")["blame"] == "infra"
    assert one(corpus, "run like '011_boto%'")["error_message"].startswith("RetryError[")


def test_launches_that_were_run_again_are_kept_as_superseded(corpus):
    again = "select count(*), sum(trials.reward) from uncounted_trials as erased join trials using (run_id, task_id)"
    assert rows(corpus, f"{again} where erased.reason = 'superseded'") == [(15, 13)]
    assert rows(
        corpus, "select distinct error_type, blame <> 'model' from uncounted_trials where reason = 'superseded'"
    ) == [("RetryError", True)]


def test_the_cost_is_the_instances_and_a_trial_at_its_limit_can_pass(corpus):
    passed = one(corpus, "model = 'gpt-4o-2024-05-13' and task_id = 'fasterxml__jackson-databind-4486'")
    assert passed["reported_cost_usd"] == pytest.approx(1.58947)
    assert (passed["is_success"], passed["error_type"], passed["input_tokens"]) == (True, "exit_cost", 155_302)


def test_instances_with_no_trajectory_have_their_runs_configuration(corpus):
    configurations = "select count(*), min(limits) from trials where run = 'gemini-3-pro' group by settings, limits"
    assert rows(corpus, configurations) == [(500, '{"cost_limit":3.0,"step_limit":250.0}')]


def test_a_cost_of_zero_is_unknown(corpus):
    unpriced = one(corpus, "run = 'run_gemma4_20_h200'")
    assert (unpriced["reported_cost_usd"], unpriced["n_model_calls"], unpriced["cause"]) == (None, 250, "turn_limit")


def test_rejected_replies_count_toward_usage(corpus):
    rejected = one(corpus, "run = 'smoke_run8'")
    assert (rejected["input_tokens"], rejected["output_tokens"]) == (1650 + 1781 + 1912, 129 + 282 + 202)


def test_the_final_report_is_followed_and_a_log_that_disagrees_is_reported(corpus):
    assert rows(corpus, "select count(*) from trials where run like '%gpt-4o-mini%'") == [(1,)]
    assert "databind-4486 is resolved here but incomplete" in one(corpus, "true", "problems")["reason"]
    assert rows(corpus, "select count(reward) from trials where run like '%haiku%'") == [(48,)]


def test_interrupted_trajectories_are_uncounted_but_keep_their_spend(corpus):
    interrupted = one(corpus, "task_id like '%core-1172' and reason = 'unfinished'", "uncounted_trials")
    assert interrupted["reported_cost_usd"] == pytest.approx(1.05679)


def test_fenced_commands_are_tool_calls_with_their_exit_codes_and_usage_adds_up(corpus):
    solved = one(corpus, "run = 'gemini-3-pro' and task_id = 'django__django-10999'")
    calls = f"from tool_calls where trial_id = '{solved['trial_id']}'"
    assert rows(corpus, f"select count(*), count(recorded_exit_code), min(name) {calls}") == [(18, 17, "bash")]
    costs = f"select sum(reported_cost_usd) from model_calls where trial_id = '{solved['trial_id']}'"
    assert rows(corpus, costs)[0][0] == pytest.approx(solved["reported_cost_usd"])


@needs_corpus
def test_any_path_into_a_real_run_gives_the_same_trials(corpus, ingest):
    root = CORPUS / "swe-bench"
    paths = {
        root / "local-vllm" / "sb-cli-reports" / "swe-bench_verified__test__run_qwen_20_216375.json": 20,
        root / "local-vllm" / "runs" / "run_qwen_20_216375": 0,
        root / "local-vllm" / "runs" / "smoke": 5,
        root / "gemini-3-pro" / "trajs" / "django__django-10999": 1,
        root / "java" / "20240825_SWE-agent_deepseek-chat-v2" / "trajs" / "google__gson-1787.traj": 1,
        root / "java" / "20240825_SWE-agent_gpt-4o-2024-05-13" / "results" / "results.json": 85,
        root / "haiku-subset" / "run_evaluation": 50,
    }
    part = identities(ingest(list(paths)))
    assert len(part) == sum(paths.values())
    assert part <= identities(corpus)


def solve(folder, names, patch="new"):
    for name in names:
        write_trajectory(folder, name, patch=generate.DIFF.format(patch))
    write_predictions(folder / "preds.json", dict.fromkeys(names, generate.DIFF.format(patch)))


def grade(workspace, run_id, name, resolved, patch="new"):
    folder = workspace / "logs" / "run_evaluation" / run_id / "synthetic__model-m" / name
    write(folder / "patch.diff", generate.DIFF.format(patch))
    if resolved is not None:
        tests = {"FAIL_TO_PASS": {"success": ["test_a"], "failure": [] if resolved else ["test_b"]}}
        write(folder / "report.json", {name: {"patch_exists": True, "resolved": resolved, "tests_status": tests}})
    return folder


def write_swe_agent_run(folder):
    config = json.dumps({"agent": {"model": {"name": "acme/large", "per_instance_cost_limit": 2.0}}})
    steps = [
        {"response": "Look.", "action": "ls", "observation": "lib.py", "execution_time": 0.5},
        {"response": "Open.", "action": "str_replace_editor view lib.py", "observation": "old"},
    ]
    stats = {"total_cost": 50.0, "instance_cost": 2.1, "tokens_sent": 900, "tokens_received": 20, "api_calls": 2}
    info = {"exit_status": "submitted (exit_cost)", "submission": generate.DIFF, "model_stats": stats}
    write(folder / A / f"{A}.traj", {"trajectory": steps, "info": info, "replay_config": config})
    write_report(folder / "results.json", resolved=[A])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")

    harness = root / "harness"  # two seeds of one model, whose folders are not named after their run ids
    for seed, resolved in (("1", [A]), ("2", [A, B])):
        solve(harness / "out" / f"seed-{seed}", [A, B, C], patch=seed)
        report = {"resolved": resolved, "unresolved": [B][: 2 - len(resolved)], "error": [C], "incomplete": [D]}
        write_report(harness / f"synthetic__model-m.try.{seed}.json", **report)
        for name in (A, B):
            write(grade(harness, f"try.{seed}", name, name in resolved, seed) / "test_output.txt", "1 failed")
        log = f"2026-03-02 09:00:00,000 - INFO - Traceback\nEvaluationError: {C}: Test timed out after 9 seconds.\n"
        write(grade(harness, f"try.{seed}", C, None, seed) / "run_instance.log", log)

    for seed in ("x", "y"):  # nothing tells which of these was graded
        solve(root / "ambiguous" / f"guess-{seed}", [A])
    write_report(root / "ambiguous" / "synthetic__model-m.guess.json", resolved=[A])

    solve(root / "same-ids" / "only-output", [A, B])
    write_report(root / "same-ids" / "synthetic__model-m.local.json", resolved=[A], unresolved=[B])
    write_report(root / "same-ids" / "other__model.local.json", resolved=[A, B])

    solve(root / "regraded" / "twice", [A, B, C])
    write_report(root / "regraded" / "synthetic__model-m.twice.json", resolved=[A, B], error=[C])
    hosted = root / "regraded" / "sb-cli-reports" / "swe-bench_lite__test__twice.json"
    write_report(hosted, unresolved=[A], failed=[B], pending=[C])

    write_trajectory(root / "ungraded", A)
    write_trajectory(root / "ungraded", B, "LimitsExceeded")

    solve(root / "grading" / "half-graded", [A, B])
    write_trajectory(root / "grading" / "half-graded", C, "LimitsExceeded", cost=1.5)
    grade(root / "grading", "half-graded", A, True)

    solve(root / "damaged", [A, B])
    write(root / "damaged" / A / f"{A}.traj.json", '{"info": {"exit_status": "Subm')
    report = write_report(root / "damaged" / "report.json", resolved=[A], unresolved=[B], error=[C])
    hint = {"infra_failure_ids": [C], "failure_reasons": {C: "container_unavailable"}}
    write(report, json.loads(report.read_text()) | hint)

    entry = root / "20260302_listed"
    write(entry / "results" / "results.json", {"no_generation": [C], "no_logs": [], "resolved": [A]})
    write(entry / "metadata.yaml", "info:\n  name: Listed + M\n")
    shutil.copytree(entry, root / "20260302_no_predictions")
    write_predictions(entry / "all_preds.jsonl", {A: generate.DIFF, B: generate.DIFF})

    write_trajectory(root / "relaunched", A)
    write_report(root / "relaunched" / "results.json", resolved=[A], empty_patch=[B])
    write(root / "relaunched" / "exit_statuses_999.5.yaml", f"instances_by_exit_status:\n  RetryError: [{A}]\n")
    write(
        root / "relaunched" / "exit_statuses_1000.5.yaml",
        f"instances_by_exit_status:\n  Submitted: [{A}]\n  OSError: [{B}]\n",
    )
    log = "2026-03-02 09:00:00,000 - m - ERROR - Error processing instance {}: {}\nTraceback (most recent call last):\n"
    write(
        root / "relaunched" / "minisweagent.log",
        log.format(A, "gave up")
        + "tenacity.RetryError: gave up\n"
        + log.format(B, "no image")
        + '  File "a.py", line 1, in get_sb_environment\nOSError: no image\n',
    )
    shutil.copytree(root / "relaunched", root / "z-copy" / "relaunched")

    write_swe_agent_run(root / "swe-agent")
    write(root / "array" / "preds.jsonl", [{"instance_id": A, "model_patch": generate.DIFF}])
    write(root / "stray" / "results.jsonl", json.dumps({"instance_id": A, "model_patch": "", "resolved": False}))
    return root


@pytest.fixture(scope="module")
def store(root, tmp_path_factory):
    return evalsift.ingest(root, tmp_path_factory.mktemp("store"))


def outcomes(store, folder):
    found = f"select task_id, coalesce(reason, reward::varchar, error_type) from {EVERY_TRIAL}"
    return sorted(rows(store, f"{found} where path like '%/{folder}%'"))


def test_the_harness_logs_tell_two_seeds_apart_by_their_patches(store):
    assert outcomes(store, "seed-1") == [(A, "1.0"), (B, "0.0"), (C, "tests_timed_out")]
    assert outcomes(store, "seed-2") == [(A, "1.0"), (B, "1.0"), (C, "tests_timed_out")]
    failed = one(store, f"run = 'try.1' and task_id = '{B}'")
    assert (failed["system"], failed["input_tokens"], failed["cache_read_tokens"]) == (
        "mini-swe-agent / model-m",
        900,
        400,
    )
    assert signals(store, failed)["verifier_output", "test_output.txt"] == "1 failed"
    assert signals(store, failed)["patch", None].startswith("diff --git")
    tests = f"select value, explanation from scores where trial_id = '{failed['trial_id']}' and key = 'FAIL_TO_PASS'"
    assert rows(store, tests) == [(0.5, "test_b")]


def test_an_ambiguous_report_is_joined_to_nothing(store):
    assert outcomes(store, "ambiguous") == [(A, "1.0"), (A, "unfinished"), (A, "unfinished")]


def test_the_model_and_the_instances_join_a_report_to_the_only_solving_that_fits(store):
    assert outcomes(store, "only-output") == [(A, "1.0"), (B, "0.0")]
    assert rows(store, "select count(*), count(input_tokens) from trials where system = 'other__model.local'") == [
        (2, 0)
    ]


def test_two_reports_on_one_run_count_once_and_their_disagreement_is_reported(store):
    assert outcomes(store, "regraded") == [(A, "1.0"), (B, "1.0"), (C, "grading_error")]
    assert f"{A} is unresolved here but resolved" in one(store, "kind = 'conflict'", "problems")["reason"]


def test_a_run_that_awaits_grading_has_no_score(store):
    assert outcomes(store, "ungraded") == [(A, "unfinished"), (B, "unfinished")]
    assert store.report("denominators", by="run", where="run = 'ungraded'")["planned_rate"].to_list() == [None]


def test_predictions_alone_are_read_only_under_their_usual_names(store):
    assert outcomes(store, "array") == [(A, "unfinished")]
    assert outcomes(store, "stray") == []


def test_a_run_being_graded_counts_what_is_settled(store):
    assert outcomes(store, "half-graded") == [(A, "1.0"), (B, "unfinished"), (C, "LimitsExceeded")]
    assert one(store, f"run = 'half-graded' and task_id = '{C}'")["cause"] == "cost_limit"


def test_a_broken_trajectory_keeps_its_verdict_and_the_harnesss_hint_is_kept(store):
    assert outcomes(store, "damaged") == [(A, "1.0"), (B, "0.0"), (C, "grading_error")]
    assert "cut off" in one(store, "path like '%damaged%'", "problems")["reason"]
    hinted = one(store, f"run = 'damaged' and task_id = '{C}'")
    assert signals(store, hinted)["score_reason", "infra_failure"] == "container_unavailable"


def test_a_list_of_the_resolved_alone_gives_no_score_without_the_predictions(store):
    assert outcomes(store, "20260302_listed") == [(A, "1.0"), (B, "0.0"), (C, "empty_patch")]
    assert rows(store, "select distinct system from trials where run = '20260302_listed'") == [("Listed + M",)]
    assert outcomes(store, "20260302_no_predictions") == []
    assert "all_preds.jsonl" in one(store, "path like '%no_predictions%'", "problems")["reason"]


def test_launches_are_ordered_by_time_explained_by_the_log_and_counted_once_when_copied(store):
    assert outcomes(store, "relaunched") == [(A, "1.0"), (A, "superseded"), (B, "OSError")]
    lost = one(store, "error_type = 'OSError'")
    assert (lost["phase"], lost["error_message"]) == ("environment_setup", "no image")


def test_swe_agent_steps_become_tool_calls(store):
    solved = one(store, "agent = 'swe-agent'")
    assert (solved["model"], solved["reported_cost_usd"], solved["n_model_calls"]) == ("large", 2.1, 2)
    assert ("limit", "cost") in signals(store, solved)
    calls = f"select name, output from tool_calls where trial_id = '{solved['trial_id']}' order by seq"
    assert rows(store, calls) == [("bash", "lib.py"), ("str_replace_editor", "old")]


def test_the_planned_denominator_can_be_supplied_but_not_below_the_attempts(store):
    def planned_rate(planned):
        return store.report("denominators", where="run = 'try.2'", planned=planned)["planned_rate"].item()

    assert [planned_rate(planned) for planned in (0, 10, 2)] == [0.5, 0.2, None]


def test_a_trajectory_and_a_report_named_alone_agree_with_the_whole(store, root, ingest):
    part = ingest(
        [root / "harness" / "out" / "seed-1" / B / f"{B}.traj.json", root / "harness" / "synthetic__model-m.try.2.json"]
    )
    assert len(identities(part)) == 4
    assert identities(part) <= identities(store)


def test_grading_a_run_after_it_was_ingested_neither_repeats_a_trial_nor_its_cost(ingest, tmp_path):
    solve(tmp_path / "late", [A, B])
    ingest(tmp_path)
    write_report(tmp_path / "synthetic__model-m.late.json", resolved=[A], unresolved=[B])
    store = ingest(tmp_path)
    assert outcomes(store, "late") == [(A, "1.0"), (B, "0.0")]
    assert rows(store, "select count(*) from runs") == [(1,)]


@pytest.mark.parametrize("given", [".", "runs/deep/late"])
def test_a_run_is_joined_to_its_grading_however_many_folders_lie_beside_them(ingest, tmp_path, monkeypatch, given):
    monkeypatch.setattr(swe_bench, "_MAX_FOLDERS", 1)
    solve(tmp_path / "work/runs/deep/late", [A, B])
    for name in (A, B):
        grade(tmp_path / "work", "late", name, resolved=name == A)
    store = ingest(tmp_path / "work" / given)
    assert rows(store, "select count(*), sum(reward), count(n_messages), count(distinct run_id) from trials") == [
        (2, 1, 2, 1)
    ]


def test_a_copy_of_a_run_that_was_saved_another_way_is_counted_once(tmp_path, ingest):
    solve(tmp_path / "runs" / "a" / "run", [A])
    write_report(tmp_path / "runs" / "a" / "run" / "results.json", resolved=[A])
    copy = shutil.copytree(tmp_path / "runs" / "a", tmp_path / "runs" / "b")
    (path,) = copy.rglob("*.traj.json")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True), newline="\r\n")
    store = ingest(tmp_path / "runs")
    assert store.table("trials").height == 1
    assert store.table("uncounted_trials")["reason"].to_list() == ["duplicate"]
