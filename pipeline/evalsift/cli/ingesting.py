"""The commands that change a store: `run`, `ingest`, `classify` and `prune`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import evalsift
from evalsift.cli.app import FormatOption, Location, OutOption, PolicyOption, WeightOption, print_frame, say

if TYPE_CHECKING:
    from evalsift.analyze.session import Session

Rules = Annotated[
    list[str] | None,
    typer.Option("--rules", metavar="NAME_OR_FILE", help="default, deepagents, vero, or your own rule file."),
]
Overrides = Annotated[
    str | None, typer.Option("--overrides", metavar="FILE", help="A CSV of per-trial verdicts, added to any before.")
]
_TASKS = "A table, folder or bank of task attributes."
_DEPTH = "Name each system after the Nth folder below PATH."
_THRESHOLD = "The least reward that passes.  [default: 1, where rewards run from 0 to 1]"


@dataclass(frozen=True)
class Reading:
    """How the logs are read."""

    tasks: Annotated[list[str] | None, typer.Option(metavar="PATH", help=_TASKS)] = None
    system_depth: Annotated[int | None, typer.Option(metavar="N", help=_DEPTH)] = None
    benchmark: Annotated[str | None, typer.Option(metavar="NAME", help="The benchmark of all under PATH.")] = None
    scorer: Annotated[str | None, typer.Option(metavar="NAME", help="The scorer, or scorer/key, to use.")] = None
    pass_threshold: Annotated[
        float | None, typer.Option(metavar="X", parser=lambda text: text and float(text), help=_THRESHOLD)
    ] = None
    workers: Annotated[int | None, typer.Option(metavar="N", help="Processes to read with.")] = None
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Read on this Dask cluster.")] = None


def run(
    location: Location,
    reading: Reading,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Folders, files, archives or addresses of runs.")
    ],
    out: OutOption = Path("evalsift-report"),
    rules: Rules = None,
    overrides: Overrides = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    format: FormatOption = "table",
) -> None:
    """Read runs, classify their failures, print the leaderboard and write a report page.

    Unless a store is named, this and the commands after it report on what PATH holds now, and on nothing else.

    Example: evalsift run jobs/ --system-depth 1
    """
    from evalsift.analyze.reports import check_scoring
    from evalsift.api.arguments import output_folder
    from evalsift.present import html
    from evalsift.present.overview import print_overview
    from evalsift.present.scope import Scope
    from evalsift.store.config import named_store

    check_scoring(policy, weight)
    folder = output_folder(out)
    show_only = named_store(location.store, location.config) is None
    with _progress() as progress:
        opened = evalsift.ingest(paths, **vars(location), **vars(reading), show_only=show_only, progress=progress)
    if rules or overrides is not None:
        opened.classify(rules or opened.settings.rules, overrides)

    def publish(session: "Session") -> Path:
        """The overview shares the page's scope, so that no report is run twice."""
        scope = Scope.of(session, policy=policy, weight=weight)
        page = html.write(scope, folder)
        if format == "table":
            print_overview(scope, opened.last_ingest, page)
        return page

    page = opened._read(publish)
    if format != "table":
        _say_contents(opened)
        print_frame(opened.report("leaderboard", policy=policy, weight=weight), format)
        say(f"Report: {page}")


def ingest(
    location: Location,
    reading: Reading,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Folders, files, archives or addresses; with none, options change."),
    ] = None,
) -> None:
    """Read new and changed runs of any known format, at any depth, into the store.

    Example: evalsift ingest jobs/ logs/ --tasks labels.csv
    """
    with _progress() as progress:
        opened = evalsift.ingest(paths or [], **vars(location), **vars(reading), progress=progress)
    _say_contents(opened)


def classify(location: Location, rules: Rules = None, overrides: Overrides = None) -> None:
    """Give every failure a blame and a cause. Later reports use the rules chosen here.

    Example: evalsift classify --rules my-rules.toml
    """
    from evalsift.present.contents import describe_verdicts

    opened = location.open()
    opened.classify(rules, overrides)
    say(opened._read(describe_verdicts))


def prune(
    location: Location,
    force: Annotated[bool, typer.Option("--force", help="Also those whose disk may only be unmounted.")] = False,
) -> None:
    """Forget the runs whose logs were wholly deleted.

    Example: evalsift prune
    """
    paths = location.open().prune(force)
    for path in paths:
        say(f"Forgot {path}")
    if not paths:
        say("Nothing was forgotten.")


def _say_contents(store: "evalsift.Store") -> None:
    from evalsift.present.contents import describe_contents

    for line in store._read(lambda session: describe_contents(session, store.last_ingest)):
        say(line)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    """A progress bar on a terminal, and nothing elsewhere."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), "Reading", MofNCompleteColumn(), "files and folders found so far", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda n_read, n_found: bar.update(task, completed=n_read, total=n_found)
