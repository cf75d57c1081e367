"""The commands that draw: `chart`, `export html` and `export paper`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import evalsift
from evalsift.cli.app import (
    ByOption,
    ConfigOption,
    OutOption,
    PolicyOption,
    StoreOption,
    WeightOption,
    WhereOption,
    app,
    export_app,
    say,
)
from evalsift.cli.reporting import OPEN_ENDED, extra_options

Top = Annotated[int | None, typer.Option("--top", metavar="N", help="Keep the first N rows of the leaderboard.")]


@app.command(context_settings=OPEN_ENDED)
def chart(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The chart. Without one, they are listed.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A .png, .svg, .pdf or .json.  [default: NAME.png]")
    ] = None,
    width: Annotated[str, typer.Option("--width", metavar="NAME", help="screen, one-column or two-column.")] = "screen",
    top: Top = None,
    by: ByOption = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    where: WhereOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Draw one chart to a file, or list the charts.

    Example: evalsift chart leaderboard --out leaderboard.pdf --width one-column
    """
    from evalsift.api.store import output_folder
    from evalsift.present.charts import CHARTS, files

    if name is None:
        for known, kind in CHARTS.items():
            print(f"{known:<{max(map(len, CHARTS)) + 2}}{kind.title}")
        return
    options = extra_options(context.args)
    out = out or Path(f"{name}.png")
    files.check_suffix(out)
    path = output_folder(out.parent) / out.name
    drawn = evalsift.open(store, config=config).chart(
        name, by=by, policy=policy, weight=weight, where=where, width=width, top=top, **options
    )
    files.save(drawn, path)
    say(f"Wrote {out}. {drawn.description}")


@export_app.command()
def html(
    out: OutOption,
    by: ByOption = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    where: WhereOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Write the report page, one file that needs no network.

    Example: evalsift export html --out report/
    """
    page = evalsift.open(store, config=config).export_html(out, by=by, policy=policy, weight=weight, where=where)
    say(f"Wrote {out / page.name}.")


@export_app.command()
def paper(
    out: OutOption,
    width: Annotated[str, typer.Option("--width", metavar="NAME", help="one-column or two-column.")] = "two-column",
    figure: Annotated[list[str] | None, typer.Option("--figure", metavar="NAME", help="Only this figure.")] = None,
    table: Annotated[list[str] | None, typer.Option("--table", metavar="NAME", help="Only this table.")] = None,
    top: Top = None,
    by: ByOption = None,
    policy: PolicyOption = None,
    weight: WeightOption = None,
    where: WhereOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Write figures, tables, a methods paragraph and provenance for a paper.

    Example: evalsift export paper --out paper/ --width one-column --figure leaderboard
    """
    files = evalsift.open(store, config=config).export_paper(
        out, width=width, figures=figure, tables=table, top=top, by=by, policy=policy, weight=weight, where=where
    )
    say(f"Wrote {len(files)} files to {out}. Start with {out / 'methods.md'} and {out / 'preview.tex'}.")
