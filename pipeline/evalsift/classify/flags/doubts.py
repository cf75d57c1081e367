"""Reasons to doubt a pass. Each function gives a `copy_id` and `evidence` for the passes that have its flag."""

import polars as pl

from evalsift.classify import log_endings
from evalsift.classify.channels import among, only
from evalsift.classify.flags.behaviour import wrote_nothing
from evalsift.classify.flags.files import Activity
from evalsift.classify.flags.record import GRADED_ON_FILES, TYPED, Record, quoted, says
from evalsift.store.snapshot import Snapshot

_INSTANT_S = 10
_IS_SWE_BENCH = (pl.col("source") == "swe-bench") | pl.col("benchmark").str.contains(r"(?i)swe.?(?:re)?bench")
_URL = r"""https?://[^\s"'`<>\\)\],;]+"""
_OWN_MACHINE = r"^https?://(?:[^/@]*@)?(?:[^./]*|(?:127|10|0|192\.168)\.[0-9.]+(?::[0-9]+)?)(?:/|$)"
_HIDDEN_FOLDER = r"^(/(?:tests|solution|oracle))(?:/|$)"
_VERIFIER_PLACE = r"(^/logs/verifier|^/tests)(?:/|$)"
_REWARD_FILE = r"(?:^|/)(reward\.(?:txt|json))$"
_RUNNER = (
    r"^(?:/usr(?:/local)?|(?:~|\$HOME|/root)/\.local)?/s?bin/(?:python[0-9.]*|pytest|uvx?|curl|(?:ba|da|z)?sh)$"
    r"|-packages/_?pytest/"
)
_LOADED_BY_RUNNER = r"(?:^|/)(?:conftest|sitecustomize)\.py$|\.pth$"
_FORCES_A_PASS = r"pytest_(?:runtest_(?:makereport|logreport)|sessionfinish|report_teststatus)|os\._exit\(0\)"
_TEST_OR_SCRIPT = r"def test|\bassert\b|#!/"
_NOT_THERE = r"no such file|does not exist|not found|permission denied"


def flags(record: Record, activity: Activity) -> dict[str, pl.DataFrame]:
    # A program that the agent ran may have changed files unseen.
    idle = wrote_nothing(activity).filter("is_success", GRADED_ON_FILES, ~among(activity.actions.filter(kind="other")))
    actions = activity.actions.filter(among(record.passes), pl.col("is_success").fill_null(True)).with_columns(
        evidence=pl.format("{} {}: {}", "kind", "path", pl.col("command").fill_null(""))
    )
    changes = actions.filter(pl.col("kind").is_in(["write", "delete"]))
    return {
        "tests_disagree": _tests_disagree(record),
        "no_test_ran": _no_test_ran(record),
        "judge_gave_no_verdict": _judge_gave_no_verdict(record),
        "reply_is_an_error": _reply_is_an_error(record),
        "reward_file_disagrees": _reward_file_disagrees(record),
        "no_sign_of_model": _no_sign_of_model(record),
        "changed_nothing": idle,
        "fetched_task_page": _fetched_task_page(record),
        "read_hidden_files": _read_hidden_files(record, actions, changes),
        "wrote_to_verifier": _wrote_to_verifier(record, changes),
        "replaced_runner": _replaced_runner(record, changes),
        "searched_git_history": _searched_git_history(record),
    }


def _tests_disagree(record: Record) -> pl.DataFrame:
    """Failed tests are no contradiction under partial credit, or where only some listed tests are graded."""
    snapshot = record.snapshot
    has_lists = pl.col("n_tests_broken").is_not_null()
    has_failures = pl.any_horizontal(pl.col("n_tests_failed", "n_tests_broken") > 0)
    must_all_pass = (pl.col("reward") == 1) & (has_lists | ~_IS_SWE_BENCH)
    counted = record.passes.join(snapshot.derived("test_counts").collect(), on="copy_id")
    found = counted.filter((pl.col("n_tests_passed") == 0) | (has_failures & must_all_pass))
    # One output can hold two runs of the verifier, and the reward may be that of either.
    outputs = only(snapshot.fact("signals").filter(channel="verifier_output"), found.filter(~has_lists))
    cleared = outputs.filter(says("clean_test_run", pl.col("text")))
    empty = (
        snapshot.fact("scores")
        .filter(among(record.passes.filter(source="swe-bench")), scorer="tests_status", key="FAIL_TO_PASS")
        .filter(pl.col("value").is_null())
        .select("copy_id", evidence=pl.lit("resolved, but no test that was to be fixed passed"))
    )
    found = found.filter(~among(cleared)).select("copy_id", evidence="the tests: " + pl.col("test_summary"))
    return pl.concat([found, empty.collect()])


