"""Which commands take me to the next view, and which do the demonstrated task?"""

from onlooker.control.chunk_config import ChunksConfig
from onlooker.control.controller import Controller, ControlMethod
from onlooker.control.inverse import InverseConfig, ResNetConfig
from onlooker.control.pointing import PointingConfig
from onlooker.control.policy import Policy
from onlooker.control.servo import ServoConfig

__all__ = [
    "ChunksConfig",
    "ControlMethod",
    "Controller",
    "InverseConfig",
    "PointingConfig",
    "Policy",
    "ResNetConfig",
    "ServoConfig",
]
