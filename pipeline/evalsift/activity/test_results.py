"""Each test's result: what a harness recorded as data, and what pytest printed."""

import polars as pl

from evalsift.store.snapshot import Snapshot

_PART = ("copy_id", "step")
_STATUSES = {"passed": "passed", "xfail": "passed", "xpass": "passed", "failed": "failed", "error": "error"}
_WORD = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
_NAME = r"[^\s:=]+::[^\s\[]+(?:\[[^\n]*?\](?: |$))?"
_REPORT = rf"(?m)^(?:(?:\[gw[0-9]+\] \[[ 0-9]+%\] )?(?:{_WORD}) {_NAME}.*|{_NAME} *(?:{_WORD}))"
_COUNT = "[0-9]+ (?:subtests )?[a-z]+"
_TOTALS = rf"(?m)^=* ?(?:{_COUNT}, )*{_COUNT} in [0-9.]+ ?s"
# A test may run pytest itself, and what that prints is shown as the test's captured output.
_INNER_SESSION = rf"(?m)^-+ Captured .*\n(?:[^=\n].*\n|\n)*=+ test session starts(?s:.*?){_TOTALS}"
# A terminal joins a line that fills its width to the next one.
_JOINED = rf"(===|\.\.\.)((?:{_WORD}) [^\s:]+::)"
_TERMINAL_CODE = r"\x1b\[[0-9;?]*[A-Za-z]|\r"
# Harbor and Terminal-Bench keep a task's tests in /tests/test_outputs.py, and each source spells that its own way.
_USUAL_PLACE = r"^(?:(?:\.\./)+tests/|/tests/|(?:tests/)?test_outputs?\.py::)(?:test_outputs?\.py::)?"
_NAMES_SHOWN = 3


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    outputs = snapshot.fact("signals").filter(channel="verifier_output")
    results, counts = results_of(outputs, snapshot.fact("recorded_tests"))
    return {"test_results": results.lazy(), "test_counts": counts.lazy()}


