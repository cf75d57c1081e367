"""The commands that give a judgement: `check` and `compare`."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

import evalsift
from evalsift.cli.app import (
    ByOption,
    ConfigOption,
    FormatOption,
    PolicyOption,
    StoreOption,
    WeightOption,
    WhereOption,
    app,
    print_frame,
    say,
)
from evalsift.errors import UsageError
from evalsift.wording import group_name

_MOST_NAMED = 20
_SIDE_HELP = "A system, a run, a path, or several joined by commas."


@app.command()
def check(
    runs: Annotated[bool, typer.Option("--runs", help="Judge each run, not each system after its reruns.")] = False,
    by: ByOption = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    where: WhereOption = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The lost share that invalidates.  [default: 0.1]")
    ] = None,
    fail_on: Annotated[
        Literal["invalid", "suspect", "partial"], typer.Option(help="The mildest status that fails the check.")
    ] = "invalid",
    format: FormatOption = "table",
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Say whether each system's score is valid, and exit 1 if one is not.

    Example: evalsift check --runs --threshold 0.05
    """
    frame = evalsift.open(store, config=config).check(
        runs=runs, by=by, policy=policy, weight=weight, where=where, threshold=threshold, fail_on=fail_on
    )
    print_frame(frame, format)
    refused = frame.filter(~frame["is_accepted"])
    for row in refused.head(_MOST_NAMED).iter_rows(named=True):
        name = group_name(row, frame.columns[: frame.get_column_index("is_accepted")])
        say(f"{name} is {row['status']}: {row['reasons']}.")
    say(f"{len(refused)} of {len(frame)} failed the check." if len(refused) else f"All {len(frame)} passed the check.")
    raise typer.Exit(1 if len(refused) else 0)


@app.command()
def compare(
    a: Annotated[str | None, typer.Argument(help=f"The baseline. {_SIDE_HELP}")] = None,
    b: Annotated[str | None, typer.Argument(help="What to set against it, named in the same way.")] = None,
    flips: Annotated[bool, typer.Option("--flips", help="Print only the tasks that went differently.")] = False,
    between: Annotated[
        Literal["system", "run", "model", "agent"], typer.Option(help="Without A and B, compare every pair of these.")
    ] = "system",
    by: ByOption = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    where: WhereOption = None,
    format: FormatOption = "table",
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Say whether B is better than A, paired by task. With neither, compare every pair, with Holm's correction.

    Example: evalsift compare jobs/before jobs/after,jobs/after-again
    """
    if (a is None) != (b is None) or (flips and a is None):
        raise UsageError(f"Give both A and B. {_SIDE_HELP}")
    opened = evalsift.open(store, config=config)
    shared = {"a": a, "b": b, "by": by, "policy": policy, "weight": weight, "where": where}
    result = opened.result("compare", between=between, **shared)
    if flips:
        print_frame(opened.result("flips", **shared).frame, format)
    elif format != "table":
        print_frame(result.frame, format)
    else:
        print_frame(result.frame.drop("tasks_up", "tasks_down"), format)
        if a is not None and len(flipped := opened.result("flips", **shared).frame):
            print("\nTasks that went differently:")
            print_frame(flipped, format)
    for note in result.notes:
        say(f"Warning: {note}")
