"""Make the commands that mend naming trouble reach the store in use. The report's rows do not name it."""

from __future__ import annotations

import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

from evalsift.errors import UsageError
from evalsift.store.config import find_store

if TYPE_CHECKING:
    import polars as pl

    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session


def store_option(session: Session) -> str | None:
    """What a command needs in order to reach this store, or None if it would find it unaided."""
    store = session.snapshot.store
    with suppress(UsageError):  # the evalsift.toml here may be unreadable, and not the one in use
        if store == find_store(None, None):
            return None
    return f"--store {shlex.quote(str(store))}"


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    if frame["fix"].str.starts_with("evalsift ").any() and (option := store_option(session)):
        request.notes.append(f"To reach this store, add to each command: {option}")
    return frame
