"""The command that writes NFTBench's own files: `export nftbench`."""

from __future__ import annotations

import sys

import evalsift
from evalsift.cli.app import ConfigOption, OutOption, StoreOption, export_app, say
from evalsift.wording import inert


@export_app.command()
def nftbench(out: OutOption, store: StoreOption = None, config: ConfigOption = None) -> None:
    """Write NFTBench's episodes.csv, summary.json and author_matrix.csv, and print its summary, all as run.

    Example: evalsift export nftbench --out metrics/
    """
    from evalsift.api.store import output_folder

    output_folder(out)  # refused before the store is opened, which may write to it
    sys.stdout.write(inert(evalsift.open(store, config=config).export_nftbench(out)))
    say(f"Wrote episodes.csv, summary.json and author_matrix.csv to {out} (policy: as-run).")
