"""Recognise what an ingest met again under another path or id, so that options and labels can follow it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from evalsift.ingestion.loads import latest, without_loads
from evalsift.store.database import Database
from evalsift.store.manifest import FORMAT_VERSION, Manifest, Part
from evalsift.store.parts import scan, write_part
from evalsift.store.settings import Settings
from evalsift.store.snapshot import Snapshot

_NAMES = ("system", "agent", "model", "task", "seed", "trial_name")
_USED = ("started_at", "duration_s", "input_tokens", "output_tokens")
_MEASURED = (*_USED, "n_tool_calls")
_GRADED = ("reward", "error_type", "error_message")
_SAME_TRIAL = (*_NAMES, *_MEASURED)
_SAME_RESULT = (*_SAME_TRIAL, *_GRADED)
_IS_BARE = pl.col("output_tokens").is_null() & pl.col("duration_s").is_null()
_FEWEST_UNLIKE = 2
_SAME_RECORD = (*_SAME_RESULT, "answer", "metadata", "n_records")
_COMPARED = ("trial_id", *_SAME_RECORD, "attempt", "row_digest")
# Trials are paired by each of these in turn. Where several agree, they are paired in the order of their file.
_PAIRINGS = (
    (*_SAME_RECORD, "attempt", "row_digest"),
    (*_SAME_RECORD, "attempt"),
    _SAME_RECORD,
    (*_SAME_RESULT, "metadata", "n_records"),
    (*_SAME_RESULT, "answer"),
    _SAME_RESULT,
)
# A newer reader can take other values from the same bytes.
_PAIRINGS_IN_SAME_FILE = (("task", "attempt", "reward"), ("task", "reward"), ("task",), ())
_COPIES_SET_ASIDE = """
with copies as (
    select
        coalesce(own_id, trial_id) as former_id,
        coalesce(counted_as, former_id) as original,
        copy_id in (from shown_copies) as is_shown
    from fact_trials left join id_collisions using (copy_id) left join copied_rows using (copy_id)
    where row_digest is not null
)

