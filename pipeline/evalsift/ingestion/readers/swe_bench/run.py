"""Read a run: gather what each of its files says about each instance, and name the system and the dataset."""

import os
import re
from collections import defaultdict
from functools import partial
from typing import Any

from msgspec.structs import replace

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json, load_yaml
from evalsift.formats.files import decode_text, sniff
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers.swe_bench.file_kinds import GRADING_FILES, Piece, loose_task
from evalsift.ingestion.readers.swe_bench.grading import Report, load_report
from evalsift.ingestion.readers.swe_bench.instance import Instance, add_instance, patch_of, set_configuration
from evalsift.ingestion.readers.swe_bench.solving import (
    Ending,
    Trajectory,
    launch_time,
    load_heading,
    load_logged_errors,
    load_outputs,
    load_predictions,
    load_statuses,
)
from evalsift.ingestion.side_files import listing, peek, problem_of, read_or_report
from evalsift.ingestion.values import as_dict, make_id, split_model, to_json, without_copy_mark
from evalsift.store.tables import Problem, ReportedScore, Run, Trial

# A report does not name its dataset, but lists every instance of it.
_DATASET_BY_INSTANCES = {
    "b27172578ab2c0d242cdf5f6": "swe-bench-verified",
    "da27417f6749397088088cd2": "swe-bench-java-verified",
}
_PUBLISHED_SIZES = (300, 500)  # Lite and Verified, which are datasets of their own though they lie within the full one
_LOADED = re.compile(r" - INFO - Loading dataset (\S+), split (\w+)")
_TOTAL = re.compile(rb'"total_instances"\s*:\s*(\d{1,9})')
_DATASET_FILE = re.compile(r"\.(?:jsonl?|parquet)$")
_SWE_AGENT_RUN_NAME = re.compile(r"(?P<model>.+?)__.+__t-\d.*__install-\d.*")
_TRAJECTORY_KINDS = ("trajectory", "loose_trajectory")


def read(unit: Unit, out: Output) -> None:
    pieces = [Piece(*piece) for piece in unit.context["pieces"]]
    paths: dict[str, list[str]] = defaultdict(list)
    for piece in pieces:
        paths[piece.kind].append(piece.path)
    instances = _instances(pieces, paths, out)
    reports = _reports(paths["report"], instances, out)
    for name in (name for report in reports for name in report.outcomes):
        instances.setdefault(name, Instance(name))
    outputs = read_or_report(load_outputs, unit.context["outputs_file"], out) or {}
    for name in outputs.keys() & instances.keys():
        instances[name].usage, error = outputs[name]
        instances[name].launches = instances[name].launches or ([error] if error else [])
    has_predictions = any(instance.prediction for instance in instances.values())
    for instance in instances.values():
        instance.left_no_prediction = has_predictions and not instance.prediction
    template = _template(unit, paths, reports, instances, out)
    is_graded = bool(reports or paths["verdict"] or paths["log"])
    if not is_graded and not any("__" in name for name in instances) and _set_recorded_results(unit, instances):
        is_graded, template.benchmark = True, None
    is_scorable = is_graded or not any(map(_awaits_grading, instances.values()))

    for name in [unit.context["only"]] if unit.context["only"] else sorted(instances):
        instance, slot = instances[name], make_id(template.run_id, name)
        trial = replace(template, trial_id=slot, slot_id=slot, task=name, trial_name=name)
        trial.path = _path(instance, reports) or template.path
        add_instance(instance, trial, reports, is_scorable, out)
    if not unit.context["only"]:
        _add_run(unit, template.run_id, reports, len(instances), is_graded, out)


def _set_recorded_results(unit: Unit, instances: dict[str, Instance]) -> bool:
    """The tasks of another benchmark have their results in the trajectories or beside them. False if they do not."""
    from evalsift.ingestion.inference.units import recorded_results

    files = {name: each.files["trajectory"] for name, each in instances.items() if "trajectory" in each.files}
    results = recorded_results(files, unit.context["result_files"])
    for name in results.keys() & instances.keys():
        instances[name].recorded_result = results[name]
    return bool(results)


