"""The colours of the charts and the report page, by what each stands for.

Colours that share a chart differ in lightness too, so greyscale loses nothing. Infrastructure stands furthest from the
background, since a few lost trials must be seen beside many fair ones.
"""

BLAME_COLOURS = {"passed": "#d9ece3", "model": "#9fbedd", "unknown": "#8b9097", "config": "#ad5410", "infra": "#6e0b1a"}


def _numbered(role: str, *colours: str) -> dict[str, str]:
    return {f"{role} {number}": colour for number, colour in enumerate(colours)}


THEMES = {
    "light": {
        "background": "#ffffff",
        "ink": "#1b2129",
        "muted": "#5d6670",
        "faint": "#b4bcc4",
        "grid": "#e4e7ea",
        "score": "#22384a",
        "scored": "#ebe8d8",
        **BLAME_COLOURS,
        **_numbered("score ramp", "#e8f1ec", "#6db89f", "#07483a"),
        # Parts of a whole that are not blames, so that no blame's colour means two things.
        **_numbered("part ramp", "#f6f4fa", "#b3a2d4", "#3b2363"),
        **_numbered("part", "#e0d9ee", "#b3a2d4", "#8468b3", "#52367f", "#1e1033"),
        # Systems that share a plot also differ in the shape of their points.
        **_numbered("series", "#0a58a8", "#d9730d", "#0b7a62", "#c76fa5", "#4a2a80", "#4aa6da", "#8a7f1a", "#b0243a"),
    },
    "dark": {
        "background": "#14181d",
        "ink": "#e6e9ec",
        "muted": "#a2abb5",
        "faint": "#56606b",
        "grid": "#2d343c",
        "score": "#c9dcec",
        "scored": "#3f3d2c",
        "passed": "#24403a",
        "model": "#3b6289",
        "unknown": "#7f858c",
        "config": "#f08f4f",
        "infra": "#ffd3d8",
        **_numbered("score ramp", "#1f2c29", "#2a7560", "#a9ecd4"),
        **_numbered("part ramp", "#252230", "#6a5499", "#e0d5f7"),
        **_numbered("part", "#382d52", "#5d4890", "#8b71c0", "#b9a7df", "#ece6f8"),
        **_numbered("series", "#6db3f7", "#f5a04a", "#4fcfae", "#eda3cf", "#b49bea", "#b5e3fa", "#d3c75a", "#f27587"),
    },
}
"""Each theme's colour for each role. `scored` is a trial that has a reward, but no pass mark to judge it by."""
