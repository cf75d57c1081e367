"""The findings as the page groups them, and the commands that it prints."""

import re
import shlex
from typing import Any

from evalsift.analyze import catalog
from evalsift.analyze.home_folders import without_home
from evalsift.policies import DEFAULT_POLICY, DEFAULT_WEIGHT
from evalsift.present.contents import describe_contents
from evalsift.present.findings import KINDS, findings
from evalsift.present.scope import Scope

_MAX_OF_A_KIND = 200


def contents(scope: Scope) -> list[str]:
    """What the store holds. Commands stand between backticks, and the problems themselves have their own section."""
    lines = [line.removesuffix(":") for line in describe_contents(scope.session, None) if not line.startswith(" ")]
    lines = [line.replace("`uncounted_trials`", "`evalsift sql 'from uncounted_trials'`") for line in lines]
    return [re.sub("`(evalsift [^`]+)`", lambda found: f"`{found[1]} {store_option(scope)}`", line) for line in lines]


def grouped_findings(scope: Scope) -> list[dict[str, Any]]:
    """The findings of each kind, the weightiest kind first."""
    found, store = findings(scope).partition_by("kind", as_dict=True), store_option(scope)
    return [
        {
            "kind": heading,
            "level": rows["level"][0],
            "count": rows.height,
            "has_code": kind == "naming",
            "items": [
                {"text": text, "command": _command(scope, fix, store)}
                for text, fix in rows.head(_MAX_OF_A_KIND)["sentence", "fix"].iter_rows()
            ],
        }
        for kind, heading in KINDS.items()
        if (rows := found.get((kind,))) is not None
    ]


def _command(scope: Scope, text: str | None, store: str) -> str | None:
    """A command with the options that make it show what the page does. Lines for `evalsift.toml` stay as they are."""
    if not text or not text.startswith("evalsift "):
        return text
    options = []
    if text.startswith("evalsift report "):
        report = catalog.report(text.split()[2])
        options += ["--policy", scope.policy] * ("policy" in report.takes and scope.policy != DEFAULT_POLICY)
        options += ["--weight", scope.weight] * ("weight" in report.takes and scope.weight != DEFAULT_WEIGHT)
        options += ["--where", scope.where] if scope.where and "where" in report.takes else []
    elif text == "evalsift review" and scope.where:
        options += ["--where", scope.where]
    ending = " ".join([*map(shlex.quote, options), store])
    return re.sub(r"(?m)^evalsift .*$", lambda line: f"{line[0]} {ending}", text)


def store_option(scope: Scope) -> str:
    """It works from any folder. The home folder stays outside the quotes, for the shell to expand."""
    store = without_home(str(scope.session.snapshot.store.absolute()))
    return "--store " + "".join(
        part if index % 2 or not part else shlex.quote(part)
        for index, part in enumerate(re.split(r"(^~/|\$USER)", store))
    )
