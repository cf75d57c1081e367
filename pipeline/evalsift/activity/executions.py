"""Give each recorded execution of code an outcome, under each of the rule sets in `executions.toml`."""

import tomllib
from pathlib import Path
from typing import Any

import polars as pl

from evalsift.activity.exit_codes import tool_calls_with_exit_code
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import DERIVED

RULES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
MARKER = "ALL_ASSERTIONS_PASSED"
PYTHON_TOOL = (
    r"(?i)(?:^|__|\.)(?:(?:run|exec|execute)_?)?"
    r"(?:i?python3?(?:_?(?:cell|code|repl(?:_ast)?|interpreter|tool|exec(?:ute|utor)?))?|code_?interpreter|jupyter)$"
    r"|^(?:(?:run|exec|execute)_code|code_execution)$"
)

NEVER_RAN = ["parsing", "approval", "unanswered"]
"""The errors of a call that was malformed, refused, or cut off by a limit before it began."""

_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]|\r"
_EXCEPTION = r"(?<error_name>[A-Za-z_][\w.<>]*)(?::[ ]?(?<error_value>.*))?$"
# The greedy start finds the last traceback, whose exception is the one that ended the code.
_TRACEBACKS = (
    rf'(?m)\A(?s:.*)^ +File ".*", line [0-9]+.*\n(?: .*\n)*{_EXCEPTION}',
    # IPython prints source lines and blank lines between its header and the exception.
    r"(?m)\A(?s:.*)(?:^\w+ +Traceback \(most recent call last\)|^ *Cell In ?\[[0-9]+\], line [0-9]+)$"
    r"(?s:.*?)^(?<error_name>[A-Za-z_][\w.]*):[ ]?(?<error_value>.*)$",
    # Some tools keep only the exception's line.
    r"\A\s*(?<error_name>[\w.]*[A-Z]\w*(?:Error|Exception))(?:: ?(?<error_value>.*))?\s*\z",
)


def matches(rule: dict[str, Any]) -> pl.Expr:
    """Whether a rule matches the columns `error_name`, `error_value` and `origin`."""
    tests = [
        pl.col(key).fill_null("").str.strip_chars().str.contains(rule[key])
        for key in ("error_name", "error_value")
        if key in rule
    ]
    return pl.all_horizontal(pl.col("origin") == rule.get("origin", pl.col("origin")), *tests)


def judge(executions: pl.LazyFrame) -> pl.LazyFrame:
    """Add both rule sets' answers to rows with `is_success`, `origin`, `output`, `stdout` and the error."""
    succeeded = pl.col("is_success").fill_null(False)
    in_output, in_stdout = (pl.col(c).str.contains(MARKER, literal=True).fill_null(False) for c in ("output", "stdout"))
    name, value = pl.col("error_name"), pl.col("error_value")
    return executions.with_columns(
        *_answers("default", "", succeeded),
        *_answers("reflexion", "reflexion_", succeeded),
        assertions_passed=succeeded & (in_output | in_stdout),
        reflexion_assertions_passed=succeeded & in_output,
        error_message=pl.when(~succeeded).then(pl.coalesce(name + ": " + value, name, value)),
    )


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    records = (
        snapshot.fact("execution_records")
        .join(snapshot.derived("live_loads"), on="load_id", how="semi")
        .with_columns(origin=pl.lit("record"))
    )
    names = snapshot.fact("tool_calls").select("name").unique().filter(pl.col("name").str.contains(PYTHON_TOOL))
    tools = names.collect()["name"].to_list()
    if not tools and records.head(1).collect().is_empty():  # as in most stores
        return {"executions": DERIVED["executions"].empty().lazy()}
    return {"executions": judge(pl.concat([records, _python_calls(snapshot, tools)], how="diagonal"))}


def _answers(rule_set: str, prefix: str, succeeded: pl.Expr) -> list[pl.Expr]:
    rules, outcomes = RULES[rule_set], RULES["outcomes"]
    rule = pl.coalesce(
        pl.when(succeeded).then(pl.lit("success")),
        *(pl.when(matches(each)).then(pl.lit(each["name"])) for each in rules),
    )
    outcome_of = {"success": "SUCCESS"} | {each["name"]: each["outcome"] for each in rules}
    columns = {
        "rule": {name: name for name in outcome_of},
        "outcome": outcome_of,
        "outcome_group": {name: outcomes[outcome].get("group") for name, outcome in outcome_of.items()},
        "response": {name: outcomes[outcome]["response"] for name, outcome in outcome_of.items()},
    }
    return [rule.replace_strict(values, return_dtype=pl.String).alias(prefix + c) for c, values in columns.items()]


def _python_calls(snapshot: Snapshot, tools: list[str]) -> pl.LazyFrame:
    """Calls of Python tools, in the shape of records. `is_success` is null for a call that was never answered."""
    language = pl.col("arguments").str.extract(r'"language":"(\w+)"').fill_null("python")
    calls = (
        snapshot.fact("tool_calls")
        .filter(pl.col("name").is_in(tools))
        .filter(language.str.contains("(?i)^i?py"), ~pl.col("error_type").is_in(NEVER_RAN).fill_null(False))
    )
    in_sandbox = (
        snapshot.fact("sandbox_events")
        .drop_nulls(["tool_call_seq", "exit_code"])
        .group_by("copy_id", seq="tool_call_seq")
        .agg(sandbox_exit_code=pl.col("exit_code").sort_by("seq").last())
    )
    calls = tool_calls_with_exit_code(snapshot, calls).join(in_sandbox, on=["copy_id", "seq"], how="left")
    text = pl.col("output").str.replace_all(_COLOUR, "")
    found = [text.str.extract_groups(pattern) for pattern in _TRACEBACKS]
    calls = calls.with_columns(
        code=pl.coalesce("sandbox_exit_code", "exit_code"),
        raised=pl.coalesce(pl.when(each.struct["error_name"].is_not_null()).then(each) for each in found),
    )
    code, raised, is_error = pl.col("code"), pl.col("raised").struct, pl.col("is_error")
    is_answered = pl.col("output").is_not_null() | is_error.is_not_null()
    # An exit code of 0 outranks a traceback, which the code may have caught and printed.
    is_success = (
        pl.when(is_error)
        .then(False)
        .when(code.is_not_null())
        .then(code == 0)
        .when(is_answered)
        .then(raised["error_name"].is_null())
    )
    harness_error = pl.when(pl.col("error_type") != "unknown").then("error_type")
    unnamed_value = pl.coalesce(
        pl.when(code != 0).then(pl.format("exit code {}", code)), text.str.strip_chars().str.head(500)
    )
    error_value = (
        pl.when(harness_error.is_null() & raised["error_name"].is_not_null())
        .then(raised["error_value"])
        .otherwise(unnamed_value)
    )
    return calls.select(
        "copy_id",
        "seq",
        "actor",
        "output",
        "duration_s",
        record_id="call_id",
        tool="name",
        origin=pl.lit("tool"),
        is_success=is_success,
        error_name=pl.when(~is_success).then(pl.coalesce(harness_error, raised["error_name"])),
        error_value=pl.when(~is_success).then(error_value.replace("", None)),
    )
