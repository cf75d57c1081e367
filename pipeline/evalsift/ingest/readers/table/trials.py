"""Turn a table's rows into trials. A cell that cannot be read is null and reported; nothing is guessed."""

import os
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from evalsift.errors import UnreadableError
from evalsift.formats.tables import Sheet, cells, column_name, read_sheet
from evalsift.formats.tables.spelling import fold, respelled
from evalsift.ingest.reader import Output
from evalsift.ingest.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingest.readers.table.outcomes import outcomes
from evalsift.ingest.values import make_id, split_model
from evalsift.store.tables import DERIVED, FACTS, Problem, Run, Trial

_KINDS = {column.name: column.kind for column in FACTS["trials"].fields}
_TRIAL_NAMES = {"task_id": "task", "cost_usd": "reported_cost_usd"}
_OUTCOME_FIELDS = ("reward", "is_success", "outcome")
_UNITS = {"reported_cost_usd": r"US\$|\$|USD"}
_SECONDS = "s|secs?|seconds?"
_TIME_SCALES = {"_ms": 1e-3, "_min": 60.0, "_minutes": 60.0}
_PHASES = ["environment_setup", "agent_setup", "agent", "verifier"]
_SCRIPTED_AGENTS = ["oracle", "nop"]
_NO_ERROR = r"(?i)^(?:false|no|0(?:\.0)?|no error)$"
_TOTAL = r"(?i)^(?:grand )?totals?:?$"
_FRAME_NAME = re.compile(r"frame-[0-9a-f]{12}")
_EXPORT_MARKS = {"trial_id", "recorded_task", "relative_path", "is_success"}
_DERIVED_COLUMNS = {
    *(
        column.name
        for table in ("verdicts", "costs", "observations", "test_counts")
        for column in DERIVED[table].columns
    ),
    *("cost_usd", "is_success", "metadata", "path", "recorded_benchmark", "recorded_reward", "recorded_task"),
    *("relative_path", "root", "source", "task_details", "task_source"),
}
_IDENTITY = ("benchmark", "system", "agent", "provider", "model", "task", "seed", "attempt")
_RESULT = (
    *("reward", "error_type", "error_message", "started_at", "finished_at", "duration_s"),
    *("input_tokens", "output_tokens", "reported_cost_usd"),
)
_COUNTER = r"^[\p{L}_ .:/#-]*[0-9]{0,7}$"
_UNIQUE_CHARS = 12


def read_trials(path: str, options: Mapping[str, Any], out: Output) -> None:
    mapped = {field: [column_name(name) for name in options[field]] for field in OBVIOUS_NAMES if field in options}
    expected = [name for names in (OBVIOUS_NAMES | mapped).values() for name in names]
    sheet = read_sheet(path, expected, lambda error: out.add(Problem(path, error.reason)))
    sheet.on_problem = lambda error: out.add(Problem(path, error.reason, "bad_value"))
    sheet.decimal, sheet.is_day_first = sheet.decimal or options.get("decimal"), options.get("day_first")
    is_export = _EXPORT_MARKS.issubset(sheet.columns)
    if is_export:
        sheet.frame = sheet.frame.drop(_DERIVED_COLUMNS, strict=False)
        mapped = {}
    columns = _chosen_columns(sheet, mapped)
    _drop_rows_with_no_task(sheet, columns["task_id"])
    frame = with_ids(_fields(sheet, columns, set(mapped), is_export), sheet, is_export=is_export)
    for note in sheet.notes:
        out.add(Problem(path, note, "bad_value"))

    runs = frame.group_by("run_id", maintain_order=True).agg(pl.col("run").first(), pl.col("started_at").min())
    for run_id, name, started_at in runs.iter_rows():
        out.add(Run(run_id, path, name or _stem(path), started_at=started_at))
    defaults = Trial("", "", path)
    trials = frame.select(
        pl.col(name) if name in frame.columns else pl.lit(getattr(defaults, name)).alias(name) for name in _KINDS
    )
    for row in trials.iter_rows(buffer_size=10_000):
        out.add_trial(Trial(*row))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _chosen_columns(sheet: Sheet, mapped: Mapping[str, list[str]]) -> dict[str, str]:
    """The column that fills each field."""
    found = f"Its columns are {', '.join(sheet.columns[:20])}"
    chosen = {}
    for field, names in mapped.items():
        if present := [name for name in names if name in sheet.columns]:
            chosen[field] = present[0]
        elif names:
            raise UnreadableError(
                sheet.path, f"it has no column `{names[0]}`, which [table] gives for `{field}`. {found}"
            )
    for field, obvious in OBVIOUS_NAMES.items():
        names = [*obvious, *(f"usage_{name}" for name in obvious)]
        present = [name for name in names if name in sheet.columns and name not in chosen.values()]
        if field == "attempt":
            present = [name for name in present if sheet.inferred(name).dtype.is_integer()]
        if field not in mapped and present:
            chosen[field] = next((name for name in present if sheet.frame[name].count()), present[0])
    how = "Rename it, or map it under [table] in evalsift.toml"
    if "task_id" not in chosen:
        raise UnreadableError(sheet.path, f'no column names the task. {how}: task_id = "your column". {found}')
    if not chosen.keys() & _OUTCOME_FIELDS:
        raise UnreadableError(sheet.path, f'no column holds the result. {how}: reward = "your column". {found}')
    if "task_id" not in mapped and chosen["task_id"] != "task_id":
        chosen["task_id"] = _task_column(sheet, chosen)
    return chosen


