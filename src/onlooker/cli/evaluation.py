"""Commands that judge a model, or show what it sees."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from onlooker.cli import routing
from onlooker.cli.acting import as_agent
from onlooker.cli.shared import EVERYTHING, Json, Output, Seed, Selection, pairs, score_table, show
from onlooker.errors import InputError, listed
from onlooker.files import free_name

if TYPE_CHECKING:
    from onlooker.workflows.evaluate import Evaluation

DEFAULT_RUN_COUNT = 20


def evaluate(
    model: Path,
    recording: Path | None = None,
    /,
    *,
    demos: str | None = None,
    labels: Path | None = None,
    robot: str | None = None,
    stream: list[str] | None = None,
    task: str | None = None,
    max_steps: int = 1000,
    output: Annotated[Path | None, Output] = None,
    seed: Seed = 0,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> int:
    """Score a model on episodes that it has not seen, and give a verdict. Exits with 1 if the model fails.

    Args:
        model: A folder from `onlooker train`.
        recording: Episodes that the model was trained on are left out. For a reward, a CSV of paths or its folder.
        demos: For an imitator: as for `train`.
        labels: For a monitor: a CSV of abnormal spans, with episode,start,end in seconds or
            episode,first_frame,last_frame.
        robot: One of our worlds or a Gymnasium id, to measure the success rate in. --episodes is then the number of
            runs, by default 20, and the recording may be left out.
        stream: With --robot: NAME=KEY, if the environment has another key.
        task: With --robot: the task's text, if the policy has several.
        max_steps: With --robot: the longest run.
        output: With --labels, where to draw the ROC curve. By default a new file, roc.png.
    """
    from onlooker import worlds
    from onlooker.learning.model import load
    from onlooker.workflows.evaluate import Verdict
    from onlooker.workflows.rollout import measure_success_rate

    if output and not labels:
        raise InputError("--output is for the ROC curve, which needs --labels.")
    if not recording and (not robot or demos or labels):
        raise InputError("Give a recording to score the model on. Only --robot does without one.")
    if not robot and (stream or task):
        raise InputError("--stream and --task need --robot.")
    if getattr(loaded := load(model), "kind", "") == "Feasibility":
        raise InputError(f"{model} learned from experiments, not recordings. Use `onlooker experiment status`.")
    if getattr(loaded, "kind", "") == "Reward":
        if demos or labels or robot or not recording or selection != EVERYTHING:
            raise InputError("A reward is scored on paths alone. Leave out the other options.")
        routing.evaluate(loaded, recording, json)
        return 0

    result: dict[str, Any] = {"closed_loop": None}
    scores, lines = [], []
    if robot:
        run_count = _parse_run_count(selection.episodes)
        selection = Selection(**asdict(selection) | {"episodes": None})
        with worlds.make(robot) as env:
            options: dict[str, Any] = {"task": task, "names": pairs(stream or [], "--stream"), "max_steps": max_steps}
            rate = measure_success_rate(as_agent(loaded, model), env, run_count, seed=seed, **options)
        result["closed_loop"] = asdict(rate)
        scores.append(rate.get_score())
        lines.append(str(rate))
    if recording:
        evaluation = _evaluate_recording(loaded, recording, selection, labels, demos)
        scores = evaluation.scores + scores
        result |= asdict(evaluation) | _save_curves(evaluation, output)
        lines.append(
            f"Scored episodes {listed(evaluation.episodes, 12)}; left out {evaluation.left_out} that the model was "
            "trained on."
        )
    verdict = Verdict.from_scores(scores)
    lines += ["", *score_table(scores), ""]
    if result.get("output"):
        lines.append(f"ROC curve: {result['output']}")
    show(result | {"scores": list(map(asdict, scores)), "verdict": asdict(verdict)}, json, *lines, str(verdict))
    return int(not verdict.passed)


def objects(
    model: Path,
    recording: Path,
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Draw the objects that a model's encoder finds, in frames of one episode.

    Args:
        model: An agent, a policy or a planner.
        recording: Its first episode is drawn. Choose another with --episodes.
        output: A .png or .jpg. By default a new file, objects.png.
    """
    from onlooker.learning.model import load
    from onlooker.perception.objects import select_object_encoders
    from onlooker.reports.objects import draw_objects
    from onlooker.reports.sheets import save_picture

    loaded = load(model)
    candidates = (getattr(part, "encoders", {}) for part in getattr(loaded, "parts", {"": loaded}).values())
    if not (encoders := next(filter(None, map(select_object_encoders, candidates)), None)):
        raise InputError(f"{model} has no camera with the encoder objects. Train a policy or a planner on images.")
    episode, output = selection.open(recording)[0], output or free_name(Path("objects.png"))
    save_picture(draw_objects(encoders, episode), output)
    counts = {name: len(encoder.objectness) for name, encoder in encoders.items()}
    show({"objects": counts, "output": str(output)}, json, f"Drew the objects in episode {episode.id}: {output}")


def _parse_run_count(text: str | None) -> int:
    if text is not None and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"With --robot, --episodes is a number of runs from 1 up, not {text!r}.")
    return int(text or DEFAULT_RUN_COUNT)


def _evaluate_recording(
    model: Any, recording: Path, selection: Selection, labels: Path | None, demos: str | None
) -> "Evaluation":
    from onlooker.workflows.detection import labels_for
    from onlooker.workflows.evaluate import evaluate

    opened = selection.open(recording)
    abnormal = None
    if labels:  # they refer to the recording as it is stored, whatever is selected from it
        abnormal = labels_for(opened, labels, Selection(streams=selection.streams).open(recording))
    return evaluate(model, opened, abnormal, demos)


def _save_curves(evaluation: "Evaluation", output: Path | None) -> dict[str, Any]:
    from onlooker.reports.alarms import roc_plot
    from onlooker.reports.sheets import save_picture

    if evaluation.curves:
        output = output or free_name(Path("roc.png"))
        save_picture(roc_plot(evaluation.curves), output)
    curves = {
        name: {"false_positives": curve.false_positives.tolist(), "true_positives": curve.true_positives.tolist()}
        for name, curve in evaluation.curves.items()
    }
    return {"curves": curves, "output": output and str(output)}
