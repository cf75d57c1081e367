"""What a walk did not read, and how to say so."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field

from evalsift.formats.files import is_file
from evalsift.formats.packed import SUFFIXES
from evalsift.formats.sources import SCRATCH_PREFIX, source_of
from evalsift.ingestion.reader import Folder
from evalsift.ingestion.runs_of_files import ERROR_FILE, ERROR_WORD
from evalsift.ingestion.side_files import names_in
from evalsift.wording import listed

_TRASH = re.compile(r"\.trash(?:es|-\d+)?|\$recycle\.bin|\.ipynb_checkpoints", re.IGNORECASE)
# A tool's own folder is known by its name and by a file that the tool keeps there. Packages come with sample logs.
_TOOL_FILES = {".git": "HEAD", ".hg": "requires", ".venv": "pyvenv.cfg", "venv": "pyvenv.cfg"}
_CLOSED = (".7z", ".rar", ".lz4", ".br", ".zstd", ".parquet", ".xlsx", *SUFFIXES)
_RECORDS = (".json", ".jsonl", ".ndjson")
_OUTCOME = rb"(?:\w*_)?(?:rewards?|scores?|success|resolved|passed|correct)"
_OUTCOME_KEY = re.compile(rb'"' + _OUTCOME + rb'"\s*:|"messages"\s*:\s*\[\s*\{', re.IGNORECASE)
_OUTCOME_HEADING = re.compile(rb"[^\n]*\b" + _OUTCOME + rb"\b", re.IGNORECASE)
_CONFIGS = re.compile(r"[/\\]configs?(?:[/\\]resolved)?$")
_PATHS_SHOWN = 3


@dataclass
class Leftovers:
    """`passed_over` counts, by extension, the files that no reader wanted; `doubtful` are those that may hold runs."""

    passed_over: Counter[str] = field(default_factory=Counter)
    doubtful: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unopened: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    named: set[str] = field(default_factory=set)

    def add_files(self, folder: Folder) -> None:
        for name in sorted(folder.files):
            self.passed_over[os.path.splitext(name)[1].lower() or "no extension"] += 1
            if _may_hold_runs(folder, name):
                self.doubtful.append(source_of(folder.join(name)))

    def warning(self) -> str | None:
        if not (unread := [path for path in self.doubtful if path not in self.named]):
            return None
        return (
            f"Not read, though runs may be there: {listed(unread, _PATHS_SHOWN)}. "
            "Name a file, or its folder alone, to have it read or be told why not. An archive must be a zip or a tar."
        )

    def notes(self) -> list[str]:
        kinds = (
            ("Skipped as trash, checkpoints or a tool's own folder", self.skipped),
            ("Left packed, as something that a trial made", self.unopened),
        )
        left = (f"{kind}: {listed(paths, _PATHS_SHOWN)}. Name one to have it read." for kind, paths in kinds if paths)
        return [*self.remarks, *left]


def is_skipped(path: str, name: str) -> bool:
    """Whether a folder is left out of a walk."""
    if name in _TOOL_FILES:
        return is_file(os.path.join(path, _TOOL_FILES[name]))
    if name == "node_modules":
        return is_file(os.path.join(os.path.dirname(path), "package.json"))
    return name.startswith(SCRATCH_PREFIX) or (name[0] in ".$" and _TRASH.fullmatch(name) is not None)


def _may_hold_runs(folder: Folder, name: str) -> bool:
    if ERROR_WORD.search(name) and name.endswith((*_RECORDS, ".txt")) and len(folder.head(name).strip()) > len("[]"):
        is_note = name.endswith(".txt") or ERROR_FILE.fullmatch(name)  # beside a file that was read, it is about that
        return not is_note or names_in(folder.path).files <= folder.files
    if name.endswith(_RECORDS) and not _CONFIGS.search(folder.path):
        return _OUTCOME_KEY.search(folder.head(name)) is not None or not folder.head(name)
    if name.endswith((".csv", ".tsv")):
        return _OUTCOME_HEADING.match(folder.head(name)) is not None
    return name.endswith(_CLOSED) and not name.endswith((".log.gz", ".txt.gz"))
