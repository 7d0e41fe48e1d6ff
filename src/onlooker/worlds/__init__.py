"""Simulators, as Gymnasium environments. Importing this registers each as `onlooker/NAME`."""

from typing import Any

import gymnasium

from onlooker.errors import InputError

WORLDS: dict[str, tuple[str, dict[str, Any]]] = {
    "arm": ("pick_place:PickPlace", {}),
    "rooms": ("rooms:Rooms", {}),
    "rooms-hazards": ("hazards:Hazards", {}),
    "particles": ("particles:Particles", {"layout": "tunnels"}),
    "particles-door-key": ("particles:Particles", {"layout": "door-key"}),
    "particles-rescaled-door-key": ("particles:Particles", {"layout": "rescaled-door-key"}),
    "tabletop": ("rope:Rope", {}),
    "tabletop-place": ("chores:Chores", {"kinds": ("place",)}),
    "tabletop-pour": ("chores:Chores", {"kinds": ("pour",)}),
    "tabletop-chores": ("chores:Chores", {}),
}

for _name, (_entry, _options) in WORLDS.items():
    gymnasium.register(f"onlooker/{_name}", f"onlooker.worlds.{_entry}", kwargs=_options)


def make(name: str, **options: Any) -> gymnasium.Env:
    """One of our worlds by name, or any Gymnasium environment by its id (`module:id` imports the module first)."""
    try:
        return gymnasium.make(f"onlooker/{name}" if name in WORLDS else name, **options)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        choices = ", ".join(WORLDS)
        raise InputError(f"Cannot make the world {name!r}: {error} Use a Gymnasium id or one of: {choices}.") from error
