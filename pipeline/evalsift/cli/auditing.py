"""The commands with which a person or a model labels failures."""

import shlex
from pathlib import Path
from typing import Any

from evalsift.cli.common import WHERE, Location, command, given, option, say, switch
from evalsift.wording import counted

REQUESTS = (
    option("--base-url", "URL", "Any server with OpenAI's API; a key is in OPENAI_API_KEY.  [default: OpenAI's]"),
    switch("--dry-run", "Send nothing: print the expected cost, and the first text.", None),
    option("--max-cost", "USD", "Stop before spending more.  [default: 10]", float),
    option("--concurrency", "N", "Requests at a time.  [default: 4]", int),
    option("--retries", "N", "Retries of a failed request.  [default: 2]", int),
    option("--timeout", "SECONDS", "The wait for one request.  [default: 120]", float),
)
"""How a model is asked."""


def _command(*words: object, **options: object) -> str:
    flags = [word for name, value in given(**options).items() for word in (f"--{name}", value)]
    return shlex.join(map(str, ["evalsift", *words, *flags]))


@command(
    option("--n", "N", "How many failures to draw.", int, default=100),
    option("--seed", "N", "The same seed draws the same failures.", int, default=1),
    option("--out", "FILE", "The CSV file to write.", Path, default="audit.csv"),
    switch("--show-verdicts", "Add our verdict to each row."),
    WHERE,
)
def audit(location: Location, n: int, seed: int, out: Path, show_verdicts: bool, where: str | None) -> None:
    """Draw a random sample of failures into a sheet, for you to label and so measure the verdicts.

    Example: evalsift audit --n 100 --seed 1 --out sheet.csv
    """
    sheet = location.open().audit(n, seed, out, where, show_verdicts)
    say(f"Wrote {counted(len(sheet), 'failure')} to {out}{', which is all of them' * (len(sheet) < n)}.")
    say("Fill in `blame` from the top down, with model, infra, config or unknown: in a spreadsheet, or with")
    say(f"  {_command('review', sheet=out, store=location.store)}")
    say(f"Then run: {_command('report', 'audit', labels=out, where=where, store=location.store)}")


@command(
    option("--out", "FILE", "The CSV file for your labels.", Path, default="review.csv"),
    option("--sheet", "FILE", "Fill in this audit's sheet instead.", Path),
    WHERE,
)
def review(location: Location, out: Path, sheet: Path | None, where: str | None) -> None:
    """Read a brief of each group of failures, and label it with one key. Run it again to go on where you stopped.

    Example: evalsift review --where "blame = 'unknown'"
    """
    labels = location.open().review(out, where, sheet)
    saved = f"Saved {counted(len(labels), 'label')} in {sheet or out}"
    if sheet:
        say(f"{saved}. Next: {_command('report', 'audit', labels=sheet, store=location.store)}")
    else:
        say(f"{saved}, which every report now applies as overrides." if len(labels) else "Nothing was labelled.")


@command(
    option("--model", "NAME", "The model to ask.", required=True),
    option("--out", "FILE", "The CSV file for its labels.", Path, default="labels.csv"),
    WHERE,
    *REQUESTS,
)
def judge(location: Location, model: str, out: Path, **options: Any) -> None:
    """Send a model the redacted brief of each unknown or doubtful failure, and write the blames that it proposes.

    Example: evalsift judge --model my-model --base-url http://localhost:8080/v1 --out labels.csv
    """
    labels = location.open().judge(model, out, **given(**options))
    if len(labels) and options["dry_run"]:
        say("Nothing was sent. The first brief:")
        print(labels["brief"][0])
    elif len(labels):
        applying = _command("classify", overrides=out, store=location.store)
        say(f"No verdict has changed. Read {out}, and to apply it: {applying}")