def _instances(pieces: list[Piece], paths: dict[str, list[str]], out: Output) -> dict[str, Instance]:
    instances: dict[str, Instance] = {}

    def named(name: str) -> Instance:
        return instances.setdefault(name, Instance(name))

    for piece in pieces:
        if piece.instance and piece.kind in GRADING_FILES.values():
            named(piece.instance).gradings.setdefault(piece.folder, {})[piece.kind] = piece.path
        elif name := loose_task(piece.path) if piece.kind == "loose_trajectory" else piece.instance:
            kept = named(name).files.setdefault("trajectory", piece.path)
            if kept != piece.path:
                out.add(Problem(piece.path, f"a second trajectory of {name} in one run; {kept} was read", "conflict"))
    for instance in instances.values():
        if gradings := instance.gradings:  # a verdict beats a failure to grade
            instance.files |= gradings.pop(max(gradings, key=lambda folder: "verdict" in gradings[folder]))
    read_predictions = partial(load_predictions, on_error=lambda error: out.add(problem_of(error)))
    for path in paths["predictions"]:
        for name, prediction in (read_or_report(read_predictions, path, out) or {}).items():
            named(name).prediction = prediction
    for path in sorted(paths["statuses"], key=lambda path: launch_time(path) or 0):
        for name, status in (read_or_report(load_statuses, path, out) or {}).items():
            named(name).launches.append(Ending(status))
    for path in paths["batch_log"]:
        for name, errors in (read_or_report(load_logged_errors, path, out) or {}).items():
            _explain(named(name), errors, is_listed=bool(paths["statuses"]))
    return instances


def _explain(instance: Instance, errors: list[Ending], is_listed: bool) -> None:
    """Give each launch the logged error of its class, working back from the latest."""
    if not is_listed:
        instance.launches = errors
        return
    for index, launch in reversed(list(enumerate(instance.launches))):
        if alike := [error for error in errors if error.status == launch.status]:
            instance.launches[index] = alike[-1]
            errors.remove(alike[-1])


def _reports(paths: list[str], instances: dict[str, Instance], out: Output) -> list[Report]:
    """The reports that can be used, starting with the one that graded most."""
    reports = []
    for report in filter(None, (read_or_report(load_report, path, out) for path in paths)):
        if report.is_whole or any(instance.prediction for instance in instances.values()):
            reports.append(report)
        else:
            reason = "it lists no unresolved instances, so a score needs the run's all_preds.jsonl beside it"
            out.add(Problem(report.path, reason))
    return sorted(reports, key=lambda each: (-each.n_graded, _name(each).count(".") < 2, _name(each), len(each.path)))


def _name(report: Report) -> str:
    stem, extension = os.path.splitext(os.path.basename(report.path))
    return without_copy_mark(stem) + extension


def _heading(instance: Instance) -> Trajectory | None:
    path = instance.files.get("trajectory")
    try:
        return load_heading(path) if path else None
    except (UnreadableError, MemoryError):
        return None  # reading the instance reports it


def _awaits_grading(instance: Instance) -> bool:
    heading = _heading(instance)
    ending = heading.ending if heading else instance.launches[-1] if instance.launches else Ending(None)
    return patch_of(instance, ending, heading) != "empty"


def _template(
    unit: Unit, paths: dict[str, list[str]], reports: list[Report], instances: dict[str, Instance], out: Output
) -> Trial:
    """What all the run's trials share. Without both an agent and a model, the run is pooled with no other."""
    name, report_model = unit.context["name"], unit.context["model"]
    heading = next(filter(None, (_heading(instances[key]) for key in sorted(instances))), None)
    entry = as_dict(read_or_report(load_yaml, unit.context["entry_file"], out))
    entry_name = entry.get("name") or as_dict(entry.get("info")).get("name")
    predicted = next((each.prediction.model for each in instances.values() if each.prediction), None)
    if predicted and (old_name := _SWE_AGENT_RUN_NAME.fullmatch(predicted)):
        predicted = old_name["model"]
    model_name = (heading and heading.model_name) or predicted or (report_model and report_model.replace("__", "/"))
    if not model_name and heading and entry_name:
        model_name = str(entry_name).partition(" + ")[2]
    provider, model = split_model(model_name)
    fallback = None if heading and model else f"{report_model}.{name}" if report_model else name
    template = Trial(
        trial_id="",
        run_id=make_id(*_fingerprint(without_copy_mark(name), report_model, paths, reports)),
        path=unit.run_path or unit.path,
        benchmark=None
        if paths["loose_trajectory"]
        else _declared_dataset(unit, out) or _dataset(reports, unit, paths["batch_log"]),
        system=str(entry_name) if entry_name else fallback,
        model=model,
        provider=provider,
        is_scripted=model_name == "gold",  # the dataset's own patches, run to check the harness
    )
    if heading:  # one launch has one configuration, which so holds for the instances whose trajectories are missing
        set_configuration(template, heading)
    return template


