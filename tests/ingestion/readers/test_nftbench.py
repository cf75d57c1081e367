"""The NFTBench reader, on trees written by hand."""

import json
import shutil

import pytest

import evalsift
from evalsift.ingestion.readers.nftbench.bank import is_bank, read_bank
from nftbench_support import OUTAGE, SPEND_CAP, turn, write_bank, write_episode, write_lines, write_seed
from support import cli, write_json

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.5}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("nftbench")
    seed = write_seed(root)
    anthropic = {
        "input_tokens": 5,
        "cache_read_input_tokens": 70,
        "cache_creation_input_tokens": 25,
        "output_tokens": 9,
    }
    closing = {"type": "end", "t_episode_start": 1e9, "t_episode_end": 1e9 + 12}
    fault = turn("read_contract", {"ok": False, "error": "RPC error: 502 Bad Gateway"})
    chatter = [
        {"type": "message", "message": {"role": "assistant", "content": "Let me think."}},
        {"type": "message", "message": {"role": "tool", "name": None, "content": "Call a tool."}},
    ]
    timed = write_episode(seed, "timed", records=[*chatter, *turn("finish_task", usage=anthropic), closing])
    (timed / "transcript.retry1.jsonl").write_text("not JSON")
    (timed / "result.pre_regrade.json").write_text("not JSON")
    write_episode(seed, "untimed")
    write_episode(seed, "evented", records=turn("finish_task", t_start=2e9, t_end=2e9 + 1))
    write_episode(seed, "faulted", ending="declare_infeasible", records=fault * 5 + turn("declare_infeasible"))
    write_episode(seed, "limited", ending=None, stop_reason="budget_exhausted:max_tool_calls")
    write_episode(seed, "outage", error=OUTAGE)
    write_episode(seed, "capped_early", error=SPEND_CAP, records=[])
    write_episode(seed, "capped_late", error=SPEND_CAP, records=turn("get_logs", usage=USAGE))
    (write_episode(seed, "running") / "result.json").unlink()
    (write_episode(seed, "broken") / "result.json").write_text('{"status": "sco')
    with (write_episode(seed, "cut", records=turn("finish_task", usage=USAGE)) / "transcript.jsonl").open("a") as file:
        file.write('{"type": "respo')
    for path in write_episode(seed, "resaved", records=turn("finish_task", usage=USAGE)).iterdir():
        path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode("utf-16"))
    write_lines(
        seed / "events.jsonl",
        [
            {"instance_id": "evented", "t_start": 2e9 - 50, "t_end": 2e9 + 99, "stdout": '<html>"cost"</html>'},
            {"instance_id": "evented", "t_start": 2e9 + 2, "t_end": 2e9 + 7, "stdout": json.dumps({"usage": USAGE})},
        ],
    )
    scripted = write_seed(root, "reference_synthetic", model=None, agent="reference")
    trace = [
        {"kind": "fault", "tool": "read_contract"},
        {"kind": "submitted", "receipt": {"gasUsed": "0x10", "status": "0x1"}},
        {"kind": "terminal", "tool": "finish_task"},
    ]
    write_lines(write_episode(scripted, "traced") / "transcript.jsonl", trace)
    (write_episode(write_seed(root, "lost_synthetic_test"), "orphan").parent / "run.json").unlink()
    return evalsift.ingest(root, tmp_path_factory.mktemp("store"))


def facts(store, task, columns):
    return store.sql(f"select {columns} from all_trials where task_id = $task", {"task": task}).row(0)


def test_a_system_is_the_configuration_in_the_run_name(store):
    assert facts(store, "timed", "benchmark, system, run, seed, model, tier, label, ending") == (
        *("nftbench", "owl", "owl_synthetic_test/seed0", "seed0", "gpt-owl", "synthetic", "feasible", "finish_task"),
    )


def test_input_is_the_whole_prompt_and_unknown_cost_is_null(store):
    assert facts(store, "timed", "input_tokens, cache_read_tokens, reported_cost_usd") == (100, 70, None)
    assert facts(store, "untimed", "input_tokens, cost_usd, duration_s") == (None, None, None)


def test_a_reply_without_a_call_is_not_a_tool_call(store):
    assert facts(store, "timed", "n_tool_calls, details ->> 'n_format_turns'") == (1, "1")


def test_superseded_files_are_counted_but_not_read(store):
    assert facts(store, "timed", "n_erased_retries") == (1,)
    assert not any("timed" in path for path in store.table("problems")["path"].str.split("/").list.get(-2))


