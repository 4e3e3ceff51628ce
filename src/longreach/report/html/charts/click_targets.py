"""Where points stand, and which clicks belong to each."""

import math
from collections.abc import Sequence
from itertools import count
from typing import TypeAlias

Spot: TypeAlias = tuple[float, float]

#: A click counts for a point up to this far from it.
_REACH = 14


def apart(spot: Spot, placed: Sequence[Spot], gap: float) -> Spot:
    """Move a spot sideways, as little as keeps it `gap` away from those already placed."""
    tries = ((spot[0] + side * step, spot[1]) for step in count() for side in (1, -1))
    return next(moved for moved in tries if all(math.dist(moved, other) >= gap for other in placed))


def catchment(spot: Spot, spots: Sequence[Spot]) -> list[Spot]:
    """Outline the area that is near the spot and nearer to it than to any other: its Voronoi cell, cut to size."""
    x, y = spot
    corners = [(x + _REACH * math.cos(n * math.tau / 8), y + _REACH * math.sin(n * math.tau / 8)) for n in range(8)]
    for other in (other for other in spots if 0 < math.dist(spot, other) < 2 * _REACH):
        # Negative on this spot's side of the line halfway to the other.
        sides = [math.dist(corner, spot) ** 2 - math.dist(corner, other) ** 2 for corner in corners]
        kept = []
        for a, side, b, next_side in zip(corners, sides, corners[1:] + corners[:1], sides[1:] + sides[:1], strict=True):
            if side <= 0:
                kept.append(a)
            if side * next_side < 0:
                share = side / (side - next_side)
                kept.append((a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])))
        corners = kept
    return corners
