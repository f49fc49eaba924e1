"""Error rates of one rejection method, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import betaincinv, entr

from olgm.arrays import Bools, Doubles, Ints
from olgm.data.manifest import VALID
from olgm.simulation import Point
from olgm.training.dataset import Dataset
from olgm.training.folds import speaker_numbers
from olgm.training.labels import Labels
from olgm.training.rates import Rate
from olgm.verifier import Verifier

MEDIUM, HIGH = 0.05, 0.15  # the shares of valid examples rejected at the two levels
TENTH = 0.1  # and where FAR@10 is read
FALSE_ACCEPT = 0.05  # where right@5 is read
BINS = 10
RESAMPLES = 400
FEWEST_SPEAKERS = 10  # with fewer, examples are resampled instead
CURVE_POINTS = 500
CERTAINTY = 1e-7  # NIST's scorer takes no confidence to be nearer to 0 or 1 than this
TAIL = 0.025  # left out on each side of an interval

# The figures that methods are compared by: where each is among the rates, and +1 if more is better.
FIGURES = {
    "FAR@5": (("medium", "impostors"), -1),
    "FAR@10": (("tenth", "impostors"), -1),
    "right@5": (("strict", "right"), 1),
    "Equal error": (("all", "equal"), -1),
    "AUC": (("all", "auc"), 1),
}


@dataclass(frozen=True)
class Verdicts:
    """What a method said of each example. Larger scores reject; infinite ones always do."""

    scores: Doubles
    confidence: Doubles
    accepted: Bools
    tuning: str = ""  # what the fit data chose

    @classmethod
    def of(cls, verifier: Verifier, scores: Doubles, tuning: str = "") -> Self:
        return cls(scores, verifier.confidence(scores), scores <= verifier.threshold, tuning)

    @classmethod
    def on(cls, dataset: Dataset, verifier: Verifier, tuning: str = "") -> Self:
        scores = dataset.scores(verifier)
        return cls(scores, dataset.confidences(verifier), scores <= verifier.threshold, tuning)


class Level(msgspec.Struct):
    """The rates at one threshold. A rate is None where nothing can be counted."""

    srr: Rate | None  # valid examples rejected
    right: Rate | None  # valid examples accepted and right
    error_first: Rate | None  # among accepted valid examples
    error_first_three: Rate | None
    far: dict[str, Rate | None]  # accepted, for each other kind


class CurvePoint(Point, frozen=True):
    """A point that the simulator's plot can overlay, with the share of valid examples rejected."""

    srr: float


class Metrics(msgspec.Struct):
    """`operating` is at the method's own threshold; the others sweep it over the test data."""

    far_at_5: Rate | None
    far_at_10: Rate | None
    right_at_5: Rate | None
    equal_error: Rate | None
    calibration_error: Rate | None
    auc: Rate | None  # the chance that a valid example scores better than an impostor
    nce: Rate | None  # normalized cross entropy: 1 is perfect, and 0 as good as the base rate
    operating: Level
    medium: Level
    high: Level
    curve: list[CurvePoint]
    tuning: str
    added_cpu: float | None = None  # seconds for each second of audio


class Comparison(msgspec.Struct):
    """One figure: the `best` of some methods, and every other method's figure less that one's."""

    best: str
    differences: dict[str, Rate]


class _Draws(NamedTuple):
    """A rate in each resample, and the number of examples that it is a share of."""

    values: Doubles
    sizes: Doubles


def error_rates(labels: Labels, verdicts: Verdicts) -> Metrics:
    """Every rate, with a 95% interval from resampling speakers."""
    rates = {
        name: _interval(draws, is_share=name != ("all", "nce"))
        for name, draws in _draws(labels, verdicts).items()
    }

    def level(name: str) -> Level:
        far = {kind: rates[name, kind] for kind in labels.counts if kind != VALID}
        srr, right, first, three = (rates[name, key] for key in ("srr", "right", "first", "three"))
        return Level(srr, right, first, three, far)

    return Metrics(
        far_at_5=rates["medium", "impostors"],
        far_at_10=rates["tenth", "impostors"],
        right_at_5=rates["strict", "right"] if labels.impostors.any() else None,
        equal_error=rates["all", "equal"],
        calibration_error=rates["all", "calibration"],
        auc=rates["all", "auc"],
        nce=rates["all", "nce"],
        operating=level("operating"),
        medium=level("medium"),
        high=level("high"),
        curve=_curve(labels, verdicts.scores),
        tuning=verdicts.tuning,
    )


