"""Recognise seed directories, episodes outside one, and the bank that lies beside them."""

import os
from collections.abc import Iterator
from pathlib import PurePath

from evalsift.formats.files import list_folder, sniff
from evalsift.ingest.reader import Folder, Unit
from evalsift.ingest.readers.nftbench.bank import TIER_FOLDERS, bank_files, is_bank

RUN, EVENTS, SUMMARY = "run.json", "events.jsonl", "summary.json"
RESULT, TRANSCRIPT = "result.json", "transcript.jsonl"
_LEVELS_TO_BANK = 5
_FOLDERS_TO_TRY = 5


def find(folder: Folder) -> Iterator[Unit]:
    """A unit is a whole seed directory, because its episodes share `events.jsonl`."""
    if (RUN in folder.files or EVENTS in folder.files) and _is_seed(folder):
        names = list_folder(folder.path)[1] if folder.is_file_named else folder.folders
        unit = _unit(folder.path, folder.path, sorted(names))
        folder.claim(*folder.files, *(name for name, *_ in unit.context[1]))
        yield unit
        yield from _bank_above(folder)
    elif RESULT in folder.files and _is_result(folder.head(RESULT)):
        folder.claim_all()
        yield _unit(folder.path, os.path.dirname(folder.path), [folder.name])
        yield from _bank_above(folder)
    elif "tasks" in folder.folders and is_bank(folder.join("tasks")):
        folder.claim("tasks", "splits.csv", "tasks_public.jsonl", "tasks_private.jsonl")
        yield from _bank_once(folder, folder.join("tasks"))
    elif not folder.folders.isdisjoint(TIER_FOLDERS.values()) and is_bank(folder.path):
        folder.claim(*TIER_FOLDERS.values())
        yield from _bank_once(folder, folder.path)


def _is_seed(folder: Folder) -> bool:
    head = folder.head(RUN) if RUN in folder.files else b""
    if b'"tier"' in head and any(word in head for word in (b'"selection"', b'"synthetic"', b'"real_code"')):
        return True
    return any(_is_result(sniff(folder.join(name, RESULT))) for name in sorted(folder.folders)[:_FOLDERS_TO_TRY])


def _is_result(head: bytes) -> bool:
    if b'"instance_id"' not in head or b'"trial_name"' in head:
        return False
    is_labelled = any(label in head for label in (b'feasible"', b'"needs_clarification"'))
    return b'"abstention_grader"' in head or (is_labelled and b'"status"' in head)


def _unit(path: str, seed_path: str, names: list[str]) -> Unit:
    """The context lists each episode's folder, whether it has a result and a transcript, and its erased attempts."""
    episodes = []
    paths = [os.path.join(seed_path, name) for name in (RUN, EVENTS)]
    for name in names:
        place = seed_path + os.sep + name
        try:
            files = os.listdir(place)
        except OSError:  # reading it will say why
            files = [RESULT]
        if RESULT in files or TRANSCRIPT in files:
            n_retries = sum(file.startswith("transcript.retry") for file in files)
            episodes.append((name, RESULT in files, TRANSCRIPT in files, n_retries))
            paths += (place + os.sep + RESULT, place + os.sep + TRANSCRIPT)
    return Unit(path, tuple(paths), seed_path, ("seed", episodes))


def _bank_above(folder: Folder) -> Iterator[Unit]:
    for above in PurePath(folder.path).parents[:_LEVELS_TO_BANK]:
        if os.path.isdir(tasks := os.path.join(above, "tasks")) and is_bank(tasks):
            yield from _bank_once(folder, tasks)
            return


def _bank_once(folder: Folder, tasks: str) -> Iterator[Unit]:
    while folder.parent:
        folder = folder.parent
    met = folder.notes.setdefault("nftbench_banks", set())
    if tasks not in met:
        met.add(tasks)
        yield Unit(tasks, tuple(bank_files(tasks)), context=("bank", ()))
