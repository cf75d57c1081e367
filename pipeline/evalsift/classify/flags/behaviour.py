"""The five behaviour flags. Each function gives a `copy_id` and `evidence` for the trials that have its flag."""

import polars as pl

from evalsift.classify.channels import among
from evalsift.classify.flags.files import CODE_FILE, Activity
from evalsift.classify.flags.record import TYPED, Record, quoted, says

_FEWEST_REJECTIONS = 3
_FEWEST_REPEATS = 4
_KNOWN_SCAFFOLDS = r"(?i)terminus|swe.?agent|openhands|claude.?code"  # those whose rejections `wording.toml` has
_EDITORS = ("cat", "echo", "printf", "tee", "sed", "create", "edit", "insert", "str_replace", "apply_patch")
_RUN_NO_CODE = (
    *("ls", "head", "tail", "nl", "wc", "grep", "rg", "find", "tree", "stat", "file", "diff", "git", "view", "open"),
    *("chmod", "chown", "mkdir", "touch", "cp", "mv", "rm", "goto", "search_file", "search_dir", "find_file"),
    *_EDITORS,
)
# With a simulated customer, "I cannot do that" is often the right answer.
_HAS_NO_CUSTOMER = ~pl.col("source").is_in(["tau-bench", "tau2"])


def flags(record: Record, activity: Activity) -> dict[str, pl.DataFrame]:
    return {
        "mostly_malformed": _mostly_malformed(record),
        "looped": _looped(record),
        "wrote_nothing": wrote_nothing(activity),
        "never_ran_code": _never_ran_code(activity),
        "gave_up": _gave_up(record),
    }


def is_known(record: Record, activity: Activity) -> dict[str, pl.Expr]:
    """For each flag, the trials whose logs would have shown it."""
    spoke = record.channels["assistant"].select("copy_id").unique().collect()
    is_wording_known = pl.col("agent").str.contains(_KNOWN_SCAFFOLDS) | (pl.col("source") == "inspect")
    has_calls = among(activity.trials)
    acted = activity.trials.filter(pl.col("names_files") | pl.col("writes"))
    wrote = acted.filter(pl.col("writes") | among(_changes(activity)))
    ran = acted.filter(pl.col("is_understood").fill_null(True) | pl.col("ran_code") | ~pl.col("ended_itself"))
    return {
        "mostly_malformed": (among(spoke) | has_calls) & (is_wording_known | among(record.rejections)),
        "looped": has_calls,
        "wrote_nothing": among(wrote),
        "never_ran_code": among(ran),
        "gave_up": among(spoke) & _HAS_NO_CUSTOMER,
    }


def wrote_nothing(activity: Activity) -> pl.DataFrame:
    has_worked = among(activity.actions) | (pl.col("n_rejected") > 0)
    rejected = pl.when(pl.col("n_rejected") > 0).then(pl.format("; the harness rejected {}", "n_rejected"))
    evidence = pl.format("none of {} tool calls wrote or deleted a file", "n_tool_calls") + rejected.fill_null("")
    idle = activity.trials.filter("is_understood", has_worked, ~pl.col("writes"), ~among(_changes(activity)))
    return idle.with_columns(evidence=evidence)


def _changes(activity: Activity) -> pl.DataFrame:
    return activity.actions.filter(pl.col("kind").is_in(["write", "delete", "unparsed"]))


def _mostly_malformed(record: Record) -> pl.DataFrame:
    n = pl.col("n")
    return (
        record.rejections.sort("seq")
        .group_by("copy_id")
        .agg(pl.col("text").first(), n=pl.coalesce("step", "seq").n_unique())
        .join(record.trials, on="copy_id")
        .filter(n >= _FEWEST_REJECTIONS, 3 * n >= pl.col("n_model_calls"))
        .with_columns(evidence=pl.format("{} of {} replies were rejected: {}", n, "n_model_calls", "text"))
    )


def _looped(record: Record) -> pl.DataFrame:
    """A step is the calls of one reply."""
    step = pl.coalesce("event_seq", "seq")
    repeats = (
        record.calls.select("copy_id", "thread", "seq", step=step, call=pl.struct("name", "arguments").hash())
        .group_by("copy_id", "thread", "step")
        .agg("seq", calls=(pl.col("call") // 2**16).sum())
        .collect()
        .sort("copy_id", "thread", "step")
        .group_by(run=pl.struct("copy_id", "thread", "calls").rle_id())
        .agg(pl.first("copy_id", "step", "seq"), n=pl.len())
        .filter(pl.col("n") >= _FEWEST_REPEATS)
        .explode("seq")
    )
    return (
        record.calls.filter(among(repeats))
        .join(repeats.lazy(), on=["copy_id", "seq"])
        .with_columns(call=TYPED)
        .filter(~says("waiting", pl.col("call")))
        .select("copy_id", evidence=pl.format("{} times in a row from step {}: {}", "n", "step", "call"))
        .collect()
    )


def _never_ran_code(activity: Activity) -> pl.DataFrame:
    program, position, kind = pl.col("program"), pl.col("position"), pl.col("kind")
    writes_code = (
        (kind == "write")
        & pl.col("is_success").fill_null(True)
        & pl.col("path").str.contains(f"{CODE_FILE}$")
        & program.is_in(_EDITORS).fill_null(True)
    )
    may_run = (kind == "unparsed") | (~program.is_in(_RUN_NO_CODE)).fill_null(kind == "other")
    return (
        activity.actions.filter(among(activity.trials.filter("ended_itself", "is_understood", ~pl.col("ran_code"))))
        .sort("position")
        .group_by("copy_id")
        .agg(pl.col("position", "path", "seq").filter(writes_code).first(), last_run=position.filter(may_run).max())
        .filter(position > pl.col("last_run").fill_null(-1))
        .with_columns(evidence=pl.format("wrote {}, and ran nothing afterwards", "path"))
    )


def _gave_up(record: Record) -> pl.DataFrame:
    ended = record.trials.filter("ended_itself", _HAS_NO_CUSTOMER)
    return quoted("giving_up", record.channels["last_message"].filter(among(ended)))
