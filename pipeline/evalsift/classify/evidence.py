"""What rules can see of a set of trials: their columns, and their texts channel by channel."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from evalsift.classify import unquoting
from evalsift.classify.channels import transcript_channels
from evalsift.classify.rule import STEP_CHANNELS
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import FACTS

SIGNAL_SCHEMA = pl.Schema(
    {"copy_id": pl.Int64, "channel": pl.String, "name": pl.String, "phase": pl.String, "text": pl.String}
)
_BATCH_ROWS = 20_000
_ERROR_CHANNELS = ("exception", "run_error", "retry")
_ENDING_TOOLS = ("submit", "finish", "mark_task_complete", "task_complete", "end_task", "think")
_FAILED_REQUEST = "model_error"  # the name of an `agent_log` signal that holds only the error of the last request
_NEVER_ANSWERED = (pl.col("n_model_calls") == 0) & (pl.col("output_tokens").fill_null(0) == 0)


def trial_schema() -> pl.Schema:
    """The columns that a rule's `when` can always name."""
    return pl.Schema({**FACTS["trials"].schema, "is_success": pl.Boolean(), "task_id": pl.String(), "run": pl.String()})


@dataclass
class Evidence:
    """`trials` has a row per `copy_id`, and `signals` has `SIGNAL_SCHEMA`.

    `steps` holds the transcript's channels, as `copy_id`, `seq`, `name`, `text` and, for tool output, `tool`.
    """

    trials: pl.LazyFrame
    signals: pl.LazyFrame
    steps: Mapping[str, pl.LazyFrame] = field(default_factory=dict)

    @classmethod
    def of_store(cls, snapshot: Snapshot) -> Evidence:
        """The evidence on every billed copy that has an outcome."""
        has_outcome = pl.any_horizontal(pl.col("reward", "error_type", "error_message").is_not_null())
        trials = snapshot.derived("resolved").filter(
            pl.col("is_billed"), pl.col("status").is_in(["finished", "superseded"]) | has_outcome
        )
        # With no pass mark to miss, a trial that has a score is treated as a pass is: it gets flags, and no blame.
        has_score = pl.any_horizontal(pl.col("reward", "reward_category").is_not_null())
        trials = trials.with_columns(pl.col("is_success").fill_null(has_score))
        calls = snapshot.fact("tool_calls").filter(pl.col("actor") == "agent")
        codes = pl.concat(
            [
                snapshot.derived("exit_codes").select("copy_id", "seq", "exit_code"),
                calls.select("copy_id", "seq", exit_code="recorded_exit_code"),
            ]
        ).filter(pl.col("exit_code") != 0)
        steps = {
            **transcript_channels(snapshot),
            "exit_code": codes.select(
                "copy_id", "seq", name=pl.lit(None, pl.String), text=pl.format("exit code {}", "exit_code")
            ),
        }
        return cls(trials, snapshot.fact("signals").select(*SIGNAL_SCHEMA), steps)

    @classmethod
    def of_texts(cls, trials: pl.DataFrame, texts: pl.DataFrame) -> Evidence:
        """The evidence on trials that are in no store. `texts` has `SIGNAL_SCHEMA` and `seq`, for any channel."""
        steps = {name: texts.lazy().filter(channel=name).drop("channel", "phase") for name in STEP_CHANNELS}
        trials = pl.concat([trial_schema().to_frame(), trials], how="diagonal_relaxed")
        return cls(trials.lazy(), texts.lazy().select(*SIGNAL_SCHEMA), steps)

    def errors_of(self, copy_id: int) -> list[str]:
        """What rules read of one trial on the `error` channel: its errors without what they quote."""
        one = Evidence(self.trials.filter(copy_id=copy_id), self.signals.filter(copy_id=copy_id))
        return sorted(set(one._errors["text"].drop_nulls()))

    @functools.cached_property
    def channels(self) -> pl.DataFrame:
        """One row per `copy_id` and `channel` on which it has a signal."""
        return self.signals.select("copy_id", "channel").unique().collect()

    def texts(self, channel: str, copies: pl.Series, last: int | None = None) -> Iterator[pl.DataFrame]:
        """Batches of `copy_id`, `seq`, `item`, `source`, `name`, `phase`, `text`, `is_survived` and `n_texts`.

        `item` identifies a text within its trial, and `source` is the channel that it was stored on. `last` keeps
        the final tool calls of each trial, and `n_texts` says how many those are.
        """
        is_wanted = pl.col("copy_id").is_in(copies.implode())
        if copies.is_empty():
            return
        if channel == "error":
            batches = iter([self._errors.filter(is_wanted)])
        elif channel in _ERROR_CHANNELS:
            batches = iter([self._raised.filter(is_wanted, pl.col("source") == channel)])
        elif channel in self.steps:
            steps = self.steps[channel].filter(is_wanted)
            steps = _final(steps, last) if last else steps
            batches = _batches(steps.with_columns(source=pl.lit(channel), phase=pl.lit("agent"), item=_item(channel)))
        else:
            batches = self._signal_batches(channel, is_wanted)
        defaults = {"seq": pl.lit(0, pl.Int64), "is_survived": pl.lit(False), "n_texts": pl.lit(1, pl.UInt32)}
        for batch in batches:
            if batch.height:
                yield batch.with_columns(**{name: value for name, value in defaults.items() if name not in batch})

    def _signal_batches(self, channel: str, condition: pl.Expr) -> Iterator[pl.DataFrame]:
        if channel in self._channel_names:
            signals = self.signals.filter(pl.col("channel") == channel, condition)
            yield from _batches(signals.rename({"channel": "source"}).with_columns(item=_item(channel)))

    @functools.cached_property
    def _channel_names(self) -> set[str]:
        return set(self.channels["channel"].unique())

    @functools.cached_property
    def _unanswered(self) -> pl.Expr:
        copies = self.trials.filter(_NEVER_ANSWERED).select("copy_id").collect().to_series()
        return pl.col("copy_id").is_in(copies.implode())

    @functools.cached_property
    def _raised(self) -> pl.DataFrame:
        """Errors as they were recorded. A trial's own error stands in where it has no signal for one."""
        signals = self.signals.filter(pl.col("channel").is_in(_ERROR_CHANNELS)).collect()
        own = (
            self.trials.filter(pl.col("error_type").is_not_null() | pl.col("error_message").is_not_null())
            .select("copy_id", channel=pl.lit("exception"), name="error_type", phase="phase", text="error_message")
            .join(signals.lazy().filter(pl.col("channel") == "exception"), on="copy_id", how="anti")
        )
        raised = pl.concat([signals, own.collect()], how="diagonal").rename({"channel": "source"})
        # A retried request is what ended the attempt only if no request was ever answered.
        return raised.with_columns(
            item=pl.struct("source", "name", "text").hash(),
            is_survived=(pl.col("source") == "retry") & ~self._unanswered,
        )

    def _with_chains(self, raised: pl.DataFrame) -> pl.DataFrame:
        """An exception's traceback is the one with its name, or else one that has no name."""
        batches = self._signal_batches("traceback", pl.lit(True))
        found = [_per_distinct(batch, _with_chain).select("copy_id", "name", "chain") for batch in batches]
        if not found:
            return raised.with_columns(chain=pl.lit(None, pl.String))
        chains = pl.concat(found).filter(pl.col("chain") != "").group_by("copy_id", "name").agg(pl.col("chain").min())
        unnamed = chains.filter(pl.col("name").is_null()).select("copy_id", other="chain")
        return (
            raised.join(chains, on=["copy_id", "name"], how="left")
            .join(unnamed, on="copy_id", how="left")
            .with_columns(chain=pl.when(source="exception").then(pl.coalesce("chain", "other")))
            .drop("other")
        )

    @functools.cached_property
    def _errors(self) -> pl.DataFrame:
        raised = self._with_chains(self._raised)
        keys = ["name", "phase", "text", "chain"]
        raised = raised.with_columns(key=pl.struct(keys).hash())
        distinct = raised.filter(pl.col("key").is_first_distinct()).select("key", *keys)
        errors = []
        if distinct.height:
            own_words = unquoting.with_error(distinct).select("key", text="error")
            errors.append(raised.drop("text", "chain").join(own_words, on="key").drop("key"))
        for batch in self._signal_batches("agent_log", pl.lit(True)):
            final = pl.when(name=_FAILED_REQUEST).then("text").otherwise("final")
            logs = _per_distinct(batch, unquoting.with_log_errors).with_columns(
                name=pl.lit(None, pl.String),
                text=pl.coalesce(final, "latest"),
                is_survived=final.is_null() & ~self._unanswered,
            )
            errors.append(logs.drop("final", "latest").drop_nulls("text"))
        return pl.concat(errors, how="diagonal") if errors else self._raised


