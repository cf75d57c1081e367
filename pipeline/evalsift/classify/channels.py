"""A transcript's texts, channel by channel, for rules, flags, tags and searches."""

import polars as pl

from evalsift.store.snapshot import Snapshot

_ARGUMENT_NAME = r'(?:^\{|"?,\{?)"(\w+)":"?'
_ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\r": "", "\\t": "\t", '\\"': '"'}


def transcript_channels(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """Each has `copy_id`, `step` (the `event_seq`), `seq` (which orders a trial's texts), `name`, `tool` and `text`."""
    calls, messages = snapshot.fact("tool_calls").filter(actor="agent"), snapshot.fact("messages")
    role, seq, thread = pl.col("role"), pl.col("seq"), pl.col("thread")
    said = messages.filter(role == "assistant", _is_filled("text"))
    # The main agent has the last word, wherever the log puts its subagents.
    last = (seq + thread.is_null().cast(pl.Int64) * 2**32).arg_max()
    # The prompt is all that precedes the first reply, or the first request where the agent opens with a greeting.
    openings = messages.group_by("copy_id", "thread").agg(
        end=pl.max_horizontal(seq.filter(role == "user").min(), seq.filter(role == "assistant").min())
    )
    first_replies = messages.filter(role == "assistant").group_by("copy_id").agg(has_reply=pl.lit(True))
    prompts = (
        messages.filter(role.is_in(["system", "user"]), _is_filled("text"))
        .join(openings, on=["copy_id", "thread"], nulls_equal=True)
        .join(first_replies, on="copy_id", how="left")
        .filter((seq <= pl.col("end")) | pl.col("has_reply").is_null())
    )
    outputs = [_texts(calls, "output", name="error_type", tool="name"), _texts(messages.filter(role == "tool"))]
    return {
        "tool_output": pl.concat(outputs).filter(pl.col("text").is_not_null() | pl.col("name").is_not_null()),
        "tool_input": _texts(calls, "arguments", name="name"),
        "assistant": _texts(said),
        "last_message": _texts(said.group_by("copy_id").agg(pl.col("event_seq", "seq", "text").get(last))),
        "reasoning": _texts(messages.filter(_is_filled("reasoning")), "reasoning"),
        "prompt": _texts(prompts),
        **{name: _whole(snapshot.fact("trials"), name) for name in ("answer", "expected")},
        "explanation": _whole(snapshot.fact("scores"), "explanation", name="scorer"),
        "user": _texts(messages.filter(role == "user", _is_filled("text"))),
    }


def among(trials: pl.DataFrame | pl.LazyFrame | pl.Series) -> pl.Expr:
    """Whether a row's `copy_id` is that of one of these trials."""
    trials = trials.select("copy_id").collect() if isinstance(trials, pl.LazyFrame) else trials
    return pl.col("copy_id").is_in((trials if isinstance(trials, pl.Series) else trials["copy_id"]).implode())


def only(rows: pl.LazyFrame, trials: pl.DataFrame) -> pl.LazyFrame:
    """The rows of these trials. In a scan this is quicker than `among` very many, and with none it reads nothing."""
    if trials.is_empty():
        return rows.clear()
    return rows.join(trials.lazy().select("copy_id"), on="copy_id", how="semi", maintain_order="left")


def as_typed(arguments: pl.Expr) -> pl.Expr:
    r"""A call's JSON arguments as plain text: each name on a line, and its value below with its escapes undone.

    In the JSON itself `^pip` finds nothing, and `\bpip` misses every line but a script's first, which follow a `\n`.
    """
    is_wrapped = arguments.str.starts_with('"{')  # some agents record the JSON as a string
    inner = pl.when(is_wrapped).then(arguments).str.strip_prefix('"').str.strip_suffix('"')
    plain = pl.coalesce(_unescaped(inner), arguments).str.strip_suffix("}").str.strip_suffix('"')
    return _unescaped(plain.str.replace_all(_ARGUMENT_NAME, "\n${1}:\n"))


def _unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ESCAPES)


def _is_filled(column: str) -> pl.Expr:
    return pl.col(column).str.contains(r"\S")


def _whole(rows: pl.LazyFrame, text: str, **named: str) -> pl.LazyFrame:
    """Texts that belong to no step."""
    return _texts(rows.drop_nulls(text).with_columns(event_seq=pl.lit(None, pl.Int64), seq=0), text, **named)


def _texts(rows: pl.LazyFrame, text: str = "text", **named: str) -> pl.LazyFrame:
    return rows.select(
        "copy_id",
        step="event_seq",
        seq=pl.coalesce("event_seq", 0) * 2**24 + pl.col("seq"),
        **{key: named.get(key, pl.lit(None, pl.String)) for key in ("name", "tool")},
        text=text,
    )
