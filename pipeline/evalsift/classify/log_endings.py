"""Find the error in which an agent's log or a verifier's output ends, by its shape and not by its wording.

The patterns are in `log_endings.toml`, each with examples.
"""

import tomllib
from pathlib import Path

import polars as pl

from evalsift.classify import unquoting
from evalsift.classify.channels import only
from evalsift.classify.rule import expanded, listed
from evalsift.ingestion.client_errors import OF_NO_TOOL
from evalsift.store.snapshot import Snapshot

SHAPES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PATTERNS = {name: entry["pattern"] for name, entry in SHAPES.items()}
_TAIL_CHARS, _ERROR_CHARS = 4_000, 400
_VERIFIER_LINES = 12
_AGENT_LINES = 4
_REPEATS = 3


def regex(name: str) -> str:
    return "(?m)" + expanded("|".join(listed(_PATTERNS[name])), _PATTERNS)


def of_agents(logs: pl.LazyFrame) -> pl.LazyFrame:
    """Rows of `text` become rows of `shows_turn`, `has_finished`, `n_chars`, `agent_error` and `agent_error_kind`.

    Also of what proves less: the `last_line`, a `complaint` near it, and whether it is a terminal that `is_typed` into.
    """
    text, tail, ending, error = pl.col("text"), pl.col("tail"), pl.col("ending"), pl.col("agent_error")
    # Where the agent types into the terminal itself, an error on it is the output of one of its commands.
    is_typed = text.str.contains(regex("typed_command")) & ~text.str.contains(regex("installed_agent"))
    is_repeated = (tail.str.count_matches(error, literal=True) >= _REPEATS) & tail.str.contains("(?i)retry")
    is_import = error.str.contains(regex("import_error")) & tail.str.contains("in <module>", literal=True)
    is_of_the_work = tail.str.contains(unquoting.regex("{{traceback_of_the_work}}"))
    is_of_the_work |= pl.col("name").str.contains(regex("log_of_the_work")).fill_null(False)
    kind = (
        pl.when(ending.str.contains(regex("error_record")))
        .then(pl.lit("record"))
        .when(is_repeated)
        .then(pl.lit("repeated"))
        .when(error.str.contains(regex("shell_error")) | is_import)
        .then(pl.lit("launch"))
        .when(error.str.contains(regex("exception")) & (~is_of_the_work | is_about_the_model(error)))
        .then(pl.lit("exception"))
        .when(error.is_not_null())
        .then(pl.lit("message"))
    )
    said = pl.coalesce(ending.str.extract_all(regex("fatal_line")).list.last(), ending.str.replace_all(r"\s+", " "))
    # A terminal that shows one command shows the launch of the agent.
    is_the_agents = ~is_typed | (text.str.count_matches(regex("typed_command")) == 1)
    complaint = _last_lines(tail, _AGENT_LINES).str.extract_all(regex("own_complaint")).list.last()
    return (
        logs.with_columns(tail=_tail(text), shows_turn=text.str.contains(regex("turn")), n_chars=text.str.len_bytes())
        .with_columns(tail=_with_exception_joined(tail))
        .with_columns(has_finished=tail.str.contains(regex("good_result")))
        .with_columns(ending=pl.when(~is_typed).then(tail.str.extract(regex("agent_ending"), 0)))
        .with_columns(agent_error=said.str.strip_chars("╯ \n").str.head(_ERROR_CHARS))
        .with_columns(
            agent_error_kind=kind,
            is_typed=is_typed,
            last_line=pl.when(is_the_agents).then(tail.str.extract(regex("last_line")).str.head(_ERROR_CHARS)),
            complaint=pl.when(~is_typed).then(complaint.str.head(_ERROR_CHARS)),
        )
        .drop("text", "tail", "ending")
    )


def of_verifiers(outputs: pl.LazyFrame) -> pl.LazyFrame:
    """Rows of `text` become rows of `verifier_error`.

    That is the last exception among the final lines, or else their first complaint: `uvx: command not found` follows
    from whatever went wrong before it.
    """
    lines = _last_lines(_tail(pl.col("text")).str.replace_all(regex("preparation"), ""), _VERIFIER_LINES)
    raised = pl.col("text").str.extract_all(regex("raised_line")).list.last()
    error = pl.coalesce(raised, pl.col("text").str.extract(regex("complaint"), 0))
    error = error.str.replace(r"^E +", "").str.strip_chars().str.head(_ERROR_CHARS)
    return outputs.with_columns(text=lines).with_columns(verifier_error=error).drop("text")


def is_about_the_model(error: pl.Expr) -> pl.Expr:
    return error.str.contains(regex("about_the_model")) & ~error.str.contains(regex("aside"))


def may_be_no_reply(text: pl.Expr) -> pl.Expr:
    """A reply that was billed is the model's own, however much it reads like an error.

    So is one about its own tools, and one that opens as its own account does.
    """
    is_unbilled, has_no_calls = (pl.col(name).fill_null(0) == 0 for name in ("output_tokens", "n_tool_calls"))
    is_account = text.str.contains(r"\A(?:(?:I|My|We|Our) |(?:The|This|It) .*\n)")
    return is_unbilled & ~is_account & (has_no_calls | text.str.contains(OF_NO_TOOL))


def likeness(error: pl.Expr, task: pl.Expr) -> pl.Expr:
    """What is left of an error line without its task's name, a leading tag, numbers and hashes."""
    # `replace` takes no column of patterns.
    without_task = pl.when(task.str.len_chars() > 3).then(error.str.split(task).list.join("")).otherwise(error)
    return without_task.str.replace_all(regex("detail"), "")


def unless_in_transcript(rows: pl.LazyFrame, column: str, snapshot: Snapshot) -> pl.LazyFrame:
    """The rows whose `column` does not end in a line that the model said or a tool returned. Logs repeat both."""
    found = rows.drop_nulls(column).collect()
    said = only(snapshot.fact("messages").filter(pl.col("role") != "system"), found)
    # What a client wrote in place of a reply is recorded as that request's error too.
    failed = only(snapshot.fact("model_calls").drop_nulls("error"), found)
    said = said.join(failed, on=["copy_id", "event_seq"], how="anti").select("copy_id", "text")
    returned = only(snapshot.fact("tool_calls"), found).select("copy_id", text="output")
    line = pl.col(column).str.strip_chars().str.split("\n").list.last()
    repeated = (
        pl.concat([said, returned])
        .join(found.lazy().select("copy_id", column), on="copy_id")
        .filter(pl.col("text").str.contains(line, literal=True))
    )
    return found.lazy().join(repeated.select("copy_id", column), on=["copy_id", column], how="anti")


def _with_exception_joined(tail: pl.Expr) -> pl.Expr:
    wrapped = tail.str.extract(regex("wrapped_exception"), 0)
    joined = wrapped.str.replace_all(r"( ?) *\n", "$1")
    return pl.coalesce(tail.str.strip_suffix(wrapped) + joined, tail)


def _last_lines(text: pl.Expr, n: int) -> pl.Expr:
    return text.str.extract_all(r"[^\n]*\S").list.tail(n).list.join("\n")


def _tail(text: pl.Expr) -> pl.Expr:
    codes = unquoting.regex(unquoting.ENTRIES["log"]["terminal_code"]["pattern"])
    return text.str.strip_chars_end().str.tail(_TAIL_CHARS).str.replace_all(f"{codes}|{regex('last_prompt')}", "")