def _task_column(sheet: Sheet, chosen: Mapping[str, str]) -> str:
    """Where two columns could name the task and they group the rows differently, the choice is a guess, and says so."""
    best = chosen["task_id"]
    for other in OBVIOUS_NAMES["task_id"]:
        if other not in sheet.columns or other in chosen.values():
            continue
        pairs = pl.DataFrame([sheet.text(best), sheet.text(other)]).drop_nulls()
        n_best, n_other, n_pairs = pairs[best].n_unique(), pairs[other].n_unique(), pairs.n_unique()
        is_row_number = other == "id" and n_other == pairs.height and n_best > 1
        if n_best == n_pairs or is_row_number:
            continue
        if best == "sample_id" and other != "id":  # it recurs under several tasks, so it counts their attempts
            best, other = other, best
        sheet.notes.append(
            f"`{best}` was taken to name the task, and not `{other}`. "
            f'To settle it, put task_id = "{best}" or "{other}" under [table]'
        )
        break
    return best


def _drop_rows_with_no_task(sheet: Sheet, column: str) -> None:
    tasks = sheet.text(column)
    is_prose = tasks.str.contains(" ", literal=True).fill_null(False)
    if sheet.frame.width > 2 and is_prose.any():
        is_alone = sheet.frame.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
        if not (is_prose & ~is_alone).any():
            sheet.report(column, is_prose, "looks like a remark rather than a trial, and was left out")
            sheet.keep(~is_prose)
    is_total = sheet.text(column).str.contains(_TOTAL).fill_null(False)
    if is_total.sum() == 1 and is_total[-1] and is_total.len() > 2:
        sheet.report(column, is_total, "looks like a row of totals, and was left out")
        sheet.keep(~is_total)
    is_unnamed = sheet.text(column).is_null()
    sheet.report(column, is_unnamed, "names no task, so the row was left out")
    sheet.keep(~is_unnamed)
    if sheet.frame.is_empty():
        raise UnreadableError(sheet.path, "it has a header but no trials")


def _fields(sheet: Sheet, columns: dict[str, str], mapped: set[str], is_export: bool) -> pl.DataFrame:
    """A column for each field of `Trial` that a table can fill, and `run`."""
    results, result_column = outcomes(sheet, columns, mapped)
    wanted = {
        _TRIAL_NAMES.get(field, field): columns.get(field) for field in OBVIOUS_NAMES if field not in _OUTCOME_FIELDS
    }
    if is_export:
        wanted |= {name: name for name in _KINDS if name in sheet.columns and name not in ("reward", "status")}
    frame = pl.DataFrame([_converted(sheet, field, column).alias(field) for field, column in wanted.items()])
    frame = _with_errors(frame.hstack(results), sheet, wanted)
    if is_export:
        frame = frame.with_columns(pl.col("benchmark").replace("unnamed", None))
    else:
        frame = _with_usage(_with_names(frame, sheet), wanted)
    if frame["attempt"].min() == 0:
        frame = frame.with_columns(pl.col("attempt") + 1)
    elapsed = pl.col("finished_at") - pl.col("started_at")
    return frame.with_columns(
        duration_s=pl.col("duration_s").fill_null(pl.when(elapsed >= 0).then(elapsed)),
        metadata=_metadata(sheet, [name for name in sheet.columns if name not in (*wanted.values(), result_column)]),
    )


