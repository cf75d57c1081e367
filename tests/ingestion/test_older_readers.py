"""A store that an older reader filled is read again at the next ingest, and ends as a fresh one would."""

import dataclasses

import polars as pl
import pytest
from msgspec.structs import replace

import evalsift
from evalsift.ingestion.reader import Unit
from evalsift.ingestion.readers import all_readers
from evalsift.store.manifest import read_manifest, write_manifest
from evalsift.store.tables import Trial
from support import write_json, write_trial

pytestmark = pytest.mark.slow

EVERY_ROW = "select trial_id, root, task_id, reward, reason from all_trials order by all"


def as_the_first_release_wrote_it(store):
    """It did not record which version of a reader read a unit."""
    manifest = read_manifest(store)
    for part in manifest.parts_of("loads"):
        loads = pl.read_parquet(part.path(store)).drop("reader_version")
        loads.with_columns(stamp=pl.col("stamp") // 2).write_parquet(part.path(store))
    parts = [replace(part, n_columns=part.n_columns - (part.table == "loads")) for part in manifest.parts]
    write_manifest(store, replace(manifest, parts=tuple(parts)))


def test_what_an_older_reader_got_wrong_is_dropped_and_nothing_is_doubled(tmp_path, monkeypatch, caplog):
    given, other, table = tmp_path / "given", tmp_path / "other", tmp_path / "trials.csv"
    write_trial(given / "job", "a", 1.0)
    write_trial(other / "job", "b", 0.0)
    write_json(given / "notes" / "mine.json", {})
    table.write_text("task,model,reward\nc,m,1\n")
    harbor = all_readers()["harbor"]

    def find(folder):
        yield from [Unit(folder.path, ())] if folder.name == "notes" else harbor.find(folder)

    def read(unit, out):
        out.add_trial(Trial(f"wrong {unit.path}", "run", unit.path, "wrong", reward=1.0, reported_cost_usd=1.0))

    with monkeypatch.context() as patch:
        patch.setitem(all_readers(), "harbor", dataclasses.replace(harbor, find=find, read=read))
        assert evalsift.ingest([given, other, table], tmp_path / "store").table("trials").height == 4
    as_the_first_release_wrote_it(tmp_path / "store")

    store = evalsift.ingest(given, tmp_path / "store")
    assert store.sql(EVERY_ROW).rows() == evalsift.ingest([given, other, table], tmp_path / "new").sql(EVERY_ROW).rows()
    assert f"An older evalsift read {table}" in caplog.text
    assert evalsift.ingest(given, tmp_path / "store").last_ingest.n_read == 0
