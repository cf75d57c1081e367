"""`export paper`."""

import csv
import json
import re
import shlex

import pytest

import evalsift
from evalsift.errors import EvalsiftError, UsageError
from present.names import compile_latex, needs_latex
from support import cli


@pytest.fixture(scope="module")
def paper(story, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    story.export_paper(out, width="one-column")
    return out


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_figure_and_table_comes_in_every_format_and_is_listed(paper):
    files = set(contents(paper))
    for name in ("leaderboard", "exclusions", "blame", "tier-labels", "frontier", "outages"):
        assert {f"figures/{name}.{suffix}" for suffix in ("pdf", "svg", "png", "csv", "tex")} <= files
    for name in ("leaderboard", "comparison", "sensitivity", "failures", "cost"):
        assert {f"tables/{name}.{suffix}" for suffix in ("tex", "md", "csv")} <= files
    assert "figures/confusion.pdf" not in files
    assert set(json.loads((paper / "provenance.json").read_text())["files"]) == files


def test_the_recorded_command_gives_the_same_bytes_again(story, paper, tmp_path):
    words = shlex.split(json.loads((paper / "provenance.json").read_text())["command"])[1:]
    assert cli(*(tmp_path if word == "DIR" else word for word in words), "--store", story.path).code == 0
    first, second = contents(paper), contents(tmp_path)
    assert first.keys() == second.keys()
    assert [name for name in first if first[name] != second[name] and not name.endswith(".pdf")] == []


def test_the_methods_say_what_was_excluded_and_why_and_how_sure_the_lead_is(paper):
    text = (paper / "methods.md").read_text(encoding="utf-8")
    assert "180 trials of 4 systems on 15 tasks of shell-chores" in text
    assert "left out 48 of 180 trials (26.7%)" in text and "43, all through an exhausted quota" in text
    assert "pilot / aurora-large, from 68.9% as run to 77.8%" in text
    assert "the score of tinker / cirrus-1 as invalid" in text
    assert "could not be told apart from pilot / boreal-pro" in text
    assert "Under the as-run and strict policies, pilot / boreal-pro was first, with 71.1% against 68.9%." in text


def test_a_tables_csv_has_the_reports_own_figures(story, paper):
    rows = list(csv.DictReader((paper / "tables" / "leaderboard.csv").read_text().splitlines()))
    assert [float(row["ci_high"]) for row in rows] == pytest.approx(story.report("leaderboard")["ci_high"].to_list())


def test_the_comparison_faces_from_the_leader_whichever_name_sorts_first(story, tmp_path):
    story.export_paper(tmp_path, tables="comparison", policy="as-run")
    row = next(csv.DictReader((tmp_path / "tables" / "comparison.csv").read_text().splitlines()))
    direct = story.compare("pilot / aurora-large", "pilot / boreal-pro", policy="as-run").row(0, named=True)
    assert (row["leader"], row["other"]) == ("pilot / boreal-pro", "pilot / aurora-large")
    assert [float(row[name]) for name in ("lead", "ci_low", "ci_high")] == pytest.approx(
        [1 / 45, direct["ci_low"], direct["ci_high"]]
    )
    other_way = next(csv.DictReader(story.export_paper(tmp_path, tables="comparison")[-3].read_text().splitlines()))
    direct = story.compare("pilot / boreal-pro", "pilot / aurora-large").row(0, named=True)
    assert [float(other_way[name]) for name in ("lead", "ci_low", "ci_high")] == pytest.approx(
        [direct[name] for name in ("difference", "ci_low", "ci_high")]
    )


def test_provenance_changes_with_the_trials_and_not_with_the_store(hostile, tmp_path):
    def record(store, **options):
        store.export_paper(tmp_path / "out", tables="leaderboard", **options)
        return json.loads((tmp_path / "out" / "provenance.json").read_text(encoding="utf-8"))

    original = record(hostile)
    assert (original["policy"], original["rules"]["name"]) == ("exclude-infra", "default")
    assert original["version"] == evalsift.__version__ and "genai-prices" in original["prices"]["source"]
    assert record(evalsift.ingest(hostile.last_ingest.roots, tmp_path / "again")) == original
    assert record(hostile, where="task_id <> 't00'")["inputs"]["fingerprint"] != original["inputs"]["fingerprint"]


def test_one_figure_can_be_exported_alone(story, tmp_path):
    assert cli("export", "paper", "--out", tmp_path, "--store", story.path, "--figure", "blame").code == 0
    assert {name.split(".")[0] for name in contents(tmp_path)} == {
        "figures/blame",
        "methods",
        "numbers",
        "preview",
        "provenance",
    }


def test_what_cannot_be_exported_is_refused_before_anything_is_written(hostile, tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'leaderboard'"):
        hostile.export_paper(tmp_path, tables="leaderbord")
    for options in ({"figures": "frontier"}, {"tables": "labels"}, {"where": "false"}):
        with pytest.raises(EvalsiftError, match=r"nothing to|no rows"):
            hostile.export_paper(tmp_path, **options)
    assert contents(tmp_path) == {}


@needs_latex
def test_the_latex_compiles_with_awkward_names_and_stays_inside_the_page(hostile, tmp_path):
    hostile.export_paper(tmp_path, width="one-column")
    assert r"R\&D\_agent 100\%" in (tmp_path / "methods.tex").read_text(encoding="utf-8")
    assert "Overfull" not in compile_latex(tmp_path / "preview.tex")
    assert "'=1+1" in (tmp_path / "tables" / "leaderboard.csv").read_text(encoding="utf-8")


@needs_latex
def test_a_table_of_75_long_names_goes_on_over_several_pages(crowd, tmp_path):
    crowd.export_paper(tmp_path, tables="leaderboard")
    table = (tmp_path / "tables" / "leaderboard.tex").read_text(encoding="utf-8")
    assert table.count("instruct") == 75 and "continued" in table
    log = compile_latex(tmp_path / "preview.tex")
    assert "Overfull" not in log and "too large" not in log


def test_on_terminal_bench_1_the_leader_is_not_told_apart_from_the_runner_up(corpus_store, tmp_path):
    corpus_store("terminal-bench-1").export_paper(tmp_path, tables="comparison")
    text = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "20250923_droid_claude-4-1-opus ranked first with a success rate of 58.8%" in text
    assert re.search("lead over ob1-agent / ob1-sdk was .*, which could be chance", text)
    assert "with no reward is left out, ob1-agent / ob1-sdk was first" in text