def _fingerprint(name: str, model: str | None, paths: dict[str, list[str]], reports: list[Report]) -> tuple[Any, ...]:
    """No file has an id for the run. Its first launch's time is one; else its name and some of its content."""
    if times := [time for path in paths["statuses"] if (time := launch_time(path))]:
        return (min(times),)
    if reports:
        file_name = _name(reports[0])
        return (file_name if file_name.count(".") > 1 else name, sorted(reports[0].outcomes.items()))
    if model and not any(paths[kind] for kind in ("predictions", *_TRAJECTORY_KINDS)):  # models can share a run id
        return (name, model, *map(sniff, (paths["patch"] + paths["log"] + paths["verdict"])[:1]))
    kinds = ("predictions", *_TRAJECTORY_KINDS, "log", "verdict", "statuses", "report")
    first = [path for kind in kinds for path in paths[kind][:1]]
    return (name, *map(sniff, first), first if paths["loose_trajectory"] else None)


def _declared_dataset(unit: Unit, out: Output) -> str | None:
    launch = as_dict(read_or_report(load_json, unit.context["launch_file"], out))
    return _spelt(dataset, launch.get("split")) if isinstance(dataset := launch.get("dataset"), str) else None


def _spelt(dataset: str, split: str | None) -> str:
    """A dataset's name or path, as the hosted grader spells it."""
    name = _DATASET_FILE.sub("", re.split(r"[/\\]", dataset.rstrip("/"))[-1]).lower().replace("_", "-")
    return name if split in (None, "test") else f"{name}-{split}"


def _dataset(reports: list[Report], unit: Unit, batch_logs: list[str]) -> str:
    """Other sets of instances are named by their size and a digest, so that no two are pooled."""
    named: str | None = unit.context["hosted_dataset"]
    is_listed = bool(reports) and all(report.is_whole for report in reports)
    listed = {name for report in reports for name in report.outcomes} if is_listed else set()
    if not named and len(listed) not in _PUBLISHED_SIZES:
        if loaded := next(filter(None, (_LOADED.search(decode_text(sniff(path))) for path in batch_logs)), None):
            named = _spelt(loaded[1], loaded[2])
        elif listed:
            listed = _graded_before(reports[0].path, unit.context["model"], listed)
    digest = make_id(*sorted(listed))
    unnamed = f"swe-bench-{len(listed)}-{digest[:6]}" if is_listed else "swe-bench"
    return _DATASET_BY_INSTANCES.get(digest) or named or unnamed


def _graded_before(path: str, model: str | None, listed: set[str]) -> set[str]:
    """With `--instance_ids` a report lists only those, so its dataset is that of the model's fuller report nearby."""
    folder, fuller = os.path.dirname(path), []
    for name in sorted(listing(folder)[0]) if model else ():
        if name.startswith(f"{model}.") and name.endswith(".json") and _may_list_more(folder, name, len(listed)):
            report = peek(load_report, os.path.join(folder, name))
            if report and report.is_whole and listed < report.outcomes.keys():
                fuller.append(set(report.outcomes))
    largest = max(fuller, key=len, default=listed)
    return largest if all(each <= largest for each in fuller) else listed


def _may_list_more(folder: str, name: str, n_listed: int) -> bool:
    """Each report of a sweep asks this of all the others, so their start is read and not the whole."""
    total = _TOTAL.search(sniff(os.path.join(folder, name)))
    return not total or int(total[1]) > n_listed


def _path(instance: Instance, reports: list[Report]) -> str | None:
    for kind in ("trajectory", "verdict", "log"):
        if path := instance.files.get(kind):
            folder = os.path.dirname(path)
            return folder if os.path.basename(folder) == instance.name else path
    return next((report.path for report in reports if instance.name in report.outcomes), None)


def _add_run(unit: Unit, run_id: str, reports: list[Report], n_instances: int, is_graded: bool, out: Output) -> None:
    n_planned = max((report.n_total or 0 for report in reports), default=0) or n_instances
    out.add(
        Run(
            run_id,
            unit.path,
            unit.context["name"],
            status="finished" if is_graded else "unfinished",
            n_planned=n_planned,
            details=to_json({"reports": [report.path for report in reports]}),
        )
    )
    for report in reports:
        if report.n_total and report.n_resolved is not None:
            group = os.path.basename(report.path) if len(reports) > 1 else None
            out.add(ReportedScore(run_id, "mean", report.n_resolved / report.n_total, report.n_total, "planned", group))
