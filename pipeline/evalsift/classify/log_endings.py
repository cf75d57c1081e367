"""Find the error in which an agent's log or a verifier's output ends, by its shape and not by its wording.

The patterns are in `log_endings.toml`, each with examples.
"""

import tomllib
from pathlib import Path

import polars as pl

from evalsift.classify import unquoting
from evalsift.classify.rule import expanded, listed

SHAPES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PATTERNS = {name: entry["pattern"] for name, entry in SHAPES.items()}
_TAIL_CHARS, _ERROR_CHARS = 4_000, 400
_VERIFIER_LINES = 12
_REPEATS = 3


def regex(name: str) -> str:
    return "(?m)" + expanded("|".join(listed(_PATTERNS[name])), _PATTERNS)


def of_agents(logs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `text` become rows of `shows_turn`, `n_chars`, `agent_error` and `agent_error_kind`."""
    text, tail, ending, error = pl.col("text"), pl.col("tail"), pl.col("ending"), pl.col("agent_error")
    # Where the agent types into the terminal itself, an error on it is the output of one of its commands.
    is_typed = text.str.contains(regex("typed_command")) & ~text.str.contains(regex("installed_agent"))
    is_repeated = (tail.str.count_matches(error, literal=True) >= _REPEATS) & tail.str.contains("(?i)retry")
    is_import = error.str.contains(regex("import_error")) & tail.str.contains("in <module>", literal=True)
    kind = (
        pl.when(ending.str.contains(regex("error_record")))
        .then(pl.lit("record"))
        .when(is_repeated)
        .then(pl.lit("repeated"))
        .when(error.str.contains(regex("shell_error")) | is_import)
        .then(pl.lit("launch"))
        .when(error.str.contains(regex("exception")))
        .then(pl.lit("exception"))
        .when(error.is_not_null())
        .then(pl.lit("message"))
    )
    said = pl.coalesce(ending.str.extract_all(regex("fatal_line")).list.last(), ending.str.replace_all(r"\s+", " "))
    return (
        logs.lazy()
        .with_columns(tail=_tail(text), shows_turn=text.str.contains(regex("turn")), n_chars=text.str.len_bytes())
        .with_columns(ending=pl.when(~is_typed).then(tail.str.extract(regex("agent_ending"), 0)))
        .with_columns(agent_error=said.str.strip_chars("╯ \n").str.head(_ERROR_CHARS))
        .with_columns(agent_error_kind=kind)
        .drop("text", "tail", "ending")
        .collect()
    )


def of_verifiers(outputs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `text` become rows of `verifier_error`.

    That is the last exception among the final lines, or else their first complaint: `uvx: command not found` follows
    from whatever went wrong before it.
    """
    lines = _tail(pl.col("text")).str.extract_all(r"[^\n]*\S").list.tail(_VERIFIER_LINES).list.join("\n")
    raised = pl.col("text").str.extract_all(regex("raised_line")).list.last()
    error = pl.coalesce(raised, pl.col("text").str.extract(regex("complaint"), 0))
    error = error.str.replace(r"^E +", "").str.strip_chars().str.head(_ERROR_CHARS)
    return outputs.lazy().with_columns(text=lines).with_columns(verifier_error=error).drop("text").collect()


def likeness(error: pl.Expr, task: pl.Expr) -> pl.Expr:
    """What is left of an error line without its task's name, a leading tag, numbers and hashes."""
    # `replace` takes no column of patterns.
    without_task = pl.when(task.str.len_chars() > 3).then(error.str.split(task).list.join("")).otherwise(error)
    return without_task.str.replace_all(regex("detail"), "")


def _tail(text: pl.Expr) -> pl.Expr:
    codes = unquoting.regex(unquoting.ENTRIES["log"]["terminal_code"]["pattern"])
    return text.str.strip_chars_end().str.tail(_TAIL_CHARS).str.replace_all(f"{codes}|{regex('last_prompt')}", "")
