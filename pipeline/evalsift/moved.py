"""Import paths of earlier releases. Each still imports, and gives the names of the modules that took its place."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "analyze.accuracy": "analyze.steps.verdicts",
    "analyze.compare": "analyze.steps.compare",
    "analyze.confusion": "analyze.steps.options",
    "analyze.executions": "analyze.notes.activity",
    "analyze.file_activity": "analyze.steps.options",
    "analyze.history": "analyze.steps.options",
    "analyze.identity": "analyze.steps.identity",
    "analyze.pass_at_k": "analyze.steps.options",
    "analyze.resolve": "identify.resolve",
    "analyze.rule_sets": "analyze.steps.verdicts",
    "analyze.sensitivity": "analyze.notes.losses",
    "analyze.sides": "analyze.steps.compare",
    "analyze.spend": "analyze.notes.spend",
    "analyze.standings": "analyze.steps.scores",
    #
    "classify.executions": "activity.executions",
    "classify.exit_codes": "activity.exit_codes",
    "classify.file_activity": "activity.files",
    "classify.file_activity.grammar": "activity.files.commands",
    "classify.file_activity.lexer": "activity.files.commands activity.files.parser",
    "classify.file_activity.memory": "activity.files.actions",
    "classify.file_activity.readings": "activity.files.actions",
    "classify.pricing": "pricing",
    "classify.reference": "classify.rule_files",  # its `causes_page` is in docs/generate.py, outside the package
    #
    "cli.explaining": "cli.reporting",
    "cli.figures": "cli.drawing cli.reporting",
    "cli.judging": "cli.reporting",
    "cli.nftbench": "cli.reporting",
    "derivations": "stages",
    "derivations.activity": "stages",
    "derivations.costs": "stages",
    "derivations.identity": "stages",
    "derivations.verdicts": "stages",
    #
    "handle": "api.store",
    #
    "ingest.documents": "formats.documents",
    "ingest.files": "formats.files",
    "ingest.limits": "formats.limits",
    "ingest.readers.harbor.finding": "ingest.readers.harbor",
    "ingest.readers.harbor.phases": "ingest.readers.harbor.trial",
    "ingest.readers.inspect.errors": "ingest.readers.inspect.exceptions",
    "ingest.readers.inspect.signals": "ingest.readers.inspect.sample",
    "ingest.readers.inspect.unpacking": "ingest.readers.inspect.eval_file",
    "ingest.readers.nftbench.finding": "ingest.readers.nftbench.discovery",
    "ingest.readers.swe_bench.finding": "ingest.readers.swe_bench",
    "ingest.readers.swe_bench.launches": "ingest.readers.swe_bench.solving",
    "ingest.readers.swe_bench.pieces": "ingest.readers.swe_bench.file_kinds",
    "ingest.readers.swe_bench.trajectories": "ingest.readers.swe_bench.solving",
    "ingest.readers.table.ids": "ingest.readers.table.trials",
    "ingest.readers.terminal_bench.finding": "ingest.readers.terminal_bench",
    "ingest.readers.terminal_bench.trial": "ingest.readers.terminal_bench.run",
    "ingest.readers.vero.cases": "ingest.readers.vero.evaluation",
    "ingest.readers.vero.raw_trials": "ingest.readers.vero.evaluation",
    "ingest.readers.vero.record": "ingest.readers.vero.evaluation",
    "ingest.task_attributes": "identify.task_attributes",
    #
    "present.escape": "wording",
    #
    "store.labels": "classify.labelled_trials",
    "store.text": "store.redaction formats.text",
    #
    "tabular": "formats.tables",
}
"""Each old module, with the one or more that hold its names now. A package takes its modules with it."""


def homes(module: str) -> list[str]:
    """The modules that hold the names of an old one; none if it has not moved."""
    name, below = module.removeprefix("evalsift."), ""
    while name and name not in MOVED:
        name, _, last = name.rpartition(".")
        below = f".{last}{below}"
    return [f"evalsift.{home}{below}" for home in MOVED.get(name, "").split()]


class _OldPaths:
    """Python asks this last, so only for a module that has no file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith("evalsift.") and homes(name):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(homes(module.__name__)):
            names: dict[str, Any] = vars(importlib.import_module(home))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})


sys.meta_path.append(_OldPaths())
