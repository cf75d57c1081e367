"""Which charts and tables the report page and the paper export have, and the data that each needs."""

from dataclasses import dataclass

from evalsift.present.scope import Scope


@dataclass(frozen=True)
class Entry:
    """`needs` is a key of `available`."""

    kind: str
    name: str
    needs: str = "has_trials"
    is_on_page: bool = True
    is_in_paper: bool = True


# The page lays out its own Scores, once for each policy.
OUTLINE = {
    "Scores": [
        Entry("chart", "leaderboard", is_on_page=False),
        Entry("chart", "exclusions", is_on_page=False),
        Entry("chart", "ranks", is_on_page=False),
        Entry("chart", "differences", is_on_page=False),
        Entry("table", "leaderboard", is_on_page=False),
        Entry("table", "comparison", is_on_page=False),
        Entry("table", "sensitivity", is_on_page=False),
    ],
    "Failures": [
        Entry("chart", "blame", "has_failures"),
        Entry("chart", "causes", "has_failures"),
        Entry("table", "failures", "has_failures"),
    ],
    "Runs": [
        Entry("chart", "outages", "has_losses"),
        Entry("table", "validity"),
        Entry("table", "outages", "has_losses"),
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
        Entry("chart", "tokens", "has_tokens"),
        Entry("table", "cost", "has_usage"),
        Entry("table", "waste", "has_usage"),
    ],
    "Activity": [
        Entry("chart", "file-activity", "has_watched_folders"),
        Entry("table", "file-activity", "has_watched_folders"),
        Entry("table", "executions", "has_execution_records"),
    ],
    "Problems": [Entry("table", "problems", "always", is_in_paper=False)],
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
