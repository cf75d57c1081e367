"""Whatever stops an ingest, the store stays in its last good state and the next ingest completes it."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

import evalsift
from evalsift.errors import StoreError
from evalsift.ingestion import batch, frames, run
from evalsift.store import manifest
from support import cli, write_trial

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")]


def python(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def n_trials(store):
    return evalsift.open(store).sql("select count(*) from trials").item()


@pytest.fixture
def grown(tmp_path):
    """A store of one trial, and its folder of runs, which has since grown to seven."""
    runs, store = tmp_path / "runs", tmp_path / "store"
    write_trial(runs / "job", reward=1.0)
    evalsift.ingest(runs, store)
    for index in range(6):
        write_trial(runs / "job", f"task{index}", 0.0)
    return runs, store


@pytest.mark.parametrize(
    ("signal", "function", "call", "n_left"),
    [
        ("SIGKILL", "fsync", 1, 6),
        ("SIGKILL", "replace", 3, 2),
        ("SIGKILL", "replace", 5, 0),
        ("SIGINT", "replace", 1, 4),
    ],
)
def test_a_stopped_ingest_changes_nothing_and_is_resumed(grown, signal, function, call, n_left):
    runs, store = grown
    stopped = python(
        f"""
        import itertools, os, signal, sys
        from evalsift.cli import main
        from evalsift.ingestion import run
        run._BATCH_UNITS, run._CHECKPOINT_S = 2, 0
        real, calls = os.{function}, itertools.count(1)
        def stopping(*arguments):
            if next(calls) == {call}:
                os.kill(os.getpid(), signal.{signal})
            return real(*arguments)
        os.{function} = stopping
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main(["ingest", sys.argv[1], "--store", sys.argv[2], "--workers", "1"])
        """,
        runs,
        store,
    )
    assert stopped.returncode != 0 and "Traceback" not in stopped.stderr
    assert n_trials(store) == 1
    assert evalsift.ingest(runs, store).last_ingest.n_read == n_left
    assert n_trials(store) == 7
    assert len(list(store.glob("facts/*/*"))) == len(manifest.read_manifest(store).parts)


def test_a_full_disk_is_reported_and_loses_nothing(grown):
    runs, store = grown
    full = python(
        """
        import resource, signal, sys
        from evalsift.cli import main
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
        main(["ingest", sys.argv[1], "--store", sys.argv[2]])
        """,
        runs,
        store,
    )
    assert full.returncode == 1 and "Cannot write to the store" in full.stderr
    assert n_trials(store) == 1
    evalsift.ingest(runs, store)
    assert n_trials(store) == 7


@pytest.mark.parametrize("n_written", [0, 3, 6])
def test_rows_that_cannot_be_stored_stop_the_ingest(grown, monkeypatch, n_written):
    runs, store = grown
    write, calls = frames.redact_frames, itertools.count()
    monkeypatch.setattr(batch, "_FLUSH_AT_BYTES", 1_000)  # a flush for each trial
    monkeypatch.setattr(frames, "redact_frames", lambda *given: 1 / 0 if next(calls) == n_written else write(*given))
    with pytest.raises(StoreError, match="Cannot store rows"):
        evalsift.ingest(runs, store)
    assert n_trials(store) == 1
    evalsift.ingest(runs, store)
    assert n_trials(store) == 7


def test_a_log_that_kills_its_worker_is_the_only_thing_lost(tmp_path, monkeypatch):
    for task in ("fine", "poison"):
        write_trial(tmp_path / "job", task, 1.0)
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, args: event == 'open' and 'poison__' in str(args[0]) and os._exit(9))\n"
    )
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path / "site")
        store = evalsift.ingest(tmp_path / "job", tmp_path / "store", workers=2)
    assert store.sql("select task_id from trials").rows() == [("fine",)]
    assert "killed a worker" in store.table("problems")["reason"].item()
    evalsift.ingest(tmp_path / "job", store.path)
    assert (n_trials(store.path), store.table("problems").height) == (2, 0)


def test_workers_need_no_main_guard_and_give_the_same_tables(grown, tmp_path):
    runs, store = grown
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys, evalsift\nfrom evalsift.ingestion import run\nrun._BATCH_UNITS = 2\nevalsift.ingest(*sys.argv[1:])"
    )
    subprocess.run([sys.executable, script, runs, tmp_path / "pooled"], check=True, timeout=300)
    assert evalsift.open(tmp_path / "pooled").table("trials").equals(evalsift.ingest(runs, store).table("trials"))


def test_workers_end_when_their_parent_is_killed(grown):
    script = """
        import os, sys, evalsift
        evalsift.ingest(*sys.argv[1:], workers=2, progress=lambda *_: os.kill(os.getpid(), 9))
        """
    # The workers share the parent's standard error, so this returns only once they have all ended.
    assert python(script, *grown).returncode == -9
    assert n_trials(grown[1]) == 1


def test_a_small_input_starts_no_process(grown, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    assert evalsift.ingest(*grown).last_ingest.n_read == 6


def test_a_second_writer_is_told_and_a_reader_goes_on(grown, monkeypatch):
    runs, store = grown
    monkeypatch.setattr(manifest, "_LOCK_WAIT_S", 0.05)
    with manifest.writing(store):
        refused = cli("ingest", runs, "--store", store)
        assert n_trials(store) == 1
    assert refused.code == 1 and "Another evalsift process is writing" in refused.err


def test_a_reader_sees_the_old_state_during_an_ingest_and_then_the_new(grown, monkeypatch):
    runs, store = grown
    monkeypatch.setattr(run, "_BATCH_UNITS", 2)
    monkeypatch.setattr(run, "_CHECKPOINT_S", 0)
    reader, seen = evalsift.open(store), []
    evalsift.ingest(runs, store, workers=1, progress=lambda *_: seen.append(reader.table("trials").height))
    assert (seen, reader.table("trials").height) == ([1, 1, 1], 7)


def test_a_query_whose_files_are_replaced_under_it_starts_again(grown):
    runs, store = grown
    writes = [lambda: ((next((runs / "job").glob("task__*")) / "result.json").touch(), evalsift.ingest(runs, store))]

    def count_while_written(session):
        if writes:
            writes.pop()()
        return session.rows("select count(*) from trials")

    assert evalsift.open(store)._read(count_while_written) == [(7,)]


def test_a_newer_store_is_refused_and_left_alone(grown):
    runs, store = grown
    newer = json.dumps({"format_version": 99, "parts": "in some new shape"})
    (store / manifest.MANIFEST_NAME).write_text(newer)
    for command in (["ingest", runs], ["report", "leaderboard"]):
        refused = cli(*command, "--store", store)
        assert refused.code == 1 and "format version 99" in refused.err
    assert (store / manifest.MANIFEST_NAME).read_text() == newer
    assert list(store.glob("facts/trials/*"))


def test_a_folder_that_is_not_a_store_is_not_written_to(grown, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    refused = cli("ingest", grown[0], "--store", tmp_path / "mine")
    assert refused.code == 2 and "not an evalsift store" in refused.err
    assert os.listdir(tmp_path / "mine") == ["notes.txt"]


def test_a_store_that_cannot_take_derived_tables_still_answers(grown):
    _, store = grown
    shutil.rmtree(store / "derived")
    (store / "derived").write_text("in the way")
    assert n_trials(store) == 1
