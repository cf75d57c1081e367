"""The command line. A command imports what it needs when it runs, so that `evalsift --help` starts at once."""

import functools
import gc
import logging
import os
import sys

from evalsift.cli import auditing, drawing, ingesting, reporting, transcripts
from evalsift.cli.app import ChartCommand, ReportCommand, app, export_app, say, with_groups
from evalsift.errors import EvalsiftError


class _WarningPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Warning: {record.getMessage()}")


@functools.cache
def load_commands() -> None:
    """Add the commands to `app`, in the order of its help."""
    kinds = {"report": ReportCommand, "chart": ChartCommand}
    for command in (
        *(ingesting.run, ingesting.ingest, ingesting.classify, ingesting.prune),
        *(reporting.report, drawing.chart, reporting.sql, reporting.explain, reporting.check, reporting.compare),
        *(auditing.review, auditing.judge, auditing.audit),
        *(transcripts.show, transcripts.search, transcripts.tag, transcripts.annotate, transcripts.untag),
    ):
        app.command(cls=kinds.get(command.__name__))(with_groups(command))
    for export in (reporting.tables, reporting.html, drawing.paper, reporting.nftbench):
        export_app.command()(with_groups(export))


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 on success, 1 if the work or a check failed, 2 for wrong usage."""
    load_commands()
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
