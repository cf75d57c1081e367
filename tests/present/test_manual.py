"""The examples in the walkthrough and the page on figures run, and print what those pages show."""

import re
import shlex
from pathlib import Path

from evalsift.present.charts import CHARTS
from evalsift.present.tables import TABLES
from support import REPOSITORY, cli

FIGURES = (REPOSITORY / "docs" / "figures.md").read_text(encoding="utf-8")
WALKTHROUGH = (REPOSITORY / "docs" / "walkthrough.md").read_text(encoding="utf-8")


def test_the_examples_run_and_print_what_is_shown(monkeypatch):
    Path("data").symlink_to(REPOSITORY / "data")
    monkeypatch.setenv("COLUMNS", "110")
    blocks = re.findall(r"```(console|python)\n(.*?)```", WALKTHROUGH + FIGURES, re.DOTALL)
    assert len(blocks) >= 10
    for language, block in blocks:
        if language == "python":
            exec(block, {})
        for command, shown in re.findall(r"^\$ evalsift (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            outcome = cli(*shlex.split(command))
            assert outcome.code == 0, outcome.err
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("...\n"))
            assert re.fullmatch(pattern, " ".join(outcome.out.split())), f"{command}\n{outcome.out}"


def test_every_chart_has_a_small_picture():
    pictures = re.findall(r"\]\((images/.+)\)", (REPOSITORY / "docs" / "gallery.md").read_text(encoding="utf-8"))
    assert pictures == [f"images/{name}.svg" for name in CHARTS]
    assert all((REPOSITORY / "docs" / picture).stat().st_size < 60_000 for picture in pictures)


def test_every_chart_and_table_is_documented():
    assert re.findall(r"^\| `([a-z-]+)` \| [A-Zp]", FIGURES.partition("Every chart")[0], re.MULTILINE) == list(CHARTS)
    assert set(re.findall(r"`([a-z-]+)`", FIGURES.partition("The tables are")[2].partition("\n\n")[0])) == set(TABLES)
