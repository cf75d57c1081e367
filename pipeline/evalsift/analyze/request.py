"""What a report was asked."""

from dataclasses import dataclass
from typing import Any

from evalsift.analyze.catalog import Report


@dataclass(frozen=True)
class Request:
    """A report and its checked arguments."""

    report: Report
    by: tuple[str, ...]
    policy: str
    weight: str
    where: str | None
    options: dict[str, Any]
    top: int | None = None
