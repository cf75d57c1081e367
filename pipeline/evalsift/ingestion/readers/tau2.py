"""tau2-bench: one JSON object per run, with its simulations inside it or in a folder beside it."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalsift.formats.documents import is_whole_json, load_json, top_keys
from evalsift.formats.files import HEAD_BYTES, sniff
from evalsift.ingestion.chat import Chat
from evalsift.ingestion.reader import Folder, Output, Reader, Unit
from evalsift.ingestion.readers.tau_bench import as_calls, tau_reward
from evalsift.ingestion.side_files import listing, load_or_report
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.usage import from_provider, set_usage
from evalsift.ingestion.values import (
    as_dict,
    as_list,
    content_text,
    count,
    flat_json,
    instant,
    make_id,
    number,
    split_model,
)
from evalsift.store.tables import ModelUsage, Problem, RecordedTest, Row, Run, Score, Signal, Trial

_PARTIES = re.compile(rb'"(?:user_info|agent_info)"\s*:\s*\{')
_OWN_KEY = re.compile(rb'"(?:num_trials|max_errors|domain_name)"\s*:')
_LONG_PART_FIRST = re.compile(rb'\s*\{\s*"(?:info|simulations|simulation_index|tasks)"\s*:')
_GENERIC_NAME = re.compile(r"results|\w*(?:output|artifacts)s?")
_NORMAL_ENDINGS = (None, "user_stop", "agent_stop")
_LIMITS = {"max_steps": "turn", "timeout": "time", "context_window_exceeded": "context"}
_DROPPED = "infrastructure_error"
_MAX_TRIALS = 10_000
_DISCARD_FOLDER, _DISCARD_FILE = "hallucination_discarded", "results_user_hallucination"
_TIMESTAMP = re.compile(rb'\s*\{\s*"timestamp"\s*:\s*"([\w:.+-]+)"')
_SHORTEST_UNIQUE_ID = 32
_RAISED_BY_USER = re.compile(r'[/\\]user_simulator\w*\.py"|^\s+user_msg\.validate\(|^UserMessage must have', re.M)
_RAISED_BY_GRADER = re.compile(r'[/\\]evaluator[/\\]\w+\.py"')
_IRRELEVANT = {
    *("git_commit", "num_trials", "max_steps", "max_errors", "environment_info.domain_name"),
    *("agent_info.llm", "agent_info.implementation", "agent_info.llm_args", "user.llm"),
    *("*.seed", "*.api_key", "*.api_base", "*.num_retries", "*.output_dir"),
}
# Each list of checks, the part of the reward that it decides, and the key of its result.
_CHECKS = (
    ("db_check", "DB", "db_match"),
    ("action_checks", "ACTION", "action_match"),
    ("env_assertions", "ENV_ASSERTION", "met"),
    ("nl_assertions", "NL_ASSERTION", "met"),
    ("communicate_checks", "COMMUNICATE", "met"),
)


class _Simulation(Struct):
    """A simulation, or its entry in `simulation_index`, which has `reward` in place of `reward_info`."""

    id: str | None = None
    task_id: str | int | None = None
    trial: Any = None
    start_time: str | None = None
    end_time: str | None = None
    duration: Any = None
    termination_reason: str | None = None
    agent_cost: Any = None
    user_cost: Any = None
    reward: Any = None
    reward_info: dict[str, Any] | None = None
    messages: list[dict[str, Any]] | None = None
    info: dict[str, Any] | None = None


class _Task(Struct):
    id: str | int | None = None
    user_scenario: dict[str, Any] | None = None
    evaluation_criteria: dict[str, Any] | None = None


class _Results(Struct):
    timestamp: str | None = None
    info: dict[str, Any] = {}
    tasks: list[_Task] = []
    simulations: list[_Simulation] | None = None
    simulation_index: list[_Simulation] | None = None


def find(folder: Folder) -> Iterator[Unit]:
    for name in sorted(name for name in folder.files if name.endswith(".json")):
        head = folder.head(name)
        if _is_results(head) or (_LONG_PART_FIRST.match(head) and _is_results(folder.ends(name))):
            parts = _simulation_files(folder.join("simulations")) if name == "results.json" else []
            folder.claim_files([folder.join(name), *parts])
            yield Unit(folder.join(name), (folder.join(name), *parts))


def _is_results(head: bytes) -> bool:
    return bool(_PARTIES.search(head) and _OWN_KEY.search(head))


def _simulation_files(path: str) -> list[str]:
    """Not the whole runs, which the harness's own data folder of that name holds, nor any other program's files."""
    paths = sorted(os.path.join(path, name) for name in listing(path)[0] if name.endswith(".json"))
    return [path for path in paths if _is_simulation(sniff(path))]


def _is_simulation(head: bytes) -> bool:
    if _is_results(head) or _LONG_PART_FIRST.match(head):
        return False
    keys = set(top_keys(head))
    return {b"id", b"task_id"} <= keys or (b"messages" in keys and len(head) >= HEAD_BYTES) or not is_whole_json(head)


def read(unit: Unit, out: Output) -> None:
    results = load_json(unit.path, _Results)
    folder, file_name = os.path.split(unit.path)
    # A simulation in which the simulated user made things up is set aside in a file of its own, and run again.
    is_discarded = os.path.basename(folder) == _DISCARD_FOLDER or file_name.startswith(_DISCARD_FILE)
    if is_discarded and (launched := _TIMESTAMP.match(sniff(os.path.join(os.path.dirname(folder), "results.json")))):
        results.timestamp = launched[1].decode()
    template = _template(unit.path, results)
    template.status = "superseded" if is_discarded else "finished"
    template.revision = 1 if file_name.startswith("updated_") else None  # `tau2 evaluate-trajs` graded it again
    series = make_id(template.run_id, template.settings)
    user_model = split_model(as_dict(results.info.get("user_info")).get("llm"))
    seen, tasks = set(), {str(task.id): task for task in results.tasks}
    for simulation, path in _simulations(unit, results, out):
        if simulation.task_id is None:
            out.add(Problem(path, "a simulation has no task_id"))
            continue
        task, index = str(simulation.task_id), count(simulation.trial)
        seen.add((task, index or 0))
        trial = replace(template, path=path, task=task, attempt=None if index is None else index + 1)
        trial.slot_id = None if index is None or is_discarded else make_id(series, task, index)
        trial.trial_id = simulation.id or make_id(template.run_id, task, index, simulation.start_time)
        if len(trial.trial_id) < _SHORTEST_UNIQUE_ID and simulation.id:  # another program's, such as `sim_1`
            trial.trial_id = make_id(series, task, index, simulation.id)
        trial.started_at, trial.finished_at = instant(simulation.start_time), instant(simulation.end_time)
        trial.duration_s = number(simulation.duration) or None
        rows = [*_scores(trial, simulation, out), *_ending(trial, simulation)]
        rows += _expectations(trial, tasks.get(task, _Task()), simulation)
        out.add_trial(trial, rows + _transcript(trial, simulation, user_model))
    if is_discarded:
        return

    n_trials = min(count(results.info.get("num_trials")) or 1, _MAX_TRIALS)
    planned = {(str(task.id), index) for task in results.tasks if task.id is not None for index in range(n_trials)}
    for task, index in sorted(planned - seen):
        slot = make_id(series, task, index)
        out.add_trial(
            replace(template, trial_id=slot, slot_id=slot, task=task, attempt=index + 1, status="never_attempted")
        )
    names = (
        part for part in reversed(unit.path.removesuffix(".json").split(os.sep)) if not _GENERIC_NAME.fullmatch(part)
    )
    out.add(
        Run(
            template.run_id,
            unit.path,
            next(names, None),
            harness_version=results.info.get("git_commit"),
            status="unfinished" if planned - seen else "finished",
            started_at=instant(results.timestamp),
            n_planned=len(planned | seen),
            settings=flat_json({"num_trials": n_trials, "seed": results.info.get("seed")}),
        )
    )


def _template(path: str, results: _Results) -> Trial:
    info = results.info
    agent, user = as_dict(info.get("agent_info")), as_dict(info.get("user_info"))
    domain = as_dict(info.get("environment_info")).get("domain_name")
    provider, model = split_model(agent.get("llm"))
    settings = info | as_dict(agent.get("llm_args")) | {"user_info": None, "user": user | {"model": user.get("llm")}}
    return Trial(
        trial_id="",
        run_id=make_id(results.timestamp or path, domain, agent.get("implementation"), model),
        path=path,
        benchmark=f"tau2-{domain}" if domain else "tau2",
        agent=agent.get("implementation"),
        model=model,
        provider=provider,
        settings=settings_json(settings, _IRRELEVANT),
        limits=flat_json({key: info.get(key) for key in ("max_steps", "max_errors")}),
    )


def _simulations(unit: Unit, results: _Results, out: Output) -> Iterator[tuple[_Simulation, str]]:
    """Each once, with the file that holds it. The index stands in for a file that is missing or broken."""
    ids = set()
    for simulation in results.simulations or ():
        ids.add(simulation.id)
        yield simulation, unit.path
    for path in unit.files[1:]:
        own = load_or_report(path, _Simulation, out)
        if own and (own.id is None or own.id not in ids):
            ids.add(own.id)
            yield own, path
    yield from ((entry, unit.path) for entry in results.simulation_index or () if entry.id not in ids)


def _scores(trial: Trial, simulation: _Simulation, out: Output) -> Iterator[Row]:
    graded = simulation.reward_info or {}
    recorded = graded.get("reward", simulation.reward)
    trial.reward = tau_reward(trial, recorded, out)
    trial.is_reward_valid = simulation.termination_reason != _DROPPED
    if recorded is not None:
        yield Score("reward", number(recorded), explanation=content_text(as_dict(graded.get("info")).get("note")))
    for basis, value in as_dict(graded.get("reward_breakdown")).items():
        yield Score("reward_breakdown", number(value), basis)
    for name, basis, result in _CHECKS:
        for position, check in enumerate(map(as_dict, as_list(graded.get(name)) or [graded.get(name)]), start=1):
            if type(is_met := check.get(result)) is not bool:
                continue
            subject, why = _subject(check), content_text(check.get("justification"))
            explanation = "\n".join(filter(None, (subject, why)))
            yield Score(name, float(is_met), str(position) if subject else None, explanation=explanation)
            if basis in as_list(graded.get("reward_basis")):  # the other checks do not bear on the reward
                test = f"{name} {position}: {subject}" if subject else name
                yield RecordedTest(test, "passed" if is_met else "failed", "harness", message=None if is_met else why)


def _expectations(trial: Trial, task: _Task, simulation: _Simulation) -> Iterator[Signal]:
    """What the simulated user was told to want, and what the agent had to do. tau2 passes a judge's empty verdict."""
    criteria, graded = task.evaluation_criteria or {}, simulation.reward_info or {}
    claims = [*map(str, as_list(criteria.get("communicate_info"))), *map(str, as_list(criteria.get("nl_assertions")))]
    trial.expected = "\n".join([*as_calls(criteria.get("actions")), *claims]) or None
    instructions = (task.user_scenario or {}).get("instructions")
    parts = instructions.values() if isinstance(instructions, dict) else [instructions]
    if text := content_text(list(parts)):
        yield Signal("instruction", text)
    n_asked, n_judged = len(as_list(criteria.get("nl_assertions"))), len(as_list(graded.get("nl_assertions")))
    if n_judged < n_asked and as_dict(graded.get("reward_breakdown")).get("NL_ASSERTION"):
        text = f"The judge gave a verdict on {n_judged} of {n_asked} assertions."
        yield Signal("score_reason", text, "no_verdict", "verifier")