def test_wall_time_comes_from_the_end_record_else_from_this_launch_s_events(store):
    assert facts(store, "timed", "duration_s") == (12,)
    assert facts(store, "evented", "duration_s") == (7,)


def test_a_run_s_own_cost_is_that_of_its_events(store):
    assert store.sql("select reported_cost_usd from runs where run like 'owl%'").item() == 0.5


def test_events_are_read_from_an_archive(tmp_path, ingest):
    seed = write_episode(write_seed(tmp_path / "plain")).parent
    write_lines(seed / "events.jsonl", [{"stdout": json.dumps({"usage": USAGE})}])
    store = ingest(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "plain"))
    assert store.table("runs")["reported_cost_usd"].item() == 0.5


def test_injected_faults_are_not_infrastructure(store):
    assert facts(store, "faulted", "blame, cause, is_infra_hit is true") == ("model", "wrong_answer", False)


def test_limits_are_the_model_s_and_outages_are_not(store):
    assert facts(store, "limited", "ending, blame, cause") == (None, "model", "turn_limit")
    assert facts(store, "outage", "reward, error_type, blame") == (None, "CLIFailure", "infra")


def test_what_is_not_an_episode_is_uncounted_but_keeps_its_spend(store):
    assert store.sql("select task_id, reason, reported_cost_usd from uncounted_trials order by task_id").rows() == [
        ("broken", "unreadable", None),
        ("capped_early", "never_attempted", None),
        ("capped_late", "unfinished", 0.5),
        ("running", "unfinished", None),
    ]


def test_a_cut_transcript_keeps_the_result_and_leaves_its_totals_unknown(store):
    assert facts(store, "cut", "is_success, n_tool_calls, input_tokens") == (True, None, None)


def test_each_broken_file_is_named(store):
    paths = sorted("/".join(path.split("/")[-2:]) for path in store.table("problems")["path"])
    assert paths == ["broken/result.json", "cut/transcript.jsonl", "seed0/run.json"]


def test_files_saved_as_utf16_with_blank_lines_read_like_clean_ones(store):
    assert facts(store, "resaved", "is_success, n_tool_calls, input_tokens") == (True, 1, 100)


def test_a_scripted_trace_is_a_baseline_whose_faults_are_not_calls(store):
    assert facts(store, "traced", "is_scripted, n_tool_calls, details ->> 'gas_used'") == (True, 1, "16")


def test_episodes_survive_the_loss_of_run_json(store):
    assert facts(store, "orphan", "system, tier, model, is_success") == ("lost", "synthetic", None, True)


def test_an_instance_in_two_parts_counts_once_and_fails_check_and_export(tmp_path, ingest):
    write_episode(write_seed(tmp_path, "owl_synthetic_a"), error=OUTAGE)
    second = write_episode(write_seed(tmp_path, "owl_synthetic_b"))
    store = ingest(tmp_path)
    runs = "owl_synthetic_a/seed0 and owl_synthetic_b/seed0"
    message = f"A_01 (synthetic, seed0) is in two parts of one seed of config owl: {runs}"
    assert store.table("trials")["is_success"].to_list() == [True]
    assert message in cli("ingest", tmp_path, "--store", store.path).err
    for command in (["check"], ["export", "nftbench", "--out", tmp_path / "out"]):
        outcome = cli(*command, "--store", store.path)
        assert outcome.code == 1
        assert message in outcome.err + outcome.out
    assert not (tmp_path / "out").exists()

    shutil.rmtree(second)
    assert ingest(tmp_path).sql("from conflicts").is_empty()


def test_other_seeds_copies_and_resolved_spend_caps_are_not_conflicts(tmp_path, ingest):
    for seed in ("seed0", "seed1"):
        write_episode(write_seed(tmp_path / "here", seed=seed))
    write_episode(write_seed(tmp_path / "here", "owl_synthetic_first"), error=SPEND_CAP)
    shutil.copytree(tmp_path / "here", tmp_path / "backup")
    store = ingest(tmp_path)
    assert store.table("trials")["seed"].sort().to_list() == ["seed0", "seed1"]
    assert store.sql("from conflicts").is_empty()


def test_two_different_runs_of_one_name_are_a_conflict_not_a_copy(tmp_path, ingest):
    write_episode(write_seed(tmp_path / "monday"))
    write_episode(write_seed(tmp_path / "tuesday"), ending="declare_infeasible")
    message = ingest(tmp_path).sql("select message from conflicts").item()
    assert "monday" in message
    assert "tuesday" in message


