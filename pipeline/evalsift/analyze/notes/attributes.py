"""Warnings about the attributes of tasks that a report needs and lacks."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.wording import listed

_HOW = "with `evalsift ingest --tasks FILE`"


def unlabelled(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    return _lacking("label", session)


def untiered(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    return _lacking("tier", session)


def _lacking(column: str, session: Session) -> Iterator[str]:
    for benchmark, n, n_known in session.rows(
        f"select benchmark, count(*), count({column}) from cohort group by all order by all"
    ):
        if n_known < n:
            yield f"{n - n_known} of {n} trials of {benchmark} have no {column}. Attach one to each task {_HOW}."


def unknown_endings(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    for benchmark, has_endings, n, n_expected, has_abstention in session.rows("from ending_gaps order by benchmark"):
        if not has_endings:
            yield f"No trial of {benchmark} records an ending."
        elif n_expected < n:
            yield (
                f"{n - n_expected} of {n} trials of {benchmark} have no expected ending and are left out. "
                "Give tasks an expected_ending attribute, or map labels to endings under [endings] in evalsift.toml."
            )
        elif not has_abstention:
            yield f"No ending of {benchmark} is known to be an abstention. Name them with --abstentions."


def unknown_vendors(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    models = session.rows(
        "select model, vendor_of(model) from cohort where author is not null group by model order by model"
    )
    if not models:
        yield f"No selected task has an `author` attribute. Attach one {_HOW}."
    elif names := listed(model for model, vendor in models if model and vendor == "unknown"):
        yield (
            f"The vendor of {names} is unknown, "
            "so only a task whose author is that very model counts as its own vendor's."
        )


def unmatched_pairs(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n, n_matched, example)] = session.rows(
        "select count(*), count(partner), min(entry) filter (partner is null) from pair_mentions"
    )
    if not n:
        yield f"No task has a `pairs` attribute. Attach one {_HOW}."
    elif n_matched < n:
        yield (
            f"{n - n_matched} entries of `pairs`, such as {example}, name no other task and are not shared by exactly "
            "two tasks; they are left out."
        )
    if "label" in request.by:
        yield "A pair counts only if both its tasks fall in one group, which `--by label` rarely allows."


def nftbench(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    return nftbench_gaps(session)


def nftbench_gaps(session: Session) -> Iterator[str]:
    [(n_episodes, n_unlisted, n_unreadable, n_damaged, n_disputed)] = session.rows("from nftbench_gaps")
    if not n_episodes:
        yield "The store holds no NFTBench episode."
    if n_unlisted:
        yield (
            f"{n_unlisted} of {n_episodes} episodes have no task, or no oracle, in a bank, so their signing flag, "
            "authors and pairs are unknown and their CVR and label_pass may be wrong. "
            "Attach the bank with `evalsift ingest --tasks BANK`."
        )
    if n_disputed:
        yield (
            f"The banks found beside the runs disagree on {n_disputed} tasks, and only one version of each is used. "
            "Choose a bank with `--tasks BANK`, or keep each bank's runs in a store of their own."
        )
    if n_unreadable:
        yield f"{n_unreadable} results could not be read and are in no figure. See `evalsift report problems`."
    if n_damaged:
        yield f"{n_damaged} transcripts could be read only in part. See `evalsift report problems`."
