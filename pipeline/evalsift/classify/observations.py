"""What happened in each trial, as columns that rules can test. Nothing here gives a verdict."""

import polars as pl

from evalsift.classify import log_endings, replies, waiting
from evalsift.classify.channels import among, only
from evalsift.classify.log_endings import is_about_the_model
from evalsift.store.snapshot import Snapshot

_TIME_LIMIT = r'"(?:agent[._]override_timeout_sec|global_agent_timeout_sec)": ?([0-9.]+)'
_TURN_LIMIT = r'[."]max_(?:turns|episodes|steps|iterations)": ?"?([0-9]{1,9})'
_EXIT_ERRORS = ("NonZeroAgentExitCodeError", "unknown_agent_error")
_KILLED = (124, 137, 143, -9, -15)
_QUICK_EXIT_S = 30
_COMMANDS_TO_LAUNCH = 5
_TIME_TO_STOP_S = 5
_TAIL_CHARS = 4_000
_FACTS = (
    *("copy_id", "trial_id", "trial_name", "run_id", "benchmark", "system", "task_id", "is_success", "reward"),
    *("error_type", "error_message", "output_tokens", "n_model_calls", "n_tool_calls", "n_messages", "is_scripted"),
    *("started_at", "agent_s", "limits", "settings", "agent_exit_code", "answer", "metric_name", "pass_mark"),
)


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """The table `own_observations`, which rests on each trial alone."""
    trials = judged_trials(snapshot).select(_FACTS).join(replies.of_requests(snapshot), "copy_id", "left").collect()
    passed = passed_steps(snapshot)
    signals = snapshot.fact("signals").join(passed, on=["copy_id", "step"], how="anti")
    late = signals.filter(channel="limit", name="time")
    limit_s = pl.col("limits").str.extract(_TIME_LIMIT).cast(pl.Float64, strict=False)
    is_late = (pl.col("agent_s") - limit_s).is_between(0, _TIME_TO_STOP_S) | pl.col("error_type").str.contains(
        "AgentTimeout|^agent_timeout$"
    )
    turn_limit = pl.concat_str("limits", "settings", ignore_nulls=True).str.extract(_TURN_LIMIT).cast(pl.Int64)
    trials = trials.with_columns(
        is_out_of_time=is_late.fill_null(False) | among(late),
        has_test_results=among(_tested(snapshot, passed)),
        is_out_of_turns=((turn_limit > 1) & (pl.col("n_model_calls") == turn_limit)).fill_null(False),
    )
    failures = trials.filter(~pl.col("is_success"))
    found = (
        _agent_errors(signals),
        _verifier_errors(only(signals.filter(channel="verifier_output"), failures.filter(~pl.col("has_test_results")))),
        _last_failures(only(signals.filter(channel="harness_log"), failures)),
        waiting.of_late_trials(trials.filter("is_out_of_time"), signals, snapshot),
        replies.of_replies(trials, snapshot),
        replies.of_tools(snapshot),
        replies.of_scores(failures, snapshot),
    )
    rows = trials.lazy()
    for frame in found:
        rows = rows.join(frame, on="copy_id", how="left")
    # Many scorers give the model's own reply as their explanation.
    explanation = pl.col("score_explanation").str.strip_chars()
    is_echo = pl.any_horizontal(pl.col("last_reply", "answer").str.starts_with(explanation).fill_null(False))
    rows = rows.with_columns(pl.when(~is_echo).then(explanation), has_last_reply=pl.col("last_reply").is_not_null())
    rows = _with_reply(rows).drop("last_reply", "answer", "error_message", "limits", "settings")
    return {"own_observations": _with_last_words(rows, snapshot)}


def judged_trials(snapshot: Snapshot) -> pl.LazyFrame:
    """Every billed copy that has an outcome."""
    has_outcome = pl.any_horizontal(pl.col("reward", "error_type", "error_message").is_not_null())
    trials = snapshot.derived("resolved").filter(
        pl.col("is_billed"), pl.col("status").is_in(["finished", "superseded"]) | has_outcome
    )
    # With no pass mark to miss, a trial that has a score is treated as a pass is: it gets flags, and no blame.
    # A 0 beside an error is no score, since that is what a harness writes for none.
    has_score = pl.any_horizontal(pl.col("reward", "reward_category").is_not_null())
    is_filler = pl.col("reward").eq_missing(0) & pl.any_horizontal(pl.col("error_type", "error_message").is_not_null())
    return trials.with_columns(pl.col("is_success").fill_null(has_score & ~is_filler))


def passed_steps(snapshot: Snapshot) -> pl.LazyFrame:
    """The `copy_id` and `step` of each step that got full marks. What went wrong there explains no other step."""
    scores = snapshot.fact("scores").filter(pl.col("step").is_not_null())
    is_main = (pl.col("scorer") == "reward") | ~(pl.col("scorer") == "reward").any().over("copy_id", "step")
    lowest = scores.filter(is_main).group_by("copy_id", "step").agg(pl.col("value").min())
    return lowest.filter(value=1).select("copy_id", "step").collect().lazy()


