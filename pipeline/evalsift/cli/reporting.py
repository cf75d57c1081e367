"""The commands that read a store."""

import dataclasses
import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from evalsift.cli.app import Format, FormatOption, Location, OutOption, Selection, print_frame, say
from evalsift.cli.drawing import Top
from evalsift.errors import EvalsiftError, UsageError
from evalsift.wording import counted, group_name, inert

if TYPE_CHECKING:
    import polars as pl

_MOST_NAMED = 20
_SIDE_HELP = "A system, a run, a path, SYSTEM@latest or SYSTEM@previous, or several joined by commas."


def report(
    location: Location,
    selection: Selection,
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The report. Without one, the main ones are listed.")] = None,
    top: Top = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every report, or show every column of one.")] = False,
    format: FormatOption = "table",
) -> None:
    """Print one report, or list the main ones. `evalsift report NAME --help` describes one, and its own options.

    Example: evalsift report leaderboard --by system,tier --policy strict
    """
    if name is None:
        _list_reports(format, None if show_all or format != "table" else _main_reports(location))
        return
    from evalsift.present.tables import main_columns

    arguments = selection.arguments | {"top": top} | context.obj
    result = location.open().result(name, **arguments)
    frame, request = result.frame, result.request
    shown = frame.columns if show_all or format != "table" else main_columns(frame, request.report.name, request.by)
    if name == "failure-groups" and format == "table" and not show_all:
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


def _list_reports(format: Format, names: list[str] | None) -> None:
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


def sql(
    location: Location,
    query: Annotated[str, typer.Argument(help="A DuckDB query over the views.")],
    format: FormatOption = "table",
) -> None:
    """Run any query over the views.

    Example: evalsift sql "select cause, count(*) from trials group by all"
    """
    print_frame(location.open().sql(query), format)


def explain(
    location: Location,
    trial: Annotated[str, typer.Argument(help="The trial's id, the start of its id, its name or its path.")],
    format: Annotated[Literal["table", "json"], typer.Option("--format", help="Text, or one JSON object.")] = "table",
) -> None:
    """Show one trial's verdict, its evidence, the rules that lost, its last steps and its file timeline.

    Example: evalsift explain 3f893e
    """
    from evalsift.present.terminal import terminal_width

    explanation = location.open().explain(trial)
    if format == "json":
        print(json.dumps(dataclasses.asdict(explanation), indent=2))
    else:
        print(explanation.to_text(terminal_width()))


def check(
    location: Location,
    selection: Selection,
    runs: Annotated[bool, typer.Option("--runs", help="Judge each run, not each system after its reruns.")] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The lost share that invalidates.  [default: 0.1]")
    ] = None,
    fail_on: Annotated[
        Literal["invalid", "suspect", "partial"], typer.Option(help="The mildest status that fails the check.")
    ] = "invalid",
    format: FormatOption = "table",
) -> None:
    """Say whether each system's score is valid, and exit 1 if one is not.

    Example: evalsift check --runs --threshold 0.05
    """
    from evalsift.present.tables import main_columns

    frame = location.open().check(runs=runs, **selection.arguments, threshold=threshold, fail_on=fail_on)
    groups = frame.columns[: frame.get_column_index("is_accepted")]
    print_frame(frame, format, main_columns(frame, "validity", [*groups, "is_accepted"]))
    refused = frame.filter(~frame["is_accepted"])
    for row in refused.head(_MOST_NAMED).iter_rows(named=True):
        say(f"{group_name(row, groups)} is {row['status']}: {row['reasons']}.")
    say(f"{len(refused)} of {len(frame)} failed the check." if len(refused) else f"All {len(frame)} passed the check.")
    raise typer.Exit(1 if len(refused) else 0)


