"""The chart of what agents did inside the watched directories."""

import polars as pl

from evalsift.present.charts.canvas import Canvas, Drawing, require
from evalsift.present.charts.grid import heatmap
from evalsift.present.charts.layers import Axis

_COLUMNS = {
    "contact_rate": "any contact",
    "list_rate": "listed",
    "read_rate": "read",
    "write_rate": "wrote",
    "delete_rate": "deleted",
}


def file_activity(canvas: Canvas) -> Drawing:
    report = canvas.report("file-activity")
    groups = canvas.placed(report, "n_recorded", "n_unclear", *_COLUMNS)
    known = groups.drop_nulls("contact_rate")
    require(known, "no directory is watched, or no log shows what the agent did. Name one with --watch")
    known = known.with_columns(name=pl.format("{} (n = {})", "name", "n_recorded"))
    cells = pl.concat(known.with_columns(share=rate, column=pl.lit(name)) for rate, name in _COLUMNS.items())
    cells = cells.sort("group", maintain_order=True)
    note = "Shares are of the n trials whose log shows what the agent did, none being left out."
    if n_unclear := known["n_unclear"].sum():
        note += f" They are lower bounds, since contact is unclear in {n_unclear:,} of the trials."
    if n_unknown := groups.height - known.height:
        note += f" Left off, with no such log: {n_unknown:,}."
    chart = heatmap(canvas.size, cells, list(_COLUMNS.values()), Axis("Share of trials"))
    return Drawing(chart, report, known, note, ramp="part", terms="")
