"""Discovery hides nothing: no file or folder beside, above or inside a run loses a trial or doubles one."""

import json
import random
import shutil
from collections import Counter

import pytest

import evalsift
from evalsift.formats import files
from evalsift.formats.documents import top_keys
from evalsift.ingestion.discover import Discovery
from evalsift.store.settings import Settings
from support import EXAMPLES, agent_step, cli, write_json, write_trial

pytestmark = pytest.mark.slow

HOME_MADE = [
    ("result.json", {"job_name": "mine", "tasks": [{"task_name": "a", "trial_name": "a__1", "status": "PASS"}]}),
    ("result.json", {"summary": {"n_total_trials": 3}, "accuracy": 0.5}),
    ("result.json", {"instance_id": "a", "note": "mine"}),
    ("results.json", {"rows": [{"trial_name": "a", "is_resolved": True}]}),
    ("config.json", {"job_name": "mine", "learning_rate": 0.1}),
    ("run.json", {"tier": "synthetic", "note": "mine"}),
    ("report.json", {"passed": 3}),
    ("evaluation.json", {"score": 1}),
    ("events.jsonl", {"event": "started"}),
    ("evalsift-store.json", {"format_version": 1}),
    ("agent/trajectory.json", {"schema_version": "ATIF-v1.6", "steps": []}),
    ("verifier/notes.json", []),
    ("simulations/a.json", {"seed": 1}),
    ("notes/result.json", {"verdict": "fine"}),
    ("tasks/list.json", ["a"]),
]
COPIED = {"result.json", "config.json", "results.json", "run_metadata.json", "report.json", "trajectory.json"}
COUNTED = "select trial_id, run_id, benchmark, system, task_id, reward, input_tokens from trials order by all"


def copy_examples(root):
    """A little of every format."""
    few = shutil.ignore_patterns("pilot-*", "tinker-cirrus-1", "tasks.csv")
    return shutil.copytree(EXAMPLES, root, ignore=few)


def add_strays(root, seed, share):
    """Put a home-made file, or a copy of some run's file, into that share of the folders. Nothing is replaced."""
    choose = random.Random(seed)
    paths = sorted(root.rglob("*"))
    originals = [path for path in paths if path.name in COPIED]
    added = []
    for folder in (root, *filter(lambda path: path.is_dir(), paths)):
        if choose.random() < share:
            name, value = choose.choice(HOME_MADE)
            content = json.dumps(value).encode()
            if choose.random() < 0.4:
                original = choose.choice(originals)
                name, content = choose.choice(["", "saved/"]) + original.name, original.read_bytes()
            if not (target := folder / name).exists():
                target.parent.mkdir(exist_ok=True)
                target.write_bytes(content)
                added.append(target)
    return added


def units(root):
    return {(found.source, found.unit.path) for found in Discovery(Settings()).walk(str(root))}


def test_no_stray_file_hides_a_unit(tmp_path):
    root = copy_examples(tmp_path / "runs")
    before = units(root)
    for seed in range(15):
        added = add_strays(root, seed, share=0.3)
        assert before - units(root) == set(), seed
        for path in added:
            path.unlink()


@pytest.mark.slow
def test_no_stray_file_changes_a_counted_trial(tmp_path):
    root = copy_examples(tmp_path / "runs")
    store = evalsift.ingest(root, tmp_path / "store")
    before = store.sql(COUNTED).rows()
    for seed in range(2):
        add_strays(root, seed, share=0.7)
        assert evalsift.ingest(root, tmp_path / "store").sql(COUNTED).rows() == before


def test_runs_inside_a_trial_are_found_and_its_own_reports_are_not(tmp_path, ingest):
    outer = write_trial(tmp_path / "job", "outer", 1.0, steps=[agent_step()])
    write_trial(outer / "artifacts" / "jobs" / "inner", "inner", 0.0)
    shutil.copy(next(EXAMPLES.glob("tau-bench/*.json")), outer / "artifacts")
    write_json(outer / "verifier" / "report.json", {"a__b-1": {"patch_exists": True, "resolved": True}})
    write_json(outer / "agent" / "logs" / "mini.json", {"trajectory_format": "mini-swe-agent-1", "messages": []})
    (outer / "artifacts" / "broken.json").write_text("{")
    unfinished = tmp_path / "job" / "waiting__1"
    write_json(unfinished / "config.json", {"trial_name": unfinished.name, "task": {"path": "waiting"}})
    write_trial(unfinished, "nested", 1.0)
    store = ingest(tmp_path)
    assert store.sql("select task_id from trials where source = 'harbor' order by all")["task_id"].to_list() == [
        "inner",
        "nested",
        "outer",
    ]
    assert set(store.table("trials")["source"]) == {"harbor", "tau-bench"}
    assert store.sql("select task_id from uncounted_trials where source <> 'tau-bench'").rows() == [("waiting",)]
    assert store.table("problems").is_empty()


def test_trash_is_skipped_aloud_and_a_folder_merely_named_like_a_tools_is_read(tmp_path):
    for folder in (".Trash-1000/files", ".ipynb_checkpoints", "node_modules", ".hidden"):
        write_trial(tmp_path / "runs" / folder / "job", reward=1.0)
    said = cli("ingest", tmp_path / "runs", "--store", tmp_path / "store").err
    assert "Read 2 harbor trials" in said and ".Trash-1000" in said and ".ipynb_checkpoints" in said
    assert len(units(tmp_path / "runs" / ".Trash-1000")) == 1


def test_a_store_may_lie_beside_a_copied_result(tmp_path):
    shutil.copy(write_trial(tmp_path / "job", reward=1.0) / "result.json", tmp_path)
    assert "Read 1 harbor trial" in cli("ingest", tmp_path, "--store", tmp_path / ".evalsift").err


def test_each_head_is_read_once_and_each_folder_listed_once(tmp_path, monkeypatch):
    root, asked = copy_examples(tmp_path / "runs"), Counter()
    for name in ("_read_head", "_scan"):
        real = getattr(files, name)
        monkeypatch.setattr(files, name, lambda path, real=real: asked.update([path]) or real(path))
    assert len(units(root)) > 30
    assert [path for path, n in asked.items() if n > 1 and path.endswith((".json", ".jsonl"))] == []
    assert [path for path, n in asked.items() if n > 1 and "/harbor/" in path] == []


@pytest.mark.parametrize(
    ("head", "keys"),
    [
        (b'{"a": {"b": 1}, "c": [{"d": "}"}], "e": "x\\": \\"f\\": "}', [b"a", b"c", b"e"]),
        (b'{"a": "cut off {\\"b\\": ', [b"a"]),
        (b'[{"a": 1}]', []),
    ],
)
def test_only_the_outermost_keys_say_what_a_file_is(head, keys):
    assert list(top_keys(head)) == keys