def _subject(check: dict[str, Any]) -> str | None:
    call = as_dict(check.get("action") or check.get("env_assertion"))
    return content_text(call.get("name") or call.get("func_name") or check.get("nl_assertion") or check.get("info"))


def _ending(trial: Trial, simulation: _Simulation) -> Iterator[Signal]:
    """Any exception is called an `infrastructure_error`, so the trial's error is the exception itself."""
    reason = trial.stop_reason = simulation.termination_reason
    if reason in _NORMAL_ENDINGS:
        return
    info = simulation.info or {}
    trial.error_type, trial.phase = content_text(info.get("error_type")) or reason, "agent"
    trial.error_message = content_text(info.get("error"))
    trial.n_erased_retries = max((count(info.get("failed_after_attempts")) or 1) - 1, 0) or None
    traceback = content_text(info.get("error_traceback")) or ""
    if reason == "user_error" or _RAISED_BY_USER.search(f"{trial.error_message}\n{traceback}"):
        trial.phase = "verifier"
        yield Signal("score_reason", trial.error_message or reason, "simulated_user_failed", trial.phase)
    elif _RAISED_BY_GRADER.search(traceback):
        trial.phase = "verifier"
    if traceback:
        yield Signal("traceback", traceback, trial.error_type, trial.phase)
    if reason in _LIMITS:
        yield Signal("limit", reason, _LIMITS[reason], "agent")


