"""The command that draws failures for a person to label."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import evalsift
from evalsift.cli.app import ConfigOption, StoreOption, WhereOption, say, selection
from evalsift.wording import counted


def audit(
    n: Annotated[int, typer.Option("--n", metavar="N", help="How many failures to draw.")] = 100,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The same seed draws the same failures.")] = 1,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.")] = Path("audit.csv"),
    show_verdicts: Annotated[bool, typer.Option("--show-verdicts", help="Add our verdict to each row.")] = False,
    where: WhereOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Draw a random sample of failures into a sheet, for you to label and so measure the verdicts.

    Example: evalsift audit --n 100 --seed 1 --out sheet.csv
    """
    condition = selection(None, where, None, None)["where"]
    sheet = evalsift.open(store, config=config).audit(n, seed, out, condition, show_verdicts)
    report = ["evalsift", "report", "audit", "--labels", str(out)]
    for flag, value in {"--where": condition, "--store": store}.items():
        report += [flag, str(value)] if value else []
    say(f"Wrote {counted(len(sheet), 'failure')} to {out}{', which is all of them' * (len(sheet) < n)}.")
    say(f"Fill in `blame` from the top down, with model, infra, config or unknown. Then run: {shlex.join(report)}")