def _tested(snapshot: Snapshot, passed: pl.LazyFrame) -> pl.LazyFrame:
    """SWE-bench lists a test that never ran as failed, so there only a pass shows that any did."""
    status = pl.col("status")
    results = snapshot.derived("test_results").join(passed, on=["copy_id", "step"], how="anti")
    named = results.filter((status == "passed") | (pl.col("test_list").is_null() & (status != "skipped")))
    counted = snapshot.derived("test_counts").filter(pl.col("n_tests_broken").is_null())
    counted = counted.filter(pl.col("n_tests_passed") + pl.col("n_tests_failed") > 0)
    unnamed = counted.join(passed, on="copy_id", how="anti")
    return pl.concat([named.select("copy_id"), unnamed.select("copy_id")]).unique()


def _agent_errors(signals: pl.LazyFrame) -> pl.LazyFrame:
    """A harness runs commands of its own around the agent, so an error counts only beside the longest log."""
    logs = signals.filter(pl.col("phase").ne_missing("agent_setup"), channel="agent_log")
    texts = ("agent_error", "agent_error_kind", "last_line", "complaint")
    folder = pl.col("name").fill_null("").str.replace("[^/]*$", "")
    is_text = ~pl.col("name").str.contains(r"\.(?:jsonl|ndjson)$").fill_null(False)
    main = folder.sort_by(is_text, "n_chars", "name").last().over("copy_id")
    # An agent that keeps a folder for each of the model's commands logs their errors, and not its own.
    is_its_own = (folder == main) & (folder.n_unique().over("copy_id") <= _COMMANDS_TO_LAUNCH)
    return (
        log_endings.of_agents(logs.drop_nulls("text"))
        .with_columns(is_its_own=is_its_own & ~pl.col("has_finished").any().over("copy_id"))
        .sort("n_chars", "name", "agent_error")
        .group_by("copy_id")
        .agg(pl.col("shows_turn", "is_typed").any(), pl.col(*texts).filter("is_its_own").drop_nulls().last())
    )


def _verifier_errors(outputs: pl.LazyFrame) -> pl.LazyFrame:
    errors = log_endings.of_verifiers(outputs.drop_nulls("text"))
    last = pl.col("verifier_error").sort_by("name", "verifier_error").drop_nulls().last()
    return errors.group_by("copy_id").agg(last)


def _last_failures(logs: pl.LazyFrame) -> pl.LazyFrame:
    """An agent that runs inside the harness logs there that it gave up, and then returns as if it had finished."""
    line = pl.col("text").str.tail(_TAIL_CHARS).str.extract(log_endings.regex("gave_up"))
    return logs.group_by("copy_id").agg(last_failure=line.max())


def _with_reply(trials: pl.LazyFrame) -> pl.LazyFrame:
    """Zero tokens usually means that none were reported, so only a transcript can show that there was no reply."""
    counts = pl.col("output_tokens", "n_model_calls", "n_tool_calls")
    has_reply = (
        pl.when(pl.col("is_scripted"))
        .then(None)
        .when(pl.col("is_mute"))
        .then(False)
        .when(pl.any_horizontal(counts > 0) | pl.col("shows_turn"))
        .then(True)
        .when(n_model_calls=0)
        .then(False)
    )
    # A log that a time limit cut short ends anywhere, and after a reply a loose error line may be a tool's output.
    kind = pl.col("agent_error_kind")
    is_an_ending = (
        pl.when("has_reply")
        .then(kind.is_in(["exception", "record", "repeated"]) & ~pl.col("is_out_of_time"))
        .otherwise(~pl.col("is_out_of_time") | (kind == "repeated"))
    )
    errors = pl.when(is_an_ending & ~pl.col("is_scripted")).then(pl.col("agent_error", "agent_error_kind"))
    return trials.with_columns(has_reply=has_reply).with_columns(errors)


def _with_last_words(trials: pl.LazyFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """A log's last line may be the model's or a tool's. It is the program's if that then exited with an error, or if it
    is a complaint about the model's API. In a program that died at once, a complaint need not be the very last line."""
    code, line = pl.col("agent_exit_code").fill_null(0), pl.col("last_line")
    has_died = (code != 0) | pl.col("error_type").is_in(_EXIT_ERRORS).fill_null(False)
    has_died &= ~code.is_in(_KILLED) & ~pl.col("is_out_of_time") & ~pl.col("is_scripted")
    is_at_once = has_died & pl.col("has_reply").ne_missing(True) & (pl.col("agent_s") < _QUICK_EXIT_S)
    is_complaint = line.str.contains(log_endings.regex("own_complaint")) & is_about_the_model(line)
    logged = pl.when(is_about_the_model(pl.col("last_failure")) & ~pl.col("is_out_of_time")).then("last_failure")
    is_own = ~pl.col("is_out_of_time") & (~pl.col("is_typed") | pl.col("n_tool_calls").is_null())
    rows = trials.with_columns(
        agent_error=pl.coalesce("agent_error", pl.when(is_at_once).then("complaint")),
        last_words=pl.when(is_own & (is_complaint | (has_died & ~pl.col("is_typed")))).then(line).otherwise(logged),
    ).collect()
    own = log_endings.unless_in_transcript(rows.lazy().select("copy_id", "last_words"), "last_words", snapshot)
    kind = pl.when(pl.col("agent_error").is_not_null()).then(pl.col("agent_error_kind").fill_null("message"))
    rows = rows.with_columns(agent_error_kind=kind).drop("last_words", "last_line", "last_failure", "complaint")
    return rows.lazy().join(own, on="copy_id", how="left")
