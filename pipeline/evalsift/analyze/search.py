"""Find the messages, calls and logs that match a pattern."""

from collections.abc import Sequence

import polars as pl

from evalsift.analyze.session import Session
from evalsift.classify import matching, tags
from evalsift.store.settings import Tag
from evalsift.wording import counted, listed

Patterns = str | Sequence[str]
_TRIALS = "select copy_id, trial_id, benchmark, system, task_id, is_success, blame from selected where is_counted"


def query(pattern: Patterns, channel: Patterns | None, exclude: Patterns | None, tool: str | None) -> Tag:
    """The arguments that a search and a tag share."""
    pattern, channel, exclude = (
        each if isinstance(each, str) else list(each or ()) for each in (pattern, channel, exclude)
    )
    return Tag(pattern, channel, exclude, tool)


def search(session: Session, query: Tag, where: str | None) -> tuple[pl.DataFrame, str]:
    """One row per matching text of a counted trial, and a sentence on how much there was to search."""
    rule = tags.as_rule(query)
    session.select(where=where)
    trials = session.frame(_TRIALS)
    texts = tags.texts(session.snapshot, rule).filter(pl.col("copy_id").is_in(trials["copy_id"].implode()))
    matches = texts.filter("is_match").select("copy_id", "channel", "step", "seq", "name", text=matching.quote(rule))
    found, searched = pl.collect_all([matches, texts.select(pl.col("copy_id").n_unique())])
    rows = (
        trials.join(found, on="copy_id")
        .sort("benchmark", "system", "task_id", "trial_id", "seq", "channel", "name", "text", nulls_last=True)
        .drop("copy_id", "seq")
    )
    note = (
        f"Found {counted(rows.height, 'text')} in {counted(rows['trial_id'].n_unique(), 'trial')}. "
        f"{searched.item():,} of {counted(trials.height, 'trial')} had text to search, in {listed(rule.channels)}."
    )
    return rows, note
