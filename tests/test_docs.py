"""The README's examples run, the generated references are current, and every link leads somewhere."""

import re
import runpy
import shlex
import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import EXAMPLES, REPOSITORY, cli

README = (REPOSITORY / "README.md").read_text(encoding="utf-8")
DOCS = REPOSITORY / "docs"


def test_the_readmes_examples_run_and_print_what_is_shown(monkeypatch):
    Path("data").symlink_to(REPOSITORY / "data")
    monkeypatch.setenv("COLUMNS", "110")
    examples = re.findall(r"^\$ evalsift (.*)\n((?:(?!\$ |```).*\n)*)", README, re.MULTILINE)
    assert len(examples) >= 5
    for command, shown in examples:
        outcome = cli(*shlex.split(command, comments=True))
        assert outcome.code == 0, outcome.err
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("...\n"))
        assert re.fullmatch(pattern, " ".join(outcome.out.split())), f"{command}\n{outcome.out}"
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})


def test_ci_runs_the_readmes_test_command():
    command = next(line for line in README.splitlines() if "pytest" in line)
    assert command in (REPOSITORY / ".ci" / "run").read_text().splitlines()


def test_the_lock_file_pins_every_dependency_and_names_no_place():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lock = (REPOSITORY / "requirements-dev.txt").read_text(encoding="utf-8")
    pinned = dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.MULTILINE))
    for needed in map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())):
        name = canonicalize_name(needed.name)
        assert name == "evalsift" or (name in pinned and pinned[name] in needed.specifier), f"{needed}: run make lock"
    assert "/" not in lock


def test_the_example_configuration_takes_effect(ingest):
    page = (DOCS / "configuration.md").read_text(encoding="utf-8")
    Path("evalsift.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    query = "select distinct benchmark, blame from trials where system like 'Pilot%' and cause = 'agent_timeout'"
    assert ingest(EXAMPLES / "harbor").sql(query).rows() == [("Shell Chores", "infra")]


def test_the_generated_references_are_current():
    for name, content in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert (DOCS / name).read_text(encoding="utf-8") == content, "run: make docs"


def test_every_link_leads_to_a_file():
    for page in (*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md")):
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_page_on_one_score_computes_it_by_hand():
    Path("data").symlink_to(REPOSITORY / "data")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "score.md").read_text(), re.DOTALL)), names)
    assert round(names["by_hand"], 3) == round(names["score"], 3) == 0.778
