"""About a page on one trial, with what is needed to judge it, and without its verdict."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from evalsift.analyze.home_folders import frame_without_home
from evalsift.analyze.reading import circumstances
from evalsift.analyze.session import Session
from evalsift.analyze.transcripts import Record, Transcript, transcripts
from evalsift.classify.signatures import COLOUR, COMPLAINT, NOT_A_COMPLAINT
from evalsift.present.document import LOG_TITLES
from evalsift.present.transcript import arguments
from evalsift.store.redaction import redact
from evalsift.wording import counted, inert

CHARS = 3_000
_N_STEPS = 4
_LINE_CHARS = 240
_SHORTEST_TELLING = 8
_BATCH = 500
_PROGRESS = (
    r"^(?:Get:\d|Hit:\d|Unpacking |Setting up |Selecting prev|Preparing to|Processing trig|\(Reading data"
    r"|PASSED |\S+ PASSED|.*DeprecationWarning|Reading (?:package|state)|Building dependency|Fetched \d|debconf: "
    r"|Collecting |Requirement already|Download(?:ing|ed) |\d+ +[\d.]+[kM]? +\d+ .*:--|[\W_]*$)"
)
_DEEP_FOLDERS = r"(?<![\w.~:/+-])[\w.~+-]*/(?:[\w.+-]+/){3,}(?=[\w.+-]+/)"
_JSON_BOOKKEEPING = r'"(?:\w*(?:_id|Id)|id|uuid|timestamp|signature)": ?(?:"[^"]*"|\d+|null),? ?|"usage": ?\{[^{}]*\},?'
_NO_OUTPUT = {"": "(nothing)", None: "(no result is recorded)"}
_TROUBLE = r"^(?:Model replied: no|Waited|Requests|Stopped)|exit code (?!0)|no test is seen"
# How much of the page each log may take when they do not all fit.
_WEIGHTS = {"verifier_output": 4, "explanation": 3, "agent_log": 3, "harness_log": 2}


class Part(NamedTuple):
    """Lines under a title. The task's wording and the model's own words are no evidence."""

    title: str
    lines: list[str]
    weight: float = 1
    is_evidence: bool = True


class Brief(NamedTuple):
    """`evidence` is the lines of `text` that could show an excuse: the harness's, the tools' or the grader's."""

    text: str
    evidence: str


def briefs(session: Session, trial_ids: Sequence[str]) -> list[Brief]:
    found: list[Brief] = []
    for start in range(0, len(trial_ids), _BATCH):
        batch = trial_ids[start : start + _BATCH]
        known = circumstances(session, batch)
        found += (_brief(each, known.get(each.trial["trial_id"], {})) for each in transcripts(session, batch, _N_STEPS))
    texts, evidence = (shareable([each[field] for each in found]) for field in range(2))
    return list(map(Brief, texts, evidence))


def shareable(texts: Sequence[str]) -> list[str]:
    """Without home folders, and redacted again, since an older evalsift stored secrets that this one knows."""
    frame = pl.DataFrame({"text": texts}, {"text": pl.String}).select(redact(pl.col("text")))
    return frame_without_home(frame)["text"].to_list()


def clipped(text: str, size: int) -> str:
    """The start and the end of a text."""
    return text if len(text) <= size else f"{text[: size // 2]}…{text[len(text) - (size - 1) // 2 :]}"


def _brief(transcript: Transcript, known: Record) -> Brief:
    trial = transcript.trial | known
    reward = "no reward" if trial["reward"] is None else f"reward {trial['reward']:g}"
    name = "Trial {}: task {} of {}, by {}".format(
        *(_line(trial[key], 80) for key in ("trial_id", "task_id", "benchmark", "system"))
    )
    facts = list(_facts(trial))
    head, foot = [f"{name}; {reward}", *facts], [*_elsewhere(trial), *_missing(transcript)]
    telling = max(re.split(r"#|<\w+>|…|: ", trial["signature"] or ""), key=len)
    parts = [part for part in _parts(transcript, trial) if part.lines]
    room = CHARS - len("\n".join([*head, *foot, *(f"{part.title}:" for part in parts)]))
    # The parts that need least go first, and leave what they do not use to the others.
    weight = sum(part.weight for part in parts)
    for part in sorted(parts, key=lambda part: sum(map(len, part.lines)) / part.weight):
        part.lines[:] = _fitted(part.lines, int(room * part.weight / weight), telling)
        room, weight = room - sum(len(line) + len("\n| ") for line in part.lines), weight - part.weight
    # The bar keeps a log's line from passing for one of ours.
    body = [line for part in parts for line in (f"{part.title}:", *(f"| {line}" for line in part.lines))]
    troubles = [fact for fact in facts if re.search(_TROUBLE, fact)]
    evidence = [*troubles, *(line for part in parts if part.is_evidence for line in part.lines)]
    return Brief("\n".join([*head, *body, *foot]), "\n".join(evidence))


