"""A report is a function of the store and its arguments, whatever else has been asked."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalsift
from evalsift.analyze import catalog, reports
from support import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    store = evalsift.ingest(EXAMPLES / "harbor", tmp_path_factory.mktemp("store"), tasks=EXAMPLES / "tasks.csv")
    store.table("trials")
    return store


@pytest.fixture
def store(built):
    return evalsift.Store(str(built.path))


@pytest.fixture
def own(built, tmp_path):
    """A copy that a test may change."""
    return evalsift.Store(shutil.copytree(built.path, tmp_path / "store"))


def test_a_users_tables_and_macros_reach_no_report_or_view(store):
    board, problems = store.report("leaderboard"), store.table("problems")
    store.sql("create table task_counts as select 1 as x; create view conflicts as select 2")
    store.sql("create macro weighted_rate(a, b) as 0")
    assert_frame_equal(store.report("leaderboard"), board)
    assert_frame_equal(store.sql("from report_leaderboard"), board)
    assert_frame_equal(store.sql("from problems"), problems)
    assert store.sql("from task_counts").item() == 1


def test_a_word_in_a_literal_or_an_alias_builds_nothing(own):
    own.sql("select 'file_actions', 'information_schema', 1 as executions from trials -- file_actions")
    own.report("failures", where="task_id <> 'file_actions'")
    assert not [*(own.path / "derived").glob("file_actions-*"), *(own.path / "derived").glob("executions-*")]


@pytest.mark.parametrize("name", ["compare", "tier-labels"])
def test_a_report_as_a_view_is_the_report(built, name):
    assert_frame_equal(built.sql(f"from {catalog.report(name).view}"), built.report(name))


def test_sql_joins_a_users_frame_for_that_query_only(store):
    mine = pl.DataFrame({"system": ["pilot / boreal-pro"]})
    assert store.sql("select count(*) from trials join mine using (system)", mine=mine).item() == 45
    with pytest.raises(evalsift.UsageError, match="mine does not exist"):
        store.sql("from mine")


def test_a_condition_can_name_other_views_but_not_the_selection(store):
    talkative = "trial_id in (select trial_id from tool_calls as one, (select 1) group by all having count(*) > 2)"
    n_trials = store.sql(f"select count(*) from trials where {talkative}").item()
    assert 0 < n_trials < 180
    assert store.report("leaderboard", by=[], where=talkative)["n_trials"].item() == n_trials
    with pytest.raises(evalsift.UsageError, match="itself depends on --where"):
        store.report("leaderboard", where="task_id in (select task_id from task_counts)")


def test_a_filled_table_follows_every_argument(built, store):
    def run_report(session, **ask):
        return reports.run_report(session, "leaderboard", with_notes=False, **ask)

    asks = [{}, {"policy": "as-run"}, {"weight": "trial"}, {"by": "tier"}, {"where": "tier = 'easy'"}, {}]
    forwards = [store._read(partial(run_report, **ask)).frame for ask in asks]
    for ask, frame in reversed(list(zip(asks, forwards, strict=True))):
        assert_frame_equal(built._read(partial(run_report, **ask)).frame, frame)
    assert len({repr(frame["success_rate"].round(9).to_list()) for frame in forwards}) == 5


def test_threads_can_share_a_store_and_processes_can_be_sent_one(store):
    def ask(number):
        n_trials = store.report("leaderboard", by=[], where=f"attempt <= {number % 3 + 1}")["n_trials"].item()
        return store.sql("select $number", {"number": number}).item(), n_trials

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [(number, 60 * (number % 3 + 1)) for number in range(4)]
    assert pickle.loads(pickle.dumps(store)).path == store.path


@pytest.mark.parametrize("is_open", [True, False])
def test_a_damaged_derived_file_is_built_again(built, own, is_open):
    if is_open:
        own.table("runs")
    for file in (own.path / "derived").rglob("*.parquet"):
        file.write_bytes(file.read_bytes()[:100])
    assert_frame_equal(own.table("runs"), built.table("runs"))
    assert_frame_equal(own.report("failures"), built.report("failures"))


def test_overrides_alone_keep_the_rules_in_force(own, tmp_path):
    own.classify(rules="deepagents")
    trial = own.sql("select min(trial_id) from trials where not is_success").item()
    (tmp_path / "overrides.csv").write_text(f"trial,blame,cause\n{trial},config,quota\n")
    own.classify(overrides=tmp_path / "overrides.csv")
    assert own.settings.rules == ["deepagents"]


def test_an_attribute_may_have_the_name_of_a_view(ingest):
    store = ingest(pl.DataFrame({"task_id": ["a"], "success": [True], "runs": ["x"], "cohort": ["y"]}))
    assert store.report("leaderboard", by=["runs", "cohort"], where="cohort = 'y'")["n_trials"].item() == 1


@pytest.mark.slow
def test_a_report_warns_of_just_those_options_that_change_nothing(built):
    others = {"policy": "as-run", "weight": "trial"}
    for report in map(catalog.report, set(catalog.report_names()) - {"accuracy", "audit", "flips"}):
        idle = {option: value for option, value in others.items() if option not in report.takes}
        if idle:
            result = built.result(report.name, with_notes=False, **idle)
            assert_frame_equal(result.frame, built.result(report.name, with_notes=False).frame)
            assert result.notes[: len(idle)] == [
                f"--{each} has no effect on the {report.name} report." for each in idle
            ]
    assert not any("no effect" in note for note in built.result("leaderboard", **others).notes)
