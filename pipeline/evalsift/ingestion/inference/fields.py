"""Which fields of some records name the task and the system, and hold the error, the usage and the transcript."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalsift.ingestion.inference.places import CONDITION, TIME, UUID
from evalsift.ingestion.inference.rows import CONVERSATION, Rows, as_number, leaf_of, name_of
from evalsift.ingestion.runs_of_files import ATTEMPT, OUTCOME, names_models

_NOUNS = (
    "task|instance|problem|question|challenge|exercise|puzzle|scenario|test_?case|case|example|item|doc|query|sample|"
    "test|prompt|env"
)
_BARE_NOUN = _NOUNS.removesuffix("|prompt|env")
_BARE_ID = r"q?id|uid|unique_id|custom_id"
_WITHIN = r"(?:\w+_)?"
_TOTAL = (
    r"(?:(?:\w*usage|token_info|token_counter|stat[es]|metrics|meta(?:data)?|info|results?|response|cum|total|n|num)_)*"
)
_OUT = "output|out|completion"
_TOKENS = r"tok(?:ens?)?(?:_count|_usage)?"
_OWN = r"(?!.*(?:judg|grad|eval(?!uated)\w*_model|evaluator|user|embed|reward|critic|simul|tool|step|test_|max))"
# An error of the answer's parsing, of the task's own content or of an earlier try did not stop the trial.
_OWN_ERROR = rf"{_OWN}(?!.*(?:pars|extract|pred|scenario|inject|expected|bug_|mcp|last_|state_))"
_NAMES = {
    "model": rf"{_OWN}{_WITHIN}(?:model|llm)(?:_name|_id|_name_or_path|_slug|_used)?",
    "agent": rf"{_OWN}{_WITHIN}(?:agent|scaffold|solver)(?:_name)?",
    "variant": r"(?!fail|error|extract|pars)(?:\w+_)?(?:variant|condition|method|strategy|approach|arm|treatment|"
    r"mode|config|setting|setup|policy|system|provider|experiment|pipeline|harness|framework|technique|retriever|"
    r"checkpoint|quantization|bits|(?:few)?shots?|(?:prompt|template)_(?:name|type|style|category|version))"
    r"(?:_name|_id|_label)?|cond|(?:use|with|enable)_\w+",
    "subset": r"(?:category|subject|subset|domain|split|language|lang|task)(?:_name|_type)?",
    "error_type": rf"{_OWN_ERROR}{_WITHIN}(?:error|exception)(?:_info)?_(?:type|class|kind)",
    "error_message": rf"{_OWN_ERROR}{_WITHIN}(?:error|err|exception|crash)(?:_info)?(?:_message|_msg|_text)?",
    "input_tokens": rf"{_TOTAL}(?:(?:input|prompt|in)_{_TOKENS}|{_TOKENS}_(?:input|prompt|in|sent))",
    "output_tokens": rf"{_TOTAL}(?:(?:{_OUT}|gen)_{_TOKENS}|{_TOKENS}_(?:{_OUT}|received))",
    "cache_read_tokens": rf"(?=.*(?:token|read)){_TOTAL}(?:{_TOKENS}_)?(?:cache_read|cached)(?:_input)?(?:_tokens)?",
    "cache_write_tokens": rf"{_TOTAL}(?:{_TOKENS}_)?cache_(?:write|creation)(?:_input)?(?:_tokens)?",
    "cost_usd": rf"{_TOTAL}(?:cost(?:_usd)?|usd)",
    "question": r"(?:(?:doc|task|item|sample|example|data)_)?(?:question|problem|problem_statement|instruction|query)",
    "prompt": r"prompt|input|question|problem|instruction|query",
    "reply": r"(?:(?:model|llm|raw|agent)_)?(?:response|output|completion|generation|reply)",
    "answer": r"(?:\w+_)?(?:prediction|pred)|(?:predicted|model|extracted|final|parsed|agent|pred)_answer|"
    r"predicted(?:_sql)?",
    "expected": rf"{_WITHIN}(?:(?:gold|true|correct|expected|reference|gt)_(?:answer|output|label|sql)|ground_?truth)|"
    r"gold|gt|reference|target|expected|label|gold(?:en)?_answers",
}
_TEXTS = ("model", "agent", "error_type", "error_message", "question", "prompt", "reply")
_USAGE = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost_usd")
_AROUND = ("model", "agent", "variant")
_TASKS = (
    *(rf"{_WITHIN}(?:{noun})_(?:id|uid|idx|index|name|slug|key|no|num|number)" for noun in _NOUNS.split("|")),
    _BARE_NOUN,
    _BARE_ID,
    r"name|slug",
    _NAMES["question"],
    r"idx|index",
    r"prompt|input|issue(?:_id|_number)?",
)
PART = re.compile(
    r"(?:step|turn|iteration|iter|round|criterion|criteria|rubric(?:_item)?|check|assertion|subtask|metric|scorer|judge|"
    r"grader|evaluator|annotator|rater|test_?case|test|option)(?:_(?:id|idx|index|num|number|count|name|type|model))?"
)
REPETITION = re.compile(
    r"(?:\w+_)?(?:run|trial|attempt|rep|repeat|repetition|epoch|seed|rollout)(?:_(?:idx|index|num\w*))?"
)
LONGEST_NAME = 100
_MOST_ATTEMPTS = 10
_FEWEST_ANSWERS = 8
_FEWEST_RISING = 12
_MAY_BE_KINDS = ("task", "task_name", "scenario", "test")
_DIGEST = re.compile(r"(?=\d*[a-f])[\da-f]{8}")


def find(rows: Rows, role: str) -> str | None:
    """The path of the field that has this role's name, and values of its kind."""
    for path in rows.paths:
        if not is_named(path, role):
            continue
        values = rows.at(path)
        texts = [value for value in values if isinstance(value, str) and value.lower() not in ("true", "false", "0")]
        if role in _TEXTS and (not texts or CONVERSATION in texts):
            continue
        if role not in _AROUND or max(map(len, texts)) <= LONGEST_NAME:
            return path
    return None


