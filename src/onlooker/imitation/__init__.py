"""What would this person's video look like if I did it?"""

from onlooker.imitation.guide import Guide, Subgoal
from onlooker.imitation.imitator import Imitator
from onlooker.imitation.method import ImitationConfig, ImitationMethod
from onlooker.imitation.pairing import pair
from onlooker.imitation.pix2pix import PaperPix2PixConfig, Pix2PixConfig
from onlooker.imitation.sketch import SketchConfig

__all__ = [
    "Guide",
    "ImitationConfig",
    "ImitationMethod",
    "Imitator",
    "PaperPix2PixConfig",
    "Pix2PixConfig",
    "SketchConfig",
    "Subgoal",
    "pair",
]