def compare_with_best(
    labels: Labels, verdicts: Mapping[str, Verdicts], rivals: Sequence[str]
) -> dict[str, Comparison]:
    """For each of FIGURES, paired differences from whichever of `rivals` is best at it."""
    if not (rivals and labels.valid.any() and labels.impostors.any()):
        return {}
    every = {name: _draws(labels, each) for name, each in verdicts.items()}
    # Of rivals that tie on a figure, the one that is better overall stands for them.
    rivals = sorted(rivals, key=lambda name: mean_far(labels, verdicts[name].scores))
    comparisons = {}
    for figure, (key, sign) in FIGURES.items():
        if np.isnan(every[rivals[0]][key].values[0]):
            continue
        best = rivals[int(np.argmax([sign * every[name][key].values[0] for name in rivals]))]
        others = {name: draws[key] for name, draws in every.items() if name != best}
        comparisons[figure] = Comparison(
            best, {name: _difference(draws, every[best][key]) for name, draws in others.items()}
        )
    return comparisons


def mean_far(labels: Labels, scores: Doubles) -> float:
    """The FAR averaged over SRRs of 1% to 20%, which is steadier to tune on than FAR@5."""
    sweep = _Sweep(scores)
    valid = sweep.shares(labels.valid)
    steps = [_step_rejecting(valid, percent / 100)[0] for percent in range(1, 21)]
    return float(sweep.shares(labels.impostors)[0, steps].mean())


def area_under_curve(scores: Doubles, valid: Bools, impostors: Bools) -> float:
    """The chance that a valid example has a lower score than an impostor. A tie counts half."""
    sweep = _Sweep(scores)
    return float(_area(sweep.shares(valid), sweep.shares(impostors))[0])


def confidence_bins(confidence: Doubles) -> Bools:
    """Shape (examples, BINS): which of the equally wide bins each confidence is in."""
    return np.eye(BINS, dtype=bool).take(np.minimum(confidence * BINS, BINS - 1).astype(int), 0)


class _Sweep:
    """Step i accepts the i lowest distinct scores. Each row of some `weights` is one resample."""

    def __init__(self, scores: Doubles) -> None:
        self.order = np.argsort(scores)
        self.thresholds = np.unique(scores[np.isfinite(scores)])
        self.ends = np.append(0, np.searchsorted(scores[self.order], self.thresholds, "right"))

    def shares(
        self, events: Bools, among: Bools | None = None, weights: Doubles | None = None
    ) -> Doubles:
        """Shape (resamples, steps): accepted `events` as a share of all `among`, or of all."""
        weights = np.ones((1, len(events))) if weights is None else weights
        ordered = events[self.order]
        sums = np.zeros((len(weights), np.count_nonzero(events) + 1))
        np.cumsum(weights.take(self.order[ordered], axis=1), axis=1, out=sums[:, 1:])
        total = sums[:, -1] if among is None else weights @ among
        counted: Ints = np.append(0, ordered.cumsum())[self.ends]
        return _ratio(sums, total[:, None]).take(counted, axis=1)


def _draws(labels: Labels, verdicts: Verdicts) -> dict[tuple[str, str], _Draws]:
    blocks, rates = defaultdict(list), _Rates(labels, verdicts)
    for weights in _resamples(labels):
        for name, draws in rates.under(weights).items():
            blocks[name].append(draws)
    return {name: _Draws(*np.concatenate(parts, axis=1)) for name, parts in blocks.items()}


class _Rates:
    """What all resamples share is worked out once."""

    def __init__(self, labels: Labels, verdicts: Verdicts) -> None:
        self._labels, self._verdicts, self._sweep = labels, verdicts, _Sweep(verdicts.scores)
        groups = {kind: labels.kinds == kind for kind in labels.counts}
        self._groups = groups | {"impostors": labels.impostors}
        counted = [*self._groups.values(), labels.valid, labels.right, labels.right_in_three]
        self._members = np.array(counted, np.float64).T
        errors = verdicts.confidence - labels.right
        self._excess = confidence_bins(verdicts.confidence) * errors[:, None]
        self._surprise = -np.log(np.maximum(1 - np.abs(errors), CERTAINTY))

    def under(self, weights: Doubles) -> dict[tuple[str, str], _Draws]:
        labels, verdicts, sweep = self._labels, self._verdicts, self._sweep
        valid, impostors = (
            sweep.shares(events, weights=weights) for events in (labels.valid, labels.impostors)
        )
        thresholds = np.concatenate([[-np.inf], sweep.thresholds])
        steps = {
            "medium": _step_rejecting(valid, MEDIUM),
            "tenth": _step_rejecting(valid, TENTH),
            "high": _step_rejecting(valid, HIGH),
            "strict": np.count_nonzero(impostors <= FALSE_ACCEPT + 1e-9, axis=1) - 1,
        }
        decisions = {name: verdicts.scores <= thresholds[at, None] for name, at in steps.items()}
        *sizes, every, all_right, _ = (weights @ self._members).T

        rates = {}
        for name, accepted in {**decisions, "operating": verdicts.accepted}.items():
            *passed, kept, right, in_three = ((weights * accepted) @ self._members).T
            # No threshold rejects a given share of no valid examples.
            known = name == "operating" or labels.valid.any()
            for kind, count, size in zip(self._groups, passed, sizes, strict=True):
                rates[name, kind] = _share(count, size * known)
            rates[name, "srr"] = _share(every - kept, every)
            rates[name, "right"] = _share(right, every * (labels.judged >= 1))
            rates[name, "first"] = _share(kept - right, kept * (labels.judged >= 1))
            rates[name, "three"] = _share(kept - in_three, kept * (labels.judged >= 3))

        fewer = np.minimum(every, sizes[-1])
        rates["all", "equal"] = _Draws(np.maximum(1 - valid, impostors).min(1), fewer)
        rates["all", "auc"] = _Draws(_area(valid, impostors), fewer)
        total = weights.sum(1)
        rates["all", "calibration"] = _share(np.abs(weights @ self._excess).sum(1), total)
        entropy = total * (entr(all_right / total) + entr(1 - all_right / total))
        rates["all", "nce"] = _Draws(1 - _ratio(weights @ self._surprise, entropy), total)
        return rates


