from olgm.arrays import Floats

MAX_RANKS: int
MAX_GAP: float

def best_scores(scores: Floats, ranks: int) -> Floats: ...
