"""`export paper`."""

import csv
import itertools
import json
import os
import re
import shlex
import shutil

import polars as pl
import pytest

import evalsift
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import provenance
from evalsift.present.cells import Column
from evalsift.present.html.sections import Blocks
from evalsift.present.html.words import grouped_findings
from evalsift.present.paper import floats, methods
from evalsift.present.scope import Scope
from evalsift.present.tables import Table
from evalsift.store import atomic
from outcomes import write_job
from present.names import compile_latex, needs_latex
from support import cli, write_trial

pytestmark = pytest.mark.slow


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


@pytest.fixture(scope="module")
def tailored(story, tmp_path_factory):
    """An export whose figures and tables have options of their own."""
    out = tmp_path_factory.mktemp("tailored") / "results"
    figures = {"blame": {"order": ["lost"], "top": 4, "width": "one-column"}, "differences": {}}
    tables = ["all", "comparison policy=as-run", "pass-at-k width=2in"]
    story.export_paper(out, top=2, figures=figures, tables=tables)
    return out


def test_the_recorded_command_gives_the_same_bytes_again(story, tailored, tmp_path):
    words = shlex.split(json.loads((tailored / "provenance.json").read_text())["command"])[1:]
    assert cli(*(tmp_path if word == "DIR" else word for word in words), "--store", story.path).code == 0
    first, second = contents(tailored), contents(tmp_path)
    assert first.keys() == second.keys()
    assert [name for name in first if first[name] != second[name] and not name.endswith(".pdf")] == []


def test_options_apply_to_every_figure_and_table_that_has_none_of_its_own(paper, tailored):
    assert not any("*}" in path.read_text(encoding="utf-8")[:20] for path in paper.glob("*/*.tex"))
    texts = {name: data.decode() for name, data in contents(tailored).items() if re.search(r"/.*\.(tex|svg)", name)}
    assert [name for name, text in texts.items() if "tinker" in text] == ["figures/blame.svg"]
    assert re.findall(">(?:pilot|tinker) / ([a-z-]+)", texts["figures/blame.svg"])[:2] == ["cirrus-", "aurora-large"]
    assert "{figure}" in texts["figures/blame.tex"] and "{figure*}" in texts["figures/differences.tex"]
    assert "Policy: as-run" in texts["tables/comparison.tex"] and "Policy: exclude-infra" in texts["tables/cost.tex"]
    assert {name.split(".")[0] for name in texts if "figures/" in name} == {"figures/blame", "figures/differences"}
    # A narrow table gives up a figure and its as-run twin together.
    assert "pass@k" in texts["tables/pass-at-k.tex"] and "textasciicircum" not in texts["tables/pass-at-k.tex"]


def test_a_caption_under_top_gives_a_system_its_own_counts(story):
    assert "with 4 of its 45 trials left out" in story.chart("frontier", top=2).description


@needs_latex
def test_a_figure_finds_its_picture_from_another_folder(tailored):
    body = r"\usepackage{booktabs,graphicx}\begin{document}\input{results/figures/blame}\end{document}"
    (tailored.parent / "mine.tex").write_text(r"\documentclass{article}" + body)
    assert "results/figures/blame.pdf" in compile_latex(tailored.parent / "mine.tex").replace("\n", "")


def test_the_methods_say_what_was_excluded_and_why_and_how_sure_the_lead_is(paper):
    text = (paper / "methods.md").read_text(encoding="utf-8")
    assert "180 trials of 4 systems on 15 tasks of shell-chores" in text
    assert "left out 48 of 180 trials (26.7%)" in text and "43, all through an exhausted quota" in text
    assert "pilot / aurora-large, from 68.9% as run to 77.8%" in text
    assert "tinker / cirrus-1 is invalid" in text
    assert "cannot be told apart from pilot / boreal-pro" in text
    assert "Under as-run and strict, pilot / boreal-pro is first, with 71.1% against 68.9%." in text


