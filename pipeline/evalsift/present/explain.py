"""An explanation as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import polars as pl

from evalsift.analyze.explain import Explanation, Record
from evalsift.policies import LOST
from evalsift.present.terminal import styled, table_lines, wrap
from evalsift.wording import inert, one_line

_LABEL_WIDTH = 10
_RESULTS = {True: "passed", False: "failed", None: "its benchmark has no pass mark"}
_ERROR_CHARS = 400
_UNQUOTED_CHARS = 2_000
_OUTPUT_LINES = 5
_FILES_SHOWN = 40
_CHECKED = {
    "full": "the agent's steps and the tests' output",
    "partial": "only some of the trial's logs; the rest were not there",
    "none": "nothing: the trial came with no logs",
}


def explanation_lines(explanation: Explanation, width: int | None) -> Iterator[str]:
    for label, text in _summary(explanation):
        for index, line in enumerate(wrap(one_line(text), width and max(width - _LABEL_WIDTH, 20))):
            yield styled(("" if index else label).ljust(_LABEL_WIDTH), "bold") + line
    if explanation.context:
        yield from _section("Evidence in context", _quoted(explanation.context))
    recorded = ": ".join(filter(None, (explanation.trial["error_type"], explanation.trial["error_message"])))
    if changed := [text[:_UNQUOTED_CHARS] for text in explanation.unquoted if text != recorded]:
        yield from _section("Errors as the rules read them, without what they quote", _quoted("\n".join(changed)))
    if losers := [rule for rule in explanation.rules if not rule["is_winner"]]:
        frame = pl.DataFrame(losers).select("rule", "cause", "channel", "evidence")
        yield from _section("Rules that fired and lost, or gave a flag", table_lines(frame, width))
    steps = [line for step in explanation.steps for line in _step(step)]
    yield from _section("Last steps", steps or ["No transcript was recorded."])
    if files := explanation.files:
        frame = pl.DataFrame(files[-_FILES_SHOWN:]).with_columns(pl.col("command").cast(pl.String).str.head(80))
        title = (
            f" (the last {_FILES_SHOWN} of {len(files):,}; --format json has all)" if len(files) > _FILES_SHOWN else ""
        )
        known = frame.select(column for column in frame if column.null_count() < frame.height)
        yield from _section(f"File timeline{title}", table_lines(known, width))


def _summary(explanation: Explanation) -> Iterator[tuple[str, str]]:
    trial = explanation.trial
    yield "Trial", trial["trial_id"]
    yield "Path", trial["path"]
    yield "Task", f"{trial['task_id']} of {trial['benchmark']}, by {trial['system']}"
    reward = "no reward" if trial["reward"] is None else f"reward {trial['reward']:g}"
    if trial["uncounted_reason"]:
        yield "Result", f"not counted ({trial['uncounted_reason']}), {reward}"
    else:
        yield "Result", f"{_RESULTS[trial['is_success']]}, {reward}"
    if error := ": ".join(filter(None, (trial["error_type"], trial["error_message"]))):
        phase = f" (phase: {trial['phase']})" if trial["phase"] else ""
        yield "Error", error[:_ERROR_CHARS] + ("..." if len(error) > _ERROR_CHARS else "") + phase
    if trial["blame"]:
        yield "Verdict", f"{trial['blame']} / {trial['cause']}: {_consequence(trial)}"
        yield "Rule", _decider(trial, explanation.rule_set)
        yield "Evidence", trial["evidence"] or "none"
        yield "Checked", _CHECKED.get(trial["evidence_level"], "by you")
    elif trial["is_success"]:
        yield "Verdict", "none, since a pass has no blame"
    if trial["flags"]:
        yield "Flags", ", ".join(trial["flags"])


def _consequence(trial: Record) -> str:
    if trial["uncounted_reason"]:
        return "in no score"
    if trial["blame"] not in LOST:
        return "it stays in the score under exclude-infra and strict"
    if trial["is_forgeable"]:
        return "left out by exclude-infra, but kept by strict, since the system under test could have forged this"
    return "left out by exclude-infra and by strict"


def _decider(trial: Record, rule_set: str) -> str:
    if trial["decided_by"] == "override":
        return "your override"
    reassigned = ", with its cause reassigned by you" if trial["decided_by"] == "reassignment" else ""
    return f"{trial['rule'] or 'none'} in the rule set {rule_set}{reassigned}"


def _step(step: Record) -> Iterator[str]:
    number = "" if step["step"] is None else f"[{step['step']}] "
    yield f"{number}{one_line(step['tool'] or step['kind'])}: {one_line(step['text'] or '')}"
    if step["output"] and step["output"].strip():
        yield from _quoted(step["output"].strip())[-_OUTPUT_LINES:]


def _quoted(text: str) -> list[str]:
    return textwrap.indent(inert(text), "  | ", lambda line: True).splitlines()


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", styled(title, "bold"), *lines]
