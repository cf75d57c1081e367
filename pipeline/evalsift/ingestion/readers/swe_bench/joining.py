"""Decide which files are one run. No file says so, and a wrong join is worse than none, so it takes evidence."""

from __future__ import annotations

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from evalsift.errors import UnreadableError
from evalsift.formats.files import is_file, read_text
from evalsift.ingestion.reader import Unit
from evalsift.ingestion.readers.swe_bench.file_kinds import GRADING_FILES, Piece, home_of
from evalsift.ingestion.readers.swe_bench.grading import load_report
from evalsift.ingestion.readers.swe_bench.solving import Prediction, load_predictions
from evalsift.ingestion.side_files import listing
from evalsift.ingestion.values import content_id, without_copy_mark

T = TypeVar("T")
_HOSTED_NAME = re.compile(r"(?P<dataset>swe-bench[\w-]*?)__(?:test|dev)__(?P<run>.+)", re.IGNORECASE)
_HARNESS_LOGS = re.compile(r"(?P<home>.*)[/\\]logs[/\\]run_evaluation[/\\](?P<run>[^/\\]+)[/\\](?P<model>[^/\\]+)")
_GENERIC_REPORT = re.compile(r"(?:final_|eval_)?(?:results?|report)")
_GENERIC_PREDICTIONS = ("all_preds", "preds", "predictions")
_REGRADE = re.compile(r"[-_]re-?(?:grade|eval|score)[a-z]*[-_]?\d*$", re.IGNORECASE)
_WORD_DOT = re.compile(r"(?<!\d)\.|\.(?!\d)")
_RESULT_FILE = re.compile(r"(?i).*(?:result|eval|score|grad|reward|verdict).*\.(?:jsonl?|csv)")
_N_PATCHES_COMPARED = 20