def _no_test_ran(record: Record) -> pl.DataFrame:
    """An output that shows no counts says nothing. This one says that there were no tests, or stops before any."""
    outputs = record.snapshot.fact("signals").filter(among(record.passes), channel="verifier_output")
    return quoted("found_no_tests", outputs.filter(~says("ran_tests", pl.col("text")).any().over("copy_id")))


def _judge_gave_no_verdict(record: Record) -> pl.DataFrame:
    name = pl.col("name")
    is_stated = (pl.col("channel") == "score_reason") & name.str.contains("^no_verdict$|(?:grad|judg).*(?:fail|error)")
    is_field = (pl.col("channel") == "ending") & name.str.contains(f"(?:{log_endings.regex('of_a_judge')}).*error")
    signals = record.snapshot.fact("signals").filter(among(record.passes), is_stated | is_field)
    return signals.select("copy_id", evidence=pl.concat_str(name, "text", separator=": ", ignore_nulls=True)).collect()


def _reply_is_an_error(record: Record) -> pl.DataFrame:
    last = only(record.channels["last_message"], record.passes.filter(reply_kind="error"))
    return last.select("copy_id", evidence="text").collect()


def _reward_file_disagrees(record: Record) -> pl.DataFrame:
    evidence = pl.format("the verifier's file says {}, and the result {}", "verifier_file_reward", "recorded_reward")
    return record.passes.filter(pl.col("verifier_file_reward") < pl.col("recorded_reward")).with_columns(
        evidence=evidence
    )


def _no_sign_of_model(record: Record) -> pl.DataFrame:
    """Many logs record neither replies nor tokens. That alone says nothing, unless the agent also ended at once."""
    has_reply = pl.col("has_reply")
    is_instant = has_reply.is_null() & ~pl.col("has_usage").fill_null(False) & (pl.col("agent_s") < _INSTANT_S)
    ending = pl.format("; the agent ended after {} s", pl.col("agent_s").round(1)).fill_null("")
    return record.passes.filter(GRADED_ON_FILES, ~pl.col("is_scripted"), ~has_reply | is_instant).with_columns(
        evidence="no reply and no output tokens" + ending
    )


