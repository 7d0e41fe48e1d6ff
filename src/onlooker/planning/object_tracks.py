"""Where each movable object is at each node of the graph, so that no edge moves one that is at rest.

Positions and distances are in units of the object's own radius, so a small object counts as much as a large one.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.observations import View
from onlooker.data.timeline import Timeline
from onlooker.learning.networks import reserve
from onlooker.learning.threads import in_threads
from onlooker.perception.base import ImageEncoder
from onlooker.perception.objects import ObjectEncoder
from onlooker.recordings import Recording, Stream
from onlooker.recordings.identity import spread

MIN_VISIBLE_MASS = 0.2  # fraction of the object's usual mass
MIN_VISIBLE_FRACTION = 0.25  # of the frames
REST_DISTANCE = 0.2  # per horizon
MIN_REST_FRACTION = 0.25  # of the frames in which the object is visible and the scene changes
MIN_TRAVEL = 3.0  # within an episode
MIN_REST_SPREAD = 1.5  # of its rest positions; in a wrist camera an object rests only in the gripper
SAME_OBJECT_DISTANCE = 2.0  # two slots that are usually closer are parts of one object
MIN_RELATIVE_OBJECTNESS = 0.5  # compared with the camera's best movable object
LINK_TOLERANCE = 1.0  # how far an edge may displace an object that is at rest
VISIBILITY_MISMATCH = 3.0  # the distance between an object that is visible and one that is hidden
SELECTION_EPISODE_COUNT = 24


class ObjectTracks(nn.Module):
    """The objects that usually rest and are sometimes moved. The robot and a moving camera's scenery are neither."""

    slots: Tensor  # (objects, 2): the camera's index and the slot's
    positions: Tensor  # (nodes, objects, 2); a hidden object is where it was last seen
    is_visible: Tensor  # (nodes, objects)

    def __init__(self, cameras: Sequence[Stream]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(ObjectEncoder(camera) for camera in cameras)
        self.by_name: dict[str, ObjectEncoder] = dict(zip((each.name for each in cameras), self.encoders, strict=True))  # type: ignore[arg-type]
        reserve(self, "slots", "positions", "is_visible")

    @property
    def object_count(self) -> int:
        return len(self.slots)

    def fit(self, recording: Recording, origins: np.ndarray, span: int, fitted: Mapping[str, ImageEncoder]) -> None:
        """`origins` (nodes, 2) holds each node's episode index and step; `span` nodes make a horizon.

        The object encoders among `fitted` are used as they are.
        """
        is_sampled = np.isin(origins[:, 0], spread(len(recording), SELECTION_EPISODE_COUNT))
        slots = []
        for camera_index, name in enumerate(self.by_name):
            if isinstance(shared := fitted.get(name), ObjectEncoder):
                self.encoders[camera_index] = self.by_name[name] = deepcopy(shared)
            else:
                self.by_name[name].discover(recording)
            positions, is_visible = self._measure_nodes(name, recording, origins[is_sampled])
            movable = _select_movable(positions, is_visible, self.by_name[name], Timeline(origins[is_sampled, 0]), span)
            slots += [(camera_index, slot) for slot in movable]
        self.slots = torch.tensor(slots, dtype=torch.int64).reshape(-1, 2)
        if slots:
            cameras = dict(self._list_objects())
            measured = {name: self._measure_nodes(name, recording, origins) for name in cameras}
            self.positions = torch.tensor(np.stack([measured[n][0][:, slot] for n, slot in self._list_objects()], 1))
            self.is_visible = torch.tensor(np.stack([measured[n][1][:, slot] for n, slot in self._list_objects()], 1))

    def stabilize(self, view: View) -> View:
        """Those images of `view` that show changed lighting or a small camera shift, corrected."""
        corrected = {}
        for name in self.by_name.keys() & view.keys():
            image = self.by_name[name].prepare(view[name])
            if (stabilized := self.by_name[name].stabilizer.stabilize(image)) is not image:
                corrected[name] = stabilized
        return corrected

    def allows_links(self, sources: np.ndarray, targets: np.ndarray, nodes: Timeline, span: int) -> np.ndarray:
        """Whether each pair of nodes has every object in the same position, up to how fast it is moving in both."""
        positions = self.positions.numpy()
        speeds = _measure_speeds(positions, nodes, span)
        distances = np.linalg.norm(positions[sources] - positions[targets], axis=-1)
        return (distances <= LINK_TOLERANCE + np.minimum(speeds[sources], speeds[targets])).all(1)

    def locate(self, view: View) -> np.ndarray:
        """Each object's x, y and visibility (objects, 3). NaN if `view` lacks its camera."""
        result = np.full((self.object_count, 3), np.nan, np.float32)
        for name in {name for name, _ in self._list_objects()} & view.keys():
            positions, is_visible = self._measure(name, self.by_name[name].prepare(view[name])[None])
            for index, (camera, slot) in enumerate(self._list_objects()):
                if camera == name:
                    result[index] = *positions[0, slot], is_visible[0, slot]
        return result

    def measure_node_distances(self, located: np.ndarray) -> Tensor:
        """The distance (nodes,) of the objects at each node from those that `locate` found."""
        nodes = np.concatenate([self.positions.numpy(), self.is_visible.numpy()[..., None]], -1)
        return torch.from_numpy(measure_object_distance(located, nodes))

    def _list_objects(self) -> list[tuple[str, int]]:
        names = list(self.by_name)
        return [(names[camera_index], slot) for camera_index, slot in self.slots.tolist()]

    def _measure(self, camera: str, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        encoder = self.by_name[camera]
        shapes, mean_shapes = encoder.measure_shapes(images), encoder.mean_shapes.numpy()
        positions = shapes[..., 1:3] / mean_shapes[:, 3:4]
        return positions.astype(np.float32), shapes[..., 0] > MIN_VISIBLE_MASS * mean_shapes[:, 0] + 0.1

    def _measure_nodes(self, camera: str, recording: Recording, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def measure_episode(index: int) -> tuple[np.ndarray, np.ndarray]:
            images = recording[index].pictures(camera, self.by_name[camera].shape)
            positions, is_visible = self._measure(camera, images[origins[origins[:, 0] == index, 1]])
            return _fill_hidden(positions, is_visible), is_visible

        results = in_threads(measure_episode, np.unique(origins[:, 0]).tolist(), f"Tracking objects in {camera}")
        positions, is_visible = zip(*results, strict=True)
        return np.concatenate(positions), np.concatenate(is_visible)


def measure_object_distance(located: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance over all objects from `located` (objects, 3) to each of `others` (..., objects, 3)."""
    offsets = np.square(others[..., :2] - located[:, :2]).sum(-1) * located[:, 2]
    mismatches = np.square(VISIBILITY_MISMATCH * (others[..., 2] - located[:, 2]))
    return np.sqrt(np.nansum(offsets + mismatches, axis=-1))


def _fill_hidden(positions: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
    """One episode's positions, with hidden objects where they were last seen, or else where they first appear."""
    latest = np.maximum.accumulate(np.where(is_visible, np.arange(len(positions))[:, None], -1))
    return np.take_along_axis(positions, np.where(latest < 0, is_visible.argmax(0), latest)[..., None], axis=0)


def _measure_speeds(positions: np.ndarray, nodes: Timeline, span: int) -> np.ndarray:
    """The larger of each object's displacements (nodes, objects) in the horizons before and after each node."""
    earlier = np.maximum(np.arange(len(nodes)) - span, nodes.first)
    return np.linalg.norm([positions[earlier] - positions, positions[nodes.later(span)] - positions], axis=-1).max(0)


def _select_movable(
    positions: np.ndarray, is_visible: np.ndarray, encoder: ObjectEncoder, nodes: Timeline, span: int
) -> list[int]:
    """The slots that show distinct movable objects, best first."""
    objectness, radii = encoder.objectness.numpy(), encoder.mean_shapes[:, 3].numpy()
    later = nodes.later(span)
    is_observed = is_visible & is_visible[later] & (later - np.arange(len(nodes)) == span)[:, None]
    is_resting = is_observed & (np.linalg.norm(positions[later] - positions, axis=-1) < REST_DISTANCE)
    travels = [np.linalg.norm(np.ptp(each, axis=0), axis=-1) for each in np.split(positions, nodes.starts[1:])]
    is_movable = is_resting.sum(0) > MIN_REST_FRACTION * is_observed.sum(0)
    is_movable &= is_observed.mean(0) > MIN_VISIBLE_FRACTION
    is_movable &= np.quantile(travels, 0.75, axis=0) > MIN_TRAVEL
    for slot in np.flatnonzero(is_movable).tolist():
        is_movable[slot] = np.linalg.norm(positions[is_resting[:, slot], slot].std(0)) > MIN_REST_SPREAD
    is_movable &= objectness >= MIN_RELATIVE_OBJECTNESS * objectness[is_movable].max(initial=0)

    chosen: list[int] = []
    for slot in np.flatnonzero(is_movable).tolist():
        offsets = (positions[:, chosen] * radii[chosen, None] - positions[:, [slot]] * radii[slot])[is_visible[:, slot]]
        if (np.median(np.linalg.norm(offsets, axis=-1), axis=0) > SAME_OBJECT_DISTANCE * radii[chosen]).all():
            chosen.append(slot)
    return chosen
