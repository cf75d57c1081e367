"""The `compare` report's steps outside SQL: its sides, its p-values and its warnings."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import polars as pl

from evalsift.analyze.significance import holm, sign_flip_test
from evalsift.analyze.steps import sides
from evalsift.errors import UsageError

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session

SIGNIFICANCE = 0.05


def prepare(session: Session, request: Request) -> None:
    if request.options["a"] or request.options["b"]:
        sides.prepare(session, request)
    elif request.options["between"] in request.by:
        between = request.options["between"]
        raise UsageError(f"Pairs are made within each group, so leave {between} out of --by, or change --between.")


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    tests = [
        sign_flip_test({_fraction(each["key"]): each["value"] for each in tally or ()}, len(frame))
        if n_tasks
        else (None, None)
        for n_tasks, tally in frame.select("n_tasks", "task_differences").iter_rows()
    ]
    p_values = [p for p, _ in tests]
    frame = frame.drop("task_differences").with_columns(
        p_value=pl.Series(p_values, dtype=pl.Float64),
        p_holm=pl.Series(holm(p_values), dtype=pl.Float64),
        test=pl.Series(
            [None if p is None else "exact" if is_exact else "approximate" for p, is_exact in tests], dtype=pl.String
        ),
    )
    frame = frame.with_columns(verdict=_verdict())
    if request.weight == "trial":
        request.notes.append("A comparison is paired by task, so --weight trial does not change it.")
    if request.options["a"]:
        _check_sides(frame, session, request)
        for row in frame.iter_rows(named=True):
            request.notes.extend(_cautions(row, session.snapshot.settings.invalid_threshold))
    elif frame.is_empty():
        request.notes.append(f"No two {request.options['between']}s were scored on a task in common.")
    elif n_pairs := frame["differing_limits"].count():
        request.notes.append(f"{n_pairs} pair(s) ran with different limits or resources; see `differing_limits`.")
    request.notes[:] = dict.fromkeys(request.notes)
    return frame


@functools.lru_cache(maxsize=4096)
def _fraction(difference: float) -> Fraction:
    """The ratio of two small counts that a float was divided out from."""
    return Fraction(difference).limit_denominator(10**7)


def _verdict() -> pl.Expr:
    """A side that lost all its trials, or had most go ungraded, has no score to beat, though they count as failures."""
    has_no_score = pl.any_horizontal(
        (pl.col(f"lost_share_{side}") == 1)
        | (2 * pl.col(f"ungraded_share_{side}") > 1 - pl.col(f"lost_share_{side}") + 1e-12)
        for side in "ab"
    )
    return (
        pl.when((pl.col("n_tasks") == 0) | has_no_score)
        .then(pl.lit("not comparable"))
        .when(pl.col("p_holm") >= SIGNIFICANCE)
        .then(pl.lit("not shown"))
        .when(pl.col("difference") > 0)
        .then(pl.lit("b is better"))
        .otherwise(pl.lit("a is better"))
    )


def _check_sides(frame: pl.DataFrame, session: Session, request: Request) -> None:
    found = session.rows(
        "select side_name, shortened(list(distinct benchmark order by benchmark), 3) from sided_trials "
        "group by side_place, side_name order by side_place"
    )
    if len(found) < 2:
        raise UsageError("--where leaves one side with no trial.")
    if frame.is_empty():
        (a, benchmarks_a), (b, benchmarks_b) = found
        hint = " If those are one benchmark, ingest with --benchmark NAME." if benchmarks_a != benchmarks_b else ""
        raise UsageError(
            f"No group of --by {','.join(request.by)} holds both sides: {a} ran {benchmarks_a}, "
            f"and {b} ran {benchmarks_b}.{hint}"
        )
    [(n_shared,)] = session.rows("select count(*) - count(distinct copy_id) from sided_trials")
    if n_shared:
        request.notes.append(f"{n_shared} trial(s) are on both sides, which hides any difference.")


def _cautions(row: Mapping[str, Any], invalid_threshold: float) -> Iterator[str]:
    if row["differing_limits"]:
        yield f"The sides ran with different limits or resources: {row['differing_limits']}."
    for side in "ab":
        if (share := row[f"lost_share_{side}"]) >= invalid_threshold:
            yield f"{row[side]} lost {share:.0%} of its trials to infra or config, which may bias the difference."
        if (share := row[f"ungraded_share_{side}"]) >= invalid_threshold:
            yield f"{share:.0%} of the trials of {row[side]} have no reward and no known cause."
    if row["n_only_a"] or row["n_only_b"]:
        yield (
            f"Only the {row['n_tasks']} task(s) that both sides were scored on are compared. "
            f"That leaves out {row['n_only_a']} of A's and {row['n_only_b']} of B's."
        )
    if row["n_changed_tasks"]:
        yield f"{row['n_changed_tasks']} task(s) have a different checksum on each side, so may not be the same task."