@functools.lru_cache(maxsize=2**14)
def is_named(path: str, role: str) -> bool:
    is_own = role in _AROUND or not path.startswith(("_parent", "_side"))
    return is_own and "[-1]" not in path and re.fullmatch(_NAMES[role], name_of(path)) is not None


def task_field(rows: Rows, is_plain: bool = False) -> str | None:
    """The best-named field that tells tasks apart. With `is_plain`, only one that is called a task or the like."""
    question = find(rows, "question")
    n_questions = rows.n_distinct(question)
    ranks = {path: rank for path in rows.paths if (rank := _task_rank(path)) < len(_TASKS) - 5 * is_plain}
    ranks |= {path: _TASKS.index(_NAMES["question"]) for path in ranks if name_of(path) in ("question", "query")}
    constant = None
    for path in sorted(ranks, key=ranks.__getitem__):
        values = rows.at(path)
        n_tasks = len(set(values))
        if 2 * len(values) < len(rows) or CONVERSATION in values or n_tasks < n_questions or is_of_attempts(rows, path):
            continue
        # A sample's number that recurs under several tasks counts their attempts.
        others = (other for other in ranks if "sample" in name_of(path) and ranks[other] <= _TASKS.index(_BARE_ID))
        above = (other for other in others if 1 < rows.n_distinct(other) < rows.n_distinct(path, other) > n_tasks)
        if any(n_tasks <= rows.n_distinct(other) or not _may_be_kind(rows, other) for other in above):
            continue
        if _may_be_kind(rows, path):
            ids = (other for other in ranks if name_of(other).endswith(("id", "idx")))
            if any(_sorts_tasks(rows, path, other) for other in ids):
                continue
        if name_of(path) == "issue" and not all(str(value).isdigit() for value in values):
            continue  # what went wrong
        is_word = name_of(path) in ("prompt", "input") and all(str(value).isalnum() for value in values)
        if is_word and are_kinds(rows.n_distinct(path, find(rows, "model")), len(rows)):
            continue  # the name or the version of a prompt
        # An id that is new in every record, while several models answer each question, is the trial's own.
        is_trials_own = name_of(path) in ("id", "uid") and 0 < 1.5 * n_questions <= n_tasks == len(rows)
        if is_trials_own and rows.n_distinct(find(rows, "model")) > 1:
            continue
        if n_tasks > 1 or len(rows) == 1:
            return path
        if leaf_of(path).endswith("id") and not path.startswith("_parent"):
            constant = constant or path
    return constant


def is_of_attempts(rows: Rows, path: str) -> bool:
    """Whether it is a `task_id` that is drawn at random for each attempt, beside the task's name."""
    ids = rows.at(path) if name_of(path) == "task_id" else []
    if not ids or len(set(ids)) < len(ids) or not all(UUID.fullmatch(str(each)) for each in ids):
        return False
    return any(1.5 * (n := rows.n_distinct(name)) <= len(ids) <= n**2 / 2 for name in ("task", "task_name"))


def _may_be_kind(rows: Rows, path: str) -> bool:
    """A `task` may be a kind of task, unless there are many and each has one right answer."""
    if name_of(path) not in _MAY_BE_KINDS:
        return False
    expected = find(rows, "expected")
    return rows.n_distinct(expected) < _FEWEST_ANSWERS or rows.n_distinct(path, expected) > rows.n_distinct(path)


