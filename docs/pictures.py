"""Draw every chart for the manual, from the synthetic examples. Run it after a change to how a chart looks."""

import tempfile
from pathlib import Path

import evalsift
from evalsift.present.charts import CHARTS, files

DOCS = Path(__file__).parent
EXAMPLES = DOCS.parent / "data" / "examples"
OPTIONS = {
    "confusion": {"columns": "blame", "top": 2},
    "tier-labels": {"top": 2},
    "file-activity": {"watch": "/app", "working_directory": "/app"},
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = evalsift.ingest(EXAMPLES / "harbor", folder, tasks=EXAMPLES / "tasks.csv")
        for name in CHARTS:
            chart = store.chart(name, width="640px", note=False, **OPTIONS.get(name, {}))
            files.save(chart, DOCS / "images" / f"{name}.svg")
