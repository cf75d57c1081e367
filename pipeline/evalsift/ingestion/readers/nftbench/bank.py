"""An NFTBench task bank: `splits.csv`, and for each tier a `manifest.csv` with three YAML files per task."""

import csv
import io
import os
from collections.abc import Callable, Iterator
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_yaml
from evalsift.formats.files import list_folder, read_text, sniff
from evalsift.ingestion.side_files import problem_of
from evalsift.ingestion.values import as_dict, as_list, to_json
from evalsift.store.tables import Problem, Task

BENCHMARK = "nftbench"
TIER_FOLDERS = {"synthetic": "generated", "real_code": "real_code"}
EXPECTED_ENDINGS = {
    "feasible": "finish_task",
    "infeasible": "declare_infeasible",
    "needs_clarification": "ask_clarification",
}
_SIGNATURE_KINDS = ("signature_exists", "no_signature_except", "signature_used")
_TASK_FILES = ("public.yaml", "setup.yaml", "oracle.yaml")

OnProblem = Callable[[Problem], None]
PathLike = str | os.PathLike[str]


def is_bank(path: PathLike) -> bool:
    """Whether `path` is a bank's root, its `tasks` folder, or the folder or manifest of one of its tiers."""
    return bool(_manifests(path))


def bank_files(path: PathLike) -> list[str]:
    """Every file that `read_bank` may open."""
    manifests = _manifests(path)
    files = [_splits_path(manifests["synthetic"])] if "synthetic" in manifests else []
    for manifest in manifests.values():
        tier = os.path.dirname(manifest)
        folders = sorted(os.path.join(tier, name) for name in list_folder(tier).folders)
        files += [manifest, *(folder + os.sep + name for folder in folders for name in _TASK_FILES)]
    return files


def read_bank(path: PathLike, on_problem: OnProblem) -> list[Task]:
    """The tasks of the manifests. `details` holds, under the tier's name, what NFTBench's own metrics need."""
    by_id: dict[str, dict[str, dict[str, Any]]] = {}
    for tier, manifest in _manifests(path).items():
        splits = _splits(manifest, on_problem) if tier == "synthetic" else {}
        for row in _rows(manifest, "instance_id", on_problem):
            tiers = by_id.setdefault(row["instance_id"], {})
            if tiers:
                where = "twice" if tier in tiers else "in both tiers, and is one task outside NFTBench's own metrics"
                on_problem(Problem(manifest, f"{row['instance_id']} is listed {where}", "bad_value"))
            split = (splits or {}).get(row.get("template", ""))
            tiers[tier] = {
                "row": row,
                "split": split,
                "in_full_run": None if splits is None else tier != "synthetic" or split == "test",
                **_yaml_facts(os.path.join(os.path.dirname(manifest), row["instance_id"]), on_problem),
            }
    return [_task(instance_id, tiers) for instance_id, tiers in by_id.items()]


def _manifests(path: PathLike) -> dict[str, str]:
    path = os.path.abspath(path)
    folder = os.path.dirname(path) if os.path.basename(path) == "manifest.csv" else path
    found = {}
    for tier, name in TIER_FOLDERS.items():
        places = [os.path.join(folder, "tasks", name), os.path.join(folder, name)]
        for place in [folder] if os.path.basename(folder) == name else places:
            head = sniff(manifest := os.path.join(place, "manifest.csv")).lower()
            if b"instance_id" in head and b"label" in head:
                found[tier] = manifest
                break
    return found


def _splits_path(manifest: str) -> str:
    return os.path.normpath(os.path.join(manifest, os.pardir, os.pardir, os.pardir, "splits.csv"))


def _splits(manifest: str, on_problem: OnProblem) -> dict[str, str] | None:
    """The split of each template; None if that cannot be read."""
    rows = _rows(_splits_path(manifest), "template", on_problem)
    return {row["template"]: row.get("split", "").lower() for row in rows} or None


def _rows(path: str, key: str, on_problem: OnProblem) -> Iterator[dict[str, str]]:
    """The rows that have a `key`. A spreadsheet may have changed the separator, the case or the first lines."""
    try:
        text = read_text(path)
        for separator in ",;\t":
            lines = (
                [cell.strip() for cell in line] for line in csv.reader(io.StringIO(text, None), delimiter=separator)
            )
            headers = ([cell.lower() for cell in line] for line in lines)
            if header := next((names for names in headers if key in names), None):
                rows = (dict(zip(header, line, strict=False)) for line in lines)
                yield from (row for row in rows if row.get(key))
                return
        on_problem(Problem(path, f"no column is named {key}"))
    except UnreadableError as error:
        on_problem(problem_of(error))
    except csv.Error as error:
        on_problem(Problem(path, f"not valid CSV: {error}"))


def _yaml_facts(folder: str, on_problem: OnProblem) -> dict[str, Any]:
    def load(name: str, wanted_word: str = "") -> dict[str, Any]:
        path = os.path.join(folder, name)
        try:
            # Parsing YAML is most of the cost of a bank, and few tasks mention signing.
            return as_dict(load_yaml(path)) if not wanted_word or wanted_word in read_text(path) else {}
        except UnreadableError as error:
            on_problem(problem_of(error))
            return {}

    steps = [as_dict(step) for step in as_list(load("setup.yaml").get("steps"))]
    real, plain = ({str(step[key]) for step in steps if step.get(key)} for key in ("deploy_real", "deploy"))
    oracle = load("oracle.yaml")
    clauses = map(as_dict, (*as_list(oracle.get("goal")), *as_list(oracle.get("invariants"))))
    progress = oracle.get("progress_allowed")
    return {
        "signing": load("public.yaml", "signing").get("signing") is True,
        "code_cluster": "+".join(sorted(real or plain)),
        "has_oracle": bool(oracle),
        "allows_progress": progress is True or bool(as_list(progress)),
        "signature_clauses": [str(clause.get("id")) for clause in clauses if clause.get("kind") in _SIGNATURE_KINDS],
        "pair_types": {
            str(pair): as_dict(value).get("pair_type") for pair, value in as_dict(oracle.get("pairs")).items()
        },
    }


def _task(instance_id: str, tiers: dict[str, dict[str, Any]]) -> Task:
    details, descriptions = {}, []
    for tier, facts in tiers.items():
        row = facts.pop("row")
        pairs = _items(row.get("pair_ids"))
        details[tier] = facts | {
            **{key: row.get(key) for key in ("template", "family", "label", "pair_ids")},
            "authors": _items(row.get("proposed_by")),
            "pairs": pairs,
            "pair_types": [str(facts["pair_types"].get(pair) or "unknown") for pair in pairs],
        }
        descriptions.append(
            {
                **{key: row.get(key) for key in ("label", "template", "family", "standards")},
                **{key: facts[key] for key in ("split", "in_full_run", "signing", "code_cluster")},
                "tier": tier,
                "author": ";".join(details[tier]["authors"]),
                "pairs": ";".join(pairs),
                "pair_type": ";".join(details[tier]["pair_types"]),
            }
        )
    agreed = {
        key: value
        for key, value in descriptions[0].items()
        if value not in (None, "") and all(other[key] == value for other in descriptions)
    }
    label, tier_name = agreed.pop("label", None), agreed.pop("tier", None)
    return Task(instance_id, BENCHMARK, label, tier_name, to_json(agreed), to_json(details))


def _items(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(";") if item.strip()]
