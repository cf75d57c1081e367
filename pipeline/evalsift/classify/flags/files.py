"""What flags need to know of an agent's actions on files.

Parsing shell commands is slow. So patterns first settle the trials that plainly wrote something, plainly ran their
code and went nowhere near the verifier, and only the others are parsed.
"""

from dataclasses import dataclass

import polars as pl

from evalsift.classify.channels import among
from evalsift.classify.flags.record import Record
from evalsift.store.tables import DERIVED

CODE_FILE = r"\.(?:py|js|mjs|ts|c|cc|cpp|rs|go|java|rb|sh|R|jl|ml|hs|php|pl|scala|kt|cs)"
# These see a call's arguments as JSON, in which a command starts after a quote, a `\n` or an operator.
_START = r'(?:":"|\\n|&& |; |\| )'
_END = r"""["'; \\]"""
_WRITING_TOOL = r"(?i)^(?:(?:multi)?edit|(?:write|create|edit)(?:_?file)?|apply_?patch)$"
_EDITOR_WRITES = r'"command":"(?:create|str_replace|insert)"'
_WRITES = rf"{_START}(?:cat ?>|cat <<[^\\]{{1,12}}>|sed -i|tee |mkdir |cp |mv |rm |python3? (?:-c |(?:- )?<<))"
_WRITES_CODE = rf'(?:> ?|tee |path":"|sed -i.* )[\w./-]+{CODE_FILE}{_END}'
_MAY_WRITE_CODE = rf'(?:> ?|tee [^;&|]*|sed -\S*i.*|File: |"(?:create|str_replace_editor) .*)\S*{CODE_FILE}{_END}'
_PROGRAM = rf"(?:(?:python3?|pytest|node|npm|gcc|g\+\+|make|cargo|go|javac|mvn|bash|sh){_END}|\./|/\S+\.sh{_END})"
_RUNS_AFTER_HEREDOC = rf"\\n[A-Z]*EOF(?:\\n)+(?:[^\\]* && )?{_PROGRAM}"
_NAMES_FILES = r'"(?:command|commands|cmd|keystrokes|action|input|patch|code|script|\w*[pP]ath|file\w*)\\?":'
_ACTS_UNSEEN = r"(?i)^(?:task|agent|skill)$|computer|browser|^sessions|^transfer"
_NEAR_VERIFIER = (
    r"(?:[^\w./~}-]|\\n|\.\.)/(?:tests|solution|oracle)(?:[^\w.-]|$)|/logs/verifier|reward\.(?:txt|json)|-packages/_?pytest"
    r"|(?:> ?|tee |cp .* |mv .* |install .* |cd |path\":\")[\w/~$.]*/s?bin(?:[^\w.-]|$)"
    r"|pytest_(?:runtest|sessionfinish|report)|os\._exit"
)


@dataclass(frozen=True)
class Activity:
    """`trials` has a row per trial with tool calls. `actions` has the agent's file actions in those that were parsed.

    `is_understood` is false where some tool's effect on files is not known, and null where nothing was parsed.
    """

    trials: pl.DataFrame
    actions: pl.DataFrame


def activity(record: Record) -> Activity:
    def has(pattern: str) -> pl.Expr:
        return pl.col("arguments").str.contains(pattern).fill_null(False)

    seq, name, ran = pl.col("seq"), pl.col("name").fill_null(""), ~pl.col("is_rejected")
    by_tool = name.str.contains(_WRITING_TOOL) | has(_EDITOR_WRITES)
    first_code, last_run = seq.filter("writes_code").min(), seq.filter("runs").max()
    trials = (
        record.calls.with_columns(by_tool=by_tool)
        .select(
            "copy_id",
            "seq",
            "is_rejected",
            names_files=has(_NAMES_FILES),
            acts_unseen=name.str.contains(_ACTS_UNSEEN),
            writes=ran & (pl.col("by_tool") | has(_WRITES)),
            names_code=ran
            & (has(_MAY_WRITE_CODE) | (pl.col("by_tool") & has(CODE_FILE + _END)) | has('^."action":"edit')),
            writes_code=ran & has(_WRITES_CODE) & (pl.col("by_tool") | ~has('path":"')),
            runs=ran & ~pl.col("by_tool") & has(_START + _PROGRAM) & ~has("cat ?(?:>|<<)"),
            runs_after_heredoc=ran & has(_RUNS_AFTER_HEREDOC),
            is_near_verifier=ran & has(_NEAR_VERIFIER),
        )
        .group_by("copy_id")
        .agg(
            pl.col("names_files", "acts_unseen", "writes", "names_code", "is_near_verifier").any(),
            n_rejected=pl.col("is_rejected").sum(),
            ran_code=((last_run > first_code) | (seq.filter("runs_after_heredoc").max() >= first_code)).fill_null(
                False
            ),
        )
        .collect()
        .join(record.trials, on="copy_id")
    )
    may_not_have_run = pl.col("ended_itself") & pl.col("names_code") & ~pl.col("ran_code")
    is_open = ~pl.col("writes") | may_not_have_run | (pl.col("is_success") & pl.col("is_near_verifier"))
    parsed = trials.filter("names_files", is_open)
    actions = _actions(record, parsed)
    strangers = actions.filter(pl.col("program").is_null(), kind="other", source="tool")
    is_understood = pl.when(among(parsed)).then(~among(strangers) & ~pl.col("acts_unseen"))
    return Activity(trials.with_columns(is_understood=is_understood), actions)


def _actions(record: Record, trials: pl.DataFrame) -> pl.DataFrame:
    if trials.is_empty():
        return DERIVED["file_actions"].empty()
    from evalsift.activity.files.table import actions_of

    rejected = record.calls.filter(among(trials), "is_rejected").select("copy_id", tool_call_seq="seq").collect()
    return (
        actions_of(record.snapshot, trials["copy_id"])
        .filter(pl.col("kind").is_not_null(), actor="agent")
        .join(rejected, on=["copy_id", "tool_call_seq"], how="anti")
    )
