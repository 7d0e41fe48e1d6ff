"""Inverse reinforcement learning: the reward that explains demonstrated paths."""

from onlooker.reward.bayes import BayesConfig
from onlooker.reward.maps import Map
from onlooker.reward.margin import MarginConfig
from onlooker.reward.maxent import MaxEntConfig
from onlooker.reward.mdp import MDP, Solution
from onlooker.reward.method import Fit, RewardMethod
from onlooker.reward.reward import Reward

__all__ = ["MDP", "BayesConfig", "Fit", "Map", "MarginConfig", "MaxEntConfig", "Reward", "RewardMethod", "Solution"]
