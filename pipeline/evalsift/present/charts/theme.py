"""The look of every chart. It is all in the chart's `config`, where Altair's `configure_*` methods can change it.

A layer names a style or a range of colours, and never a colour. Data takes its colours from the range `category`, or
in a heatmap from `heatmap`.
"""

import json
from typing import Any

from evalsift.present.charts.canvas import Canvas, Drawing

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the first is bundled with the renderer


def config(canvas: Canvas, theme: dict[str, str], drawing: Drawing) -> dict[str, Any]:
    """`theme` is one of `palette.THEMES`."""
    size, options = canvas.size, canvas.options
    font, ink, muted, background = size.font, theme["ink"], theme["muted"], theme["background"]
    hair = font / 12
    type_sizes = {"labelFontSize": font, "titleFontSize": font, "labelColor": ink, "titleColor": ink}
    type_sizes |= {"titleFontWeight": "normal"}
    # In a narrow chart, a legend needs the room under the names too.
    legends = {
        "anchor": "middle" if size.is_wide else "end",
        "offset": font * 0.7,
        "direction": "vertical",
        "center": True,
    }
    return {
        # Without a font that it has, the renderer draws no text at all.
        "font": f"{options.font}, {FONT}" if options.font else FONT,
        "background": background,
        "padding": size.padding,
        "view": {"stroke": None},
        "range": {
            "category": [theme.get(colour, colour) for colour in drawing.colours or ["score"]],
            "heatmap": [theme[f"{drawing.ramp} ramp {step}"] for step in range(3)],
        },
        "text": {"fontSize": font, "color": ink, "baseline": "middle", "lineBreak": "\n", "lineHeight": font * 1.1},
        "point": {"size": font**2 * 0.45, "strokeWidth": font / 9, "filled": True, "opacity": 1},
        "line": {"strokeWidth": font / 6},
        "style": {
            "heading": {"fontWeight": "bold"},
            "remark": {"fontStyle": "italic"},
            "inverse": {"color": background},
            "guide": {"color": theme["grid"], "strokeWidth": hair},
            "reference": {"color": muted, "strokeWidth": hair, "strokeDash": [font / 3, font / 4]},
            "interval": {"strokeWidth": font / 7},
            "whisker": {"color": theme["faint"], "strokeWidth": font / 10},
            "band": {"color": theme["faint"], "strokeWidth": font * 0.8, "opacity": 0.6},
            "trace": {"color": theme["score"], "strokeWidth": font / 9},
            "backdrop": {"color": theme["faint"], "strokeWidth": font / 14, "opacity": 0.55},
            "outlined": {"stroke": ink, "strokeWidth": font / 16},
            "edged": {"stroke": ink, "strokeWidth": font / 40},
            "hollow": {"color": background, "stroke": ink, "strokeWidth": font / 24},
            "tile": {"stroke": background, "strokeWidth": font / 14},
        },
        "axis": type_sizes
        | {"gridColor": theme["grid"], "domainColor": muted, "tickColor": muted, "tickSize": font / 3}
        | {"gridWidth": hair, "domainWidth": hair, "tickWidth": hair, "labelFlush": False},
        "legend": type_sizes
        | {"orient": "bottom", "offset": font * 0.7, "labelLimit": 0, "titleLimit": 0, "symbolSize": font**2 * 0.6}
        | {"columnPadding": font, "rowPadding": font / 4, "labelOffset": font / 3, "symbolBaseStrokeColor": muted}
        | {"gradientLength": font * 10, "gradientThickness": font * 0.7}
        | {"layout": {"expr": json.dumps({"bottom": legends})}},
        "header": {"labelFontSize": font, "labelColor": ink, "labelLimit": 0},
        "title": {"anchor": "start", "color": ink, "offset": font * 0.7, "subtitleColor": muted, "fontSize": font}
        | {"subtitleFontSize": font, "subtitleLineHeight": font * 1.25, "subtitlePadding": font / 2},
    }
