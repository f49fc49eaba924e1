"""Single scores as methods: a table's columns, and those that users give for their clips."""

import numpy as np

from olgm.arrays import Doubles
from olgm.data.table import ScoreTable
from olgm.evaluation.metrics import Verdicts, area_under_curve
from olgm.training.calibration import Target
from olgm.training.corpus import Data
from olgm.training.dataset import Dataset
from olgm.training.fit import set_threshold
from olgm.training.labels import Labels
from olgm.verifier import Verifier

COLUMN = "column "  # starts each such method's name
MAX_COLUMNS = 50


def columns_of(data: Data) -> dict[str, Doubles]:
    """Each method's scores, which are NaN where it gave no answer."""
    if isinstance(data, ScoreTable):
        return {COLUMN + name: data.values[:, i] for i, name in enumerate(data.features)}
    names = [name for name in data[0].scores if all(name in each.scores for each in data)]
    return {COLUMN + name: np.array([e.scores[name] for e in data], float) for name in names}


def fit_columns(data: Data, labels: Labels, target: Target) -> dict[str, Verifier]:
    """For each column that has scores of both classes: its direction, threshold and confidence."""
    verifiers = {}
    for name, values in list(columns_of(data).items())[:MAX_COLUMNS]:
        given = ~np.isnan(values)
        valid, other = labels.valid & given, ~labels.valid & given
        if valid.any() and other.any():
            sign = 1.0 if area_under_curve(values, valid, other) >= 0.5 else -1.0
            draft = Verifier(features=[name], weights=[sign], threshold=0)
            dataset = Dataset(labels, given, [name], values[given, None], {})
            verifiers[name] = set_threshold(draft, dataset, dataset.scores(draft), target)
    return verifiers


def run_columns(verifiers: dict[str, Verifier], data: Data) -> dict[str, Verdicts]:
    """The verdicts of those whose column the data have."""
    return {
        name: Verdicts.of(
            verifier,
            verifier.score(values[:, None]),
            "larger rejects" if verifier.weights[0] > 0 else "larger accepts",
        )
        for name, values in columns_of(data).items()
        if (verifier := verifiers.get(name))
    }
