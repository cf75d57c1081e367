"""Where to put the names of a scatter plot's dots, so that none covers a dot or another name."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

import polars as pl

from evalsift.present.charts.size import Size

Point = tuple[float, float]
Box = tuple[float, float, float, float]
_DISTANCES = (0.5, 1.6, 3, 4.5)  # in heights of the type
_SCHEMA = {
    **dict.fromkeys(("text", "side"), pl.String),
    **dict.fromkeys(("x", "y", "x_dot", "y_dot", "x_name", "y_name"), pl.Float64),
    "is_far": pl.Boolean,
}


def placed(
    size: Size,
    wanted: Sequence[tuple[str, float, float]],
    dots: Sequence[Point],
    strokes: Sequence[Box],
    plot: Point,
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each name that found room, in points from the plot's top left. Names cross `strokes` only if they must.

    If any name finds none, all become letters, and their key is returned too; numbers would read as ranks. A name that
    `is_far` needs a line from its dot to (`x_name`, `y_name`).
    """
    room = max(plot[0] / 3, size.font * 13)
    names = _fitted(size, [(size.wrap(name, room, 3), x, y) for name, x, y in wanted], dots, strokes, plot)
    key = []
    if len(names) < len(wanted):
        keys = {_letter(index): each for index, each in enumerate(wanted)}
        names = _fitted(size, [([letter], x, y) for letter, (_, x, y) in keys.items()], dots, strokes, plot)
        drawn = {name[0] for name in names}
        room = plot[0] - size.font * 3
        key = [f"{letter}: {size.wrap(name, room, 1)[0]}" for letter, (name, _, _) in keys.items() if letter in drawn]
    return pl.DataFrame(names, _SCHEMA, orient="row"), key


def _letter(index: int) -> str:
    return ascii_uppercase[index % 26] * (index // 26 + 1)


def _fitted(
    size: Size,
    wanted: Sequence[tuple[list[str], float, float]],
    dots: Sequence[Point],
    strokes: Sequence[Box],
    plot: Point,
) -> list[tuple[object, ...]]:
    font, radius = size.font, size.font * 0.4
    taken: list[Box] = [(x - radius, y - radius, x + radius, y + radius) for x, y in dots]
    names: list[tuple[object, ...]] = []
    for lines, x, y in wanted:
        wide, tall = max(map(size.measure, lines)), len(lines) * font * 1.1
        others = [box for box in taken if not _covers(box, (x, y))]
        choices = []
        for step, distance in enumerate(_DISTANCES):
            for box in _boxes_around(x, y, wide, tall, distance * font):
                if min(box) < 0 or box[2] > plot[0] or box[3] > plot[1] or any(_overlap(box, each) for each in taken):
                    continue
                near = _nearest(box, (x, y))
                if step and any(_covers(each, point) for point in _along((x, y), near) for each in others):
                    continue
                # Beside another dot, a name with no line to its own could be taken for that one's.
                halo = (box[0] - radius, box[1] - radius, box[2] + radius, box[3] + radius)
                crowding = sum(_overlap(halo, each) for each in others)
                choices.append((step + 2.5 * sum(_overlap(box, each) for each in strokes) + 1.2 * crowding, step, box))
        if choices:
            _, step, box = min(choices, key=lambda choice: choice[0])
            near = _nearest(box, (x, y))
            taken.append(box)
            taken += [(px - 0.5, py - 0.5, px + 0.5, py + 0.5) for px, py in _along((x, y), near) if step]
            side, edge = ("right", box[2]) if box[2] <= x else ("left", box[0])
            names.append(("\n".join(lines), side, edge, box[1] + font * 0.55, x, y, *near, step > 0))
    return names


def _boxes_around(x: float, y: float, wide: float, tall: float, gap: float) -> list[Box]:
    """Places for a name, best first: a frontier leaves room above left and below right of its points."""
    before, after, above, below = x - gap - wide, x + gap, y - gap * 0.6 - tall, y + gap * 0.6
    corners = [(before, above), (after, below), (after, above), (before, below), (after, y - tall / 2)]
    corners += [(before, y - tall / 2), (x - wide / 2, y - gap - tall), (x - wide / 2, y + gap)]
    return [(left, top, left + wide, top + tall) for left, top in corners]


def _nearest(box: Box, point: Point) -> Point:
    return min(max(point[0], box[0]), box[2]), min(max(point[1], box[1]), box[3])


def _along(start: Point, stop: Point) -> Iterator[Point]:
    for share in (0.3, 0.45, 0.6, 0.75, 0.9):
        yield start[0] + (stop[0] - start[0]) * share, start[1] + (stop[1] - start[1]) * share


def _covers(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
