"""One instance's trial, from whatever the solving and the grading each left of it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from evalsift.formats.files import is_file, read_ends
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.swe_bench.grading import (
    OUTCOMES,
    VERDICTS,
    InstanceLog,
    InstanceReport,
    Report,
    load_instance_log,
    load_instance_report,
    load_test_output,
    never_run,
)
from evalsift.ingestion.readers.swe_bench.solving import Ending, Prediction, Trajectory, load_trajectory
from evalsift.ingestion.side_files import peek, read_or_report
from evalsift.ingestion.usage import Usage, set_usage
from evalsift.ingestion.values import as_dict, as_list, elapsed, flat_json, make_id, split_model, to_json
from evalsift.store.tables import Problem, RecordedTest, Row, Score, Signal, Trial

_SUBMITTED_AFTER = re.compile(r"submitted \((.+)\)")
_DIFF = re.compile(r"^(?:diff --git |@@ |--- |\*\*\* )", re.MULTILINE)
_SANDBOX_ERROR = re.compile(r"Docker\w+Error|Deployment\w+Error")
_LIMITS = {
    "exit_cost": "cost",
    "exit_context": "context",
    "exit_total_execution_time": "time",
    "ContextWindowExceededError": "context",
    "TimeExceeded": "time",
}
_TEST_LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")
_GRADING_ERRORS = {
    "empty_patch": ("empty_patch", "The prediction is empty, so it was never tested.", "agent"),
    "error": ("grading_error", "The harness wrote no usable report for this instance.", "verifier"),
    "failed": ("grading_failed", "The hosted grader failed to run.", "verifier"),
}


@dataclass
class Instance:
    """`files` holds its own files by kind, and `launches` how each launch ended, oldest first.

    `usage` is what a record other than a trajectory gives. `left_no_prediction` means that others of its run did.
    `gradings` holds, by folder, the files of its gradings other than the one in `files`. `recorded_result` is the
    reward of a task of another benchmark.
    """

    name: str
    files: dict[str, str] = field(default_factory=dict)
    gradings: dict[str, dict[str, str]] = field(default_factory=dict)
    prediction: Prediction | None = None
    launches: list[Ending] = field(default_factory=list)
    usage: Usage | None = None
    left_no_prediction: bool = False
    recorded_result: float | None = None


def add_instance(instance: Instance, trial: Trial, reports: list[Report], is_scorable: bool, out: Output) -> None:
    """Add the instance's trial, which comes with the run's facts, and any launches before it.

    A run is not `is_scorable` while it has patches and none is graded: counting only its failures would give 0%.
    """
    path = instance.files.get("trajectory")
    trajectory = read_or_report(load_trajectory, path, out)
    ending, earlier = _endings(instance, trajectory)
    template = replace(trial)
    for number, launch in enumerate(earlier):
        erased = replace(trial, trial_id=make_id(trial.trial_id, number), status="superseded", slot_id=None)
        out.add_trial(erased, list(_exit(erased, launch, None)))
    trial.n_erased_retries = len(earlier) or None

    rows = _transcript(trial, trajectory) if trajectory else []
    if path and not trajectory and is_file(path):
        if (raw := peek(read_ends, path)) is not None:
            rows.append(Signal("raw_trajectory", raw, os.path.basename(path)))
    elif instance.usage and not trajectory:
        set_usage(trial, instance.usage)
        trial.n_model_calls = 0 if instance.usage.output_tokens == 0 else None
    own_report = read_or_report(load_instance_report, instance.files.get("verdict"), out, trial.trial_id)
    log = read_or_report(load_instance_log, instance.files.get("log"), out, trial.trial_id)
    outcome = _outcome(instance, trial, reports, own_report or log, out)
    patch = patch_of(instance, ending, trajectory)
    if (recorded := instance.recorded_result) is not None:  # what was submitted need not be a patch
        outcome, patch = "resolved" if recorded >= 1 else "unresolved", None
    # The report calls an instance incomplete when SWE-agent raised before it saved a prediction.
    is_unreported = outcome is None or (outcome == "incomplete" and instance.left_no_prediction)
    if is_unreported and is_scorable and patch == "empty":
        outcome = "empty_patch"

    # A grading that is under way has a log. A patch with none was left by one that ended without a verdict.
    is_abandoned = outcome is None and is_scorable and instance.files.keys() & {"patch", "log"} == {"patch"}
    if outcome in (None, "pending", "incomplete") and not is_abandoned:
        is_known = bool(instance.files or instance.launches or instance.prediction) or outcome == "pending"
        trial.status = "unfinished" if is_known else "never_attempted"
        trial.status = "unreadable" if path and not trajectory else trial.status
    trial.reward = VERDICTS.get(outcome or "") if recorded is None else recorded
    trial.details = to_json({"outcome": outcome or "ungraded"})
    source = instance.prediction or trajectory
    text = source.patch if source else read_or_report(read_ends, instance.files.get("patch"), out, trial.trial_id)
    if text and patch != "empty":
        trial.answer = text
        rows.append(Signal("patch", text, phase="agent"))
    rows += _exit(trial, ending, trajectory)
    rows += _grading_error(trial, outcome, log, patch)
    rows += _evidence(instance, trial, reports, own_report, out)
    out.add_trial(trial, rows)
    _add_other_gradings(instance, template, trial, out)


def _add_other_gradings(instance: Instance, template: Trial, counted: Trial, out: Output) -> None:
    """The attempt counts once, and each further grading of it is kept as a duplicate."""
    for number, (folder, files) in enumerate(instance.gradings.items()):
        report = read_or_report(load_instance_report, files.get("verdict"), out, counted.trial_id)
        path, reward = os.path.join(folder, instance.name), VERDICTS.get((report and report.outcome) or "")
        trial_id = make_id(template.trial_id, "grading", number)
        out.add_trial(replace(template, trial_id=trial_id, path=path, status="duplicate", slot_id=None, reward=reward))
        if report and reward is not None and reward != counted.reward:
            reason = f"{instance.name} is {report.outcome} here, unlike in the grading that counts: {counted.path}"
            out.add(Problem(path, reason, "conflict", counted.trial_id))


def patch_of(instance: Instance, ending: Ending, trajectory: Trajectory | None) -> str | None:
    """What was left to test: a `diff`, other `text`, or it is `empty`. None if no file tells."""
    has_failed = ending.status is not None and not ending.status.lower().startswith("submitted")
    source = instance.prediction or (trajectory if ending.status else None)
    if source and _DIFF.search(source.patch or ""):
        return "diff"
    if has_failed:  # mini-swe-agent 1.x submits the text of its error
        return "empty"
    return None if source is None else "text" if (source.patch or "").strip() else "empty"


def _endings(instance: Instance, trajectory: Trajectory | None) -> tuple[Ending, list[Ending]]:
    """The ending that counts, and those of the launches that it overwrote."""
    launches = instance.launches
    if trajectory is None:
        return (launches[-1], launches[:-1]) if launches else (Ending(None), [])
    is_listed = bool(launches) and launches[-1].status == trajectory.ending.status
    return trajectory.ending, launches[:-1] if is_listed else launches


def _outcome(
    instance: Instance, trial: Trial, reports: list[Report], own: InstanceReport | InstanceLog | None, out: Output
) -> str | None:
    """The final reports decide, since the published score rests on them. A verdict beats a failure to grade."""
    stated = [(report.outcomes[instance.name], report.path) for report in reports if instance.name in report.outcomes]
    own_outcome = own.outcome if own else None
    if not stated:
        is_implied = any(not report.is_whole for report in reports) and (instance.prediction or own_outcome)
        return "unresolved" if is_implied else own_outcome
    outcome, source = min(stated, key=lambda each: 0 if each[0] in VERDICTS else OUTCOMES.index(each[0]))
    if own_outcome:
        stated.append((own_outcome, instance.files["verdict" if isinstance(own, InstanceReport) else "log"]))
    for other, path in stated:
        if other != outcome and other in VERDICTS and (outcome, other) != ("empty_patch", "unresolved"):
            reason = f"{instance.name} is {other} here but {outcome} in {os.path.basename(source)}, which is followed"
            out.add(Problem(path, reason, "conflict", trial.trial_id))
    return outcome


def set_configuration(trial: Trial, trajectory: Trajectory) -> None:
    trial.agent = trajectory.agent
    if trajectory.model_name:
        trial.provider, trial.model = split_model(trajectory.model_name)
    trial.agent_version, trial.settings = trajectory.agent_version, trajectory.settings
    trial.limits, trial.environment = flat_json(trajectory.limits), trajectory.environment


def _transcript(trial: Trial, trajectory: Trajectory) -> list[Row]:
    rows = [*trajectory.chat.finish(trial), *trajectory.endings]
    if trajectory.ending.status:
        trial.alias_id = trial.trial_id
        trial.trial_id = make_id(trial.task, trajectory.digest, None if trajectory.has_response_ids else trial.run_id)
    set_configuration(trial, trajectory)
    trial.working_directory = trajectory.working_directory
    if not trajectory.chat.model_calls and trajectory.usage.input_tokens:
        trial.n_model_calls = trajectory.n_api_calls
    set_usage(trial, trajectory.usage)
    times = [call.occurred_at for call in trajectory.chat.model_calls if call.occurred_at]
    if times:
        trial.started_at = min(times)
        trial.agent_s = elapsed(min(times), max(times)) or None
    return rows


def _exit(trial: Trial, ending: Ending, trajectory: Trajectory | None) -> Iterator[Signal]:
    trial.stop_reason = ending.status
    stopped = _SUBMITTED_AFTER.fullmatch(ending.status or "")
    status = stopped[1] if stopped else ending.status
    if status is None or status.lower() == "submitted":
        return
    is_setup = ", in get_sb_environment\n" in (ending.traceback or "") or (
        not trajectory and _SANDBOX_ERROR.match(status)
    )
    phase = "environment_setup" if is_setup else "agent"
    trial.error_type, trial.error_message, trial.phase = status, ending.message, phase
    yield Signal("exception", ending.message, status, phase)
    if ending.traceback:
        yield Signal("traceback", ending.traceback, status, phase)
    if limit := _limit_exceeded(trajectory) if status == "LimitsExceeded" else _LIMITS.get(status):
        yield Signal("limit", ending.status, limit, phase)


def _limit_exceeded(trajectory: Trajectory | None) -> str:
    """mini-swe-agent has one status for its step and cost limits."""
    if trajectory:
        if (steps := trajectory.limits.get("step_limit")) and (trajectory.n_api_calls or 0) >= steps:
            return "turn"
        if (cost := trajectory.limits.get("cost_limit")) and (trajectory.usage.reported_cost_usd or 0) >= cost:
            return "cost"
    return "budget"


def _grading_error(trial: Trial, outcome: str | None, log: InstanceLog | None, patch: str | None) -> Iterator[Signal]:
    """Why there is no verdict. Where the agent's exit left no patch, that exit is the whole story."""
    if outcome in ("unresolved", "error", "failed") and patch == "empty":  # the hosted grader has no list of them
        outcome = "empty_patch"
    if outcome not in _GRADING_ERRORS or (trial.error_type and outcome == "empty_patch"):
        return
    error_type, message, phase = _GRADING_ERRORS[outcome]
    if outcome == "error" and log and log.error_type:
        error_type, message = log.error_type, log.error_message or message
    elif outcome != "empty_patch" and patch == "text":
        error_type, message = "patch_apply_failed", "The prediction holds no diff."
    if trial.error_type is None:
        trial.error_type, trial.error_message, trial.phase = error_type, message, phase
    yield Signal("exception", message, error_type, phase)


