"""Combine what a store remembers with `evalsift.toml` and the command line. The latest word on each key holds."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evalsift.errors import StoreError, UsageError
from evalsift.formats.files import decode_text
from evalsift.formats.text import valid_unicode
from evalsift.store import atomic
from evalsift.store.settings import Settings

CONFIG_NAME = "evalsift.toml"
DEFAULT_STORE = ".evalsift"
_SETTINGS_NAME = "settings.json"
_LIST_KEYS = ("rules", "tasks")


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


def find_store(store: str | os.PathLike[str] | None, config: str | os.PathLike[str] | None) -> Path:
    """The store's folder: the one given, else the one in the configuration file, else the default."""
    if store is None and (path := _find_config(config, None)):
        store = _read_config(path).get("store")
    folder = absolute(DEFAULT_STORE if store is None else store)
    if valid_unicode(folder) != folder:
        raise UsageError(f"The store's path {valid_unicode(folder)} is not valid Unicode. Give another --store.")
    return Path(folder)


def current(store: Path, config: str | os.PathLike[str] | None) -> Remembered:
    """What the store remembers, with any edits to the configuration file applied."""
    remembered = _read_remembered(store)
    path = _find_config(config, remembered.config_path)
    # A store that was moved to another machine keeps its settings; deleting the file in place undoes them.
    is_deleted = remembered.config_path is not None and Path(remembered.config_path).parent.is_dir()
    if path is None and not is_deleted:
        return remembered
    now = _read_config(path) if path else {}
    now.pop("store", None)
    seen = remembered.config_seen
    earlier = msgspec.to_builtins(remembered.settings)
    values = _edited(earlier, seen, now)
    # Each tag is a key of its own, so that editing one in the file keeps those that `evalsift tag` made.
    values["tags"] = _edited(*(each.get("tags", {}) for each in (earlier, seen, now)))
    return Remembered(_validated(values, str(path)), str(path) if path else None, now)


def _edited(values: dict[str, Any], seen: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """`values` with the edits that turned `seen` into `now`."""
    kept = {key: value for key, value in values.items() if key in now or key not in seen}
    return kept | {key: value for key, value in now.items() if value != seen.get(key)}


def reminder(remembered: Remembered) -> str | None:
    """Names the options of earlier commands that still change every score, since nothing else on screen would."""
    undoing = {
        "rules": "classify --rules default",
        "overrides": "classify --overrides ''",
        "pass_threshold": "ingest --pass-threshold ''",
        "scorer": "ingest --scorer ''",
    }
    values = msgspec.to_builtins(remembered.settings)
    given = [
        f"--{key.replace('_', '-')} {' '.join(value) if isinstance(value, list) else value} (undo: evalsift {undo})"
        for key, undo in undoing.items()
        if (value := values.get(key)) not in (None, [], ["default"], 1, remembered.config_seen.get(key))
    ]
    return f"This store remembers {' and '.join(given)}." if given else None


def changed(remembered: Remembered, changes: Mapping[str, Any]) -> Remembered:
    """`remembered` with some settings replaced."""
    values = msgspec.to_builtins(remembered.settings) | msgspec.to_builtins(dict(changes))
    return msgspec.structs.replace(remembered, settings=_validated(values, "the options"))


def save(store: Path, remembered: Remembered) -> None:
    atomic.write_bytes(store / _SETTINGS_NAME, msgspec.json.format(msgspec.json.encode(remembered)))


def save_if_possible(store: Path, remembered: Remembered) -> None:
    """Remember edits to the configuration file. A read-only store works without."""
    if remembered != _read_remembered(store):
        with suppress(OSError):
            save(store, remembered)


def _find_config(given: str | os.PathLike[str] | None, remembered: str | None) -> Path | None:
    if given is not None:
        if not Path(given).is_file():
            raise UsageError(f"There is no configuration file at {given}.")
        return Path(absolute(given))
    return next((Path(absolute(path)) for path in (CONFIG_NAME, remembered) if path and Path(path).is_file()), None)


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
    _validated({key: value for key, value in values.items() if key != "store"}, where)
    for key in ("store", "overrides"):
        if values.get(key):
            values[key] = absolute(values[key], base)
    if "rules" in values:
        values["rules"] = [rule_source(name, base) for name in values["rules"]]
    if "tasks" in values:
        values["tasks"] = [absolute(name, base) for name in values["tasks"]]
    return values


def _read_remembered(store: Path) -> Remembered:
    path = store / _SETTINGS_NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=Remembered)
    except (FileNotFoundError, NotADirectoryError):
        return Remembered()
    except (OSError, msgspec.MsgspecError) as error:
        raise StoreError(f"Cannot read {path}: {error}. Delete it to go back to the default settings.") from error


def _validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"In {where}: {str(error).replace('$.', '')}.") from error
