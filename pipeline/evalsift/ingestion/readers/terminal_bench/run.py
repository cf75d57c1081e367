"""Read a run: its list of trials, the trials known only from their folders, and those that never started."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from evalsift.formats.files import is_file, read_text
from evalsift.ingestion.reader import Output, Unit
from evalsift.ingestion.readers.terminal_bench.records import (
    LOCK,
    LOG,
    METADATA,
    RESULTS,
    TRIAL_NAME,
    Lock,
    Metadata,
    RunResults,
    TrialResult,
)
from evalsift.ingestion.readers.terminal_bench.run_log import Entry, RunLog, phase_of_abort
from evalsift.ingestion.readers.terminal_bench.trial_folder import folder_rows
from evalsift.ingestion.side_files import load_or_report, peek_json, read_or_report
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.values import (
    SCRIPTED_AGENTS,
    as_dict,
    as_list,
    count,
    elapsed,
    flat_json,
    instant,
    make_id,
    number,
    split_model,
    to_json,
)
from evalsift.store.tables import Problem, RecordedTest, ReportedScore, Row, Run, Score, Signal, Trial

# Entries are often published without their metadata. The leaderboard's dataset is then known by its task ids.
_DATASET_BY_TASKS = {"d1efc782cadbd14a40a8ad54": "terminal-bench-core@0.1.1"}
_UNKNOWN_DATASET = "terminal-bench-1"
_LIMIT_KEYS = ("global_timeout_multiplier", "global_agent_timeout_sec", "global_test_timeout_sec")
_IRRELEVANT = ("*.api_key", "*.api_base", "no_rebuild")
_NORMAL_MODES = ("unset", "none")
_PHASES = {
    "agent_installation_failed": "agent_setup",
    "agent_timeout": "agent",
    "context_length_exceeded": "agent",
    "output_length_exceeded": "agent",
    "fatal_llm_parse_error": "agent",
    "test_timeout": "verifier",
    "parse_error": "verifier",
}
_LIMITS = {"agent_timeout": "time", "context_length_exceeded": "context", "output_length_exceeded": "output"}
_VERDICTS = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}
_TEST_STATUSES = ("passed", "failed", "error", "skipped")
_TEST_VALUES = {"passed": 1.0, "failed": 0.0}


class _Launch:
    """A run's own files, of those in `files`, and each trial that was `found` with its status.

    `results` is None where that file is missing or broken. A renamed list has a `prefix`, which its other files share.
    """

    def __init__(self, path: str, prefix: str, trial_folders: list[str], files: set[str], out: Output) -> None:
        base = os.path.join(os.path.dirname(path), prefix) if prefix else os.path.join(path, "")
        present = {name: base + name for name in (METADATA, LOCK, LOG) if base + name in files}
        self.path = path
        self.name = prefix.removesuffix(".json").rstrip("_-.") or os.path.basename(path)
        self.results_path = path if prefix else base + RESULTS
        self.folders = {os.path.basename(folder): folder for folder in trial_folders}
        has_list = self.results_path in files and path not in trial_folders
        self.results = load_or_report(self.results_path if has_list else None, RunResults, out)
        self.metadata = metadata = load_or_report(present.get(METADATA), Metadata, out) or Metadata()
        self.lock = lock = load_or_report(present.get(LOCK), Lock, out) or Lock()
        self.log = RunLog(read_or_report(read_text, present.get(LOG), out) or "")
        metadata.task_ids = metadata.task_ids or list(map(str, as_list(lock.dataset.get("task_ids"))))
        metadata.n_attempts = metadata.n_attempts or count(lock.run_config.get("n_attempts"))
        self.found: list[tuple[TrialResult, str]] = []
        self._gather(files, out)

    def _gather(self, files: set[str], out: Output) -> None:
        """The run's list comes first, since a trial that the harness aborted has no file of its own."""
        for index, result in enumerate(self.results.results if self.results else ()):
            if not result.task_id and not result.trial_name:
                out.add(Problem(self.results_path, f"result {index + 1} names no trial or task"))
            elif not self.found or result != self.found[-1][0]:
                self.found.append((result, "finished"))
        listed = {result.trial_name for result, _ in self.found}
        for name, folder in list(self.folders.items()):
            if name in listed:
                continue
            path = os.path.join(folder, RESULTS)
            own = load_or_report(path if path in files else None, TrialResult, out)
            if own and own.trial_name:
                self.folders[own.trial_name] = folder
                if own.trial_name not in listed:
                    self.found.append((own, "finished"))
            else:
                self.found.append((TrialResult(trial_name=name), "unreadable" if path in files else "unfinished"))
        for result, _ in self.found:
            result.failure_mode = (result.failure_mode or "").strip().lower() or None
            if not result.task_id and (named := TRIAL_NAME.fullmatch(result.trial_name or "")):
                result.task_id = named["task"]


