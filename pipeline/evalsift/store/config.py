"""Combine what a store remembers with `evalsift.toml` and the command line. The latest word on each key holds."""

import os
import shlex
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from evalsift.errors import StoreError, UsageError
from evalsift.formats.files import decode_text
from evalsift.formats.text import valid_unicode
from evalsift.store import atomic, linked
from evalsift.store.redaction import redact_settings
from evalsift.store.settings import Settings, converted
from evalsift.store.tables.resolved import RESERVED

CONFIG_NAME = "evalsift.toml"
DEFAULT_STORE = ".evalsift"
_SETTINGS_NAME = "settings.json"
_LIST_KEYS = ("rules", "tasks")
_PATH_KEYS = ("rules", "tasks", "overrides", "naming", "annotations")
_ALSO_BY_PATH = ("pass_threshold", "scorer")


class Remembered(msgspec.Struct, frozen=True):
    """The settings in force, and the configuration file as it last stood, so that edits to it can be told."""

    settings: Settings = msgspec.field(default_factory=Settings)
    config_path: str | None = None
    config_seen: dict[str, Any] = {}


def absolute(path: str | os.PathLike[str], base: Path | None = None) -> str:
    return os.path.realpath((base or Path.cwd()) / Path(path).expanduser())


def rule_source(name: str | os.PathLike[str], base: Path | None = None) -> str:
    """The name of a built-in rule set as it is, or the absolute path of a rule file."""
    text = os.fspath(name)
    is_file = text.lower().endswith(".toml") or os.sep in text or "/" in text
    return absolute(text, base) if is_file else text


def named_store(store: str | os.PathLike[str] | None, config: str | os.PathLike[str] | None) -> str | None:
    """The store that was given, else the one in the configuration file, if any."""
    if store is None and (path := _find_config(config, [CONFIG_NAME])):
        return _read_config(path).get("store")
    return None if store is None else os.fspath(store)


def find_store(store: str | os.PathLike[str] | None, config: str | os.PathLike[str] | None) -> Path:
    """The store's folder."""
    store = named_store(store, config)
    folder = absolute(DEFAULT_STORE if store is None else store)
    if valid_unicode(folder) != folder:
        raise UsageError(f"The store's path {valid_unicode(folder)} is not valid Unicode. Give another --store.")
    return Path(folder)


def current(store: Path, config: str | os.PathLike[str] | None, *, is_own_only: bool = False) -> Remembered:
    """What the store remembers, with any edits to the configuration file applied. Nothing is saved.

    `is_own_only` passes over a file that merely lies in the current folder, and may be another project's.
    """
    remembered = _read_remembered(store)
    here = Path(absolute(CONFIG_NAME))
    is_own = not is_own_only or store.is_relative_to(here.parent) or _is_config_of(store, here)
    path = _find_config(config, [here if is_own else None, remembered.config_path])
    if path is None and _is_config_of(store, store.parent / CONFIG_NAME):
        path = store.parent / CONFIG_NAME
    # A store that was moved to another machine keeps its settings; deleting the file in place undoes them.
    is_deleted = remembered.config_path is not None and Path(remembered.config_path).parent.is_dir()
    if path is None and not is_deleted:
        return remembered
    now = _read_config(path) if path else {}
    now.pop("store", None)
    seen = remembered.config_seen
    now = now if now == seen else _redacted(now)  # a message or a paper may quote a setting
    earlier = msgspec.to_builtins(remembered.settings)
    values = _edited(earlier, seen, now)
    # Each tag is a key of its own, so that editing one in the file keeps those that `evalsift tag` made.
    values["tags"] = _edited(*(each.get("tags", {}) for each in (earlier, seen, now)))
    values["naming"] = _outranked(values, [key for key in now if now[key] != seen.get(key)])
    return Remembered(converted(values, Settings, f"In {path}"), str(path) if path else None, now)


