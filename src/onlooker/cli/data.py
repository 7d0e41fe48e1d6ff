"""Commands about recordings."""

from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Annotated

from onlooker.cli.shared import EVERYTHING, Json, Output, Seed, Selection, names_in, show, table
from onlooker.errors import listed
from onlooker.files import free_name

MOST_LINES = 20  # of problems; --json gives all


def inspect(
    recording: list[Path],
    /,
    *,
    output: Annotated[Path | None, Output] = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Show what is in a recording, and what is wrong with it.

    Args:
        recording: One or more, in any format.
        output: Where to write the contact sheet. By default a new file, NAME-sheet.png.
    """
    from onlooker.recordings import find_faults
    from onlooker.reports.sheets import contact_sheet, save_picture

    opened, sheet = selection.open(recording), None
    if opened.cameras:
        sheet = output or free_name(Path(f"{recording[0].resolve().stem}-sheet.png"))
        save_picture(contact_sheet(opened), sheet)
    lengths, faults = [len(episode) for episode in opened], find_faults(opened)
    problems = [f"episode {fault.episode}, {fault.stream}: {fault.description}" for fault in faults]
    problems += [f"episode {skipped.id} was skipped: {skipped.reason}" for skipped in opened.skipped]
    streams = [
        (s.name, s.kind, " × ".join(map(str, s.shape)), listed(s.columns, 4) if s.columns else "")
        for s in opened.streams.values()
    ]
    tasks = sorted({episode.task for episode in opened} - {""})
    show(
        {
            "fps": opened.fps,
            "streams": [asdict(stream) for stream in opened.streams.values()],
            "episodes": [{"id": episode.id, "steps": len(episode), "task": episode.task} for episode in opened],
            "skipped": [skipped._asdict() for skipped in opened.skipped],
            "faults": [asdict(fault) for fault in faults],
            "sheet": sheet and str(sheet),
        },
        json,
        f"Episodes: {len(opened)} ({listed((episode.id for episode in opened), 8)})",
        f"Steps: {sum(lengths):,} at {opened.fps:.4g} fps, {sum(lengths) / opened.fps / 60:.1f} min; "
        f"{min(lengths)} to {max(lengths)} an episode, median {median(lengths):g}",
        f"Tasks: {listed(tasks, 5)}\n",
        *table([("stream", "kind", "shape", "columns"), *streams]),
        f"\nProblems: {len(problems) or 'none found'}" + " (--json lists all)" * (len(problems) > MOST_LINES),
        *(f"  {problem}" for problem in problems[:MOST_LINES]),
        f"Contact sheet: {sheet or 'none, since there is no camera'}",
    )


def convert(
    recording: list[Path],
    /,
    *,
    output: Annotated[Path, Output],
    action: str | None = None,
    state: str | None = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Write recordings of any format as one LeRobot v3.0 dataset.

    Args:
        recording: One or more, in any format.
        output: A new or empty folder.
        action: The commands' streams, as a,b, which become `action`.
        state: The joint state's streams, which become `observation.state`.
    """
    from onlooker.workflows.convert import convert

    opened = selection.open(recording)
    made = convert(opened, output, action=names_in(action, opened), state=names_in(state, opened))
    show(
        {"recording": str(output), "episodes": len(opened), "streams": made},
        json,
        f"Wrote {len(opened)} episodes to {output}",
        *table([("stream", "from"), *((name, ", ".join(own)) for name, own in made.items())]),
    )


def record(
    world: str,
    /,
    *,
    output: Annotated[Path, Output],
    demos: Path | None = None,
    preferred: bool = False,
    episodes: int = 300,
    steps: int = 100,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Record a simulator as a LeRobot v3.0 dataset.

    Args:
        world: rooms, rooms-hazards, tabletop, tabletop-chores, tabletop-place, tabletop-pour, particles,
            particles-door-key, particles-rescaled-door-key, or a Gymnasium id.
        output: A new or empty folder.
        demos: Instead of exploring at random, do tasks, and put a person's video of each in this new folder.
        preferred: Instead, film the trips of someone who lives in rooms-hazards, for `train --preferred`.
        episodes: How many to record.
        steps: The most in one episode of exploration.
    """
    from onlooker import worlds
    from onlooker.workflows.record import record, record_errands, record_pairs

    with worlds.make(world) as env:
        if demos:
            record_pairs(env, output, demos, episodes=episodes, seed=seed)
        elif preferred:
            record_errands(env, output, episodes=episodes, seed=seed)
        else:
            record(env, output, episodes=episodes, steps=steps, seed=seed)
    show({"recording": str(output), "episodes": episodes}, json, f"Recorded {episodes} episodes in {output}")
