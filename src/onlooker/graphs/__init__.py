"""Directed graphs and their searches."""

from onlooker.graphs.graph import Graph

__all__ = ["Graph"]
