"""Charts of each system's score: with its interval, and against the score as run."""

from typing import Any

import altair as alt
import polars as pl

from evalsift.present.cells import percent
from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.rows import Rows, fixed, pixels_down
from evalsift.present.charts.theme import layer, legend, tooltips
from evalsift.present.palette import BAND, INK, SCORE

_COLUMNS = ("rank", "status", "n_trials", "n_excluded", "success_rate", "ci_low", "ci_high", "as_run_rate")
_FADED = alt.Opacity("strength:Q", scale=None)
_IS_UNRANKED = pl.col("has_score") & pl.col("rank").is_null() & pl.col("rank").is_not_null().any()
_INTERVALS = {"task": "with tasks as the sampling unit", "wilson": "Wilson's, over trials", "run": "from run to run"}


def leaderboard(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("leaderboard", **canvas.options)
    board = _marked(canvas.placed(report, *_COLUMNS))
    rows = Rows(canvas.size, board, _figures(board))
    board, x = rows.at(board), rows.x("success_rate", "Success rate")
    intervals = layer(board.drop_nulls("ci_low")).mark_rule(color=SCORE, strokeWidth=canvas.size.font / 7)
    marks = [
        rows.guides(),
        intervals.encode(
            x=rows.x("ci_low", "Success rate"), x2=alt.X2("ci_high:Q"), y=pixels_down("y"), opacity=_FADED
        ),
        _points(canvas, board, x),
        *_no_score(rows, board),
    ]
    method = _INTERVALS[report["interval"][0]]
    return Drawing(rows.chart(*marks), report, f"Lines are 95% intervals, {method}.", _key(board))


def exclusions(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("leaderboard")
    board = _marked(canvas.placed(report, *_COLUMNS, "best_case_rate"))
    require(board.filter(pl.col("n_excluded") > 0), f"the {canvas.scope.policy} policy excludes no trial")
    rows = Rows(canvas.size, board, _figures(board))
    board, x = rows.at(board), rows.x("success_rate", "Success rate")
    bounds = layer(board.filter(pl.col("n_excluded") > 0)).mark_rule(color=BAND, strokeWidth=canvas.size.font * 0.8)
    marks = [
        rows.guides(),
        bounds.encode(x=rows.x("as_run_rate", "Success rate"), x2=alt.X2("best_case_rate:Q"), y=pixels_down("y")),
        _points(canvas, board, x),
        *_no_score(rows, board),
    ]
    note = "A band runs from the score had every excluded trial failed to the score had every one passed."
    key = "" if canvas.size.has_title else "Bands: from all excluded trials failing to all passing."
    return Drawing(rows.chart(*marks), report, note, f"{_key(board)} {key}".strip())


def _marked(board: pl.DataFrame) -> pl.DataFrame:
    """Names carry a mark where the score should not be taken at face value."""
    mark = pl.col("status").replace_strict({"invalid": " †", "suspect": " *", "partial": " §"}, default="")
    unranked = pl.when(_IS_UNRANKED).then(pl.lit(" ‡"))
    strength = pl.when(pl.col("status") == "invalid").then(0.35).otherwise(1.0)
    rates = pl.when("has_score").then(pl.col("success_rate", "ci_low", "ci_high"))
    return board.with_columns(rates, strength=strength, name=pl.col("name") + mark + unranked.otherwise(pl.lit("")))


def _key(board: pl.DataFrame) -> str:
    meanings = {"invalid": "† invalid", "suspect": "* many unexplained failures", "partial": "§ incomplete"}
    present = [meaning for status, meaning in meanings.items() if status in board["status"]]
    if not board["n_excluded"].sum():
        present.insert(0, "No trial was left out")
    if board.select(_IS_UNRANKED.any()).item():
        present.append("‡ not ranked")
    return f"{'; '.join(present)}." if present else ""


def _figures(board: pl.DataFrame) -> dict[str, list[str]]:
    figures = {"Score": ["none" if rate is None else percent(rate) for rate in board["success_rate"]]}
    if board["n_excluded"].sum():
        pairs = board.select("success_rate", "as_run_rate").iter_rows()
        figures["As\nrun"] = ["–" if rate is None else percent(as_run) for rate, as_run in pairs]
        figures["Left\nout"] = [f"{n:,}/{of:,}" for n, of in board.select("n_excluded", "n_trials").iter_rows()]
    return figures


def _points(canvas: Canvas, board: pl.DataFrame, x: alt.X) -> Any:
    scored = board.drop_nulls("success_rate")
    as_run = scored.filter(pl.col("n_excluded") > 0).with_columns(success_rate="as_run_rate", kind=pl.lit("as run"))
    points = pl.concat([as_run, scored.with_columns(kind=pl.lit(canvas.scope.policy))])
    fills = {canvas.scope.policy: SCORE} | ({"as run": "white"} if as_run.height else {})
    key = (
        legend(canvas.size, list(fills), symbolStrokeColor=INK, symbolStrokeWidth=0.6, symbolOpacity=1)
        if as_run.height
        else None
    )
    font = canvas.size.font
    return (
        layer(points.select("name", "kind", "success_rate", "n_trials", "n_excluded", "y", "strength"))
        .mark_point(size=font**2 * 0.42, stroke=INK, strokeWidth=font / 14)
        .encode(
            x=x,
            y=pixels_down("y"),
            opacity=_FADED,
            fill=alt.Fill("kind:N", scale=alt.Scale(domain=list(fills), range=list(fills.values())), legend=key),
            tooltip=tooltips(
                "name:N", "kind:N", alt.Tooltip("success_rate:Q", format=".1%"), "n_trials:Q", "n_excluded:Q"
            ),
        )
    )


def _no_score(rows: Rows, board: pl.DataFrame) -> list[Any]:
    unscored = board.filter(pl.col("success_rate").is_null()).select("y")
    text = layer(unscored).mark_text(
        text="no score", align="left", baseline="middle", color=INK, fontStyle="italic", dx=2
    )
    return [text.encode(y=pixels_down("y"), **fixed(x=rows.left))] if unscored.height else []
