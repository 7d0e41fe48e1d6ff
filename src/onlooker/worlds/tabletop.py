"""What every task on the table shares: the table, its cameras, and the arm or a person's hand."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import gymnasium
import mujoco
import numpy as np

from onlooker.errors import OnlookerError
from onlooker.worlds import arm
from onlooker.worlds.arm import Legs
from onlooker.worlds.camera import RayCamera

FILM_FPS = 10
RUNAWAY = 100  # rad/s


class Actor(NamedTuple):
    """A body that moves things."""

    mjcf: str
    joints: Callable[[np.ndarray], np.ndarray]  # from its poses to its actuators' targets


def read_mjcf(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


# Thin fingers pinch a rope. To carry things they need flat pads, and a linkage that keeps them centred.
PAD = '<geom class="pad"/>'
LINKAGE = '<equality><joint joint1="left" joint2="right" solref="0.01 1"/></equality>'
ARM = Actor(read_mjcf("arm.xml"), arm.joint_angles)
PADDED_ARM = Actor(ARM.mjcf.replace("<!-- pad -->", PAD).replace("<!-- linkage -->", LINKAGE), ARM.joints)
PERSON = Actor(read_mjcf("person.xml"), lambda poses: poses[..., [0, 1, 2, 3, 5, 4, 4]] * (1, 1, 1, 1, 1, 0.5, 0.5))


class Tabletop(gymnasium.Env):
    """A task subclasses this, gives its objects to `furnish` as MJCF bodies, and moves the actor with `move`.

    Observations are the pictures of `cameras`. `render` gives a larger one from `third_person`. Objects need
    `group="1"` to be redrawn, and `conaffinity="3"` to meet the fingers.
    """

    timesteps: Sequence[float] = 0.01, 0.002, 0.0005  # seconds; the first is too coarse only for motions that jam
    image_shape = 64, 64
    eased = True  # whether the actor comes to rest after each leg
    watched: int | None = None  # how many of the joints' speeds can show a runaway; by default all

    def __init__(self, cameras: Sequence[str], render_mode: str | None = None, actor: Actor = ARM) -> None:
        self.render_mode, self.actor, self.camera_names = render_mode, actor, cameras
        self.observation_space = gymnasium.spaces.Dict(
            {name: gymnasium.spaces.Box(0, 255, (*self.image_shape, 3), np.uint8) for name in cameras}
        )
        self.pose: Any = arm.PARKED  # where the actor was last sent

    def furnish(self, objects: str) -> None:
        scene = read_mjcf("tabletop.xml").replace("<!-- objects -->", objects)
        self.model = mujoco.MjModel.from_xml_string(scene, {"actor.xml": self.actor.mjcf.encode()})
        self.data, self.before = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self.cameras = {name: RayCamera(self.model, name, self.image_shape, oversample=2) for name in self.camera_names}
        self.display = RayCamera(self.model, "third_person", (240, 320), oversample=2) if self.render_mode else None

    def render(self) -> Any:
        return self.display and self.display.render(self.data)

    def observe(self) -> dict[str, np.ndarray]:
        return {name: camera.render(self.data) for name, camera in self.cameras.items()}

    def lay_out(self, positions: np.ndarray, pose: Any = arm.PARKED) -> None:
        """Start afresh, with the actor in this pose and these positions for the objects' joints."""
        mujoco.mj_resetData(self.model, self.data)
        self.pose = pose
        self.data.ctrl[:] = self.actor.joints(np.array(pose))
        self.data.qpos[:] = *self.data.ctrl, *positions
        mujoco.mj_forward(self.model, self.data)

    def move(self, legs: Legs, film: bool = False) -> list[np.ndarray]:
        """Drive the actuators along the legs. With `film`, return `FILM_FPS` pictures a second."""
        mujoco.mj_copyData(self.before, self.model, self.data)
        for timestep in self.timesteps:
            if (frames := self._simulate(legs, timestep, film)) is not None:
                self.pose = legs[-1][0]
                return frames
            mujoco.mj_copyData(self.data, self.model, self.before)
        raise OnlookerError(f"The simulation is unstable, even in steps of {timestep} s. Reset the world.")

    def _simulate(self, legs: Legs, timestep: float, film: bool) -> list[np.ndarray] | None:
        """The film, or None if the simulation began to blow up."""
        model, data, frames = self.model, self.data, []
        model.opt.timestep = timestep
        targets, speeds, every = data.ctrl, data.qvel[: self.watched], round(1 / FILM_FPS / timestep)
        for step, angles in enumerate(self.actor.joints(arm.path(self.pose, legs, timestep, self.eased)), 1):
            targets[:] = angles
            mujoco.mj_step(model, data)
            if speeds.dot(speeds) > RUNAWAY**2:
                return None
            if film and step % every == 0:
                frames.append(self.render())
        mujoco.mj_kinematics(model, data)  # a step leaves geoms one timestep behind
        return frames
