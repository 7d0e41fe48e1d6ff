"""`python -m benchmarks NAME [--data FOLDER]` prints each figure, and exits with 1 if one misses its target."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

NEED_DATA = [
    "act",
    "policy_step",
    "g1",
    "rope",
    "ablations",
    "monitor",
    "hierarchy",
    "supervision",
    "peers",
    "loading",
    "towers",
    "strategies",
    "builder",
    "routes",
]
NAMES = [
    "particles",
    "abstractions",
    "rooms",
    "agent",
    "loop",
    "devices",
    "scale",
    "tabletop",
    "trajectories",
    "pointmaze",
    "commands",
    "demo",
    "imitation",
    "generators",
    "metaworld",
    "waiter",
    "rewards",
    "million",
    "irl_peers",
    *NEED_DATA,
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("name", choices=NAMES)
parser.add_argument("--data", type=Path, help="the folder of real recordings; see docs/benchmarks.md")
options = parser.parse_args()
if options.name in NEED_DATA and not (options.data and options.data.is_dir()):
    parser.error(f"{options.name} needs --data, a folder of real recordings")

with tempfile.TemporaryDirectory() as cache:
    os.environ["ONLOOKER_CACHE"] = cache  # every run starts cold
    met = True
    for result in import_module(f"benchmarks.{options.name}").measure(options.data):
        print(result, flush=True)
        met &= result.met
sys.exit(not met)
