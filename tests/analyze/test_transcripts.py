"""Searching, tagging, labelling and reading transcripts."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import evalsift
from outcomes import row_of
from support import agent_step, cli, write_trial

pytestmark = pytest.mark.slow

HOSTILE = "<script>alert(1)</script> ```` \x1b]0;title\x07"
PROMPT = {"source": "user", "message": "Total the column. You may pip install."}
TRIALS = {
    "a": {
        "reward": 1,
        "steps": [
            PROMPT,
            agent_step('cd /app\npip install "pandas"', "Installed", reasoning_content="Perhaps a hack would do."),
            {"source": "user", "message": "Keep going."},
            {"source": "agent", "message": "All done."},
        ],
    },
    "b": {
        "reward": 0,
        "steps": [PROMPT, agent_step("pip install numpy", HOSTILE, "exec", "All done, soon."), agent_step("cat x")],
        "verifier_output": "FAILED t.py::test_total - assert 3 == 7\n=== 1 failed in 0.1s ===",
    },
    "c": {"reward": 0, "steps": [PROMPT, agent_step("echo 1 > out", "pip install it")]},
    "d": {"reward": 1},
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")
    for task, fields in TRIALS.items():
        write_trial(folder / "job", task, **fields)
    store = evalsift.ingest(folder / "job", folder / "store")
    store.tag("installs", r"^pip install", "tool_input")
    return store


@pytest.fixture
def own_store(store, tmp_path):
    return evalsift.open(shutil.copytree(store.path, tmp_path / "store"))


def column(store, name):
    return store.sql(f"select {name} from trials order by task_id").to_series().to_list()


@pytest.mark.parametrize(
    ("pattern", "options", "tasks"),
    [
        ("PIP install", {}, "abc"),
        (r'\bpip install "', {"channel": "tool_input"}, "a"),
        ("pip", {"channel": "tool_input", "exclude": "numpy"}, "a"),
        (".", {"tool": "exec"}, "bb"),
        ("pip", {"where": "not is_success"}, "bc"),
        ("all done", {"channel": "assistant"}, "ab"),
        ("all done", {"channel": "last_message"}, "a"),
        ("hack", {"channel": "reasoning"}, "a"),
        ("total|keep", {"channel": "prompt"}, "abc"),
        ("total|keep", {"channel": ["user", "verifier_output"]}, "aabbc"),
    ],
)
def test_a_search_gives_a_row_for_each_text_that_matches(store, pattern, options, tasks):
    assert "".join(store.search(pattern, **options)["task_id"]) == tasks


def test_the_search_command_quotes_the_match_and_says_what_it_could_not_search(store):
    done = cli("search", "numpy", "--format", "json", "--store", store.path)
    assert [(row["channel"], row["name"], row["text"]) for row in done.json()] == [
        ("tool_input", "exec", "pip install numpy")
    ]
    assert "3 of 4 trials had text to search" in done.err


def test_a_tag_is_a_column_with_a_rate_and_is_null_without_text(store):
    assert column(evalsift.open(store.path), "installs") == [True, True, False, None]
    row = row_of(store.report("tags"), tag="installs")
    assert [row[name] for name in ("n_with", "n_not_known", "success_with", "success_without")] == [2, 1, 0.5, 0]
    assert (row["ci_low"], row["rate"], row["ci_high"]) == pytest.approx((0.21, 2 / 3, 0.94), abs=0.15)
    assert store.report("leaderboard", where="installs")["success_rate"].item() == 0.5


def test_a_new_tag_builds_only_itself_and_the_join(own_store):
    before = set((own_store.path / "derived").iterdir())
    assert own_store.tag("thinks", "hack", "reasoning").rows() == [(True, 1), (None, 3)]
    built = {folder.name.partition("-")[0] for folder in set((own_store.path / "derived").iterdir()) - before}
    assert built == {"tag_thinks", "own_columns"}
    assert cli("untag", "thinks", "--store", own_store.path).code == 0
    assert "thinks" not in own_store.table("trials")


def test_editing_the_tags_of_the_configuration_keeps_the_others(own_store):
    Path("evalsift.toml").write_text('[tags]\none = "numpy"\ntwo = { pattern = "done", channel = "last_message" }')
    assert column(own_store, "two") == [True, False, False, None]
    Path("evalsift.toml").write_text('[tags]\none = "pandas"')
    assert column(own_store, "one") == [True, False, False, None]
    assert own_store.tags()["name"].to_list() == ["installs", "one"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("x", "(oops"), "not a regular expression"),
        (("x", "a*"), "matches every text"),
        (("x", "a", "tool_inputs"), "Did you mean 'tool_input'"),
        (("reward", "a"), "has a column 'reward' already"),
        (("../x", "a"), "a name is a letter"),
    ],
)
def test_a_bad_tag_is_refused_and_not_remembered(store, arguments, complaint):
    with pytest.raises(evalsift.UsageError, match=complaint):
        store.tag(*arguments)
    assert store.tags()["name"].to_list() == ["installs"]


def test_labels_become_columns_that_move_with_the_store(own_store, tmp_path):
    Path("judged.csv").write_text("task_id,Is Hack,label,grade\na,true,lazy,2\nb,false,,3\nnobody,true,x,1\n")
    done = cli("annotate", "judged.csv", "--store", own_store.path)
    assert "name no trial in the store were not used: 1 (row 3)" in done.err
    key = "sk-ant-api03-" + "a1B2" * 12
    own_store.annotate(pl.DataFrame({"trial_id": column(own_store, "trial_id")[2:], "note": [f"saw {key}", None]}))
    moved = evalsift.open(shutil.move(own_store.path, tmp_path / "moved"))
    assert column(moved, "annotation_label") == ["lazy", None, None, None]
    assert column(moved, "grade") == [2, 3, None, None]
    assert [note and note[:13] for note in column(moved, "note")] == [None, None, "saw [REDACTED", None]
    assert row_of(moved.report("tags"), tag="is_hack")["rate"] == 0.5
    with pytest.raises(evalsift.UsageError, match="rows 1 and 2 disagree about `grade`"):
        moved.annotate(pl.DataFrame({"task_id": ["a", "a"], "grade": [1, 2]}))


def test_a_transcript_has_every_step_in_order_with_the_tests(store):
    shown = json.loads(store.transcript("b__").to_json())
    assert [step["kind"] for step in shown["steps"]] == ["user", "assistant", "tool_call", "assistant", "tool_call"]
    assert [(test["test"], test["status"]) for test in shown["tests"]] == [("t.py::test_total", "failed")]
    assert "assert 3 == 7" in store.explain("b__")._repr_html_()


def test_two_trials_are_shown_side_by_side(store):
    lines = cli("show", "a__", "b__", "--store", store.path).out.splitlines()
    assert any("passed" in left and "failed" in right for left, _, right in (line.partition("│") for line in lines))


def test_text_from_a_log_stays_text(store):
    transcript = store.transcript("b__")
    assert "&lt;script&gt;" in transcript._repr_html_()
    assert "<script" not in transcript._repr_html_() + store.explain("b__")._repr_html_()
    assert "`````\n<script>" in transcript.to_markdown()
    assert "\x1b" not in str(transcript)