def read(unit: Unit, out: Output) -> None:
    files = set(unit.files)
    launch = _Launch(unit.run_path or unit.path, unit.context["prefix"], unit.context["trials"], files, out)
    if unit.context["prefix"] and (original := _original_of(launch, out)):
        _add_copies(launch, original, unit.context["entry"], out)
        return
    template = _template(launch, unit.context["entry"])
    if not unit.context["is_lone"]:
        _add_run(launch, template.run_id, out)

    attempts: dict[str | None, list[TrialResult]] = defaultdict(list)
    for result, _ in launch.found:
        attempts[result.task_id].append(result)
    for result, trial in _trials(launch, template):
        has_folder = result.trial_name in launch.folders
        if has_folder or not unit.context["is_lone"]:
            rows = _describe(trial, result, launch.log.entries(result, attempts[result.task_id]), out)
            out.add_trial(trial, rows + folder_rows(trial, out) if has_folder else rows)
    if not unit.context["is_lone"] and (launch.results or launch.results_path not in files):
        for trial in _never_attempted(launch, template, attempts):
            out.add_trial(trial)


def _trials(launch: _Launch, template: Trial) -> Iterator[tuple[TrialResult, Trial]]:
    id_counts = Counter(result.id or result.uuid for result, _ in launch.found)
    name_counts: Counter[str | None] = Counter()
    for result, status in launch.found:
        folder = launch.folders.get(result.trial_name or "")
        name_counts[result.trial_name] += 1
        place = make_id(template.run_id, result.trial_name, name_counts[result.trial_name])
        own_id = result.id or result.uuid
        named = TRIAL_NAME.fullmatch(result.trial_name or "")
        trial = replace(
            template,
            trial_id=own_id if own_id and id_counts[own_id] == 1 else place,
            alias_id=place if own_id else None,
            path=folder or launch.results_path,
            task=result.task_id,
            status=status,
            trial_name=result.trial_name,
            attempt=int(named["attempt"]) if named else None,
        )
        yield result, trial


def _original_of(launch: _Launch, out: Output) -> _Launch | None:
    """The run nearby that holds every trial of a renamed list, which is so a copy or an excerpt of it."""
    folder = os.path.dirname(launch.path)
    names = (TRIAL_NAME.fullmatch(result.trial_name or "") for result, _ in launch.found[:1])
    run_ids = [named["run"] for named in names if named and named["run"]]
    for above in (folder, os.path.dirname(folder)) if launch.found else ():
        for path in (above, *(os.path.join(above, run_id) for run_id in run_ids)):
            if listed := peek_json(os.path.join(path, RESULTS), RunResults):
                held = {each.trial_name: each for each in listed.results}
                if all(_is_same_trial(result, held.get(result.trial_name)) for result, _ in launch.found):
                    files = {file for name in (RESULTS, METADATA, LOCK) if is_file(file := os.path.join(path, name))}
                    return _Launch(path, "", [], files, out)
    return None


