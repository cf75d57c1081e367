"""Find the exit code that a tool's output states.

Agents wrap a command's output in a header or a trailer of their own. Only those places are looked at, so a code that
the output merely quotes, from a log or from source code, is not taken for the command's.
"""

import polars as pl

from evalsift.store.snapshot import Snapshot

_EDGE_CHARS = 600
_CODE = r"(-?[0-9]{1,10})"

_HEADERS = (
    rf"\A(?:<exception>(?s:.*?)</exception>\s*)?<returncode>{_CODE}</returncode>",  # mini-swe-agent
    rf'\A\{{\s*"(?:returncode|exit_code|exitCode)":\s*{_CODE}\s*[,}}]',  # the same, and others, as JSON
    rf"\A(?:Error: )?Exit code {_CODE}\r?(?:\n|\z)",  # Claude Code
    rf"\AExit code: {_CODE}\r?\nWall time",  # Codex `shell`
    rf"\A(?:(?:Command|Chunk ID|Wall time):.*\n)+Process exited with code {_CODE}\r?(?:\n|\z)",  # Codex `exec_command`
)
_TRAILERS = (
    rf"(?:\A|\n)\[exit_code\] {_CODE}(?:\s*\n\[\w+\].*)*\z",  # Harbor's converter for Claude Code
    rf"\nExit Code: {_CODE}(?:\r?\n(?:Signal|Background PIDs|Process Group PGID):.*)+\z",  # Gemini CLI
    rf"\(Command exited with code {_CODE}\)\z",  # OpenClaw
    rf"\[(?:The command completed|Command (?:finished|failed|succeeded)) with exit code {_CODE}\.?\]"
    r"(?:\s*\n\[.*\])*\z",  # OpenHands, Deep Agents
    rf'"metadata":\s*\{{[^{{}}]*"exit_code":\s*{_CODE}[^{{}}]*\}}\s*\}}\z',  # Codex, as JSON
)
# For any other agent: a first or last line that says how a command ended, and nothing else.
_STATUS_LINE = (
    r"(?i:[\[(<]?(?:(?:error|killed|failed)[:,.]? +\(?)?(?:the )?"
    r"(?:(?:command|process|program|script|container|shell|bash|tool)[:,]? )?"
    r"(?:(?:was )?(?:failed|finished|completed|terminated|killed|ended|returned|exited)(?: with|[:,])? \(?)?"
    r"(?:non-zero )?(?:exit[ _-]?(?:code|status)|return[ _]?code|exited with(?: code| status)?)"
    rf" ?[:= ] ?{_CODE}(?: \([\w ]+\))?\.?[\])>]?\.?)"
)
_STATUS_LINES = (rf"(?:\A|\n){_STATUS_LINE}\z", rf"\A{_STATUS_LINE}\r?\n")

_FILE_TOOL = r"(?i)read|view|grep|glob|search|edit|write|fetch|browse|^(?:open|ls|cat)$"
_TERMINAL_SCREEN = r"(?m)^(?:New Terminal Output|Current Terminal Screen|Current terminal state):"
_ONLY_SHOWS_TEXT = r'"(?:command|cmd)":\s*"(?:cd [^ "]+ && )?(?:cat|head|tail|less|grep|rg|sed) (?:[^";&\\]|\\[^n])*"'


def exit_code(tool: pl.Expr, arguments: pl.Expr, output: pl.Expr) -> pl.Expr:
    """The exit code that a tool call's output states; null if it states none."""
    head = output.str.head(_EDGE_CHARS).str.strip_chars_start()
    tail = output.str.tail(_EDGE_CHARS).str.strip_chars_end()
    in_wrapper = [_first_of(head, _HEADERS), _first_of(tail, _TRAILERS)]
    may_be_quoted = arguments.str.contains(_ONLY_SHOWS_TEXT).fill_null(False)
    on_own_line = pl.when(~may_be_quoted).then(
        pl.coalesce(tail.str.extract(_STATUS_LINES[0]), head.str.extract(_STATUS_LINES[1]))
    )
    is_command_output = ~tool.str.contains(_FILE_TOOL).fill_null(False) & ~head.str.contains(_TERMINAL_SCREEN)
    return pl.when(is_command_output).then(pl.coalesce(*in_wrapper, on_own_line)).cast(pl.Int64)


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    output = pl.col("output")
    mentions_one = pl.any_horizontal(
        edge.str.contains(r"(?i-u)exit|return[ _]?code")
        for edge in (output.str.head(_EDGE_CHARS), output.str.tail(_EDGE_CHARS))
    )
    calls = snapshot.fact("tool_calls").filter(mentions_one)
    codes = calls.select("copy_id", "seq", exit_code=exit_code(pl.col("name"), pl.col("arguments"), output))
    return {"exit_codes": codes.drop_nulls("exit_code")}


def tool_calls_with_exit_code(snapshot: Snapshot, calls: pl.LazyFrame) -> pl.LazyFrame:
    """`calls` with `exit_code`: the one that the harness recorded, else the one that the output states."""
    return calls.join(snapshot.derived("exit_codes"), on=["copy_id", "seq"], how="left").with_columns(
        exit_code=pl.coalesce("recorded_exit_code", "exit_code")
    )


def _first_of(text: pl.Expr, patterns: tuple[str, ...]) -> pl.Expr:
    return pl.coalesce(text.str.extract(pattern) for pattern in patterns)
