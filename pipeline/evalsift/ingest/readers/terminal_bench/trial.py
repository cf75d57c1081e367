"""One trial's verdict, times and usage, and the evidence for why it failed."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator

from evalsift.formats.files import read_ends
from evalsift.ingest.reader import Output
from evalsift.ingest.readers.terminal_bench.records import TrialResult
from evalsift.ingest.readers.terminal_bench.run_log import Entry, phase_of_abort
from evalsift.ingest.side_files import read_or_report
from evalsift.ingest.values import count, elapsed, instant, to_json
from evalsift.store.tables import Problem, Row, Score, Signal, Trial

_NORMAL_MODES = ("unset", "none")
_PHASES = {
    "agent_installation_failed": "agent_setup",
    "agent_timeout": "agent",
    "context_length_exceeded": "agent",
    "output_length_exceeded": "agent",
    "fatal_llm_parse_error": "agent",
    "test_timeout": "verifier",
    "parse_error": "verifier",
}
_LIMITS = {"agent_timeout": "time", "context_length_exceeded": "context", "output_length_exceeded": "output"}
_VERDICTS = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}
_TEST_VALUES = {"passed": 1.0, "failed": 0.0}
_PANES = (("post-agent.txt", "agent_log", "agent"), ("post-test.txt", "verifier_output", "verifier"))
_PANE_CHARS = 2_000_000
_WRAPPED_LINE = re.compile(r"^(.{160})\n", re.MULTILINE)  # the harness's terminal is 160 columns wide
_ERROR_PAGE = re.compile(r"(Exception - )<!DOCTYPE html.*?(?:</html>|\Z)", re.DOTALL | re.IGNORECASE)


def describe(trial: Trial, result: TrialResult, entries: list[Entry], out: Output) -> list[Row]:
    """Fill in the trial from its result and its entries in `run.log`, and return its scores and signals."""
    trial.reward = _VERDICTS.get(str(result.is_resolved).lower())
    if trial.reward is None and result.is_resolved is not None:
        reason = f"{result.trial_name}: is_resolved is {result.is_resolved!r}, not true, false or null"
        out.add(Problem(trial.path, reason, "bad_value", trial.trial_id))
    trial.input_tokens, trial.output_tokens = count(result.total_input_tokens), count(result.total_output_tokens)
    trial.started_at, trial.finished_at = instant(result.trial_started_at), instant(result.trial_ended_at)
    trial.duration_s = elapsed(trial.started_at, trial.finished_at)
    trial.environment_setup_s = elapsed(trial.started_at, instant(result.agent_started_at))
    trial.agent_s = elapsed(instant(result.agent_started_at), instant(result.agent_ended_at))
    trial.verifier_s = elapsed(instant(result.test_started_at), instant(result.test_ended_at))

    rows: list[Row] = [] if trial.reward is None else [Score("is_resolved", trial.reward)]
    for test, status in (result.parser_results or {}).items():
        value = _TEST_VALUES.get(str(status))
        rows.append(Score("parser_results", value, test, raw_value=to_json(status) if value is None else None))
    return [*rows, *_failure(trial, result, entries)]


def panes(trial: Trial, files: Collection[str], out: Output) -> Iterator[Signal]:
    for name, channel, phase in _PANES:
        path = os.path.join(trial.path, "panes", name)
        if path in files and (text := read_or_report(_read_pane, path, out, trial.trial_id)) is not None:
            yield Signal(channel, text, name, phase)


def _read_pane(path: str) -> str:
    """A provider's error page is dropped, or it would push the error itself out of the tail that is kept."""
    text = _WRAPPED_LINE.sub(r"\1", read_ends(path, _PANE_CHARS).replace("\r\n", "\n"))
    return _ERROR_PAGE.sub(r"\1[an HTML page]", text).strip()


def _failure(trial: Trial, result: TrialResult, entries: list[Entry]) -> Iterator[Signal]:
    logged = {entry.kind: entry.text for entry in entries}
    mode = result.failure_mode
    if mode is not None and mode not in _NORMAL_MODES:
        trial.error_type, trial.error_message, trial.phase = mode, logged.get(mode), _PHASES.get(mode)
        if mode == "unknown_agent_error" and trial.reward is not None:  # the tests ran, so the trial was not aborted
            trial.phase = "agent"
        message, mark, frames = logged.get("aborted", "").partition("\nTraceback (most recent call last):")
        if message and trial.reward is None:
            stderr = logged.get("compose", "").rpartition("\nSTDERR: ")[2]
            trial.error_message, trial.phase = f"{message}\n{stderr}".strip(), phase_of_abort(frames)
        yield Signal("exception", trial.error_message, mode, trial.phase)
        if frames:
            yield Signal("traceback", (mark + frames).strip(), mode, trial.phase)

    # A parse error overwrites the mode that came before it, which only the log remembers.
    for kind, phase in _PHASES.items():
        if kind in _LIMITS and (kind == mode or kind in logged):
            trial.stop_reason = kind
            yield Signal("limit", logged.get(kind), _LIMITS[kind], phase)
        elif kind != mode and kind in logged and mode == "parse_error":
            yield Signal("exception", logged[kind], kind, phase)
    if text := "\n".join(
        entry.text.partition("\nTraceback (most")[0] if entry.kind == "aborted" else entry.text for entry in entries
    ):
        yield Signal("harness_log", text, "run.log")
