"""How fast may a robot waiter drive? `python examples/waiter.py` finds out from 100 simulated trips."""

from pathlib import Path

import numpy as np

import onlooker

ROUTES = onlooker.Parameters.read(Path(__file__).with_suffix(".toml"))
BUMPS = np.array([0.1, 0.25, 0.55])  # of wood, carpet and tiles


def legs_without_spill(routes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A made-up cup that stands in for the robot: speeding up, turning and bumps make waves, which die down slowly."""
    speed, turn, floor = routes.transpose(2, 1, 0)
    pushes = 0.7 * abs(np.diff(speed, axis=0, prepend=0)) + 0.6 * speed**2 * abs(np.radians(turn))
    pushes += BUMPS[floor.astype(int)] * speed
    wave, dry = np.zeros(len(routes)), []
    for push in pushes:
        wave = 0.3 * wave + push * rng.normal(1, 0.08, len(routes))
        dry.append(wave < 1.1)
    return np.cumprod(dry, axis=0).sum(0)


def learn(model: onlooker.Feasibility, trips: int, rng: np.random.Generator) -> None:
    while len(model.outcomes) < trips:
        routes = model.ask(10)
        model.tell(routes, [legs_without_spill(route[None], rng)[0] for route in routes])


if __name__ == "__main__":
    waiter, generator = onlooker.Feasibility(ROUTES), np.random.default_rng(0)
    learn(waiter, 100, generator)
    best = waiter.plan("speed")
    print(*ROUTES.describe(best.steps), sep="\n")
    dry = legs_without_spill(best.steps[None].repeat(1000, 0), generator) == len(best.steps)
    print(f"The model gives this route {best.chance:.0%}. Of 1,000 trips, {dry.mean():.0%} stayed dry.")
