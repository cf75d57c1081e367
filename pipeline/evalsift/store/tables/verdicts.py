"""The tables that classification derives."""

from typing import Annotated as A

from evalsift.store.tables.declare import Row


class Verdict(Row):
    """One row per trial that failed or met trouble. A pass has flags but no blame."""

    rule_set: A[str, "The rule set that gave the verdict."]
    blame: A[str | None, "`model`, `infra`, `config` or `unknown`; null for a success."]
    cause: A[str | None, "The cause within that blame."]
    rule: A[str | None, "The rule that decided."]
    evidence: A[str | None, "The text or fact that the rule matched."]
    is_forgeable: A[bool | None, "Whether the system under test could have produced that evidence."]
    decided_by: A[str | None, "`rule`, the user's `reassignment` or `override`, or a model as `judge`."]
    evidence_level: A[str | None, "What there was to check: `full`, `partial`, or `none` (no logs at all)."]
    is_retryable: A[bool | None, "Whether a rerun may succeed with nothing changed."]
    is_terminating: A[bool | None, "Whether the cause dooms the trials that follow until someone mends it."]
    flags: A[list[str] | None, "Trouble that the trial met but that did not decide its verdict; empty if none."]
    is_infra_hit: A[bool | None, "Whether infra or config trouble ended the attempt, even if the trial then passed."]
    pass_override: A[str | None, "`void` or `clear`, if your override made a pass fail or cleared its doubt."]
    signature: A[str | None, "The line that says most about how a failure ended, without ids, paths and numbers."]
    signature_kind: A[
        str | None,
        "Where it is from: `error`, `agent`, `harness`, `verifier`, `test` or `scorer`. It is `limit` if the signature "
        "is only a limit or an exit code, and `none` if the logs give no detail.",
    ]
    failure_group: A[str | None, "Shared by the failures with one signature, blame and cause. With no detail, its id."]


class RuleHit(Row):
    """One row per trial and rule that fired."""

    rule_set: A[str, "The rule set."]
    rule: A[str, "The rule."]
    cause: A[str | None, "The cause or flag that it gives."]
    evidence: A[str | None, "The text or fact that it matched."]
    channel: A[str | None, "Where that text came from; null for a rule on the trial's columns."]
    is_winner: A[bool, "Whether it decided the verdict."]


class Observation(Row):
    """One row per trial that rules judge: what its logs show, whatever their wording, and what other trials show."""

    has_reply: A[bool | None, "Whether the model said or did anything at all; null if the logs do not say."]
    n_last_requests_failed: A[int | None, "The requests to the model that failed after the last one that it answered."]
    is_out_of_time: A[bool, "The agent was stopped at its time limit."]
    is_out_of_turns: A[bool, "The model replied exactly as often as its settings allow."]
    waiting_s: A[float | None, "For an agent out of time, the seconds spent on failed requests or in stated back-off."]
    waiting_error: A[str | None, "The last error for which it waited."]
    is_left_waiting: A[
        bool | None, "Its time ran out on a request that may have been slow, or on failures with no times."
    ]
    reply_kind: A[
        str | None,
        "Where the last reply is no answer: `reasoning_only`, `cut_off`, `empty`, `refusal`, `error`, `call_as_text`, "
        "or `unfinished` (its stream ended early). It is `program` where the reply is code or a query.",
    ]
    has_last_reply: A[bool | None, "Its record holds the text of a reply, or for a failure an answer."]
    is_every_call_failed: A[bool | None, "The agent made several tool calls, and each is recorded as failed."]
    score_explanation: A[str | None, "For a failure, the scorer's explanation, unless it only repeats the reply."]
    other_extraction: A[str | None, "For a failure, another of the harness's extractions under which it passes."]
    last_words: A[
        str | None, "The last thing that the agent's program, and not the model, said, if it may be an error."
    ]
    is_in_outage: A[bool, "It is in a stretch of a run's trials with no answer that is too long to be chance."]
    agent_error: A[
        str | None, "The error in which a failure's agent log ends, unless the system's passes end in it too."
    ]
    agent_error_kind: A[
        str | None, "`launch` (of the shell or an import), `exception`, `repeated`, `record` (in JSON) or `message`."
    ]
    n_agent_error_trials: A[int | None, "The system's failures that end in that error, numbers and names aside."]
    n_agent_error_tasks: A[int | None, "The tasks that those are of."]
    agent_error_also_in: A[str | None, "The first few other such trials."]
    has_test_results: A[bool, "A test passed or failed, outside any step that got full marks."]
    is_task_tested: A[bool, "Some trial of the task, by any system, has test results."]
    verifier_error: A[str | None, "For a failure with no test results, the error among the verifier's last lines."]
    n_verifier_error_tasks: A[int | None, "The tasks of the run, or of the system, that meet it and were never graded."]
    n_verifier_error_systems: A[
        int | None, "The systems that meet it on this task, if 80% of the task's trials do and none was graded; else 0."
    ]
    verifier_error_share: A[float | None, "The share of the run's trials that meet it."]
    verifier_error_also_in: A[str | None, "The first few other trials of the benchmark that meet it."]
