"""The Typer application, and the options and output that commands share."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import evalsift
from evalsift.wording import inert

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer(
    help="Find out whose fault each failure was, and what the score is once broken trials are set aside.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
export_app = typer.Typer(help="Write tables, a report page or a paper's figures to a folder.", no_args_is_help=True)
app.add_typer(export_app, name="export")

Format = Literal["table", "csv", "json", "markdown", "latex"]
StoreOption = Annotated[Path | None, typer.Option("--store", metavar="DIR", help="The store.  [default: .evalsift]")]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The settings file.  [default: evalsift.toml]")
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the table.")]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
ByOption = Annotated[str | None, typer.Option("--by", metavar="A,B", help="Columns of `trials` to group by.")]
WhereOption = Annotated[str | None, typer.Option("--where", metavar="SQL", help="Keep only the trials that meet it.")]
PolicyOption = Annotated[
    str | None,
    typer.Option("--policy", metavar="NAME", help="as-run, exclude-infra (the default), strict or scored-only."),
]
WeightOption = Annotated[
    str | None,
    typer.Option("--weight", metavar="task|trial", help="Average each task's rate (the default), or pool trials."),
]


def say(message: str) -> None:
    """Print progress or a warning, which go to standard error."""
    print(inert(message), file=sys.stderr)


def print_frame(frame: pl.DataFrame, format: Format) -> None:
    if format == "table":
        from evalsift.present.terminal import print_table

        print_table(frame)
    else:
        from evalsift.present.formats import render

        sys.stdout.write(render(frame, format))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"evalsift {evalsift.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
