"""The reward demo, after the lecture: walkers keep to the grass and off the rocks, and three methods find that out."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from onlooker.learning.saving import check_target
from onlooker.reports import page
from onlooker.reports.routes import belief_plot, route_plot, weight_plot
from onlooker.reward import Map, Reward

SIDE, PIXELS = 24, 10  # metres, and pixels in one
GROUNDS = {"grass": (95, 160, 70), "sand": (222, 200, 140), "rocks": (120, 118, 122)}
TRUE_WEIGHTS = [-4.0, -5.0, -8.0, 0.0]  # for a metre of each, and the grid's diagonal
WALKS = 40
METHODS = {"maxent": "Maximum entropy", "max-margin": "Maximum margin", "bayesian": "Bayesian"}


def meadow(side: int, rng: np.random.Generator) -> Map:
    rough, dry = (ndimage.gaussian_filter(rng.normal(size=(side, side)), 1.3) for _ in range(2))
    ground = np.where(rough > np.quantile(rough, 0.68), 2, dry > np.quantile(dry, 0.7))
    picture = np.array(list(GROUNDS.values()))[ground].repeat(PIXELS, 0).repeat(PIXELS, 1)
    picture = (picture + rng.normal(0, 6, (*picture.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    return Map(picture, 1 / PIXELS, cell=1, layers={name: ground == kind for kind, name in enumerate(GROUNDS)})


def demo(folder: Path, *, seed: int, side: int = SIDE, walks: int = WALKS) -> dict[str, Any]:
    check_target(folder / "reward")
    rng, began = np.random.default_rng(seed), time.monotonic()
    known, unseen = meadow(side, rng), meadow(side, rng)
    near, far = 0.5, side - 0.5
    gates = {"north-east": (far, near), "east": (far, side // 2 + 0.5), "south-east": (far, far)}
    ends = [((near, rng.integers(side) + 0.5), list(gates.values())[walk % 3]) for walk in range(walks + 1)]
    on_cells = Reward.given(known.graph, TRUE_WEIGHTS)  # the walkers step from cell to cell, so the truth is exact
    paths = [on_cells.sample(known.cell_at(a), known.cell_at(b), 1, seed=n)[0] for n, (a, b) in enumerate(ends)]
    tracks = [known.points(path) for path in paths]
    fits = {title: Reward.fit(known.graph, paths[1:], method=name, seed=seed) for name, title in METHODS.items()}
    learned = Reward(known, fits[METHODS["maxent"]].fitted, fits[METHODS["maxent"]].card)
    learned.save(folder / "reward")
    grass, _, rocks = np.transpose([fit.weights[:3] for fit in fits.values()])
    right, ratio = bool((grass > rocks).all()), rocks[-1] / grass[-1]
    elsewhere, trip = Reward.given(unseen, learned.weights, learned.constant), ((near, near), (far, far))
    routes = {"best route": [elsewhere.route(*trip)], "sampled routes": elsewhere.sample(*trip, 15, seed=seed)}
    belief = learned.infer_goal(list(gates.values()))
    chances = np.array([belief.step(point) for point in tracks[0]])
    weights = weight_plot({"The truth": on_cells} | fits)
    page.write_report(
        folder / "report.html",
        title="Onlooker: grass and rocks",
        lead="Simulated walkers crossed a meadow, each a little at random. Onlooker saw only their tracks and the "
        "kinds of ground, and learned the reward that explains them.",
        facts={
            "Walks": str(walks),
            "Time to learn, by all three methods": f"{time.monotonic() - began:.0f} s",
            "Seed": str(seed),
        },
        sections=[
            page.Section(
                "What the walkers prefer",
                f"rocks cost {ratio:.1f} times as much as grass; truly {TRUE_WEIGHTS[2] / TRUE_WEIGHTS[0]:.1f}",
                right,
                [
                    page.picture("The walks, and the learned costs", route_plot(learned, {"walks": tracks[1:]}), 7),
                    page.picture("The weights by each method", weights, 4),
                ],
            ),
            page.Section(
                "A meadow that nobody has walked",
                "",
                True,
                [page.picture("Routes by the learned weights", route_plot(elsewhere, routes), 1)],
            ),
            page.Section(
                "Where is this walker going?",
                f"north-east, with a chance of {chances[len(chances) // 2, 0]:.0%} at half way",
                bool(chances[-1].argmax() == 0),
                [
                    page.picture("A new walk", route_plot(learned, {"the walk": tracks[:1]}), 7),
                    page.picture("The belief over three gates", belief_plot(list(gates), chances), 4),
                ],
            ),
        ],
    )
    result = {"report": str(folder / "report.html"), "model": str(folder / "reward"), "rocks_over_grass": ratio}
    return result | {"summary": f"Learned that rocks cost {ratio:.1f} times as much as grass."}
