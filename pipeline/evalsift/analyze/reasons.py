"""The reasons for each group's status, in words."""

from collections.abc import Iterator
from types import SimpleNamespace

import polars as pl

from evalsift.wording import counted


def worded(frame: pl.DataFrame) -> pl.DataFrame:
    """`reasons` comes as each group's row of scores. It becomes all that counts against it, or null if nothing does."""
    texts = ["; ".join(_reasons(SimpleNamespace(**group))) or None for group in frame["reasons"]]
    return frame.with_columns(reasons=pl.Series(texts, dtype=pl.String))


def _reasons(group: SimpleNamespace) -> Iterator[str]:
    """`group` is a row of sql/scores/4_group_scores.sql."""
    if group.status == "unfinished":
        yield "a run is still going, or was stopped"
    n_unexplained = group.n_not_lost - group.n_results - group.n_categories
    if group.n_categories:
        yield "its scores are categories, and none is named as a pass"
    elif group.n_results == 0 and group.status != "unfinished":
        yield "nothing is scorable"
    if group.lacks_results and n_unexplained > 0:
        yield f"{n_unexplained} of {group.n_trials} trials have no reward and no known cause"
    if group.is_terminated:
        yield "ran out of quota (or the like), and no later trial worked"
    if group.is_invalid_in_full and not group.has_many_missing:
        yield "these tasks are a part of a score that is invalid as a whole"
    if group.has_many_missing or group.is_unfinished:
        fates = {
            "lost": group.n_lost,
            "unfinished": group.n_unfinished,
            "planned but not found": group.n_still_not_found,
        }
        fate = " or ".join(name for name, n in fates.items() if n)
        n_launched = group.n_trials + group.n_unfinished + group.n_still_not_found
        share = _percent(group.missing_share)
        if group.n_lost and (group.n_still_missing, group.n_needed) != (sum(fates.values()), n_launched):
            lost = f"{group.n_lost} of {group.n_trials} trials lost"
            yield f"{lost}, leaving {group.n_still_missing} of the {group.n_needed} needed ({share}) missing"
        else:
            yield f"{group.n_still_missing} of {group.n_needed} trials ({share}) {fate}"
    if group.scores_many_lost and not group.has_many_missing:
        yield f"{group.n_lost_but_scored} lost trials count as failures"
    if group.scores_many_hit:
        yield f"the mean includes {counted(group.n_hit_but_rewarded, 'trial')} that infra or config trouble ended"
    if group.n_in_outage:
        yield f"{counted(group.n_in_outage, 'trial')} failed in what looks like an outage"
    if group.has_many_doubtful:
        yield f"{group.n_doubtful} of {counted(group.n_not_lost, 'trial')} passed in a way that deserves doubt"
    if group.disputes:
        yield group.disputes
    if group.is_baseline:
        yield "a scripted baseline"
    elif group.has_many_unknown and not (group.lacks_results and group.n_unknown == n_unexplained):
        yield f"{_percent(group.unknown_share)} of trials failed for unknown reasons"
    if group.n_not_lost and group.n_covered_tasks < group.n_benchmark_tasks:
        yield f"covers {group.n_covered_tasks} of {group.n_benchmark_tasks} tasks"


def _percent(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + "%"
