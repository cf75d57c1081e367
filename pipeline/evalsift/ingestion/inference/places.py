"""What the names of files and folders say: a task, a condition, or only which repetition this is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from evalsift.ingestion.runs_of_files import ATTEMPT, OUTCOME, names_models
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
_OUTCOME = rf"[/\\](?:{OUTCOME})$"
_REPETITION = re.compile(rf"(?!epoch){ATTEMPT.pattern}|(?<![a-z])(?:shard|part|job)[-_=]?\d+|{_STAMP}|{_OUTCOME}")
_COUNTER = re.compile(r"r?\d[\dtz]*|(?=[a-f]*\d)[\da-f]{6,}|copy|backup|bak|runs?")
_MARK = rf"{ATTEMPT.pattern}|r\d+|{_STAMP}"
_EPOCH = r"(?i)(epoch[-_ =]?\d+)"
CONDITION = re.compile(r"(?i)cot|direct|base(?:line)?|vanilla|ours|control|rag|\w+[-_]?shot|with(?:out)?(?:[-_].*)?")
BENCHMARK_NAME = re.compile(
    r"(?i)(?:gsm[-_]?(?:8k|hard)|mgsm|svamp|asdiv|(?:minerva[-_])?math(?:[-_]?500)?|gpqa|c?mmlu|mmmu|hle|bbh|musr|"
    r"(?:aime|amc|hmmt)(?:[-_]?(?:20)?2\d)?|arc[-_](?:easy|challenge|[ec])|hellaswag|winogrande|piqa|boolq|squad|"
    r"(?:hotpot|trivia|truthful|strategy|commonsense|cs|openbook|pop|simple|med|medmc|pubmed|logi|chart|docv)_?qa|"
    r"ifeval|musique|human[-_]?eval|mbpp|spider|gaia|browsecomp|alfworld|webshop|sci(?:ence)?world|osworld|appworld|"
    r"webarena|mind2web|bfcl|(?:swe|terminal|tau2?|livecode|bigcode|olympiad|long|mt|tool|agent|harm|adv)[-_]?bench)"
    r"(?:[-_]?(?:pro|plus|redux|lite|verified|diamond|main))?"
)
"""Well-known benchmarks. Only a whole name counts: as one word among others, it is often what a model learnt from."""
COUNTED_TASK = re.compile(r"(?i)(?:[a-z]|id|task|test|item|problem|question|sample|example|case|doc)?[-_]?\d+")
_WHOLE_WORDS = r"(?i)[-_. ]*(?<![^\W_])(?:{})(?![^\W_]|\.\d)"
_CONDITION_WORD = re.compile(
    _WHOLE_WORDS.format(r"cot|baseline|vanilla|ours|rag|(?:\d+|zero|one|few)[-_]?shot|with(?:out)?[-_][^\W_]+")
)
_PIECE = re.compile(_WHOLE_WORDS.format(r"(?:seed|shard)[-_ =]?\d+"))
_NUMBERED = re.compile(r"(?:\w+?[-_])?\d+")
_N_LEVELS = 6
_MOST_JOINED = 500


def plain_words(name: str) -> tuple[str, ...]:
    """The words of a name or a path, without the seeds, dates, digests and outcomes that tell only repetitions apart.

    A number stays where it gives a setting, as in `step_500` and `0.7`.
    """
    words = _WORD.findall(_REPETITION.sub(" ", name.lower()))
    return tuple(word for word in words if not _COUNTER.fullmatch(word))


def system_paths(paths: Sequence[str]) -> list[str | None]:
    """For each table that names no system, the path that its seeds and shards share, or None if it has none.

    A `run2`, a `trial_2` or a date may be another system.
    """
    bare = ["/".join(filter(None, _without(_PIECE, path))) for path in paths]
    shared = {each for each, path in zip(bare, paths, strict=True) if _PIECE.search(path)}
    return [each if each in shared else None for each in bare]


def benchmark_paths(paths: Sequence[str]) -> list[str | None]:
    """For each table, its path without words such as `baseline` and `rag`, if only those tell it from another's."""
    shared = ["/".join(_without(_CONDITION_WORD, path)) for path in paths]
    if shared == list(paths):
        return [None] * len(paths)
    others = list(map(plain_words, shared))
    n_conditions = Counter(each for each, _ in set(zip(others, map(plain_words, paths), strict=True)))
    return [each if n_conditions[words] > 1 else None for each, words in zip(shared, others, strict=True)]


def _without(words: re.Pattern[str], path: str) -> list[str]:
    return [words.sub("", name).lstrip("-_. ") if words.search(name) else name for name in re.split(r"[/\\]", path)]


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
    attempt = r"(?:run|seed|trial)[-_]?\d+"  # between the condition and the task, it is part of neither
    inner = rf"(?i)[-_]{attempt}$" if conditions is heads else rf"(?i)^{attempt}[-_]"
    plain = _one_of({re.sub(inner, "", name) for name in conditions})
    rivals = [] if _are_systems(conditions) else [whole]  # `add_user` and `delete_user` may be two tasks
    if conditions is heads:
        return [f"{start}(?:{one_of})[-_]+(.+?){end}", f"{start}({plain})[-_]", *rivals]
    return [f"{start}(.+?)[-_]+(?:{one_of}){end}", f"[-_]({plain}){end}", *rivals]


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
