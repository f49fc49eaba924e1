"""From a wanted error rate to a threshold, and how far to trust the rates that follow."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, nctdtrit, ndtr, ndtri
from scipy.stats import binomtest, rankdata

from olgm.arrays import Bools, Doubles
from olgm.errors import OlgmError
from olgm.training.folds import speaker_numbers

CONFIDENCE = 0.9  # with which a rate holds when its examples are few
LOWEST_RATE = 1e-9


class Rate(msgspec.Struct, frozen=True):
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


def observed_rate(events: Bools) -> Rate:
    """The share of true entries, with its Clopper-Pearson interval."""
    test = binomtest(int(events.sum()), len(events))
    return Rate(float(test.statistic), *map(float, test.proportion_ci()))


def examples_needed(rate: float) -> int:
    """The fewest examples among which an error rate this low can be seen at all."""
    return math.ceil(1 / rate - 1e-9)


def examples_to_confirm(rate: float) -> int:
    """The examples that hold a rate's 95% interval to about half its size on either side."""
    return math.ceil(16 * (1 - rate) / rate - 1e-9)


def independent_examples(scores: Doubles, speakers: Sequence[str] | None) -> float:
    """How many strangers' scores these are worth, given how alike one speaker's are (Kish)."""
    count = len(scores)
    groups = speaker_numbers(speakers) if speakers else np.arange(count)
    sizes, ranks = np.bincount(groups), rankdata(scores) - (count + 1) / 2
    if not 1 < len(sizes) < count or not ranks.any():
        return count
    means = np.bincount(groups, ranks) / sizes
    between = sizes @ means**2 / (len(sizes) - 1)
    within = ((ranks - means[groups]) ** 2).sum() / (count - len(sizes))
    company = sizes @ sizes / count  # the size of an example's own group, on average
    usual_size = (count - company) / (len(sizes) - 1)
    likeness = max(between - within, 0) / (between + (usual_size - 1) * within)
    return float(count / (1 + (company - 1) * likeness))


def cautious_rate(rate: float, count: float) -> float:
    """What to aim for among `count` independent examples, so that `rate` holds with CONFIDENCE.

    With enough to confirm the rate, that is the rate itself.
    """
    if count >= examples_to_confirm(rate):
        return rate
    count = max(count, 2)
    # The share of new scores that pass the k-th lowest has the distribution Beta(k, n + 1 - k).
    k = brentq(lambda k: betainc(k, count + 1 - k, rate) - CONFIDENCE, 1e-12, count + 1 - 1e-12)
    # Beyond the lowest score, that says too little; the normal tolerance limit takes over.
    limit = nctdtrit(count - 1, -ndtri(rate) * count**0.5, CONFIDENCE) / count**0.5
    return max(float(min(k / (count + 1), ndtr(-limit) if k < 1 else 1, rate)), LOWEST_RATE)


def lower_quantile(scores: Doubles, rate: float) -> float:
    """The value that a new score like these falls at or below with probability `rate`.

    A new score is below the k-th lowest of n with probability k / (n + 1). Beyond the lowest
    score, the tail is taken to be normal, and as wide as the lower half is.
    """
    ordered = np.sort(scores)
    reach = 1 / (len(ordered) + 1)
    seen = min(max(rate, reach), 1 - reach)
    # Hopeless impostors would widen a plain deviation, and put the threshold past every command.
    lower = np.minimum(ordered - np.median(ordered), 0)
    beyond = np.sqrt(2 * np.mean(lower**2)) * (ndtri(rate) - ndtri(seen))
    quantile = float(np.quantile(ordered, seen, method="weibull") + beyond)
    # Equal scores pass together, so stop short of a run of them that would overshoot the rate.
    if np.searchsorted(ordered, quantile, "right") > rate * (len(ordered) + 1):
        return quantile - 1e-9 * max(1, abs(quantile))
    return quantile


def choose_threshold(
    oov: Doubles,
    valid: Doubles,
    false_accept: float | None,
    false_reject: float | None,
    worth: float = math.inf,
) -> float:
    """The score to reject above, for whichever rate is given. Infinite scores never pass.

    `worth` is how many independent examples the rate rests on. With few, the threshold is cautious.
    """
    if (false_accept is None) == (false_reject is None):
        raise OlgmError("give a false-accept rate or a false-reject rate, not both")
    if false_accept is not None:
        check_rate("false-accept", false_accept)
        finite = oov[np.isfinite(oov)]
        aim = cautious_rate(false_accept, worth) * len(oov) / len(finite)
        return lower_quantile(finite, min(aim, 0.999))
    assert false_reject is not None
    check_rate("false-reject", false_reject)
    finite = valid[np.isfinite(valid)]
    spare = false_reject * len(valid) - (len(valid) - len(finite))
    if spare <= 0:
        raise OlgmError(
            f"false-reject: {1 - len(finite) / len(valid):.1%} of the valid examples match no "
            "sentence and are rejected at any threshold; ask for a higher rate"
        )
    caution = cautious_rate(false_reject, worth) / false_reject
    return -lower_quantile(-finite, caution * spare / len(finite))


def check_rate(name: str, rate: float) -> None:
    """Refuse a rate that is not a share."""
    if not LOWEST_RATE <= rate < 1:
        raise OlgmError(f"{name}: {rate} is not between 0 and 1; write 5% as 0.05")
