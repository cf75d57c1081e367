"""A report's main columns: under their own names in a terminal, and under headers on the page and in a paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalsift.present import cells, measures, naming, standings
from evalsift.present.cells import Column
from evalsift.present.declarations import HEADERS, REPORTS, UNITS, WORDS
from evalsift.present.options import Options
from evalsift.present.scope import Scope
from evalsift.wording import counted, one_line

TABLES = [name for name, report in REPORTS.items() if report.title]
_WORST_FIRST = ("validity", "outages")


@dataclass(frozen=True)
class Table:
    """The columns to show, and the report's whole rows in `data`. `shown` has the rows behind the columns."""

    name: str
    title: str
    note: str
    columns: list[Column]
    data: pl.DataFrame
    shown: pl.DataFrame
    spare: Sequence[str] = ()

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.note}".strip()


def main_columns(frame: pl.DataFrame, report: str, by: Sequence[str]) -> list[str]:
    """What a terminal shows of a report. Rows that are ranked by their mean show that, and say what it is of."""
    if report not in REPORTS or not REPORTS[report].columns:
        return frame.columns
    main = {*by, *REPORTS[report].columns, "policy", "weight", "metric"}
    main |= {"ci_low", "ci_high"} if "ci" in main else set()
    metrics = cells.metrics(frame)
    if "mean_reward" in metrics and main & {"success_rate", "rate_a", "n_passed_a"}:
        swaps = cells.OF_MEAN_REWARD | {"rate_a": "mean_reward_a", "rate_b": "mean_reward_b"}
        swaps |= {"n_passed_a": "mean_reward_a", "n_passed_b": "mean_reward_b"}
        swaps = {rate: mean for rate, mean in swaps.items() if rate in main and mean in frame.columns}
        main = {*main, *swaps.values()} if "success_rate" in metrics else {*main, *swaps.values()} - swaps.keys()
    for name, usual in {"metric": None, "pass_mark": 1, "is_lower_better": False, "is_pass_below_mark": False}.items():
        main = main | {name} if name in frame.columns and set(frame[name]) - {usual, None} else main - {name}
    return [name for name in frame.columns if name in main or name not in UNITS]


def table(scope: Scope, name: str, max_rows: int, options: Options | None = None) -> Table:
    """One of `TABLES`. `options` choose the groups shown."""
    report, options = REPORTS[name], options or Options()
    inner = scope.grouped(*(each for each in (*scope.by, report.also_by) if each and each not in report.not_by))
    data, notes = _rows(inner, name)
    rows = data.with_columns(system="other") if name == "comparison" else data
    if is_about_groups := bool(scope.by) and set(scope.by) <= set(rows.columns):
        rows = standings.kept(rows, scope, options, is_sorted=name in _WORST_FIRST and not options.order)
    frame = rows.head(max_rows if is_about_groups else min(options.top or max_rows, max_rows))
    names = list(
        dict.fromkeys([*(each for each in inner.by if each in data.columns), *(report.table or report.columns)])
    )
    for said_once in ("leader", "benchmark"):
        if said_once in names and data[said_once].n_unique() == 1 and (inner.by[1:] or name != "leaderboard"):
            notes.insert(0, f"{HEADERS[said_once]}: {one_line(str(data[said_once][0]))}.")
            names.remove(said_once)
    if name == "leaderboard":
        names[-2:-2] = standings.CAVEATS  # after the figures, and before the tasks and the status
    made = columns(frame, names)
    notes += [report.note, rank_note(frame) if name == "leaderboard" else "", caveat_note(made)]
    notes.append("A figure that starts with ≥ is a lower bound." * any("≥" in "".join(each.texts) for each in made))
    if any(UNITS.get(column) in ("score", "measure", "points") for column in names):
        notes.append(measures.definitions(scope))
    notes += [scope.terms_of(scope.board if name == "cost" else data), scope.restriction.strip()]
    if frame.height < rows.height:
        notes.append(f"Only {frame.height:,} of {data.height:,} rows are shown.")
    elif rows.height < data.height:
        notes.append(standings.left_off(scope, options))
    # The chosen policy's columns stay.
    spare = [each.replace(scope.policy.replace("-", "_"), "exclude_infra") for each in report.spare]
    title = measures.title(frame) if name == "leaderboard" else report.title
    return Table(name, title, " ".join(filter(None, notes)), made, data, frame, spare)


def _rows(scope: Scope, name: str) -> tuple[pl.DataFrame, list[str]]:
    """A table's rows, and what must be said of them."""
    match name:
        case "leaderboard":
            return standings.with_caveats(scope), []
        case "sensitivity":
            return standings.across_policies(scope), []
        case "comparison":
            rows = scope.leads.with_columns(weight=pl.lit("task"))
            unit = "Leads in success rate are in percentage points." * ("success_rate" in rows["ranked_by"])
            return rows, [unit, f"Corrected p is from {standings.correction_text(rows)}."]
        case "pass-at-k":  # which lacks the denominator of those left out
            return scope.joined(scope.report(name), scope.board.select(*scope.by, "n_trials")), []
        case "failure-groups":
            rows = scope.report(name)
            n_bare = int(rows.filter(signature_kind="none")["n_trials"].sum())
            bare = f"Not listed: {counted(n_bare, 'failure')} with no detail to group by." * bool(n_bare)
            return rows.filter(pl.col("signature_kind") != "none"), [bare]
    return scope.report(name), []