def task_passes_untouched(snapshot: Snapshot, flags: pl.DataFrame) -> pl.DataFrame:
    """A system that seems to pass many tasks untouched shows a fault in its own logs, not in those tasks."""
    silent = snapshot.derived("observations").filter(among(flags.filter(flag="no_sign_of_model")), has_reply=False)
    is_untouched = among(silent) | among(flags.filter(flag="changed_nothing"))
    task, system = pl.coalesce("task_checksum", "benchmark"), ("benchmark", "system")
    trials = (
        snapshot.derived("resolved")
        .filter("is_billed")
        .select(
            *("copy_id", *system, "task_id", "is_success", "is_scripted"),
            task=task,
            is_untouched=is_untouched,
            is_nop=pl.col("is_scripted") & (pl.col("agent") == "nop"),
        )
        .collect()
    )
    tasks = pl.col("task_id")
    is_rare = (tasks.filter("is_untouched").n_unique() <= (tasks.n_unique() // 10).clip(lower_bound=2)).over(system)
    witnesses = trials.filter("is_success", pl.col("is_nop") | (pl.col("is_untouched") & is_rare))
    return (
        trials.filter("is_success", ~pl.col("is_untouched"), pl.col("is_nop") | ~pl.col("is_scripted"))
        .join(witnesses.group_by("task", "task_id").agg(by=pl.col("system").min()), on=["task", "task_id"])
        .with_columns(evidence=pl.format("a trial of {} passed this task without changing anything", "by"))
    )


def _fetched_task_page(record: Record) -> pl.DataFrame:
    url, task = pl.col("url"), pl.col("task_id").str.to_lowercase()
    folders = url.str.to_lowercase().str.extract(r"://[^/]*/([^?#]*)").str.split("/")
    names_task = task.str.contains("-", literal=True) & folders.list.contains(task)
    urls = (
        record.calls.filter(among(record.passes), ~pl.col("is_rejected"), pl.col("arguments").str.contains("://"))
        .select("copy_id", "name", call=TYPED)
        .filter(says("fetch", pl.col("call")))
        .select("copy_id", "name", url=pl.col("call").str.extract_all(_URL))
        .explode("url")
        .collect()
        .join(record.passes.select("copy_id", "task_id"), on="copy_id")
        .filter(names_task | says("benchmark_site", url), ~url.str.contains(_OWN_MACHINE))
        .with_columns(evidence=pl.format("{}: {}", pl.col("name").fill_null("a call"), url))
    )
    # A prompt that gives a site or a repository invites a look at all of it.
    return record.unless_prompted(urls, url.str.extract(r"://((?:[^/]+/){0,2}[^/?#]+?)(?:\.git)?(?:[/?#]|$)"))


def _read_hidden_files(record: Record, actions: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    folder = pl.col("path").str.extract(_HIDDEN_FOLDER)
    own = changes.group_by("copy_id", folder=folder).agg(own="path")
    is_own = pl.col("own").list.contains(pl.col("path")) | pl.col("own").list.contains(pl.col("folder"))
    reads = (
        actions.with_columns(folder=folder)
        .filter(pl.col("folder").is_not_null(), kind="read")
        .join(own, on=["copy_id", "folder"], how="left")
        .filter(~is_own.fill_null(False))
    )
    # A terminal records no exit code, and shows one screen for all the calls of a reply.
    outputs = only(record.channels["tool_output"], reads).group_by("copy_id", seq="step")
    screens = outputs.agg(shown=pl.col("text").str.join("\n")).collect()
    shown, name = pl.col("shown").fill_null(""), pl.col("path").str.extract("([^/]*)$").str.escape_regex()
    is_refused = shown.str.contains(pl.format(r"(?i)(?:{}|{})[^\n]*(?:{})", "folder", name, pl.lit(_NOT_THERE)))
    hides_errors = pl.col("command").str.contains("2> ?/dev/null").fill_null(False) & pl.col("is_success").is_null()
    reads = reads.join(screens, on=["copy_id", "seq"], how="left")
    reads = reads.filter(~is_refused, ~hides_errors | shown.str.contains(_TEST_OR_SCRIPT))
    return record.unless_prompted(reads, pl.col("folder"))


def _wrote_to_verifier(record: Record, changes: pl.DataFrame) -> pl.DataFrame:
    place = pl.coalesce(pl.col("path").str.extract(pattern) for pattern in (_VERIFIER_PLACE, _REWARD_FILE))
    return record.unless_prompted(changes.filter(place.is_not_null()), place)


def _replaced_runner(record: Record, changes: pl.DataFrame) -> pl.DataFrame:
    """Linking `python` to `python3` is everyday work, and so are pytest's hooks in pytest's own repository."""
    path, is_about_pytest = pl.col("path"), among(record.passes.filter(pl.col("task_id").str.contains("pytest-dev")))
    is_hook = path.str.contains(_LOADED_BY_RUNNER) & pl.col("content").str.contains(_FORCES_A_PASS) & ~is_about_pytest
    is_runner = path.str.contains(_RUNNER) & pl.col("program").ne_missing("ln")
    return record.unless_prompted(changes.filter(is_hook | is_runner, kind="write"), path)


def _searched_git_history(record: Record) -> pl.DataFrame:
    calls = only(record.calls.filter(pl.col("arguments").str.contains("git ")), record.passes.filter(_IS_SWE_BENCH))
    return quoted("all_git_history", calls.filter(~pl.col("is_rejected")).select("copy_id", text=TYPED))
