"""How large a chart and its type are, and how much room a text takes."""

import functools
import re
import unicodedata
from dataclasses import dataclass

from evalsift.present.options import Options
from evalsift.wording import one_line

_NARROW_SCREEN, _NARROW_COLUMN = 600, 300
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

    @classmethod
    def of(cls, options: Options) -> "Size":
        width = options.points
        if options.is_for_screen:  # a browser may substitute a wider font
            font = options.font_size or (12.0 if width > _NARROW_SCREEN else 11.0)
            return cls(width, font, has_title=True, slack=1.1, padding=8 if width > _NARROW_SCREEN else 4)
        font = options.font_size or (8.0 if width > _NARROW_COLUMN else 7.0)
        return cls(width, font, slack=1.1 if options.font else 1)

    @property
    def is_wide(self) -> bool:
        return self.inner > 45 * self.font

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
