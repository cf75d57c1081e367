"""What an author chooses about a figure or a table, in a call, on the command line or under `[charts]`."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from evalsift.errors import UsageError
from evalsift.present.palette import THEMES
from evalsift.store.settings import Section
from evalsift.wording import suggest

WIDTHS = {"screen": 940.0, "phone": 358.0, "one-column": 3.25 * 72, "two-column": 6.75 * 72}
_POINTS = {"in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 1, "px": 1}
_NARROWEST, _WIDEST = 144, 4_000


class Options(Section, frozen=True):
    """`docs/recipes/paper.md` describes each. `note` is by default true on a screen and false in print."""

    width: str = "screen"
    top: int | None = None
    systems: list[str] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    colors: dict[str, str] = field(default_factory=dict)
    domain: tuple[float, float] | None = None
    note: bool | None = None
    theme: str = "light"
    font: str | None = None
    font_size: Annotated[float, Meta(ge=4, le=48)] | None = None

    @property
    def points(self) -> float:
        """The width, in points or pixels."""
        if self.width in WIDTHS:
            return WIDTHS[self.width]
        length = re.fullmatch(rf"([0-9]+(?:\.[0-9]+)?) ?({'|'.join(_POINTS)})", self.width)
        if length and _NARROWEST <= (points := float(length[1]) * _POINTS[length[2]]) <= _WIDEST:
            return points
        raise UsageError(
            f"There is no width {self.width!r}. Use {', '.join(WIDTHS)}, or a length from 2in up, as in 5.5in or 14cm."
        )

    @property
    def is_for_screen(self) -> bool:
        return self.width in ("screen", "phone") or self.width.endswith("px")


NAMES = Options.__struct_fields__


def chosen(*layers: Mapping[str, Any], where: str = "the options") -> Options:
    """The options, checked. A later layer wins, except that colours add up. A value of None was not given."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if key == "colors" and isinstance(value, Mapping):
                values[key] = values.get(key, {}) | dict(value)
            elif value is not None:
                values[key] = _shaped(key, value)
    try:
        options = msgspec.convert(values, Options, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"In {where}: {str(error).replace('$.', '')}.") from error
    if options.top is not None and options.top < 1:
        raise UsageError(f"--top takes a number from 1 up, not {options.top}.")
    if options.theme not in THEMES:
        raise UsageError(f"There is no theme {options.theme!r}. Use {' or '.join(THEMES)}.")
    if options.domain and not -1e300 < options.domain[0] < options.domain[1] < 1e300:
        raise UsageError("--domain takes the axis's low end and then its high end, as in 0.3,0.7.")
    options.points  # noqa: B018  # refuses a bad width
    return options


def configured(section: Mapping[str, Any], charts: Iterable[str], chart: str | None = None) -> dict[str, Any]:
    """The keys of `[charts]`, and over them those of `[charts.CHART]`."""
    known = [*NAMES, *charts]
    for key, value in section.items():
        if key not in known:
            raise UsageError(f"In evalsift.toml: [charts] has no key {key!r}.{suggest(key, known)}")
        if key not in NAMES and not isinstance(value, dict):
            raise UsageError(f"In evalsift.toml: give the options of the {key} chart under [charts.{key}].")
    shared = {key: value for key, value in section.items() if key in NAMES}
    own: dict[str, Any] = section.get(chart or "", {})
    colors = chosen(shared, {key: own[key] for key in own if key in NAMES}, where="[charts] of evalsift.toml").colors
    return shared | own | {"colors": colors}


def _shaped(key: str, value: Any) -> Any:
    if isinstance(value, str):
        return [value] if key in ("systems", "order") else value.split(",") if key == "domain" else value
    return list(value) if key in ("systems", "order", "domain") and isinstance(value, Iterable) else value
