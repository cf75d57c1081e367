"""Write small synthetic folders of results in any shape, and read them, if possible without a store."""

import csv
import functools
import json
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

import bare_stores
from evalsift.errors import UnreadableError
from evalsift.ingestion.discover import Discovery
from evalsift.ingestion.readers import all_readers
from evalsift.store.settings import Settings

PASSES = dict(sort=True, parse=False, grep=True, wordy=True, bowling=False, forth=False, react=True, zipper=True)  # noqa: C408
CHAT = [{"role": "user", "content": "Do it."}, {"role": "assistant", "content": "Done."}]


def save(files):
    for name, content in files.items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif path.suffix == ".csv":
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list({key: None for row in content for key in row}))
                writer.writeheader()
                writer.writerows(content)
        else:
            lines = content if path.suffix == ".jsonl" else [content]
            path.write_text("\n".join(json.dumps(line, indent=None if lines is content else 1) for line in lines))


def rows(make):
    return [make(task, passed) for task, passed in PASSES.items()]


def each(pattern, make):
    return {pattern.format(task): make(task, passed) for task, passed in PASSES.items()}


class Read:
    """What the readers give for a path, without the cost of a store."""

    def __init__(self, path=".", toml=""):
        self.trials, self.rows, self.refusals = [], [], []
        self._path, self._toml = path, toml
        discovery = Discovery(Settings(**tomllib.loads(toml)))
        for found in {found.unit_id: found for found in discovery.walk(str(Path(path).resolve()))}.values():
            try:
                all_readers()[found.source].read(found.unit, self)
            except UnreadableError as error:
                self.refusals.append(error.reason)
        self.notes = " ".join(discovery.leftovers.notes())

    def add(self, row):
        self.rows.append(row)

    def add_trial(self, trial, rows=()):
        self.trials.append(trial)
        self.rows += rows

    def of(self, kind):
        return [row for row in self.rows if type(row) is kind]

    @functools.cached_property
    def scores(self):
        """The total reward, trials and tasks of each system, where a run that names none is one."""
        if not self._toml and len({trial.run_id for trial in self.trials if trial.model}) > 1:
            return self._stored_scores()
        systems = defaultdict(list)
        for trial in (trial for trial in self.trials if trial.status == "finished"):
            name = (trial.agent, trial.model) if trial.agent or trial.model else trial.system or trial.run_id
            systems[name, trial.settings].append(trial)
        return sorted(
            (sum(t.reward or 0 for t in ts), len(ts), len({(t.benchmark, t.task) for t in ts}))
            for ts in systems.values()
        )

    def _stored_scores(self):
        """Only a store tells one model's runs apart by their paths."""
        query = "select sum(coalesce(reward, 0)), count(*), count(distinct (benchmark, task_id)) from derived_resolved"
        with tempfile.TemporaryDirectory() as folder:
            store = bare_stores.read_into(Path(folder).resolve(), self._path)
            return sorted(bare_stores.rows(store, f"{query} where reason is null group by system"))

    @property
    def toml(self):
        return self.refusals[0][self.refusals[0].index("[mappings.") :]


ONE, TWO = [(5, 8, 8)], [(3, 8, 8), (5, 8, 8)]
PLAIN = rows(lambda task, passed: {"id": task, "model": "m", "correct": passed})
OPPOSITE = [row | {"correct": not row["correct"]} for row in PLAIN]
