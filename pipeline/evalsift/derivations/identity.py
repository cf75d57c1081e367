"""Which copy of a trial counts, what it is called, and what is known of its task."""

from evalsift.store.settings import Settings
from evalsift.store.snapshot import Derivation


def _task_stamps(settings: Settings) -> object:
    if not settings.tasks:
        return None
    from evalsift.ingest.task_files import stamp

    return [stamp(path) for path in settings.tasks]


DERIVATIONS = (
    Derivation(
        ("resolved", "live_loads"),
        "evalsift.identify.resolve:build",
        settings=("pass_threshold", "scorer", "system_depth", "benchmark", "aliases", "naming"),
    ),
    Derivation(
        ("task_attributes",),
        "evalsift.identify.task_attributes:build",
        needs=("resolved",),
        settings=("tasks", "endings"),
        stamp=_task_stamps,
    ),
)
