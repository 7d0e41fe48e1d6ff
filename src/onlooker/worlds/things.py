"""The blocks, beakers, boxes and cups of `chores`: drawn at random, laid out, and written as MJCF. In metres."""

from typing import NamedTuple

import numpy as np

from onlooker.worlds.arm import bearing

FIELD = 0.21, 0.18  # how far from the mat's centre things lie, along x and y
CLEARANCE = 0.035  # between things, for the fingers
WALL, GRAIN, GRAINS = 0.002, 0.005, 5  # half a wall's thickness; a grain's radius; grains in a beaker
HARD = 'solref="0.01 1" solimp="0.98 0.995 0.001"'  # softer contacts let the fingers squeeze a light thing out
# Damping slows a falling grain, which would otherwise sink into a wall within one timestep and be shot out.
_GRAIN = f"""<joint type="free" damping="0.006"/>
<geom group="1" size="{GRAIN}" condim="1" priority="3" solref="0.015 1" rgba="1 1 0.9 1"/>"""

# The second of each pair is kept for `novel` scenes.
COLOURS = (
    ["0.9 0.1 0.1", "0.95 0.9 0.1", "0.1 0.75 0.15", "0.1 0.9 0.9", "0.15 0.2 0.95", "0.9 0.15 0.85"],
    ["1 0.5 0.05", "0.65 0.95 0.4", "0.5 0.15 0.8", "1 0.6 0.75", "0.05 0.55 0.5"],
)
SHAPES: dict[str, tuple[list, list]] = {
    "block": (["box", "cylinder"], ["ellipsoid", "cross"]),
    "beaker": ([4, 6], [8]),  # numbers of walls
    "box": ([4], [5]),
    "cup": ([8], [6]),
}
RADII = {"block": (0.015, 0.02), "beaker": (0.018, 0.022), "box": (0.044, 0.054), "cup": (0.036, 0.042)}
HEIGHTS = {"beaker": 0.04, "box": 0.025, "cup": 0.05}


class Thing(NamedTuple):
    kind: str
    shape: str | int
    radius: float  # to the middle of a face
    colour: str

    @property
    def reach(self) -> float:
        """From its centre to its corners."""
        return self.radius / np.cos(np.pi / (self.shape if isinstance(self.shape, int) else 4))


def draw_things(rng: np.random.Generator, novel: bool) -> list[Thing]:
    """Two blocks, two beakers, two boxes and two cups. The first four differ in colour, and so do the last four."""
    colours = [colour for _ in range(2) for colour in rng.permutation(COLOURS[novel])[:4]]
    kinds = [kind for kind in SHAPES for _ in range(2)]
    shapes = [SHAPES[kind][novel][rng.integers(len(SHAPES[kind][novel]))] for kind in kinds]
    return [Thing(*each) for each in zip(kinds, shapes, (rng.uniform(*RADII[k]) for k in kinds), colours, strict=True)]


def draw_places(things: list[Thing], rng: np.random.Generator) -> np.ndarray:
    """(things, 3): x, y and a turn. Random places are pushed apart until nothing is too close."""
    reach = np.array([thing.reach for thing in things])
    least = (reach + reach[:, None] + CLEARANCE) * (1 - np.eye(len(things)))
    while True:
        places = rng.uniform(-1, 1, (len(things), 2)) * FIELD
        for _ in range(50):
            apart = places[:, None] - places
            distances = np.linalg.norm(apart, axis=2)
            if (overlaps := (least - distances).clip(0)).max() < 0.002:
                return np.c_[places, bearing(*places.T) + rng.uniform(-0.3, 0.3, len(things))]
            places = places + 0.6 * (apart * (overlaps / (distances + 1e-9))[..., None]).sum(1)
            places = places.clip(np.negative(FIELD), FIELD)


def mjcf(index: int, thing: Thing, place: np.ndarray) -> str:
    """A body called `thing{index}`. Boxes and cups are fixed to the table. A beaker comes with its grains."""
    x, y, turn = place
    head, paint = f'<body name="thing{index}" pos="{x} {y} 0" euler="0 0 {turn}">', f'rgba="{thing.colour} 1"'
    if thing.kind in ("box", "cup"):
        floor = f'<geom class="scenery" type="cylinder" size="{thing.radius} 0.0005" {paint}/>'
        return head + floor + _walls(thing, f'conaffinity="3" {paint}') + "</body>"
    loose = f'group="1" conaffinity="3" condim="4" friction="1 0.01" priority="2" {HARD} {paint}'
    if thing.kind == "block":
        return f"{head}<freejoint/>{_block(thing, loose)}</body>"
    floor = f'<geom type="box" pos="0 0 0.005" size="{0.8 * thing.radius} {0.8 * thing.radius} 0.005" {loose}/>'
    grains = "".join(
        f'<body name="grain{index}.{grain}" pos="{x + 0.009 * np.cos(angle)} {y + 0.009 * np.sin(angle)} 0.015">'
        f"{_GRAIN}</body>"
        for grain, angle in enumerate(np.arange(GRAINS) * 2 * np.pi / GRAINS)
    )
    return f"{head}<freejoint/>{floor}{_walls(thing, loose)}</body>{grains}"


def holds(vessel: Thing, place: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of the points (n, 3) is between a vessel's walls and below their top."""
    angles = place[2] + _facings(vessel)
    inside = (points[:, :2] - place[:2]) @ np.stack([np.cos(angles), np.sin(angles)]) < vessel.radius
    return inside.all(1) & (points[:, 2] < HEIGHTS[vessel.kind])


def _facings(thing: Thing) -> np.ndarray:
    return np.arange(int(thing.shape)) * 2 * np.pi / int(thing.shape)


def _walls(thing: Thing, style: str) -> str:
    half = HEIGHTS[thing.kind] / 2
    size = f"{WALL} {(thing.radius + WALL) * np.tan(np.pi / int(thing.shape))} {half}"
    lift = 0.001 * (thing.kind == "beaker")  # it stands on its floor alone, which takes fewer contacts
    return "".join(
        f'<geom type="box" pos="{thing.radius * np.cos(angle)} {thing.radius * np.sin(angle)} {half + lift}" '
        f'euler="0 0 {angle}" size="{size}" {style}/>'
        for angle in _facings(thing)
    )


def _block(thing: Thing, style: str) -> str:
    r = thing.radius
    parts: dict[object, list[tuple[str, tuple[float, ...]]]] = {
        "box": [("box", (r, r, r))],
        "cylinder": [("cylinder", (r, r))],
        "ellipsoid": [("ellipsoid", (r, 1.3 * r, 0.8 * r))],
        "cross": [("box", (1.1 * r, 0.6 * r, r)), ("box", (0.6 * r, 1.2 * r, r))],
    }
    return "".join(
        f'<geom type="{kind}" pos="0 0 {size[-1]}" size="{" ".join(map(str, size))}" {style}/>'
        for kind, size in parts[thing.shape]
    )
