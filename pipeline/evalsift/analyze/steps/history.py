"""The `history` report has one row per run, whatever `--by` says."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session


def prepare(session: Session, request: Request) -> None:
    if "run" not in request.by:
        session.select((*request.by, "run"), request.where)
