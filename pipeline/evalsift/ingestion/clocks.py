"""Drop the times that come from a clock that was not set, which reads 1970."""

from operator import attrgetter

from evalsift.store.tables import Run, Trial

_YEAR_S = 365 * 86_400
_FIRST_INSTANT = 10 * _YEAR_S
_LONGEST_S = 5 * _YEAR_S
_DURATIONS = ("duration_s", "environment_setup_s", "agent_setup_s", "agent_s", "verifier_s")
_durations = attrgetter(*_DURATIONS)


def drop_unset_times(row: Trial | Run) -> list[str]:
    """Make such times null, with the durations that were counted from one, and return the fields' names."""
    unset = []
    if row.started_at is not None and row.started_at < _FIRST_INSTANT:
        unset.append("started_at")
    if row.finished_at is not None and row.finished_at < _FIRST_INSTANT:
        unset.append("finished_at")
    if isinstance(row, Trial) and sum(filter(None, _durations(row))) > _LONGEST_S:
        unset += [name for name in _DURATIONS if (getattr(row, name) or 0) > _LONGEST_S]
    for name in unset:
        setattr(row, name, None)
    return unset