def _is_same_trial(copy: TrialResult, original: TrialResult | None) -> bool:
    """Early trial names hold no run id, so nothing else that the copy records may differ."""
    marks = ("id", "uuid", "trial_started_at", "agent_started_at", "total_input_tokens")
    return original is not None and all(getattr(copy, mark) in (None, getattr(original, mark)) for mark in marks)


def _add_copies(launch: _Launch, original: _Launch, entry: str | None, out: Output) -> None:
    trials = {result.trial_name: (result, trial) for result, trial in _trials(original, _template(original, entry))}
    for result, _ in launch.found:
        held, trial = trials[result.trial_name]
        trial = replace(trial, path=launch.results_path, status="superseded")
        if result.is_resolved not in (None, held.is_resolved):
            reason = f"{result.trial_name} has another verdict in {original.results_path}, which is followed"
            out.add(Problem(trial.path, reason, "conflict", trial.trial_id))
        out.add_trial(trial, _describe(trial, result, [], out))


def _template(launch: _Launch, entry: str | None) -> Trial:
    """What all the run's trials share. With no agent on record the run is its own system, pooled with no other."""
    metadata, lock = launch.metadata, launch.lock
    agent = metadata.agent_name or lock.agent.get("name")
    provider, model = split_model(metadata.model_name or lock.agent.get("model_name"))
    above = os.path.basename(os.path.dirname(launch.path))
    limits = {key: lock.run_config.get(key) for key in _LIMIT_KEYS}
    if limits["global_timeout_multiplier"] == 1:
        del limits["global_timeout_multiplier"]
    return Trial(
        trial_id="",
        run_id=metadata.uuid or (launch.results and launch.results.id) or make_id(launch.path),
        path=launch.path,
        benchmark=_dataset(launch),
        system=entry or (None if agent else f"{above}/{launch.name}"),
        agent=agent,
        model=model,
        provider=provider,
        is_scripted=agent in SCRIPTED_AGENTS,
        revision=1 if agent else None,  # a copy that lost its metadata yields to one that has it
        environment="docker",
        settings=settings_json(metadata.agent_kwargs or as_dict(lock.agent.get("extra_kwargs")), _IRRELEVANT),
        limits=flat_json(limits),
    )


def _dataset(launch: _Launch) -> str:
    metadata, locked = launch.metadata, launch.lock.dataset
    if name := metadata.dataset_name or locked.get("name"):
        version = metadata.dataset_version or locked.get("version")
        return f"{name}@{version}" if version else name
    if path := metadata.dataset_path or locked.get("local_path"):
        *_, above, last = ["", *re.split(r"[/\\]", str(path).rstrip("/\\"))]
        if last != "tasks":
            return f"{above}@{last}" if re.fullmatch(r"\d+(?:\.\d+)+|head", last) else f"{above}/{last}".lstrip("/")
        if above.strip(".") not in ("", "terminal-bench"):  # a checkout of the harness could hold any of its tasks
            return above
    if folders := re.findall(r"(?<=[/\\])[\w.-]*bench[\w.-]*@[\w.-]+(?=[/\\])", launch.path):
        return str(folders[-1])
    tasks = sorted({result.task_id or "" for result, _ in launch.found})
    return _DATASET_BY_TASKS.get(make_id(*tasks), _UNKNOWN_DATASET)


def _add_run(launch: _Launch, run_id: str, out: Output) -> None:
    metadata, results = launch.metadata, launch.results
    n_tasks = len(metadata.task_ids or ()) or metadata.dataset_size
    n_planned = n_tasks * (metadata.n_attempts or 1) if n_tasks else None
    n_finished = sum(status == "finished" for _, status in launch.found)
    out.add(
        Run(
            run_id,
            launch.path,
            launch.name,
            harness_version=launch.lock.harness.get("version") or metadata.commit_hash,
            status="finished" if metadata.end_time or n_finished >= (n_planned or 1) else "unfinished",
            started_at=instant(metadata.start_time),
            finished_at=instant(metadata.end_time),
            n_planned=n_planned,
            settings=flat_json(
                {"n_attempts": metadata.n_attempts, "n_concurrent_trials": metadata.n_concurrent_trials}
            ),
        )
    )
    if results:
        figures = {"mean": results.accuracy} | {f"pass@{k}": value for k, value in (results.pass_at_k or {}).items()}
        for metric, value in figures.items():
            if value is not None:
                out.add(ReportedScore(run_id, metric, number(value), len(results.results), "all"))


