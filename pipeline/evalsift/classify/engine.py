"""Compile each rule to a boolean column, and resolve the columns into one verdict per trial.

`fire` finds every rule that matches. `judge` then lets the first of them read each text, and lets the readings of a
trial's texts compete by rank. A new fact about a trial needs no change here: rules test it, in `when`, as a column
of `Evidence.trials`.
"""

import graphlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
from msgspec.structs import asdict

from evalsift.classify.channels import among
from evalsift.classify.evidence import Evidence
from evalsift.classify.matching import HIT_SCHEMA, MATCH_CHARS, match, regex
from evalsift.classify.rule import SETUP_PHASES, TRANSCRIPT_CHANNELS, Rule, RuleSet, listed
from evalsift.classify.rule_files import refuse
from evalsift.policies import LOST

_AGENT_WRITTEN = (*TRANSCRIPT_CHANNELS, "agent_log", "ending", "raw_trajectory", "exit_code", "last_commands")
_READ_FOR_PASSES = ("error", "exception", "run_error", "retry", "limit")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NO_HITS = HIT_SCHEMA.to_frame()
_POLICY = ("is_retryable", "is_terminating", "is_forgeable")
_RULE_COLUMNS = ("blame", "cause", "rule", "decided_by", *_POLICY)


@dataclass(frozen=True)
class Judgement:
    """`verdicts` has a row per trial on which a rule gave a cause or a flag, and `hits` one per trial and rule."""

    verdicts: pl.DataFrame
    hits: pl.DataFrame


def judge(rule_set: RuleSet, evidence: Evidence) -> Judgement:
    """A pass gets the verdict of its recorded error, if it has one; the caller decides what to keep of that."""
    rules = _rule_table(rule_set)
    hits = fire(rule_set, evidence)
    is_guess = (pl.col("source") == "ending").fill_null(False) & _of(rules, "is_not_from_endings")[0]
    hits, readings = hits.filter(~is_guess), _readings(hits, rules).filter(~is_guess)
    winners = _doubted(_winners(readings, rules), rule_set, evidence)
    flags = _flags(hits, readings, winners, rules)
    verdicts = winners.select("copy_id", "evidence", *_RULE_COLUMNS).join(flags, "copy_id", "full", coalesce=True)
    return Judgement(verdicts, _one_hit_per_rule(hits, winners, rules))


def _of(rules: pl.DataFrame, *names: str) -> list[pl.Expr]:
    """Columns of the rule table, for each hit."""
    return [pl.lit(rules[name]).gather("position").alias(name) for name in names]


