"""The line of a failure's logs that says most about how it ended. Each trial is read by itself.

Which of a verifier's complaints is telling depends on what other trials print, so `groups.py` chooses among them.
"""

import polars as pl

from evalsift.classify.channels import among, only
from evalsift.classify.observations import judged_trials
from evalsift.store.snapshot import Snapshot

COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
COMPLAINT = (
    r'(?m)^(?:E: |(?:[^\n]*[ \[("])?(?i-u:error|err!|fail|failed|failure|fatal|not found|no such|cannot|can\x27t'
    r"|could not|unable|denied|no module|not set|does not exist|timed out|killed|segmentation fault|refused|invalid"
    r'|missing)(?:[ :\])",.!\r]|$))[^\n]*'
)
"""A line with a word for trouble."""
NOT_A_COMPLAINT = (
    r"(?i-u)^[[:punct:] ]*(?:warn|w: |debconf|update-alternatives|invoke-rc|\+ |=+ |_+ |raise |except|if |echo |#|hint"
    r"|note|bash: cannot set terminal)|No reward file found|^!{3}|\b0 (?:errors?|failed)"
)
"""Warnings, banners, and a script's own source."""
_RAISED = r"(?m)(?:^(?:E +)?|\]: |╯)(?:[[:word:]]+\.)*[A-Z][[:word:]]*(?:Error|Exception)(?::[^\n]*|\r?$)"
# Errors that say only that something else happened.
_TIMEOUT, _VERIFIER_TIMEOUT = r"(?i)^agent_?timeout", r"(?i)^(?:verifier|test)_?timeout"
_NO_REWARD = r"(?i)^(?:RewardFile|VerifierOutputParse|parse_error|unknown_agent_error|unknown$)"
_KILLED = (137, 143)
_INSTANT_S = 10
_MOST_COMPLAINTS = 30
_CHARS = 100
_MASKS = (
    (r"^\[[^\]]*\] *|^[0-9][0-9:.,TZ /-]{7,}", ""),
    (r"(?-u)\b(?:[a-z_]\w*\.)+([A-Z]\w*(?:Error|Exception))", "$1"),
    (r"https?://([^/ '\"]+)[^ '\"]*", "$1"),
    (r"(?-u)(?:[\w.~<>-]*/[\w.@+<>-]+){2,}/?|\B/[\w.<>-]+\.\w+|[\w<>-]+/[\w<>-]+\.\w+", "<path>"),
    (r"^(Command failed \(exit [0-9]+\)):.*", "$1"),
    # An HTTP status or an exit code tells errors apart, so it is shielded from the next two.
    (r"(?i-u)\b(code|status|exit|http|errno|error)([ :=\"']{1,4})([0-9]{1,3})\b", "${1}${2}keep${3}keep"),
    (r"(?-u)\b(?:[0-9a-f]{8}-[0-9a-f-]{27}\b|0x[0-9a-f]+|[0-9a-f]{7,}\b)|__[A-Za-z0-9]{7}\b", "#"),
    (r"(?-u)\b(?:[\w-]*[0-9][\w-]{11,}|[\w-]{11,}[0-9][\w-]*)|-?\b[0-9]+(?:[.,:][0-9]+)*(?:e-?[0-9]+)?", "#"),
    (r"keep([0-9]+)keep", "$1"),
)
_VALUES = r"""(?-u:\B)(?:'[^']*'|"[^"]*")(?-u:\B)|\[[^\]]*(?:\]|$)|\{[^}]*(?:\}|$)"""


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """One row per failure: its `signature` and `signature_kind`, and the `complaints` that may outrank them."""
    observed = snapshot.derived("observations").select(
        "copy_id", "has_reply", "is_out_of_time", "has_test_results", "agent_error", "score_explanation"
    )
    trials = (
        judged_trials(snapshot)
        .filter(~pl.col("is_success"))
        .select(
            *("copy_id", "task_id", "reward", "is_scripted", "agent_s", "agent_exit_code", "error_message"),
            error_type=pl.col("error_type").fill_null(""),
        )
        .join(observed, on="copy_id")
        .join(snapshot.derived("test_counts"), on="copy_id", how="left")
        .collect()
    )
    rows = trials.lazy()
    for lines in _lines_of_logs(snapshot, trials):
        rows = rows.join(lines, on="copy_id", how="left")
    return {"signatures": _signed(rows.collect()).lazy()}


def complaints(text: pl.Expr) -> pl.Expr:
    line = pl.element().str.strip_chars()
    found = text.str.extract_all(COMPLAINT).list.eval(line.filter(~line.str.contains(NOT_A_COMPLAINT)))
    return found.list.head(_MOST_COMPLAINTS)


