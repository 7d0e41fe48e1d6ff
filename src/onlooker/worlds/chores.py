"""Two tasks of `tabletop`, after Sharma et al. (2019): place a block in a box, or pour a beaker into a cup."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from onlooker.worlds import things
from onlooker.worlds.arm import Pose, bearing
from onlooker.worlds.operator import Stop, operate
from onlooker.worlds.tabletop import FILM_FPS, PADDED_ARM, PERSON, Actor, Tabletop

# Lengths are in metres.
FPS = 5
STRIDE = np.array([0.05, 0.05, 0.04, 0.5])  # of x, y, z and the tilt, in one step at full speed
LOWEST, HIGHEST = (-0.27, -0.27, 0.012, 0.0), (0.27, 0.27, 0.18, 2.1)
OPEN, CARRY, POURING = 0.075, 0.11, 1.95  # the fingers' gap; the height that clears everything; the tilt in radians
NEAR = 0.05  # to the target, which counts as reaching it
POURED = 0.8  # the share of the grains that must lie in the cup


class Chore(NamedTuple):
    kind: str  # place or pour
    source: int  # which of the two blocks, or beakers
    target: int  # which of the two boxes, or cups

    @property
    def things(self) -> tuple[int, int]:
        first = 2 * (self.kind == "pour")
        return first + self.source, 4 + first + self.target


class Chores(Tabletop):
    """Every scene has two blocks, two beakers of grains, two boxes and two cups, so it allows eight chores.

    The arm sees the picture `front`, and feels its `state`: x, y, z, tilt and the fingers' gap. Actions are the speeds
    of the first four, in [-1, 1], and `grip`, which closes the fingers above 0. `novel` draws other shapes and colours.

    `reset(options={"demo": True})` also films a person who does the chore with the same things in other places, as
    `info["demo"]`. The option `chore` names a `Chore`, and `places` gives x, y and a turn for each thing. For judges
    only, `info["success"]` says whether the chore is done, and `info["reached"]` whether its object has been within
    `NEAR` of its target.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": FPS,
        "film_fps": FILM_FPS,
        "action_names": ["dx", "dy", "dz", "dtilt", "grip"],
    }
    timesteps, eased, watched = (0.005, 0.002, 0.0005), False, 7  # grains may spin fast

    def __init__(
        self,
        render_mode: str | None = None,
        kinds: Sequence[str] = ("place", "pour"),
        novel: bool = False,
        actor: Actor = PADDED_ARM,
    ) -> None:
        super().__init__(["side" if actor is PERSON else "front"], render_mode, actor)
        self.kinds, self.novel = kinds, novel
        self.action_space = gymnasium.spaces.Box(-1, 1, (5,))
        self.observation_space["state"] = gymnasium.spaces.Box(-3, 3, (5,))  # type: ignore[index]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        options, (own, shown) = options or {}, self.np_random.spawn(2)
        chore = Chore(self.kinds[int(own.integers(len(self.kinds)))], *own.integers(2, size=2).tolist())
        self._set_up(things.draw_things(own, self.novel), options.get("chore", chore), own, options.get("places"))
        return self.observe(), self._info() | ({"demo": self._demonstration(shown)} if options.get("demo") else {})

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        action = np.clip(action, -1, 1)
        x, y, z, tilt = np.clip(self._sent() + action[:4] * STRIDE, LOWEST, HIGHEST)
        pose = Pose(x, y, z, bearing(x, y), OPEN * (action[4] <= 0), tilt)
        # A thing that is held still would fall asleep, and hang in the air when let go. Any force keeps it awake.
        self.data.xfrc_applied[:, 2] = 1e-9 * (
            np.linalg.norm(self.data.xipos - self.data.site("tip").xpos, axis=1) < NEAR
        )
        film, info = self.move([(pose, 1 / FPS)], film=self.render_mode == "rgb_array"), self._info()
        return self.observe(), float(info["success"]), False, False, info | ({"film": film} if film else {})

    def observe(self) -> dict[str, np.ndarray]:
        state = np.r_[self.data.site("tip").xpos, self.pose.tilt, self.data.qpos[5:7].sum()]
        return super().observe() | {"state": state.astype(np.float32)}

    def expert_actions(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The commands of an operator who knows the chore, each to be sent before the next is asked for."""
        start, end = self.places[self.chore.things, :2]
        stops = [Stop((*start, CARRY, 0), False, 0.4), Stop((*start, 0.016, 0), False, 0.15)]
        stops += [Stop((*start, 0.016, 0), True, 0.3), Stop((*start, CARRY, 0), True, 0.6)]
        if self.chore.kind == "place":
            stops += [Stop((*end, CARRY, 0), True, 0.4), Stop((*end, 0.05, 0), True, 0.25)]
            stops += [Stop((*end, 0.05, 0), False, 0.3), Stop((*end, CARRY, 0), False, 0.4)]
        else:  # the grains leave towards the base
            over = end + 0.025 * np.array([-np.sin(bearing(*end)), np.cos(bearing(*end))])
            stops += [Stop((*over, CARRY, 0), True, 0.3), *[Stop((*over, CARRY, POURING), True, 0.2)] * 3]
            stops += [Stop((*over, CARRY, 0), True, 0.4)]
        stops += stops[-1:]  # a moment's rest, so that the last picture shows the result
        return operate(stops, self._sent, STRIDE, rng, leisurely=self.actor is PERSON)

    def _set_up(self, scene: list[things.Thing], chore: Chore, rng: np.random.Generator, places: Any = None) -> None:
        self.things, self.chore, self.reached = scene, chore, False
        self.places = things.draw_places(scene, rng) if places is None else np.array(places)
        self.furnish(
            "".join(things.mjcf(index, *each) for index, each in enumerate(zip(scene, self.places, strict=True)))
        )
        x, y = rng.uniform((-0.15, -0.27), (0.15, -0.23))
        self.lay_out(self.model.qpos0[7:], Pose(x, y, rng.uniform(0.12, 0.16), bearing(x, y), OPEN))

    def _demonstration(self, rng: np.random.Generator) -> np.ndarray:
        """A person who slips does it again."""
        person = Chores(actor=PERSON)
        while True:
            person._set_up(self.things, self.chore, rng)
            views = [person.observe(), *(person.step(action)[0] for action in person.expert_actions(rng))]
            if person._info()["success"]:
                return np.stack([view["side"] for view in views])

    def _sent(self) -> np.ndarray:
        return np.array([*self.pose[:3], self.pose.tilt])

    def _info(self) -> dict[str, Any]:
        source, target = self.chore.things
        moved = self.data.body(f"thing{source}").xipos
        self.reached |= bool(np.linalg.norm(moved[:2] - self.places[target, :2]) < NEAR)
        if self.chore.kind == "place":
            success = things.holds(self.things[target], self.places[target], moved[None])[0] and self.pose.gap > 0
        else:
            grains = np.stack([self.data.body(f"grain{source}.{grain}").xpos for grain in range(things.GRAINS)])
            carried = np.linalg.norm(grains - moved, axis=1) < self.things[source].radius  # still in their beaker
            success = (things.holds(self.things[target], self.places[target], grains) & ~carried).mean() >= POURED
        return {"success": bool(success), "reached": self.reached, "chore": self.chore}
