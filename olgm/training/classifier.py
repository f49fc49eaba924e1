"""The one way to fit: a scikit-learn classifier that becomes a verifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from olgm.arrays import Bools, Doubles
from olgm.errors import OlgmError
from olgm.training.calibration import Scores, Target, calibrate, threshold_for, with_thresholds
from olgm.training.folds import Numbers, assign_folds
from olgm.training.lda import discriminant
from olgm.verifier import Verifier

FOLDS = 10
SHRINKAGES = (1.0, 0.97, 0.9, 0.7, 0.4, 0.2, 0.05, 0.01, 0.001)
CAUTION = 1.0  # standard errors by which less shrinkage must beat the most
TUNING_ROWS = 20_000  # the shrinkage of a larger table is chosen on a sample


class GarbageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Tells valid utterances from out-of-vocabulary ones by a linear discriminant.

    The class that sorts last is the valid one: "valid" after "oov", 1 after 0, True after False.

    Parameters
    ----------
    shrinkage : from 0, for T itself, to 1, for its diagonal; or None to choose it out of fold.
    false_accept, false_reject : the rate that `predict` aims for; give at most one. With neither,
        `predict` gives the likelier class. With few examples, the rate holds with 90% confidence.
    prior : a column that holds an existing verifier's score. Shrinkage spares it, so that a
        shrinkage of 1 leaves that verifier alone.

    Attributes
    ----------
    weights_ : shape (n_features,). Larger `X @ weights_` means out of vocabulary.
    threshold_ : `X @ weights_` above this is rejected.
    shrinkage_ : the shrinkage used.
    held_out_ : each row's score from a fit that saw neither it nor, if `by_speaker_`, its speaker.
        The threshold and the calibration come from these.
    """

    def __init__(
        self,
        shrinkage: float | None = None,
        false_accept: float | None = None,
        false_reject: float | None = None,
        prior: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.false_accept = false_accept
        self.false_reject = false_reject
        self.prior = prior

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        speakers: ArrayLike | None = None,
        typical: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n_samples, n_features). `speakers` keeps each speaker within one fold.

        With `typical`, only the rows that it marks shape the weights, but all get a score.
        """
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        check_consistent_length(labels, speakers, typical)
        self.classes_ = np.unique(labels)
        if len(self.classes_) > 2:
            raise OlgmError("Only binary classification is supported. Use valid and oov")
        oov = labels == self.classes_[0]
        chosen = np.ones_like(oov) if typical is None else np.asarray(typical, bool)
        if np.bincount(oov[chosen], minlength=2).min() < 2:
            raise OlgmError("y: 1 class has fewer than two examples; give both valid and oov ones")
        if self.shrinkage is not None and not 0 <= self.shrinkage <= 1:
            raise OlgmError(f"shrinkage: {self.shrinkage} is out of range; use 0 to 1")

        names = None if speakers is None else list(map(str, np.asarray(speakers, object)))
        folds, self.by_speaker_ = assign_folds(np.where(chosen, oov, 2), names, FOLDS)
        if self.shrinkage is None:
            rows = _sample(oov, chosen, folds)
            self.shrinkage_ = self._safest_shrinkage(values[rows], oov[rows], folds[rows])
        else:
            self.shrinkage_ = self.shrinkage
        self.weights_, bias = discriminant(values, oov, chosen, self.shrinkage_, self.prior)
        self.held_out_ = self._held_out(values, oov, chosen, folds, self.shrinkage_) - bias
        self.slope_, self.intercept_ = calibrate(self.held_out_, oov)
        self.threshold_ = -self.intercept_ / self.slope_
        self._sides = Scores.of(self.held_out_, oov, names), Scores.of(self.held_out_, ~oov, names)
        if (target := Target(self.false_accept, self.false_reject)) != Target():
            self.threshold_ = threshold_for(*self._sides, target)
        return self

    def to_verifier(self, features: Sequence[str] | None = None) -> Verifier:
        """A verifier that decides as `predict` does. `features` names the columns.

        By default they have the names that `fit` saw, or else x1, x2 and so on.
        """
        check_is_fitted(self)
        if features is None:
            numbered = [f"x{i + 1}" for i in range(self.n_features_in_)]
            features = getattr(self, "feature_names_in_", numbered)
        draft = Verifier(
            features=list(features),
            weights=self.weights_.tolist(),
            threshold=0,
            slope=self.slope_,
            intercept=self.intercept_,
        )
        verifier = with_thresholds(
            draft, *self._sides, Target(self.false_accept, self.false_reject)
        )
        return replace(verifier, threshold=self.threshold_)

    def decision_function(self, X: ArrayLike) -> Doubles:
        """The margin below the threshold: positive for what is accepted."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.threshold_ - values @ self.weights_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's class."""
        accepted = self.decision_function(X) >= 0
        return np.asarray(self.classes_[accepted.astype(int)])

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Probabilities of shape (n_samples, 2): out of vocabulary, then valid.

        scikit-learn needs them to agree with `predict`, so a stated rate shifts the odds to be even
        at its threshold. The verifier's confidence is not shifted.
        """
        valid = expit(self.decision_function(X) * self.slope_)
        return np.column_stack([1 - valid, valid])

    def _held_out(
        self, values: Doubles, oov: Bools, chosen: Bools, folds: Numbers, shrinkage: float
    ) -> Doubles:
        scores = np.empty(len(values))
        for fold in np.unique(folds):
            inside = folds == fold
            weights, bias = discriminant(values, oov, chosen & ~inside, shrinkage, self.prior)
            scores[inside] = (values @ weights)[inside] + bias
        return scores

    def _safest_shrinkage(self, values: Doubles, oov: Bools, folds: Numbers) -> float:
        """The one whose log loss most surely beats that of the most."""

        def losses(shrinkage: float) -> Doubles:
            scores = self._held_out(values, oov, np.ones_like(oov), folds, shrinkage)
            slope, intercept = calibrate(scores, oov)
            return np.logaddexp(0, np.where(oov, -1, 1) * (slope * scores + intercept))

        every = np.array([losses(shrinkage) for shrinkage in SHRINKAGES])
        gains = every[0] - every
        sure_gains = gains.mean(axis=1) - CAUTION * gains.std(axis=1) / len(oov) ** 0.5
        return SHRINKAGES[int(np.argmax(sure_gains))]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _sample(oov: Bools, chosen: Bools, folds: Numbers) -> Numbers:
    """About TUNING_ROWS of the chosen rows, with some from each class of each fold."""
    step = -(-int(chosen.sum()) // TUNING_ROWS)
    cells = np.where(chosen, 2 * folds + oov, -1)
    return np.concatenate([np.flatnonzero(cells == c)[::step] for c in np.unique(cells[chosen])])
