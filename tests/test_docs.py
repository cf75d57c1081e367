"""The manual's examples run, the generated references are current, and every link leads somewhere."""

import ast
import io
import re
import runpy
import shlex
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evalsift.present.charts import CHARTS
from support import EXAMPLES, REPOSITORY, cli

pytestmark = pytest.mark.slow

DOCS = REPOSITORY / "docs"


def run_examples(page):
    """Run a page's `console` and `python` blocks in order, and return how many commands there were."""
    n_commands = 0
    for language, block in re.findall(r"```(console|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(block, {})
        for command, shown in re.findall(r"^\$ evalsift (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            outcome = cli(*shlex.split(command, comments=True))
            assert outcome.code == 0, outcome.err
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("...\n"))
            assert re.fullmatch(pattern, " ".join(outcome.out.split())), f"{command}\n{outcome.out}"
            n_commands += 1
    return n_commands


def test_the_examples_run_and_print_what_is_shown(monkeypatch):
    """The pages share one store, which the first builds."""
    Path("data").symlink_to(REPOSITORY / "data")
    monkeypatch.setenv("COLUMNS", "110")
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    pages = (REPOSITORY / "README.md", DOCS / "tutorial.md", DOCS / "concepts.md", DOCS / "recipes" / "paper.md")
    assert sum(map(run_examples, pages)) >= 12


def test_every_chart_has_a_small_picture():
    pictures = re.findall(r"\]\((images/.+?)\)", (DOCS / "gallery.md").read_text(encoding="utf-8"))
    assert pictures == [f"images/{name}.svg" for name in CHARTS]
    assert all((DOCS / picture).stat().st_size < 60_000 for picture in pictures)


def requirements():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return list(map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())))


def test_every_package_that_is_imported_is_a_dependency():
    """One that is merely left over in this environment would be missing from a user's."""
    trees = (ast.parse(path.read_bytes()) for path in (REPOSITORY / "pipeline").rglob("*.py"))
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    by_python_version = {"compression", "backports"}
    imported = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - by_python_version
    declared = {canonicalize_name(name) for each in requirements() for name in (each.name, *each.extras)}
    providers = packages_distributions()
    assert not {name for name in imported if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))}


def test_the_lock_file_pins_every_dependency_and_names_no_place():
    lock = (REPOSITORY / "requirements-dev.txt").read_text(encoding="utf-8")
    pinned = dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.MULTILINE))
    for needed in requirements():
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


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md")):
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"
