"""Generated clusters of many shapes, in two or three dimensions."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from kkexp.core.arrays import Floats
from rule_fitting.tables import Labelled, as_table, draw_centres, draw_classes, log_uniform

SOLIDS = ("blob", "blob", "box", "disc", "triangle")
CURVES = ("line", "arc", "ring", "wave", "corner")


def _polar(radii: Floats | float, angles: Floats) -> Floats:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _rotated(rng: Generator, points: Floats) -> Floats:
    dimensions = points.shape[1]
    rotated: Floats = points @ np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
    return rotated


def _positions(rng: Generator, count: int) -> Floats:
    """Return places along a curve, from 0 to 1: at random, or nearly evenly as if drawn by hand."""
    if rng.random() < 0.25:
        return (np.arange(count) + rng.random(count)) / count
    return rng.random(count)


def _draw_thickness(rng: Generator, most: float) -> float:
    """Return the noise across a curve. Some have next to none, and so have gaps by chance."""
    if rng.random() < 0.25:
        return most * log_uniform(rng, 0.005, 0.15)
    return most * log_uniform(rng, 0.15, 1)


def _square(rng: Generator, count: int) -> Floats:
    """Return points in the unit square: at random, or on a shaken grid."""
    if rng.random() < 0.7:
        return rng.random((count, 2))
    side = int(np.ceil(np.sqrt(count)))
    cells = np.column_stack(np.divmod(rng.permutation(side * side)[:count], side))
    points: Floats = (cells + rng.uniform(0.2, 0.8, cells.shape)) / side
    return points


def solid(rng: Generator, count: int, kind: str) -> Floats:
    """Return one filled shape, about 1 to 3 across."""
    if kind == "blob":
        return rng.normal(size=(count, 2)) * rng.uniform(0.12, 0.5, 2)
    points = _square(rng, count)
    if kind == "triangle":
        points[:, 1] *= np.sqrt(points[:, 0])
        points[:, 0] = np.sqrt(points[:, 0])
    if kind == "disc":
        points = _polar(np.sqrt(points[:, 0]), 2 * np.pi * points[:, 1])
        disc: Floats = points * rng.uniform(0.4, 1.2) * np.array([1, rng.uniform(0.6, 1)])
        return disc
    return (points - 0.5) * rng.uniform(0.6, 3, 2)


def curve(rng: Generator, count: int, kind: str) -> Floats:
    """Return one thin shape, about 2 to 5 across."""
    along = _positions(rng, count)
    if kind in ("arc", "ring"):
        turn = 2 * np.pi if kind == "ring" else rng.uniform(2, 5.5)
        points = _polar(rng.uniform(0.8, 2.5), turn * along)
    else:
        heights = {
            "line": 0 * along,
            "wave": 0.5 * np.sin(along * rng.uniform(4, 12)),
            "corner": rng.uniform(2, 5) * np.abs(along - 0.5),
        }
        points = np.column_stack([(along - 0.5) * rng.uniform(2, 5), heights[kind]])
    return points + _draw_thickness(rng, 0.15) * rng.normal(size=points.shape)


def any_shape(rng: Generator, count: int) -> Floats:
    """Return a solid or a curve, turned at random."""
    if rng.random() < 0.55:
        return _rotated(rng, solid(rng, count, rng.choice(SOLIDS)))
    return _rotated(rng, curve(rng, count, rng.choice(CURVES)))


def _placed(rng: Generator, part: Floats, others: list[Floats], clearance: float) -> Floats:
    """Move a part outwards at random until all but a few of its points are clear of the others."""
    tree, reach = KDTree(np.vstack(others)), 0.3
    while True:
        moved = part + reach * rng.normal(size=part.shape[1])
        if np.quantile(tree.query(moved)[0], 0.01) > clearance:
            return moved
        reach *= 1.05


def _finished(rng: Generator, parts: list[Floats]) -> Labelled:
    """Join the parts, now and then with small side groups or with background noise."""
    points = np.vstack(parts)
    centre, extent = points.mean(axis=0), np.ptp(points, axis=0)
    if rng.random() < 0.1:
        for _ in range(rng.integers(1, 5)):
            group = 0.012 * extent.max() * rng.normal(size=(rng.integers(3, 13), len(centre)))
            parts = [*parts, _placed(rng, group + centre, parts, 0.2 * extent.max())]
    classes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    points = np.vstack(parts)
    if rng.random() < 0.22:
        count = int(len(points) * log_uniform(rng, 0.01, 0.15))
        noise = points.min(axis=0) + extent * rng.uniform(-0.1, 1.1, (count, len(centre)))
        points, classes = np.vstack([points, noise]), np.append(classes, np.full(count, -1))
    if rng.random() < 0.5:
        points = _rotated(rng, points)
    return as_table(points), classes


def _draw_sizes(rng: Generator, k: int, fewest_rows: int = 200) -> list[int]:
    rows = max(40 * k, int(log_uniform(rng, fewest_rows, 2000)))
    return list(np.bincount(draw_classes(rng, k, rows, fewest=25)))


def scattered(rng: Generator) -> Labelled:
    """Unlike shapes side by side, from almost touching to far apart, some joined by a bridge."""
    sizes = _draw_sizes(rng, rng.choice([2, 2, 3, 3, 4, 5, 6, 7, 9]))
    clearance = log_uniform(rng, 0.08, 0.8)
    parts = [any_shape(rng, sizes[0])]
    for size in sizes[1:]:
        parts.append(_placed(rng, any_shape(rng, size), parts, clearance))
    if rng.random() < 0.15:
        distances, nearest = KDTree(parts[0]).query(parts[1])
        start, end = parts[1][distances.argmin()], parts[0][nearest[distances.argmin()]]
        bridge = np.linspace(start, end, 8) + 0.02 * rng.normal(size=(8, 2))
        parts[:2] = np.vstack([parts[0], bridge[4:]]), np.vstack([parts[1], bridge[:4]])
    return _finished(rng, parts)


def nested(rng: Generator) -> Labelled:
    """Rings or shells around each other, often with blobs in the middle."""
    dimensions, layers = rng.choice([2, 2, 2, 3]), rng.choice([1, 1, 2, 2, 3, 4])
    cores = rng.choice([1, 1, 2, 3]) if layers == 1 else rng.choice([0, 0, 1])
    sizes = _draw_sizes(rng, layers + cores, 150 * layers * (dimensions - 1) + 100)
    radii = 1 + np.arange(layers) * rng.uniform(0.5, 1.5)
    thickness = _draw_thickness(rng, 0.1)
    parts = []
    for radius in radii:
        count = int(np.mean(sizes) * np.sqrt(radius / radii.mean()))
        directions = rng.normal(size=(count, dimensions))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        parts.append(radius * directions + thickness * rng.normal(size=directions.shape))
    for place in range(cores):
        centre = np.zeros(dimensions)
        if cores > 1:
            centre[:2] = _polar(0.4, np.array([2 * np.pi * place / cores]))
        spread = rng.uniform(0.07, 0.22) / np.sqrt(cores)
        parts.append(centre + spread * rng.normal(size=(sizes[place], dimensions)))
    return _finished(rng, parts)


def interlocked(rng: Generator) -> Labelled:
    """Curves that wind around each other or run side by side: spirals, moons, stripes, links."""
    kind = rng.choice(["spirals", "moons", "stripes", "links"], p=[0.3, 0.3, 0.3, 0.1])
    k = 2 if kind == "moons" else rng.choice([2, 2, 3, 4])
    turns, bend, length = rng.uniform(0.7, 2), rng.choice([0, 0.5, 1]), rng.uniform(4, 12)
    thickness, parts = _draw_thickness(rng, 0.2), []  # as a share of the space between curves
    sizes = _draw_sizes(rng, k, 300)
    for place, size in enumerate(sizes):
        along = _positions(rng, (size + int(np.mean(sizes))) // 2)
        if kind == "spirals":
            along = along ** (0.6 + 0.4 * bend)
            points = _polar(k * (0.4 + turns * along), 2 * np.pi * (turns * along + place / k))
        elif kind == "moons":
            points = _polar(1.4, np.pi * (along + place)) + place * np.array([1.4, 0.6])
        elif kind == "stripes":
            points = np.column_stack([length * along, place + bend * np.sin(6 * turns * along)])
        else:
            ring = _polar(1, 2 * np.pi * along)
            points = np.insert(ring, 1 + place % 2, 0, axis=1) + np.array([1.3 * place, 0, 0])
            points *= 1.5
        parts.append(points + thickness * rng.normal(size=points.shape))
    return _finished(rng, parts)


def gaussians(rng: Generator) -> Labelled:
    """A field of two to fifty blobs, which may overlap and differ in size, spread and shape."""
    k, dimensions = int(log_uniform(rng, 2, 50)), rng.choice([2, 2, 2, 3])
    rows = min(2000, max(120, k * int(log_uniform(rng, 25, 250))))
    sizes = np.bincount(draw_classes(rng, k, rows, fewest=15))
    if rng.random() < 0.1:  # a few blobs have nearly all the rows
        sizes[1 + k // 3 :] = rng.integers(20, 50)
    centres = draw_centres(rng, k, dimensions, 1)
    spacing, unlikeness = log_uniform(rng, 3.3, 9), rng.choice([0, 0.15, 0.35])
    if rng.random() < 0.6:  # packed, so that each blob is about as near as the others
        centres = np.zeros((1, dimensions))
        for _ in range(k - 1):
            centres = np.vstack([centres, _placed(rng, 0 * centres[:1], [centres], 0.9)])
    parts = []
    for centre, size in zip(centres, sizes, strict=True):
        spreads = np.exp(unlikeness * (rng.normal(size=dimensions) + rng.normal() - 0.5))
        blob = _rotated(rng, rng.normal(size=(size, dimensions)) * spreads)
        parts.append(spacing * centre + blob)
    return _finished(rng, parts)


def touching(rng: Generator) -> Labelled:
    """Filled shapes that meet at a neck, or are parted only by a narrow strip."""
    sizes = _draw_sizes(rng, rng.choice([2, 2, 3, 4, 6]))
    parts: list[Floats] = []
    for size in sizes:
        part = _rotated(rng, solid(rng, size, rng.choice(SOLIDS[2:])))
        spacing = np.median(KDTree(part).query(part, 4)[0][:, -1])
        parts.append(_placed(rng, part, parts, spacing * rng.uniform(0.7, 2)) if parts else part)
    return _finished(rng, parts)


def crossing(rng: Generator) -> Labelled:
    """Long Gaussians that cross or meet, or a dense one within or beside a sparse one."""
    sizes = _draw_sizes(rng, rng.choice([2, 2, 3, 4]))
    if rng.random() < 0.35:
        dense = rng.normal(size=(sizes[0], 2)) / rng.uniform(3, 10) + rng.uniform(0, 3)
        return _finished(rng, [dense, rng.normal(size=(sizes[1], 2))])
    offset, parts = rng.choice([0, 1, 2.2]), []
    for place, size in enumerate(sizes):
        blob = rng.normal(size=(size, 2)) * np.array([1, log_uniform(rng, 0.04, 0.25)])
        angle = np.pi * (place + rng.uniform(-0.2, 0.2)) / len(sizes)
        turn = _polar(1, np.array([angle, angle + np.pi / 2]))
        parts.append((blob + np.array([offset * rng.uniform(0.5, 1.2), 0])) @ turn)
    return _finished(rng, parts)
