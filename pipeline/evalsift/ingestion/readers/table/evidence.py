"""What a row says that bears on its verdict, besides its transcript."""

import os
import re
from typing import Any

from evalsift.formats.files import read_ends
from evalsift.ingestion.endings import ending_signals, log_signals
from evalsift.store.tables import Row, Score, Signal, Trial

_NOTHING_EXTRACTED = "[invalid]"
_VERIFIER_LOG = re.compile(r"(?i)test|verif|grad(?:e|ing)|judg")


def evidence_rows(trial: Trial, fields: dict[str, Any], explanation: str | None, *, has_answers: bool) -> list[Row]:
    """`has_answers` says that the harness extracts answers, so that a trial with none gave none that it could use."""
    fields = fields | {"stop_reason": trial.stop_reason} if trial.stop_reason else fields
    rows: list[Row] = [*ending_signals(fields)] if fields else []
    if explanation:
        rows.append(Score("reward", trial.reward, explanation=explanation))
    is_unanswered = trial.answer == _NOTHING_EXTRACTED or (has_answers and trial.expected and not trial.answer)
    if trial.stop_reason == "refusal" and trial.reward == 0:
        rows.append(Signal("score_reason", "The model declined.", "refusal", "verifier"))
    elif is_unanswered and trial.reward == 0 and not (trial.error_type or trial.error_message):
        rows.append(Signal("score_reason", "No answer was extracted from the reply.", "no_answer", "verifier"))
    return rows


def signals_of_log(path: str) -> list[Signal]:
    """What a log beside a trial's file says."""
    if _VERIFIER_LOG.search(name := os.path.basename(path)):
        return [Signal("verifier_output", read_ends(path), name, "verifier")]
    return log_signals(path, name)