@dataclass(eq=False)
class Group:
    """Files known to be of one run. `home` is the folder that they were written from or gathered in.

    `model` and `run_name` are the two parts of a report's name.
    """

    name: str
    home: str
    pieces: list[Piece] = field(default_factory=list)
    model: str | None = None
    run_name: str | None = None
    hosted_dataset: str | None = None

    @functools.cached_property
    def path(self) -> str:
        """Where the solving is, if it is here at all, so that grading a run later does not move it."""
        order = ("trajectory", "statuses", "predictions", "report")
        if self.pieces[1:] and self.pieces[0].kind == "loose_trajectory":
            return self.home
        first = min(self.pieces, key=lambda p: (order.index(p.kind) if p.kind in order else len(order), p.path))
        is_own_file = first.kind in ("report", "loose_trajectory") or (first.kind == "predictions" and _named(first))
        return first.path if is_own_file else home_of(first.folder)

    @functools.cached_property
    def predictions(self) -> dict[str, Prediction]:
        files = _peek_all(load_predictions, self.paths("predictions"))
        return {instance: prediction for file in files for instance, prediction in file.items()}

    @functools.cached_property
    def submitted(self) -> set[str]:
        return {instance for report in _peek_all(load_report, self.paths("report")) for instance in report.submitted}

    @functools.cached_property
    def tested_patches(self) -> dict[str, list[str]]:
        """The words of the harness's copies of the first few patches, by instance."""
        copies = [piece for piece in self.pieces if piece.kind == "patch"][:_N_PATCHES_COMPARED]
        texts = _peek_all(read_text, [copy.path for copy in copies])
        return {copy.instance or "": text.split() for copy, text in zip(copies, texts, strict=False)}

    @functools.cached_property
    def content(self) -> list[str]:
        """Enough of the solving's files to tell a copy of them."""
        first = [path for kind in ("predictions", "trajectory") for path in self.paths(kind)[:1]]
        return [content_id(text) for text in _peek_all(read_text, first)] or [self.home]

    @functools.cached_property
    def result_files(self) -> list[str]:
        """Where another benchmark may keep its results: beside the trajectories, or in the run's folder."""
        if any("__" in (piece.instance or "") or piece.kind in ("report", "verdict") for piece in self.pieces):
            return []
        own = {piece.path for piece in self.pieces}
        folders = sorted({self.home, *map(os.path.dirname, own)})
        paths = (os.path.join(folder, name) for folder in folders for name in sorted(listing(folder)[0]))
        return [path for path in paths if _RESULT_FILE.fullmatch(os.path.basename(path)) and path not in own]

    @property
    def is_only_logs(self) -> bool:
        return all(piece.kind in GRADING_FILES.values() for piece in self.pieces)

    def paths(self, kind: str) -> list[str]:
        return [piece.path for piece in self.pieces if piece.kind == kind]

    def unit(self, only: str | None = None, path: str | None = None) -> Unit:
        """The whole run, or `only` the instance that was asked for at `path`."""
        pieces, side_files = sorted(self.pieces), self._side_files()
        files = (*(piece.path for piece in pieces), *filter(None, side_files.values()), *self.result_files)
        names = {"name": self.run_name or self.name, "model": self.model, "hosted_dataset": self.hosted_dataset}
        found = {"pieces": list(map(list, pieces)), **side_files, "result_files": self.result_files}
        return Unit(path or self.path, files, self.path if only else None, {**names, **found, "only": only})

    def absorb(self, other: Group) -> None:
        self.pieces += other.pieces
        if other.model and not self.model:
            self.model, self.run_name = other.model, other.run_name or other.name
        self.hosted_dataset = self.hosted_dataset or other.hosted_dataset

    def _side_files(self) -> dict[str, str | None]:
        """The files that describe a run but never make one: the harness's `run.json`, and OpenHands's records."""
        logs = next(filter(None, (_HARNESS_LOGS.fullmatch(piece.folder) for piece in self.pieces)), None)
        graded_in, run_id = (logs["home"], logs["run"]) if logs else (self.home, self.run_name or self.name)
        launch = os.path.join(graded_in, "logs", "run_evaluation", run_id, "run.json")
        outputs = (os.path.join(os.path.dirname(path), "output.jsonl") for path in self.paths("predictions"))
        return {
            "entry_file": self._entry_file(),
            "launch_file": launch if is_file(launch) else None,
            "outputs_file": next(filter(is_file, outputs), None),
        }

    def _entry_file(self) -> str | None:
        """A leaderboard entry's description, which only speaks for a run that is named after its folder."""
        paths = (os.path.join(self.home, name) for name in ("metadata.yaml", "metadata.yml"))
        return next(filter(is_file, paths), None) if self.name == os.path.basename(self.home) else None


def _peek_all(read: Callable[[str], T], paths: list[str]) -> list[T]:
    """Nothing if any of the files is unreadable, since the rest would be false evidence. Reading the run reports it."""
    try:
        return [read(path) for path in paths]
    except UnreadableError:
        return []


def join(pieces: list[Piece]) -> list[Group]:
    solvings, gradings = _sort_out(pieces)
    below = {home: _with_copies(home, solvings) for home in {grading.home for grading in gradings}}
    partners = [_partner(grading, list(below[grading.home]), gradings) for grading in gradings]
    for grading, partner in zip(gradings, partners, strict=True):
        for solving in below[grading.home][partner] if partner else ():
            solving.absorb(grading)
    # Predictions under a name of their own are left for other readers unless something graded them.
    groups = [group for group in solvings if not all(p.kind == "batch_log" or _named(p) for p in group.pieces)]
    alone = [grading for grading, partner in zip(gradings, partners, strict=True) if not partner]
    for grading in sorted(alone, key=lambda grading: bool(_REGRADE.search(grading.name))):
        if first := next((group for group in groups if _is_regrade(grading, group)), None):
            first.absorb(grading)
        else:
            groups.append(grading)
    for logs in [group for group in groups if group.is_only_logs and not group.model]:
        if len(owners := [group for group in groups if _are_its_logs(group, logs)]) == 1:
            owners[0].absorb(logs)
            groups.remove(logs)
    return groups


