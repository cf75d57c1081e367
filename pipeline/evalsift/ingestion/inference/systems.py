"""What the paths of several runs say about their systems and subjects, where the records name neither."""

import os
import re
from collections import Counter
from collections.abc import Mapping

from evalsift.ingestion.inference.fields import find
from evalsift.ingestion.inference.places import BENCHMARK_NAME, COUNTED_TASK, plain_words, system_paths
from evalsift.ingestion.inference.reading import Reading
from evalsift.ingestion.inference.rows import Rows, name_of
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingestion.runs_of_files import MODEL_NAME, words_in

Named = list[tuple[Reading, str, list[str]]]
"""Runs, each with its subject and what is left of its path."""
Parts = Mapping[int, list[str]]
"""Names from each run's path, by the `id` of its reading."""


def name_subjects(readings: list[Reading], root: str) -> None:
    """Files that name no system and hold different tasks are subjects, and the rest of each path names its system."""
    unnamed = [each for each in readings if not each.table.is_per_file and not _names_system(each)]
    parts = {id(run): _stem(run, root).split(os.sep) for run in unnamed}
    n_paths = Counter(part for each in parts.values() for part in set(each))
    own = {run: [part for part in each if n_paths[part] < len(parts)] for run, each in parts.items()}
    ways = (way(unnamed, parts, own) for way in (_by_words, _by_known_names) if unnamed[1:])
    named: Named = max(ways, key=lambda each: len({name for _, name, _ in each}), default=[])
    left = [(run, name, "/".join(filter(None, rest))) for run, name, rest in named]
    if len({(name, path) for _, name, path in left}) < len(set(map(tuple, parts.values()))):
        return  # as when `llama-law/law` would become `llama/law`
    for (run, name, path), shared in zip(left, system_paths([path for *_, path in left]), strict=True):
        system = (path if shared is None else shared) or os.path.basename(root)
        run.mapping |= {"system": "'{}'".format(system.replace("'", "")), "benchmark": f"'{name}'"}
        run.mapping |= {} if run.table.is_json else {"records": ["@"]}


def _by_known_names(readings: list[Reading], parts: Parts, own: Parts) -> Named:
    """If each path has the name of one well-known benchmark, and the tasks bear those out."""
    known = {run: list(filter(BENCHMARK_NAME.fullmatch, each)) for run, each in own.items()}
    keys = {run: re.sub("[-_]|20(?=2.$)", "", names[0].lower()) for run, names in known.items() if len(names) == 1}
    shared_name = " ".join({parts[run][-1] for run in known if parts[run][-1] not in own[run]})
    is_tested_on = any(map(BENCHMARK_NAME.fullmatch, words_in(shared_name)))  # as in `gsm8k/svamp_results`
    if is_tested_on or len(keys) < len(known) or len(set(keys.values())) < 2:
        return []
    groups = _by_tasks(readings, keys)
    if not len(groups) == len(set(keys.values())) == sum(len({keys[id(run)] for run in runs}) for runs in groups):
        return []
    names = (min(known[id(run)][0].lower() for run in runs) for runs in groups)
    return [
        (run, name, [part for part in parts[id(run)] if part not in known[id(run)]])
        for runs, name in zip(groups, names, strict=True)
        for run in runs
    ]


def _by_words(readings: list[Reading], parts: Parts, own: Parts) -> Named:
    """By the words that all the runs of the same tasks have in their paths, and not every other group of runs."""
    groups = _by_tasks(readings, {})
    words = [[plain_words(" ".join(own[id(run)])) for run in runs] for runs in groups]
    n_groups = Counter(word for each in words for word in set().union(*each))
    subjects = [[word for word in each[0] if all(word in other for other in each)] for each in words]
    subjects = [[word for word in subject if n_groups[word] < len(groups)] for subject in subjects]
    names = ["-".join(subject) for subject in subjects]
    if not all(names) or len(set(names)) < len(names) or any(map(MODEL_NAME.search, names)):
        return []
    named = []
    for runs, subject, name in zip(groups, subjects, names, strict=True):
        pattern = rf"(?i)(?<![^\W_])(?:{'|'.join(map(re.escape, subject))})(?![^\W_])[\W_]*"
        for run in runs:
            rest = [re.sub(pattern, "", part).strip("-_.") if part in own[id(run)] else part for part in parts[id(run)]]
            named.append((run, name, rest))
    return named


def _names_system(reading: Reading) -> bool:
    keys = ("system", "agent", "model", "benchmark")
    columns = {name_of(path) for path in reading.table.rows[-1]}
    return any(key in reading.mapping or columns.intersection(OBVIOUS_NAMES[key]) for key in keys)


def _by_tasks(readings: list[Reading], benchmarks: Mapping[int, str]) -> list[list[Reading]]:
    """The runs that share tasks. Where tasks are only numbered, their questions or right answers must agree too.

    With neither, the `benchmarks` that their paths name must, which are given by the `id` of each reading.
    """
    groups: list[list[Reading]] = []
    group_of: dict[tuple[object, object], int] = {}
    seen: set[str] = set()
    for reading in sorted(readings, key=lambda each: -each.table.n_records):
        rows = Rows(reading.table.start + reading.table.rows)
        is_numbered = all(task.isdigit() for task in reading.tasks)
        question, answers = find(rows, "question"), "answers" if rows.at("answers") and find(rows, "answer") else None
        content = (question or reading.mapping.get("expected") or answers) if is_numbered else None
        is_bare = benchmarks and not (content or question) and all(map(COUNTED_TASK.fullmatch, reading.tasks))
        place = benchmarks[id(reading)] if is_bare else None
        tasks = {(str(row.get(reading.mapping["task_id"])), row.get(content or "", place)) for row in rows}
        tasks |= {("", text) for text in rows.at(question) if not is_numbered}  # its ids may be its own
        shared = Counter(group_of[task] for task in tasks if task in group_of)
        group = max(shared, key=shared.__getitem__, default=0)
        n_comparable = sum(name in seen for name, _ in tasks) if reading.table.start else len(tasks)
        seen.update(name for name, _ in tasks)
        if shared[group] <= (0.7 * n_comparable if content else 0):
            group = len(groups)
            groups.append([])
        groups[group].append(reading)
        group_of |= dict.fromkeys(tasks, group)
    return groups


def _stem(reading: Reading, root: str) -> str:
    return os.path.splitext(os.path.relpath(reading.table.paths[0], root))[0]
