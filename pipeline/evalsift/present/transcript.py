"""A transcript for reading."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from typing import Any

from evalsift.activity.files.tools import as_object
from evalsift.analyze import transcripts
from evalsift.analyze.transcripts import Record
from evalsift.present.document import LOG_TITLES, Document, Section, as_html, as_markdown, as_text
from evalsift.present.explain import summary


class _Readable:
    """One transcript, or a tuple of them."""

    def to_text(self, width: int | None = None) -> str:
        return as_text(_documents(self), width)

    def to_markdown(self) -> str:
        return as_markdown(_documents(self))

    def to_json(self) -> str:
        return json.dumps(self, indent=2, default=dataclasses.asdict)

    def to_html(self) -> str:
        return as_html(_documents(self))

    _repr_html_, __str__ = to_html, to_text


class Transcript(_Readable, transcripts.Transcript):
    """A trial's transcript, which prints as text and folds in a notebook."""

    def __repr__(self) -> str:
        return f"<Transcript of {self.trial['trial_id']!r}: {len(self.steps)} messages and calls>"


class SideBySide(_Readable, tuple[Transcript, ...]):
    """Transcripts that are shown in columns."""


def _documents(shown: Any) -> list[Document]:
    return [_document(each) for each in (shown if isinstance(shown, tuple) else [shown])]


def _document(transcript: transcripts.Transcript) -> Document:
    sections = [*map(step_section, transcript.steps)] or [Section("No transcript was recorded.", [])]
    sections += [Section(log_title(log), [("", log["text"])]) for log in transcript.logs]
    if transcript.tests:
        sections.append(Section("Test results", [("", "\n".join(_test_lines(transcript.tests)))], is_open=True))
    return Document(list(summary(transcript.trial, transcript.flags)), sections)


def log_title(log: Record) -> str:
    place = ", ".join(filter(None, (log["step"], log["name"])))
    return (LOG_TITLES.get(log["channel"]) or str(log["channel"])) + f" ({place})" * bool(place)


def step_section(step: Record) -> Section:
    is_call = step["kind"] == "tool_call"
    title = ("" if step["step"] is None else f"[{step['step']}] ") + (step["tool"] or step["kind"])
    notes = [step["thread"], None if step["actor"] == "agent" else step["actor"], step["is_error"] and "failed"]
    if note := ", ".join(filter(None, notes)):
        title += f" ({note})"
    text = arguments(step["text"]) if is_call else step["text"]
    parts = [("reasoning", step["reasoning"]), ("said" if step["reasoning"] else "", text), ("output", step["output"])]
    return Section(title, [(caption, text.strip("\n")) for caption, text in parts if text and text.strip()])


def arguments(text: str | None) -> str:
    """A lone argument is shown bare, and a script with its own line breaks."""
    fields = as_object(text)
    shown = {
        name: value.rstrip("\n") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
    }
    return "\n".join(text if len(shown) == 1 else f"{name}: {text}" for name, text in shown.items())


def _test_lines(tests: Sequence[Record]) -> Iterator[str]:
    for test in tests:
        place = ", ".join(filter(None, (test["step"], test["test_list"])))
        message = f": {test['message']}" if test["message"] else ""
        yield f"{test['status']:<8}{test['test']}" + f" ({place})" * bool(place) + message
