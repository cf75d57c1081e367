"""Where the time went, for an agent that ran out of it: on failed requests, stated back-off or one long request."""

import polars as pl

from evalsift.classify import log_endings, unquoting
from evalsift.classify.channels import only
from evalsift.store.snapshot import Snapshot

_ERROR_CHARS = 400


def of_late_trials(late: pl.DataFrame, signals: pl.LazyFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """Several records may tell of the same wait, so the longest that any one of them shows is taken."""
    times = late.lazy().select("copy_id", "agent_s")
    logs = only(signals.filter(pl.col("channel").is_in(["agent_log", "harness_log"])), late).collect().lazy()
    waits = [
        _backing_off(logs).pipe(log_endings.unless_in_transcript, "waiting_error", snapshot),
        _failing_to_the_end(logs, only(snapshot.fact("messages"), late), times),
        _in_failed_calls(only(snapshot.fact("model_calls").filter(role="agent"), late), times),
    ]
    return (
        pl.concat(waits, how="diagonal_relaxed")
        .sort("waiting_s", "waiting_error")
        .group_by("copy_id")
        .agg(
            pl.col("waiting_s").last(),
            pl.col("waiting_error").last().str.strip_chars().str.tail(_ERROR_CHARS),
            pl.col("is_left_waiting").any(),
        )
    )


def _backing_off(logs: pl.LazyFrame) -> pl.LazyFrame:
    """The line before a stated wait often holds its reason."""
    pattern, text = log_endings.regex("stated_wait"), pl.col("text")
    wait = text.str.extract_groups(pattern).struct
    unit = wait["unit"].str.to_lowercase()
    scale = (
        pl.when(wait["ms"].is_not_null() | unit.str.contains("^m(?:s|illi)"))
        .then(0.001)
        .when(unit.str.starts_with("m"))
    )
    seconds = pl.coalesce(wait["amount"], wait["ms"], wait["s"]).cast(pl.Float64) * scale.then(60).otherwise(1)
    reason = pl.coalesce(text.str.extract(log_endings.regex("error_in_event")), unquoting.without_events(text))
    return (
        logs.select("copy_id", "name", text.str.extract_all(pattern))
        .explode("text")
        .filter(text.str.contains("(?i)retr|attempt|back.?(?:ing )?off"))
        .group_by("copy_id", "name")
        .agg(waiting_s=seconds.sum(), waiting_error=reason.last())
        .drop("name")
    )


def _failing_to_the_end(logs: pl.LazyFrame, messages: pl.LazyFrame, times: pl.LazyFrame) -> pl.LazyFrame:
    """A harness's log that ends in failed requests. Only the transcript's times can show how long they took."""
    at = pl.col("occurred_at")
    spans = messages.group_by("copy_id").agg(span=pl.when(at.count() > 1).then(_seconds(at.max() - at.min())))
    return (
        logs.filter(channel="harness_log")
        .select("copy_id", waiting_error=pl.col("text").str.extract(unquoting.regex("{{failures_to_the_end}}")))
        .drop_nulls()
        .join(times, on="copy_id")
        .join(spans, on="copy_id", how="left")
        .select("copy_id", "waiting_error", waiting_s=pl.col("agent_s") - pl.col("span"))
        .with_columns(is_left_waiting=pl.col("waiting_s").is_null())
    )


def _in_failed_calls(calls: pl.LazyFrame, times: pl.LazyFrame) -> pl.LazyFrame:
    """A failed request takes the time until the next. One that the time limit cancelled had not failed."""
    at, error = pl.col("occurred_at"), pl.col("error")
    is_cancelled = error.str.contains("(?i)cancel").fill_null(False)
    has_failed = error.is_not_null() & ~is_cancelled
    took = pl.coalesce(_seconds(at.shift(-1) - at), "duration_s")
    before_the_last = _seconds(at.last() - at.first())
    return (
        calls.join(times, on="copy_id")
        .sort("copy_id", "seq")
        .group_by("copy_id")
        .agg(
            waiting_s=took.filter(has_failed).sum(),
            waiting_error=error.filter(has_failed).last(),
            is_left_waiting=is_cancelled.last() & (2 * before_the_last < pl.col("agent_s").first()),
        )
        .with_columns(pl.when(pl.col("waiting_error").is_not_null()).then("waiting_s"))
    )


def _seconds(duration: pl.Expr) -> pl.Expr:
    return duration.dt.total_milliseconds() / 1_000
