"""The commands that change a store: `run`, `ingest`, `classify` and `prune`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import evalsift
from evalsift.cli.common import (
    FORMAT,
    SCORING,
    Location,
    argument,
    command,
    option,
    print_frame,
    repeatable,
    say,
    switch,
)

if TYPE_CHECKING:
    from evalsift.analyze.session import Session

_THRESHOLD = "The least reward that passes.  [default: 1, where rewards run from 0 to 1]"
_JUDGING = (
    repeatable("--rules", "NAME_OR_FILE", "default, deepagents, vero, or your own rule file."),
    option("--overrides", "FILE", "A CSV of per-trial verdicts, added to any before."),
)
_READING = (
    repeatable("--tasks", "PATH", "A table, folder or bank of task attributes."),
    option("--system-depth", "N", "Name each system after the Nth folder below PATH.", int),
    option("--benchmark", "NAME", "The benchmark of all under PATH."),
    option("--scorer", "NAME", "The scorer, or scorer/key, to use."),
    option("--pass-threshold", "X", _THRESHOLD, lambda text: text and float(text)),
    option("--workers", "N", "Processes to read with.", int),
    option("--scheduler", "ADDRESS", "Read on this Dask cluster."),
)


@command(
    argument("paths", "Folders, files, archives or addresses of runs.", metavar="PATH...", nargs=-1, required=True),
    option("--out", "DIR", "The folder to write to.", Path, default="evalsift-report"),
    *_JUDGING,
    *SCORING,
    FORMAT,
    *_READING,
)
def run(
    location: Location,
    out: Path,
    rules: list[str] | None,
    overrides: str | None,
    policy: str | None,
    weight: str | None,
    format: str,
    **reading: Any,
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
        opened = evalsift.ingest(**location._asdict(), **reading, show_only=show_only, progress=progress)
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


@command(
    argument("paths", "Folders, files, archives or addresses; with none, options change.", metavar="PATH...", nargs=-1),
    *_READING,
)
def ingest(location: Location, **reading: Any) -> None:
    """Read new and changed runs of any known format, at any depth, into the store.

    Example: evalsift ingest jobs/ logs/ --tasks labels.csv
    """
    with _progress() as progress:
        opened = evalsift.ingest(**location._asdict(), **reading, progress=progress)
    _say_contents(opened)


@command(*_JUDGING)
def classify(location: Location, rules: list[str] | None, overrides: str | None) -> None:
    """Give every failure a blame and a cause. Later reports use the rules chosen here.

    Example: evalsift classify --rules my-rules.toml
    """
    from evalsift.present.contents import describe_verdicts

    opened = location.open()
    opened.classify(rules, overrides)
    say(opened._read(describe_verdicts))


@command(switch("--force", "Also those whose disk may only be unmounted."))
def prune(location: Location, force: bool) -> None:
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