def _edited(values: dict[str, Any], seen: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """`values` with the edits that turned `seen` into `now`."""
    kept = {key: value for key, value in values.items() if key in now or key not in seen}
    return kept | {key: value for key, value in now.items() if value != seen.get(key)}


def _outranked(values: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """The options of each path, less those that have just been set for the whole store."""
    gone = {key for key in keys if key in _ALSO_BY_PATH or (key == "tasks" and not values[key])}
    named = values.get("naming", {})
    return {path: kept for path, own in named.items() if (kept := {k: v for k, v in own.items() if k not in gone})}


def reminder(remembered: Remembered, shown_roots: Sequence[str]) -> str | None:
    """Names the options of earlier commands that still change a score, since nothing else on screen would."""
    values = msgspec.to_builtins(remembered.settings)
    given = [
        f"--{key.replace('_', '-')} {' '.join(value) if isinstance(value, list) else value} "
        + ("(undo: evalsift classify --rules default)" if key == "rules" else _undo(key))
        for key in ("rules", "overrides", *_ALSO_BY_PATH)
        if (value := values.get(key)) not in (None, [], ["default"], 1, remembered.config_seen.get(key))
    ]
    given += [
        f"--{key.replace('_', '-')} {own[key]} for {path} {_undo(key, path)}"
        for path, own in values.get("naming", {}).items()
        if not shown_roots
        or any(f"{root}/".startswith(f"{path}/") or path.startswith(f"{root}/") for root in shown_roots)
        for key in _ALSO_BY_PATH
        if key in own and (os.path.exists(path) or "://" in path)
    ]
    return f"This store remembers {' and '.join(given)}." if given else None


def _undo(key: str, *paths: str) -> str:
    command = "classify" if key == "overrides" else "ingest"
    return f"(undo: {shlex.join(['evalsift', command, *paths, '--' + key.replace('_', '-'), ''])})"


def changed(remembered: Remembered, changes: Mapping[str, Any]) -> Remembered:
    """`remembered` with some settings replaced."""
    values = msgspec.to_builtins(remembered.settings) | msgspec.to_builtins(dict(changes))
    values["naming"] = _outranked(values, () if "naming" in changes else changes)
    return msgspec.structs.replace(remembered, settings=converted(values, Settings, "In the options"))


def save(store: Path, remembered: Remembered) -> None:
    """Only the holder of the store's lock may call this, with settings that it read under the lock."""
    values = msgspec.to_builtins(remembered)
    values["settings"] = _redacted(values["settings"])
    atomic.write_bytes(store / _SETTINGS_NAME, msgspec.json.format(msgspec.json.encode(values)))
    linked.delete_copies_except(store, remembered.settings.linked_files)


def _redacted(values: dict[str, Any]) -> dict[str, Any]:
    keys = [key for key in values if key not in _PATH_KEYS]
    return values | dict(zip(keys, redact_settings([values[key] for key in keys]), strict=True))


def _find_config(given: str | os.PathLike[str] | None, places: Sequence[str | Path | None]) -> Path | None:
    if given is not None:
        if not Path(given).is_file():
            raise UsageError(f"There is no configuration file at {given}.")
        return Path(absolute(given))
    return next((Path(absolute(path)) for path in places if path and Path(path).is_file()), None)


def _is_config_of(store: Path, path: Path) -> bool:
    return path.is_file() and str(store) == _read_config(path).get("store", absolute(DEFAULT_STORE, path.parent))


def _read_config(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(decode_text(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    return normalised(values, path.parent, str(path))


def normalised(given: Mapping[str, Any], base: Path, where: str) -> dict[str, Any]:
    """Settings as a user writes them, checked, with lists for single values and with absolute paths."""
    values: dict[str, Any] = msgspec.to_builtins(dict(given), enc_hook=os.fspath)
    for key in _LIST_KEYS:
        if isinstance(values.get(key), str):
            values[key] = [values[key]]
    if not isinstance(values.get("store", ""), str):
        raise UsageError(f"In {where}: `store` must be a path in quotes.")
    converted({key: value for key, value in values.items() if key != "store"}, Settings, f"In {where}")
    for key in ("store", "overrides", "tasks"):
        if paths := values.get(key):
            values[key] = absolute(paths, base) if isinstance(paths, str) else [absolute(each, base) for each in paths]
    if "rules" in values:
        values["rules"] = [rule_source(name, base) for name in values["rules"]]
    return values


def _read_remembered(store: Path) -> Remembered:
    path = store / _SETTINGS_NAME
    try:
        values = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if isinstance(settings := values.get("settings"), dict):
            settings.pop("rule_sets_seen", None)  # format version 1 wrote it
            for key in {"tags", "annotations"} & settings.keys():  # `trials` may have gained a column of that name
                settings[key] = {f"my_{name}" if name in RESERVED else name: own for name, own in settings[key].items()}
        return msgspec.convert(values, Remembered)
    except (FileNotFoundError, NotADirectoryError):
        return Remembered()
    except (OSError, msgspec.MsgspecError) as error:
        raise StoreError(f"Cannot read {path}: {error}. Delete it to go back to the default settings.") from error
