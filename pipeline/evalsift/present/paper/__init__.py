"""Everything that a paper needs, in one folder. The same store gives the same bytes, PDFs aside."""

import json
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import polars as pl

from evalsift.analyze.home_folders import without_home
from evalsift.analyze.session import Session
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import charts, formats, latex, provenance
from evalsift.present.charts import files
from evalsift.present.charts.canvas import NothingToDrawError
from evalsift.present.options import Options, chosen, configured
from evalsift.present.paper import earlier, floats, macros, methods, wanted
from evalsift.present.paper.wanted import Wanted
from evalsift.present.scope import Scope
from evalsift.present.tables import TABLES, Table, printed
from evalsift.store import atomic

WIDTHS = ("one-column", "two-column")
_MAX_ROWS = 2_000
_MAX_GROUPS = 150
_PAGE_HEIGHT_PT = 8.5 * 72
_DEFAULTS = {"width": "two-column"}
_PREAMBLE = Template(r"""\documentclass[$columns]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{${width}bp}\setlength{\columnsep}{0.25in}\setlength{\oddsidemargin}{${margin}bp}
\setlength{\textheight}{9.4in}\setlength{\topmargin}{-0.8in}
\input{numbers}
\begin{document}
{\raggedright\setlength{\parskip}{1ex}\input{methods}\par}
""")


def export(
    session: Session,
    out: Path,
    figures: Wanted = None,
    tables: Wanted = None,
    labels: str | Path | None = None,
    **given: Any,
) -> list[Path]:
    """Write every figure and table that there is data for, or only those named, with the methods and provenance.

    `given` has the scope and the `Options` of all that have none of their own. `labels` is an audit's sheet.
    """
    scope = Scope(session).taking(given)
    given = {key: value for key, value in given.items() if value is not None}
    shared = _DEFAULTS | configured(session.snapshot.settings.charts, charts.CHARTS) | given
    options = _for_print(shared)
    named = {"figure": wanted.parsed(figures, "figure", charts.CHARTS), "table": wanted.parsed(tables, "table", TABLES)}
    if not scope.summary["has_trials"]:
        raise EvalsiftError(f"There is nothing to export: {_why_no_trials(scope)}.")
    drawn, made = [], []
    for kind, name, own, is_named in wanted.items(scope, named):
        inner = scope.taking(own)
        if kind == "figure":
            _for_print(shared | {key: own[key] for key in own if key == "width"})
            with suppress(*[NothingToDrawError] * (not is_named)):
                drawn.append(charts.authored(inner, name, given | own, _DEFAULTS | {"top": _MAX_GROUPS}))
        elif (table := printed(inner, name, its := _for_print(shared | own), _MAX_ROWS)).shown.height:
            made.append((table, its))
        elif is_named:
            raise EvalsiftError(f"The {name} table has no rows for these trials.")
    paragraphs = methods.paragraphs(scope, str(labels) if labels else None)
    texts = {
        "methods.md": "\n\n".join(map(formats.markdown_text, paragraphs)) + "\n",
        "methods.tex": "\n\n".join(map(latex.prose, paragraphs)) + "\n",
        "numbers.tex": macros.definitions(scope),
    }

    with atomic.exporting(out) as folder:
        pictures = []
        for figure in drawn:
            names = [f"figures/{figure.name}{suffix}" for suffix in (".pdf", ".svg", ".png")]
            files.save(files.as_altair(figure.spec), *(folder / name for name in names))
            if is_tall := files.height(folder / f"figures/{figure.name}.svg") > _PAGE_HEIGHT_PT:
                session.snapshot.warn(f"The {figure.name} figure is taller than a page. Use --top or --where.")
            pictures += names
            texts[f"figures/{figure.name}.csv"] = _csv(figure.data)
            texts[f"figures/{figure.name}.tex"] = _figure_float(figure, is_tall)
        for each in made:
            texts |= _table_files(*each)
        if any("{[}U+" in text for name, text in texts.items() if name.endswith(".tex")):
            session.snapshot.warn("Characters that pdflatex lacks are spelt as in [U+4E2D]. [aliases] can rename them.")
        texts["preview.tex"] = _preview([name for name in texts if name.endswith(".tex") and "/" in name], options)
        for name, text in texts.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode(errors="backslashreplace"))
        written = sorted([*pictures, *texts, "provenance.json"])
        record = provenance.record(scope, wanted.command(scope, named, given | {"labels": labels and str(labels)}))
        record |= {"charts": scope.session.snapshot.settings.charts, "files": written}
        record = json.loads(
            without_home(json.dumps(record | {"sha256": earlier.digests(folder, written)}, default=str))
        )
        record = earlier.settle(out, record, session.snapshot.warn)
        (folder / "provenance.json").write_bytes(json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n")
    return [out / name for name in written]


def _preview(floats: list[str], options: Options) -> str:
    """A page of two columns of 3.25 inches, or else of one column as wide as the author asked."""
    is_standard = options.width in WIDTHS
    width = Options("two-column").points if is_standard else options.points
    layout = {
        "columns": "twocolumn" if is_standard else "onecolumn",
        "width": f"{width:g}",
        "margin": f"{234 - width / 2:g}",
    }
    # LaTeX holds back only so many floats.
    inputs = [f"\\input{{{name}}}\n" + "\\clearpage\n" * (index % 8 == 7) for index, name in enumerate(floats)]
    return _PREAMBLE.substitute(layout) + "".join(inputs) + "\\end{document}\n"


def _why_no_trials(scope: Scope) -> str:
    [(n_counted,)] = scope.session.rows("select count(*) from trials")
    if n_counted:
        return "--where keeps no trial"
    reasons = scope.session.rows("select reason, count(*) from uncounted_trials group by all order by all")
    named = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in reasons)
    return f"no trial is counted ({named}; see `uncounted_trials`)" if reasons else "the store holds no trial"


def _for_print(given: dict[str, Any]) -> Options:
    if (options := chosen(given)).is_for_screen:
        raise UsageError(f"There is no width {options.width!r} for a paper. Use {', '.join(WIDTHS)} or a length.")
    return options


def _figure_float(figure: charts.Figure, is_tall: bool) -> str:
    environment, beside = floats.environment("figure", figure.width), rf"\CurrentFilePath/{figure.name}.pdf"
    size = r"height=0.85\textheight,width=\linewidth,keepaspectratio" if is_tall else r"width=\linewidth"
    lines = [
        rf"\begin{{{environment}}}[tp]",
        # The picture lies beside this file. A LaTeX from before 2020 cannot say where that is.
        rf"\providecommand\CurrentFilePath{{}}\def\picturefile{{figures/{figure.name}.pdf}}",
        rf"\IfFileExists{{{beside}}}{{\edef\picturefile{{{beside}}}}}{{}}",
        rf"\centering\includegraphics[{size}]{{\picturefile}}",
        rf"\caption{{{latex.prose(figure.caption)}}}\label{{fig:{figure.name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _table_files(made: Table, options: Options) -> dict[str, str]:
    markdown = f"{formats.markdown_table(made.columns)}\n{formats.markdown_text(made.caption)}\n"
    texts = {"tex": floats.fitted_table(made, options.points), "md": markdown, "csv": _csv(made.data)}
    return {f"tables/{made.name}.{suffix}": text for suffix, text in texts.items()}


def _csv(frame: pl.DataFrame) -> str:
    # The last digits of a sum of floats change from run to run.
    return formats.render(frame.with_columns(pl.selectors.float().round(9) + 0.0), "csv")
