"""The steps of each report that SQL cannot take. A report that is not listed is its SQL file alone."""

from evalsift.analyze.request import Steps
from evalsift.analyze.steps import (
    accuracy,
    compare,
    confusion,
    executions,
    file_activity,
    history,
    identity,
    pass_at_k,
    rule_sets,
    sensitivity,
    sides,
    spend,
    standings,
    validity,
)

STEPS = {
    "accuracy": Steps(prepare=accuracy.prepare),
    "compare": Steps(prepare=compare.prepare, finish=compare.finish),
    "confusion": Steps(prepare=confusion.prepare, finish=confusion.finish),
    "cost": Steps(finish=spend.finish),
    "executions": Steps(prepare=executions.prepare, finish=executions.finish),
    "file-activity": Steps(prepare=file_activity.prepare, finish=file_activity.finish),
    "flips": Steps(prepare=sides.prepare),
    "frontier": Steps(finish=spend.finish),
    "history": Steps(prepare=history.prepare),
    "identity": Steps(finish=identity.finish),
    "leaderboard": Steps(prepare=standings.prepare, finish=standings.finish),
    "pass-at-k": Steps(prepare=pass_at_k.prepare, finish=pass_at_k.finish),
    "rule-sets": Steps(prepare=rule_sets.prepare),
    "sensitivity": Steps(finish=sensitivity.finish),
    "validity": Steps(prepare=validity.prepare, finish=validity.finish),
    "waste": Steps(finish=spend.finish),
}
