"""The command line's contract: its streams, its formats and its exit codes."""

import csv
import hashlib
import io
import subprocess
import sys

import polars as pl
import pytest

import evalsift
from evalsift.analyze import catalog
from evalsift.analyze.views import VIEWS
from support import EXAMPLES, cli, write_json, write_trial

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return evalsift.ingest(EXAMPLES / "harbor", tmp_path_factory.mktemp("store"), tasks=EXAMPLES / "tasks.csv")


def digest(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def test_run_prints_the_leaderboard_writes_the_page_and_leaves_its_input_alone(tmp_path):
    before = digest(EXAMPLES)
    outcome = cli("run", EXAMPLES, "--out", tmp_path / "page")
    assert outcome.code == 0, outcome.err
    assert "aurora-large" in outcome.out and "no score" in outcome.out
    assert "aurora-large" in (tmp_path / "page" / "index.html").read_text(encoding="utf-8")
    assert digest(EXAMPLES) == before
    assert cli("sql", "select count(*) as n from trials", "--format", "json").json()[0]["n"] >= 180


def test_the_examples_tell_their_story(store):
    def board(policy):
        return store.report("leaderboard", policy=policy).filter(pl.col("rank").is_not_null()).sort("rank")

    assert board("as-run")["system"].to_list() == ["pilot / boreal-pro", "pilot / aurora-large", "tinker / aurora-mini"]
    assert board("exclude-infra")["system"][0] == "pilot / aurora-large"
    assert store.report("leaderboard", where="model = 'cirrus-1'")["status"].item() == "invalid"


def test_the_harbor_examples_are_what_their_generator_writes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES.parent / "generate_harbor.py", tmp_path], check=True)
    written = {path.relative_to(tmp_path): content for path, content in digest(tmp_path / "harbor").items()}
    assert written == {path.relative_to(EXAMPLES): content for path, content in digest(EXAMPLES / "harbor").items()}


def test_data_goes_to_stdout_and_matches_python(store):
    command = ["report", "leaderboard", "--by", "tier,system", "--weight", "trial", "--store", store.path]
    frame = store.report("leaderboard", by=["tier", "system"], weight="trial")
    assert frame.columns[:2] == ["tier", "system"]
    assert [row["n_trials"] for row in cli(*command, "--format", "json").json()] == frame["n_trials"].to_list()
    rows = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out)))
    assert [row["system"] for row in rows] == frame["system"].to_list()
    for format in ("table", "markdown", "latex"):
        assert "exclude-infra" in cli(*command, "--format", format).out


def test_export_tables_writes_every_view_as_plain_parquet(store, tmp_path):
    assert cli("export", "tables", "--store", store.path, "--out", tmp_path).code == 0
    assert {path.stem for path in tmp_path.iterdir()} == VIEWS.keys()
    assert pl.read_parquet(tmp_path / "trials.parquet")["trial_id"].equals(store.table("trials")["trial_id"])


def test_sql_lists_the_views_and_returns_any_type(store):
    assert VIEWS.keys() <= set(store.sql("show tables")["name"])
    assert store.sql("select interval 3 day as a, 1.5 as b, sum(1) as c").row(0) == ("3 days", 1.5, 1)


