"""`compare`: which pairs are compared, and whether a difference is more than chance."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.sides import on_side
from evalsift.analyze.significance import SIGNIFICANCE, holm, sign_flip_test
from evalsift.analyze.steps.options import flips
from evalsift.errors import UsageError
from evalsift.wording import counted, suggest

APPLIES_TOP = True
MOST_PAIRS = 100_000
MOST_TASK_PAIRS = 100_000_000
_LEADING = "and grp in (select grp from group_scores where policy = $policy and n_trials > 0 and place <= $n_top)"
_EVERY_SIDE = """
select copy_id, 0 as side_place, struct_extract(struct_pack(system, run, model, agent), $between) as side_name
from selected
where side_name is not null
"""
_MIXED_DIRECTIONS = (
    "select 1 from selected where is_counted group by grp having min(is_lower_better) < max(is_lower_better)"
)
_WORK = """
select
    (select sum(n * (n - 1) // 2) from (select count(distinct side) as n from side_counts group by grp)),
    (select sum(n * (n - 1) // 2) from (select count(*) as n from side_counts group by grp, benchmark, task_id))
"""


def prepare(session: Session, request: Request) -> None:
    between, against = request.options["between"], request.options["against"]
    rivals = [against] if against and isinstance(against, str) else list(against)
    session.set(rivals=rivals)
    if "benchmark" not in request.by and session.rows(_MIXED_DIRECTIONS):
        raise UsageError("Lower is better on only some of these benchmarks. Add benchmark to --by, or give --where.")
    if request.options["a"] or request.options["b"]:
        if against or request.top:
            raise UsageError("--against and --top choose among all pairs, so they do not go with A and B.")
        flips(session, request)
        return
    if between in request.by:
        raise UsageError(f"Pairs are made within each group, so leave {between} out of --by, or change --between.")
    if request.top:  # the others are left out before any test, so that the correction is over the rows printed
        session.select((*request.by, between), request.where)
    sides = session.frame(_EVERY_SIDE + _LEADING * bool(request.top))
    session.select(request.by, request.where)
    session.register("sides", sides)
    known = sides["side_name"].unique().to_list()
    for name in sorted(set(rivals) - set(known)):
        raise UsageError(f"No selected {between} is called {name!r}.{suggest(name, known)}")
    [(n_pairs, n_task_pairs)] = session.rows(_WORK)
    if n_pairs and not rivals and (n_pairs > MOST_PAIRS or n_task_pairs > MOST_TASK_PAIRS):
        raise UsageError(
            f"That is {n_pairs:,} pairs of {between}s, and {n_task_pairs:,} pairs of results at a task; the limits are "
            f"{MOST_PAIRS:,} and {MOST_TASK_PAIRS:,}. Choose fewer with --top N or --where, or give --against NAME."
        )


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    """Fills in the p-values and the verdict. A pair with no task in common has no test."""
    if request.options["a"] and not request.options["allow_unshared"]:
        _check_sides(frame, session, request)
    tests = [
        sign_flip_test(_tally(gains or ()), len(frame)) if n_tasks else (None, None)
        for n_tasks, gains in frame["n_tasks", "gains"].iter_rows()
    ]
    p_values = [p for p, _ in tests]
    kinds = [None if p is None else "exact" if is_exact else "approximate" for p, is_exact in tests]
    frame = frame.with_columns(
        p_value=pl.Series(p_values, dtype=pl.Float64),
        p_holm=pl.Series(holm(p_values), dtype=pl.Float64),
        test=pl.Series(kinds, dtype=pl.String),
    )
    lacks_score = _lacks_score(frame, session, request, "a") | _lacks_score(frame, session, request, "b")
    verdict = (
        pl.when((pl.col("n_tasks") == 0) | lacks_score)
        .then(pl.lit("not comparable"))
        .when(pl.col("p_holm") >= SIGNIFICANCE)
        .then(pl.lit("not shown"))
        .when((pl.col("difference") > 0) != pl.col("is_lower_better"))
        .then(pl.lit("b is better"))
        .otherwise(pl.lit("a is better"))
    )
    return frame.drop("gains").with_columns(verdict=verdict)


def _tally(entries: Sequence[dict[str, Any]]) -> Counter[Fraction]:
    tally: Counter[Fraction] = Counter()
    for entry in entries:
        tally[_fraction(entry["key"])] += entry["value"]
    return tally


@functools.lru_cache(maxsize=4096)
def _fraction(difference: float) -> Fraction:
    """The ratio of two small counts that a float was divided out from. Any other float stands as it is."""
    ratio = Fraction(difference).limit_denominator(10**4)
    return ratio if math.isclose(ratio, difference, rel_tol=1e-12) else Fraction(difference)


def _lacks_score(frame: pl.DataFrame, session: Session, request: Request, side: str) -> pl.Expr:
    """Whether the leaderboard would show no score for this side. Only one with few results can lack a score."""
    if not (frame[f"lost_share_{side}"] + frame[f"ungraded_share_{side}"] >= 0.5).any():
        return pl.lit(False)
    between = request.options["between"]
    if request.options["a"]:
        session.select(request.by, on_side("ab".index(side) + 1, request.where))
    else:
        session.select((*request.by, between), request.where)
    groups = session.frame("select unnest(grp) from group_scores where policy = $policy and not has_score")
    session.select(request.by, request.where)
    groups = groups if request.options["a"] else groups.rename({between: side})
    marked = groups.with_columns(lacks_score=True)
    return pl.lit(
        frame.join(marked, groups.columns, "left", nulls_equal=True, maintain_order="left")["lacks_score"].is_not_null()
    )


def _check_sides(frame: pl.DataFrame, session: Session, request: Request) -> None:
    found = session.rows(
        "select side_name, shortened(list(distinct benchmark order by benchmark), 3) from side_counts "
        "group by side_place, side_name order by side_place"
    )
    if len(found) < 2:
        raise UsageError("One side has no finished trial, or --where leaves it none.")
    if frame.is_empty():
        (a, benchmarks_a), (b, benchmarks_b) = found
        hint = " If those are one benchmark, ingest with --benchmark NAME." if benchmarks_a != benchmarks_b else ""
        raise UsageError(
            f"No group of --by {','.join(request.by)} holds both sides: {a} ran {benchmarks_a}, "
            f"and {b} ran {benchmarks_b}.{hint}"
        )


def notes(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if request.options["a"]:
        [(n_shared,)] = session.rows(
            "select count(*) - count(distinct copy_id) from sides semi join counted_trials($policy) using (copy_id)"
        )
        if n_shared:
            yield f"The two sides share {counted(n_shared, 'trial')}, which hides any difference."
        threshold = session.snapshot.settings.invalid_threshold
        yield from dict.fromkeys(note for row in frame.to_dicts() for note in _cautions(row, threshold))
    elif frame.is_empty():
        yield f"No two {request.options['between']}s were scored on a task in common."
    elif n_pairs := frame["differing_limits"].count():
        yield f"{counted(n_pairs, 'pair')} ran with different limits or resources; see `differing_limits`."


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
            f"This compares only the {counted(row['n_tasks'], 'task')} that both sides were scored on. "
            f"That leaves out {row['n_only_a']} of A's and {row['n_only_b']} of B's."
        )
    if row["n_changed_tasks"]:
        yield f"The sides have different checksums for {counted(row['n_changed_tasks'], 'task')}, which may differ."
