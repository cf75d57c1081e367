"""What the model's replies, its tools and its scorer show of a trial, whichever harness recorded them."""

import polars as pl

from evalsift.classify.channels import among, only
from evalsift.classify.log_endings import may_be_no_reply, regex
from evalsift.ingestion.client_errors import CAUGHT
from evalsift.store.snapshot import Snapshot

_TOKENS_OF_AN_EMPTY_REPLY = 5
_LONGEST_ERROR = 1_000
_EXPLANATION_CHARS = 2_000


def of_requests(snapshot: Snapshot) -> pl.LazyFrame:
    """How the agent's requests to the model ended."""
    seq, tokens = pl.col("seq"), pl.col("output_tokens").fill_null(0)
    last_answered = seq.filter(pl.col("error").is_null()).max().fill_null(-1)
    calls = snapshot.fact("model_calls").filter(role="agent")
    return calls.group_by("copy_id").agg(
        n_last_requests_failed=(seq > last_answered).sum(),
        is_last_reply_unbilled=(tokens.sort_by(seq).last() == 0) & (tokens.max() > 0),
        never_finished=pl.col("stop_reason").eq_missing("unknown").all(),
    )


def of_replies(trials: pl.DataFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """`is_mute` if every reply is empty, the `reply_kind` of the last, and the harness's `last_notice` after it.

    `only_reply` is the text of a lone reply with no tokens, if it is short enough to be an error. `trials` has the
    columns from `of_requests`.
    """
    text, reasoning = pl.col("text"), pl.col("reasoning")
    messages = only(snapshot.fact("messages"), trials)
    seq, is_reply = pl.col("seq"), pl.col("role") == "assistant"
    places = messages.group_by("copy_id").agg(last=seq.max(), last_reply=seq.filter(is_reply).max())
    last = messages.join(places, on="copy_id").filter((seq == pl.col("last")) | (seq == pl.col("last_reply"))).collect()
    # Where no reply was kept, the answer stands for it.
    answers = (
        trials.filter(~pl.col("is_success")).drop_nulls("answer").join(last.filter(is_reply), on="copy_id", how="anti")
    )
    last = pl.concat([last, answers.select("copy_id", text="answer", role=pl.lit("assistant"))], how="diagonal_relaxed")
    has_no_calls = pl.col("n_tool_calls").fill_null(0) == 0
    last_calls = snapshot.fact("tool_calls").group_by("copy_id").agg(last_call=pl.col("event_seq").max())
    calls_nothing = pl.col("event_seq").fill_null(0) > pl.col("last_call").fill_null(-1)
    is_caught = may_be_no_reply(text) & text.str.contains(CAUGHT)
    is_error = text.str.contains(regex("error_as_reply")) | is_caught
    kind = (
        pl.when(calls_nothing & (((text == "") & (reasoning != "")) | text.str.contains(regex("only_reasoning"))))
        .then(pl.lit("reasoning_only"))
        .when(text.str.contains(regex("reasoning_opened")) & ~text.str.contains(regex("reasoning_closed")))
        .then(pl.lit("cut_off"))
        .when(has_no_calls & (text.str.len_bytes() < _LONGEST_ERROR) & is_error)
        .then(pl.lit("error"))
        .when(has_no_calls & text.str.contains(regex("call_as_text")))
        .then(pl.lit("call_as_text"))
        .when(has_no_calls & text.str.contains(regex("refusal")))
        .then(pl.lit("refusal"))
        .when(has_no_calls & (text == "") & (pl.col("n_model_calls") == 1))
        .then(pl.lit("empty"))
        .when(has_no_calls & text.str.contains(regex("program")))
        .then(pl.lit("program"))
    )
    has_no_tokens = pl.col("output_tokens").fill_null(0) == 0
    is_clients = (pl.col("is_last_reply_unbilled") & is_error) | is_caught
    is_notice = (
        pl.when(is_reply).then(is_clients).otherwise((pl.col("role") == "system") & (seq > pl.col("last_reply")))
    )
    is_short = text.str.len_bytes().is_between(0, _LONGEST_ERROR, closed="none")
    counts = trials.lazy().select("copy_id", "n_tool_calls", "n_model_calls", "output_tokens", "is_last_reply_unbilled")
    return (
        last.lazy()
        .with_columns(pl.col("text", "reasoning").fill_null("").str.strip_chars())
        .join(counts, on="copy_id")
        .join(last_calls, on="copy_id", how="left")
        .select(
            "copy_id",
            reply_kind=pl.when(is_reply).then(kind),
            last_reply=pl.when(is_reply).then(text),
            last_notice=pl.when(is_notice, is_short).then(text),
            only_reply=pl.when(is_reply, is_short, has_no_tokens, has_no_calls, n_model_calls=1).then(text),
        )
        .group_by("copy_id")
        .max()
        .with_columns(is_mute=among(_mute(trials, snapshot)))
    )


def _mute(trials: pl.DataFrame, snapshot: Snapshot) -> pl.LazyFrame:
    is_short = pl.col("output_tokens").fill_null(0) <= _TOKENS_OF_AN_EMPTY_REPLY * pl.col("n_model_calls")
    suspects = trials.filter(is_short, pl.col("n_model_calls") > 0, pl.col("n_tool_calls").fill_null(0) == 0)
    replies = only(snapshot.fact("messages").filter(role="assistant"), suspects)
    has_words = pl.any_horizontal(pl.col("text", "reasoning").str.strip_chars().fill_null("") != "")
    return replies.group_by("copy_id").agg(is_mute=~has_words.any()).filter("is_mute")


def of_tools(snapshot: Snapshot) -> pl.LazyFrame:
    """`is_every_call_failed` for an agent that made several calls."""
    has_failed = (pl.col("is_error") | (pl.col("recorded_exit_code") != 0)).fill_null(False)
    calls = snapshot.fact("tool_calls").filter(actor="agent")
    return calls.group_by("copy_id").agg(is_every_call_failed=has_failed.all() & (pl.len() > 1))


def of_scores(failures: pl.DataFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """The scorer's first explanation, and another extraction of the same metric (`metric,extraction`) that passes."""
    scorer, metric = pl.col("scorer"), pl.col("metric_name").str.replace(",.*", "") + ","
    is_other = scorer.str.starts_with(metric) & (pl.col("value") >= pl.col("pass_mark"))
    is_chosen = scorer == pl.coalesce("metric_name", scorer.first())
    is_reason = is_chosen & pl.col("key").is_null() & ~pl.col("value").ge(pl.col("pass_mark")).fill_null(False)
    return (
        snapshot.fact("scores")
        .join(failures.lazy().select("copy_id", "metric_name", "pass_mark"), on="copy_id", maintain_order="left")
        .group_by("copy_id")
        .agg(
            score_explanation=pl.col("explanation").filter(is_reason).drop_nulls().first().str.head(_EXPLANATION_CHARS),
            other_extraction=scorer.filter(is_other).min(),
        )
    )
