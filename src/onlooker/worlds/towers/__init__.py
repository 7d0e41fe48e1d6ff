"""Blocks with uneven mass on the table, and an arm that finds them by their markers and builds towers of them."""

from onlooker.worlds.towers.builder import Build, Builder
from onlooker.worlds.towers.world import Towers, weighted_blocks

__all__ = ["Build", "Builder", "Towers", "weighted_blocks"]
