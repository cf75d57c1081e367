"""The notebooks run from top to bottom, and their stored outputs are fit to read."""

import re

import pytest

from support import REPOSITORY

pytestmark = pytest.mark.slow

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
NOTEBOOKS = sorted((REPOSITORY / "notebooks").glob("*.ipynb"))
EACH = pytest.mark.parametrize("path", NOTEBOOKS, ids=[path.stem for path in NOTEBOOKS])


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def figures(cells):
    """The rates and amounts in the tables."""
    tables = (output.get("data", {}).get("text/html", "") for output in outputs(cells))
    return re.findall(r"\d\.\d+", " ".join(tables))


@EACH
def test_a_notebook_asks_shows_and_answers_and_names_no_folder(path):
    cells = nbformat.read(path, 4).cells
    assert cells[0].source.splitlines()[0].endswith("?") and "## Answer" in cells[-1].source
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs(cells)) and figures(cells)
    assert path.stat().st_size < 150_000
    texts = [output.get("text") or output.data.get("text/plain", "") for output in outputs(cells)]
    assert not re.search(r"/(home|Users|root|notebooks)/", " ".join(texts))


def test_running_them_gives_the_tables_that_they_are_stored_with(tmp_path):
    """They share a kernel, to save time, but no names. If this fails, run docs/pictures.py and reread their prose."""
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "data").symlink_to(REPOSITORY / "data")
    whole, reset = nbformat.v4.new_notebook(), nbformat.v4.new_code_cell
    whole.cells = [cell for path in NOTEBOOKS for cell in (reset("%reset -f"), *nbformat.read(path, 4).cells)]
    for number, cell in enumerate(whole.cells):
        cell.id = str(number)
    stored = figures(whole.cells)
    place = {"metadata": {"path": str(tmp_path / "notebooks")}}
    nbclient.NotebookClient(whole, timeout=300, resources=place).execute()
    assert len(NOTEBOOKS) == 4 and figures(whole.cells) == stored
