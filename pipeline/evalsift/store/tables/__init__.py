"""Every stored table, declared once.

A later release may add columns and tables: parts that lack a column read it as null.
"""

from typing import Annotated

from evalsift.store.tables import activity, costs, flags, verdicts
from evalsift.store.tables.declare import COPY_ID, LOAD_ID, Column, Row, Table
from evalsift.store.tables.transcripts import CHANNELS, Message, ModelCall, RecordedTest, SandboxEvent, Signal, ToolCall
from evalsift.store.tables.trials import (
    Load,
    ModelUsage,
    Problem,
    ReportedScore,
    ReportedTrial,
    Run,
    Score,
    Task,
    Trial,
)


class FormerId(Row):
    """One row per id that a trial had before it was moved, corrected, or read by a newer evalsift."""

    former_id: Annotated[str, "The id by which labels and overrides may still know it."]
    trial_id: Annotated[str, "Its newest id."]


FACTS = {
    table.name: table
    for table in (
        Table("loads", Load, (LOAD_ID,)),
        Table("runs", Run, (LOAD_ID,)),
        Table("reported_scores", ReportedScore, (LOAD_ID,)),
        Table("reported_trials", ReportedTrial, (LOAD_ID,)),
        Table("tasks", Task, (LOAD_ID,)),
        Table("problems", Problem, (LOAD_ID,)),
        Table("trials", Trial, (LOAD_ID, COPY_ID)),
        Table("scores", Score, (COPY_ID,)),
        Table("model_usage", ModelUsage, (COPY_ID,)),
        Table("messages", Message, (COPY_ID,)),
        Table("tool_calls", ToolCall, (COPY_ID,)),
        Table("model_calls", ModelCall, (COPY_ID,)),
        Table("sandbox_events", SandboxEvent, (COPY_ID,)),
        Table("signals", Signal, (COPY_ID,)),
        Table("recorded_tests", RecordedTest, (COPY_ID,)),
        Table("former_ids", FormerId),
        Table("execution_records", activity.ExecutionRecord, (LOAD_ID,)),
    )
}
DERIVED = {
    name: Table(name, row, (COPY_ID,))
    for name, row in (
        ("observations", verdicts.Observation),
        ("verdicts", verdicts.Verdict),
        ("rule_hits", verdicts.RuleHit),
        ("exit_codes", activity.ExitCode),
        ("executions", activity.Execution),
        ("file_actions", activity.FileAction),
        ("test_results", RecordedTest),
        ("test_counts", activity.TestCounts),
        ("costs", costs.Cost),
        ("model_costs", costs.ModelCost),
        ("behaviours", flags.Behaviour),
        ("flag_evidence", flags.FlagEvidence),
    )
}

__all__ = [
    "CHANNELS",
    "DERIVED",
    "FACTS",
    "Column",
    "Load",
    "Message",
    "ModelCall",
    "ModelUsage",
    "Problem",
    "RecordedTest",
    "ReportedScore",
    "ReportedTrial",
    "Row",
    "Run",
    "SandboxEvent",
    "Score",
    "Signal",
    "Table",
    "Task",
    "ToolCall",
    "Trial",
]
