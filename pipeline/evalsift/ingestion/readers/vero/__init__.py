"""vero evaluation records. The raw Harbor trials beside a record are read in place of its cases."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from evalsift.formats.files import sniff
from evalsift.ingestion.reader import Folder, Output, Reader, Unit
from evalsift.ingestion.readers import harbor
from evalsift.ingestion.readers.vero.evaluation import (
    RECORD,
    last_launch,
    launch_of,
    raw_results,
    read_raw_trial,
    read_record,
)
from evalsift.ingestion.side_files import listing

_RECORD_KEYS = (re.compile(rb'"(?:lifecycle|backend_id)"\s*:'), re.compile(rb'"(?:request|case_files|backend)"\s*:'))


def find(folder: Folder) -> Iterator[Unit]:
    if RECORD in folder.files and _is_record(folder.head(RECORD)):
        cases = sorted(name for name in listing(folder.join("cases"))[0] if name.endswith(".json"))
        raw = raw_results(folder.path)
        own = (folder.join(RECORD), *(folder.join("cases", name) for name in cases))
        folder.claim_files(own)
        yield Unit(folder.path, (*own, *raw), folder.path, {"n_cases": len(cases)})
        if folder.is_file_named:  # the walk will not go down to them
            for path in map(os.path.dirname, raw):
                yield from _raw_trials(Folder(path, *listing(path), folder.settings))
    else:
        yield from _raw_trials(folder)


def read(unit: Unit, out: Output) -> None:
    (read_record if "n_cases" in unit.context else read_raw_trial)(unit, out)


def _is_record(head: bytes) -> bool:
    return all(key.search(head) for key in _RECORD_KEYS)


def _raw_trials(folder: Folder) -> Iterator[Unit]:
    """What the Harbor reader finds below a record, wherever the walk began. The evaluation is their run."""
    if not (place := launch_of(folder.path)):
        return
    evaluation, launch = place
    record = os.path.join(evaluation, RECORD)
    if not _is_record(sniff(record)):
        return
    context = {"is_superseded": launch < last_launch(evaluation)}
    # A copy shares the claims but not the notes, which would make the Harbor reader find a claimed job again.
    copy = replace(folder)
    copy.walk, copy.is_in_trial = folder.walk, folder.is_in_trial
    for unit in harbor.find(copy):
        if unit.context[0] == "trial":
            yield Unit(unit.path, (*unit.files, record), evaluation, context)


READER = Reader("vero", "an evaluation.json with `lifecycle` and `request`", find, read, priority=10, version=2)
