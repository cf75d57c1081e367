"""What the solving program wrote about a whole batch: predictions, exit statuses and its log."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from evalsift.errors import UnreadableError
from evalsift.formats.documents import json_lines, load_json, load_yaml
from evalsift.formats.files import read_text, sniff
from evalsift.ingest.values import as_dict, as_list, instant

_LOG_ENTRY = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+ - )", re.MULTILINE)
_LOGGED_ERROR = re.compile(r".* - ERROR - Error (?:processing|in future for) instance (\S+): ")
_EPOCH = re.compile(r"exit_statuses_(\d+(?:\.\d+)?)\.ya?ml$")
TRACEBACK = "Traceback (most recent call last):"


class Prediction(NamedTuple):
    model: str | None
    patch: str | None


class Ending(NamedTuple):
    """How one launch of an instance ended."""

    status: str | None
    message: str | None = None
    traceback: str | None = None


def load_predictions(path: str, on_error: Callable[[UnreadableError], None] = lambda _: None) -> dict[str, Prediction]:
    """By instance, from JSON Lines, a list, or an object keyed by instance. The harness takes the last of each."""
    is_lines = path.endswith(".jsonl") and not sniff(path).lstrip().startswith(b"[")
    document: Any = list(json_lines(path, on_error)) if is_lines else load_json(path)
    if isinstance(document, dict) and "model_patch" in document:
        document = [document]
    keyed = document.items() if isinstance(document, dict) else ((None, item) for item in as_list(document))
    predictions = {}
    for key, item in keyed:
        record = as_dict(item)
        if record and (instance := record.get("instance_id") or key):
            model, patch = record.get("model_name_or_path"), record.get("model_patch")
            predictions[str(instance)] = Prediction(str(model) if model else None, str(patch) if patch else None)
    return predictions


def load_statuses(path: str) -> dict[str, str | None]:
    """The exit status of each instance in one launch, but for those that it skipped."""
    by_status = as_dict(load_yaml(path)).get("instances_by_exit_status")
    if not isinstance(by_status, dict):
        raise UnreadableError(path, "it has no `instances_by_exit_status`")
    return {
        str(instance): status and str(status).removeprefix("Uncaught ")
        for status, instances in by_status.items()
        if not str(status).startswith("skipped")
        for instance in as_list(instances)
    }


def launch_time(path: str) -> float | None:
    return instant(float(match[1])) if (match := _EPOCH.search(path)) else None


def load_logged_errors(path: str) -> dict[str, list[Ending]]:
    """Each instance's errors in `minisweagent.log`, oldest first, with the class that each traceback ends in."""
    errors = defaultdict(list)
    for entry in _LOG_ENTRY.split(read_text(path).replace("\r\n", "\n")):
        if match := _LOGGED_ERROR.match(entry):
            message, mark, frames = entry[match.end() :].partition(TRACEBACK)
            raised = re.findall(r"^(?:\w+\.)*(\w+)", frames.rpartition(TRACEBACK)[2], re.MULTILINE)
            errors[match[1]].append(Ending(next(iter(raised), None), message.strip(), (mark + frames).strip() or None))
    return errors
