"""What an agent has learned to keep away from, as a fixed camera sees it."""

import cv2
import numpy as np

from onlooker.agent.navigator import Navigator
from onlooker.recordings import Stream
from onlooker.recordings.identity import spread
from onlooker.reports.alarms import RED

VIEWS, SIDE = 3000, 256
MOVED = 60  # grey levels, over all colours, by which a pixel differs from the background where the robot is


def draw(navigator: Navigator, camera: Stream) -> np.ndarray:
    """The background, redder the higher the toll is for the views that have the robot there."""
    roadmap = navigator.planner.roadmap()
    like = {each.name: np.zeros(each.shape) for each in navigator.planner.card.cameras}
    edges = spread(len(roadmap.costs), VIEWS)
    tolls = np.zeros(len(edges)) if navigator.tolls is None else navigator.tolls[edges]
    views = np.array([roadmap.view(node, like)[camera.name] for node in roadmap.graph.targets[edges]])
    background = np.median(views[::10], axis=0)
    there = abs(views - background.astype(np.float32)).sum(-1) > MOVED
    heat = np.tensordot(tolls, there, 1) / (there.sum(0) + 3)
    size = SIDE * camera.shape[1] // camera.shape[0], SIDE
    red = cv2.resize(0.9 * heat / max(heat.max(), 1e-9), size)[..., None]
    return (cv2.resize(background, size) * (1 - red) + red * RED).astype(np.uint8)
