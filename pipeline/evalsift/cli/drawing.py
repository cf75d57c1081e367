"""The commands that draw figures, and the options that they share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsift.cli import common
from evalsift.cli.common import Location, argument, command, option, repeatable, say
from evalsift.errors import UsageError

if TYPE_CHECKING:
    from evalsift.analyze.catalog import Report

_ONLY = "Only this {}, or all. Its own options may follow, as in 'leaderboard top=5 width=one-column'."


def _colours(texts: Sequence[str]) -> dict[str, str]:
    """A name may hold a comma or an equals sign, and a colour may not."""
    pairs = [pair for text in texts for pair in re.findall(r"(.+?)=\s*(#?\w+)\s*(?:,|$)", text)]
    if len(pairs) < len(texts):
        raise UsageError("--colors takes a name and its colour, as in --colors 'my-agent=#1f77b4'.")
    return {name.strip(): colour for name, colour in pairs}


_LOOK = (
    common.TOP,
    repeatable("--systems", "A,B", "Show only these systems."),
    repeatable("--order", "A,B", "score (the default), name, lost, or the systems to put first."),
    repeatable("--colors", "NAME=COLOUR", "A colour for a system or a blame.", _colours),
    option("--domain", "LOW,HIGH", "The score axis, as in 0.3,0.7."),
    common.switch("--note/--no-note", "Whether the picture says how to read it.", None),
    option("--theme", "NAME", "light (the default) or dark."),
    option("--font", "NAME", "A font that is installed."),
    option("--font-size", "POINTS", "The size of the type.", float),
)


class _ChartCommand(common.ReportCommand):
    def described(self, name: str) -> tuple["Report | None", str, list[click.Parameter]]:
        from evalsift.analyze import catalog
        from evalsift.present.charts import kind_of

        kind = kind_of(name)
        return catalog.report(kind.report) if kind.report else None, f"Draw a chart: {kind.title}.", self.params


@command(
    argument("name", "The chart. Without one, they are listed.", required=False),
    option("--out", "FILE", "A .png, .svg, .pdf or .json.  [default: NAME.png]", Path),
    option("--width", "NAME", "screen (the default), phone, one-column, two-column, or a length such as 5.5in."),
    *_LOOK,
    *common.SELECTION,
    cls=_ChartCommand,
)
def chart(location: Location, name: str | None, out: Path | None, **options: Any) -> None:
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
    drawn = location.open().chart(name, **common.given(**options))
    files.save(drawn, path)
    say(f"Wrote {out}. {drawn.description}")


@command(
    common.OUT,
    option("--width", "NAME", "two-column (the default), one-column, or a length such as 5.5in."),
    *(repeatable(f"--{kind}", "NAME", _ONLY.format(kind)) for kind in ("figure", "table")),
    option("--labels", "FILE", "An audit's filled-in sheet, to quote.", Path),
    *_LOOK,
    *common.SELECTION,
)
def paper(location: Location, out: Path, figure: list[str] | None, table: list[str] | None, **options: Any) -> None:
    """Write figures, tables, the methods, LaTeX macros and provenance for a paper.

    Example: evalsift export paper --out paper/ --figure all --figure "blame order=lost" --table leaderboard
    """
    files = location.open().export_paper(out, figures=figure, tables=table, **options)
    say(f"Wrote {len(files)} files to {out}. Start with {out / 'methods.md'} and {out / 'preview.tex'}.")
