"""Warnings about what transcripts do not show."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session

_UNPLACED_SHARE_WORTH_A_NOTE = 0.1


def file_activity(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if not (request.options["watch"] or session.snapshot.settings.watch.roots):
        yield (
            "No directory is watched, so only the numbers of actions are shown. "
            "Give --watch DIR, or `roots` under [watch] in evalsift.toml."
        )
    if n_unrecorded := (frame["n_trials"] - frame["n_recorded"]).sum():
        yield (f"Trials whose log does not show what the agent did are in no rate: {n_unrecorded:,}.")
    if n_unclear := frame["n_unclear"].sum():
        yield (
            "The rates of contact are lower bounds. Trials in which something that was not understood names or "
            f"touches a watched directory: {n_unclear:,}."
        )
    if (frame["unplaced_share"] > _UNPLACED_SHARE_WORTH_A_NOTE).any():
        yield (
            "Some paths could not be placed inside or outside (see `unplaced_share`): they hold a variable, or are "
            "relative to a directory that the log does not give. --working-directory supplies that directory."
        )


def no_executions(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if frame.is_empty():
        yield (
            "There are no executions. They come from calls of a Python tool, not from `python` run in a shell, "
            "and from .jsonl files of execution records."
        )


def uncounted_tool_calls(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n_passes, n_known)] = session.rows("select count(*), count(n_tool_calls) from cohort where is_success")
    if n_known < n_passes:
        yield (
            f"{n_passes - n_known} of {n_passes} passes have no count of tool calls, so they are within no budget; "
            "a group with no count at all has no rows."
        )
