"""The tables that classification derives."""

from typing import Annotated as A

from evalsift.store.tables.declare import COPY_ID, Row, Table

BLAMES = ("model", "infra", "config", "unknown")


class Verdict(Row):
    """One row per rule set and trial that failed or met trouble. A pass has flags but no blame."""

    rule_set: A[str, "The rule set that gave the verdict."]
    blame: A[str | None, "`model`, `infra`, `config` or `unknown`; null for a success."]
    cause: A[str | None, "The cause within that blame."]
    rule: A[str | None, "The rule that decided."]
    evidence: A[str | None, "The text or fact that the rule matched."]
    is_forgeable: A[bool | None, "Whether the system under test could have produced that evidence."]
    decided_by: A[str | None, "`rule`, or the user's `reassignment` or `override`."]
    evidence_level: A[str | None, "What there was to check: `full`, `partial`, or `none` (no logs at all)."]
    is_retryable: A[bool | None, "Whether a rerun may succeed with nothing changed."]
    is_terminating: A[bool | None, "Whether the cause dooms the trials that follow until someone mends it."]
    flags: A[list[str] | None, "Trouble that the trial met but that did not decide its verdict; empty if none."]
    is_infra_hit: A[bool | None, "Whether infra or config trouble ended the attempt, even if the trial then passed."]
    pass_override: A[str | None, "`void` or `clear`, if your override made a pass fail or cleared its doubt."]


class RuleHit(Row):
    """One row per rule set, trial and rule that fired."""

    rule_set: A[str, "The rule set."]
    rule: A[str, "The rule."]
    cause: A[str | None, "The cause or flag that it gives."]
    evidence: A[str | None, "The text or fact that it matched."]
    channel: A[str | None, "Where that text came from; null for a rule on the trial's columns."]
    is_winner: A[bool, "Whether it decided the verdict."]


class Observation(Row):
    """One row per trial that rules judge: what its logs show, whatever their wording, and what other trials show."""

    has_reply: A[bool | None, "Whether the model answered at all; null if the logs do not say."]
    is_in_outage: A[bool, "It is in a stretch of a run's trials that got no answer, in a run that otherwise did."]


OBSERVATIONS = Table("observations", Observation, (COPY_ID,))
VERDICTS = Table("verdicts", Verdict, (COPY_ID,))
RULE_HITS = Table("rule_hits", RuleHit, (COPY_ID,))
TABLES = (OBSERVATIONS, VERDICTS, RULE_HITS)
