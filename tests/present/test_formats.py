"""CSV, JSON, Markdown, LaTeX and terminal tables."""

import csv
import io
import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from evalsift.present.cells import Column, percent
from evalsift.present.formats import render
from evalsift.present.terminal import layout, table_lines, wrap
from present.names import HOSTILE, LATEX_NAME, compile_latex, needs_latex

texts = st.lists(st.text(), min_size=1, max_size=5)
NESTED = pl.DataFrame(
    {"at": [datetime(2026, 3, 1, 12, 30, tzinfo=UTC)], "flags": [["a", "b"]], "limits": [{"cpus": 2}], "none": [None]}
)
BOARD = pl.DataFrame(
    {
        "benchmark": ["bench"] * 2,
        "system": ["a-very-long-scaffold-name / vendor.model-20251101-instruct", "模型 / small"],
        "n_trials": [1_234_567, 3],
        **{
            f"{name}_rate": [0.4925, None]
            for name in ("success", "as_run", "best_case", "error", "common", "elsewhere")
        },
        "cost_usd": [12345.678, None],
        "reasons": ["a long sentence " * 9, None],
        "policy": ["strict"] * 2,
    }
)


def csv_rows(frame):
    return list(csv.reader(io.StringIO(render(frame, "csv"), newline="")))


@given(texts)
def test_json_gives_back_any_text_unaltered(values):
    printed = render(pl.DataFrame({"text": values}), "json")
    assert json.loads(printed) == [{"text": value} for value in values]
    assert not re.search("[\x00-\x1f\x7f-\x9f]", printed.rstrip("\n"))


def test_json_has_rates_from_zero_to_one_and_null_for_what_is_not_a_number():
    frame = pl.DataFrame({"success_rate": [0.25, None, float("nan")]})
    assert [row["success_rate"] for row in json.loads(render(frame, "json"))] == [0.25, None, None]
    assert json.loads(render(frame.clear(), "json")) == []


@pytest.mark.parametrize("text", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1", "\x1b[0m=1", "＝1"])
def test_csv_keeps_text_and_headers_from_becoming_formulas(text):
    assert all(cell.startswith("'") for (cell,) in csv_rows(pl.DataFrame({text: [text]})))


def test_csv_leaves_negative_numbers_and_plain_text_alone():
    frame = pl.DataFrame({"number": [-2.5], "digits": ["-3e-2"], "text": ['a "b",\nc=1']})
    assert csv_rows(frame)[1] == ["-2.5", "-3e-2", 'a "b",\nc=1']


def test_nested_and_timestamp_columns_work_in_every_format():
    assert csv_rows(NESTED)[1] == ["2026-03-01T12:30:00+00:00", '["a","b"]', '{"cpus":2}', ""]
    assert json.loads(render(NESTED, "json")) == [
        {"at": "2026-03-01T12:30:00Z", "flags": ["a", "b"], "limits": {"cpus": 2}, "none": None}
    ]
    for text in (render(NESTED, "markdown"), render(NESTED, "latex"), "\n".join(table_lines(NESTED, None))):
        assert "2026-03-01 12:30:00Z" in text and "a, b" in text and "cpus" in text


@given(texts)
def test_no_text_breaks_a_markdown_row_or_becomes_html(values):
    lines = render(pl.DataFrame({"text": [*values, "a|b\n<b>`c`"]}), "markdown").split("\n")[:-1]
    assert len(lines) == len(values) + 3
    assert all(re.sub(r"\\.", "", line).count("|") == 2 and "<" not in line for line in lines)


@needs_latex
def test_latex_compiles_for_any_text(tmp_path):
    every_kind = [chr(code) for code in [*range(0x250), *range(0x370, 0x400), 0x2028, 0x4E2D, 0x1F600]]
    values = [LATEX_NAME, HOSTILE, "[first]", "*star", r"\input{missing}", "x" * 300_000, "a\n\nb", *every_kind]
    table = render(pl.DataFrame({"a_b%": values, "success_rate": 0.5}), "latex")
    assert r"R\&D\_agent 100\%" in table and r"50.0\%" in table and r"\toprule" in table
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    )
    compile_latex(tmp_path / "t.tex")


def test_a_percentage_rounds_halves_up_and_keeps_none_and_all_exact():
    rates = [0, 1e-5, 0.4925, 0.49249999999999994, 0.99999, 1, None]
    assert list(map(percent, rates)) == ["0.0%", "<0.1%", "49.3%", "49.3%", ">99.9%", "100.0%", "unknown"]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_wide_table_fits_the_terminal_with_every_number_whole(width):
    lines = table_lines(BOARD, width)
    words = " ".join(lines).split()
    assert max(map(cell_len, lines)) <= width
    assert words.count("49.3%") == 6 and words.count("unknown") == 7
    assert {"1,234,567", "$12,345.68"} <= set(words)
    assert lines[-1].endswith("policy: strict")


def test_a_long_name_breaks_between_its_parts():
    assert wrap("20250825_swe-agent-mini_claude-4-sonnet", 30) == ["20250825_swe-agent-mini_", "claude-4-sonnet"]


@given(st.text("ab_-/ 中", max_size=60), st.integers(2, 20))
def test_wrapping_loses_nothing_but_spaces(text, width):
    lines = wrap(text, width)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(cell_len, lines)) <= width


def test_a_piped_table_has_one_line_for_each_row():
    header, _, first, second, caption = table_lines(BOARD, None)
    assert header.split() == BOARD.columns[:-1] and caption == "policy: strict"
    assert BOARD["system"][0] in first and BOARD["system"][1] in second


def test_a_policy_that_differs_by_row_stays_a_column():
    assert table_lines(pl.DataFrame({"n": [1, 2], "policy": ["strict", "as-run"]}), 80)[0].split() == ["n", "policy"]


def test_a_single_wide_row_runs_down_the_page():
    assert ["n_trials", "1,234,567"] in [line.split() for line in table_lines(BOARD.head(1), 80)]


def test_an_empty_table_says_so():
    assert table_lines(BOARD.select("system", "n_trials").clear(), 80) == ["No rows. Columns: system, n_trials"]


@given(texts, st.sampled_from([40, 80, None]))
def test_no_text_reaches_the_terminal_as_a_control_code(values, width):
    printed = "".join(table_lines(pl.DataFrame({HOSTILE: [*values, HOSTILE], "n": 1}), width))
    assert not re.search("[\x00-\x1f\x7f-\x9f\u202e]", printed)
    assert width or "[red]" in printed


def test_the_interval_of_a_difference_is_in_points_too():
    frame = pl.DataFrame({"rate_a": [0.5], "difference": [0.067], "ci_low": [-0.158], "ci_high": [0.275]})
    assert render(frame, "markdown").endswith("| 50.0% | +6.7 pp | -15.8 pp | +27.5 pp |\n")


def test_a_long_heading_takes_no_room_from_the_columns():
    columns = [Column("system", ["a", "b"]), Column("n", ["1", "22"], is_numeric=True)]
    lines = layout(columns, 30, ["a benchmark whose name is longer than a line", "[red]short"])
    assert lines[2:] == ["a benchmark whose name is", "longer than a line", "a        1", "[red]short", "b       22"]


@given(st.lists(st.text("ab 模_", max_size=150), min_size=3, max_size=3), st.integers(48, 130), st.integers(1, 3))
def test_any_headers_and_texts_fit_the_terminal(words, width, n_rows):
    header, *values = words
    frame = pl.DataFrame({f"x{header}": values[0], "n": range(n_rows), "y": values[1], "z" * 70: 1.5})
    assert max(map(cell_len, table_lines(frame, width))) <= width
