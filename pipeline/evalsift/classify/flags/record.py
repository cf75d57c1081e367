"""What flags look at: the trials, and their calls and messages."""

import functools
from pathlib import Path

import polars as pl

from evalsift.classify import matching
from evalsift.classify.channels import among, as_typed, only, transcript_channels
from evalsift.classify.rule import Rule, RuleSet
from evalsift.classify.rule_files import load_built_in
from evalsift.store.snapshot import Snapshot

GRADED_ON_FILES = pl.col("source").is_in(["harbor", "vero", "terminal-bench-1", "swe-bench"])
"""These grade what the agent left in its sandbox. Elsewhere an answer in words may be all that a task needs."""
TYPED = pl.concat_str("name", as_typed(pl.col("arguments")), ignore_nulls=True)
"""A call as text, with the tool's name on the first line."""
_OPENING_CHARS = 200
_COLUMNS = (
    *("copy_id", "source", "benchmark", "agent", "task_id", "is_scripted", "is_success"),
    *("reward", "recorded_reward", "verifier_file_reward", "n_model_calls", "n_tool_calls", "agent_s"),
)


@functools.cache
def wording() -> RuleSet:
    return load_built_in(Path(__file__).with_name("wording.toml"))


def _rule(name: str) -> Rule:
    return next(each for each in wording().rules if each.name == name)


def says(name: str, text: pl.Expr) -> pl.Expr:
    """Whether a text has the wording of that name."""
    return text.str.contains(matching.regex(_rule(name).pattern))


def quoted(name: str, texts: pl.LazyFrame) -> pl.DataFrame:
    """The `copy_id` of each `text` that has the wording of that name, with the words as `evidence`."""
    found = texts.filter(says(name, pl.col("text"))).rename({"text": "line"})
    return found.select("copy_id", evidence=matching.quote(_rule(name))).collect()


class Record:
    """`rejections` has a row for each reply that the harness could not parse, and `calls` says which those were."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.channels = transcript_channels(snapshot)
        limits = snapshot.fact("signals").filter(channel="limit")
        has_error = pl.any_horizontal(pl.col("error_type", "error_message").is_not_null())
        is_stopped = (has_error & pl.col("phase").ne_missing("verifier")) | among(limits)
        self.trials = (
            snapshot.derived("resolved")
            .filter("is_billed")
            .select(
                *_COLUMNS,
                ended_itself=(pl.col("status") == "finished") & ~is_stopped,
                has_usage=pl.any_horizontal(pl.col("input_tokens", "output_tokens", "reported_cost_usd") > 0),
            )
            .join(
                snapshot.derived("observations").select("copy_id", "has_reply", "reply_kind"), on="copy_id", how="left"
            )
            .collect()
        )
        self.passes = self.trials.filter("is_success")
        self.rejections = (
            pl.concat([self.channels["tool_output"], self.channels["user"]])
            .select("copy_id", "step", "seq", "tool", text=pl.col("text").str.head(_OPENING_CHARS))
            .filter(says("format_error", pl.col("text")))
            .collect()
        )
        rejected = self.rejections.drop_nulls("tool").select("copy_id", event_seq="step", is_rejected=True).unique()
        self.calls = (
            snapshot.fact("tool_calls")
            .filter(among(self.trials), actor="agent")
            .select("copy_id", "seq", "event_seq", "thread", "name", "arguments")
            .join(rejected.lazy(), on=["copy_id", "event_seq"], how="left")
            .with_columns(pl.col("is_rejected").fill_null(False))
        )

    def unless_prompted(self, rows: pl.DataFrame, place: pl.Expr) -> pl.DataFrame:
        """The rows whose `place`, a path or an address, the trial's own prompt does not name."""
        prompts = only(self.channels["prompt"], rows).group_by("copy_id").agg(prompt=pl.col("text").str.join())
        whole = r"(?i)(?:^|[^\w.-])" + place.str.escape_regex() + r"(?:$|[^\w-])"
        is_named = pl.col("prompt").str.contains(whole).fill_null(False)
        return rows.join(prompts.collect(), on="copy_id", how="left").filter(~is_named)
