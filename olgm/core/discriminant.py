"""A function from named features to a score and a probability, on numpy alone."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import mul

import msgspec
import numpy as np

from olgm.arrays import Doubles
from olgm.core._tracker import confidence, make_confidences
from olgm.errors import OlgmError


class Hidden(msgspec.Struct, frozen=True):
    """A layer of rectified units, which adds `outputs · max(0, weights · x + biases)`."""

    weights: list[list[float]]
    biases: list[float]
    outputs: list[float]


class Discriminant(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """y = weights · x + bias, plus the hidden layer's share. Larger means out of vocabulary.

    The probability of being right is 1 / (1 + exp(slope * y + intercept)).
    """

    features: list[str]
    weights: list[float]
    bias: float = 0.0
    hidden: Hidden | None = None
    slope: float = 1.0
    intercept: float = 0.0
    scale: float = 0.6  # for a judge of words: the log odds that a nat of the scores is worth

    def __post_init__(self) -> None:
        rows, numbers = [self.weights], [self.bias, self.slope, self.intercept, self.scale]
        if hidden := self.hidden:
            rows, numbers = rows + hidden.weights, numbers + hidden.biases + hidden.outputs
            if not 0 < len(hidden.weights) == len(hidden.biases) == len(hidden.outputs):
                raise OlgmError("each hidden unit needs its weights, a bias and an output")
        if not self.features or any(len(row) != len(self.features) for row in rows):
            raise OlgmError("there must be one weight for each feature, and at least one feature")
        if not (np.isfinite(rows).all() and np.isfinite(numbers).all()):
            raise OlgmError("the weights must be finite")

    @cached_property
    def _arrays(self) -> list[Doubles]:
        hidden = self.hidden
        layer = [hidden.weights, hidden.biases, hidden.outputs] if hidden else []
        return [np.array(values, np.float64) for values in (self.weights, *layer)]

    @cached_property
    def _orders(self) -> dict[tuple[str, ...], list[float]]:
        return {}

    def arranged(self, names: tuple[str, ...]) -> list[float]:
        """The weights for the features `names`, which must hold all of this discriminant's."""
        if names not in self._orders:
            if self.hidden or not set(self.features) <= set(names):
                raise OlgmError("the verifier's judge of words is not linear in a word's features")
            self._orders[names] = (self.weights @ np.equal.outer(self.features, names)).tolist()
        return self._orders[names]

    def select(self, rows: Sequence[Mapping[str, float]]) -> Doubles:
        """This discriminant's features of each row, as a matrix."""
        return np.array(list(map(self._values, rows)), np.float64)

    def _values(self, row: Mapping[str, float]) -> list[float]:
        try:
            return [row[name] for name in self.features]
        except KeyError as error:
            raise OlgmError(
                f"the verifier needs the feature {error}, which this input lacks; "
                "use a verifier fitted on the same kind of input"
            ) from error

    def score(self, x: Doubles) -> Doubles:
        """y for each row of `x`, whose columns are `features`."""
        weights, *layer = self._arrays
        with np.errstate(all="ignore"):
            y: Doubles = x @ weights + self.bias
            if layer:
                y = y + np.maximum(x @ layer[0].T + layer[1], 0) @ layer[2]
        return np.where(np.isfinite(y), y, np.inf)  # in doubt, reject

    def score_one(self, row: Mapping[str, float]) -> float:
        """`score` for one row, on which numpy's overhead would be most of the cost."""
        if self.hidden:
            return self.score(self.select([row])).item()
        y: float = sum(map(mul, self.weights, self._values(row)), self.bias)
        return y if math.isfinite(y) else math.inf

    def chance(self, y: float) -> float:
        """`confidence` for one score, likewise."""
        return confidence(y, self.slope, self.intercept)

    def confidence(self, y: Doubles) -> Doubles:
        """The probability of being right, for each score."""
        chances = np.array(y, np.float64, order="C")
        make_confidences(chances.reshape(-1), self.slope, self.intercept)
        return chances
