"""The commands that read a store."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from evalsift.cli import common
from evalsift.cli.common import Location, argument, choice, command, option, print_frame, say, switch
from evalsift.errors import EvalsiftError, UsageError
from evalsift.wording import counted, group_name, inert

if TYPE_CHECKING:
    import polars as pl

_MOST_NAMED = 20
_SIDE_HELP = "A system, a run, a path, SYSTEM@latest or SYSTEM@previous, or several joined by commas."


@command(
    argument("name", "The report. Without one, the main ones are listed.", required=False),
    common.TOP,
    switch("--all", "List every report, or show every column of one."),
    common.FORMAT,
    *common.SELECTION,
    cls=common.ReportCommand,
)
def report(location: Location, name: str | None, all: bool, format: str, **options: Any) -> None:
    """Print one report, or list the main ones. `evalsift report NAME --help` describes one, and its own options.

    Example: evalsift report leaderboard --by system,tier --policy strict
    """
    if name is None:
        _list_reports(format, None if all or format != "table" else _main_reports(location))
        return
    from evalsift.present.tables import main_columns

    result = location.open().result(name, **common.given(**options))
    frame, request = result.frame, result.request
    shown = frame.columns if all or format != "table" else main_columns(frame, request.report.name, request.by)
    if name == "failure-groups" and format == "table" and not all:
        frame = frame.filter(frame["signature_kind"] != "none")
        if n_alone := result.frame.height - frame.height:
            say(f"--all also lists {counted(n_alone, 'failure')} with no detail, each a group of its own.")
    print_frame(frame, format, shown)
    if frame.height and (n_more := frame.width - len(shown)):
        say(f"--all shows {counted(n_more, 'more column')}.")
    for note in result.notes:
        say(f"Warning: {note}")


def _main_reports(location: Location) -> list[str]:
    """Those that the store has data for, or all of them if no store was named and none is here."""
    from evalsift.present.declarations import REPORTS
    from evalsift.present.scope import Scope

    main = [name for name, shown in REPORTS.items() if shown.is_main]
    try:
        opened = location.open()
    except EvalsiftError:
        if location.store:
            raise
        return main
    available = opened._read(lambda session: Scope(session).summary)
    return [name for name in main if available[REPORTS[name].needs]] or ["problems"]


def _list_reports(format: str, names: list[str] | None) -> None:
    from evalsift.analyze.reports import list_reports
    from evalsift.present.cells import Column
    from evalsift.present.terminal import layout, terminal_width

    reports = list_reports()
    if format != "table":
        print_frame(reports, format)
        return
    rows = {name: (group, name, question) for group, name, question in reports["group", "report", "question"].rows()}
    listed = [rows[name] for name in names or dict.fromkeys(["findings", *rows])]
    groups = [group for group, _, _ in listed]
    headings, shown, questions = zip(*sorted(listed, key=lambda row: groups.index(row[0])), strict=True)
    columns = [Column("report", [f"  {name}" for name in shown]), Column("question", questions)]
    print("\n".join(layout(columns, terminal_width(), headings)))
    more = f"`evalsift report --all` lists {len(rows) - len(listed)} more. " if names else ""
    say(f"{more}`evalsift report NAME --help` describes a report and its options.")


@command(argument("query", "A DuckDB query over the views."), common.FORMAT)
def sql(location: Location, query: str, format: str) -> None:
    """Run any query over the views.

    Example: evalsift sql "select cause, count(*) from trials group by all"
    """
    print_frame(location.open().sql(query), format)


@command(common.TRIAL, choice("--format", "Text, or one JSON object.", "table", "json"))
def explain(location: Location, trial: str, format: str) -> None:
    """Show one trial's verdict, its evidence, the rules that lost, its last steps and its file timeline.

    Example: evalsift explain 3f893e
    """
    from evalsift.present.terminal import terminal_width

    explanation = location.open().explain(trial)
    if format == "json":
        print(json.dumps(dataclasses.asdict(explanation), indent=2))
    else:
        print(explanation.to_text(terminal_width()))


@command(
    switch("--runs", "Judge each run, not each system after its reruns."),
    option("--threshold", "SHARE", "The lost share that invalidates.  [default: 0.1]", float),
    choice("--fail-on", "The mildest status that fails the check.", "invalid", "suspect", "partial"),
    common.FORMAT,
    *common.SELECTION,
)
def check(location: Location, format: str, **options: Any) -> None:
    """Say whether each system's score is valid, and exit 1 if one is not.

    Example: evalsift check --runs --threshold 0.05
    """
    from evalsift.present.tables import main_columns

    frame = location.open().check(**options)
    groups = frame.columns[: frame.get_column_index("is_accepted")]
    print_frame(frame, format, main_columns(frame, "validity", [*groups, "is_accepted"]))
    refused = frame.filter(~frame["is_accepted"])
    for row in refused.head(_MOST_NAMED).iter_rows(named=True):
        say(f"{group_name(row, groups)} is {row['status']}: {row['reasons']}.")
    say(f"{len(refused)} of {len(frame)} failed the check." if len(refused) else f"All {len(frame)} passed the check.")
    sys.exit(1 if len(refused) else 0)


@command(
    argument("a", f"The baseline. {_SIDE_HELP}", required=False),
    argument("b", "What to set against it, named in the same way.", required=False),
    switch("--flips", "Print only the tasks that went differently."),
    choice("--between", "Without A and B, compare every pair of these.", "system", "run", "model", "agent"),
    option("--against", "NAME", "Without A and B, set each against this one only."),
    common.TOP,
    option("--cluster", "COLUMN", "Make it the sampling unit, in place of the task."),
    switch("--fail-if-worse", "Exit 1 if B is worse beyond chance, or cannot be judged."),
    option("--margin", "X", "A fall to let pass, such as 0.05 for 5 points.", float),
    switch("--all", "Show every column."),
    common.FORMAT,
    *common.SELECTION,
)
def compare(location: Location, flips: bool, fail_if_worse: bool, all: bool, format: str, **options: Any) -> None:
    """Say whether B is better than A, paired by task. With neither, compare every pair, with Holm's correction.

    Example: evalsift compare jobs/before jobs/after,jobs/after-again
    """
    shared = {key: options.pop(key) for key in ("a", "b", "by", "policy", "weight", "where")}
    is_pair = shared["a"] is not None
    if is_pair != (shared["b"] is not None) or (flips and not is_pair):
        raise UsageError(f"Give both A and B. {_SIDE_HELP}")
    opened = location.open()
    if fail_if_worse:
        if flips or options["against"] or options["top"] or options["cluster"]:
            raise UsageError("--fail-if-worse does not go with --flips, --against, --top or --cluster.")
        _print_gate(opened.compare(fail_if_worse=True, margin=options["margin"], **shared), format)
    pairs = opened.compare(**options, **shared)
    groups = pairs.columns[: pairs.get_column_index("a")]

    def show(frame: "pl.DataFrame", report: str) -> None:
        from evalsift.present.tables import main_columns

        print_frame(frame, format, () if all or format != "table" else main_columns(frame, report, groups))

    if flips:
        show(opened.result("flips", **shared).frame, "flips")
        return
    show(pairs, "compare")
    if format == "table":
        if differing := "\n".join(pairs["differing_groups"].drop_nulls()):
            print(f"\nFailure groups in which they differ, with the trials of each:\n{inert(differing)}")
        if is_pair and len(flipped := opened.result("flips", **shared).frame):
            print("\nTasks that went differently:")
            show(flipped, "flips")


def _print_gate(judged: "pl.DataFrame", format: str) -> NoReturn:
    from evalsift.present import gate

    if format in ("table", "markdown"):
        print(gate.summary(judged, as_markdown=format == "markdown"))
    else:
        print_frame(judged, format)
    if format != "table":
        say("\n".join(gate.outcomes(judged)))
    sys.exit(0 if judged["is_accepted"].all() else 1)


@command(common.OUT)
def tables(location: Location, out: Path) -> None:
    """Write the views as plain Parquet, for any other tool.

    Example: evalsift export tables --out tables/
    """
    files = location.open().export_tables(out)
    say(f"Wrote {len(files)} Parquet files to {out}.")


@command(
    common.OUT, switch("--all-trials", "Include every trial's logs, even if the page passes 10 MB."), *common.SELECTION
)
def html(location: Location, out: Path, **options: Any) -> None:
    """Write the report page, one file that needs no network.

    Example: evalsift export html --out report/
    """
    page = location.open().export_html(out, **options)
    say(f"Wrote {out / page.name}.")


@command(common.OUT)
def nftbench(location: Location, out: Path) -> None:
    """Write NFTBench's episodes.csv, summary.json and author_matrix.csv, and print its summary, all as run.

    Example: evalsift export nftbench --out metrics/
    """
    from evalsift.api.arguments import output_folder

    output_folder(out)  # refused before the store is opened, which may write to it
    sys.stdout.write(inert(location.open().export_nftbench(out)))
    say(f"Wrote episodes.csv, summary.json and author_matrix.csv to {out} (policy: as-run).")
