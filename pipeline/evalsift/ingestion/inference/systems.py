"""What the paths of several runs say about their systems and subjects, where the records name neither."""

import os
import re
from collections import Counter
from collections.abc import Mapping

from evalsift.ingestion.inference.fields import find
from evalsift.ingestion.inference.places import BENCHMARK_NAME, plain_words, system_paths
from evalsift.ingestion.inference.reading import Reading
from evalsift.ingestion.inference.rows import Rows, name_of
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingestion.runs_of_files import MODEL_NAME

_COUNTED = re.compile(r"[A-Za-z]{0,8}[-_]?\d+")


def name_subjects(readings: list[Reading], root: str) -> None:
    """Files that name no system and hold different tasks are subjects, and the rest of each path names its system."""
    unnamed = [each for each in readings if not each.table.is_per_file and not _names_system(each)]
    parts = {id(run): _stem(run, root).split(os.sep) for run in unnamed}
    n_paths = Counter(part for each in parts.values() for part in set(each))
    own = {run: [part for part in each if n_paths[part] < len(parts)] for run, each in parts.items()}
    known = {run: "".join(BENCHMARK_NAME.findall("/".join(each))[-1:]).lower() for run, each in own.items()}
    groups = _by_tasks(unnamed, known if all(known.values()) else {}) if unnamed[1:] else []
    subjects = [sorted({known[id(run)] for run in runs}) for runs in groups]
    if not (all(known.values()) and 1 < len(groups) == len(set(known.values())) == sum(map(len, subjects))):
        subjects = _subjects([[plain_words(" ".join(own[id(run)])) for run in runs] for runs in groups])
    names = ["-".join(subject) for subject in subjects]
    if not all(names) or len(set(names)) < len(names) or any(map(MODEL_NAME.search, names)):
        return
    left = []
    for runs, subject, name in zip(groups, subjects, names, strict=True):
        # Before a size, as in `Qwen-Math-7B`, the word is part of a model's name.
        pattern = rf"(?i)(?<![^\W_])(?:{'|'.join(map(re.escape, subject))})(?![^\W_]|-[\d.]+b)[\W_]*"
        for run in runs:
            rest = (re.sub(pattern, "", part).strip("-_.") if part in own[id(run)] else part for part in parts[id(run)])
            left.append((run, name, "/".join(filter(None, rest))))
    for (run, name, path), shared in zip(left, system_paths([path for *_, path in left]), strict=True):
        system = (path if shared is None else shared) or os.path.basename(root)
        run.mapping |= {"system": "'{}'".format(system.replace("'", "")), "benchmark": f"'{name}'"}
        run.mapping |= {} if run.table.is_json else {"records": ["@"]}


def _subjects(groups: list[list[tuple[str, ...]]]) -> list[list[str]]:
    """The words that all the paths of a group have, less those that every group has somewhere."""
    n_groups = Counter(word for paths in groups for word in set().union(*paths))
    shared = ([word for word in paths[0] if all(word in other for other in paths)] for paths in groups)
    return [[word for word in words if n_groups[word] < len(groups)] for words in shared]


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
        is_bare = benchmarks and not (content or question) and all(map(_COUNTED.fullmatch, reading.tasks))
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
