"""The notebooks run from top to bottom, on the examples and on another store."""

import pytest

from support import REPOSITORY

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
NOTEBOOKS = sorted((REPOSITORY / "notebooks").glob("*.ipynb"))
ELSEWHERE = "on another store"


@pytest.fixture(scope="module")
def outputs(hostile, tmp_path_factory):
    """The outputs of each notebook, and of one on another store. They share a kernel, to save time, but no names."""
    folder = tmp_path_factory.mktemp("checkout")
    (folder / "notebooks").mkdir()
    (folder / "data").symlink_to(REPOSITORY / "data")
    cells = {path.stem: nbformat.read(path, 4).cells for path in NOTEBOOKS}
    cells[ELSEWHERE] = nbformat.read(NOTEBOOKS[3], 4).cells
    for name, each in cells.items():
        [store_cell] = [cell for cell in each if "parameters" in cell.metadata.get("tags", [])]
        assert len(store_cell.source.splitlines()) == 1
        if name == ELSEWHERE:
            store_cell.source = f"store = evalsift.open({str(hostile.path)!r})"
    whole = nbformat.v4.new_notebook()
    whole.cells = [cell for each in cells.values() for cell in (nbformat.v4.new_code_cell("%reset -f"), *each)]
    for number, cell in enumerate(whole.cells):
        cell.id = str(number)
    nbclient.NotebookClient(whole, timeout=300, resources={"metadata": {"path": str(folder / "notebooks")}}).execute()
    return {name: [output for cell in each for output in cell.get("outputs", [])] for name, each in cells.items()}


def test_the_notebooks_are_stored_without_outputs():
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert len(NOTEBOOKS) == 6
    assert not any(cell.outputs or cell.execution_count for cell in cells)


def test_every_notebook_runs_on_the_examples_and_draws(outputs):
    for name, each in ((path.stem, outputs[path.stem]) for path in NOTEBOOKS):
        assert [output.evalue for output in each if output.output_type == "error"] == [], name
        assert any("image/png" in output.get("data", {}) for output in each), name
    assert any("┆ infra ┆ timeout" in output.get("data", {}).get("text/plain", "") for output in outputs["2-triage"])


def test_one_changed_line_points_a_notebook_at_a_store_that_lacks_its_data(outputs):
    assert {output.ename for output in outputs[ELSEWHERE] if output.output_type == "error"} == {"NothingToDrawError"}
