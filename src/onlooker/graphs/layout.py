"""Positions for a graph's nodes, from its edges alone."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from onlooker.graphs.graph import Graph

PIVOTS = 24


def layout(graph: Graph, dimensions: int = 2) -> np.ndarray:
    """(nodes, dimensions), with distances like the numbers of edges between them: pivot scaling (Brandes and Pich)."""
    links = sparse.csr_array((np.ones(len(graph.sources)), (graph.sources, graph.targets)), (graph.nodes,) * 2)
    rows = [dijkstra(links, False, int(np.bincount(graph.sources).argmax()), unweighted=True)]
    while len(rows) < min(PIVOTS, graph.nodes):  # each the farthest, in the same part, from those before
        rows.append(dijkstra(links, False, int(np.nan_to_num(np.min(rows, 0), posinf=-1).argmax()), unweighted=True))
    hops = np.array(rows).T
    squares = np.minimum(hops, hops[np.isfinite(hops)].max() + 1) ** 2
    squares = squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()
    axes, spreads, _ = np.linalg.svd(squares, full_matrices=False)
    return np.pad(axes * np.sqrt(spreads), [(0, 0), (0, dimensions)])[:, :dimensions]
