"""What rules can see of a set of trials: their columns, and their texts channel by channel."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from evalsift.activity.exit_codes import tool_calls_with_exit_code
from evalsift.classify import log_endings, unquoting
from evalsift.classify.channels import among, only, transcript_channels
from evalsift.classify.observations import judged_trials, passed_steps
from evalsift.classify.rule import STEP_CHANNELS
from evalsift.ingestion.client_errors import CAUGHT, FREE_TEXT, OF_A_CLIENT
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import DERIVED, FACTS

SIGNAL_SCHEMA = pl.Schema(
    {"copy_id": pl.Int64, "channel": pl.String, "name": pl.String, "phase": pl.String, "text": pl.String}
)
_BATCH_ROWS = 20_000
_SURVIVED = "survived_exception"
_ERROR_CHANNELS = ("exception", "run_error", "retry", _SURVIVED)
_ENDING_TOOLS = ("submit", "finish", "mark_task_complete", "task_complete", "end_task", "think")
_FAILED_REQUEST = "model_error"  # the name of an `agent_log` signal that holds only the error of the last request
_OBSERVED = ("test_counts", "observations")
_SUMMARY = (
    *("copy_id", "is_success", "is_trusted", "error_type", "error_message", "phase", "has_reply", "is_out_of_time"),
    *("n_model_calls", "n_messages", "n_tool_calls", "output_tokens", "n_last_requests_failed", "agent_s"),
    *("agent_error", "last_words", "waiting_s", "waiting_error", "verifier_error", "score_explanation"),
    *("n_tests", "n_tests_failed", "expected", "reply_kind", "has_last_reply"),
)
_NEVER_ANSWERED = (pl.col("n_model_calls") == 0) & (pl.col("output_tokens").fill_null(0) == 0)
_NEVER_RECOVERED = _NEVER_ANSWERED | (pl.col("n_last_requests_failed") >= unquoting.RETRIES_THAT_MAKE_AN_OUTAGE)


def trial_schema() -> pl.Schema:
    """The columns that a rule's `when` can always name."""
    observed = {name: dtype for table in _OBSERVED for name, dtype in DERIVED[table].schema.items()}
    resolved = {"is_success": pl.Boolean(), "task_id": pl.String(), "run": pl.String()}
    return pl.Schema({**FACTS["trials"].schema, **observed, **resolved})


