"""What a chart is drawn from, and what drawing it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import measures, standings
from evalsift.present.charts.layers import Axis, Spec
from evalsift.present.charts.size import Size
from evalsift.present.naming import mark
from evalsift.present.options import Options
from evalsift.present.scope import Scope
from evalsift.wording import counted

_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right", "triangle-left")
_MOST_NAMED = 2


class NothingToDrawError(EvalsiftError):
    """The store lacks the data that a chart shows."""


@dataclass(frozen=True)
class Drawing:
    """A chart before it is themed, the report rows behind it, the groups that it shows, and how to read it.

    `colours` are the roles in the theme, or the author's own colours, that its categories take in turn. `ramp` shades
    a heatmap. `terms` and `title` replace the report's and the chart's.
    """

    chart: Spec
    data: pl.DataFrame
    drawn: pl.DataFrame
    note: str
    colours: Sequence[str] = ()
    ramp: str = "score"
    terms: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class Canvas:
    """`report_options` go to the chart's report."""

    scope: Scope
    options: Options
    report_options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def size(self) -> Size:
        return Size.of(self.options)

    @cached_property
    def shown(self) -> pl.DataFrame:
        return standings.shown(self.scope, self.options)

    @cached_property
    def groups(self) -> pl.DataFrame:
        """The groups to draw, numbered in order. `name` has the mark of its status, and `plain_name` has not."""
        require(self.scope.board, "no trial is counted")
        shown = self.shown
        return shown.select(
            group=pl.int_range(pl.len()),
            benchmark_name="_heading",
            # In print, the caption names a lone benchmark.
            heading=pl.when(self.size.has_title | (pl.col("_heading").n_unique() > 1))
            .then("_heading")
            .otherwise(pl.lit("")),
            name=pl.col("_name") + mark("invalid", "unfinished"),
            plain_name="_name",
            system_name="_system",
            has_score="has_score",
            is_invalid=pl.col("status") == "invalid",
            is_unfinished=pl.col("status") == "unfinished",
            is_by_mean=pl.col("ranked_by") == "mean_reward",
            score_title=pl.Series(map(measures.heading, shown.iter_rows(named=True)), dtype=pl.String),
            **{f"by_{index}": name for index, name in enumerate(self.scope.by)},
        )

    def report(self, name: str) -> pl.DataFrame:
        return self.scope.report(name, **self.report_options)

    def full_names(self, rows: pl.DataFrame, column: str = "name") -> pl.Series:
        """Names that stand alone: with the benchmark, if `rows` has several."""
        parts = ["heading", column] if rows["heading"].n_unique() > 1 else [column]
        return rows.select(pl.concat_str(parts, separator=" · ")).to_series()

    def placed(self, frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """`columns` of a report's rows, less any leading underscore, for the groups drawn and with their `groups`."""
        keys: dict[str, Any] = {f"by_{n}": name for n, name in enumerate(self.scope.by)} or {"by_0": pl.lit(0)}
        rows = frame.with_columns(**keys).select(*keys, **{name.lstrip("_"): name for name in columns})
        groups = self.groups if self.scope.by else self.groups.with_columns(**keys)
        return groups.join(rows, on=list(keys), nulls_equal=True, maintain_order="left_right").drop(*keys)

    def score_axis(self, rows: pl.DataFrame, *columns: str, metric: str = "success_rate") -> Axis:
        """The author's `domain`, or else an axis that fits these columns."""
        is_as_ranked = rows["score_title"].n_unique() == 1 and rows["is_by_mean"][0] == (metric == "mean_reward")
        title = rows["score_title"][0] if is_as_ranked else metric.replace("_", " ").capitalize()
        format = ",.10~f" if metric == "mean_reward" else ".1~%"
        if not (domain := self.options.domain):
            values = pl.concat(rows[name].cast(pl.Float64) for name in columns).drop_nulls()
            return Axis.fitting(title, values.to_list(), format)
        if metric != "mean_reward" and domain[1] > 2:
            raise UsageError("A success rate runs from 0 to 1, so give --domain as in 0.3,0.7.")
        return Axis(title, *domain, format)

    def colour(self, name: str, role: str | None = None) -> str:
        """The author's colour for a system, blame or kind, or else its role in the theme."""
        return self.options.colors.get(name, role or name)

    def looks(self, systems: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The colour and shape of each system in one plot, all different if there are at most eight.

        They go by a system's place in the whole store, so it keeps them in every figure where no other has them.
        """
        slots: dict[str, int] = {}
        for system in sorted(set(systems), key=lambda name: (self._places.get(name, 0), name)):
            choices = [(self._places.get(system, 0) + step) % len(_SHAPES) for step in range(len(_SHAPES))]
            slots[system] = next((slot for slot in choices if slot not in slots.values()), choices[0])
        return {system: (self.colour(system, f"series {slot}"), _SHAPES[slot]) for system, slot in slots.items()}

    @cached_property
    def _places(self) -> dict[str, int]:
        whole = self.scope.whole()
        systems = (whole if "system" in self.scope.by else whole.grouped(*self.scope.by)).board["_system"]
        return {name: place for place, name in enumerate(systems.unique(maintain_order=True))}

    def own_colours(self, rows: pl.DataFrame) -> dict[str, str]:
        """The systems among `rows` that the author gave a colour."""
        return {name: colour for name, colour in self.options.colors.items() if name in rows["system_name"]}

    def exclusions_note(self, rows: pl.DataFrame) -> str:
        """What must stand beside scores from which trials were excluded, where the picture has no room for it."""
        board = self.shown[rows["group"].unique().sort().to_list()]
        effects = standings.effects(board)
        if len(effects) > _MOST_NAMED:
            return f"Leaving trials out changes {len(effects):,} scores, and most that of {effects[0]}."
        if not effects and (n_excluded := board["n_excluded"].sum()):
            return f"Leaving out {n_excluded:,} of {counted(int(board['n_trials'].sum()), 'trial')} changes no score."
        return " ".join(f"The policy changes the score of {effect}." for effect in effects)


def require(frame: pl.DataFrame, lack: str) -> pl.DataFrame:
    if frame.is_empty():
        raise NothingToDrawError(lack)
    return frame


def sentences(*parts: str | None) -> str:
    return " ".join(part.strip() for part in parts if part)
