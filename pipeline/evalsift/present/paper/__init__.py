"""Everything that a paper needs, in one folder. The same store gives the same bytes, PDFs aside."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from evalsift.analyze.session import Session
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import charts, formats, latex, outline, provenance
from evalsift.present.charts import files
from evalsift.present.charts.canvas import NothingToDrawError
from evalsift.present.charts.theme import SIZES
from evalsift.present.paper import floats, methods
from evalsift.present.scope import Scope
from evalsift.present.tables import TABLES, Table, table
from evalsift.store import atomic
from evalsift.wording import suggest

WIDTHS = ("one-column", "two-column")
_MAX_ROWS = 2_000
_MAX_GROUPS = 150
_PAGE_HEIGHT_PT = 8.5 * 72
_PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{6.75in}\setlength{\columnsep}{0.25in}\setlength{\oddsidemargin}{-0.125in}
\setlength{\textheight}{9.4in}\setlength{\topmargin}{-0.8in}
\begin{document}
{\raggedright\setlength{\parskip}{1ex}\input{methods}\par}
"""


def export(
    session: Session,
    out: Path,
    *,
    width: str = "two-column",
    figures: str | Sequence[str] | None = None,
    tables: str | Sequence[str] | None = None,
    top: int | None = None,
    by: str | Sequence[str] | None = None,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
) -> list[Path]:
    """Write every figure and table that there is data for, or only those named, with the methods and provenance."""
    scope = Scope.of(session, by, policy, weight, where)
    if width not in WIDTHS:
        raise UsageError(f"There is no width {width!r} for a paper. Use {' or '.join(WIDTHS)}.")
    named = {"figure": _names(figures, "figure", list(charts.CHARTS)), "table": _names(tables, "table", list(TABLES))}
    if not scope.summary["has_trials"]:
        raise EvalsiftError(f"There is nothing to export: {_why_no_trials(scope)}.")
    is_whole = not any(named.values())
    entries = [
        entry for entries in outline.outline(scope).values() for entry in entries if entry.is_in_paper and is_whole
    ]
    figure_names = named["figure"] or [entry.name for entry in entries if entry.kind == "chart"]
    drawn = list(_figures(scope, figure_names, width, _MAX_GROUPS if top is None else top, is_whole))
    table_names = named["table"] or [entry.name for entry in entries if entry.kind == "table"]
    made = [table(scope, name, _MAX_ROWS, top) for name in table_names]
    paragraphs = methods.paragraphs(scope)
    if not is_whole and (empty := [each.name for each in made if each.data.is_empty()]):
        raise EvalsiftError(f"The {empty[0]} table has no rows for these trials.")
    made = [each for each in made if each.data.height]

    texts = {
        "methods.md": "\n\n".join(map(formats.markdown_text, paragraphs)) + "\n",
        "methods.tex": "\n\n".join(map(latex.escape, paragraphs)) + "\n",
    }
    pictures = []
    for figure in drawn:
        paths = [out / "figures" / f"{figure.name}{suffix}" for suffix in (".pdf", ".svg", ".png")]
        is_tall = files.save(figure.chart, *paths) > _PAGE_HEIGHT_PT
        if is_tall:
            session.snapshot.warn(f"The {figure.name} figure is taller than a page. Narrow it with --top or --where.")
        pictures += paths
        texts[f"figures/{figure.name}.csv"] = _csv(figure.data)
        texts[f"figures/{figure.name}.tex"] = _figure_float(figure, width, is_tall)
    for each in made:
        texts |= _table_files(each, width)
    parts = [f"\\input{{{name}}}\n" for name in texts if name.endswith(".tex") and "/" in name]
    texts["preview.tex"] = _PREAMBLE + "".join(parts) + "\\end{document}\n"

    written = sorted([*pictures, *(out / name for name in (*texts, "provenance.json"))])
    record = provenance.record(scope, _command(scope, width, named, top))
    record["files"] = [path.relative_to(out).as_posix() for path in written]
    texts["provenance.json"] = json.dumps(record, indent=2, ensure_ascii=False, default=str) + "\n"
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        atomic.write_bytes(out / name, text.encode(errors="backslashreplace"))
    return written


def _why_no_trials(scope: Scope) -> str:
    [(n_counted,)] = scope.session.rows("select count(*) from trials")
    if n_counted:
        return "--where keeps no trial"
    reasons = scope.session.rows("select reason, count(*) from uncounted_trials group by all order by all")
    named = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in reasons)
    return f"no trial is counted ({named}; see `uncounted_trials`)" if reasons else "the store holds no trial"


def _names(given: str | Sequence[str] | None, kind: str, known: list[str]) -> list[str]:
    listed = [given] if isinstance(given, str) else given or []
    names = [name.strip().replace("_", "-") for entry in listed for name in entry.split(",")]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no {kind} {name!r}.{suggest(name, known)} Use {', '.join(known)}.")
    return list(dict.fromkeys(names))


def _figures(scope: Scope, names: list[str], width: str, top: int, may_skip: bool) -> Iterator[charts.Figure]:
    for name in names:
        try:
            yield charts.figure(scope, name, width, top)
        except NothingToDrawError:
            if not may_skip:
                raise


def _figure_float(figure: charts.Figure, width: str, is_tall: bool) -> str:
    environment = "figure*" if width == "two-column" else "figure"
    size = r"height=0.85\textheight,width=\linewidth,keepaspectratio" if is_tall else r"width=\linewidth"
    lines = [
        rf"\begin{{{environment}}}[tp]",
        rf"\centering\includegraphics[{size}]{{figures/{figure.name}.pdf}}",
        rf"\caption{{{latex.escape(figure.caption)}}}\label{{fig:{figure.name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _table_files(made: Table, width: str) -> dict[str, str]:
    header, is_numeric = [each.header for each in made.columns], [each.is_numeric for each in made.columns]
    rows = list(zip(*(each.texts for each in made.columns), strict=True))
    tex = floats.fitted_table(header, rows, is_numeric, made.caption, f"tab:{made.name}", SIZES[width].width)
    markdown = f"{formats.markdown_table(header, rows, is_numeric)}\n{formats.markdown_text(made.caption)}\n"
    return {
        f"tables/{made.name}.{suffix}": text
        for suffix, text in (("tex", tex), ("md", markdown), ("csv", _csv(made.data)))
    }


def _csv(frame: pl.DataFrame) -> str:
    # The last digits of a sum of floats change from run to run.
    return formats.render(frame.with_columns(pl.selectors.float().round(9) + 0.0), "csv")


def _command(scope: Scope, width: str, named: dict[str, list[str]], top: int | None) -> str:
    options = {"width": width, "policy": scope.policy, "weight": scope.weight, "by": ",".join(scope.by)}
    given = [*options.items(), ("where", scope.where), ("top", top)]
    given += [(kind, name) for kind, names in named.items() for name in names]
    words = [word for key, value in given if value is not None for word in (f"--{key}", str(value))]
    return shlex.join(["evalsift", "export", "paper", "--out", "DIR", *words])
