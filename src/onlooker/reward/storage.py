"""A reward's world and fit as JSON and arrays, and back."""

from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse

from onlooker.graphs import Graph
from onlooker.reward.maps import Map
from onlooker.reward.mdp import MDP
from onlooker.reward.method import Fit

World = Graph | Map | MDP


def world_values(world: World) -> dict[str, Any]:
    """Each value is an array, or fit for JSON."""
    columns = None if world.columns is None else list(world.columns)
    if isinstance(world, Map):
        layers = {"layers": np.array(list(world.layers.values())), "names": list(world.layers)}
        scale = {"resolution": float(world.resolution), "cell": float(world.cell)}
        return {"kind": "map", "picture": world.picture} | scale | layers
    if isinstance(world, Graph):
        edges = {"sources": world.sources, "targets": world.targets, "nodes": world.nodes, "names": world.names}
        return {"kind": "graph", "features": world.features, "columns": columns, "positions": world.positions} | edges
    matrix = {name: getattr(world.transitions, name) for name in ("data", "indices", "indptr")}
    own = {name: getattr(world, name) for name in ("features", "horizon", "discount", "terminal", "initial")}
    return {"kind": "mdp", "columns": columns} | own | matrix


def world_from(values: dict[str, Any]) -> World:
    if (kind := values.pop("kind")) == "map":
        layers = dict(zip(values.pop("names"), values.pop("layers"), strict=True))
        return Map(**values, layers=layers)
    if kind == "graph":
        positions = values.pop("positions")
        graph = Graph(**values)
        graph.positions = positions
        return graph
    parts = [values.pop(name) for name in ("data", "indices", "indptr")]
    return MDP(sparse.csr_array(tuple(parts), (len(parts[2]) - 1, len(values["initial"]))), **values)


def fit_values(fit: Fit) -> dict[str, Any]:
    return {field.name: getattr(fit, field.name) for field in fields(fit)}