def _item(channel: str) -> pl.Expr:
    """All of a trial's text on one log or transcript channel is read as one."""
    return pl.lit(channel).hash()


def _final(steps: pl.LazyFrame, n: int) -> pl.LazyFrame:
    if "tool" in steps.collect_schema():
        steps = steps.filter(~pl.col("tool").is_in(_ENDING_TOOLS).fill_null(False))
    bounds = steps.group_by("copy_id").agg(start=pl.col("seq").top_k(n).min(), n_texts=pl.len().clip(upper_bound=n))
    return steps.join(bounds.collect().lazy(), on="copy_id").filter(pl.col("seq") >= pl.col("start")).drop("start")


def _batches(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield from frame.collect_batches(chunk_size=_BATCH_ROWS)


def _with_chain(tracebacks: pl.DataFrame) -> pl.DataFrame:
    return tracebacks.lazy().with_columns(chain=unquoting.raised_in(pl.col("text"))).collect()


def _per_distinct(batch: pl.DataFrame, extend: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """`batch` with the columns that `extend` adds, which are worked out once for each distinct `text`."""
    batch = batch.with_columns(key=pl.col("text").hash())
    distinct = batch.filter(pl.col("key").is_first_distinct()).select("key", "text")
    return batch.join(extend(distinct).drop("text"), on="key").drop("key")