def _facts(trial: Record) -> Iterator[str]:
    def stated(**labels: str) -> str:
        values = ((label, trial.get(key)) for key, label in labels.items())
        return ", ".join(f"{label} {value:,.0f}" for label, value in values if value is not None)

    if seconds := stated(
        environment_setup_s="sandbox", agent_setup_s="install", agent_s="agent", verifier_s="verifier"
    ):
        yield f"Seconds: {seconds}"
    unsure = "it left an answer" if trial["answer"] else "the logs do not say"
    replied = {True: "yes", False: "no", None: unsure}[trial.get("has_reply")]
    counts = stated(
        n_model_calls="replies", n_tool_calls="tool calls", output_tokens="output tokens", agent_exit_code="exit code"
    )
    yield "; ".join(filter(None, [f"Model replied: {replied}", counts]))
    if trial["waiting_s"]:
        yield f"Waited {trial['waiting_s']:,.0f} s on failed requests or in back-off"
    if n_failed := trial.get("n_last_requests_failed"):
        yield f"Requests to the model that failed after its last reply: {n_failed:,}"
    if stop := trial.get("stops") or trial.get("stop_reason"):
        yield f"Stopped by: {_line(stop, 160)}"
    if trial.get("limits"):
        yield "Limits: " + _line(re.sub(r'[{}"]', "", trial["limits"]), 160)
    if trial["test_summary"]:
        claim = "" if trial.get("has_test_results") else " (by the harness's account; no test is seen to run)"
        yield f"Tests: {_line(trial['test_summary'], 140)}{claim}"


def _parts(transcript: Transcript, trial: Record) -> Iterator[Part]:
    def texts(kind: str) -> list[str]:
        return [step["text"] for step in transcript.steps if step["kind"] == kind and (step["text"] or "").strip()]

    error = ": ".join(filter(None, (trial["error_type"], trial["error_message"])))
    yield Part("Asked", [_line(text, 200) for text in texts("user")[:1]], 0.7, is_evidence=False)
    yield Part(f"Error (phase: {trial['phase'] or 'not given'})", _tidy(error, 500), 4)
    frames = re.findall(r'File "[^"\n]*", line \d+, in \S+', trial.get("traceback") or "")
    yield Part("Last frames of its traceback", _tidy("\n".join(frames[-2:])))
    yield Part("Error for which it waited", _tidy(trial.get("waiting_error")))
    calls = [step for step in transcript.steps if step["kind"] == "tool_call" and step["actor"] != "scorer"][-3:]
    typed = [_line(f"{call['tool']} {arguments(call['text'])}", 110) for call in calls]
    yield Part("Last calls, in the model's words", typed, 1.5, is_evidence=False)
    yield Part("What they returned", [_line(_NO_OUTPUT.get(call["output"], call["output"]), 160) for call in calls], 2)
    yield Part("Last message, in the model's words", [_line(text, 300) for text in texts("assistant")[-1:]], 1.5, False)
    yield Part("Last turn of the user", [_line(text, 200) for text in texts("user")[1:][-1:]])
    patch = next((log["text"] for log in transcript.logs if log["channel"] == "patch"), trial["answer"])
    files = re.findall(r"(?m)^diff --git a/(\S+)", patch or "")
    yield Part("Files in the patch", [_line(", ".join(files), 240)] * bool(files), is_evidence=False)
    yield Part("Answer, in the model's words", _tidy(patch), is_evidence=False)
    yield Part("Expected", _tidy(trial["expected"]), is_evidence=False)
    failures = [f"{test['test']}: {test['message']}" for test in transcript.tests if test["message"]]
    yield Part("Failed tests", [_line(text, 200) for text in failures[:2]])
    # With no transcript, the model's words cannot be told from the rest of its log.
    own = ("agent_log", "raw_trajectory") if trial.get("has_reply") and not transcript.steps else ()
    if own:
        yield Part("The agent's program ended with", _tidy(trial.get("program_error")), 2)
    for channel, logs in groupby(transcript.logs, key=lambda log: log["channel"]):
        # The longest of several logs is the main one, and the end is what is shown.
        ordered = sorted(logs, key=lambda log: (log["step"] or "", len(log["text"])))
        named = channel in ("ending", "score_reason", "retry")
        text = "\n".join(f"{log['name']}: {log['text']}" if named and log["name"] else log["text"] for log in ordered)
        weight = _WEIGHTS.get(channel, 1) / (2 if channel == "agent_log" and calls else 1)
        if channel != "patch":
            yield Part(LOG_TITLES.get(channel, channel), _tidy(text), weight, channel not in own)


