"""The controller's public interface, whatever its method."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from onlooker.control.commands import Commands
from onlooker.control.places import commands_point
from onlooker.data.action_spec import ActionOverrides, infer_action_spec
from onlooker.data.observations import Observation, View, matching_key, read_view
from onlooker.errors import InputError
from onlooker.learning.card import Card
from onlooker.learning.methods import Method, choose_method
from onlooker.learning.model import Model
from onlooker.learning.roles import Names, action_streams, choose_horizon, observation_streams, state_streams
from onlooker.learning.sketches import Sketches
from onlooker.recordings import Recording

Source = tuple[int, int] | None  # episode position and step

WHOLE_MOVES = 2  # the default horizon where each command, such as a poke, changes much


class ControlMethod(Method):
    """Subclass this to control in your own way. Call `self.commands.fit(recording)` in `fit`."""

    learns_from_sketches = False  # if so, `fit` also takes `sketches`, and `act` takes hints

    def __init__(self, config: Any, card: Card) -> None:
        super().__init__(config, card)
        self.commands = Commands(card)

    def act(self, view: View, subgoal: View, state: View, source: Source) -> Tensor:
        """Actions (horizon, action size). The sub-goal may lack some streams, and the state may be empty."""
        raise NotImplementedError

    def reckon(self, odometry: np.ndarray | None, command: np.ndarray) -> np.ndarray | None:
        """The robot's odometry after one more command, if this method takes such a hint."""
        return None

    @property
    def commands_positions(self) -> bool:
        """Whether commands say where to be, rather than how fast to go."""
        return False

    @property
    def commands_moves(self) -> bool:
        """Whether each command is a whole move, such as a poke, after which the robot must look again."""
        return False


class Controller(Model[ControlMethod]):
    """The inverse model of Sharma et al. (2019, section 3.2): from a view and a sub-goal to the commands between."""

    kind, family = "Controller", ControlMethod

    @classmethod
    def fit(
        cls,
        recording: Recording,
        *,
        observation: Names = None,
        state: Names | Literal[False] = None,
        action: Names = None,
        action_spec: ActionOverrides = None,
        horizon: int | None = None,
        method: Any = None,
        settings: Mapping[str, Any] | None = None,
        sketches: Sketches | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Learn to reach views up to `horizon` steps ahead. `state=False` leaves out the recording's joint state.

        `action_spec` overrides the inferred kinds of action columns, as in `{"wrist.pos": "velocity"}`.
        `sketches` are an imitator's sub-goals for the recording's first episodes, or for all of them.
        """
        roles: dict[str, Any] = {
            "observation": observation,
            "state": state,
            "action": action,
            "action_spec": action_spec,
        }
        card, suited = cls.describe(recording, **roles, horizon=horizon, seed=seed, imitating=sketches is not None)
        return cls.fit_card(recording, card, method or suited, settings, device, sketches)

    @classmethod
    def fit_card(
        cls,
        recording: Recording,
        card: Card,
        method: Any,
        settings: Mapping[str, Any] | None,
        device: str | None,
        sketches: Sketches | None,
    ) -> Self:
        """The second half of `fit`, after `describe`."""
        kind: Any = choose_method(cls.family, method, settings)[0]
        wanted = sketches and kind.learns_from_sketches
        return cls._fit(recording, card, method, settings, device, **{"sketches": sketches} if wanted else {})

    @staticmethod
    def describe(
        recording: Recording,
        *,
        observation: Names,
        state: Names | Literal[False],
        action: Names,
        horizon: int | None,
        seed: int,
        action_spec: ActionOverrides = None,
        imitating: bool = False,
    ) -> tuple[Card, str]:
        """The card of the controller that `fit` would make, with every default filled in, and the method that suits."""
        actions = action_streams(recording, action)
        observations = observation_streams(recording, observation, taken=actions)
        states = state_streams(recording, state, taken=actions + observations)
        if both := [stream.name for stream in actions if stream in observations + states]:
            raise InputError(f"{both[0]!r} cannot be both the action and an input. Give each role its own stream.")
        method = "servo" if imitating else "pointing" if commands_point(recording, observations, actions) else "inverse"
        if horizon is None and method == "pointing":
            horizon = min(WHOLE_MOVES, choose_horizon(recording, None))
        streams = {"observation": observations, "state": states, "action": actions}
        card = Card.of(recording, seed=seed, horizon=choose_horizon(recording, horizon), **streams)
        card.action_spec = infer_action_spec(recording, actions, card.inputs, action_spec)
        return card, method

    def act(
        self,
        observation: Observation,
        subgoal: Observation,
        state: Observation = None,
        *,
        source: Source = None,
        hints: View | None = None,
    ) -> np.ndarray:
        """Commands (horizon, action size) in the recording's units, and within its range.

        The state may also be one of the streams of a dict `observation`. Without any, it is estimated from the view.
        If the sub-goal is a frame of the training recording, `source` says which, and makes position commands exact.
        `hints` are what an agent knows already, for `servo`: its "odometry", and the "hands" of a `Subgoal`.
        """
        seen, felt = self.card.streams["observation"], self.card.streams["state"]
        if state is None and isinstance(observation, Mapping) and any(matching_key(s.name, observation) for s in felt):
            state = observation
        with torch.inference_mode():
            actions = self.method.act(
                read_view(observation, seen, "observation"),
                read_view(subgoal, seen, "sub-goal", partial=True),
                read_view(state, felt, "state") if felt and state is not None else {},
                source,
                **hints or {},
            )
        return self.method.commands.allowed(actions).numpy()

    def shake(self, actions: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
        """`actions` moved by one random offset, of `strength` times their usual change."""
        return self.method.commands.shake(torch.tensor(actions), strength, rng, self.method.commands_positions).numpy()
