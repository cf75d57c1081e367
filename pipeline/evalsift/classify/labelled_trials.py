"""Find the trial that a user names, on the command line or in a file of per-trial verdicts."""

import os
from collections.abc import Sequence

import polars as pl

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats.tables import read_table
from evalsift.policies import BLAMES
from evalsift.store.snapshot import Snapshot

NAMING_COLUMNS = ("trial_id", "trial", "trial_name", "path")
ID_MARK = "id:"
"""Written before an id that a spreadsheet would otherwise rewrite."""
_VERDICT_COLUMNS = ("blame", "cause", "pass_override")
NARROWING_COLUMNS = ("benchmark", "system", "run", "task_id", "attempt")
_SHORTEST_PREFIX = 6
_ROWS_NAMED = 5
_IS_CLOSEST = pl.col("closeness") == pl.col("closeness").min().over("row")


def read_rows(path: str) -> pl.DataFrame:
    """Every row of a file of labels, as text. An empty cell is null."""
    try:
        return read_table(path, expected=(*NAMING_COLUMNS, "blame", "cause", "error_message"))
    except UnreadableError as error:
        raise UsageError(f"Cannot read {error}") from error


def read_labels(path: str) -> pl.DataFrame:
    """The rows that give a label, with `row` (from 1), `blame` and `cause`. A blame that does not exist is refused."""
    table = read_rows(path)
    if not set(_VERDICT_COLUMNS) & set(table.columns):
        raise UsageError(f"{path} needs a column `blame` or `cause`. It has {', '.join(table.columns) or 'none'}.")
    table = table.drop("row", strict=False).with_row_index("row", 1)
    table = table.with_columns(
        (pl.col(name).str.to_lowercase() if name in table else pl.lit(None, pl.String)).alias(name)
        for name in _VERDICT_COLUMNS
    )
    for row, blame in table.filter(~pl.col("blame").is_in(BLAMES)).select("row", "blame").head(1).rows():
        raise UsageError(f"In {path}, row {row}: the blame is one of {', '.join(BLAMES)}, not {blame!r}.")
    for row, word in table.filter(~pl.col("pass_override").is_in(["void", "clear"]))["row", "pass_override"].rows():
        raise UsageError(f"In {path}, row {row}: `pass_override` is void or clear, not {word!r}.")
    return table.filter(pl.any_horizontal(pl.col(_VERDICT_COLUMNS).is_not_null()))


def former_ids(snapshot: Snapshot) -> pl.LazyFrame:
    """`former_id`, by which a label may know a trial, and the `trial_id` that it has now.

    That is an id from before the trial was moved or read again, or finished, or that of a copy which does not count.
    """
    resolved = snapshot.derived("resolved")
    counted = resolved.filter(pl.col("reason").is_null())
    copies = resolved.select(former_id="trial_id", trial_id="counted_as").drop_nulls().unique("former_id")
    earlier = snapshot.fact("former_ids").join(copies, left_on="trial_id", right_on="former_id", how="left")
    earlier = earlier.select("former_id", trial_id=pl.coalesce("trial_id_right", "trial_id"))
    aliases = counted.select(former_id="alias_id", trial_id="trial_id")
    known = pl.concat([earlier, copies, aliases.drop_nulls().unique("former_id", keep="none")])
    return known.unique("former_id", keep="first").join(counted, left_on="former_id", right_on="trial_id", how="anti")


def find_trials(
    labels: pl.DataFrame, trials: pl.LazyFrame, path: str, snapshot: Snapshot
) -> tuple[pl.DataFrame, list[str]]:
    """`labels` with the `trial_id` that each names, and warnings about rows that name no trial or several.

    A row names a trial by its id, a prefix of that, its name or the end of its path. Columns such as `task_id` and
    `attempt` narrow that down, as they must where one log file holds many trials.
    """
    naming = [name for name in NAMING_COLUMNS if name in labels]
    narrowing = [name for name in NARROWING_COLUMNS if name in labels]
    if not naming and "task_id" not in narrowing:
        raise UsageError(f"{path} needs a column that names each trial: {', '.join(NAMING_COLUMNS)} or task_id.")
    known = trials.select("trial_id", "trial_name", "path", pl.col(narrowing).cast(pl.String))
    given = labels.lazy().select("row", *(pl.col(name).alias(f"given_{name}") for name in narrowing))
    if naming:
        names = labels.lazy().select("row", given=pl.coalesce(naming))
        pairs = _named(names, known, snapshot).join(given, on="row")
    else:
        pairs = known.join(given, left_on="task_id", right_on="given_task_id", coalesce=False)
    agrees = [(pl.col(name) == pl.col(f"given_{name}")).fill_null(True) for name in narrowing]
    pairs = pairs.filter(pl.lit(True), *agrees)
    if naming:
        pairs = pairs.filter(_IS_CLOSEST)
    found = pairs.group_by("row").agg(found=pl.col("trial_id").first(), n=pl.col("trial_id").n_unique()).collect()
    joined = labels.drop("found", "n", strict=False).join(found, on="row", how="left", maintain_order="left")
    place = "that the last `evalsift run` read" if snapshot.manifest.set_aside else "in the store"
    warnings = [
        _about(rows["row"], path, what)
        for rows, what in (
            (joined.filter(pl.col("n").is_null()), f"name no trial {place}"),
            (joined.filter(pl.col("n") > 1), "name more than one trial (add `trial_id`, or `task_id` and `attempt`)"),
        )
        if rows.height
    ]
    return joined.filter(n=1).with_columns(trial_id="found").drop("found", "n"), warnings


