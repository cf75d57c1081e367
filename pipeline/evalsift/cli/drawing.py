"""The commands that draw figures, and the options that they share."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from evalsift.cli.app import Location, OutOption, Selection, say
from evalsift.errors import UsageError

_CHART_WIDTHS = "screen (the default), phone, one-column, two-column, or a length such as 5.5in."
_PAPER_WIDTHS = "two-column (the default), one-column, or a length such as 5.5in."
_ONLY = "Only this {}, or all. Its own options may follow, as in 'leaderboard top=5 width=one-column'."
Top = Annotated[int | None, typer.Option("--top", metavar="N", help="Keep the first N rows of the leaderboard.")]
_ORDERS = "score (the default), name, lost, or the systems to put first."
_COLOUR = "A colour for a system or a blame."


@dataclass(frozen=True)
class Look:
    """What a figure shows, and how."""

    top: Top = None
    systems: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Show only these systems.")] = None
    order: Annotated[list[str] | None, typer.Option(metavar="A,B", help=_ORDERS)] = None
    colors: Annotated[list[str] | None, typer.Option(metavar="NAME=COLOUR", help=_COLOUR)] = None
    domain: Annotated[str | None, typer.Option(metavar="LOW,HIGH", help="The score axis, as in 0.3,0.7.")] = None
    note: Annotated[bool | None, typer.Option(help="Whether the picture says how to read it.")] = None
    theme: Annotated[str | None, typer.Option(metavar="NAME", help="light (the default) or dark.")] = None
    font: Annotated[str | None, typer.Option(metavar="NAME", help="A font that is installed.")] = None
    font_size: Annotated[float | None, typer.Option(metavar="POINTS", help="The size of the type.")] = None

    @property
    def arguments(self) -> dict[str, Any]:
        """As the Python methods take them."""
        # A name may hold a comma or an equals sign, and a colour may not.
        pairs = [pair for text in self.colors or () for pair in re.findall(r"(.+?)=\s*(#?\w+)\s*(?:,|$)", text)]
        if len(pairs) < len(self.colors or ()):
            raise UsageError("--colors takes a name and its colour, as in --colors 'my-agent=#1f77b4'.")
        return vars(self) | {"colors": {name.strip(): colour for name, colour in pairs} or None}


def chart(
    location: Location,
    selection: Selection,
    look: Look,
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The chart. Without one, they are listed.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A .png, .svg, .pdf or .json.  [default: NAME.png]")
    ] = None,
    width: Annotated[str | None, typer.Option("--width", metavar="NAME", help=_CHART_WIDTHS)] = None,
) -> None:
    """Draw one chart to a file, or list the charts.

    Example: evalsift chart leaderboard --out leaderboard.pdf --width one-column
    """
    from evalsift.api.arguments import output_folder
    from evalsift.present.charts import CHARTS, files

    if name is None:
        for known, kind in CHARTS.items():
            print(f"{known:<{max(map(len, CHARTS)) + 2}}{kind.title}")
        return
    out = out or Path(f"{name}.png")
    files.check_suffix(out)
    path = output_folder(out.parent) / out.name
    drawn = location.open().chart(name, **selection.arguments, width=width, **look.arguments, **context.obj)
    files.save(drawn, path)
    say(f"Wrote {out}. {drawn.description}")


def paper(
    location: Location,
    selection: Selection,
    look: Look,
    out: OutOption,
    width: Annotated[str | None, typer.Option("--width", metavar="NAME", help=_PAPER_WIDTHS)] = None,
    figure: Annotated[list[str] | None, typer.Option("--figure", metavar="NAME", help=_ONLY.format("figure"))] = None,
    table: Annotated[list[str] | None, typer.Option("--table", metavar="NAME", help=_ONLY.format("table"))] = None,
    labels: Annotated[
        Path | None, typer.Option("--labels", metavar="FILE", help="An audit's filled-in sheet, to quote.")
    ] = None,
) -> None:
    """Write figures, tables, the methods, LaTeX macros and provenance for a paper.

    Example: evalsift export paper --out paper/ --figure all --figure "blame order=lost" --table leaderboard
    """
    files = location.open().export_paper(
        out, figures=figure, tables=table, labels=labels, width=width, **look.arguments, **selection.arguments
    )
    say(f"Wrote {len(files)} files to {out}. Start with {out / 'methods.md'} and {out / 'preview.tex'}.")