def printed(scope: Scope, name: str, options: Options, max_rows: int) -> Table:
    """A table for a paper. As in the figures, a mark after a name stands for its status."""
    made = table(scope, name, max_rows, options)
    columns = {column.name: column for column in made.columns}
    names = columns.get("other") or columns.get("".join(scope.by[-1:]))
    if name == "validity" or not names or set(scope.by) - set(made.shown.columns):
        return made
    statuses = scope.joined(made.shown, scope.board.select(*scope.by, _status="status"))["_status"]
    marks = {key: naming.MARKS[key] for key in (naming.MARKS if name == "leaderboard" else ("invalid", "unfinished"))}
    texts = [f"{text} {marks.get(status, ' ')[0]}".rstrip() for text, status in zip(names.texts, statuses, strict=True)]
    columns[names.name] = replace(names, texts=texts)
    if "baseline" not in statuses:
        columns.pop("status", None)
    keys_of_marks = [marks[status] for status in marks if status in statuses]
    return replace(made, columns=list(columns.values()), note=" ".join([made.note, *keys_of_marks]).strip())


def columns(rows: pl.DataFrame, names: Sequence[str]) -> list[Column]:
    """These columns of a report's rows. A row that is ranked by its mean has that where its success rate would be."""
    metrics = cells.metrics(rows)
    is_mean = pl.lit(pl.Series(metrics, dtype=pl.String)) == "mean_reward"
    rates = [name for name in cells.OF_MEAN_REWARD if name in rows.columns and "mean_reward" in rows.columns]
    means = {rate: mean if mean in rows.columns else None for rate, mean in cells.OF_MEAN_REWARD.items()}
    frame = rows.with_columns(pl.when(is_mean).then(means[rate]).otherwise(rate).alias(rate) for rate in rates)
    frame = cells.without_false_scores(frame)
    idle = {name for name in standings.CAVEATS if name in names and not frame[name].count()}
    if "mean_reward" in names and not frame.filter("has_graded_rewards", ~is_mean).height:
        idle.add("mean_reward")
    made = []
    for name in (name for name in names if name not in idle):
        header, source = HEADERS.get(name, name.replace("_", " ").capitalize()), name
        if name == "success_rate" and not rates:  # it is that even where a mean reward is the score
            header = "Success rate"
        if name == "ci":
            header, source = "95% interval", "ci_low"
            texts = list(map(cells.interval, frame["ci_low"], frame["ci_high"], metrics))
            texts = [text.removesuffix("%") for text in texts] if "lead" in frame.columns else texts
        elif name == "left_out_of":
            header, source = HEADERS["n_excluded"], "n_excluded"
            texts = [f"{n:,}/{of:,}" for n, of in frame["n_excluded", "n_trials"].rows()]
        elif name in rates or name in standings.CAVEATS:
            absent = cells.NO_SCORE if name == "success_rate" else cells.ABSENT
            units = ["share"] * frame.height if UNITS[name] == "share" else metrics
            texts = list(map(cells.score, frame[name], units, [absent] * frame.height))
        else:
            texts = _texts(frame, name)
        is_numeric = frame[source].dtype.is_numeric()
        made.append(Column(header, texts, is_numeric, name, frame[source].to_list() if is_numeric else None))
    return made


def _texts(frame: pl.DataFrame, name: str) -> list[str]:
    texts = [one_line(text) for text in cells.texts(frame, name)]
    if name in WORDS and "path" not in frame.columns:  # the `reason` of a problem is a sentence
        return [WORDS[name].get(text, text.replace("_", " ")) for text in texts]
    if name == "rank":
        return [f"({text})" if is_so else text for text, is_so in zip(texts, _is_provisional(frame), strict=True)]
    if frame[name].dtype == pl.Boolean and name in UNITS:
        return [{"true": "yes", "false": "no"}.get(text, text) for text in texts]
    return [text.removesuffix(" pp").replace("-", "−") for text in texts] if UNITS.get(name) == "points" else texts


def _is_provisional(board: pl.DataFrame) -> pl.Series:
    return board["rank"].is_not_null() & board["status"].is_in(["invalid", "unfinished"])


def rank_note(board: pl.DataFrame) -> str:
    """What a rank in brackets means, if any of these rows of the leaderboard has one."""
    return (
        "A rank in brackets is provisional, since that score is invalid or unfinished." * _is_provisional(board).any()
    )


def caveat_note(made: Sequence[Column]) -> str:
    told = [f"“{each.header}” {standings.CAVEATS[each.name]}" for each in made if each.name in standings.CAVEATS]
    return f"Where it matters, {'; '.join(told)}." * bool(told)