def _transcript(trial: Trial, simulation: _Simulation, user_model: tuple[str | None, str | None]) -> list[Row]:
    chat, models = Chat(), {"agent": (trial.provider, trial.model), "user": user_model}
    for message in simulation.messages or ():
        chat.step(instant(message.get("timestamp")))
        role, text = message.get("role"), content_text(message.get("content"))
        if role == "tool":
            chat.answer(text, message.get("id"), message.get("error"))
            continue
        party = "agent" if role == "assistant" else "user"
        chat.say(role if role in ("system", "assistant") else "user", text)
        chat.call_all(message.get("tool_calls"), party)
        # The greeting and a task's preloaded history came from no model. Only the raw response counts the cache.
        response = as_dict(message.get("raw_data"))
        if recorded := response.get("usage") or message.get("usage"):
            usage = from_provider(recorded)._replace(reported_cost_usd=number(message.get("cost")))
            chat.bill(models[party], usage, response, party).duration_s = number(message.get("generation_time_seconds"))
    rows = chat.finish(trial) if simulation.messages else []
    for party, cost in (("agent", simulation.agent_cost), ("user", simulation.user_cost)):
        usage = chat.usage(party)._replace(reported_cost_usd=number(cost))
        if party == "agent":
            set_usage(trial, usage)
        if usage.input_tokens or usage.reported_cost_usd:
            rows.append(ModelUsage(party, models[party][1], models[party][0], *usage))
    return rows


READER = Reader("tau2", "a JSON file with `agent_info`, `user_info` and `simulations`", find, read, version=3)