def _converted(sheet: Sheet, field: str, column: str | None) -> pl.Series:
    kind = _KINDS.get(field, "text")
    if column is None:
        dtype = {"text": pl.String, "integer": pl.Int64}.get(kind, pl.Float64)
        return pl.repeat(None, sheet.frame.height, dtype=dtype, eager=True)
    if kind == "integer":
        return sheet.numbers(column, unit="tokens?", is_count=True).cast(pl.Int64)
    if kind == "number":
        scale = next((scale for suffix, scale in _TIME_SCALES.items() if column.endswith(suffix)), 1.0)
        values = sheet.numbers(column, unit=_UNITS.get(field, _SECONDS if scale == 1 else "ms|min"))
        sheet.report(column, values < 0, "is negative")
        return values.set((values < 0).fill_null(False), None) * (scale if field.endswith("_s") else 1)
    if kind == "instant":
        return sheet.instants(column)
    return sheet.booleans(column) if kind == "boolean" else sheet.text(column)


def _with_errors(frame: pl.DataFrame, sheet: Sheet, wanted: Mapping[str, str | None]) -> pl.DataFrame:
    """`None` and `false` are not errors, and an outcome such as `timeout` is one."""
    for field in ("error_type", "error_message"):
        text = cells.without_missing(frame[field])
        frame = frame.with_columns(text.set(text.str.contains(_NO_ERROR).fill_null(False), None))
    phase = cells.without_missing(frame["phase"]).str.to_lowercase().str.replace_all("[ -]", "_")
    if column := wanted["phase"]:
        sheet.report(column, ~phase.is_in(_PHASES), f"is not one of {', '.join(_PHASES)}")
    return frame.with_columns(
        phase.set(~phase.is_in(_PHASES).fill_null(False), None), error_type=pl.coalesce("error_type", "other_outcome")
    )


