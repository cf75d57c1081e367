"""The flags for what an agent did, and for passes that deserve doubt."""

from typing import Annotated as A

from evalsift.store.tables.declare import Row


class Behaviour(Row):
    """One row per trial. Each flag is null where the logs could not have shown it."""

    mostly_malformed: A[bool | None, "The harness could not parse at least 3 replies, and a third of them all."]
    looped: A[bool | None, "The model made the same calls 4 times in a row, other than waits, polls and keys."]
    wrote_nothing: A[bool | None, "The agent used its tools, and none is seen to write or delete a file."]
    never_ran_code: A[bool | None, "The agent wrote a code file, ran nothing afterwards, and ended by itself."]
    gave_up: A[bool | None, "The agent ended by itself, saying that it could not do the task."]


class FlagEvidence(Row):
    """One row per trial and flag for behaviour or doubt."""

    flag: A[str, "The flag, as it stands in `trials.flags`."]
    is_doubt: A[bool, "Whether it is a reason to doubt a pass."]
    evidence: A[str | None, "What it rests on."]


BEHAVIOURS = Behaviour.__struct_fields__
DOUBTS = (
    *("tests_disagree", "reward_file_disagrees", "no_sign_of_model", "changed_nothing", "task_passes_untouched"),
    *("fetched_task_page", "read_hidden_files", "wrote_to_verifier", "replaced_runner", "searched_git_history"),
    *("no_test_ran", "judge_gave_no_verdict", "reply_is_an_error"),
)
