"""The command that asks an imitator."""

from pathlib import Path
from typing import Annotated

from onlooker.cli.shared import EVERYTHING, Json, Output, Selection, Views, load_part, show
from onlooker.errors import InputError
from onlooker.files import free_name


def imitate(
    model: Path,
    /,
    *,
    demo: str,
    start: Views | None = None,
    along: str | None = None,
    recording: Path | None = None,
    output: Annotated[Path | None, Output] = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Draw a demonstration and the robot's sub-goals side by side.

    Args:
        model: An agent or an imitator.
        demo: A video, a folder of frames, or the id of an episode that has the demonstrator's camera.
        start: The robot's view before the task: a picture file or EPISODE:STEP. Later views are imagined.
        along: Instead of --start, a run of the robot: a video or the id of an episode.
        recording: Where episodes are found.
        output: A .png, .jpg or .mp4. By default a new file, imitation.png.
    """
    from onlooker.reports import imitation
    from onlooker.workflows.frames import find_film, find_view

    if (start is None) == (along is None):
        raise InputError("Show the robot's scene, with either --start PICTURE or --along VIDEO.")
    imitator, source = load_part(model, "imitator")[1], selection.on_demand(recording)
    camera, shown = imitator.method.camera, find_film(demo, imitator.method.demo_camera, source)
    if along:
        subgoals = list(map(imitator.follow(shown).step, find_film(along, camera, source)))
    else:
        subgoals = imitator.imagine(shown, find_view(start or [], [camera], source))
    output = output or free_name(Path("imitation.png"))
    imitation.save(shown, subgoals, output, imitator.card.fps if along else imitation.FPS)
    steps = [{"frame": each.frame, "progress": each.progress, "done": each.done} for each in subgoals]
    show({"subgoals": steps, "output": str(output)}, json, f"Drew {len(steps)} sub-goals: {output}")
