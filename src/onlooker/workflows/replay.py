"""Replays of held-out demonstrations: to the policy alone, with simulated joints, and to the whole agent."""

from collections.abc import Sequence

import numpy as np
import torch

from onlooker.agent import Agent
from onlooker.control import Policy
from onlooker.control.chunk_dataset import select_moving_frames
from onlooker.data.action_spec import list_state_columns
from onlooker.data.observations import View, all_vectors, read_vectors, views_of
from onlooker.data.timeline import Timeline
from onlooker.progress import track
from onlooker.recordings import Episode, Recording
from onlooker.recordings.identity import spread
from onlooker.workflows.moves import RequiredMove, find_move_ends
from onlooker.workflows.score import Score

CHUNK_COUNT = 40  # predictions per episode
REST_SECONDS = 4.0  # after the end of a replay, in which the agent may notice that it has finished
MIN_PROGRESS = 0.6  # fraction of the episode before which `reached` is premature
SEARCH_SECONDS = 1.0  # of movement, ahead of the present frame
MIN_FRACTION = 0.7
MAX_ERROR_RATIO = 0.9
MAX_GRASP_ERROR_RATIO = 0.8
MIN_GRASP_ERROR = 0.3  # standard deviations; a smaller error passes, even if the object never varies in position


def score_agent(agent: Agent, episodes: Sequence[Episode]) -> Score:
    """Show each episode to the whole agent, monitor included. It must run to the end and then report `reached`."""
    streams, rest_steps = agent.card.inputs, round(REST_SECONDS * agent.card.fps)

    def replay_steps(episode: Episode, steps: np.ndarray) -> tuple[bool, str]:
        if isinstance(agent.policy, Policy):
            agent.reset(task=episode.task)
        else:
            agent.reset(goal={stream.name: episode[stream.name][-1] for stream in agent.card.streams["observation"]})
        views = views_of(episode.take(steps), streams)
        resting = list(views_of(episode.take(steps[-2:]), streams))  # alternating frames keep the sensor noise
        for step in range(len(steps) + rest_steps):
            if agent.act(next(views) if step < len(steps) else resting[step % 2]) is None:
                break
        is_reached = agent.status == "reached"
        is_premature = is_reached and step < MIN_PROGRESS * len(steps)
        reason = "it reported reached before the task was done" if is_premature else agent.reason
        return is_reached and not is_premature, "it never noticed the end" if agent.status == "running" else reason

    results = [replay_steps(episode, np.arange(len(episode))) for episode in track(episodes, "Replaying")]
    still = [replay_steps(episode, np.arange(2))[0] for episode in episodes]
    failures = [
        f"episode {each.id}: {reason}" for each, (passed, reason) in zip(episodes, results, strict=True) if not passed
    ]
    fraction = 1 - len(failures) / len(episodes)
    score = Score("agent", "fraction of replays that end as reached", fraction, "holding still", float(np.mean(still)))
    return score.reject_if(
        fraction < MIN_FRACTION,
        f"The agent does not follow demonstrations to their end ({'; '.join(failures[:3])}).",
        "Record more demonstrations that vary as those episodes do, each from the start of the task to its end.",
    )


def score_policy(
    policy: Policy, episodes: Sequence[Episode], recording: Recording, moves: list[RequiredMove]
) -> list[Score]:
    """`recording` supplies the joints' dynamics and the mean pose of a grasp."""
    errors = np.array([_measure_chunk_errors(policy, episode) for episode in track(episodes, "Scoring the policy")])
    error, still_error = errors.mean(0)
    worst = episodes[int((errors[:, 0] / (errors[:, 1] + 1e-9)).argmax())].id
    advice = f"Record more demonstrations, with the objects about where they are in episode {worst}."
    measure = "mean error of a chunk, in standard deviations"
    score = Score("policy", measure, float(error), "holding still", float(still_error))
    # Recorded images can stand in for a camera only if the policy takes the same way as the demonstration. Then the
    # simulation decides, since the error of a chunk also counts harmless differences in style between people.
    if moves and policy.method.is_aligned and all(column.state_column for column in policy.card.get_action_spec()):
        return [score, *_score_closed_loop(policy, episodes, recording, moves)]
    return [score.reject_if(error > MAX_ERROR_RATIO * still_error, "The policy does not predict the commands.", advice)]


def _find_moving_steps(policy: Policy, episode: Episode) -> np.ndarray:
    states, actions = (
        read_vectors(episode, each) for each in (policy.method.vector_streams, policy.card.streams["action"])
    )
    is_velocity = policy.card.get_action_spec().get_mask("velocity", "choice")
    return select_moving_frames(Timeline.of([len(episode)]), states, actions, is_velocity, policy.horizon, 1)


def _measure_chunk_errors(policy: Policy, episode: Episode) -> tuple[float, float]:
    """The errors of the policy and of holding still, over an episode without its pauses."""
    model, steps = policy.method, _find_moving_steps(policy, episode)
    actions = read_vectors(episode, policy.card.streams["action"])[steps]
    is_velocity = policy.card.get_action_spec().get_mask("velocity")
    scale = (model.commands.high - model.commands.low).numpy() / 12**0.5 + 1e-9
    context, generator = model.encode_context(policy.find_task_index(episode.task), None), torch.Generator()
    starts = spread(len(steps), CHUNK_COUNT)
    errors = []
    for start, view in zip(starts, views_of(episode.take(steps[starts]), policy.card.inputs), strict=True):
        expected = actions[start : start + model.chunk_steps]
        chunk = model.predict(model.encode_images(view), view, context, generator)[: len(expected), :-1]
        held = actions[max(start - 1, 0)] * ~is_velocity
        errors.append([(abs(each - expected) / scale).mean() for each in (model.commands.decode(chunk).numpy(), held)])
    policy_error, still_error = np.mean(errors, axis=0)
    return policy_error, still_error


