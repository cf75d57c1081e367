"""A user's own columns can be dimensions, and can never take the place of a report's."""

import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalsift
from evalsift.analyze import catalog
from evalsift.analyze.reading import scores_with
from evalsift.ingestion.task_sources import _ID_COLUMNS, _SYNONYMS
from evalsift.store import sql_files
from support import EXAMPLES, cli

pytestmark = pytest.mark.slow

MEANINGFUL = {"in_full_run", "pair_type", *_ID_COLUMNS, *(name for names in _SYNONYMS.values() for name in names)}


def attach(store, folder, names):
    header, *rows = (EXAMPLES / "tasks.csv").read_text().splitlines()
    lines = [",".join([header, *names]), *(row + ",1" * len(names) for row in rows)]
    (folder / "tasks.csv").write_text("\n".join(lines))
    assert cli("ingest", "--tasks", folder / "tasks.csv", "--store", store.path).code == 0


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return evalsift.ingest(EXAMPLES / "harbor", tmp_path_factory.mktemp("store"), tasks=EXAMPLES / "tasks.csv")


def test_no_attribute_changes_a_report_whatever_it_is_called(store, tmp_path):
    code = "\n".join(re.sub(r"--.*|'[^']*'", "", sql_files.source(name)) for name in sql_files.sql_files())
    aliases = set(re.findall(r"\bas ([a-z_][a-z_0-9]*)\b", code)) - set(store.table("trials").columns) - MEANINGFUL
    # The others read only `selected`, which has none of the user's columns.
    reads_own = re.compile(r"(from|join) (all_trials|trials|tasks|ended_trials|pair_mentions|reconciled_\w+)\b")
    files = {name: catalog.report(name).file for name in catalog.report_names() if name not in ("accuracy", "audit")}
    reports = [
        "leaderboard",
        *(name for name, file in files.items() if file and reads_own.search(sql_files.source(file))),
    ]
    before = {name: store.result(name, with_notes=False).frame for name in reports}
    attach(store, tmp_path, sorted(aliases))
    assert "n_passed" in store.table("trials").columns
    for name in reports:
        assert_frame_equal(store.result(name, with_notes=False).frame, before[name])


def test_a_field_of_the_records_may_have_the_name_of_a_count_of_runs(ingest):
    own = dict.fromkeys(("n_planned", "n_missing", "n_stored"), 7)
    store = ingest(pl.DataFrame({"task_id": ["a", "b"], "success": [True, False], **own}))
    assert store.report("leaderboard", by="n_planned").select("n_planned", "status").rows() == [(7, "valid")]


def test_no_field_of_the_records_changes_a_brief_or_what_a_label_would_do(ingest):
    records = {"task_id": ["a", "b"], "success": [True, False], "elsewhere": 7, "is_labelled": False}
    store = ingest(pl.DataFrame(records | {"was_scored": False}))
    [failed] = store.table("trials").filter(task_id="b")["trial_id"]
    assert "Of the 2 trials of this run, 1 passed" in store.brief(failed)
    scores = store._read(lambda session: scores_with(session, {failed: "infra"}, [failed]))
    assert scores["before", "after"].rows() == [(0.5, 1.0)]


def test_an_attribute_with_a_taken_name_is_offered_under_its_own(store, tmp_path):
    attach(store, tmp_path, ["status", "k", "metric"])
    for arguments in ({"by": "status"}, {"where": "status = 'hard'"}):
        with pytest.raises(evalsift.UsageError, match="task_status"):
            store.report("leaderboard", **arguments)
    with pytest.raises(evalsift.UsageError, match="a column 'k' of its own"):
        store.report("pass-at-k", by="k")
    assert store.report("leaderboard", by=["k", "metric"])["n_trials"].to_list() == [180]


def test_an_attribute_never_takes_the_place_of_a_charts_own_column(store, tmp_path):
    attach(store, tmp_path, ["kind", "outcome"])
    with pytest.raises(evalsift.UsageError, match="a column 'kind' of its own"):
        store.chart("tokens", by="kind")
    assert store.chart("blame", by="outcome").to_dict()
