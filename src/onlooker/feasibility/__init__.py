"""Which plans work: learned from experiments that the model chooses (Noseworthy et al., 2021)."""

from onlooker.feasibility.conditions import ConditionsConfig
from onlooker.feasibility.domain import Domain, Searchable
from onlooker.feasibility.ensemble import EnsembleConfig
from onlooker.feasibility.experiment import Experiment, Trial
from onlooker.feasibility.hazards import HazardsConfig
from onlooker.feasibility.method import FeasibilityConfig, FeasibilityMethod
from onlooker.feasibility.model import Feasibility
from onlooker.feasibility.parameters import Parameters
from onlooker.feasibility.search import Plan
from onlooker.feasibility.stacking import Stacking

__all__ = [
    "ConditionsConfig",
    "Domain",
    "EnsembleConfig",
    "Experiment",
    "Feasibility",
    "FeasibilityConfig",
    "FeasibilityMethod",
    "HazardsConfig",
    "Parameters",
    "Plan",
    "Searchable",
    "Stacking",
    "Trial",
]
