"""The heading that each group of a report stands under, its name there, and a selection of trials in words."""

import re
from collections.abc import Sequence

import polars as pl

from evalsift.classify.rule import RuleSet
from evalsift.classify.rule_files import load_rules
from evalsift.present.declarations import WORDS
from evalsift.store.snapshot import Snapshot
from evalsift.wording import group_name, listed, one_line

_VALUE = r"'(?:[^']|'')*'|-?[0-9]+(?:\.[0-9]+)?"
_COMPARISON = rf"(\w+)\s*(?:(<>|!=|<=|>=|=|<|>)\s*({_VALUE})|\s(in|not in)\s*\(((?:\s*(?:{_VALUE})\s*,?)+)\s*\))"
_VERBS = {
    **{"=": "is", "in": "is", "<>": "is not", "!=": "is not", "not in": "is none of"},
    **{"<": "is below", ">": "is above", "<=": "is at most", ">=": "is at least"},
}
_MOST_VALUES = 5
MARKS = {
    "invalid": "† Invalid: too many trials were lost or gave no result.",
    "unfinished": "¶ Unfinished: a run is still going, or was stopped.",
    "suspect": "* Suspect: many trials failed for unknown reasons, or were lost or doubtful and still count.",
    "partial": "§ Partial: some tasks or trials are missing.",
}
"""What a caption says of each status. It starts with the mark that follows a name."""


def named(frame: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Adds each row's `_heading`, its `_name` under that, its `_full_name`, and the `_system` that options call it.

    Benchmarks are never mixed under one heading. The underscore leaves the plain names to a user's own columns.
    """
    above = ["benchmark"] if "benchmark" in by and len(by) > 1 else []
    rows = frame.select(by).to_dicts() if by else [{}] * frame.height
    texts = {
        "_heading": [group_name(row, above) if above else "" for row in rows],
        "_name": [group_name(row, [name for name in by if name not in above]) for row in rows],
        "_full_name": [group_name(row, by) for row in rows],
    }
    frame = frame.with_columns(pl.Series(name, values, pl.String) for name, values in texts.items())
    return frame.with_columns(_system="system" if "system" in by else "_name")


def mark(*statuses: str) -> pl.Expr:
    """What follows the name of a row whose `status` is one of these; for the others, nothing."""
    return pl.col("status").replace_strict({status: f" {MARKS[status][0]}" for status in statuses}, default="")


def cause_name(cause: str) -> str:
    return WORDS["cause"].get(cause) or one_line(cause).replace("_", " ")


def rule_set(snapshot: Snapshot) -> RuleSet:
    return load_rules(snapshot.settings.rules, snapshot.settings.causes, snapshot.file)


def cause_phrases(snapshot: Snapshot) -> dict[str, str]:
    """Each cause as words that can follow "lost to"."""
    phrases = {name: cause.phrase or cause_name(name) for name, cause in rule_set(snapshot).causes.items()}
    return phrases | {"overridden": "causes that a label did not name"}


def whose_limit(phrase: str, rule: str | None) -> str:
    """A reader would take a bare rate limit for the model's, so the rule that found it says whose it was."""
    owners = {"registry": "an image registry's pull limit", "provider": "a model provider's rate limit"}
    return next(
        (words for owner, words in owners.items() if phrase == "a rate limit" and owner in (rule or "")), phrase
    )


def condition_words(where: str) -> str | None:
    """`whose tier is hard`, if the SQL is only comparisons of columns with values, joined by `and`."""
    between = re.sub(_COMPARISON, "?", where, flags=re.IGNORECASE)
    if not re.fullmatch(r"[\s(]*\?(?:[\s)]*and[\s(]*\?)*[\s)]*", between, re.IGNORECASE):
        return None
    clauses = []
    for column, sign, value, word, values in re.findall(_COMPARISON, where, re.IGNORECASE):
        texts = [
            text.removeprefix("'").removesuffix("'").replace("''", "'") for text in re.findall(_VALUE, value + values)
        ]
        if len(texts) > _MOST_VALUES or not column[0].isalpha():
            return None
        named = " or ".join(texts) if word.lower() == "in" else listed(texts)
        subject = column.lower().removesuffix("_id").replace("_", " ")
        clauses.append(f"whose {subject} {_VERBS[sign or word.lower()]} {one_line(named)}")
    return listed(clauses)
