"""A folder of home-made results that is ingested night after night, in parts and as a whole."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import evalsift

pytestmark = pytest.mark.slow
TASKS = ("sort", "parse", "merge", "fetch", "crawl", "build", "lint", "deploy")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(run, is_measured=True, **fields):
    return [
        {"task_id": task, "model": "gpt-5", "passed": (n + run) % 3 == 0, **fields}
        | ({"output_tokens": 100 * run + n * n + 7, "duration_s": run + n / 7} if is_measured else {})
        for n, task in enumerate(TASKS)
    ]


def save(path, rows):
    """A path with no extension is a folder with a file for each trial."""
    files = {Path(path): rows} if "." in path else {Path(path, f"{row['task_id']}.json"): [row] for row in rows}
    for file, own in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = "".join(json.dumps(row) + "\n" for row in own)
        file.write_text(pl.DataFrame(own).write_csv() if file.suffix == ".csv" else lines)


def ingest(*paths):
    return evalsift.ingest(paths or "res", "store", workers=1)


def systems(store):
    return dict(store.sql("select system, count(*) from trials group by all").rows())


def label_all(store):
    store.annotate(store.sql("select trial_id, task_id as noted from trials"))


def labelled(store):
    """How many trials of each file have their own label."""
    query = "select path, count(*) from trials where noted = task_id group by all"
    return {Path(path).relative_to(Path("res").resolve()).as_posix(): n for path, n in store.sql(query).rows()}


@pytest.mark.parametrize("name", ["/results.jsonl", ""])
@pytest.mark.parametrize("order", [["res/baseline", "res/rag"], ["res", "res/rag", "res/baseline"]])
def test_a_models_conditions_are_apart_however_their_folders_are_ingested(name, order):
    save(f"res/baseline{name}", records(1))
    save(f"res/rag{name}", records(2))
    *_, store = map(ingest, order)
    assert systems(store) == {"gpt-5 (variant=baseline)": 8, "gpt-5 (variant=rag)": 8}


def test_a_condition_is_apart_whatever_lies_above_it_and_whichever_other_tasks_were_run():
    save("rag-study/gpt5.jsonl", records(1))
    save("rag-study/gpt5_rag.jsonl", records(2))
    assert systems(ingest("rag-study")) == {"gpt-5 (variant=default)": 8, "gpt-5 (variant=rag)": 8}
    save("more/r.jsonl", [row | {"task_id": f"{row['task_id']}-{n}"} for n in range(5) for row in records(3)])
    assert sorted(systems(ingest("more")).values()) == [8, 8, 40]


def test_a_folder_that_repeats_the_trials_with_errors_is_no_condition():
    save("res/first/r.jsonl", records(1, passed=False, error="HTTP 429")[:6] + records(1)[6:])
    save("res/again/r.jsonl", records(2)[:6])
    assert systems(ingest()) == {"gpt-5": 14}


def test_tables_that_are_all_named_are_pooled_as_their_columns_say():
    save("res/baseline.csv", records(1))
    save("res/rag.csv", records(2))
    assert systems(ingest("res/baseline.csv", "res/rag.csv")) == {"gpt-5": 16}


@pytest.mark.parametrize("part", ["run1", "run2", "run2/sort.json"])
def test_a_part_of_a_stored_run_neither_replaces_it_nor_counts_again(part):
    for run in (1, 2):
        save(f"res/gpt-5/run{run}", records(run, is_measured=False))
    assert systems(ingest()) == systems(store := ingest(f"res/gpt-5/{part}")) == {"gpt-5": 16}
    assert "part of a run found there" in store.last_ingest.notes[-1]


def test_a_new_folder_inside_a_stored_run_is_read_on_its_own():
    save("res", records(1))
    ingest()
    save("res/o3", records(2, model="o3"))
    assert systems(ingest("res/o3")) == {"gpt-5": 8, "o3": 8}


def test_a_shard_that_was_named_counts_once_with_the_rest_of_its_run():
    save("res/part-0.jsonl", records(1, is_measured=False)[:4])
    save("res/part-1.jsonl", records(1, is_measured=False)[4:])
    ingest("res/part-1.jsonl")
    assert systems(ingest()) == {"gpt-5": 8}


def test_a_backup_of_a_run_of_trial_files_is_no_second_system():
    save("res/gpt-5", records(1))
    shutil.copytree("res/gpt-5", "res/gpt-5_backup")
    assert systems(ingest()) == {"gpt-5": 8}


def test_labels_follow_a_run_that_makes_way_for_the_next():
    save("res/latest/r.jsonl", records(1))
    label_all(ingest())
    Path("res/latest").rename("res/2026-03-01")
    save("res/latest/r.jsonl", records(2))
    assert labelled(ingest()) == {"2026-03-01/r.jsonl": 8}


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (("checkpoint.jsonl", records(1)[:5]), ("results.jsonl", records(1)), {"results.jsonl": 5}),
        (("part-1.jsonl", records(1)[4:]), ("part-0.jsonl", records(1)[:4]), {"part-1.jsonl": 4}),
        (("results.csv", records(1)), ("results.jsonl", records(1, response="Done.")), {"results.jsonl": 8}),
        (("r.jsonl", records(1, False)), ("r.jsonl", records(1, False, input_tokens=9)), {"r.jsonl": 8}),
        (("r.jsonl", records(1, False, model=None)), ("r.jsonl", records(1, False)), {"r.jsonl": 8}),
        (("r.jsonl", records(1, False, model=None, agent="a")), ("r.jsonl", records(1, False, agent="b")), {}),
        (("monday.jsonl", records(1, False)), ("tuesday.jsonl", records(2, False)), {"monday.jsonl": 8}),
    ],
)
def test_labels_stay_on_their_trials_when_a_file_takes_over_or_says_more(first, later, expected):
    save(f"res/{first[0]}", first[1])
    label_all(ingest())
    save(f"res/{later[0]}", later[1])
    assert labelled(ingest()) == expected


def test_labels_outlast_the_shards_that_were_merged():
    save("res/part-0.jsonl", records(1)[:4])
    save("res/part-1.jsonl", records(1)[4:])
    label_all(ingest())
    save("res/results.jsonl", records(1))
    ingest()
    for shard in Path("res").glob("part-*"):
        shard.unlink()
    assert labelled(ingest()) == {"results.jsonl": 8}


def test_labels_outlast_a_regrading_that_was_refused_until_its_summary_agreed():
    save("res/a/r.jsonl", records(1))
    save("res/b/r.jsonl", records(2, model="o3"))
    (summary := Path("res/a/summary.json")).write_text('{"accuracy": 0.25}')
    label_all(ingest())
    save("res/a/r.jsonl", records(1, passed=True))
    assert labelled(ingest()) == {"b/r.jsonl": 8}
    summary.write_text('{"accuracy": 1.0}')
    assert labelled(ingest()) == {"a/r.jsonl": 8, "b/r.jsonl": 8}
