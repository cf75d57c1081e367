"""What SWE-agent and mini-swe-agent wrote: a batch's predictions, exit statuses and log, and each trajectory."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from evalsift.errors import UnreadableError
from evalsift.formats.documents import json_lines, load_json, load_yaml
from evalsift.formats.files import read_text, sniff
from evalsift.ingestion.chat import Chat
from evalsift.ingestion.endings import ending_signals
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.usage import Usage, from_provider
from evalsift.ingestion.values import (
    as_dict,
    as_list,
    content_id,
    content_text,
    count,
    decoded,
    instant,
    number,
    split_model,
)
from evalsift.store.tables import Signal

_LOG_ENTRY = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+ - )", re.MULTILINE)
_LOGGED_ERROR = re.compile(r".* - ERROR - Error (?:processing|in future for) instance (\S+): ")
_EPOCH = re.compile(r"exit_statuses_(\d+(?:\.\d+)?)\.ya?ml$")
TRACEBACK = "Traceback (most recent call last):"
_FENCED_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_RETURN_CODE = re.compile(r"<returncode>(-?\d+)</returncode>")
_MINI_LIMITS = ("step_limit", "cost_limit", "wall_time_limit_seconds")
_SWE_AGENT_LIMITS = ("per_instance_cost_limit", "per_instance_call_limit")
# What has a column of its own, differs from one instance to the next, or concerns only connections and bookkeeping.
_IRRELEVANT = {
    *(f"*.{key}" for key in (*_MINI_LIMITS, *_SWE_AGENT_LIMITS, "total_cost_limit", "api_key", "api_base")),
    *("model.model_name", "model.model_kwargs", "agent.model", "environment_type", "agent.output_path"),
    *("model.litellm_model_registry", "model.cost_tracking", "*.retry", "*.delay", "*.choose_api_key_by_thread"),
    *(f"environment.{key}" for key in ("image", "cwd", "env", "executable", "pull_timeout", "sandbox_build_retries")),
    "*.env_variables",
}
_ERROR_CLASS = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
# SWE-agent's own commands, which look like shell commands but whose arguments are not shell.
_SWE_AGENT_TOOLS = {
    *("create", "edit", "filemap", "find_file", "goto", "insert", "open", "scroll_down", "scroll_up", "search_dir"),
    *("search_file", "str_replace_editor", "submit", "exit_cost", "exit_context", "exit_error", "exit_format"),
}


class Prediction(NamedTuple):
    model: str | None
    patch: str | None


class Ending(NamedTuple):
    """How one launch of an instance ended."""

    status: str | None
    message: str | None = None
    traceback: str | None = None


def load_predictions(path: str, on_error: Callable[[UnreadableError], None] = lambda _: None) -> dict[str, Prediction]:
    """By instance, from JSON Lines, a list, or an object keyed by instance. The harness takes the last of each."""
    is_lines = path.endswith(".jsonl") and not sniff(path).lstrip().startswith(b"[")
    document: Any = list(json_lines(path, on_error)) if is_lines else load_json(path)
    if isinstance(document, dict) and "model_patch" in document:
        document = [document]
    keyed = document.items() if isinstance(document, dict) else ((None, item) for item in as_list(document))
    predictions = {}
    for key, item in keyed:
        record = as_dict(item)
        if record and (instance := record.get("instance_id") or key):
            model, patch = record.get("model_name_or_path"), record.get("model_patch")
            predictions[str(instance)] = Prediction(str(model) if model else None, str(patch) if patch else None)
    return predictions


class _Output(Struct):
    instance_id: str | None = None
    error: str | None = None
    metrics: dict[str, Any] | None = None
    history: list[Raw] | None = None


def load_outputs(path: str) -> dict[str, tuple[Usage | None, Ending | None]]:
    """Each instance's usage and error in OpenHands's `output.jsonl`. If none has tokens, none were counted.

    A file that still has its events is read by the `openhands` preset, which bills it.
    """
    found = {}
    for record in json_lines(path, lambda _: None, _Output):
        if record.history:
            return {}
        tokens = as_dict(as_dict(record.metrics).get("accumulated_token_usage"))
        kinds = ("prompt", "cache_read", "cache_write", "completion", "reasoning")
        counts: list[Any] = [count(tokens.get(f"{kind}_tokens")) for kind in kinds]
        usage = Usage(*counts)._replace(reported_cost_usd=number(as_dict(record.metrics).get("accumulated_cost")))
        raised = _ERROR_CLASS.search(record.error or "")
        error = Ending(raised[0] if raised else "error", record.error) if record.error else None
        found[record.instance_id or ""] = usage, error
    is_counted = any(usage.output_tokens for usage, _ in found.values())
    return {name: (usage if is_counted else None, error) for name, (usage, error) in found.items()}


def load_statuses(path: str) -> dict[str, str | None]:
    """The exit status of each instance in one launch, but for those that it skipped."""
    by_status = as_dict(load_yaml(path)).get("instances_by_exit_status")
    if not isinstance(by_status, dict):
        raise UnreadableError(path, "it has no `instances_by_exit_status`")
    return {
        str(instance): status and str(status).removeprefix("Uncaught ")
        for status, instances in by_status.items()
        if not str(status).startswith("skipped")
        for instance in as_list(instances)
    }


def launch_time(path: str) -> float | None:
    return instant(float(match[1])) if (match := _EPOCH.search(path)) else None


def load_logged_errors(path: str) -> dict[str, list[Ending]]:
    """Each instance's errors in `minisweagent.log`, oldest first, with the class that each traceback ends in."""
    errors = defaultdict(list)
    for entry in _LOG_ENTRY.split(read_text(path).replace("\r\n", "\n")):
        if match := _LOGGED_ERROR.match(entry):
            message, mark, frames = entry[match.end() :].partition(TRACEBACK)
            raised = re.findall(r"^(?:\w+\.)*(\w+)", frames.rpartition(TRACEBACK)[2], re.MULTILINE)
            errors[match[1]].append(Ending(next(iter(raised), None), message.strip(), (mark + frames).strip() or None))
    return errors