def _readings(hits: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    """For each text, the first rule that gives it a cause. Hits come in the order of the rules."""
    return hits.filter(_of(rules, "cause")[0].is_not_null()).filter(pl.struct("copy_id", "item").is_first_distinct())


def _winners(readings: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    """For each trial, its reading of the best rank. Trouble that the trial got over cannot win."""
    ranked = readings.filter(~pl.col("is_survived")).sort(*_of(rules, "rank"), maintain_order=True)
    winners = ranked.filter(pl.col("copy_id").is_first_distinct()).with_columns(_of(rules, *_RULE_COLUMNS))
    is_before_agent = pl.col("phase").is_in(SETUP_PHASES)
    return winners.with_columns(
        is_forgeable=pl.when(pl.col("source").is_in(_AGENT_WRITTEN))
        .then(True)
        .when(is_before_agent)
        .then(False)
        .otherwise("is_forgeable")
    )


def _flags(hits: pl.DataFrame, readings: pl.DataFrame, winners: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    """For each trial, the flags of rules, and the causes that it got over or that were outages and did not win."""
    is_trouble = (pl.col("is_survived") & (pl.col("blame") != "unknown")) | pl.col("blame").is_in(LOST)
    troubles = readings.with_columns(_of(rules, "blame", "cause")).filter(is_trouble).select("copy_id", flag="cause")
    flags = pl.concat([hits.select("copy_id", *_of(rules, "flag")).drop_nulls(), troubles])
    flags = flags.join(winners.select("copy_id", flag="cause"), on=["copy_id", "flag"], how="anti")
    return flags.unique().sort("flag").group_by("copy_id").agg(flags="flag")


def _one_hit_per_rule(hits: pl.DataFrame, winners: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    """A rule is shown with the text by which it won, or else with its first."""
    columns = ("copy_id", "position", "evidence", "source")
    return (
        pl.concat([winners.select(*columns, is_winner=True), hits.select(*columns, is_winner=False)])
        .filter(pl.struct("copy_id", "position").is_first_distinct())
        .select("copy_id", "evidence", "is_winner", *_of(rules, "rule", "gives"), channel="source")
        .rename({"gives": "cause"})
        .drop_nulls("cause")
    )


def _doubted(winners: pl.DataFrame, rule_set: RuleSet, evidence: Evidence) -> pl.DataFrame:
    """An untrusted system could raise a fake outage to drop hard tasks from its own score, so that excuses nothing."""
    untrusted = evidence.summary.filter(~pl.col("is_trusted")).select("copy_id").collect().to_series()
    if rule_set.untrusted_cause is None or untrusted.is_empty():
        return winners
    is_doubted = among(untrusted) & (pl.col("blame") == "infra") & pl.col("is_forgeable")
    policy = cause_table(rule_set).filter(cause=rule_set.untrusted_cause).row(0, named=True)
    return winners.with_columns(
        pl.when(is_doubted & (pl.col("decided_by") == "rule")).then(pl.lit(policy[name])).otherwise(name).alias(name)
        for name in ("blame", "cause", "is_retryable", "is_terminating")
    )


def fire(rule_set: RuleSet, evidence: Evidence) -> pl.DataFrame:
    """One row per trial, rule and text that it matched, in order of `position`, the rule's index in the set.

    The hits of one rule on one trial are in a fixed order, whatever order the texts came in.
    """
    rules = {rule.name: (position, rule) for position, rule in enumerate(rule_set.rules)}
    firing = _Firing(rule_set, evidence)
    order = graphlib.TopologicalSorter({rule.name: rule.needs for rule in rule_set.rules})
    order.prepare()
    while names := order.get_ready():
        firing.add([rules[name] for name in names if name in rules])  # a rule may refer to one that was disabled
        order.done(*names)
    return firing.hits.sort("position", "copy_id", "is_survived", "seq", "evidence", "item")


class _Gate(NamedTuple):
    """What a trial must meet for a rule to look at it."""

    when: str | None
    requires: tuple[str, ...]
    unless: tuple[str, ...]
    takes_passes: bool


class _Firing:
    """Gathers `hits`. A rule is added after those that it refers to."""

    def __init__(self, rule_set: RuleSet, evidence: Evidence) -> None:
        self.hits = _NO_HITS
        self._evidence = evidence
        self._positions = {rule.name: position for position, rule in enumerate(rule_set.rules)}
        self._needed_by_flags = {name for rule in rule_set.rules if rule.flag for name in rule.needs}
        schema = evidence.trials.collect_schema()
        no_trials = schema.to_frame()
        self._conditions = {rule.when: _condition(rule, rule_set, no_trials) for rule in rule_set.rules if rule.when}
        names = {name for condition in self._conditions.values() for name in condition.meta.root_names()}
        names |= {name for rule in rule_set.rules for name in _quoted_columns(rule, rule_set, schema)}
        self._trials = evidence.trials.select(*sorted({"copy_id", "is_success", *names})).collect()

    def add(self, rules: Sequence[tuple[int, Rule]]) -> None:
        """Fire rules of which none refers to another. Each channel is read once, for the trials that any reaches."""
        found = [_NO_HITS]
        readers: dict[tuple[str, int | None], dict[_Gate, list[tuple[int, Rule]]]] = defaultdict(dict)
        for position, rule in rules:
            if not rule.reads_text:
                found.append(self._from_columns(position, rule))
            elif rule.first:
                found.append(self._from_first_match(position, rule, rule.first))
            else:
                for channel in rule.channels:
                    readers[channel, rule.last].setdefault(self._gate(rule, channel), []).append((position, rule))
        for (channel, last), by_gate in readers.items():
            reached = {gate: self._through(gate) for gate in by_gate}
            for batch in self._evidence.texts(channel, pl.concat(reached.values()).unique(), last):
                # A pattern is not even compiled if no text gets through to it.
                shares = ((by_gate[gate], batch.filter(among(copies))) for gate, copies in reached.items())
                found += [match(sharers, channel, texts) for sharers, texts in shares if texts.height]
        hits = pl.concat(found)
        if any(rule.last for _, rule in rules):  # such a rule fires only where it matched each of those calls
            hits = hits.filter(pl.len().over("copy_id", "position") >= pl.col("n_texts").fill_null(1))
        self.hits = pl.concat([self.hits, hits])

    def _gate(self, rule: Rule, channel: str | None = None) -> _Gate:
        """The logs of a pass are read only for the sake of a flag."""
        is_mark_for_a_flag = rule.reads_text and not rule.cause and rule.name in self._needed_by_flags
        takes_passes = bool(rule.flag) or is_mark_for_a_flag or channel in _READ_FOR_PASSES
        return _Gate(rule.when, tuple(listed(rule.requires)), tuple(listed(rule.unless)), takes_passes)

    def _through(self, gate: _Gate) -> pl.Series:
        return self._trials.lazy().filter(self._test(gate)).select("copy_id").collect().to_series()

    def _test(self, gate: _Gate) -> pl.Expr:
        def has_fired(names: Sequence[str]) -> pl.Expr:
            positions = [self._positions[name] for name in names if name in self._positions]
            return among(self.hits["copy_id"].filter(self.hits["position"].is_in(positions)))

        return pl.all_horizontal(
            self._conditions[gate.when] if gate.when else True,
            has_fired(gate.requires) if gate.requires else True,
            ~has_fired(gate.unless) if gate.unless else True,
            True if gate.takes_passes else ~pl.col("is_success"),
        )

    def _from_first_match(self, position: int, rule: Rule, first: str) -> pl.DataFrame:
        """The hits of a rule on each trial's first match of `first`, in place of all its texts."""
        found = [
            batch.with_columns(pl.col("text").str.extract(regex(first), 0)).drop_nulls("text")
            for channel in rule.channels
            for batch in self._evidence.texts(channel, self._through(self._gate(rule, channel)), rule.last)
        ]
        if not found:
            return _NO_HITS
        earliest = pl.concat(found, how="diagonal").sort("seq", "text").unique("copy_id", keep="first")
        return match([(position, rule)], "", earliest)

    def _from_columns(self, position: int, rule: Rule) -> pl.DataFrame:
        """The evidence of a rule that reads no text is its own `evidence`, or the columns that it tests."""
        trials = self._trials.filter(self._test(self._gate(rule)))
        if trials.is_empty():
            return _NO_HITS
        names = dict.fromkeys(self._conditions[rule.when].meta.root_names() if rule.when else ())
        values = [pl.lit(f"{name} = ") + _shown(name, trials.schema[name]).fill_null("null") for name in names]
        quoted = pl.concat_str(values, separator=", ") if values else pl.lit(", ".join(listed(rule.requires)))
        quoted = _filled(rule.evidence, trials.schema) if rule.evidence else quoted
        hits = trials.select("copy_id", position=position, item=position, is_survived=False, evidence=quoted)
        return pl.concat([_NO_HITS, hits], how="diagonal_relaxed").cast(HIT_SCHEMA)


def _condition(rule: Rule, rule_set: RuleSet, no_trials: pl.DataFrame) -> pl.Expr:
    condition = pl.sql_expr(rule.when or "true")
    try:
        dtype = no_trials.select(condition).dtypes[0]
    except pl.exceptions.PolarsError as error:
        refuse(rule_set.place_of(rule), f"cannot use `when`: {str(error).split(';')[0].splitlines()[0]}")
    if dtype != pl.Boolean:
        refuse(rule_set.place_of(rule), "`when` must be true or false for each trial")
    return condition


def _quoted_columns(rule: Rule, rule_set: RuleSet, schema: pl.Schema) -> list[str]:
    names = _PLACEHOLDER.findall(rule.evidence or "")
    for name in names:
        if name not in schema or schema[name].is_nested():
            refuse(rule_set.place_of(rule), f"`evidence` cannot show a column called {name!r}")
    return names


def _filled(template: str, schema: pl.Schema) -> pl.Expr:
    """A rule's `evidence` with each `{column}` filled in. A part in square brackets goes if a column in it is null."""

    def filled(part: str, is_optional: bool) -> pl.Expr:
        pieces = enumerate(_PLACEHOLDER.split(part))
        values = (_shown(piece, schema[piece]) if index % 2 else pl.lit(piece) for index, piece in pieces)
        return pl.concat_str(value if is_optional else value.fill_null("null") for value in values)

    parts = enumerate(re.split(r"[\[\]]", template))
    return pl.concat_str((filled(part, index % 2 == 1) for index, part in parts), ignore_nulls=True)


def _shown(name: str, dtype: pl.DataType) -> pl.Expr:
    value = pl.col(name).round(2) if dtype.is_float() else pl.col(name)
    return value.cast(pl.String).str.head(2 * MATCH_CHARS).str.replace_all(r"\s+", " ").str.strip_chars()


def cause_table(rule_set: RuleSet) -> pl.DataFrame:
    """One row per cause, with its blame and its whole policy."""
    rows = [{"cause": name, **asdict(cause)} for name, cause in rule_set.causes.items()]
    schema = {"cause": pl.String, "blame": pl.String, **dict.fromkeys(_POLICY, pl.Boolean)}
    return pl.DataFrame(rows, schema).with_columns(
        pl.col("is_retryable").fill_null(pl.col("blame") == "infra"),
        pl.col("is_terminating").fill_null(pl.col("blame") == "config"),
        pl.col("is_forgeable").fill_null(True),
    )


def _rule_table(rule_set: RuleSet) -> pl.DataFrame:
    """One row per rule, in order."""
    rows = [
        {
            **asdict(rule),
            "rule": rule.name,
            "rank": rule_set.ranks[rule.name],
            "gives": rule.cause or rule.flag,
            "decided_by": "reassignment" if rule.cause in rule_set.reassigned else "rule",
            "is_not_from_endings": rule.cause in rule_set.not_from_endings and "error" in rule.channels,
        }
        for rule in rule_set.rules
    ]
    texts, marks = ("rule", "cause", "flag", "gives", "decided_by"), (*_POLICY, "is_not_from_endings")
    rules = pl.DataFrame(
        rows, {"rank": pl.Int64, **dict.fromkeys(texts, pl.String), **dict.fromkeys(marks, pl.Boolean)}
    )
    rules = rules.join(cause_table(rule_set), on="cause", how="left", suffix="_of_cause", maintain_order="left")
    return rules.with_columns(pl.coalesce(name, f"{name}_of_cause") for name in _POLICY)
