"""The heading that each group of a report stands under, and its name there."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalsift.wording import group_name


def split(by: Sequence[str]) -> tuple[list[str], list[str]]:
    """The dimensions that make a heading, and those that name a row. Benchmarks are never mixed under one heading."""
    heading = ["benchmark"] if "benchmark" in by and len(by) > 1 else []
    return heading, [name for name in by if name not in heading]


def heading_and_name(row: Mapping[str, Any], by: Sequence[str]) -> tuple[str, str]:
    heading, rest = split(by)
    return group_name(row, heading) if heading else "", group_name(row, rest)
