"""Scores on episodes that a model was not trained on, each beside a trivial baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlooker.agent import Agent
from onlooker.agent.training import LEARNERS
from onlooker.control import Controller, Policy
from onlooker.data.action_spec import infer_action_spec
from onlooker.data.demonstrations import holds_demonstrations
from onlooker.data.observations import View, read_vectors
from onlooker.errors import InputError, warn
from onlooker.imitation import Imitator, pair
from onlooker.imitation.pairing import Demos
from onlooker.learning.card import Seen
from onlooker.learning.roles import ACTION, STATE, action_streams
from onlooker.monitoring import Monitor, Roc
from onlooker.perception.encoders import ENCODERS
from onlooker.perception.objects import ObjectEncoder
from onlooker.planning import Planner, Walkthrough
from onlooker.progress import track
from onlooker.recordings import Episode, Recording, Stream, fit_size
from onlooker.recordings.identity import spread
from onlooker.recordings.pictures import SIDE
from onlooker.workflows.detection import score_monitor
from onlooker.workflows.moves import RequiredMove, find_required_moves
from onlooker.workflows.replay import MIN_FRACTION, score_agent, score_moves, score_policy
from onlooker.workflows.score import Score
from onlooker.workflows.train import Trained

MOST_EPISODES = 50
SUBGOALS = 300  # in all
PASSED_ADVICE = "Try it on the robot, then record more episodes in whichever situations it fails."
MORE_DATA_ADVICE = "Record more episodes, which between them cover every situation that the robot will meet."
PLANS, COMMANDS = 4, 60  # questions an episode


@dataclass(frozen=True)
class Evaluation:
    episodes: list[str]  # ids of those scored
    left_out: int  # how many the model was trained on
    scores: list[Score]
    curves: dict[str, Roc]  # a monitor's and its baseline's, given labels


@dataclass(frozen=True)
class Verdict:
    passed: bool
    problems: list[str]
    advice: list[str]  # what to record or change next

    @classmethod
    def from_scores(cls, scores: Sequence[Score]) -> "Verdict":
        failed = [score for score in scores if score.problem]
        advice = list(dict.fromkeys(score.advice for score in failed)) or [PASSED_ADVICE]
        return cls(not failed, [score.problem for score in failed], advice)

    def __str__(self) -> str:
        headline = "Verdict: passed. No check found a fault." if self.passed else "Verdict: failed. Do not rely on it."
        return "\n".join(
            [headline, *(f"- {each}" for each in self.problems), *(f"Next: {each}" for each in self.advice)]
        )


@dataclass(frozen=True)
class Question:
    episode: Episode
    steps: np.ndarray  # of the start and the goal
    positions: np.ndarray  # of the same, in the planner's space
    answer: Walkthrough | None


def evaluate(
    model: Trained, recording: Recording, abnormal: Sequence[np.ndarray] | None = None, demos: Demos = None
) -> Evaluation:
    """`abnormal` has a flag a step of each episode, for a monitor. Without it, every episode counts as normal."""
    parts = [part for name, part in model.parts.items() if name in LEARNERS] if isinstance(model, Agent) else [model]
    if abnormal is not None and not isinstance(parts[-1], Monitor):
        raise InputError("Labels are for a monitor, and this model holds none. Leave them out, or train one.")
    if demos is None and isinstance(model, Imitator):
        raise InputError("An imitator is scored on pairs. Give the demonstrations with --demos.")
    if demos is not None and not any(isinstance(part, Imitator) for part in parts):
        raise InputError("Demonstrations are for an imitator, and this model holds none. Leave them out.")
    if not isinstance(model, Monitor):  # which checks for itself, and can do with less
        model.card.check_fit(recording)
    unseen = sorted(set.intersection(*(set(part.card.unseen(recording)) for part in parts)))
    usable = [position for position in unseen if len(recording[position]) > model.card.horizon]
    if not usable:
        raise InputError(
            f"{recording.source} has no episode of over {model.card.horizon} steps that the model was not trained on. "
            "Give another recording, or train with a larger --hold-out (and --split, if there is one long episode)."
        )
    chosen = usable if abnormal is not None else [usable[each] for each in spread(len(usable), MOST_EPISODES)]
    episodes = list(recording[chosen])
    scores: list[Score] = []
    curves: dict[str, Roc] = {}
    has_policy = any(isinstance(part, Policy) for part in parts)
    has_planner = any(isinstance(part, Planner) for part in parts)
    is_task = has_policy or (has_planner and demos is None and holds_demonstrations(recording, model.card.inputs))
    actions, moves = _find_moves(model, recording) if is_task else ([], [])
    for part in parts:
        if isinstance(part, Planner):
            scores += _score_planner(part, episodes, recording, actions, moves)
        elif isinstance(part, Policy):
            scores += score_policy(part, episodes, recording, moves)
        elif isinstance(part, Imitator):
            scores += (
                [] if demos is None else _score_imitator(part, *pair(recording, demos), {each.id for each in episodes})
            )
        elif isinstance(part, Controller):
            is_policy = any(isinstance(other, Policy) and other.method is part.method for other in parts)
            scores += [] if is_policy else _score_controller(part, episodes)
        else:
            own, curves = score_monitor(part, episodes, None if abnormal is None else [abnormal[at] for at in chosen])
            scores += own
    if is_task and isinstance(model, Agent) and (model.monitor or not has_policy) and abnormal is None:
        scores.append(score_agent(model, episodes))
    return Evaluation([episode.id for episode in episodes], len(recording) - len(unseen), scores, curves)


def _find_moves(model: Trained, recording: Recording) -> tuple[list[Stream], list[RequiredMove]]:
    """The action streams, which a planner alone does not name, and the moves that their demonstrations contain."""
    streams = model.card.streams.get("action")
    if not streams and sum(bool(ACTION.search(name)) for name in recording.vectors) != 1:
        return [], []
    streams = streams or action_streams(recording, None)
    states = [recording.streams[name] for name in filter(STATE.fullmatch, recording.vectors)]
    spec = model.card.action_spec or infer_action_spec(recording, streams, states or model.card.inputs)
    return streams, find_required_moves([read_vectors(episode, streams) for episode in recording], spec)


def _views(episode: Episode, streams: Sequence[Stream], steps: np.ndarray, side: int) -> list[View]:
    values = {
        each.name: episode.pictures(each.name, fit_size(each.shape, side))
        if each.kind == "picture"
        else read_vectors(episode, [each])
        for each in streams
    }
    return [{name: values[name][step] for name in values} for step in steps]


def _score_planner(
    planner: Planner,
    episodes: Sequence[Episode],
    recording: Recording,
    actions: list[Stream],
    moves: list[RequiredMove],
) -> list[Score]:
    """Plans between moments half an episode or more apart. Since the robot did it, there is a way."""
    questions = []
    for episode in track(episodes, "Scoring the planner"):
        last = len(episode) - 1
        for steps in np.linspace((0, last), (last / 4, 3 * last / 4), PLANS).astype(int):
            views = _views(
                episode,
                planner.card.streams["observation"],
                steps,
                ObjectEncoder.image_size if planner.encoders else SIDE,
            )
            questions.append(Question(episode, steps, np.stack(list(map(planner.locate, views))), planner.plan(*views)))

    def largest_step(path: np.ndarray) -> float:
        return float(np.linalg.norm(np.diff(path, axis=0), axis=1).max())

    def share(measure: str, planned: list[bool], direct: list[bool]) -> Score:
        return Score("planner", measure, sum(planned) / len(direct), "going straight there", float(np.mean(direct)))

    answered = [(each, each.answer) for each in questions if each.answer]
    scores = [
        share("share of goals answered", [True] * len(answered), [True] * len(questions)).reject_if(
            len(answered) < MIN_FRACTION * len(questions),
            "The planner finds no way to many recorded goals.",
            MORE_DATA_ADVICE,
        ),
        share(
            "share without a jump, by its own measure",
            [largest_step(answer.positions) <= 1 for _, answer in answered],
            [largest_step(each.positions) <= 1 for each in questions],
        ),
    ]
    if any(None in answer.sources[1:-1] for _, answer in answered):  # imagined views have no recorded joints
        return scores
    # Joints that the planner never saw are an independent judge, if the episodes that it draws on are at hand.
    at_hand = {Seen.of(episode): episode for episode in recording if recording.fps == planner.card.fps}
    known = [at_hand[seen] for seen in planner.card.episodes if seen in at_hand]
    if len(known) < len(planner.card.episodes):
        if moves:
            warn(f"{recording.source} lacks the planner's training episodes, so its plans' moves are not checked.")
        return scores
    if moves:
        whole_plans = [each.answer for each in questions[::PLANS]]
        planned = [
            np.hstack([_recorded(plan, known, each.name) for each in actions]) if plan else np.zeros((0, 0))
            for plan in whole_plans
        ]
        scores.append(score_moves("planner", "plans", planned, moves, "going straight there"))
    for name in filter(STATE.fullmatch, recording.vectors):
        if recording.streams[name] not in planner.card.streams["observation"]:
            changes = np.vstack([each[name][planner.horizon :] - each[name][: -planner.horizon] for each in known])
            limit = np.nanpercentile(np.linalg.norm(changes, axis=1), 99)
            paths = (
                np.insert(each.episode[name][each.steps], 1, _recorded(answer, known, name), axis=0)
                for each, answer in answered
            )
            direct = [largest_step(each.episode[name][each.steps]) <= limit for each in questions]
            scores.append(share(f"share without a jump in {name}", [largest_step(p) <= limit for p in paths], direct))
    return scores


def _recorded(walkthrough: Walkthrough, episodes: Sequence[Episode], name: str) -> np.ndarray:
    """A vector stream at each recorded view of a walkthrough."""
    rows = [episodes[source[0]][name][source[1]] for source in walkthrough.sources if source]
    return np.reshape(rows, (len(rows), episodes[0][name].shape[1]))


def _score_imitator(imitator: Imitator, recording: Recording, demos: Recording, ids: set[str]) -> list[Score]:
    """Sub-goals against the recorded key frames."""
    if not (chosen := [position for position, episode in enumerate(recording) if episode.id in ids]):
        raise InputError(f"No unseen episode of {recording.source} has a demonstration in {demos.source}.")
    method, lessons = imitator.method, imitator.method.lessons(recording[chosen], demos[chosen])
    frames = spread(len(lessons.film), SUBGOALS)
    question, wanted = lessons.ask(frames), lessons.subgoals[frames]

    def errors(pictures: np.ndarray) -> tuple[float, float]:
        misses = (method.hand.locate(pictures).numpy() - lessons.poses[wanted])[:, :2] * lessons.film.shape / 2
        return float(abs(pictures - lessons.film[wanted].astype(np.int16)).mean()), float(np.hypot(*misses.T).mean())

    measures = "mean error of the sub-goals, in grey levels", "mean miss of the hand in them, in pixels"
    rows = zip(measures, errors(method.draw(question).subgoals), errors(question.view), strict=True)
    return [Score("imitator", measure, own, "copying the view", copied) for measure, own, copied in rows]


def _score_controller(controller: Controller, episodes: Sequence[Episode]) -> list[Score]:
    """Given the view a horizon ahead, predict the commands that led to it."""
    streams, horizon = controller.card.streams, controller.horizon
    side = ENCODERS[getattr(controller.config, "encoder", "pixels")].image_size
    predicted, repeated, recorded = [], [], []
    for episode in track(episodes, "Scoring the controller"):
        actions, steps = read_vectors(episode, streams["action"]), spread(len(episode) - horizon, COMMANDS)
        now = _views(episode, streams["observation"] + streams["state"], steps, side)
        later = _views(episode, streams["observation"], steps + horizon, side)
        predicted += [controller.act(*pair) for pair in zip(now, later, strict=True)]
        recorded += [actions[step : step + horizon] for step in steps]
        repeated += [actions[max(step - 1, 0), None] for step in steps]

    def error(guess: np.ndarray) -> float:
        return float(np.sqrt(np.square(guess - np.array(recorded)).mean()))

    baselines = {"repeating the last command": np.array(repeated), "the mean command": np.mean(recorded, (0, 1))}
    measure = "RMS error of the commands"
    repeating, mean = (
        Score("controller", measure, error(np.array(predicted)), name, error(each)) for name, each in baselines.items()
    )
    problem = "The controller predicts no better than the mean command."
    return [repeating, mean.reject_if(mean.value > mean.baseline_value, problem, MORE_DATA_ADVICE)]
