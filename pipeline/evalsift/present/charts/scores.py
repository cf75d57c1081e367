"""Charts of a dot and a line in each row: scores with intervals, scores against those as run, and leads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from evalsift.present import cells, measures, standings
from evalsift.present.cells import NO_SCORE, p_value
from evalsift.present.charts.canvas import Canvas, Drawing, require, sentences
from evalsift.present.charts.layers import (
    FADED_IF_INVALID,
    LEFT_EDGE,
    Axis,
    Channel,
    category,
    end,
    layer,
    legend,
    number,
    stacked,
    word,
)
from evalsift.present.charts.rows import Rows
from evalsift.present.naming import MARKS, mark

_COLUMNS = ("rank", "status", "n_trials", "n_excluded", "ranked_by", "metric", "_score", "_low", "_high", "_as_run")
_IS_UNRANKED = pl.col("has_score") & pl.col("rank").is_null() & pl.col("rank").is_not_null().any()
_INTERVALS = {
    "task": "with tasks as the sampling unit",
    "wilson": "Wilson's, over trials",
    "run": "from run to run",
    "cluster": "with clusters of tasks as the sampling unit",
}
_DOUBTS = ("suspect", "partial")  # every chart marks an invalid score
_AS_RUN = "as run"
_BEYOND_CHANCE, _CHANCE = "more than chance", "could be chance"


def leaderboard(canvas: Canvas) -> Drawing:
    report = canvas.report("leaderboard")
    board = canvas.placed(cells.scored(report).with_row_index("_turn"), *_COLUMNS, "_turn")
    note = f"Lines are 95% intervals, {_INTERVALS[report['interval'][0]]}." if board["low"].count() else ""
    if canvas.report_options.get("common_tasks"):
        board = board.sort(pl.col("group").min().over("heading"), "turn")
        note = sentences(note, "Only the tasks that every ranked system was scored on are counted.")
    return _scores(canvas, report, board, "interval", note)


def exclusions(canvas: Canvas) -> Drawing:
    report = canvas.scope.report("leaderboard")
    board = canvas.placed(cells.scored(report), *_COLUMNS, "best_case_rate")
    require(board.filter(pl.col("n_excluded") > 0), f"the {canvas.scope.policy} policy excludes no trial")
    has_bounds = (pl.col("n_excluded") > 0) & pl.col("score").is_not_null() & (pl.col("ranked_by") == "success_rate")
    board = board.with_columns(low=pl.when(has_bounds).then("as_run"), high=pl.when(has_bounds).then("best_case_rate"))
    note = "A band runs from the score had every excluded trial failed to the score had every one passed."
    return _scores(canvas, report, board, "band", note if board["low"].count() else "")


def _scores(canvas: Canvas, report: pl.DataFrame, board: pl.DataFrame, line: str, note: str) -> Drawing:
    unranked = pl.when(_IS_UNRANKED).then(pl.lit(" ‡")).otherwise(pl.lit(""))
    policy = canvas.scope.policy
    board = board.with_columns(name=pl.col("name") + mark(*_DOUBTS) + unranked, kind=pl.lit(policy))
    board = board.with_columns(as_run=pl.when(pl.col("score").is_not_null()).then("as_run"))
    has_exclusions = bool(board["n_excluded"].sum())
    has_as_run = board.filter(pl.col("n_excluded") > 0)["as_run"].count() > 0
    colours = {policy: "score", _AS_RUN: "background"} | canvas.own_colours(board)
    colour = _colour(canvas, colours, has_as_run)
    outside = []

    def panel(rows: Rows, part: pl.DataFrame) -> list[Any]:
        axis = canvas.score_axis(part, "score", "low", "high", "as_run", metric=part["ranked_by"][0])
        outside.append(axis.cuts(part))
        hollow = part.filter(pl.col("n_excluded") > 0).with_columns(score="as_run", kind=pl.lit(_AS_RUN))
        marks = _dots_and_lines(rows, axis, part, pl.concat([hollow, part]), colour, line)
        if (unscored := part.filter(pl.col("score").is_null())).height:
            words = {"type": "text", "text": NO_SCORE, "align": "left", "dx": 2}
            marks.append(layer(unscored, words, "remark", x=LEFT_EDGE, y=rows.y()))
        return marks

    chart = _panels(canvas, board, lambda part: _figures(part, has_exclusions), panel)
    is_whole = not has_exclusions and not canvas.report_options.get("common_tasks")
    keys = [MARKS[status] for status in _DOUBTS if status in board["status"]]
    note = sentences(
        note,
        "Hollow dots are the scores as run, with no trial left out." * has_as_run,
        "No trial was left out." * (is_whole and policy != "as-run"),
        "The axis cuts off what lies beyond it." * any(outside),
        *keys,
        "‡ Not ranked." * board.select(_IS_UNRANKED.any()).item(),
    )
    title = measures.title(board) + " as run and after exclusion" * (line == "band")
    return Drawing(chart, report, board, note, list(colours.values()), title=title)


def _figures(board: pl.DataFrame, has_exclusions: bool) -> dict[str, list[str]]:
    def texts(column: str, absent: str) -> list[str]:
        return [cells.score(value, metric, absent) for value, metric in board[column, "ranked_by"].rows()]

    figures = {"Score": texts("score", "none")}
    if has_exclusions:
        figures["As\nrun"] = texts("as_run", "–")
        figures["Left\nout"] = [f"{n:,}/{of:,}" for n, of in board.select("n_excluded", "n_trials").iter_rows()]
    return figures


def differences(canvas: Canvas) -> Drawing:
    report = require(canvas.scope.leads, "no benchmark has two ranked systems")
    pairs = report.with_columns(system="other", score="lead", low="ci_low", high="ci_high")
    columns = ("leader", "ranked_by", "score", "low", "high", "as_run_lead", "p_corrected", "is_significant")
    pairs = require(canvas.placed(pairs, *columns).drop_nulls("score"), "no system shown shares a task with the leader")
    invalid = set(canvas.scope.board.filter(status="invalid").select("benchmark", "system").rows())
    leaders = {
        heading: leader + " †" * ((heading, leader) in invalid)
        for heading, leader in pairs["benchmark_name", "leader"].rows()
    }
    pairs = pairs.with_columns(
        kind=pl.when("is_significant").then(pl.lit(_BEYOND_CHANCE)).otherwise(pl.lit(_CHANCE)),
        heading=pl.col("benchmark_name").replace_strict(
            {name: f"{f'{name}: ' * (len(leaders) > 1)}{leader} against" for name, leader in leaders.items()}
        ),
    )
    colours = {_BEYOND_CHANCE: "score", _CHANCE: "background"} | canvas.own_colours(pairs)
    colour = _colour(canvas, colours, has_key=True)
    has_exclusions = pairs.select(((pl.col("score") - pl.col("as_run_lead")).abs() > 1e-9).any()).item()

    def figures(part: pl.DataFrame) -> dict[str, list[str]]:
        columns = {"Lead": "score"} | ({"As\nrun": "as_run_lead"} if has_exclusions else {})
        texts = {
            header: ["–" if gap is None else cells.gap(gap, metric) for gap, metric in part[name, "ranked_by"].rows()]
            for header, name in columns.items()
        }
        return texts | {"p": ["–" if p is None else p_value(p) for p in part["p_corrected"]]}

    def panel(rows: Rows, part: pl.DataFrame) -> list[Any]:
        is_rate = part["ranked_by"][0] != "mean_reward"
        part = part.with_columns(pl.col("score", "low", "high") * (100 if is_rate else 1))
        values = [0, *pl.concat(part["score", "low", "high"]).drop_nulls()]
        axis = Axis.fitting("Lead (percentage points)" if is_rate else "Lead in mean reward", values, ",.10~f")
        zero = part.select(zero=0, y="y_top", y_end="y_bottom")
        if not rows.is_above:  # or it would cross the names
            zero = zero.select(zero=0, y=pl.col("y").min(), y_end=rows.height)
        reference = layer(zero, "rule", "reference", x=rows.x(axis, "zero"), y=rows.y(), y2=end("y_end"))
        return [reference, *_dots_and_lines(rows, axis, part, part, colour, "interval")]

    note = sentences(
        "Lines are 95% intervals for each pair alone, on the tasks that both were scored on.",
        f"p is from {standings.correction_text(report)}.",
    )
    drawn = pairs.with_columns(is_invalid=pl.col("is_invalid") | pl.col("heading").str.contains("†"))
    terms = f"Policy: {canvas.scope.policy}; tasks weighted equally."
    return Drawing(_panels(canvas, pairs, figures, panel), report, drawn, note, list(colours.values()), terms=terms)


def _panels(
    canvas: Canvas,
    board: pl.DataFrame,
    figures: Callable[[pl.DataFrame], Mapping[str, Sequence[str]]],
    marks: Callable[[Rows, pl.DataFrame], list[Any]],
) -> Any:
    """Success rates by one metric share an axis. Each benchmark that is scored by its mean has a scale of its own."""
    scale = pl.when(pl.col("ranked_by") == "mean_reward").then("benchmark_name").otherwise("score_title")
    parts = board.with_columns(scale=scale).partition_by("scale", maintain_order=True)
    left = Rows(canvas.size, board, figures(board)).left if parts[1:] else 0
    panels = []
    for part in parts:
        rows = Rows(canvas.size, part, figures(part), left=left)
        panels.append(rows.chart(rows.guides(), *marks(rows, rows.at(part))))
    return stacked(panels, canvas.size)


def _colour(canvas: Canvas, colours: dict[str, str], has_key: bool) -> Channel:
    """The first of `colours` is a filled dot's, the second a hollow one's, and the rest are systems' own."""
    key = legend(canvas.size, list(colours)[:2], symbolType="circle", symbolOpacity=1) if has_key else None
    return category("shade", list(colours), key)


def _dots_and_lines(
    rows: Rows, axis: Axis, lines: pl.DataFrame, dots: pl.DataFrame, colour: Channel, line: str
) -> list[Any]:
    filled, hollow, *own = colour["scale"]["domain"]
    shade = pl.when(pl.col("system_name").is_in(own)).then("system_name").otherwise(pl.lit(filled))
    lines = lines.drop_nulls("low").with_columns(axis.clipped("low", "high"), shade=shade)
    dots = dots.filter(axis.holds("score")).with_columns(
        shade=pl.when(pl.col("kind") == hollow).then("kind").otherwise(shade)
    )
    stroke = category("shade", colour["scale"]["domain"])
    look = {"stroke": stroke, "opacity": FADED_IF_INVALID} if line == "interval" else {}
    tooltip = [word("name"), word("kind"), number("score", format=axis.format)]
    return [
        layer(lines, "rule", line, x=rows.x(axis, "low"), x2=end("high"), y=rows.y(), **look),
        layer(
            dots,
            "point",
            "outlined",
            x=rows.x(axis, "score"),
            y=rows.y(),
            fill=colour,
            opacity=FADED_IF_INVALID,
            tooltip=tooltip,
        ),
    ]
