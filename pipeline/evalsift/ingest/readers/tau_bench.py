"""tau-bench: one JSON array per run, which names neither the model nor the domain."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalsift.formats.documents import load_json
from evalsift.ingest.chat import Chat
from evalsift.ingest.reader import Folder, Output, Reader, Unit
from evalsift.ingest.values import as_dict, content_id, content_text, count, flat_json, make_id, number
from evalsift.store.tables import Problem, Row, Run, Score, Signal, Trial

_ARRAY = re.compile(rb"^\s*\[\s*\{", re.MULTILINE)
_FIRST_KEY = re.compile(rb'\s*\[\s*\{\s*"(?:info|traj|trial)"\s*:')
_TRIAL_KEY = re.compile(rb'"(?:task_id|reward)"\s*:')
_OWN_KEY = re.compile(rb'"(?:traj|user_cost|gt_data_hash)"\s*:|"info"\s*:\s*\{\s*"(?:task"\s*:\s*\{\s*"user_id|error)"')
_DEFAULT_NAME = re.compile(
    r"(?P<strategy>tool-calling|act|react|few-shot)-(?P<model>.+)-(?P<temperature>\d+(?:\.\d+)?)"
    r"_range_\d+--?\d+_user-(?P<user_model>.+)-(?P<user_strategy>[a-z]+)_\d+"
)
_POLICY_TITLE = re.compile(r"\s*#\s*(\w+) agent policy", re.IGNORECASE)
_RAISED = re.compile(r"^(?:\w+\.)*([A-Z]\w*)(?::|$)", re.MULTILINE)
_SUCCESS_TOLERANCE = 1e-6


class _Result(Struct):
    task_id: str | int | None = None
    trial: Any = None
    reward: Any = None
    info: dict[str, Any] = {}
    traj: list[dict[str, Any]] = []


def find(folder: Folder) -> Iterator[Unit]:
    for name in sorted(name for name in folder.files if name.endswith(".json")):
        head = folder.head(name)
        if _ARRAY.search(head) and (_is_results(head) or (_FIRST_KEY.match(head) and _is_results(folder.ends(name)))):
            folder.claim(name)
            yield Unit(folder.join(name), (folder.join(name),))


def _is_results(text: bytes) -> bool:
    return bool(_TRIAL_KEY.search(text) and _OWN_KEY.search(text))


def read(unit: Unit, out: Output) -> None:
    results = load_json(unit.path, list[_Result])
    stem = os.path.basename(unit.path).removesuffix(".json")
    template = _template(unit.path, stem, results)
    seen: Counter[tuple[str, int]] = Counter()
    for index, result in enumerate(results):
        if result.task_id is None:
            out.add(Problem(unit.path, f"trial {index + 1} has no task_id"))
            continue
        task, attempt = str(result.task_id), (count(result.trial) or 0) + 1
        seen[task, attempt] += 1
        trial_id = make_id(template.run_id, task, attempt, seen[task, attempt])
        trial = replace(template, trial_id=trial_id, task=task, attempt=attempt, trial_name=f"{task}.{attempt}")
        out.add_trial(trial, [*_scores(trial, result, out), *_ending(trial, result), *_transcript(trial, result)])

    # The harness takes every task to have had every attempt that any task had.
    tasks, attempts = sorted({task for task, _ in seen}), sorted({attempt for _, attempt in seen})
    missing = [(task, attempt) for task in tasks for attempt in attempts if (task, attempt) not in seen]
    for task, attempt in missing:
        trial_id = make_id(template.run_id, task, attempt, 1)
        out.add_trial(replace(template, trial_id=trial_id, task=task, attempt=attempt, status="never_attempted"))
    status = "unfinished" if missing else "finished"
    out.add(Run(template.run_id, unit.path, stem, status=status, n_planned=seen.total() + len(missing)))


def _template(path: str, stem: str, results: list[_Result]) -> Trial:
    """What the file's default name tells. A renamed file is its own system, pooled with no other."""
    prompts = (content_text(result.traj[0].get("content")) or "" for result in results if result.traj)
    title = _POLICY_TITLE.match(next(prompts, "")) or re.search(r"(airline|retail)", stem)
    trial = Trial("", "", path, benchmark=f"tau-bench-{title[1].lower()}" if title else "tau-bench")
    if named := _DEFAULT_NAME.fullmatch(stem):  # it ends in the time of the launch
        trial.run_id, trial.agent, trial.model = make_id(stem, trial.benchmark), named["strategy"], named["model"]
        user = {"model": named["user_model"], "strategy": named["user_strategy"]}
        trial.settings = flat_json({"temperature": float(named["temperature"]), "user": user})
    else:
        trial.run_id = make_id(stem, content_id(results))
        trial.system = f"{os.path.basename(os.path.dirname(path))}/{stem}"
    return trial


def tau_reward(trial: Trial, recorded: Any, out: Output) -> float | None:
    """Both tau benchmarks take a reward within a millionth of 1 for a success."""
    reward = number(recorded)
    if reward is None and recorded is not None:
        reason = f"task {trial.task}: the reward {recorded!r} is not a finite number"
        out.add(Problem(trial.path, reason, "bad_value", trial.trial_id))
    return 1.0 if reward is not None and abs(reward - 1) <= _SUCCESS_TOLERANCE else reward


def _scores(trial: Trial, result: _Result, out: Output) -> Iterator[Score]:
    trial.reward = tau_reward(trial, result.reward, out)
    yield Score("reward", number(result.reward))
    checks = as_dict(as_dict(result.info.get("reward_info")).get("info"))
    yield from (Score(key, number(checks[key])) for key in ("r_actions", "r_outputs") if key in checks)
    if instruction := as_dict(result.info.get("task")).get("instruction"):
        trial.task_checksum = make_id(instruction)  # each split numbers its tasks from 0
    # `user_cost` is only the simulated user's last call, so it is no part of any total.
    trial.details = flat_json({"source": result.info.get("source"), "last_user_call_usd": result.info.get("user_cost")})


def _ending(trial: Trial, result: _Result) -> Iterator[Signal]:
    """There is no field for it. An episode that ran out of steps was never graded, and so has no `reward_info`."""
    if "error" in result.info:
        traceback = content_text(result.info.get("traceback"))
        raised = _RAISED.search((traceback or "").rpartition("Traceback (most recent call last):")[2])
        trial.error_type, trial.phase = raised[1] if raised else "exception", "agent"
        trial.error_message = content_text(result.info["error"])
        if traceback:
            yield Signal("traceback", traceback, trial.error_type, "agent")
    elif result.traj and result.info.get("reward_info", {}) is None:
        trial.stop_reason = "max_steps"
        yield Signal("limit", "The episode ended before it was done, and was not graded.", "turn", "agent")


def _transcript(trial: Trial, result: _Result) -> list[Row]:
    """After an exception the harness keeps no messages, which does not mean that there were none."""
    chat = Chat()
    for message in result.traj:
        chat.step()
        role, text = message.get("role"), content_text(message.get("content"))
        if role == "tool":
            chat.answer(text, message.get("tool_call_id"))
        else:
            chat.say(role if role in ("system", "assistant") else "user", text)
            chat.call_all(message.get("tool_calls"))
    rows = chat.finish(trial) if result.traj else []
    if trial.agent in ("act", "react"):  # these strategies write their calls in prose
        trial.n_tool_calls = None
    return rows


READER = Reader("tau-bench", "a JSON array of trials with `task_id`, `reward` and `traj`", find, read)
