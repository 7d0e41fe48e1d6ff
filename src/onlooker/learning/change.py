"""How much a film changes from picture to picture, so that pauses and slow stretches can be told from work."""

import cv2
import numpy as np

NOISE = 16  # grey levels
FEWEST_PIXELS = 2


def changes(pictures: np.ndarray) -> np.ndarray:
    """For each picture, how many pixels clearly differ from the last picture that had any. 0 is a pause."""
    counts, kept = np.zeros(len(pictures)), pictures[0]
    for step, picture in enumerate(pictures):
        # Blurring evens out a sensor's noise, which has either sign.
        difference = cv2.blur(cv2.subtract(picture, kept, dtype=cv2.CV_16S), (2, 2))
        if (count := np.count_nonzero(abs(difference) > NOISE) / 3) >= FEWEST_PIXELS:
            counts[step], kept = count, picture
    return counts