@dataclass
class Evidence:
    """`trials` has a row per `copy_id`, and `signals` has `SIGNAL_SCHEMA`.

    `trials` has every column that a rule may name, and `summary` the few that are read often and so held in memory.
    `steps` holds the transcript's channels, as `copy_id`, `seq`, `name`, `text` and, for tool output, `tool`.
    """

    trials: pl.LazyFrame
    summary: pl.LazyFrame
    signals: pl.LazyFrame
    steps: Mapping[str, pl.LazyFrame]

    @classmethod
    def of_store(cls, snapshot: Snapshot) -> Evidence:
        """The evidence on every billed copy that has an outcome."""
        trials = _observed_trials(snapshot)
        summary = trials.select(_SUMMARY).collect().lazy()
        no_name = pl.lit(None, pl.String)
        calls = snapshot.fact("tool_calls").filter(pl.col("actor") == "agent")
        codes = tool_calls_with_exit_code(snapshot, calls).filter(pl.col("exit_code") != 0)
        steps = {
            **transcript_channels(snapshot),
            "last_commands": calls.select("copy_id", "seq", "name", text="arguments", answer="output"),
            "verifier_ending": summary.select("copy_id", name=no_name, text="verifier_error").drop_nulls("text"),
            "exit_code": codes.select("copy_id", "seq", name=no_name, text=pl.format("exit code {}", "exit_code")),
        }
        signals, usual = _signals(snapshot, summary), snapshot.derived("usual_endings")
        endings = signals.filter(channel="ending").join(usual, ["copy_id", "name", "text"], "anti", nulls_equal=True)
        signals = pl.concat([signals.filter(pl.col("channel") != "ending"), endings.collect().lazy()])
        return cls(trials, summary, signals, steps)

    @classmethod
    def of_texts(cls, trials: pl.DataFrame, texts: pl.DataFrame) -> Evidence:
        """The evidence on trials that are in no store. `texts` has `SIGNAL_SCHEMA` and `seq`, for any channel."""
        steps = {name: texts.lazy().filter(channel=name).drop("channel", "phase") for name in STEP_CHANNELS}
        trials = pl.concat([trial_schema().to_frame(), trials], how="diagonal_relaxed")
        return cls(trials.lazy(), trials.lazy(), texts.lazy().select(*SIGNAL_SCHEMA), steps)

    def errors(self) -> list[str]:
        """What rules read on the `error` channel: the errors without what they quote."""
        return sorted(set(self._errors["text"].drop_nulls()))

    @functools.cached_property
    def channels(self) -> pl.DataFrame:
        """One row per `copy_id` and `channel` on which it has a signal."""
        return self.signals.select("copy_id", "channel").unique().collect()

    def texts(self, channel: str, copies: pl.Series, last: int | None = None) -> Iterator[pl.DataFrame]:
        """Batches of `copy_id`, `seq`, `item`, `source`, `name`, `phase`, `text`, `is_survived` and `n_texts`.

        `item` identifies a text within its trial, and `source` is the channel that it was stored on. `last` keeps
        the final tool calls of each trial, and `n_texts` says how many those are.
        """
        is_wanted = among(copies)
        if copies.is_empty():
            return
        if channel == "error":
            batches = iter([self._errors.filter(is_wanted)])
        elif channel in _ERROR_CHANNELS:
            batches = iter([self._raised.filter(is_wanted, pl.col("source") == channel)])
        elif channel in self.steps:
            steps = self.steps[channel].filter(is_wanted)
            steps = _last_commands(steps) if "answer" in steps.collect_schema() else steps
            steps = _final(steps, last) if last else steps
            steps = steps.with_columns(source=pl.lit(channel), phase=pl.lit("agent"), item=_item(channel))
            batches = steps.collect_batches(chunk_size=_BATCH_ROWS)
        else:
            batches = self._signals_on(channel).filter(is_wanted).collect_batches(chunk_size=_BATCH_ROWS)
        defaults = {"seq": pl.lit(0, pl.Int64), "is_survived": pl.lit(False), "n_texts": pl.lit(1, pl.UInt32)}
        for batch in batches:
            if batch.height:
                yield batch.with_columns(**{name: value for name, value in defaults.items() if name not in batch})

    def _signals_on(self, channel: str) -> pl.LazyFrame:
        """The signals are not scanned for a channel that has none."""
        signals = self.signals if channel in self.channels["channel"] else self.signals.clear()
        return signals.filter(channel=channel).rename({"channel": "source"}).with_columns(item=_item(channel))

    @functools.cached_property
    def _unanswered(self) -> pl.Expr:
        return among(self.summary.filter(_NEVER_RECOVERED))

    @functools.cached_property
    def _raised(self) -> pl.DataFrame:
        """Errors as they were recorded. A trial's own error stands in where it has no signal for one."""
        signals = self.signals.filter(pl.col("channel").is_in(_ERROR_CHANNELS)).collect()
        own = (
            self.summary.filter(pl.col("error_type").is_not_null() | pl.col("error_message").is_not_null())
            .select("copy_id", channel=pl.lit("exception"), name="error_type", phase="phase", text="error_message")
            .join(signals.lazy().filter(pl.col("channel").is_in(["exception", _SURVIVED])), on="copy_id", how="anti")
        )
        raised = pl.concat([signals, own.collect()], how="diagonal").rename({"channel": "source"})
        # A retried request is what ended the attempt only if the model was not heard from again.
        return raised.with_columns(
            pl.col("source").replace(_SURVIVED, "exception"),
            item=pl.struct("source", "name", "text").hash(),
            is_survived=(pl.col("source") == _SURVIVED) | ((pl.col("source") == "retry") & ~self._unanswered),
        )

    @functools.cached_property
    def _errors(self) -> pl.DataFrame:
        text, name = pl.col("text"), pl.col("name")
        # A harness logs the requests that it makes for an agent, but not that a later one succeeded.
        mute = self.summary.filter(_NEVER_ANSWERED, ~pl.col("is_success")).select("copy_id").collect()
        logs = pl.concat([self._signals_on("agent_log"), only(self._signals_on("harness_log"), mute)])
        final = pl.when(name=_FAILED_REQUEST).then("text").otherwise("final")
        logged = unquoting.with_log_errors(logs).select(
            *("copy_id", "source", "phase", "item"),
            text=pl.coalesce(final, "latest"),
            is_survived=final.is_null() & ~self._unanswered,
        )
        endings = self.summary.drop_nulls("agent_error").select(
            "copy_id",
            source=pl.lit("agent_log"),
            phase=pl.lit("agent"),
            text="agent_error",
            item=_item("agent_error"),
            is_survived=False,
        )
        own_words = _own_words(self._raised, self._signals_on("traceback"))
        errors = [own_words, *pl.collect_all([logged.drop_nulls("text"), endings, self._endings()])]
        return (
            pl.concat(errors, how="diagonal")
            .with_columns(unquoting.unwrapped(text))
            .with_columns(text=unquoting.spelled_out(text), name=pl.when(text.str.starts_with(name)).then(name))
        )

    def _endings(self) -> pl.LazyFrame:
        """What is only guessed to be an error, each with the `place` in which it was found."""
        text, place = pl.col("text"), pl.col("place")
        is_of_a_judge = place.str.contains(log_endings.regex("of_a_judge")) | text.str.contains(OF_A_CLIENT)
        is_of_a_judge |= text.str.contains(log_endings.regex("judge_complaint"))
        # Tests that ran and failed lose the trial whatever the judge would have said.
        is_of_a_judge &= pl.col("n_tests_failed").fill_null(0) == 0
        # A field is named `file#path` where nothing shows that the file is the agent's own record.
        is_own = ~place.str.contains("#") | log_endings.is_about_the_model(text) | ~pl.col("has_reply")
        # A time limit can fall just after a request failed. `waiting_s` says whether an outage took the time.
        is_interrupted = (
            pl.col("is_out_of_time") & pl.col("has_reply") & text.str.contains(log_endings.regex("passing"))
        )
        # Beside a real reply, an error in free text was got over, or is the task's or the solution's.
        is_answered = pl.any_horizontal("has_reply", "has_last_reply").fill_null(False)
        is_unanswered = ~is_answered | pl.col("reply_kind").is_in(["error", "empty"])
        is_instead = is_unanswered.fill_null(False) | place.str.contains(log_endings.regex("of_a_reply"))
        is_own &= ~place.str.contains(FREE_TEXT) | (is_instead & log_endings.may_be_no_reply(text))
        fields = (
            self.signals.filter(channel="ending")
            .select("copy_id", "text", pl.col("phase").replace("agent", None), place="name")
            .join(self.summary.drop("phase"), on="copy_id")
            .filter(is_own, pl.col("phase").is_null() | is_of_a_judge)
            .filter(~text.str.contains(log_endings.regex("judgement")))
            .select("copy_id", "text", "phase", "place", is_survived=is_interrupted.fill_null(False))
        )
        last_words = self.summary.select("copy_id", text="last_words", place=pl.lit("the agent's last words"))
        explanations = self.summary.select(
            "copy_id", text="score_explanation", phase=pl.lit("verifier"), place=pl.lit("the scorer's explanation")
        ).filter(text.str.contains(log_endings.regex("judge_complaint")))
        waits = self.summary.filter(2 * pl.col("waiting_s") > pl.col("agent_s")).select(
            "copy_id",
            text="waiting_error",
            place=pl.format("waited {} of {} s", *(pl.col(name).cast(pl.Int64) for name in ("waiting_s", "agent_s"))),
            is_survived=False,
        )
        stated = pl.concat([fields, last_words, explanations], how="diagonal").with_columns(
            is_survived=(text.str.contains(unquoting.regex("{{retrying}}")) | pl.col("is_survived").fill_null(False))
            & ~self._unanswered
        )
        return (
            pl.concat([stated, waits], how="diagonal")
            .drop_nulls("text")
            .with_columns(source=pl.lit("ending"), item=pl.struct("place", "text").hash())
        )


