"""Stores that the tests of presentation share. Do not change them."""

import pytest

import evalsift
from benchmarks.inputs import write_crowd
from outcomes import write_job
from present.names import HOSTILE, LATEX_NAME
from support import EXAMPLES, write_trial


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """The Harbor examples: four systems, an outage that changes the lead, and a collapsed run."""
    return evalsift.ingest(EXAMPLES / "harbor", tmp_path_factory.mktemp("story"), tasks=EXAMPLES / "tasks.csv")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Names and messages full of markup, with no labels, tokens or repeated attempts."""
    runs = tmp_path_factory.mktemp("hostile")
    write_job(runs / "one", "PPPFI", agent=LATEX_NAME, model=None)
    write_job(runs / "two", "PFFF-", agent=HOSTILE, model=None)
    write_trial(runs / "two", "t04", error=("OddError", HOSTILE), agent=HOSTILE, model=None)
    return evalsift.ingest(runs, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    write_crowd(path := tmp_path_factory.mktemp("crowd") / "trials.parquet")
    return evalsift.ingest(path, tmp_path_factory.mktemp("store"))