def find_trial(snapshot: Snapshot, trial: str | os.PathLike[str]) -> str:
    """The id of the one trial that `trial` names: as a row of a file would, or else more loosely."""
    name = os.fspath(trial).strip()
    if not name:
        raise UsageError("Name a trial: its id, the start of its id, its name or its path.")
    full_path, path = os.path.realpath(os.path.expanduser(name)), pl.col("path")
    known = snapshot.derived("resolved").select("trial_id", "trial_name", "task_id", "attempt", "path")
    ways = (
        known.filter((path == full_path) & (pl.col("trial_id") != name).all()),
        _named(pl.LazyFrame({"row": [1], "given": [name]}), known, snapshot).filter(_IS_CLOSEST),
        known.filter(pl.col("trial_id").str.starts_with(name)),
        known.filter(
            pl.col("trial_name").str.starts_with(name)
            | path.str.starts_with(full_path + os.sep)
            | (pl.col("task_id") == name)
        ),
        known.filter(os.path.exists(full_path), pl.lit(full_path).str.starts_with(path + os.sep)).filter(
            path.str.len_chars() == path.str.len_chars().max()
        ),
    )
    for way in ways:
        found = way.group_by("trial_id").agg(pl.min("task_id", "attempt", "path")).collect()
        if found.height == 1:
            return str(found["trial_id"].item())
        if found.height:
            first = found.sort("task_id", "attempt", "trial_id").head(_ROWS_NAMED).iter_rows()
            shown = "".join(
                f"\n  {id}  {task}, attempt {attempt or '?'}  {place}" for id, task, attempt, place in first
            )
            raise UsageError(f"{name!r} names {found.height:,} trials. Give the id of one, such as:{shown}")
    raise UsageError(
        f'No trial in the store is {name!r}. `evalsift sql "select trial_id, path from trials"` lists them.'
    )


def one_per_trial(
    labels: pl.DataFrame, path: str, columns: Sequence[str] = _VERDICT_COLUMNS, of: str = ""
) -> pl.DataFrame:
    """Rows may repeat a trial, but may not disagree about it in `columns`. `of` names those in the message."""
    distinct = labels.unique(["trial_id", *columns], keep="first", maintain_order=True)
    clashing = distinct.filter(pl.col("trial_id").is_duplicated())
    if clashing.height:
        first = clashing.filter(trial_id=clashing["trial_id"][0])
        rows = " and ".join(map(str, first["row"].head(_ROWS_NAMED)))
        raise UsageError(f"In {path}, rows {rows} disagree about {of}trial {first['trial_id'][0]}.")
    return distinct


def _named(given: pl.LazyFrame, known: pl.LazyFrame, snapshot: Snapshot) -> pl.LazyFrame:
    """Each `given` name with the trials that it can mean. A lower `closeness` is a more exact way of naming one."""

    def slashed(path: pl.Expr) -> pl.Expr:
        return "/" + path.str.replace_all("\\", "/", literal=True).str.replace(
            r"^(?:\.{0,2}/)+", ""
        ).str.strip_chars_end("/")

    def leaf(path: pl.Expr) -> pl.Expr:
        return slashed(path).str.extract(r"([^/]*)$")

    name, path, trial_id = pl.col("given"), pl.col("path"), pl.col("trial_id")
    given = given.join(former_ids(snapshot), left_on=name.str.strip_prefix(ID_MARK), right_on="former_id", how="left")
    given = given.select("row", given=pl.coalesce(trial_id, name))
    folder = name.str.replace(r"[/\\]result\.json$", "")
    ways = (
        (trial_id, name, pl.lit(True)),
        (ID_MARK + trial_id, name, pl.lit(True)),
        (leaf(path), leaf(folder), slashed(path).str.ends_with(slashed(folder))),
        (pl.col("trial_name"), name, pl.lit(True)),
        (trial_id.str.head(_SHORTEST_PREFIX), name.str.head(_SHORTEST_PREFIX), trial_id.str.starts_with(name)),
    )
    return pl.concat(
        known.with_columns(key=ours)
        .join(given.with_columns(key=theirs), on="key")
        .filter(check)
        .with_columns(closeness=closeness)
        for closeness, (ours, theirs, check) in enumerate(ways)
    )


def _about(rows: pl.Series, path: str, what: str) -> str:
    listed = ", ".join(map(str, rows.head(_ROWS_NAMED))) + (", ..." if len(rows) > _ROWS_NAMED else "")
    return f"In {path}, rows that {what} were not used: {len(rows):,} (row {listed})."
