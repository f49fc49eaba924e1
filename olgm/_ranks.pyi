import numpy as np
from numpy.typing import NDArray

from olgm.arrays import Floats

MAX_RANKS: int
MAX_GAP: float

def best_scores(scores: Floats, ranks: int, active: NDArray[np.uint8] | None = None) -> Floats: ...