def test_one_reports_options_do_not_reach_the_next(store):
    before = store.sql("from report_leaderboard")
    store.report("leaderboard", by="tier", policy="as-run", weight="trial", where="tier = 'easy'", interval="wilson")
    assert (
        store.sql("from report_leaderboard")
        .select("system", "n_trials", "policy", "interval")
        .equals(before.select("system", "n_trials", "policy", "interval"))
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["report", "leaderbord"], "Did you mean 'leaderboard'"),
        (["report", "leaderboard", "--by", "modle"], "Did you mean 'model'"),
        (["report", "leaderboard", "--policy", "lenient"], "as-run, exclude-infra"),
        (["report", "leaderboard", "--where", "nonsense = 1"], "Cannot use --where"),
        (["report", "leaderboard", "--where", "true); select (1"], "one condition"),
        (["report", "leaderboard", "--colour", "red"], "No such option '--colour'"),
        (["report", "leaderboard", "--format", "xml"], "xml"),
        (["report", "problems", "--by", "system"], "does not take --by"),
        (["sql", "select * from nowhere"], "nowhere"),
        (["ingest", "no-such-folder"], "does not exist"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_to_do(store, arguments, complaint):
    outcome = cli(*arguments, "--store", store.path)
    assert (outcome.code, outcome.out) == (2, "")
    assert complaint in outcome.err


def test_a_missing_store_says_how_to_make_one():
    outcome = cli("report", "leaderboard")
    assert outcome.code == 1 and "evalsift ingest" in outcome.err


@pytest.mark.parametrize("option", ["--store", "--out"])
def test_nothing_is_written_inside_a_job(tmp_path, option):
    write_json(tmp_path / "job" / "result.json", {"id": "j", "n_total_trials": 1})
    write_trial(tmp_path / "job", reward=1.0)
    before = sorted(tmp_path.rglob("*"))
    outcome = cli("run", tmp_path, option, tmp_path / "job" / "sub" / "folder")
    assert outcome.code == 2 and "inside the run" in outcome.err
    assert sorted(tmp_path.rglob("*")) == before


def imports_and_output(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "evalsift", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


def test_a_page_needs_no_altair(tmp_path):
    write_trial(tmp_path / "job", reward=1.0)
    imported, _ = imports_and_output("run", tmp_path / "job")
    assert "evalsift.present.charts.scores" in imported and "altair" not in imported


def test_help_imports_nothing_heavy():
    imported, output = imports_and_output("--help")
    assert "click" in imported and "ingest" in output
    assert not imported & {"polars", "duckdb", "pyarrow", "altair", "numpy", "genai_prices", "jinja2"}


def test_repeated_conditions_and_dimensions_all_hold(store):
    repeated = ["--where", "tier = 'easy'", "--by", "system", "--where=agent = 'pilot'", "--by", "tier"]
    rows = cli("report", "leaderboard", *repeated, "--store", store.path, "--format", "json").json()
    assert [(row["system"][:5], row["tier"], row["n_trials"]) for row in rows] == [("pilot", "easy", 15)] * 2


def test_run_can_print_the_leaderboard_as_data(tmp_path):
    write_trial(tmp_path / "job", reward=1.0)
    assert [row["success_rate"] for row in cli("run", tmp_path / "job", "--format", "json").json()] == [1.0]


@pytest.mark.parametrize(
    ("words", "is_common"),
    [
        ("--common-tasks", True),
        ("--common_tasks --interval wilson", True),
        ("--common-tasks true", True),
        ("--common_tasks=false", False),
        ("--common-tasks False", False),
    ],
)
def test_a_reports_own_option_may_be_spelt_in_several_ways(store, words, is_common):
    outcome = cli("report", "--store", store.path, "leaderboard", *words.split())
    assert outcome.code == 0 and ("that every ranked system was scored on" in outcome.err) == is_common


def test_a_repeated_list_option_adds_up(store):
    rows = cli("report", "pass-at-k", "--k", "1", "--k=3", "--store", store.path, "--format", "json").json()
    assert {row["k"] for row in rows} == {1, 3}


def test_every_report_has_a_help_with_its_own_options():
    for report in map(catalog.report, catalog.report_names()):
        text = " ".join(cli("report", report.name, "--help").out.split())
        assert all(f"--{key.replace('_', '-')} " in text for key in report.options), report.name
        assert report.summary[:20] in text and ("--by A,B" in text) == (report.by is not None)
    assert "--interval task|wilson|run" in cli("chart", "leaderboard", "--help").out


def test_each_report_is_listed_once_under_its_question():
    listed, question = [], None
    for line in cli("report", "--all").out.splitlines()[2:]:
        if line.startswith(" "):
            listed.append((line.split()[0], question))
        else:
            assert line not in dict(listed).values()
            question = line
    assert sorted(listed) == [(name, catalog.report(name).group) for name in catalog.report_names()]