class _Heading(Struct):
    """A trajectory without its steps, which is much quicker to decode."""

    info: dict[str, Any] = {}
    trajectory_format: str | None = None
    replay_config: Any = None


class _Document(_Heading):
    """These fields make the digest in a trial's id, so none may be added or removed."""

    messages: list[dict[str, Any]] | None = None
    trajectory: list[dict[str, Any]] | None = None
    history: list[dict[str, Any]] | None = None


@dataclass
class Trajectory:
    """`digest` identifies the file's content, and `has_response_ids` says that no other attempt could share it."""

    ending: Ending
    patch: str | None
    agent: str
    agent_version: str | None = None
    model_name: str | None = None
    settings: str | None = None
    limits: dict[str, Any] = field(default_factory=dict)
    environment: str | None = None
    working_directory: str | None = None
    usage: Usage = field(default_factory=Usage)
    n_api_calls: int | None = None
    chat: Chat = field(default_factory=Chat)
    digest: str = ""
    has_response_ids: bool = False
    endings: list[Signal] = field(default_factory=list)


def load_heading(path: str) -> Trajectory:
    return _described(load_json(path, _Heading), is_mini=not path.endswith(".traj"))


def load_trajectory(path: str) -> Trajectory:
    document = load_json(path, _Document)
    if document.messages is None and document.trajectory is None:
        raise UnreadableError(path, "not a trajectory: it has neither `messages` nor `trajectory`")
    trajectory = _described(document, is_mini=document.trajectory is None)
    trajectory.digest = content_id(document)
    trajectory.endings = ending_signals(document.info, ("exit_status", "exception_str"))
    if document.trajectory is None:
        for message in document.messages or ():
            _add_mini_message(trajectory, message)
        tokens = trajectory.chat.usage()
        trajectory.usage = tokens._replace(
            reported_cost_usd=trajectory.usage.reported_cost_usd or tokens.reported_cost_usd
        )
    else:
        _add_swe_agent_steps(trajectory, document)
    return trajectory


def _described(document: _Heading, is_mini: bool) -> Trajectory:
    info, stats = document.info, as_dict(document.info.get("model_stats"))
    status, submission = content_text(info.get("exit_status")), content_text(info.get("submission"))
    message = content_text(info.get("exception_str"))
    if is_mini and status not in (None, "Submitted") and message is None:  # 1.x puts the error's text there
        message, submission = submission, None
    ending = Ending(status, message, content_text(info.get("traceback")))
    trajectory = Trajectory(ending, submission, "mini-swe-agent" if is_mini else "swe-agent")
    # SWE-agent's `total_cost` runs on across the batch, and is never read.
    sent, received = count(stats.get("tokens_sent")), count(stats.get("tokens_received"))
    trajectory.usage = Usage(sent, None, None, received, None, number(stats.get("instance_cost")))
    trajectory.n_api_calls = count(stats.get("api_calls"))
    trajectory.agent_version = content_text(info.get("mini_version") or info.get("swe_agent_version"))
    if is_mini:
        config = as_dict(info.get("config"))
        agent, model, environment = (as_dict(config.get(key)) for key in ("agent", "model", "environment"))
        trajectory.model_name = content_text(model.get("model_name"))
        trajectory.settings = settings_json(config | as_dict(model.get("model_kwargs")), _IRRELEVANT)
        trajectory.limits = {key: number(agent.get(key)) or None for key in _MINI_LIMITS}
        trajectory.working_directory = content_text(environment.get("cwd"))
        kind = str(config.get("environment_type") or "").rpartition(".")[2]
        trajectory.environment = kind.removesuffix("Environment").lower() or None
    else:
        agent = as_dict(as_dict(decoded(document.replay_config)).get("agent"))
        retried = as_dict(next(iter(as_list(agent.get("agent_configs"))), None))
        model = as_dict(agent.get("model") or retried.get("model"))
        trajectory.model_name = content_text(model.get("name"))
        trajectory.settings = settings_json(model | {"name": None, "agent": agent}, _IRRELEVANT)
        trajectory.limits = {key: number(model.get(key)) or None for key in _SWE_AGENT_LIMITS}
    return trajectory


