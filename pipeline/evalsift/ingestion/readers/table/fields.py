"""Convert a table's columns to the fields of its trials. A cell that cannot be read is null and reported."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import structs

from evalsift.formats.tables import Sheet, column_name
from evalsift.ingestion.readers.table.columns import SETTINGS
from evalsift.ingestion.readers.table.mapping import Options
from evalsift.ingestion.readers.table.outcomes import outcomes
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.usage import note_repair
from evalsift.ingestion.values import SCRIPTED_AGENTS, elapsed, split_model
from evalsift.store.tables import FACTS, Trial

METADATA = "metadata:"
"""The start of the names of the columns that a mapping's `metadata` gives."""

_KINDS = {column.name: column.kind for column in FACTS["trials"].fields}
_TRIAL_NAMES = {"task_id": "task", "cost_usd": "reported_cost_usd"}
_UNITS = {"reported_cost_usd": r"US\$|\$|USD"}
_SECONDS = "s|secs?|seconds?"
_TIME_SCALES = {"_ms": 1e-3, "_min": 60.0, "_minutes": 60.0}
_PHASES = ("environment_setup", "agent_setup", "agent", "verifier")
_NO_ERROR = {"false", "no", "0", "0.0", "no error"}
_EVIDENCE = ("answer", "expected", "explanation", "reply", "service_tier")
_SCRIPTED_MODELS = (*SCRIPTED_AGENTS, "gold")
_GAVE_UP = re.compile(r"(?i)timed? ?out(?!.*retr)")
_MAX_CATEGORIES = 50
_system = attrgetter("system", "agent", "model", "settings")
_encode = msgspec.json.Encoder().encode


def trials_of(
    sheet: Sheet, columns: Mapping[str, str], mapped: Set[str], options: Options, *, is_export: bool
) -> list[Trial]:
    """A trial for each row. `trial_id` and `run_id` are as the table gives them, and empty where it does not."""
    fields, result_column = outcomes(sheet, columns, mapped)
    wanted = {name: column for field, column in columns.items() if (name := _TRIAL_NAMES.get(field, field)) in _KINDS}
    if is_export:
        wanted |= {name: name for name in _KINDS if name in sheet.columns}
    for name in ("reward", "status", "reward_category"):
        wanted.pop(name, None)
    words = fields.pop("error_type")
    fields |= {name: _converted(sheet, name, column) for name, column in wanted.items()}
    fields["error_type"] = [a or b for a, b in zip(fields.get("error_type", words), words, strict=True)]
    if not is_export:
        _tidy_names(sheet, fields)
        fields |= _settings(sheet, options)
    if 0 in fields.get("attempt", ()):
        fields["attempt"] = [None if attempt is None else attempt + 1 for attempt in fields["attempt"]]
    # A column such as `target` stays one to group by, though it also fills `expected`.
    used = {column for field, column in columns.items() if field not in _EVIDENCE or column in _KINDS}
    used -= {columns.get(field) for field in ("reward", "is_success", "outcome")}
    used -= {columns.get("duration_s")} - {"duration_s"}  # so does a `latency_ms`, in its own unit
    fields["metadata"] = _metadata(sheet, {*used, *(wanted.values() if is_export else ()), result_column}, options)

    blank = structs.asdict(Trial("", "", sheet.path, source=options.get("preset", "table")))
    trials = list(map(Trial, *(_or_else(fields.get(name), default) for name, default in blank.items())))
    _complete(trials, wanted, is_export=is_export)
    return trials


def _or_else(values: list[Any] | None, default: object) -> Iterable[Any]:
    if values is None:
        return repeat(default)
    return values if default is None else [default if value is None else value for value in values]


def _converted(sheet: Sheet, field: str, column: str) -> list[Any]:
    kind = _KINDS[field]
    if kind == "integer":
        return sheet.numbers(column, unit="tokens?", is_count=True)
    if kind == "number":
        scale = next((scale for suffix, scale in _TIME_SCALES.items() if column.endswith(suffix)), 1.0)
        values = sheet.numbers(column, unit=_UNITS.get(field, _SECONDS if scale == 1 else "ms|min"))
        sheet.report(column, (value and value < 0 for value in values), "is negative")
        scale = scale if field.endswith("_s") else 1.0
        return [None if value is None or value < 0 else value * scale for value in values]
    if kind == "instant":
        return sheet.instants(column)
    if field in ("error_type", "error_message"):  # `None` and `false` are not errors
        return [text if text and text.lower() not in _NO_ERROR else None for text in sheet.filled(column)]
    if field == "phase":
        phases = [text and re.sub("[ -]", "_", text.lower()) for text in sheet.filled(column)]
        sheet.report(
            column, (phase and phase not in _PHASES for phase in phases), f"is not one of {', '.join(_PHASES)}"
        )
        return [phase if phase in _PHASES else None for phase in phases]
    return sheet.booleans(column) if kind == "boolean" else sheet.text(column)


