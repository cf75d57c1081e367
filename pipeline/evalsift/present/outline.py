"""Which charts and tables the report page and the paper export have, and the data that each needs."""

from dataclasses import dataclass

from evalsift.present.scope import Scope


@dataclass(frozen=True)
class Entry:
    """`needs` is a key of `available`. One that `is_fixed` is the same under every policy."""

    kind: str
    name: str
    needs: str = "has_trials"
    is_on_page: bool = True
    is_in_paper: bool = True
    is_fixed: bool = False


OUTLINE = {
    "Scores": [
        Entry("chart", "leaderboard"),
        Entry("chart", "exclusions"),
        Entry("chart", "ranks", is_fixed=True),
        Entry("chart", "differences", is_on_page=False),
        Entry("table", "leaderboard"),
        Entry("table", "comparison"),
        Entry("table", "sensitivity", is_fixed=True),
    ],
    "Failures": [
        Entry("chart", "blame", "has_failures", is_fixed=True),
        Entry("chart", "causes", "has_failures", is_fixed=True),
        Entry("table", "failures", "has_failures"),
    ],
    "Runs": [
        Entry("chart", "outages", "has_losses", is_fixed=True),
        Entry("table", "validity"),
        Entry("table", "outages", "has_losses", is_fixed=True),
        Entry("table", "exclusions"),
    ],
    "Tasks": [Entry("chart", "tasks"), Entry("table", "tasks", is_in_paper=False)],
    "Labels": [
        Entry("chart", "tier-labels", "has_attributes"),
        Entry("chart", "confusion", "has_endings"),
        Entry("table", "labels", "has_labels"),
        Entry("table", "tiers", "has_tiers"),
        Entry("table", "balanced", "has_labels"),
    ],
    "Effort": [
        Entry("chart", "pass-at-k", "has_repeats"),
        Entry("chart", "budget-curve", "has_tool_calls"),
        Entry("table", "pass-at-k", "has_repeats"),
    ],
    "Cost": [
        Entry("chart", "frontier", "has_costs"),
        Entry("chart", "tokens", "has_tokens", is_fixed=True),
        Entry("table", "cost", "has_usage"),
        Entry("table", "waste", "has_usage", is_fixed=True),
    ],
    "Activity": [
        Entry("chart", "file-activity", "has_watched_folders", is_fixed=True),
        Entry("table", "file-activity", "has_watched_folders"),
        Entry("table", "executions", "has_execution_records", is_fixed=True),
    ],
    "Problems": [Entry("table", "problems", "always", is_in_paper=False, is_fixed=True)],
}


def outline(scope: Scope) -> dict[str, list[Entry]]:
    """The entries that these trials may have data for, known without running their reports."""
    snapshot = scope.session.snapshot
    available = scope.summary | {
        "always": True,
        # Tracing files means parsing every command, so it waits until the user says which folders matter.
        "has_watched_folders": bool(snapshot.settings.watch.roots) and scope.summary["has_trials"],
        "has_execution_records": bool(snapshot.manifest.parts_of("execution_records")),
    }
    return {title: [entry for entry in entries if available[entry.needs]] for title, entries in OUTLINE.items()}