def results_of(outputs: pl.LazyFrame, recorded: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `test_results` and `test_counts`. Each trial, or step of one, takes its results from one source.

    The harness's own list comes first. CTRF folds a parametrised test into one, so it comes after pytest's output
    where that is of one session and names every test.
    """
    printed = _printed(outputs)
    named = (
        printed.select(*_PART, "is_whole", line="lines")
        .explode("line")
        .select(*_PART, *_reported(pl.col("line")), source=pl.lit("pytest"), rank=3 - 2 * pl.col("is_whole"))
    )
    rank = pl.when(source="harness").then(0).otherwise(2)
    # A file that could not be imported is listed like a test, but none of its tests ran.
    recorded = recorded.filter(~pl.col("test").str.contains(r"^[^:]*\.py(?: - .*)?$")).with_columns(rank=rank)
    results = (
        pl.concat([recorded.collect(), named], how="diagonal_relaxed")
        .filter(pl.col("rank") == pl.col("rank").min().over(_PART))
        .with_columns(pl.col("test").str.replace(_USUAL_PLACE, ""))
        .sort(pl.col("status") == "passed", "status", "message", nulls_last=True)
        .unique([*_PART, "test", "test_list"], keep="first")
        .sort(*_PART, "test_list", "test")
    )
    return results, _counts(results, printed)


def _printed(outputs: pl.LazyFrame) -> pl.DataFrame:
    """For each trial and step, the `lines` in which pytest names a result, and its own totals, from the fullest log."""
    text, totals = pl.col("text"), pl.col("totals")

    def total(words: str, sessions: pl.Expr = totals) -> pl.Expr:
        numbers = sessions.list.join(" ").str.extract_all(f"[0-9]{{1,9}} (?:{words})").list
        return numbers.eval(pl.element().str.split(" ").list.first().cast(pl.Int64)).list.sum()

    # Errors alone may be those of files that could not be imported.
    n_errors = pl.when(~text.str.contains("during collection|ERROR collecting")).then(total("error")).otherwise(0)
    test, status, _ = _reported(pl.element())
    n_named = pl.col("lines").list.eval(status + test).list.n_unique()
    # Sessions with the same totals are one session run again if, between them, they name only its failures.
    distinct = totals.list.eval(pl.element().str.replace(" in .*", "")).list.unique()
    named_failures = pl.col("lines").list.eval((status + test).filter(status.is_in(["failed", "error"])).unique())
    is_rerun = named_failures.list.len().is_between(1, total("failed|error", distinct))
    plain = text.str.replace_all(_TERMINAL_CODE, "").str.replace_all(_JOINED, "${1}\n${2}")
    return (
        outputs.select(*_PART, plain.str.replace_all(_INNER_SESSION, ""))
        .with_columns(lines=text.str.extract_all(_REPORT), totals=text.str.extract_all(_TOTALS))
        .with_columns(totals=pl.when(is_rerun).then(distinct).otherwise(totals))
        .select(
            *_PART,
            "lines",
            n_named=n_named,
            n_lines=pl.col("lines").list.len(),
            n_sessions=totals.list.len(),
            n_all=total("x?passed|x?failed|skipped") + n_errors,
            n_passed=total("x?passed|xfailed"),
            n_skipped=total("skipped"),
        )
        .filter((pl.col("n_named") > 0) | (pl.col("n_all") > 0))
        .with_columns(is_whole=(pl.col("n_sessions") == 1) & (pl.col("n_named") >= pl.col("n_all")))
        .sort("is_whole", "n_all", "n_named", "n_passed", descending=True)
        .unique(_PART, keep="first")
        .collect()
    )


def _reported(line: pl.Expr) -> list[pl.Expr]:
    word = pl.coalesce(line.str.extract(rf"^(?:\[.*?%\] )?({_WORD}) "), line.str.extract(f"({_WORD})$"))
    return [
        line.str.extract(f"({_NAME})").str.strip_chars().alias("test"),
        word.str.to_lowercase().replace_strict(_STATUSES, default="skipped").alias("status"),
        line.str.extract(f"{_NAME} ?- (.+)").str.head(2_000).alias("message"),
    ]


def _counts(results: pl.DataFrame, printed: pl.DataFrame) -> pl.DataFrame:
    """pytest's totals also count the tests that it does not name. A session that was cut short has no total."""
    status, is_counted = pl.col("status"), pl.col("test_list").ne_missing("pass_to_pass")
    has_failed = status.is_in(["failed", "error"])
    listed = results.group_by(_PART, maintain_order=True).agg(
        pl.col("source").first(),
        n_tests=is_counted.sum(),
        n_tests_passed=(is_counted & (status == "passed")).sum(),
        n_tests_failed=(is_counted & has_failed).sum(),
        n_tests_broken=pl.when(pl.col("test_list").is_not_null().any()).then((~is_counted & has_failed).sum()),
        failed=pl.col("test").filter(has_failed),
    )
    is_printed = pl.col("source").fill_null("pytest") == "pytest"
    is_total = is_printed & ~pl.col("is_whole") & (pl.col("n_all") > 0)
    # Where several sessions name all their tests, one that was run twice counts once.
    is_total &= (pl.col("n_sessions") == 1) | (pl.col("n_lines") < pl.col("n_all") - pl.col("n_skipped"))
    totals = {
        "n_tests": pl.col("n_all"),
        "n_tests_passed": pl.col("n_passed"),
        "n_tests_failed": pl.col("n_all") - pl.col("n_passed") - pl.col("n_skipped"),
    }
    failed, n_broken = pl.col("failed"), pl.col("n_tests_broken")
    others = pl.when(failed.list.len() > _NAMES_SHOWN).then(pl.format(" and {} more", failed.list.len() - _NAMES_SHOWN))
    summary = pl.concat_str(
        pl.format("passed {} of {}", "n_tests_passed", "n_tests").fill_null("no total"),
        pl.when(n_broken > 0).then(pl.format(", and broke {} that passed before", n_broken)),
        pl.when(failed.list.len() > 0).then("; failed " + failed.list.head(_NAMES_SHOWN).list.join(", ").str.head(300)),
        others,
        ignore_nulls=True,
    )
    return (
        listed.lazy()
        .join(printed.lazy().drop("lines"), on=_PART, how="full", coalesce=True, nulls_equal=True)
        .filter(~is_printed | (pl.col("n_sessions") > 0) | (pl.col("n_tests_failed") > 0))
        .with_columns(pl.when(is_total).then(value).otherwise(name).alias(name) for name, value in totals.items())
        .sort(_PART)
        .group_by("copy_id", maintain_order=True)
        .agg(
            pl.col(*totals).sum(),
            failed.list.explode(keep_nulls=False),
            has_total=(~is_printed | (pl.col("n_sessions") > 0)).all(),
            n_tests_broken=pl.when(n_broken.is_not_null().any()).then(n_broken.sum()),
        )
        .with_columns(pl.when("has_total").then(pl.col("n_tests", "n_tests_passed")))
        .select("copy_id", *totals, n_broken, test_summary=summary)
        .collect()
    )