def _are_its_logs(run: Group, logs: Group) -> bool:
    """Logs that were moved out of `logs/run_evaluation` are known by their folders' names, or by their patches."""
    if any(piece.kind in GRADING_FILES.values() for piece in run.pieces):
        return False
    folders = (os.path.basename(os.path.dirname(logs.home)), logs.name)
    is_same = _same_patches(logs, run)
    return folders == (run.run_name or run.name, run.model) if is_same is None else is_same


def _with_copies(folder: str, solvings: list[Group]) -> dict[Group, list[Group]]:
    """Each solving below a folder, with all the copies of it there, as in an archive or a backup."""
    copies: dict[Group, list[Group]] = defaultdict(list)
    by_name: dict[str, list[Group]] = defaultdict(list)
    for solving in sorted((each for each in solvings if holds(folder, each.home)), key=lambda each: len(each.home)):
        (named := by_name[without_copy_mark(solving.name)]).append(solving)
        copies[next(each for each in named if each is solving or each.content == solving.content)].append(solving)
    return copies


def _is_regrade(grading: Group, other: Group) -> bool:
    """Whether both graded the same predictions: by the patches that were tested, or else by their run ids."""
    if not grading.model or grading.model != other.model or not holds(grading.home, other.home):
        return False
    ours, theirs = ({p.instance: p.path for p in group.pieces if p.kind == "patch"} for group in (grading, other))
    if other.is_only_logs and ours.keys() != theirs.keys() and not _REGRADE.search(grading.name):
        return False  # with no predictions or report, nothing says that the batches are one run
    if shared := [instance for instance in ours if instance in theirs][:_N_PATCHES_COMPARED]:
        texts = (_peek_all(read_text, [ours[name], theirs[name]]) for name in shared)
        is_same = all(pair and pair[0].split() == pair[1].split() for pair in texts)
        return is_same and len(shared) >= min(len(ours), len(theirs), _N_PATCHES_COMPARED)
    is_named_so = _REGRADE.sub("", grading.name) == (other.run_name or other.name) != grading.name
    return is_named_so and _may_be(grading, other)


def _sort_out(pieces: list[Piece]) -> tuple[list[Group], list[Group]]:
    """The files that share a folder; and the reports and harness logs, which carry their run's id in their names."""
    solvings: dict[str, Group] = {}
    gradings: dict[tuple[str, str, str | None], Group] = {}
    for piece in sorted(pieces, key=lambda piece: (piece.kind == "report", piece.path)):
        home = home_of(piece.folder)
        if piece.kind == "report":
            named = _report_group(piece, home, [g for g in gradings.values() if g.home == home])
        elif piece.kind != "trajectory" and (logs := _HARNESS_LOGS.fullmatch(piece.folder)):
            named = Group(logs["run"], home_of(logs["home"]), [], logs["model"])
        else:
            key, name = (piece.path, _stem(piece)) if _named(piece) else (home, os.path.basename(home))
            solvings.setdefault(key, Group(name, home)).pieces.append(piece)
            continue
        gradings.setdefault((named.home, named.name, named.model), Group(named.name, named.home)).absorb(named)
        gradings[named.home, named.name, named.model].pieces.append(piece)

    # A report with no model in its name is of the same run as the one other of its run id or its outcomes.
    for home, name, model in list(gradings):
        if model is None:
            named_ones = [g for key, g in gradings.items() if key[0] == home and key[2]]
            alike = [g for g in named_ones if _has_run_id(g, name)]
            if not gradings[home, name, model].hosted_dataset:
                named_ones += [g for g in gradings.values() if g.home == home and g.hosted_dataset and not g.model]
            alike = alike or [g for g in named_ones if _is_copy(gradings[home, name, model], g)]
            if len(alike) == 1:
                alike[0].absorb(gradings.pop((home, name, model)))
    return list(solvings.values()), list(gradings.values())


