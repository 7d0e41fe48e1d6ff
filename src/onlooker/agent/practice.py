"""Practice: try the walkthroughs that say most about what works, and learn from how far each gets."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from onlooker.agent.places import Experience, Legs
from onlooker.agent.robots import GymRobot, Robot
from onlooker.agent.running import Run
from onlooker.data.observations import View, read_view
from onlooker.errors import InputError, warn, whole_number
from onlooker.planning import Walkthrough
from onlooker.progress import track

if TYPE_CHECKING:
    from onlooker.agent.agent import Agent

CANDIDATES = 64  # recorded views that are offered as a trial's goal
PATIENCE = 200  # horizons, after which a trial has failed


def practise(
    agent: "Agent", model: Experience, robot: Robot, trials: int, reset: Callable[[Run], Any] | None, **options: Any
) -> list[Run]:
    """After each trial the agent gets a model that knows its outcome, so the next may test the way round a failure."""
    runs: list[Run] = []
    if isinstance(robot, GymRobot):
        reset = reset or robot.start_again
    for _ in track(range(whole_number("trials", trials, 1)), "Practising"):
        if runs and reset:
            reset(runs[-1])
        run = agent.run(robot, _goal(agent, model, robot), max_steps=PATIENCE * agent.card.horizon, **options)
        # A robot that is stuck often sets off an alarm before it gives up. Any other alarm is no fault of the plan.
        interrupted = run.status == "alarm" or getattr(robot, "ended", False)
        legs, worked = _outcome(run, cut_short=interrupted and not run.stalled)
        if runs and runs[-1].status != "reached" and not reset and not worked:
            warn("The robot seems to be still stuck, so practice ends. Free it, or give reset= to do so.")
            break
        runs.append(run)
        if len(legs):
            model = model.knowing(model.outcomes)
            model.tell([legs], [worked])
            agent.feasibility = model
        if run.status == "alarm" and (options["operator"] or not isinstance(robot, GymRobot)):
            break
    return runs


def _outcome(run: Run, cut_short: bool) -> tuple[np.ndarray, int]:
    """The legs that were put to the test, and how many of them worked."""
    if not (run.walkthroughs and run.walkthroughs[0].path):
        return np.zeros(0), 0
    legs = Legs.of(run.walkthroughs[0].path)
    worked = len(legs) if run.status == "reached" else min(int(run.followed * len(legs)), len(legs) - 1)
    return legs[:worked] if cut_short else legs, worked


def _goal(agent: "Agent", model: Experience, robot: Robot) -> View:
    """The end of the walkthrough from here that the model asks for."""
    navigator, rng = agent.navigator, np.random.default_rng([model.seed, model.asked])
    try:
        start = read_view(robot.observe(), agent.card.streams["observation"], "observation")
    finally:
        robot.stop()
    roadmap = navigator.planner.roadmap()
    goals = [roadmap.view(node, start) for node in rng.integers(len(roadmap.positions), size=CANDIDATES)]
    ways = (navigator.search(start, goal) for goal in goals)
    offered = [
        (goal, Legs.of(way.path))
        for goal, way in zip(goals, ways, strict=True)
        if isinstance(way, Walkthrough) and len(way.path) > 1
    ]
    if not offered:
        raise InputError(f"There is nothing to practise from where the robot is: {navigator.search(start, goals[0])}.")
    [asked] = model.ask(1, among=[legs for _, legs in offered])
    return next(goal for goal, legs in offered if np.array_equal(legs, asked))
