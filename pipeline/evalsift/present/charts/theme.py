"""The one look of every chart. Colours that share a chart differ in lightness too, so greyscale loses nothing."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from evalsift.present.palette import BLAME_COLOURS, GRID, INK, MUTED
from evalsift.wording import one_line

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the first is bundled with the renderer
FITTED = alt.AutoSizeParams(type="fit-x", contains="content")
SPLIT_LINES = r"split(datum.label, '\n')"
_ALTAIR_MAX_ROWS = 5_000
_EM_WIDTHS = {
    **dict.fromkeys("ijl'|", 0.23),
    **dict.fromkeys("ftI .,:;/![]\\", 0.28),
    **dict.fromkeys("r-()*", 0.34),
    **dict.fromkeys("cksvxyzJ", 0.5),
    **dict.fromkeys("mMW%@…", 0.9),
    "w": 0.73,
}


@dataclass(frozen=True)
class Size:
    """A chart's whole width and its type size, in points. A chart for print leaves its title to the caption."""

    width: float
    font: float
    has_title: bool = False
    slack: float = 1
    padding: float = 2

    @property
    def inner(self) -> float:
        return self.width - 2 * self.padding

    def measure(self, text: str) -> float:
        """About how wide `text` is set, erring on the wide side."""
        return self.font * self.slack * _ems(text)

    def wrap(self, text: str, room: float, max_lines: int = 99) -> list[str]:
        """Lines that fit `room`. Too long a text loses its middle, since names tend to differ at their ends."""
        lines = [""]
        for piece in re.findall(r"[^ /_-]*[ /_-]+|[^ /_-]+", one_line(text)):
            for part in [piece] if self.measure(piece) <= room else piece:
                if lines[-1] and self.measure((lines[-1] + part).rstrip()) > room:
                    lines.append("")
                lines[-1] += part
        if len(lines) > max_lines:
            rest = "".join(lines[max_lines - 1 :])
            head, tail = rest[:100] if max_lines == 1 else "", rest[-200:]
            while head and self.measure(head) > room * 0.5:
                head = head[:-1]
            while tail and self.measure(f"{head}…{tail}") > room:
                tail = tail[1:]
            lines[max_lines - 1 :] = [f"{head}…{tail}"]
        return [line.strip() for line in lines]


@functools.lru_cache(maxsize=10_000)
def _ems(text: str) -> float:
    return sum(
        _EM_WIDTHS.get(char)
        or (1.0 if unicodedata.east_asian_width(char) in "WF" else 0.72 if char.isupper() else 0.57)
        for char in text
    )


SIZES = {
    "screen": Size(940.0, 12.0, has_title=True, slack=1.1, padding=8),  # a browser may substitute a wider font
    "one-column": Size(3.25 * 72, 7.0),
    "two-column": Size(6.75 * 72, 8.0),
}


def layer(frame: pl.DataFrame) -> alt.Chart:
    """A chart of `frame`, of any length."""
    frame = frame.with_columns(pl.selectors.float().round(9))  # sums differ in their last digits from run to run
    # Altair copies a list of rows each time that the chart is built on, but not a tuple.
    return alt.Chart(frame if frame.height <= _ALTAIR_MAX_ROWS else {"values": tuple(frame.to_dicts())})


def tooltips(*fields: str | alt.Tooltip) -> list[alt.Tooltip]:
    """Given a bare name for a channel, Altair hashes the schema of each of its classes to find the right one."""
    return [alt.Tooltip(field) if isinstance(field, str) else field for field in fields]


def legend(size: Size, labels: Sequence[str], **properties: Any) -> alt.Legend:
    """A legend under the chart, in as many columns as fit."""
    entry = max(map(size.measure, labels), default=0) + 3.2 * size.font
    fits = sum(size.measure(label) + 2.6 * size.font for label in labels) <= size.inner
    return alt.Legend(title=None, columns=0 if fits else max(1, int(size.inner // entry)), **properties)


def colour(field: str, colours: dict[str, str], size: Size, **properties: Any) -> alt.Color:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=legend(size, list(colours), **properties))


def blame_colour(size: Size, outcomes: Sequence[str] = tuple(BLAME_COLOURS)) -> alt.Color:
    return colour(
        "blame", {name: BLAME_COLOURS[name] for name in outcomes}, size, symbolType="square", symbolStrokeWidth=0
    )


def finished(chart: Any, size: Size, title: str, note: str, caption: str) -> alt.TopLevelMixin:
    """The chart in the theme, under its title and a note on how to read it."""
    font, lines = size.font, size.wrap(note, size.inner)
    heading = (
        alt.Title(title, subtitle=lines, fontSize=font * 1.25)
        if size.has_title
        else alt.Title(lines, fontSize=font, fontWeight="normal", color=MUTED, lineHeight=font * 1.2)
    )
    type_sizes = {"labelFontSize": font, "titleFontSize": font, "labelColor": INK, "titleFontWeight": "normal"}
    config = {
        "font": FONT,
        "background": "white",
        "padding": size.padding,
        "view": {"stroke": None},
        "text": {"fontSize": font, "color": INK, "lineBreak": "\n", "lineHeight": font * 1.1},
        "axis": type_sizes
        | {"gridColor": GRID, "domainColor": MUTED, "tickColor": MUTED, "titleColor": INK, "tickSize": font / 3}
        | {"gridWidth": font / 12, "domainWidth": font / 12, "tickWidth": font / 12},
        "legend": type_sizes
        | {"orient": "bottom", "offset": font * 0.7, "labelLimit": 0, "symbolSize": font**2 * 0.7}
        | {
            "columnPadding": font,
            "rowPadding": font / 4,
            "labelOffset": font / 3,
        },
        "header": {"labelFontSize": font, "labelColor": INK, "labelLimit": 0},
        "title": {"anchor": "start", "color": INK, "offset": font * 0.7, "subtitleColor": MUTED}
        | {"subtitleFontSize": font, "subtitleLineHeight": font * 1.25, "subtitlePadding": font / 2},
    }
    # `properties` and `configure` would each copy every layer twice.
    chart.title, chart.description, chart.config = heading, caption, config
    themed: alt.TopLevelMixin = chart
    return themed
