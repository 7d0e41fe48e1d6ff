"""What a model says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from onlooker.data.action_spec import ActionColumn, ActionSpec, infer_action_spec
from onlooker.errors import InputError, listed, whole_number
from onlooker.learning.checkpoints import History
from onlooker.recordings import Episode, Recording, Stream
from onlooker.recordings.timing import same_rate


class Seen(NamedTuple):
    """A stretch of an episode that a model was trained on. The fingerprint names its contents, wherever it lies."""

    id: str
    fingerprint: str
    start: float
    end: float

    @classmethod
    def of(cls, episode: Episode) -> "Seen":
        return cls(episode.id, episode.fingerprint, *episode.span)


@dataclass
class Card:
    seed: int
    fps: float
    horizon: int
    streams: dict[str, list[Stream]]  # by role: observation, state, action, demo
    episodes: list[Seen]
    history: History = field(default_factory=dict)
    action_spec: ActionSpec | None = None  # None without actions, and in models of 0.6.0
    tasks: list[str] = field(default_factory=list)  # the distinct task texts, for a policy

    @classmethod
    def of(cls, recording: Recording, *, seed: int, horizon: int, **streams: list[Stream]) -> "Card":
        return cls(
            whole_number("seed", seed, 0), recording.fps, horizon, streams, [Seen.of(episode) for episode in recording]
        )

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Card":
        streams = {
            role: [Stream(each["name"], each["kind"], tuple(each["shape"]), tuple(each["columns"])) for each in group]
            for role, group in saved["streams"].items()
        }
        episodes = [Seen(*each) for each in saved["episodes"]]
        card = cls(saved["seed"], saved["fps"], saved["horizon"], streams, episodes, saved["history"])
        card.tasks = saved.get("tasks", [])
        if spec := saved.get("action_spec"):
            card.action_spec = ActionSpec(tuple(ActionColumn(**column) for column in spec["columns"]))
        return card

    @property
    def inputs(self) -> list[Stream]:
        """The observation streams and then the state streams, each once."""
        return list(dict.fromkeys(self.streams["observation"] + self.streams.get("state", [])))

    def resolve_action_spec(self, recording: Recording) -> ActionSpec:
        """The saved specification or, if there is none, the one that `recording` implies."""
        return self.action_spec or infer_action_spec(recording, self.streams["action"], self.inputs)

    def get_action_spec(self) -> ActionSpec:
        if self.action_spec is None:
            raise InputError("This model has no action_spec: it has no actions, or was saved by version 0.6.0.")
        return self.action_spec

    @property
    def cameras(self) -> list[Stream]:
        return [stream for stream in self.streams["observation"] if stream.kind == "picture"]

    def check_fit(self, recording: Recording) -> None:
        """Refuse a recording of the robot whose streams or rate are not the model's."""
        for stream in (stream for role, group in self.streams.items() if role != "demo" for stream in group):
            found = recording.streams.get(stream.name)
            if found is None:
                raise InputError(
                    f"The model needs {stream.name!r}, but {recording.source} has: {listed(recording.streams)}."
                )
            if not stream.fits(found):
                raise InputError(f"The model was trained on {stream}, but {recording.source} has {found}.")
        if not same_rate(recording.fps, self.fps):
            raise InputError(
                f"The model runs at {self.fps:g} fps, {recording.source} at {recording.fps:g}. Add --fps {self.fps:g}."
            )

    def unseen(self, episodes: Sequence[Episode]) -> list[int]:
        """The positions of the episodes that share no moment with those trained on."""
        spans: dict[str, list[Seen]] = {}
        for seen in self.episodes:
            spans.setdefault(seen.fingerprint, []).append(seen)
        return [
            position
            for position, episode in enumerate(episodes)
            if not any(
                s.start <= episode.span[1] and episode.span[0] <= s.end for s in spans.get(episode.fingerprint, [])
            )
        ]
