"""Work out which trials the two sides of a comparison name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from evalsift.errors import UsageError
from evalsift.store.config import absolute
from evalsift.wording import suggest

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session


@dataclass
class Side:
    """The systems, runs and folders whose trials make up one side."""

    place: int
    name: str
    systems: list[str] = field(default_factory=list)
    run_ids: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)


def prepare(session: Session, request: Request) -> None:
    """Set the variable `sides` from the options `a` and `b`."""
    if not (request.options["a"] and request.options["b"]):
        raise UsageError("Give both sides, as --a and --b. Each is a system, a run, a path, or several with commas.")
    names = _Names(session)
    sides = [names.side(1, request.options["a"]), names.side(2, request.options["b"])]
    session.set(sides=msgspec.json.encode(sides).decode())


class _Names:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rows = session.rows(
            "select distinct system, model, agent, run, run_id from derived_resolved where reason is null order by all"
        )

    def side(self, place: int, given: str | Sequence[str]) -> Side:
        items = [given] if isinstance(given, str) else given
        side = Side(place, ",".join(items))
        for item in items:
            self._add_all(side, item)
        return side

    def _add_all(self, side: Side, text: str) -> None:
        """A name may itself hold commas, so the longest stretch that names something is taken first."""
        parts = text.split(",")
        while parts:
            n_taken = next((n for n in range(len(parts), 0, -1) if self._add(side, ",".join(parts[:n]))), None)
            if n_taken is None:
                raise self._unknown(parts[0].strip())
            parts = parts[n_taken:]

    def _add(self, side: Side, text: str) -> bool:
        """A name is tried as a system, a run, a path, the end of a run's path, then a model or an agent."""
        name = text if any(text in row for row in self._rows) else text.strip()
        if not name:
            return False
        if any(system == name for system, *_ in self._rows):
            side.systems.append(name)
        elif run_ids := {run_id for *_, run, run_id in self._rows if name in (run, run_id)}:
            side.run_ids += sorted(run_ids)
        elif folder := self._folder(name):
            side.paths.append(folder)
        elif systems := sorted({system for system, model, agent, *_ in self._rows if name in (model, agent)}):
            side.systems.append(_only(systems, name, "system"))
        else:
            return False
        return True

    def _folder(self, name: str) -> str | None:
        """The path, which need not exist any more, of the folder or file that holds some trials."""
        if "\0" in name:
            return None
        tail = os.sep + os.path.normpath(name).strip(os.sep) + os.sep
        found = self._session.rows(
            """
            with places as (select path || $separator as path from derived_resolved where reason is null)
            select distinct starts_with(path, $whole), path[:strpos(path, $tail) + length($tail) - 2]
            from places
            where starts_with(path, $whole) or contains(path, $tail)
            order by all
            """,
            {"separator": os.sep, "whole": (whole := absolute(name).rstrip(os.sep)) + os.sep, "tail": tail},
        )
        if any(is_below for is_below, _ in found):
            return whole
        return _only([folder for _, folder in found], name, "folder") if found else None

    def _unknown(self, name: str) -> UsageError:
        known = sorted({row[0] for row in self._rows} | {row[3] for row in self._rows})
        return UsageError(
            f"No system, run or ingested path is called {name!r}.{suggest(name, known)} "
            "`evalsift report history` lists the systems and runs."
        )


def _only(matches: Sequence[str], name: str, kind: str) -> str:
    if len(matches) > 1:
        raise UsageError(
            f"{name!r} could mean {len(matches)} {kind}s. Name one, such as {matches[0]!r} or {matches[1]!r}."
        )
    return matches[0]
