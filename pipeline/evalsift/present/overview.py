"""One screen on a store, which says what it leaves off: what `evalsift run` prints, and what a notebook shows."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

import polars as pl

from evalsift.analyze.steps.identity import store_option
from evalsift.ingestion.run import IngestCounts
from evalsift.policies import BLAMES
from evalsift.present import measures, standings, tables
from evalsift.present.contents import describe_contents
from evalsift.present.declarations import HEADERS
from evalsift.present.findings import findings
from evalsift.present.scope import Scope
from evalsift.present.terminal import hanging, layout, styled, terminal_width, wrap
from evalsift.wording import counted, inert, listed, one_line

_LEAST_HEIGHT = 36
_PIPED_HEIGHT = 40
_ROWS_EACH = 5
_LARGE_SHARE = 0.2
_CAUSES = 3
_FIX_LINES = 3
_NOTEBOOK_WIDTH, _NOTEBOOK_LINES = 110, 16
_NEXT = 'Next: .report("findings"), .chart("leaderboard"), .table("trials"), .sql(query), .transcript(trial_id)'


def print_overview(scope: Scope, counts: IngestCounts | None, page: Path) -> None:
    """Print what was read, the scores, who was to blame, what needs attention, and where the page is."""
    width, store = terminal_width(), store_option(scope.session)
    place = os.path.relpath(page) if page.is_relative_to(Path.cwd()) else str(page)
    read, blamed = contents(scope, counts, width), [*blame(scope, width)]
    found = findings(scope).filter(pl.col("kind") != "rivals")  # the lead says the most of it
    height = max(shutil.get_terminal_size().lines - 1, _LEAST_HEIGHT) if sys.stdout.isatty() else _PIPED_HEIGHT
    # The scores give way first, down to a few rows, and then the findings do too.
    for n_score_lines, n_findings in [*((n, 5) for n in range(height, 13, -1)), (14, 4), (12, 3), (8, 3), (8, 2)]:
        told = _findings(found, n_findings, width, store)
        text = paragraphs(read, scores(scope, n_score_lines, width), blamed, told, [f"Report: {one_line(place)}"])
        if text.count("\n") < height:
            break
    print(text)


def summary_html(scope: Scope) -> str:
    """What the store holds, the top of its leaderboard, who was to blame, and what to call next."""
    width = _NOTEBOOK_WIDTH
    text = paragraphs(contents(scope, None, width), scores(scope, _NOTEBOOK_LINES, width), blame(scope, width), [_NEXT])
    # These classes keep Jupyter from reading dollar signs in names as mathematics.
    return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(inert(text))}</pre>'


def paragraphs(*parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map("\n".join, parts)))


def contents(scope: Scope, counts: IngestCounts | None, width: int | None) -> list[str]:
    said = describe_contents(scope.session, counts)
    return [line for text in said for line in hanging("  " * text.startswith(" "), text.strip(), width)]


def scores(scope: Scope, n_lines: int, width: int | None) -> Iterator[str]:
    if (board := standings.with_caveats(scope)).is_empty():
        return
    chosen = _chosen(board, n_lines)
    headers = {"rank": "#", "system": "system", "as_run_rate": "as run", "success_rate": scope.policy}
    headers |= {"ci": "95% CI", "mean_reward": "mean reward", "left_out_of": "left out"}
    headers |= {name: HEADERS[name].lower() for name in standings.CAVEATS} | {"status": ""}
    columns = []
    for each in tables.columns(chosen, [name for name in headers if (name, scope.policy) != ("as_run_rate", "as-run")]):
        texts = [text.replace(" to ", "-") if each.name == "ci" and "%" in text else text for text in each.texts]
        texts = ["" if (each.name, text) == ("status", "valid") else text for text in texts]
        columns.append(replace(each, header=headers[each.name], texts=texts))
    headings = [
        f"{row['_heading']} ({measures.label(row)})".removesuffix(" (success rate)") for row in chosen.to_dicts()
    ]
    yield from layout(columns, width, headings)

    notes = [f"{scope.terms_of(board)} {tables.rank_note(chosen)}".strip()]
    if n_more := board.height - chosen.height:
        n_benchmarks = board["benchmark"].n_unique() - chosen["benchmark"].n_unique()
        whole = f", with {counted(n_benchmarks, 'whole benchmark')}" if n_benchmarks else ""
        notes.append(f"Left off: {counted(n_more, 'row')}{whole} (`evalsift report leaderboard`).")
    yield from (styled(line, "dim") for note in notes for line in wrap(note, width))


def _chosen(board: pl.DataFrame, room: int) -> pl.DataFrame:
    """The rows that fit, with a line for each benchmark's heading.

    Ranked systems and large unranked ones, such as a collapsed run, come first: a few from each benchmark, the one with
    the most trials first, and then the rest. What room is left goes to the other unranked, the largest first.
    """
    rows = board.with_row_index("row")
    is_large = pl.col("n_trials") >= _LARGE_SHARE * pl.col("n_trials").max()
    rows = rows.with_columns(is_minor=pl.col("rank").is_null() & ~is_large)
    is_minor = pl.col("is_minor")
    is_beyond = pl.col("row").rank().over("benchmark", is_minor) > _ROWS_EACH
    rows = rows.sort(is_minor, is_beyond & ~is_minor, -pl.col("n_trials") * is_minor, "row")
    n_lines = (1 + pl.col("benchmark").is_first_distinct()).cum_sum()
    return rows.filter(n_lines <= room).sort("row")


def blame(scope: Scope, width: int | None) -> Iterator[str]:
    failures = scope.grouped().report("failures")
    if failures.is_empty():
        return
    yield styled(f"Blame for {counted(int(failures['n_trials'].sum()), 'failure')}", "bold")
    for name in ("model", *BLAMES[:0:-1]):
        causes = failures.filter(blame=name)
        if causes.height:
            named = [f"{cause} {n:,}" for cause, n in causes.select("cause", "n_trials").iter_rows()]
            yield from hanging(f"  {name:<8}{causes['n_trials'].sum():>6,}  ", listed(named, _CAUSES), width)


def _findings(found: pl.DataFrame, limit: int, width: int | None, store: str | None) -> Iterator[str]:
    if found.height:
        yield styled("Findings", "bold")
    for kind, level, text, lines in found.head(limit)["kind", "level", "sentence", "fix"].iter_rows():
        fix = (lines or "").splitlines() if kind in ("naming", "undecided", "grading") else []
        if len(fix) > _FIX_LINES:
            text, fix = f"{text.removesuffix(':')} the lines from `evalsift report identity`.", []
        elif store and fix and fix[0].startswith("evalsift "):
            fix[-1] += f" {one_line(store)}"
        yield from hanging("  ! " if level == "alarm" else "  - ", text, width)
        yield from (f"      {line}" for line in fix)
    if len(found) > limit:
        yield styled(f"  {len(found) - limit:,} more (`evalsift report findings`).", "dim")