def _never_attempted(
    launch: _Launch, template: Trial, attempts: dict[str | None, list[TrialResult]]
) -> Iterator[Trial]:
    for task in launch.metadata.task_ids or ():
        for index in range(len(attempts.get(task, ())), min(launch.metadata.n_attempts or 1, 10_000)):
            trial_id = make_id(template.run_id, task, "planned", index)
            yield replace(template, trial_id=trial_id, task=task, status="never_attempted")


def _describe(trial: Trial, result: TrialResult, entries: list[Entry], out: Output) -> list[Row]:
    """Fill in the trial from its result and its entries in `run.log`, and return its scores and signals."""
    trial.reward = _VERDICTS.get(str(result.is_resolved).lower())
    if trial.reward is None and result.is_resolved is not None:
        reason = f"{result.trial_name}: is_resolved is {result.is_resolved!r}, not true, false or null"
        out.add(Problem(trial.path, reason, "bad_value", trial.trial_id))
    trial.input_tokens, trial.output_tokens = count(result.total_input_tokens), count(result.total_output_tokens)
    trial.started_at, trial.finished_at = instant(result.trial_started_at), instant(result.trial_ended_at)
    trial.duration_s = elapsed(trial.started_at, trial.finished_at)
    trial.environment_setup_s = elapsed(trial.started_at, instant(result.agent_started_at))
    trial.agent_s = elapsed(instant(result.agent_started_at), instant(result.agent_ended_at))
    trial.verifier_s = elapsed(instant(result.test_started_at), instant(result.test_ended_at))

    rows: list[Row] = [] if trial.reward is None else [Score("is_resolved", trial.reward)]
    for test, status in (result.parser_results or {}).items():
        value = _TEST_VALUES.get(str(status))
        rows.append(Score("parser_results", value, test, raw_value=to_json(status) if value is None else None))
        if str(status).lower() in _TEST_STATUSES:
            rows.append(RecordedTest(test, str(status).lower(), "harness"))
    return [*rows, *_failure(trial, result, entries)]


def _failure(trial: Trial, result: TrialResult, entries: list[Entry]) -> Iterator[Signal]:
    logged = {entry.kind: entry.text for entry in entries}
    mode = result.failure_mode
    if mode is not None and mode not in _NORMAL_MODES:
        trial.error_type, trial.error_message, trial.phase = mode, logged.get(mode), _PHASES.get(mode)
        if mode == "unknown_agent_error" and trial.reward is not None:  # the tests ran, so the trial was not aborted
            trial.phase = "agent"
        message, mark, frames = logged.get("aborted", "").partition("\nTraceback (most recent call last):")
        if message and trial.reward is None:
            stderr = logged.get("compose", "").rpartition("\nSTDERR: ")[2]
            trial.error_message, trial.phase = f"{message}\n{stderr}".strip(), phase_of_abort(frames)
        yield Signal("exception", trial.error_message, mode, trial.phase)
        if frames:
            yield Signal("traceback", (mark + frames).strip(), mode, trial.phase)

    # A parse error overwrites the mode that came before it, which only the log remembers.
    for kind, phase in _PHASES.items():
        if kind in _LIMITS and (kind == mode or kind in logged):
            trial.stop_reason = kind
            yield Signal("limit", logged.get(kind), _LIMITS[kind], phase)
        elif kind != mode and kind in logged and mode == "parse_error":
            yield Signal("exception", logged[kind], kind, phase)
    if text := "\n".join(
        entry.text.partition("\nTraceback (most")[0] if entry.kind == "aborted" else entry.text for entry in entries
    ):
        yield Signal("harness_log", text, "run.log")
