"""A mapping says where a file's records keep each field. The presets are mappings for well-known harnesses."""

import fnmatch
import functools
import glob
import itertools
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evalsift.formats.paths import value_at
from evalsift.ingestion.reader import Unit
from evalsift.ingestion.readers.table.columns import checked_options
from evalsift.ingestion.runs_of_files import folder_of, logs_of, runs_of
from evalsift.ingestion.shapes import files_beside, path_parts
from evalsift.ingestion.side_files import listing

Options = Mapping[str, Any]
"""A mapping as `checked_options` returns it."""

_GENERIC_FOLDERS = {"data", "output", "outputs", "results", "rollouts"}
_CAPTURE = re.compile(r"\{(\w+)\}")


class Source(NamedTuple):
    """The files of one run and their mapping. The run is known by its `folder`, or else by its first file.

    `side` is the file that describes the others, and `logs` holds those of each file that is one trial. `totals` are
    the owner's figures, which the trials must bear out, and `advice` is what to say if they do not. `no_result` has the
    missing file of each trial that left none, with the file of its error if any, and `error_lists` list further ones.
    """

    paths: Sequence[str]
    options: Options
    side: str | None = None
    folder: str | None = None
    logs: Mapping[str, list[str]] = {}
    grading: Unit | None = None
    totals: Sequence[Any] = ()
    advice: str = ""
    no_result: Mapping[str, str | None] = {}
    error_lists: Sequence[str] = ()

    def unit(self, run_path: str | None = None) -> Unit:
        beside = (other for path in self.paths for other in files_beside(path, self.options))
        graded = self.grading.files if self.grading else ()
        others = filter(None, [self.side, *self.no_result.values(), *self.error_lists])
        files = (*self.paths, *others, *beside, *graded, *itertools.chain(*self.logs.values()))
        return Unit(self.paths[0], files, run_path, self)


def source_of(paths: Sequence[str], options: Options, beside: Collection[str] | None = None) -> Source:
    """`beside` names the files of their folder, if it has been listed already."""
    if "side" not in options:
        return Source(paths, options)
    folder, own = folder_of(paths), set(map(os.path.basename, paths))
    names = files_matching(options["side"], file_facts(paths[0], options), beside or listing(folder)[0])
    return Source(paths, options, next((os.path.join(folder, name) for name in names if name not in own), None))


def sources_of_trials(tasks: Mapping[str, str], options: Options) -> Iterator[Source]:
    """`tasks` has the task of each trial's file. Unless the records name a system, the folders do."""
    runs, levels = runs_of(tasks)
    for paths in runs:
        folder = folder_of(paths)
        names = ", ".join(f"_file.parts[{level}]" for level in levels if level > folder.count(os.sep))
        is_named = not names or options.keys() & {"system", "agent", "model"}
        system = {} if is_named else {"system": [f"join('/', [{names}])"]}
        yield source_of(paths, {**options, **system})._replace(folder=folder, logs=logs_of(paths))


@functools.cache
def presets() -> dict[str, dict[str, Any]]:
    files = sorted(Path(__file__).with_name("presets").glob("*.toml"))
    return {file.stem: checked_options(tomllib.loads(file.read_text("utf-8")), file.name) for file in files}


def all_mappings(given: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """The user's mappings, then the presets. One that has a preset's name changes only the keys that it gives."""
    own = {name: checked_options(keys, f"[mappings.{name}]", name not in presets()) for name, keys in given.items()}
    changed = {name: {**preset, **own.pop(name, {}), "preset": name} for name, preset in presets().items()}
    return own | changed


def file_facts(path: str, options: Options) -> dict[str, Any]:
    """What paths see as `_file`: its `stem`, `folder` and `parts`, and the groups that the `file` pattern names."""
    folder, name = os.path.split(path)
    folders = [part for part in folder.split(os.sep) if part not in _GENERIC_FOLDERS]
    found = re.search(options.get("file", ""), name)
    captured = {key: value for key, value in found.groupdict().items() if value} if found else {}
    return {"stem": os.path.splitext(name)[0], "folder": folders[-1], "parts": path_parts(path), **captured}


def files_matching(patterns: Collection[str], facts: Mapping[str, str], names: Collection[str]) -> Iterator[str]:
    """The names that match, in the order of the patterns. `{stem}` in a pattern stands for that fact."""
    for pattern in patterns:
        if not facts.keys() >= set(_CAPTURE.findall(pattern)):
            continue
        if glob.has_magic(pattern):
            yield from sorted(fnmatch.filter(names, _CAPTURE.sub(lambda key: glob.escape(facts[key[1]]), pattern)))
        elif (name := _CAPTURE.sub(lambda key: facts[key[1]], pattern)) in names:  # a folder may hold thousands of runs
            yield name


def first_value(paths: Sequence[str], record: Mapping[str, Any]) -> Any:
    """What the first of the paths that finds anything gives. `false`, which a failed `&&` leaves, is nothing."""
    values = (value_at(path, record) for path in paths)
    return next((value for value in values if value is not None and value is not False), None)