def test_a_relaunch_replaces_the_error_that_it_redid(tmp_path, ingest):
    write_episode(seed := write_seed(tmp_path), error=OUTAGE)
    ingest(tmp_path)
    write_episode(seed)
    assert ingest(tmp_path).sql("select is_success, reason from all_trials").rows() == [(True, None)]


@pytest.mark.parametrize(
    "given", ["runs", "runs/owl_synthetic_test/seed0/run.json", "runs/owl_synthetic_test/seed0/A_01"]
)
def test_the_bank_is_found_above_the_given_path(given, tmp_path, ingest):
    write_episode(write_seed(write_bank(tmp_path, {"A_01": {"author": "codex-proposal"}})))
    assert ingest(tmp_path / given).sql("select author, family from trials").rows() == [("codex-proposal", "F")]


def test_a_bank_can_be_attached_and_changed_without_reading_logs_again(tmp_path, ingest):
    write_episode(write_seed(tmp_path / "logs"))
    ingest(tmp_path / "logs")
    store = ingest(tmp_path / "logs", tasks=write_bank(tmp_path / "bank", {"A_01": {}}))
    assert store.last_ingest.n_read == 0
    assert store.sql("select signing, code_cluster from nftbench_episodes").rows() == [(False, "Desk")]
    write_bank(tmp_path / "bank", {"A_01": {"signing": True}})
    assert store.sql("select signing from nftbench_episodes").item() is True


def test_a_bank_saved_by_a_spreadsheet_reads_like_a_clean_one(tmp_path):
    write_bank(tmp_path, {"A_01": {"author": "x", "pair_ids": "A_01-A_02"}, "Dev_01": {}})
    clean = read_bank(tmp_path, pytest.fail)
    for path in (tmp_path / "splits.csv", tmp_path / "tasks" / "generated" / "manifest.csv"):
        header, *rows = path.read_text().replace(",", ";").splitlines()
        path.write_bytes("\r\n".join(["Our tasks;;", header.upper(), ";;", *rows]).encode("utf-16"))
    assert is_bank(tmp_path)
    assert read_bank(tmp_path, pytest.fail) == clean
    assert [json.loads(task.attributes)["in_full_run"] for task in clean] == [True, False]


def test_a_broken_file_in_a_bank_loses_nothing_else(tmp_path):
    write_bank(tmp_path, {"A_01": {"signing": True}, "A_02": {}})
    (tmp_path / "tasks" / "generated" / "A_01" / "oracle.yaml").write_text("goal: [")
    (tmp_path / "splits.csv").unlink()
    problems = []
    first, _ = read_bank(tmp_path, problems.append)
    assert [problem.path.rsplit("/", 1)[1] for problem in problems] == ["splits.csv", "oracle.yaml"]
    assert json.loads(first.attributes)["signing"] is True
    assert "in_full_run" not in json.loads(first.attributes)


def test_another_tool_s_run_json_is_left_alone(tmp_path):
    write_json(tmp_path / "job" / "run.json", {"tier": "free", "model": "m"})
    write_json(tmp_path / "job" / "a" / "result.json", {"instance_id": "a", "status": "done"})
    assert cli("ingest", tmp_path, "--store", tmp_path / "store").code == 1


@pytest.mark.parametrize("inside", ["", "report", "A_01/deep/report", "../../../link/report"])
def test_nothing_is_written_inside_a_seed_directory(inside, store, tmp_path):
    write_episode(seed := write_seed(tmp_path))
    (tmp_path / "link").symlink_to(seed)
    before = sorted(tmp_path.rglob("*"))
    for command in (
        ["ingest", tmp_path, "--store", seed / inside],
        ["run", tmp_path, "--store", tmp_path / "store", "--out", seed / inside],
        *(["export", what, "--store", store.path, "--out", seed / inside] for what in ("nftbench", "tables", "paper")),
    ):
        outcome = cli(*command)
        assert outcome.code == 2, command
        assert "inside the run" in outcome.err or not inside, command  # a full folder is refused as a store anyway
    assert sorted(tmp_path.rglob("*")) == before


def test_a_folder_that_holds_the_runs_and_the_bank_may_be_written_to(tmp_path, monkeypatch):
    write_episode(write_seed(write_bank(tmp_path, {"A_01": {}})))
    monkeypatch.chdir(tmp_path)
    assert cli("ingest", ".").code == 0
    assert cli("export", "nftbench", "--out", ".").code == 0
    again = cli("ingest", ".")
    assert again.code == 0
    assert evalsift.open().table("trials").height == 1, "the export must not be read back as more trials"
