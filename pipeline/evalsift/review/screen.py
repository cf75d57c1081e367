"""Step through failures in a terminal, one key a label. Every label is on disk before the next screen."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import click
import polars as pl

from evalsift.analyze.reading import open_groups, scores_with
from evalsift.analyze.session import Session
from evalsift.analyze.transcripts import Record
from evalsift.classify.labelled_trials import find_trials
from evalsift.errors import UsageError
from evalsift.policies import BLAMES, LOST
from evalsift.present import cells
from evalsift.present.brief import briefs
from evalsift.present.terminal import styled, terminal_width, wrap
from evalsift.review import label_files
from evalsift.wording import counted, group_name, one_line

_BLAME_OF = {blame[0]: blame for blame in BLAMES}
_KEYS = "[m]odel  [i]nfra  [c]onfig  [u]nknown  [s]kip  [z] undo  [q]uit"
_GROUP_KEYS = "[a]gree  [space] another trial  [t]rial by trial"
_SCORES_SHOWN = 4


def review_groups(session: Session, out: Path, where: str | None, remember: Callable[[], None]) -> pl.DataFrame:
    """Label groups, as overrides in `out`, which `remember` adds to the settings. Returns the new labels."""
    earlier = label_files.earlier(out, "trial", "blame", "reason")
    if "judge" in earlier or (earlier.height and str(out) not in session.snapshot.settings.override_files):
        raise UsageError(
            f"{out} holds labels that are not this store's review. Give another --out, or apply them first: "
            "evalsift classify --overrides FILE"
        )

    def save(labels: Mapping[str, str]) -> None:
        rows = label_files.safe_ids(_frame(labels)).with_columns(reason=pl.lit("labelled in a review"))
        label_files.write(pl.concat([earlier, rows], how="diagonal"), out)
        remember()

    return _step_through(session, open_groups(session, where), save)


def review_sheet(session: Session, path: Path) -> pl.DataFrame:
    """Fill in an audit's sheet. No verdict and no score is shown, since either would lead the labels."""
    if not path.is_file():
        raise UsageError(f"There is no sheet at {path}. `evalsift audit` draws one.")
    sheet = label_files.earlier(path, "trial", "blame")
    empty = sheet.select("trial", "blame").with_row_index("row", 1).filter(pl.col("blame").is_null())
    found, warnings = find_trials(empty, session.snapshot.derived("resolved"), str(path), session.snapshot)
    for warning in warnings:
        session.snapshot.warn(warning)
    names = dict(found.select("trial_id", "trial").rows())

    def save(labels: Mapping[str, str]) -> None:
        given = {names[trial_id]: blame for trial_id, blame in labels.items()}
        blame = pl.col("trial").replace_strict(given, default=pl.col("blame"), return_dtype=pl.String)
        label_files.write(sheet.with_columns(blame=blame), path)

    return _step_through(session, found.select(pl.concat_list("trial_id")), save)


def _step_through(session: Session, groups: pl.DataFrame, save: Callable[[Mapping[str, str]], None]) -> pl.DataFrame:
    is_blind = "blame" not in groups
    labels: dict[str, str] = {}
    history: list[tuple[int, list[str]]] = []
    split: set[int] = set()
    place = example = 0
    keys = _keys()
    said: list[str] = []  # of the last key; it goes below the next brief, which would push it off the screen
    while True:
        group = groups.row(place, named=True) if place < groups.height else {"trial_id": []}
        trials = [trial for trial in group["trial_id"] if trial not in labels]
        if not trials and place < groups.height:
            place, example = place + 1, 0
            continue
        is_by_trial = place in split or group.get("signature_kind") == "limit"
        if trials:
            shown = trials[example % len(trials)]
            _say("", "─" * 60, briefs(session, [shown])[0].text, "", *said)
            title = f"{'Trial' if is_blind else 'Group'} {place + 1:,} of {groups.height:,}"
            _say(title if is_blind else f"{title}: {one_line(group['signature'])}", style="bold")
            about = [] if is_blind else _about(group, len(trials), example % len(trials), is_by_trial)
            _say(*about, _KEYS if is_blind else f"{_KEYS}\n{_GROUP_KEYS}")
        else:
            _say("", *said, "Nothing is left to review." + "  [z] undo  [q]uit" * bool(history))
        allowed = ("zq" if not trials else "micuszq" if is_blind else "micuszqa t") if trials or history else ""
        key = next((key for key in keys if key in allowed), "q") if allowed else "q"
        changed, said = list[str](), []
        if key == "q":
            return _frame(labels)
        if key == " ":
            example += 1
        elif key == "t":
            split.add(place)
        elif key == "s":
            history.append((place, []))
            place, example = place + 1, 0
        elif key == "z" and history:
            (place, changed), example = history.pop(), 0
            labels = {trial: labels[trial] for trial in labels.keys() - set(changed)}
            said = [f"Undid {counted(len(changed), 'label') if changed else 'a skip'}."]
        elif key != "z":
            changed, blame = [shown] if is_by_trial else trials, _BLAME_OF.get(key) or group["blame"]
            labels |= dict.fromkeys(changed, blame)
            history.append((place, changed))
            said = [f"Labelled {counted(len(changed), 'trial')} {blame}."]
        if changed:
            save(labels)
            said += [] if is_blind else [*_effect(scores_with(session, labels, changed)), ""]


def _say(*texts: str, style: str = "none") -> None:
    """Left to itself, a terminal would break a line inside a word or a number."""
    for line in "\n".join(texts).split("\n"):
        print(styled("\n".join(wrap(line, terminal_width())), style), flush=True)


def _about(group: Record, n_open: int, example: int, is_by_trial: bool) -> list[str]:
    sizes = ", ".join(counted(group[f"n_{noun}s"], noun) for noun in ("trial", "task", "system"))
    lines = [f"Now {group['blame']} / {one_line(group['cause'])}; {sizes}."]
    if change := group["score_change"]:
        amount = cells.points(change) if group["ranked_by"] == "success_rate" else cells.gap(change, "mean_reward")
        action = "Counting them" if group["blame"] in LOST else "Leaving them out"
        lines.append(f"{action} would move the score of {one_line(group['most_affected'])} by {amount}.")
    if n_open > 1:
        why = " A limit or an exit code says nothing of the others." * (group["signature_kind"] == "limit")
        reach = f"this one only.{why}" if is_by_trial else "them all."
        lines.append(f"Above is trial {example + 1:,} of {n_open:,} with no label. A label goes to {reach}")
    return lines


def _effect(scores: pl.DataFrame) -> Iterator[str]:
    for row in scores.head(_SCORES_SHOWN).iter_rows(named=True):
        as_text = cells.reward if row["is_mean"] else cells.percent
        before, after = ("no score" if row[key] is None else as_text(row[key]) for key in ("before", "after"))
        change = f"stays at {after}" if before == after else f"{before} before this review, now {after}"
        yield f"  {group_name(row, ('benchmark', 'system'))}: {change}"
    if scores.height > _SCORES_SHOWN:
        yield f"  and {scores.height - _SCORES_SHOWN:,} more, which moved no further"


def _keys() -> Iterator[str]:
    """Single keys from a terminal, and lines of them from a pipe or a notebook. An arrow key is not its letter."""
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            typed = (click.getchar() or "q") if sys.stdin.isatty() else input()
            if not typed.startswith("\x1b"):
                yield from typed.lower()


def _frame(labels: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame(sorted(labels.items()), {"trial": pl.String, "blame": pl.String}, orient="row")