select distinct former_id, min(former_id) filter (is_shown) over (partition by original) as trial_id
from copies
qualify not is_shown and trial_id <> former_id
"""


def moved_loads(store: Path, parts: Sequence[Part]) -> pl.DataFrame:
    """One row per missing unit that has turned up, with all its trials, at another path.

    It has `load_id` and `run_path`, and the same after `new_`. Of several such units, the newest is taken.
    """
    loads = latest(store, parts).select("load_id", "run_path", "path", "source", "n_bytes", "state", "generation")
    if loads.filter(state="missing").head(1).collect().is_empty():
        return loads.select("load_id", "run_path", new_load_id="load_id", new_run_path="run_path").clear().collect()
    # Format version 1 kept a digest of each row of a table here.
    alias = pl.when(~pl.col("alias_id").str.contains("^(?:row|own):")).then("alias_id")
    digests = (
        scan(store, "trials", parts)
        .group_by("load_id")
        .agg(digest=(pl.struct(*_SAME_RESULT, alias).hash() // 2**24).sum())
    )
    same = ["source", "n_bytes", "digest"]
    described = (
        loads.join(digests, on="load_id")
        .sort("generation", "path", descending=[True, False])
        .with_columns(place=pl.int_range(pl.len()).over("state", *same))
        .collect()
    )
    new = described.filter(state="present").select(*same, "place", new_load_id="load_id")
    pairs = described.filter(state="missing").join(new, on=[*same, "place"]).select("load_id", "new_load_id")
    others = described.filter(~pl.col("load_id").is_in(pl.concat(pairs.get_columns()).implode()), source="table")
    pairs = pl.concat([pairs, _rewritten_tables(store, parts, others)])
    paths = described.select("load_id", "run_path")
    return pairs.join(paths, on="load_id").join(paths.select(pl.all().name.prefix("new_")), on="new_load_id")


def _rewritten_tables(store: Path, parts: Sequence[Part], tables: pl.DataFrame) -> pl.DataFrame:
    """Each missing table all of whose rows are in a later one, as when it grew or was converted on its way.

    Two runs can agree on results that are nearly all alike, so those show nothing. A row that says what it used is
    known by that, even if its reward was corrected. A bare result that differs may be another run's, so both count.
    """
    result = pl.struct(*_MEASURED, pl.when(_IS_BARE).then(pl.struct(_GRADED))).hash()
    rows = (
        scan(store, "trials", parts)
        .join(tables.lazy().select("load_id", "state", "generation"), on="load_id")
        .with_columns(row=pl.struct(*_NAMES, result=result).hash(), result=result)
        .with_columns(place=pl.int_range(pl.len()).over("load_id", "row"), n_rows=pl.len().over("load_id"))
        .with_columns(n_alike=pl.len().over("load_id", "result"))
    )
    old = rows.filter(pl.col("n_rows") - pl.col("n_alike").max().over("load_id") >= _FEWEST_UNLIKE, state="missing")
    new = rows.filter(state="present").select("row", "place", new_load_id="load_id", read_in="generation")
    return (
        old.join(new, on=["row", "place"])
        .filter(pl.col("read_in") >= pl.col("generation"))
        .group_by("load_id", "new_load_id", "n_rows")
        .len()
        .filter(pl.col("len") == pl.col("n_rows"))
        .filter(pl.col("load_id").is_unique(), pl.col("new_load_id").is_unique())
        .select("load_id", "new_load_id")
        .collect()
    )


def changed_ids(
    store: Path, earlier: Sequence[Part], read: Sequence[Part], moved: pl.DataFrame, accounted: Iterable[str]
) -> pl.DataFrame:
    """`former_id` and `trial_id` for the trials that got another id, as when they were moved or `read` again."""
    loads = _successors(store, earlier, read, moved, accounted)
    trials = scan(store, "trials", [*earlier, *read] if loads.height else ()).select("load_id", *_COMPARED)
    before = trials.join(loads.lazy(), on="load_id", maintain_order="left").collect()
    later = pl.concat([loads["new_load_id"], scan(store, "loads", read).select("load_id").collect()["load_id"]])
    new = trials.rename({"load_id": "new_load_id"}).filter(pl.col("new_load_id").is_in(later.implode())).collect()
    old = before.join(new, on="trial_id", how="anti", maintain_order="left").rename({"trial_id": "former_id"})
    # A file that takes over from another may have been read again too, and its trials are still wanted.
    takes_over = pl.col("load_id").n_unique().over("new_load_id") > 1
    return _paired(old, new.join(before.filter(~takes_over), on="trial_id", how="anti", maintain_order="left"))


def _successors(
    store: Path, earlier: Sequence[Part], read: Sequence[Part], moved: pl.DataFrame, accounted: Iterable[str]
) -> pl.DataFrame:
    """Each `load_id` with the `new_load_id` that replaces it.

    That is of the same path, of the path that it moved to, or of the one new table in its folder if that has
    `accounted` for its file.
    """
    # A reading that was refused can stand between two that hold the trials.
    last = scan(store, "loads", earlier).join(scan(store, "trials", earlier), on="load_id", how="semi")
    last = last.filter(pl.col("generation") == pl.col("generation").max().over("unit_id"))
    new, folder = scan(store, "loads", read), pl.col("path").str.replace(r"[/\\][^/\\]*$", "")
    again = last.join(new, on="path", suffix="_new").select(
        "load_id",
        new_load_id="load_id_new",
        is_same_file=(pl.col("n_bytes") == pl.col("n_bytes_new"))
        & pl.col("reader_version").ne_missing(pl.col("reader_version_new")),
    )
    tables = new.filter(source="table").select(new_load_id="load_id", folder=folder).unique("folder", keep="none")
    beside = last.filter(pl.col("path").is_in(list(accounted))).with_columns(folder=folder).join(tables, on="folder")
    others = (each.select("load_id", "new_load_id", is_same_file=False) for each in (moved.lazy(), beside))
    return pl.concat([again, *others]).unique("load_id", keep="first", maintain_order=True).collect()


def _paired(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    anywhere, in_same_file = pl.lit(True), pl.col("is_same_file")
    steps: list[tuple[Sequence[str], pl.Expr]] = [(keys, anywhere) for keys in _PAIRINGS]
    steps += [(keys, in_same_file & (pl.col("n") == pl.col("n_right"))) for keys in _PAIRINGS_IN_SAME_FILE]
    is_only = (pl.col("n") == 1) & (pl.col("n_right") == 1)
    steps += [(_SAME_TRIAL, is_only)]  # its result was corrected
    is_known = ~_IS_BARE | pl.all_horizontal(pl.col("system", "agent", "model").is_null())
    steps += [(("task", *_USED, *_GRADED), is_only & is_known)]  # or its system, or it gained a transcript
    steps += [((*_NAMES, *_GRADED), is_only & _IS_BARE)]  # or what it used was filled in
    # What a trial used is followed to any file, before the one that took its place can claim it.
    steps = [(_SAME_RESULT, is_only & ~_IS_BARE), *((("new_load_id", *keys), is_sure) for keys, is_sure in steps)]
    pairs = pl.DataFrame(schema={"former_id": pl.String, "trial_id": pl.String})
    for group, is_sure in steps:
        if old.is_empty() or new.is_empty():
            break
        numbers = {"place": pl.int_range(pl.len()).over(group), "n": pl.len().over(group)}
        found = old.with_columns(**numbers).join(new.with_columns(**numbers), on=[*group, "place"], nulls_equal=True)
        pairs = pl.concat([pairs, found.filter(is_sure).select(pairs.columns)])
        old = old.join(pairs, on="former_id", how="anti", maintain_order="left")
        new = new.join(pairs, on="trial_id", how="anti", maintain_order="left")
    return pairs


def with_former_ids(store: Path, parts: Sequence[Part], changed: pl.DataFrame) -> list[Part]:
    """`parts`, with a `former_ids` table in which every id that a trial ever had leads straight to its newest."""
    earlier = scan(store, "former_ids", parts).collect()
    if changed.join(earlier, on=["former_id", "trial_id"], how="anti").is_empty():
        return list(parts)
    earlier = earlier.join(changed, left_on="trial_id", right_on="former_id", how="left")
    ids = pl.concat([earlier.select("former_id", trial_id=pl.coalesce("trial_id_right", "trial_id")), changed])
    ids = ids.unique("former_id", keep="last", maintain_order=True).filter(pl.col("former_id") != pl.col("trial_id"))
    return [*(part for part in parts if part.table != "former_ids"), write_part(store, "former_ids", ids)]


def with_lasting_ids(store: Path, earlier: Sequence[Part], shown: Sequence[Part], aside: Sequence[Part]) -> list[Part]:
    """`shown`, with what labels need to find their trials, whichever others the store holds or shows.

    An id that two trials have shared is given up for good, and leads to the trial that had it first, if one did.
    A row that is set aside leads to its copy on show.
    """
    every = [*shown, *aside]
    if repeating := [parts for parts in (earlier, every) if _repeats_an_id(store, parts)]:
        shared = pl.concat(_database(store, parts).run("id_collisions") for parts in repeating)
        stored = scan(store, "trials", earlier).select("copy_id").collect()["copy_id"]
        holders = pl.col("own_id").filter(pl.col("copy_id").is_in(stored.implode()))
        holder = pl.when(holders.n_unique() == 1).then(holders.first())
        ids = shared.group_by(former_id=pl.col("own_id").str.replace("#[^#]*$", "")).agg(trial_id=holder)
        ids = ids.join(scan(store, "former_ids", shown).collect(), on="former_id", how="anti")
        shown = with_former_ids(store, shown, ids.with_columns(pl.col("trial_id").fill_null(pl.col("former_id") + "#")))
    if aside and scan(store, "trials", aside).select(pl.col("row_digest").count()).collect().item():
        database = _database(store, every)
        database.register("shown_copies", scan(store, "trials", shown).select("copy_id").collect())
        shown = with_former_ids(store, shown, database.frame(_COPIES_SET_ASIDE))
    return list(shown)


def _repeats_an_id(store: Path, parts: Sequence[Part]) -> bool:
    values = pl.col("trial_id").drop_nulls()
    return bool(scan(store, "trials", parts).select(values.n_unique() < values.len()).collect().item())


def _database(store: Path, parts: Sequence[Part]) -> Database:
    database = Database(Snapshot(store, Manifest(FORMAT_VERSION, parts=tuple(parts)), Settings(), ()))
    database.set(path_options="[]")
    return database


def moved_runs(store: Path, parts: Sequence[Part], moved: pl.DataFrame, generation: int) -> dict[str, str]:
    """Each stored run's path, and where it is now. Empty if none is missing.

    A run has also moved if it is missing and a trial with the same id is present, though its files have changed.
    """
    loads = latest(store, parts).select("load_id", "run_path", "state", is_new=pl.col("generation") == generation)
    if loads.filter(state="missing").head(1).collect().is_empty():
        return {}
    trials = scan(store, "trials", parts).join(loads, on="load_id").filter(status="finished")
    by_id = (
        trials.filter(state="missing")
        .join(trials.filter(state="present"), on=["trial_id", "task", "started_at"], nulls_equal=True, suffix="_now")
        .filter(pl.col("is_new") | pl.col("is_new_now"))
        .select("run_path", new_run_path="run_path_now")
    )
    stored = loads.filter(state="present").select("run_path", new_run_path="run_path")
    places = pl.concat([stored, by_id, moved.lazy().select("run_path", "new_run_path")])
    return dict(places.unique(maintain_order=True).collect().iter_rows())


def without_moved(store: Path, parts: Sequence[Part], moved: pl.DataFrame) -> list[Part]:
    """Without this, a moved log that gives its trials no ids would be counted at both places.

    A unit that also has earlier readings is marked as gone, or the last of those would count again.
    """
    if moved.is_empty():
        return list(parts)
    kept = without_loads(store, parts, moved["load_id"])
    gone = latest(store, parts).join(moved.lazy(), on="load_id", how="semi").with_columns(state=pl.lit("gone"))
    rows = gone.join(scan(store, "loads", kept), on="unit_id", how="semi").collect()
    return [*kept, write_part(store, "loads", rows)] if rows.height else kept
