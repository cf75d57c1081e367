"""The commands that read, search and label transcripts."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalsift.cli.app import FormatOption, Location, WhereOption, all_of, print_frame, say
from evalsift.cli.auditing import ModelName, Requests, given
from evalsift.errors import UsageError
from evalsift.wording import counted, listed

_TRIAL_HELP = "The trial's id, the start of its id, its name or its path."
_PATTERN_HELP = "A regular expression. Case is ignored."
Channels = Annotated[
    list[str] | None,
    typer.Option(
        "--channel",
        metavar="A,B",
        help="Where to look: assistant, last_message, reasoning, prompt, user, tool_input, tool_output, "
        "verifier_output, agent_log and others.  [default: assistant,reasoning,tool_input,tool_output]",
    ),
]
Exclude = Annotated[str | None, typer.Option("--exclude", metavar="PATTERN", help="Skip a text that matches this.")]
Tool = Annotated[str | None, typer.Option("--tool", metavar="NAME", help="Look only at the calls of this tool.")]


def show(
    location: Location,
    trial: Annotated[str, typer.Argument(help=_TRIAL_HELP)],
    other: Annotated[str | None, typer.Argument(help="A second trial, to show beside it.")] = None,
    format: Annotated[Literal["text", "markdown", "json", "html"], typer.Option(help="How to print it.")] = "text",
    brief: Annotated[bool, typer.Option("--brief", help="Only a page to judge it by, with no verdict.")] = False,
) -> None:
    """Read a trial: its verdict, its prompt, each message and call with its output, and its tests.

    Example: evalsift show 3f893e
    """
    import pydoc

    from evalsift.present.terminal import terminal_width

    opened = location.open()
    if brief:
        if format != "text":
            raise UsageError("A brief is plain text, so --brief does not go with --format.")
        print(*map(opened.brief, [trial] if other is None else [trial, other]), sep="\n\n")
        return
    transcript = opened.transcript(trial, other)
    if format != "text":
        print(getattr(transcript, f"to_{format}")())
    elif sys.stdout.isatty():
        os.environ.setdefault("LESS", "-FRX")  # as git does: keep colours, and do not page what fits
        pydoc.pager(transcript.to_text(terminal_width()))
    else:
        print(transcript.to_text(terminal_width()))


def search(
    location: Location,
    pattern: Annotated[str, typer.Argument(help=_PATTERN_HELP)],
    channel: Channels = None,
    exclude: Exclude = None,
    tool: Tool = None,
    where: WhereOption = None,
    top: Annotated[int | None, typer.Option("--top", metavar="N", min=0, help="Print the first N rows.")] = None,
    format: FormatOption = "table",
) -> None:
    """Print each message, call or log that matches a pattern, with its trial and the text around the match.

    Example: evalsift search "pip install" --channel tool_input --where "not is_success"
    """
    from evalsift.analyze import search as searching

    query = searching.query(pattern, channel, exclude, tool)
    rows, coverage = location.open()._read(lambda session: searching.search(session, query, all_of(where)))
    print_frame(rows if top is None else rows.head(top), format)
    say(coverage)


def tag(
    location: Location,
    requests: Requests,
    name: Annotated[str | None, typer.Argument(help="The column's name. Without one, the tags are listed.")] = None,
    pattern: Annotated[str | None, typer.Argument(help=_PATTERN_HELP)] = None,
    channel: Channels = None,
    exclude: Exclude = None,
    tool: Tool = None,
    ask: Annotated[str | None, typer.Option(metavar="QUESTION", help="Have --model answer it instead.")] = None,
    choices: Annotated[str | None, typer.Option(metavar="A,B", help="Its answers.  [default: true or false]")] = None,
    model: ModelName = None,
    where: WhereOption = None,
    max_chars: Annotated[
        int | None, typer.Option(metavar="N", help="Shorten a longer transcript.  [default: 60000]")
    ] = None,
) -> None:
    """Add a column to `trials`: whether each matches a pattern, or a model's answer about its redacted transcript.

    Example: evalsift tag installs "pip install" --channel tool_input
    """
    opened = location.open()
    if name is None:
        if ask is not None:
            raise UsageError("Name the column first: evalsift tag NAME --ask QUESTION --model MODEL")
        print_frame(opened.tags(), "table")
        return
    options = given(model=model, choices=choices, where=all_of(where), max_chars=max_chars, **vars(requests))
    rows = opened.tag(name, pattern, channel, exclude=exclude, tool=tool, ask=ask, **options)
    if requests.dry_run:
        say("Nothing was sent. The first transcript:")
        print(rows["text"][0])
        return
    counts = dict(rows.rows())
    n_null = counts.pop(None, 0)
    values = counts.items() if choices else [("true", counts.get(True, 0)), ("false", counts.get(False, 0))]
    (first, n_first), *others = values
    found = ", ".join([f"{first} for {counted(n_first, 'trial')}", *(f"{value} for {n:,}" for value, n in others)])
    why = "have no answer" if ask else "have no such text"
    say(f"`{name}` is {found}, and null for {n_null:,} that {why}. Next: evalsift report tags")


def annotate(
    location: Location,
    file: Annotated[Path, typer.Argument(help="A table with a column that names each trial, such as trial_id.")],
) -> None:
    """Add your own labels to `trials`, as columns. The store keeps a copy of them.

    Example: evalsift annotate judged.csv
    """
    say(f"Added {listed(f'`{name}`' for name in location.open().annotate(file))} to `trials`.")


def untag(location: Location, names: Annotated[list[str], typer.Argument(help="The tags or annotations.")]) -> None:
    """Remove tags or annotations from `trials`.

    Example: evalsift untag installs
    """
    location.open().untag(*names)
    say(f"Removed {listed(names)}.")
