"""The commands with which a person or a model labels failures."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from evalsift.cli.app import Location, WhereOption, all_of, say
from evalsift.wording import counted

ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="The model to ask.")]
_SERVER = "Any server with OpenAI's API; a key is in OPENAI_API_KEY.  [default: OpenAI's]"
_DRY_RUN = "Send nothing: print the expected cost, and the first text."


@dataclass(frozen=True)
class Requests:
    """How a model is asked."""

    base_url: Annotated[str | None, typer.Option(metavar="URL", help=_SERVER)] = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help=_DRY_RUN)] = False
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="Stop before spending more.  [default: 10]")] = (
        None
    )
    concurrency: Annotated[int | None, typer.Option(metavar="N", help="Requests at a time.  [default: 4]")] = None
    retries: Annotated[int | None, typer.Option(metavar="N", help="Retries of a failed request.  [default: 2]")] = None
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The wait for one request.  [default: 120]")
    ] = None


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value is not False}


def _command(*words: object, **options: object) -> str:
    flags = [word for name, value in given(**options).items() for word in (f"--{name}", value)]
    return shlex.join(map(str, ["evalsift", *words, *flags]))


def audit(
    location: Location,
    n: Annotated[int, typer.Option("--n", metavar="N", help="How many failures to draw.")] = 100,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The same seed draws the same failures.")] = 1,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.")] = Path("audit.csv"),
    show_verdicts: Annotated[bool, typer.Option("--show-verdicts", help="Add our verdict to each row.")] = False,
    where: WhereOption = None,
) -> None:
    """Draw a random sample of failures into a sheet, for you to label and so measure the verdicts.

    Example: evalsift audit --n 100 --seed 1 --out sheet.csv
    """
    sheet = location.open().audit(n, seed, out, all_of(where), show_verdicts)
    say(f"Wrote {counted(len(sheet), 'failure')} to {out}{', which is all of them' * (len(sheet) < n)}.")
    say("Fill in `blame` from the top down, with model, infra, config or unknown: in a spreadsheet, or with")
    say(f"  {_command('review', sheet=out, store=location.store)}")
    say(f"Then run: {_command('report', 'audit', labels=out, where=all_of(where), store=location.store)}")


def review(
    location: Location,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file for your labels.")] = Path("review.csv"),
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Fill in this audit's sheet instead.")] = None,
    where: WhereOption = None,
) -> None:
    """Read a brief of each group of failures, and label it with one key. Run it again to go on where you stopped.

    Example: evalsift review --where "blame = 'unknown'"
    """
    labels = location.open().review(out, all_of(where), sheet)
    saved = f"Saved {counted(len(labels), 'label')} in {sheet or out}"
    if sheet:
        say(f"{saved}. Next: {_command('report', 'audit', labels=sheet, store=location.store)}")
    else:
        say(f"{saved}, which every report now applies as overrides." if len(labels) else "Nothing was labelled.")


def judge(
    location: Location,
    requests: Requests,
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file for its labels.")] = Path("labels.csv"),
    where: WhereOption = None,
) -> None:
    """Send a model the redacted brief of each unknown or doubtful failure, and write the blames that it proposes.

    Example: evalsift judge --model my-model --base-url http://localhost:8080/v1 --out labels.csv
    """
    labels = location.open().judge(model or "", out, all_of(where), **given(**vars(requests)))
    if len(labels) and requests.dry_run:
        say("Nothing was sent. The first brief:")
        print(labels["brief"][0])
    elif len(labels):
        command = _command("classify", overrides=out, store=location.store)
        say(f"No verdict has changed. Read {out}, and to apply it: {command}")
