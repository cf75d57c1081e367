"""The heading that each group of a report stands under, its name there, and a selection of trials in words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalsift.wording import group_name, listed, one_line

_VALUE = r"'(?:[^']|'')*'|-?[0-9]+(?:\.[0-9]+)?"
_COMPARISON = rf"(\w+)\s*(?:(<>|!=|<=|>=|=|<|>)\s*({_VALUE})|\s(in|not in)\s*\(((?:\s*(?:{_VALUE})\s*,?)+)\s*\))"
_VERBS = {
    **{"=": "is", "in": "is", "<>": "is not", "!=": "is not", "not in": "is none of"},
    **{"<": "is below", ">": "is above", "<=": "is at most", ">=": "is at least"},
}
_MOST_VALUES = 5
_CAUSE_NAMES = {"oom": "out of memory", "auth": "authentication"}
_CAUSE_PHRASES = {
    "agent_crash": "a crash of the agent",
    "agent_setup": "failure to install the agent",
    "agent_timeout": "the agent's time limit",
    "auth": "failed authentication",
    "cancelled": "cancellation",
    "content_filter": "a provider's content filter",
    "context_window": "a full context window",
    "disk_full": "a full disk",
    "grader_error": "failure of the grader",
    "harness_crash": "a crash of the harness",
    "image_build": "failure to build or pull the image",
    "invalid_request": "an invalid request",
    "model_unavailable": "a model that was not available",
    "network": "network failure",
    "no_answer": "failure to submit an answer",
    "no_model_response": "a model that never answered",
    "oom": "lack of memory",
    "provider_error": "failure of a model's provider",
    "quota": "an exhausted quota",
    "rate_limit": "a rate limit",
    "reward_missing": "a missing reward",
    "sandbox_lost": "loss of the sandbox",
    "sandbox_start": "failure of the sandbox to start",
    "spend_cap": "the run's spending cap",
    "tests_not_run": "tests that did not run",
    "tests_upload": "failure to upload the tests",
    "timeout": "a service timing out",
    "unrecognized": "an unrecognised error",
    "untrusted_evidence": "an error that the system could have forged",
    "verifier_setup": "failure to install the test runner",
    "verifier_timeout": "tests that ran out of time",
}
MARKS = {
    "invalid": "† Invalid: too many trials were lost or gave no result.",
    "suspect": "* Suspect: trials failed for unknown reasons or in an outage, or passes are doubtful.",
    "partial": "§ Partial: some tasks or trials are missing.",
}
"""What a caption says of each status. It starts with the mark that follows a name."""


def split(by: Sequence[str]) -> tuple[list[str], list[str]]:
    """The dimensions that make a heading, and those that name a row. Benchmarks are never mixed under one heading."""
    heading = ["benchmark"] if "benchmark" in by and len(by) > 1 else []
    return heading, [name for name in by if name not in heading]


def heading_and_name(row: Mapping[str, Any], by: Sequence[str]) -> tuple[str, str]:
    heading, rest = split(by)
    return group_name(row, heading) if heading else "", group_name(row, rest)


def cause_name(cause: str) -> str:
    return _CAUSE_NAMES.get(cause) or one_line(cause).replace("_", " ")


def cause_phrase(cause: str, rule: str | None = None) -> str:
    """A cause as words that can follow "through". A reader would take a bare rate limit for the model's."""
    if cause == "rate_limit" and "registry" in (rule or ""):
        return "an image registry's pull limit"
    if cause == "rate_limit" and "provider" in (rule or ""):
        return "a model provider's rate limit"
    article = "the " if cause.endswith("_limit") else ""
    return _CAUSE_PHRASES.get(cause) or f"{article}{cause_name(cause)}"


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
