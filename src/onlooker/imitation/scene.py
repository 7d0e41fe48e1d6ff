"""What a fixed camera usually shows, behind whatever lies on the table or moves."""

import numpy as np
import torch
from torch import Tensor, nn

from onlooker.data.film import Film
from onlooker.errors import InputError
from onlooker.learning.networks import reserve

SAMPLE = 255  # pictures
DIFFERENT = 40  # grey levels
LEEWAY = 0.2  # of the picture, for things that are larger than any recorded


class Scene(nn.Module):
    median: Tensor
    most_hidden: Tensor  # the largest share of it that an episode's first picture did not show

    def __init__(self) -> None:
        super().__init__()
        reserve(self, "median", "most_hidden")

    @property
    def picture(self) -> np.ndarray:
        return self.median.cpu().numpy()

    def fit(self, film: Film) -> None:
        self.median = torch.tensor(film.sample(SAMPLE)).median(0).values
        self.most_hidden = torch.tensor(max(self._hidden(episode[0]) for episode in film.episodes))

    def check(self, first: np.ndarray, what: str) -> None:
        """Refuse a film from another camera, which would send the robot anywhere."""
        if (hidden := self._hidden(first)) > self.most_hidden + LEEWAY:
            raise InputError(
                f"{what} differs from the recorded ones in {hidden:.0%} of its pixels, and they differ in at most "
                f"{self.most_hidden:.0%}. Use the same camera, in the same place and light, or train anew."
            )

    def _hidden(self, picture: np.ndarray) -> float:
        return float((abs(picture - self.picture.astype(np.int16)).max(-1) > DIFFERENT).mean())
