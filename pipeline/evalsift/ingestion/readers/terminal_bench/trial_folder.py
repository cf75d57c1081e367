"""What a trial's folder holds beside its result: the terminal's text, and the replies that the agent saved."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from evalsift.formats.files import is_file, read_ends
from evalsift.formats.text import LONG_TEXT_CHARS
from evalsift.ingestion.chat import Chat
from evalsift.ingestion.endings import log_signals, logs_among
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.terminal_bench.records import RESULTS
from evalsift.ingestion.side_files import listing, load_or_report, read_or_report
from evalsift.ingestion.usage import from_provider, note_repair, set_usage
from evalsift.ingestion.values import as_dict, as_list, decoded
from evalsift.store.tables import Row, Signal, Trial

_AGENT_PANE, _TEST_PANE = "panes/post-agent.txt", "panes/post-test.txt"
_AGENT_SESSION, _TEST_SESSION = "sessions/agent.log", "sessions/tests.log"
_AGENT_LOGS = "agent-logs"
_EPISODE = re.compile(r"episode-(\d{1,9})")
_PROMPT, _DEBUG, _RESPONSES = "prompt.txt", "debug.json", ("response.json", "response.txt")
_EPISODE_FILES = {_PROMPT, _DEBUG, *_RESPONSES}
_MAX_OWN_LOGS = 5
_PANE_CHARS = 2_000_000
_WRAPPED_LINE = re.compile(r"^(.{160})\n", re.MULTILINE)  # the harness's terminal is 160 columns wide
_ERROR_PAGE = re.compile(r"(Exception - )<!DOCTYPE html.*?(?:</html>|\Z)", re.DOTALL | re.IGNORECASE)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07?|[()][0-9A-B]|[=>78M\\])")
_XML_KEYSTROKES = re.compile(r"<keystrokes[^<>]*>([^<]*+(?:<(?!/?keystrokes)[^<]*+|)*+)</keystrokes>")


class _Debug(Struct):
    """LiteLLM's record of a request. It repeats the whole conversation, which is skipped."""

    original_response: Any = None


def trial_files(path: str) -> dict[str, str]:
    """The path of each file that is read, by its name. The agent's raw session only stands in for a missing pane."""
    files, folders = listing(path)
    names = [RESULTS] if RESULTS in files else []
    wanted = (_AGENT_PANE, _TEST_PANE, _TEST_SESSION, _AGENT_SESSION)
    names += (name for name in wanted if name.partition("/")[0] in folders and is_file(f"{path}/{name}"))
    if _AGENT_PANE in names and _AGENT_SESSION in names:
        names.remove(_AGENT_SESSION)
    if _AGENT_LOGS in folders:
        saved, episodes = listing(os.path.join(path, _AGENT_LOGS))
        logs = logs_among(saved - _EPISODE_FILES, _MAX_OWN_LOGS)
        names += (f"{_AGENT_LOGS}/{name}" for name in (*logs, *sorted(saved & _EPISODE_FILES)))
        for episode in sorted(filter(_EPISODE.fullmatch, episodes)):
            found = listing(os.path.join(path, _AGENT_LOGS, episode))[0] & _EPISODE_FILES
            names += (f"{_AGENT_LOGS}/{episode}/{name}" for name in sorted(found))
    return {name: os.path.join(path, *name.split("/")) for name in names}


def folder_rows(trial: Trial, out: Output) -> list[Row]:
    """The signals and the transcript in the trial's folder."""
    paths = trial_files(trial.path)
    episodes: dict[int, dict[str, str]] = defaultdict(dict)
    for name in list(paths):
        if (file := name.rpartition("/")[2]) in _EPISODE_FILES:
            episodes[int(match[1]) if (match := _EPISODE.search(name)) else -1][file] = paths.pop(name)
    paths.pop(RESULTS, None)
    return [*_logs(trial, paths, out), *_transcript(trial, [episodes[index] for index in sorted(episodes)], out)]


def _logs(trial: Trial, paths: dict[str, str], out: Output) -> Iterator[Signal]:
    """A pane comes before its session's log, which runs on after the pane was captured."""
    for name, path in paths.items():
        is_pane = name in (_AGENT_PANE, _TEST_PANE)
        if name.startswith(_AGENT_LOGS):
            yield from read_or_report(partial(log_signals, name=name), path, out, trial.trial_id) or ()
        elif (text := read_or_report(_read_pane if is_pane else _read_log, path, out, trial.trial_id)) is not None:
            channel, phase = (
                ("verifier_output", "verifier") if name in (_TEST_PANE, _TEST_SESSION) else ("agent_log", "agent")
            )
            yield Signal(channel, text, name.removeprefix("panes/"), phase)


def _read_pane(path: str) -> str:
    return _without_error_pages(_WRAPPED_LINE.sub(r"\1", read_ends(path, _PANE_CHARS).replace("\r\n", "\n")))


def _read_log(path: str) -> str:
    """A terminal's raw output as it looked: without colours, and with only the last state of a progress bar."""
    lines = _ESCAPE.sub("", read_ends(path, _PANE_CHARS)).split("\n")
    return _without_error_pages("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))


def _without_error_pages(text: str) -> str:
    """A provider's error page would push the error itself out of the tail that is kept."""
    return _ERROR_PAGE.sub(r"\1[an HTML page]", text).strip()


def _transcript(trial: Trial, episodes: list[dict[str, str]], out: Output) -> list[Row]:
    """The harness's own agents save each prompt before they ask the model, and each reply when it comes."""
    if not episodes:
        return []

    def text_of(path: str | None) -> str | None:
        return read_or_report(lambda file: read_ends(file, LONG_TEXT_CHARS), path, out, trial.trial_id)

    chat = Chat()
    for files in episodes:
        chat.step()
        if (prompt := text_of(files.get(_PROMPT))) and chat.is_waiting:
            chat.tool_calls[-1].output = prompt  # the next prompt is the screen that the commands left
        elif prompt:
            chat.say("user", prompt)
        debug = load_or_report(files.get(_DEBUG), _Debug, out, trial.trial_id)
        response = as_dict(decoded(debug.original_response)) if debug else {}
        reply_path = next((files[name] for name in _RESPONSES if name in files), None)
        if reply_path or response.get("usage"):
            chat.say("assistant", reply := text_of(reply_path))
            usage = from_provider(response.get("usage") or response.get("usageMetadata"))
            chat.bill((trial.provider, trial.model), usage, response)
            for keystrokes in _keystrokes(reply or ""):
                chat.call("bash_command", {"keystrokes": keystrokes})
    rows = chat.finish(trial)
    # The harness records no tokens for a trial that timed out.
    if not trial.input_tokens and (usage := chat.usage()).input_tokens:
        set_usage(trial, usage)
        note_repair(trial, "usage_from_calls")
    return rows


def _keystrokes(reply: str) -> list[str]:
    """What a reply asks to type, in JSON or XML. A command given as plain text is entered as a line."""
    commands = as_list(as_dict(decoded(reply[reply.find("{") : reply.rfind("}") + 1])).get("commands"))
    typed = (f"{each}\n" if isinstance(each, str) else as_dict(each).get("keystrokes") for each in commands)
    return [each for each in typed if isinstance(each, str)] or _XML_KEYSTROKES.findall(reply)
