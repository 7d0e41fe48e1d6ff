"""`method="causal-infogan"`: Kurutach et al. (2018), Learning Plannable Representations with Causal InfoGAN."""

from onlooker.planning.causal.config import CausalConfig
from onlooker.planning.causal.method import CausalInfoGan

__all__ = ["CausalConfig", "CausalInfoGan"]
