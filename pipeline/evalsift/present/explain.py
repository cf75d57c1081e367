"""An explanation, for a terminal or a notebook."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalsift.analyze import explain
from evalsift.analyze.transcripts import Record
from evalsift.policies import LOST
from evalsift.present.document import LOG_TITLES, Document, Section, as_html, fact_lines, quoted
from evalsift.present.terminal import styled, table_lines
from evalsift.wording import listed, one_line

_RESULTS = {True: "passed", False: "failed", None: "its benchmark has no pass mark"}
_ERROR_CHARS = 400
_UNQUOTED_CHARS = 2_000
_OUTPUT_LINES = 5
_TEST_LINES = 30
_FILES_SHOWN = 40
_CHANNELS_SHOWN = ("ending", "instruction", "explanation", "patch")
_CHECKED = {
    "agent_log": "the agent's log",
    "raw_trajectory": "the text of its trajectory",
    "harness_log": "the harness's log",
    "verifier_output": "the tests' output",
    "explanation": "the scorer's explanation",
}


class Explanation(explain.Explanation):
    """An explanation that prints as text, and folds in a notebook."""

    def to_text(self, width: int | None = None) -> str:
        sections = [line for title, lines in _sections(self, width) for line in ("", styled(title, "bold"), *lines)]
        return "\n".join([*fact_lines(_facts(self), width), *sections])

    __str__ = to_text

    def _repr_html_(self) -> str:
        sections = [Section(title, [("", "\n".join(lines))], is_open=True) for title, lines in _sections(self, None)]
        return as_html([Document(_facts(self), sections)])


def _facts(explanation: explain.Explanation) -> list[tuple[str, str]]:
    """The summary and, for a failure, exactly what there was to check."""
    trial, channels = explanation.trial, {log["channel"] for log in explanation.logs}
    facts = list(summary(trial, explanation.flags, explanation.rule_set))
    parts = {
        "the error": trial["error_type"] or trial["error_message"],
        "the agent's steps": explanation.steps,
        **{title: channel in channels for channel, title in _CHECKED.items()},
        "the test results": trial["test_summary"],
        "the answer": trial["answer"],
        "what was expected": trial["expected"],
    }
    checked = listed([title for title, part in parts.items() if part]) or "nothing: the trial came with no logs"
    return [*facts, ("Checked", checked)] if trial["blame"] else facts


def _sections(explanation: explain.Explanation, width: int | None) -> Iterator[tuple[str, list[str]]]:
    if explanation.context:
        yield ("Evidence in context", quoted(explanation.context))
    recorded = ": ".join(filter(None, (explanation.trial["error_type"], explanation.trial["error_message"])))
    if changed := [text[:_UNQUOTED_CHARS] for text in explanation.unquoted if text != recorded]:
        yield ("Errors as the rules read them, without what they quote", quoted("\n".join(changed)))
    if losers := [rule for rule in explanation.rules if not rule["is_winner"]]:
        frame = pl.DataFrame(losers).select("rule", "cause", "channel", "evidence")
        yield ("Rules that fired and lost, or gave a flag", table_lines(frame, width))
    steps = [line for step in explanation.steps for line in _step(step)]
    yield ("Last steps", steps or ["No transcript was recorded."])
    for channel in _CHANNELS_SHOWN:
        texts = (filter(None, (log["name"], log["text"])) for log in explanation.logs if log["channel"] == channel)
        if lines := [line for text in texts for line in quoted(": ".join(text).strip())]:
            cut = f" (the first {_TEST_LINES} lines; `evalsift show` has all)" if len(lines) > _TEST_LINES else ""
            yield LOG_TITLES[channel] + cut, lines[:_TEST_LINES]
    if lines := quoted((explanation.verifier_output or "").strip()):
        cut = f" (the last {_TEST_LINES} lines; `evalsift show` has all)" if len(lines) > _TEST_LINES else ""
        yield f"The tests' output{cut}", lines[-_TEST_LINES:]
    if files := explanation.files:
        frame = pl.DataFrame(files[-_FILES_SHOWN:]).with_columns(pl.col("command").cast(pl.String).str.head(80))
        title = (
            f" (the last {_FILES_SHOWN} of {len(files):,}; --format json has all)" if len(files) > _FILES_SHOWN else ""
        )
        known = frame.select(column for column in frame if column.null_count() < frame.height)
        yield (f"File timeline{title}", table_lines(known, width))


def summary(trial: Record, flags: Sequence[Record], rule_set: str | None = None) -> Iterator[tuple[str, str]]:
    """A trial's result and verdict. With a `rule_set`, also how the verdict was reached."""
    yield "Trial", trial["trial_id"]
    yield "Path", trial["path"]
    yield "Task", f"{trial['task_id']} of {trial['benchmark']}, by {trial['system']}"
    reward = "no reward" if trial["reward"] is None else f"reward {trial['reward']:g}"
    if trial["uncounted_reason"]:
        yield "Result", f"not counted ({trial['uncounted_reason']}), {reward}"
    else:
        yield "Result", f"{_RESULTS[trial['is_success']]}, {reward}"
    if trial["pass_override"]:
        yield "Override", "you made this pass void" if trial["pass_override"] == "void" else "you cleared its doubt"
    if trial["expected"]:  # an answer with no reference, such as a patch, is among the texts below
        yield "Answer", _cut(trial["answer"] or "not recorded apart from the transcript")
        yield "Expected", _cut(trial["expected"])
    elif trial["answer"] and "\n" not in trial["answer"]:
        yield "Answer", _cut(trial["answer"])
    if trial["waiting_s"]:
        yield "Waited", f"{trial['waiting_s']:,.0f} s, on failed requests or in back-off"
    if trial["test_summary"]:
        yield "Tests", trial["test_summary"]
    if error := ": ".join(filter(None, (trial["error_type"], trial["error_message"]))):
        phase = f" (phase: {trial['phase']})" if trial["phase"] else ""
        yield "Error", _cut(error) + phase
    if trial["blame"]:
        yield "Verdict", f"{trial['blame']} / {trial['cause']}: {_consequence(trial)}"
        if rule_set:
            yield "Rule", _decider(trial, rule_set)
        yield "Evidence", trial["evidence"] or "none"
        yield "Group", f"{trial['failure_group']}: {trial['signature']}"
    elif trial["is_success"]:
        yield "Verdict", "none, since a pass has no blame"
    if trial["flags"]:
        yield "Flags", ", ".join(trial["flags"])
    for flag in flags:
        yield "Doubt" if flag["is_doubt"] else "Noticed", f"{flag['flag']}: {flag['evidence']}"


def _cut(text: str) -> str:
    return text[:_ERROR_CHARS] + ("..." if len(text) > _ERROR_CHARS else "")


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
    if trial["decided_by"] == "judge":
        return f"{trial['rule']}, a model whose labels you applied"
    reassigned = ", with its cause reassigned by you" if trial["decided_by"] == "reassignment" else ""
    return f"{trial['rule'] or 'none'} in the rule set {rule_set}{reassigned}"


def _step(step: Record) -> Iterator[str]:
    number = "" if step["step"] is None else f"[{step['step']}] "
    yield f"{number}{one_line(step['tool'] or step['kind'])}: {one_line(step['text'] or '')}"
    if step["output"] and step["output"].strip():
        yield from quoted(step["output"].strip())[-_OUTPUT_LINES:]
