"""The audit: its sheet, and the report on the sheet once it is filled in."""

import csv
import runpy
import shutil
from pathlib import Path

import polars as pl
import pytest
from scipy import stats

import evalsift
from outcomes import row_of, write_job
from support import REPOSITORY, agent_step, cli, write_trial

pytestmark = pytest.mark.slow

ODD_IDS = ["1234e567", "007", "=cmd|calc", "2026-03-01", "mar-1"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """`main` has 20 passes, 30 failures that look like the model's, and 10 that look lost."""
    logs = tmp_path_factory.mktemp("logs")
    write_job(logs / "main", "PPFFFI" * 10, agent="main")
    write_job(logs / "repeats", "PFF FFF PIF PPP", agent="repeats")
    steps = [agent_step("make", "@SUM(1)", message="=HYPERLINK(1); café in /home/maria/x")]
    for trial_id in ODD_IDS:
        write_trial(logs / "odd", "007", 0, agent="odd", id=trial_id, steps=steps, verifier_output='a,"b"\n\x1b]0;x')
    return evalsift.ingest(logs, tmp_path_factory.mktemp("store"))


def report(store, labels, agent, **options):
    pl.DataFrame(labels, ["trial", "blame"], orient="row").write_csv("labels.csv")
    return row_of(store.report("audit", labels="labels.csv", by="agent", **options), agent=agent)


def failures(store, agent, blame):
    query = "select trial_id from trials where agent = $agent and blame = $blame order by task_id, trial_id"
    return store.sql(query, {"agent": agent, "blame": blame})["trial_id"].to_list()


def test_a_draw_is_seeded_stratified_and_blind(store):
    sheet = store.audit(11, where="agent = 'main'")
    shown = store.audit(11, where="agent = 'main'", show_verdicts=True)
    assert sheet["blame"].is_null().all() and not any("our_" in name for name in sheet.columns)
    assert shown["trial"].equals(sheet["trial"]) and not shown["our_blame"].is_sorted()
    assert dict(shown["our_blame"].value_counts().rows()) == {"model": 7, "infra": 4}
    assert set(sheet["trial"]) < set(store.audit(20, where="agent = 'main'")["trial"])
    assert set(sheet["trial"]) != set(store.audit(11, seed=2, where="agent = 'main'")["trial"])


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_sheet_is_inert_and_is_read_back_however_it_was_saved(store, delimiter, encoding):
    assert cli("audit", "--where", "agent = 'odd'", "--out", "sheet.csv", "--store", store.path).code == 0
    with Path("sheet.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert not any(cell.startswith(("=", "@")) or "\x1b" in cell for row in rows for cell in row)
    assert {row[0] for row in rows} == {f"id:{each}" for each in ODD_IDS}
    assert "café in ~/x" in rows[0][header.index("brief")] and "bash make" in rows[0][header.index("brief")]
    for row in rows[:4]:
        row[1], row[header.index("task")] = " Model ", "7"
    with Path("sheet.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *reversed(rows), [""] * len(header)])
    row = row_of(store.report("audit", labels="sheet.csv", by="agent"), agent="odd")
    assert (row["n_labelled"], row["agreement"]) == (4, 1)
    assert "is not an empty sheet" in cli("audit", "--out", "sheet.csv", "--store", store.path).err


def test_each_verdict_is_weighted_by_its_failures(store):
    model, infra = failures(store, "main", "model"), failures(store, "main", "infra")
    labels = [(each, "model") for each in model[:4]] + [(each, "infra") for each in (model[4], *infra[:5])]
    row = report(store, labels, "main")
    assert (row["agreement"], row["corrected_rate"]) == pytest.approx((34 / 40, 20 / 44))
    assert row["corrected_ci_low"] < row["corrected_rate"] < row["ci_high"] < row["corrected_ci_high"]
    assert row["disagreements"] == f"{model[4]}: model / wrong_answer, labelled infra"
    assert report(store, labels, "repeats")["corrected_rate"] is None
    as_run = report(store, labels, "main", policy="as-run")
    assert (as_run["corrected_rate"], as_run["corrected_ci_high"]) == pytest.approx((1 / 3, as_run["ci_high"]))


def test_finding_no_mistake_or_skipping_a_verdict_leaves_doubt(store):
    row = report(store, [(each, "model") for each in failures(store, "main", "model")[:15]], "main")
    assert (row["agreement"], row["n_unaudited"], row["corrected_rate"]) == (1, 10, pytest.approx(0.4))
    assert row["agreement_ci_low"] < 0.75
    assert row["corrected_ci_low"] < row["ci_low"] and row["corrected_ci_high"] > row["ci_high"]


def test_with_every_failure_labelled_only_the_doubt_about_tasks_is_left(store):
    model, infra = failures(store, "main", "model"), failures(store, "main", "infra")
    row = report(
        store, [(each, "model") for each in model[5:]] + [(each, "config") for each in model[:5] + infra], "main"
    )
    wilson = stats.binomtest(20, 45).proportion_ci(method="wilson")
    assert (row["corrected_ci_low"], row["corrected_ci_high"]) == pytest.approx(wilson)
    assert row["agreement_ci_low"] == row["agreement_ci_high"] == pytest.approx(25 / 40)
    model, infra = failures(store, "repeats", "model"), failures(store, "repeats", "infra")
    labels = [(each, "infra") for each in model[1:5]] + [(each, "model") for each in (model[0], model[5], *infra)]
    assert report(store, labels, "repeats")["corrected_rate"] == pytest.approx((1 / 2 + 1 / 3 + 1) / 3)
    assert report(store, labels, "repeats", weight="trial")["corrected_rate"] == pytest.approx(5 / 8)


def test_the_papers_methods_quote_the_audit(store):
    model, infra = failures(store, "main", "model"), failures(store, "main", "infra")
    report(store, [(each, "model") for each in model[:4]] + [(each, "infra") for each in (model[4], *infra)], "main")
    store.export_paper("paper", tables="leaderboard", figures=[], labels="labels.csv", where="agent = 'main'")
    text = Path("paper/methods.md").read_text(encoding="utf-8")
    assert "15 of the 40 failures" in text and "on 85.0% of failures" in text and "40.0% would be 45.5%" in text


def test_a_rule_written_from_a_sheet_does_not_raise_its_agreement(ingest):
    messages = [None] * 12 + ["zone plum"] * 4
    store = ingest(pl.DataFrame({"task_id": [f"t{n}" for n in range(16)], "reward": 0, "error_message": messages}))
    sheet = store.audit(6).with_columns(blame=pl.when(pl.col("error").is_null()).then(pl.lit("model")))
    sheet = sheet.with_columns(pl.col("blame").fill_null("infra"))
    sheet.write_csv("whole.csv")
    sheet.select("trial", "blame").write_csv("bare.csv")
    Path("mine.toml").write_text('[[rule]]\nname = "pool"\ncause = "provider_error"\npattern = "zone plum"\n')
    store.classify(rules=["mine.toml"])
    again = store.audit(6, show_verdicts=True)
    assert not again["trial"].equals(sheet["trial"]), "the rule is not judged on the trials that it was written from"
    again.with_columns(blame="our_blame").write_csv("again.csv")
    for name, agreement in (("whole.csv", 12 / 16), ("bare.csv", 12 / 16), ("again.csv", 1)):
        assert store.report("audit", labels=name)["agreement"].item() == agreement
        assert store.report("accuracy", labels=name)["agreement_rate"][0] == pytest.approx(agreement)
    store.export_paper("paper", tables="leaderboard", figures=[], labels="whole.csv")
    assert "when the sample was drawn, on 75.0%" in Path("paper/methods.md").read_text(encoding="utf-8")
    shutil.rmtree(Path(store.path) / "audits")
    assert store.report("audit", labels="again.csv")["agreement"].item() == 1
    with pytest.raises(evalsift.UsageError, match="no record of the verdicts"):
        store.report("audit", labels="whole.csv")


def test_a_sheet_still_holds_after_its_table_is_moved(ingest, tmp_path):
    (tmp_path / "a").mkdir()
    rows = pl.DataFrame({"model": "m", "task_id": ["x", "y"], "reward": 0, "duration_s": [11.5, 12.5]})
    rows.write_csv(tmp_path / "a" / "results.csv")
    ingest(tmp_path / "a" / "results.csv").audit().with_columns(blame=pl.lit("model")).write_csv("sheet.csv")
    store = ingest((tmp_path / "a").rename(tmp_path / "b") / "results.csv")
    assert store.report("audit", labels="sheet.csv")["n_labelled", "is_as_drawn"].row(0) == (2, True)


def test_a_sheet_with_no_label_or_a_wrong_one_is_refused(store):
    store.audit(3, out="sheet.csv")
    assert "filled in yet" in cli("report", "audit", "--labels", "sheet.csv", "--store", store.path).err
    with pytest.raises(evalsift.UsageError, match="row 1: the blame is one of"):
        report(store, [("007", "modle")], "odd")


def test_the_intervals_cover_the_truth_about_95_times_in_100():
    simulate = runpy.run_path(str(REPOSITORY / "tests" / "benchmarks" / "audit_coverage.py"))["simulate"]
    for cell in simulate([("scattered", 89, 1, 30), ("whole tasks", 60, 3, 50)], 200).iter_rows(named=True):
        assert 0.92 <= cell["corrected"] <= 0.995 and cell["agreement"] >= 0.92


def test_a_sheet_speaks_only_for_the_failures_that_it_was_drawn_from(tmp_path):
    rows = pl.DataFrame({"task_id": [f"t{n:02}" for n in range(100)], "reward": [1] * 40 + [0] * 60})
    store = evalsift.ingest(rows, tmp_path / "store")
    first = store.audit(5)["trial"]
    sheets = [store.audit(where=f"task_id like 't{digit}_'").with_columns(blame=pl.lit("infra")) for digit in (8, 9)]
    for n in (1, 2):
        pl.concat(sheets[:n]).write_csv("sheet.csv")
        row = store.report("audit", labels="sheet.csv").row(0, named=True)
        assert (row["n_unaudited"], row["corrected_rate"]) == pytest.approx((60 - 10 * n, 40 / (100 - 10 * n)))
    assert store.audit(5)["trial"].equals(first)
