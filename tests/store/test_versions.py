"""A store written in each format version opens whole. Never rewrite a folder here; a new format adds its own.

Each holds a few of the synthetic examples. Version 1 has a table of task attributes, an alias and a `--benchmark`;
version 2 has a tag, a label, an override, and a table that was moved after those were given.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

import evalsift
from bare_stores import rows
from evalsift.store.manifest import FORMAT_VERSION, read_manifest, write_manifest
from support import write_trial

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


def opened(version, tmp_path):
    folder = HERE / f"version-{version}"
    store = evalsift.open(shutil.copytree(folder / "store", tmp_path / "store"))
    assert read_manifest(store.path).format_version == version
    return store, json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_fact_is_there_before_and_after_another_ingest(version, tmp_path):
    store, expected = opened(version, tmp_path)
    assert {name: store.table(name).height for name in expected["n_rows"]} == expected["n_rows"]
    assert store.sql(expected["query"]).to_dicts() == expected["rows"]
    evalsift.ingest(write_trial(tmp_path / "job", reward=1.0, benchmark="~new"), store.path)
    *earlier, new = store.sql(expected["query"]).to_dicts()
    assert (earlier, new["benchmark"]) == (expected["rows"], "~new")


def test_a_column_that_a_part_lacks_reads_as_unknown(tmp_path):
    store, expected = opened(1, tmp_path)
    manifest = read_manifest(store.path)
    for part in manifest.parts_of("trials"):
        pl.read_parquet(part.path(store.path)).drop("environment").write_parquet(part.path(store.path))
    parts = [replace(part, n_columns=part.n_columns - (part.table == "trials")) for part in manifest.parts]
    write_manifest(store.path, replace(manifest, parts=tuple(parts)))
    assert rows(store, "select count(*), count(environment) from derived_resolved where reason is null") == [
        (expected["n_rows"]["trials"], 0)
    ]
