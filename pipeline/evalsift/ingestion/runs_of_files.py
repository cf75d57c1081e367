"""Where each trial is a file of its own: which files make a run, and which other files belong to a trial or a run."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from evalsift.ingestion.shapes import path_parts
from evalsift.ingestion.side_files import names_in

MODEL_NAME = re.compile(
    r"(?i)(?<![a-z])(?:gpt|claude|sonnet|opus|haiku|gemini|gemma|llama|qwen|deepseek|mi[sx]tral|grok|kimi|glm|phi-?\d|"
    r"o[134](?:-mini|$)|model(?:[-_ ]?\w)?$|baseline$)"
)
ATTEMPT = re.compile(r"(?i:trial|run|seed|attempt|epoch|rep|repeat|rollout|try)[-_ =]?\d+")
OUTCOME = r"pass(?:ed|es)?|fail(?:ed|ures?)?|success(?:es|ful)?|(?:in)?correct|wrong|(?:un)?(?:re)?solved"
_NUMBERED = re.compile(r"(?:(?:sample|completion)[-_]?)?([0-9]{1,9})")
_OF_A_RUN = {
    *("summary", "metrics", "stats", "statistics", "report", "overall", "total", "totals", "aggregate", "aggregated"),
    *("accuracy", "config", "args", "meta", "metadata", "info"),
}
_OF_RESULTS = {"result", "results", "score", "scores", "final", "all", "eval", "evaluation", "run", "df"}
_DESCRIBING = (".json", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".md")
_DATA = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx")
ERROR_FILE = re.compile(
    r"(?i)(?:(?P<task>.*)\.)?(?:error|exception|traceback|crash|failure|failed|aborted)(?:\.(?:txt|log|json))?"
)
ERROR_WORD = re.compile(
    r"(?i)(?<![a-z])(?:errors?|errored|exceptions?|failed|failures?|crash(?:es|ed)?|aborted)(?![a-z])"
)
_ENDING = re.compile(rf"(?i)(?:^|[-_.]+)(?:{OUTCOME}|errors?|exceptions?|crashed)$")
_SORTED = "*"  # in place of a name such as `passed` or `errors`
LOG = re.compile(
    r"(?i).*\.(?:log|out|err)|.*(?:log|std(?:out|err)|output|error|trace|event|history).*\.(?:txt|jsonl|md)"
)


def names_models(names: set[str]) -> bool:
    """Whether these are names of models, rather than of tasks that each mention the one model that ran them."""
    found = [model[0].lower() for model in map(MODEL_NAME.search, names) if model]
    is_each_new = len(set(found)) > 1 and len(names) <= 4 * len(set(found))
    return 2 * len(found) > len(names) and (is_each_new or all(map(MODEL_NAME.match, names)))


@functools.lru_cache(maxsize=1024)
def folders_above(path: str) -> tuple[str, ...]:
    """The nearest first."""
    folder = os.path.dirname(path)
    return () if folder == path else (folder, *folders_above(folder))


def without_summaries(paths: Sequence[str]) -> list[str]:
    """A file above others of the same name sums them up."""
    above = {(folder, os.path.basename(path)) for path in paths for folder in folders_above(path)[1:]}
    return [path for path in paths if os.path.split(path) not in above]


def folder_of(paths: Sequence[str]) -> str:
    return os.path.commonpath([os.path.dirname(path) for path in paths])


def common_ending(paths: Sequence[str]) -> str:
    """How the names of the files all end, from the first gap between words: `_result.json`."""
    ending = os.path.commonprefix([os.path.basename(path)[::-1] for path in paths])[::-1]  # noqa: RUF071
    return re.sub(r"^[^\W_]+", "", ending)


def runs_of(tasks: Mapping[str, str]) -> tuple[list[list[str]], list[int]]:
    """The files of each run, from the task of each file, and the places in their paths that tell systems apart.

    Such a level has the same task under two names that are not those of attempts. One that only sorts the tasks,
    as `passed/`, `failed/` and `errors/` do, divides nothing.
    """
    parts = {path: path_parts(path) for path in tasks}
    unsorted = {path: _without_outcome(names) for path, names in parts.items()}
    if len(set(unsorted.values())) == len(parts):  # else a file is in both `correct/` and `wrong/`: they are conditions
        parts = {path: list(names) for path, names in unsorted.items()}
    levels = []
    for level in range(max(map(len, parts.values()))):
        under: dict[str, set[str]] = defaultdict(set)
        for path, task in tasks.items():
            under["".join(parts[path][level : level + 1])].add(task)
        under.pop(_SORTED, None)
        if len(under) < 2:
            continue
        is_shared = sum(map(len, under.values())) > len(set(tasks.values())) and max(map(len, under.values())) > 1
        numbers = [int(found[1]) for found in map(_NUMBERED.fullmatch, under) if found]
        is_counted = len(numbers) == len(under) and max(numbers) < max(100, 2 * len(under))
        is_counted |= all(map(ATTEMPT.fullmatch, under))
        others = {name.replace(max(own, key=len), "") for name, own in under.items()}  # `gpt_sort` and `gpt_parse`
        if not is_counted and (is_shared or (len(others) > 1 and names_models(set(under)))):
            levels.append(level)
    of_system: dict[str, list[str]] = defaultdict(list)
    for path in tasks:
        of_system["/".join("".join(parts[path][level : level + 1]) for level in levels)].append(path)
    runs: dict[str, list[str]] = defaultdict(list)
    for paths in of_system.values():
        runs[folder_of(paths)] += paths
    return [sorted(paths) for paths in runs.values()], levels


def _without_outcome(names: list[str]) -> tuple[str, ...]:
    *folders, stem = (_SORTED if _ENDING.fullmatch(name) else name for name in names)
    return *folders, _ENDING.sub("", stem)


def logs_of(paths: Sequence[str]) -> dict[str, list[str]]:
    """The logs in the folder of a trial that has one to itself, or else those that are named after its file."""
    in_folder: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        in_folder[os.path.dirname(path)].append(path)
    logs: dict[str, list[str]] = defaultdict(list)
    for folder, trials in in_folder.items():
        by_stem = {os.path.basename(path).partition(".")[0]: path for path in trials}
        for name in sorted(filter(LOG.fullmatch, names_in(folder).files)):
            trial = trials[0] if len(trials) == 1 < len(in_folder) else by_stem.get(name.partition(".")[0])
            if trial:
                logs[trial].append(os.path.join(folder, name))
    return dict(logs)


def nearby_files(paths: Sequence[str], is_per_file: bool, root: str, is_shared: bool = False) -> Iterator[str]:
    """The files that may sum up or describe a run: in its folder, and in those above that hold no other run.

    Beside other runs, only a file that is named after this one is about it. With `is_shared`, those that
    may sum up several runs are wanted too.
    """
    folder, ours, suffix = folder_of(paths), set(paths), os.path.splitext(paths[0])[1]
    own_words = words_in(folder if is_per_file else os.path.splitext(paths[0])[0])
    while True:
        about, data = _sorted_names(names_in(folder).files)
        others = (name for name in data if name.endswith(suffix) and os.path.join(folder, name) not in ours)
        is_alone = is_per_file or is_shared or not any(others)
        named = (name for name, subject in about if (subject or is_alone) and subject <= own_words)
        yield from (path for name in named if (path := os.path.join(folder, name)) not in ours)
        above = os.path.dirname(folder)
        if not is_alone or not os.path.join(above, "").startswith(os.path.join(root, "")) or above == folder:
            return
        if not is_shared and _holds_other_runs(above, folder):
            return
        folder = above


@functools.lru_cache(maxsize=4)
def _sorted_names(names: frozenset[str]) -> tuple[list[tuple[str, set[str]]], list[str]]:
    """The files that are named like summaries, each with the words that say of what, and those that may be runs."""
    about, data = [], []
    for name in sorted(names):
        words = words_in(os.path.splitext(name)[0])
        subject = words - _OF_A_RUN - _OF_RESULTS
        about += [(name, subject)] if subject != words and name.lower().endswith(_DESCRIBING) else []
        data += [name] if subject and words.isdisjoint(_OF_A_RUN) else []
    return about, data


def _holds_other_runs(above: str, folder: str) -> bool:
    """One that cannot be listed may."""
    names = names_in(above).folders
    others = (names_in(other) for name in names if (other := os.path.join(above, name)) != folder)
    return not names or any(each.folders or any(name.endswith(_DATA) for name in each.files) for each in others)


def words_in(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))
