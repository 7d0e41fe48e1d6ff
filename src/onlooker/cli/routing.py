"""Commands for rewards."""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from onlooker.cli.shared import Json, Output, Seed, load_part, score_table, show, table
from onlooker.files import free_name

if TYPE_CHECKING:
    from onlooker.reward import Reward

Place = Annotated[str, Parameter(allow_leading_hyphen=True)]


def route(
    model: Path,
    /,
    *,
    start: Place,
    goal: Place,
    samples: int = 0,
    output: Annotated[Path | None, Output] = None,
    seed: Seed = 0,
    json: Json = False,
) -> int:
    """Find the route that demonstrators would prefer, and draw it on the cost map. Exits with 1 if there is no way.

    Args:
        model: A reward, from `train --only reward`.
        start: A node's id or, on a map, X,Y.
        goal: Likewise.
        samples: Also give so many random routes, as the demonstrators might take them.
        output: A .png or .jpg. By default a new file, route.png.
    """
    import numpy as np

    from onlooker.reports.routes import route_plot
    from onlooker.reports.sheets import save_picture
    from onlooker.reward import Map

    reward = load_part(model, "reward")[1]
    on_map = isinstance(reward.world, Map)
    ends = [text.strip("()[] ").split(",") if on_map else text for text in (start, goal)]
    if (best := reward.route(*ends)) is None:
        show({"route": None}, json, f"There is no way from {start} to {goal}.")
        return 1
    sampled = reward.sample(*ends, samples, seed=seed) if samples else []
    output = output or free_name(Path("route.png"))
    save_picture(route_plot(reward, {"best route": [best], "sampled routes": sampled}), output)
    routes = [np.round(each, 4).tolist() if on_map else each for each in (best, *sampled)]
    lines = [" ".join(f"{place[0]:g},{place[1]:g}" if on_map else str(place) for place in each) for each in routes]
    show({"route": routes[0], "samples": routes[1:], "output": str(output)}, json, *lines, f"Drawn in {output}")
    return 0


def train(
    folder: Path,
    output: Path,
    resolution: float | None,
    method: str | None,
    settings: dict[str, str],
    hold_out: float,
    seed: int,
    json: bool,
) -> None:
    from onlooker.learning.saving import check_target
    from onlooker.workflows.routes import learn, write_report

    check_target(output)
    began, report = time.monotonic(), output / "report.html"
    reward, paths, held = learn(folder, resolution, hold_out, seed, method=method or "maxent", settings=settings)
    reward.save(output)
    seconds = time.monotonic() - began
    write_report(report, reward, paths)
    found = list(zip(reward.columns, reward.weights.tolist(), reward.intervals().tolist(), strict=True))
    weights = {  # JSON has no infinity
        name: {"weight": weight, "interval": interval if all(map(math.isfinite, interval)) else None}
        for name, weight, interval in found
    }
    rows = [
        (name, f"{weight:.3g}", "" if math.isnan(low) else f"{low:.3g} to {high:.3g}")
        for name, weight, (low, high) in found
    ]
    show(
        {"model": str(output), "kind": "reward", "seconds": seconds, "paths": len(paths), "held_out": held}
        | {
            "converged": reward.converged,
            "weights": weights,
            "constant": reward.constant,
            "diagnostics": reward.diagnostics,
            "report": str(report),
        },
        json,
        f"Saved the reward in {output}, after {seconds:.0f} s on {len(paths)} paths; {held} were held out.",
        *table(
            [
                ("feature", "weight", "90% interval"),
                *rows,
                *[("(each move)", f"{reward.constant:.3g}", "")] * bool(reward.constant),
            ]
        ),
        f"{'Report' if reward.converged else 'It did NOT converge. Report'}: {report}",
    )


def evaluate(reward: "Reward", source: Path, json: bool) -> None:
    from onlooker.workflows.routes import scores, unseen_paths

    paths, left_out = unseen_paths(reward, source)
    found = scores(reward, paths)
    show(
        {"paths": len(paths), "left_out": left_out, "scores": list(map(asdict, found))},
        json,
        f"Scored {len(paths)} paths; left out {left_out} that the reward learned from.\n",
        *score_table(found),
    )