def _elsewhere(trial: Record) -> Iterator[str]:
    for each in sorted(trial.get("elsewhere") or (), key=lambda each: not each["is_task"]):
        if each["n_trials"] > 1:
            text = f"Of the {each['n_trials']:,} trials of this {'task' if each['is_task'] else 'run'}, "
            if each["n_passed"] is None:
                text += f"{each['n_scored']:,} got a score"
            else:
                n_failed = each["n_tested"] - each["n_passed"]
                text += f"{each['n_passed']:,} passed" + f" and {n_failed:,} failed a test" * bool(n_failed)
            if (each["n_alike"] or 0) > 1:
                text += f"; {each['n_alike']:,} ended with the same message"
                text += "" if each["is_task"] else f", on {counted(each['n_tasks'], 'task')}"
            yield text


def _missing(transcript: Transcript) -> Iterator[str]:
    channels = {log["channel"] for log in transcript.logs}
    held = {
        "transcript": transcript.steps,
        "agent's log": "agent_log" in channels,
        "grader's output": channels & {"verifier_output", "explanation"},
    }
    if absent := [name for name, is_held in held.items() if not is_held]:
        yield f"Not recorded: {', '.join(absent)}"


def _line(text: object, size: int) -> str:
    return clipped(inert(" ".join(re.sub(COLOUR, "", str(text)).split())), size)


def _tidy(text: str | None, size: int = _LINE_CHARS) -> list[str]:
    """A log's lines, without installers' progress, long paths or repeats. A stray carriage return may be the fault."""
    lines = []
    for raw in (text or "").replace("\r\n", "\n").split("\n"):
        shown = raw.rpartition("\r")[2] if raw.count("\r") > 2 else raw.replace("\r", "\\r")
        shown = re.sub(_JSON_BOOKKEEPING, "", shown) if shown.startswith("{") else shown
        line = _line(re.sub(_DEEP_FOLDERS, "…/", re.sub(r"([=_\-─━])\1{3,}", r"\1\1", clipped(shown, 20 * size))), size)
        if not re.match(_PROGRESS, line):
            lines.append(line)
    runs = ((line, len(list(repeats))) for line, repeats in groupby(lines))
    return [line if n == 1 else f"{line} ({n} times)" for line, n in runs]


def _fitted(lines: list[str], size: int, telling: str = "") -> list[str]:
    """The end of a log, after its first complaint and the line with the `telling` words. The end may be a symptom."""
    frame = pl.DataFrame({"line": lines}).with_row_index()
    line, cost = pl.col("line"), pl.col("line").str.len_chars() + len("\n| ")
    if frame.select(cost.sum()).item() <= size:
        return lines
    if len(lines) <= _N_STEPS:
        return [clipped(each, max(size // len(lines) - len("\n| "), 1)) for each in lines]
    found = frame.filter(line.str.contains(COMPLAINT), ~line.str.contains(NOT_A_COMPLAINT), ~line.str.starts_with("{"))
    told = frame.filter(line.str.contains(telling, literal=True), len(telling) > _SHORTEST_TELLING)
    places = sorted({*found["index"].head(1), *told["index"].head(1)}) or [0]
    opening = {place: clipped(lines[place], max(size // 2 // len(places) - len("\n| "), 1)) for place in places}
    room = size - sum(len(each) + len("\n| ") for each in (*opening.values(), "…"))
    end = frame.filter(cost.cum_sum(reverse=True) <= room)["line"].to_list()
    end = end or [clipped(lines[-1], max(room - len("\n| "), 1))]
    return [*(text for place, text in opening.items() if place < len(lines) - len(end)), "…", *end]