def _is_copy(grading: Group, other: Group) -> bool:
    """Two runs that resolve all their instances, or none, are alike without being copies."""
    firsts = [path for group in (grading, other) for path in group.paths("report")[:1]]
    outcomes = [report.outcomes for report in _peek_all(load_report, firsts)]
    return len(outcomes) == 2 and outcomes[0] == outcomes[1] and {"resolved", "unresolved"} <= {*outcomes[0].values()}


def _report_group(piece: Piece, home: str, neighbours: list[Group]) -> Group:
    """Split `<model>.<run id>`. Either part may hold dots, which are mostly those of version numbers."""
    stem = _stem(piece)
    if hosted := _HOSTED_NAME.fullmatch(stem):
        return Group(hosted["run"], home, hosted_dataset=hosted["dataset"].lower().replace("_", "-"))
    if _GENERIC_REPORT.fullmatch(stem):
        return Group(os.path.basename(home), home)
    for known in neighbours:
        if stem == f"{known.model}.{known.name}":
            return Group(known.name, home, model=known.model)
    dots = [match.start() for match in _WORD_DOT.finditer(stem)]
    if not dots and (stem.count(".") > 1 or "__" in stem.rpartition(".")[0]):
        dots = [stem.rindex(".")]
    return Group(stem[dots[-1] + 1 :], home, model=stem[: dots[-1]]) if dots else Group(stem, home)


def _partner(grading: Group, near: list[Group], gradings: list[Group]) -> Group | None:
    """The solving that was graded, by the strongest evidence that singles one out."""
    named = [solving for solving in near if _has_run_id(grading, solving.name) and _may_be(grading, solving)]
    if len(named) == 1:
        rivals = [other for other in gradings if other.name == grading.name and holds(other.home, named[0].home)]
        if len(rivals) == 1 or named[0].predictions or named[0].home == grading.home:
            return named[0]
    beside = [solving for solving in near if solving.home == grading.home]
    if len(beside) == 1 and sum(other.home == grading.home for other in gradings) == 1 and _may_be(grading, beside[0]):
        return beside[0]
    fitting = [solving for solving in near if _fits(grading, solving)]
    if len(fitting) != 1:
        return None
    if _same_patches(grading, fitting[0]):
        return fitting[0]
    rivals = [other for other in gradings if holds(other.home, fitting[0].home) and _fits(other, fitting[0])]
    are_hosted = [rival.hosted_dataset is not None for rival in rivals]  # each grader may have graded it once
    return fitting[0] if len(set(are_hosted)) == len(are_hosted) else None


def _may_be(grading: Group, solving: Group) -> bool:
    """Neither the model nor the patches that were tested contradict the predictions."""
    models = {prediction.model.replace("/", "__") for prediction in solving.predictions.values() if prediction.model}
    whole_name = f"{grading.model}.{grading.name}"
    if grading.model and models and not any(whole_name.startswith(f"{model}.") for model in models):
        return False
    return _same_patches(grading, solving) is not False


def _fits(grading: Group, solving: Group) -> bool:
    if not solving.predictions or not _may_be(grading, solving):
        return False
    return grading.submitted == solving.predictions.keys() or bool(_same_patches(grading, solving))


def _same_patches(grading: Group, solving: Group) -> bool | None:
    """None if the harness's copies of the patches are not there to compare."""
    same = [
        words == (solving.predictions[instance].patch or "").split()
        for instance, words in grading.tested_patches.items()
        if instance in solving.predictions
    ]
    return all(same) if same else None


def _has_run_id(grading: Group, run_id: str) -> bool:
    return f"{grading.model}.{grading.name}".endswith(f".{run_id}") and (bool(grading.model) or grading.name == run_id)


def holds(folder: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _named(piece: Piece) -> bool:
    """Predictions with a name of their own may lie beside those of other runs."""
    return piece.kind == "predictions" and _stem(piece) not in _GENERIC_PREDICTIONS


def _stem(piece: Piece) -> str:
    return without_copy_mark(os.path.splitext(os.path.basename(piece.path))[0])
