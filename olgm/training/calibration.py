"""From held-out scores to a verifier's confidence and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from olgm.arrays import Bools, Doubles
from olgm.training.rates import choose_threshold, examples_needed, independent_examples
from olgm.verifier import Verifier

FALSE_ACCEPT = 0.02
WIDENING = 10**0.5  # of standard scores, which weakens the library's penalty on the slope tenfold
STORED_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.9)


@dataclass(frozen=True)
class Target:
    """The error rate to set the threshold for. With neither, 2% false accepts."""

    false_accept: float | None = None
    false_reject: float | None = None

    @property
    def rates(self) -> tuple[float | None, float | None]:
        neither = self.false_accept is None and self.false_reject is None
        return FALSE_ACCEPT if neither else self.false_accept, self.false_reject


def calibrate(scores: Doubles, reject: Bools) -> tuple[float, float]:
    """Platt scaling: `expit(slope * score + intercept)` is the chance that rejecting is right."""
    centre, spread = scores.mean(), (scores.std() or 1.0) / WIDENING
    # One more example of each class at the centre keeps the odds finite when all are of one.
    standard = np.append((scores - centre) / spread, [0, 0])[:, None]
    line = LogisticRegression(solver="newton-cholesky").fit(standard, np.append(reject, [0, 1]))
    slope, intercept = line.coef_.item(), line.intercept_.item()
    if slope <= 0:  # useless scores: say the base rate, but keep their order
        slope, intercept = 1e-6, np.log((reject.sum() + 1) / ((~reject).sum() + 1))
    return float(slope / spread), float(intercept - slope * centre / spread)


class Scores(NamedTuple):
    """The held-out scores of one class, and how many independent examples they are worth."""

    values: Doubles
    worth: float

    @classmethod
    def of(cls, scores: Doubles, chosen: Bools, speakers: Sequence[str] | None) -> "Scores":
        own = list(compress(speakers, chosen)) if speakers else None
        return cls(scores[chosen], independent_examples(scores[chosen], own))


def threshold_for(oov: Scores, valid: Scores, target: Target) -> float:
    false_accept, false_reject = target.rates
    worth = (valid if false_accept is None else oov).worth
    return choose_threshold(oov.values, valid.values, false_accept, false_reject, worth)


def with_thresholds(draft: Verifier, oov: Scores, valid: Scores, target: Target) -> Verifier:
    """`draft` set to the target, and able to change to any rate that these scores can show."""
    threshold = threshold_for(oov, valid, target)
    rates = {rate for rate in STORED_RATES if examples_needed(rate) <= len(oov.values)}
    if asked := target.rates[0]:
        rates.add(asked)
    thresholds = [threshold_for(oov, valid, Target(rate)) for rate in sorted(rates)]
    curve = list(zip(sorted(rates), sorted(thresholds), strict=True))
    return replace(draft, threshold=threshold, false_accepts=curve)
