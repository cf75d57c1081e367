"""The commands that read, search and label transcripts."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from evalsift.cli import common
from evalsift.cli.auditing import REQUESTS
from evalsift.cli.common import Location, argument, command, option, print_frame, say
from evalsift.errors import UsageError
from evalsift.wording import counted, listed

_PATTERN_HELP = "A regular expression. Case is ignored."
_CHANNEL_HELP = (
    "Where to look: assistant, last_message, reasoning, prompt, user, tool_input, tool_output, "
    "verifier_output, agent_log and others.  [default: assistant,reasoning,tool_input,tool_output]"
)
_SEARCHING = (
    common.repeatable("--channel", "A,B", _CHANNEL_HELP),
    option("--exclude", "PATTERN", "Skip a text that matches this."),
    option("--tool", "NAME", "Look only at the calls of this tool."),
)


@command(
    common.TRIAL,
    argument("other", "A second trial, to show beside it.", required=False),
    common.choice("--format", "How to print it.", "text", "markdown", "json", "html"),
    common.switch("--brief", "Only a page to judge it by, with no verdict."),
)
def show(location: Location, trial: str, other: str | None, format: str, brief: bool) -> None:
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


@command(
    argument("pattern", _PATTERN_HELP),
    *_SEARCHING,
    common.WHERE,
    option("--top", "N", "Print the first N rows.", click.IntRange(0)),
    common.FORMAT,
)
def search(location: Location, where: str | None, top: int | None, format: str, **sought: Any) -> None:
    """Print each message, call or log that matches a pattern, with its trial and the text around the match.

    Example: evalsift search "pip install" --channel tool_input --where "not is_success"
    """
    from evalsift.analyze import search as searching

    query = searching.query(**sought)
    rows, coverage = location.open()._read(lambda session: searching.search(session, query, where))
    print_frame(rows if top is None else rows.head(top), format)
    say(coverage)


@command(
    argument("name", "The column's name. Without one, the tags are listed.", required=False),
    argument("pattern", _PATTERN_HELP, required=False),
    *_SEARCHING,
    option("--ask", "QUESTION", "Have --model answer it instead."),
    option("--choices", "A,B", "Its answers.  [default: true or false]"),
    option("--model", "NAME", "The model to ask."),
    common.WHERE,
    option("--max-chars", "N", "Shorten a longer transcript.  [default: 60000]", int),
    *REQUESTS,
)
def tag(location: Location, name: str | None, ask: str | None, **options: Any) -> None:
    """Add a column to `trials`: whether each matches a pattern, or a model's answer about its redacted transcript.

    Example: evalsift tag installs "pip install" --channel tool_input
    """
    opened = location.open()
    if name is None:
        if ask is not None:
            raise UsageError("Name the column first: evalsift tag NAME --ask QUESTION --model MODEL")
        print_frame(opened.tags(), "table")
        return
    rows = opened.tag(name, ask=ask, **common.given(**options))
    if options["dry_run"]:
        say("Nothing was sent. The first transcript:")
        print(rows["text"][0])
        return
    counts = dict(rows.rows())
    n_null = counts.pop(None, 0)
    values = counts.items() if options["choices"] else [("true", counts.get(True, 0)), ("false", counts.get(False, 0))]
    (first, n_first), *others = values
    found = ", ".join([f"{first} for {counted(n_first, 'trial')}", *(f"{value} for {n:,}" for value, n in others)])
    why = "have no answer" if ask else "have no such text"
    say(f"`{name}` is {found}, and null for {n_null:,} that {why}. Next: evalsift report tags")


@command(argument("file", "A table with a column that names each trial, such as trial_id.", type=Path))
def annotate(location: Location, file: Path) -> None:
    """Add your own labels to `trials`, as columns. The store keeps a copy of them.

    Example: evalsift annotate judged.csv
    """
    say(f"Added {listed(f'`{name}`' for name in location.open().annotate(file))} to `trials`.")


@command(argument("names", "The tags or annotations.", nargs=-1, required=True))
def untag(location: Location, names: tuple[str, ...]) -> None:
    """Remove tags or annotations from `trials`.

    Example: evalsift untag installs
    """
    location.open().untag(*names)
    say(f"Removed {listed(names)}.")