def _add_mini_message(trajectory: Trajectory, message: dict[str, Any]) -> None:
    chat, extra = trajectory.chat, as_dict(message.get("extra"))
    is_response = message.get("object") == "response"  # the Responses API's reply is stored as the message itself
    response = message if is_response else as_dict(extra.get("response"))
    role = "assistant" if is_response else message.get("role")
    chat.step(instant(extra.get("timestamp")) or instant(number(response.get("created"))))
    # A reply that was rejected for its format is kept, with its usage, on the user message that complains of it.
    if response or role == "assistant":
        usage = from_provider(response.get("usage"))
        usage = usage._replace(reported_cost_usd=number(extra.get("cost")) or usage.reported_cost_usd)
        chat.bill(split_model(trajectory.model_name), usage, response)
        trajectory.has_response_ids |= bool(response.get("id"))
    if role == "assistant":
        parts = [part for item in as_list(message.get("output")) for part in as_list(as_dict(item).get("content"))]
        text = content_text(message.get("content") or parts)
        chat.say("assistant", text, content_text(message.get("reasoning_content")))
        _add_mini_calls(chat, message, extra, text)
        return
    text = content_text(message.get("content") or message.get("output"))
    if response:
        rejected = as_dict(as_dict(next(iter(as_list(response.get("choices"))), None)).get("message"))
        chat.say("assistant", content_text(rejected.get("content")), content_text(rejected.get("reasoning_content")))
    if role == "tool" or message.get("type") == "function_call_output" or (chat.is_waiting and role != "system"):
        if call := chat.answer(text, message.get("tool_call_id") or message.get("call_id")):
            printed = _RETURN_CODE.match(text or "")
            code = extra.get("returncode", int(printed[1]) if printed else None)
            call.recorded_exit_code = code if isinstance(code, int) else None
            call.working_directory = trajectory.working_directory
    elif role != "exit":
        chat.say("system" if role == "system" else "user", text)


def _add_mini_calls(chat: Chat, message: dict[str, Any], extra: dict[str, Any], text: str | None) -> None:
    if message.get("tool_calls"):
        chat.call_all(message["tool_calls"])
    elif "actions" in extra:
        for action in map(as_dict, as_list(extra["actions"])):
            chat.call("bash", {"command": action.get("command")}, action.get("tool_call_id"))
    elif len(commands := _FENCED_COMMAND.findall(text or "")) == 1:  # with more or fewer, nothing is run
        chat.call("bash", {"command": commands[0].strip()})


def _add_swe_agent_steps(trajectory: Trajectory, document: _Document) -> None:
    chat = trajectory.chat
    for message in document.history or ():
        if message.get("is_demo"):
            continue
        if message.get("role") not in ("system", "user"):
            break
        chat.step()
        chat.say(message["role"], content_text(message.get("content")))
    for step in document.trajectory or ():
        chat.step()
        chat.say("assistant", content_text(step.get("response") or step.get("thought")))
        if action := (content_text(step.get("action")) or "").strip():
            word = action.split(maxsplit=1)[0]
            name, key = (word, "action") if word in _SWE_AGENT_TOOLS else ("bash", "command")
            call = chat.call(name, {key: action})
            call.output, call.duration_s = content_text(step.get("observation")), number(step.get("execution_time"))
            if not trajectory.working_directory:
                trajectory.working_directory = as_dict(decoded(step.get("state"))).get("working_dir")
    observed = content_text(document.trajectory[-1].get("response")) if document.trajectory else None
    if observed and observed.startswith("Exit due to"):
        trajectory.ending = trajectory.ending._replace(message=observed)
