"""`method="graph"`: search a directed graph of recorded views."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.observations import View
from onlooker.data.timeline import Timeline
from onlooker.graphs import Graph
from onlooker.learning.card import Card
from onlooker.learning.checkpoints import History
from onlooker.learning.methods import require_positive
from onlooker.learning.networks import reserve
from onlooker.perception.base import ImageEncoder
from onlooker.perception.encoders import Encoders
from onlooker.perception.projection import ProjectionEncoder
from onlooker.planning.album import Album
from onlooker.planning.embedding import Embedding, EmbeddingConfig
from onlooker.planning.links import find_links
from onlooker.planning.object_tracks import LINK_TOLERANCE, ObjectTracks, measure_object_distance
from onlooker.planning.pauses import without_pauses
from onlooker.planning.planner import PlanningMethod, Roadmap
from onlooker.planning.walkthrough import NoWay, Walkthrough
from onlooker.recordings import Recording

CODE = 128  # numbers a picture
ENTRANCES = 32  # nodes at which a start or goal may join the graph
END_WEIGHT = 30.0  # a mismatch at either end costs this many times one on the way
OBJECT_ENTRANCES = 256  # likewise, where the positions of objects must match too
OBJECT_WEIGHT = 0.7  # of an object's distance in radii, in units of the usual gap between look-alikes
MAX_STABILIZED_DISTANCE = 0.7  # fraction of the original distance to the nearest node
OBJECT_SLACK = 2.0  # radii by which an entrance may match the objects worse than the best one does
MAX_OBJECT_DISTANCE = 8.0  # radii; a start or goal whose objects are farther from every node's is unfamiliar
TOLLED_ENDS = 10.0  # and this many times more where there are tolls


@dataclass(frozen=True)
class GraphConfig(EmbeddingConfig):
    encoder: Literal["objects", "pixels"] = "objects"  # pixels compares whole images alone, and misses small objects
    nodes: int | None = None  # frames are thinned towards this many; by default 20,000 pictures or 50,000 vectors
    link_cost: float = 3.0  # higher keeps walkthroughs within one episode for longer
    tolerance: float = 1.0  # above 1, stranger starts and goals are accepted
    picture_side: int = 128  # pixels along the longer side of the views kept for walkthroughs

    def __post_init__(self) -> None:
        require_positive(self, "steps", "width", "learning_rate", "nodes", "link_cost", "tolerance", "picture_side")


class GraphSearch(PlanningMethod):
    """Nodes are recorded views, without the pauses. `links` describes the edges, and `embedding` their lengths."""

    name, Config = "graph", GraphConfig
    config: GraphConfig
    unsaved_settings = {"encoder": "pixels"}  # noqa: RUF012
    shares_encoders = True

    positions: Tensor  # (nodes, size)
    origins: Tensor  # (nodes, 2): episode position and step
    edges: Tensor  # (2, edges)
    costs: Tensor
    usual_gap: Tensor  # from a node to the nearest from another time
    longest_link: Tensor
    farthest_end: Tensor  # a start or goal farther than this from every node is unfamiliar
    most_unexplained: Tensor  # and so is one with more than this outside a camera's code

    def __init__(self, config: GraphConfig, card: Card) -> None:
        super().__init__(config, card)
        self.streams = card.streams["observation"]
        self.encoders = Encoders(self.streams, CODE)
        self.cameras = cast(dict[str, ProjectionEncoder], self.encoders.cameras)
        self.embedding = Embedding(self.encoders, config)
        self.tracks = ObjectTracks(card.cameras) if config.encoder == "objects" else None
        self.album_of = {stream.name: Album(stream, config.picture_side) for stream in self.streams}
        self.albums = nn.ModuleList(self.album_of.values())
        reserve(self, "positions", "origins", "edges", "costs")
        reserve(self, "usual_gap", "longest_link", "farthest_end", "most_unexplained")

    @property
    def objects(self) -> ObjectTracks | None:
        """The tracks of the movable objects, if there are any."""
        return self.tracks if self.tracks and self.tracks.object_count else None

    def get_shared_encoders(self) -> Mapping[str, ImageEncoder]:
        return self.tracks.by_name if self.tracks else {}

    def fit(
        self, recording: Recording, device: torch.device, encoders: Mapping[str, ImageEncoder] | None = None
    ) -> History:
        horizon, frames = self.card.horizon, Timeline.of(map(len, recording))
        codes = self.encoders.fit(recording)
        moving, timeline = without_pauses(recording, self.embedding.looks(codes), horizon)
        codes = codes[moving]
        budget = self.config.nodes or (20_000 if self.encoders.cameras else 50_000)
        stride = min(horizon, max(horizon // 4, math.ceil(len(timeline) / budget)))
        kept = np.flatnonzero((timeline.step % stride == 0) | ~timeline.followed)
        nodes, span = Timeline(timeline.episode[kept]), math.ceil(horizon / stride)

        alike = np.stack([kept, kept[nodes.look_alikes(self.embedding.looks(codes[kept]), span)]])
        history = self.embedding.fit(codes * self.encoders.gain, timeline, alike, horizon, self.card.seed, device)
        with torch.no_grad():
            self.embedding.weigh(self.embedding(codes, self.encoders.gain), timeline, horizon, alike)
            self.positions = self.embedding(codes[kept], self.encoders.gain)

        origins = frames.episode[moving[kept]], frames.step[moving[kept]]
        self.origins = torch.tensor(np.stack(origins, 1))
        if self.tracks:
            self.tracks.fit(recording, self.origins.numpy(), span, encoders or {})
        self._connect(nodes, span, stride / horizon)
        for album in self.album_of.values():
            album.fill(recording, *origins)
        self._measure_unexplained(recording)
        return history

    def _connect(self, nodes: Timeline, horizon: int, move_cost: float) -> None:
        links = find_links(self.positions.numpy(), nodes, horizon)
        gaps = links.nearest[np.isfinite(links.nearest)]
        usual, rare = np.percentile(gaps, [50, 99]) if len(gaps) else (1.0, 1.0)
        self.usual_gap = torch.tensor(usual)
        self.longest_link = torch.tensor(np.clip(4 * usual, 0.25, 1.0))
        self.farthest_end = torch.tensor(np.clip(2 * rare, 1.0, 4.0))
        everyone = np.arange(len(nodes))
        sources, via = np.r_[everyone, links.sources], np.r_[everyone, links.look_alikes]
        squares = np.r_[np.zeros(len(nodes)), links.squares]
        is_allowed = (via < nodes.last[via]) & (squares <= float(self.longest_link) ** 2)
        if self.objects:
            is_allowed &= self.objects.allows_links(sources, via, nodes, horizon)
        keep = np.flatnonzero(is_allowed)
        keep = keep[np.argsort(sources[keep], kind="stable")]
        self.edges = torch.tensor(np.stack([sources[keep], via[keep] + 1]), dtype=torch.int32)
        self.costs = torch.tensor(move_cost + self._jump_cost(squares[keep]), dtype=torch.float32)

    def _jump_cost(self, squares: Any) -> Any:
        """In horizons. The closer the recordings come to each other, the less a long jump is needed."""
        return self.config.link_cost / max(float(self.usual_gap), 0.05) * squares

    def _measure_unexplained(self, recording: Recording) -> None:
        limits = []
        for name, encoder in self.cameras.items():
            samples = (episode.pictures(name, encoder.shape)[:: 1 + len(episode) // 4] for episode in recording)
            most = max(float(encoder.unexplained(each, encoder.encode(each)).max()) for each in samples)
            limits.append(1.25 * most + 0.03)  # room for a change of light
        self.most_unexplained = torch.tensor(limits)

    def ready(self) -> None:
        self.graph = Graph(*self.edges.numpy(), nodes=len(self.positions))
        self.norms, self.usual_cost = self.positions.square().sum(1), float(self.costs.median())
        self.graph.cheapest_path(self.costs.numpy(), {0: 0.0}, {0: 0.0})  # compile now, not while a robot waits

    @property
    def resolution(self) -> float:
        return float(self.usual_gap)

    def locate(self, view: View) -> np.ndarray:
        return self.embedding(self.encoders.encode(self._prepare(view)), self.encoders.gain)[0].numpy()

    def measure_object_distance(self, view: View, other: View) -> float:
        if not self.objects:
            return 0.0
        return float(measure_object_distance(self.objects.locate(other), self.objects.locate(view)))

    def roadmap(self) -> Roadmap:
        return Roadmap(self.graph, self.costs.numpy(), self.positions, self.origins, self._view)

    def search(self, start: View, goal: View) -> Walkthrough | NoWay:
        return self.search_with(None, start, goal)

    def search_with(self, tolls: np.ndarray | None, start: View, goal: View) -> Walkthrough | NoWay:
        views = self._prepare(start), self._prepare(goal)
        codes = self.encoders.encode(*views)
        first, last = self.embedding(codes, self.encoders.gain)
        if not (starts := self._entrances(start, views[0], codes[0], first)):
            return NoWay.UNFAMILIAR_START
        if not (goals := self._entrances(goal, views[1], codes[1], last)):
            return NoWay.UNFAMILIAR_GOAL
        costs = self.costs.numpy()
        if tolls is not None:  # a toll near either end must not be dodged by a long jump there
            costs = (costs + self.usual_cost * tolls).astype(np.float32)
            starts, goals = ({node: TOLLED_ENDS * price for node, price in ends.items()} for ends in (starts, goals))
        if (path := self.graph.cheapest_path(costs, starts, goals)) is None:
            if (
                not (first - last).norm() <= self.longest_link
                or self.measure_object_distance(start, goal) > LINK_TOLERANCE
            ):
                return NoWay.UNCONNECTED
            path = []  # as close as two look-alikes
        # A link passes through the look-alike, which is the node before its target.
        nodes = list(dict.fromkeys(path[:1] + [each for node in path[1:] for each in (node - 1, node)]))
        if last.isnan().any():
            last = self.positions[nodes[-1]]

        def view(index: int) -> View:
            if 0 < index <= len(nodes):
                return self._view(nodes[index - 1], start)
            return start if index == 0 else goal

        positions = torch.vstack([first, self.positions[nodes], last]).numpy()
        sources = [None, *map(tuple, self.origins[nodes].tolist()), None]
        return Walkthrough(sources, positions, view, self.streams, path)

    def _prepare(self, view: View) -> View:
        """`view` at the encoders' size. It is stabilized if that brings it clearly nearer to a recorded view.

        The recorded views are not stabilized, so a disturbance that the recording shares is best left alone.
        """
        prepared = self.encoders.prepare(view)
        if not (corrected := self.objects.stabilize(view) if self.objects else {}):
            return prepared
        candidates = prepared, prepared | self.encoders.prepare(corrected)
        positions = self.embedding(self.encoders.encode(*candidates), self.encoders.gain)
        is_known = ~positions[0].isnan()
        original, stabilized = torch.cdist(positions[:, is_known], self.positions[:, is_known]).amin(1)
        return candidates[1] if stabilized < MAX_STABILIZED_DISTANCE * original else prepared

    def _view(self, node: int, like: View) -> View:
        return {name: album.get(node, like[name]) for name, album in self.album_of.items()}

    def _entrances(self, view: View, prepared: View, code: Tensor, position: Tensor) -> dict[int, float]:
        """The nodes nearest to a start or goal, and the price of the jump to each; none if it is unfamiliar."""
        for (name, encoder), limit in zip(self.cameras.items(), self.most_unexplained, strict=True):
            own = code[None, self.encoders.columns[name]]
            if name in view and encoder.unexplained(prepared[name][None], own) > limit * self.config.tolerance:
                return {}
        if self.objects:
            return self._find_object_entrances(self.objects, view, position)
        if (known := ~position.isnan()).all():
            rough = torch.addmv(self.norms, self.positions, position, alpha=-2)
        else:
            rough = (self.positions[:, known] - position[known]).square_().sum(1)
        nodes = rough.topk(min(ENTRANCES, len(rough)), largest=False).indices
        squares = (self.positions[nodes] - position).square().nansum(1)
        if not squares.min() <= (self.farthest_end * self.config.tolerance) ** 2:
            return {}
        near = squares <= max(2 * squares.min(), min(2 * self.usual_gap, self.longest_link) ** 2)
        return dict(zip(nodes[near].tolist(), (END_WEIGHT * self._jump_cost(squares[near])).tolist(), strict=True))

    def _find_object_entrances(self, objects: ObjectTracks, view: View, position: Tensor) -> dict[int, float]:
        """Among the nodes that look familiar, those whose objects match best."""
        squares = (self.positions - position).square_().nansum(1)
        distances = objects.measure_node_distances(objects.locate(view))
        distances[squares > (self.farthest_end * self.config.tolerance) ** 2] = torch.inf
        if distances.min() > MAX_OBJECT_DISTANCE * self.config.tolerance:
            return {}
        squares += (OBJECT_WEIGHT * self.usual_gap * distances).square()
        nodes = squares.topk(min(OBJECT_ENTRANCES, len(squares)), largest=False).indices
        nodes = nodes[distances[nodes] <= distances[nodes[0]] + OBJECT_SLACK]
        return dict(zip(nodes.tolist(), (END_WEIGHT * self._jump_cost(squares[nodes])).tolist(), strict=True))
