"""Commands that drive."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from onlooker.cli import operator
from onlooker.cli.shared import EVERYTHING, Json, Output, Seed, Selection, Views, load_part, pairs, show
from onlooker.errors import InputError

if TYPE_CHECKING:
    from onlooker.agent import Agent
    from onlooker.recordings import Recording
    from onlooker.workflows.logbook import Logbook

REAL = "lerobot:"


@Parameter(name="*", group="Robot")
@dataclass(frozen=True, kw_only=True)
class Rig:
    robot: Annotated[str, Parameter(help="One of our worlds, such as rooms; a Gymnasium id; or lerobot:KIND.")]
    stream: Annotated[list[str] | None, Parameter(help="NAME=KEY, if an environment has another key.")] = None
    option: Annotated[
        list[str] | None, Parameter(json_list=False, help="KEY=VALUE, for a real robot, such as port=/dev/ttyACM0.")
    ] = None
    keep: Annotated[Path, Parameter(help="Where each run is kept, as a recording with a report.")] = Path(
        "onlooker-runs"
    )
    no_keep: Annotated[bool, Parameter(help="Keep no run.")] = False

    @property
    def real(self) -> bool:
        return self.robot.startswith(REAL)

    @contextmanager
    def connect(self, agent: "Agent", recording: "Recording | None", dry_run: bool, film: bool) -> Iterator[Any]:
        """A real robot, or a Gymnasium environment."""
        from onlooker import worlds
        from onlooker.agent import LeRobot, make_robot

        if self.real and (self.stream or film):
            raise InputError("A real robot takes neither --stream nor --output. Its run is kept, with a video.")
        if not self.real and (self.option or dry_run):
            raise InputError(f"--option and --dry-run are for a real robot, such as {REAL}so101_follower.")
        if self.real:
            hardware = make_robot(self.robot.removeprefix(REAL), pairs(self.option or [], "--option"))
            made: Any = LeRobot(hardware, agent, recording=recording, dry_run=dry_run)
        else:
            made = worlds.make(self.robot, **{"render_mode": "rgb_array"} if film else {})
        with made as robot:
            yield robot

    def logbook(self, agent: "Agent", recording: "Recording | None", dry_run: bool) -> "Logbook | None":
        from onlooker.workflows.logbook import Logbook

        card = agent.card_for(recording) if recording else None
        return None if self.no_keep else Logbook(self.keep, card=card, dry_run=dry_run)


def demo(
    name: str = "arm", /, *, output: Annotated[Path | None, Output] = None, seed: Seed = 0, json: Json = False
) -> None:
    """Simulate, learn and act, and write a report.

    Args:
        name: arm: an arm learns to pick and place from 50 demonstrations, and does it.
            rooms: a wheeled robot learns a flat, the carpet to keep off and the ramp to shun, and meets an intruder.
            patrol: it learns what its round looks like, then meets a pedestrian.
            rope: an arm pokes a rope at random, then imagines how to lay it in a goal shape, and does so.
            imitate: an arm learns to place and to pour, then does what one video of a person shows.
            reward: from walkers' tracks, learn that grass is better than rocks, and route by that.
            towers: an arm experiments with weighted blocks, then builds towers of blocks that it has never held.
        output: The folder for report.html and the trained model. By default onlooker-demo.
    """
    from onlooker.demos.registry import run_demo

    result = run_demo(name, output or Path("onlooker-demo"), seed)
    show(result, json, f"{result['summary']} Open {result['report']} in a browser.")


def run(
    model: Path,
    /,
    *,
    rig: Rig,
    goal: Views | None = None,
    demo: str | None = None,
    policy: str | None = None,
    task: str = "",
    recording: Path | None = None,
    dry_run: bool = False,
    max_steps: int = 1000,
    output: Annotated[Path | None, Output] = None,
    seed: Seed = 0,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> int:
    """Do the demonstrated task, drive to a goal, imitate a video, or supervise a policy. Exits with 1 on failure.

    After an alarm it asks, in a terminal, whether to resume, to abort, or to accept the situation as normal.

    Args:
        model: An agent, a policy or, with --policy, a monitor.
        goal: As for `plan`. An agent without a policy asks the environment for one.
        demo: As for `imitate`. By default the environment's own, if it has one and the agent can imitate.
        policy: lerobot:PATH, a trained policy such as ACT, which then gives the commands.
        task: The task's text, if the recording had several, or the instruction for a --policy that reads one.
        recording: Where episodes are found. With --policy, it also gives a real robot's limits.
        dry_run: Read a real robot and check it, and send it nothing.
        max_steps: Stop after so many commands.
        output: An .mp4 to film a simulated run in.
    """
    from onlooker.learning.model import load
    from onlooker.recordings import write_video
    from onlooker.workflows.drive import drive
    from onlooker.workflows.frames import find_film, find_view
    from onlooker.workflows.logbook import summary

    loaded = load_part(model, "monitor")[0] if policy else load(model)
    agent = _supervising(loaded, policy, task) if policy else as_agent(loaded, model)
    if output and output.suffix.lower() != ".mp4":
        raise InputError(f"Cannot write a video to {output}. End its name with .mp4.")
    source = selection.on_demand(recording)
    view = find_view(goal, agent.card.streams["observation"], source) if goal else None
    if demo and not agent.imitator:
        raise InputError(f"{model} cannot imitate. Train an agent with --demos.")
    shown = find_film(demo, agent.imitator.method.demo_camera, source) if demo and agent.imitator else None
    if rig.real and not agent.policy and (view is None) == (shown is None):
        raise InputError("A real robot needs one of --goal, --demo and --policy.")
    limits = source() if source and rig.real and (policy or not agent.envelope) else None
    log, success = rig.logbook(agent, limits, dry_run), None
    with operator.at_terminal(loaded, model) as ask, rig.connect(agent, limits, dry_run, bool(output)) as robot:
        options: dict[str, Any] = {"demo": shown, "max_steps": max_steps, "operator": ask, "log": log}
        options["task"] = None if policy else task or None
        if rig.real:
            done = agent.run(robot, view, **options)
        else:
            trial = drive(agent, robot, view, seed=seed, names=_names(rig), film=bool(output), **options)
            done, success = trial.run, trial.success
    if output:
        write_video(output, trial.film, trial.film_fps)
    kept = log and str(log.folders[0])
    judged = "" if success is None else f" The environment counts it a {'success' if success else 'failure'}."
    show(
        summary(done)
        | {"success": success, "plans": len(done.walkthroughs), "dry_run": dry_run}
        | {"output": output and str(output), "kept": kept},
        json,
        f"After {done.steps} steps{', none of them sent' * dry_run}: {done.reason}.{judged}",
        *[f"The plan's chance of success was {done.chance or 0:.0%}."] * (done.chance is not None),
        *[f"Video: {output}"] * bool(output),
        *[f"The run and its report.html are in {kept}"] * bool(kept),
    )
    return int(not (done.status == "reached" if success is None else success))


def practise(
    model: Path,
    /,
    *,
    rig: Rig,
    output: Annotated[Path, Output],
    trials: int = 20,
    recording: Path | None = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Let an agent try walkthroughs of its own choice, and from then on avoid what failed.

    The robot drives to any view of its recording. After a failure, a real one waits until you have freed it.

    Args:
        model: An agent.
        output: The folder of the agent that results. It may be the same model, which is then replaced.
        trials: How many walkthroughs to try.
        recording: The robot's limits, for an agent that does not hold them.
    """
    from onlooker.agent import GymRobot
    from onlooker.learning.model import load
    from onlooker.learning.saving import check_target
    from onlooker.workflows.logbook import summary

    check_target(output)
    agent = as_agent(load(model), model)
    limits, before = EVERYTHING.open(recording) if recording else None, agent.feasibility
    log = rig.logbook(agent, limits, dry_run=False)
    try:
        with operator.at_terminal(agent, output) as ask, rig.connect(agent, limits, False, False) as robot:
            robot = robot if rig.real else GymRobot(robot, seed=seed, names=_names(rig))
            runs = agent.practise(
                robot, trials, reset=operator.free if rig.real and ask else None, operator=ask, log=log
            )
    finally:
        if agent.feasibility is not before:  # trials cost the robot's time, so they outlast Ctrl-C
            agent.save(output)
    if agent.feasibility is before:
        raise InputError("No trial had an outcome to learn from.")
    worked = sum(each.status == "reached" for each in runs)
    show(
        {"model": str(output), "trials": list(map(summary, runs)), "kept": log and str(log.folder)},
        json,
        f"{worked} of {len(runs)} trials reached their goal. Saved in {output}.",
        *[f"The runs and their reports are in {rig.keep}"] * bool(log),
    )


def as_agent(loaded: Any, model: Path) -> "Agent":
    from onlooker.agent import Agent
    from onlooker.control import Policy

    if isinstance(loaded, Policy):
        return Agent(policy=loaded)
    if not isinstance(loaded, Agent):
        raise InputError(f"{model} is not an agent. Train one on a recording with commands, without --only.")
    return loaded


def _supervising(loaded: Any, policy: str, task: str) -> "Agent":
    from onlooker.agent import Agent, LeRobotPolicy

    if not policy.startswith(REAL):
        raise InputError(f"--policy takes {REAL}PATH, not {policy!r}.")
    own = LeRobotPolicy(policy.removeprefix(REAL), task=task)
    return loaded.replace(policy=own) if isinstance(loaded, Agent) else Agent(policy=own, monitor=loaded)


def _names(rig: Rig) -> dict[str, str]:
    return pairs(rig.stream or [], "--stream")
