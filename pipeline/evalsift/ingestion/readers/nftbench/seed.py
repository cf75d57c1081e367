"""A seed directory's own files: `run.json`, and `events.jsonl` with one line per provider response."""

import os
import re
from collections import defaultdict
from functools import partial
from typing import Any

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats.documents import all_json_lines, load_json
from evalsift.formats.files import is_file
from evalsift.formats.text import valid_unicode
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.nftbench.discovery import EVENTS, RESULT, RUN
from evalsift.ingestion.readers.nftbench.result import text_of
from evalsift.ingestion.side_files import peek, problem_of, read_or_report
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.values import (
    as_dict,
    as_list,
    decoded,
    instant,
    make_id,
    number,
    split_model,
    to_json,
    without_copy_mark,
)
from evalsift.store.tables import Problem, Run, Trial

# What has a column of its own, chooses the tasks or only prices the tokens.
_IRRELEVANT = {
    *("tier", "model", "agent", "backend", "provider", "code_rev", "code_revs", "code_dirty"),
    *("selection", "skip_signing", "seed", "prices", "*.api_key", "*.base_url"),
}


class _Event(msgspec.Struct, gc=False):
    instance_id: str | None = None
    stdout: str | None = None
    t_start: float | None = None
    t_end: float | None = None


class Events:
    """The totals of `events.jsonl`, and when each instance's requests started and ended."""

    def __init__(self, path: str, out: Output) -> None:
        self.n_lines = self.n_with_instance = 0
        self.cost_usd: float | None = None
        self.spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        if is_file(path) or os.path.lexists(path):  # a dangling link is reported
            read_or_report(partial(self._read, out=out), path, out)

    def _read(self, path: str, out: Output) -> None:
        for event in all_json_lines(path, lambda error: out.add(problem_of(error)), _Event):
            self.n_lines += 1
            if (cost := _cost(event.stdout)) is not None:
                self.cost_usd = (self.cost_usd or 0) + cost
            if event.instance_id:
                self.n_with_instance += 1
                start, end = instant(event.t_start), instant(event.t_end)
                if start is not None and end is not None:
                    self.spans[event.instance_id].append((start, end))


class Seed:
    """What a seed directory's episodes share. Ids come from its two names, so they survive a move or a copy."""

    def __init__(self, path: str, episode_names: list[str], out: Output) -> None:
        self.path = path
        self.launch = _launch(path, episode_names, out)
        self.events = Events(os.path.join(path, EVENTS), out)
        self.name = without_copy_mark(valid_unicode(os.path.basename(path)))
        self.run_name = without_copy_mark(valid_unicode(os.path.basename(os.path.dirname(path))))
        self.tier = text_of(self.launch.get("tier"))
        match = self.tier and re.fullmatch(rf"(.+?)_{re.escape(self.tier)}(?:_[^_]+)?", self.run_name)
        self.config = match[1] if match else self.run_name
        model, agent, backend = (text_of(self.launch.get(key)) for key in ("model", "agent", "backend"))
        self.player = model or agent or backend or ""
        self.agent = agent or backend or ("llm" if model else None)
        self.is_scripted = bool(agent) and not model
        prefix, self.model = split_model(model)
        self.provider = text_of(self.launch.get("provider")) or prefix
        self.version = text_of(self.launch.get("code_rev"))
        self.settings = settings_json(self.launch, _IRRELEVANT)
        self.run_id = make_id("nftbench", self.run_name, self.name, self.tier, self.player)
        # With `skip_signing`, some of the listed tasks are left out, and only the bank says which.
        listed = [] if self.launch.get("skip_signing") else as_list(self.launch.get("selection"))
        self.planned = set(map(str, listed))

    def run(self, trials: list[Trial]) -> Run:
        details = {
            "config": self.config,
            "model": self.player,
            "tier": self.tier,
            "seed": self.name,
            "n_events": self.events.n_lines,
            "n_events_with_instance": self.events.n_with_instance,
        }
        return Run(
            self.run_id,
            self.path,
            f"{self.run_name}/{self.name}",
            self.version,
            "unfinished" if any(trial.status in ("unfinished", "never_attempted") for trial in trials) else "finished",
            min(filter(None, (trial.started_at for trial in trials)), default=None),
            max(filter(None, (trial.finished_at for trial in trials)), default=None),
            n_planned=len(self.planned) or None,
            reported_cost_usd=self.events.cost_usd,
            settings=to_json(self.launch),
            details=to_json(details),
        )


def _launch(path: str, episode_names: list[str], out: Output) -> dict[str, Any]:
    """`run.json`. If it is lost, the episodes still say what the tier was."""
    launch: dict[str, Any] = {}
    try:
        launch = as_dict(load_json(os.path.join(path, RUN)))
        if launch.get("tier"):
            return launch
        out.add(Problem(os.path.join(path, RUN), "no `tier`; the episodes' own is used", "bad_value"))
    except UnreadableError as error:
        out.add(Problem(error.path, f"{error.reason}; the model is unknown"))
    for name in episode_names:
        if tier := as_dict(peek(load_json, os.path.join(path, name, RESULT))).get("tier"):
            return launch | {"tier": tier}
    return launch


def _cost(body: str | None) -> float | None:
    """The body may be a gateway's error page."""
    return number(as_dict(as_dict(decoded(body)).get("usage")).get("cost")) if '"cost"' in (body or "") else None
