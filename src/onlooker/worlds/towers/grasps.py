"""How to hold a block, and which grasps, with set-downs between them, bring it from one pose to another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from onlooker.worlds.towers.kinematics import OPEN, joint_angles, pose_of, shifted, yawed
from onlooker.worlds.towers.markers import FACES
from onlooker.worlds.towers.motion import Belief

WIDEST = OPEN - 0.02
BACK, LIFT = 0.11, 0.03  # how far the open hand waits behind a block, and a held block above its place
NEAR = 0.003  # clearance on the way in
TURNING_PLACE = 0, -0.3  # on the table, where a block is set down to be grasped anew
MOST_MOVES = 3

# The hand's pose in the block's frame: fingers across a pair of faces, and coming in at any eighth of a turn.
GRASPS = [
    pose_of(0, face.T @ yawed(eighth * np.pi / 4) @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]))
    for face in FACES
    for eighth in range(8)
]


class Reach(NamedTuple):
    """Joint angles for one grasp of a block that rests in one pose."""

    inward: list[np.ndarray]  # along a straight line, from behind the block to around it
    above: np.ndarray  # with the block lifted


class Move(NamedTuple):
    grasp: np.ndarray
    pick: Reach
    place: Reach
    pose: np.ndarray  # where the block ends


def reach_for(hand: np.ndarray) -> Reach | None:
    hands = [shifted(hand, -back * hand[:3, 0]) for back in np.linspace(BACK, 0, 5)]
    angles = [each for pose in (*hands, shifted(hand, (0, 0, LIFT))) if (each := joint_angles(pose)) is not None]
    if len(angles) <= len(hands) or np.ptp(angles, axis=0).max() > 1:  # the last joint would have to go round
        return None
    return Reach(angles[:-1], angles[-1])


def reaches(belief: Belief, block: int, size: np.ndarray, pose: np.ndarray) -> dict[int, Reach]:
    """The grasps that could pick the block up from this pose or set it down there, the most upright first."""
    was, found = belief.poses[block], {}
    belief.put(block, pose)
    hands = pose @ np.array(GRASPS)
    for number in hands[:, 2, 0].round(2).argsort(kind="stable").tolist():
        grasp = GRASPS[number]
        if hands[number, 2, 0] > -0.7 or abs(grasp[:3, 1]) @ size > WIDEST or not (reach := reach_for(hands[number])):
            continue
        ends_free = belief.is_free(reach.inward[0]) and belief.is_free(reach.above, (block, grasp.T))
        if ends_free and all(belief.is_free(angles, clearance=NEAR) for angles in reach.inward[1:]):
            found[number] = reach
    belief.put(block, was)
    return found


def routes(belief: Belief, block: int, size: np.ndarray, goal: np.ndarray) -> Iterator[list[Move]]:
    """Ways to bring the block to the goal, those of the fewest moves first."""
    start = belief.poses[block]
    picks, places = reaches(belief, block, size, start), reaches(belief, block, size, goal)
    frontier, stops = [(picks, list[Move]())], None
    for _ in range(MOST_MOVES if places else 0):
        for held, moves in frontier:
            yield from ([*moves, Move(GRASPS[each], held[each], places[each], goal)] for each in places if each in held)
        if stops is None:
            poses = [
                pose_of((*TURNING_PLACE, abs(face[2]) @ size / 2), yawed(quarter * np.pi / 2) @ face)
                for face in FACES
                for quarter in range(2)
            ]
            stops = [(pose, reaches(belief, block, size, pose)) for pose in poses]
        further = []
        for pose, there in stops:
            ways = (
                [*moves, Move(GRASPS[each], held[each], there[each], pose)]
                for held, moves in frontier
                for each in there
                if each in held
            )
            if way := next(ways, None):
                further.append((there, way))
        frontier = further
