"""The named scores of a file of records: which of them is the reward, and the harness's own figure for each."""

import math
from collections.abc import Iterator
from typing import Any

from evalsift.formats.tables import Sheet
from evalsift.ingestion.readers.table.entries import Entry
from evalsift.ingestion.readers.table.records import Records
from evalsift.ingestion.values import as_dict, as_list, number, to_json
from evalsift.store.tables import Row, Score, Trial

FIRST_SCORE = "scores:first"


class Scores:
    """`chosen` is the name of the score that is the reward, unless the mapping gives a reward of its own."""

    def __init__(self, records: Records, entries: dict[int, Entry]) -> None:
        self._entries = entries
        given = [pair for entry in entries.values() for pair in entry.scores.items()]
        self.names = list(dict.fromkeys(name for name, _ in given))
        self.chosen: str | None = None
        numeric = {name for name, value in given if is_number(value)}
        self._numeric = [name for name in self.names if name in numeric]
        self._figures = as_dict(records.value("reported_score"))
        not_means = as_list(records.value("not_means"))
        self._not_means = {name for name in self.names if _metric(name) in not_means}
        directions = as_dict(records.value("higher_is_better"))
        # For a perplexity, lm-eval logs each document's log-likelihood, which is better when higher.
        self._likelihoods = {name for name in self._not_means if "perplexity" in name}
        self._is_lower_better = {
            name: not directions[_metric(name)] and name not in self._likelihoods
            for name in self.names
            if isinstance(directions.get(_metric(name)), bool)
        }

    def add_first(self, sheet: Sheet) -> None:
        """Give the sheet a column with the first score that is a number, preferring one that the harness averages."""
        self.chosen = min(self._numeric, key=self._not_means.__contains__, default=None)
        sheet.columns[FIRST_SCORE] = list(map(number, self._values(self.chosen)))
        if not self.chosen:
            sheet.notes.append("no score is a number for each record; the harness's figures are in `reported_scores`")

    def describe(self, trials: list[Trial], sheet: Sheet) -> None:
        """Say what each reward measures, and why one is missing. A harness that still has a mean passed over those."""
        if not (chosen := self.chosen):
            return
        n_infinite = 0
        for trial, place in zip(trials, sheet.places, strict=True):
            trial.metric_name = "log-likelihood" if chosen in self._likelihoods else chosen
            trial.has_other_metrics, trial.is_lower_better = len(self._numeric) > 1, self._is_lower_better.get(chosen)
            if trial.reward is not None or not is_number(value := self._entries[place].scores.get(chosen)):
                continue
            if number(self._figures.get(chosen)) is not None:
                trial.status = "not_scored"
            else:
                trial.error_type, trial.error_message = "score_not_finite", f"{chosen} is {value}"
                trial.phase, n_infinite = "verifier", n_infinite + 1
        if n_infinite:
            reason = f"is infinite or NaN in {n_infinite:,} of {len(trials):,} records, so it has no mean"
            sheet.notes.append(f"`{chosen}` {reason}")

    def is_mean_reward(self, name: str | None, figure: float | None) -> bool:
        """Whether the harness's figure for this score is meant to be the mean of the rewards."""
        if name != self.chosen or name not in self._not_means:
            return name in (None, self.chosen)
        values = [value for value in map(number, self._values(name)) if value is not None]
        return figure is not None and math.isclose(math.fsum(values), figure * len(values), abs_tol=1e-6)

    def rows(self, place: int) -> Iterator[Row]:
        for name, given in self._entries[place].scores.items():
            value = number(as_dict(given).get("score", given))
            raw = None if value is not None else to_json(str(given) if isinstance(given, float) else given)
            yield Score(name, value, raw_value=raw, is_lower_better=self._is_lower_better.get(name))

    def _values(self, name: str | None) -> list[Any]:
        return [entry.scores.get(name or "") for entry in self._entries.values()]


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) or number(value) is not None


def _metric(name: str) -> str:
    """A score's name without what `scores_under` added."""
    return name.rpartition(",")[0] or name