def usual_endings(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """The endings that most of a system's passes have too, and that so explain no failure."""
    system, passed = ("benchmark", "system"), pl.col("is_success")
    trials = _observed_trials(snapshot)
    endings = _signals(snapshot, trials).filter(channel="ending")
    trials = trials.select("copy_id", "is_success", *system, n_passes=passed.sum().over(system))
    text = pl.col("text")  # a field in which most passes have a client's error holds the task, whichever error that is
    group = (*system, "name", pl.when(~text.str.contains(CAUGHT)).then(log_endings.likeness(text, pl.lit(""))))
    n_alike = pl.col("copy_id").filter(passed).n_unique().over(group)
    usual = endings.join(trials, on="copy_id").filter(n_alike >= 2, 2 * n_alike > pl.col("n_passes"))
    return {"usual_endings": usual.select("copy_id", "name", "text")}


def _observed_trials(snapshot: Snapshot) -> pl.LazyFrame:
    trials = judged_trials(snapshot)
    for table in _OBSERVED:
        trials = trials.join(snapshot.derived(table), on="copy_id", how="left")
    return trials


def _signals(snapshot: Snapshot, trials: pl.LazyFrame) -> pl.LazyFrame:
    signals = _without_passed_steps(snapshot, trials).select(*SIGNAL_SCHEMA)
    return pl.concat([signals, _failed_calls(snapshot.fact("model_calls"), signals, trials)])


def _failed_calls(calls: pl.LazyFrame, signals: pl.LazyFrame, trials: pl.LazyFrame) -> pl.LazyFrame:
    """Each failed request as a signal, in the trials whose reader gave none. A role's last one may be the ending."""
    role = pl.col("role")
    told = signals.filter((pl.col("channel") == "retry") | (pl.col("name") == _FAILED_REQUEST))
    untold = trials.join(told.select("copy_id"), on="copy_id", how="anti")
    is_last = pl.col("seq") == pl.col("seq").max().over("copy_id", "role")
    is_ending = pl.col("is_last") & pl.col("error_type").is_null() & ~pl.col("is_out_of_time")
    path = role.replace({"agent": "model_call", "grader": "judge", "user": "simulated_user"}) + ".error"
    return (
        calls.select("copy_id", "role", is_last=is_last, text="error")
        .filter(pl.col("text").is_not_null())
        .join(untold.select("copy_id", "error_type", "is_out_of_time"), on="copy_id")
        .filter(is_ending | ~pl.col("is_last") | pl.col("is_out_of_time"))
        .with_columns(
            channel=pl.when(is_ending).then(pl.lit("ending")).otherwise(pl.lit("retry")),
            name=pl.when(is_ending).then(path),
            phase=pl.when(role == "agent").then(role).otherwise(pl.lit("verifier")),
        )
        .select(*SIGNAL_SCHEMA)
        .collect()
        .lazy()
    )


def _without_passed_steps(snapshot: Snapshot, trials: pl.LazyFrame) -> pl.LazyFrame:
    """The signals, where a step of a failed trial that passed leaves only its error, as trouble that it got over."""
    passed = passed_steps(snapshot).join(trials.filter(~pl.col("is_success")), on="copy_id", how="semi").collect()
    signals = snapshot.fact("signals")
    if passed.is_empty():
        return signals
    signals = signals.join(passed.lazy().with_columns(is_over=True), on=["copy_id", "step"], how="left")
    signals = signals.filter(pl.col("is_over").is_null() | (pl.col("channel") == "exception"))
    return signals.with_columns(channel=pl.when("is_over").then(pl.lit(_SURVIVED)).otherwise("channel"))


def _last_commands(calls: pl.LazyFrame) -> pl.LazyFrame:
    """Once a sandbox is dead every call gets the same answer, so these begin at the last call that got another."""
    answer, seq = pl.col("answer"), pl.col("seq")
    is_different = answer != answer.sort_by(seq).drop_nulls().last()
    return calls.filter(seq >= seq.filter(is_different).max().fill_null(0).over("copy_id")).drop("answer")


def _item(channel: str) -> pl.Expr:
    """All of a trial's text on one log or transcript channel is read as one."""
    return pl.lit(channel).hash()


def _final(steps: pl.LazyFrame, n: int) -> pl.LazyFrame:
    if "tool" in steps.collect_schema():
        steps = steps.filter(~pl.col("tool").is_in(_ENDING_TOOLS).fill_null(False))
    bounds = steps.group_by("copy_id").agg(start=pl.col("seq").top_k(n).min(), n_texts=pl.len().clip(upper_bound=n))
    return steps.join(bounds.collect().lazy(), on="copy_id").filter(pl.col("seq") >= pl.col("start")).drop("start")


def _own_words(raised: pl.DataFrame, tracebacks: pl.LazyFrame) -> pl.DataFrame:
    """Errors with their chained exceptions, and without what they quote. Each distinct one is worked out once.

    An exception's traceback is the one with its name, or else one that has no name.
    """
    if raised.is_empty():
        return raised
    chains = tracebacks.select("copy_id", "name", chain=unquoting.raised_in(pl.col("text"))).collect()
    chains = chains.filter(pl.col("chain") != "").group_by("copy_id", "name").agg(pl.col("chain").min())
    unnamed = chains.filter(pl.col("name").is_null()).select("copy_id", other="chain")
    parts = ("text", "name", "phase", "chain")
    raised = (
        raised.join(chains, on=["copy_id", "name"], how="left")
        .join(unnamed, on="copy_id", how="left")
        .with_columns(chain=pl.when(source="exception").then(pl.coalesce("chain", "other")))
        .with_columns(key=pl.struct(parts).hash())
    )
    errors = unquoting.with_error(raised.select("key", *parts).unique("key")).select("key", text="error")
    return raised.drop("text", "chain", "other").join(errors, on="key").drop("key")
