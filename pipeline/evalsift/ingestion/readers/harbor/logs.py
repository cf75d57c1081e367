"""Read what a trial's agent, verifier and harness printed, and the results that the verifier left in files."""

import os
from typing import Any, NamedTuple

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json
from evalsift.formats.files import read_ends
from evalsift.ingestion.endings import ending_signals, log_signals
from evalsift.ingestion.reader import Unit
from evalsift.ingestion.readers.harbor.files import VERIFIER_OUTPUTS
from evalsift.ingestion.readers.harbor.records import TrialResult, main_reward, rewards_of, with_last_items
from evalsift.ingestion.side_files import peek, problem_of
from evalsift.ingestion.test_reports import ctrf_tests, junit_tests
from evalsift.ingestion.values import decoded, number
from evalsift.store.tables import Problem, Row, Signal, Trial

_ROUNDING = 0.01  # a verifier may round the reward in one of its files


class File(NamedTuple):
    """`name` is the path below the trial, and `within` the path below the trial's or its step's own folder."""

    path: str
    name: str
    step: str | None
    within: str


def files_of(unit: Unit) -> list[File]:
    files = []
    for path in unit.files:
        name = path[len(unit.path) + 1 :].replace(os.sep, "/")
        if name.startswith("steps/"):
            files.append(File(path, name, *name.split("/", 2)[1:]))
        else:
            files.append(File(path, name, None, name))
    return files


def read_logs(files: list[File], trial: Trial, result: TrialResult, problems: list[Problem]) -> list[Row]:
    """The trial's signals and test results. Sets its `agent_exit_code` and `verifier_file_reward`."""
    rows: list[Row] = []
    is_install_broken = trial.phase == "agent_setup"
    has_traceback = result.exception_info and result.exception_info.exception_traceback
    steps_with_output = set()
    for step in (result, *(result.step_results or ())):
        if step.agent_result and step.agent_result.metadata:
            metadata = with_last_items(step.agent_result.metadata)
            rows += ending_signals(metadata, step=step.step_name)
            printed = ((key, text) for key, text in metadata.items() if "stderr" in key and isinstance(text, str))
            rows += (
                Signal("agent_log", text, f"agent/{key}", "agent", step.step_name) for key, text in printed if text
            )
    for file in files:
        folder, _, name = file.within.rpartition("/")
        try:
            if folder == "verifier":
                if name == "ctrf.json":
                    rows += ctrf_tests(file.path, file.step)
                elif name.endswith(".xml"):
                    rows += junit_tests(file.path, file.step)
                elif name in ("reward.txt", "reward.json"):
                    _compare_reward(file, trial, result)
                elif name.endswith(".json"):  # such as a judge's own record
                    fields = {name.removesuffix(".json"): decoded(read_ends(file.path))}
                    rows += ending_signals({"verifier": fields}, step=file.step)
                # Any other log mostly repeats the output, unless the script sent all of it there.
                elif name in VERIFIER_OUTPUTS or file.step not in steps_with_output:
                    text = read_ends(file.path)
                    rows.append(Signal("verifier_output", text, file.name, "verifier", file.step))
                    if text.strip():
                        steps_with_output.add(file.step)
            elif name.endswith(".json") and (not folder or "trajectory" in name):
                # Beside ATIF, an agent may keep a long record in its own format, which only a failure needs.
                if name.endswith(".trajectory.json") and trial.reward != 1:
                    rows += log_signals(file.path, file.name, file.step)
            elif folder == "agent/setup":
                if is_install_broken and name != "return-code.txt" and (text := read_ends(file.path)):
                    rows.append(Signal("agent_log", text, file.name, "agent_setup", file.step))
            elif name == "return-code.txt":
                if (code := number(read_ends(file.path))) is not None and abs(code) < 2**32:
                    trial.agent_exit_code = int(code) or trial.agent_exit_code or 0
            elif folder:
                rows += log_signals(file.path, file.name, file.step)
            elif name == "trial.log":
                if text := read_ends(file.path):
                    rows.append(Signal("harness_log", text, name))
            elif not has_traceback and (text := read_ends(file.path)):  # exception.txt
                rows.append(Signal("traceback", text, trial.error_type, trial.phase))
        except UnreadableError as error:
            problems.append(problem_of(error))
    return rows


def _compare_reward(file: File, trial: Trial, result: TrialResult) -> None:
    """Harbor reads only one of the two reward files, and an agent can write the other."""
    read: Any = load_json if file.name.endswith(".json") else read_ends
    stated = peek(read, file.path)  # Harbor has recorded its own error for a file that it needed
    reward = number(main_reward(stated) if isinstance(stated, dict) else stated)
    if reward is None:
        return
    step = next((step for step in result.step_results or () if step.step_name == file.step), result)
    if file.step and step is result:
        return
    rewards = rewards_of(step)
    recorded = number(main_reward(rewards))
    if not rewards or (recorded is not None and abs(reward - recorded) > _ROUNDING):
        known = trial.verifier_file_reward
        trial.verifier_file_reward = reward if known is None else min(known, reward)
