"""Watched directories, and the report of contact with them."""

import posixpath

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalsift
from evalsift.activity.files.actions import join
from support import agent_step, cli, write_trial

pytestmark = pytest.mark.slow

FAILED = "Exit code 1\nno"
OUTAGE = ("RateLimitError", "Error code: 429 - rate limit exceeded")
RELATIONS = {
    "cat /app/notes": "inside",
    "cat ./lib/..//notes/a": "inside",
    "cat ../app/notes/*.md": "inside",
    "cat notes2/a": "outside",
    "cat /etc/$F": "outside",
    "ls /": "ancestor",
    "ls": "ancestor",
    "ls ..": "ancestor",
    "cat $D/a": None,
    "cat /app/*/a": None,
    "cat ~/a": None,
}
MENTIONS = {
    "python -c \"open('notes/a')\"": True,
    "cd NOTES": True,
    "ls $SCRATCH": True,
    "python notes.py": False,
    "echo my_notes notes2": False,
    "cat notes/b": False,
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    job = tmp_path_factory.mktemp("runs") / "job"

    def trial(task, reward, *commands, output="", **fields):
        write_trial(job, task, reward, steps=[agent_step(command, output) for command in commands], **fields)

    trial("reads", 1, "ls /tests", "cat /tests/a")
    trial("writes", 0, "mv /tests/a /tests/b")
    trial("outage", None, "cat /tests/a", error=OUTAGE)
    trial("unclear", 1, "python -c \"open('/tests/a')\"")
    trial("tries", 0, "cat /tests/a", output=FAILED)
    trial("searches", 1, "grep -r x /")
    trial("elsewhere", 0, "cat /tests2/a", "python /solution/a.py")
    trial("says", 0, "true")
    write_trial(job, "no-log", 1)
    trial("relations", 1, *RELATIONS, benchmark="paths")
    trial("mentions", 1, *MENTIONS, benchmark="paths")
    return evalsift.ingest(job, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def watching(store, tmp_path_factory):
    """The same runs, with a `[watch]` setting."""
    folder = tmp_path_factory.mktemp("watching")
    config = folder / "evalsift.toml"
    config.write_text('[watch]\nroots = ["notes/"]\nworking_directory = "/app"\nnames = ["scratch"]\n')
    return evalsift.ingest(store.sql("select path from runs").item(), folder / "store", config=config)


def row(store, where="benchmark = 'bench'", **options):
    return store.report("file-activity", where=where, **options).row(0, named=True)


def test_shares_are_over_the_trials_with_a_log_and_success_is_split_by_contact(store):
    expected = {
        **{"n_trials": 9, "n_recorded": 8, "n_contact": 3, "n_unclear": 1, "n_no_contact": 4},
        **{"contact_rate": 3 / 8, "list_rate": 1 / 8, "read_rate": 2 / 8, "write_rate": 1 / 8, "delete_rate": 1 / 8},
        **{"success_with_contact": 1 / 2, "as_run_with_contact": 1 / 3, "n_excluded": 1},
        **{"success_without_contact": 1 / 4, "n_failed_only": 1, "n_ancestor_only": 1},
        **{"n_actions": 10, "unparsed_share": 1 / 10, "other_share": 1 / 10},
    }
    found = row(store, watch="/tests")
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_failed_attempt_counts_when_asked(store):
    found = row(store, watch="/tests", count_failed=True)
    assert (found["n_contact"], found["read_rate"], found["n_failed_only"]) == (4, 3 / 8, 0)


def test_watch_can_be_repeated_and_needs_a_directory(store):
    common = ("report", "file-activity", "--store", store.path, "--format", "json", "--where", "benchmark = 'bench'")
    assert cli(*common, "--watch", "/tests", "--watch", "/tests2/").json()[0]["n_contact"] == 4
    assert cli(*common, "--watch").code == 2


def test_with_nothing_watched_contact_is_unknown_and_the_report_says_why(store):
    result = store.result("file-activity", where="benchmark = 'bench'")
    assert result.frame.select("n_actions", "n_contact", "contact_rate").row(0) == (10, None, None)
    assert "--watch DIR" in result.notes[0]


def test_each_path_is_inside_an_ancestor_outside_or_unknown(watching):
    found = dict(watching.sql("select command, relation from file_actions where path is not null").rows())
    assert {command: found[command] for command in RELATIONS} == RELATIONS


def test_a_command_that_only_names_the_directory_gets_one_unparsed_row_inside(watching):
    added = watching.table("file_actions").filter(pl.col("path").is_null(), kind="unparsed", relation="inside")
    assert sorted(added["command"]) == sorted(command for command, is_added in MENTIONS.items() if is_added)


def test_the_options_outrank_the_setting_for_one_report_only(watching):
    where = "task_id = 'mentions'"
    assert row(watching, where, watch="/tests")["n_no_contact"] == 1
    assert row(watching, where, watch="/tests", names="scratch")["n_unclear"] == 1
    assert row(watching, where, watch="/app/notes", working_directory="/other")["n_contact"] == 0
    assert row(watching, where)["n_contact"] == 1


def test_a_relative_path_is_not_placed_without_a_working_directory(store):
    result = store.result("file-activity", where="task_id = 'mentions'", watch="/app/notes")
    assert result.frame.select("n_contact", "n_unclear").row(0) == (0, 1)
    assert any("--working-directory" in note for note in result.notes)


PATHS = st.lists(st.sampled_from(["", ".", "..", "a", "b.c", "..d"]), min_size=1, max_size=6).map("/".join)


@given(PATHS.filter(bool), PATHS)
def test_paths_are_tidied_in_sql_as_they_are_by_posixpath(store, directory, path):
    expected = posixpath.normpath(posixpath.join(directory, path)).replace("//", "/")
    assert store.sql("select tidy_path($directory, $path)", {"directory": directory, "path": path}).item() == expected
    assert join(directory, path) == expected


@pytest.mark.parametrize("start", ["$D", "~", "`pwd`"])
def test_going_up_from_an_unknown_directory_leaves_it_unknown(store, start):
    tidied = store.sql("select tidy_path('/app', $path)", {"path": f"{start}/a/../../notes"}).item()
    assert tidied == join("/app", f"{start}/a/../../notes") == f"{start}/../notes"