class JointSimulation:
    """Each controlled state column follows its command by a linear model. Cameras show the nearest recorded frame."""

    def __init__(self, policy: Policy, recording: Recording) -> None:
        self.policy = policy
        self.streams = policy.method.vector_streams
        names = list_state_columns(self.streams)
        self.columns = [names.index(str(column.state_column)) for column in policy.card.get_action_spec()]
        states = all_vectors(recording, self.streams)[:, self.columns]
        actions = all_vectors(recording, policy.card.streams["action"])
        following = states[Timeline.of(map(len, recording)).later(1)]
        self.scale = states.std(0) + 0.3 * np.median(states.std(0)) + 1e-9
        designs = np.stack([states, actions, np.ones_like(states)], -1).transpose(1, 0, 2).astype(float)
        self.weights = (np.linalg.pinv(designs) @ following.T[..., None])[..., 0].T

    def run(self, episode: Episode) -> tuple[np.ndarray, np.ndarray]:
        """The commands and the controlled states (steps, columns) of one run from the start of `episode`."""
        steps = _find_moving_steps(self.policy, episode)
        vectors = read_vectors(episode, self.streams)[steps]
        images = {name: episode.pictures(name, encoder.shape) for name, encoder in self.policy.encoders.items()}
        boundaries = np.cumsum([stream.shape[0] for stream in self.streams])[:-1]
        window = max(2, round(SEARCH_SECONDS * self.policy.card.fps))
        index, state, commands, states = 0, vectors[0, self.columns], [], []
        self.policy.reset(episode.task)
        for _ in range(2 * len(steps)):
            offsets = (vectors[index : index + window, self.columns] - state) / self.scale
            index += int(np.linalg.norm(offsets, axis=1).argmin())
            vector = vectors[index].copy()
            vector[self.columns] = state
            view: View = {name: frames[steps[index]] for name, frames in images.items()}
            view |= zip((stream.name for stream in self.streams), np.split(vector, boundaries), strict=True)
            commands.append(self.policy.act(view))
            states.append(state)
            state = self.weights[0] * state + self.weights[1] * commands[-1] + self.weights[2]
        return np.array(commands), np.array(states)


def _score_closed_loop(
    policy: Policy, episodes: Sequence[Episode], recording: Recording, moves: list[RequiredMove]
) -> list[Score]:
    simulation = JointSimulation(policy, recording)
    runs = [simulation.run(episode) for episode in track(episodes, "Simulating the joints")]
    scores = [score_moves("policy", "simulated runs", [commands for commands, _ in runs], moves, "holding still")]
    is_gripper = policy.card.get_action_spec().get_mask("gripper")
    grip = next((move for move in moves if is_gripper[move.column] and move.count > 1), None)
    if grip is None or is_gripper.all():
        return scores

    def find_grasp_pose(commands: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The pose at the gripper's second move if it starts closed, and else at its first."""
        ends = find_move_ends(commands[:, grip.column], grip.threshold)
        index = 1 if grip.count > 2 else 0
        return states[ends[index][0] if len(ends) > index else 0, ~is_gripper] / simulation.scale[~is_gripper]

    def find_recorded_pose(episode: Episode) -> np.ndarray:
        states = read_vectors(episode, simulation.streams)[:, simulation.columns]
        return find_grasp_pose(read_vectors(episode, policy.card.streams["action"]), states)

    expected = np.array(list(map(find_recorded_pose, episodes)))
    poses = np.array(list(map(find_recorded_pose, recording)))
    errors = np.linalg.norm([find_grasp_pose(*run) for run in runs] - expected, axis=1)
    blind_error = float(np.linalg.norm(poses.mean(0) - expected, axis=1).mean())
    measure = "error of the grasp pose, in standard deviations"
    score = Score("policy", measure, float(errors.mean()), "always grasping at the mean pose", blind_error)
    problem = "The policy does not grasp where the object is."
    advice = f"Record more demonstrations with the object near its position in episode {episodes[errors.argmax()].id}."
    return [
        *scores,
        score.reject_if(errors.mean() > max(MAX_GRASP_ERROR_RATIO * blind_error, MIN_GRASP_ERROR), problem, advice),
    ]


def score_moves(part: str, subject: str, actions: list[np.ndarray], moves: list[RequiredMove], baseline: str) -> Score:
    """The fraction of the sequences `actions` that contain all `moves`. A `baseline` without actions has none."""
    is_missing = np.array([[not move.is_in(each) for move in moves] for each in actions])
    fraction = float((~is_missing.any(1)).mean())
    names = ", ".join(moves[index].name for index in np.flatnonzero(is_missing.any(0)))
    score = Score(part, f"fraction of {subject} with every demonstration's moves", fraction, baseline, 0.0)
    return score.reject_if(
        fraction < MIN_FRACTION,
        f"{is_missing.any(1).sum()} of {len(actions)} {subject} lack moves of {names} that the demonstrations contain.",
        "Train again with the default settings. If that fails too, record with the object in clear view of a fixed "
        "camera, and in a color of its own.",
    )
