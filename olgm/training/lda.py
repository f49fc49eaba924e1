"""The linear discriminant w = T⁻¹(m_OOV - m_VW), with shrinkage and out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from olgm.arrays import Bools, Doubles
from olgm.errors import OlgmError

FOLDS = 10
SHRINKAGES = (1.0, 0.97, 0.9, 0.7, 0.4, 0.2, 0.05, 0.01, 0.001)
CAUTION = 1.0  # standard errors by which less shrinkage must beat the most
RIDGE = 1e-12  # lets duplicated columns share a weight, and changes nothing else
BLOCK = 1 << 16  # rows copied at a time


@dataclass(frozen=True)
class Lda:
    """`values @ weights + bias` is larger for what should be rejected.

    `held_out` has each example's score from a fit that saw neither it nor, if `by_speaker`, its
    speaker. Thresholds and calibration come from those.
    """

    weights: Doubles
    bias: float
    shrinkage: float
    held_out: Doubles
    by_speaker: bool


def fit_lda(
    values: Doubles,
    reject: Bools,
    speakers: Sequence[str] | None = None,
    shrinkage: float | None = None,
    prior: int | None = None,
    typical: Bools | None = None,
) -> Lda:
    """Fit to `values` of shape (examples, features); each class needs two examples.

    `shrinkage` moves T from itself (0) to its diagonal (1); None chooses it out of fold. `prior`
    names a column that holds an existing verifier's score: shrinkage spares it, so that 1 leaves
    that verifier alone. Only the `typical` examples shape the weights, but all get a score.
    """
    if shrinkage is not None and not 0 <= shrinkage <= 1:
        raise OlgmError(f"shrinkage: {shrinkage} is out of range; use 0 to 1")
    candidates = SHRINKAGES if shrinkage is None else (shrinkage,)
    typical = np.ones_like(reject) if typical is None else typical
    folds, by_speaker = assign_folds(np.where(typical, reject, 0.5), speakers, FOLDS)
    held_out = np.empty((len(candidates), len(values)))
    for fold in np.unique(folds):
        inside = folds == fold
        moments, unseen = _Moments(values, reject, typical & ~inside), values[inside]
        for scores, candidate in zip(held_out, candidates, strict=True):
            weights, bias = moments.solve(candidate, prior)
            scores[inside] = unseen @ weights + bias
    best = _safest(held_out[:, typical], reject[typical])
    weights, bias = _Moments(values, reject, typical).solve(candidates[best], prior)
    return Lda(weights, bias, candidates[best], held_out[best].copy(), by_speaker)


def calibrate(scores: Doubles, reject: Bools) -> tuple[float, float]:
    """Platt scaling: `expit(slope * score + intercept)` is the chance that rejecting is right."""
    positives, negatives = int(reject.sum()), int((~reject).sum())
    # Targets short of 0 and 1 keep the slope finite when the classes do not overlap.
    targets = np.where(reject, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    line = np.zeros(2)
    for _ in range(100):  # Newton's method, from a start at which it does not overshoot
        chances = expit(design @ line)
        curvature = design.T @ (design * (chances * (1 - chances))[:, None])
        step = np.linalg.solve(curvature + 1e-9 * np.eye(2), design.T @ (targets - chances))
        line += step
        if np.abs(step).max() < 1e-6:
            break
    if line[0] <= 0:  # useless scores: say the base rate, but keep their order
        line[:] = 1e-6, np.log(targets.sum() / (1 - targets).sum())
    return float(line[0] / spread), float(line[1] - line[0] * centre / spread)


def speaker_numbers(speakers: Sequence[str]) -> NDArray[np.intp]:
    """Number the speakers from 0. Each example whose speaker is unknown gets its own number."""
    numbers: dict[str | int, int] = {}
    return np.array(
        [numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(speakers)]
    )


def assign_folds(
    reject: Bools | Doubles, speakers: Sequence[str] | None, count: int
) -> tuple[NDArray[np.intp], bool]:
    """Each example's fold, and whether speakers were kept whole.

    They are, unless leaving out a fold would leave out a whole class. 0.5 is in neither class.
    """
    if speakers is not None and any(speakers):
        folds = _deal(speaker_numbers(speakers), reject, count)
        if all(np.ptp(folds[reject == side]) for side in np.intersect1d(reject, [0, 1])):
            return folds, True
    return _deal(np.arange(len(reject)), reject, count), False


def _deal(groups: NDArray[np.intp], reject: Bools | Doubles, count: int) -> NDArray[np.intp]:
    """Deal groups out in order of their class balance, so that the folds are alike."""
    balance = np.bincount(groups, reject) / np.bincount(groups)
    order = np.lexsort([np.random.default_rng(0).random(len(balance)), balance])
    return (np.argsort(order) % count)[groups]


def _safest(held_out: Doubles, reject: Bools) -> int:
    """The row of scores whose log loss most surely beats the first row's."""

    def losses(scores: Doubles) -> Doubles:
        slope, intercept = calibrate(scores, reject)
        odds = slope * scores + intercept
        return np.logaddexp(0, np.where(reject, -odds, odds))

    first = losses(held_out[0])
    gains = (first - losses(scores) for scores in held_out)
    return int(np.argmax([g.mean() - CAUTION * g.std() / len(g) ** 0.5 for g in gains]))


class _Moments:
    """The two class means and the pooled within-class covariance of the chosen rows."""

    def __init__(self, values: Doubles, reject: Bools, chosen: Bools) -> None:
        means, scatter = [], np.zeros((values.shape[1],) * 2)
        origin = values[chosen.argmax()]  # measured from here, a constant column is exactly 0
        for side in (~reject, reject):
            rows = np.flatnonzero(side & chosen)
            blocks = np.array_split(rows, len(rows) // BLOCK + 1)
            means.append(sum((values[block] - origin).sum(0) for block in blocks) / len(rows))
            for block in blocks:
                centred = values[block] - origin - means[-1]
                scatter += centred.T @ centred
        self.midpoint = origin + np.mean(means, axis=0)
        self.gap = means[1] - means[0]
        self.covariance = scatter / chosen.sum()

    def solve(self, shrinkage: float, prior: int | None) -> tuple[Doubles, float]:
        # A column that varies only between the classes is given a little spread within them.
        variance = np.maximum(np.diag(self.covariance), (1e-4 * self.gap) ** 2)
        scale = np.sqrt(np.where(variance > 0, variance, 1))
        correlation = self.covariance / np.outer(scale, scale)
        np.fill_diagonal(correlation, 1)
        gap = self.gap / scale
        shrunk = np.arange(len(gap)) != prior
        if shrinkage == 1 and prior is not None:
            weights = 1.0 * ~shrunk
        else:
            matrix = (1 - shrinkage) * correlation + np.diag(shrinkage * shrunk + RIDGE)
            weights = np.linalg.solve(matrix, gap)
        # One spread and midpoint (the prior's, if any) make different folds' scores comparable.
        weights /= scale * (np.sqrt(max(weights @ correlation @ weights, 0)) or 1)
        if prior is None:
            return weights, -float(weights @ self.midpoint)
        weights *= scale[prior]
        return weights, float(self.midpoint[prior] - weights @ self.midpoint)
