"""A user's pattern, as a column of `trials` or as the texts that match it."""

import re

import polars as pl

from evalsift.classify import matching, unquoting
from evalsift.classify.channels import as_typed, transcript_channels
from evalsift.classify.rule import NAMED_CHANNELS, TRANSCRIPT_CHANNELS, Rule, listed
from evalsift.classify.rule_files import check_rule
from evalsift.errors import UsageError
from evalsift.store.settings import Settings, Tag
from evalsift.store.snapshot import Derivation, Snapshot
from evalsift.store.tables import CHANNELS as STORED_CHANNELS

CHANNELS = (*TRANSCRIPT_CHANNELS, *STORED_CHANNELS)
DEFAULT_CHANNELS = ("assistant", "reasoning", "tool_input", "tool_output")
_TOOL_CHANNELS = ("tool_input", "tool_output")


def as_rule(tag: str | Tag, name: str = "") -> Rule:
    """A tag as a rule that is known to be sound. A search is a tag with no name."""
    tag = Tag(tag) if isinstance(tag, str) else tag
    given = [each.strip() for names in listed(tag.channel) for each in names.split(",")]
    channels = list(dict.fromkeys(given or (_TOOL_CHANNELS if tag.tool else DEFAULT_CHANNELS)))
    tools = [tag.tool] if tag.tool else []
    rule = Rule(name, channel=channels, pattern=listed(tag.pattern), exclude=listed(tag.exclude), error_type=tools)
    opening = f"Cannot make the tag {name!r}" if name else "Cannot search"
    if not rule.pattern:
        raise UsageError(f"{opening}: it needs a pattern.")
    check_rule(rule, opening, CHANNELS)
    if tag.tool and not set(channels) <= set(_TOOL_CHANNELS):
        raise UsageError(f"{opening}: `tool` goes with the channels tool_input and tool_output.")
    return rule


def texts(snapshot: Snapshot, rule: Rule) -> pl.LazyFrame:
    """Every text on the rule's channels, as `copy_id`, `channel`, `step`, `seq`, `name`, `line` and `is_match`."""
    transcript, name = transcript_channels(snapshot), pl.col("name")

    def of(channel: str) -> pl.LazyFrame:
        text = pl.col("text")
        if channel in transcript:
            rows = transcript[channel].with_columns(name=pl.col("tool") if channel == "tool_output" else name)
            text = as_typed(text.fill_null("")) if channel == "tool_input" else text
        else:
            rows = snapshot.fact("signals").filter(channel=channel)
            rows = rows.with_columns(step=pl.lit(None, pl.Int64), seq=pl.lit(None, pl.Int64))
            text = unquoting.headline(name, text) if channel in NAMED_CHANNELS else text
        return rows.select("copy_id", "step", "seq", "name", channel=pl.lit(channel), line=text)

    lines = pl.concat(map(of, rule.channels)).drop_nulls("line").with_columns(type=name)
    return lines.with_columns(is_match=matching.is_found(rule) & matching.is_kept(rule))


def listing(settings: Settings) -> pl.DataFrame:
    """One row per tag and annotation."""
    rows: list[tuple[str | None, ...]] = []
    for name, tag in settings.tags.items():
        rule = as_rule(tag, name)
        patterns = ("|".join(each) or None for each in (rule.pattern, rule.exclude, rule.error_type))
        rows.append((name, "tag", *patterns, ",".join(rule.channels)))
    rows += [(name, "annotation", None, None, None, None) for name in settings.annotations]
    schema = dict.fromkeys(("name", "kind", "pattern", "exclude", "tool", "channel"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def check_name(name: str) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,62}", name):
        raise UsageError(
            f"Cannot make the tag {name!r}: a name is a letter, then letters, digits and _, in lower case."
        )


def column(snapshot: Snapshot, name: str) -> pl.LazyFrame:
    """`copy_id` and the tag, for each trial with a text on its channels. Each tag is stored apart from the others."""
    check_name(name)
    tag, table = snapshot.settings.tags[name], f"tag_{name}"

    def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
        matches = texts(snapshot, as_rule(tag, name))
        return {table: matches.group_by("copy_id").agg(pl.col("is_match").any().alias(name))}

    return snapshot.derive(Derivation((table,), build, stamp=lambda settings: tag, is_per_trial=True))