def _evidence(
    instance: Instance, trial: Trial, reports: list[Report], own: InstanceReport | None, out: Output
) -> Iterator[Row]:
    if trial.reward is not None:
        yield Score("resolved", trial.reward)
    output = read_or_report(load_test_output, instance.files.get("tests"), out, trial.trial_id)
    for group, lists in own.tests.items() if own else ():
        passed, failed = (as_list(as_dict(lists).get(key)) for key in ("success", "failure"))
        if passed or failed:
            explanation = "\n".join(map(str, failed)) or None
            yield Score("tests_status", len(passed) / (len(passed) + len(failed)), group, explanation=explanation)
        elif group == "FAIL_TO_PASS":  # tests that were skipped are in neither list
            yield Score("tests_status", None, group)
        if group in _TEST_LISTS:
            unseen = never_run(list(map(str, failed)), output)
            statuses = {**dict.fromkeys(map(str, passed), "passed"), **dict.fromkeys(map(str, failed), "failed")}
            for test, status in (statuses | dict.fromkeys(sorted(unseen), "not_run")).items():
                yield RecordedTest(test, status, "harness", group.lower())
    hint = next((report.hints[instance.name] for report in reports if instance.name in report.hints), None)
    if own and own.is_infra_failure:
        yield Signal("score_reason", own.infra_reason or (hint and hint[1]), "infra_failure", "verifier")
    elif hint and own and own.is_infra_failure is False:
        # The final report only searches the logs for phrases, and they quote the model's own patch.
        yield Signal("harness_log", f"{hint[0]}: {hint[1]}", "report_hint", "verifier")
    elif hint:
        yield Signal("score_reason", hint[1], hint[0], "verifier")
    if output:
        yield Signal("verifier_output", output, "test_output.txt", "verifier")
