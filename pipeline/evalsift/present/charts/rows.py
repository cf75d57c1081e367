"""The layout of charts with a row per system: names at the left, figures at the right, and headings between.

Positions are worked out here, in points, so that a chart is exactly as wide as asked whatever the names.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from evalsift.present.charts.theme import Size, layer
from evalsift.present.palette import GRID, INK, MUTED

_MANY_ROWS = 30
_NARROWEST_PLOT_EM = 11


class Rows:
    """`rows` has a `heading` and a `name` for each row. `figures` maps a column's header to its text in each row."""

    def __init__(
        self,
        size: Size,
        rows: pl.DataFrame,
        figures: Mapping[str, Sequence[str]] | None = None,
        *,
        spacing: float | None = None,
        header_lines: float = 0,
    ) -> None:
        self.size = size
        font, figures = size.font, figures or {}
        self.step = font * (spacing or (1.25 if rows.height > _MANY_ROWS else 1.7))
        self._texts: list[dict[str, Any]] = []

        widths = [
            max(map(size.measure, [*header.split("\n"), *texts])) + font * 0.8 for header, texts in figures.items()
        ]
        self.right = size.inner - (sum(widths) + font / 2 if widths else font * 1.5)
        room = min(size.inner * (0.5 if rows.height > _MANY_ROWS else 0.4), self.right * 0.62)
        names = _distinct_lines(size, rows["name"].to_list(), room)
        self.left = max(size.measure(line) for lines in names for line in lines) + font * 0.8
        # Where names beside the plot would leave it too narrow to read, each goes above its row.
        is_above = bool(figures) and self.right - self.left < _NARROWEST_PLOT_EM * font
        if is_above:
            names, self.left = _distinct_lines(size, rows["name"].to_list(), size.inner), font
            self.step = min(self.step, font * 1.2) if spacing is None else self.step

        y = self.top = font * 1.15 * max([header_lines, *(header.count("\n") + 1 for header in figures)])
        y += font * 0.3 if y else 0
        self.centres: list[float] = []
        self.heights: list[float] = []
        previous = ""
        for heading, lines in zip(rows["heading"], names, strict=True):
            if heading != previous:
                shares_line = figures and not self.centres and size.measure(heading) * 1.1 < self.right
                y += 0 if shares_line else font * (1.9 if self.centres else 1.3)
                words = size.wrap(heading, size.inner * 0.9, 3)
                y += font * 1.1 * (len(words) - 1)
                self._put(words, 0, y - font * (0.15 + 0.55 * len(words)), "heading")
            previous = heading
            if is_above:
                self._put(lines, 0, y + font * (0.6 + 0.55 * len(lines)), "name above")
                y += font * (0.45 + 1.1 * len(lines))
                height = self.step
            else:
                height = max(self.step, font * (1.1 * len(lines) + 0.3 * (len(lines) > 1)))
                self._put(lines, self.left - font * 0.8, y + height / 2, "name")
            self.centres.append(y + height / 2)
            self.heights.append(height)
            y += height
        self.height = y + font * 0.3

        edge = size.inner - sum(widths)
        for (header, texts), width in zip(figures.items(), widths, strict=True):
            edge += width
            lines = header.split("\n")
            self._put(lines, edge, self.top - font * 0.55 * len(lines), "header")
            for text, centre in zip(texts, self.centres, strict=True):
                self._put([text], edge, centre, "name")

    def at(self, frame: pl.DataFrame, row: str | None = None) -> pl.DataFrame:
        """`frame` with the `y` of each row: that of its position, or of the number in its column `row`."""
        index = frame[row] if row else pl.int_range(frame.height, eager=True)
        centres, heights = pl.Series(self.centres).gather(index), pl.Series(self.heights).gather(index)
        return frame.with_columns(y=centres, y_top=centres - heights / 2, y_bottom=centres + heights / 2)

    def x(self, field: str, title: str, domain: Sequence[float] = (0, 1), format: str = ".0%") -> alt.X:
        """The horizontal scale, between the names and the figures."""
        n_ticks = 5 if self.right - self.left > 16 * self.size.font else 2
        axis = alt.Axis(title=title, format=format, tickCount=n_ticks, grid=False, labelFlush=False)
        scale = alt.Scale(domain=list(domain), range=[self.left, self.right], nice=False)
        return alt.X(f"{field}:Q", scale=scale, axis=axis)

    def guides(self) -> alt.Chart:
        """A faint line along each row, to lead the eye from a name to its marks and figures."""
        lines = layer(pl.DataFrame({"y": self.centres})).mark_rule(color=GRID, strokeWidth=self.size.font / 12)
        guides: alt.Chart = lines.encode(y=pixels_down("y"), **fixed(x=self.left, x2=self.right))
        return guides

    def chart(self, *marks: Any) -> alt.LayerChart:
        styles: dict[str, dict[str, Any]] = {
            "heading": {"align": "left", "fontWeight": "bold", "color": INK},
            "name": {"align": "right", "color": INK},
            "name above": {"align": "left", "color": INK},
            "header": {"align": "right", "color": MUTED},
        }
        texts = pl.DataFrame(self._texts)
        layers = [
            layer(part.drop("style"))
            .mark_text(baseline="middle", **styles[str(style)])
            .encode(x=pixels_across("x"), y=pixels_down("y"), text=alt.Text("text:N"))
            for (style,), part in texts.group_by("style", maintain_order=True)
        ]
        return alt.LayerChart(layer=[*marks, *layers], width=self.size.inner, height=self.height)

    def _put(self, lines: Sequence[str], x: float, centre: float, style: str) -> None:
        y = centre - self.size.font * 0.55 * (len(lines) - 1)
        self._texts.append({"text": "\n".join(lines), "x": float(x), "y": y, "style": style})


def pixels_across(field: str) -> alt.X:
    return alt.X(f"{field}:Q", scale=None, axis=None)


def pixels_down(field: str) -> alt.Y:
    return alt.Y(f"{field}:Q", scale=None, axis=None)


def fixed(**positions: float) -> dict[str, Any]:
    """Channels that have one position, in points. Altair is far slower to find the class of an `alt.value`."""
    return {channel: getattr(alt, f"{channel.upper()}Value")(position) for channel, position in positions.items()}


def _distinct_lines(size: Size, names: list[str], room: float) -> list[list[str]]:
    """Each name on at most two lines, or on as many more as keep different names apart."""
    for max_lines in (2, 3, 5):
        wrapped = {name: size.wrap(name, room, max_lines) for name in set(names)}
        if len({tuple(lines) for lines in wrapped.values()}) == len(wrapped):
            break
    return [wrapped[name] for name in names]
