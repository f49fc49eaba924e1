"""The truth about a set of examples, whether they came as scores or as recordings."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from olgm.arrays import Bools
from olgm.data.manifest import VALID


@dataclass(frozen=True)
class Labels:
    """One entry an example. `right` is true where a valid example's best hypothesis is right."""

    kinds: NDArray[np.str_]
    speakers: list[str]
    right: Bools
    right_in_three: Bools
    # How many hypotheses the data judge. With none, `right` only repeats which are valid.
    judged: int = 3

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of examples of each kind, valid ones first."""
        counts = Counter(self.kinds.tolist())
        return dict(sorted(counts.items(), key=lambda item: (item[0] != VALID, item[0])))

    @cached_property
    def valid(self) -> Bools:
        """Which examples are in the grammar."""
        return np.asarray(self.kinds == VALID)

    @property
    def impostor_kind(self) -> str:
        """The kind that FAR@5, right@5 and the curves count: other speech, if there is any."""
        return next((k for k in ("speech", "near-miss", "noise") if k in self.counts), "oov")

    @cached_property
    def impostors(self) -> Bools:
        """Which examples are of `impostor_kind`."""
        return np.asarray(self.kinds == self.impostor_kind)
