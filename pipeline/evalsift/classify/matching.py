"""Match rules against a batch of texts, and quote what each one found."""

from collections.abc import Sequence

import polars as pl

from evalsift.classify import unquoting
from evalsift.classify.rule import NAMED_CHANNELS, Rule, listed

HIT_SCHEMA = pl.Schema(
    {
        "copy_id": pl.Int64,
        "position": pl.Int32,
        "item": pl.UInt64,
        "seq": pl.Int64,
        "source": pl.String,
        "phase": pl.String,
        "is_survived": pl.Boolean,
        "n_texts": pl.UInt32,
        "evidence": pl.String,
    }
)
_MARK = "\x1f"
_BEFORE_CHARS, MATCH_CHARS, _AFTER_CHARS = 80, 240, 160


def regex(patterns: str | list[str]) -> str:
    return "(?im)" + "|".join(f"(?:{pattern})" for pattern in listed(patterns))


def is_found(rule: Rule, has_headline: bool = False) -> pl.Expr:
    """Whether a rule matches a text, before its `exclude`: a row of `line`, `text`, `type` and `phase`."""
    tests = []
    if rule.phase:
        tests.append(pl.col("phase").fill_null("unknown").is_in(listed(rule.phase)))
    if rule.error_type:
        tests.append(pl.col("type").str.contains(f"(?i)^(?:{'|'.join(listed(rule.error_type))})$"))
    if rule.pattern:
        found = pl.col("line").str.contains(regex(rule.pattern))
        # `^` may be meant as the start of the message, which comes after the error's type.
        is_anchored = has_headline and any("^" in pattern.replace("[^", "") for pattern in listed(rule.pattern))
        tests.append(found | pl.col("text").str.contains(regex(rule.pattern)) if is_anchored else found)
    return pl.all_horizontal(tests).fill_null(False)


def is_kept(rule: Rule) -> pl.Expr:
    """Whether a `line` escapes the rule's `exclude`."""
    return ~pl.col("line").str.contains(regex(rule.exclude)) if rule.exclude else pl.lit(True)


def quote(rule: Rule) -> pl.Expr:
    """The match with some of its line on either side, or else the start of the text. A long one keeps both ends."""
    opening = pl.col("line").str.head(MATCH_CHARS)
    if rule.pattern:
        marked = pl.col("line").str.replace(regex(rule.pattern), f"{_MARK}${{0}}{_MARK}")
        before, found, after = (marked.str.splitn(_MARK, 3).struct[index] for index in range(3))
        ends = found.str.head(MATCH_CHARS // 2) + " ... " + found.str.tail(MATCH_CHARS // 2)
        around = (
            before.str.tail(_BEFORE_CHARS).str.split("\n").list.last()
            + pl.when(found.str.len_chars() > MATCH_CHARS).then(ends).otherwise(found)
            + after.str.head(_AFTER_CHARS).str.split("\n").list.first()
        )
        opening = pl.coalesce(around, opening)
    return opening.str.replace_all(r"\s+", " ").str.strip_chars()


def match(rules: Sequence[tuple[int, Rule]], channel: str, batch: pl.DataFrame) -> pl.DataFrame:
    """The hits of some rules on a batch of one channel's texts. Each distinct text is matched once."""
    name, text = pl.col("name"), pl.col("text")
    has_headline = channel in NAMED_CHANNELS
    batch = batch.with_columns(key=pl.struct("name", "phase", "text").hash())
    distinct = batch.filter(pl.col("key").is_first_distinct()).select(
        "key",
        "phase",
        "text",
        line=(unquoting.headline(name, text) if has_headline else text).fill_null(""),
        type=unquoting.class_name(name, text) if has_headline or channel == "error" else name,
    )
    columns = distinct.select(is_found(rule, has_headline).alias(rule.name) for _, rule in rules)
    # Compiling a regex is most of the cost on a small store, so `exclude` waits until the rest has matched.
    quotes = [
        distinct.filter(columns[rule.name])
        .lazy()
        .filter(is_kept(rule))
        .select("key", position=position, evidence=quote(rule))
        for position, rule in rules
        if columns[rule.name].any()
    ]
    if not quotes:
        return HIT_SCHEMA.to_frame()
    hits = batch.drop("text").join(pl.concat(quotes).collect(), on="key")
    if "place" in hits:
        hits = hits.with_columns(evidence=unquoting.headline(pl.col("place"), pl.col("evidence")))
    return hits.select(*HIT_SCHEMA).cast(HIT_SCHEMA)
