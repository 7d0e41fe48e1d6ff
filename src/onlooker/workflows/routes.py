"""Learn a reward from a folder of CSV files, report on it, and score it on unseen paths."""

from collections.abc import Mapping
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from onlooker.errors import InputError
from onlooker.progress import track
from onlooker.recordings.identity import digest
from onlooker.reports import page
from onlooker.reports.routes import route_plot, weight_plot
from onlooker.reward import MDP, Map, Reward
from onlooker.reward.distances import modified_hausdorff
from onlooker.reward.tables import find, read_paths, read_world
from onlooker.workflows.score import Score, split

SHOWN = 60  # paths in the report


def learn(
    folder: Path, resolution: float | None, hold_out: float, seed: int, **options: Any
) -> tuple[Reward, dict[str, Any], int]:
    """The reward, the paths that it learned from, and how many were held out: none if there is a test.csv."""
    world = read_world(folder, resolution)
    if not (file := find(folder, "train.csv", "paths.csv")):
        raise InputError(f"{folder} has no paths.csv or train.csv. Add the demonstrated paths.")
    paths = list(read_paths(file, world).items())
    seen, unseen = split(len(paths), 0 if find(folder, "test.csv") else hold_out, seed)
    shown = dict(paths[each] for each in seen)
    reward = Reward.fit(world, shown, seed=seed, **options)
    reward.card["trained_on"] = [_fingerprint(*each) for each in shown.items()]
    return reward, shown, len(unseen)


def write_report(path: Path, reward: Reward, paths: Mapping[str, Any]) -> None:
    refined = any(map(reward.diagnostics.get, ("offsets", "familiarity", "best_iteration")))
    caption = "The weights" + " that explain the paths best on their own, before the rest was added" * bool(refined)
    caption += f". Each move also earns {reward.constant:.3g}" * bool(reward.constant)
    some = list(paths.values())[:SHOWN] if isinstance(reward.world, Map) else []
    figures = [page.picture("What it costs to go where", route_plot(reward, {"demonstrations": some}), 3)]
    figures += [page.picture(caption, weight_plot({"": reward}), 2)] if len(reward.weights) else []
    facts = {name.replace("_", " ").capitalize(): f"{value:.3g}" for name, value in reward.diagnostics.items()}
    page.write_report(
        path,
        title="Onlooker: what the demonstrators prefer",
        lead="A move with a higher cost is one that they avoid. The intervals assume that the features are all that "
        "matters to them, and that each path was chosen on its own.",
        facts={"Paths": f"{len(paths):,}", "Method": reward.card["method"]} | facts,
        sections=[page.Section("The reward", reward.fitted.trouble or "converged", reward.converged, figures)],
    )


def unseen_paths(reward: Reward, source: Path) -> tuple[dict[str, Any], int]:
    """Those in a CSV file or its folder, and how many were left out because the reward learned from them."""
    if isinstance(reward.world, MDP):
        raise InputError("A reward for an MDP is scored in Python, with log_likelihood.")
    file = find(source, "test.csv", "paths.csv", "train.csv") or source
    paths, known = read_paths(file, reward.world), set(reward.card.get("trained_on", ()))
    unseen = {label: path for label, path in paths.items() if _fingerprint(label, path) not in known}
    if not unseen:
        raise InputError(f"The reward learned from every path in {file}. Give others, or train with --hold-out.")
    return unseen, len(paths) - len(unseen)


def scores(reward: Reward, paths: Mapping[str, Any]) -> list[Score]:
    """Beside the shortest path, by the feature called length if there is one, and otherwise by the number of edges."""
    evidence, world, graph = reward.evidence(paths), reward.world, reward.router.graph
    paths = {
        label: path for label, path in paths.items() if reward.router.node(path[0]) != reward.router.node(path[-1])
    }
    if not (steps := evidence.taken.sum()):
        raise InputError("Each of these paths ends where it starts, so there is nothing to score.")
    by_chance = evidence.taken @ np.log(np.diff(graph.outgoing[0])[graph.sources]) / steps
    surprise = Score(
        "reward", "surprise (nats a step)", -reward.log_likelihood(paths).sum() / steps, "chance", by_chance
    )
    routes = [(path, reward.route(path[0], path[-1])) for path in track(paths.values(), "Routing")]
    if isinstance(world, Map):
        gaps = [
            [modified_hausdorff(each, path, world.resolution) for each in (route, path[[0, -1]])]
            for path, route in routes
        ]
        ours, straight = np.mean(gaps, 0)
        return [surprise, Score("reward", "modified Hausdorff distance", ours, "the straight line", straight)]
    named = [column for column, name in enumerate(reward.columns) if name.lower().startswith(("length", "dist"))]
    lengths = evidence.features[:, named[0]].clip(0) if named else np.ones(len(graph.sources))
    matches = []
    for path, route in routes:
        nodes = graph.numbers(path)
        nodes = nodes[: (nodes == nodes[-1]).argmax() + 1]
        shown = list(pairwise(key for key, _ in groupby(nodes.tolist())))
        shortest = graph.cheapest_path(lengths, {nodes[0]: 0}, {nodes[-1]: 0})
        found = [list(pairwise(each or ())) for each in (graph.numbers(route).tolist(), shortest)]
        matches.append([(each == shown, len({*each} & {*shown}) / len({*each, *shown})) for each in found])
    measures = zip(("exact routes", "edges in common"), np.mean(matches, 0).T, strict=True)
    return [surprise, *(Score("reward", name, ours, "the shortest path", theirs) for name, (ours, theirs) in measures)]


def _fingerprint(label: str, path: np.ndarray) -> str:
    return digest(label, path.tolist())[:12]
