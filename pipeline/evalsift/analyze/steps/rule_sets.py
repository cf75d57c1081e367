"""Gather the verdicts of the two rule sets that the `rule-sets` report compares."""

from __future__ import annotations

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.store.config import rule_source
from evalsift.store.settings import rule_set_name


def prepare(session: Session, request: Request) -> None:
    """A set that the store has no verdicts for is run now, and is not remembered."""
    snapshot = session.snapshot
    active, seen = rule_set_name(snapshot.settings.rules), snapshot.settings.rule_sets_seen
    a, b = (str(request.options[key]) for key in "ab")
    a = a or (active if b == "default" else "default")
    b = b or next(name for name in (active, *seen, "default", "deepagents") if name != a)
    sources = [name if name == active or name in seen else rule_source(name) for name in (a, b)]
    names = [rule_set_name([source]) for source in sources]
    new = [source for source in sources if source not in (active, *seen, *snapshot.settings.rules[:1])]
    if names[0] == names[1] or any(rule_set_name([source]) == active for source in new):
        raise UsageError(f"--a and --b must be rule sets with different names, not {a} and {b}.")
    if new or not set(names) <= {active, *seen}:
        snapshot = snapshot.with_settings(rule_sets_seen=sorted(set(sources) - {active}))
    verdicts = snapshot.derived("verdicts").filter(pl.col("rule_set").is_in(names), pl.col("blame").is_not_null())
    session.register("compared_verdicts", verdicts.select("copy_id", "rule_set", "blame", "cause").collect())
    session.set(rule_set_a=names[0], rule_set_b=names[1])
