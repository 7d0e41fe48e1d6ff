"""One demonstration, followed by one run of the robot."""

from dataclasses import dataclass

import numpy as np
import torch

from onlooker.data.observations import Observation, read_view
from onlooker.errors import InputError
from onlooker.imitation.alignment import closeness
from onlooker.imitation.beats import BEATS, LOOK_AHEAD, beat_of_each, steps_on_beats, window
from onlooker.imitation.lessons import Question
from onlooker.imitation.method import ImitationMethod
from onlooker.learning.change import changes
from onlooker.learning.pixels import as_floats
from onlooker.recordings import Frames, resize

BEGUN, END = 0.25, 0.95  # progress before which no task is finished, and from which it is, by alignment alone
LEAP = 2.0  # the cost, in log-likelihood, of moving a look-ahead on at once; half as far back costs as much


@dataclass(frozen=True)
class Subgoal:
    view: np.ndarray  # the present one, at the size of the picture
    picture: np.ndarray  # what the robot should see next
    frame: int  # of the demonstration, which the present view stands for
    progress: float  # the share of the demonstration's work that is done, from 0 to 1
    done: bool  # whether the present view shows the task finished
    hands: np.ndarray | None  # the hand's poses in the view and in the picture, if the method knows them


class Guide:
    """Keeps its place in the demonstration by what the robot sees. Time plays no part, and it can go back."""

    def __init__(self, method: ImitationMethod, demo: Frames) -> None:
        self.method = method
        pictures = demo.resized(method.demo_shape)
        method.demo_scene.check(pictures[0], "The demonstration")
        if not (beats := beat_of_each(pictures)).any():
            raise InputError("Nothing moves in the demonstration. Give a video of the whole task.")
        self.frames = steps_on_beats(beats)
        self.pictures = pictures[self.frames]
        self.stages, self.beat = method.aligner.stages_shown(self.pictures), 0
        self.views: np.ndarray | None = None  # the first, the one before the last change, and the latest
        self.poses = torch.zeros(0)  # of the hand, in the last two

    @torch.inference_mode()
    def step(self, observation: Observation, *, jumped: bool = False) -> Subgoal:
        """The sub-goal for the robot's next view. The first call must show the scene before the task begins.

        `jumped` says that the view may lie any distance ahead of the last, as an imagined one does.
        """
        camera = self.method.camera
        view = resize(read_view(observation, [camera], "observation")[camera.name], self.method.shape).copy()
        pose = self.method.hand(as_floats(view[None]))
        if self.views is None:
            self.method.scene.check(view, "The robot's view")
            self.views, self.poses = np.stack([view] * 3), torch.stack([pose] * 2)
        if moved := changes(np.stack([self.views[2], view])).any():
            self.views, self.poses = np.stack([self.views[0], self.views[2], view]), torch.stack([self.poses[1], pose])
        stage = self.method.aligner.robot(self.views[:, None], self.poses)
        if moved:
            leaps = (torch.arange(BEATS) - self.beat) / LOOK_AHEAD
            costs = (
                torch.where(leaps < 0, torch.inf if jumped else 4 * LEAP, LEAP / 3 if jumped else LEAP) * leaps.square()
            )
            self.beat = int((closeness(stage[None], self.stages[None])[0, 0] - costs).argmax())
        demo, progress = self.pictures[window(np.array([self.beat]))], self.beat / (BEATS - 1)
        pictures, done, aims = self.method.draw(Question(demo, self.views[:1], view[None], stage.numpy(), pose.numpy()))
        finished = progress > END if done is None else bool(done[0]) and progress > BEGUN
        hands = None if aims is None else np.vstack([pose, aims])
        return Subgoal(view, pictures[0], int(self.frames[self.beat]), progress, finished, hands)
