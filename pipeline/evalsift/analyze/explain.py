"""Gather what decided one trial's verdict."""

import os
import re
from dataclasses import dataclass, field

import polars as pl

from evalsift.activity.files.table import actions_of
from evalsift.analyze.session import Session
from evalsift.analyze.transcripts import Record as Record
from evalsift.analyze.transcripts import transcripts
from evalsift.classify.evidence import Evidence
from evalsift.classify.labelled_trials import find_trial
from evalsift.store.settings import rule_set_name

_CONTEXT_LINES = 6
_LINE_CHARS = 400
_STEP_CHARS = 600
_N_STEPS = 6

_COPY = "select copy_id from trial_keys where trial_id = $trial_id order by not is_counted limit 1"
_RULES = """
select rule, cause, channel, evidence, is_winner
from derived_rule_hits
where copy_id = $copy_id and rule_set = $rule_set
order by not is_winner, channel nulls last, rule
"""
_TEXTS = """
select channel, concat_ws(': ', case when channel = 'exception' then name end, text) as text
from fact_signals where copy_id = $copy_id
union all
select 'tool_output', output from fact_tool_calls where copy_id = $copy_id and $channel = 'tool_output'
union all
select 'tool_input', arguments from fact_tool_calls where copy_id = $copy_id and $channel = 'tool_input'
union all
select 'messages', concat_ws(chr(10), reasoning, text) from fact_messages where copy_id = $copy_id
"""
_FILES = """
select seq, actor, kind, path, is_success, is_conditional, relation, command
from file_actions where trial_id = $trial_id order by position
"""


@dataclass(frozen=True)
class Explanation:
    """One trial's verdict, and what it rests on.

    `trial` has the columns of `trials` that bear on it. `context` is the lines around the evidence, `rules` every
    rule that fired (the winner first), `steps` the end of the transcript, and `files` the file actions in order.
    `unquoted` is the trial's errors as rules read them, without what they quote. `verifier_output` is what the tests
    printed, and `flags` holds the trial's rows of `flag_evidence`. `logs` is as in a transcript.
    """

    trial: Record
    rule_set: str
    context: str | None
    rules: list[Record]
    steps: list[Record]
    files: list[Record]
    unquoted: list[str] = field(default_factory=list)
    verifier_output: str | None = None
    flags: list[Record] = field(default_factory=list)
    logs: list[Record] = field(default_factory=list)


def explain(session: Session, trial: str | os.PathLike[str]) -> Explanation:
    """`trial` is an id, a prefix of one, the trial's name, or a path to it or to a file in it."""
    trial_id = find_trial(session.snapshot, trial)
    [transcript] = transcripts(session, [trial_id])
    copy = session.frame(_COPY, {"trial_id": trial_id}).row(0, named=True)
    copies = pl.Series([copy["copy_id"]])
    printed = [log["text"] for log in transcript.logs if log["channel"] == "verifier_output"]
    steps = [step for step in transcript.steps if step["kind"] == "tool_call" or (step["text"] or "").strip()]
    rules = session.frame(_RULES, copy).to_dicts()
    winner = next((rule for rule in rules if rule["is_winner"] and rule["channel"]), None)
    return Explanation(
        trial=transcript.trial,
        rule_set=rule_set_name(session.snapshot.settings.rules),
        context=_context(session, copy, winner) if winner else None,
        rules=rules,
        steps=[_shortened(step) for step in steps[-_N_STEPS:]],
        files=_files(session, trial_id, copies),
        unquoted=Evidence.of_store(session.snapshot.only(copies)).errors(),
        verifier_output="\n".join(printed) or None,
        flags=transcript.flags,
        logs=transcript.logs,
    )


def _files(session: Session, trial_id: str, copies: pl.Series) -> list[Record]:
    """Tracing every trial's files takes long, so a session of its own is given this trial's."""
    own = Session(session.snapshot)
    own.register("derived_file_actions", actions_of(session.snapshot, copies))
    return own.frame(_FILES, {"trial_id": trial_id}).to_dicts()


def _shortened(step: Record) -> Record:
    text, output = step["text"], step["output"]
    return step | {"text": text and text[:_STEP_CHARS], "output": output and output[-_STEP_CHARS:]}


def _context(session: Session, copy: Record, winner: Record) -> str | None:
    """Evidence is stored with its white space collapsed, and may join several lines, so its opening is looked for."""
    texts = session.rows(_TEXTS, {**copy, "channel": winner["channel"]})
    texts = sorted((row for row in texts if row[1]), key=lambda row: (row[0] != winner["channel"], row))
    words = (winner["evidence"] or "").split()
    for n_words in (len(words), 6, 3):
        pattern = re.compile(r"\s+".join(map(re.escape, words[:n_words])))
        for _, text in texts:
            if found := pattern.search(text):
                before = [line[-_LINE_CHARS:] for line in text[: found.start()].split("\n")[-_CONTEXT_LINES - 1 :]]
                after = [line[:_LINE_CHARS] for line in text[found.end() :].split("\n")[: _CONTEXT_LINES + 1]]
                return ("\n".join(before) + found[0] + "\n".join(after)).strip("\n")
    return None
