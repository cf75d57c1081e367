"""The derived tables, in the order in which they are built from the facts, and all that each depends on.

A table is rebuilt when a query needs it and one of those inputs has changed; one that is `is_per_trial`, only for the
trials that are new or changed. Each builder is imported only then, which keeps a report on an unchanged store quick.
"""

from __future__ import annotations

import importlib.util
import os
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from evalsift.store.settings import Settings
from evalsift.store.snapshot import Derivation, Snapshot

if TYPE_CHECKING:
    from evalsift.store.snapshot import Tables


def _builder(name: str) -> Callable[[Snapshot], Tables]:
    return lambda snapshot: pkgutil.resolve_name(f"evalsift.{name}")(snapshot)


def _task_list_stamps(settings: Settings) -> object:
    if not settings.task_lists:
        return None
    from evalsift.ingestion.task_files import stamp

    return [stamp(path) for path in settings.task_lists]


def _price_list(settings: Settings) -> list[str]:
    """The bundled prices, found without the cost of importing them."""
    spec = importlib.util.find_spec("genai_prices")
    return [os.path.join(os.path.dirname(spec.origin), "data.py")] if spec and spec.origin else []


_OBSERVED = ("resolved", "test_counts", "observations")
STAGES = (
    Derivation(
        ("resolved", "live_loads"),
        _builder("identify.resolve:build"),
        settings=(
            *("pass_threshold", "given_pass_threshold", "scorer", "benchmarks"),
            *("system_depth", "benchmark", "aliases", "naming"),
        ),
    ),
    Derivation(
        ("task_attributes",),
        _builder("identify.task_attributes:build"),
        needs=("resolved",),
        settings=("tasks", "naming", "endings"),
        stamp=_task_list_stamps,
    ),
    Derivation(("exit_codes",), _builder("activity.exit_codes:build"), is_per_trial=True),
    Derivation(("executions",), _builder("activity.executions:build"), needs=("resolved", "exit_codes")),
    Derivation(("file_actions",), _builder("activity.files.table:build"), needs=("exit_codes",), is_per_trial=True),
    Derivation(
        ("costs", "model_costs"),
        _builder("pricing:build"),
        needs=("resolved",),
        settings=("prices", "price_aliases", "aliases"),
        files=_price_list,
    ),
    Derivation(("test_results", "test_counts"), _builder("activity.test_results:build"), is_per_trial=True),
    Derivation(
        ("own_observations",),
        _builder("classify.observations:build"),
        needs=("resolved", "test_counts", "test_results"),
        is_per_trial=True,
    ),
    Derivation(("observations",), _builder("classify.peers:compare"), needs=("own_observations",)),
    Derivation(
        ("signatures",), _builder("classify.signatures:build"), needs=(*_OBSERVED, "test_results"), is_per_trial=True
    ),
    Derivation(("usual_endings",), _builder("classify.evidence:usual_endings"), needs=_OBSERVED),
    Derivation(
        ("verdicts_by_rules", "fired_rules"),
        _builder("classify.verdicts:by_rules"),
        needs=(*_OBSERVED, "exit_codes", "usual_endings"),
        settings=("rules", "causes"),
        files=lambda settings: [path for path in settings.linked_files if path not in settings.override_files],
        n_versions=3,  # the rules in force, and two sets that are being compared
        is_per_trial=True,
    ),
    Derivation(
        ("verdicts", "rule_hits"),
        _builder("classify.verdicts:build"),
        needs=("verdicts_by_rules", "signatures"),
        settings=("rules", "causes", "overrides"),
        files=lambda settings: settings.linked_files,
        n_versions=3,
    ),
    Derivation(
        ("behaviours", "own_flags"),
        _builder("classify.flags:build"),
        needs=(*_OBSERVED, "exit_codes"),
        is_per_trial=True,
    ),
    Derivation(("flag_evidence",), _builder("classify.flags:compare"), needs=("own_flags",)),
    Derivation(
        ("all_trials",),
        _builder("analyze.all_trials:build"),
        needs=("task_attributes", "verdicts", "flag_evidence", "costs"),
    ),
    Derivation(
        ("own_columns",),
        _builder("analyze.all_trials:own_columns"),
        needs=("all_trials",),
        settings=("tags", "annotations"),
    ),
)
