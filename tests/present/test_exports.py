"""What every export leaves out, and what a later one does with an earlier one's files."""

import json

import duckdb
import polars as pl
import pytest

import evalsift
from evalsift.analyze.home_folders import column_without_home, frame_without_home, without_home
from support import page_text

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/scratch/p/jane.q/runs and /scratch/p/jane.q.", "~/runs and ~."),
        ('File "/home/bob/.venv/x.py"\n/Users/al -I/mnt/c/Users/bob/inc', 'File "~/.venv/x.py"\n~ -I~/inc'),
        ("C:\\Users\\Jo Doe\\runs", "~\\runs"),
        ("/tmp/pytest-of-jq1/x /data/jane.q", "/tmp/pytest-of-$USER/x /data/$USER"),
        ("https://example.org/home/x /app/src/home/index.js hf/jq1/model", None),
    ],
)
def test_a_home_folder_goes_from_text_from_json_and_from_sql_alike(text, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/scratch/p/jane.q")
    monkeypatch.setenv("LOGNAME", "jq1")
    query = f"select {column_without_home('t', 'VARCHAR')} from (select $t as t)"
    [(in_sql,)] = duckdb.sql(query, params={"t": text}).fetchall()
    assert without_home(text) == json.loads(without_home(json.dumps(text))) == in_sql == (expected or text)


def test_two_peoples_models_of_one_name_stay_apart():
    names = pl.DataFrame({"system": ["/home/al/model", "/home/bo/model", "plain", None]})
    cleaned = frame_without_home(names)["system"].to_list()
    assert len(set(cleaned)) == 4 and cleaned[0].startswith("~/model (") and cleaned[2:] == ["plain", None]
    assert (
        duckdb.sql(f"select {column_without_home('system', 'VARCHAR')} from names").pl()["system"].to_list() == cleaned
    )


def test_no_export_names_the_user(tmp_path, monkeypatch):
    home = tmp_path / "jane-q"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    rows = [f"b,{home}/models/m_{n % 2},t{n // 2},{int(n == 0)},{'No file /home/jane-q/x' * n}" for n in range(4)]
    (home / "t.csv").write_text("\n".join(["benchmark,system,task_id,reward,error_message", *rows]))
    store = evalsift.ingest(home / "t.csv", home / "store")
    texts = {"page": page_text(page := store.export_html(home / "page")) + page.read_text(encoding="utf-8")}
    paper = store.export_paper(home / "paper", figures="leaderboard", tables="leaderboard,comparison")
    texts |= {str(path): path.read_text("utf-8") for path in paper if path.suffix not in (".pdf", ".png")}
    texts |= {path.name: str(pl.read_parquet(path).rows()) for path in store.export_tables(home / "tables")}
    assert [name for name, text in texts.items() if "jane" in text] == []
    assert "~/models/m_0" in texts["page"] and "No file ~/x" in texts["trials.parquet"]
    assert "+50.0" in (home / "paper/tables/comparison.md").read_text(encoding="utf-8")


def test_a_later_export_keeps_what_still_holds_and_what_the_author_wrote(hostile, tmp_path):
    def tables():
        return {path.name for path in (tmp_path / "tables").iterdir() if path.suffix != ".csv"}

    hostile.export_paper(tmp_path, tables="leaderboard")
    hostile.export_paper(tmp_path, tables="failures", width="one-column")
    assert tables() == {"leaderboard.tex", "leaderboard.md", "failures.tex", "failures.md"}
    for name in ("mine.tex", "failures.tex"):
        (tmp_path / "tables" / name).write_text("mine")
    hostile.export_paper(tmp_path, tables="validity", where="task_id <> 't00'")
    assert tables() == {"mine.tex", "failures.tex", "validity.tex", "validity.md"}


def test_questions_and_answers_get_no_curve_of_tool_calls(ingest, tmp_path):
    records = {"task_id": ["a", "b"], "success": [True, False]}
    for n_calls, is_drawn in ((0, False), (2, True)):
        page = ingest(pl.DataFrame(records | {"n_tool_calls": n_calls})).export_html(tmp_path)
        assert ("chart-budget-curve" in page_text(page)) == is_drawn