def _area(valid: Doubles, impostors: Doubles) -> Doubles:
    """Under each row's curve of accepted shares. What no threshold accepts ties at the end."""
    x, y = (np.pad(each, ((0, 0), (0, 1)), constant_values=1) for each in (impostors, valid))
    return np.clip(np.asarray(np.trapezoid(y, x)), 0, 1)


def _step_rejecting(accepted: Doubles, share: float) -> Ints:
    """The first step that rejects at most `share`, or the last if none does."""
    return np.asarray((1 - accepted[:, :-1] > share + 1e-9).sum(1), np.int32)


def _share(counts: Doubles, totals: Doubles) -> _Draws:
    return _Draws(_ratio(counts, totals), totals)


def _ratio(counts: Doubles, totals: Doubles) -> Doubles:
    return counts / np.where(totals > 0, totals, np.nan)


def _resamples(labels: Labels) -> Iterator[Doubles]:
    """Blocks of weights: first the data as they are, then the same draws for every method."""
    count = len(labels.kinds)
    yield np.ones((1, count))
    by_speaker = len(set(labels.speakers)) >= FEWEST_SPEAKERS
    groups = speaker_numbers(labels.speakers) if by_speaker else np.arange(count)
    random, size = np.random.default_rng(0), int(groups.max()) + 1
    block = max(1, 1_000_000 // count)
    for start in range(0, RESAMPLES, block):
        draws = random.integers(size, size=(min(block, RESAMPLES - start), size))
        yield np.array([np.bincount(each, minlength=size)[groups] for each in draws], np.float64)


def _interval(draws: _Draws, is_share: bool) -> Rate | None:
    """Resampling cannot widen a count of 0, so no interval is narrower than Clopper-Pearson's."""
    value, size = draws.values[0], draws.sizes[0]
    if np.isnan(value):
        return None
    if not is_share:
        return _spanning(draws.values, value, value)
    events, others = value * size, (1 - value) * size
    low = betaincinv(events, others + 1, TAIL) if events > 0 else 0
    high = betaincinv(events + 1, others, 1 - TAIL) if others > 0 else 1
    return _spanning(draws.values, low, high)


def _difference(first: _Draws, second: _Draws) -> Rate:
    """Methods that agree on all of n examples may still differ on what 0 of n cannot rule out."""
    values, unseen = first.values - second.values, 1 - TAIL ** (1 / first.sizes[0])
    return _spanning(values, max(values[0] - unseen, -1), min(values[0] + unseen, 1))


def _spanning(values: Doubles, low: float, high: float) -> Rate:
    """The first value with its bootstrap interval, widened to hold `low` to `high`."""
    lower, upper = np.nanquantile(values, [TAIL, 1 - TAIL])
    return Rate(float(values[0]), float(min(lower, low)), float(max(upper, high)))


def _curve(labels: Labels, scores: Doubles) -> list[CurvePoint]:
    if not (labels.valid.any() and labels.impostors.any()):
        return []
    sweep = _Sweep(scores)
    points = np.column_stack(
        [
            sweep.thresholds,
            sweep.shares(labels.right, labels.valid)[0, 1:],
            1 - sweep.shares(labels.impostors)[0, 1:],
            1 - sweep.shares(labels.valid)[0, 1:],
        ]
    )
    kept = np.linspace(0, len(points) - 1, min(len(points), CURVE_POINTS)).round().astype(int)
    return [CurvePoint(*point) for point in points[kept].tolist()]
