"""Run the `matches` and `misses` that rules carry. Each example becomes a small failed trial."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from evalsift.classify.engine import fire
from evalsift.classify.evidence import SIGNAL_SCHEMA, Evidence, trial_schema
from evalsift.classify.rule import CHANNELS, NAMED_CHANNELS, Example, Rule, RuleSet, listed
from evalsift.classify.rule_files import built_in_names, refuse

_NAMED = re.compile(r"([A-Za-z_][\w.]*)(?:: (.*))?", re.DOTALL)


def as_trial(rule: Rule, example: Example) -> dict[str, Any]:
    """A table's keys are channels and columns of `trials`; plain text stands on the rule's first channel."""
    if not isinstance(example, str):
        return example
    phase = next(iter(listed(rule.phase)), "unknown")
    return {listed(rule.channel)[0]: example, "phase": None if phase == "unknown" else phase}


def evidence_of(trials: Sequence[Mapping[str, Any]], schema: pl.Schema | None = None) -> Evidence:
    """`copy_id` is the index into `trials`. A trial with no exception has a reward of 0 unless it says otherwise."""
    rows, texts, types = [], [], schema or trial_schema()
    for copy_id, trial in enumerate(trials):
        row = {"copy_id": copy_id, "is_success": False, "reward": 0.0}
        for key in trial.keys() & CHANNELS.keys():
            channel = "exception" if key == "error" else key
            for seq, text in enumerate(listed(trial[key])):
                named = _NAMED.fullmatch(text) if channel in NAMED_CHANNELS or channel == "tool_output" else None
                is_code = channel != "tool_output" or (named and named[1].islower() and "_" in named[1])
                name, message = named.groups() if named and is_code else (None, text)
                texts.append((copy_id, channel, name, trial.get("phase"), message, seq))
                if channel == "exception":
                    row |= {"error_type": name, "error_message": message, "reward": None}  # type: ignore[dict-item]
        columns = {key: value for key, value in trial.items() if key not in CHANNELS or key in types}
        rows.append(row | {key: None if value == "null" else value for key, value in columns.items()})
    frame = pl.DataFrame(texts, {**SIGNAL_SCHEMA, "seq": pl.Int64}, orient="row")
    return Evidence.of_texts(pl.DataFrame(rows, types), frame)


def failed_examples(
    rule_set: RuleSet, rules: Sequence[Rule], schema: pl.Schema | None = None
) -> list[tuple[Rule, str]]:
    """The rule, and what went wrong, for each example of `rules` that does not hold."""
    cases = [(rule, example, True) for rule in rules for example in rule.matches]
    cases += [(rule, example, False) for rule in rules for example in rule.misses]
    positions = {rule.name: position for position, rule in enumerate(rule_set.rules)}
    # Plain text says nothing about the rest of a trial, so it is tried against the text conditions alone.
    ungated = tuple(
        msgspec.structs.replace(rule, when=None, requires=[], unless=[]) if rule.reads_text else rule
        for rule in rule_set.rules
    )
    failures = []
    for is_plain, tried in ((True, replace(rule_set, rules=ungated)), (False, rule_set)):
        chosen = [case for case in cases if isinstance(case[1], str) == is_plain]
        if chosen:
            evidence = evidence_of([as_trial(rule, example) for rule, example, _ in chosen], schema)
            fired = set(fire(tried, evidence).select("copy_id", "position").rows())
            for index, (rule, example, should) in enumerate(chosen):
                if ((index, positions[rule.name]) in fired) != should:
                    outcome, key = ("does not match", "matches") if should else ("matches", "misses")
                    failures.append((rule, f"it {outcome} {example!r}, which is in its `{key}`"))
    return failures


def check_examples(rule_set: RuleSet, schema: pl.Schema) -> None:
    """Refuse a user's rule that contradicts its own examples."""
    built_in = built_in_names()
    rules = [rule for rule in rule_set.rules if rule_set.files[rule.name] not in built_in]
    for rule in rules:
        for example in (*rule.matches, *rule.misses):
            trial = as_trial(rule, example)
            for key in trial.keys() - CHANNELS.keys() - schema.keys():
                refuse(rule_set.place_of(rule), f"an example has `{key}`, which is no channel or column")
            try:
                if not isinstance(example, str):
                    evidence_of([trial], schema)
            except (TypeError, ValueError, pl.exceptions.PolarsError):
                refuse(rule_set.place_of(rule), f"the example {example!r} has a value of the wrong type")
    for rule, reason in failed_examples(rule_set, rules, schema):
        refuse(rule_set.place_of(rule), reason)