def _complete(trials: list[Trial], columns: Mapping[str, str], *, is_export: bool) -> None:
    """Fill in what follows from a trial's other fields."""
    # Columns with Anthropic's names have Anthropic's meaning: the cache lies outside `input_tokens`.
    caches = (columns.get(field, "") for field in ("cache_read_tokens", "cache_write_tokens"))
    is_anthropic = any(name.endswith(("read_input_tokens", "creation_input_tokens")) for name in caches)
    is_cache_apart = is_anthropic and "prompt" not in columns.get("input_tokens", "")
    repaired = set() if is_cache_apart else _counted_apart(trials, columns, "cache_read_tokens", "input_tokens")
    reasons_apart = _counted_apart(trials, columns, "reasoning_tokens", "output_tokens")
    models = {name: split_model(name) for name in {trial.model for trial in trials}}
    for trial in trials:
        if trial.duration_s is None:
            trial.duration_s = elapsed(trial.started_at, trial.finished_at)
        if is_export:
            trial.benchmark = None if trial.benchmark == "unnamed" else trial.benchmark
            continue
        if trial.status == "unfinished" and _GAVE_UP.match(trial.error_message or ""):
            trial.status = "finished"
        is_repaired = bool(repaired) and _system(trial) in repaired
        if trial.reasoning_tokens and trial.output_tokens is not None and _system(trial) in reasons_apart:
            trial.output_tokens += trial.reasoning_tokens
            note_repair(trial, "reasoning_outside_output")
        provider, model = models[trial.model]
        if trial.provider is None or trial.provider.lower() == (provider or "").lower():
            trial.provider, trial.model = trial.provider or provider, model
        trial.is_scripted = (trial.agent or trial.system) in SCRIPTED_AGENTS or trial.model in _SCRIPTED_MODELS
        if (is_cache_apart or is_repaired) and trial.input_tokens is not None:
            trial.input_tokens += (trial.cache_read_tokens or 0) + (trial.cache_write_tokens or 0)
            if is_repaired:
                note_repair(trial, "cache_outside_input")


def _counted_apart(trials: list[Trial], columns: Mapping[str, str], part: str, whole: str) -> set[object]:
    """The systems that leave a part out of its whole in every row, since in several it is the larger."""
    given = (trial for trial in trials if getattr(trial, whole)) if part in columns else ()
    n_over = Counter(_system(trial) for trial in given if (getattr(trial, part) or 0) > getattr(trial, whole))
    return {system for system, n_rows in n_over.items() if n_rows > 1}


def _tidy_names(sheet: Sheet, fields: dict[str, list[Any]]) -> None:
    for field in ("benchmark", "label", "tier", "ending"):
        if field in fields:
            fields[field] = _one_spelling(sheet, field, fields[field])
    # Merging names could change a score, so these are only pointed out.
    for field in ("system", "agent", "model", "task"):
        if pair := _two_spellings(set(fields.get(field, ()))):
            sheet.notes.append(f"{pair} were kept apart; if they are one, say so in [aliases.{field}]")


def _two_spellings(values: Set[Any]) -> str | None:
    """The first two values that differ only in letter case, width or a closing full stop, in words."""
    seen: dict[str, str] = {}
    for text in sorted(value for value in values if isinstance(value, str)):
        first = seen.setdefault(unicodedata.normalize("NFKC", text).lower().removesuffix("."), text)
        if first != text:
            return f"{first!r} and {text!r}"
    return None


def _one_spelling(sheet: Sheet, name: str, values: list[Any]) -> list[Any]:
    if not _two_spellings(set(values)):
        return values
    import polars as pl

    from evalsift.formats.tables.spelling import respelled

    tidied, note = respelled(pl.Series(name, values), is_category=True)
    sheet.notes.extend([note] if note else [])
    return tidied.to_list()


def _settings(sheet: Sheet, options: Options) -> dict[str, list[str | None]]:
    """What shaped the agent: the columns that the mapping gives, or else those with telling names."""
    fields = {}
    for key in ("settings", "limits"):
        obvious = filter(SETTINGS.fullmatch, sheet.columns) if key == "settings" and "preset" not in options else ()
        if names := [name for name in map(column_name, options.get(key, obvious)) if name in sheet.columns]:
            rows = list(zip(*map(sheet.inferred, names), strict=True))
            described = {row: settings_json(dict(zip(names, row, strict=True))) for row in set(rows)}
            fields[key] = [described[row] for row in rows]
    return fields


def _metadata(sheet: Sheet, used: Set[str], options: Options) -> list[str | None]:
    if "metadata" in options or "preset" in options:
        listed = set(map(column_name, options.get("metadata", ())))
        names = [name for name in sheet.columns if name.startswith(METADATA) or name in listed]
    else:
        names = [name for name in sheet.columns if name not in used and name == column_name(name)]
    columns = {name.removeprefix(METADATA): sheet.inferred(name) for name in filter(sheet.has_values, names)}
    if not columns:
        return [None] * len(sheet.places)
    for name, values in columns.items():
        if len(set(values)) <= _MAX_CATEGORIES:
            columns[name] = _one_spelling(sheet, name, values)
    return [_encode(dict(zip(columns, row, strict=True))).decode() for row in zip(*columns.values(), strict=True)]