def masked(line: pl.Expr) -> pl.Expr:
    """A line without what differs between two trials that ended alike: the task's name, paths, ids and numbers."""
    task = pl.col("task_id")
    line = line.str.head(600).str.replace_all(r"\s+", " ").str.strip_chars()
    # A task called `1` or `test` is not what that word means in a message. `replace` takes no column of patterns.
    is_distinct = task.str.contains(r"^.{4,}$") & task.str.contains(r"[-_./0-9]")
    line = line.str.split(pl.when(is_distinct).then(task).otherwise(pl.lit("<task>"))).list.join("<task>")
    for pattern, mask in _MASKS:
        line = line.str.replace_all(pattern, mask)
    return line.str.head(_CHARS).str.strip_chars().str.strip_chars_end(".").replace("", None)


def _raised(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(_RAISED).list.eval(pl.element().str.replace(r"^(?:E +|\]: |╯)", ""))


def _end(text: pl.Expr, n_lines: int) -> pl.Expr:
    return text.str.strip_chars().str.split("\n").list.tail(n_lines).list.join("\n")


def _first_line(text: pl.Expr) -> pl.Expr:
    return text.str.extract(r"^\s*([^\n]+)")


def _lines_of_logs(snapshot: Snapshot, failures: pl.DataFrame) -> list[pl.LazyFrame]:
    """The few lines of each log from which a signature can come."""
    text, name = pl.col("text"), pl.col("name")

    def of(*channels: str, **lines: pl.Expr) -> pl.LazyFrame:
        rows = only(snapshot.fact("signals").filter(pl.col("channel").is_in(channels)), failures)
        rows = rows.with_columns(text.str.replace_all(COLOUR, "")).select("copy_id", "step", "name", **lines)
        first = next(iter(lines))
        return rows.sort("step", "name", first).group_by("copy_id").agg(pl.col(*lines).last(ignore_nulls=True))

    found = complaints(pl.when(among(failures.filter(~pl.col("has_test_results")))).then(text))
    failed = snapshot.derived("test_results").filter(among(failures), pl.col("status").is_in(["failed", "error"]))
    return [
        of(
            "verifier_output",
            last_line=_end(text, 40).str.extract_all(r"[^\n]*[A-Za-z]{3}[^\n]*").list.last(),
            pytest_error=text.str.extract(r"(?m)^E {3,}([[:word:].]*(?:Error|Exception)(?-u:\b)[^\n]*)"),
            pytest_line=text.str.extract(r"(?m)^E {3,}([^ \n][^\n]*)"),
            verifier_raised=_raised(_end(text, 40)).list.last(),
            complaints=pl.when(found.list.len() > 0).then(found),
        ),
        of("agent_log", agent_end=complaints(_end(text, 4)).list.last()),
        of("harness_log", "retry", harness_end=complaints(_end(text, 12)).list.last()),
        of("ending", ending=complaints(pl.format("{}: {}", name, text)).list.first()),
        of("limit", "stop_reason", limit=name),
        of("score_reason", score_reason=pl.concat_str(name, text, separator=": ", ignore_nulls=True)),
        failed.group_by("copy_id").agg(pl.col("test", "message").sort_by("test", "message").first()),
    ]


def _signed(trials: pl.DataFrame) -> pl.DataFrame:
    error, explanation = pl.col("error_type"), pl.col("score_explanation")
    message = pl.col("error_message").str.replace_all(COLOUR, "").str.strip_chars()
    # A message of several lines quotes a program's output, whose last error says more than its first line.
    quoted = pl.when(message.str.contains("\n", literal=True)).then(_end(message, 12))
    trials = trials.with_columns(
        root=pl.coalesce(
            pl.when(error.str.contains("NonZero")).then("agent_error"),
            *(found(quoted).list.last() for found in (_raised, complaints)),
            _first_line(message),
        ).str.strip_prefix(error + ": "),
        # A last line such as `Reward: 0` is no detail.
        last_line=pl.when(pl.col("last_line").str.count_matches("(?:^| )[A-Za-z]{2}") >= 3).then("last_line"),
        is_verifier_silent=pl.col("last_line").is_null(),
        told=pl.coalesce(
            *(found(explanation).list.first() for found in (_raised, complaints)),
            _first_line(explanation),
            "score_reason",
        ),
        assertion=pl.coalesce("pytest_line", _first_line(pl.col("message"))),
        test=pl.col("test").str.replace(r"^.*::", "").str.replace(r"\[.*| \(.*", "").str.head(_CHARS),
    )
    steps = [
        pl.when(applies).then(pl.struct(kind=pl.lit(kind), opening=pl.concat_str(opening), line=pl.concat_str(line)))
        for kind, applies, opening, line in _ladder()
    ]
    line, kind = pl.col("line"), pl.col("kind")
    # The values in an assertion differ from trial to trial. In any other error, the name is the finding.
    is_assertion = line.str.contains(r"^(?:[[:word:].]*AssertionError|assert )")
    is_untested = kind.is_in(["verifier", "limit", "scorer", "none"]) & ~pl.col("has_test_results")
    is_untested &= ~error.str.contains(_VERIFIER_TIMEOUT) & pl.col("pytest_error").is_null()
    return (
        trials.with_columns(step=pl.coalesce(steps))
        .unnest("step")
        .with_columns(line=pl.when(is_assertion).then(line.str.replace_all(_VALUES, "…")).otherwise(line))
        .select(
            "copy_id",
            signature=pl.concat_str(
                pl.col("opening").replace("", None), masked(line), separator=": ", ignore_nulls=True
            ),
            signature_kind=kind,
            complaints=pl.when(is_untested).then("complaints"),
        )
    )


def _ladder() -> list[tuple[str, pl.Expr, pl.Expr, pl.Expr]]:
    """The kind of each signature, when it applies, its opening words and its line. The first that applies decides."""
    c, say, no_line = pl.col, pl.lit, pl.lit(None, pl.String)
    error, code, is_tested = c("error_type"), c("agent_exit_code"), c("has_test_results")
    is_late = c("is_out_of_time") | error.str.contains(_TIMEOUT)
    is_telling = (error != "") | c("root").is_not_null()
    is_telling &= ~error.str.contains(f"{_TIMEOUT}|{_VERIFIER_TIMEOUT}|{_NO_REWARD}")
    is_mute = c("has_reply").not_().fill_null((c("agent_s") < _INSTANT_S) & ~c("is_scripted"))
    has_died = (code != 0) & ~is_late & c("limit").is_null()
    is_bare = c("assertion").str.contains(r"^(?:AssertionError:? ?)?(?:assert |$)") & c("test").is_not_null()
    fixed = (
        pl.when(c("n_tests_passed") == c("n_tests"))
        .then(say("fixed the issue"))
        .when(c("n_tests_passed") > 0)
        .then(say("fixed part of the issue"))
        .otherwise(say("fixed nothing"))
    ) + pl.when(c("n_tests_broken") > 0).then(say(", and broke other tests")).otherwise(say(""))
    graded = pl.when(error != "").then(error).when(c("reward").is_null()).then(say("no reward"))

    def quoting(kind: str, opening: str, line: pl.Expr, *when: pl.Expr) -> tuple[str, pl.Expr, pl.Expr, pl.Expr]:
        return kind, pl.all_horizontal(line.is_not_null(), *when), say(opening), line

    return [
        ("error", is_telling, error, c("root")),
        quoting("agent", "agent log", c("agent_error")),
        ("agent", has_died, pl.format("agent exited {}", code), pl.when(~code.is_in(_KILLED)).then("agent_end")),
        ("limit", is_mute & is_late, say("no reply until the time limit"), no_line),
        ("agent", is_mute, say("no reply"), pl.coalesce("agent_end", "ending")),
        quoting("harness", "harness", c("harness_end"), error.str.contains(_NO_REWARD), c("is_verifier_silent")),
        (
            "limit",
            error.str.contains(_VERIFIER_TIMEOUT),
            say("verifier timed out"),
            pl.when(~is_tested).then("last_line"),
        ),
        quoting("verifier", "verifier", pl.coalesce("pytest_error", "verifier_raised"), ~is_tested),
        quoting("verifier", "verifier ends", c("last_line"), ~is_tested, c("reward").is_null()),
        ("limit", is_late, say("agent timed out"), no_line),
        quoting("limit", "limit", c("limit")),
        ("test", is_tested & c("n_tests_broken").is_not_null(), fixed, no_line),
        quoting("test", "test", c("assertion"), is_tested, ~is_bare),
        ("test", is_tested & c("test").is_not_null(), "failed " + c("test"), no_line),
        quoting("harness", "ended", c("ending")),
        quoting("scorer", "scorer", c("told")),
        quoting("verifier", "verifier ends", c("last_line")),
        ("none", say(True), graded.otherwise(say("low reward")) + ", and no detail", no_line),
    ]
