"""What tool calls and sandbox events did: exit codes, executions of code, and actions on files."""

from typing import Annotated as A

from evalsift.formats.text import LONG_TEXT_CHARS, SHORT_TEXT_CHARS
from evalsift.store.tables.declare import PLAIN, Cut, Row

_Outcome = A[
    str,
    "`SUCCESS`, `SYNTAX_ERROR`, `IMPORT_ERROR`, `RUNTIME_ERROR`, `OUT_OF_MEMORY`, `ASSERTION_FAILURE`, `TIMEOUT`, "
    "`SANDBOX_ERROR` or `UNKNOWN`.",
]


class ExecutionRecord(Row):
    """One row per line of a file of code-execution records. These belong to no trial."""

    path: A[str, "The file."]
    seq: A[int, "The record's position among the file's records, from 0."]
    is_success: A[bool, "Whether the record says that the code ran to its end."]
    record_id: A[str | None, "The record's `id`, if it has one."] = None
    output: A[str | None, "The record's `output`; for E2B, the text of the last result.", Cut(LONG_TEXT_CHARS)] = None
    stdout: A[str | None, "What the code printed, from `logs`.", Cut(LONG_TEXT_CHARS)] = None
    error_name: A[str | None, "The error's class."] = None
    error_value: A[str | None, "Its message.", Cut(SHORT_TEXT_CHARS)] = None
    error_traceback: A[str | None, "Its traceback.", Cut(SHORT_TEXT_CHARS)] = None
    duration_s: A[float | None, "How long the execution took."] = None
    shape: A[str | None, "`evaluator`, `stored` or `e2b`.", PLAIN] = None


class ExitCode(Row):
    """One row per tool call whose output states an exit code."""

    seq: A[int, "The tool call's `seq`."]
    exit_code: A[int, "The exit code as stated; a negative one is a signal's number."]


class Execution(Row):
    """One row per recorded execution of code: a call of a Python tool, or a record in a file, which has no trial."""

    path: A[str | None, "The file of records; null for a tool call."]
    seq: A[int, "The tool call's `seq`, or the record's position in its file, from 0."]
    record_id: A[str | None, "The record's or the tool call's own id."]
    tool: A[str | None, "The tool; null for a record."]
    actor: A[str | None, "Who called the tool; null for a record."]
    outcome: _Outcome
    outcome_group: A[str | None, "`fixable`, `verification` or `infrastructure`; null for a success or if unknown."]
    response: A[str, "The advised response: `retry`, `trust_verdict` or `fall_back_to_text`."]
    assertions_passed: A[bool, "It succeeded, and returned or printed `ALL_ASSERTIONS_PASSED`."]
    rule: A[str, "The rule that decided the outcome."]
    reflexion_outcome: A[str, "The outcome under the `reflexion` compatibility rules."]
    reflexion_outcome_group: A[str | None, "Its group."]
    reflexion_response: A[str, "Its advised response."]
    reflexion_assertions_passed: A[bool, "It succeeded, with the marker in `output`; `logs` are not looked at."]
    error_name: A[str | None, "The error's class."]
    error_value: A[str | None, "Its message."]
    error_message: A[str | None, "`name: value`, or whichever there is; null for a success."]
    duration_s: A[float | None, "How long it took."]


class FileAction(Row):
    """One row per thing that a recorded operation did to a file. `relation` and `output` are filled by the view."""

    seq: A[int, "The source step or event's position in the trial's whole stream, from 0."]
    position: A[int, "Orders the actions of one trial; the numbers have gaps."]
    actor: A[str, "Who acted: `agent`, `setup`, `scorer`, `user` (a simulated one) or `unknown`."]
    actor_evidence: A[str | None, "How the actor is known; starts with `inferred` where the log does not say."]
    kind: A[str, "`list`, `read`, `write`, `delete`, `other` or `unparsed`."]
    path: A[str | None, "The path, tidied and joined to the current directory; relative if that is unknown."]
    path_as_written: A[str | None, "The path as the command or request gave it, less its quotes."]
    is_resolved: A[bool, "`path` names one file: it has no glob, variable or `~`, and is not just a place searched."]
    is_conditional: A[bool, "It is in a branch, a loop or a function, or after `||`, and so may not have run."]
    is_success: A[bool | None, "Whether the action succeeded; null where the log does not settle it."]
    program: A[str | None, "The program, or the editor's command."]
    content: A[str | None, "What was written, if known; for an inline program, its text."]
    is_content_cut: A[bool, "The log holds only a part of `content`."]
    source: A[str, "`exec`, `read_file`, `write_file`, `text_editor`, `keystrokes`, `code` or `tool`."]
    tool: A[str | None, "The tool that was called, if any."]
    command: A[str | None, "The raw command; for a file tool, the start of its arguments."]
    tool_call_seq: A[int | None, "The `seq` of the row of `tool_calls` behind it."]
    sandbox_event_seq: A[int | None, "The `seq` of the row of `sandbox_events` behind it."]
    operation: A[int, "Numbers the trial's operations; the actions of one command share it."]
    start_directory: A[str | None, "The directory in which the agent began the trial, if known."]
    relation: A[str | None, "`inside`, `ancestor` or `outside` the watched directories; null if that is not known."]
    output: A[str | None, "The first 2,000 characters of what the whole operation returned."]


class TestCounts(Row):
    """One row per trial whose tests gave results."""

    n_tests: A[int | None, "The tests that gave a result or were skipped; on SWE-bench, those to fix. Null if unknown."]
    n_tests_passed: A[int | None, "Those that passed."]
    n_tests_failed: A[int | None, "Those that failed or raised an error."]
    n_tests_broken: A[int | None, "On SWE-bench, the tests that passed before the patch and fail after it."]
    test_summary: A[str | None, "The same in words, with the first tests that failed."]
