"""Put a sample's events in one stream, and work out who caused each and in which phase."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalsift.ingestion.readers.inspect.records import Event
from evalsift.ingestion.values import elapsed, instant

_PHASE_OF = {
    "init": "environment_setup",
    **dict.fromkeys(("solvers", "solver", "agent"), "agent"),
    **dict.fromkeys(("scorers", "scorer"), "verifier"),
}
_OVERSEERS = ("approval", "review", "sentinel")
_STOCK_AGENTS = {"generate", "react", "basic_agent", "basic_agent_loop", "multiple_choice", "claude_code", "codex_cli"}
_SERVED_TOOLS = ("text_editor", "bash_session", "web_browser")
_TOOL_REQUEST = re.compile(r"inspect-(?:sandbox-tools|tool-support)'? exec\b")
_SIMULATED_USER = re.compile(r"(?:sim(?:ulated)?[_-]?)?user(?:[_-]?(?:sim\w*|model|agent))?", re.IGNORECASE)


class Scope(NamedTuple):
    """Where an event lies. A span or step inherits all of this from its parent.

    `phase` is that of the outermost span, so scoring that a solver asks for is still in the agent's phase.
    `solver` is the position of the outermost solver's opening event, and `tool` that of the innermost tool event.
    """

    phase: str | None = None
    is_scoring: bool = False
    is_overseeing: bool = False
    solver: int | None = None
    tool: int | None = None
    is_in_tool: bool = False
    is_in_agent: bool = False
    thread: str | None = None


class Moment(NamedTuple):
    seq: int
    event: Event
    scope: Scope


class Timeline:
    """The events in order, each followed by those nested in it. `of[kind]` lists the events of one kind.

    `solvers` names the steps of the task's plan.
    """

    def __init__(self, events: Iterable[Event], solvers: Sequence[str] = ()) -> None:
        self._solvers = solvers
        self.moments: list[Moment] = []
        self.of: dict[str, list[Moment]] = defaultdict(list)
        self.seconds_in: dict[str, float] = {}
        self._spans: dict[str, Scope] = {}
        self._opened: dict[str, tuple[Event, Scope]] = {}
        self._walk(events, Scope())
        self._perhaps_scoring: set[int] = set()
        for moment in self.moments:
            if moment.event.event == "score" and moment.event.intermediate and not moment.scope.is_scoring:
                self._find_scoring_before(moment)
        for moment in self.moments:
            self.of[moment.event.event].append(moment)
        self.agent_replies = [moment for moment in self.of["model"] if role_of(moment) == "agent"]
        self._has_agent_tools = any(_recorded_actor(moment) == "agent" for moment in self.of["tool"])

    def actor_of(self, moment: Moment) -> tuple[str, str]:
        """Who caused a tool or sandbox event, and the evidence."""
        scope, actor = moment.scope, _recorded_actor(moment)
        if actor == "scorer":
            is_inferred = moment.seq in self._perhaps_scoring
            return actor, "inferred: between a submission and its score" if is_inferred else "inside a scorer"
        if actor == "setup":
            return actor, "by an approver or reviewer" if scope.is_overseeing else "during sample set-up"
        if actor == "agent":
            return (
                ("setup", "inferred: installing a tool")
                if self._installs_tool(moment)
                else (actor, "inside a tool call")
            )
        if scope.phase != "agent":
            return "unknown", "outside any known span or step"
        if moment.seq in self._perhaps_scoring:
            return "scorer" if self._has_agent_tools else "unknown", "inferred: just before a score"
        if self._has_agent_tools:
            return "setup", "inferred: by a solver, outside the agent's tool calls"
        if self.is_preparation(scope):
            return "setup", "inferred: by a solver that runs before the agent"
        return "agent", "inferred: by a solver, in a sample with no tool calls"

    def is_preparation(self, scope: Scope) -> bool:
        """Whether a solver comes before the first that called the model or, if none did, before a stock agent."""
        if scope.solver is None:
            return False
        if self.agent_replies:
            return scope.solver < (self.agent_replies[0].scope.solver or 0)
        name = short_name(str(self.moments[scope.solver].event.name))
        later = self._solvers[self._solvers.index(name) + 1 :] if name in self._solvers else ()
        return name not in _STOCK_AGENTS and not _STOCK_AGENTS.isdisjoint(later)

    def last_scope(self) -> Scope:
        """How far the sample had got when its error was recorded, or else when its events end."""
        end = self.of["error"][-1].seq if self.of["error"] else len(self.moments)
        scopes = (moment.scope for moment in reversed(self.moments[:end]) if moment.event.event != "span_end")
        return next((scope for scope in scopes if scope.phase), Scope())

    def _installs_tool(self, moment: Moment) -> bool:
        """Some tools are served by a program that Inspect puts in the sandbox when one is first called."""
        if moment.event.event != "sandbox" or moment.scope.tool is None:
            return False
        is_served = (self.moments[moment.scope.tool].event.function or "").startswith(_SERVED_TOOLS)
        return is_served and not _TOOL_REQUEST.search(moment.event.cmd or "") and self._has_tool_requests

    @functools.cached_property
    def _has_tool_requests(self) -> bool:
        """Without any, a tool of such a name is the task's own."""
        return any(_TOOL_REQUEST.search(moment.event.cmd or "") for moment in self.of["sandbox"])

    def _find_scoring_before(self, score: Moment) -> None:
        """Scoring that a solver asks for has no span. After `submit` nothing else happens; otherwise it is unclear."""
        start = score.seq
        while start and self.moments[start - 1].scope == score.scope:
            if self.moments[start - 1].event.event in ("score", "tool", "span_begin", "step"):
                break
            start -= 1
        tool = self.moments[start - 1].scope.tool if start else None
        follows_submit = tool not in (None, score.scope.tool) and self.moments[tool or 0].event.function == "submit"
        for seq, event, scope in reversed(self.moments[start : score.seq]):
            if event.event == "model" and (event.origin == "agent" or not (follows_submit or event.origin)):
                break
            self._perhaps_scoring.add(seq)
            if follows_submit:
                self.moments[seq] = Moment(seq, event, scope._replace(is_scoring=True))

    def _walk(self, events: Iterable[Event], outer: Scope) -> None:
        """Spans interleave, so they are followed by id. Steps, which have no ids, nest."""
        steps: list[tuple[Event, Scope]] = []
        tool_span = None
        for event in events:
            seq, kind = len(self.moments), event.event
            around = steps[-1][1] if steps else outer
            scope = self._spans.get(event.span_id, around) if event.span_id else around
            if kind == "span_begin":
                parent = self._spans.get(event.parent_id or "", around)
                scope = self._spans[str(event.id)] = _entered(parent, event, seq)
                if parent.phase is None:
                    self._opened[str(event.id)] = event, scope
                tool_span = event if event.type == "tool" else tool_span
            elif kind == "span_end" and str(event.id) in self._opened:
                self._time(*self._opened.pop(str(event.id)), event)
            elif kind == "step" and event.action == "begin":
                steps.append((event, scope := _entered(scope, event, seq)))
            elif kind == "step" and steps:
                opening = steps.pop()
                if not steps and outer.phase is None:
                    self._time(*opening, event)
            elif kind == "sample_init" and scope.phase is None:
                scope = scope._replace(phase="environment_setup")
            elif kind == "tool":
                scope = self._enter_tool(event, seq, scope, tool_span)
                tool_span = None
            self.moments.append(Moment(seq, event, scope))
            if event.events:
                self._walk(event.events, scope)

    def _enter_tool(self, event: Event, seq: int, scope: Scope, span: Event | None) -> Scope:
        """A tool event names its own span's parent. Its own span is the one that began just before it."""
        scope = scope._replace(
            phase=scope.phase or ("environment_setup" if event.origin == "setup" else None),
            is_scoring=scope.is_scoring or event.origin == "scorer",
            is_overseeing=scope.is_overseeing or event.origin in _OVERSEERS,
            tool=seq,
            is_in_tool=True,
        )
        if span and event.span_id in (span.parent_id, span.id, None):
            self._spans[str(span.id)] = scope
        elif span and span.name == event.function:  # a handoff puts a span of its own between the two
            self._spans[str(span.id)] = self._spans[str(span.id)]._replace(tool=seq)
        return scope

    def _time(self, begin: Event, scope: Scope, end: Event) -> None:
        seconds = elapsed(instant(begin.timestamp), instant(end.timestamp))
        if scope.phase and seconds is not None:
            self.seconds_in[scope.phase] = self.seconds_in.get(scope.phase, 0) + seconds


