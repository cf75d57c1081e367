"""What the names of files and folders say: a task, a condition, or only which repetition this is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from evalsift.ingestion.runs_of_files import ATTEMPT, MODEL_NAME, OUTCOME, names_models
from evalsift.ingestion.shapes import path_parts

TIME = re.compile(r"(?:run[-_])?\d{4}-?\d\d-?\d\d[\dT_:. -]*Z?")
_MOST_CONDITIONS = 20
UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_STAMP = (
    r"20\d\d-?\d\d-?\d\d(?:[Tt_ -]+\d\d(?:[-:_.]?\d\d){1,2}(?:[._]\d{3,6})?)?[Zz]?|\d\d?[-.]\d\d?[-.]20\d\d|"
    rf"1\d{{9}}[\d.]*|{UUID.pattern}"
)
SWEPT = r"budget|ctx|context|depth|size|tokens|turns|top|beams?|layers?|shots?|docs|bits|hops|agents|length|width|level"
_SETTING = (
    rf"(?:check_?point|ckpt|steps?|epochs?|iter|iteration|temp|temperature|[tknpv]|lr|version|{SWEPT}|"
    r"gpt|llama|qwen|gemma)[-_]?\d+(?:\.\d+)*|\d+[-_]shots?|[a-z]+=\d[\d.]*"
)
_WORD = re.compile(rf"(?:{_SETTING}|[^\W_]+?(?:\.\d+)+)(?:e-\d+|[^\W_]*)|[^\W_]+")
OUTCOME_FOLDER = re.compile(rf"[/\\](?i:{OUTCOME})(?![^/\\])")
_REPETITION = re.compile(
    rf"(?!epoch){ATTEMPT.pattern}|(?<![a-z])(?:shard|part|job)[-_=]?\d+|{_STAMP}|{OUTCOME_FOLDER.pattern}"
)
_COUNTER = re.compile(r"r?\d[\dtz]*|(?=[a-f]*\d)[\da-f]{6,}|copy|backup|bak|runs?")
_MARK = rf"{ATTEMPT.pattern}|r\d+|{_STAMP}|{OUTCOME}"
_EPOCH = r"(?i)(epoch[-_ =]?\d+)"
_CONDITION_WORDS = r"cot|baseline|vanilla|ours|rag|[^\W_]+[-_]?shot|with(?:out)?[-_].*"
CONDITION = re.compile(rf"(?i){_CONDITION_WORDS}|direct|base|control|\w+[-_]?shot|with(?:out)?")
_PIECE = r"(?:seed|shard|part|chunk)[-_ =]?\d+"
_NUMBERED = re.compile(r"(?:\w+?[-_])?\d+")
_N_LEVELS = 6
_MOST_JOINED = 500


def plain_words(name: str) -> tuple[str, ...]:
    """The words of a name or a path, without the seeds, dates, digests and outcomes that tell only repetitions apart.

    A number stays where it gives a setting, as in `step_500` and `0.7`.
    """
    words = _WORD.findall(_REPETITION.sub(" ", name.lower()))
    return tuple(word for word in words if not _COUNTER.fullmatch(word))


def system_paths(paths: Sequence[str]) -> list[str]:
    """The paths of tables that name no system, less what tells only their seeds and pieces apart.

    A `run2`, a `trial_2` or a date may be another system, unless the path tells its model from another beside it.
    """
    bare = [_without(f"{_PIECE}|{ATTEMPT.pattern}|runs?", _without(_STAMP, path)).split("/") for path in paths]
    models = [{(tuple(names[:n]), name) for n, name in enumerate(names) if MODEL_NAME.search(name)} for names in bare]
    n_beside = Counter(above for above, _ in set().union(*models))
    return [
        "/".join(names) if any(n_beside[above] > 1 for above, _ in own) else _without(_PIECE, path)
        for path, names, own in zip(paths, bare, models, strict=True)
    ]


def benchmark_path(path: str) -> str:
    """The path of a table, less the words that name a condition and so no benchmark."""
    return _without(_CONDITION_WORDS, path)


def _without(pattern: str, path: str) -> str:
    """Folders that give an outcome go too, and so does a name of which nothing is left."""
    word = re.compile(rf"(?i)[-_. ]*(?<![^\W_])(?:{pattern})(?![^\W_])")
    names = re.split(r"[/\\]", OUTCOME_FOLDER.sub("", path))
    return "/".join(filter(None, (word.sub("", name).lstrip("-_. ") if word.search(name) else name for name in names)))


def levels_of(paths: Sequence[str], tasks: Sequence[str]) -> dict[str, list[str]]:
    """For each level of the paths, deepest first, how a mapping refers to it and its name in each path.

    A level whose names join several things gives one for each. `tasks` is what each file calls its task, if anything.
    An epoch in a folder's name may be a checkpoint, while that of `sort_epoch_1.json` is Inspect's attempt.
    """
    parts = list(map(path_parts, paths))
    levels: dict[str, list[str]] = {}
    for depth in range(1, min(_N_LEVELS, *map(len, parts)) + 1):
        level, names = f"_file.parts[-{depth}]", [each[-depth] for each in parts]
        patterns = _patterns(names, tasks)
        if patterns and depth > 1 and len(set(_matches(_EPOCH, names))) > 1:
            patterns.append(_EPOCH)
        pieces = {f"{level} | match(@, '{pattern}')": _matches(pattern, names) for pattern in patterns}
        levels |= pieces or {level: names}
    return levels


def _matches(pattern: str, names: Sequence[str]) -> list[str]:
    return [found[1] if (found := re.search(pattern, name)) else "" for name in names]


def _patterns(names: list[str], tasks: Sequence[str]) -> list[str]:
    """What finds the task in `sort_run1`, or the task and then the condition in `cot_sort`."""
    start, end = rf"^(?:(?:{_MARK})[\W_]+)*", rf"(?:[\W_]+(?:{_MARK}|results?))*$"
    cores = _matches(f"{start}(.+?){end}", names)
    is_stamped = all(re.match(_STAMP, name) for name in names) and any(map(_are_systems, _grid(set(cores))))
    if not (is_stamped or 1 < len(set(cores)) < len(set(names))):
        start, end, cores = "^", "$", names
    whole = f"{start}(.+?){end}"
    as_they_are = [whole] if cores != names else []

    if len(set(tasks)) > 1 and all(task and task in core for core, task in zip(cores, tasks, strict=True)):
        before = {core.partition(task)[0].strip("-_") for core, task in zip(cores, tasks, strict=True)}
        after = {core.rpartition(task)[2].strip("-_") for core, task in zip(cores, tasks, strict=True)}
        sides = ((before, f"{start}({_one_of(before)})"), (after, f"({_one_of(after)}){end}"))
        return [pattern for side, pattern in sides if 1 < len(side) <= min(len(names) / 2, _MOST_JOINED)]

    heads, tails = _grid(set(cores))
    conditions, others = sorted((heads, tails), key=lambda side: (not _are_systems(side), len(side)))
    # `retail_1` and `airline_1` are two tasks, and so may be any names that are as many on each side.
    is_numbered = not all(map(plain_words, conditions)) or any(map(_NUMBERED.fullmatch, others))
    if not _are_systems(conditions) and (is_numbered or len(conditions) == len(others)):
        return as_they_are
    one_of = _one_of(conditions)
    rivals = [] if _are_systems(conditions) else [whole]  # `add_user` and `delete_user` may be two tasks
    if conditions is heads:
        return [f"{start}(?:{one_of})[-_]+(.+?){end}", f"{start}({one_of})[-_]", *rivals]
    return [f"{start}(.+?)[-_]+(?:{one_of}){end}", f"[-_]({one_of}){end}", *rivals]


def joins_two_things(names: set[str]) -> bool:
    """Whether they are like `sort:cot:1` and `sort:direct:1`, with each of some words joined to each of others."""
    sides = _grid({re.sub(r"[:|]", "_", name) for name in names if len(re.findall(r"[:|]+", name)) > 1})
    return all(len(set(map(plain_words, side))) > 1 for side in sides)


def _are_systems(names: set[str]) -> bool:
    return names_models(names) or (len(names) <= _MOST_CONDITIONS and any(map(CONDITION.fullmatch, names)))


def _one_of(names: Collection[str]) -> str:
    return "|".join(re.sub(r"[^\w-]", ".", name) for name in sorted(names, key=lambda name: (-len(name), name)))


def _grid(names: set[str]) -> tuple[set[str], set[str]]:
    """The starts and the ends of the names, if nearly every start is joined to every end."""
    cuts = [[(name[: gap.start()], name[gap.end() :]) for gap in re.finditer("[-_]+", name)] for name in names]
    if not all(cuts):
        return set(), set()
    n_heads = Counter(head for each in cuts for head, _ in each)
    n_tails = Counter(tail for each in cuts for _, tail in each)
    best = [max(each, key=lambda cut: sorted((n_heads[cut[0]], n_tails[cut[1]]))) for each in cuts]
    heads, tails = {head for head, _ in best}, {tail for _, tail in best}
    is_grid = min(len(heads), len(tails)) > 1 and len(names) >= 0.75 * len(heads) * len(tails)
    return (heads, tails) if is_grid else (set(), set())
