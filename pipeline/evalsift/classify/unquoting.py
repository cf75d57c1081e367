"""Separate an error from what it quotes: the prompt, the command line, the task's name and the agent's output.

The patterns are in `unquoting.toml`, each with an example.
"""

import tomllib
from pathlib import Path

import polars as pl

from evalsift.classify.rule import SETUP_PHASES, expanded, listed

ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PARTS = {name: entry["pattern"] for name, entry in ENTRIES["part"].items()}
_PARTS["error_line"] = [each for entry in ENTRIES["error_line"].values() for each in listed(entry["pattern"])]
_FINAL_CHARS = 4_000
RETRIES_THAT_MAKE_AN_OUTAGE = 3


def regex(pattern: str | list[str]) -> str:
    """A pattern, or a list of alternatives, with the parts that it names written out."""
    return expanded("|".join(listed(pattern)), _PARTS)


def headline(name: pl.Expr, text: pl.Expr) -> pl.Expr:
    """`name: text`, as an exception prints itself; either may be null."""
    return pl.concat_str(name, text, separator=": ", ignore_nulls=True)


def class_name(name: pl.Expr, text: pl.Expr) -> pl.Expr:
    """The error's class without its module; where the log has no field for it, the class that opens the text."""
    opening = text.str.extract(regex(r"^\s*({{error_class}})(?:[:(\[]|\s*$)"))
    return pl.coalesce(name, opening).str.replace(regex("^{{module}}+"), "")


def raised_in(traceback: pl.Expr) -> pl.Expr:
    """The exceptions that a traceback names, one a line: the earlier ones with their messages, then the last one.

    A last line says so if the harness's own time limit, or its adapter or a provider's client, raised that one.
    """
    raised = traceback.str.extract_all(regex(r"\n  [^\n]*\n{{class}}(?::[^\n]*)?"))
    lines = raised.list.eval(pl.element().str.split("\n").list.last().str.head(2_000))
    earlier = lines.list.head(lines.list.len().clip(lower_bound=1) - 1)
    last = lines.list.last().str.extract(regex("^{{class}}"), 0)
    ending = traceback.str.tail(_FINAL_CHARS)
    places = ENTRIES["place"].values()
    place = pl.coalesce(pl.when(ending.str.contains(regex(p["pattern"]))).then(pl.lit(p["says"])) for p in places)
    return pl.concat_list(earlier, pl.when(last.str.contains(".", literal=True)).then(last), place).list.join("\n")


def with_error(exceptions: pl.DataFrame) -> pl.DataFrame:
    """Add `error`, the exception's own words, to rows of `name`, `text`, `phase` and `chain` (from `raised_in`)."""
    own, name = pl.col("own"), pl.col("name")
    # A message may be the exception's repr, or repeat its class.
    message = _replaced(pl.col("text"), ENTRIES["log"]["terminal_code"], ENTRIES["part"]["repr"])
    rows = exceptions.with_columns(own=message.str.strip_prefix((name + ": ").fill_null("")))
    is_command = rows["own"].str.contains(regex("{{failed_command}}")).fill_null(False)
    if is_command.any():
        rows = pl.concat([rows.filter(~is_command), _as_exit(rows.filter(is_command))])
    own, chain = (_replaced(text, *ENTRIES["quoted"].values()) for text in (own, pl.col("chain")))
    error = _lines(headline(name, own), chain.replace("", None))
    return rows.lazy().with_columns(error=error).drop("own").collect()


