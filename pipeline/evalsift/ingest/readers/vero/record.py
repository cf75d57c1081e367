"""An evaluation's record, and what it says of every trial in it."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from evalsift.formats.documents import load_json
from evalsift.ingest.values import as_dict, flat_json, make_id
from evalsift.store.tables import Trial

RECORD = "evaluation.json"


class Record(Struct):
    id: str | None = None
    lifecycle: str | None = None
    principal: str | None = None
    request: dict[str, Any] = {}
    report: dict[str, Any] = {}
    objective_spec: dict[str, Any] | None = None
    backend_id: str | None = None
    backend: dict[str, Any] = {}
    created_at: str | None = None
    completed_at: str | None = None


def load_record(path: str) -> Record:
    record = load_json(path, Record)
    record.id = record.id or make_id(path)
    return record


def stamp(trial: Trial, record: Record) -> Trial:
    """Name the trial after the evaluation. Every candidate has the same agent and model, and is its own system."""
    candidate, cases = as_dict(record.request.get("candidate")), as_dict(record.request.get("evaluation_set"))
    parameters = as_dict(record.request.get("parameters"))
    models = [str(value) for key, value in sorted(parameters.items()) if "model" in key and value]
    trial.run_id = record.id or trial.run_id
    trial.system = " / ".join([str(candidate.get("id") or record.id), *models])
    trial.benchmark = "/".join(str(part) for part in (cases.get("name") or "default", cases.get("partition")) if part)
    trial.agent_version = candidate.get("version") or trial.agent_version
    trial.settings = trial.settings or flat_json(parameters)
    # Only the final re-scoring is trusted. Elsewhere a candidate could fake an outage to drop its hard cases.
    trial.is_trusted = record.principal == "admin"
    return trial
