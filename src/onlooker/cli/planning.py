"""Commands that ask a planner."""

from pathlib import Path
from typing import Annotated

from onlooker.cli.shared import EVERYTHING, Json, Output, Selection, Views, load_part, show
from onlooker.files import free_name


def plan(
    model: Path,
    /,
    *,
    start: Views,
    goal: Views,
    recording: Path | None = None,
    output: Annotated[Path | None, Output] = None,
    pddl: Path | None = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> int:
    """Find the views that lead from a start to a goal. Exits with 1 if there is no way.

    Args:
        model: An agent or a planner.
        start: A picture file, numbers such as 0.1,0.5, or EPISODE:STEP (the last step is -1).
            With several streams, repeat it as STREAM=VALUE.
        goal: As the start; it may give only some of the streams.
        recording: Where EPISODE:STEP is found.
        output: A .png, .jpg or .mp4. By default a new file, walkthrough.png.
        pddl: A folder for domain.pddl and problem.pddl, from a planner with binary states.
    """
    from onlooker.planning import NoWay
    from onlooker.planning.states import write_pddl
    from onlooker.reports import walkthroughs
    from onlooker.workflows.frames import find_view

    (whole, planner), source = load_part(model, "planner"), selection.on_demand(recording)
    first, last = (find_view(texts, planner.card.streams["observation"], source) for texts in (start, goal))
    answer = getattr(whole, "navigator", planner).search(first, last)
    if pddl and answer not in (NoWay.UNFAMILIAR_START, NoWay.UNFAMILIAR_GOAL):
        write_pddl(planner.states(), first, last, pddl)
    if isinstance(answer, NoWay):
        show({"found": False, "why": answer.name.lower(), "reason": answer}, json, f"No way: {answer}.")
        return 1
    output = output or free_name(Path("walkthrough.png"))
    walkthroughs.save(answer, planner.card, output)
    views = [walkthroughs.caption(answer, index, planner.card) for index in range(len(answer))]
    show(
        {"found": True, "views": views, "chance": answer.chance, "output": str(output)},
        json,
        f"Found a way of {len(views)} views: {output}",
        *[f"Its chance of success: {walkthroughs.chance_of(answer)}."] * (whole is not planner),
    )
    return 0


def states(model: Path, /, *, output: Annotated[Path | None, Output] = None, json: Json = False) -> None:
    """Draw the abstract states that a planner has learned, and the moves between them.

    Args:
        model: An agent or a planner, trained with the method causal-infogan.
        output: A .png or .jpg. By default a new file, states.png.
    """
    from onlooker.planning import DiscreteStates
    from onlooker.reports.sheets import save_picture
    from onlooker.reports.states import draw

    planner, output = load_part(model, "planner")[1], output or free_name(Path("states.png"))
    learned = planner.states()
    save_picture(draw(learned, planner.card), output)
    result = {"system": planner.config.system, "size": planner.config.size, "output": str(output)}
    if isinstance(learned, DiscreteStates):
        result["moves"] = [{"from": a, "to": b, "chance": chance} for (a, b), chance in learned.moves.items()]
        show(result, json, f"Drew {len(learned.views)} states and {len(learned.moves)} moves: {output}")
    else:
        show(result, json, f"Drew a continuous state of {len(learned.sweeps)} dimensions: {output}")
