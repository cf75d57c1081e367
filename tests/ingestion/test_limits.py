"""Past a limit, or broken in any way, one file becomes a problem and nothing else is lost."""

import functools
import os
import random
import shutil

import pytest

from bare_stores import read_into, rows
from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.documents import decode_json, json_lines, load_yaml
from support import EXAMPLES, agent_step, cli, write_trial

pytestmark = pytest.mark.slow


@pytest.fixture
def ingest(tmp_path_factory):
    return functools.partial(read_into, tmp_path_factory.mktemp("store"))


def problems(store):
    return {os.path.basename(path): reason for path, reason in rows(store, "select path, reason from fact_problems")}


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, ingest):
    trial = write_trial(tmp_path / "job", reward=1.0, steps=[])
    os.truncate(trial / "agent" / "trajectory.json", limits.MAX_DOCUMENT_BYTES + 1)
    store = ingest(tmp_path)
    assert "too large" in problems(store)["trajectory.json"]
    assert rows(store, "select reward from fact_trials") == [(1.0,)]


def test_deep_nesting_is_refused_but_the_stated_depth_is_read(tmp_path, ingest):
    for task, depth in (("deep", 100_000), ("fine", limits.MAX_NESTING - 10)):
        path = write_trial(tmp_path / "job", task, 1.0, steps=[agent_step({"x": "HERE"})]) / "agent" / "trajectory.json"
        path.write_text(path.read_text().replace('"HERE"', "[" * depth + "NaN" + "]" * depth))
    store = ingest(tmp_path)
    assert rows(store, "select task, n_tool_calls from fact_trials order by 1") == [("deep", None), ("fine", 1)]
    assert "nested too deeply" in problems(store)["trajectory.json"]


@pytest.mark.skipif(os.name != "posix", reason="uses links and pipes")
def test_link_loops_pipes_and_bottomless_folders_do_not_hang_the_walk(tmp_path, ingest):
    trial = write_trial(tmp_path / "job", reward=1.0, steps=[])
    (trial / "agent" / "trajectory.json").unlink()
    os.mkfifo(trial / "agent" / "trajectory.json")
    (tmp_path / "job" / "loop").symlink_to(tmp_path)
    (tmp_path / "latest").symlink_to(tmp_path / "job")
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    tmp_path.joinpath(*["d"] * (limits.MAX_FOLDER_DEPTH + 5)).mkdir(parents=True)
    store = ingest(tmp_path)
    assert rows(store, "select status from fact_trials") == [("finished",)]
    assert problems(store).keys() == {"loop", "trajectory.json", "d"}


def test_an_enormous_output_keeps_its_head_and_tail(tmp_path, ingest):
    text = "first " + "x " * 3_000_000 + "last"
    write_trial(tmp_path / "job", reward=0.0, steps=[agent_step(text, text)], verifier_output=text)
    query = "select output from fact_tool_calls union all select arguments ->> 'command' from fact_tool_calls"
    for (kept,) in rows(ingest(tmp_path), f"{query} union all select text from fact_signals"):
        assert kept.startswith("first ") and kept.endswith("last") and "characters cut" in kept
        assert len(kept) <= 100_000


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)), "aliases expand"),
        ("&a [*a]", "refers to itself"),
        ("[" * 500 + "]" * 500, "nested too deeply"),
        ("a: [", "not valid YAML"),
    ],
    ids=["aliases", "cycle", "depth", "syntax"],
)
def test_hostile_yaml_is_refused(tmp_path, text, reason):
    (tmp_path / "x.yaml").write_text(text)
    with pytest.raises(UnreadableError, match=reason):
        load_yaml(str(tmp_path / "x.yaml"))


def test_ordinary_yaml_aliases_are_read(tmp_path):
    (tmp_path / "x.yaml").write_text("a: &a [1]\nb: *a")
    assert load_yaml(str(tmp_path / "x.yaml")) == {"a": [1], "b": [1]}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r")])
def test_json_lines_read_however_they_were_saved_and_a_bad_line_loses_no_other(tmp_path, encoding, newline):
    (tmp_path / "x.jsonl").write_bytes(newline.join(['{"a": "é"}', "", '{"a": ', '{"a": 2}']).encode(encoding))
    errors = []
    assert list(json_lines(str(tmp_path / "x.jsonl"), errors.append)) == [{"a": "é"}, {"a": 2}]
    assert [error.reason[:15] for error in errors] == ["line 3: cut off"]


def test_a_git_lfs_pointer_says_how_to_get_the_file():
    with pytest.raises(UnreadableError, match="git lfs pull"):
        decode_json(b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "result.json")


def test_a_folder_with_nothing_readable_says_what_was_looked_for(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "notes.txt").write_text("hello")
    refused = cli("run", tmp_path / "runs", "--store", tmp_path / "store")
    assert refused.code == 1 and "harbor: a result.json" in refused.err and "1 .txt" in refused.err
    assert not (tmp_path / "store").exists()
    (tmp_path / "runs" / "result.json").write_text("")
    refused = cli("run", tmp_path / "runs", "--store", tmp_path / "store")
    assert refused.code == 1 and "result.json: the file is empty" in refused.err


_SWAPS = [b"null", b"[]", b"{}", b"-1", b"1e999", b"NaN", b'"x"', b"true", b"9" * 40, b'"\\ud800"', b'"\\u0000"']


def mutated(content, rng):
    start = rng.randrange(len(content) + 1)
    kind = rng.randrange(6)
    if kind == 0:
        return content[:start]
    if kind == 1:
        return content[:start] + rng.randbytes(4) + content[start + 4 :]
    for _ in range(kind):  # replace values, which often leaves the document valid
        start = content.find(b'":', rng.randrange(len(content) + 1)) + 2
        end = min((at for mark in b",}" if (at := content.find(mark, start)) > 0), default=start)
        if start > 1 and not any(mark in content[start:end] for mark in b"[{"):
            content = content[:start] + rng.choice(_SWAPS) + content[end:]
    return content


def most_trials(folder, names):
    """Where a folder has many, they are much alike."""
    return sorted(name for name in names if os.path.isdir(os.path.join(folder, name)))[8:]


def test_mutated_examples_never_crash_a_run(tmp_path):
    rng = random.Random(0)
    for folder in sorted(path for path in EXAMPLES.iterdir() if path.is_dir()):
        n_files = sum(path.is_file() for path in folder.rglob("*"))
        for copy in range(1 if n_files > 100 else 12):
            target = shutil.copytree(folder, tmp_path / "runs" / f"{folder.name}{copy}", ignore=most_trials)
            for path in sorted(target.rglob("*")):
                if path.is_file() and rng.random() < 0.5:
                    path.write_bytes(mutated(path.read_bytes(), rng))
    # The page takes its time by the benchmark, and one holds the same values as many.
    outcome = cli("run", tmp_path / "runs", "--benchmark=all", "--store", tmp_path / "store", "--out", tmp_path / "out")
    assert outcome.code == 0, outcome.err
    assert cli("export", "tables", "--store", tmp_path / "store", "--out", tmp_path / "tables").code == 0
    assert cli("report", "problems", "--store", tmp_path / "store", "--format", "json").json()