def role_of(moment: Moment) -> str:
    """On whose account a model was called: `agent`, `grader` or `user`."""
    event, scope = moment.event, moment.scope
    if scope.is_scoring or scope.is_overseeing or event.origin in ("scorer", *_OVERSEERS):
        return "grader"
    return "user" if event.origin == "environment" else role_named(event.role)


def role_named(name: str | None) -> str:
    """What one of Inspect's model roles is. Those that a task invents are part of the system under test."""
    return "grader" if name == "grader" else "user" if name and _SIMULATED_USER.fullmatch(name) else "agent"


def short_name(name: str) -> str:
    """A registry name less its package and, as vitals writes them, its arguments."""
    return name.partition("(")[0].rpartition("/")[2]


def _recorded_actor(moment: Moment) -> str | None:
    scope = moment.scope
    if scope.is_scoring:
        return "scorer"
    if scope.is_overseeing or scope.phase == "environment_setup":
        return "setup"
    return "agent" if scope.is_in_tool else None


def _entered(parent: Scope, event: Event, seq: int) -> Scope:
    kind = event.type if isinstance(event.type, str) else "init" if event.name == "init" else ""
    is_subagent = kind == "agent" and (parent.is_in_agent or parent.is_in_tool)
    return parent._replace(
        phase=parent.phase or _PHASE_OF.get(kind),
        is_scoring=parent.is_scoring or _PHASE_OF.get(kind) == "verifier",
        solver=seq if parent.solver is None and kind in ("solver", "agent") else parent.solver,
        is_in_tool=parent.is_in_tool or kind == "tool",
        is_in_agent=parent.is_in_agent or kind == "agent",
        thread=str(event.name) if is_subagent else parent.thread,
    )
