"""The command line. A command imports what it needs when it runs, so that `evalsift --help` starts at once."""

import gc
import logging
import os
import sys
from typing import Any

import click

import evalsift
from evalsift.cli import auditing, drawing, ingesting, reporting, transcripts
from evalsift.cli.common import say
from evalsift.errors import EvalsiftError

_INTERRUPTED = 130


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


_EXPORTS = (reporting.tables, reporting.html, drawing.paper, reporting.nftbench)
app = _Group(
    commands=[
        *(ingesting.run, ingesting.ingest, ingesting.classify, ingesting.prune),
        *(reporting.report, drawing.chart, reporting.sql, reporting.explain, reporting.check, reporting.compare),
        *(auditing.review, auditing.judge, auditing.audit),
        *(transcripts.show, transcripts.search, transcripts.tag, transcripts.annotate, transcripts.untag),
        _Group("export", _EXPORTS, help="Write tables, a report page or a paper's figures to a folder."),
    ],
    help="Find out whose fault each failure was, and what the score is once broken trials are set aside.",
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 110,
        "token_normalize_func": lambda flag: flag.replace("_", "-"),
    },
)
click.version_option(evalsift.__version__, message="evalsift %(version)s", help="Print the version.")(app)


class _WarningPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Warning: {record.getMessage()}")


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 on success, 1 if the work or a check failed, 2 for wrong usage."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    log, printer = logging.getLogger("evalsift"), _WarningPrinter()
    log.addHandler(printer)
    try:
        app(arguments, prog_name="evalsift", windows_expand_args=False)
    except EvalsiftError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"Error: {error}")
        sys.exit(1)
    finally:
        log.removeHandler(printer)


def program() -> None:
    """`main` as a process of its own. Searching the libraries' objects for garbage is a fifth of a short command."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()
