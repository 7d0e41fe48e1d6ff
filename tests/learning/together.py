"""What each process does in test_torchrun.py."""

import json
import os
import sys
from pathlib import Path

from torch import nn

import onlooker
from onlooker import worlds
from onlooker.errors import TrainingError
from onlooker.learning.training import Objective, train
from onlooker.recordings.identity import digest
from onlooker.worlds.explore import explore

folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
recording = onlooker.Recording.from_arrays(explore(worlds.make("particles"), episodes=12, steps=30), fps=10)
agent = onlooker.Agent.fit(recording, monitor=False, settings={"planner.steps": 10, "controller.steps": 10})
agent.save(folder / f"agent-{rank}")

# Each process pulls the weight towards its own rank, so only averaged gradients end in the middle.
line, drawn = nn.Linear(1, 1, bias=False), []
pull = Objective("pull", lambda _: (line.weight - rank).square().sum(), [line.weight], 0.1)
train(line, [pull], lambda rng: drawn.append(rng.random()), steps=100, seed=0, identity="same")
try:
    train(line, [pull], lambda _: None, steps=1, seed=0, identity=str(rank))
except TrainingError as error:
    refusal = str(error)
weights = digest(*(each.numpy() for each in agent.pack()[1].values()))
found = {"weights": weights, "middle": line.weight.item(), "drawn": drawn[0], "refusal": refusal}
(folder / f"{rank}.json").write_text(json.dumps(found))
