"""Classify error messages that are not in a store."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalsift.classify import unquoting
from evalsift.classify.engine import judge
from evalsift.classify.evidence import Evidence, trial_schema
from evalsift.classify.examples import check_examples
from evalsift.classify.rule import CHANNELS, PHASES, STEP_CHANNELS
from evalsift.classify.rule_files import load_rules
from evalsift.errors import UsageError

_INPUTS = ("error_type", "error_message", "phase", "channel")
_OUTPUTS = ("blame", "cause", "rule")
_PHASE_NAMES = {
    **{phase: phase for phase in PHASES},
    **dict.fromkeys(("environment", "setup", "env_setup", "environment_start"), "environment_setup"),
    **dict.fromkeys(("agent_execution", "agent_run"), "agent"),
    **dict.fromkeys(("verification", "scoring", "grading"), "verifier"),
}
_CHANNEL_NAMES = {**{channel: channel for channel in CHANNELS}, "error": "exception", "traceback": "exception"}
_OUTPUT_CHANNELS = ("verifier_output", *STEP_CHANNELS)
RuleSource = str | os.PathLike[str]


def classify_errors(
    frame: Any, rules: RuleSource | Sequence[RuleSource] | None = None, causes: Mapping[str, Any] | None = None
) -> pl.DataFrame:
    """The rows of `frame`, in order, with `blame`, `cause` and `rule` added or replaced.

    `frame` has `error_type`, `error_message` or both, and optionally `phase` and `channel` (`exception` by default).
    Each row is judged as a failed trial of which that text is all that is known; a row with no text gets nulls.
    `rules` names a built-in set, rule files or both, and `causes` reassigns causes as `evalsift.toml` does.
    """
    sources = [rules] if isinstance(rules, str | os.PathLike) else rules or []
    rule_set = load_rules([os.fspath(source) for source in sources], causes)
    check_examples(rule_set, trial_schema())
    rows = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    if not {"error_type", "error_message"} & set(rows.columns):
        found = ", ".join(rows.columns) or "no columns"
        raise UsageError(f"classify_errors needs a column `error_type` or `error_message`. The frame has {found}.")
    inputs = rows.select(_text(rows, name).alias(name) for name in _INPUTS)
    inputs = inputs.with_columns(copy_id=pl.struct(_INPUTS).hash().reinterpret(signed=True))
    has_text = pl.any_horizontal(pl.col("error_type", "error_message").is_not_null())
    distinct = inputs.filter(has_text, pl.col("copy_id").is_first_distinct())
    distinct = distinct.with_columns(
        _known(distinct["phase"], _PHASE_NAMES).replace("unknown", None),
        _known(distinct["channel"], _CHANNEL_NAMES).fill_null("exception"),
    )
    verdicts = distinct.select("copy_id").join(judge(rule_set, _evidence(distinct)).verdicts, on="copy_id", how="left")
    verdicts = verdicts.select(
        "copy_id", pl.col("blame").fill_null("unknown"), pl.col("cause").fill_null("unrecognized"), "rule"
    )
    added = inputs.select("copy_id").join(verdicts, on="copy_id", how="left", maintain_order="left")
    return rows.with_columns(added[name] for name in _OUTPUTS)


def _text(frame: pl.DataFrame, name: str) -> pl.Expr:
    if name not in frame.columns:
        return pl.repeat(None, frame.height, dtype=pl.String)
    if frame.schema[name].is_nested():
        raise UsageError(f"The column `{name}` must hold text, not {frame.schema[name]}.")
    text = (pl.col(name).fill_nan(None) if frame.schema[name].is_float() else pl.col(name)).cast(pl.String)
    return pl.when(text.str.strip_chars() != "").then(text if name == "error_message" else text.str.strip_chars())


def _known(values: pl.Series, names: Mapping[str, str]) -> pl.Series:
    spelled = values.str.to_lowercase().str.replace("set-up", "setup").str.replace_all("[ -]", "_")
    for value in spelled.drop_nulls().unique().sort():
        if value not in names:
            raise UsageError(f"There is no {values.name} {value!r}. Use {', '.join(dict.fromkeys(names.values()))}.")
    return spelled.replace(names)


def _evidence(errors: pl.DataFrame) -> Evidence:
    """Output stands for a trial that was graded and failed; anything else for one that was never graded."""
    is_exception, is_output = pl.col("channel") == "exception", pl.col("channel").is_in(_OUTPUT_CHANNELS)
    name, message = pl.col("error_type"), pl.col("error_message")
    trials = errors.select(
        "copy_id",
        "phase",
        pl.when(is_exception).then(name),
        pl.when(is_exception).then(message),
        is_success=False,
        reward=pl.when(is_output).then(0.0),
    )
    text = pl.when(is_output).then(unquoting.headline(name, message)).otherwise(message)
    texts = errors.select("copy_id", "channel", "phase", name=name, text=text, seq=pl.lit(0, pl.Int64))
    return Evidence.of_texts(trials, texts)