def test_a_tables_csv_has_the_reports_own_figures(story, paper):
    rows = list(csv.DictReader((paper / "tables" / "leaderboard.csv").read_text().splitlines()))
    assert [float(row["ci_high"]) for row in rows] == pytest.approx(story.report("leaderboard")["ci_high"].to_list())


def test_the_comparison_faces_from_the_leader_whichever_name_sorts_first(story, paper, tailored):
    row = next(csv.DictReader((tailored / "tables" / "comparison.csv").read_text().splitlines()))
    direct = story.compare("pilot / aurora-large", "pilot / boreal-pro", policy="as-run").row(0, named=True)
    assert (row["leader"], row["other"]) == ("pilot / boreal-pro", "pilot / aurora-large")
    assert [float(row[name]) for name in ("lead", "ci_low", "ci_high")] == pytest.approx(
        [1 / 45, direct["ci_low"], direct["ci_high"]]
    )
    other_way = next(csv.DictReader((paper / "tables" / "comparison.csv").read_text().splitlines()))
    direct = story.compare("pilot / boreal-pro", "pilot / aurora-large").row(0, named=True)
    assert [float(other_way[name]) for name in ("lead", "ci_low", "ci_high")] == pytest.approx(
        [direct[name] for name in ("difference", "ci_low", "ci_high")]
    )


def test_the_terminal_the_page_and_the_paper_print_the_same_values(story, paper):
    def on_the_page(scope):
        blocks = Blocks(scope)
        return [grouped_findings(scope), *(blocks._table(scope, name) for name in ("leaderboard", "cost", "validity"))]

    def printed(*words):
        return cli(*words, "--store", story.path).out

    def text(name):
        return (paper / name).read_text(encoding="utf-8")

    page = json.dumps(story._read(lambda session: on_the_page(Scope(session))), ensure_ascii=False, default=vars)
    macros = dict(re.findall(r"\\def\\evalsift(\w+)\{(.+)\}", text("numbers.tex").replace("\\%", "%")))
    assert (macros["LeaderScore"], macros["LeaderAsRun"], macros["Excluded"]) == ("77.8%", "68.9%", "48")
    scores = [printed("report", "leaderboard"), page, *map(text, ("methods.md", "tables/leaderboard.md"))]
    for value in (macros["LeaderScore"], macros["LeaderAsRun"]):
        assert all(value in each for each in [*scores, text("figures/leaderboard.svg")])
    p = macros["LeadP"].removeprefix("p = ")
    assert all(
        p in each for each in (page, *map(text, ("methods.md", "tables/comparison.md", "figures/differences.svg")))
    )

    # This system lost trials, so its cost would differ between two definitions.
    macros = text("numbers.tex").replace(r"\ensuremath{\$}", "$")
    [cost] = re.findall(r"\{CostPerTrial\}\{shell-chores:pilot / aurora-large\}\{(.+)\}", macros)
    assert all(
        cost in each
        for each in (printed("report", "cost"), printed("report", "frontier"), page, text("tables/cost.md"))
    )
    drawn, tabled = (
        {row["system"]: row["cost_per_trial_usd"] for row in csv.DictReader(text(name).splitlines())}
        for name in ("figures/frontier.csv", "tables/cost.csv")
    )
    assert drawn["pilot / aurora-large"] == tabled["pilot / aurora-large"] != ""
    assert (
        "43/45" in text("figures/leaderboard.svg") and "43 of 45" in text("tables/validity.md") and "43 of 45" in page
    )