def with_log_errors(logs: pl.LazyFrame, column: str = "text") -> pl.LazyFrame:
    """Add what an agent's output says about its requests to the model.

    `final` is the error with which the program stopped, if its output ends in one. `latest` is the last failed
    request that it reports, whether or not it then went on.
    """
    log, result, ending, state = pl.col("log"), pl.col("result"), pl.col("ending"), pl.col("state")
    rows = logs.with_columns(log=without_events(pl.col(column))).with_columns(
        result=log.str.extract_all(regex("{{result_event}}")).list.last(),
        latest=log.str.extract_all(regex(r"(?m)^{{error_line}}[^\n]*")).list.last().str.head(2_000),
        ending=log.str.tail(_FINAL_CHARS).str.extract(regex(r"(?m)(?:^{{error_line}}[^\n]*{{aftermath}}\n?)+\s*\z"), 0),
        state=log.str.extract_all(r"to AgentState\.[A-Z_]+").list.last().str.strip_prefix("to "),
    )
    result_fields = result.str.extract_all(regex("{{result_field}}")).list.join(" ")
    # A time limit can fall in the middle of one ordinary retry.
    is_retrying = ending.str.contains(regex(r"(?i){{retrying}}[^\n]*{{aftermath}}\s*\z"))
    is_one_retry = is_retrying & (ending.str.count_matches(regex("{{retrying}}")) < RETRIES_THAT_MAKE_AN_OUTAGE)
    # Or just after one of the agent's commands ran its own code, which may call a model too.
    is_of_the_work = log.str.tail(_FINAL_CHARS).str.contains(regex("{{traceback_of_the_work}}"))
    final = (
        pl.when(result.is_not_null())
        .then(pl.when(result.str.contains(regex("{{failed_result}}"))).then(result_fields))
        .when(state == "AgentState.RATE_LIMITED")
        .then(_lines(pl.col("latest"), state))
        .when(state == "AgentState.ERROR")
        .then("latest")
        .when(~is_one_retry & ~is_of_the_work)
        .then(ending)
    )
    return rows.with_columns(final=final).drop("log", "result", "ending", "state")


def without_events(log: pl.Expr) -> pl.Expr:
    """A log without its colours, and without the JSON events that may quote anything."""
    return _replaced(log, *ENTRIES["log"].values())


def unwrapped(error: pl.Expr) -> pl.Expr:
    """An error without the labels and the plain classes that a harness put in front of it."""
    return _replaced(error, *ENTRIES["wrapper"].values())


def spelled_out(error: pl.Expr) -> pl.Expr:
    """An error that opens with a code, such as `provider_unavailable`, with a last line that has the code as words."""
    camel = error.str.extract(r"\A(?:[A-Z][a-z]+){1,3}(?:Un[a-z]+ble|Lost|Down|Died)\z", 0).str.replace_all(
        r"\B[A-Z]", "_$0"
    )
    code = pl.coalesce(error.str.extract(r"\A([a-z0-9]+(?:_[a-z0-9]+)+)(?::|\z)"), camel)
    return _lines(error, code.str.replace_all("_", " ", literal=True))


def _as_exit(commands: pl.DataFrame) -> pl.DataFrame:
    """Of a failed command, keep its exit code and its dying words. Before the agent starts, all output is those."""
    own, output = pl.col("own"), pl.col("output")
    streams = own.str.extract(regex("(?s){{stream_heading}}.*"), 0)
    rows = commands.lazy().with_columns(
        output=streams.str.replace_all(regex("(?im){{stream_heading}}(?:None$)?"), "\n"),
        stderr=streams.str.extract(r"(?i)\nstderr: ?(?s:.*\n)?([^\n]*\S)\s*\z").replace("None", None),
    )
    tail = output.str.tail(_FINAL_CHARS)
    near_the_end = regex(r"(?m)^{{error_line}}[^\n]*(?:{{aftermath}}\n[^\n]+){0,3}\s*\z")
    said = pl.coalesce(
        "final",
        tail.str.extract(regex(r"(?m)^{{last_words}}[^\n]*{{aftermath}}\s*\z"), 0),
        tail.str.extract(near_the_end, 0).str.split("\n").list.first(),
        pl.when(pl.col("stderr").str.contains(regex("{{complaint}}"))).then("stderr"),
        output.str.extract(regex("{{only_line}}")),
    )
    said = pl.when(pl.col("phase").is_in(SETUP_PHASES)).then(output).otherwise(said)
    own = _lines(own.str.extract(regex("{{failed_command}}"), 0), said)
    return with_log_errors(rows, "output").with_columns(own=own).select(commands.columns).collect()


def _lines(*lines: pl.Expr) -> pl.Expr:
    return pl.concat_str(lines, separator="\n", ignore_nulls=True)


def _replaced(text: pl.Expr, *entries: dict[str, str]) -> pl.Expr:
    for entry in entries:
        text = text.str.replace_all(regex(entry["pattern"]), entry["replacement"])
    return text