def _sorts_tasks(rows: Rows, kind: str, task: str) -> bool:
    """Whether a field with few values is a kind of task, rather than the task with an id for each of its attempts."""
    n_kinds, n_ids = rows.n_distinct(kind), rows.n_distinct(task)
    if n_ids <= n_kinds or any(REPETITION.fullmatch(name_of(path)) for path in rows[0]):
        return False
    # Where several models met each kind, an id that never recurs is the trial's own.
    if n_ids == len(rows) and rows.n_distinct(kind, find(rows, "model")) > n_kinds:
        return False
    if are_kinds(n_kinds, n_ids):
        return True
    # An attempt's id is often random, or is made from its task, and no other record has it.
    if any(_DIGEST.search(str(value)) for value in rows.at(task)):
        return False
    is_named_after = all(str(row.get(kind)) in str(row.get(task)) for row in rows)
    has_own_answers = rows.n_distinct(kind, find(rows, "expected")) > 2 * n_kinds
    return has_own_answers or n_ids < len(rows.at(task)) or (n_ids > n_kinds**2 and not is_named_after)


def are_kinds(n_names: int, n_ids: int) -> bool:
    """Whether a few names have too many ids under them to be tasks with their attempts."""
    return n_ids > n_names * max(n_names, _MOST_ATTEMPTS)


@functools.lru_cache(maxsize=4096)
def _task_rank(path: str) -> int:
    name = "" if "[-1]" in path or path.startswith("_side") else name_of(path)
    return next((rank for rank, pattern in enumerate(_TASKS) if re.fullmatch(pattern, name)), len(_TASKS))


def task_levels(levels: Mapping[str, Sequence[Any]]) -> list[str]:
    """Of the levels of a path, deepest first, those that could name the task. More than one is a doubt."""
    names = {level: set(map(str, values)) for level, values in levels.items()}
    possible = [
        level
        for level, values in names.items()
        if len(values) > 1 and not names_models(values)
        if not all(ATTEMPT.fullmatch(value) or TIME.fullmatch(value) for value in values if value)
        if not all(CONDITION.fullmatch(value) or re.fullmatch(OUTCOME, value.lower()) for value in values)
    ]
    deepest, *above = possible or [""]
    return [deepest, *(level for level in above if len(names[level]) > len(names[deepest]))] if deepest else []


def running_totals(rows: Rows) -> list[str]:
    """The roles whose field rises from each record to the next, as the spend so far does. Its sum would be far off."""
    roles = _usage_paths(*rows.paths) if len(rows) >= _FEWEST_RISING else {}
    return [role for role, path in roles.items() if _is_running(rows.at(path))]


@functools.lru_cache(maxsize=64)
def _usage_paths(*paths: str) -> dict[str, str]:
    """What `find` gives for each role, worked out once for thousands of files with the same fields."""
    return {role: path for path in reversed(paths) for role in _USAGE if is_named(path, role)}


def _is_running(values: list[Any]) -> bool:
    """Its steps vary, unlike those of a sweep of lengths, and it starts at about one step. A few trials are free."""
    pairs = itertools.pairwise(itertools.chain([0], (as_number(value) or 0 for value in values)))
    steps = list(itertools.takewhile(lambda step: step >= 0, (round(b - a, 9) for a, b in pairs)))
    is_rising, steps = len(steps) == len(values), list(filter(None, steps))
    if not is_rising or len(steps) < max(_FEWEST_RISING, 0.75 * len(values)) or len(set(steps)) < 0.8 * _FEWEST_RISING:
        return False
    spread = 1.1 if len(set(steps)) > 0.8 * len(steps) else 2
    return max(steps[1:]) > spread * min(steps[1:]) and steps[0] <= 3 * sorted(steps)[len(steps) // 2]


def other_fields(rows: Rows, has_paths: bool) -> dict[str, Any]:
    """A mapping's keys for the system, error, usage and transcript. A table's columns cannot hold the last."""
    roles = ("model", "agent", "error_type", "error_message", *_USAGE)
    found: dict[str, Any] = {role: find(rows, role) for role in (*roles, "answer", "expected")}
    if bool(found["answer"]) != bool(found["expected"]) and rows.at("answer"):
        found["expected" if found["answer"] else "answer"] = "answer"
    usage = (found["input_tokens"] or "").rpartition(".")[0]
    if usage.lower().endswith("usage") and leaf_of(found["input_tokens"] or "").endswith("tokens"):
        found |= {"usage": usage, **dict.fromkeys(_USAGE[:-1])}  # it knows each provider's cache
    talks = [path for path in rows.paths if CONVERSATION in rows.at(path) and "_parent" not in path]
    given = [path for path in talks if re.search("prompt|input|question|request", name_of(path))]
    found["messages"] = next((path for path in talks if path not in given), None)
    if not found["messages"] and has_paths:
        found["messages"] = find(rows, "reply")
        given = given or list(filter(None, [find(rows, "prompt")]))
    found["prompt"] = next(iter(given), None) if found["messages"] else None
    return {key: path for key, path in found.items() if path}
