"""Which failures are lost, which of them each policy leaves out, and how tasks are weighted."""

BLAMES = ("model", "unknown", "config", "infra")
LOST = ("infra", "config")
"""A failure with one of these blames says nothing about the model."""

POLICIES = {
    "as-run": "every trial counts, and one with no reward is a failure",
    "exclude-infra": "failures blamed on infrastructure or configuration are left out",
    "strict": "infrastructure and configuration failures are left out only if the system could not have forged them",
    "scored-only": "every trial with no reward is left out",
}
WEIGHTS = {"task": "tasks weighted equally", "trial": "trials pooled"}
DEFAULT_POLICY = "exclude-infra"
DEFAULT_WEIGHT = "task"
DEFAULT_BY = ("benchmark", "system")
