"""What tool calls did."""

from evalsift.store.snapshot import Derivation

DERIVATIONS = (
    Derivation(("exit_codes",), "evalsift.activity.exit_codes:build"),
    Derivation(("executions",), "evalsift.activity.executions:build", needs=("resolved", "exit_codes")),
    Derivation(("file_actions",), "evalsift.activity.files.table:build", needs=("exit_codes",)),
)