def test_the_methods_are_prose_tell_whose_limit_it_was_and_name_the_judge(tmp_path):
    pull = ("RuntimeError", "Error response from daemon: toomanyrequests: You have reached your pull rate limit.")
    write_job(tmp_path / "job", "PPFRR")
    write_trial(tmp_path / "job", "t09", error=pull, phase="environment_setup")
    unclear = [write_trial(tmp_path / "job", task, error=("OddError", "odd")) for task in ("t10", "t11", "t12")]
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store")
    verdicts = zip(unclear, ("config,acme-judge", "model,acme-judge", "model,"), strict=True)
    (tmp_path / "labels.csv").write_text("trial,blame,judge\n" + "".join(f"{it.name},{row}\n" for it, row in verdicts))
    store.classify(overrides=tmp_path / "labels.csv")
    text = " ".join(store._read(lambda session: methods.paragraphs(Scope(session))))
    assert (
        "set 1 of these verdicts ourselves. Of the verdicts, 2 are model-labelled, by acme-judge, which blamed 1"
        in text
    )
    assert "2 through a model provider's rate limit and 1 through an image registry's pull limit" in text
    assert not re.search(r"\([^)]*\(|rate_limit", text)


def test_marks_out_of_ten_are_exported_as_means_with_intervals(assorted, tmp_path):
    wanted = {"figures": "leaderboard,frontier,tasks,tier-labels", "tables": "leaderboard,comparison,sensitivity,tiers"}
    assorted.export_paper(tmp_path / "out", where="benchmark = 'essays'", **wanted)
    files = {
        name: content.decode() for name, content in contents(tmp_path / "out").items() if name[-3:] in ("svg", ".md")
    }
    # The mean is 7.5, its standard error 0.645, and t with three degrees of freedom 3.182.
    assert "a mean reward of 7.50 (95% interval 5.45 to 9.55)" in files["methods.md"]
    assert "| 7.50 | 5.45 to 9.55 |" in files["tables/leaderboard.md"] and "| +3.50 |" in files["tables/comparison.md"]
    assert "7.50" in files["tables/sensitivity.md"] and "7.50" in files["tables/tiers.md"]
    for name in ("leaderboard", "frontier", "tasks", "tier-labels"):
        assert "Mean reward" in files[f"figures/{name}.svg"] and "%" not in re.sub(
            "<[^>]*>", "", files[f"figures/{name}.svg"]
        )
    assert "success rate" not in files["methods.md"] and "no pass mark" in files["methods.md"]


@pytest.mark.parametrize("n_moves", range(6))
def test_an_export_interrupted_at_any_move_keeps_the_old_files_and_never_holds_a_mix(tmp_path, monkeypatch, n_moves):
    def export(content):
        with atomic.exporting(tmp_path) as folder:
            (folder / "sub").mkdir()
            for name in ("a", "b", "sub/c"):
                (folder / name).write_bytes(content)

    def replace(source, target, real=os.replace, count=itertools.count()):  # noqa: B008
        visible = {path.read_bytes() for name in ("a", "b", "sub/c") if (path := tmp_path / name).exists()}
        assert len(visible) <= 1
        if next(count) == n_moves:
            raise KeyboardInterrupt
        real(source, target)

    (tmp_path / "mine").write_bytes(b"mine")
    export(b"old")
    before = contents(tmp_path)
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        export(b"new")
    assert contents(tmp_path) == before
    export(b"new")
    assert contents(tmp_path) == {"a": b"new", "b": b"new", "sub/c": b"new", "mine": b"mine"}


