"""Turn a chart into an Altair object, and write it to a file with no network."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from evalsift.analyze.session import Session
from evalsift.errors import UsageError
from evalsift.present.charts import authored
from evalsift.present.charts.layers import Spec
from evalsift.present.scope import Scope
from evalsift.store import atomic

SUFFIXES = (".pdf", ".svg", ".png", ".json")
_PRINT_PPI = 300


def altair_chart(session: Session, name: str, **options: Any) -> alt.TopLevelMixin:
    """`options` are those of a `Scope`, of the chart's report, and of `Options`, over any in `evalsift.toml`."""
    chart: alt.TopLevelMixin = as_altair(authored(Scope(session).taking(options), name, options).spec)
    return chart


def as_altair(spec: Spec) -> Any:
    # Altair would otherwise check every part against its schema, which takes longer than all the rest.
    with debug_mode(False):
        if "mark" in spec:
            parts: Spec = spec | {"encoding": alt.FacetedEncoding(**spec["encoding"])}
            return alt.Chart(**parts)
        if "facet" in spec:
            return alt.FacetChart(**spec | {"spec": as_altair(spec["spec"])})
        key, kind = ("layer", alt.LayerChart) if "layer" in spec else ("vconcat", alt.VConcatChart)
        chart = kind(**{name: value for name, value in spec.items() if name != key})
        chart[key] = list(map(as_altair, spec[key]))  # given to the constructor, each would be copied and searched
        return chart


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"Cannot tell which format {path} should be. End it with {', '.join(SUFFIXES)}.")


def save(chart: alt.TopLevelMixin, *paths: Path, ppi: int = _PRINT_PPI) -> None:
    """Write the chart in the format of each path's suffix."""
    spec = chart.to_dict(validate=False)
    svg = functools.cache(lambda: _renumbered(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])))
    writers: dict[str, Callable[[], bytes]] = {
        ".svg": lambda: svg().encode(),
        ".pdf": lambda: vl_convert.svg_to_pdf(svg()),
        ".png": lambda: vl_convert.svg_to_png(svg(), ppi=ppi),
        ".json": lambda: json.dumps(spec, indent=1).encode(),
    }
    for path in paths:
        check_suffix(path)
        atomic.write_bytes(path, writers[path.suffix.lower()]())


def height(svg: Path) -> float:
    """In points."""
    return float(re.findall(rb'height="([0-9.]+)"', svg.read_bytes()[:1000])[0])


def _renumbered(svg: str) -> str:
    """The renderer numbers gradients and clips on from the process's earlier charts, which would change the bytes."""
    numbers: dict[str, int] = {}
    pattern = r'( id="|="url\(#)(gradient_|clip)([0-9]+)'
    return re.sub(pattern, lambda id: f"{id[1]}{id[2]}{numbers.setdefault(id[2] + id[3], len(numbers))}", svg)