def _with_names(frame: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    for field in ("benchmark", "label", "tier", "ending"):
        frame = frame.with_columns(_one_spelling(frame[field], sheet, is_category=True))
    # Merging names could change a score, so these are only pointed out.
    for field in ("system", "agent", "model", "task"):
        names = frame.select(pl.col(field).drop_nulls().unique()).filter(fold(pl.col(field)).is_duplicated())
        if names.height:
            first, second = names.sort(fold(pl.col(field)), field)[field][:2]
            sheet.notes.append(
                f"{first!r} and {second!r} were kept apart; if they are one, say so in [aliases.{field}]"
            )
    parts = {name: split_model(name) for name in frame["model"].drop_nulls().unique()}
    provider, model = (
        pl.col("model").replace_strict({k: v[i] for k, v in parts.items()}, default=None, return_dtype=pl.String)
        for i in (0, 1)
    )
    is_prefixed = pl.col("provider").is_null() | (pl.col("provider").str.to_lowercase() == provider.str.to_lowercase())
    is_nameless = not any(frame[field].count() for field in ("system", "agent", "model"))
    if is_nameless and not _FRAME_NAME.fullmatch(stem := _stem(sheet.path)):
        frame = frame.with_columns(system=pl.lit(stem))
    return frame.with_columns(
        provider=pl.coalesce("provider", provider),
        model=pl.when(is_prefixed).then(model).otherwise("model"),
        is_scripted=pl.coalesce("agent", "system").is_in(_SCRIPTED_AGENTS).fill_null(False),
    )


def _with_usage(frame: pl.DataFrame, wanted: Mapping[str, str | None]) -> pl.DataFrame:
    """Columns with Anthropic's names have Anthropic's meaning: the cache lies outside `input_tokens`."""
    caches = ("cache_read_tokens", "cache_write_tokens")
    if any((wanted[field] or "").endswith("_input_tokens") for field in caches) and "prompt" not in (
        wanted["input_tokens"] or ""
    ):
        return frame.with_columns(pl.col("input_tokens") + pl.sum_horizontal(caches))
    return frame


def _one_spelling(column: pl.Series, sheet: Sheet, *, is_category: bool = False) -> pl.Series:
    tidied, note = respelled(column, is_category=is_category)
    sheet.notes += [note] if note else []
    return tidied


def _metadata(sheet: Sheet, names: list[str]) -> pl.Series | None:
    columns = [_one_spelling(sheet.inferred(name), sheet) for name in names if sheet.frame[name].count()]
    return pl.DataFrame(columns).to_struct().struct.json_encode() if columns else None


def with_ids(frame: pl.DataFrame, sheet: Sheet, *, is_export: bool) -> pl.DataFrame:
    """`frame` with `run_id` and `trial_id` in every row, and the ids as given in `run` and `trial_name`.

    A table's own ids are kept only if another table could not use them for something else.
    """
    given_run = frame["run_id"].fill_null(frame["run"])
    is_global_run = is_export or _is_global(given_run)
    run_ids = {name: name if is_global_run else make_id(sheet.path, name) for name in given_run.drop_nulls().unique()}
    frame = frame.with_columns(
        run_id=given_run.replace(run_ids).fill_null(make_id(sheet.path)),
        run=pl.col("run").fill_null(given_run),
        trial_name=pl.coalesce("trial_name", "trial_id"),
    )
    given = frame["trial_id"]
    identity = [pl.col(name).cast(pl.String).fill_null("") for name in _IDENTITY]
    if not given.has_nulls() and (is_export or _names_trials(frame, identity)):
        _report_rivals(sheet, _has_rival(frame, given), "only one of them counts")
        return frame

    # A short name such as `t1` stands for one trial only together with its task and system. A bare number, or no id
    # at all, is only a place in this file, so that identical rows are separate trials.
    is_placed = pl.col("trial_id").str.contains(r"^[0-9.]+$").fill_null(True)
    scope = pl.when(is_placed).then("run_id").otherwise(given_run.fill_null(""))
    key = pl.concat_str(scope, pl.col("trial_id").fill_null(""), *identity, separator="\0")
    keys = (
        frame.select(key=key, is_placed=is_placed)
        .select(
            pl.concat_str(
                "key", pl.when("is_placed").then(pl.int_range(pl.len()).over("key")).otherwise(0), separator="\0"
            )
        )
        .to_series()
    )
    if (has_rival := _has_rival(frame, keys)).any():
        _report_rivals(sheet, has_rival, "each counts as a trial")
        keys = (keys + frame.select(_RESULT).to_struct().struct.json_encode()).zip_with(has_rival, keys)
    digests = pl.Series(map(make_id, keys), dtype=pl.String)
    return frame.with_columns(trial_id=pl.concat_str("trial_id", pl.lit(digests), separator="@", ignore_nulls=True))


def _has_rival(frame: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Whether each row is a finished trial that shares its id with another, of which it is no copy."""
    if ids.n_unique() == ids.len():
        return pl.repeat(False, ids.len(), eager=True)
    differs = pl.struct(_RESULT).n_unique().over("given", "status") > 1
    return frame.with_columns(given=ids).select(differs & (pl.col("status") == "finished")).to_series()


def _report_rivals(sheet: Sheet, has_rival: pl.Series, consequence: str) -> None:
    if has_rival.any():
        sheet.notes.append(
            f"{has_rival.sum():,} rows share a `trial_id` but differ in their results, first at "
            f"{sheet.place(has_rival.arg_true()[0])}; {consequence}. Remove any row that is out of date"
        )


def _names_trials(frame: pl.DataFrame, identity: list[pl.Expr]) -> bool:
    """Whether `trial_id` is made to be unique, and not merely from the task's name and a count."""
    given = frame["trial_id"]
    if frame.select(pl.col("trial_id").str.contains(pl.col("task"), literal=True).all()).item():
        return False
    return _is_global(given) and frame.select("trial_id", *identity).n_unique() == given.n_unique()


def _is_global(ids: pl.Series) -> bool:
    is_long = (ids.str.len_chars() >= _UNIQUE_CHARS).all()
    return bool(is_long and 2 * ids.str.contains(_COUNTER).sum() < ids.count())