def test_a_paper_that_fails_part_way_leaves_the_earlier_one(story, paper, tmp_path, monkeypatch):
    out = shutil.copytree(paper, tmp_path / "out")
    monkeypatch.setattr("evalsift.present.provenance.record", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        story.export_paper(out, figures="leaderboard", policy="as-run")
    assert contents(out) == contents(paper)


@needs_latex
def test_macros_give_any_systems_score_and_refuse_an_unknown_name(paper, tmp_path):
    def compiled(name):
        body = rf"\typeout{{=\evalsiftTrials=}}\evalsiftLeaderScore \evalsiftScore[shell-chores]{{{name}}}"
        document = rf"\documentclass{{article}}\input{{numbers}}\begin{{document}}{body}\end{{document}}"
        (tmp_path / "text.tex").write_text(document)
        return compile_latex(tmp_path / "text.tex")

    shutil.copy(paper / "numbers.tex", tmp_path)
    assert "=180=" in compiled("pilot / boreal-pro")
    with pytest.raises(AssertionError, match="evalsift has no Score for nobody"):
        compiled("nobody")


def test_provenance_changes_with_the_trials_and_not_with_the_store(hostile, tmp_path):
    def record(store, **options):
        return store._read(lambda session: provenance.record(Scope.of(session, **options), "command"))

    original = record(hostile)
    assert (original["policy"], original["rules"]["name"]) == ("exclude-infra", "default")
    assert original["version"] == evalsift.__version__ and "genai-prices" in original["prices"]["source"]
    assert record(evalsift.open(shutil.copytree(hostile.path, tmp_path / "moved"))) == original
    assert record(hostile, where="task_id <> 't00'")["inputs"]["fingerprint"] != original["inputs"]["fingerprint"]


def test_what_cannot_be_exported_is_refused_before_anything_is_written(hostile, tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'leaderboard'"):
        hostile.export_paper(tmp_path, tables="leaderbord")
    for wrong, message in {
        "blame tpo=2": "tpo",
        "blame width=screen": "for a paper",
        "blame top='": "Cannot read",
    }.items():
        with pytest.raises(UsageError, match=message):
            hostile.export_paper(tmp_path, figures=wrong)
    for options in ({"figures": "frontier"}, {"tables": "labels"}, {"where": "false"}):
        with pytest.raises(EvalsiftError, match=r"nothing to|no rows"):
            hostile.export_paper(tmp_path, **options)
    assert contents(tmp_path) == {}


@needs_latex
def test_the_latex_compiles_with_awkward_names_and_stays_inside_the_page(hostile, tmp_path, caplog):
    evalsift.open(hostile.path).export_paper(tmp_path, width="one-column", figures="leaderboard", tables="all")
    assert "Characters that pdflatex lacks" in caplog.text
    assert r"R\&D\_agent 100\%" in (tmp_path / "methods.tex").read_text(encoding="utf-8")
    log = compile_latex(tmp_path / "preview.tex")
    assert "Overfull" not in log and "pk>" not in log.replace("\n", "")  # a bitmap font
    assert "'=1+1" in (tmp_path / "tables" / "leaderboard.csv").read_text(encoding="utf-8")


def test_headers_break_before_a_table_overflows_and_a_time_keeps_its_header():
    def fitted(**texts):
        columns = [Column(name.replace("_", " "), [text], text.isdigit(), name) for name, text in texts.items()]
        return floats.fitted_table(Table("name", "Title", "", columns, None, None, ["ended_at"]), 234)

    assert r"of \\ trials" in fitted(system="a", blame="infra", cause="rate limit", share_of_trials="2", left_out="2")
    assert "started at &" in fitted(started_at="2025-08-16 02:28:25Z", ended_at="2025-08-16 03:32:48Z", cause="c" * 18)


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
    assert "20250923_droid_claude-4-1-opus leads with a success rate of 58.8%" in text
    assert re.search("ahead of ob1-agent / ob1-sdk .* The lead could be chance", text)
    assert "with no reward is left out, ob1-agent / ob1-sdk is first" in text


def test_the_methods_quote_an_audit_and_refuse_one_of_other_trials(story, tmp_path):
    def told(where):
        return " ".join(story._read(lambda session: methods.paragraphs(Scope(session, where=where), str(sheet))))

    story.audit(30).with_columns(blame=pl.lit("model")).write_csv(sheet := tmp_path / "sheet.csv")
    assert re.search(r"In an audit, 30 of the 98 failures.* among the 3 audited success rates would be \d", told(None))
    assert "the audited success rate of 77.8% would be 68.9%" in told("model = 'aurora-large'")
    with pytest.raises(UsageError, match="labels none"):
        told("is_success")