def compare(
    location: Location,
    selection: Selection,
    a: Annotated[str | None, typer.Argument(help=f"The baseline. {_SIDE_HELP}")] = None,
    b: Annotated[str | None, typer.Argument(help="What to set against it, named in the same way.")] = None,
    flips: Annotated[bool, typer.Option("--flips", help="Print only the tasks that went differently.")] = False,
    between: Annotated[
        Literal["system", "run", "model", "agent"], typer.Option(help="Without A and B, compare every pair of these.")
    ] = "system",
    against: Annotated[
        str | None, typer.Option("--against", metavar="NAME", help="Without A and B, set each against this one only.")
    ] = None,
    top: Top = None,
    cluster: Annotated[
        str | None, typer.Option("--cluster", metavar="COLUMN", help="Make it the sampling unit, in place of the task.")
    ] = None,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit 1 if B is worse beyond chance, or cannot be judged.")
    ] = False,
    margin: Annotated[
        float | None, typer.Option("--margin", metavar="X", help="A fall to let pass, such as 0.05 for 5 points.")
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Show every column.")] = False,
    format: FormatOption = "table",
) -> None:
    """Say whether B is better than A, paired by task. With neither, compare every pair, with Holm's correction.

    Example: evalsift compare jobs/before jobs/after,jobs/after-again
    """
    if (a is None) != (b is None) or (flips and a is None):
        raise UsageError(f"Give both A and B. {_SIDE_HELP}")
    opened = location.open()
    shared = {"a": a, "b": b, **selection.arguments}
    if fail_if_worse:
        if flips or against or top or cluster:
            raise UsageError("--fail-if-worse does not go with --flips, --against, --top or --cluster.")
        _print_gate(opened.compare(fail_if_worse=True, margin=margin, **shared), format)
    pairs = opened.compare(between=between, against=against, top=top, margin=margin, cluster=cluster, **shared)
    groups = pairs.columns[: pairs.get_column_index("a")]

    def show(frame: "pl.DataFrame", report: str) -> None:
        from evalsift.present.tables import main_columns

        print_frame(frame, format, () if show_all or format != "table" else main_columns(frame, report, groups))

    if flips:
        show(opened.result("flips", **shared).frame, "flips")
        return
    show(pairs, "compare")
    if format == "table":
        if differing := "\n".join(pairs["differing_groups"].drop_nulls()):
            print(f"\nFailure groups in which they differ, with the trials of each:\n{inert(differing)}")
        if a is not None and len(flipped := opened.result("flips", **shared).frame):
            print("\nTasks that went differently:")
            show(flipped, "flips")


def _print_gate(judged: "pl.DataFrame", format: Format) -> NoReturn:
    from evalsift.present import gate

    if format in ("table", "markdown"):
        print(gate.summary(judged, as_markdown=format == "markdown"))
    else:
        print_frame(judged, format)
    if format != "table":
        say("\n".join(gate.outcomes(judged)))
    raise typer.Exit(0 if judged["is_accepted"].all() else 1)


def tables(location: Location, out: OutOption) -> None:
    """Write the views as plain Parquet, for any other tool.

    Example: evalsift export tables --out tables/
    """
    files = location.open().export_tables(out)
    say(f"Wrote {len(files)} Parquet files to {out}.")


def html(
    location: Location,
    selection: Selection,
    out: OutOption,
    all_trials: Annotated[
        bool, typer.Option("--all-trials", help="Include every trial's logs, even if the page passes 10 MB.")
    ] = False,
) -> None:
    """Write the report page, one file that needs no network.

    Example: evalsift export html --out report/
    """
    page = location.open().export_html(out, all_trials=all_trials, **selection.arguments)
    say(f"Wrote {out / page.name}.")


def nftbench(location: Location, out: OutOption) -> None:
    """Write NFTBench's episodes.csv, summary.json and author_matrix.csv, and print its summary, all as run.

    Example: evalsift export nftbench --out metrics/
    """
    from evalsift.api.arguments import output_folder

    output_folder(out)  # refused before the store is opened, which may write to it
    sys.stdout.write(inert(location.open().export_nftbench(out)))
    say(f"Wrote episodes.csv, summary.json and author_matrix.csv to {out} (policy: as-run).")
